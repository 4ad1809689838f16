//! Caches and renews a credential's access tokens, with one sign-in at a time for each tenant.

use std::sync::Arc;
use std::time::Duration;

use armature_api::Redactor;
use azure_core::http::Request;
use azure_core::http::headers::AUTHORIZATION;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use super::access_token::AccessToken;
use super::identity::Credential;
use crate::transport::Transports;
use crate::{ArmError, metrics};

/// A token is renewed this long before it expires.
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// A token is not used this close to its expiry, because a request may wait in the rate limiter
/// after it has acquired the token.
const EXPIRY_MARGIN: Duration = Duration::from_secs(15);
/// The minimum interval between sign-ins with a rejected credential, however many objects use it.
const MIN_RETRY_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct TokenCache {
    pub credential: Credential,
    /// The credential's own tenant, followed by each additional tenant.
    tenants: Vec<TenantCache>,
}

/// The tokens of one request, in the order of [`TokenCache::tenants`].
pub(crate) struct BearerTokens(Vec<Arc<CachedToken>>);

struct CachedToken {
    secret: SecretString,
    renew_at: Instant,
    expires_at: Instant,
}

#[derive(Default)]
struct TenantCache {
    /// `None` for the credential's own tenant.
    additional_tenant: Option<String>,
    state: Mutex<TenantState>,
    sign_in_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct TenantState {
    token: Option<Arc<CachedToken>>,
    last_failure: Option<SignInFailure>,
    last_invalidated_at: Option<Instant>,
}

/// Until `retry_at`, `error` is returned without a new sign-in.
#[derive(Clone)]
struct SignInFailure {
    error: ArmError,
    retry_at: Instant,
}

impl TokenCache {
    pub fn new(credential: Credential) -> Self {
        let additional_tenants = credential.additional_tenants.iter().cloned().map(Some);
        let tenants = std::iter::once(None)
            .chain(additional_tenants)
            .map(|additional_tenant| TenantCache { additional_tenant, ..TenantCache::default() })
            .collect();
        Self { credential, tenants }
    }

    /// Returns a valid token for each tenant, and signs in where necessary.
    pub async fn acquire_tokens(&self, transports: &Transports) -> Result<BearerTokens, ArmError> {
        let mut tokens = Vec::with_capacity(self.tenants.len());
        for tenant in &self.tenants {
            tokens.push(tenant.acquire_token(&self.credential, transports).await?);
        }
        Ok(BearerTokens(tokens))
    }

    /// Removes the tokens that ARM `rejected`, at most once per [`MIN_RETRY_INTERVAL`]. Returns
    /// whether a retry would use different tokens.
    pub fn invalidate_tokens(&self, rejected: &BearerTokens) -> bool {
        let now = Instant::now();
        let mut has_changed = false;
        for (tenant, rejected) in self.tenants.iter().zip(&rejected.0) {
            let mut state = tenant.state.lock();
            if !state.token.as_ref().is_some_and(|token| Arc::ptr_eq(token, rejected)) {
                has_changed = true;
            } else if state.last_invalidated_at.is_none_or(|time| now >= time + MIN_RETRY_INTERVAL)
            {
                state.token = None;
                state.last_invalidated_at = Some(now);
                has_changed = true;
            }
        }
        has_changed
    }
}

impl TenantCache {
    async fn acquire_token(
        &self,
        credential: &Credential,
        transports: &Transports,
    ) -> Result<Arc<CachedToken>, ArmError> {
        // While one caller renews a token that is still valid, the others continue to use it.
        let _sign_in_guard = match (self.sign_in_lock.try_lock(), self.get_valid_token()) {
            (Ok(guard), _) => guard,
            (Err(_), Some(token)) => return Ok(token),
            (Err(_), None) => self.sign_in_lock.lock().await,
        };
        let requested_at = Instant::now();
        if let Some(token) = self.get_valid_token().filter(|token| requested_at < token.renew_at) {
            return Ok(token);
        }
        let last_failure = self.state.lock().last_failure.clone();
        if let Some(failure) = last_failure.filter(|failure| requested_at < failure.retry_at) {
            return self.get_valid_token().ok_or(failure.error);
        }

        let result = credential.sign_in(self.additional_tenant.as_deref(), transports).await;
        metrics::record_sign_in(result.is_ok());
        match result {
            Ok(access_token) => {
                let token = Arc::new(CachedToken::new(access_token, requested_at));
                self.state.lock().token = Some(Arc::clone(&token));
                Ok(token)
            }
            Err(error) => {
                tracing::warn!("{}", error.message());
                let delay = error.retry_after().unwrap_or_default().max(MIN_RETRY_INTERVAL);
                let error = error.with_retry_after(Some(delay));
                self.state.lock().last_failure =
                    Some(SignInFailure { error: error.clone(), retry_at: Instant::now() + delay });
                self.get_valid_token().ok_or(error)
            }
        }
    }

    fn get_valid_token(&self) -> Option<Arc<CachedToken>> {
        self.state.lock().token.clone().filter(|token| Instant::now() < token.expires_at)
    }
}

impl CachedToken {
    fn new(AccessToken { secret, lifetime }: AccessToken, requested_at: Instant) -> Self {
        let expiry = requested_at + lifetime;
        Self {
            secret,
            renew_at: expiry - RENEWAL_MARGIN.min(lifetime / 2),
            expires_at: expiry - EXPIRY_MARGIN.min(lifetime / 4),
        }
    }
}

impl BearerTokens {
    /// Sets the `Authorization` header of `request`, and the auxiliary one for additional tenants.
    pub fn authorize_request(&self, request: &mut Request) {
        let mut values = self.expose_secrets().map(|token| format!("Bearer {token}"));
        request.insert_header(AUTHORIZATION, values.next().unwrap_or_default());
        if self.0.len() > 1 {
            let auxiliary = values.collect::<Vec<_>>().join(", ");
            request.insert_header("x-ms-authorization-auxiliary", auxiliary);
        }
    }

    pub fn to_redactor(&self) -> Redactor {
        Redactor::new(self.expose_secrets())
    }

    fn expose_secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|token| token.secret.expose_secret())
    }
}
