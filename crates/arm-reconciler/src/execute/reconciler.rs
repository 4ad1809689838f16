//! The state of one reconcile, and how the planner's waits and errors become its result.

use std::time::Duration;

use armature_api::policy::Permissions;
use armature_api::status::Applied;
use armature_api::{Condition, ConditionType, Problem, RequiredStages, RetryClass, Severity};
use armature_arm_provider::{ArmResourceHandle, FailedCall, PlanError, Wait, WaitCause};
use armature_catalog::Kind;
use armature_plan::ResolvedInputs;
use armature_plan::operation::compute_poll_delay;
use armature_runtime::{Error, EventType, Requeue};
use jiff::Timestamp;

use super::outcome::{ReconcileError, ReconcileOutcome, get_retry_requeue};
use crate::object_store::{Event, ObjectStore};
use crate::shared_state::SharedState;
use crate::status_builder::StatusBuilder;

/// The interval between reads of a resource that may still appear.
pub const CONSISTENCY_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The end of a conflicting operation causes a reconcile, so this interval is only a fallback.
const CONFLICT_RECHECK_INTERVAL: Duration = Duration::from_secs(60);

/// How many consecutive resyncs may get a 5xx or no reply before status shows it.
const MAX_TRANSIENT_ERRORS: u32 = 2;

pub struct ResourceReconciler<'a, S> {
    pub state: &'a SharedState,
    pub store: &'a mut S,
    pub kind: &'static Kind,
    pub required_stages: RequiredStages,
    pub inputs: ResolvedInputs,
    pub status: StatusBuilder,
    /// Published after the status write, which other controllers are waiting for.
    pub events: Vec<Event>,
    /// Whether a request has been sent that Azure has carried out, or may have.
    pub has_sent_request: bool,
    /// Set if a create was sent in the reconcile that added the finalizer. See [`super::undo_create`].
    pub unconfirmed_create: Option<ArmResourceHandle>,
}

impl<'a, S: ObjectStore> ResourceReconciler<'a, S> {
    pub fn new(
        state: &'a SharedState,
        store: &'a mut S,
        kind: &'static Kind,
        applied: Applied,
    ) -> Self {
        let object = store.object();
        let required_stages = armature_catalog::get_required_stages(object);
        let inputs = ResolvedInputs::from_object(object, required_stages);
        Self {
            status: StatusBuilder::new(object, applied, inputs.revision.clone()),
            state,
            store,
            kind,
            required_stages,
            inputs,
            events: Vec::new(),
            has_sent_request: false,
            unconfirmed_create: None,
        }
    }

    pub fn sync_period(&self) -> Option<Duration> {
        self.state.settings.sync_period.duration()
    }

    /// Sets `Synced` to false, with an event unless it has that reason and message already. A
    /// restart therefore does not repeat the event of every existing problem.
    pub fn report_problem(&mut self, problem: &Problem) {
        let object = self.store.object();
        let new = Condition::new_false(ConditionType::Synced, object.metadata.generation, problem);
        let has_condition_changed = object
            .current_condition(ConditionType::Synced)
            .is_none_or(|stored| (stored.reason, stored.message) != (new.reason, new.message));
        if has_condition_changed {
            self.queue_warning(Some(problem.clone()));
        }
        self.status.set_synced(Some(problem));
    }

    /// Queues a Warning event, unless there is no problem or it only describes progress.
    pub fn queue_warning(&mut self, problem: Option<Problem>) {
        if let Some(Problem { reason, message, .. }) =
            problem.filter(|problem| problem.severity > Severity::Info)
        {
            self.events.push(Event { event_type: EventType::Warning, reason, message });
        }
    }

    /// Schedules the next poll from `retry_after`, or from how long `Synced` has been false.
    pub fn schedule_poll(&self, retry_after: Option<Duration>) -> Requeue {
        let synced = self.store.object().condition(ConditionType::Synced);
        let elapsed = synced.filter(|synced| !synced.is_true()).and_then(|synced| {
            Timestamp::now().duration_since(synced.last_transition_time?).try_into().ok()
        });
        Requeue::After(compute_poll_delay(retry_after, elapsed.unwrap_or_default()))
    }

    pub fn handle_wait(&self, wait: Wait) -> ReconcileOutcome {
        let requeue = match wait.cause {
            WaitCause::KindListing => {
                return ReconcileOutcome::Deferred(Requeue::with_backoff(RetryClass::Fast));
            }
            WaitCause::ClusterListing => Requeue::with_backoff(RetryClass::Fast),
            WaitCause::ConflictingOperation => Requeue::After(CONFLICT_RECHECK_INTERVAL),
            WaitCause::OtherObject => Requeue::with_backoff(RetryClass::Fast),
            WaitCause::Provisioning => self.schedule_poll(None),
            WaitCause::Consistency => Requeue::After(CONSISTENCY_POLL_INTERVAL),
        };
        ReconcileOutcome::InProgress(wait.problem, requeue)
    }

    pub fn handle_pause(&mut self, problem: Problem) -> ReconcileOutcome {
        self.status.applied.policy = Some(Permissions::from_actions([]));
        ReconcileOutcome::Blocked(problem, Requeue::OnChange)
    }

    pub fn handle_plan_error(&mut self, error: PlanError<Error>) -> ReconcileError {
        match error {
            PlanError::Cluster(error) => error.into(),
            PlanError::Invalid(problem) => ReconcileError::from_problem(problem),
            PlanError::Credential(problem) => {
                self.status.set_unreadable(&problem);
                ReconcileError::from_problem(problem)
            }
            PlanError::Read(call) => self.handle_read_error(&call),
            PlanError::Lookup(call) => call.into(),
        }
    }

    /// A ready object stays ready while its resync is throttled, and through a few transient errors.
    pub fn handle_read_error(&mut self, call: &FailedCall) -> ReconcileError {
        let (error, requeue) = (&call.error, get_retry_requeue(call));
        let is_transient = error.was_sent()
            && error.status().is_none_or(|status| status >= 500)
            && self.store.failure_count() < MAX_TRANSIENT_ERRORS;
        let observed = self.store.object().condition(ConditionType::Observed);
        let was_healthy =
            self.status.was_up_to_date() && observed.is_some_and(|observed| observed.is_true());
        if call.is_blocked_locally() || was_healthy && is_transient {
            return ReconcileError::Transient(requeue);
        }
        let problem = call.to_problem();
        if was_healthy && error.is_throttled() {
            self.status.set_throttled(&problem);
            return ReconcileError::Transient(requeue);
        }
        self.status.set_unreadable(&problem);
        ReconcileError::Failed(problem, requeue)
    }
}
