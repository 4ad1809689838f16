//! Reads a resource, and plans the create or update that would make it match its spec.

use armature_api::status::{Applied, LastApplied, Origin};
use armature_api::text::format_truncated_list;
use armature_api::{Problem, Reason};
use armature_arm::Resource;
use armature_plan::instance::{get_settled_instance, identify_instance, is_replaced};
use armature_plan::manifest::{BodySchema, build_status};
use armature_plan::operation::CONSISTENCY_TIMEOUT;
use armature_plan::write_state::{
    WriteState, clear_create_intent, get_origin, get_origin_while_missing, is_expected_to_exist,
    record_replacement, set_origin,
};
use armature_plan::{
    DesiredState, EffectivePermissions, Plan, PlanInput, Step, Write, plan_next_step,
};
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::absence::confirm_absence;
use crate::action::{PlannedAction, Wait, WaitCause};
use crate::cluster_view::ClusterView;
use crate::error::FailedCall;
use crate::gates::check_write_gates;
use crate::hooks::{HookContext, HookError, PlannedWrite, get_hook};
use crate::locate::{ResolvedResource, compute_permissions, describe_replacement};
use crate::read::ArmReader;

/// The most differing paths that status lists.
const MAX_DIFFERENCES: usize = 100;

/// The arguments of [`plan_apply`].
#[derive(Clone, Copy)]
pub struct ApplyInput<'a> {
    /// The result of [`locate_resource`](crate::locate_resource).
    pub resource: &'a ResolvedResource,
    /// The result of [`build_desired_state`](crate::build_desired_state).
    pub desired: &'a DesiredState,
    /// The object's block as it is now, with no running operation.
    pub applied: &'a Applied,
    /// What the same reconcile has written already.
    pub previous_write: PreviousWrite,
}

/// What the current reconcile has written, so that a write without effect is not repeated at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviousWrite {
    /// Nothing. A dry run always passes this.
    None,
    /// It has seen an earlier operation complete, whose body may be older than the spec.
    OperationCompleted,
    /// It has sent the current body.
    Sent,
}

/// What was found in Azure, and what to do about it.
pub struct ApplyPlan {
    /// The resource as read, or `None` if it does not exist.
    pub live: Option<Resource>,
    /// The ARM fields of status and the `Observed` condition.
    pub observation: Observation,
    /// The object's block after this read and before any write.
    pub applied: Applied,
    /// What the object may do, with any adoption that this read caused.
    pub permissions: EffectivePermissions,
    /// The request to send, or why none is sent.
    pub action: ApplyAction,
    /// A problem that is reported as an event and blocks nothing.
    pub warning: Option<Problem>,
}

/// What a read means for status.
pub enum Observation {
    /// The resource exists.
    Present {
        /// The ARM fields of status.
        fields: Map<String, Value>,
        /// Why it cannot be used yet, such as a closed `afterRead` gate.
        problem: Option<Problem>,
    },
    /// The resource does not exist, is still being created, or is not the object's to use.
    Missing(Problem),
    /// The resource reads as missing, which has yet to be confirmed. Its last fields stay in status.
    Unconfirmed(Problem),
}

/// The next step for a resource.
pub enum ApplyAction {
    /// Azure matches the spec.
    UpToDate,
    /// Create or update the resource.
    Write(PlannedWrite),
    /// Azure matches the spec, and the resource needs this action to work.
    Act(PlannedAction),
    /// The owner or a reference has not been resolved.
    WaitForInputs,
    /// Something that ends by itself has to end first.
    Wait(Wait),
    /// The spec cannot be sent until the object or one of its inputs is corrected.
    Invalid(Problem),
    /// Azure differs from the spec, and the policy or a safety rule allows no write.
    Blocked(Problem),
    /// This write is due, and the state of the resource or of its owner does not allow it yet.
    Gated(Box<Write>, Problem),
    /// The previous write was accepted, and the resource still differs or is still missing.
    WriteIneffective(Problem),
    /// A read on which the write depends has failed.
    LookupFailed(FailedCall),
}

/// Reads the resource and plans the next step. It fails only if that read does.
pub async fn plan_apply(
    view: &impl ClusterView,
    reader: &dyn ArmReader,
    input: ApplyInput<'_>,
) -> Result<ApplyPlan, FailedCall> {
    let ResolvedResource { handle, policy, .. } = input.resource;
    let mut applied = input.applied.clone();
    let mut live = handle.read(reader).await?;
    if live.is_none() && is_expected_to_exist(&applied) && applied.missing_since.is_none() {
        reader.wait_for_consistency().await;
        live = handle.read(reader).await?;
    }
    let mut warning = None;
    if let Some(live) = &live {
        applied.missing_since = None;
        if is_replaced(get_settled_instance(&applied), &live.body) {
            warning = Some(describe_replacement(&handle.id));
            record_replacement(&mut applied);
        }
    } else if let Some(wait) = check_missing(view, reader, &input, &mut applied).await? {
        return Ok(ApplyPlan {
            live,
            observation: Observation::Unconfirmed(wait.problem.clone()),
            permissions: compute_permissions(*policy, &applied, handle.version),
            applied,
            action: ApplyAction::Wait(wait),
            warning,
        });
    }
    let plan = plan_for_read(view, reader, ApplyInput { applied: &applied, ..input }, live).await;
    Ok(ApplyPlan { warning, ..plan })
}

