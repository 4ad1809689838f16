//! Plans the affected objects, one dependency layer at a time.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::AtomicBool;

use armature_api::status::Origin;
use armature_api::{ArmId, ConditionType, Object, Problem};
use armature_arm::Resource;
use armature_arm_provider::{
    ApplyAction, ApplyPlan, ArmResourceHandle, ResolvedResource, RoleCache,
};
use armature_expr::ExpressionCache;
use futures::{StreamExt, stream};

use super::locate::{has_changed_inputs, locate_object, record_claim, resolve_object};
use super::object_planner::ObjectPlanner;
use super::reader::{AzureState, SimulatedReader};
use super::status::record_status;
use crate::azure::{AzureAccess, MAX_CONCURRENT_ARM_READS, describe_failed_read};
use crate::cluster_view::SnapshotView;
use crate::graph::TopologicalOrder;
use crate::report::{Action, Entry};
use crate::snapshot::ClusterSnapshot;

/// Entries by the index of their object in the snapshot.
type Entries = BTreeMap<usize, Entry>;

pub(super) struct DryRun<'a> {
    snapshot: &'a mut ClusterSnapshot,
    azure: AzureAccess<'a>,
    expressions: &'a ExpressionCache,
    roles: RoleCache,
    azure_state: AzureState,
    /// The id and result of each object's read, for objects that are planned more than once.
    cached_reads: HashMap<usize, (ArmId, Option<Resource>)>,
    /// The parents of gated writes that had no planned write of their own at the time.
    gating_parent_ids: HashSet<ArmId>,
    on_progress: &'a dyn Fn(usize, usize),
    planned_count: Cell<usize>,
    total_count: usize,
}

/// An object whose resource is known and has yet to be read.
struct LocatedObject {
    index: usize,
    /// The object with the resolver's status.
    object: Object,
    resource: ResolvedResource,
    entry: Entry,
}

impl<'a> DryRun<'a> {
    pub fn new(
        snapshot: &'a mut ClusterSnapshot,
        azure: AzureAccess<'a>,
        expressions: &'a ExpressionCache,
        on_progress: &'a dyn Fn(usize, usize),
    ) -> Self {
        Self {
            snapshot,
            azure,
            expressions,
            roles: RoleCache::default(),
            azure_state: AzureState::default(),
            cached_reads: HashMap::new(),
            gating_parent_ids: HashSet::new(),
            on_progress,
            planned_count: Cell::new(0),
            total_count: 0,
        }
    }

    /// Plans as if `deleted_ids`, and everything under them, no longer existed.
    pub fn with_deleted_ids(mut self, deleted_ids: HashSet<ArmId>) -> Self {
        self.azure_state.deleted_ids = deleted_ids;
        self
    }

    /// Returns the entries, each with its object's index, in the order of the writes to Azure.
    pub async fn plan_objects(mut self, order: TopologicalOrder) -> Vec<(usize, Entry)> {
        self.total_count =
            order.layers.iter().map(Vec::len).sum::<usize>() + order.cyclic_indices.len();
        loop {
            let mut entries = Vec::new();
            for layer in &order.layers {
                entries.extend(self.plan_layer(layer).await);
            }
            entries.extend(self.plan_cycles(&order.cyclic_indices).await);
            // A child that names its owner by ARM id may have been gated before the owner's write
            // was planned. This loop ends because `written_ids` only grows.
            if std::mem::take(&mut self.gating_parent_ids)
                .is_disjoint(&self.azure_state.written_ids)
            {
                return entries;
            }
        }
    }

    /// Plans objects that depend on each other repeatedly, as the controllers would, until no entry
    /// changes. They are returned in the order in which they became unblocked.
    async fn plan_cycles(&mut self, cyclic_indices: &[usize]) -> Vec<(usize, Entry)> {
        let is_unblocked = |entries: &Entries, index: &usize| {
            entries.get(index).is_some_and(|entry| entry.action != Action::Blocked)
        };
        let mut entries = Entries::new();
        let mut unblocked_indices = Vec::<usize>::new();
        for _ in 0..=2 * cyclic_indices.len() {
            let previous = std::mem::replace(&mut entries, self.plan_layer(cyclic_indices).await);
            unblocked_indices.extend(
                cyclic_indices.iter().filter(|index| {
                    is_unblocked(&entries, index) && !is_unblocked(&previous, index)
                }),
            );
            if entries == previous {
                break;
            }
        }
        let mut ordered = Vec::from_iter(
            unblocked_indices.iter().filter_map(|index| entries.remove_entry(index)),
        );
        ordered.extend(entries);
        ordered
    }

    /// Plans objects that do not depend on each other, with concurrent reads.
    async fn plan_layer(&mut self, indices: &[usize]) -> Entries {
        let (mut entries, mut located) = self.resolve_layer(indices).await;
        self.report_progress(indices.len() - located.len());
        let plans = self.read_layer(&mut located).await;
        for (LocatedObject { index, object, resource, entry }, plan) in
            located.into_iter().zip(plans)
        {
            if let Some(plan) = plan {
                self.record_azure_state(index, &resource.handle.id, &plan, &entry);
                record_status(self.snapshot, self.expressions, object, &resource, plan, &entry);
            }
            entries.insert(index, entry);
        }
        self.filter_entries(&mut entries);
        entries
    }

