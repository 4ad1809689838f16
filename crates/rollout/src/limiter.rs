//! The limit on concurrent rollouts.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use jiff::{SignedDuration, Timestamp};

use crate::Workload;

/// The running rollouts, and the workloads that wait for one to end. It is rebuilt from the
/// workloads' records.
#[derive(Debug)]
pub struct RolloutLimiter<K> {
    limit: usize,
    timeout: SignedDuration,
    running: HashMap<K, RunningRollout>,
    waiting_queue: VecDeque<K>,
}

#[derive(Debug)]
struct RunningRollout {
    /// A copy of the workload from before this generation says nothing about the rollout.
    generation: i64,
    expires_at: Timestamp,
}

impl<K: Clone + Eq + Hash> RolloutLimiter<K> {
    /// A rollout that is not done after `timeout` stops counting, so that it cannot block all others.
    pub fn new(limit: usize, timeout: SignedDuration) -> Self {
        Self { limit, timeout, running: HashMap::new(), waiting_queue: VecDeque::new() }
    }

    /// Records whether `workload` is rolling, from a watch event.
    pub fn update_workload(&mut self, key: &K, workload: &Workload) {
        let generation = workload.object.metadata.generation;
        if self.running.get(key).is_none_or(|rollout| rollout.generation <= generation) {
            match workload.get_rollout_start() {
                Some(since) => self.mark_running(key, generation, since),
                None => drop(self.running.remove(key)),
            }
        }
    }

    /// Removes the workload from the running rollouts and from the queue.
    pub fn remove(&mut self, key: &K) {
        self.running.remove(key);
        self.waiting_queue.retain(|waiting| waiting != key);
    }

    /// Counts the workload's next generation as running, or queues it and returns when the first
    /// running rollout times out. A workload that is rolling already is admitted, so that the fix
    /// for a bad change never waits.
    pub fn try_acquire(
        &mut self,
        key: &K,
        workload: &Workload,
        now: Timestamp,
    ) -> Result<(), Timestamp> {
        self.remove_expired(now);
        self.waiting_queue.retain(|waiting| waiting != key);
        if self.running.len() >= self.limit && !self.running.contains_key(key) {
            self.waiting_queue.push_back(key.clone());
            return Err(self
                .running
                .values()
                .map(|rollout| rollout.expires_at)
                .min()
                .unwrap_or(Timestamp::MAX));
        }
        self.mark_running(key, workload.object.metadata.generation + 1, now);
        Ok(())
    }

    /// Dequeues the next workload if the limit allows. It may no longer need a rollout, so call
    /// this again after its reconcile.
    pub fn pop_next_waiting(&mut self, now: Timestamp) -> Option<K> {
        self.remove_expired(now);
        self.waiting_queue.pop_front_if(|_| self.running.len() < self.limit)
    }

    fn remove_expired(&mut self, now: Timestamp) {
        self.running.retain(|_, rollout| rollout.expires_at > now);
    }

    fn mark_running(&mut self, key: &K, generation: i64, since: Timestamp) {
        let expires_at = since.saturating_add(self.timeout).unwrap_or(Timestamp::MAX);
        self.running.insert(key.clone(), RunningRollout { generation, expires_at });
    }
}
