//! The priority queue of the requests that wait for one limit.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::limit::{Limit, Priority};

/// The retries of rejected requests are staggered up to this far in the future.
const MAX_RETRY_STAGGER: Duration = Duration::from_secs(300);

pub(super) struct WaitQueue<L> {
    state: Mutex<QueueState<L>>,
    /// Indexed by priority. tokio's mutex is FIFO, so its holder is the head of that queue.
    head_locks: [tokio::sync::Mutex<()>; 2],
    state_changed: Notify,
}

/// The arrays are indexed by priority.
struct QueueState<L> {
    limit: L,
    waiter_counts: [u32; 2],
    /// The retry time that the last rejected request was given.
    last_retry_times: [Option<Instant>; 2],
}

impl<L: Limit> WaitQueue<L> {
    fn new(limit: L) -> Self {
        let state = QueueState { limit, waiter_counts: [0; 2], last_retry_times: [None; 2] };
        Self { state: state.into(), head_locks: Default::default(), state_changed: Notify::new() }
    }

    /// Waits until the limit admits a request of `priority`. If that takes, or is expected to take,
    /// longer than [`Limit::max_queue_wait`], returns the delay before a retry.
    pub async fn admit_request(&self, priority: Priority) -> Result<(), Duration> {
        let max_queue_wait = L::max_queue_wait(priority);
        {
            let mut state = self.state.lock();
            let now = Instant::now();
            if state.count_waiters_ahead(priority) == 0 && state.try_admit(priority, now).is_ok() {
                return Ok(());
            }
            if state.estimate_wait(priority, now) > max_queue_wait {
                return Err(state.schedule_retry(priority, now));
            }
            state.waiter_counts[priority as usize] += 1;
        }
        let guard = WaiterGuard { queue: self, priority };
        let result = timeout(max_queue_wait, self.wait_until_admitted(priority)).await;
        drop(guard);
        result.map_err(|_| self.state.lock().schedule_retry(priority, Instant::now()))
    }

    /// Applies `update` to the limit, and makes the waiters check it again.
    pub fn update_limit(&self, update: impl FnOnce(&mut L)) {
        update(&mut self.state.lock().limit);
        self.state_changed.notify_waiters();
    }

    async fn wait_until_admitted(&self, priority: Priority) {
        let _head_lock = self.head_locks[priority as usize].lock().await;
        loop {
            let state_changed = self.state_changed.notified();
            let Err(delay) = self.state.lock().try_admit(priority, Instant::now()) else { return };
            let _ = timeout(delay, state_changed).await;
        }
    }
}

impl<L: Limit> QueueState<L> {
    /// Admits a request now, or returns the delay before the next attempt.
    fn try_admit(&mut self, priority: Priority, now: Instant) -> Result<(), Duration> {
        if priority == Priority::Low && self.count_waiters_ahead(Priority::High) > 0 {
            return Err(L::max_queue_wait(priority));
        }
        let delay = self.limit.compute_delay(priority, now);
        if !delay.is_zero() {
            return Err(delay);
        }
        self.limit.record_request(now);
        Ok(())
    }

    /// Counts the waiters of `priority` or higher.
    fn count_waiters_ahead(&self, priority: Priority) -> u32 {
        self.waiter_counts.iter().take(priority as usize + 1).sum()
    }

    fn estimate_wait(&self, priority: Priority, now: Instant) -> Duration {
        self.limit.compute_delay(priority, now)
            + self.limit.request_interval() * self.count_waiters_ahead(priority)
    }

    /// Returns the retry delay of a rejected request. Each retry is scheduled one request interval
    /// after the previous one, so that the retries arrive at the limit's rate.
    fn schedule_retry(&mut self, priority: Priority, now: Instant) -> Duration {
        let interval = self.limit.request_interval();
        let earliest = now + self.estimate_wait(priority, now).max(interval);
        let last_retry_time = &mut self.last_retry_times[priority as usize];
        let staggered = last_retry_time.map_or(now, |time| time + interval);
        let retry_time = staggered.min(now + MAX_RETRY_STAGGER).max(earliest);
        *last_retry_time = Some(retry_time);
        retry_time - now
    }
}

/// Removes a waiter from the count when it is dropped, which includes cancellation.
struct WaiterGuard<'a, L> {
    queue: &'a WaitQueue<L>,
    priority: Priority,
}

impl<L> Drop for WaiterGuard<'_, L> {
    fn drop(&mut self) {
        self.queue.state.lock().waiter_counts[self.priority as usize] -= 1;
        self.queue.state_changed.notify_waiters();
    }
}

/// Wait queues by key. Unreferenced queues with an idle limit are evicted before the map grows.
pub(super) struct WaitQueueMap<K, L>(Mutex<HashMap<K, Arc<WaitQueue<L>>>>);

impl<K, L> Default for WaitQueueMap<K, L> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, L: Limit> WaitQueueMap<K, L> {
    pub fn get_or_insert_with(
        &self,
        key: K,
        create_limit: impl FnOnce() -> L,
    ) -> Arc<WaitQueue<L>> {
        let mut queues = self.0.lock();
        if queues.len() == queues.capacity() && !queues.contains_key(&key) {
            let now = Instant::now();
            queues.retain(|_, queue| {
                Arc::strong_count(queue) > 1 || !queue.state.lock().limit.is_idle(now)
            });
        }
        Arc::clone(queues.entry(key).or_insert_with(|| Arc::new(WaitQueue::new(create_limit()))))
    }
}
