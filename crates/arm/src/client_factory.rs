//! Creates and caches a client for each credential. All share the connections and the rate limiter.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use armature_api::{Problem, Reason};
use aws_lc_rs::digest::{Context, SHA256};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::client::SharedState;
use crate::credential::{
    Credential, CredentialData, GlobalCredentialSource, PodEnvironment, SUBSCRIPTION_ID,
    SecretPolicy,
};
use crate::scope::AllowedScopes;
use crate::settings::get_non_blank;
use crate::transport::Transports;
use crate::{AzureSettings, Client, InvalidSetting};

/// At this size the cache evicts the least recently used client, which signs in again on next use.
pub(crate) const MAX_CACHED_SECRETS: usize = 2048;
const GLOBAL_CREDENTIAL_RELOAD_INTERVAL: Duration = Duration::from_secs(2);

/// The source of every [`Client`]. Create one per process: its clones share the connection pools,
/// the rate limiter and the cached clients.
#[derive(Clone)]
pub struct ClientFactory(Arc<FactoryState>);

struct FactoryState {
    builder: ClientBuilder,
    global_source: GlobalCredentialSource,
    cache: Mutex<ClientCache>,
}

/// Builds a client from a credential's data.
struct ClientBuilder {
    shared: Arc<SharedState>,
    allowed_scopes: AllowedScopes,
    secret_policy: SecretPolicy,
}

/// The restrictions on a Secret depend on the operator's identity, so the whole cache is replaced
/// when `global_data` changes.
struct ClientCache {
    global_data: CredentialData,
    global_data_read_at: Instant,
    global_client: Result<Client, Problem>,
    /// Keyed by a digest of the Secret's data. The digest is used nowhere else.
    secret_clients: HashMap<Vec<u8>, CacheEntry>,
}

struct CacheEntry {
    /// Errors are cached too, because decrypting a PKCS#12 archive is slow even when it fails.
    client: Result<Client, Problem>,
    last_used_at: Instant,
}

impl ClientFactory {
    /// Validates `settings`, and sends no request. A missing or invalid credential is not an error
    /// here: [`get_global_client`](Self::get_global_client) reports it.
    pub fn new(settings: &AzureSettings) -> Result<Self, InvalidSetting> {
        Self::with_transports(settings, Transports::new(settings)?)
    }

    pub(crate) fn with_transports(
        settings: &AzureSettings,
        transports: Transports,
    ) -> Result<Self, InvalidSetting> {
        let builder = ClientBuilder {
            shared: Arc::new(SharedState::new(transports)),
            allowed_scopes: AllowedScopes::parse(get_non_blank(&settings.allowed_scopes))?,
            secret_policy: SecretPolicy::new(settings, PodEnvironment::new(settings)?)?,
        };
        let global_source = GlobalCredentialSource::new(settings)?;
        let global_data = global_source.read_data().map_err(|error| {
            InvalidSetting::new("ARMATURE_CREDENTIAL_DIR", format!("cannot be read: {error}"))
        })?;
        let cache = Mutex::new(builder.build_cache(global_data));
        Ok(Self(Arc::new(FactoryState { builder, global_source, cache })))
    }

    /// Returns the client for the operator's own credential, or a problem that names the settings
    /// to correct. Call this for each use, because the credential can be rotated.
    pub fn get_global_client(&self) -> Result<Client, Problem> {
        self.lock_cache().global_client.clone()
    }

    /// Like [`get_global_client`](Self::get_global_client), but `None` if the settings select no
    /// authentication method, so that it would fall back to the node's managed identity.
    pub fn get_configured_client(&self) -> Option<Result<Client, Problem>> {
        let cache = self.lock_cache();
        if !Credential::is_configured(&cache.global_data, &self.0.builder.secret_policy.pod) {
            return None;
        }
        Some(cache.global_client.clone().map_err(|mut problem| {
            if !cache.global_data.contains_key(SUBSCRIPTION_ID) {
                problem.message = format!("{SUBSCRIPTION_ID} is not set");
            }
            problem
        }))
    }

    /// Creates a client that authenticates as the user of `az login`. If `subscription` is `None`,
    /// it uses the default subscription of `az`.
    pub async fn create_azure_cli_client(
        &self,
        subscription: Option<&str>,
    ) -> Result<Client, Problem> {
        let builder = &self.0.builder;
        let credential =
            Credential::from_azure_cli(subscription, &builder.secret_policy.pod).await?;
        Ok(builder.build_operator_client(credential))
    }

