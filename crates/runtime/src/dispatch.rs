//! Starts the watches and the Lease renewal, and runs a reconcile for each dequeued object.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use armature_api::{Reason, RetryClass};
use armature_k8s_client::ObjectKey;
use futures::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until, timeout};
use tracing::{Instrument, debug, error, info_span, warn};

use crate::context::ReconcileContext;
use crate::context::events::EventType;
use crate::controller::Controller;
use crate::error::Error;
use crate::manager::Manager;
use crate::metrics::Outcome;
use crate::process::release_free_memory;
use crate::queue::Priority;
use crate::requeue::Requeue;
use crate::scheduler::WorkItem;
use crate::shards::renewal::renew_lease;
use crate::watch::crds::watch_crds;
use crate::watch::objects::add_kind;

/// How long running reconciles may take after SIGTERM. Kubernetes allows 30 seconds by default.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the release of the shards may take after that.
const LEASE_RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

/// Free memory is released after the initial lists and after this many reconciles, once the
/// dispatcher has been idle for [`IDLE_TRIM_DELAY`].
const RECONCILES_PER_TRIM: usize = 64;
const IDLE_TRIM_DELAY: Duration = Duration::from_secs(1);

/// Runs `controller` until the process shuts down.
pub async fn run_controller<C: Controller>(manager: &Manager, controller: C) {
    let controller = Arc::new(controller);
    let handler = controller.clone();
    manager.set_watch_event_handler(Box::new(move |key, object| {
        handler.handle_watch_event(key, object)
    }));
    let process = manager.process();
    let lease_task = tokio::spawn(renew_lease(manager.clone()));
    // A replica that knows its shards caches its objects from the lists, and needs no GET for them.
    let has_joined = || manager.lock_scheduler().lease().has_been_renewed();
    process.shutdown.run_until_cancelled(wait_until(manager, has_joined)).await;
    for watch in controller.list_builtin_watches() {
        add_kind(manager, &watch.kind, true, watch.label_selector.as_deref());
    }
    tokio::spawn(watch_crds(manager.clone(), controller.clone()));

    let mut dispatcher = Dispatcher::new(manager, controller);
    let dispatch = async {
        wait_until(manager, || manager.lock_watches().have_all_started()).await;
        process.readiness.set_ready(true);
        dispatcher.run().await;
    };
    process.shutdown.run_until_cancelled(dispatch).await;
    process.readiness.set_ready(false);
    if timeout(DRAIN_TIMEOUT, dispatcher.tasks.join_all()).await.is_err() {
        warn!("reconciles were cancelled after {DRAIN_TIMEOUT:?}; the next replica resumes them");
    }
    if timeout(LEASE_RELEASE_TIMEOUT, lease_task).await.is_err() {
        warn!("the shards were not released; other replicas acquire them when the Lease expires");
    }
}

async fn wait_until(manager: &Manager, condition: impl Fn() -> bool) {
    while !condition() {
        manager.wait_for_notification().await;
    }
}

struct Dispatcher<'a, C> {
    manager: &'a Manager,
    controller: Arc<C>,
    /// The running reconciles. Each returns its priority.
    tasks: JoinSet<Priority>,
    max_concurrency: usize,
    low_priority_count: usize,
    reconciles_since_trim: usize,
}

impl<'a, C: Controller> Dispatcher<'a, C> {
    fn new(manager: &'a Manager, controller: Arc<C>) -> Self {
        let configured_concurrency = manager.config().args.max_concurrent_reconciles;
        Self {
            manager,
            controller,
            tasks: JoinSet::new(),
            max_concurrency: configured_concurrency.map_or(C::CONCURRENCY, usize::from),
            low_priority_count: 0,
            reconciles_since_trim: RECONCILES_PER_TRIM,
        }
    }

