//! The stages that an object passes through, and the `Ready` condition that summarizes them.

use serde::Deserialize;

use crate::policy::Permissions;
use crate::status::{ANNOTATED_BLOCK_NAME, Applied, Exported, Resolved};
use crate::{Block, Condition, ConditionType, Digest, Object, Problem, Reason, Severity, names};

/// The stages that an object's spec requires. `Ready` does not wait for any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequiredStages {
    /// The owner is another object, and not a literal ARM id.
    pub owner: bool,
    /// The spec takes values from other objects, ConfigMaps or Secrets.
    pub references: bool,
    /// The object represents an Azure resource.
    pub azure: bool,
    /// `spec.operatorSpec` exports values to ConfigMaps or Secrets.
    pub exports: bool,
    /// The object is an AnnotationBinding.
    pub annotations: bool,
}

impl RequiredStages {
    /// Whether `reference-resolver` has an owner or a reference to resolve.
    pub fn requires_resolver(self) -> bool {
        self.owner || self.references
    }
}

/// One controller's part in making an object ready.
#[derive(Debug)]
pub struct Stage {
    /// The name of the controller.
    pub component: &'static str,
    /// The conditions that only this controller writes, in the order in which `Ready` checks them.
    pub conditions: &'static [ConditionType],
    /// The key of the controller's block in `status.armature`.
    pub block: &'static str,
    is_required: fn(RequiredStages) -> bool,
    /// Fails with the problem that `Ready` reports while the stage is incomplete.
    check: fn(&Self, &ReadyInput) -> Result<(), Problem>,
}

/// Every stage, in the order in which data flows through them.
pub const STAGES: &[Stage] = &[
    Stage {
        component: names::REFERENCE_RESOLVER,
        conditions: &[ConditionType::OwnerResolved, ConditionType::ReferencesResolved],
        block: Resolved::NAME,
        is_required: |required| required.azure && required.requires_resolver(),
        check: check_resolver,
    },
    Stage {
        component: names::ARM_RECONCILER,
        conditions: &[ConditionType::Synced, ConditionType::Observed],
        block: Applied::NAME,
        is_required: |required| required.azure,
        check: check_reconciler,
    },
    Stage {
        component: names::OUTPUT_EXPORTER,
        conditions: &[ConditionType::OutputsExported],
        block: Exported::NAME,
        is_required: |required| required.azure && required.exports,
        check: check_exporter,
    },
    Stage {
        component: names::ANNOTATION_SYNCER,
        conditions: &[ConditionType::AnnotationsSynced],
        block: ANNOTATED_BLOCK_NAME,
        is_required: |required| required.annotations,
        check: |stage, input| stage.check_condition(input.object, ConditionType::AnnotationsSynced),
    },
];

impl Stage {
    /// Returns the stage that writes `condition_type`, or `None` for `Ready`.
    pub fn find_by_condition(condition_type: ConditionType) -> Option<&'static Self> {
        STAGES.iter().find(|stage| stage.conditions.contains(&condition_type))
    }

    /// Whether an object with `required_stages` passes through this stage.
    pub fn is_required(&self, required_stages: RequiredStages) -> bool {
        (self.is_required)(required_stages)
    }

    /// Returns what `Ready` reports until the controller has processed the current inputs.
    pub fn to_waiting_problem(&self) -> Problem {
        Problem::info(Reason::Reconciling, format!("Waiting for {}", self.component))
    }

    /// Fails unless `condition_type` is true for the current generation of `object`.
    fn check_condition(
        &self,
        object: &Object,
        condition_type: ConditionType,
    ) -> Result<(), Problem> {
        let condition =
            object.current_condition(condition_type).ok_or_else(|| self.to_waiting_problem())?;
        match condition.to_problem() {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }
}

/// What the stages' checks read, parsed once.
struct ReadyInput<'a> {
    object: &'a Object,
    required_stages: RequiredStages,
    applied: Applied,
    /// Why `Synced` is not true for the current generation.
    sync_problem: Option<Problem>,
}

impl ReadyInput<'_> {
    /// An observer sends no request body, so it does not need its references.
    fn uses_references(&self) -> bool {
        self.required_stages.references && self.applied.policy.is_none_or(Permissions::sends_spec)
    }

    fn check_not_paused(&self) -> Result<(), Problem> {
        match &self.sync_problem {
            Some(problem) if problem.reason == Reason::ReconcilePaused => Err(problem.clone()),
            _ => Ok(()),
        }
    }

    /// Whether the reconciler has processed the resolver's current output, or needs none.
    fn is_inputs_revision_current(&self) -> bool {
        if !self.required_stages.owner && !self.uses_references() {
            return true;
        }
        let revision = self.applied.inputs_revision.as_ref().map_or_default(Digest::as_str);
        self.object.raw_block::<Resolved>().is_some_and(|resolved| resolved["revision"] == revision)
    }
}

