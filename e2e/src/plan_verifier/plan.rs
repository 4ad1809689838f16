//! The output of `armature plan -o json`, and how its requests match those that were sent.

use std::fmt;

use armature_api::Reason;
use serde::Deserialize;
use serde_json::Value;

use crate::command_output::CommandOutput;

/// What a plan prints for a value that it hides or cannot know.
const VALUE_PLACEHOLDERS: [&str; 3] = ["<secret>", "<known after apply>", "<redacted>"];
/// What a plan prints for a name that the reconciler generates randomly.
const NAME_PLACEHOLDER: &str = "<generated UUID>";

#[derive(Deserialize)]
pub(super) struct Plan {
    #[serde(rename = "resources")]
    pub entries: Vec<PlanEntry>,
}

impl Plan {
    /// Parses standard output, and asserts that the exit code is not 0 if a write is planned.
    #[track_caller]
    pub fn from_output(output: &CommandOutput) -> Self {
        let plan: Self = match serde_json::from_str(&output.stdout) {
            Ok(plan) => plan,
            Err(error) => panic!("cannot parse the plan ({error}): {output:#?}"),
        };
        let has_request = plan.entries.iter().any(|entry| entry.request.is_some());
        let is_exit_code_valid = !has_request || output.exit_code != Some(0);
        assert!(is_exit_code_valid, "exit code 0 for a plan with a write: {}", output.stdout);
        plan
    }
}

/// Identifies an object as a plan does, without its group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct EntryKey {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for EntryKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Deserialize)]
pub(super) struct PlanEntry {
    #[serde(flatten)]
    pub key: EntryKey,
    pub action: String,
    pub id: Option<String>,
    pub request: Option<PlannedRequest>,
    problem: Option<PlannedProblem>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlannedRequest {
    pub method: String,
    api_version: String,
    body: Value,
}

#[derive(Deserialize)]
struct PlannedProblem {
    reason: Reason,
}

impl PlanEntry {
    /// The reason, if the action is `blocked`.
    pub fn blocked_reason(&self) -> Option<&Reason> {
        self.problem.as_ref().filter(|_| self.action == "blocked").map(|problem| &problem.reason)
    }

    /// Whether the plan expects the object to be deleted.
    pub fn is_removal(&self) -> bool {
        matches!(self.action.as_str(), "delete" | "release")
    }

    /// Whether `write` has the planned method, id, api-version and body.
    pub fn matches_write(&self, write: &SentWrite) -> bool {
        let Some((request, id)) = self.request.as_ref().zip(self.id.as_ref()) else { return false };
        let is_same_id = match id.strip_suffix(NAME_PLACEHOLDER) {
            Some(prefix) => write.path.starts_with(&prefix.to_lowercase()),
            None => id.to_lowercase() == write.path,
        };
        is_same_id
            && request.method == write.method
            && request.api_version == write.api_version
            && matches_value(&request.body, &write.body)
    }
}

/// A PUT, PATCH or DELETE that the simulator received.
pub(super) struct SentWrite {
    pub method: String,
    /// In lowercase.
    pub path: String,
    pub api_version: String,
    pub body: Value,
    /// Whether the response had a success status. The reconciler may repeat any other write.
    pub is_accepted: bool,
}

impl From<arm_sim::Request> for SentWrite {
    fn from(request: arm_sim::Request) -> Self {
        Self {
            method: request.method,
            path: request.path.to_lowercase(),
            api_version: request.api_version.unwrap_or_default(),
            body: request.body,
            is_accepted: matches!(request.status, Some(..400)),
        }
    }
}

fn matches_value(planned: &Value, sent: &Value) -> bool {
    let has_placeholder =
        |text: &str| VALUE_PLACEHOLDERS.iter().any(|placeholder| text.contains(placeholder));
    match (planned, sent) {
        (Value::String(text), _) if text.eq_ignore_ascii_case(NAME_PLACEHOLDER) => sent.is_string(),
        (Value::String(text), _) if has_placeholder(text) => !sent.is_null(),
        (Value::Object(planned), Value::Object(sent)) => {
            let is_member_sent =
                |(key, planned)| sent.get(key).is_some_and(|sent| matches_value(planned, sent));
            planned.len() == sent.len() && planned.iter().all(is_member_sent)
        }
        (Value::Array(planned), Value::Array(sent)) => {
            planned.len() == sent.len()
                && planned.iter().zip(sent).all(|(planned, sent)| matches_value(planned, sent))
        }
        _ => planned == sent,
    }
}
