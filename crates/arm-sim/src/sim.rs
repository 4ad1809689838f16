//! The in-process API for controlling the simulator.

use std::{
    io::Write,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
    sync::Arc,
};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{
    CLIENT, Credential, Error, Fault, Identity, Match, Quirk, Request, SUBSCRIPTION, Settings,
    TENANT, cloud::OperationFailure, entra, log::LogCursor, server::Server, state::SharedState,
};

/// A running simulator. It stops when dropped.
pub struct Sim {
    shared: Arc<SharedState>,
    url: String,
    ca_pem: String,
    ca_file: NamedTempFile,
    _server: Server,
}

/// Startup and configuration.
impl Sim {
    /// Starts on a free loopback port, with a new certificate authority.
    pub fn start() -> Result<Self, Error> {
        Self::start_on((Ipv4Addr::LOCALHOST, 0).into(), Identity::generate(&[])?)
    }

    /// Starts on `address` with the TLS certificate in `identity`. Port 0 selects a free port.
    pub fn start_on(address: SocketAddr, identity: Identity) -> Result<Self, Error> {
        let listener = TcpListener::bind(address)?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let mut ca_file = NamedTempFile::with_prefix("arm-sim-ca-")?;
        ca_file.write_all(identity.authority.as_bytes())?;
        let shared = Arc::<SharedState>::default();
        let _server = Server::start(listener, identity.build_acceptor()?, shared.clone())?;
        Ok(Self {
            shared,
            url: format!("https://{address}"),
            ca_pem: identity.authority,
            ca_file,
            _server,
        })
    }

    /// The URL of both the ARM endpoint and the authority host, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The value for `IDENTITY_ENDPOINT`. Any `IDENTITY_HEADER` value is accepted.
    pub fn managed_identity_url(&self) -> String {
        format!("{}{}", self.url, entra::APP_SERVICE_PATH)
    }

    /// The PEM certificate that clients must trust.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// The value for `SSL_CERT_FILE`.
    pub fn ca_file(&self) -> &Path {
        self.ca_file.path()
    }

    /// The environment variables that make a controller use this simulator and authenticate as
    /// [`CLIENT`].
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AZURE_RESOURCE_MANAGER_ENDPOINT", self.url.clone()),
            ("AZURE_RESOURCE_MANAGER_AUDIENCE", self.url.clone()),
            ("AZURE_AUTHORITY_HOST", self.url.clone()),
            ("AZURE_POD_IDENTITY_AUTHORITY_HOST", self.url.clone()),
            ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION.into()),
            ("AZURE_TENANT_ID", TENANT.into()),
            ("AZURE_CLIENT_ID", CLIENT.into()),
            ("AZURE_CLIENT_SECRET", "simulated-client-secret".into()),
            ("SSL_CERT_FILE", self.ca_file().display().to_string()),
        ]
    }

    /// Applies `update` to the settings. Subsequent requests use the new values.
    pub fn configure(&self, update: impl FnOnce(&mut Settings)) {
        self.shared.update(|state| update(&mut state.cloud.settings));
    }
}

/// Out-of-band access to resources: no authentication, faults or logging.
impl Sim {
    /// Creates or replaces the resource `id`. See [`Cloud::seed`](crate::Cloud::seed).
    pub fn seed(&self, id: &str, body: Value) -> Result<Value, Error> {
        self.shared.update(|state| state.cloud.seed(id, body))
    }

    /// Applies `merge_patch` to the stored body of `id`. See [`Cloud::edit`](crate::Cloud::edit).
    pub fn edit(&self, id: &str, merge_patch: Value) -> Result<(), Error> {
        self.shared.update(|state| state.cloud.edit(id, merge_patch))
    }

    /// Deletes `id` and its descendants, and returns whether it existed.
    pub fn remove(&self, id: &str) -> bool {
        self.shared.update(|state| state.cloud.remove(id))
    }

