//! Decides which objects are reconciled, and when.
//!
//! Each operation here changes the cache, the queue, the subscriptions and the shard lease together.

use std::time::{Duration, Instant};

use armature_api::Object;
use armature_k8s_client::{ApiKind, ObjectKey};

use crate::backoff::{MAX_DELAY, compute_resync_delay};
use crate::cache::{JsonRetention, ObjectCache};
use crate::enqueue_options::EnqueueOptions;
use crate::queue::{Dequeued, Priority, WorkQueue};
use crate::requeue::Requeue;
use crate::shards::lease::ShardLease;
use crate::shards::set::ShardSet;
use crate::subscriptions::Subscriptions;
use crate::topic::Topic;

/// With a shorter sync period the JSON stays cached: a GET for each resync would load the API server.
const MIN_PERIOD_FOR_EVICTION: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Scheduler {
    cache: ObjectCache,
    queue: WorkQueue,
    subscriptions: Subscriptions,
    lease: ShardLease,
}

/// A reconcile that has started. It must be passed to [`Scheduler::finish_work`].
pub(crate) struct WorkItem {
    pub dequeued: Dequeued,
    pub options: EnqueueOptions,
    /// The cached object, or `None` if it has to be read from the API server.
    pub json: Option<Box<str>>,
    pub failure_count: u32,
}

impl Scheduler {
    pub fn cache(&self) -> &ObjectCache {
        &self.cache
    }

    pub fn queue(&self) -> &WorkQueue {
        &self.queue
    }

    pub fn lease(&self) -> &ShardLease {
        &self.lease
    }

    pub fn subscriptions_mut(&mut self) -> &mut Subscriptions {
        &mut self.subscriptions
    }

    /// Caches a new version of an object. Returns whether the caller has to enqueue it.
    pub fn upsert_object(
        &mut self,
        key: &ObjectKey,
        object: &Object,
        options: Option<EnqueueOptions>,
    ) -> bool {
        let (key, entry) = self.cache.get_or_insert(key);
        let Some(active_options) = options.filter(|options| self.lease.is_active(options)) else {
            entry.update(object, options, JsonRetention::Never);
            self.cancel_work(&key);
            return false;
        };
        let retention = if self.queue.has_work(&key) {
            JsonRetention::Always
        } else {
            JsonRetention::UnlessReadyAndUnchanged
        };
        // A change during a reconcile may be its own write, so `finish_work` decides about that.
        let needs_reconcile =
            entry.update(object, options, retention) && !self.queue.is_running(&key);
        if needs_reconcile {
            entry.reset_failure_counts();
        }
        self.queue.set_group(&key, active_options.serialization_group());
        needs_reconcile
    }

    pub fn remove_object(&mut self, key: &ObjectKey) {
        self.cache.remove(key);
        self.cancel_work(key);
    }

    /// Starts a list of the objects that match `filter`. Those that it omits stay unconfirmed.
    pub fn begin_list(&mut self, filter: impl Fn(&ObjectKey) -> bool) {
        self.cache.mark_unconfirmed(filter);
    }

    /// Records the object's latest event. Returns whether it repeats the previous one.
    pub fn record_event(&mut self, key: &ObjectKey, event_hash: u64) -> bool {
        self.cache.get_mut(key).is_some_and(|entry| entry.record_event(event_hash))
    }

    /// Enqueues an object, if the controller reconciles it and its shard is active.
    pub fn enqueue(&mut self, key: &ObjectKey, priority: Priority) {
        let Some((key, entry)) = self.cache.get_with_key(key) else { return };
        if let Some(options) = entry.options().filter(|options| self.lease.is_active(options)) {
            self.queue.set_group(key, options.serialization_group());
            self.queue.push(key, priority, Instant::now());
        }
    }

    /// Enqueues an object that a list or a shard takeover brought, and that may be unchanged.
    pub fn enqueue_initial(&mut self, key: &ObjectKey) {
        let is_up_to_date =
            self.cache.get_options(key).is_some_and(|options| options.is_up_to_date());
        self.enqueue(key, if is_up_to_date { Priority::Low } else { Priority::High });
    }

    /// Enqueues the objects whose requeue delay has elapsed.
    pub fn fire_timers(&mut self) {
        self.queue.fire_timers(Instant::now());
    }

    /// Enqueues the subscribers of `topic` that have not seen `resource_version`.
    pub fn publish(&mut self, topic: Topic, resource_version: u64) {
        for key in self.subscriptions.publish(topic, resource_version) {
            self.enqueue(&key, Priority::High);
        }
    }

    /// Enqueues, with low priority, the subscribers of every object of `kind`.
    pub fn publish_kind(&mut self, kind: &ApiKind) {
        for key in self.subscriptions.publish_kind(kind) {
            self.enqueue(&key, Priority::Low);
        }
    }

    /// See [`ShardLease::detect_eviction`]. [`Self::release_shards`] must follow under the same lock.
    pub fn detect_eviction(&mut self, recorded: ShardSet) -> bool {
        self.lease.detect_eviction(recorded)
    }

    /// Gives up the shards outside `owned`, and starts no more reconciles outside `retained`.
    pub fn release_shards(&mut self, owned: ShardSet, retained: ShardSet) {
        self.lease.restrict(owned);
        self.set_active_shards(self.lease.owned_shards() & retained);
    }

