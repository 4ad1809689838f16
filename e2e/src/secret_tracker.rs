//! Detects leaked secrets in text.

use std::sync::Arc;

use base64::prelude::*;
use parking_lot::Mutex;

use crate::command_output::CommandOutput;

/// The secrets that a test has registered. Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct SecretTracker(Arc<Mutex<Vec<String>>>);

impl SecretTracker {
    pub fn add_secret(&self, secret: &str) {
        self.0.lock().push(secret.to_owned());
    }

    pub fn list_secrets(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    /// Panics if the standard output or error of a command contains a tracked secret.
    #[track_caller]
    pub fn assert_no_leak(&self, output: &CommandOutput) {
        let is_leaked = |secret: &String| {
            contains_secret(&output.stdout, secret) || contains_secret(&output.stderr, secret)
        };
        assert!(!self.0.lock().iter().any(is_leaked), "a secret leaked into {output:#?}");
    }
}

/// Whether `text` contains `secret`, as plaintext or at any offset inside base64.
pub fn contains_secret(text: &str, secret: &str) -> bool {
    // Base64 encodes groups of three bytes, so a secret has three encodings, one for each offset.
    let mut encodings = (0..3).filter_map(|offset| {
        let bytes = secret.as_bytes().get(offset..)?;
        Some(BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3]))
    });
    text.contains(secret) || encodings.any(|encoding| text.contains(&encoding))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_secret_at_any_base64_offset() {
        for prefix in ["", "a", "ab", "abc"] {
            let encoded = BASE64_STANDARD.encode(format!("{prefix}tracked-secret;suffix"));
            assert!(contains_secret(&encoded, "tracked-secret"));
            assert!(!contains_secret(&encoded, "another-secret"));
        }
    }
}
