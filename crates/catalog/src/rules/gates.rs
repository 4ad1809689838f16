//! Checks for resource states that block a write, or in which the resource is not usable yet.

use armature_api::{FieldPath, Problem, Reason, Segment};
use serde::Deserialize;
use serde_json::Value;

/// A kind's state checks. Each takes an ARM body, and succeeds if the body has no state at its path.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Gates {
    pub(super) before_write: Option<Gate>,
    pub(super) owner_before_write: Option<OwnerGate>,
    pub(super) after_read: Option<Gate>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct OwnerGate {
    pub api_version: String,
    pub gate: Gate,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gate {
    /// With `[*]`, the state of every element must be allowed.
    pub path: FieldPath,
    states: StateFilter,
    /// Appended to the message, to tell the user what to do.
    remediation: Option<String>,
}

/// An allowlist or a blocklist of states, compared case-insensitively.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StateFilter {
    Allow(Vec<String>),
    Block(Vec<String>),
}

impl Gates {
    /// Returns a problem if the state in `body`, the resource's latest GET response, blocks a write.
    pub fn check_before_write(&self, body: &Value) -> Option<Problem> {
        let description = self.before_write.as_ref()?.describe_blocking_state(body)?;
        Some(Problem::warning(
            Reason::ReconciliationBlocked,
            format!("the write waits, as {description}"),
        ))
    }

    /// The api-version at which to GET the owner for [`Gates::check_owner_before_write`], or `None`
    /// if the kind has no such gate.
    pub fn owner_api_version(&self) -> Option<&str> {
        self.owner_before_write.as_ref().map(|owner| owner.api_version.as_str())
    }

    /// Returns a problem if the state in `owner_body` blocks a write to the owner's child.
    pub fn check_owner_before_write(&self, owner_body: &Value) -> Option<Problem> {
        let description =
            self.owner_before_write.as_ref()?.gate.describe_blocking_state(owner_body)?;
        let message = format!("the write waits, as the owner's {description}");
        Some(Problem::warning(Reason::ReconciliationBlocked, message))
    }

    /// Returns a problem if `body` shows that the resource is not usable, although it is provisioned.
    pub fn check_after_read(&self, body: &Value) -> Option<Problem> {
        let description = self.after_read.as_ref()?.describe_blocking_state(body)?;
        Some(Problem::warning(Reason::PostReconciliationFailure, description))
    }
}

impl Gate {
    fn describe_blocking_state(&self, body: &Value) -> Option<String> {
        let states = find_all_values(&self.path, body).into_iter().filter_map(Value::as_str);
        let state =
            states.filter(|state| !state.is_empty()).find(|state| !self.is_allowed(state))?;
        let remediation =
            self.remediation.as_ref().map(|text| format!("; {text}")).unwrap_or_default();
        Some(format!("{} is {state:?} in Azure{remediation}", self.path))
    }

    fn is_allowed(&self, state: &str) -> bool {
        let contains_state =
            |names: &[String]| names.iter().any(|name| name.eq_ignore_ascii_case(state));
        match &self.states {
            StateFilter::Allow(names) => contains_state(names),
            StateFilter::Block(names) => !contains_state(names),
        }
    }
}

fn find_all_values<'a>(path: &FieldPath, root: &'a Value) -> Vec<&'a Value> {
    path.0.iter().fold(vec![root], |values, segment| {
        let values = values.into_iter();
        match segment {
            Segment::Key(key) => values.filter_map(|value| value.get(key)).collect(),
            Segment::Index(index) => values.filter_map(|value| value.get(index)).collect(),
            Segment::Wildcard => values.filter_map(Value::as_array).flatten().collect(),
        }
    })
}
