//! Helpers for the messages of failed exports.

use std::fmt::Display;

use armature_api::{Problem, Reason};

/// Returns an error with ASO's reason for an export that cannot be computed or has a conflict.
/// `subject` is a field path or a destination.
pub fn build_export_error(subject: impl Display, message: impl Display) -> Problem {
    Problem::error(
        Reason::FailedWritingAdditionalKubernetesObjects,
        format!("{subject}: {message}"),
    )
}

/// Names `key` for a message, unless it `is_secret_derived` and so may contain part of a secret.
pub fn describe_key(key: &str, is_secret_derived: bool) -> String {
    if is_secret_derived { "a computed key".to_owned() } else { format!("key {key:?}") }
}
