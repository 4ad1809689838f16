//! What happens to the resources of the objects that a pruning apply would delete.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use armature_api::names::annotation::DELETE_CONTENTS;
use armature_api::status::Applied;
use armature_api::text::format_truncated_list;
use armature_api::{ArmId, ConditionType, Object, ObjectKey, Problem, Reason};
use armature_arm_provider::{
    ArmReader, DeletableResource, DeleteAction, DeletionDecision, DeletionScope, PlannedDelete,
    Release, decide_deletion, find_deletion_blockers, plan_delete,
};
use armature_plan::teardown::list_child_objects;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use crate::azure::{AzureAccess, MAX_CONCURRENT_ARM_READS};
use crate::cluster::ClusterReader;
use crate::cluster_view::{SnapshotView, describe_plan_error};
use crate::error::SnapshotError;
use crate::kinds::get_catalog_kind;
use crate::manifest::Manifest;
use crate::pruned_reader::PrunedReader;
use crate::report::{Action, Entry, Request};
use crate::snapshot::{ClusterSnapshot, PlannedObject};

/// Which of the objects that are not in the manifests are deleted, as with `kubectl apply --prune`.
#[derive(Clone, Copy)]
pub struct PruneScope<'a> {
    /// A namespace to prune in addition to those of the manifests.
    pub namespace: Option<&'a str>,
    /// Only objects that match it are pruned. It is empty to match all.
    pub label_selector: &'a str,
}

/// Returns the indices of the objects that are in `scope` and have no manifest.
pub(crate) async fn list_pruned_indices(
    snapshot: &ClusterSnapshot,
    cluster: &ClusterReader,
    manifests: &[Manifest],
    scope: PruneScope<'_>,
) -> Result<BTreeSet<usize>, SnapshotError> {
    let namespaces =
        manifests.iter().filter_map(Manifest::get_affected_namespace).chain(scope.namespace);
    let mut namespaces = Vec::from_iter(BTreeSet::from_iter(namespaces));
    if namespaces.is_empty() {
        namespaces.push(cluster.default_namespace());
    }
    let list = cluster.list_all_kinds::<Object>(&namespaces, scope.label_selector).await?;
    let indices = list
        .items
        .iter()
        .filter_map(|object| snapshot.indices.get(&ObjectKey::from_object(object)));
    Ok(indices.copied().filter(|index| snapshot.objects[*index].source.is_none()).collect())
}

/// Returns the indices of the terminating objects that a guard or a pause keeps, and of those that wait
/// for another object in a namespace of `affected_indices`.
pub(crate) fn list_blocked_deletions(
    snapshot: &ClusterSnapshot,
    affected_indices: &BTreeSet<usize>,
) -> BTreeSet<usize> {
    let namespaces: HashSet<_> =
        affected_indices.iter().map(|index| snapshot.objects[*index].key.namespace()).collect();
    let is_blocked = |index: &usize| {
        let PlannedObject { key, current, .. } = &snapshot.objects[*index];
        let synced = current
            .as_ref()
            .filter(|current| current.is_deleting())
            .and_then(|current| current.condition(ConditionType::Synced));
        let Some((synced, claim)) = synced.zip(snapshot.claims.get_entry(key)) else {
            return false;
        };
        let is_waiting = synced.reason == Reason::Deleting && !claim.summary.is_deletion_started;
        matches!(synced.reason, Reason::DeletionBlocked | Reason::ReconcilePaused)
            || is_waiting && namespaces.contains(key.namespace())
    };
    (0..snapshot.objects.len()).filter(is_blocked).collect()
}

