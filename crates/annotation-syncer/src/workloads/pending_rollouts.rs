//! The workloads with a rollout that has not started, and since when their sources have been
//! changing.

use std::collections::HashMap;

use armature_k8s_client::ObjectKey;
use armature_rollout::DebounceState;
use jiff::Timestamp;
use parking_lot::Mutex;

#[derive(Default)]
pub struct PendingRollouts(Mutex<HashMap<ObjectKey, PendingRollout>>);

struct PendingRollout {
    generation: i64,
    debounce_state: DebounceState,
}

impl PendingRollouts {
    /// `versions_hash` is a hash of the versions that would be rolled out now.
    pub fn update(
        &self,
        key: &ObjectKey,
        generation: i64,
        versions_hash: u64,
        now: Timestamp,
    ) -> DebounceState {
        let mut entries = self.0.lock();
        let debounce_state = DebounceState::update(
            entries.get(key).map(|pending| pending.debounce_state),
            versions_hash,
            now,
        );
        entries.insert(key.clone(), PendingRollout { generation, debounce_state });
        debounce_state
    }

    pub fn remove(&self, key: &ObjectKey) {
        self.0.lock().remove(key);
    }

    /// Removes the entry if `generation` is new, which may be a rollout by any replica. The next
    /// reconcile adds it again if not.
    pub fn remove_if_outdated(&self, key: &ObjectKey, generation: i64) {
        let mut entries = self.0.lock();
        if entries.get(key).is_some_and(|pending| pending.generation != generation) {
            entries.remove(key);
        }
    }

    pub fn list_keys(&self) -> Vec<ObjectKey> {
        self.0.lock().keys().cloned().collect()
    }
}
