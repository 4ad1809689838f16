//! The errors of requests to the API server.

use std::time::Duration;

use kube::core::Status;

use crate::api_kind::ApiKind;

/// Why a request failed. No variant contains part of a successful response, which may be a Secret.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// Any HTTP 409: a stale `resourceVersion`, or a create of an object that exists.
    #[error("the object was modified concurrently")]
    Conflict,
    /// No complete response arrived within this duration.
    #[error("the API server did not answer within {0:?}")]
    Timeout(Duration),
    /// The response is not JSON of the expected type.
    #[error("the API server's response cannot be decoded, at column {column}")]
    Decode {
        /// The position of the error in its line of the JSON.
        column: usize,
    },
    /// The namespace of a list request is not a valid namespace name.
    #[error("no namespace can be named {0:?}")]
    InvalidNamespace(String),
    /// The named Secret has no fingerprint key of the right length.
    #[error("the Secret {0} contains no valid key; delete it, and a new one is created")]
    InvalidFingerprintKey(String),
    /// The system's random number generator failed.
    #[error("the system's random number generator failed")]
    Random,
    /// Any other error response, or a failure of the configuration or the transport.
    #[error("{}", format_kube_error(.0))]
    Kube(Box<kube::Error>),
}

/// Formats `error` with the root cause of a connection failure, for which kube says only "client
/// error (Connect)".
fn format_kube_error(error: &kube::Error) -> String {
    let kube::Error::Service(service_error) = error else { return error.to_string() };
    let mut root_cause: &dyn std::error::Error = service_error.as_ref();
    while let Some(source) = root_cause.source() {
        root_cause = source;
    }
    format!("cannot reach the API server: {root_cause}")
}

impl ClientError {
    /// The API server's error response. It is `None` for [`Self::Conflict`].
    pub fn status(&self) -> Option<&Status> {
        if let Self::Kube(error) = self
            && let kube::Error::Api(status) = error.as_ref()
        {
            return Some(status);
        }
        None
    }

    /// The HTTP status code of [`Self::status`].
    pub fn status_code(&self) -> Option<u16> {
        self.status().map(|status| status.code)
    }

    /// Whether the API server responded with HTTP 404.
    pub fn is_not_found(&self) -> bool {
        self.status_code() == Some(404)
    }

    /// Whether the API server responded with HTTP 403.
    pub fn is_forbidden(&self) -> bool {
        self.status_code() == Some(403)
    }
}

impl From<kube::Error> for ClientError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 409 => Self::Conflict,
            error => Self::Kube(Box::new(error)),
        }
    }
}

impl From<kube::core::request::Error> for ClientError {
    fn from(error: kube::core::request::Error) -> Self {
        kube::Error::BuildRequest(error).into()
    }
}

/// The failure of one of several lists.
#[derive(Debug, thiserror::Error)]
#[error("cannot list {}", .kind.plural)]
pub struct ListError {
    /// The kind that could not be listed.
    pub kind: ApiKind,
    /// The error of the request.
    pub source: ClientError,
}
