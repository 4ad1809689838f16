//! Which objects have claimed which ARM ids.
//!
//! Every replica of the reconciler keeps this index for all objects, and a dry run builds it from
//! its snapshot. Ownership, deletion guards and the ordering of operations all query it.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use armature_api::status::Verb;
use armature_api::{ArmId, ObjectKey};

use crate::claim_entry::{ClaimEntry, UnlocatedEntry};

/// Whether an operation on a sibling counts as a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiblingWrites {
    /// Siblings are written in parallel. This is the default.
    Parallel,
    /// Everything under the same top-level resource is written serially, after Azure has rejected a write.
    Serial,
}

/// The claims of all objects, by ARM id and by object.
pub struct ClaimIndex<K> {
    /// Keyed by the normalized id, so that a resource's descendants are one range.
    entries_by_id: BTreeMap<Arc<str>, Vec<ClaimEntry<K>>>,
    ids_by_key: HashMap<ObjectKey<K>, Arc<str>>,
    unlocated_by_namespace: HashMap<String, HashMap<ObjectKey<K>, UnlocatedEntry<K>>>,
}

impl<K> Default for ClaimIndex<K> {
    fn default() -> Self {
        Self {
            entries_by_id: BTreeMap::new(),
            ids_by_key: HashMap::new(),
            unlocated_by_namespace: HashMap::new(),
        }
    }
}

impl<K: Clone + Eq + Hash> ClaimIndex<K> {
    /// Sets or removes the entry of `key`, and returns the previous one.
    pub fn replace_entry(
        &mut self,
        key: &ObjectKey<K>,
        entry: Option<ClaimEntry<K>>,
    ) -> Option<ClaimEntry<K>> {
        let previous = self.remove_entry(key);
        if let Some(entry) = entry {
            let id = Arc::<str>::from(entry.id.to_normalized_string());
            self.ids_by_key.insert(key.clone(), id.clone());
            self.entries_by_id.entry(id).or_insert_with(|| Vec::with_capacity(1)).push(entry);
        }
        previous
    }

    /// Sets or removes the record that the object `key` has yet to claim the id that it declares.
    pub fn set_unlocated(&mut self, key: &ObjectKey<K>, entry: Option<UnlocatedEntry<K>>) {
        let namespace = key.namespace();
        if let Some(entry) = entry {
            let entries = self.unlocated_by_namespace.entry(namespace.to_owned()).or_default();
            entries.insert(key.clone(), entry);
        } else if let Some(entries) = self.unlocated_by_namespace.get_mut(namespace)
            && entries.remove(key).is_some()
            && entries.is_empty()
        {
            self.unlocated_by_namespace.remove(namespace);
        }
    }

    /// Returns the objects in `namespace` that have yet to claim the id that they declare.
    pub fn list_unlocated(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = &UnlocatedEntry<K>> + use<'_, K> {
        self.unlocated_by_namespace.get(namespace).into_iter().flat_map(HashMap::values)
    }

    /// Whether an object in any namespace has claimed `id`, or may be about to.
    pub fn is_declared(&self, id: &ArmId) -> bool {
        let mut unlocated = self.unlocated_by_namespace.values().flat_map(HashMap::values);
        !self.get_claims(id).is_empty() || unlocated.any(|entry| entry.may_declare(id))
    }

    /// Returns the claim of the object `key`.
    pub fn get_entry(&self, key: &ObjectKey<K>) -> Option<&ClaimEntry<K>> {
        self.entries_by_id.get(self.ids_by_key.get(key)?)?.iter().find(|entry| entry.key == *key)
    }

    /// Returns the claims on `id` itself.
    pub fn get_claims(&self, id: &ArmId) -> &[ClaimEntry<K>] {
        self.entries_by_id.get(id.to_normalized_string().as_str()).map_or(&[], Vec::as_slice)
    }

    /// Returns the claims on the resources that contain `id`.
    pub fn list_ancestors(&self, id: &ArmId) -> impl Iterator<Item = &ClaimEntry<K>> {
        id.ancestors().flat_map(|ancestor| self.get_claims(&ancestor))
    }

    /// Returns the claims on the resources under `id`, without those on `id` itself.
    pub fn list_descendants(
        &self,
        id: &ArmId,
    ) -> impl Iterator<Item = &ClaimEntry<K>> + use<'_, K> {
        self.list_by_prefix(format!("{}/", id.to_normalized_string()))
    }

    /// Returns the claims on the resources in the collection of `id`, and on their descendants.
    pub fn list_siblings(&self, id: &ArmId) -> impl Iterator<Item = &ClaimEntry<K>> + use<'_, K> {
        let id = id.to_normalized_string();
        self.list_by_prefix(format!("{}/", id.rsplit_once('/').unwrap_or_default().0))
    }

    /// Returns the object that manages `id`, if that is not `key`.
    pub fn find_conflicting_manager(
        &self,
        id: &ArmId,
        key: &ObjectKey<K>,
    ) -> Option<&ClaimEntry<K>> {
        let managers = self.get_claims(id).iter().filter(|entry| entry.summary.is_manager);
        managers
            .min_by_key(|entry| {
                entry.summary.precedence_key(entry.key.namespace(), entry.key.name())
            })
            .filter(|entry| entry.key != *key)
    }

    /// Returns an object whose running operation would make a write to `id` fail, or revert it.
    pub fn find_conflicting_operation(
        &self,
        id: &ArmId,
        siblings: SiblingWrites,
    ) -> Option<&ClaimEntry<K>> {
        // An operation may itself be waiting for a role assignment, so one of another provider
        // conflicts only if it deletes an ancestor.
        let has_same_provider =
            |entry: &ClaimEntry<K>| entry.id.provider().eq_ignore_ascii_case(id.provider());
        let ancestors = self
            .list_ancestors(id)
            .filter(|entry| entry.operation == Some(Verb::Delete) || has_same_provider(entry));
        let root = match siblings {
            SiblingWrites::Parallel => id.clone(),
            SiblingWrites::Serial => id.top_level(),
        };
        let descendants = (!id.is_resource_group()).then(|| self.list_descendants(&root));
        let descendants = descendants
            .into_iter()
            .flatten()
            .filter(|entry| entry.id != *id && has_same_provider(entry));
        ancestors.chain(descendants).find(|entry| entry.operation.is_some())
    }

    fn list_by_prefix(&self, prefix: String) -> impl Iterator<Item = &ClaimEntry<K>> {
        let range = self.entries_by_id.range(Arc::<str>::from(prefix.as_str())..);
        range.take_while(move |(id, _)| id.starts_with(&prefix)).flat_map(|(_, entries)| entries)
    }

    fn remove_entry(&mut self, key: &ObjectKey<K>) -> Option<ClaimEntry<K>> {
        let id = self.ids_by_key.remove(key)?;
        let entries = self.entries_by_id.get_mut(&id)?;
        let entry = entries.swap_remove(entries.iter().position(|entry| entry.key == *key)?);
        if entries.is_empty() {
            self.entries_by_id.remove(&id);
        }
        Some(entry)
    }
}
