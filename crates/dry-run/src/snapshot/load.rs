//! Builds a snapshot from the manifests and, if there is one, from a cluster.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{GroupKind, Object, ObjectKey};
use armature_k8s_client::ObjectList;
use armature_references::ReferenceGrant;
use serde_json::Value;

use super::apply::simulate_apply;
use super::config::{ConfigSnapshot, SecretValues};
use super::namespaces::load_namespaces;
use super::operator::{OperatorOverrides, OperatorSettings};
use super::state::{ClusterSnapshot, PlannedObject};
use super::targets::TargetSnapshot;
use crate::cluster::{ClusterReader, parse_object};
use crate::error::{SnapshotError, ignore_forbidden};
use crate::manifest::Manifest;
use crate::placeholder;

/// Reads everything except ConfigMaps and Secrets, and adds to `notes` what may not be read.
pub(crate) async fn load_snapshot(
    manifests: &[Manifest],
    azure_manifests: &[&Manifest],
    cluster: Option<&ClusterReader>,
    overrides: &OperatorOverrides,
    notes: &mut Vec<String>,
) -> Result<ClusterSnapshot, SnapshotError> {
    let mut snapshot = ClusterSnapshot {
        has_cluster: cluster.is_some(),
        operator: OperatorSettings::load(overrides, cluster, notes).await?,
        config: ConfigSnapshot::from_manifests(manifests, SecretValues::Decoded),
        ..ClusterSnapshot::default()
    };
    let mut live_objects = Vec::new();
    if let Some(cluster) = cluster {
        let list = list_live_objects(cluster, manifests, &snapshot.operator, notes).await?;
        live_objects = list.items;
        snapshot.truncated_keys.extend(list.truncated.iter().map(|key| key.to_unversioned()));
        snapshot
            .installed_kinds
            .extend(cluster.kinds().iter().map(|kind| GroupKind::new(&kind.group, &kind.kind)));
    } else {
        snapshot.targets = TargetSnapshot::with_placeholders(placeholder::SUBSCRIPTION);
    }
    add_objects(&mut snapshot, manifests, azure_manifests, live_objects)?;

    let names = snapshot.objects.iter().map(|planned| planned.key.namespace()).collect();
    snapshot.namespaces =
        load_namespaces(names, manifests, cluster, &snapshot.operator, notes).await?;
    for index in 0..snapshot.objects.len() {
        snapshot.indices.insert(snapshot.objects[index].key.clone(), index);
        snapshot.index_object(index);
    }
    Ok(snapshot)
}

/// Lists every watched namespace, since an object in any of them may manage an id or protect it.
async fn list_live_objects(
    cluster: &ClusterReader,
    manifests: &[Manifest],
    operator: &OperatorSettings,
    notes: &mut Vec<String>,
) -> Result<ObjectList<Value>, SnapshotError> {
    let watched_namespaces = Vec::from_iter(operator.watched_namespaces.iter().map(String::as_str));
    if let Some(list) = ignore_forbidden(cluster.list_all_kinds(&watched_namespaces, "").await)? {
        return Ok(list);
    }
    notes.push(
        "Only the files' own namespaces may be listed, so objects in others are not seen."
            .to_owned(),
    );
    let namespaces =
        BTreeSet::from_iter(manifests.iter().filter_map(Manifest::get_affected_namespace));
    cluster.list_all_kinds(&Vec::from_iter(namespaces), "").await
}

/// Applies the manifests of Azure objects and of grants over `live_objects`.
fn add_objects(
    snapshot: &mut ClusterSnapshot,
    manifests: &[Manifest],
    azure_manifests: &[&Manifest],
    live_objects: Vec<Value>,
) -> Result<(), SnapshotError> {
    let mut remaining = BTreeMap::<ObjectKey, (Object, Value)>::new();
    for json in live_objects {
        let object = parse_object(&json)?;
        remaining.insert(ObjectKey::from_object(&object), (object, json));
    }
    for manifest in azure_manifests {
        let key = ObjectKey::from_object(&manifest.object);
        let (object, current) = match remaining.remove(&key) {
            Some((current, json)) => {
                (simulate_apply(&manifest.object, &current, &json), Some(current))
            }
            None => (manifest.object.clone(), None),
        };
        snapshot.objects.push(PlannedObject {
            key,
            object,
            current,
            source: Some(manifest.format_location()),
        });
    }
    for Manifest { object, .. } in manifests {
        let key = ObjectKey::from_object(object);
        if ReferenceGrant::is_grant_kind(key.kind()) {
            let current = remaining.remove(&key);
            snapshot.has_changed_grants |=
                current.is_none_or(|(current, _)| current.spec != object.spec);
            snapshot.targets.set_object(&key, Some(object));
        }
    }
    for (key, (object, _)) in remaining {
        if ReferenceGrant::is_grant_kind(key.kind()) {
            snapshot.targets.set_object(&key, Some(&object));
        } else {
            snapshot.objects.push(PlannedObject {
                key,
                current: Some(object.clone()),
                object,
                source: None,
            });
        }
    }
    Ok(())
}
