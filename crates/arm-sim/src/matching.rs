//! The request filter that log queries, faults and quirks use.

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Request, id::ResourceId};

/// A filter on requests. Paths are compared percent-decoded and case-insensitively, and `*` matches
/// any characters, including `/`.
///
/// A `&str` converts to a filter on that path with any method.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    methods: Vec<String>,
    path: Option<Pattern>,
    #[serde(rename = "type")]
    arm_type: Option<String>,
    client: Option<String>,
    status: Option<u16>,
    /// Matches only requests with a higher sequence number.
    since: u64,
    /// Matches token requests instead of ARM requests.
    tokens: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new_case_insensitive(&text))
    }
}

impl Match {
    /// Matches every ARM request.
    pub fn any() -> Self {
        Self::default()
    }

    /// Matches every token request.
    pub fn tokens() -> Self {
        Self { tokens: true, ..Self::default() }
    }

    /// Matches every poll of a long-running operation.
    pub fn polls() -> Self {
        Self::get("*/providers/Microsoft.Resources/locations/global/operation*")
    }

    /// Matches requests to `path` with any method.
    pub fn path(path: impl AsRef<str>) -> Self {
        Self::methods(&[], path)
    }

    /// Matches GET requests to `path`.
    pub fn get(path: impl AsRef<str>) -> Self {
        Self::methods(&["GET"], path)
    }

    /// Matches PUT requests to `path`.
    pub fn put(path: impl AsRef<str>) -> Self {
        Self::methods(&["PUT"], path)
    }

    /// Matches PATCH requests to `path`.
    pub fn patch(path: impl AsRef<str>) -> Self {
        Self::methods(&["PATCH"], path)
    }

    /// Matches POST requests to `path`, which includes the action name.
    pub fn post(path: impl AsRef<str>) -> Self {
        Self::methods(&["POST"], path)
    }

    /// Matches DELETE requests to `path`.
    pub fn delete(path: impl AsRef<str>) -> Self {
        Self::methods(&["DELETE"], path)
    }

    /// Matches PUT, PATCH and DELETE requests to `path`.
    pub fn writes(path: impl AsRef<str>) -> Self {
        Self::methods(&["PUT", "PATCH", "DELETE"], path)
    }

    /// Matches requests to `path` with one of `methods`, or with any method if it is empty.
    pub fn methods(methods: &[&str], path: impl AsRef<str>) -> Self {
        let methods = methods.iter().map(ToString::to_string).collect();
        Self { methods, path: Some(path.as_ref().to_owned().into()), ..Self::default() }
    }

    /// Restricts the filter to resources of `arm_type`, for example
    /// `Microsoft.Network/virtualNetworks`, and to actions on them.
    pub fn of_type(self, arm_type: impl Into<String>) -> Self {
        Self { arm_type: Some(arm_type.into()), ..self }
    }

    /// Restricts the filter to requests from the client id `client`.
    pub fn by(self, client: impl Into<String>) -> Self {
        Self { client: Some(client.into()), ..self }
    }

    /// Restricts the filter to requests whose response had the HTTP status `status`.
    pub fn status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Restricts the filter to requests received after `mark`, a value of
    /// [`Sim::mark`](crate::Sim::mark).
    pub fn since(self, mark: u64) -> Self {
        Self { since: mark, ..self }
    }

    pub(crate) fn first_sequence(&self) -> u64 {
        self.since.saturating_add(1)
    }

    /// Whether `request` satisfies every criterion of the filter.
    pub fn matches(&self, request: &Request) -> bool {
        self.tokens == request.for_token
            && request.sequence > self.since
            && (self.methods.is_empty()
                || self.methods.iter().any(|method| method.eq_ignore_ascii_case(&request.method)))
            && self.status.is_none_or(|status| request.status == Some(status))
            && (self.client.is_none() || self.client == request.client)
            && self.matches_path_and_type(&request.path, request.arm_type.as_deref())
    }

    /// Whether `id` matches the path and type. The other criteria are ignored.
    pub(crate) fn matches_resource(&self, id: &ResourceId) -> bool {
        self.matches_path_and_type(&id.text, Some(&id.arm_type))
    }

    fn matches_path_and_type(&self, path: &str, arm_type: Option<&str>) -> bool {
        self.arm_type.as_ref().is_none_or(|expected_type| {
            arm_type.is_some_and(|actual_type| actual_type.eq_ignore_ascii_case(expected_type))
        }) && self.path.as_ref().is_none_or(|pattern| pattern.0.matches(path))
    }
}

impl From<&str> for Match {
    fn from(path: &str) -> Self {
        Self::path(path)
    }
}

impl From<&String> for Match {
    fn from(path: &String) -> Self {
        Self::path(path)
    }
}

impl std::fmt::Display for Match {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            self.tokens.then(|| "for a token".into()),
            (!self.methods.is_empty()).then(|| self.methods.join("|")),
            self.path.as_ref().map(|pattern| pattern.0.to_string()),
            self.arm_type.as_ref().map(|arm_type| format!("of type {arm_type}")),
            self.client.as_ref().map(|client| format!("by {client}")),
            self.status.map(|status| format!("answered {status}")),
            (self.since > 0).then(|| format!("after #{}", self.since)),
        ];
        write!(f, "[{}]", parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}
