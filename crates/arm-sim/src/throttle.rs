//! ARM's rate limiting: one token bucket per subscription, client and request class.

use std::{collections::HashMap, time::Instant};

use serde::{Deserialize, Serialize};

use crate::{Request, id::parse_subscription_id, message::HttpResponse};

/// The rate limit of each request class. The default is Microsoft's documented limits for the
/// public cloud.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Throttle {
    /// The limit for GET and HEAD.
    pub reads: Bucket,
    /// The limit for PUT, PATCH and POST.
    pub writes: Bucket,
    /// The limit for DELETE.
    pub deletes: Bucket,
}

/// The parameters of a token bucket. Each request consumes one token.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Bucket {
    /// The capacity, which is also the initial token count.
    pub size: u32,
    /// The refill rate, in tokens per second.
    pub per_second: f64,
}

impl Default for Throttle {
    fn default() -> Self {
        let writes = Bucket { size: 200, per_second: 10.0 };
        Self { reads: Bucket { size: 250, per_second: 25.0 }, writes, deletes: writes }
    }
}

#[derive(Eq, Hash, PartialEq)]
struct BucketKey {
    /// In lower case. `None` for a tenant-level request.
    subscription: Option<String>,
    client: Option<String>,
    /// `reads`, `writes` or `deletes`.
    class: &'static str,
}

struct BucketState {
    tokens: f64,
    refilled_at: Instant,
}

/// The current state of every token bucket.
#[derive(Default)]
pub struct RateLimiter(HashMap<BucketKey, BucketState>);

impl RateLimiter {
    /// Consumes a token and returns the name and value of the `x-ms-ratelimit-remaining-*` header.
    /// Returns a 429 response if the bucket is empty.
    pub fn acquire_token(
        &mut self,
        limits: &Throttle,
        request: &Request,
        now: Instant,
    ) -> Result<(String, String), HttpResponse> {
        let (class, bucket) = match request.method.as_str() {
            "GET" | "HEAD" => ("reads", limits.reads),
            "DELETE" => ("deletes", limits.deletes),
            _ => ("writes", limits.writes),
        };
        let subscription = parse_subscription_id(&request.path).map(str::to_lowercase);
        let (scope, code) = match subscription {
            Some(_) => ("subscription", "SubscriptionRequestsThrottled"),
            None => ("tenant", "TenantRequestsThrottled"),
        };
        let header = format!("x-ms-ratelimit-remaining-{scope}-{class}");
        let size = f64::from(bucket.size);
        let key = BucketKey { subscription, client: request.client.clone(), class };
        let BucketState { tokens, refilled_at } =
            self.0.entry(key).or_insert(BucketState { tokens: size, refilled_at: now });
        *tokens =
            size.min(*tokens + now.duration_since(*refilled_at).as_secs_f64() * bucket.per_second);
        *refilled_at = now;
        if *tokens < 1.0 {
            let seconds = ((1.0 - *tokens) / bucket.per_second).ceil().clamp(1.0, 3600.0);
            let message =
                format!("Too many {class} in this {scope}. Try again after {seconds} seconds.");
            return Err(HttpResponse::error(429, code, message)
                .with_header("retry-after", seconds)
                .with_header(&header, 0));
        }
        *tokens -= 1.0;
        Ok((header, tokens.floor().to_string()))
    }
}
