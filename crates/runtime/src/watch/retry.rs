//! The delay before a watch is restarted.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// The jitter adds up to 100% to each delay. The first delays are short because a new CRD is not
/// served for its first moments.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_delay(Duration::from_millis(2500))
    .with_max_times(8)
    .with_jitter();

/// Sleeps before restarting a watch after `failure_count` consecutive failures, which may be 0.
pub(super) async fn sleep_before_retry(failure_count: usize) {
    tokio::time::sleep(compute_retry_delay(failure_count)).await;
}

fn compute_retry_delay(failure_count: usize) -> Duration {
    // The last of the delays is at the maximum, and repeats.
    BACKOFF.build().take(failure_count.saturating_add(1)).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_delay_doubles_up_to_five_seconds() {
        for (failure_count, min_millis) in [(0, 25), (1, 50), (6, 1600), (7, 2500), (1000, 2500)] {
            let millis = compute_retry_delay(failure_count).as_millis();
            assert!(
                (min_millis - 1..=2 * min_millis).contains(&millis),
                "{failure_count}: {millis}"
            );
        }
    }
}
