//! Client-side throttling, which keeps requests within the quotas of ARM and its providers.
//!
//! [`Quota`] and [`AdaptiveLimiter`] do no I/O, and compute how long a request must wait. A
//! [`WaitQueue`] queues the requests for either. No request is delayed until a response header or
//! a 429 reports a limit.

mod adaptive;
mod limit;
mod quota;
mod request_kind;
mod wait_queue;

use std::sync::Arc;
use std::time::Duration;

use armature_api::{Reason, RetryClass};
use azure_core::http::Method;
use tokio::time::Instant;
use url::Url;

use self::adaptive::AdaptiveLimiter;
pub(crate) use self::limit::Priority;
use self::quota::Quota;
use self::request_kind::RequestKind;
use self::wait_queue::{WaitQueue, WaitQueueMap};
use crate::credential::Principal;
use crate::response::Response;
use crate::{ArmError, metrics};

/// The delay after a 429 that has no `Retry-After` header.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(5);

/// Identifies one of ARM's token buckets.
#[derive(Clone, PartialEq, Eq, Hash)]
struct BucketKey {
    principal: Arc<Principal>,
    subscription: String,
    kind: RequestKind,
}

/// The rate limiter that all clients of a process share.
#[derive(Default)]
pub(crate) struct RateLimiter {
    quota_queues: WaitQueueMap<BucketKey, Quota>,
    /// Keyed by the bucket and the resource provider's namespace.
    provider_queues: WaitQueueMap<(BucketKey, String), AdaptiveLimiter>,
}

impl RateLimiter {
    /// Waits until the request is within the limits. If that would take too long, returns a
    /// `Throttled` error with a retry delay.
    pub async fn acquire_permit(
        &self,
        principal: &Arc<Principal>,
        method: Method,
        url: &Url,
        priority: Priority,
    ) -> Result<Permit, ArmError> {
        let (subscription, provider) = parse_subscription_and_provider(url);
        let kind = RequestKind::from_method(method);
        let bucket = BucketKey { principal: Arc::clone(principal), subscription, kind };
        let reject_request = |limit_name: &str, retry_after| {
            let kind = kind.as_str();
            metrics::record_throttled_request(kind, "budget");
            let message = format!("waiting for the {limit_name}'s quota of {kind} to refill");
            ArmError::new_not_sent(Reason::Throttled, message)
                .with_max_retry_class(RetryClass::Fast)
                .with_retry_after(Some(retry_after))
        };
        let provider_queue = self
            .provider_queues
            .get_or_insert_with((bucket.clone(), provider), AdaptiveLimiter::default);
        provider_queue
            .admit_request(priority)
            .await
            .map_err(|delay| reject_request("provider", delay))?;
        let quota_queue = self.quota_queues.get_or_insert_with(bucket.clone(), || Quota::new(kind));
        quota_queue
            .admit_request(priority)
            .await
            .map_err(|delay| reject_request("subscription", delay))?;
        let sent_at = Instant::now();
        Ok(Permit { bucket, quota_queue, provider_queue, sent_at, remaining_quota: None })
    }
}

/// Returns the subscription id (or `tenant`) and the last provider namespace of `url`, in lower
/// case.
fn parse_subscription_and_provider(url: &Url) -> (String, String) {
    let mut subscription = "tenant";
    let mut provider = "microsoft.resources";
    let mut segments = url.path().split('/').skip(1);
    let pairs = std::iter::from_fn(|| Some((segments.next()?, segments.next()?)));
    for (index, (key, value)) in pairs.enumerate() {
        if index == 0 && key.eq_ignore_ascii_case("subscriptions") {
            subscription = value;
        } else if key.eq_ignore_ascii_case("providers") {
            provider = value;
        }
    }
    (subscription.to_ascii_lowercase(), provider.to_ascii_lowercase())
}

/// Permission to send one request, which counts as in flight until the permit is dropped.
pub(crate) struct Permit {
    bucket: BucketKey,
    quota_queue: Arc<WaitQueue<Quota>>,
    provider_queue: Arc<WaitQueue<AdaptiveLimiter>>,
    sent_at: Instant,
    remaining_quota: Option<u32>,
}

impl Permit {
    /// Updates the limits from the status and the headers of `response`.
    pub fn record_response(mut self, response: &Response) {
        let kind = self.bucket.kind;
        self.remaining_quota = kind.parse_remaining_quota(response);
        if let Some(remaining) = self.remaining_quota {
            metrics::record_remaining_quota(&self.bucket.subscription, kind.as_str(), remaining);
        }
        let error = (response.status == 429).then(|| ArmError::from_response(response));
        match error.filter(ArmError::is_throttled) {
            Some(error) => self.record_throttling(&error),
            None => self.provider_queue.update_limit(|limit| limit.record_success(self.sent_at)),
        }
    }

    /// Attributes the 429 in `error` to ARM's bucket or to the resource provider.
    fn record_throttling(&mut self, error: &ArmError) {
        let kind = self.bucket.kind.as_str();
        let now = Instant::now();
        let retry_after = error.retry_after().unwrap_or(DEFAULT_RETRY_AFTER);
        if matches!(error.code(), "SubscriptionRequestsThrottled" | "TenantRequestsThrottled")
            || self.remaining_quota == Some(0)
        {
            metrics::record_throttled_request(kind, "subscription");
            self.remaining_quota = None;
            self.quota_queue.update_limit(|quota| quota.record_throttling(retry_after, now));
        } else {
            metrics::record_throttled_request(kind, "provider");
            self.provider_queue
                .update_limit(|limit| limit.record_throttling(self.sent_at, retry_after, now));
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.quota_queue.update_limit(|quota| {
            quota.record_completion(self.sent_at, self.remaining_quota, Instant::now());
        });
    }
}
