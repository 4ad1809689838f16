//! What users, and other clients of Azure, do.

use std::collections::HashMap;

use armature_api::names::annotation::{MOVED_TO, RECONCILE_POLICY};
use armature_api::{Object, ObjectKey};
use serde_json::{Value, json};

use super::azure::{NODES, build_node_id};
use super::controllers::add_owner_reference;
use super::state::{Cause, Model, ModelObject, Policy};

const NAMESPACES: [&str; 2] = ["team", "other"];

pub struct Operation {
    pub name: &'static str,
    /// Whether `armature plan` can describe it.
    pub is_plannable: bool,
}

/// Applies objects for most of the nodes, some of whose resources exist already.
pub fn apply_tree(model: &mut Model) {
    for node in 0..NODES.len() {
        if model.rng.u8(..6) == 0 {
            create_unmanaged_resource(model, node);
        }
        if node == 0 || model.rng.u8(..10) < if node == 5 { 3 } else { 7 } {
            let namespace = NAMESPACES[usize::from(model.rng.u8(..10) == 0)];
            apply_object(model, node, namespace);
        }
    }
}

pub fn perform_random_operation(model: &mut Model) -> Operation {
    let living_keys = Vec::from_iter(
        model
            .objects
            .iter()
            .filter(|(_, stored)| stored.deletion_cause.is_none())
            .map(|(key, _)| key.clone()),
    );
    let (node, key) = (model.rng.usize(..NODES.len()), model.rng.choice(living_keys.clone()));
    model.log.push("----".to_owned());
    let (name, is_plannable) = match (model.rng.u8(..20), &key) {
        (0..=1, _) | (_, None) => {
            let namespace = NAMESPACES[usize::from(model.rng.u8(..4) == 0)];
            apply_object(model, node, namespace);
            ("apply", true)
        }
        (2, Some(key)) => (edit_object(model, key), true),
        (3..=4, _) => (change_policy(model), true),
        (5..=6, Some(key)) => (replace_subtree(model, key, key.namespace()), true),
        (7..=8, Some(key)) => (
            replace_subtree(model, key, NAMESPACES[usize::from(key.namespace() == NAMESPACES[0])]),
            true,
        ),
        (9..=12, Some(key)) => (delete_objects(model, key, &living_keys), true),
        (13, Some(key)) => (delete_with_orphan(model, key), false),
        (14, Some(key)) => {
            model.terminating_namespaces.insert(key.namespace().to_owned());
            let keys = living_keys.iter().filter(|other| other.namespace() == key.namespace());
            keys.for_each(|other| model.delete_object(other, Cause::Background));
            ("namespace deletion", true)
        }
        (15, Some(key)) => {
            let keys = living_keys.iter().filter(|other| other.kind() == key.kind());
            keys.for_each(|other| model.delete_object(other, Cause::Crd));
            ("CRD deletion", false)
        }
        (16, Some(_)) => (restore_objects(model, &living_keys), false),
        (17, Some(key)) => {
            living_keys.iter().for_each(|key| add_owner_reference(model, key));
            model.log.push("an earlier operator has left ownerReferences".to_owned());
            model.delete_object(key, Cause::Foreground);
            ("deletion with ownerReferences", false)
        }
        (_, key) => (change_azure(model, node, key.as_ref()), false),
    };
    Operation { name, is_plannable }
}

fn choose_policy(model: &mut Model) -> Policy {
    let others = [
        Policy::Manage,
        Policy::Manage,
        Policy::Detach,
        Policy::Detach,
        Policy::Observe,
        Policy::Paused,
    ];
    if model.rng.u8(..3) == 0 { model.rng.choice(others).unwrap() } else { Policy::Default }
}

