//! The decisions that need no call to Azure: policy, credential, ARM id and ownership.

use armature_api::policy::{IfExists, Policy};
use armature_api::status::{Applied, Claim, CredentialSource, Origin};
use armature_api::{ArmId, Object, Problem, Reason};
use armature_catalog::{Kind, Version};
use armature_plan::claim::{choose_resource_id, read_unverifiable_claim};
use armature_plan::manifest::{ResourceIdInputs, compute_resource_id};
use armature_plan::ownership::{check_paused, compute_effective_policy, downgrade_to_observer};
use armature_plan::succession::{find_predecessor, take_over};
use armature_plan::write_state::get_origin;
use armature_plan::{EffectivePermissions, KindCapabilities, ResolvedInputs};

use crate::cluster_view::{ClusterView, NamespaceView};
use crate::credentials::select_credential;
use crate::error::PlanError;
use crate::resource::ArmResourceHandle;

/// The result of [`locate_resource`].
pub enum Location {
    /// The resource is known.
    Resolved(Box<ResolvedResource>),
    /// The policy allows nothing, so Azure is not called. The problem says so.
    Paused(Problem),
    /// The ARM id depends on an owner or an input that the resolver has not resolved.
    AwaitingInputs,
}

/// The resource that an object stands for, and what the object may do to it.
pub struct ResolvedResource {
    /// The id, version and client.
    pub handle: ArmResourceHandle,
    /// The effective policy. It is read-only if another object manages the id.
    pub policy: Policy,
    /// The object's block, with its claim on `handle.id`.
    pub applied: Applied,
    /// Why the spec must not be sent, although the resource is read: another object manages the
    /// id, or an edit has changed it.
    pub problem: Option<Problem>,
}

impl ResolvedResource {
    /// Returns what the object may do, as of its stored claim.
    pub fn get_permissions(&self) -> EffectivePermissions {
        compute_permissions(self.policy, &self.applied, self.handle.version)
    }

    /// Returns the problem if `ifExists: Fail` denies the object, its exports and its dependants the use
    /// of a resource that exists with `origin`.
    pub(crate) fn check_usable(&self, origin: Origin) -> Option<Problem> {
        let is_managed_by_other =
            self.problem.as_ref().is_some_and(|problem| problem.reason == Reason::AlreadyManaged);
        let is_denied = self.policy.if_exists == IfExists::Fail
            && origin == Origin::Unmanaged
            && (is_managed_by_other || self.policy.permissions.is_manager());
        let message = "The resource is someone else's and spec.operatorSpec.ifExists is Fail, so it is not used";
        is_denied.then(|| Problem::error(Reason::AlreadyExists, message))
    }
}

/// Returns the object's effective policy, with its Namespace's and the operator's defaults.
pub async fn resolve_policy<V: NamespaceView>(view: &V) -> Result<Policy, PlanError<V::Error>> {
    let namespace = &view.object().metadata.namespace;
    let settings = view.get_namespace_settings(namespace).await.map_err(PlanError::Cluster)?;
    compute_effective_policy(view.object(), &settings.policy).map_err(PlanError::Invalid)
}

/// Finds the resource that the object stands for. `applied` is its stored block.
pub async fn locate_resource<V: ClusterView>(
    view: &V,
    kind: &'static Kind,
    inputs: &ResolvedInputs,
    applied: &Applied,
) -> Result<Location, PlanError<V::Error>> {
    let object = view.object();
    let mut policy = resolve_policy(view).await?;
    if let Some(problem) = check_paused(policy) {
        return Ok(Location::Paused(problem));
    }
    let version = kind.select_version(object).map_err(PlanError::Invalid)?;
    let previous = applied.claim.as_ref();
    let unverified = find_unverifiable_claim(view, applied);
    let recorded_credential = previous.or(unverified.as_ref()).map(|claim| &claim.credential);
    let (credential, client) = select_credential(view, recorded_credential).await?;

    let declared_id = compute_declared_id(view, version, inputs, applied, client.subscription());
    let (id, id_problem) = match choose_resource_id(declared_id, previous, inputs.is_complete) {
        Err(_) if !inputs.is_complete => return Ok(Location::AwaitingInputs),
        result => result.map_err(PlanError::Invalid)?,
    };
    view.check_scope(&client, &id).map_err(PlanError::Credential)?;
    let mut applied = update_claim(applied, object, (kind, version), &id, credential);
    take_over_claim(view, &id, &mut applied).await?;
    let ownership_problem = apply_ownership(view, &id, &applied, &mut policy);
    Ok(Location::Resolved(Box::new(ResolvedResource {
        applied,
        handle: ArmResourceHandle { id, version, client },
        policy,
        problem: ownership_problem.or(id_problem),
    })))
}

