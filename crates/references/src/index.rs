//! The in-memory index of a cluster's targets and grants.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use armature_api::{Collection, GroupKind, Object, ObjectKey};

use crate::cycle::list_cycle_members;
use crate::label_index::LabelIndex;
use crate::{Access, BlockedState, ReferenceGrant, Selection, Target, TargetLookup, Topic};

/// A [`TargetLookup`] that is updated from watch events, and returns the topics that each affects.
#[derive(Default)]
pub struct TargetIndex {
    api_versions: HashMap<GroupKind, String>,
    collections: HashMap<Collection, CollectionIndex>,
    /// Keyed by namespace, then by name.
    grants: HashMap<Arc<str>, HashMap<Arc<str>, ReferenceGrant>>,
    /// Keyed by the ConfigMap or Secret entry that they will export.
    blocked_exporters: HashMap<ObjectKey, Vec<ObjectKey>>,
    /// Keyed by the dependent that uses them.
    selections: HashMap<ObjectKey, Vec<Arc<Selection>>>,
}

/// The targets of one kind in one namespace.
#[derive(Default)]
struct CollectionIndex {
    targets: HashMap<Arc<str>, Target>,
    labels: LabelIndex,
}

impl TargetIndex {
    /// Records the `api_version` at which `kind` is served, or with `None` that it is not served.
    pub fn set_api_version(&mut self, kind: &GroupKind, api_version: Option<&str>) {
        match api_version {
            Some(api_version) => self.api_versions.insert(kind.clone(), api_version.to_owned()),
            None => self.api_versions.remove(kind),
        };
    }

    /// Records `object`, or with `None` its deletion. Returns the topics that changed.
    pub fn set_object(&mut self, key: &ObjectKey, object: Option<&Object>) -> Vec<Topic> {
        if ReferenceGrant::is_grant_kind(key.kind()) {
            return self.set_grant(key, object.map(ReferenceGrant::from_object));
        }
        if object.is_none() {
            self.track_selections(key, &HashSet::new());
        }
        self.set_target(key, object.map(Target::from_object))
    }

    /// Replaces the tracked selections of `dependent` with those in `topics`.
    /// [`set_object`](Self::set_object) reports changes only to tracked selections.
    pub fn track_selections(&mut self, dependent: &ObjectKey, topics: &HashSet<Topic>) {
        let is_present = self.get_target(dependent).is_some();
        let new = Vec::from_iter(topics.iter().filter_map(|topic| match topic {
            Topic::Selection(selection) if is_present => Some(selection.clone()),
            _ => None,
        }));
        for selection in &new {
            self.update_collection(&selection.collection, |index| {
                index.labels.track_selection(selection);
            });
        }
        let old = if new.is_empty() {
            self.selections.remove(dependent)
        } else {
            self.selections.insert(dependent.clone(), new)
        };
        for selection in old.iter().flatten() {
            self.update_collection(&selection.collection, |index| {
                index.labels.untrack_selection(selection);
            });
        }
    }

    fn set_grant(&mut self, key: &ObjectKey, new: Option<ReferenceGrant>) -> Vec<Topic> {
        let namespace = &key.collection().namespace;
        let grants = self.grants.entry(namespace.clone()).or_default();
        let old = match &new {
            Some(new) => grants.insert(key.shared_name().clone(), new.clone()),
            None => grants.remove(key.name()),
        };
        if grants.is_empty() {
            self.grants.remove(namespace);
        }
        let changed = old.iter().chain(&new).filter(|_| old != new);
        (changed.flat_map(ReferenceGrant::list_trusted_namespaces))
            .map(|from| Topic::Grants { from: from.into(), to: namespace.clone() })
            .collect()
    }

