//! The result of a reconcile.

use std::time::Duration;

use armature_api::RetryClass;

/// When to reconcile an object again, unless it or one of its subscriptions changes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    /// Only after a change.
    OnChange,
    /// Within this period, with low priority.
    Resync(Duration),
    /// After this delay, with high priority. Work is in progress, so the failure count is kept.
    After(Duration),
    /// After the object's backoff for this retry class, and no sooner than the duration.
    Backoff(RetryClass, Duration),
}

impl Requeue {
    /// [`Requeue::Backoff`] with no minimum delay.
    pub fn with_backoff(retry_class: RetryClass) -> Self {
        Self::Backoff(retry_class, Duration::ZERO)
    }

    /// [`Requeue::Resync`] if there is a `sync_period`, and otherwise [`Requeue::OnChange`].
    pub fn from_sync_period(sync_period: Option<Duration>) -> Self {
        sync_period.map_or(Self::OnChange, Self::Resync)
    }
}
