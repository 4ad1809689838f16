//! Tracks a long-running operation over as many reconciles as it takes.
//!
//! [`next_poll_step`] decides. This module makes the calls and applies the step to the stored block.

use std::time::Duration;

use armature_api::status::{LastApplied, Operation, Verb};
use armature_api::{ArmId, Fingerprint, Problem, Reason, Redactor, RetryClass};
use armature_arm::{InitialResponse, PollStatus, RESOURCES_API_VERSION};
use armature_arm_provider::{ArmResourceHandle, DirectReader, FailedCall, find_redactor};
use armature_plan::operation::{LiveResource, PollResult, PollState, PollStep, next_poll_step};
use armature_plan::write_state::{
    clear_create_intent, record_completed_write, record_unknown_outcome,
};
use armature_runtime::Requeue;
use jiff::Timestamp;

use super::outcome::{ReconcileError, ReconcileOutcome, ReconcileResult, get_retry_requeue};
use super::reconciler::{CONSISTENCY_POLL_INTERVAL, ResourceReconciler};
use crate::object_store::ObjectStore;

/// The state of a request that Azure has accepted.
pub enum WriteProgress {
    /// It has succeeded, and the reconcile can continue.
    Completed,
    /// It has not, and the reconcile ends with this outcome.
    Pending(ReconcileOutcome),
}

/// One poll, with what was decided from it.
struct Poll {
    operation: Operation,
    step: PollStep,
    retry_after: Option<Duration>,
    /// The error of the operation, or of the poll. It may quote the secrets that were sent.
    error: Option<FailedCall>,
}

/// Polls the stored `operation` once, and records the result.
///
/// Azure's error may quote the secrets that were sent. It is shown only if the spec still has those
/// secrets, so that they can be redacted.
pub async fn poll_operation(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    operation: Operation,
) -> ReconcileResult<WriteProgress> {
    let poll = query_operation(reconciler, handle, operation).await?;
    let mut redactor = None;
    if let Some(fingerprint) = poll.get_quoted_secrets() {
        let (view, roles) = (&*reconciler.store, &reconciler.state.roles);
        let result =
            find_redactor(view, &DirectReader, roles, handle, &reconciler.inputs, fingerprint)
                .await;
        redactor = result.map_err(|error| reconciler.handle_plan_error(error))?;
    }
    apply_poll_step(reconciler, poll, redactor.as_ref())
}

/// Polls `operation`, and reads the resource if the poll does not decide.
async fn query_operation(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    mut operation: Operation,
) -> ReconcileResult<Poll> {
    let last_applied = reconciler.status.applied.last_applied.as_ref();
    let state = PollState {
        verb: operation.verb,
        untracked_since: operation.untracked_since,
        is_retry: last_applied.is_some_and(|record| record.is_outcome_unknown),
        failure_count: reconciler.store.failure_count(),
    };
    let mut retry_after = None;
    let (result, error) = match handle.client.poll(&operation.poller).await {
        Ok(PollStatus::Running { poller, retry_after: delay }) => {
            operation.poller = poller;
            retry_after = delay;
            (PollResult::Running, None)
        }
        Ok(PollStatus::Succeeded { .. }) => (PollResult::Succeeded, None),
        Ok(PollStatus::Lost) => (PollResult::Untracked, None),
        Ok(PollStatus::Failed(error)) if state.verb == Verb::Delete => {
            (PollResult::Failed, Some(handle.classify_delete_error(error)))
        }
        Ok(PollStatus::Failed(error)) => (PollResult::Failed, Some(handle.classify_error(error))),
        Err(error) => {
            let call = FailedCall { error, retry_class: RetryClass::Fast };
            (classify_poll_error(&call), Some(call))
        }
    };
    let decide = |live: LiveResource| next_poll_step(state, result, live, Timestamp::now());
    let mut step = decide(LiveResource::NotRead);
    if step != PollStep::ReadResource {
        return Ok(Poll { operation, step, retry_after, error });
    }
    step = match handle.read(&DirectReader).await {
        Ok(Some(live)) => decide(LiveResource::Present(&live.body)),
        Ok(None) => decide(LiveResource::Missing),
        Err(call) => match decide(LiveResource::Unreadable) {
            PollStep::ReportError => return Err(call.into()),
            step => step,
        },
    };
    if step == PollStep::ReadResourceGroup {
        step = decide(read_resource_group(handle).await);
    }
    Ok(Poll { operation, step, retry_after, error: error.filter(|_| result == PollResult::Failed) })
}

fn classify_poll_error(call: &FailedCall) -> PollResult {
    match call.error.status() {
        _ if call.is_blocked_locally() => PollResult::BlockedLocally,
        Some(500..) => PollResult::ServerError,
        _ => PollResult::OtherError,
    }
}

async fn read_resource_group(handle: &ArmResourceHandle) -> LiveResource<'static> {
    if let Some(group) = handle.id.ancestors().find(ArmId::is_resource_group)
        && let Ok(None) = handle.client.get(&group, RESOURCES_API_VERSION).await
    {
        return LiveResource::MissingWithGroup;
    }
    LiveResource::MissingInGroup
}

