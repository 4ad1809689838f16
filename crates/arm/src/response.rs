//! A buffered HTTP response.

use std::time::Duration;

use azure_core::http::headers::{HeaderName, Headers};
use azure_core::time::{OffsetDateTime, parse_rfc7231};
use serde_json::Value;

/// Well below serde_json's limit of 128 levels, so that a Kubernetes object that embeds a response
/// body can still be deserialized.
pub(crate) const MAX_JSON_DEPTH: usize = 64;
const MIN_RETRY_AFTER: Duration = Duration::from_millis(100);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub(crate) struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}

/// A body that is malformed or nested too deeply. The text completes a sentence about the response.
#[derive(Debug, thiserror::Error)]
#[error("is not JSON of at most {MAX_JSON_DEPTH} levels")]
pub(crate) struct InvalidJson;

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// `name` must be in lower case.
    pub fn header(&self, name: &'static str) -> Option<&str> {
        self.headers.get_optional_str(&HeaderName::from_static(name)).map(str::trim)
    }

    /// Parses the body. An empty body is `Null`.
    pub fn parse_json(&self) -> Result<Value, InvalidJson> {
        // API Management starts some responses with a byte order mark.
        let bytes = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        if bytes.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        let body = serde_json::from_slice(bytes).ok();
        body.filter(|body| compute_depth(body) <= MAX_JSON_DEPTH).ok_or(InvalidJson)
    }

    /// The delay from `Retry-After` or one of its millisecond variants, clamped to a usable range.
    pub fn retry_after(&self) -> Option<Duration> {
        let millis = self.header("x-ms-retry-after-ms").or(self.header("retry-after-ms"));
        let delay = millis.and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
        let delay = delay.or_else(|| parse_retry_after(self.header("retry-after")?))?;
        Some(delay.clamp(MIN_RETRY_AFTER, MAX_RETRY_AFTER))
    }
}

/// Parses a number of seconds, or an HTTP date in the future.
fn parse_retry_after(value: &str) -> Option<Duration> {
    match value.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => (parse_rfc7231(value).ok()? - OffsetDateTime::now_utc()).try_into().ok(),
    }
}

fn compute_depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(compute_depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(compute_depth).max().unwrap_or(0),
        _ => 0,
    }
}
