//! Runtime settings.

use serde::{Deserialize, Serialize};

use crate::throttle::Throttle;

/// The simulator's settings. Change them with [`Sim::configure`](crate::Sim::configure).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The duration of a long-running operation, in milliseconds.
    pub operation_millis: u32,
    /// The `Retry-After` header of a running operation. `None` omits the header.
    pub retry_after_seconds: Option<u32>,
    /// Overrides every resource type's operation style.
    pub style: Option<Style>,
    /// The delay added to every ARM request, in milliseconds.
    pub latency_millis: u32,
    /// The maximum number of resources in one page of a list.
    pub page_size: usize,
    /// Whether a provider must be registered in a subscription before its first write.
    pub require_registration: bool,
    /// Whether token requests from unregistered clients are rejected.
    pub registered_clients_only: bool,
    /// The lifetime of an issued token, in seconds.
    pub token_seconds: u32,
    /// The rate limits. `None` disables throttling.
    pub throttle: Option<Throttle>,
    /// The maximum number of log entries. The oldest are evicted first.
    pub log_capacity: usize,
    /// The timeout of the `wait_*` methods, in seconds.
    pub wait_seconds: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            operation_millis: 20,
            retry_after_seconds: Some(0),
            style: None,
            latency_millis: 0,
            page_size: 1000,
            require_registration: false,
            registered_clients_only: false,
            token_seconds: 3599,
            throttle: None,
            log_capacity: 100_000,
            wait_seconds: 60,
        }
    }
}

/// How ARM reports the completion of a write.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Style {
    /// The write is complete when the response is sent.
    #[default]
    Immediate,
    /// The client polls the URL in the `Azure-AsyncOperation` header.
    AsyncOperation,
    /// The client polls the URL in the `Location` header of a 202. A GET of a new resource returns
    /// 404 until the operation completes.
    Location,
    /// The client polls the resource's `provisioningState`. A POST uses `Location` instead.
    ProvisioningState,
}