    async fn run(&mut self) {
        loop {
            let deadline = self.start_reconciles();
            let should_trim =
                self.reconciles_since_trim >= RECONCILES_PER_TRIM && self.tasks.is_empty();
            tokio::select! {
                () = self.manager.wait_for_notification() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => {}
                () = sleep(IDLE_TRIM_DELAY), if should_trim => {
                    release_free_memory();
                    self.reconciles_since_trim = 0;
                }
                Some(Ok(priority)) = self.tasks.join_next() => {
                    self.low_priority_count -= usize::from(priority == Priority::Low);
                }
            }
        }
    }

    /// Fills the free slots from the queue. Returns the deadline of the queue's next timer.
    fn start_reconciles(&mut self) -> Option<Instant> {
        let manager = self.manager;
        let mut scheduler = manager.lock_scheduler();
        scheduler.fire_timers();
        while self.tasks.len() < self.max_concurrency
            && scheduler.lease().is_valid()
            && let Some(item) = scheduler.start_work(self.get_min_priority())
        {
            self.low_priority_count += usize::from(item.dequeued.priority == Priority::Low);
            self.reconciles_since_trim += 1;
            let span = info_span!("reconcile", object = %item.dequeued.key);
            let reconcile = run_reconcile(manager.clone(), self.controller.clone(), item);
            self.tasks.spawn(reconcile.instrument(span));
        }
        manager.metrics().queue_running.set(self.tasks.len() as i64);
        manager.metrics().queue_depth.set(scheduler.queue().depth() as i64);
        scheduler.queue().next_timer_deadline()
    }

    /// Low-priority work gets at most half of the slots, so that a change never waits behind it.
    fn get_min_priority(&self) -> Priority {
        if self.low_priority_count < self.max_concurrency.div_ceil(2) {
            Priority::Low
        } else {
            Priority::High
        }
    }
}

/// Runs one reconcile, schedules the object's next one, and returns the priority of `item`.
async fn run_reconcile<C: Controller>(
    manager: Manager,
    controller: Arc<C>,
    mut item: WorkItem,
) -> Priority {
    let started_at = Instant::now();
    let mut reconciled_hash = Some(item.options.change_hash());
    let reconcile = async {
        let Some(mut context) = ReconcileContext::load(&manager, &mut item).await? else {
            return Ok(Requeue::OnChange);
        };
        let result = Box::pin(controller.reconcile(&mut context)).await;
        reconciled_hash = context.reconciled_hash();
        if let Some(message) = result.as_ref().err().and_then(Error::get_rejection_message) {
            context
                .publish_event(EventType::Warning, &Reason::KubernetesWriteRejected, message)
                .await;
        }
        result
    };
    let (outcome, requeue) = match AssertUnwindSafe(reconcile).catch_unwind().await {
        Ok(Ok(requeue)) => (Outcome::from_requeue(requeue), requeue),
        Ok(Err(error)) => handle_reconcile_error(&manager, &item.dequeued.key, error).await,
        Err(_panic) => {
            error!("the reconcile panicked, which is a bug; other objects are not affected");
            (Outcome::Error, Requeue::with_backoff(RetryClass::Slow))
        }
    };
    manager.lock_scheduler().finish_work(&item, reconciled_hash, requeue);
    manager.metrics().record_reconcile(&item.dequeued, outcome, started_at.elapsed());
    item.dequeued.priority
}

async fn handle_reconcile_error(
    manager: &Manager,
    key: &ObjectKey,
    error: Error,
) -> (Outcome, Requeue) {
    let retry = Requeue::with_backoff(RetryClass::Fast);
    if matches!(error, Error::Conflict) {
        // This also caches the current version for the retry.
        let is_deleted = matches!(manager.fetch_object(key).await, Ok(None));
        (Outcome::Conflict, if is_deleted { Requeue::OnChange } else { retry })
    } else if error.is_not_found() || matches!(error, Error::ShardLost) {
        debug!(%error, "an object was deleted or the shard was lost during the reconcile");
        (Outcome::Conflict, retry)
    } else {
        warn!(%error, "a call to Kubernetes failed");
        (Outcome::Error, retry)
    }
}
