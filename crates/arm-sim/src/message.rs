//! HTTP requests and responses, independent of the transport.

use std::collections::HashMap;

use axum::http::{HeaderMap, Method};
use serde_json::{Value, json};

pub struct HttpRequest {
    pub method: Method,
    /// The percent-decoded path.
    pub path: String,
    /// The path as received.
    pub raw_path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    /// Null if the body was empty, and a string if it was not JSON.
    pub body: Value,
    /// The scheme and host for polling URLs and `nextLink`.
    pub origin: String,
}

impl HttpRequest {
    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn get_query_parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Builds a URL from `origin`, `raw_path`, this request's `api-version` and `parameters`.
    pub fn build_url(&self, raw_path: &str, parameters: &[(&str, &str)]) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(
                self.get_query_parameter("api-version").map(|version| ("api-version", version)),
            )
            .extend_pairs(parameters)
            .finish();
        format!("{}{raw_path}?{query}", self.origin)
    }
}

#[derive(Clone, Debug)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Null produces an empty body, and a string is sent verbatim.
    pub body: Value,
}

/// Both variants are sent to the client. `Err` lets a handler return early with `?`.
pub type HandlerResult = Result<HttpResponse, HttpResponse>;

impl HttpResponse {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn empty(status: u16) -> Self {
        Self::new(status, Value::Null)
    }

    pub fn error(status: u16, code: &str, message: impl AsRef<str>) -> Self {
        Self::new(status, json!({"error": {"code": code, "message": message.as_ref()}}))
    }

    pub fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    pub fn with_optional_header(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.with_header(name, value),
            None => self,
        }
    }
}
