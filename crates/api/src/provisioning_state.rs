//! A resource's `properties.provisioningState`.

use serde_json::Value;

/// ARM's `Succeeded`, and the terminal states that some providers use in its place.
const SUCCESS_STATES: [&str; 5] = ["Succeeded", "Ready", "Running", "Completed", ""];
const FAILURE_STATES: [&str; 3] = ["Failed", "Canceled", "Cancelled"];
/// Lower-case substrings of the states that mean that an operation is in progress.
const IN_PROGRESS_PATTERNS: [&str; 3] = ["ing", "progress", "accepted"];

/// The classification of a `provisioningState`, with the provider's spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProvisioningState<'a> {
    /// The last operation succeeded, or the resource reports no state.
    Succeeded,
    /// `Failed` or `Canceled`.
    Failed(&'a str),
    /// Any other state. Each provider defines its own.
    NonTerminal(&'a str),
}

impl<'a> ProvisioningState<'a> {
    /// Whether Azure is deleting the resource.
    pub fn is_deleting(self) -> bool {
        matches!(self, Self::NonTerminal(state) if state.eq_ignore_ascii_case("Deleting"))
    }

    /// Classifies the state in the ARM response `body`.
    pub fn from_body(body: &'a Value) -> Self {
        let state = body["properties"]["provisioningState"].as_str().unwrap_or_default();
        if SUCCESS_STATES.iter().any(|name| name.eq_ignore_ascii_case(state)) {
            Self::Succeeded
        } else if Self::is_failure(state) {
            Self::Failed(state)
        } else {
            Self::NonTerminal(state)
        }
    }

    /// The state, if its name implies an operation in progress. A provider may stay in any other
    /// non-terminal state indefinitely.
    pub fn in_progress_state(self) -> Option<&'a str> {
        let Self::NonTerminal(state) = self else { return None };
        let lowercase = state.to_ascii_lowercase();
        IN_PROGRESS_PATTERNS.iter().any(|pattern| lowercase.contains(pattern)).then_some(state)
    }

    /// Whether `state`, a resource's state or an operation's status, reports a failure.
    pub fn is_failure(state: &str) -> bool {
        FAILURE_STATES.iter().any(|name| name.eq_ignore_ascii_case(state))
    }
}
