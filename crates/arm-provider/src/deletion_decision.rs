//! Decides, without a call to Azure, whether the deletion of an object deletes its resource.
//!
//! This needs the claim, the policy and a credential. It never needs the resolver or the inputs.

use armature_api::names::annotation::{DELETE_CONTENTS, RECONCILE_POLICY};
use armature_api::status::{Applied, Claim, Verb};
use armature_api::{ObjectKey, Problem, Reason};
use armature_catalog::{Kind, Version};
use armature_plan::claim_entry::{ClaimEntry, OwnerLink};
use armature_plan::ownership::{check_paused, compute_effective_policy};
use armature_plan::succession::{Succession, find_successor};
use armature_plan::teardown::list_local_descendants;
use armature_plan::{DeletionAction, EffectivePermissions};

use crate::action::{Wait, WaitCause};
use crate::ancestors::{Teardown, check_teardown};
use crate::cluster_view::{ClusterView, NamespaceSettings};
use crate::credentials::select_credential;
use crate::error::PlanError;
use crate::locate::{apply_ownership, compute_permissions};
use crate::owner_references::{OwnerState, check_owner_references};
use crate::resource::ArmResourceHandle;

/// The result of [`decide_deletion`].
pub enum DeletionDecision<K> {
    /// The resource is to be deleted, if [`plan_delete`](crate::plan_delete) finds nothing in the way.
    Delete(DeletableResource),
    /// The object is removed, and its resource stays in Azure.
    Release(Release),
    /// The object is removed once this one has taken its claim over.
    Move(ObjectKey<K>),
    /// The policy allows nothing, so the object keeps its finalizer.
    Paused(Problem),
    /// A guard keeps both the object and its resource.
    Blocked(Problem),
    /// The decision depends on something that ends by itself.
    Wait(Wait),
}

/// A resource whose policy allows its deletion.
pub struct DeletableResource {
    /// The id, version and client.
    pub handle: ArmResourceHandle,
    /// Whether the object or its Namespace has `armature.dev/delete-contents`, which overrides the guards.
    pub deletes_contents: bool,
    pub(crate) permissions: EffectivePermissions,
    /// Set if an ancestor has to decide first. A running operation is polled meanwhile, since the
    /// ancestor may be waiting for it.
    pub(crate) ancestor_wait: Option<Problem>,
}

/// A resource that outlives its object.
#[derive(Default)]
pub struct Release {
    /// Set if the resource must block the deletion of its ancestors once its object is gone. It is
    /// the version through which they can read it.
    pub retained_version: Option<&'static Version>,
    /// Set if the user may have expected a deletion.
    pub warning: Option<Problem>,
    /// Whether the descendants whose objects are deleted along with this one are kept too.
    pub keeps_descendants: bool,
}

/// Decides what becomes of the resource in `claim`, whose object has the block `applied`.
pub async fn decide_deletion<V: ClusterView>(
    view: &V,
    kind: &'static Kind,
    applied: &Applied,
    claim: &Claim,
) -> Result<DeletionDecision<V::Kind>, PlanError<V::Error>> {
    let object = view.object();
    let version = kind.select_claimed_version(object, claim).map_err(PlanError::Invalid)?;
    let namespace = view
        .get_namespace_settings(&object.metadata.namespace)
        .await
        .map_err(PlanError::Cluster)?;
    let mut policy =
        compute_effective_policy(object, &namespace.policy).map_err(PlanError::Invalid)?;
    if let Some(problem) = check_paused(policy) {
        return Ok(DeletionDecision::Paused(problem));
    }
    let Some(entry) = ClaimEntry::from_object(view.object_key(), object, applied, version) else {
        return Ok(DeletionDecision::Release(Release::default()));
    };
    if (entry.summary.is_manager || policy.permissions.is_manager()) && !view.has_listed_all_kinds()
    {
        let message = "Some kinds have yet to be listed, so the related objects are not known; if this lasts, see arm-reconciler's log";
        return Ok(DeletionDecision::Wait(Wait::new(
            WaitCause::ClusterListing,
            Reason::Deleting,
            message,
        )));
    }
    if let Some(decision) = decide_succession(view, &entry, &namespace) {
        return Ok(decision);
    }
    apply_ownership(view, &claim.id, applied, &mut policy);
    let is_observed = applied.observed_digest.is_some();
    let permissions = compute_permissions(policy, applied, version).adopt_for_deletion(is_observed);
    if let DeletionAction::Release(warning) = permissions.decide_deletion_action() {
        return Ok(DeletionDecision::Release(plan_release(view, &entry, permissions, warning)));
    }
    let deletes_contents =
        namespace.deletes_contents || object.annotation(DELETE_CONTENTS) == Some("true");
    let mut ancestor_wait = None;
    if entry.operation != Some(Verb::Delete) {
        match check_cause(view, &entry, claim, &namespace).await.map_err(PlanError::Cluster)? {
            Cause::SideEffect(release) => return Ok(DeletionDecision::Release(release)),
            Cause::Undecided(problem) => ancestor_wait = Some(problem),
            Cause::Intended => {}
        }
        if !deletes_contents && view.is_crd_terminating().await.map_err(PlanError::Cluster)? {
            return Ok(DeletionDecision::Blocked(describe_crd_deletion()));
        }
    }
    let (_, client) = select_credential(view, Some(&claim.credential)).await?;
    let handle = ArmResourceHandle { id: claim.id.clone(), version, client };
    Ok(DeletionDecision::Delete(DeletableResource {
        handle,
        deletes_contents,
        permissions,
        ancestor_wait,
    }))
}

