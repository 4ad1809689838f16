//! Sends requests to ARM with one credential. Every request goes through
//! [`Client::execute_request`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use armature_api::{ArmId, Problem, Reason, RetryClass};
use azure_core::http::Method;
use azure_core::http::headers::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::cloud::Cloud;
use crate::credential::{Credential, Principal, TokenCache};
use crate::rate_limit::{Priority, RateLimiter};
use crate::registration::ProviderRegistrations;
use crate::response::Response;
use crate::scope::{AllowedScopes, DelegatedPodIdentity, check_subscription};
use crate::transport::Transports;
use crate::{ArmError, Request, metrics};

/// Returns whether this process may still write. It is called immediately before a request is
/// sent, and periodically while the request is in flight.
pub type Fence<'a> = &'a (dyn Fn() -> bool + Sync);

const FENCE_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The fence for reads, which are always allowed.
pub(crate) const NO_FENCE: Fence = &|| true;

/// The state that all clients of a process share.
pub(crate) struct SharedState {
    transports: Transports,
    rate_limiter: RateLimiter,
    pub registrations: ProviderRegistrations,
}

impl SharedState {
    pub fn new(transports: Transports) -> Self {
        Self {
            transports,
            rate_limiter: RateLimiter::default(),
            registrations: ProviderRegistrations::default(),
        }
    }
}

/// Sends requests to ARM with one credential. Clones are cheap, and share its access tokens.
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<SharedState>,
    pub(crate) token_cache: Arc<TokenCache>,
    subscription: Arc<str>,
    /// Set if the client uses the operator's own identity.
    operator_scopes: Option<Arc<AllowedScopes>>,
    delegated_pod_identity: Option<DelegatedPodIdentity>,
    priority: Priority,
}

/// A resource as ARM returned it.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// The body of the GET response, which is always a JSON object.
    pub body: Value,
    /// The `ETag` header, or the body's `etag` property if there is no such header.
    pub etag: Option<String>,
}

/// An HTTP request that has passed the scope and origin checks.
pub(crate) struct PreparedRequest {
    pub http: azure_core::http::Request,
    /// The `resource` label of the request's metrics.
    pub resource_type: String,
}

impl PreparedRequest {
    /// A GET of `link`, which must come from [`Cloud::resolve_link`].
    pub fn from_link(link: Url, resource_type: &str) -> Self {
        let http = azure_core::http::Request::new(link, Method::Get);
        Self { http, resource_type: resource_type.to_owned() }
    }
}

impl Client {
    pub(crate) fn new(
        shared: &Arc<SharedState>,
        credential: Credential,
        operator_scopes: Option<AllowedScopes>,
    ) -> Self {
        Self {
            shared: Arc::clone(shared),
            subscription: credential.subscription.as_str().into(),
            token_cache: Arc::new(TokenCache::new(credential)),
            operator_scopes: operator_scopes.map(Arc::new),
            delegated_pod_identity: None,
            priority: Priority::High,
        }
    }

    pub(crate) fn with_delegated_pod_identity(
        self,
        identity: Option<DelegatedPodIdentity>,
    ) -> Self {
        Self { delegated_pod_identity: identity, ..self }
    }

    /// Set if a Secret selects a pod identity that only some namespaces may use. Call
    /// [`DelegatedPodIdentity::check_namespace`] before sending a request.
    pub fn delegated_pod_identity(&self) -> Option<DelegatedPodIdentity> {
        self.delegated_pod_identity
    }

    /// The ARM endpoint. Include it in every cache key: a Secret may configure its own endpoint,
    /// whose responses must not be used for another.
    pub fn endpoint(&self) -> &str {
        self.cloud().endpoint.as_str()
    }

    /// The id of the only subscription in which this client may act.
    pub fn subscription(&self) -> &str {
        &self.subscription
    }

    /// Whether this is the global credential, or a Secret that uses the same identity. Every
    /// restriction on the use of the global credential applies to both.
    pub fn is_operator_identity(&self) -> bool {
        self.operator_scopes.is_some()
    }

    /// Returns a clone whose requests queue behind those of high priority, and leave a larger part
    /// of the quota unused.
    pub fn with_low_priority(&self) -> Self {
        Self { priority: Priority::Low, ..self.clone() }
    }

    /// Returns a clone for a `subscription` that ARM itself returned, such as that of an alias. The
    /// allowed scopes still apply.
    pub fn with_subscription(&self, subscription: &str) -> Self {
        Self { subscription: subscription.into(), ..self.clone() }
    }

    /// Checks that the credential may act on `id`. Every request does this check too.
    pub fn check_scope(&self, id: &ArmId) -> Result<(), Problem> {
        self.check_request_scope(Some(id))
    }

    /// Reads a resource. Returns `None` if it does not exist.
    pub async fn get(&self, id: &ArmId, api_version: &str) -> Result<Option<Resource>, ArmError> {
        let Some(response) = self.read_resource(Method::Get, id, api_version).await? else {
            return Ok(None);
        };
        let body = response.parse_json()?;
        if !body.is_object() {
            return Err(ArmError::new_invalid_response("is not a JSON object"));
        }
        let etag = response.header("etag").or(body["etag"].as_str()).map(str::to_owned);
        Ok(Some(Resource { body, etag }))
    }

    /// Returns whether a resource exists. This is for the types that do not support GET.
    pub async fn head(&self, id: &ArmId, api_version: &str) -> Result<bool, ArmError> {
        Ok(self.read_resource(Method::Head, id, api_version).await?.is_some())
    }

