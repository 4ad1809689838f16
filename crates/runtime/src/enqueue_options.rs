//! When an object is enqueued, and on which replica.

use std::hash::Hash;

use armature_api::compute_hash;
use armature_k8s_client::ObjectKey;

use crate::local_hash::compute_local_hash;

/// How the runtime enqueues an object that the controller reconciles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnqueueOptions {
    change_hash: u64,
    /// Must be the same in every release: replicas of two releases run together during an upgrade.
    shard_hash: u64,
    is_serialized: bool,
    is_up_to_date: bool,
}

impl EnqueueOptions {
    /// Enqueues the object whenever the hash of `relevant_fields` changes. Its shard follows from `key`.
    pub fn new(key: &ObjectKey, relevant_fields: impl Hash) -> Self {
        Self {
            change_hash: compute_local_hash(relevant_fields),
            shard_hash: compute_hash(&(&key.kind().kind, key.namespace(), key.name())),
            is_serialized: false,
            is_up_to_date: false,
        }
    }

    /// Puts all objects with the same `shard_key` in one shard, and so on one replica.
    pub fn with_shard_key(self, shard_key: &str) -> Self {
        Self { shard_hash: compute_hash(shard_key), ..self }
    }

    /// Like [`Self::with_shard_key`], and also reconciles those objects one at a time.
    pub fn with_serialization_key(self, serialization_key: &str) -> Self {
        Self { is_serialized: true, ..self.with_shard_key(serialization_key) }
    }

    /// If `is_up_to_date`, the object has no known pending work, so its first reconcile after a
    /// restart or a shard takeover has low priority.
    pub fn with_up_to_date(self, is_up_to_date: bool) -> Self {
        Self { is_up_to_date, ..self }
    }

    pub(crate) fn change_hash(&self) -> u64 {
        self.change_hash
    }

    pub(crate) fn shard_hash(&self) -> u64 {
        self.shard_hash
    }

    /// The id of the group whose objects are reconciled one at a time, if the object is in one.
    pub(crate) fn serialization_group(&self) -> Option<u64> {
        self.is_serialized.then_some(self.shard_hash)
    }

    pub(crate) fn is_up_to_date(&self) -> bool {
        self.is_up_to_date
    }
}

#[cfg(test)]
mod tests {
    use armature_k8s_client::ApiKind;

    use super::*;

    #[test]
    fn shard_hash_covers_exactly_the_kind_namespace_and_name() {
        let key = ApiKind::new("apps", "v1", "Deployment", "deployments").key("n", "a");
        let expected = compute_hash(&["Deployment", "n", "a"]);
        assert_eq!(EnqueueOptions::new(&key, 0).shard_hash(), expected);
    }
}
