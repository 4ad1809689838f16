//! Builds and interprets [`LastApplied`], the record of a write.

use armature_api::status::LastApplied;
use armature_api::{ArmId, Fingerprint, FingerprintKey};
use serde_json::Value;

use super::types::PlanInput;
use crate::diff::{Declaration, DiffRules};

/// The most paths in one map of a record, which is stored in status. Further paths count as drift.
pub(super) const MAX_RECORDED_PATHS: usize = 1000;

/// Returns the record for a write of `desired`, from which `declaration` was built.
pub(super) fn build_record(
    input: &PlanInput,
    declaration: &Declaration,
    desired: &Value,
) -> LastApplied {
    let mut record = declaration.to_record(input.id, input.api_version, input.fingerprint_key);
    if !input.rules.ignored_paths.is_empty() {
        let full = Declaration::new(DiffRules { ignored_paths: &[], ..input.rules }, desired);
        record.full_body_digest = Some(full.compute_body_digest(input.api_version));
    }
    record
}

/// Returns the [`LastApplied::secrets_fingerprint`] of `desired`, or `None` if it has no secrets.
pub fn compute_secrets_fingerprint(
    rules: DiffRules,
    desired: &Value,
    id: &ArmId,
    key: &FingerprintKey,
) -> Option<Fingerprint> {
    Declaration::new(rules, desired).compute_secrets_fingerprint(id, key)
}