    /// Returns the stored body of `id`, including secrets.
    pub fn resource(&self, id: &str) -> Option<Value> {
        self.shared.lock().cloud.resource(id)
    }

    /// Returns the value at the JSON pointer `pointer` in the stored body, or null if the field or
    /// the resource is absent.
    pub fn field(&self, id: &str, pointer: &str) -> Value {
        self.resource(id)
            .and_then(|mut body| body.pointer_mut(pointer).map(Value::take))
            .unwrap_or_default()
    }

    /// Whether `id` is stored, even if a GET returns 404 while it is being created.
    pub fn exists(&self, id: &str) -> bool {
        self.resource(id).is_some()
    }

    /// Returns the body that a GET of `id` returns.
    pub fn read(&self, id: &str) -> Option<Value> {
        self.shared.lock().cloud.read(id)
    }

    /// Returns the ids of the resources that match the path and type of `matcher`.
    pub fn ids(&self, matcher: impl Into<Match>) -> Vec<String> {
        self.shared.lock().cloud.ids(&matcher.into())
    }

    /// Returns the response body of the POST action `action`, for example `listKeys`.
    pub fn action_reply(&self, id: &str, action: &str) -> Option<Value> {
        self.shared.lock().cloud.action_reply(id, action)
    }

    /// Regenerates the keys of `id`. See [`Cloud::rotate_keys`](crate::Cloud::rotate_keys).
    pub fn rotate_keys(&self, id: &str) -> Result<(), Error> {
        self.shared.update(|state| state.cloud.rotate_keys(id))
    }

    /// Copies the resources, settings, quirks and clients of `source`. The log and faults are
    /// unchanged.
    pub fn mirror(&self, source: &Self) {
        let (cloud, entra) = {
            let source = source.shared.lock();
            (source.cloud.clone(), source.entra.clone())
        };
        self.shared.update(|state| {
            state.cloud = cloud;
            state.entra = entra;
        });
    }
}

/// Faults and quirks.
impl Sim {
    /// Activates `fault`. Dropping the returned handle does not clear it.
    pub fn inject(&self, fault: Fault) -> Injected {
        Injected {
            number: self.shared.update(|state| state.faults.add(fault)),
            shared: self.shared.clone(),
        }
    }

    /// Turns matching writes into long-running operations that run until the returned handle
    /// releases or fails them.
    pub fn hold(&self, matcher: impl Into<Match>) -> Injected {
        self.inject(Fault::hold(matcher))
    }

    /// Whether any fault has been injected since the start.
    pub fn has_had_faults(&self) -> bool {
        self.shared.lock().faults.has_had_faults()
    }

    /// Deactivates every fault. Held operations succeed.
    pub fn clear_faults(&self) {
        self.shared.update(|state| state.clear_faults());
    }

    /// Applies `quirk` to the resources that match the path and type of `matcher`.
    pub fn quirk(&self, matcher: impl Into<Match>, quirk: Quirk) {
        self.shared.update(|state| state.cloud.add_quirk(matcher.into(), quirk));
    }

    /// Removes every quirk, and discards pending stale reads.
    pub fn clear_quirks(&self) {
        self.shared.update(|state| state.cloud.clear_quirks());
    }
}

/// Clients and their tokens.
impl Sim {
    /// Requires `client` to authenticate with `credential`. Reverts
    /// [`revoke_client`](Self::revoke_client).
    pub fn register_client(&self, client: &str, credential: Credential) {
        self.shared.update(|state| state.entra.register_client(client, credential));
    }

    /// Rejects new token requests from `client`. As in Azure, its existing tokens stay valid until
    /// they expire.
    pub fn revoke_client(&self, client: &str) {
        self.shared.update(|state| state.entra.revoke_client(client));
    }

    /// Expires every issued token, so that ARM requests that use one get a 401.
    pub fn expire_tokens(&self) {
        self.shared.update(|state| state.entra.expire_tokens());
    }

