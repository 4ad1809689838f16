//! ARM errors that need another retry class than their code implies.

use armature_api::RetryClass;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ErrorRule {
    /// The ARM error code. `None` matches any code.
    code: Option<String>,
    /// Substrings that must all occur in the message, compared case-insensitively.
    #[serde(default)]
    message_contains: Vec<String>,
    pub retry_class: RetryClass,
}

impl ErrorRule {
    pub fn matches(&self, code: &str, message: &str) -> bool {
        if self.code.as_ref().is_some_and(|expected_code| expected_code != code) {
            return false;
        }
        let message = message.to_lowercase();
        self.message_contains.iter().all(|substring| message.contains(&substring.to_lowercase()))
    }
}
