//! Failures and waits that are reported in a condition or an event.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Reason;

/// Selects the backoff curve for a failure. Every failure is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RetryClass {
    /// A transient failure, such as a race.
    Fast,
    /// A user or another system has to act first.
    Slow,
    /// A retry is unlikely to succeed until the manifest changes.
    VerySlow,
}

/// The `severity` of a false condition, in increasing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// Work is in progress.
    Info,
    /// The problem may clear without an edit to the object.
    Warning,
    /// A user has to correct the problem.
    Error,
}

/// The content of a false condition or of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The machine-readable cause.
    pub reason: Reason,
    /// Whether a user has to act.
    pub severity: Severity,
    /// Names the field and the remedy. It must contain no secret.
    pub message: String,
}

impl Problem {
    /// Creates a problem with [`Severity::Info`].
    pub fn info(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, severity: Severity::Info, message: message.into() }
    }

    /// Creates a problem with [`Severity::Warning`].
    pub fn warning(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, severity: Severity::Warning, message: message.into() }
    }

    /// Creates a problem with [`Severity::Error`].
    pub fn error(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, severity: Severity::Error, message: message.into() }
    }

    /// Creates a validation error for `field`, a path that starts with `spec` or `metadata`.
    pub fn invalid(field: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::error(Reason::InvalidSpec, format!("{field}: {message}"))
    }

    /// Joins the messages of `problems` under the reason of the most severe one.
    ///
    /// Returns `None` if `problems` is empty.
    pub fn combine(problems: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut problems: Vec<_> = problems.into_iter().collect();
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
        problems.into_iter().reduce(|mut combined, problem| {
            combined.message.extend(["; ", &problem.message]);
            combined
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