/// Computes `Ready`: true only if all `required_stages` have succeeded on their current inputs.
pub fn compute_ready_condition(object: &Object, required_stages: RequiredStages) -> Condition {
    let problem = find_ready_problem(object, required_stages);
    Condition::from_problem(ConditionType::Ready, object.metadata.generation, problem.as_ref())
}

fn find_ready_problem(object: &Object, required_stages: RequiredStages) -> Option<Problem> {
    let sync_problem =
        object.current_condition(ConditionType::Synced).and_then(|synced| synced.to_problem());
    if object.is_deleting() {
        // Deletion increments the generation, so a current condition describes the deletion. The
        // exporter sets one only after the reconciler has finished.
        let exported = object.current_condition(ConditionType::OutputsExported);
        return exported
            .and_then(|exported| exported.to_problem())
            .or(sync_problem)
            .or_else(|| Some(Problem::info(Reason::Deleting, "The object is being deleted")));
    }
    let applied = object.block().unwrap_or_default();
    let input = ReadyInput { object, required_stages, applied, sync_problem };
    STAGES
        .iter()
        .filter(|stage| stage.is_required(required_stages))
        .find_map(|stage| (stage.check)(stage, &input).err())
        .or_else(|| find_unknown_stage_problem(object))
}

fn check_resolver(stage: &Stage, input: &ReadyInput) -> Result<(), Problem> {
    // A paused object reports the pause, even if its inputs are missing.
    input.check_not_paused()?;
    if input.required_stages.owner {
        stage.check_condition(input.object, ConditionType::OwnerResolved)?;
    }
    if input.uses_references() {
        stage.check_condition(input.object, ConditionType::ReferencesResolved)?;
    }
    Ok(())
}

fn check_reconciler(stage: &Stage, input: &ReadyInput) -> Result<(), Problem> {
    input.check_not_paused()?;
    if !input.is_inputs_revision_current() {
        return Err(stage.to_waiting_problem());
    }
    match stage.check_condition(input.object, ConditionType::Synced) {
        // Drift that the policy does not allow to be corrected leaves the object ready.
        Err(problem) if problem.reason != Reason::UpdateNotAllowed => Err(problem),
        _ => stage.check_condition(input.object, ConditionType::Observed),
    }
}

fn check_exporter(stage: &Stage, input: &ReadyInput) -> Result<(), Problem> {
    stage.check_condition(input.object, ConditionType::OutputsExported)?;
    let exported = input.object.block::<Exported>();
    exported
        .is_some_and(|exported| exported.observed_digest == input.applied.observed_digest)
        .ok_or_else(|| stage.to_waiting_problem())
}

