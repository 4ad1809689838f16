//! Decides whether an object's exports need work, and which changes trigger a reconcile.

use armature_api::names::{self, annotation};
use armature_api::policy::Permissions;
use armature_api::status::{Applied, Claim, Exported};
use armature_api::{ConditionType, Digest, Object, Reason, compute_digest, compute_hash};

/// The finalizer of an object that exports to another namespace, where ownerReferences do not work.
pub const FINALIZER: &str = "armature.dev/exports";

/// The work that the exporter has to do for an object.
pub enum ExportPhase {
    /// Write every destination, and update the status.
    Export(Observation),
    /// Maintain only the recorded destinations, and leave the status unchanged. The reconciler has not
    /// processed the current generation or is running an update, so a status write would conflict.
    Restore(Observation),
    /// The spec has no exports any more, or may not use the resource: remove the exported keys and
    /// the status block.
    Clear,
    /// The reconciler has deleted or released the resource, and [`FINALIZER`] is still set.
    Finalize,
}

/// The parts of the reconciler's status that exports depend on.
pub struct Observation {
    /// The ARM id, credential and API version of the resource.
    pub claim: Claim,
    /// A copy of [`Applied::observed_digest`].
    pub observed_digest: Option<Digest>,
    /// Changes when the resource is recreated or a refresh is requested, which invalidates fetched
    /// values. It is an input of stored fingerprints.
    pub epoch: Digest,
}

impl ExportPhase {
    /// Returns `None` if `object` has no exports, is paused, or has not been observed yet.
    pub fn from_object(object: &Object) -> Option<Self> {
        let has_finalizer = object.has_finalizer(FINALIZER);
        if object.is_deleting() {
            return (has_finalizer && !object.has_finalizer(names::FINALIZER))
                .then_some(Self::Finalize);
        }
        let has_exported = has_finalizer || object.raw_block::<Exported>().is_some();
        let declares_exports = object.operator_spec().is_present()
            && armature_catalog::get_required_stages(object).exports;
        if !declares_exports && !has_exported {
            return None;
        }
        let applied: Applied = object.block()?;
        let declared_policy = Permissions::from_spec(&object.spec).ok().flatten();
        if [declared_policy, applied.policy].into_iter().flatten().any(Permissions::is_paused) {
            return None;
        }
        let is_updating = has_exported && applied.operation.is_some();
        let is_current = applied.generation == object.metadata.generation && !is_updating;
        if !declares_exports {
            return is_current.then_some(Self::Clear);
        }
        let observed = object.condition(ConditionType::Observed);
        if observed.as_ref().is_some_and(|condition| condition.reason == Reason::AlreadyExists) {
            return (has_exported && is_current).then_some(Self::Clear);
        }
        let observed_since = observed.filter(|condition| condition.is_true())?.last_transition_time;
        let refresh = object.annotation(annotation::REFRESH);
        let observation = Observation {
            claim: applied.claim?,
            observed_digest: applied.observed_digest,
            epoch: compute_digest(&(applied.creations, observed_since, refresh)),
        };
        if is_current {
            Some(Self::Export(observation))
        } else {
            has_exported.then_some(Self::Restore(observation))
        }
    }

    /// Returns a hash that changes whenever `object` needs another reconcile.
    pub fn compute_change_hash(&self, object: &Object) -> u64 {
        let observation = match self {
            Self::Export(observation) | Self::Restore(observation) => Some(observation),
            Self::Clear | Self::Finalize => None,
        };
        let metadata = &object.metadata;
        let has_expressions = object.operator_spec().has_expression_lists();
        compute_hash(&(
            (self.writes_status(), metadata.generation, object.has_finalizer(FINALIZER)),
            observation.map(|Observation { claim, observed_digest, epoch }| {
                (claim, observed_digest, epoch)
            }),
            object.annotation(annotation::API_VERSION),
            has_expressions.then_some((&metadata.labels, &metadata.annotations)),
            (object.raw_block::<Exported>(), object.condition(ConditionType::OutputsExported)),
        ))
    }

    /// Whether a successful reconcile in this phase updates the status.
    pub fn writes_status(&self) -> bool {
        matches!(self, Self::Export(_) | Self::Clear)
    }

    /// Whether the status of `object` reports a successful export of the current observation.
    pub fn is_up_to_date(&self, object: &Object) -> bool {
        let Self::Export(observation) = self else { return false };
        let observed_digest = observation.observed_digest.as_ref().map_or_default(Digest::as_str);
        let condition = object.current_condition(ConditionType::OutputsExported);
        condition.is_some_and(|condition| condition.is_true())
            && object
                .raw_block::<Exported>()
                .is_some_and(|block| block["observed"] == observed_digest)
    }
}
