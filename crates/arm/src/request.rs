//! Requests and their targets. This is the only module that encodes user input into an ARM URL.

use std::fmt;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{ArmId, Reason};
use azure_core::http::Method;
use azure_core::http::headers::{HeaderName, IF_MATCH};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use crate::ArmError;
use crate::cloud::append_path;

/// The api-version for resource groups, their contents and resource providers.
pub const RESOURCES_API_VERSION: &str = "2021-04-01";

/// Every character except the unreserved ones, and those in names such as `$Default`, `@` and `*`.
const ESCAPED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'$')
    .remove(b'@')
    .remove(b'*');

/// The path and the query of a request: a resource, or an action or a collection below one.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// `None` for a tenant-level request.
    pub(crate) scope: Option<ArmId>,
    path: Vec<String>,
    query: Vec<(String, String)>,
}

impl Target {
    /// `path` below `id`, such as `listKeys`, `subnets` or `authorizationRules/root/listKeys`.
    pub fn from_resource(id: &ArmId, path: &str) -> Self {
        Self::from(id).with_path(path)
    }

    /// `path`, such as `storageAccounts`, below the resource provider `namespace` in `scope`, or at
    /// tenant level if `scope` is `None`.
    pub fn from_provider(scope: Option<&ArmId>, namespace: &str, path: &str) -> Self {
        let target = Self { scope: scope.cloned(), path: Vec::new(), query: Vec::new() };
        target.with_segment("providers").with_segment(namespace).with_path(path)
    }

    /// Appends the constant segments in `path`, which are separated by `/`. For user input, use
    /// [`with_segment`](Self::with_segment).
    pub fn with_path(self, path: &str) -> Self {
        path.split('/').filter(|segment| !segment.is_empty()).fold(self, Self::with_segment)
    }

    /// Appends exactly one path segment. If `segment` is blank, `.` or `..`, or contains a slash or
    /// a backslash, the request fails without being sent.
    pub fn with_segment(mut self, segment: &str) -> Self {
        self.path.push(segment.to_owned());
        self
    }

    /// Appends a query parameter. `key` and `value` are percent-encoded in the URL.
    pub fn with_query(mut self, key: &str, value: &str) -> Self {
        self.query.push((key.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn build_url(&self, endpoint: &Url, api_version: &str) -> Result<Url, ArmError> {
        let encode = |text| utf8_percent_encode(text, ESCAPED_CHARACTERS);
        let mut path = String::new();
        let scope = self.scope.iter().flat_map(ArmId::segments);
        for segment in scope.chain(self.path.iter().map(String::as_str)) {
            // Encoding these would not help, because gateways decode them before routing.
            if matches!(segment.trim(), "" | "." | "..") || segment.contains(['/', '\\']) {
                let segment = truncate_with_ellipsis(segment, 100);
                let message = format!("{segment:?} cannot be a name in an ARM URL");
                return Err(ArmError::new_not_sent(Reason::InvalidSpec, message));
            }
            path.push('/');
            path.extend(encode(segment));
        }
        let mut query = format!("api-version={}", encode(api_version));
        for (key, value) in &self.query {
            query += &format!("&{}={}", encode(key), encode(value));
        }
        let mut url = append_path(endpoint, &path);
        url.set_query(Some(&query));
        Ok(url)
    }

    /// The target's ARM resource type, for the `resource` metric label.
    pub(crate) fn resource_type(&self) -> String {
        match (self.path.as_slice(), &self.scope) {
            ([providers, namespace, collection, ..], _) if providers == "providers" => {
                format!("{namespace}/{collection}")
            }
            (_, scope) => scope.as_ref().map(ArmId::resource_type).unwrap_or_default(),
        }
    }
}

impl From<&ArmId> for Target {
    fn from(id: &ArmId) -> Self {
        Self { scope: Some(id.clone()), path: Vec::new(), query: Vec::new() }
    }
}

/// A write or an action, for `Client::send_request` or `Client::run_action`.
#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) target: Target,
    pub(crate) api_version: String,
    pub(crate) body: Option<Bytes>,
    pub(crate) precondition: Option<(HeaderName, String)>,
}

impl Request {
    /// A PUT, which creates or replaces `target` with `body`.
    pub fn put(target: impl Into<Target>, api_version: &str, body: &Value) -> Self {
        Self::new(Method::Put, target, api_version).with_body(body)
    }

    /// A PATCH, which updates the properties of `target` that are in `body`.
    pub fn patch(target: impl Into<Target>, api_version: &str, body: &Value) -> Self {
        Self::new(Method::Patch, target, api_version).with_body(body)
    }

    /// A DELETE of `target`.
    pub fn delete(target: impl Into<Target>, api_version: &str) -> Self {
        Self::new(Method::Delete, target, api_version)
    }

    /// A POST with no body, which invokes the action `target`.
    pub fn post(target: impl Into<Target>, api_version: &str) -> Self {
        Self::new(Method::Post, target, api_version)
    }

    /// Sets the JSON body.
    pub fn with_body(self, body: &Value) -> Self {
        Self { body: Some(body.to_string().into()), ..self }
    }

    /// Sets the `If-Match` header, so that ARM returns 412 unless the resource matches `etag`.
    pub fn with_if_match(self, etag: &str) -> Self {
        Self { precondition: Some((IF_MATCH, etag.to_owned())), ..self }
    }

    /// Sets `If-None-Match: *`, so that ARM returns 412 if the resource exists.
    pub fn with_if_absent(self) -> Self {
        Self {
            precondition: Some((HeaderName::from_static("if-none-match"), "*".to_owned())),
            ..self
        }
    }

    pub(crate) fn new(method: Method, target: impl Into<Target>, api_version: &str) -> Self {
        Self {
            method,
            target: target.into(),
            api_version: api_version.to_owned(),
            body: None,
            precondition: None,
        }
    }
}

/// Omits the body, which may contain secrets.
impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {:?}", self.method, self.target)
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn user_input_round_trips_through_the_url_or_is_rejected(text in r"(\.|\.\.|%2e|%2F|[/\\?#&=%+;: \t\n]|\PC){0,4}") {
            let endpoint = "https://arm.test/".parse().unwrap();
            let group = ArmId::from_resource_group("s", &text).or(ArmId::from_resource_group("s", "g")).unwrap();
            let target = Target::from_resource(&group, "widgets").with_segment(&text).with_query("$filter", &text);
            match target.build_url(&endpoint, &text) {
                Err(error) => prop_assert!(!error.was_sent() && group.name() != text),
                Ok(url) => {
                    let segments = url.path_segments().unwrap();
                    let segments: Vec<_> =
                        segments.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
                    let expected = ["subscriptions", "s", "resourceGroups", group.name(), "widgets", &text];
                    prop_assert_eq!(segments, expected);
                    let query: Vec<_> = url.query_pairs().flat_map(<[_; 2]>::from).collect();
                    prop_assert_eq!(query, ["api-version", &text, "$filter", &text]);
                }
            }
        }
    }
}
