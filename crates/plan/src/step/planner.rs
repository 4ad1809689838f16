//! Chooses the next step for a missing or an existing resource.

use armature_api::status::{Origin, Verb};
use armature_api::text::format_truncated_list;
use armature_api::{Problem, ProvisioningState, Reason};
use serde_json::Value;

use super::drift::Comparison;
use super::record::build_record;
use super::types::{Method, Plan, PlanInput, Step, Write};
use super::write::choose_write;
use crate::diff::Declaration;
use crate::permissions::EffectivePermissions;
use crate::write_state::{WriteState, get_origin_while_missing};

/// Plans the next step for one resource. The result depends only on `input`.
pub fn plan_next_step(input: &PlanInput) -> Plan {
    match input.live {
        None => plan_for_missing(input),
        Some(live) => plan_for_existing(input, live),
    }
}

fn plan_for_missing(input: &PlanInput) -> Plan {
    let (origin, last_applied) = (input.permissions.origin, input.last_applied);
    let unfinished_create = last_applied
        .filter(|_| WriteState::from_record(origin, last_applied).is_create_unfinished());
    let step = plan_create(input);
    let is_create = matches!(step, Step::Write(_));
    Plan {
        origin: if is_create {
            Origin::Created
        } else {
            get_origin_while_missing(origin, last_applied)
        },
        last_applied: unfinished_create.cloned(),
        differences: Vec::new(),
        step,
    }
}

fn plan_create(input: &PlanInput) -> Step {
    if !input.permissions.may_create() {
        let message = format!(
            "{} does not exist in Azure, and the policy {} does not allow Create; check spec.azureName and spec.owner, or create it",
            input.id, input.permissions.policy.permissions
        );
        return Step::Blocked(Problem::warning(Reason::AzureResourceNotFound, message));
    }
    let Some(desired) = input.desired else { return Step::WaitForInputs };
    let record = build_record(input, &Declaration::new(input.rules, desired), desired);
    Step::Write(Write { verb: Verb::Create, method: Method::Put, body: desired.clone(), record })
}

fn plan_for_existing(input: &PlanInput, live: &Value) -> Plan {
    let permissions = input.permissions.adopt_if_allowed();
    let sends_spec = permissions.allowed_actions().sends_spec();
    let state = ProvisioningState::from_body(live);
    let mut plan = Plan {
        origin: permissions.origin,
        last_applied: input.last_applied.cloned(),
        differences: Vec::new(),
        step: Step::UpToDate,
    };
    if let Some(step) = check_preconditions(input, permissions, state) {
        return Plan { step, ..plan };
    }
    let Some(desired) = input.desired else {
        let step = if sends_spec { Step::WaitForInputs } else { Step::UpToDate };
        return Plan { step, ..plan };
    };

    let mut comparison = Comparison::new(input, permissions, state, desired, live);
    let mut baseline = plan.last_applied.as_mut().filter(|_| comparison.has_valid_baseline());
    if let Some(baseline) = &mut baseline {
        if comparison.is_patch_ignored(baseline) {
            plan.differences = baseline.patched_paths.keys().cloned().collect();
            plan.step = Step::Blocked(describe_ignored_patch(&plan.differences));
            return plan;
        }
        comparison.update_baseline(baseline);
    }
    plan.differences = comparison.detect_drift(baseline.as_deref());
    if comparison.has_unsent_changes() || !plan.differences.is_empty() {
        plan.step = choose_write(comparison, &plan.differences);
    } else if sends_spec {
        plan.last_applied.get_or_insert(comparison.record);
    }
    plan
}

/// Returns the step for an existing resource that must not be compared with the spec.
fn check_preconditions(
    input: &PlanInput,
    permissions: EffectivePermissions,
    state: ProvisioningState,
) -> Option<Step> {
    if permissions.fails_if_exists() {
        let message = format!(
            "{} already exists and spec.operatorSpec.ifExists is Fail; choose another spec.azureName, or set it to Adopt or Observe",
            input.id
        );
        return Some(Step::Blocked(Problem::error(Reason::AlreadyExists, message)));
    }
    // A first read and a read-back become the baseline, so they have to wait for a terminal state.
    let has_baseline = input.is_expected_to_exist
        && input.last_applied.is_none_or(|record| !record.is_awaiting_read_back);
    let in_progress_state = state.in_progress_state()?;
    (!has_baseline || state.is_deleting())
        .then(|| Step::WaitForProvisioning(in_progress_state.to_owned()))
}

fn describe_ignored_patch(paths: &[String]) -> Problem {
    let message = format!(
        "Azure accepted a PATCH and changed nothing at {}. A PUT could erase secrets that the spec does not declare; \
         declare them from a Secret, or set these fields to what Azure holds",
        format_truncated_list(paths)
    );
    Problem::warning(Reason::PatchIgnored, message)
}
