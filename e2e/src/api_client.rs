//! A blocking Kubernetes API client that works on JSON values.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use armature_api::Object;
use base64::prelude::*;
use parking_lot::Mutex;
use reqwest::{Client, Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::http::build_https_client;
use crate::wait::{WAIT_TIMEOUT, block_on, wait_until_some};

/// The collection path of CustomResourceDefinitions.
pub(crate) const CRDS_PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The URL, CA certificate and bearer token of an API server.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientConfig {
    pub server: String,
    pub certificate: String,
    pub token: String,
}

/// A failed request to the API server.
#[derive(Debug)]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no response.
    pub code: u16,
    /// The message of the `Status` response, or else the response body or the transport error.
    pub message: String,
}

impl From<reqwest::Error> for ApiError {
    fn from(error: reqwest::Error) -> Self {
        Self { code: 0, message: format!("{error:?}") }
    }
}

/// The discovery information of a kind.
#[derive(Clone, Debug)]
pub(crate) struct ApiResource {
    group_version_path: String,
    plural: String,
    pub is_namespaced: bool,
}

impl ApiResource {
    pub fn collection_path(&self, namespace: &str) -> String {
        let Self { group_version_path, plural, .. } = self;
        if self.is_namespaced {
            format!("{group_version_path}/namespaces/{namespace}/{plural}")
        } else {
            format!("{group_version_path}/{plural}")
        }
    }
}

/// A client whose methods take API paths. Its requests bypass the plan verifier.
#[derive(Clone)]
pub struct ApiClient {
    pub(crate) config: ClientConfig,
    http_client: Client,
    /// Keyed by `apiVersion` and kind.
    discovery_cache: Arc<Mutex<HashMap<(String, String), ApiResource>>>,
}

impl ApiClient {
    pub(crate) fn new(config: ClientConfig) -> Self {
        let http_client = build_https_client(&config.certificate);
        Self { config, http_client, discovery_cache: Arc::default() }
    }

