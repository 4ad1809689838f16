//! The part of an Azure object's status that a plan predicts.

use armature_api::status::Applied;
use armature_api::{
    Condition, ConditionType, Object, Reason, RequiredStages, STAGES, compute_ready_condition,
};
use armature_catalog::get_required_stages;

use super::plan::EntryKey;
use crate::component::Component;

#[derive(Clone, Debug, Default)]
pub(super) struct ObjectState {
    pub key: EntryKey,
    /// The claimed ARM id, in lowercase.
    pub id: Option<String>,
    pub is_deleting: bool,
    /// Whether a running controller has yet to finish with it.
    pub is_in_progress: bool,
    /// Whether it needs the resolver, and none is running.
    pub is_resolver_missing: bool,
    /// Whether it needs the exporter, and none is running.
    pub is_exporter_missing: bool,
    /// The reason of `Ready` up to the reconciler's stage, or `None` if those stages succeeded. Later
    /// stages follow the write, and a plan does not report their problems.
    pub blocked_reason: Option<Reason>,
    /// The reason of each false condition of those stages. `Ready` repeats only the first.
    pub condition_reasons: Vec<Reason>,
}

impl ObjectState {
    pub fn new(object: &Object, running_components: &[Component]) -> Self {
        let stages = infer_required_stages(object);
        let is_stopped = |component: Component| !running_components.contains(&component);
        let ready = compute_ready_condition(object, stages);
        let waits_for_stopped_component =
            STAGES.iter().zip(Component::ALL).any(|(stage, component)| {
                is_stopped(component) && ready.message == stage.to_waiting_problem().message
            });
        let is_progress_reason = matches!(
            ready.reason,
            Reason::Reconciling | Reason::Deleting | Reason::WaitingForOperation
        );

        let planned_stages = RequiredStages { exports: false, annotations: false, ..stages };
        let get_false_reason =
            |condition: Condition| (!condition.is_true()).then_some(condition.reason);
        let conditions = (STAGES.iter().filter(|stage| stage.is_required(planned_stages)))
            .flat_map(|stage| stage.conditions)
            .filter_map(|&condition_type| object.current_condition(condition_type));
        let claim = object.block::<Applied>().and_then(|applied| applied.claim);
        Self {
            key: EntryKey {
                kind: object.kind.clone(),
                namespace: object.metadata.namespace.clone(),
                name: object.metadata.name.clone(),
            },
            id: claim.map(|claim| claim.id.as_str().to_lowercase()),
            is_deleting: object.is_deleting(),
            is_in_progress: is_progress_reason && !waits_for_stopped_component,
            is_resolver_missing: stages.requires_resolver()
                && !object.is_deleting()
                && is_stopped(Component::Resolver),
            is_exporter_missing: stages.exports && is_stopped(Component::Exporter),
            blocked_reason: get_false_reason(compute_ready_condition(object, planned_stages)),
            condition_reasons: conditions.filter_map(get_false_reason).collect(),
        }
    }

    /// Whether it is blocked, with `reason` on one of its conditions.
    pub fn is_blocked_by(&self, reason: &Reason) -> bool {
        let first_reason = self.blocked_reason.as_ref();
        first_reason.is_some_and(|first| first == reason || self.condition_reasons.contains(reason))
    }

    /// Whether a request to Azure has failed, so that the reconciler may repeat it at any time.
    pub fn is_retrying(&self) -> bool {
        let is_stable = |reason: &Reason| {
            is_known_before_write(reason) && *reason != Reason::Failed
                || matches!(reason, Reason::ReconcilePaused | Reason::Reconciling)
        };
        self.blocked_reason.as_ref().is_some_and(|reason| !is_stable(reason))
    }
}

/// This process does not know a kind from `catalog add`, so its stages are read from the object.
fn infer_required_stages(object: &Object) -> RequiredStages {
    let stages = get_required_stages(object);
    if stages.azure {
        return stages;
    }
    RequiredStages {
        azure: true,
        owner: object.spec["owner"]["name"].is_string(),
        references: object.condition(ConditionType::ReferencesResolved).is_some(),
        exports: object.operator_spec().exports().next().is_some(),
        annotations: false,
    }
}

/// Whether `reason` is determined without writing to Azure, so that a plan must report it.
///
/// `ReconcilePaused` is excluded, since a plan reports a paused object as `unchanged`.
pub(super) fn is_known_before_write(reason: &Reason) -> bool {
    is_missing_dependency(reason)
        || matches!(
            reason,
            // The manifest and its references.
            Reason::InvalidSpec
                | Reason::IdChanged
                | Reason::InputsTooLarge
                | Reason::Failed
                | Reason::ReferenceNotGranted
                | Reason::AmbiguousSelector
                | Reason::DependencyCycle
                // Policy and ownership.
                | Reason::AzureResourceNotFound
                | Reason::AlreadyExists
                | Reason::AlreadyManaged
                | Reason::UndeclaredSecrets
                | Reason::ProvisioningFailed
                // The limits of the credential.
                | Reason::CredentialNotFound
                | Reason::SubscriptionMismatch
                | Reason::ScopeNotAllowed
                // Gates and deletion guards.
                | Reason::ReconciliationBlocked
                | Reason::PostReconciliationFailure
                | Reason::DeletionBlocked
        )
}

/// Whether `reason` says that another object, or a value that it exports, is not available.
pub(super) fn is_missing_dependency(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::WaitingForOwner
            | Reason::ReferenceNotFound
            | Reason::ConfigMapNotFound
            | Reason::SecretNotFound
    )
}

/// Whether `reason` concerns the operator's own sign-in. A plan cannot reproduce that: it has no
/// cached token, and uses the user's credential in place of one that it cannot use.
pub(super) fn is_sign_in_failure(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::InvalidCredential | Reason::IdentityNotAllowed | Reason::AuthenticationFailed
    )
}
