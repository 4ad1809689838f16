//! The create and update path: locate, poll, then read, plan and write until nothing is left.

use std::time::{Duration, Instant};

use armature_api::names::FINALIZER;
use armature_api::status::Origin;
use armature_api::{ConditionType, Problem, Reason, Redactor, RetryClass, Severity, StatusUpdate};
use armature_arm_provider::{
    ApplyAction, ApplyInput, ApplyPlan, ArmResourceHandle, DirectReader, Location, PreviousWrite,
    ResolvedResource, build_desired_state, check_lost_claim, locate_resource, plan_apply,
};
use armature_plan::{DeletionAction, EffectivePermissions, is_in_dependency_cycle};
use armature_runtime::Requeue;

use super::intent::remove_derived_references;
use super::outcome::{ReconcileError, ReconcileOutcome, ReconcileResult};
use super::poll::{WriteProgress, poll_operation};
use super::reconciler::ResourceReconciler;
use super::resync::get_list_hint;
use super::send::{execute_action, execute_write};
use crate::list_cache::Hint;
use crate::object_store::ObjectStore;

/// How long the resolver may be inactive before an object reports that it is waiting for it.
const RESOLVER_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn reconcile_apply(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> ReconcileResult {
    remove_derived_references(reconciler).await?;
    if reconciler.status.applied.operation.is_none()
        && let Some(requeue) = wait_for_resolver(reconciler).await?
    {
        return Ok(ReconcileOutcome::Deferred(requeue));
    }
    reconciler.queue_warning(check_lost_claim(&*reconciler.store, &reconciler.status.applied));
    let location = locate_resource(
        &*reconciler.store,
        reconciler.kind,
        &reconciler.inputs,
        &reconciler.status.applied,
    );
    let resource = match location.await.map_err(|error| reconciler.handle_plan_error(error))? {
        Location::Resolved(resource) => resource,
        Location::Paused(problem) => return Ok(reconciler.handle_pause(problem)),
        Location::AwaitingInputs => return Ok(ReconcileOutcome::Deferred(Requeue::OnChange)),
    };
    let stored = std::mem::replace(&mut reconciler.status.applied, resource.applied.clone());

    let (state, handle) = (reconciler.state, &resource.handle);

    let is_unchanged = resource.problem.is_none()
        && stored == resource.applied
        && stored.policy == Some(resource.get_permissions().allowed_actions());
    let hint = if is_unchanged { get_list_hint(reconciler, handle).await } else { None };
    if hint == Some(Hint::Unchanged) {
        state.metrics.writes_avoided.with_label_values(&[handle.version.kind, "list"]).inc();
        let period = reconciler.sync_period().map(|period| period - state.lists.max_age());
        return Ok(ReconcileOutcome::Done(Requeue::from_sync_period(period)));
    }
    // An object that is waiting for another's operation continues to wait without a read.
    if reconciler
        .status
        .previous_synced()
        .is_some_and(|synced| synced.reason == Reason::WaitingForOperation)
        && let Some(wait) = reconciler.store.check_conflicting_operations(&handle.id)
    {
        return Ok(reconciler.handle_wait(wait));
    }
    let previous_write = match resource.applied.operation.clone() {
        None => PreviousWrite::None,
        Some(operation) => match poll_operation(reconciler, handle, operation).await? {
            WriteProgress::Completed => PreviousWrite::OperationCompleted,
            WriteProgress::Pending(outcome) => return Ok(outcome),
        },
    };
    let outcome =
        run_plan_loop(reconciler, &resource, previous_write, stored.claim.is_some()).await?;
    if let (Some(hint), ReconcileOutcome::Done(_)) = (hint, &outcome) {
        let has_changed = stored != reconciler.status.applied || reconciler.has_sent_request;
        state.lists.record_hint_accuracy(handle.version, hint, has_changed);
    }
    Ok(outcome)
}

/// Returns a requeue until the resolver has set its conditions for `metadata.generation`, to avoid
/// conflicting status writes. Continues if the resolver has been inactive for [`RESOLVER_TIMEOUT`].
async fn wait_for_resolver(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> ReconcileResult<Option<Requeue>> {
    let active_at = &reconciler.state.resolver_active_at;
    if !reconciler.inputs.is_awaiting_resolver {
        if reconciler.required_stages.requires_resolver()
            && reconciler.status.previous_synced().is_none()
        {
            *active_at.lock() = Some(Instant::now());
        }
    } else if reconciler.store.failure_count() == 0
        || active_at.lock().is_some_and(|instant| instant.elapsed() < RESOLVER_TIMEOUT)
    {
        return Ok(Some(Requeue::Backoff(RetryClass::Fast, RESOLVER_TIMEOUT)));
    } else {
        // An empty update recomputes `Ready`, which then names the resolver.
        reconciler.store.write_status(&StatusUpdate::new()).await?;
    }
    // Without its owner an object has no id, and the resolver's condition says why.
    let has_id = reconciler.status.applied.claim.is_some()
        || !reconciler.required_stages.owner
        || reconciler.inputs.owner.is_some();
    Ok((!has_id).then_some(Requeue::OnChange))
}

async fn run_plan_loop(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    resource: &ResolvedResource,
    mut previous_write: PreviousWrite,
    had_claim: bool,
) -> ReconcileResult {
    let handle = &resource.handle;
    let (view, roles) = (&*reconciler.store, &reconciler.state.roles);
    let desired =
        build_desired_state(view, &DirectReader, roles, resource, &reconciler.inputs).await;
    let desired = &desired.map_err(|error| reconciler.handle_plan_error(error))?;
    loop {
        let input =
            ApplyInput { resource, desired, applied: &reconciler.status.applied, previous_write };
        let plan = plan_apply(&*reconciler.store, &DirectReader, input).await;
        let plan = plan.map_err(|call| reconciler.handle_read_error(&call))?;
        count_drift(reconciler, handle, &plan);
        let ApplyPlan { live, observation, applied, permissions, action, warning } = plan;
        reconciler.queue_warning(warning);
        reconciler.status.applied = applied;
        reconciler.status.set_observation(observation);
        let outcome = match action {
            ApplyAction::Write(planned) => {
                if live.is_none() && is_orphan_possible(reconciler, permissions) {
                    reconciler.unconfirmed_create = Some(handle.clone());
                }
                let no_secrets = Redactor::default();
                let redactor = desired.body.as_ref().map_or(&no_secrets, |body| &body.redactor);
                match execute_write(reconciler, handle, planned, live.as_ref(), redactor).await? {
                    WriteProgress::Pending(outcome) => outcome,
                    WriteProgress::Completed => {
                        previous_write = PreviousWrite::Sent;
                        continue;
                    }
                }
            }
            ApplyAction::Act(action) => match execute_action(reconciler, handle, action).await? {
                WriteProgress::Pending(outcome) => outcome,
                WriteProgress::Completed => finish_up_to_date(reconciler, handle),
            },
            ApplyAction::UpToDate => finish_up_to_date(reconciler, handle),
            ApplyAction::WaitForInputs => {
                finish_awaiting_inputs(reconciler, live.is_some() || had_claim)
            }
            ApplyAction::Wait(wait) => reconciler.handle_wait(wait),
            ApplyAction::Invalid(problem) if problem.severity == Severity::Error => {
                ReconcileOutcome::Blocked(
                    problem,
                    Requeue::from_sync_period(reconciler.sync_period()),
                )
            }
            ApplyAction::Invalid(problem) | ApplyAction::Gated(_, problem) => {
                ReconcileOutcome::from_blocker(problem)
            }
            ApplyAction::Blocked(problem) => finish_blocked(reconciler, problem),
            ApplyAction::WriteIneffective(problem) => {
                let retry_class =
                    if live.is_some() { RetryClass::VerySlow } else { RetryClass::Slow };
                return Err(ReconcileError::Failed(problem, Requeue::with_backoff(retry_class)));
            }
            ApplyAction::LookupFailed(call) => return Err(call.into()),
        };
        return Ok(outcome);
    }
}

fn count_drift(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    plan: &ApplyPlan,
) {
    let differences = &plan.applied.differences;
    if reconciler.status.was_up_to_date()
        && !differences.is_empty()
        && *differences != reconciler.status.applied.differences
    {
        let is_repairable = plan.permissions.may_update().to_string();
        reconciler
            .state
            .metrics
            .drift
            .with_label_values(&[handle.version.kind, &is_repairable])
            .inc();
    }
}

/// Whether the finalizer is added only now, for a resource that the object's deletion should delete.
fn is_orphan_possible(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    permissions: EffectivePermissions,
) -> bool {
    let as_creator = EffectivePermissions { origin: Origin::Created, ..permissions };
    as_creator.decide_deletion_action() == DeletionAction::Delete
        && !reconciler.store.object().has_finalizer(FINALIZER)
}

/// Azure does not signal when a resource appears or becomes usable, so until then it is polled.
fn schedule_next_read(reconciler: &ResourceReconciler<'_, impl ObjectStore>) -> Requeue {
    let backoff =
        armature_runtime::compute_backoff(RetryClass::Slow, reconciler.store.failure_count() + 1);
    match reconciler.sync_period() {
        period if reconciler.status.is_observed() => Requeue::from_sync_period(period),
        Some(period) if period < backoff => Requeue::After(period),
        _ => Requeue::with_backoff(RetryClass::Slow),
    }
}

fn finish_up_to_date(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
) -> ReconcileOutcome {
    let synced = reconciler.store.object().condition(ConditionType::Synced);
    if !reconciler.has_sent_request && synced.is_some_and(|synced| synced.is_true()) {
        reconciler
            .state
            .metrics
            .writes_avoided
            .with_label_values(&[handle.version.kind, "read"])
            .inc();
    }
    reconciler.status.set_synced(None);
    ReconcileOutcome::Done(schedule_next_read(reconciler))
}

fn finish_blocked(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    problem: Problem,
) -> ReconcileOutcome {
    if problem.severity == Severity::Warning && reconciler.status.is_observed() {
        ReconcileOutcome::from_blocker(problem)
    } else {
        ReconcileOutcome::Blocked(problem, schedule_next_read(reconciler))
    }
}

/// Unless the object `has_resource_or_claim`, the resolver's conditions say all, and nothing is written.
fn finish_awaiting_inputs(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    has_resource_or_claim: bool,
) -> ReconcileOutcome {
    let requeue = Requeue::from_sync_period(reconciler.sync_period());
    if has_resource_or_claim || is_in_dependency_cycle(reconciler.store.object()) {
        let message = "Nothing is sent until the owner and every reference have resolved";
        return ReconcileOutcome::InProgress(Problem::info(Reason::Reconciling, message), requeue);
    }
    reconciler.status.discard_changes();
    reconciler.status.applied.claim = None;
    ReconcileOutcome::Deferred(requeue)
}