    /// Issues a bearer token for `client` without checking a credential.
    pub fn token(&self, client: &str) -> String {
        self.shared.update(|state| {
            state.entra.issue_token(client, TENANT, &self.url, state.cloud.settings.token_seconds)
        })
    }
}

/// Log queries and waits.
impl Sim {
    /// Returns the sequence number of the latest request, for [`Match::since`].
    pub fn mark(&self) -> u64 {
        self.shared.lock().log.request_count
    }

    /// Returns the matching requests that are still in the log, oldest first.
    pub fn requests(&self, matcher: impl Into<Match>) -> Vec<Request> {
        self.shared.lock().log.find_matching(&matcher.into()).cloned().collect()
    }

    /// Counts the matching requests that are still in the log.
    pub fn count(&self, matcher: impl Into<Match>) -> usize {
        self.shared.lock().log.find_matching(&matcher.into()).count()
    }

    /// Counts the PUT, PATCH and DELETE requests since the start, including rejected ones.
    pub fn writes(&self) -> usize {
        self.shared.lock().log.write_count
    }

    /// Formats the last `count` requests, one per line, for a test's failure message.
    pub fn recent_requests(&self, count: usize) -> String {
        self.shared.lock().log.format_recent(count)
    }

    /// Waits for the first matching request to end. It may have ended before this call.
    pub async fn wait_for(&self, matcher: impl Into<Match>) -> Result<Request, Error> {
        self.shared.wait_for_request(&matcher.into()).await
    }

    /// Waits until at least `count` matching requests have ended.
    pub async fn wait_for_count(
        &self,
        matcher: impl Into<Match>,
        count: usize,
    ) -> Result<(), Error> {
        let matcher = matcher.into();
        let mut cursor = LogCursor::default();
        let mut ended_count = 0;
        self.wait_until(&format!("{count} requests matching {matcher}"), || {
            ended_count += self.shared.lock().log.find_newly_ended(&matcher, &mut cursor).len();
            ended_count >= count
        })
        .await
    }

    /// Waits until `condition` is true, evaluating it immediately and after each state change. A
    /// timeout error includes `description`.
    pub async fn wait_until(
        &self,
        description: &str,
        mut condition: impl FnMut() -> bool,
    ) -> Result<(), Error> {
        self.shared.wait_with_timeout(description, || condition().then_some(())).await
    }
}

/// A handle to an injected fault.
pub struct Injected {
    shared: Arc<SharedState>,
    number: u64,
}

impl Injected {
    /// Returns the number of requests that the fault has applied to.
    pub fn hits(&self) -> usize {
        self.shared.lock().faults.get_hit_count(self.number).unwrap_or_default()
    }

    /// Waits until the fault has applied to at least `count` requests.
    pub async fn wait_for_hits(&self, count: usize) -> Result<(), Error> {
        self.shared
            .wait_with_timeout(&format!("a fault to match {count} requests"), || {
                (self.hits() >= count).then_some(())
            })
            .await
    }

    /// Waits until this hold has at least one running operation.
    pub async fn started(&self) -> Result<(), Error> {
        self.shared
            .wait_with_timeout("an operation to hold", || {
                (self.shared.lock().cloud.count_held_operations(self.number) > 0).then_some(())
            })
            .await
    }

    /// Deactivates the fault. Held operations succeed, and stalled requests are executed.
    pub fn clear(&self) {
        self.shared.update(|state| state.clear_fault(self.number, None));
    }

    /// Clears a hold, so that its operations succeed.
    pub fn release(&self) {
        self.clear();
    }

    /// Clears a hold, and fails its operations with `code` and `message`. The code `Canceled` gives
    /// them the status `Canceled` instead of `Failed`.
    pub fn fail(&self, code: &str, message: &str) {
        let failure = OperationFailure { code: code.into(), message: message.into() };
        self.shared.update(|state| state.clear_fault(self.number, Some(&failure)));
    }
}