    /// Resolves and locates each object. Returns the entries that are complete without a read, and
    /// the objects that need one.
    async fn resolve_layer(&mut self, indices: &[usize]) -> (Entries, Vec<LocatedObject>) {
        let mut entries = Entries::new();
        let mut located = Vec::new();
        for &index in indices {
            let object = resolve_object(self.snapshot, index);
            let planned = &self.snapshot.objects[index];
            let claimed_id = self.snapshot.claims.get_entry(&planned.key).map(|claim| &claim.id);
            let deleted_id = claimed_id.and_then(|id| self.azure_state.find_deleted_scope(id));
            if planned.source.is_none()
                && deleted_id.is_none()
                && (object.is_deleting()
                    || !has_changed_inputs(self.snapshot, &planned.object, &object))
            {
                continue;
            }
            let key = planned.key.clone();
            let mut entry = Entry::new(Action::Unchanged, &object);
            entry
                .notes
                .extend(deleted_id.map(|id| format!("Its resource is first DELETED with {id}")));
            match locate_object(self.snapshot, &self.azure, &key, &object, &mut entry).await {
                Ok(Some(resource)) => {
                    record_claim(self.snapshot, &key, &object, &resource);
                    located.push(LocatedObject { index, object, resource, entry });
                    continue;
                }
                Ok(None) => {}
                Err(problem) => entry.set_blocked(problem),
            }
            self.snapshot.targets.set_object(&key, Some(&object));
            entries.insert(index, entry);
        }
        (entries, located)
    }

    /// Reads and plans each of `located`, and completes its entry. A failed read gives `None`.
    async fn read_layer(&self, located: &mut [LocatedObject]) -> Vec<Option<ApplyPlan>> {
        let plan_object = async |located: &mut LocatedObject| {
            let plan = match self.read_resource(located.index, &located.resource.handle).await {
                Ok(live) => self.run_planner(located, live.as_ref()).await,
                Err(problem) => {
                    located.entry.set_blocked(problem);
                    None
                }
            };
            self.report_progress(1);
            plan
        };
        stream::iter(located).map(plan_object).buffered(MAX_CONCURRENT_ARM_READS).collect().await
    }

    async fn read_resource(
        &self,
        index: usize,
        handle: &ArmResourceHandle,
    ) -> Result<Option<Resource>, Problem> {
        match self.cached_reads.get(&index).filter(|(id, _)| *id == handle.id) {
            Some((_, live)) => Ok(live.clone()),
            None if self.azure_state.is_known_missing(&handle.id) => Ok(None),
            None => {
                handle.read(self.azure.reader).await.map_err(|call| describe_failed_read(&call))
            }
        }
    }

    async fn run_planner(
        &self,
        located: &mut LocatedObject,
        live: Option<&Resource>,
    ) -> Option<ApplyPlan> {
        let LocatedObject { index, object, resource, entry } = located;
        let planned = &self.snapshot.objects[*index];
        let mut view = SnapshotView::new(
            self.snapshot,
            &self.azure,
            &planned.key,
            object,
            resource.applied.claim.as_ref(),
        );
        view.live = live.map(|live| &live.body);
        let reader = SimulatedReader {
            inner: self.azure.reader,
            state: &self.azure_state,
            id: &resource.handle.id,
            live,
            has_failed_list: AtomicBool::new(false),
        };
        let planner = ObjectPlanner {
            view,
            reader,
            roles: &self.roles,
            current: planned.current.as_ref(),
            resource,
        };
        planner.plan_object(entry).await
    }

    fn record_azure_state(&mut self, index: usize, id: &ArmId, plan: &ApplyPlan, entry: &Entry) {
        let state = &mut self.azure_state;
        if plan.live.is_none() {
            state.missing_ids.insert(id.clone());
        }
        // An adoption may lift the guard on an ancestor's deletion.
        let key = &self.snapshot.objects[index].key;
        if plan.live.is_some()
            && plan.permissions.origin == Origin::Adopted
            && let Some(mut claim) = self.snapshot.claims.get_entry(key).cloned()
        {
            claim.summary.origin = Origin::Adopted;
            claim.summary.has_resource = true;
            self.snapshot.claims.replace_entry(key, Some(claim));
        }
        if entry.request.is_some() {
            state.written_ids.insert(id.clone());
        }
        if let ApplyAction::Gated(..) = plan.action {
            self.gating_parent_ids
                .extend(id.parent().filter(|parent| !state.written_ids.contains(parent)));
        }
        self.cached_reads.insert(index, (id.clone(), plan.live.clone()));
    }

    /// Adds each entry's source, and drops those of objects without a manifest whose state stays the same.
    fn filter_entries(&self, entries: &mut Entries) {
        entries.retain(|index, entry| {
            let planned = &self.snapshot.objects[*index];
            if planned.source.is_some() {
                entry.source.clone_from(&planned.source);
                if self.snapshot.has_cluster
                    && !self.snapshot.installed_kinds.contains(planned.key.kind())
                {
                    entry.add_note(
                        "The cluster has no CRD for this kind yet: see `armature install-crds`.",
                    );
                }
                return true;
            }
            entry.add_note("It is not in the files, but depends on them.");
            match entry.action {
                Action::Unchanged | Action::Observe => false,
                Action::Blocked => {
                    let current_reason =
                        planned.object.condition(ConditionType::Ready).map(|ready| ready.reason);
                    entry.problem.as_ref().map(|problem| &problem.reason) != current_reason.as_ref()
                }
                _ => true,
            }
        });
    }

    fn report_progress(&self, object_count: usize) {
        // An object that is planned again would otherwise exceed the total.
        self.planned_count.update(|count| self.total_count.min(count + object_count));
        (self.on_progress)(self.planned_count.get(), self.total_count);
    }
}
