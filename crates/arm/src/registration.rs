//! Registers a resource provider the first time that a subscription needs it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use armature_api::{ArmId, RetryClass};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::credential::Principal;
use crate::response::Response;
use crate::{ArmError, RESOURCES_API_VERSION, Request, Target};

/// Registration is asynchronous, and ARM rejects every write of the provider's types until it
/// completes. The request is repeated at most this often.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq, Eq, Hash)]
struct AttemptKey {
    principal: Arc<Principal>,
    subscription: String,
    provider_namespace: String,
}

struct Attempt {
    time: Instant,
    /// ARM's error code, if the registration request failed.
    error_code: Option<String>,
}

/// The registration attempts of the last [`RETRY_INTERVAL`].
#[derive(Default)]
pub(crate) struct ProviderRegistrations(Mutex<HashMap<AttemptKey, Attempt>>);

impl ProviderRegistrations {
    /// Handles the `MissingSubscriptionRegistration` error of a write to `id`: registers the
    /// provider with `send_request`, unless that was attempted recently. Returns `write_error` with
    /// the result of the registration appended to its message.
    pub async fn register_provider<F: Future<Output = Result<Response, ArmError>>>(
        &self,
        principal: &Arc<Principal>,
        id: &ArmId,
        write_error: ArmError,
        send_request: impl FnOnce(Request) -> F,
    ) -> ArmError {
        let Some(Ok(subscription)) = id.subscription_id().map(ArmId::from_subscription) else {
            return write_error;
        };
        let namespace = write_error.target().unwrap_or(id.provider());
        let key = AttemptKey {
            principal: Arc::clone(principal),
            subscription: subscription.to_normalized_string(),
            provider_namespace: namespace.to_lowercase(),
        };
        if self.try_begin_attempt(&key) {
            let target = Target::from_provider(Some(&subscription), namespace, "register");
            let result = send_request(Request::post(target, RESOURCES_API_VERSION)).await;
            let error_code = result.err().map(|error| error.code().to_owned());
            self.0.lock().insert(key.clone(), Attempt { time: Instant::now(), error_code });
        }
        match self.0.lock().get(&key).and_then(|attempt| attempt.error_code.as_ref()) {
            None => write_error
                .with_hint("its registration has begun")
                .with_max_retry_class(RetryClass::Fast),
            Some(code) => write_error.with_hint(format!(
                "registering it failed with {code}; have it registered with `az provider register`"
            )),
        }
    }

    /// Records an attempt for `key`. Returns false if there is a recent one already.
    fn try_begin_attempt(&self, key: &AttemptKey) -> bool {
        let mut attempts = self.0.lock();
        let now = Instant::now();
        attempts.retain(|_, attempt| now < attempt.time + RETRY_INTERVAL);
        if attempts.contains_key(key) {
            return false;
        }
        attempts.insert(key.clone(), Attempt { time: now, error_code: None });
        true
    }
}
