//! The interface between a wait queue and the limit that it enforces.

use std::time::Duration;

use tokio::time::Instant;

/// The discriminants are array indexes, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    High,
    Low,
}

pub(super) trait Limit {
    /// Returns the delay until a request of `priority` may be sent, if the state does not change.
    fn compute_delay(&self, priority: Priority, now: Instant) -> Duration;
    /// The interval between requests while there is a queue.
    fn request_interval(&self) -> Duration;
    /// The longest time that a request of `priority` waits in the queue before it is rejected.
    fn max_queue_wait(priority: Priority) -> Duration;
    /// Counts a request that is admitted at `now`.
    fn record_request(&mut self, now: Instant);
    /// Whether a new instance would behave the same, so that this one can be evicted.
    fn is_idle(&self, now: Instant) -> bool;
}