fn plan_release<V: ClusterView>(
    view: &V,
    entry: &ClaimEntry<V::Kind>,
    permissions: EffectivePermissions,
    warning: Option<Problem>,
) -> Release {
    let has_other_manager = view
        .query_claims(|claims| claims.find_conflicting_manager(&entry.id, &entry.key).is_some());
    let is_retained =
        entry.summary.has_resource && !has_other_manager && permissions.is_protected();
    Release {
        retained_version: is_retained.then_some(entry.version),
        warning,
        keeps_descendants: is_retained
            && entry.summary.is_manager
            && permissions.is_kept_by_policy(),
    }
}

/// Returns `None` if no other object is to have the claim.
fn decide_succession<V: ClusterView>(
    view: &V,
    entry: &ClaimEntry<V::Kind>,
    namespace: &NamespaceSettings,
) -> Option<DeletionDecision<V::Kind>> {
    view.query_claims(|claims| {
        let decision = match find_successor(claims, entry, namespace.policy.clone().ok().flatten()) {
            Succession::None => return None,
            Succession::Found(successor) => DeletionDecision::Move(successor.key.clone()),
            Succession::Blocked(problem) => DeletionDecision::Blocked(problem),
            Succession::Unlocated(key) => {
                let message = format!("Waiting for {key}, which may declare the same resource; if this lasts, see its Ready condition");
                DeletionDecision::Wait(Wait::new(WaitCause::OtherObject, Reason::Deleting, message))
            }
        };
        view.watch_claims(&entry.id);
        Some(decision)
    })
}

/// Whether the deletion of an object was meant to delete its resource.
enum Cause {
    Intended,
    Undecided(Problem),
    SideEffect(Release),
}

async fn check_cause<V: ClusterView>(
    view: &V,
    entry: &ClaimEntry<V::Kind>,
    claim: &Claim,
    namespace: &NamespaceSettings,
) -> Result<Cause, V::Error> {
    let release = |warning: Problem, retained_version: Option<&'static Version>| {
        Cause::SideEffect(Release {
            retained_version,
            warning: Some(warning),
            keeps_descendants: false,
        })
    };
    let teardown = check_teardown(view, entry, namespace).await?;
    if let Teardown::Release(warning) = teardown {
        return Ok(release(warning, None));
    }
    let is_undecided = matches!(teardown, Teardown::Wait(_));
    let (has_descendant, is_orphaned_with_owner) = view.query_claims(|claims| {
        let has_owner = |owner: &OwnerLink| {
            claims.list_ancestors(&entry.id).any(|ancestor| ancestor.uid == owner.uid)
        };
        let is_orphaning = entry.is_orphaning
            || claims.get_entry(&entry.key).is_some_and(|indexed| indexed.is_orphaning);
        let has_lost_owner = entry.owner.as_ref().is_some_and(|owner| !has_owner(owner));
        (
            list_local_descendants(claims, entry).next().is_some(),
            is_orphaning && has_lost_owner && !is_undecided,
        )
    });
    if is_orphaned_with_owner || has_descendant && view.is_orphaning().await? {
        let message = format!(
            "{} stays in Azure, because its object was deleted with --cascade=orphan",
            entry.id
        );
        return Ok(release(
            Problem::warning(Reason::ResourceReleased, message),
            Some(entry.version),
        ));
    }
    Ok(match (check_owner_references(view, claim).await?, teardown) {
        (OwnerState::Stale, _) => {
            let message = "The garbage collector may have deleted the object, through an ownerReference from a backup or from an \
                           earlier operator, so no DELETE is sent for its resource; apply the object again to manage that";
            release(Problem::warning(Reason::ReleasedAfterRestore, message), None)
        }
        (_, Teardown::Wait(problem)) => Cause::Undecided(problem),
        (OwnerState::Terminating, _) => Cause::Undecided(Problem::info(
            Reason::Deleting,
            "Waiting for the deletion of the object that its ownerReference names",
        )),
        (OwnerState::Intact, _) => Cause::Intended,
    })
}

/// Deleting a CRD deletes all its objects, which is not a request to delete their resources.
fn describe_crd_deletion() -> Problem {
    let message = format!(
        "The object's CRD is being deleted, and nothing is deleted in Azure for that. To keep the resource, annotate \
         the object with {RECONCILE_POLICY}: detach-on-delete. To continue as policy says, annotate it or its Namespace with {DELETE_CONTENTS}: \"true\""
    );
    Problem::warning(Reason::DeletionBlocked, message)
}