/// Takes the claim on `id` over from a terminating object that has this one as its successor.
async fn take_over_claim<V: ClusterView>(
    view: &V,
    id: &ArmId,
    applied: &mut Applied,
) -> Result<(), PlanError<V::Error>> {
    if !view
        .query_claims(|claims| claims.get_claims(id).iter().any(|entry| entry.summary.is_deleting))
    {
        return Ok(());
    }
    let key = view.object_key();
    let settings =
        view.get_namespace_settings(key.namespace()).await.map_err(PlanError::Cluster)?;
    view.query_claims(|claims| {
        if let Some(predecessor) = find_predecessor(claims, id, key, settings.policy.ok().flatten())
        {
            take_over(applied, predecessor);
        }
    });
    Ok(())
}

/// The warning for a resource that has replaced the one that the object created.
pub(crate) fn describe_replacement(id: &ArmId) -> Problem {
    let message = format!(
        "Someone else has created {id} in place of the resource that this object created, so it is deleted only under an explicit policy"
    );
    Problem::warning(Reason::ResourceReplaced, message)
}

/// Makes `policy` read-only if another object manages `id`, and returns the problem that says so.
pub(crate) fn apply_ownership(
    view: &impl ClusterView,
    id: &ArmId,
    applied: &Applied,
    policy: &mut Policy,
) -> Option<Problem> {
    if !policy.permissions.is_manager() {
        return None;
    }
    let key = view.object_key();
    view.query_claims(|claims| {
        let manager = claims.find_conflicting_manager(id, key)?;
        if manager.summary.is_deleting && applied.moved_from.as_deref() == Some(&manager.uid) {
            return None;
        }
        let manager = &manager.key;
        // Subscribing while the index is locked means that no change to it is missed.
        view.watch_claims(id);
        let is_same_namespace = manager.namespace() == key.namespace();
        Some(downgrade_to_observer(policy, id, is_same_namespace.then_some(manager)))
    })
}

/// Combines a policy with the origin in `applied` and with what ARM supports for `version`.
pub(crate) fn compute_permissions(
    policy: Policy,
    applied: &Applied,
    version: &Version,
) -> EffectivePermissions {
    EffectivePermissions {
        policy,
        origin: get_origin(applied),
        capabilities: KindCapabilities::from_version(version),
    }
}

fn compute_declared_id(
    view: &impl ClusterView,
    version: &Version,
    inputs: &ResolvedInputs,
    applied: &Applied,
    subscription: &str,
) -> Result<ArmId, Problem> {
    let id_inputs = ResourceIdInputs {
        owner: inputs.owner.as_ref().map(|owner| &owner.id),
        subscription_id: subscription,
        claimed_id: applied.id(),
        resolved_values: &inputs.values,
    };
    compute_resource_id(version, view.object(), id_inputs, || view.generate_resource_name())
}

/// Returns `applied` with a claim on `id`. What was recorded about another id is dropped.
fn update_claim(
    applied: &Applied,
    object: &Object,
    (kind, version): (&'static Kind, &'static Version),
    id: &ArmId,
    credential: CredentialSource,
) -> Applied {
    let mut applied = applied.clone();
    let previous = applied.claim.take().filter(|claim| claim.id == *id);
    if previous.is_none() {
        applied.observed_digest = None;
        applied.last_applied = None;
        applied.instance = None;
        applied.missing_since = None;
    }
    let manifest_version = kind.get_manifest_version(object).unwrap_or(version);
    let version_names = Vec::from_iter(manifest_version.served_names());
    applied.claim = Some(Claim {
        id: id.clone(),
        origin: previous.as_ref().map_or(Origin::Unmanaged, |claim| claim.origin),
        credential,
        version: manifest_version.name.to_owned(),
        superseded_applies: object
            .metadata
            .manifest_versions
            .list_superseded_applies(&version_names),
        uid: previous.map_or_else(|| object.metadata.uid.clone(), |claim| claim.uid),
    });
    applied.api_version = version.api_version.to_owned();
    applied
}

fn find_unverifiable_claim(view: &impl ClusterView, applied: &Applied) -> Option<Claim> {
    applied
        .claim
        .is_none()
        .then(|| read_unverifiable_claim(view.object(), view.fingerprint_key()))?
}

/// Returns a warning if the object created its resource, and its only record of that cannot be verified.
pub fn check_lost_claim(view: &impl ClusterView, applied: &Applied) -> Option<Problem> {
    find_unverifiable_claim(view, applied).filter(|claim| claim.origin == Origin::Created)?;
    let message = "The record that this object created its resource was signed with a key that has been lost, \
                   so the resource counts as adopted and is deleted only under an explicit policy; \
                   back up the Secret armature-arm-reconciler-key";
    Some(Problem::warning(Reason::ClaimNotVerified, message))
}
