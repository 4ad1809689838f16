//! Status conditions, in ASO's format.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::truncate_with_ellipsis;
use crate::{Problem, Reason, Severity};

/// Longer text is truncated, so that no ARM response or manifest can make a status too large.
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_REASON_BYTES: usize = 128;

/// The `type` of a condition that Armature writes. Conditions of other types are kept as raw JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ConditionType {
    /// Every stage that the object requires has succeeded on its current inputs.
    Ready,
    /// The owner's ARM id is known, and the owner has been provisioned.
    OwnerResolved,
    /// Every reference, ConfigMap value and Secret that the spec names has been found.
    ReferencesResolved,
    /// The resource exists in Azure, its creation is complete, and `status` holds what was read.
    Observed,
    /// The spec has been sent to Azure, and the resource has not drifted from it.
    Synced,
    /// Every exported ConfigMap and Secret is up to date.
    OutputsExported,
    /// A binding's target has every annotation and label.
    AnnotationsSynced,
}

impl ConditionType {
    /// Every condition type.
    pub const ALL: [Self; 7] = [
        Self::Ready,
        Self::OwnerResolved,
        Self::ReferencesResolved,
        Self::Observed,
        Self::Synced,
        Self::OutputsExported,
        Self::AnnotationsSynced,
    ];

    /// Returns the type called `name`, or `None` if this release does not know it.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|condition_type| condition_type.as_str() == name)
    }

    /// The text of the condition's `type` field.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "Ready",
            Self::OwnerResolved => "OwnerResolved",
            Self::ReferencesResolved => "ReferencesResolved",
            Self::Observed => "Observed",
            Self::Synced => "Synced",
            Self::OutputsExported => "OutputsExported",
            Self::AnnotationsSynced => "AnnotationsSynced",
        }
    }
}

impl fmt::Display for ConditionType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// The `status` of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ConditionStatus {
    /// The condition holds.
    True,
    /// The condition does not hold, for the stated reason.
    False,
    /// The controller cannot determine whether the condition holds.
    Unknown,
}

/// One element of `status.conditions`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Unique among an object's conditions.
    #[serde(rename = "type")]
    pub condition_type: ConditionType,
    /// Whether the condition holds.
    pub status: ConditionStatus,
    /// Absent from a true condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The machine-readable cause of `status`.
    pub reason: Reason,
    /// The explanation for users. It may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The `metadata.generation` that the condition was computed from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Set by [`StatusUpdate`](crate::StatusUpdate) when `status` changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    /// Creates a true condition for `generation`.
    pub fn new_true(condition_type: ConditionType, generation: i64) -> Self {
        Self {
            condition_type,
            status: ConditionStatus::True,
            severity: None,
            reason: Reason::Succeeded,
            message: String::new(),
            observed_generation: Some(generation),
            last_transition_time: None,
        }
    }

    /// Creates a false condition for `generation` that reports `problem`.
    pub fn new_false(condition_type: ConditionType, generation: i64, problem: &Problem) -> Self {
        let condition = Self::new_true(condition_type, generation)
            .with_reason(problem.reason.clone(), &problem.message);
        Self { status: ConditionStatus::False, severity: Some(problem.severity), ..condition }
    }

    /// Creates a condition that is true if `problem` is `None`, and false otherwise.
    pub fn from_problem(
        condition_type: ConditionType,
        generation: i64,
        problem: Option<&Problem>,
    ) -> Self {
        match problem {
            Some(problem) => Self::new_false(condition_type, generation, problem),
            None => Self::new_true(condition_type, generation),
        }
    }

    /// Replaces the reason and the message, truncated to their limits. `status` is unchanged.
    pub fn with_reason(self, reason: Reason, message: &str) -> Self {
        let reason = match reason {
            Reason::Arm(code) if code.len() > MAX_REASON_BYTES => {
                Reason::Arm(truncate_with_ellipsis(&code, MAX_REASON_BYTES))
            }
            reason => reason,
        };
        Self { reason, message: truncate_with_ellipsis(message, MAX_MESSAGE_BYTES), ..self }
    }

    /// Whether `status` is `True`, for any generation.
    pub fn is_true(&self) -> bool {
        self.status == ConditionStatus::True
    }

    /// Returns why the condition is not true, or `None` if it is.
    pub fn to_problem(&self) -> Option<Problem> {
        (!self.is_true()).then(|| Problem {
            reason: self.reason.clone(),
            severity: self.severity.unwrap_or(Severity::Warning),
            message: self.message.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn condition_type_serializes_as_its_name() {
        for condition_type in ConditionType::ALL {
            assert_eq!(json!(condition_type), condition_type.as_str());
        }
    }

    #[test]
    fn long_reason_and_message_are_truncated() {
        let text = "x".repeat(5000);
        let problem = Problem::error(Reason::from_code(&text), text);
        let condition = Condition::new_false(ConditionType::Synced, 1, &problem);
        assert_eq!(condition.reason.as_str().len(), MAX_REASON_BYTES);
        assert_eq!(condition.message.len(), MAX_MESSAGE_BYTES);
    }
}
