//! Runs one seed's script in its namespace.

use std::time::Instant;

use arm_sim::{Injected, Quirk, Sim};
use armature_api::names::annotation::{DELETE_CONTENTS, REFRESH};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::arm_fault::ArmFaultKind;
use super::checks::{ConfigSource, Edit, History};
use super::graph::Node;
use super::kind::Kind;
use super::manifests::{build_manifest, build_preexisting_body, build_reference};
use super::names::{
    APP_NAME, CLIENT_ID_ANNOTATION, CREDENTIAL_SECRET, IDS_CONFIG_MAP, KEYS_SECRET, SECRET_PREFIX,
    SETTINGS_CONFIG_MAP,
};
use super::ownership::OwnershipTree;
use super::retry::retry_request;
use super::script::{Script, Step};
use crate::fixtures::{self, Manifest};
use crate::{ApiClient, parse_object, wait_until_some};

pub struct InjectedFault {
    pub kind: ArmFaultKind,
    pub handle: Injected,
    /// When to clear a fault that blocks a request or an operation.
    pub deadline: Option<Instant>,
}

/// The namespace of one seed.
pub struct Tenant {
    pub script: Script,
    pub history: History,
    pub faults: Vec<InjectedFault>,
    pub tree: OwnershipTree,
    client: ApiClient,
    namespace: String,
    credential_count: u32,
}

impl Tenant {
    pub fn create(script: Script, client: &ApiClient, sim: &Sim) -> Self {
        let namespace = script.namespace();
        let labels =
            script.uses_config_sync.then(|| json!({"armature.dev/config-sync": "enabled"}));
        let manifest = json!({"metadata": {"name": namespace, "labels": labels}});
        retry_request(|| client.post("/api/v1/namespaces", &manifest));
        for node in script.graph.nodes.iter().filter(|node| node.is_preexisting) {
            sim.seed(&node.id, build_preexisting_body(node)).expect(&node.id);
        }
        for &(node, read_count) in &script.stale_reads {
            sim.quirk(&script.graph.nodes[node].id, Quirk::StaleReads(read_count));
        }
        let (history, faults) = Default::default();
        let tree = OwnershipTree::create(script.seed, client);
        Self {
            script,
            history,
            faults,
            tree,
            client: client.clone(),
            namespace,
            credential_count: 0,
        }
    }

    pub fn run_step(&mut self, step: &Step, sim: &Sim) {
        let (graph, time) = (&self.script.graph, Timestamp::now());
        match *step {
            Step::Apply { node, revision } => {
                let target = &graph.nodes[node];
                let applied =
                    self.apply(&self.node_path(target), build_manifest(graph, target, revision));
                let generation = parse_object(&applied).metadata.generation;
                self.history.edits.push(Edit { node, revision, generation, time });
            }
            Step::Delete(node) => {
                self.history.deletions.push((Some(node), time));
                retry_request(|| self.client.delete(&self.node_path(&graph.nodes[node])));
            }
            Step::DeleteNamespace => {
                self.history.deletions.push((None, time));
                retry_request(|| self.client.delete(&self.namespace_path()));
            }
            Step::ApplyWorkload => self.apply_workload(),
            Step::ChangeOwnership => self.tree.run_operation(sim),
            Step::EditSettings => {
                self.history.changes.push((ConfigSource::Settings, time));
                self.patch(
                    &self.core_path("configmaps", SETTINGS_CONFIG_MAP),
                    json!({"data": {"edited": time}}),
                );
            }
            Step::RelabelSettings => {
                let labels = json!({"touched": time.as_microsecond().to_string()});
                self.patch(
                    &self.core_path("configmaps", SETTINGS_CONFIG_MAP),
                    json!({"metadata": {"labels": labels}}),
                );
            }
            Step::SetCredential => {
                self.credential_count += 1;
                let secret = fixtures::secret(CREDENTIAL_SECRET, &[("key", &self.credential())]);
                self.apply(&self.core_path("secrets", CREDENTIAL_SECRET), secret.0);
            }
            Step::RotateKeys => {
                if let Some(account) = graph.find_by_kind(Kind::Account)
                    && sim.rotate_keys(&account.id).is_ok()
                {
                    self.history.changes.push((ConfigSource::Keys, time));
                    self.annotate(&self.node_path(account), REFRESH, &time.to_string());
                }
            }
            Step::InjectFault(ref fault) => {
                let (sim_fault, duration) = fault.to_sim_fault();
                let deadline = duration.map(|duration| Instant::now() + duration);
                self.faults.push(InjectedFault {
                    kind: fault.fault_kind,
                    handle: sim.inject(sim_fault),
                    deadline,
                });
            }
        }
    }

    /// Records that the removal of the transient CRD is about to delete its objects.
    pub fn record_crd_deletion(&mut self) {
        let transient_nodes =
            self.script.graph.managed_nodes().filter(|(_, node)| node.kind == Kind::RouteTable);
        self.history
            .deletions
            .extend(transient_nodes.map(|(index, _)| (Some(index), Timestamp::now())));
    }

