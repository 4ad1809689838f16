//! An object's effective policy, and how its claim affects objects that claim the same id or an ancestor.

use std::fmt::Display;

use armature_api::names::annotation::MOVED_TO;
use armature_api::policy::{Action, DeclaredPolicy, Permissions, Policy, ReconcilePolicy};
use armature_api::status::{Applied, Origin};
use armature_api::{ArmId, ConditionType, Object, Problem, Reason, Severity};
use armature_catalog::Version;
use jiff::Timestamp;

use crate::permissions::{EffectivePermissions, KindCapabilities};

/// The Namespace's reconcile policy, or else the operator's. `Err` if the Namespace's is invalid.
pub type InheritedPolicy = Result<Option<ReconcilePolicy>, Problem>;

/// Merges the object's own policy with `inherited`, which may be invalid if the object overrides it.
pub fn compute_effective_policy(
    object: &Object,
    inherited: &InheritedPolicy,
) -> Result<Policy, Problem> {
    let declared = DeclaredPolicy::from_object(object)?;
    let inherited = if declared.reconcile.is_some() { None } else { inherited.clone()? };
    Ok(declared.to_effective_policy(inherited))
}

/// Returns the `ReconcilePaused` problem if `policy` allows nothing. The caller must then not call Azure.
pub fn check_paused(policy: Policy) -> Option<Problem> {
    let message = "spec.managementPolicies is empty, so nothing is read, written or deleted; add Observe to resume";
    policy.permissions.is_paused().then(|| Problem::info(Reason::ReconcilePaused, message))
}

/// Makes `policy` read-only because another object manages `id`, and returns the problem to report.
///
/// Pass `manager` only if it is in the same namespace, so that no other namespace's names are disclosed.
pub fn downgrade_to_observer(
    policy: &mut Policy,
    id: &ArmId,
    manager: Option<impl Display>,
) -> Problem {
    policy.permissions = Permissions::from_actions([Action::Observe]);
    let manager = match manager {
        Some(manager) => manager.to_string(),
        None => "an object in another namespace".to_owned(),
    };
    let message = format!(
        "{id} is managed by {manager}. For a rename, delete that object; for a move, annotate it with {MOVED_TO} \
         first. Otherwise change spec.azureName, or set spec.managementPolicies to [Observe]"
    );
    Problem::error(Reason::AlreadyManaged, message)
}

/// The part of an object's state that other objects need, to claim the same id or delete an ancestor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClaimSummary {
    /// The object's own policy, or `None` if that is invalid.
    pub declared_policy: Option<DeclaredPolicy>,
    /// Whether the object created, adopted or only read the resource.
    pub origin: Origin,
    /// Whether the claim is exclusive. A paused object keeps an exclusive claim.
    pub is_manager: bool,
    /// Whether the object has read or written the resource, which proves that its credential has access.
    pub has_resource: bool,
    /// Whether the object is terminating.
    pub is_deleting: bool,
    /// A copy of [`Applied::is_deletion_started`].
    pub is_deletion_started: bool,
    /// Whether the object is terminating, and reports a problem that is more than a delay.
    pub has_problem: bool,
    /// Whether the object took over a claim, and has yet to write its exports.
    pub has_pending_exports: bool,
    creation_timestamp: Option<Timestamp>,
}

impl ClaimSummary {
    /// Summarizes `object`, whose stored block is `applied`.
    pub fn from_object(object: &Object, applied: &Applied) -> Self {
        let origin = applied.claim.as_ref().map(|claim| claim.origin).unwrap_or_default();
        let is_exclusive =
            applied.policy.is_none_or(|policy| policy.is_paused() || policy.is_manager());
        let get_severity = |condition_type| {
            let condition = object.current_condition(condition_type)?;
            Some(condition.to_problem().map(|problem| problem.severity))
        };
        Self {
            is_deleting: object.is_deleting(),
            is_deletion_started: applied.is_deletion_started,
            has_problem: object.is_deleting()
                && get_severity(ConditionType::Synced).flatten() > Some(Severity::Info),
            has_pending_exports: applied.moved_from.is_some()
                && object.operator_spec().exports().next().is_some()
                && matches!(
                    get_severity(ConditionType::OutputsExported),
                    None | Some(Some(Severity::Info))
                ),
            declared_policy: DeclaredPolicy::from_object(object).ok(),
            origin,
            is_manager: origin != Origin::Unmanaged && is_exclusive,
            has_resource: origin != Origin::Unmanaged || applied.observed_digest.is_some(),
            creation_timestamp: object.metadata.creation_timestamp,
        }
    }

    /// Breaks a tie between two managers of one id, as after a restore. The lesser key keeps the id.
    pub fn precedence_key<'a>(&self, namespace: &'a str, name: &'a str) -> impl Ord + use<'a> {
        (self.origin != Origin::Created, self.creation_timestamp, namespace, name)
    }

    /// Returns the permissions that the deletion of an ancestor must respect.
    ///
    /// If either policy is unknown or invalid, the result is read-only, which protects the resource.
    pub fn to_effective_permissions(
        &self,
        inherited: Option<&InheritedPolicy>,
        version: &Version,
    ) -> EffectivePermissions {
        let policy = match (self.declared_policy, inherited) {
            (Some(declared), Some(Ok(inherited))) => declared.to_effective_policy(*inherited),
            _ => DeclaredPolicy::default().to_effective_policy(Some(ReconcilePolicy::Skip)),
        };
        let capabilities = KindCapabilities::from_version(version);
        EffectivePermissions { policy, origin: self.origin, capabilities }
    }
}
