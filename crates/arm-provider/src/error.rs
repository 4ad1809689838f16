//! Why the planner has no plan.

use armature_api::{Problem, Reason, Redactor, RetryClass};
use armature_arm::ArmError;
use armature_catalog::Version;

/// A failure to gather what a decision needs. `E` is the error of the [`ClusterView`](crate::ClusterView).
#[derive(Debug)]
pub enum PlanError<E> {
    /// A read from Kubernetes failed.
    Cluster(E),
    /// The object, or its Namespace, has an invalid or unusable field.
    Invalid(Problem),
    /// The object has no credential that may read its resource.
    Credential(Problem),
    /// The read of the object's own resource failed.
    Read(FailedCall),
    /// Another read from Azure failed.
    Lookup(FailedCall),
}

/// A failed call to Azure, classified by the rules of the kind that it was made for.
#[derive(Clone, Debug)]
pub struct FailedCall {
    /// What the client reported.
    pub error: ArmError,
    /// The backoff curve for the retry.
    pub retry_class: RetryClass,
}

impl FailedCall {
    /// Classifies `error`. A failed precondition (412) is a race, and is retried soon.
    pub fn new(version: &Version, error: ArmError) -> Self {
        let retry_class = match error.status() {
            Some(412) => RetryClass::Fast,
            _ => version
                .rules()
                .classify_error(error.code(), error.message())
                .unwrap_or(error.retry_class()),
        };
        Self { error, retry_class }
    }

    /// The problem to show for a call whose request held no secret.
    pub fn to_problem(&self) -> Problem {
        self.error.to_problem(&Redactor::default())
    }

    /// Whether this process's rate limiter or fence stopped the call, which users need not be told.
    pub fn is_blocked_locally(&self) -> bool {
        let error = &self.error;
        !error.was_sent() && (error.is_throttled() || *error.reason() == Reason::LeaseLost)
    }
}
