//! What the controllers would do in Azure if the manifests were applied.

mod changes;
mod dependencies;
mod dry_run;
mod locate;
mod object_planner;
mod reader;
mod status;
mod unknown_inputs;

use std::collections::BTreeSet;

use armature_expr::ExpressionCache;

use self::dependencies::DependencyGraph;
use self::dry_run::DryRun;
use self::status::remove_exports;
use crate::azure::AzureAccess;
use crate::cluster::ClusterReader;
use crate::error::SnapshotError;
use crate::manifest::Manifest;
use crate::prune::{PruneScope, list_blocked_deletions, list_pruned_indices, plan_deletions};
use crate::report::{Action, Entry, Report};
use crate::snapshot::{ClusterSnapshot, OperatorOverrides, load_snapshot};

/// The arguments of [`simulate_manifests`].
pub struct SimulationInput<'a> {
    /// All manifests, including those of ConfigMaps, Secrets, Namespaces and grants.
    pub manifests: &'a [Manifest],
    /// [`Validation::azure_manifests`](crate::Validation::azure_manifests) of `manifests`.
    pub azure_manifests: &'a [&'a Manifest],
    /// Without a cluster, what the manifests refer to and do not contain is assumed to exist.
    pub cluster: Option<&'a ClusterReader>,
    /// Where to read the reconciler's settings, and what replaces them.
    pub operator: &'a OperatorOverrides,
    /// Set to plan deletions too. It is ignored without a `cluster`.
    pub prune: Option<PruneScope<'a>>,
    /// What Azure is read with.
    pub azure: AzureAccess<'a>,
    /// Called with the number of objects planned so far, and the total.
    pub on_progress: &'a dyn Fn(usize, usize),
}

/// Plans the objects of the manifests, those that depend on them and those that are pruned.
/// The caller sets [`Report::cluster`].
pub async fn simulate_manifests(input: SimulationInput<'_>) -> Result<Report, SnapshotError> {
    let SimulationInput { manifests, azure_manifests, cluster, operator, azure, .. } = input;
    let mut report = Report {
        subscription: azure
            .user_client
            .as_ref()
            .ok()
            .map(|client| client.subscription().to_owned()),
        ..Report::default()
    };
    let mut snapshot =
        load_snapshot(manifests, azure_manifests, cluster, operator, &mut report.notes).await?;
    let pruned_indices = match cluster.zip(input.prune) {
        Some((cluster, scope)) => list_pruned_indices(&snapshot, cluster, manifests, scope).await?,
        None => BTreeSet::new(),
    };
    let entries =
        simulate_snapshot(&mut snapshot, &pruned_indices, cluster, azure, input.on_progress)
            .await?;
    for (index, mut entry) in entries {
        describe_truncation(&snapshot, index, &mut entry);
        *report.summary.entry(entry.action).or_default() += 1;
        report.resources.push(entry);
    }
    Ok(report)
}

/// Returns the entries, each with its object's index, for `snapshot` without `pruned_indices`.
pub(crate) async fn simulate_snapshot(
    snapshot: &mut ClusterSnapshot,
    pruned_indices: &BTreeSet<usize>,
    cluster: Option<&ClusterReader>,
    azure: AzureAccess<'_>,
    on_progress: &dyn Fn(usize, usize),
) -> Result<Vec<(usize, Entry)>, SnapshotError> {
    let expressions = ExpressionCache::default();
    let graph = DependencyGraph::from_snapshot(snapshot, &expressions);
    let mut affected_indices = graph.find_affected_indices(snapshot, pruned_indices);
    // The change may lift the guard that blocks an earlier deletion.
    let deleting_indices = pruned_indices | &list_blocked_deletions(snapshot, &affected_indices);
    let loaded_keys = graph.collect_config_inputs(&(&affected_indices | &deleting_indices));
    snapshot.config.load_objects(loaded_keys.clone(), cluster).await?;
    affected_indices.retain(|index| !pruned_indices.contains(index));
    pruned_indices.iter().for_each(|index| snapshot.mark_terminating(*index));

    // A new object may adopt a resource that blocks a deletion, or take over that of a deleted object.
    let is_unlocated = |index: &usize| {
        snapshot
            .claims
            .get_entry(&snapshot.objects[*index].key)
            .is_none_or(|entry| !entry.summary.is_manager)
    };
    if !deleting_indices.is_empty() && affected_indices.iter().any(is_unlocated) {
        let dry_run = DryRun::new(snapshot, azure, &expressions, &|_, _| {});
        dry_run.plan_objects(graph.sort_objects(&affected_indices)).await;
    }
    let (mut deletions, deleted_ids) = plan_deletions(snapshot, &azure, &deleting_indices).await;
    deletions
        .retain(|(index, entry)| entry.action != Action::Blocked || pruned_indices.contains(index));
    for (index, entry) in &deletions {
        affected_indices.remove(index);
        if entry.action != Action::Blocked {
            snapshot.remove_object(*index, entry.action);
        }
        if !matches!(entry.action, Action::Blocked | Action::Move) {
            remove_exports(&mut snapshot.config, &expressions, &snapshot.objects[*index].object);
        }
    }
    // The remaining objects whose resources are deleted are reconciled again.
    let claims = deleted_ids.iter().flat_map(|id| {
        snapshot.claims.get_claims(id).iter().chain(snapshot.claims.list_descendants(id))
    });
    let is_remaining = |index: &usize| !snapshot.objects[*index].object.is_deleting();
    affected_indices.extend(
        claims.filter_map(|claim| snapshot.indices.get(&claim.key).copied()).filter(is_remaining),
    );
    let mut further_keys = graph.collect_config_inputs(&affected_indices);
    further_keys.retain(|key| !loaded_keys.contains(key));
    snapshot.config.load_objects(further_keys, cluster).await?;
    let dry_run =
        DryRun::new(snapshot, azure, &expressions, on_progress).with_deleted_ids(deleted_ids);
    let mut entries = dry_run.plan_objects(graph.sort_objects(&affected_indices)).await;
    entries.extend(deletions);
    Ok(entries)
}

fn describe_truncation(snapshot: &ClusterSnapshot, index: usize, entry: &mut Entry) {
    let key = &snapshot.objects[index].key;
    if snapshot.truncated_keys.contains(key) {
        entry.add_note(format!(
            "{key} is nested too deeply in the cluster, so its deepest values were not read."
        ));
    }
}
