//! Executes the planner's result for one object.
//!
//! Every path, failures included, returns to [`reconcile_resource`], which stores the status that
//! has been built in one write and then publishes the events.

mod apply;
mod delete;
mod intent;
mod outcome;
mod poll;
mod reconciler;
mod release;
mod resync;
mod send;
#[cfg(test)]
mod tests;
mod undo_create;

use armature_api::status::Applied;
use armature_api::{Condition, ConditionType, Problem, Reason, StatusUpdate};
use armature_catalog::Kind;
use armature_runtime::{Error, Requeue};
use outcome::{ReconcileError, ReconcileOutcome};
use reconciler::ResourceReconciler;

use crate::object_store::ObjectStore;
use crate::shared_state::SharedState;

/// Reconciles the object in `store`, whose stored block is `applied`.
pub async fn reconcile_resource(
    state: &SharedState,
    store: &mut impl ObjectStore,
    kind: &'static Kind,
    applied: Applied,
) -> Result<Requeue, Error> {
    let is_deleting = store.object().is_deleting();
    let mut reconciler = ResourceReconciler::new(state, store, kind, applied);
    let result = if is_deleting {
        Box::pin(delete::reconcile_delete(&mut reconciler)).await
    } else {
        Box::pin(apply::reconcile_apply(&mut reconciler)).await
    };
    let requeue = match result {
        Ok(ReconcileOutcome::Done(requeue) | ReconcileOutcome::Deferred(requeue))
        | Err(ReconcileError::Transient(requeue)) => Ok(requeue),
        Ok(
            ReconcileOutcome::InProgress(problem, requeue)
            | ReconcileOutcome::Blocked(problem, requeue),
        )
        | Err(ReconcileError::Failed(problem, requeue)) => {
            reconciler.report_problem(&problem);
            Ok(requeue)
        }
        Err(ReconcileError::Kubernetes(error)) => Err(error),
    };
    let claim_result = if is_deleting || requeue.is_err() {
        Ok(())
    } else {
        intent::store_claim(&mut reconciler).await.map(drop)
    };
    // After a request, status has to record it even if the metadata waits for the next reconcile.
    if matches!(claim_result, Err(Error::Conflict)) && !reconciler.has_sent_request {
        return Err(Error::Conflict);
    }
    let error = claim_result.as_ref().err().or(requeue.as_ref().err());
    if let Some(message) =
        error.and_then(Error::get_rejection_message).filter(|_| !reconciler.has_sent_request)
    {
        // The block may describe a claim that was not stored, so only the condition is written.
        let problem = Problem::warning(
            Reason::KubernetesWriteRejected,
            format!("The API server rejected a request: {message}"),
        );
        let synced = Condition::new_false(
            ConditionType::Synced,
            reconciler.store.object().metadata.generation,
            &problem,
        );
        reconciler.store.write_status(&StatusUpdate::new().with_condition(synced)).await?;
        return claim_result.and(requeue);
    }
    if let Some(update) = reconciler.status.take_update()
        && let Err(error) = reconciler.store.write_status(&update).await
    {
        Box::pin(undo_create::delete_if_orphaned(&reconciler)).await;
        return Err(error);
    }
    for event in &reconciler.events {
        reconciler.store.publish_event(event).await;
    }
    claim_result.and(requeue)
}