    /// Takes the `owned` shards until `valid_until`, and starts reconciles in those `retained`.
    pub fn acquire_shards(
        &mut self,
        owned: ShardSet,
        retained: ShardSet,
        valid_until: Option<Instant>,
    ) {
        self.lease.renew(owned, valid_until);
        self.set_active_shards(retained);
    }

    fn set_active_shards(&mut self, active: ShardSet) {
        let previous = self.lease.replace_active_shards(active);
        if previous == active {
            return;
        }
        let moved: Vec<_> = self
            .cache
            .iter()
            .filter_map(|(key, entry)| Some((key, entry.options()?)))
            .filter(|(_, options)| previous.contains(options) != active.contains(options))
            .map(|(key, options)| (key.clone(), options))
            .collect();
        for (key, options) in moved {
            if active.contains(&options) {
                self.enqueue_initial(&key);
            } else {
                self.cancel_work(&key);
            }
        }
    }

    /// Starts the next reconcile that has at least `min_priority`.
    pub fn start_work(&mut self, min_priority: Priority) -> Option<WorkItem> {
        loop {
            let dequeued = self.queue.start_next(min_priority, Instant::now())?;
            if let Some(entry) = self.cache.get(&dequeued.key)
                && let Some(options) = entry.options()
            {
                self.subscriptions.begin_reconcile(&dequeued.key);
                self.lease.begin_reconcile(&options);
                let json = entry.json().map(Box::from);
                let failure_count = entry.failure_counts().total();
                return Some(WorkItem { dequeued, options, json, failure_count });
            }
            self.queue.finish(&dequeued);
        }
    }

    /// Ends a reconcile, and schedules the object's next one.
    ///
    /// `reconciled_hash` is the change hash of the version that the reconcile acted on, after its own
    /// writes, or `None` if it missed a change.
    pub fn finish_work(&mut self, item: &WorkItem, reconciled_hash: Option<u64>, requeue: Requeue) {
        let key = &item.dequeued.key;
        self.lease.end_reconcile(&item.options);
        self.queue.finish(&item.dequeued);
        let have_inputs_changed = self.subscriptions.end_reconcile(key);
        let active_entry = self
            .cache
            .get_mut(key)
            .filter(|entry| entry.options().is_some_and(|options| self.lease.is_active(&options)));
        let Some(entry) = active_entry else { return self.cancel_work(key) };
        let has_object_changed =
            entry.options().map(|options| options.change_hash()) != reconciled_hash;
        entry.update_failure_counts(requeue, has_object_changed);
        if has_object_changed || have_inputs_changed {
            return self.enqueue(key, Priority::High);
        }
        if is_long_idle(requeue) && !self.queue.has_work(key) {
            entry.evict_json_if_ready();
        }
        let (priority, delay) = match requeue {
            Requeue::OnChange => return,
            Requeue::Resync(period) => {
                let is_after_resync =
                    entry.mark_resync_scheduled() && item.dequeued.priority == Priority::Low;
                (Priority::Low, compute_resync_delay(period, is_after_resync))
            }
            Requeue::After(delay) => (Priority::High, delay),
            Requeue::Backoff(retry_class, min_delay) => {
                let delay = entry.failure_counts().compute_retry_delay(retry_class);
                (item.dequeued.priority, delay.max(min_delay))
            }
        };
        self.queue.push_at(key, priority, Instant::now() + delay.min(MAX_DELAY));
    }

    /// Drops an object's queued work and subscriptions. If it is running, `finish_work` does so later.
    fn cancel_work(&mut self, key: &ObjectKey) {
        if !self.queue.is_running(key) {
            self.queue.remove(key);
            self.subscriptions.remove_subscriber(key);
        }
        if let Some(entry) = self.cache.get_mut(key) {
            entry.clear_reconcile_state();
        }
    }
}

/// Whether the next reconcile is so far off that the object's JSON need not stay cached.
fn is_long_idle(requeue: Requeue) -> bool {
    match requeue {
        Requeue::OnChange => true,
        Requeue::Resync(period) => period >= MIN_PERIOD_FOR_EVICTION,
        Requeue::After(_) | Requeue::Backoff(..) => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_evicted_only_for_a_ready_idle_object() {
        let key = ApiKind::secrets().key("n", "a");
        let mut scheduler = Scheduler::default();
        scheduler.set_active_shards(ShardSet::from_options(&EnqueueOptions::new(&key, 0)));
        let has_json = |scheduler: &Scheduler| scheduler.cache.get(&key).unwrap().json().is_some();
        let has_json_after_upsert = |scheduler: &mut Scheduler, generation: u8, ready: &str| {
            let status = json!({"conditions": [{"type": "Ready", "status": ready, "reason": ""}]});
            let object = Object { status, ..Object::default() };
            scheduler.upsert_object(&key, &object, Some(EnqueueOptions::new(&key, generation)));
            has_json(scheduler)
        };
        let has_json_after_reconcile = |scheduler: &mut Scheduler| {
            scheduler.enqueue(&key, Priority::High);
            let item = scheduler.start_work(Priority::High).unwrap();
            scheduler.finish_work(&item, Some(item.options.change_hash()), Requeue::OnChange);
            has_json(scheduler)
        };
        assert!(has_json_after_upsert(&mut scheduler, 1, "False"));
        assert!(has_json_after_reconcile(&mut scheduler));
        assert!(!has_json_after_upsert(&mut scheduler, 1, "True"));
        assert!(has_json_after_upsert(&mut scheduler, 2, "True"));
        assert!(!has_json_after_reconcile(&mut scheduler));
    }
}
