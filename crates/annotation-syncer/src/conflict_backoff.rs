//! Backs off when another client keeps reverting the syncer's writes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use armature_api::{Problem, Reason};
use armature_k8s_client::ObjectKey;
use parking_lot::Mutex;

/// No ordinary sequence of edits and undos needs this many consecutive writes of the same values.
const MAX_UNDELAYED_WRITES: u32 = 10;
const FIRST_DELAY: Duration = Duration::from_secs(5);
const MAX_DELAY: Duration = Duration::from_secs(1800);
/// The write count resets if no write is needed for this long after the backoff expires.
const RESET_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct ConflictBackoff(Mutex<HashMap<ObjectKey, WriteHistory>>);

struct WriteHistory {
    desired_hash: u64,
    write_count: u32,
    next_write_at: Instant,
}

impl ConflictBackoff {
    /// Returns how long the next write of the values with `desired_hash` has to wait.
    pub fn get_delay(&self, key: &ObjectKey, desired_hash: u64, now: Instant) -> Option<Duration> {
        let next_write_at = self
            .0
            .lock()
            .get(key)
            .filter(|history| history.desired_hash == desired_hash)?
            .next_write_at;
        (next_write_at > now).then(|| next_write_at - now)
    }

    pub fn record_write(&self, key: &ObjectKey, desired_hash: u64, now: Instant) {
        let mut histories = self.0.lock();
        let previous = histories.get(key).filter(|history| {
            history.desired_hash == desired_hash && now < history.next_write_at + RESET_INTERVAL
        });
        let write_count = previous.map_or(1, |history| history.write_count.saturating_add(1));
        let delay =
            write_count.checked_sub(MAX_UNDELAYED_WRITES).map_or(Duration::ZERO, |excess| {
                FIRST_DELAY.saturating_mul(2u32.saturating_pow(excess)).min(MAX_DELAY)
            });
        histories.insert(
            key.clone(),
            WriteHistory { desired_hash, write_count, next_write_at: now + delay },
        );
    }

    pub fn remove(&self, key: &ObjectKey) {
        self.0.lock().remove(key);
    }
}

/// The message has no count or delay, which would cost a status write and an event on every retry.
pub fn describe_conflict(object: impl std::fmt::Display) -> Problem {
    let message = format!(
        "Another client has reverted Armature's annotations or labels on {object} at least {MAX_UNDELAYED_WRITES} times, \
         so each retry waits longer, up to {} minutes. Configure that client to ignore these keys",
        MAX_DELAY.as_secs() / 60
    );
    Problem::warning(Reason::Contested, message)
}

#[cfg(test)]
mod tests {
    use armature_k8s_client::ApiKind;

    use super::*;

    #[test]
    fn repeated_writes_back_off_and_new_values_are_not_delayed() {
        let (histories, key) = (ConflictBackoff::default(), ApiKind::secrets().key("a", "b"));
        let (start, mut write_count) = (Instant::now(), 0);
        let mut now = start;
        while now < start + Duration::from_secs(24 * 3600) {
            histories.record_write(&key, 1, now);
            assert_eq!(histories.get_delay(&key, 2, now), None);
            now += histories.get_delay(&key, 1, now).unwrap_or(Duration::from_millis(10));
            write_count += 1;
        }
        assert_eq!(write_count, 65);
        histories.record_write(&key, 1, now + RESET_INTERVAL);
        assert_eq!(histories.get_delay(&key, 1, now + RESET_INTERVAL), None);
    }
}
