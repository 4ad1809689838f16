//! Checks whether a tenant's objects, resources and outputs match its script so far.

use arm_sim::{Match, Sim};
use armature_api::ConditionType;
use base64::prelude::*;
use serde_json::{Value, json};

use super::checks::is_successful_write;
use super::graph::Node;
use super::kind::Kind;
use super::names::{
    APP_NAME, CLIENT_ID_ANNOTATION, CREDENTIAL_POINTER, IDS_CONFIG_MAP, KEYS_SECRET,
    PREEXISTING_CREDENTIAL, SETTINGS_CONFIG_MAP,
};
use super::tenant::Tenant;
use crate::parse_object;

impl Tenant {
    /// Describes the first difference from the state that the steps so far require.
    pub fn find_divergence(&self, sim: &Sim) -> Option<String> {
        let graph = &self.script.graph;
        let is_namespace_deleted = self.history.deletions.iter().any(|(node, _)| node.is_none());
        let check_node = |(index, node): (usize, &Node)| {
            let object = self.get(&self.node_path(node));
            let ready = object
                .as_ref()
                .and_then(|object| parse_object(object).current_condition(ConditionType::Ready));
            let reason = ready.as_ref().map(|ready| ready.reason.as_str());
            let is_converged = if is_namespace_deleted && graph.has_kept_ancestor(index) {
                object.is_none() || reason == Some("DeletionBlocked")
            } else if is_namespace_deleted
                && node.is_deletable()
                && graph.has_protected_descendant(index)
            {
                reason == Some("DeletionBlocked")
            } else if self.history.find_deletion_time(graph, index).is_some() {
                object.is_none()
            } else if is_permanently_failed(node, sim) {
                reason == Some("ProvisioningFailed")
            } else if node.has_resource() {
                ready.as_ref().is_some_and(|ready| ready.is_true())
                    && self.is_azure_converged(node, sim)
            } else {
                reason == Some("AzureResourceNotFound")
            };
            (!is_converged)
                .then(|| format!("{:?} {} has not converged: {ready:?}", node.kind, node.name))
        };
        // Children converge last, so checking them first saves requests.
        let nodes: Vec<_> = graph.managed_nodes().collect();
        let divergence =
            nodes.into_iter().rev().find_map(check_node).or_else(|| self.tree.find_divergence(sim));
        divergence.or_else(|| if is_namespace_deleted { None } else { self.find_stale_output(sim) })
    }

    /// Describes the Namespace if it still exists.
    pub fn check_namespace_deleted(&self) -> Option<String> {
        self.get(&self.namespace_path())
            .map(|namespace| format!("the namespace still exists: {}", namespace["status"]))
    }

    fn is_azure_converged(&self, node: &Node, sim: &Sim) -> bool {
        let Some(body) = sim.ids(&node.id).first().and_then(|id| sim.resource(id)) else {
            return false;
        };
        let allows_update = node.policy().is_some_and(|policy| policy.allows_update());
        let credential =
            body.pointer(CREDENTIAL_POINTER).and_then(Value::as_str).unwrap_or_default();
        let has_inputs = match node.kind {
            Kind::Flux if node.is_preexisting => credential == PREEXISTING_CREDENTIAL,
            Kind::Flux if allows_update => credential == self.credential(),
            Kind::Assignment => {
                body["properties"]["principalId"] == self.get_app_properties(sim)["principalId"]
            }
            _ => true,
        };
        has_inputs
            && (!allows_update || node.find_revision(&body) == Some(node.revisions.len() - 1))
    }

    fn find_stale_output(&self, sim: &Sim) -> Option<String> {
        let (app, get_or_null) =
            (self.get_app_properties(sim), |path: String| self.get(&path).unwrap_or_default());
        let ids = json!({"clientId": app["clientId"], "principalId": app["principalId"]});
        let mut sources = vec![
            ("configmaps", IDS_CONFIG_MAP, Some(ids)),
            ("configmaps", SETTINGS_CONFIG_MAP, None),
        ];
        if let Some(account) = self.script.graph.find_by_kind(Kind::Account) {
            let keys = sim.action_reply(&account.id, "listKeys").unwrap_or_default();
            let key = BASE64_STANDARD.encode(keys["keys"][0]["value"].as_str().unwrap_or_default());
            sources.push(("secrets", KEYS_SECRET, Some(json!({"key1": key}))));
        }
        let workload = get_or_null(self.workload_path());
        let record = workload["metadata"]["annotations"]["armature.dev/config-record"].as_str();
        let record: Value =
            record.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        for (plural, name, expected) in sources {
            let source = get_or_null(self.core_path(plural, name));
            if expected.is_some_and(|expected| source["data"] != expected) {
                return Some(format!("the export {name} differs from the values in Azure"));
            }
            // The revision object of the recorded version has the data that the pods use.
            let kind = if plural == "secrets" { "Secret" } else { "ConfigMap" };
            let version = &record["sources"][format!("{kind}/{name}")]["version"];
            let digest = armature_api::compute_digest(&(&source["metadata"]["uid"], version));
            if get_or_null(self.core_path(plural, &format!("{name}-rev-{digest}")))["data"]
                != source["data"]
            {
                return Some(format!("the workload was not rolled out for the current {name}"));
            }
        }
        let account = get_or_null(self.core_path("serviceaccounts", APP_NAME));
        (account["metadata"]["annotations"][CLIENT_ID_ANNOTATION] != app["clientId"])
            .then(|| "the binding has not set the client id".to_owned())
    }

    fn get_app_properties(&self, sim: &Sim) -> Value {
        let app = self.script.graph.nodes.iter().find(|node| node.name == APP_NAME);
        app.map(|app| sim.field(&app.id, "/properties")).unwrap_or_default()
    }
}

/// Whether an update has failed, and a later policy forbids the update that would repair the resource.
fn is_permanently_failed(node: &Node, sim: &Sim) -> bool {
    let has_failed = |id: &String| sim.field(id, "/properties/provisioningState") == "Failed";
    node.policy().is_some_and(|policy| !policy.allows_update())
        && node.revisions.iter().any(|policy| policy.allows_update())
        && sim.ids(&node.id).iter().any(has_failed)
        && (node.is_preexisting
            || sim.requests(Match::put(&node.id)).iter().any(is_successful_write))
}
