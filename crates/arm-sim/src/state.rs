//! The state that the server thread and [`Sim`](crate::Sim) share, behind one mutex.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use crate::{
    Cloud, Error, Match, Request,
    cloud::OperationFailure,
    entra::TokenService,
    faults::FaultRegistry,
    log::{LogCursor, RequestLog},
    throttle::RateLimiter,
};

#[derive(Default)]
pub struct State {
    pub cloud: Cloud,
    pub entra: TokenService,
    pub faults: FaultRegistry,
    pub rate_limiter: RateLimiter,
    pub log: RequestLog,
}

impl State {
    /// Deactivates `fault` and completes its held operations, with `failure` if there is one.
    pub fn clear_fault(&mut self, fault: u64, failure: Option<&OperationFailure>) {
        self.faults.remove(fault);
        self.cloud.release_operations(fault, failure);
    }

    pub fn clear_faults(&mut self) {
        self.faults.list_active().into_iter().for_each(|fault| self.clear_fault(fault, None));
    }
}

#[derive(Default)]
pub struct SharedState {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

impl SharedState {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Applies `update` to the state and notifies all waiters.
    pub fn update<T>(&self, update: impl FnOnce(&mut State) -> T) -> T {
        let result = update(&mut self.state.lock());
        self.changes.send_replace(());
        result
    }

    /// Calls `probe` immediately and after each update, until it returns `Some`.
    pub async fn wait_until_some<T>(&self, mut probe: impl FnMut() -> Option<T>) -> T {
        let mut changes = self.changes.subscribe();
        loop {
            if let Some(value) = probe() {
                return value;
            }
            // Cannot fail, because `self` owns the sender.
            let _ = changes.changed().await;
        }
    }

    /// Like [`Self::wait_until_some`], but fails after `settings.wait_seconds`. The error names
    /// `description` and lists the most recent requests.
    pub async fn wait_with_timeout<T>(
        &self,
        description: &str,
        probe: impl FnMut() -> Option<T>,
    ) -> Result<T, Error> {
        let timeout = Duration::from_secs(self.lock().cloud.settings.wait_seconds.into());
        let result = tokio::time::timeout(timeout, self.wait_until_some(probe)).await;
        result.map_err(|_| Error::TimedOut {
            what: description.into(),
            recent: self.lock().log.format_recent(20),
        })
    }

    /// Waits for the first matching request to end. It may have ended before this call.
    pub async fn wait_for_request(&self, matcher: &Match) -> Result<Request, Error> {
        let mut cursor = LogCursor::default();
        let probe =
            || self.lock().log.find_newly_ended(matcher, &mut cursor).first().copied().cloned();
        self.wait_with_timeout(&format!("a request matching {matcher}"), probe).await
    }

    /// Completes each long-running operation at its deadline, even if no client polls it.
    pub async fn run_operation_timer(&self) {
        loop {
            let deadline = self.wait_until_some(|| self.lock().cloud.next_deadline()).await;
            let earlier_deadline = self.wait_until_some(|| {
                self.lock().cloud.next_deadline().filter(|next| *next < deadline)
            });
            let _ = tokio::time::timeout_at(deadline.into(), earlier_deadline).await;
            self.update(|state| state.cloud.complete_due_operations(Instant::now()));
        }
    }
}
