//! Tests of the whole client, over a mock transport or against the simulator.

mod corpus;
mod credentials;
mod errors;
mod operations;
mod rate_limit;
mod simulator;
mod tenancy;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use armature_api::{ArmId, Reason};
use azure_core::http::headers::{HeaderName, Headers};
use azure_core::http::{AsyncRawResponse, Body, HttpClient};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::client::NO_FENCE;
use crate::transport::{Transport, Transports};
use crate::{ArmError, AzureSettings, Client, ClientFactory, InitialResponse, Request};

const SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";
const OPERATOR_CLIENT_ID: &str = "aaaaaaaa-0000-0000-0000-000000000001";
const TEAM_CLIENT_ID: &str = "bbbbbbbb-0000-0000-0000-000000000002";
const API_VERSION: &str = "2024-01-01";
/// The one-way latency of the mock transport.
const LATENCY: Duration = Duration::from_millis(10);

fn create_settings() -> AzureSettings {
    AzureSettings {
        azure_subscription_id: to_setting(SUBSCRIPTION),
        azure_tenant_id: to_setting("home"),
        azure_client_id: to_setting(OPERATOR_CLIENT_ID),
        azure_client_secret: to_setting("operator-secret"),
        azure_authority_host: to_setting("https://login.test"),
        azure_resource_manager_endpoint: to_setting("https://arm.test"),
        azure_resource_manager_audience: to_setting("https://audience.test"),
        managed_identity_host: to_setting("http://node.test"),
        ..AzureSettings::default()
    }
}

fn to_setting(value: &str) -> Option<String> {
    Some(value.to_owned())
}

/// A team's Secret data: its subscription, tenant and client ids, overridden or extended by `keys`.
fn create_secret_data(keys: &[(&str, &str)]) -> BTreeMap<String, Vec<u8>> {
    let ids = [
        ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
        ("AZURE_TENANT_ID", "home"),
        ("AZURE_CLIENT_ID", TEAM_CLIENT_ID),
    ];
    ids.iter().chain(keys).map(|(key, value)| (key.to_string(), value.as_bytes().into())).collect()
}

fn build_group_id(name: &str) -> ArmId {
    ArmId::from_resource_group(SUBSCRIPTION, name).unwrap()
}

fn build_resource_id(provider: &str) -> ArmId {
    ArmId::from_scope(Some(&build_group_id("g")), provider, "widgets", "a").unwrap()
}

async fn send_put(client: &Client, id: &ArmId) -> Result<InitialResponse, ArmError> {
    client.send_request(Request::put(id, API_VERSION, &json!({})), NO_FENCE).await
}

#[derive(Clone)]
struct MockResponse {
    status: u16,
    headers: Headers,
    body: String,
}

/// A `Null` body is sent empty, and a string is sent verbatim.
fn create_response(status: u16, body: Value) -> MockResponse {
    let body = match body {
        Value::Null => String::new(),
        Value::String(text) => text,
        json => json.to_string(),
    };
    MockResponse { status, headers: Headers::new(), body }
}

fn create_error_response(status: u16, code: &str) -> MockResponse {
    create_response(status, json!({"error": {"code": code, "message": "No."}}))
}

impl MockResponse {
    fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.to_lowercase(), value.to_string());
        self
    }
}

#[derive(Clone)]
struct RecordedRequest {
    method: &'static str,
    url: Url,
    headers: Headers,
    body: Vec<u8>,
}

impl RecordedRequest {
    fn header(&self, name: &'static str) -> &str {
        self.headers.get_optional_str(&HeaderName::from_static(name)).unwrap_or_default()
    }

    /// Returns the parameter `name` of the form body or the query, or an empty string.
    fn get_parameter(&self, name: &str) -> String {
        let mut fields = url::form_urlencoded::parse(&self.body).chain(self.url.query_pairs());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into()).unwrap_or_default()
    }
}

type Handler = Box<dyn FnMut(&RecordedRequest) -> MockResponse + Send>;

/// Replaces the network. Queued responses take precedence over `handler`, and a sign-in without a
/// queued response succeeds.
#[derive(Default)]
struct MockTransport {
    responses: Mutex<VecDeque<MockResponse>>,
    sign_in_responses: Mutex<VecDeque<MockResponse>>,
    handler: Mutex<Option<Handler>>,
    requests: Mutex<Vec<RecordedRequest>>,
    sign_ins: Mutex<Vec<RecordedRequest>>,
}

impl MockTransport {
    fn new(responses: impl IntoIterator<Item = MockResponse>) -> Arc<Self> {
        Arc::new(Self { responses: Mutex::new(responses.into_iter().collect()), ..Self::default() })
    }

    fn from_handler(
        handler: impl FnMut(&RecordedRequest) -> MockResponse + Send + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { handler: Mutex::new(Some(Box::new(handler))), ..Self::default() })
    }

    /// Responds to every request with 200 and an empty object.
    fn new_always_ok() -> Arc<Self> {
        Self::from_handler(|_| create_response(200, json!({})))
    }

    fn create_factory(self: &Arc<Self>, settings: &AzureSettings) -> ClientFactory {
        let transport = || Transport::new(self.clone(), "armature/test");
        let transports = Transports { internet: transport(), node: transport() };
        ClientFactory::with_transports(settings, transports).unwrap()
    }

    fn create_client(self: &Arc<Self>) -> Client {
        self.create_factory(&create_settings()).get_global_client().unwrap()
    }

    fn list_urls(&self) -> Vec<String> {
        self.requests.lock().iter().map(|request| request.url.to_string()).collect()
    }

    fn last_sign_in(&self) -> RecordedRequest {
        self.sign_ins.lock().last().unwrap().clone()
    }

    fn handle_request(&self, request: RecordedRequest) -> MockResponse {
        if request.header("authorization").is_empty() {
            self.sign_ins.lock().push(request);
            let token = format!("token-{}", self.sign_ins.lock().len());
            let token_response =
                create_response(200, json!({"access_token": token, "expires_in": 3600}));
            return self.sign_in_responses.lock().pop_front().unwrap_or(token_response);
        }
        let queued = self.responses.lock().pop_front();
        let response =
            queued.or_else(|| self.handler.lock().as_mut().map(|handler| handler(&request)));
        let response =
            response.unwrap_or_else(|| panic!("unexpected {} {}", request.method, request.url));
        self.requests.lock().push(request);
        response
    }
}

#[async_trait::async_trait]
impl HttpClient for MockTransport {
    async fn execute_request(
        &self,
        request: &azure_core::http::Request,
    ) -> azure_core::Result<AsyncRawResponse> {
        let Body::Bytes(body) = request.body() else { panic!("a streamed body") };
        tokio::time::sleep(LATENCY).await;
        let MockResponse { status, headers, body } = self.handle_request(RecordedRequest {
            method: request.method().as_str(),
            url: request.url().clone(),
            headers: request.headers().clone(),
            body: body.to_vec(),
        });
        tokio::time::sleep(LATENCY).await;
        Ok(AsyncRawResponse::from_bytes(status.into(), headers, body))
    }
}

impl fmt::Debug for MockTransport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("MockTransport")
    }
}
