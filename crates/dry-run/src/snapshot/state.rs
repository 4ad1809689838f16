//! The snapshot's contents, and the queries on them.

use std::collections::{HashMap, HashSet};

use armature_api::status::Applied;
use armature_api::{GroupKind, Object, ObjectKey};
use armature_arm_provider::NamespaceSettings;
use armature_plan::claim::load_applied_status;
use armature_plan::claim_entry::{ClaimEntry, UnlocatedEntry};
use armature_plan::claim_index::ClaimIndex;
use armature_plan::ownership::{check_paused, compute_effective_policy};
use armature_references::{Dependencies, Resolution};
use jiff::Timestamp;

use super::config::{ConfigSnapshot, SecretValues};
use super::namespaces::NamespaceState;
use super::operator::OperatorSettings;
use super::targets::TargetSnapshot;
use crate::kinds::get_catalog_version;
use crate::manifest::Manifest;
use crate::report::Action;

/// An Azure object from the manifests, from the cluster or from both.
pub(crate) struct PlannedObject {
    pub key: ObjectKey,
    /// The object with its manifest applied.
    pub object: Object,
    /// The object as the cluster has it now.
    pub current: Option<Object>,
    /// The `file:line` of its manifest.
    pub source: Option<String>,
}

#[derive(Default)]
pub(crate) struct ClusterSnapshot {
    pub has_cluster: bool,
    /// The objects of the manifests in their order, then the cluster's others.
    pub objects: Vec<PlannedObject>,
    /// The index in `objects` of each key.
    pub indices: HashMap<ObjectKey, usize>,
    /// The objects that nest too deeply to be decoded in full.
    pub truncated_keys: HashSet<ObjectKey>,
    /// Whether the manifests add or change a `ReferenceGrant`.
    pub has_changed_grants: bool,
    pub installed_kinds: HashSet<GroupKind>,
    pub namespaces: HashMap<String, NamespaceState>,
    pub operator: OperatorSettings,
    pub targets: TargetSnapshot,
    pub config: ConfigSnapshot,
    pub claims: ClaimIndex<GroupKind>,
}

impl ClusterSnapshot {
    /// Returns a snapshot for resolving references only: it has no `objects`, and no value of a Secret.
    pub fn from_manifests(
        manifests: &[Manifest],
        azure_manifests: &[&Manifest],
        subscription_id: &str,
    ) -> Self {
        let mut targets = TargetSnapshot::with_placeholders(subscription_id);
        for Manifest { object, .. } in azure_manifests {
            targets.set_object(&ObjectKey::from_object(object), Some(object));
        }
        let config = ConfigSnapshot::from_manifests(manifests, SecretValues::Masked);
        Self { targets, config, ..Self::default() }
    }

    /// Does what the resolver would for `object`.
    pub fn resolve_references(&mut self, object: &Object) -> Resolution {
        let dependencies = Dependencies::from_object(object);
        self.targets.add_placeholder_targets(&dependencies);
        let config_inputs =
            self.config.collect_resolver_inputs(&dependencies, &object.metadata.namespace);
        dependencies.resolve(&self.targets, &config_inputs)
    }

    pub fn get_namespace_settings(&self, name: &str) -> NamespaceSettings {
        match self.namespaces.get(name) {
            Some(namespace) => namespace.settings.clone(),
            None => {
                NamespaceSettings::from_namespace(&Object::default(), self.operator.default_policy)
            }
        }
    }

    /// Whether the manifests change the reconcile policy of the Namespace `name`.
    pub fn has_changed_policy(&self, name: &str) -> bool {
        self.namespaces.get(name).is_some_and(|namespace| namespace.has_changed_policy)
    }

    /// Returns what the reconciler has recorded for `object`.
    pub fn load_applied(&self, object: &Object) -> Applied {
        load_applied_status(object, &self.operator.fingerprint_key)
    }

    /// Returns the stored claim of an object. One whose new policy only observes is no longer a manager.
    fn read_claim_entry(
        &self,
        PlannedObject { key, object, .. }: &PlannedObject,
    ) -> Option<ClaimEntry<GroupKind>> {
        let kind = armature_catalog::find_kind(object.group(), &object.kind)?;
        let version = kind.select_version(object).unwrap_or(kind.storage_version());
        let mut entry = ClaimEntry::from_object(key, object, &self.load_applied(object), version)?;
        let policy =
            compute_effective_policy(object, &self.get_namespace_settings(key.namespace()).policy);
        if policy
            .is_ok_and(|policy| check_paused(policy).is_none() && !policy.permissions.is_manager())
        {
            entry.summary.is_manager = false;
        }
        Some(entry)
    }

    /// Adds the object at `index` to the indexes of targets and claims, or updates it there.
    pub fn index_object(&mut self, index: usize) {
        let planned @ PlannedObject { key, object, .. } = &self.objects[index];
        self.targets.set_object(key, Some(object));
        let unlocated = get_catalog_version(object).ok().and_then(|version| {
            UnlocatedEntry::from_object(key, object, &self.load_applied(object), version)
        });
        self.claims.replace_entry(key, self.read_claim_entry(planned));
        self.claims.set_unlocated(key, unlocated);
    }

    /// Gives the object at `index` a deletion timestamp, as the API server would.
    pub fn mark_terminating(&mut self, index: usize) {
        self.objects[index].object.metadata.deletion_timestamp.get_or_insert_with(Timestamp::now);
        self.index_object(index);
    }

    /// Makes the object at `index` unavailable as a target, and removes its claim unless a successor
    /// has yet to read that.
    pub fn remove_object(&mut self, index: usize, action: Action) {
        let key = &self.objects[index].key;
        self.targets.set_object(key, None);
        self.claims.set_unlocated(key, None);
        if action != Action::Move {
            self.claims.replace_entry(key, None);
        }
    }
}