impl Poll {
    /// Returns the fingerprint of the secrets that were sent, if an error that may quote them is
    /// going to be shown.
    fn get_quoted_secrets(&self) -> Option<&Fingerprint> {
        self.error.as_ref().filter(|_| self.step != PollStep::RetrySilently)?.error.status()?;
        self.operation.pending_applied.as_ref()?.secrets_fingerprint.as_ref()
    }

    /// Returns the error as users may see it. `redactor` has the secrets of [`Self::get_quoted_secrets`].
    fn describe_error(&self, redactor: Option<&Redactor>) -> Option<(Problem, Requeue)> {
        let call = self.error.as_ref()?;
        Some(match (self.get_quoted_secrets(), redactor) {
            (None, _) => (call.to_problem(), get_retry_requeue(call)),
            (Some(_), Some(redactor)) => (call.error.to_problem(redactor), get_retry_requeue(call)),
            (Some(_), None) => {
                let message = "Azure reports an error for the operation. Its message may hold a secret \
                               that has changed since; see its activity log";
                let retry_after = call.error.retry_after().unwrap_or_default();
                (
                    Problem::warning(Reason::Failed, message),
                    Requeue::Backoff(RetryClass::Fast, retry_after),
                )
            }
        })
    }
}

/// Applies the step of `poll` to the stored block.
fn apply_poll_step(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    poll: Poll,
    redactor: Option<&Redactor>,
) -> ReconcileResult<WriteProgress> {
    let mut failure = poll.describe_error(redactor);
    let Poll { operation, step, retry_after, .. } = poll;
    let applied = &mut reconciler.status.applied;
    match step {
        PollStep::Complete => {
            return Ok(complete_write(reconciler, operation.verb, operation.pending_applied));
        }
        PollStep::KeepPolling { untracked_since } => {
            return Ok(keep_polling(
                reconciler,
                Operation { untracked_since, ..operation },
                retry_after,
            ));
        }
        PollStep::RetrySilently | PollStep::ReadResource | PollStep::ReadResourceGroup => {
            let requeue =
                failure.map_or(Requeue::with_backoff(RetryClass::Fast), |(_, requeue)| requeue);
            return Err(ReconcileError::Transient(requeue));
        }
        PollStep::ReportError => {}
        PollStep::AwaitConsistency { untracked_since } => {
            applied.operation =
                Some(Operation { untracked_since: Some(untracked_since), ..operation });
            failure =
                failure.map(|(problem, _)| (problem, Requeue::After(CONSISTENCY_POLL_INTERVAL)));
        }
        PollStep::Abandon => {
            applied.operation = None;
            if matches!(operation.verb, Verb::Create | Verb::Update) {
                record_unknown_outcome(applied);
            }
        }
        PollStep::AbandonCreate => {
            applied.operation = None;
            clear_create_intent(applied);
        }
    }
    if let Some((problem, requeue)) = failure {
        return Err(ReconcileError::Failed(problem, requeue));
    }
    let message = "Azure does not report the result of the operation, so the request is sent again";
    let problem = Problem::info(Reason::Reconciling, message);
    Ok(WriteProgress::Pending(ReconcileOutcome::InProgress(
        problem,
        Requeue::with_backoff(RetryClass::Slow),
    )))
}

/// Records Azure's first reply to a request that carried the body described by `sent`.
pub fn track_operation(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    verb: Verb,
    sent: Option<LastApplied>,
    response: InitialResponse,
) -> WriteProgress {
    match response {
        InitialResponse::Done { .. } => complete_write(reconciler, verb, sent),
        InitialResponse::Running { poller, retry_after } => {
            let operation =
                Operation { verb, poller, pending_applied: sent, untracked_since: None };
            keep_polling(reconciler, operation, retry_after)
        }
    }
}

fn complete_write(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    verb: Verb,
    sent: Option<LastApplied>,
) -> WriteProgress {
    let has_body = sent.is_some();
    record_completed_write(&mut reconciler.status.applied, verb, sent);
    if has_body {
        // Setting a condition makes sure that the record is stored even if the next read fails.
        let message = "Azure has finished the write, which is yet to be read back";
        reconciler.status.set_synced(Some(&Problem::info(Reason::Reconciling, message)));
    }
    WriteProgress::Completed
}

fn keep_polling(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    operation: Operation,
    retry_after: Option<Duration>,
) -> WriteProgress {
    let (reason, message) = match operation.verb {
        Verb::Create => (Reason::Reconciling, "Azure is creating the resource"),
        Verb::Update => (Reason::Reconciling, "Azure is updating the resource"),
        Verb::Delete => (Reason::Deleting, "Azure is deleting the resource"),
        Verb::Action => {
            (Reason::Reconciling, "Azure is carrying out an action; see the object's events")
        }
    };
    reconciler.status.applied.operation = Some(operation);
    let requeue = reconciler.schedule_poll(retry_after);
    WriteProgress::Pending(ReconcileOutcome::InProgress(Problem::info(reason, message), requeue))
}
