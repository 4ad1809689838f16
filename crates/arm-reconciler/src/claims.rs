//! The index of claims, with the topics that its changes publish and the credential Secrets in use.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use armature_api::ArmId;
use armature_api::status::Origin;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_plan::claim_entry::{ClaimEntry, UnlocatedEntry};
use armature_plan::claim_index::ClaimIndex;
use armature_runtime::Topic;

/// How long after the removal of a parent's object a 404 for a descendant is expected.
const REMOVAL_MEMORY: Duration = Duration::from_mins(2);

/// Published when a claim on `id`, or under it, is added, removed or changed.
pub fn get_claims_topic(id: &ArmId) -> Topic {
    Topic::new(("claims", id))
}

/// Published when an operation ends on `id`, or on a resource under it.
pub fn get_operations_topic(id: &ArmId) -> Topic {
    Topic::new(("operations", id))
}

/// Published when the last claim that uses the credential `secret` is removed.
pub fn get_secret_unused_topic(secret: &ObjectKey) -> Topic {
    Topic::new(("secret unused", secret))
}

#[derive(Default)]
pub struct Claims {
    index: ClaimIndex<ApiKind>,
    secret_use_counts: HashMap<ObjectKey, usize>,
    /// When the terminating object of each of these parents was removed.
    removal_times: HashMap<ArmId, Instant>,
}

impl Claims {
    pub fn index(&self) -> &ClaimIndex<ApiKind> {
        &self.index
    }

    pub fn is_secret_in_use(&self, secret: &ObjectKey) -> bool {
        self.secret_use_counts.contains_key(secret)
    }

    pub fn set_unlocated(&mut self, key: &ObjectKey, entry: Option<UnlocatedEntry<ApiKind>>) {
        self.index.set_unlocated(key, entry);
    }

    /// Whether the object of an ancestor of `id` has started a deletion, or has just finished one.
    pub fn is_ancestor_deleted(&self, id: &ArmId) -> bool {
        let is_recent = |ancestor: ArmId| {
            self.removal_times.get(&ancestor).is_some_and(|time| time.elapsed() < REMOVAL_MEMORY)
        };
        id.ancestors().any(is_recent)
            || self.index.list_ancestors(id).any(|entry| entry.summary.is_deletion_started)
    }

    /// Returns the objects at or under the id of `old` whose state its change to `new` affects.
    fn list_followers(
        &self,
        old: &ClaimEntry<ApiKind>,
        new: Option<&ClaimEntry<ApiKind>>,
    ) -> Vec<ObjectKey> {
        let affects_all = match new {
            Some(new) => (new.creation_count, &new.moved_to) != (old.creation_count, &old.moved_to),
            None => old.summary.is_deleting && old.summary.origin != Origin::Unmanaged,
        };
        if !affects_all && new.is_some_and(|new| new.has_same_effect(old)) {
            return Vec::new();
        }
        let entries =
            self.index.get_claims(&old.id).iter().chain(self.index.list_descendants(&old.id));
        entries
            .filter(|entry| entry.key != old.key && (affects_all || entry.summary.is_deleting))
            .map(|entry| entry.key.clone())
            .collect()
    }

    /// Sets or removes the entry of `key`. Returns the topics to publish, and the objects to reconcile.
    pub fn replace_entry(
        &mut self,
        key: &ObjectKey,
        mut new: Option<ClaimEntry<ApiKind>>,
    ) -> (Vec<Topic>, Vec<ObjectKey>) {
        if let Some((new, old)) = new.as_mut().zip(self.index.get_entry(key)) {
            new.is_orphaning |= old.is_orphaning && old.uid == new.uid;
        }
        let old = self.index.replace_entry(key, new.clone());
        let (old, new) = (old.as_ref(), new.as_ref());
        let mut topics = Vec::new();
        let followers = old.map_or_default(|old| self.list_followers(old, new));
        if let Some(old) =
            old.filter(|old| new.is_none() && old.summary.is_deleting && !followers.is_empty())
        {
            self.removal_times.retain(|_, time| time.elapsed() < REMOVAL_MEMORY);
            self.removal_times.insert(old.id.clone(), Instant::now());
        }
        if !old.zip(new).is_some_and(|(old, new)| old.has_same_effect(new)) {
            let ids = old.into_iter().chain(new).flat_map(list_id_and_ancestors);
            topics.extend(ids.map(|id| get_claims_topic(&id)));
        }
        if let Some(old) = old.filter(|old| old.operation.is_some())
            && new.is_none_or(|new| new.operation.is_none())
        {
            topics.extend(list_id_and_ancestors(old).map(|id| get_operations_topic(&id)));
        }
        if let Some(secret) = new.and_then(get_secret_key) {
            *self.secret_use_counts.entry(secret).or_default() += 1;
        }
        if let Some(secret) = old.and_then(get_secret_key) {
            match self.secret_use_counts.remove(&secret) {
                Some(count @ 2..) => drop(self.secret_use_counts.insert(secret, count - 1)),
                _ => topics.push(get_secret_unused_topic(&secret)),
            }
        }
        (topics, followers)
    }
}

fn list_id_and_ancestors(entry: &ClaimEntry<ApiKind>) -> impl Iterator<Item = ArmId> {
    entry.id.ancestors().chain([entry.id.clone()])
}

fn get_secret_key(entry: &ClaimEntry<ApiKind>) -> Option<ObjectKey> {
    Some(ApiKind::secrets().key(entry.key.namespace(), entry.credential.secret_name()?))
}