fn set_policy(stored: &mut ModelObject, policy: Policy) {
    let (annotation, actions) = match policy {
        Policy::Default => (None, Value::Null),
        Policy::Manage => (Some("manage"), Value::Null),
        Policy::Detach => (Some("detach-on-delete"), Value::Null),
        Policy::Observe => (None, json!(["Observe"])),
        Policy::Paused => (None, json!([])),
    };
    let Object { metadata, spec, .. } = &mut stored.object;
    metadata.annotations.remove(RECONCILE_POLICY);
    metadata
        .annotations
        .extend(annotation.map(|value| (RECONCILE_POLICY.to_owned(), value.to_owned())));
    json_patch::merge(spec, &json!({"managementPolicies": actions}));
    metadata.generation += 1;
    stored.policy = policy;
    stored.is_changed = true;
}

fn find_living_object(model: &Model, node: usize, namespace: &str) -> Option<ObjectKey> {
    let mut objects = model.objects.iter();
    let found = objects.find(|(key, stored)| {
        stored.node == node && key.namespace() == namespace && stored.deletion_cause.is_none()
    });
    found.map(|(key, _)| key.clone())
}

fn apply_object(model: &mut Model, node: usize, namespace: &str) {
    let owner =
        NODES[node].parent.map(|parent| match find_living_object(model, parent, namespace) {
            Some(owner) if model.rng.u8(..8) > 0 => json!({"name": owner.name()}),
            _ => json!({"armId": build_node_id(parent)}),
        });
    let policy = choose_policy(model);
    insert_object(model, node, namespace, owner, policy);
}

fn insert_object(
    model: &mut Model,
    node: usize,
    namespace: &str,
    owner: Option<Value>,
    policy: Policy,
) -> Option<ObjectKey> {
    if model.terminating_namespaces.contains(namespace) {
        return None;
    }
    let mut spec = match NODES[node].kind {
        "VirtualNetworksSubnet" => json!({"addressPrefix": format!("10.0.{node}.0/24")}),
        _ => json!({"location": "westeurope"}),
    };
    json_patch::merge(&mut spec, &json!({"azureName": build_node_id(node).name(), "owner": owner}));
    let name = model.generate_name();
    let created_at = jiff::Timestamp::from_second(name[1..].parse().unwrap()).unwrap();
    let metadata =
        json!({"namespace": namespace, "name": name, "uid": name, "creationTimestamp": created_at});
    let manifest = json!({"apiVersion": NODES[node].api_version, "kind": NODES[node].kind, "metadata": metadata, "spec": spec});
    let object: Object = serde_json::from_str(&manifest.to_string()).unwrap();
    let key = ObjectKey::from_object(&object);
    model.log.push(format!(
        "apply {key} for {} with {policy:?}, owner {}",
        spec["azureName"], spec["owner"]["name"]
    ));
    model.objects.insert(
        key.clone(),
        ModelObject { object, node, policy, deletion_cause: None, is_changed: true },
    );
    model.update_object(&key, |stored| set_policy(stored, policy));
    Some(key)
}

/// Changes a field, or names the other group as the owner of a resource that the object manages.
fn edit_object(model: &mut Model, key: &ObjectKey) -> &'static str {
    let node = model.objects[key].node;
    let is_manager = model.get_claim(key).is_some_and(|claim| claim.summary.is_manager);
    let scratch = find_living_object(model, 5, key.namespace())
        .filter(|_| NODES[node].parent == Some(0) && is_manager);
    let patch = match scratch {
        Some(scratch) => json!({"owner": {"armId": null, "name": scratch.name()}}),
        None if NODES[node].parent == Some(1) => {
            json!({"addressPrefix": format!("10.1.{node}.0/24")})
        }
        None => json!({"tags": {"edited": "true"}}),
    };
    model.log.push(format!("edit {key}: {patch}"));
    model.update_object(key, |stored| {
        json_patch::merge(&mut stored.object.spec, &patch);
        stored.object.metadata.generation += 1;
        stored.is_changed = true;
    });
    "edit"
}

/// The object may be terminating.
fn change_policy(model: &mut Model) -> &'static str {
    let key = model.rng.choice(Vec::from_iter(model.objects.keys().cloned())).unwrap();
    let policy = choose_policy(model);
    model.log.push(format!("set {policy:?} on {key}"));
    model.update_object(&key, |stored| set_policy(stored, policy));
    "policy change"
}

