//! Limits the request rate to a resource provider that has returned 429.

use std::time::Duration;

use tokio::time::Instant;

use super::limit::{Limit, Priority};

const INITIAL_INTERVAL: Duration = Duration::from_millis(200);
const MAX_INTERVAL: Duration = Duration::from_secs(10);
/// Below this interval, the provider is treated as unlimited.
const MIN_INTERVAL: Duration = Duration::from_millis(20);
const INTERVAL_INCREASE_FACTOR: f64 = 1.5;
const INTERVAL_DECREASE_FACTOR: f64 = 0.98;
/// The backoff is reset if the provider gets no request for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Resource providers report their limits only with a 429. The interval between requests therefore
/// increases after each 429, and decreases slightly after each other response.
#[derive(Debug, Default)]
pub(super) struct AdaptiveLimiter(Option<Backoff>);

#[derive(Clone, Copy, Debug)]
struct Backoff {
    interval: Duration,
    next_request_at: Instant,
    /// When a 429 last set or increased `interval`.
    increased_at: Instant,
}

impl AdaptiveLimiter {
    /// Records a 429 for a request that was sent at `sent_at`.
    pub fn record_throttling(&mut self, sent_at: Instant, retry_after: Duration, now: Instant) {
        let retry_at = now + retry_after;
        let Some(mut backoff) = self.get_active_backoff(now) else {
            let interval = INITIAL_INTERVAL;
            self.0 = Some(Backoff { interval, next_request_at: retry_at, increased_at: now });
            return;
        };
        backoff.next_request_at = backoff.next_request_at.max(retry_at);
        // The requests that were in flight at the last increase count as one 429 together.
        if sent_at > backoff.increased_at {
            backoff.interval = backoff.interval.mul_f64(INTERVAL_INCREASE_FACTOR).min(MAX_INTERVAL);
            backoff.increased_at = now;
        }
        self.0 = Some(backoff);
    }

    /// Records that the provider did not throttle a request that was sent at `sent_at`.
    pub fn record_success(&mut self, sent_at: Instant) {
        if let Some(backoff) = &mut self.0
            && sent_at > backoff.increased_at
        {
            backoff.interval = backoff.interval.mul_f64(INTERVAL_DECREASE_FACTOR);
        }
    }

    fn get_active_backoff(&self, now: Instant) -> Option<Backoff> {
        self.0.filter(|backoff| {
            backoff.interval >= MIN_INTERVAL && now < backoff.next_request_at + IDLE_TIMEOUT
        })
    }
}

impl Limit for AdaptiveLimiter {
    fn compute_delay(&self, _: Priority, now: Instant) -> Duration {
        self.get_active_backoff(now)
            .map_or(Duration::ZERO, |backoff| backoff.next_request_at.duration_since(now))
    }

    fn request_interval(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |backoff| backoff.interval)
    }

    /// Short, because a waiting request occupies a worker that could call other providers.
    fn max_queue_wait(_: Priority) -> Duration {
        Duration::from_secs(2)
    }

    fn record_request(&mut self, now: Instant) {
        self.0 = self
            .get_active_backoff(now)
            .map(|backoff| Backoff { next_request_at: now + backoff.interval, ..backoff });
    }

    fn is_idle(&self, now: Instant) -> bool {
        self.get_active_backoff(now).is_none()
    }
}
