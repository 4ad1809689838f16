//! Collects the results of one reconcile across all destinations.

use armature_api::status::Destination;
use armature_api::{Condition, ConditionType, Problem, Reason, Redactor, RetryClass};
use armature_runtime::{Error, EventType, ReconcileContext, Requeue};

#[derive(Default)]
pub struct ExportReport {
    pub problems: Vec<Problem>,
    /// Set for a failure or a delay whose end no watch reports.
    pub requeue: Option<Requeue>,
    /// An ARM call failed or has not completed, so the fetch schedule must not advance.
    pub is_fetch_pending: bool,
    /// The paths of the entries that were omitted because Azure has no value for them.
    pub omitted_fields: Vec<String>,
}

impl ExportReport {
    /// An earlier `Requeue::After` takes precedence, so that a running action is checked on time
    /// whatever else fails.
    pub fn set_requeue(&mut self, requeue: Requeue) {
        if !matches!(self.requeue, Some(Requeue::After(_))) {
            self.requeue = Some(requeue);
        }
    }

    /// Records a rejection by the API server, which affects only `destination`. Returns any other
    /// `error`, which fails the reconcile.
    pub fn record_api_error(
        &mut self,
        destination: &Destination,
        error: Error,
        redactor: &Redactor,
    ) -> Result<(), Error> {
        let is_rejection = |code| (400..500).contains(&code) && ![401, 408, 429].contains(&code);
        let Some(status) = error.status().filter(|status| is_rejection(status.code)) else {
            return Err(error);
        };
        let message =
            format!("{destination}: the API server refused: {}", redactor.redact(&status.message));
        self.problems
            .push(Problem::warning(Reason::FailedWritingAdditionalKubernetesObjects, message));
        self.set_requeue(Requeue::with_backoff(RetryClass::Slow));
        Ok(())
    }

    /// Returns all problems as one, or `None` if there are none.
    pub fn combine_problems(&self) -> Option<Problem> {
        Problem::combine(self.problems.iter().cloned())
    }

    /// Returns the `OutputsExported` condition for `generation`.
    pub fn build_condition(&self, generation: i64) -> Condition {
        let problem = self.combine_problems();
        let condition =
            Condition::from_problem(ConditionType::OutputsExported, generation, problem.as_ref());
        if problem.is_some() || self.omitted_fields.is_empty() {
            return condition;
        }
        let message = format!("Azure reports no value for {}", self.omitted_fields.join(", "));
        condition.with_reason(Reason::Succeeded, &message)
    }

    /// Publishes the problems as a Warning event, for the phases that set no condition. Returns when
    /// to retry, or `None` if there are no problems.
    pub async fn emit_warning_event(self, context: &ReconcileContext) -> Option<Requeue> {
        let problem = Problem::combine(self.problems)?;
        tracing::warn!("{problem}");
        context.publish_event(EventType::Warning, &problem.reason, &problem.message).await;
        self.requeue
    }
}
