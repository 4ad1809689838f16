//! What one replica knows about each watched object.

use std::collections::HashMap;

use armature_api::{ConditionType, Object};
use armature_k8s_client::ObjectKey;

use crate::backoff::FailureCounts;
use crate::enqueue_options::EnqueueOptions;
use crate::local_hash::compute_local_hash;
use crate::requeue::Requeue;

/// Returns `metadata.resourceVersion` as a number, or 0 if it is not one.
pub(crate) fn parse_resource_version(object: &Object) -> u64 {
    object.metadata.resource_version.parse().unwrap_or_default()
}

/// Whether [`CacheEntry::update`] stores the object's JSON.
#[derive(Clone, Copy)]
pub(crate) enum JsonRetention {
    /// This replica does not reconcile the object.
    Never,
    /// The object is neither queued nor running. If it is also ready and unchanged, one GET at its
    /// next resync costs less than an hour of memory.
    UnlessReadyAndUnchanged,
    /// The object is queued or running.
    Always,
}

#[derive(Default)]
pub(crate) struct CacheEntry {
    resource_version: u64,
    uid_hash: u64,
    /// `None` if the controller does not reconcile the object.
    options: Option<EnqueueOptions>,
    /// JSON takes a tenth of the memory of a decoded object.
    json: Option<Box<str>>,
    /// The status of `Ready`, if the object has that condition.
    is_ready: Option<bool>,
    /// Set when a list starts, and cleared when a version of the object arrives.
    is_unconfirmed: bool,
    failure_counts: FailureCounts,
    /// Whether this replica has scheduled a resync since it acquired the object's shard.
    has_scheduled_resync: bool,
    last_event_hash: u64,
}

impl CacheEntry {
    /// Stores a new version. Returns whether its UID, its relevant fields or its shard key changed.
    pub fn update(
        &mut self,
        object: &Object,
        options: Option<EnqueueOptions>,
        retention: JsonRetention,
    ) -> bool {
        let uid_hash = compute_local_hash(&object.metadata.uid);
        let get_hashes = |options: EnqueueOptions| (options.change_hash(), options.shard_hash());
        let has_changed =
            self.uid_hash != uid_hash || self.options.map(get_hashes) != options.map(get_hashes);
        self.resource_version = parse_resource_version(object);
        self.uid_hash = uid_hash;
        self.options = options;
        self.is_ready = object.condition(ConditionType::Ready).map(|ready| ready.is_true());
        self.is_unconfirmed = false;
        let should_store_json = match retention {
            JsonRetention::Never => false,
            JsonRetention::UnlessReadyAndUnchanged => has_changed || self.is_ready != Some(true),
            JsonRetention::Always => true,
        };
        self.json = should_store_json
            .then(|| serde_json::to_string(object).ok())
            .flatten()
            .map(String::into_boxed_str);
        has_changed
    }

    pub fn resource_version(&self) -> u64 {
        self.resource_version
    }

    pub fn has_uid(&self, uid: &str) -> bool {
        self.uid_hash == compute_local_hash(uid)
    }

    pub fn options(&self) -> Option<EnqueueOptions> {
        self.options
    }

    pub fn json(&self) -> Option<&str> {
        self.json.as_deref()
    }

    pub fn is_ready(&self) -> Option<bool> {
        self.is_ready
    }

    pub fn is_unconfirmed(&self) -> bool {
        self.is_unconfirmed
    }

    pub fn failure_counts(&self) -> FailureCounts {
        self.failure_counts
    }

    pub fn reset_failure_counts(&mut self) {
        self.failure_counts = FailureCounts::default();
    }

    /// Updates the failure counts after a reconcile that returned `requeue`. A failure does not count
    /// if the object `has_changed` in the meantime.
    pub fn update_failure_counts(&mut self, requeue: Requeue, has_changed: bool) {
        match requeue {
            Requeue::Backoff(retry_class, _) if !has_changed => {
                self.failure_counts.increment(retry_class);
            }
            Requeue::After(_) => {}
            _ => self.reset_failure_counts(),
        }
    }

    pub fn evict_json_if_ready(&mut self) {
        if self.is_ready == Some(true) {
            self.json = None;
        }
    }

    /// Records that a resync is scheduled. Returns whether one was scheduled before.
    pub fn mark_resync_scheduled(&mut self) -> bool {
        std::mem::replace(&mut self.has_scheduled_resync, true)
    }

    /// Drops the state that only the replica that reconciles the object needs.
    pub fn clear_reconcile_state(&mut self) {
        self.json = None;
        self.has_scheduled_resync = false;
    }

    /// Records the object's latest event. Returns whether it repeats the previous one.
    pub fn record_event(&mut self, event_hash: u64) -> bool {
        std::mem::replace(&mut self.last_event_hash, event_hash) == event_hash
    }
}

/// An entry for every watched object, in any shard.
#[derive(Default)]
pub(crate) struct ObjectCache {
    entries: HashMap<ObjectKey, CacheEntry>,
}

impl ObjectCache {
    pub fn get(&self, key: &ObjectKey) -> Option<&CacheEntry> {
        self.entries.get(key)
    }

    pub fn get_mut(&mut self, key: &ObjectKey) -> Option<&mut CacheEntry> {
        self.entries.get_mut(key)
    }

    /// Also returns the cache's own copy of `key`, whose allocation the queue can share.
    pub fn get_with_key(&self, key: &ObjectKey) -> Option<(&ObjectKey, &CacheEntry)> {
        self.entries.get_key_value(key)
    }

    /// Returns the cache's own copy of `key`, and its entry, which is created if it is absent.
    pub fn get_or_insert(&mut self, key: &ObjectKey) -> (ObjectKey, &mut CacheEntry) {
        let entry = self.entries.entry(key.clone());
        (entry.key().clone(), entry.or_default())
    }

    pub fn get_options(&self, key: &ObjectKey) -> Option<EnqueueOptions> {
        self.entries.get(key)?.options
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.entries.remove(key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectKey, &CacheEntry)> {
        self.entries.iter()
    }

    pub fn list_keys(&self, filter: impl Fn(&ObjectKey, &CacheEntry) -> bool) -> Vec<ObjectKey> {
        self.iter().filter(|(key, entry)| filter(key, entry)).map(|(key, _)| key.clone()).collect()
    }

    /// Marks the entries whose keys match `filter`, before those objects are listed again.
    pub fn mark_unconfirmed(&mut self, filter: impl Fn(&ObjectKey) -> bool) {
        for (_, entry) in self.entries.iter_mut().filter(|(key, _)| filter(key)) {
            entry.is_unconfirmed = true;
        }
    }
}
