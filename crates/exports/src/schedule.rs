//! When values from ARM calls are fetched again.
//!
//! Status records only the time of the last fetch that changed a value, because recording every fetch
//! would cost one status write per period. After a restart the period is counted from that time, so a
//! fetch can be early but never late.

use std::time::{Duration, Instant};

/// The runtime's resync timer fires early because of jitter. A fetch is due after this fraction of
/// the delay.
const MIN_DELAY_FRACTION: f64 = 0.6;

/// The time window of an object's next fetch.
#[derive(Clone, Copy)]
pub struct FetchSchedule {
    earliest: Instant,
    deadline: Instant,
}

impl FetchSchedule {
    /// Schedules a fetch no later than `max_delay` after `now`.
    pub fn new(max_delay: Duration, now: Instant) -> Self {
        Self { earliest: now + max_delay.mul_f64(MIN_DELAY_FRACTION), deadline: now + max_delay }
    }

    /// Schedules a fetch for values that another process fetched at most `age` ago.
    pub fn from_age(age: Duration, period: Duration, now: Instant) -> Self {
        Self::new(period.saturating_sub(age), now)
    }

    /// Whether a reconcile at `now` should fetch.
    pub fn is_due(self, now: Instant) -> bool {
        now >= self.earliest
    }

    /// Returns the time from `now` until the deadline, or zero if that has passed.
    pub fn compute_delay(self, now: Instant) -> Duration {
        self.deadline.saturating_duration_since(now)
    }
}