/// Returns the wait that has to pass before a resource that reads as missing is treated as missing.
async fn check_missing(
    view: &impl ClusterView,
    reader: &dyn ArmReader,
    input: &ApplyInput<'_>,
    applied: &mut Applied,
) -> Result<Option<Wait>, FailedCall> {
    let (handle, now) = (&input.resource.handle, Timestamp::now());
    let missing_since = applied.missing_since.take().unwrap_or(now);
    let mut wait = confirm_absence(view, reader, handle, applied, missing_since).await?;
    let is_create_unfinished = WriteState::from_applied(applied).is_create_unfinished();
    applied.missing_since = (wait.is_some() || is_create_unfinished).then_some(missing_since);
    // A claim from a create that has made nothing must not prevent the choice of another name.
    if is_create_unfinished
        && input
            .resource
            .problem
            .as_ref()
            .is_some_and(|problem| problem.reason == Reason::IdChanged)
    {
        if now.duration_since(missing_since) >= CONSISTENCY_TIMEOUT {
            clear_create_intent(applied);
        }
        let message = format!(
            "Checking that the failed create of {} has made nothing, before the new id is used",
            handle.id
        );
        wait = Some(Wait::new(WaitCause::Consistency, Reason::Reconciling, message));
    }
    Ok(wait)
}

/// Plans for the confirmed result of a read.
async fn plan_for_read(
    view: &impl ClusterView,
    reader: &dyn ArmReader,
    input: ApplyInput<'_>,
    live: Option<Resource>,
) -> ApplyPlan {
    let ApplyInput { resource: ResolvedResource { handle, policy, .. }, desired, .. } = input;
    let plan = plan_step(view, &input, live.as_ref());
    let live_body = live.as_ref().map(|live| &live.body);

    let context = HookContext { object: view.object(), handle, reader };
    let mut applied = input.applied.clone();
    let observation = match live_body.and_then(|_| input.resource.check_usable(plan.origin)) {
        Some(problem) => {
            applied.observed_digest = None;
            Observation::Missing(problem)
        }
        None => record_observation(&context, &plan, live_body, &mut applied),
    };
    let previous_instance = applied.instance.take();
    applied.instance = live_body
        .filter(|_| plan.origin == Origin::Created)
        .and_then(|live| identify_instance(&handle.id, live).or(previous_instance));
    // The executor stores the intent to create, once nothing but the request is left.
    let origin = match live {
        Some(_) => plan.origin,
        None => get_origin_while_missing(get_origin(&applied), applied.last_applied.as_ref()),
    };
    set_origin(&mut applied, origin);
    let permissions = compute_permissions(*policy, &applied, handle.version);
    applied.policy =
        Some(if live.is_some() { permissions.allowed_actions() } else { policy.permissions });
    applied.last_applied = plan.last_applied;
    applied.differences = plan.differences.iter().take(MAX_DIFFERENCES).cloned().collect();

    let action = match (&desired.problem, plan.step) {
        (Some(problem), _) => ApplyAction::Invalid(problem.clone()),
        (None, Step::Write(write)) if is_repeated_write(&input, &write.record) => {
            ApplyAction::WriteIneffective(describe_ineffective_write(live_body, &plan.differences))
        }
        (None, Step::Write(write)) => {
            prepare_write(view, &context, permissions, write, live_body).await
        }
        (None, Step::UpToDate) => plan_action(view, &context, permissions, live_body),
        (None, Step::WaitForInputs) => ApplyAction::WaitForInputs,
        (None, Step::Blocked(problem)) => ApplyAction::Blocked(problem),
        (None, Step::WaitForProvisioning(state)) => {
            let message = format!(
                "Waiting for {} to reach a terminal state: properties.provisioningState is {state}",
                handle.id
            );
            ApplyAction::Wait(Wait::new(WaitCause::Provisioning, Reason::Reconciling, message))
        }
    };
    ApplyPlan { live, observation, applied, permissions, action, warning: None }
}

