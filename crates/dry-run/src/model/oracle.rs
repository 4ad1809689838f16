//! The rules of ownership and deletion, stated without the planner.

use std::collections::BTreeSet;

use armature_api::names::annotation::MOVED_TO;
use armature_api::names::recorded;
use armature_api::status::Origin;
use armature_api::{ArmId, GroupKind, ObjectKey};
use armature_plan::claim_entry::ClaimEntry;

use super::azure::{ModelResource, NODES, build_node_id};
use super::state::{Cause, Model, ModelObject, Policy, run_future};
use crate::azure::AzureAccess;
use crate::report::Action;
use crate::simulate::simulate_snapshot;
use crate::snapshot::{ClusterSnapshot, PlannedObject};

/// Whether the policy of the object `key` allows the deletion of `resource`.
fn allows_deletion(model: &Model, key: &ObjectKey, resource: &ModelResource) -> bool {
    match model.objects[key].policy {
        Policy::Manage => true,
        Policy::Default => resource.creator.as_ref() == Some(key),
        Policy::Detach | Policy::Observe | Policy::Paused => false,
    }
}

/// Returns the managers of `id`, without one whose claim has been taken over.
fn list_managers<'a>(
    model: &'a Model,
    id: &ArmId,
) -> impl Iterator<Item = &'a ObjectKey> + use<'a> {
    let claims = model.indexes.claims.get_claims(id);
    let is_taken_over = |claim: &ClaimEntry<GroupKind>| {
        claims.iter().any(|other| other.moved_from.as_ref() == Some(&claim.uid))
    };
    claims
        .iter()
        .filter(move |claim| claim.summary.is_manager && !is_taken_over(claim))
        .map(|claim| &claim.key)
}

/// The id in the object's claim, or else the one in its manifest.
fn get_declared_id(model: &Model, key: &ObjectKey) -> ArmId {
    model
        .get_claim(key)
        .map_or_else(|| build_node_id(model.objects[key].node), |claim| claim.id.clone())
}

/// Fails unless a user's deletion and every policy call for the DELETE that `sender` is about to send.
pub fn check_deletion(model: &Model, sender: &ClaimEntry<GroupKind>) -> Result<(), String> {
    let (stored, namespace) = (&model.objects[&sender.key], sender.key.namespace());
    let cause = stored.deletion_cause.unwrap();
    require(
        matches!(cause, Cause::Background | Cause::Foreground | Cause::Orphan),
        &sender.id,
        "no user deleted its object",
    )?;
    require(stored.object.annotation(MOVED_TO).is_none(), &sender.id, "it was to be moved")?;
    let is_successor = |(key, other): (&ObjectKey, &ModelObject)| {
        key.namespace() == namespace
            && other.deletion_cause.is_none()
            && other.policy != Policy::Observe
            && get_declared_id(model, key) == sender.id
            && other.object.spec["owner"]["name"]
                .as_str()
                .is_none_or(|name| !is_scratch_group(model, name))
    };
    require(
        !sender.summary.is_manager || !model.objects.iter().any(is_successor),
        &sender.id,
        "another object declares it",
    )?;
    for ancestor in sender.id.ancestors() {
        let keeps = |key: &ObjectKey| {
            let other = &model.objects[key];
            let has_successor = model.indexes.claims.get_claims(&ancestor).len() > 1;
            key.namespace() == namespace
                && other.deletion_cause.is_some()
                && matches!(other.policy, Policy::Detach | Policy::Paused)
                && !has_successor
        };
        require(
            !list_managers(model, &ancestor).any(keeps),
            &sender.id,
            "its terminating ancestor is kept",
        )?;
    }
    check_subtree(model, sender, cause)
}

fn require(is_true: bool, id: &ArmId, violation: &str) -> Result<(), String> {
    is_true.ok_or_else(|| format!("{} was deleted, and {violation}", id.name()))
}

fn check_subtree(
    model: &Model,
    sender: &ClaimEntry<GroupKind>,
    cause: Cause,
) -> Result<(), String> {
    let namespace = sender.key.namespace();
    for resource in model.azure.list_subtree(&sender.id) {
        let id = &resource.id;
        let managers =
            if *id == sender.id { vec![&sender.key] } else { list_managers(model, id).collect() };
        for key in &managers {
            require(allows_deletion(model, key, resource), id, "its policy forbids that")?;
            require(key.namespace() == namespace, id, "an object in another namespace manages it")?;
            require(
                cause != Cause::Orphan || model.objects[*key].deletion_cause.is_some(),
                id,
                "its object was orphaned",
            )?;
        }
        if managers.is_empty() {
            require(id.top_level() != *id, id, "no object manages it")?;
            require(
                !resource.protected_from.contains(&sender.key),
                id,
                "the policy of its removed object protects it",
            )?;
        }
    }
    Ok(())
}

fn is_scratch_group(model: &Model, name: &str) -> bool {
    model.objects.iter().all(|(key, stored)| key.name() != name || stored.node == NODES.len() - 1)
}

/// Passes what the oracle knows about the object with `predecessor_uid` to `successor`.
pub fn record_takeover(
    model: &mut Model,
    successor: &ObjectKey,
    id: &ArmId,
    predecessor_uid: Option<&str>,
) {
    let mut claims = model.indexes.claims.get_claims(id).iter();
    let Some(predecessor) =
        claims.find(|claim| Some(&*claim.uid) == predecessor_uid).map(|claim| &claim.key)
    else {
        return;
    };
    for resource in model.azure.resources.values_mut() {
        if resource.id == *id && resource.creator.as_ref() == Some(predecessor) {
            resource.creator = Some(successor.clone());
        }
        if resource.protected_from.contains(predecessor) {
            resource.protected_from.insert(successor.clone());
        }
    }
    model.log.push(format!("    {successor} takes over from {predecessor}"));
}

