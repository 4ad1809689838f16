//! The error of a failed request: its cause, whether Azure executed it, and when to retry.

mod body;
mod classification;

use std::fmt;
use std::time::Duration;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{ArmId, Problem, Reason, Redactor, RetryClass, Severity};
use serde_json::Value;

use self::body::ErrorBody;
use crate::response::{InvalidJson, Response};

const MAX_CODE_BYTES: usize = 128;
const MAX_MESSAGE_BYTES: usize = 4096;

/// A failed request or long-running operation.
///
/// Azure's messages can quote the request body, including its secrets. `Display` and `Debug`
/// therefore omit them, and [`to_problem`](Self::to_problem) passes them through a [`Redactor`].
#[derive(Clone)]
pub struct ArmError(Box<ErrorDetails>);

#[derive(Clone)]
struct ErrorDetails {
    phase: FailurePhase,
    reason: Reason,
    message: String,
    target: Option<String>,
    retry_class: RetryClass,
    severity: Severity,
    retry_after: Option<Duration>,
    /// The response has a body that is not JSON and no error code, like a proxy's error page.
    is_from_intermediary: bool,
}

/// The phase in which the request failed.
#[derive(Clone, Copy, PartialEq)]
enum FailurePhase {
    NotSent,
    /// The request was sent, and no valid response arrived.
    NoResponse,
    /// ARM returned an error with this HTTP status.
    ErrorResponse(u16),
    /// ARM accepted the request, and later reported a failure in a response with this HTTP status.
    OperationFailed(u16),
}

impl ArmError {
    /// The HTTP status of the response that reported the error, if there was one.
    pub fn status(&self) -> Option<u16> {
        match self.0.phase {
            FailurePhase::ErrorResponse(status) | FailurePhase::OperationFailed(status) => {
                Some(status)
            }
            FailurePhase::NotSent | FailurePhase::NoResponse => None,
        }
    }

    /// ARM's error code, or Armature's own reason for a failure that has no such code.
    pub fn reason(&self) -> &Reason {
        &self.0.reason
    }

    /// [`reason`](Self::reason) as a string, for matching ARM's error codes.
    pub fn code(&self) -> &str {
        self.0.reason.as_str()
    }

    /// The untruncated message, for matching only. It may contain secrets from the request.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The minimum delay before a retry, if Azure, the rate limiter or the token cache gave one.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The backoff that suits the error code and the HTTP status.
    pub fn retry_class(&self) -> RetryClass {
        self.0.retry_class
    }

    /// Returns the error redacted and truncated, for display to users.
    pub fn to_problem(&self, redactor: &Redactor) -> Problem {
        // Redact first: truncation could leave part of a secret, which `redactor` would not match.
        let code = truncate_with_ellipsis(&redactor.redact(self.code()), MAX_CODE_BYTES);
        Problem {
            reason: Reason::from_code(&code),
            severity: self.0.severity,
            message: truncate_with_ellipsis(&redactor.redact(self.message()), MAX_MESSAGE_BYTES),
        }
    }

    /// Whether the resource does not exist. Providers use many codes for that, so every 404 counts,
    /// except one that reports an invalid type, provider or api-version.
    pub fn is_not_found(&self) -> bool {
        const INVALID_REQUEST_CODES: [&str; 4] = [
            "InvalidResourceType",
            "InvalidResourceNamespace",
            "InvalidApiVersionParameter",
            "NoRegisteredProviderFound",
        ];
        self.0.phase == FailurePhase::ErrorResponse(404)
            && !INVALID_REQUEST_CODES.contains(&self.code())
            && !self.0.is_from_intermediary
    }

    /// Whether this is a 404 about the resource `id` or one that contains it.
    ///
    /// ARM answers `SubscriptionNotFound` to a credential that has lost its access, and Service Bus for a
    /// missing subscription of a topic.
    pub fn is_resource_absent(&self, id: &ArmId) -> bool {
        let is_about_access = self.code() == "SubscriptionNotFound"
            && !id.resource_type().to_lowercase().contains("/topics/subscriptions");
        self.is_not_found() && !is_about_access
    }

    /// Whether the client's rate limiter or one of Azure's quotas rejected the request. Such an
    /// error gives no information about the resource.
    pub fn is_throttled(&self) -> bool {
        match self.0.phase {
            FailurePhase::NotSent => self.0.reason == Reason::Throttled,
            FailurePhase::ErrorResponse(429) => !classification::is_resource_busy(self.code()),
            _ => false,
        }
    }

    /// False if the request failed in the scope check, the sign-in, the rate limiter or the fence,
    /// or while connecting.
    pub fn was_sent(&self) -> bool {
        self.0.phase != FailurePhase::NotSent
    }

