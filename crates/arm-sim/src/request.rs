//! The record of one request in the log.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

/// A logged request to ARM or to the token endpoint.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The position in order of arrival, starting at 1.
    pub sequence: u64,
    /// The HTTP method, for example `PUT`.
    pub method: String,
    /// The percent-decoded path, without the query.
    pub path: String,
    /// The path and query as received.
    pub uri: String,
    /// The `api-version` query parameter.
    pub api_version: Option<String>,
    /// The type of the target resource. For a POST, the type of the resource that has the action.
    #[serde(rename = "type")]
    pub arm_type: Option<String>,
    /// The client id that the bearer token was issued to, or that requested a token.
    pub client: Option<String>,
    /// The `User-Agent` header.
    pub user_agent: Option<String>,
    /// Whether this is a token request, as opposed to an ARM request.
    pub for_token: bool,
    /// The `If-Match` header.
    pub if_match: Option<String>,
    /// The `If-None-Match` header.
    pub if_none_match: Option<String>,
    /// The request body. For a token request: the `tenant`, the `scope` and the `credential` type,
    /// but never the credential's value.
    pub body: Value,
    /// The response status. `None` while the request is in flight, or if the connection was
    /// dropped.
    pub status: Option<u16>,
    /// The effects of a request that ARM accepted, even if the response was dropped.
    pub outcome: Option<Outcome>,
    /// When the request was received.
    pub started: Timestamp,
    /// When processing finished. `None` while the request is in flight.
    pub ended: Option<Timestamp>,
}

/// The effects of an accepted request.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// The ids of the resources that the request created, including embedded children.
    pub created: Vec<String>,
    /// The ids of the embedded children that were deleted because the request omitted them.
    pub dropped: Vec<String>,
    /// Whether a fault will make the request's long-running operation fail.
    pub fails: bool,
}

impl Request {
    /// Whether the method is PUT, PATCH or DELETE.
    pub fn is_write(&self) -> bool {
        matches!(self.method.as_str(), "PUT" | "PATCH" | "DELETE")
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {} {} ", self.sequence, self.method, self.uri)?;
        match (self.status, self.ended) {
            (Some(status), _) => write!(f, "{status}"),
            (None, Some(_)) => f.write_str("dropped"),
            (None, None) => f.write_str("open"),
        }
    }
}
