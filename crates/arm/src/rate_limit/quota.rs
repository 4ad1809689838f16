//! The client's estimate of one of ARM's token buckets.

use std::time::Duration;

use tokio::time::Instant;

use super::limit::{Limit, Priority};
use super::request_kind::RequestKind;

/// An estimate expires, and delays no request, if no response confirms it for this long.
const ESTIMATE_TTL: Duration = Duration::from_secs(60);

/// Other processes also have requests in flight, which no header has counted yet. Counting each
/// local one this many times makes every process slow down before the bucket is empty.
const IN_FLIGHT_WEIGHT: f64 = 3.0;
/// In-flight requests count for at most this fraction of the capacity, so that the tokens that a
/// request needs never exceed it, and requests that hang do not block all others.
const MAX_IN_FLIGHT_FRACTION: f64 = 0.6;

/// Tracks the remaining-quota headers, which count the requests of every client of the principal.
/// Replicas therefore need no coordination: each waits when only the reserve is left.
#[derive(Debug)]
pub(super) struct Quota {
    refill_per_second: f64,
    capacity: f64,
    estimate: Option<Estimate>,
    in_flight_count: u32,
    /// The send time of the request whose response gave `estimate`. The responses to earlier
    /// requests are stale.
    estimate_request_time: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    token_count: f64,
    /// The time at which `token_count` applies.
    time: Instant,
    /// The end of a `Retry-After` delay, or the time of the last quota header.
    blocked_until: Instant,
}

impl Quota {
    /// Starts with ARM's documented capacity and rate. Response headers correct the estimate if the
    /// actual bucket differs.
    pub fn new(kind: RequestKind) -> Self {
        let (capacity, refill_per_second) = match kind {
            RequestKind::Read => (250.0, 25.0),
            RequestKind::Write | RequestKind::Delete => (200.0, 10.0),
        };
        Self {
            refill_per_second,
            capacity,
            estimate: None,
            in_flight_count: 0,
            estimate_request_time: None,
        }
    }

    /// Records the end of a request that was sent at `sent_at`. `remaining` is the quota that its
    /// response reported, if any.
    pub fn record_completion(&mut self, sent_at: Instant, remaining: Option<u32>, now: Instant) {
        self.in_flight_count = self.in_flight_count.saturating_sub(1);
        let Some(token_count) = remaining.map(f64::from) else { return };
        if self.estimate_request_time.is_none_or(|request_time| sent_at >= request_time) {
            let previous = self.compute_estimate(now);
            let blocked_until = previous.map_or(now, |estimate| estimate.blocked_until.max(now));
            self.estimate_request_time = Some(sent_at);
            self.capacity = self.capacity.max(token_count);
            self.estimate = Some(Estimate { token_count, time: now, blocked_until });
        }
    }

    /// Records a 429 from ARM: the bucket is empty, and blocked for `retry_after`.
    pub fn record_throttling(&mut self, retry_after: Duration, now: Instant) {
        let blocked_until = self.estimate.map_or(now, |estimate| estimate.blocked_until);
        let blocked_until = blocked_until.max(now + retry_after);
        // The refill starts at `blocked_until`: a long delay may come from an hourly limit instead
        // of this bucket.
        self.estimate = Some(Estimate { token_count: 0.0, time: blocked_until, blocked_until });
        self.estimate_request_time = Some(now);
    }

    /// Returns the stored estimate with the refill up to `now` added, or `None` if it has expired.
    fn compute_estimate(&self, now: Instant) -> Option<Estimate> {
        let stored = self.estimate.filter(|stored| now < stored.blocked_until + ESTIMATE_TTL)?;
        let refill = now.duration_since(stored.time).as_secs_f64() * self.refill_per_second;
        let token_count = (stored.token_count + refill).min(self.capacity);
        Some(Estimate { token_count, time: stored.time.max(now), ..stored })
    }

    /// Returns the tokens that a request of `priority` must leave in the bucket, for other clients
    /// of the principal and for requests of higher priority.
    fn compute_reserve(&self, priority: Priority) -> f64 {
        match priority {
            Priority::High => self.capacity * 0.1,
            Priority::Low => self.capacity * 0.3,
        }
    }
}

impl Limit for Quota {
    fn compute_delay(&self, priority: Priority, now: Instant) -> Duration {
        let Some(estimate) = self.compute_estimate(now) else { return Duration::ZERO };
        let in_flight_tokens = (IN_FLIGHT_WEIGHT * f64::from(self.in_flight_count))
            .min(self.capacity * MAX_IN_FLIGHT_FRACTION);
        let required_tokens = self.compute_reserve(priority) + in_flight_tokens + 1.0;
        let missing_tokens = (required_tokens - estimate.token_count).max(0.0);
        let refill_duration = Duration::from_secs_f64(missing_tokens / self.refill_per_second);
        (estimate.time + refill_duration).max(estimate.blocked_until).duration_since(now)
    }

    fn request_interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.refill_per_second)
    }

    fn max_queue_wait(priority: Priority) -> Duration {
        match priority {
            Priority::High => Duration::from_secs(8),
            Priority::Low => Duration::from_secs(3),
        }
    }

    fn record_request(&mut self, now: Instant) {
        self.estimate = self
            .compute_estimate(now)
            .map(|estimate| Estimate { token_count: estimate.token_count - 1.0, ..estimate });
        self.in_flight_count += 1;
    }

    fn is_idle(&self, now: Instant) -> bool {
        self.compute_estimate(now).is_none()
    }
}
