//! The order in which objects are reconciled.
//!
//! High priority goes before low, namespaces are served round-robin, and the objects of one
//! serialization group run one at a time. The caller passes in the current time.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use armature_k8s_client::ObjectKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// A resync, or the first reconcile of an up-to-date object.
    Low,
    /// A change, or work in progress.
    High,
}

impl Priority {
    /// The value of the `priority` label in metrics.
    pub fn as_metric_label(self) -> &'static str {
        match self {
            Self::Low => "routine",
            Self::High => "urgent",
        }
    }
}

/// A position in a [`FairQueue`]. It is stale once its object has an entry with another id.
struct QueueEntry {
    key: ObjectKey,
    id: u64,
    /// The group that blocked this entry. Its next blocked entry is released when this one is popped.
    blocked_by_group: Option<u64>,
}

/// An object's request for a reconcile.
#[derive(Clone, Copy)]
struct PendingWork {
    entry_id: u64,
    priority: Priority,
    enqueued_at: Instant,
}

/// A timer's deadline, and an id that distinguishes timers with the same deadline.
type TimerKey = (Instant, u64);

#[derive(Default)]
struct ObjectState {
    pending: Option<PendingWork>,
    timer: Option<TimerKey>,
    is_running: bool,
    group_id: Option<u64>,
}

/// A FIFO queue for each namespace, served round-robin.
#[derive(Default)]
struct FairQueue {
    entries_by_namespace: HashMap<String, VecDeque<QueueEntry>>,
    namespace_order: VecDeque<String>,
}

impl FairQueue {
    /// An entry that its group blocked has already waited once, so it goes to the front.
    fn push(&mut self, entry: QueueEntry) {
        let namespace = entry.key.namespace().to_owned();
        let entries = self.entries_by_namespace.entry(namespace.clone()).or_default();
        if entries.is_empty() {
            self.namespace_order.push_back(namespace);
        }
        match entry.blocked_by_group {
            Some(_) => entries.push_front(entry),
            None => entries.push_back(entry),
        }
    }

    fn pop(&mut self) -> Option<QueueEntry> {
        let namespace = self.namespace_order.pop_front()?;
        let entries = self.entries_by_namespace.get_mut(&namespace)?;
        let entry = entries.pop_front();
        if entries.is_empty() {
            self.entries_by_namespace.remove(&namespace);
        } else {
            self.namespace_order.push_back(namespace);
        }
        entry
    }
}

/// Whether an object of the group is running, and the entries that are blocked until it finishes.
#[derive(Default)]
struct SerializationGroup {
    is_running: bool,
    blocked_high: VecDeque<QueueEntry>,
    blocked_low: VecDeque<QueueEntry>,
}

/// An object that counts as running until it is passed to [`WorkQueue::finish`].
pub(crate) struct Dequeued {
    pub key: ObjectKey,
    pub priority: Priority,
    pub wait_time: Duration,
    group_id: Option<u64>,
}

#[derive(Default)]
pub(crate) struct WorkQueue {
    objects: HashMap<ObjectKey, ObjectState>,
    high_priority: FairQueue,
    low_priority: FairQueue,
    timers: BTreeMap<TimerKey, (ObjectKey, Priority)>,
    groups: HashMap<u64, SerializationGroup>,
    /// The last id given to an entry or a timer.
    last_id: u64,
    depth: usize,
}

