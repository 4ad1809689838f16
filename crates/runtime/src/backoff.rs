//! The delays before a retry and before a resync.

use std::time::Duration;

use armature_api::RetryClass;

/// Retry delays vary by this fraction in either direction, which spreads them out.
const JITTER: f64 = 0.2;

/// The longest requeue delay, whatever a server or a setting asks for.
pub(crate) const MAX_DELAY: Duration = Duration::from_secs(30 * 24 * 3600);

/// Returns the delay after `failure_count` consecutive failures of `retry_class`, before jitter.
pub fn compute_backoff(retry_class: RetryClass, failure_count: u32) -> Duration {
    let (initial_delay, factor, max_delay) = match retry_class {
        RetryClass::Fast => (Duration::from_millis(250), 2u32, Duration::from_secs(30)),
        RetryClass::Slow => (Duration::from_secs(1), 2, Duration::from_secs(180)),
        RetryClass::VerySlow => (Duration::from_secs(5), 4, Duration::from_secs(3600)),
    };
    let multiplier = factor.saturating_pow(failure_count.saturating_sub(1));
    initial_delay.saturating_mul(multiplier).min(max_delay)
}

/// The number of consecutive reconciles that ended in a backoff, for each retry class.
///
/// With one shared count, a few fast retries during an outage would make the first slow retry wait
/// for an hour.
#[derive(Clone, Copy, Default)]
pub(crate) struct FailureCounts([u8; 3]);

impl FailureCounts {
    pub fn increment(&mut self, retry_class: RetryClass) {
        let count = &mut self.0[retry_class as usize];
        *count = count.saturating_add(1);
    }

    pub fn total(self) -> u32 {
        self.0.into_iter().map(u32::from).sum()
    }

    /// Returns the delay before the next retry of `retry_class`, with jitter.
    pub fn compute_retry_delay(self, retry_class: RetryClass) -> Duration {
        scale_randomly(self.compute_base_delay(retry_class), 1.0 - JITTER, 1.0 + JITTER)
    }

    fn compute_base_delay(self, retry_class: RetryClass) -> Duration {
        compute_backoff(retry_class, self.0[retry_class as usize].into())
    }
}

/// Returns a random delay of at most `period`, so that drift or a new key is noticed within it.
///
/// The first resync spreads objects that were created or taken over together across the whole
/// period. A later one (`is_after_resync`) keeps them about as far apart.
pub(crate) fn compute_resync_delay(period: Duration, is_after_resync: bool) -> Duration {
    scale_randomly(period, if is_after_resync { 0.85 } else { 0.1 }, 1.0)
}

fn scale_randomly(delay: Duration, min_factor: f64, max_factor: f64) -> Duration {
    delay.min(MAX_DELAY).mul_f64(min_factor + (max_factor - min_factor) * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use armature_api::RetryClass::{Fast, Slow, VerySlow};

    use super::*;

    #[test]
    fn backoff_grows_to_its_maximum() {
        let delays = [1, 2, 3, u32::MAX].map(|count| compute_backoff(Slow, count).as_secs());
        assert_eq!(delays, [1, 2, 4, 180]);
    }

    #[test]
    fn fast_retries_do_not_lengthen_the_first_slow_retry() {
        let mut counts = FailureCounts::default();
        (0..6).for_each(|_| counts.increment(Fast));
        counts.increment(VerySlow);
        let delays = [Fast, VerySlow].map(|class| counts.compute_base_delay(class).as_secs());
        assert_eq!(delays, [8, 5]);
        assert_eq!(counts.total(), 7);
    }

    #[test]
    fn resync_delays_are_spread_over_the_period_and_never_exceed_it() {
        fastrand::seed(1);
        let period = Duration::from_secs(1000);
        let mut histogram = [0; 10];
        for _ in 0..9000 {
            histogram[compute_resync_delay(period, false).as_secs() as usize / 100] += 1;
            assert!((850..1000).contains(&compute_resync_delay(period, true).as_secs()));
        }
        assert!(histogram[1..].iter().all(|count| (900..1100).contains(count)), "{histogram:?}");
    }
}
