//! Compares an existing resource with the desired body and with the record of the last write.
//!
//! The first read after a write is the baseline. A declared path that differs in that read was
//! overridden by Azure, and it counts as drift only if its live value changes again.

use std::mem;

use armature_api::ProvisioningState;
use armature_api::status::LastApplied;
use serde_json::Value;

use super::record::{MAX_RECORDED_PATHS, build_record};
use super::types::PlanInput;
use crate::diff::{Declaration, Differences};
use crate::permissions::EffectivePermissions;

/// The path that is reported as a difference for a failed resource.
const PROVISIONING_STATE_PATH: &str = "properties.provisioningState";

/// One read of an existing resource, compared with the desired body.
pub(super) struct Comparison<'a> {
    pub input: &'a PlanInput<'a>,
    /// The permissions after any adoption.
    pub permissions: EffectivePermissions,
    pub state: ProvisioningState<'a>,
    pub desired: &'a Value,
    pub live: &'a Value,
    pub declaration: Declaration<'a>,
    /// The record that a write of `desired` would store.
    pub record: LastApplied,
    /// The declared paths at which `live` differs. `detect_drift` removes the overridden ones.
    pub differences: Differences,
    /// Whether the last write had the same body as `desired`, apart from its secrets.
    is_body_unchanged: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(
        input: &'a PlanInput<'a>,
        permissions: EffectivePermissions,
        state: ProvisioningState<'a>,
        desired: &'a Value,
        live: &'a Value,
    ) -> Self {
        let declaration = Declaration::new(input.rules, desired);
        let record = build_record(input, &declaration, desired);
        let differences = if permissions.capabilities.supports_get {
            input.rules.find_differences(desired, live)
        } else {
            Differences::new()
        };
        let is_body_unchanged =
            input.last_applied.is_some_and(|previous| has_same_body(previous, &record));
        Self {
            input,
            permissions,
            state,
            desired,
            live,
            declaration,
            record,
            differences,
            is_body_unchanged,
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, ProvisioningState::Failed(_))
    }

    /// Whether the stored record is a baseline for `desired`: its write succeeded, with the same body.
    pub fn has_valid_baseline(&self) -> bool {
        self.is_body_unchanged
            && self.input.last_applied.is_some_and(|record| !record.is_outcome_unknown)
    }

    /// Whether the last write was a PATCH, and every path that it should have changed is unchanged.
    ///
    /// Some providers return 200 for any PATCH, and apply only its tags.
    pub fn is_patch_ignored(&self, baseline: &LastApplied) -> bool {
        !baseline.patched_paths.is_empty()
            && (baseline.patched_paths.iter())
                .all(|(path, previous_digest)| self.differences.get(path) == Some(previous_digest))
    }

    /// Records the overridden paths if this read is the read-back, and drops those that now match.
    pub fn update_baseline(&self, baseline: &mut LastApplied) {
        let mut overridden_paths = if baseline.is_awaiting_read_back {
            self.differences.clone().into_iter().take(MAX_RECORDED_PATHS).collect()
        } else {
            mem::take(&mut baseline.overridden_paths)
        };
        overridden_paths.retain(|path, _| self.differences.contains_key(path));
        // The stored fingerprint stays, so that a changed secret is still detected as unsent.
        let secrets_fingerprint = baseline.secrets_fingerprint.take();
        *baseline = LastApplied { secrets_fingerprint, overridden_paths, ..self.record.clone() };
    }

    /// Returns the drifted paths: the differences that `baseline` does not have with the same value,
    /// and `properties.provisioningState` if the resource has failed.
    pub fn detect_drift(&mut self, baseline: Option<&LastApplied>) -> Vec<String> {
        if let Some(baseline) = baseline {
            self.differences
                .retain(|path, digest| baseline.overridden_paths.get(path) != Some(&*digest));
        }
        let failed_state = self.has_failed().then(|| PROVISIONING_STATE_PATH.to_owned());
        self.differences.keys().cloned().chain(failed_state).collect()
    }

    /// Whether the body or its secrets may differ from what was last written, which no read can show.
    pub fn has_unsent_changes(&self) -> bool {
        // An observer has not read the Secrets, so its fingerprint cannot be compared.
        if !self.permissions.allowed_actions().sends_spec() {
            return false;
        }
        match self.input.last_applied {
            Some(previous) => {
                !self.has_valid_baseline()
                    || previous.secrets_fingerprint != self.record.secrets_fingerprint
            }
            None => self.record.secrets_fingerprint.is_some(),
        }
    }
}

/// Compares the digests with and without ignored paths, so that editing `ignoreChanges` causes no write.
fn has_same_body(previous: &LastApplied, current: &LastApplied) -> bool {
    let [previous_full_digest, current_full_digest] = [previous, current]
        .map(|record| record.full_body_digest.as_ref().or(record.body_digest.as_ref()));
    previous.body_digest == current.body_digest || previous_full_digest == current_full_digest
}