    /// Returns the client for the credential in a Secret's `data`. Secrets with equal data share
    /// one client, and therefore its access tokens.
    pub fn get_secret_client(&self, data: &BTreeMap<String, Vec<u8>>) -> Result<Client, Problem> {
        let key = compute_digest(data);
        let now = Instant::now();
        let mut cache = self.lock_cache();
        if let Some(entry) = cache.secret_clients.get_mut(&key) {
            entry.last_used_at = now;
            return entry.client.clone();
        }
        if cache.secret_clients.len() >= MAX_CACHED_SECRETS {
            cache.evict_least_recently_used();
        }
        let client = self.0.builder.build_secret_client(data, &cache);
        cache.secret_clients.insert(key, CacheEntry { client: client.clone(), last_used_at: now });
        client
    }

    /// Locks the cache, and reloads the global credential if the reload interval has elapsed.
    fn lock_cache(&self) -> MutexGuard<'_, ClientCache> {
        let mut cache = self.0.cache.lock();
        if cache.global_data_read_at.elapsed() >= GLOBAL_CREDENTIAL_RELOAD_INTERVAL {
            cache.global_data_read_at = Instant::now();
            match self.0.global_source.read_data() {
                Ok(global_data) if global_data == cache.global_data => {}
                Ok(global_data) => {
                    tracing::info!("the global credential has changed");
                    *cache = self.0.builder.build_cache(global_data);
                }
                Err(error) => tracing::warn!(%error, "cannot read ARMATURE_CREDENTIAL_DIR"),
            }
        }
        cache
    }
}

impl ClientCache {
    fn evict_least_recently_used(&mut self) {
        let oldest = self.secret_clients.iter().min_by_key(|(_, entry)| entry.last_used_at);
        if let Some(key) = oldest.map(|(key, _)| key.clone()) {
            self.secret_clients.remove(&key);
        }
    }
}

impl ClientBuilder {
    /// Returns a cache that contains only the global client.
    fn build_cache(&self, global_data: CredentialData) -> ClientCache {
        let global_client = Credential::from_global_data(&global_data, &self.secret_policy.pod)
            .map(|credential| self.build_operator_client(credential));
        ClientCache {
            global_data,
            global_data_read_at: Instant::now(),
            global_client,
            secret_clients: HashMap::new(),
        }
    }

    /// Builds a client that is restricted to the operator's allowed scopes.
    fn build_operator_client(&self, credential: Credential) -> Client {
        Client::new(&self.shared, credential, Some(self.allowed_scopes.clone()))
    }

    fn build_secret_client(
        &self,
        data: &CredentialData,
        cache: &ClientCache,
    ) -> Result<Client, Problem> {
        let credential = self.secret_policy.parse_credential(data)?;
        let identity = self.secret_policy.find_delegated_identity(&credential, &cache.global_data);
        let client = if credential.uses_operator_identity(&cache.global_data) {
            self.check_operator_subscription(&credential.subscription, cache)?;
            self.build_operator_client(credential)
        } else {
            Client::new(&self.shared, credential, None)
        };
        Ok(client.with_delegated_pod_identity(identity))
    }

    /// Checks that a Secret may use the operator's identity in `subscription`.
    fn check_operator_subscription(
        &self,
        subscription: &str,
        cache: &ClientCache,
    ) -> Result<(), Problem> {
        let is_global_subscription =
            cache.global_client.as_ref().is_ok_and(|client| client.subscription() == subscription);
        if is_global_subscription || self.allowed_scopes.has_scope_in_subscription(subscription) {
            return Ok(());
        }
        let message = format!(
            "the credential Secret would use the operator's own identity in subscription \
             {subscription}; give it another AZURE_CLIENT_ID, or have that subscription added \
             to the operator's ARMATURE_ALLOWED_SCOPES"
        );
        Err(Problem::error(Reason::ScopeNotAllowed, message))
    }
}

fn compute_digest(data: &CredentialData) -> Vec<u8> {
    let mut context = Context::new(&SHA256);
    for part in data.iter().flat_map(|(key, value)| [key.as_bytes(), value]) {
        context.update(&part.len().to_le_bytes());
        context.update(part);
    }
    context.finish().as_ref().to_vec()
}