    fn set_target(&mut self, key: &ObjectKey, mut new: Option<Target>) -> Vec<Topic> {
        let old = self.get_target(key);
        if let Some((old, new)) = old.zip(new.as_mut())
            && old.state.uid == new.state.uid
            && new.state.is_observed.is_none()
        {
            // A failed ARM read does not show whether the resource exists, so keep the last result.
            new.state.is_observed = old.state.is_observed;
        }
        if old == new.as_ref() {
            return Vec::new();
        }
        let old = old.cloned();
        let old_blocked = old.as_ref().and_then(|target| target.blocked.clone());
        let new_blocked = new.as_ref().and_then(|target| target.blocked.clone());
        if old_blocked == new_blocked {
            return self.replace_target(key, old, new);
        }
        let mut cycle_members: HashSet<_> = list_cycle_members(key, self).into_iter().collect();
        let mut topics = self.replace_target(key, old, new);
        self.update_blocked_exporters(key, old_blocked.as_deref(), new_blocked.as_deref());
        cycle_members.extend(list_cycle_members(key, self));
        // The reported cycle may have been broken between the status write and this watch event.
        if new_blocked.is_some_and(|blocked| blocked.reports_cycle) {
            cycle_members.insert(key.clone());
        }
        topics.extend(cycle_members.into_iter().map(Topic::Cycles));
        topics
    }

    /// Stores `new` instead of `old`. Returns the `Object` and `Selection` topics that changed.
    fn replace_target(
        &mut self,
        key: &ObjectKey,
        old: Option<Target>,
        new: Option<Target>,
    ) -> Vec<Topic> {
        let has_state_changed =
            old.as_ref().map(|target| &target.state) != new.as_ref().map(|target| &target.state);
        let mut topics = Vec::from_iter(has_state_changed.then(|| Topic::Object(key.clone())));
        self.update_collection(key.collection(), |index| {
            let [old_matches, new_matches] = [&old, &new].map(|target| {
                target.as_ref().map_or_default(|target| index.labels.find_selections(target))
            });
            let affected = old_matches.union(&new_matches).filter(|selection| {
                has_state_changed
                    || old_matches.contains(*selection) != new_matches.contains(*selection)
            });
            topics.extend(affected.cloned().map(Topic::Selection));
            index.labels.update_target(key.shared_name(), old.as_ref(), new.as_ref());
            match new {
                Some(new) => index.targets.insert(key.shared_name().clone(), new),
                None => index.targets.remove(key.name()),
            };
        });
        topics
    }

    fn update_blocked_exporters(
        &mut self,
        exporter: &ObjectKey,
        old: Option<&BlockedState>,
        new: Option<&BlockedState>,
    ) {
        for entry in old.into_iter().flat_map(|blocked| &blocked.exported_entries) {
            let mut exporters = self.blocked_exporters.remove(entry).unwrap_or_default();
            exporters.retain(|other| other != exporter);
            if !exporters.is_empty() {
                self.blocked_exporters.insert(entry.clone(), exporters);
            }
        }
        for entry in new.into_iter().flat_map(|blocked| &blocked.exported_entries) {
            self.blocked_exporters.entry(entry.clone()).or_default().push(exporter.clone());
        }
    }

    /// Removes the index of `collection` if `update` empties it, so deleted namespaces leak no memory.
    fn update_collection(
        &mut self,
        collection: &Collection,
        update: impl FnOnce(&mut CollectionIndex),
    ) {
        let index = self.collections.entry(collection.clone()).or_default();
        update(index);
        if index.targets.is_empty() && index.labels.is_empty() {
            self.collections.remove(collection);
        }
    }
}

impl TargetLookup for TargetIndex {
    fn get_api_version(&self, kind: &GroupKind) -> Option<&str> {
        self.api_versions.get(kind).map(String::as_str)
    }

    fn get_target(&self, key: &ObjectKey) -> Option<&Target> {
        self.collections.get(key.collection())?.targets.get(key.name())
    }

    fn list_matching_names(&self, selection: &Selection) -> Vec<Arc<str>> {
        let Some(index) = self.collections.get(&selection.collection) else { return Vec::new() };
        let mut names = (index.labels.list_candidates(selection))
            .unwrap_or_else(|| index.targets.keys().cloned().collect());
        names
            .retain(|name| index.targets.get(name).is_some_and(|target| selection.matches(target)));
        names
    }

    fn get_access(&self, from: &Collection, to: &Collection) -> Access {
        let grants = self.grants.get(&to.namespace).into_iter().flat_map(HashMap::values);
        Access::from_grants(from, to, grants)
    }

    fn list_blockers(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let blocked = self.get_target(key).and_then(|target| target.blocked.as_ref());
        let blockers =
            blocked.map(|blocked| &blocked.waiting_for).or(self.blocked_exporters.get(key));
        let mut blockers = blockers.cloned().unwrap_or_default();
        blockers.sort_unstable();
        blockers
    }
}
