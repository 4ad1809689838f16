//! Distinguishes the API server's rejections from errors that a quick retry may resolve.

use armature_runtime::Error;

/// Returns the API server's message, if it rejected a request as invalid, forbidden or too large.
pub fn get_rejection_message(error: &Error) -> Option<&str> {
    let status = error.status().filter(|status| matches!(status.code, 400 | 403 | 413 | 422))?;
    Some(&status.message)
}