/// Finds a false condition of an unknown type for the current generation.
///
/// Every controller recomputes `Ready`. Without this check, one that predates a stage would set
/// `Ready` true during an upgrade while that stage is failing.
fn find_unknown_stage_problem(object: &Object) -> Option<Problem> {
    object.raw_conditions().iter().find_map(|condition| {
        let type_name = condition["type"].as_str()?;
        let is_blocking = ConditionType::from_name(type_name).is_none()
            && condition["status"] == "False"
            && condition["observedGeneration"] == object.metadata.generation;
        is_blocking.then(|| Problem {
            reason: condition["reason"].as_str().map_or(Reason::Reconciling, Reason::from_code),
            severity: Severity::deserialize(&condition["severity"]).unwrap_or(Severity::Warning),
            message: condition["message"]
                .as_str()
                .map_or_else(|| format!("The condition {type_name} is False"), str::to_owned),
        })
    })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::ConditionType::*;
    use super::*;
    use crate::StatusUpdate;

    const AZURE_STAGES: RequiredStages = RequiredStages {
        owner: true,
        references: true,
        azure: true,
        exports: true,
        annotations: false,
    };

    /// Applies `update`, and returns "ready" or the message of the false `Ready` condition.
    fn apply_update(object: &mut Object, update: StatusUpdate) -> String {
        object.status = update.apply(object, AZURE_STAGES, Timestamp::UNIX_EPOCH).unwrap();
        let ready = object.condition(Ready).unwrap();
        if ready.is_true() { "ready".to_owned() } else { ready.message }
    }

    fn build_resolver_update(revision: &str) -> StatusUpdate {
        let block =
            Resolved { revision: Some(Digest::from_stored(revision)), ..Default::default() };
        StatusUpdate::new()
            .with_block(&block)
            .with_condition(Condition::new_true(OwnerResolved, 0))
            .with_condition(Condition::new_true(ReferencesResolved, 0))
    }

    fn build_reconciler_update(inputs_revision: &str, observed_digest: &str) -> StatusUpdate {
        let block = Applied {
            inputs_revision: Some(Digest::from_stored(inputs_revision)),
            observed_digest: Some(Digest::from_stored(observed_digest)),
            ..Default::default()
        };
        StatusUpdate::new()
            .with_block(&block)
            .with_condition(Condition::new_true(Observed, 0))
            .with_condition(Condition::new_true(Synced, 0))
    }

    fn build_exporter_update(observed_digest: &str) -> StatusUpdate {
        let observed_digest = Some(Digest::from_stored(observed_digest));
        StatusUpdate::new()
            .with_block(&Exported { observed_digest, ..Default::default() })
            .with_condition(Condition::new_true(OutputsExported, 0))
    }

    fn build_failure_update(condition_type: ConditionType, problem: &Problem) -> StatusUpdate {
        StatusUpdate::new().with_condition(Condition::new_false(condition_type, 0, problem))
    }

    fn build_ready_object() -> Object {
        let mut object = Object::default();
        for (update, expected) in [
            (StatusUpdate::new(), "Waiting for reference-resolver"),
            (build_resolver_update("r1"), "Waiting for arm-reconciler"),
            (build_reconciler_update("r1", "o1"), "Waiting for output-exporter"),
            (build_exporter_update("o1"), "ready"),
        ] {
            assert_eq!(apply_update(&mut object, update), expected);
        }
        object
    }

    #[test]
    fn changed_input_propagates_through_the_stages_without_a_new_generation() {
        let mut object = build_ready_object();
        for (update, expected) in [
            (build_resolver_update("r2"), "Waiting for arm-reconciler"),
            (build_reconciler_update("r2", "o2"), "Waiting for output-exporter"),
            (build_exporter_update("o2"), "ready"),
        ] {
            assert_eq!(apply_update(&mut object, update), expected);
        }
    }

    #[test]
    fn new_generation_is_not_ready() {
        let mut object = build_ready_object();
        object.metadata.generation += 1;
        assert!(!compute_ready_condition(&object, AZURE_STAGES).is_true());
        let only_azure = RequiredStages { azure: true, ..Default::default() };
        assert!(!compute_ready_condition(&object, only_azure).is_true());
    }

    #[test]
    fn observer_is_ready_despite_drift_and_missing_inputs() {
        let mut object = build_ready_object();
        let missing = Problem::warning(Reason::SecretNotFound, "no Secret");
        let update = build_failure_update(ReferencesResolved, &missing);
        assert_eq!(apply_update(&mut object, update), "no Secret");
        object.status["armature"]["applied"]["policy"] = json!(["Observe"]);
        let drift = Problem::info(Reason::UpdateNotAllowed, "drift");
        assert_eq!(apply_update(&mut object, build_failure_update(Synced, &drift)), "ready");
    }

    #[test]
    fn pause_takes_precedence_over_unresolved_inputs() {
        let update =
            build_failure_update(Synced, &Problem::info(Reason::ReconcilePaused, "paused"));
        assert_eq!(apply_update(&mut Object::default(), update), "paused");
    }

    #[test]
    fn unknown_condition_blocks_ready_only_if_false_and_current() {
        for (status, generation, expected) in [
            ("False", json!(0), "BackupFailed"),
            ("False", json!(-1), "Succeeded"),
            ("False", json!(null), "Succeeded"),
            ("True", json!(0), "Succeeded"),
        ] {
            let mut object = build_ready_object();
            object.status["conditions"].as_array_mut().unwrap().push(json!({
                "type": "BackedUp", "status": status, "reason": "BackupFailed",
                "observedGeneration": generation,
            }));
            let ready = compute_ready_condition(&object, AZURE_STAGES);
            assert_eq!(ready.reason.as_str(), expected, "{status} at {generation}");
            assert_eq!(ready.is_true(), expected == "Succeeded");
        }
    }

    #[test]
    fn every_condition_except_ready_belongs_to_a_stage() {
        for condition_type in ConditionType::ALL {
            assert_eq!(Stage::find_by_condition(condition_type).is_none(), condition_type == Ready);
        }
    }
}