fn plan_step(view: &impl ClusterView, input: &ApplyInput, live: Option<&Resource>) -> Plan {
    let ResolvedResource { handle, policy, .. } = input.resource;
    let live = live.map(|live| &live.body);
    let schema = BodySchema::from_resource(handle.version, &view.object().spec, live);
    plan_next_step(&PlanInput {
        id: &handle.id,
        api_version: handle.version.api_version,
        permissions: compute_permissions(*policy, input.applied, handle.version),
        rules: input.desired.to_diff_rules(handle.version, &schema),
        desired: input.desired.body.as_ref().map(|body| &body.value),
        last_applied: input.applied.last_applied.as_ref(),
        live,
        is_expected_to_exist: live.is_some() && is_expected_to_exist(input.applied),
        fingerprint_key: view.fingerprint_key(),
    })
}

/// Turns a read into status, and sets the fields of `applied` that describe it.
fn record_observation(
    context: &HookContext,
    plan: &Plan,
    live: Option<&Value>,
    applied: &mut Applied,
) -> Observation {
    let version = context.handle.version;
    let is_provisioning = WriteState::from_record(plan.origin, plan.last_applied.as_ref())
        .is_create_unfinished()
        || applied.observed_digest.is_none() && matches!(plan.step, Step::WaitForProvisioning(_));
    applied.child_scope = None;
    applied.observed_digest = None;
    let live = match (live, &plan.step) {
        (Some(live), _) if !is_provisioning => live,
        (Some(_), _) => {
            let message = "The resource has not been provisioned yet";
            return Observation::Missing(Problem::info(Reason::Reconciling, message));
        }
        (None, Step::Blocked(problem)) => return Observation::Missing(problem.clone()),
        (None, _) => {
            let message = "The resource does not exist in Azure yet";
            return Observation::Missing(Problem::info(Reason::AzureResourceNotFound, message));
        }
    };
    let fields = build_status(version, live, &context.object.spec);
    applied.observed_digest = Some(armature_api::compute_digest(&fields));
    let problem =
        match get_hook(version).map_or(Ok(None), |hook| hook.get_child_scope(version, live)) {
            Ok(child_scope) => {
                applied.child_scope = child_scope;
                version.rules().gates.check_after_read(live)
            }
            Err(problem) => Some(problem),
        };
    Observation::Present { fields, problem }
}

fn is_repeated_write(input: &ApplyInput, next: &LastApplied) -> bool {
    match input.previous_write {
        PreviousWrite::None => false,
        PreviousWrite::Sent => true,
        PreviousWrite::OperationCompleted => {
            input.applied.last_applied.as_ref().is_some_and(|sent| {
                sent.is_awaiting_read_back
                    && sent.body_digest == next.body_digest
                    && sent.secrets_fingerprint == next.secrets_fingerprint
            })
        }
    }
}

fn describe_ineffective_write(live: Option<&Value>, differences: &[String]) -> Problem {
    let result = match live {
        Some(_) => format!("is still wrong at {}", format_truncated_list(differences)),
        None => "cannot be read yet".to_owned(),
    };
    let message = format!("Azure accepted the write, and the resource {result}");
    Problem::warning(Reason::WriteNotHolding, message)
}

/// Takes a write through the kind's create hook, the check for conflicting operations and the gates.
async fn prepare_write(
    view: &impl ClusterView,
    context: &HookContext<'_>,
    permissions: EffectivePermissions,
    write: Write,
    live: Option<&Value>,
) -> ApplyAction {
    let handle = context.handle;
    let mut planned = PlannedWrite { write, deleted_vault_action: None };
    if let (None, Some(hook)) = (live, get_hook(handle.version)) {
        match hook.prepare_create(context, permissions.policy.permissions, &mut planned).await {
            Ok(()) => {}
            Err(HookError::Invalid(problem)) => {
                return ApplyAction::Gated(planned.write.into(), problem);
            }
            Err(HookError::Lookup(call)) => return ApplyAction::LookupFailed(call),
        }
    }
    if let Some(wait) = view.check_conflicting_operations(&handle.id) {
        return ApplyAction::Wait(wait);
    }
    match check_write_gates(context.reader, handle, live).await {
        Ok(None) => ApplyAction::Write(planned),
        Ok(Some(problem)) => ApplyAction::Gated(planned.write.into(), problem),
        Err(call) => ApplyAction::LookupFailed(call),
    }
}

/// Plans for a resource that matches its spec, which a hook may still find in need of an action.
fn plan_action(
    view: &impl ClusterView,
    context: &HookContext,
    permissions: EffectivePermissions,
    live: Option<&Value>,
) -> ApplyAction {
    let hook = get_hook(context.handle.version).zip(live);
    match hook.and_then(|(hook, live)| hook.plan_repair(context, permissions, live)) {
        None => ApplyAction::UpToDate,
        Some(action) => view
            .check_conflicting_operations(&context.handle.id)
            .map_or(ApplyAction::Act(action), ApplyAction::Wait),
    }
}