impl WorkQueue {
    /// The number of objects that wait for a reconcile. Timers do not count.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn is_running(&self, key: &ObjectKey) -> bool {
        self.objects.get(key).is_some_and(|state| state.is_running)
    }

    /// Whether the object is queued or running. A timer does not count.
    pub fn has_work(&self, key: &ObjectKey) -> bool {
        self.objects.get(key).is_some_and(|state| state.is_running || state.pending.is_some())
    }

    pub fn set_group(&mut self, key: &ObjectKey, group_id: Option<u64>) {
        self.objects.entry(key.clone()).or_default().group_id = group_id;
    }

    /// Enqueues the object, or raises its priority. A running object is enqueued when it finishes.
    pub fn push(&mut self, key: &ObjectKey, priority: Priority, now: Instant) {
        let state = self.objects.entry(key.clone()).or_default();
        if state.pending.is_some_and(|pending| pending.priority >= priority) {
            return;
        }
        self.last_id += 1;
        self.depth += usize::from(state.pending.is_none());
        state.pending = Some(PendingWork { entry_id: self.last_id, priority, enqueued_at: now });
        if !state.is_running {
            self.push_entry(key, self.last_id, priority);
        }
    }

    /// Sets the object's timer to `deadline`, replacing any previous timer.
    pub fn push_at(&mut self, key: &ObjectKey, priority: Priority, deadline: Instant) {
        self.last_id += 1;
        let timer = (deadline, self.last_id);
        if let Some(previous) = self.objects.entry(key.clone()).or_default().timer.replace(timer) {
            self.timers.remove(&previous);
        }
        self.timers.insert(timer, (key.clone(), priority));
    }

    pub fn next_timer_deadline(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((deadline, _), _)| *deadline)
    }

    pub fn fire_timers(&mut self, now: Instant) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let (key, priority) = timer.remove();
            self.push(&key, priority, now);
        }
    }

    /// Starts the next object that has at least `min_priority`.
    pub fn start_next(&mut self, min_priority: Priority, now: Instant) -> Option<Dequeued> {
        loop {
            let entry = match self.high_priority.pop() {
                None if min_priority == Priority::Low => self.low_priority.pop(),
                entry => entry,
            }?;
            let blocked_by_group = entry.blocked_by_group;
            let dequeued = self.start_entry(entry, now);
            if let Some(group_id) = blocked_by_group {
                self.release_blocked_entry(group_id);
            }
            if dequeued.is_some() {
                return dequeued;
            }
        }
    }

    /// Starts the object of `entry`, unless the entry is stale or its group blocks it.
    fn start_entry(&mut self, entry: QueueEntry, now: Instant) -> Option<Dequeued> {
        let state = self.objects.get_mut(&entry.key)?;
        let pending = state.pending.filter(|pending| pending.entry_id == entry.id)?;
        if let Some(group_id) = state.group_id {
            let group = self.groups.entry(group_id).or_default();
            if group.is_running {
                match pending.priority {
                    Priority::High => group.blocked_high.push_back(entry),
                    Priority::Low => group.blocked_low.push_back(entry),
                }
                return None;
            }
            group.is_running = true;
        }
        state.pending = None;
        state.is_running = true;
        self.depth -= 1;
        if let Some(timer) = state.timer.take() {
            self.timers.remove(&timer);
        }
        Some(Dequeued {
            key: entry.key,
            priority: pending.priority,
            wait_time: now.saturating_duration_since(pending.enqueued_at),
            group_id: state.group_id,
        })
    }

    pub fn finish(&mut self, dequeued: &Dequeued) {
        if let Some(group_id) = dequeued.group_id {
            self.groups.entry(group_id).or_default().is_running = false;
            self.release_blocked_entry(group_id);
        }
        let Some(state) = self.objects.get_mut(&dequeued.key) else { return };
        state.is_running = false;
        if let Some(pending) = state.pending {
            self.push_entry(&dequeued.key, pending.entry_id, pending.priority);
        }
    }

    /// Removes an object, unless it is running: in that case call it again after [`Self::finish`].
    pub fn remove(&mut self, key: &ObjectKey) {
        if !self.is_running(key)
            && let Some(state) = self.objects.remove(key)
        {
            self.depth -= usize::from(state.pending.is_some());
            if let Some(timer) = state.timer {
                self.timers.remove(&timer);
            }
        }
    }

    fn push_entry(&mut self, key: &ObjectKey, id: u64, priority: Priority) {
        let entry = QueueEntry { key: key.clone(), id, blocked_by_group: None };
        match priority {
            Priority::High => self.high_priority.push(entry),
            Priority::Low => self.low_priority.push(entry),
        }
    }

    /// If no object of the group is running, returns its first blocked entry to the queue.
    ///
    /// Starting that entry directly would let a large group keep a slot from other namespaces, and
    /// let low-priority work overtake high-priority work.
    fn release_blocked_entry(&mut self, group_id: u64) {
        let Some(group) = self.groups.get_mut(&group_id).filter(|group| !group.is_running) else {
            return;
        };
        let blocked_by_group = Some(group_id);
        if let Some(entry) = group.blocked_high.pop_front() {
            self.high_priority.push(QueueEntry { blocked_by_group, ..entry });
        } else if let Some(entry) = group.blocked_low.pop_front() {
            self.low_priority.push(QueueEntry { blocked_by_group, ..entry });
        } else {
            self.groups.remove(&group_id);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use armature_k8s_client::ApiKind;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Priority::{High, Low};
    use super::*;

    fn create_key(namespace: &str, name: &str) -> ObjectKey {
        ApiKind::secrets().key(namespace, name)
    }

    fn start_all(queue: &mut WorkQueue, min_priority: Priority) -> Vec<String> {
        std::iter::from_fn(|| queue.start_next(min_priority, Instant::now()))
            .map(|dequeued| dequeued.key.name().to_owned())
            .collect()
    }

    #[test]
    fn high_priority_goes_first_and_a_burst_does_not_starve_another_namespace() {
        let (mut queue, now) = (WorkQueue::default(), Instant::now());
        queue.push(&create_key("a", "resync"), Low, now);
        queue.push(&create_key("b", "edit"), Low, now);
        for name in ["1", "2", "3"] {
            queue.push(&create_key("a", name), High, now);
        }
        queue.push(&create_key("b", "edit"), High, now);
        assert_eq!(start_all(&mut queue, High), ["1", "edit", "2", "3"]);
        assert_eq!(start_all(&mut queue, Low), ["resync"]);
    }

    #[test]
    fn serialization_group_yields_its_slot_to_high_priority_work_in_another_namespace() {
        for priority in [High, Low] {
            let (mut queue, now) = (WorkQueue::default(), Instant::now());
            for name in ["1", "2", "3"] {
                queue.set_group(&create_key("a", name), Some(1));
                queue.push(&create_key("a", name), priority, now);
            }
            let mut running = queue.start_next(Low, now).unwrap();
            assert!(queue.start_next(Low, now).is_none());
            queue.push(&create_key("b", "edit"), High, now);
            let order = [(); 3].map(|()| {
                queue.finish(&running);
                running = queue.start_next(Low, now).unwrap();
                running.key.name().to_owned()
            });
            assert_eq!(order, ["edit", "2", "3"]);
        }
    }

    #[test]
    fn new_timer_replaces_the_previous_timer() {
        let (mut queue, now) = (WorkQueue::default(), Instant::now());
        queue.push_at(&create_key("a", "x"), High, now);
        queue.push_at(&create_key("a", "x"), High, now + Duration::from_secs(5));
        queue.fire_timers(now + Duration::from_secs(4));
        assert_eq!(queue.depth(), 0);
        queue.fire_timers(now + Duration::from_secs(5));
        assert_eq!(start_all(&mut queue, High), ["x"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_object_or_group_runs_concurrently_and_no_push_is_lost(steps in prop::collection::vec((0..6u8, 0..5u8, 0..3u64), 0..80)) {
            let (mut queue, now) = (WorkQueue::default(), Instant::now());
            let (mut running, mut pending_keys) = (Vec::<Dequeued>::new(), HashSet::new());
            let drain_steps = std::iter::repeat_n([(4, 0, 0), (5, 0, 0)], 12).flatten();
            for (step, name, group) in steps.into_iter().chain(drain_steps) {
                let key = create_key("n", &name.to_string());
                match step {
                    0 | 1 => {
                        queue.push(&key, if step == 0 { Low } else { High }, now);
                        pending_keys.insert(key);
                    }
                    2 => queue.set_group(&key, Some(group).filter(|group| *group > 0)),
                    3 if !queue.is_running(&key) => {
                        queue.remove(&key);
                        pending_keys.remove(&key);
                    }
                    4 => if let Some(next) = queue.start_next(Low, now) {
                        prop_assert!(running.iter().all(|other| other.key != next.key && (next.group_id.is_none() || other.group_id != next.group_id)));
                        prop_assert!(pending_keys.remove(&next.key));
                        running.push(next);
                    },
                    _ => running.pop().iter().for_each(|dequeued| queue.finish(dequeued)),
                }
                prop_assert_eq!(queue.depth(), pending_keys.len());
            }
            prop_assert!(pending_keys.is_empty());
            prop_assert!(queue.start_next(Low, now).is_none() && queue.groups.is_empty());
        }
    }
}