/// Returns an entry, with its object's index, for each of the terminating `indices` and for each object
/// that would be deleted with one, descendants first. It also returns the ids that would not exist.
pub(crate) async fn plan_deletions(
    snapshot: &mut ClusterSnapshot,
    azure: &AzureAccess<'_>,
    indices: &BTreeSet<usize>,
) -> (Vec<(usize, Entry)>, HashSet<ArmId>) {
    let mut planner =
        DeletionPlanner { snapshot, azure, deleted_ids: HashSet::new(), entries: BTreeMap::new() };
    let mut remaining_indices = Vec::from_iter(indices.iter().copied());
    // One deletion may unblock another, so the blocked ones are planned again until none changes.
    loop {
        let previous_count = remaining_indices.len();
        // An ancestor decides before its descendants, as in the cluster.
        let mut indices_by_depth = BTreeMap::<_, Vec<_>>::new();
        for &index in &remaining_indices {
            let claim = planner.snapshot.claims.get_entry(&planner.snapshot.objects[index].key);
            indices_by_depth
                .entry(claim.map(|claim| claim.id.segments().count()))
                .or_default()
                .push(index);
        }
        for layer in indices_by_depth.into_values() {
            planner.plan_layer(layer).await;
        }
        remaining_indices.retain(|index| planner.entries[index].action == Action::Blocked);
        if remaining_indices.len() == previous_count {
            break;
        }
    }
    let mut entries = Vec::from_iter(planner.entries);
    entries.sort_by_key(|(_, entry)| Reverse(entry.id.as_ref().map(|id| id.matches('/').count())));
    (entries, planner.deleted_ids)
}

struct DeletionPlanner<'a> {
    snapshot: &'a mut ClusterSnapshot,
    azure: &'a AzureAccess<'a>,
    deleted_ids: HashSet<ArmId>,
    entries: BTreeMap<usize, Entry>,
}

impl DeletionPlanner<'_> {
    /// Plans objects none of which holds another's resource, with concurrent reads.
    async fn plan_layer(&mut self, indices: Vec<usize>) {
        let reader = PrunedReader { inner: self.azure.reader, deleted_ids: &self.deleted_ids };
        let azure = AzureAccess { reader: &reader, ..*self.azure };
        let plan_entry = async |index: usize| {
            let planned = &self.snapshot.objects[index];
            let mut entry = Entry::new(Action::Release, &planned.object);
            let mut outcome = Outcome::ClaimGoes;
            if !describe_deleted_ancestor(self.snapshot, planned, &self.deleted_ids, &mut entry) {
                outcome = plan_deletion(self.snapshot, &azure, planned, &mut entry)
                    .await
                    .unwrap_or_else(|problem| {
                        entry.set_blocked(problem);
                        Outcome::ClaimStays
                    });
            }
            (index, entry, outcome)
        };
        let results: Vec<_> = stream::iter(indices)
            .map(plan_entry)
            .buffered(MAX_CONCURRENT_ARM_READS)
            .collect()
            .await;
        for (index, entry, outcome) in results {
            for child_index in
                record_outcome(self.snapshot, index, &entry, outcome, &mut self.deleted_ids)
            {
                let child = &self.snapshot.objects[child_index];
                let mut child_entry = Entry::new(Action::Release, &child.object);
                describe_deleted_ancestor(
                    self.snapshot,
                    child,
                    &self.deleted_ids,
                    &mut child_entry,
                );
                if child.source.is_some() {
                    child_entry.source.clone_from(&child.source);
                    child_entry.add_note(
                        "It is still in the files, but its object is deleted with its owner.",
                    );
                }
                self.entries.insert(child_index, child_entry);
            }
            self.entries.insert(index, entry);
        }
    }
}

/// What one object's deletion means for the objects under it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// The resource is deleted, or is missing, so the children's objects are deleted.
    ResourceGone,
    /// The object goes, and has no effect on its descendants.
    ClaimGoes,
    /// The object stays, or protects its descendants, or has a successor that needs its claim.
    ClaimStays,
}

/// Applies `outcome` to the snapshot, and returns the indices of the children's objects that it deletes.
fn record_outcome(
    snapshot: &mut ClusterSnapshot,
    index: usize,
    entry: &Entry,
    outcome: Outcome,
    deleted_ids: &mut HashSet<ArmId>,
) -> Vec<usize> {
    let key = &snapshot.objects[index].key;
    let Some(mut claim) = snapshot.claims.get_entry(key).cloned() else { return Vec::new() };
    let mut children = Vec::new();
    if outcome == Outcome::ResourceGone {
        deleted_ids.insert(claim.id.clone());
        children = list_child_objects(&snapshot.claims, &claim);
    }
    claim.summary.has_problem = entry.action == Action::Blocked;
    snapshot.claims.replace_entry(key, (outcome == Outcome::ClaimStays).then_some(claim));
    children.iter().filter_map(|child| snapshot.indices.get(&child.key).copied()).collect()
}