    /// Whether Azure certainly did not execute the request: it was not sent, or it got a 4xx
    /// response other than 408.
    pub fn was_rejected(&self) -> bool {
        matches!(
            self.0.phase,
            FailurePhase::NotSent | FailurePhase::ErrorResponse(400..=407 | 409..=499)
        )
    }

    /// Whether the resource provider is not registered in the subscription.
    pub(crate) fn is_missing_registration(&self) -> bool {
        self.status() == Some(409) && self.code() == "MissingSubscriptionRegistration"
    }

    /// The `target` of the first error detail.
    pub(crate) fn target(&self) -> Option<&str> {
        self.0.target.as_deref()
    }

    fn new(phase: FailurePhase, reason: Reason, message: String) -> Self {
        Self(Box::new(ErrorDetails {
            phase,
            reason,
            message,
            target: None,
            retry_class: RetryClass::Slow,
            severity: Severity::Warning,
            retry_after: None,
            is_from_intermediary: false,
        }))
    }

    pub(crate) fn new_not_sent(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(FailurePhase::NotSent, reason, message.into())
    }

    pub(crate) fn new_no_response(message: impl Into<String>) -> Self {
        Self::new(FailurePhase::NoResponse, Reason::NoReply, message.into())
    }

    /// `detail` completes the sentence "Azure's reply ...".
    pub(crate) fn new_invalid_response(detail: impl fmt::Display) -> Self {
        Self::new(FailurePhase::NoResponse, Reason::InvalidReply, format!("Azure's reply {detail}"))
    }

    pub(crate) fn from_response(response: &Response) -> Self {
        let body = ErrorBody::parse(&response.parse_json().unwrap_or_default());
        let code = body.code.as_deref().or(response.header("x-ms-error-code"));
        let is_from_intermediary = code.is_none() && response.parse_json().is_err();
        let reason =
            code.filter(|code| !code.is_empty()).map_or(Reason::UnknownError, Reason::from_code);
        let message = if body.message.is_empty() {
            format!("Azure answered with HTTP status {}", response.status)
        } else {
            body.message
        };
        let mut error = Self::new(FailurePhase::ErrorResponse(response.status), reason, message);
        error.0.target = body.target;
        error.0.is_from_intermediary = is_from_intermediary;
        error.0.retry_class = classification::classify_error(error.code(), response.status);
        error.0.retry_after = response.retry_after();
        if classification::is_invalid_spec(error.code()) {
            error.0.severity = Severity::Error;
        }
        error
    }

    /// The error of an operation or a resource whose `body` reports the failed `state`.
    pub(crate) fn from_failed_state(response: &Response, body: &Value, state: &str) -> Self {
        // Require an `error` object: a resource may have its own `code` or `message` property.
        if body["error"].is_object() || body["properties"]["error"].is_object() {
            return Self::from_response(response).into_operation_failure();
        }
        Self::new(
            FailurePhase::OperationFailed(response.status),
            Reason::OperationFailed,
            format!("the operation ended as {state}; Azure's activity log may say why"),
        )
    }

    /// Marks the error as the result of an accepted operation, which may have had side effects.
    pub(crate) fn into_operation_failure(mut self) -> Self {
        self.0.phase =
            self.status().map_or(FailurePhase::NoResponse, FailurePhase::OperationFailed);
        self
    }

    /// Lowers the retry class to `max_class` if it is slower.
    pub(crate) fn with_max_retry_class(mut self, max_class: RetryClass) -> Self {
        self.0.retry_class = self.0.retry_class.min(max_class);
        self
    }

    pub(crate) fn with_retry_after(mut self, retry_after: Option<Duration>) -> Self {
        self.0.retry_after = retry_after;
        self
    }

    /// Appends `hint` to the message, in parentheses.
    pub(crate) fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.message = format!("{} ({hint})", self.0.message);
        self
    }

    pub(crate) fn redact_secrets(mut self, redactor: &Redactor) -> Self {
        self.0.reason = Reason::from_code(&redactor.redact(self.code()));
        self.0.message = redactor.redact(&self.0.message);
        self
    }
}

/// A request that one of Armature's own checks rejected before it was sent.
impl From<Problem> for ArmError {
    fn from(problem: Problem) -> Self {
        let mut error = Self::new_not_sent(problem.reason, problem.message);
        error.0.severity = problem.severity;
        error
    }
}

impl From<InvalidJson> for ArmError {
    fn from(error: InvalidJson) -> Self {
        Self::new_invalid_response(error)
    }
}

impl fmt::Display for ArmError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.status() {
            Some(status) => {
                let code = truncate_with_ellipsis(self.code(), MAX_CODE_BYTES);
                write!(formatter, "{code} (HTTP {status})")
            }
            None => write!(formatter, "{}: {}", self.code(), self.message()),
        }
    }
}

impl fmt::Debug for ArmError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for ArmError {}
