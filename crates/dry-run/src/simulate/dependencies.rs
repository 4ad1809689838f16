//! Which objects depend on which, and so which of them the manifests may affect.

use std::collections::{BTreeSet, HashMap, HashSet};

use armature_api::{ConfigKind, Object, ObjectKey};
use armature_catalog::get_required_stages;
use armature_exports::spec::parse_export_spec;
use armature_expr::ExpressionCache;
use armature_plan::credential_policy::get_credential_secret_name;
use armature_references::{Dependencies, TargetIndex, TargetLookup, Topic};

use super::locate::is_awaiting_ownership;
use crate::graph::{self, TopologicalOrder};
use crate::kinds::get_catalog_version;
use crate::snapshot::{ClusterSnapshot, ConfigObjectKey, list_config_keys};

/// Both fields are indexed like [`ClusterSnapshot::objects`].
pub(super) struct DependencyGraph {
    /// The targets of an object's references, and the exporters of its ConfigMaps and Secrets.
    dependencies: Vec<Vec<usize>>,
    /// The ConfigMaps and Secrets that an object reads, including its credential.
    config_inputs: Vec<Vec<ConfigObjectKey>>,
}

impl DependencyGraph {
    pub fn from_snapshot(snapshot: &ClusterSnapshot, expressions: &ExpressionCache) -> Self {
        let exporters = index_exporters(snapshot, expressions);
        let relabeled = index_relabeled_objects(snapshot);
        let mut graph = Self { dependencies: Vec::new(), config_inputs: Vec::new() };
        for planned in &snapshot.objects {
            let dependencies = Dependencies::from_object(&planned.object);
            let namespace = planned.key.namespace();
            let mut config_inputs = list_config_keys(&dependencies, namespace);
            let target_keys = list_target_keys(&dependencies, snapshot, &relabeled);
            let target_indices = target_keys.iter().filter_map(|key| snapshot.indices.get(key));
            let exporter_indices =
                config_inputs.iter().filter_map(|key| exporters.get(key)).flatten();
            graph.dependencies.push(target_indices.chain(exporter_indices).copied().collect());
            let credential_name = get_credential_secret_name(&planned.object);
            config_inputs.push(ConfigObjectKey::new(
                ConfigKind::Secret,
                namespace,
                credential_name,
            ));
            graph.config_inputs.push(config_inputs);
        }
        graph
    }

    /// Returns the objects that the manifests or the pruning may change, with all their dependants.
    pub fn find_affected_indices(
        &self,
        snapshot: &ClusterSnapshot,
        pruned_indices: &BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        let is_directly_affected = |index: &usize| {
            let planned = &snapshot.objects[*index];
            planned.source.is_some()
                || pruned_indices.contains(index)
                || is_awaiting_ownership(&planned.object)
                || snapshot.has_changed_grants
                || snapshot.has_changed_policy(planned.key.namespace())
                || self.config_inputs[*index].iter().any(|key| snapshot.config.is_declared(key))
        };
        let dependants = graph::reverse_edges(&self.dependencies);
        graph::find_reachable(&dependants, (0..snapshot.objects.len()).filter(is_directly_affected))
    }

    pub fn collect_config_inputs(&self, indices: &BTreeSet<usize>) -> HashSet<ConfigObjectKey> {
        indices.iter().flat_map(|index| &self.config_inputs[*index]).cloned().collect()
    }

    /// Returns the objects at `indices` in dependency order.
    pub fn sort_objects(&self, indices: &BTreeSet<usize>) -> TopologicalOrder {
        let mut order = graph::sort_topologically(&self.dependencies);
        for layer in order.layers.iter_mut().chain([&mut order.cyclic_indices]) {
            layer.retain(|index| indices.contains(index));
        }
        order
    }
}

/// Maps each ConfigMap and Secret to the indices of the objects that export to it.
fn index_exporters(
    snapshot: &ClusterSnapshot,
    expressions: &ExpressionCache,
) -> HashMap<ConfigObjectKey, Vec<usize>> {
    let mut exporters = HashMap::<_, Vec<usize>>::new();
    let objects = snapshot.objects.iter().map(|planned| &planned.object);
    for (index, object) in
        objects.enumerate().filter(|(_, object)| get_required_stages(object).exports)
    {
        let Ok(version) = get_catalog_version(object) else { continue };
        for destination in
            parse_export_spec(object, version, expressions).unwrap_or_default().into_keys()
        {
            exporters.entry(destination.into()).or_default().push(index);
        }
    }
    exporters
}

/// Indexes the objects whose labels change, by their current labels. A selector also depends on a
/// target that it would no longer match.
fn index_relabeled_objects(snapshot: &ClusterSnapshot) -> TargetIndex {
    let mut relabeled = TargetIndex::default();
    for planned in &snapshot.objects {
        let has_other_labels =
            |current: &&Object| current.metadata.labels != planned.object.metadata.labels;
        if let Some(current) = planned.current.as_ref().filter(has_other_labels) {
            relabeled.set_object(&planned.key, Some(current));
        }
    }
    relabeled
}

fn list_target_keys(
    dependencies: &Dependencies,
    snapshot: &ClusterSnapshot,
    relabeled: &TargetIndex,
) -> Vec<ObjectKey> {
    let mut keys = Vec::new();
    for topic in dependencies.list_topics() {
        match topic {
            Topic::Object(key) => keys.push(key),
            Topic::Selection(selection) => {
                let names = [
                    snapshot.targets.list_matching_names(&selection),
                    relabeled.list_matching_names(&selection),
                ];
                keys.extend(names.iter().flatten().map(|name| selection.collection.to_key(name)));
            }
            _ => {}
        }
    }
    keys
}
