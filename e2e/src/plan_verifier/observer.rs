//! Lists the Azure objects of a test once the controllers have processed their queues.

use std::collections::HashMap;

use super::object_state::ObjectState;
use crate::api_client::parse_object;
use crate::component::Component;
use crate::kind_registry::KindRegistry;
use crate::replica::{Replica, ReplicaRegistry};

/// With a short `AZURE_SYNC_PERIOD` a replica is never idle, so this many reconciles count as idle.
const MAX_AWAITED_RECONCILES: f64 = 50.0;

pub(crate) struct ClusterObserver {
    pub replicas: ReplicaRegistry,
    pub kind_registry: KindRegistry,
    pub namespaces: Vec<String>,
}

impl ClusterObserver {
    pub(super) fn list_objects(&self) -> Vec<ObjectState> {
        let replicas = self.replicas.list_running();
        let running_components = Vec::from_iter(replicas.iter().map(|replica| replica.component));
        let objects = self.namespaces.iter().flat_map(|namespace| {
            self.kind_registry
                .list_objects(namespace, |kind| is_azure_kind(&kind.api_version, &kind.kind))
        });
        objects
            .map(|object| ObjectState::new(&parse_object(&object.body), &running_components))
            .collect()
    }

    /// Lists the objects if each resolver and reconciler has passed `barrier`, which it then resets.
    /// The error names a replica that has not.
    #[track_caller]
    pub(super) fn list_objects_if_idle(
        &self,
        barrier: &mut ReconcileBarrier,
    ) -> Result<Vec<ObjectState>, String> {
        for replica in self.replicas.list_running() {
            let is_awaited =
                matches!(replica.component, Component::Resolver | Component::Reconciler);
            if is_awaited && !barrier.is_passed_by(&replica) {
                return Err(format!("{} is still reconciling", replica.name));
            }
        }
        barrier.target_counts.clear();
        Ok(self.list_objects())
    }
}

/// Tracks, across polls, whether replicas have finished the reconciles that were in progress.
#[derive(Default)]
pub(super) struct ReconcileBarrier {
    /// By replica name, the reconcile count at which it passes. Zero once it has been idle.
    target_counts: HashMap<String, f64>,
}

impl ReconcileBarrier {
    #[track_caller]
    fn is_passed_by(&mut self, replica: &Replica) -> bool {
        if replica.is_idle() {
            self.target_counts.insert(replica.name.clone(), 0.0);
            return true;
        }
        let count = replica.get_total_reconcile_count();
        let target_count = self.target_counts.entry(replica.name.clone());
        count >= *target_count.or_insert(count + MAX_AWAITED_RECONCILES)
    }
}

pub(super) fn is_azure_kind(api_version: &str, kind: &str) -> bool {
    let (group, _) = armature_api::text::split_api_version(api_version);
    armature_catalog::is_azure_kind(group, kind)
}