    /// Triggers a reconcile of every object, and returns the nodes whose objects exist.
    pub fn refresh_objects(&self) -> Vec<&Node> {
        let now = Timestamp::now().to_string();
        let nodes = self.script.graph.managed_nodes().map(|(_, node)| node);
        nodes.filter(|node| self.annotate(&self.node_path(node), REFRESH, &now)).collect()
    }

    /// Overrides the deletion guard for the whole namespace.
    pub fn allow_blocked_deletions(&self) {
        self.annotate(&self.namespace_path(), DELETE_CONTENTS, "true");
    }

    /// Deletes the objects that a failed seed has left, and removes their finalizers.
    pub fn force_delete(&self) {
        let objects = self.script.graph.managed_nodes().map(|(_, node)| self.node_path(node));
        for path in objects.chain([self.binding_path()]) {
            self.client.delete(&path).ok();
            self.client.merge_patch(&path, &json!({"metadata": {"finalizers": null}})).ok();
        }
        self.client.delete(&self.namespace_path()).ok();
    }

    /// Returns the objects that still exist, for a report.
    pub fn list_objects(&self) -> Vec<Value> {
        let objects = self.script.graph.managed_nodes().map(|(_, node)| self.node_path(node));
        let other_paths = [self.binding_path(), self.workload_path(), self.namespace_path()];
        objects.chain(other_paths).filter_map(|path| self.get(&path)).collect()
    }

    fn apply_workload(&self) {
        self.apply(
            &self.core_path("configmaps", SETTINGS_CONFIG_MAP),
            fixtures::config_map(SETTINGS_CONFIG_MAP, &[("a", "b")]).0,
        );
        self.apply(
            &self.core_path("serviceaccounts", APP_NAME),
            Manifest::new("v1", "ServiceAccount", APP_NAME).0,
        );
        let resource_reference = Manifest(build_reference(Kind::Identity, APP_NAME))
            .with_patch(json!({"fieldPath": "status.clientId"}));
        let binding =
            Manifest::new("armature.dev/v1", "AnnotationBinding", APP_NAME).with_spec(json!({
                "target": {"apiVersion": "v1", "kind": "ServiceAccount", "name": APP_NAME},
                "annotations": {CLIENT_ID_ANNOTATION: {"fromResource": resource_reference.0}},
            }));
        self.apply(&self.binding_path(), binding.0);
        let container = json!({"name": APP_NAME, "image": "app:1", "envFrom": [
            {"configMapRef": {"name": SETTINGS_CONFIG_MAP}}, {"configMapRef": {"name": IDS_CONFIG_MAP}},
            {"secretRef": {"name": KEYS_SECRET, "optional": true}},
        ]});
        let mut workload = Manifest::new("apps/v1", "Deployment", APP_NAME).with_spec(json!({
            "replicas": 0, "selector": {"matchLabels": {"app": APP_NAME}},
            "template": {"metadata": {"labels": {"app": APP_NAME}}, "spec": {"containers": [container]}},
        }));
        if !self.script.uses_config_sync {
            workload = workload.with_annotation("reloader.stakater.com/auto", "true");
        }
        self.apply(&self.workload_path(), workload.0);
    }

    pub fn credential(&self) -> String {
        format!("{SECRET_PREFIX}{}", self.credential_count)
    }

    /// Also retries a 404, which is returned until a new CRD is established.
    fn apply(&self, path: &str, manifest: Value) -> Value {
        wait_until_some(path, || retry_request(|| self.client.apply(path, "chaos", &manifest)))
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        retry_request(|| self.client.get(path))
    }

    /// Returns whether the object exists.
    fn patch(&self, path: &str, patch: Value) -> bool {
        retry_request(|| self.client.merge_patch(path, &patch)).is_some()
    }

    fn annotate(&self, path: &str, key: &str, value: &str) -> bool {
        self.patch(path, json!({"metadata": {"annotations": {key: value}}}))
    }

    pub fn namespace_path(&self) -> String {
        format!("/api/v1/namespaces/{}", self.namespace)
    }

    pub fn core_path(&self, plural: &str, name: &str) -> String {
        format!("{}/{plural}/{name}", self.namespace_path())
    }

    fn path(&self, api_version: &str, plural: &str, name: &str) -> String {
        format!("/apis/{api_version}/namespaces/{}/{plural}/{name}", self.namespace)
    }

    pub fn node_path(&self, node: &Node) -> String {
        self.path(node.kind.api_version(), &node.kind.plural(), &node.name)
    }

    pub fn workload_path(&self) -> String {
        self.path("apps/v1", "deployments", APP_NAME)
    }

    fn binding_path(&self) -> String {
        self.path("armature.dev/v1", "annotationbindings", APP_NAME)
    }
}