    pub(crate) fn format_kubeconfig(&self, token: &str, namespace: &str) -> String {
        let ca_data = BASE64_STANDARD.encode(&self.config.certificate);
        let cluster = json!({"server": self.config.server, "certificate-authority-data": ca_data});
        let context = json!({"cluster": "local", "user": "local", "namespace": namespace});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": context}],
        });
        kubeconfig.to_string()
    }

    /// Sends a GET. A response that is not JSON is returned as a string.
    pub fn get(&self, path: &str) -> Result<Value, ApiError> {
        send_request(self.build_request(Method::GET, path))
    }

    /// Sends a POST with a JSON `body`.
    pub fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        send_request(self.build_request(Method::POST, path).json(body))
    }

    /// Sends a PUT with a JSON `body`.
    pub fn put(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        send_request(self.build_request(Method::PUT, path).json(body))
    }

    /// Sends a DELETE, and does not wait for finalizers.
    pub fn delete(&self, path: &str) -> Result<Value, ApiError> {
        send_request(self.build_request(Method::DELETE, path))
    }

    /// Sends a DELETE with `options`, such as a `propagationPolicy`.
    pub fn delete_with_options(&self, path: &str, options: &Value) -> Result<Value, ApiError> {
        let request =
            self.build_request(Method::DELETE, path).header("Content-Type", "application/json");
        send_request(request.body(options.to_string()))
    }

    /// Sends a PATCH whose format is `content_type`.
    pub fn patch(&self, path: &str, content_type: &str, body: &Value) -> Result<Value, ApiError> {
        let request = self.build_request(Method::PATCH, path).header("Content-Type", content_type);
        send_request(request.body(body.to_string()))
    }

    /// Sends a JSON merge patch.
    pub fn merge_patch(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.patch(path, "application/merge-patch+json", body)
    }

    /// Sends a forced server-side apply with strict field validation.
    pub fn apply(&self, path: &str, field_manager: &str, body: &Value) -> Result<Value, ApiError> {
        let path = format!("{path}?fieldManager={field_manager}&force=true&fieldValidation=Strict");
        self.patch(&path, "application/apply-patch+yaml", body)
    }

    /// Returns the items at `collection_path`, and panics if the request fails.
    #[track_caller]
    pub fn list(&self, collection_path: &str) -> Vec<Value> {
        take_items(&mut self.get(collection_path).expect(collection_path))
    }

    /// Waits until the API server serves `kind` in `api_version`.
    #[track_caller]
    pub(crate) fn wait_for_resource(&self, api_version: &str, kind: &str) -> ApiResource {
        wait_until_some(&format!("{kind} to be served in {api_version}"), || {
            self.discover_resource(api_version, kind)
        })
    }

    pub(crate) fn discover_resource(&self, api_version: &str, kind: &str) -> Option<ApiResource> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(resource) = self.discovery_cache.lock().get(&key) {
            return Some(resource.clone());
        }
        let group_version_path = match api_version {
            "v1" => "/api/v1".to_owned(),
            _ => format!("/apis/{api_version}"),
        };
        let discovery = self.get(&group_version_path).ok()?;
        let resource = discovery["resources"].as_array()?.iter().find_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
            (resource["kind"] == kind).then(|| ApiResource {
                group_version_path: group_version_path.clone(),
                plural: plural.to_owned(),
                is_namespaced: resource["namespaced"] == true,
            })
        })?;
        self.discovery_cache.lock().insert(key, resource.clone());
        Some(resource)
    }

    pub(crate) fn clear_discovery_cache(&self) {
        self.discovery_cache.lock().clear();
    }

    /// Calls `check` with the current state of a collection, and with each later state, until it
    /// returns a value. On timeout, the error is the last state.
    pub(crate) fn watch_until_some<T>(
        &self,
        collection_path: &str,
        field_selector: &str,
        mut check: impl FnMut(&[Value]) -> Option<T>,
    ) -> Result<T, Vec<Value>> {
        let deadline = Instant::now() + *WAIT_TIMEOUT;
        let list_path = format!("{collection_path}?fieldSelector={field_selector}");
        let mut objects = Vec::new();
        while Instant::now() < deadline {
            // The list is a consistent read, so `check` never sees a state before the last write.
            if let Ok(mut list) = self.get(&list_path) {
                objects = take_items(&mut list);
                let version = list["metadata"]["resourceVersion"].as_str().unwrap_or_default();
                let watch_path = format!("{list_path}&watch=1&resourceVersion={version}");
                let result = check(&objects).or_else(|| {
                    self.watch_events(&watch_path, deadline).find_map(|event| {
                        apply_watch_event(&mut objects, event);
                        check(&objects)
                    })
                });
                if let Some(value) = result {
                    return Ok(value);
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(objects)
    }

    /// Yields the events of the watch at `path`, until `deadline` or until the server closes it.
    pub fn watch_events(&self, path: &str, deadline: Instant) -> impl Iterator<Item = Value> {
        let request = self
            .build_request(Method::GET, path)
            .timeout(deadline.saturating_duration_since(Instant::now()));
        let mut response = block_on(async { request.send().await }).ok();
        let mut buffer = Vec::new();
        std::iter::from_fn(move || {
            loop {
                if let Some(line_end) = buffer.iter().position(|&byte| byte == b'\n') {
                    return serde_json::from_slice(buffer.drain(..=line_end).as_slice()).ok();
                }
                buffer.extend_from_slice(&block_on(response.as_mut()?.chunk()).ok()??);
            }
        })
        .take_while(|event: &Value| event["object"]["metadata"]["uid"].is_string())
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http_client.request(method, format!("{}{path}", self.config.server));
        request.bearer_auth(&self.config.token).header("User-Agent", "e2e-edit")
    }
}

/// Parses a JSON object into the type that the controllers use.
pub fn parse_object(object: &Value) -> Object {
    Object::deserialize(object).expect("a Kubernetes object")
}

fn send_request(request: RequestBuilder) -> Result<Value, ApiError> {
    block_on(async {
        let response = request.send().await?;
        let (status, text) = (response.status(), response.text().await?);
        let body = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(text.as_str()));
        if status.is_success() {
            return Ok(body);
        }
        let message = body["message"].as_str().map_or(text, str::to_owned);
        Err(ApiError { code: status.as_u16(), message })
    })
}

/// Moves the items out of a list response.
pub(crate) fn take_items(list: &mut Value) -> Vec<Value> {
    list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

fn apply_watch_event(objects: &mut Vec<Value>, mut event: Value) {
    let object = event["object"].take();
    objects.retain(|existing| existing["metadata"]["uid"] != object["metadata"]["uid"]);
    if event["type"] != "DELETED" {
        objects.push(object);
    }
}