/// Records which ancestors must not delete the resource of `entry`, whose object is being removed.
pub fn record_removal(model: &mut Model, entry: &ClaimEntry<GroupKind>, origin: Origin) {
    let is_only_claim = model.indexes.claims.get_claims(&entry.id).len() == 1;
    let is_protected = is_only_claim
        && origin != Origin::Unmanaged
        && model.objects[&entry.key].policy == Policy::Detach;
    let ancestors = Vec::from_iter(
        model.indexes.claims.list_ancestors(&entry.id).map(|ancestor| ancestor.key.clone()),
    );
    if let Some(resource) = model.azure.find_resource_mut(&entry.id).filter(|_| is_protected) {
        resource.protected_from.extend(ancestors);
    }
}

/// A deletion that nothing stands in the way of.
pub struct DueDeletion {
    key: ObjectKey,
    id: ArmId,
    instance: serde_json::Value,
}

/// Returns the deletions of the current operation for which no rule gives a reason to keep anything.
pub fn list_due_deletions(model: &Model) -> Vec<DueDeletion> {
    let is_plain = |key: &ObjectKey| {
        let object = &model.objects[key].object;
        object.annotation(MOVED_TO).is_none()
            && object.annotation(recorded::RETAINED_DESCENDANTS).is_none()
            && object.metadata.owner_references.is_empty()
    };
    let check_object = |(key, stored): (&ObjectKey, &ModelObject)| {
        let id = model
            .get_claim(key)
            .filter(|_| {
                matches!(stored.deletion_cause, Some(Cause::Background | Cause::Foreground))
            })?
            .id
            .clone();
        let instance = model.azure.find_resource(&id)?.body["properties"]["resourceGuid"].clone();
        let is_harmless = |(other_key, other): (&ObjectKey, &ModelObject)| {
            let other_id = get_declared_id(model, other_key);
            let is_deletable = || {
                let resource = model.azure.find_resource(&other_id);
                other_key.namespace() == key.namespace()
                    && is_plain(other_key)
                    && list_managers(model, &other_id).eq([other_key])
                    && resource.is_some_and(|resource| allows_deletion(model, other_key, resource))
            };
            if id.contains(&other_id) {
                is_deletable()
            } else {
                !other_id.contains(&id)
                    || other.deletion_cause.is_none() && other.object.annotation(MOVED_TO).is_none()
            }
        };
        let is_managed =
            |resource: &ModelResource| list_managers(model, &resource.id).next().is_some();
        (model.objects.iter().all(is_harmless) && model.azure.list_subtree(&id).all(is_managed))
            .then(|| DueDeletion { key: key.clone(), id: id.clone(), instance })
    };
    model.objects.iter().filter_map(check_object).collect()
}

/// Fails if the resource of a due deletion, its object or a child's object remains.
pub fn check_leftovers(model: &Model, due_deletions: &[DueDeletion]) -> Result<(), String> {
    for DueDeletion { key, id, instance } in due_deletions {
        let has_resource = model
            .azure
            .find_resource(id)
            .is_some_and(|resource| resource.body["properties"]["resourceGuid"] == *instance);
        let is_child = |(other_key, other): (&ObjectKey, &ModelObject)| {
            other.object.spec["owner"]["name"] == key.name()
                && other.deletion_cause != Some(Cause::Crd)
                && model.get_claim(other_key).is_some_and(|claim| id.contains(&claim.id))
        };
        if has_resource || model.objects.contains_key(key) || model.objects.iter().any(is_child) {
            return Err(format!("{key}, its resource or a child's object was not deleted"));
        }
    }
    Ok(())
}

/// Plans the current operation, and returns the ids of the resources that the plan deletes.
pub fn run_plan(model: &Model) -> Vec<ArmId> {
    let mut snapshot = ClusterSnapshot { has_cluster: true, ..ClusterSnapshot::default() };
    let mut pruned_indices = BTreeSet::new();
    let removed_objects = model.removed_objects.iter().map(|(key, stored)| (key, stored));
    for (index, (key, stored)) in model.objects.iter().chain(removed_objects).enumerate() {
        let is_pruned = stored.is_changed && stored.object.is_deleting();
        pruned_indices.extend(is_pruned.then_some(index));
        let source = (stored.is_changed && !is_pruned).then(String::new);
        snapshot.objects.push(PlannedObject {
            key: key.clone(),
            object: stored.object.clone(),
            current: Some(stored.object.clone()),
            source,
        });
        snapshot.installed_kinds.insert(key.kind().clone());
        snapshot.indices.insert(key.clone(), index);
        snapshot.index_object(index);
    }
    let environment = model.environment;
    let azure = AzureAccess {
        clients: &environment.clients,
        user_client: &environment.client,
        reader: &model.azure,
    };
    let entries =
        run_future(simulate_snapshot(&mut snapshot, &pruned_indices, None, azure, &|_, _| {}))
            .unwrap();
    let deletions = entries.into_iter().filter(|(_, entry)| entry.action == Action::Delete);
    deletions.map(|(_, entry)| entry.id.unwrap().parse().unwrap()).collect()
}

/// Fails if a DELETE was sent for a resource that the plan did not delete.
pub fn check_plan(model: &Model, planned_ids: &[ArmId]) -> Result<(), String> {
    match model.sent_deletions.iter().find(|id| !planned_ids.contains(id)) {
        Some(id) => Err(format!("the plan did not name the deletion of {}", id.name())),
        None => Ok(()),
    }
}
