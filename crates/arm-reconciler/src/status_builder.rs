//! The reconciler's part of an object's status, as one reconcile builds it.

use armature_api::status::Applied;
use armature_api::text::format_truncated_list;
use armature_api::{
    Condition, ConditionStatus, ConditionType, Digest, Object, Problem, Reason, StatusUpdate,
};
use armature_arm_provider::Observation;
use serde_json::{Map, Value};

pub struct StatusBuilder {
    pub applied: Applied,
    generation: i64,
    inputs_revision: Option<Digest>,
    /// The stored `Synced`, if it is for the current generation and inputs.
    previous_synced: Option<Condition>,
    observed: Option<Condition>,
    synced: Option<Condition>,
    arm_fields: Option<Map<String, Value>>,
}

impl StatusBuilder {
    pub fn new(object: &Object, applied: Applied, inputs_revision: Option<Digest>) -> Self {
        let previous_synced = object
            .current_condition(ConditionType::Synced)
            .filter(|_| applied.inputs_revision == inputs_revision);
        Self {
            applied,
            generation: object.metadata.generation,
            inputs_revision,
            previous_synced,
            observed: None,
            synced: None,
            arm_fields: None,
        }
    }

    pub fn previous_synced(&self) -> Option<&Condition> {
        self.previous_synced.as_ref()
    }

    /// Whether the last reconcile left nothing to do, and neither the spec nor an input has changed.
    pub fn was_up_to_date(&self) -> bool {
        let has_no_work =
            |synced: &Condition| synced.is_true() || synced.reason == Reason::UpdateNotAllowed;
        self.previous_synced.as_ref().is_some_and(has_no_work) && self.synced.is_none()
    }

    /// Whether this reconcile has read the resource and found it usable.
    pub fn is_observed(&self) -> bool {
        self.observed.as_ref().is_some_and(Condition::is_true)
    }

    /// Sets `Synced`, which is true if there is no `problem`.
    pub fn set_synced(&mut self, problem: Option<&Problem>) {
        let mut synced = Condition::from_problem(ConditionType::Synced, self.generation, problem);
        let records = self.applied.last_applied.iter();
        let overridden_paths: Vec<_> =
            records.flat_map(|record| record.overridden_paths.keys().cloned()).collect();
        if problem.is_none() && !overridden_paths.is_empty() {
            let message = format!(
                "Azure accepted the spec, and shows another value or none at {}",
                format_truncated_list(&overridden_paths)
            );
            synced = synced.with_reason(Reason::Succeeded, &message);
        }
        self.synced = Some(synced);
        self.applied.generation = self.generation;
        self.applied.inputs_revision.clone_from(&self.inputs_revision);
    }

    /// Sets `Observed` and the ARM fields from a read.
    pub fn set_observation(&mut self, observation: Observation) {
        let (fields, problem) = match observation {
            Observation::Present { fields, problem } => (fields, problem),
            Observation::Unconfirmed(problem) => return self.set_unreadable(&problem),
            Observation::Missing(problem) => (Map::new(), Some(problem)),
        };
        self.arm_fields = Some(fields);
        self.observed = Some(Condition::from_problem(
            ConditionType::Observed,
            self.generation,
            problem.as_ref(),
        ));
    }

    /// Sets `Observed` to `Unknown`, and keeps the ARM fields of the last read.
    pub fn set_unreadable(&mut self, problem: &Problem) {
        let observed = Condition::new_false(ConditionType::Observed, self.generation, problem);
        self.observed = Some(Condition { status: ConditionStatus::Unknown, ..observed });
    }

    /// Records that a resync was throttled. That says nothing about the resource, so `Ready` stays true.
    pub fn set_throttled(&mut self, problem: &Problem) {
        let observed = Condition::new_true(ConditionType::Observed, self.generation);
        self.observed = Some(observed.with_reason(Reason::Throttled, &problem.message));
    }

    /// Drops the conditions and fields set so far, so that no status is written.
    pub fn discard_changes(&mut self) {
        self.observed = None;
        self.synced = None;
        self.arm_fields = None;
    }

    /// Takes the update to write, which is `None` if no condition has been set.
    pub fn take_update(&mut self) -> Option<StatusUpdate> {
        self.observed.as_ref().or(self.synced.as_ref())?;
        let conditions = [self.observed.take(), self.synced.take()].into_iter().flatten();
        let update = conditions
            .fold(StatusUpdate::new().with_block(&self.applied), StatusUpdate::with_condition);
        Some(self.arm_fields.take().into_iter().fold(update, StatusUpdate::with_arm_fields))
    }
}
