//! Retries requests across a restart of the API server.

use serde_json::Value;

use crate::{ApiError, wait_until_some};

/// Repeats `send_request` while there is no response, a 429 or a 5xx. Returns `None` for a 404, and
/// panics on any other error.
#[track_caller]
pub fn retry_request(send_request: impl Fn() -> Result<Value, ApiError>) -> Option<Value> {
    let result = wait_until_some("the API server to respond", || match send_request() {
        Err(ApiError { code: 0 | 429 | 500.., .. }) => None,
        result => Some(result),
    });
    match result {
        Ok(value) => Some(value),
        Err(ApiError { code: 404, .. }) => None,
        Err(ApiError { code, message }) => panic!("the request failed: {code} {message}"),
    }
}