/// Completes `entry` if Azure deletes the resource of `planned` with an ancestor. Returns whether it does.
fn describe_deleted_ancestor(
    snapshot: &ClusterSnapshot,
    planned: &PlannedObject,
    deleted_ids: &HashSet<ArmId>,
    entry: &mut Entry,
) -> bool {
    let Some(claim) = snapshot.load_applied(&planned.object).claim else { return false };
    entry.id = Some(claim.id.to_string());
    let Some(ancestor) = claim.id.ancestors().find(|id| deleted_ids.contains(id)) else {
        return false;
    };
    entry.action = Action::Delete;
    entry.add_note(format!("It is deleted with {ancestor}"));
    true
}

/// Asks the planner about one object, and writes the result to `entry`, which starts as a release.
async fn plan_deletion(
    snapshot: &ClusterSnapshot,
    azure: &AzureAccess<'_>,
    PlannedObject { key, object, .. }: &PlannedObject,
    entry: &mut Entry,
) -> Result<Outcome, Problem> {
    let applied = Applied { operation: None, ..snapshot.load_applied(object) };
    let Some(claim) = &applied.claim else { return Ok(Outcome::ClaimGoes) };
    let view = SnapshotView::new(snapshot, azure, key, object, Some(claim));
    let decision = decide_deletion(&view, get_catalog_kind(object)?, &applied, claim).await;
    let resource = match decision.map_err(describe_plan_error)? {
        DeletionDecision::Delete(resource) => resource,
        DeletionDecision::Release(release) => return Ok(describe_release(release, entry)),
        DeletionDecision::Move(successor) => {
            entry.action = Action::Move;
            entry.add_note(format!("{successor} takes the resource over."));
            return Ok(Outcome::ClaimStays);
        }
        DeletionDecision::Paused(problem) | DeletionDecision::Blocked(problem) => {
            return Err(problem);
        }
        DeletionDecision::Wait(wait) => return Err(wait.problem),
    };
    entry.notes.extend(view.credential.note.clone());
    let now = Timestamp::now();
    match plan_delete(&view, azure.reader, &resource, &applied, now)
        .await
        .map_err(describe_plan_error)?
    {
        DeleteAction::Delete(planned) => {
            describe_side_effects(&view, azure.reader, &resource, &applied, &planned, entry)
                .await?;
            let api_version = resource.handle.version.api_version;
            entry.action = Action::Delete;
            entry.request = Some(Request { method: "DELETE", api_version, body: Value::Null });
        }
        DeleteAction::AlreadyDeleted => entry.add_note("The resource no longer exists."),
        DeleteAction::Release(release) => return Ok(describe_release(release, entry)),
        DeleteAction::Wait(wait) => return Err(wait.problem),
        DeleteAction::Blocked(problem) => return Err(problem),
    }
    Ok(Outcome::ResourceGone)
}

fn describe_release(release: Release, entry: &mut Entry) -> Outcome {
    entry.notes.extend(release.warning.map(|warning| warning.message));
    if release.retained_version.is_some() { Outcome::ClaimStays } else { Outcome::ClaimGoes }
}

/// Adds a note for everything else that `planned` cancels or deletes.
async fn describe_side_effects(
    view: &SnapshotView<'_>,
    reader: &dyn ArmReader,
    resource: &DeletableResource,
    applied: &Applied,
    planned: &PlannedDelete,
    entry: &mut Entry,
) -> Result<(), Problem> {
    entry.notes.extend(planned.warning.iter().map(|warning| warning.message.clone()));
    if let Some(cancel) = &planned.preceding_action {
        entry.add_note(format!("{} is CANCELLED with it.", cancel.target_id));
    }
    let mut overridden_blockers = Vec::new();
    for scope in &planned.scopes {
        if let DeletionScope::ProductSubscriptions(_) = scope {
            entry.add_note(
                "The product's subscriptions are deleted with it (deleteSubscriptions=true).",
            );
        }
        if resource.deletes_contents {
            let blockers = find_deletion_blockers(view, reader, applied, scope).await;
            overridden_blockers.extend(
                blockers.map_err(describe_plan_error)?.into_iter().map(|blocker| blocker.id),
            );
        }
    }
    overridden_blockers.sort();
    overridden_blockers.dedup_by(|first, second| first.eq_ignore_ascii_case(second));
    if !overridden_blockers.is_empty() {
        entry.add_note(format!(
            "{DELETE_CONTENTS} also deletes {}",
            format_truncated_list(&overridden_blockers)
        ));
    }
    Ok(())
}
