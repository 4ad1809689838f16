//! How a reconcile ends, and when the next one is due.

use armature_api::{Problem, Redactor, RetryClass, Severity};
use armature_arm_provider::FailedCall;
use armature_runtime::{Error, Requeue};

/// The end of a reconcile in which nothing failed.
pub enum ReconcileOutcome {
    /// Nothing is left to do.
    Done(Requeue),
    /// Azure, another object or another controller has work under way. `Synced` says what.
    InProgress(Problem, Requeue),
    /// The spec, the policy or a guard allows no progress. `Synced` says why.
    Blocked(Problem, Requeue),
    /// It is too early to act, and there is nothing to report.
    Deferred(Requeue),
}

impl ReconcileOutcome {
    pub fn from_blocker(problem: Problem) -> Self {
        let requeue = get_fallback_requeue(&problem);
        Self::Blocked(problem, requeue)
    }
}

/// A failure that ends a reconcile.
pub enum ReconcileError {
    /// A call to the API server failed.
    Kubernetes(Error),
    /// A call to Azure failed, or could not be prepared. `Synced` shows the problem.
    Failed(Problem, Requeue),
    /// A call failed in a way that is retried without a change to `Synced`.
    Transient(Requeue),
}

pub type ReconcileResult<T = ReconcileOutcome> = Result<T, ReconcileError>;

impl ReconcileError {
    /// `redactor` has the secrets of the request, which Azure's message may quote.
    pub fn from_call(call: &FailedCall, redactor: &Redactor) -> Self {
        let requeue = get_retry_requeue(call);
        if call.is_blocked_locally() {
            Self::Transient(requeue)
        } else {
            Self::Failed(call.error.to_problem(redactor), requeue)
        }
    }

    pub fn from_problem(problem: Problem) -> Self {
        let requeue = get_fallback_requeue(&problem);
        Self::Failed(problem, requeue)
    }
}

impl From<Error> for ReconcileError {
    fn from(error: Error) -> Self {
        Self::Kubernetes(error)
    }
}

impl From<FailedCall> for ReconcileError {
    fn from(call: FailedCall) -> Self {
        Self::from_call(&call, &Redactor::default())
    }
}

/// The backoff for `call`, which is no shorter than Azure's `Retry-After`.
pub fn get_retry_requeue(call: &FailedCall) -> Requeue {
    Requeue::Backoff(call.retry_class, call.error.retry_after().unwrap_or_default())
}

/// The change that corrects `problem` usually causes a reconcile, so this retry is only a fallback.
fn get_fallback_requeue(problem: &Problem) -> Requeue {
    let is_error = problem.severity == Severity::Error;
    Requeue::with_backoff(if is_error { RetryClass::VerySlow } else { RetryClass::Slow })
}