    async fn read_resource(
        &self,
        method: Method,
        id: &ArmId,
        api_version: &str,
    ) -> Result<Option<Response>, ArmError> {
        let request = self.prepare_request(&Request::new(method, id, api_version))?;
        match self.execute_request(request, NO_FENCE).await {
            // An unregistered provider has no resources. The subsequent PUT registers it.
            Err(error) if error.is_resource_absent(id) || error.is_missing_registration() => {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub(crate) fn principal(&self) -> &Arc<Principal> {
        &self.token_cache.credential.principal
    }

    pub(crate) fn cloud(&self) -> &Cloud {
        &self.principal().cloud
    }

    /// `scope` is `None` for a tenant-level request.
    fn check_request_scope(&self, scope: Option<&ArmId>) -> Result<(), Problem> {
        if let Some(id) = scope {
            check_subscription(id, &self.subscription)?;
        }
        if let Some(allowed_scopes) = &self.operator_scopes {
            allowed_scopes.check_scope(scope)?;
        }
        Ok(())
    }

    /// Checks the scope of `request`, and builds its URL, headers and body.
    pub(crate) fn prepare_request(&self, request: &Request) -> Result<PreparedRequest, ArmError> {
        self.check_request_scope(request.target.scope.as_ref())?;
        let url = request.target.build_url(&self.cloud().endpoint, &request.api_version)?;
        let mut http = azure_core::http::Request::new(url, request.method);
        if let Some(body) = &request.body {
            http.insert_header(CONTENT_TYPE, "application/json");
            http.set_body(body.clone());
        } else if request.method == Method::Post {
            // ARM returns 411 without this header.
            http.insert_header(CONTENT_LENGTH, "0");
        }
        if let Some((name, value)) = &request.precondition {
            http.insert_header(name.clone(), value.clone());
        }
        Ok(PreparedRequest { http, resource_type: request.target.resource_type() })
    }

    /// Authenticates and sends `request`, and returns the response if its status is 2xx. After a
    /// 401 it retries once with new tokens.
    pub(crate) async fn execute_request(
        &self,
        mut request: PreparedRequest,
        fence: Fence<'_>,
    ) -> Result<Response, ArmError> {
        request.http.insert_header(ACCEPT, "application/json");
        let mut is_retry = false;
        loop {
            // Authenticate before rate limiting, so that a credential that cannot sign in does not
            // consume the quota of the principal that it names.
            let tokens = self.token_cache.acquire_tokens(&self.shared.transports).await?;
            tokens.authorize_request(&mut request.http);
            let response = self.send_rate_limited(&mut request, fence).await?;
            if response.is_success() {
                return Ok(response);
            }
            if response.status == 401 && !is_retry && self.token_cache.invalidate_tokens(&tokens) {
                is_retry = true;
                continue;
            }
            let error = ArmError::from_response(&response).redact_secrets(&tokens.to_redactor());
            return Err(add_credential_hint(error));
        }
    }

    /// Waits for the rate limiter, checks `fence`, and sends `request` once.
    async fn send_rate_limited(
        &self,
        request: &mut PreparedRequest,
        fence: Fence<'_>,
    ) -> Result<Response, ArmError> {
        let SharedState { rate_limiter, transports, .. } = &*self.shared;
        let method = request.http.method();
        let permit = rate_limiter
            .acquire_permit(self.principal(), method, request.http.url(), self.priority)
            .await?;
        if !fence() {
            let message = "this replica no longer holds the resource's lease";
            let error = ArmError::new_not_sent(Reason::LeaseLost, message);
            return Err(error.with_max_retry_class(RetryClass::Fast));
        }
        let sent_at = Instant::now();
        // Connecting can take longer than a lease lasts, so cancel as soon as `fence` is false.
        let result = tokio::select! {
            biased;
            () = wait_until_fenced(fence) => Err(ArmError::new_no_response(
                "this replica lost the resource's lease during the call",
            )),
            result = transports.internet.send_request(&mut request.http) => result,
        };
        let status = result.as_ref().ok().map(|response| response.status);
        let duration = sent_at.elapsed();
        metrics::record_request(&request.resource_type, method.as_str(), status, duration);
        tracing::debug!(%method, path = request.http.url().path(), status, ?duration, "called ARM");
        result.inspect(|response| permit.record_response(response))
    }
}

async fn wait_until_fenced(fence: Fence<'_>) {
    while fence() {
        tokio::time::sleep(FENCE_CHECK_INTERVAL).await;
    }
}

/// Appends the remedy to an `error` that a misconfigured credential causes.
fn add_credential_hint(error: ArmError) -> ArmError {
    let hint = match error.code() {
        "AuthorizationFailed" | "LinkedAuthorizationFailed" => {
            "give the credential's identity a role at that scope; a new one can take ten minutes"
        }
        "SubscriptionNotFound" | "InvalidSubscriptionId" => {
            "check AZURE_SUBSCRIPTION_ID, and that the credential's identity has a role in it"
        }
        _ if error.status() == Some(401) => {
            "check that AZURE_TENANT_ID is the subscription's tenant, and that \
             AZURE_RESOURCE_MANAGER_AUDIENCE matches the endpoint"
        }
        _ => return error,
    };
    error.with_hint(hint)
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("subscription", &self.subscription)
            .finish_non_exhaustive()
    }
}
