//! The deletion path: delete or release the resource, then remove the finalizer.

use armature_api::names::{ASO_FINALIZER, FINALIZER};
use armature_api::status::{Claim, Verb};
use armature_api::{ConditionType, Redactor, StatusUpdate};
use armature_arm_provider::{
    ArmResourceHandle, DeletableResource, DeleteAction, DeletionDecision, DirectReader,
    PlannedAction, PlannedDelete, decide_deletion, describe_lock, plan_delete,
};
use armature_k8s_client::ApiKind;
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::teardown::list_child_objects;
use armature_runtime::{Error, Requeue};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use super::outcome::{ReconcileOutcome, ReconcileResult};
use super::poll::{WriteProgress, poll_operation, track_operation};
use super::reconciler::ResourceReconciler;
use super::release::{move_resource, release_resource};
use super::send::{handle_request_error, report_accepted_request, send_request};
use crate::object_store::ObjectStore;

/// How many children's objects are deleted at once.
const MAX_CONCURRENT_DELETES: usize = 16;

pub async fn reconcile_delete(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> ReconcileResult {
    let claim = reconciler.status.applied.claim.clone();
    // Without a claim, ASO's finalizer is the only record that a resource exists, so it is kept.
    let mut finalizers = [FINALIZER].into_iter().chain(claim.as_ref().map(|_| ASO_FINALIZER));
    let Some(finalizer) = finalizers.find(|name| reconciler.store.object().has_finalizer(name))
    else {
        clear_ready(reconciler.store).await?;
        return Ok(ReconcileOutcome::Done(Requeue::OnChange));
    };
    if let Some(claim) = claim
        && let WriteProgress::Pending(outcome) = finalize_resource(reconciler, &claim).await?
    {
        return Ok(outcome);
    }
    let mut remaining = reconciler.store.object().metadata.finalizers.clone();
    remaining.retain(|name| name != finalizer);
    if !remaining.is_empty() {
        clear_ready(reconciler.store).await?;
    }
    reconciler.store.patch_object(json!({"metadata": {"finalizers": remaining}})).await?;
    reconciler.status.discard_changes();
    // Only now: a reconcile that follows a failure of the patch needs the marker again.
    reconciler.store.delete_orphaned_marker().await?;
    Ok(ReconcileOutcome::Done(Requeue::OnChange))
}

/// Makes `Ready` false, for a terminating object that is going to stay for a while.
async fn clear_ready(store: &mut impl ObjectStore) -> Result<(), Error> {
    if store.object().condition(ConditionType::Ready).is_some_and(|ready| ready.is_true()) {
        store.write_status(&StatusUpdate::new()).await?;
    }
    Ok(())
}

/// Returns `Completed` once the resource has been deleted, released or moved.
async fn finalize_resource(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    claim: &Claim,
) -> ReconcileResult<WriteProgress> {
    let (store, applied) = (&*reconciler.store, &reconciler.status.applied);
    let entry = ClaimEntry::from_object(
        store.object_key(),
        store.object(),
        applied,
        reconciler.kind.storage_version(),
    );
    let Some(entry) = entry else { return Ok(WriteProgress::Completed) };
    let decision = decide_deletion(store, reconciler.kind, applied, claim).await;
    let outcome = match decision.map_err(|error| reconciler.handle_plan_error(error))? {
        DeletionDecision::Delete(resource) => {
            return delete_resource(reconciler, &entry, &resource).await;
        }
        DeletionDecision::Release(release) => {
            return release_resource(reconciler, &entry, release).await;
        }
        DeletionDecision::Move(successor) => {
            return move_resource(reconciler, &entry, &successor).await;
        }
        DeletionDecision::Paused(problem) => reconciler.handle_pause(problem),
        DeletionDecision::Blocked(problem) => ReconcileOutcome::from_blocker(problem),
        DeletionDecision::Wait(wait) => reconciler.handle_wait(wait),
    };
    reconciler.status.applied.is_deletion_started = false;
    Ok(WriteProgress::Pending(outcome))
}

/// Deletes the objects of the children of a resource that no longer exists.
async fn delete_child_objects(
    store: &impl ObjectStore,
    entry: &ClaimEntry<ApiKind>,
) -> Result<WriteProgress, Error> {
    let children = store.query_claims(|claims| list_child_objects(claims, entry));
    if !children.is_empty() && !store.is_orphaning().await? {
        let deletions = stream::iter(children)
            .map(|child| async move { store.delete_other_object(&child.key, &child.uid).await });
        deletions.buffer_unordered(MAX_CONCURRENT_DELETES).try_collect::<()>().await?;
    }
    Ok(WriteProgress::Completed)
}

async fn delete_resource(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    entry: &ClaimEntry<ApiKind>,
    resource: &DeletableResource,
) -> ReconcileResult<WriteProgress> {
    let handle = &resource.handle;
    if let Some(operation) = reconciler.status.applied.operation.clone() {
        let verb = operation.verb;
        match poll_operation(reconciler, handle, operation).await? {
            WriteProgress::Completed if verb == Verb::Delete => {
                return Ok(delete_child_objects(&*reconciler.store, entry).await?);
            }
            WriteProgress::Completed => {}
            pending @ WriteProgress::Pending(_) => return Ok(pending),
        }
    }
    let applied = &reconciler.status.applied;
    let action =
        plan_delete(&*reconciler.store, &DirectReader, resource, applied, Timestamp::now()).await;
    let progress = match action.map_err(|error| reconciler.handle_plan_error(error))? {
        DeleteAction::Delete(planned) => execute_delete(reconciler, handle, *planned).await?,
        DeleteAction::AlreadyDeleted => WriteProgress::Completed,
        DeleteAction::Release(release) => {
            return release_resource(reconciler, entry, release).await;
        }
        DeleteAction::Wait(wait) => WriteProgress::Pending(reconciler.handle_wait(wait)),
        DeleteAction::Blocked(problem) => {
            reconciler.status.applied.is_deletion_started = false;
            WriteProgress::Pending(ReconcileOutcome::from_blocker(problem))
        }
    };
    match progress {
        WriteProgress::Completed => Ok(delete_child_objects(&*reconciler.store, entry).await?),
        pending @ WriteProgress::Pending(_) => Ok(pending),
    }
}

async fn execute_delete(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    planned: PlannedDelete,
) -> ReconcileResult<WriteProgress> {
    reconciler.queue_warning(planned.warning);
    if let Some(action) = planned.preceding_action {
        execute_preceding_action(reconciler, handle, &action).await?;
    }
    clear_ready(reconciler.store).await?;
    reconciler.store.confirm_current().await?;
    let result = send_request(reconciler, &handle.client, planned.request).await;
    // Azure deletes some parents only after their children, which therefore continue from here on.
    let is_locked = result.as_ref().is_err_and(|error| error.code() == "ScopeLocked");
    reconciler.status.applied.is_deletion_started =
        !is_locked && result.as_ref().err().is_none_or(|error| error.status().is_some());
    match result {
        Err(error) if is_locked => {
            let problem = describe_lock(&DirectReader, handle, &error).await;
            Ok(WriteProgress::Pending(ReconcileOutcome::from_blocker(problem)))
        }
        Ok(response) => {
            reconciler.status.applied.differences.clear();
            report_accepted_request(
                reconciler,
                handle,
                Verb::Delete,
                &format!("delete {}", handle.id),
            );
            Ok(track_operation(reconciler, Verb::Delete, None, response))
        }
        Err(error) if error.is_resource_absent(&handle.id) => Ok(WriteProgress::Completed),
        Err(error) => {
            let call = handle.classify_delete_error(error);
            Err(handle_request_error(reconciler.store, handle, &call, &Redactor::default()))
        }
    }
}

async fn execute_preceding_action(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    action: &PlannedAction,
) -> ReconcileResult<()> {
    reconciler.store.confirm_current().await?;
    match send_request(reconciler, &action.client, action.request.clone()).await {
        Ok(_) => report_accepted_request(reconciler, handle, Verb::Action, &action.to_string()),
        // An earlier reconcile may have sent it and then failed.
        Err(_) if action.is_already_applied(&DirectReader).await => {}
        Err(error) => {
            let call = handle.classify_error(error);
            return Err(handle_request_error(
                reconciler.store,
                handle,
                &call,
                &Redactor::default(),
            ));
        }
    }
    Ok(())
}
