//! The steps before Azure is read: the resolver's, then the planner's `locate_resource`.

use armature_api::{ConditionType, Object, ObjectKey, Problem, Reason};
use armature_arm_provider::{Location, ResolvedResource, locate_resource, resolve_policy};
use armature_catalog::get_required_stages;
use armature_plan::ResolvedInputs;
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::credential_policy::get_credential_secret_name;
use armature_plan::is_in_dependency_cycle;
use jiff::Timestamp;

use crate::azure::AzureAccess;
use crate::cluster_view::{SnapshotView, describe_plan_error};
use crate::kinds::get_catalog_kind;
use crate::placeholder;
use crate::report::Entry;
use crate::snapshot::ClusterSnapshot;

/// Returns the object at `index` with the status that the resolver would give it.
pub(super) fn resolve_object(snapshot: &mut ClusterSnapshot, index: usize) -> Object {
    let mut object = snapshot.objects[index].object.clone();
    let update = snapshot.resolve_references(&object).to_status_update();
    if let Some(status) = update.apply(&object, get_required_stages(&object), Timestamp::UNIX_EPOCH)
    {
        object.status = status;
    }
    object
}

/// Whether an object that has no manifest would be reconciled with new inputs.
pub(super) fn has_changed_inputs(
    snapshot: &ClusterSnapshot,
    current: &Object,
    resolved: &Object,
) -> bool {
    let get_inputs = |object: &Object| {
        let inputs = ResolvedInputs::from_object(object, get_required_stages(object));
        (
            inputs.owner.map(|owner| owner.id),
            inputs.values,
            inputs.is_complete,
            is_in_dependency_cycle(object),
        )
    };
    let namespace = &resolved.metadata.namespace;
    let credential = snapshot.config.get_secret(namespace, get_credential_secret_name(resolved));
    get_inputs(current) != get_inputs(resolved)
        || is_awaiting_ownership(resolved)
        || snapshot.has_changed_policy(namespace)
        || credential.is_some_and(|secret| secret.is_changed())
        || snapshot.config.has_changed_secret(resolved)
}

/// Whether the object waits for another to stop managing its resource.
pub(super) fn is_awaiting_ownership(object: &Object) -> bool {
    object
        .condition(ConditionType::Synced)
        .is_some_and(|synced| synced.reason == Reason::AlreadyManaged)
}

/// Returns the problems of the resolver's conditions, if either is false.
pub(super) fn find_resolver_problem(object: &Object) -> Option<Problem> {
    let conditions = [ConditionType::OwnerResolved, ConditionType::ReferencesResolved]
        .map(|condition_type| object.condition(condition_type));
    Problem::combine(
        conditions.into_iter().flatten().filter_map(|condition| condition.to_problem()),
    )
}

/// Finds the resource of the resolved `object`, and adds notes to `entry`. Returns `None` if the
/// object is paused, and an error if it is blocked.
pub(super) async fn locate_object(
    snapshot: &ClusterSnapshot,
    azure: &AzureAccess<'_>,
    key: &ObjectKey,
    object: &Object,
    entry: &mut Entry,
) -> Result<Option<ResolvedResource>, Problem> {
    check_reconciled(snapshot, object)?;
    let applied = snapshot.load_applied(object);
    let view = SnapshotView::new(snapshot, azure, key, object, applied.claim.as_ref());
    let kind = get_catalog_kind(object)?;
    let inputs = ResolvedInputs::from_object(object, get_required_stages(object));
    let location = locate_resource(&view, kind, &inputs, &applied).await;
    if let Some(problem) = check_owner_known(&inputs)
        && !matches!(location, Ok(Location::Paused(_)))
    {
        // The id, or its error, comes from a placeholder. An invalid policy or version does not.
        resolve_policy(&view).await.map_err(describe_plan_error)?;
        kind.select_version(object)?;
        return Err(problem);
    }
    let resource = match location.map_err(describe_plan_error)? {
        Location::Resolved(resource) => *resource,
        Location::Paused(problem) => {
            entry.add_note(problem.message);
            return Ok(None);
        }
        Location::AwaitingInputs => {
            let message =
                "The resource's id depends on an owner or a reference that has not been resolved";
            return Err(find_resolver_problem(object)
                .unwrap_or_else(|| Problem::info(Reason::Reconciling, message)));
        }
    };
    entry.id = Some(resource.handle.id.to_string());
    entry.notes.extend(view.credential.note);
    if !snapshot.has_cluster && placeholder::has_placeholder(&resource.handle.id) {
        entry.add_note("Its name is not known without a cluster, so it is taken not to exist.");
    }
    Ok(Some(resource))
}

/// Records the object's claim, so that a later object with the same id gets `AlreadyManaged` and a
/// pruned one finds its successor.
pub(super) fn record_claim(
    snapshot: &mut ClusterSnapshot,
    key: &ObjectKey,
    object: &Object,
    resource: &ResolvedResource,
) {
    let ResolvedResource { handle, policy, applied, .. } = resource;
    snapshot.claims.set_unlocated(key, None);
    let is_new = snapshot.claims.get_entry(key).is_none_or(|entry| entry.id != handle.id);
    if (policy.permissions.is_manager() || is_new)
        && !placeholder::has_placeholder(&handle.id)
        && let Some(mut entry) = ClaimEntry::from_object(key, object, applied, handle.version)
    {
        entry.summary.is_manager = policy.permissions.is_manager();
        snapshot.claims.replace_entry(key, Some(entry));
    }
}

/// Returns the reason why the reconciler would not act on the spec of `object` at all.
fn check_reconciled(snapshot: &ClusterSnapshot, object: &Object) -> Result<(), Problem> {
    let namespace = &object.metadata.namespace;
    if object.is_deleting() {
        let message = "The object is being deleted; apply it again once the deletion has completed";
        let problem =
            object.current_condition(ConditionType::Synced).and_then(|synced| synced.to_problem());
        return Err(problem
            .filter(|problem| problem.reason != Reason::Deleting)
            .unwrap_or(Problem::warning(Reason::Deleting, message)));
    }
    if !snapshot.operator.is_watched(namespace) {
        let message = format!(
            "The controllers do not watch namespace {namespace}; add it to AZURE_TARGET_NAMESPACES"
        );
        return Err(Problem::error(Reason::NotWatched, message));
    }
    Ok(())
}

fn check_owner_known(inputs: &ResolvedInputs) -> Option<Problem> {
    let owner = inputs
        .owner
        .as_ref()
        .filter(|owner| placeholder::has_placeholder_subscription(&owner.id))?;
    let message = format!(
        "spec.owner: {} {} is not in the files, so the resource's id is not known; add its file, or plan with --cluster",
        owner.kind, owner.name
    );
    Some(Problem::error(Reason::UnknownOwner, message))
}