/// Applies a copy of `root` and of the objects under it in `namespace`, and deletes the originals.
fn replace_subtree(model: &mut Model, root: &ObjectKey, namespace: &str) -> &'static str {
    let root_id = build_node_id(model.objects[root].node);
    let is_member = |(key, stored): &(&ObjectKey, &ModelObject)| {
        let id = build_node_id(stored.node);
        *key == root
            || key.namespace() == root.namespace()
                && stored.deletion_cause.is_none()
                && root_id.contains(&id)
                && id != root_id
    };
    let mut originals = Vec::from_iter(
        model
            .objects
            .iter()
            .filter(is_member)
            .map(|(key, stored)| (stored.node, key.clone(), stored.policy)),
    );
    originals.sort_by_key(|(node, ..)| *node);
    let mut copies = HashMap::<usize, ObjectKey>::new();
    for (node, _, policy) in &originals {
        let owner = NODES[*node].parent.map(|parent| match copies.get(&parent) {
            Some(owner) => json!({"name": owner.name()}),
            None => json!({"armId": build_node_id(parent)}),
        });
        if !copies.contains_key(node) {
            copies.extend(
                insert_object(model, *node, namespace, owner, *policy).map(|copy| (*node, copy)),
            );
        }
    }
    let is_move = namespace != root.namespace();
    if is_move {
        let target = format!(
            "{namespace}/{}",
            copies.get(&originals[0].0).map_or("missing", |copy| copy.name())
        );
        model.log.push(format!("annotate {root} as moved to {target}"));
        model.update_object(root, |stored| {
            drop(stored.object.metadata.annotations.insert(MOVED_TO.to_owned(), target))
        });
    }
    originals.iter().for_each(|(_, key, _)| model.delete_object(key, Cause::Background));
    if is_move { "move" } else { "rename" }
}

/// Deletes `key`, and sometimes other objects with it.
fn delete_objects(model: &mut Model, key: &ObjectKey, living_keys: &[ObjectKey]) -> &'static str {
    let (cause, has_others) =
        (model.rng.choice([Cause::Background, Cause::Foreground]).unwrap(), model.rng.u8(..3) == 0);
    for other in living_keys {
        if other == key || has_others && model.rng.bool() {
            model.delete_object(other, cause);
        }
    }
    if cause == Cause::Background { "background deletion" } else { "foreground deletion" }
}

fn delete_with_orphan(model: &mut Model, key: &ObjectKey) -> &'static str {
    for stored in model.objects.values_mut() {
        stored.object.metadata.owner_references.retain(|reference| reference.name != key.name());
    }
    model.delete_object(key, Cause::Orphan);
    "orphan deletion"
}

/// Gives each object a new UID and no status. The backup may be from an operator that set ownerReferences.
fn restore_objects(model: &mut Model, living_keys: &[ObjectKey]) -> &'static str {
    let has_references = model.rng.u8(..3) == 0;
    model.log.push(format!("restore, with ownerReferences: {has_references}"));
    for key in living_keys {
        if has_references {
            add_owner_reference(model, key);
        }
        let uid = model.generate_name();
        model.update_object(key, |stored| {
            stored.object.metadata.uid = uid;
            stored.object.status = Value::Null;
        });
    }
    "restore"
}

fn create_unmanaged_resource(model: &mut Model, node: usize) {
    let id = build_node_id(node);
    if model.azure.find_resource(&id).is_none()
        && model.azure.put_resource(&id, json!({"location": "westeurope"}), None)
    {
        model.log.push(format!("another client creates {}", id.name()));
    }
}

/// Deletes a resource, creates one, or both. Sometimes `key` is deleted before any object reads the change.
fn change_azure(model: &mut Model, node: usize, key: Option<&ObjectKey>) -> &'static str {
    let (id, variant) = (build_node_id(node), model.rng.u8(..4));
    if variant > 0 {
        model.log.push(format!("another client deletes {}", id.name()));
        model.azure.delete_subtree(&id);
    }
    if variant != 1 {
        create_unmanaged_resource(model, node);
    }
    if let Some(key) = key.filter(|_| variant == 3) {
        model.delete_object(key, Cause::Background);
    }
    "outside change"
}
