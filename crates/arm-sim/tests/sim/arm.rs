//! The test fixture: a simulator and an HTTP client for it.

use std::ops::Deref;

use arm_sim::{CLIENT, Sim, group_id};
use reqwest::{Certificate, Client, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

/// A simulator with a resource group `g` and an operation duration of zero.
pub struct ArmFixture {
    sim: Sim,
    pub http: Client,
    pub token: String,
}

#[derive(Debug)]
pub struct TestResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Deref for ArmFixture {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.sim
    }
}

impl ArmFixture {
    pub fn new() -> Self {
        let sim = Sim::start().unwrap();
        sim.configure(|settings| settings.operation_millis = 0);
        sim.seed(&group_id("g"), json!({"location": "westus2"})).unwrap();
        Self { http: build_http_client(sim.ca_pem()), token: sim.token(CLIENT), sim }
    }

    /// `target` is an absolute URL, which is used unchanged, or a path, to which `api-version` is
    /// added.
    pub fn build_request(&self, method: &str, target: &str) -> RequestBuilder {
        let method = method.parse().unwrap();
        let request = match target.strip_prefix(self.url()) {
            Some(_) => self.http.request(method, target),
            None => self
                .http
                .request(method, format!("{}{target}", self.url()))
                .query(&[("api-version", "2024-01-01")]),
        };
        request.bearer_auth(&self.token)
    }

    pub async fn send_empty(&self, method: &str, target: &str) -> TestResponse {
        send_request(self.build_request(method, target)).await
    }

    pub async fn get(&self, target: &str) -> TestResponse {
        self.send_empty("GET", target).await
    }

    pub async fn put(&self, id: &str, body: Value) -> TestResponse {
        send_request(self.build_request("PUT", id).json(&body)).await
    }

    pub async fn patch(&self, id: &str, body: Value) -> TestResponse {
        send_request(self.build_request("PATCH", id).json(&body)).await
    }

    /// Sends a PUT, asserts that it succeeded, and returns the body of a subsequent GET.
    pub async fn put_and_get(&self, id: &str, body: Value) -> Value {
        let response = self.put(id, body).await;
        assert!(response.status < 300, "{response:?}");
        self.get(id).await.body
    }
}

impl TestResponse {
    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn status_and_code(&self) -> (u16, &str) {
        (self.status, self.body["error"]["code"].as_str().unwrap_or_default())
    }
}

pub fn build_http_client(ca_pem: &str) -> Client {
    let authority = Certificate::from_pem(ca_pem.as_bytes()).unwrap();
    Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap()
}

pub async fn send_request(request: RequestBuilder) -> TestResponse {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let text = response.text().await.unwrap();
    TestResponse { status, headers, body: serde_json::from_str(&text).unwrap_or(text.into()) }
}
