//! Builds the `OwnerResolved` or the `ReferencesResolved` condition.

use armature_api::{Condition, ConditionType, Object, ObjectKey, Problem, Reason};

use crate::blocker::Blocker;
use crate::cycle::describe_cycle;
use crate::{TargetLookup, TargetState};

/// Collects the results for a condition's inputs. Each `path` is an input's path below `spec`.
#[derive(Default)]
pub(crate) struct ConditionBuilder {
    /// Any of these makes the condition false.
    problems: Vec<Problem>,
    /// These set the reason and message of a true condition.
    notices: Vec<Problem>,
    pub waiting_for: Vec<ObjectKey>,
}

impl ConditionBuilder {
    pub fn add_problem(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn add_parse_error(&mut self, path: &str, message: &str) {
        self.add_problem(Problem::invalid(format_args!("spec.{path}"), message));
    }

    pub fn add_blocker(&mut self, path: &str, Blocker { problem, waiting_for }: Blocker) {
        self.add_problem(Problem { message: format!("spec.{path}: {problem}"), ..problem });
        self.waiting_for.extend(waiting_for);
    }

    pub fn add_kept_value(&mut self, path: &str, message: &str) {
        let message = format!("spec.{path}: {message}");
        self.notices.push(Problem::warning(Reason::LastValueKept, message));
    }

    pub fn add_omitted_value(&mut self, path: &str, message: &str) {
        let message = format!("spec.{path}: {message}");
        self.notices.push(Problem::info(Reason::OptionalReferenceLeftOut, message));
    }

    pub fn build(
        self,
        condition_type: ConditionType,
        object: &Object,
        lookup: &impl TargetLookup,
    ) -> Condition {
        let generation = object.metadata.generation;
        let cycle = (!self.waiting_for.is_empty()
            && TargetState::from_object(object).can_deadlock())
        .then(|| describe_cycle(&ObjectKey::from_object(object), &self.waiting_for, lookup))
        .flatten();
        let Some(mut problem) = Problem::combine(self.problems) else {
            // Every id is known, so a cycle is only a warning: Azure may accept an id that does not
            // exist yet.
            let cycle = cycle.map(|cycle| Problem::warning(Reason::DependencyCycle, cycle));
            let condition = Condition::new_true(condition_type, generation);
            return match Problem::combine(cycle.into_iter().chain(self.notices)) {
                Some(notice) => condition.with_reason(notice.reason, &notice.message),
                None => condition,
            };
        };
        if let Some(cycle) = cycle {
            problem.reason = Reason::DependencyCycle;
            problem.message = format!("{cycle}; {problem}");
        }
        Condition::new_false(condition_type, generation, &problem)
    }
}
