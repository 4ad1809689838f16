//! The targets of references, in the state that the dry run has computed for them so far.

use std::collections::HashMap;
use std::sync::Arc;

use armature_api::{ArmId, Collection, GroupKind, Object, ObjectKey};
use armature_references::{
    Access, Dependencies, Selection, Target, TargetIndex, TargetLookup, TargetState, Topic,
};

use crate::placeholder;

/// The default is for a snapshot of a cluster, in which a target that is not indexed does not exist.
#[derive(Default)]
pub(crate) struct TargetSnapshot {
    index: TargetIndex,
    /// Targets whose resources are assumed to exist. They take precedence over `index`.
    placeholder_targets: HashMap<ObjectKey, Target>,
    /// The subscription of placeholder ids. It is set if no cluster is read.
    placeholder_subscription: Option<String>,
}

impl TargetSnapshot {
    /// Returns an index in which an unknown target is assumed to exist, with an id in `subscription_id`.
    pub(super) fn with_placeholders(subscription_id: &str) -> Self {
        Self { placeholder_subscription: Some(subscription_id.to_owned()), ..Self::default() }
    }

    /// Records an Azure object or a grant, or its removal.
    pub fn set_object(&mut self, key: &ObjectKey, object: Option<&Object>) {
        self.index.set_object(key, object);
    }

    /// Assumes that the resource of `key` exists. Without `id` it gets a placeholder, so that an
    /// invalid manifest causes no errors in its dependants. It does nothing if a cluster is read.
    pub fn assume_exists(&mut self, key: ObjectKey, id: Option<ArmId>) {
        let kind = armature_catalog::find_kind(&key.kind().group, &key.kind().kind);
        let Some((kind, subscription_id)) = kind.zip(self.placeholder_subscription.as_ref()) else {
            return;
        };
        let version = kind.storage_version();
        let state = TargetState {
            id: id.or_else(|| placeholder::build_resource_id(version, subscription_id, key.name())),
            child_scope: placeholder::build_child_scope(version, key.name()),
            is_observed: Some(true),
            ..TargetState::default()
        };
        self.placeholder_targets.insert(key, Target { state, ..Target::default() });
    }

    /// Without a cluster, assumes that the cluster has each target that the manifests lack.
    pub(super) fn add_placeholder_targets(&mut self, dependencies: &Dependencies) {
        if !self.uses_placeholders() {
            return;
        }
        for topic in dependencies.list_topics() {
            let key = match topic {
                Topic::Object(key) => key,
                Topic::Selection(selection) => {
                    selection.collection.to_key(placeholder::SELECTED_NAME)
                }
                _ => continue,
            };
            if self.get_target(&key).is_none() {
                self.assume_exists(key, None);
            }
        }
    }

    fn uses_placeholders(&self) -> bool {
        self.placeholder_subscription.is_some()
    }
}

impl TargetLookup for TargetSnapshot {
    fn get_api_version(&self, kind: &GroupKind) -> Option<&str> {
        // The value is only stored in status, which a dry run does not write.
        armature_catalog::find_kind(&kind.group, &kind.kind).map(|_| "")
    }

    fn get_target(&self, key: &ObjectKey) -> Option<&Target> {
        self.placeholder_targets.get(key).or_else(|| self.index.get_target(key))
    }

    fn list_matching_names(&self, selection: &Selection) -> Vec<Arc<str>> {
        let names = self.index.list_matching_names(selection);
        if names.is_empty() && self.uses_placeholders() {
            vec![placeholder::SELECTED_NAME.into()]
        } else {
            names
        }
    }

    fn get_access(&self, from: &Collection, to: &Collection) -> Access {
        // A grant belongs to the target's namespace, whose manifests are seldom among those given.
        if self.uses_placeholders() { Access::All } else { self.index.get_access(from, to) }
    }

    fn list_blockers(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.index.list_blockers(key)
    }
}
