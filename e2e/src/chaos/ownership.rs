//! A second tree for each seed, on which one operation on ownership runs during the teardown phase.
//!
//! The operation's result is checked first. Then the tree's namespaces are deleted, and what remains in
//! Azure shows whether each object still knew that it had created its resource.

use arm_sim::{Match, Sim, group_id, resource_id};
use armature_api::ConditionType;
use armature_api::names::annotation::{MOVED_TO, RECONCILE_POLICY};
use fastrand::Rng;
use serde_json::{Value, json};

use super::kind::Kind;
use super::retry::retry_request;
use crate::fixtures::{self, LOCATION};
use crate::{ApiClient, parse_object, wait_until, wait_until_some};

/// The kinds of the tree, parents first.
const KINDS: [Kind; 4] = [Kind::Group, Kind::Network, Kind::Subnet, Kind::Identity];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Applies the tree under new names, and deletes the old objects.
    Rename,
    /// Annotates the group, deletes the old objects, and applies the tree in another namespace.
    Move,
    DeleteGroup,
    DeleteGroupWithOrphan,
    /// Deletes a group in which another client has created a resource.
    DeleteBlockedGroup,
    /// Sets `detach-on-delete` on the group, and deletes every object.
    DetachAndDeleteAll,
    /// Sets `detach-on-delete` on the group, and deletes the namespace.
    DetachAndDeleteNamespace,
    /// Deletes the object of an identity that another client has created again.
    DeleteReplaced,
    /// Names another group as the identity's owner, and deletes that group.
    EditOwner,
    /// Removes every object without its finalizer, and creates it again from a backup.
    Restore,
}

impl Operation {
    const ALL: [Self; 10] = [
        Self::Rename,
        Self::Move,
        Self::DeleteGroup,
        Self::DeleteGroupWithOrphan,
        Self::DeleteBlockedGroup,
        Self::DetachAndDeleteAll,
        Self::DetachAndDeleteNamespace,
        Self::DeleteReplaced,
        Self::EditOwner,
        Self::Restore,
    ];
}

/// The tree of one seed.
pub struct OwnershipTree {
    pub operation: Operation,
    /// `Background` or `Foreground`.
    propagation: &'static str,
    /// The name of the resource group and of the first namespace.
    name: String,
    client: ApiClient,
    /// The position in the simulator's log at which the operation ran.
    operation_mark: Option<u64>,
}

impl OwnershipTree {
    /// Applies the tree. Any ten consecutive seeds have every operation.
    pub fn create(seed: u64, client: &ApiClient) -> Self {
        let tree = Self {
            operation: Operation::ALL[(seed % 10) as usize],
            propagation: if Rng::with_seed(seed).bool() { "Background" } else { "Foreground" },
            name: format!("tree-{seed}-old"),
            client: client.clone(),
            operation_mark: None,
        };
        for namespace in tree.list_namespaces() {
            retry_request(|| {
                client.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}}))
            });
        }
        tree.apply_tree(&tree.name, "old");
        if tree.operation == Operation::EditOwner {
            let scratch = fixtures::resource_group("scratch")
                .with_spec(json!({"azureName": format!("{}-scratch", tree.name)}));
            tree.apply_manifest(&build_path(&tree.name, Kind::Group, "scratch"), &scratch.0);
        }
        tree
    }

    pub fn run_operation(&mut self, sim: &Sim) {
        self.operation_mark = Some(sim.mark());
        let (name, [group, _, _, identity]) =
            (&self.name, KINDS.map(|kind| build_path(&self.name, kind, "old")));
        let delete_all = || {
            KINDS.iter().for_each(|kind| {
                self.delete_object(&build_path(name, *kind, "old"), self.propagation)
            })
        };
        let annotate_group = |key: &str, value: &str| {
            self.patch_object(&group, &json!({"metadata": {"annotations": {key: value}}}))
        };
        match self.operation {
            Operation::Rename => {
                self.apply_tree(name, "new");
                delete_all();
            }
            Operation::Move => {
                annotate_group(MOVED_TO, &format!("{name}-new/new"));
                delete_all();
                self.apply_tree(&format!("{name}-new"), "new");
            }
            Operation::DeleteGroup => self.delete_object(&group, self.propagation),
            Operation::DeleteGroupWithOrphan => self.delete_object(&group, "Orphan"),
            Operation::DeleteBlockedGroup => {
                sim.seed(&self.build_identity_id("stray"), json!({"location": LOCATION}))
                    .expect("a valid id");
                delete_all();
            }
            Operation::DetachAndDeleteAll => {
                annotate_group(RECONCILE_POLICY, "detach-on-delete");
                delete_all();
            }
            Operation::DetachAndDeleteNamespace => {
                annotate_group(RECONCILE_POLICY, "detach-on-delete");
                self.delete_object(&format!("/api/v1/namespaces/{name}"), "Background");
            }
            Operation::DeleteReplaced => {
                sim.remove(&self.build_identity_id("app"));
                sim.seed(&self.build_identity_id("app"), json!({"location": LOCATION}))
                    .expect("a valid id");
                self.delete_object(&identity, self.propagation);
            }
            Operation::EditOwner => {
                self.patch_object(&identity, &json!({"spec": {"owner": {"name": "scratch"}}}));
                self.delete_object(&build_path(name, Kind::Group, "scratch"), self.propagation);
            }
            Operation::Restore => self.restore_tree(),
        }
    }

    /// Describes the first difference from the state that is expected before or after the operation.
    pub fn find_divergence(&self, sim: &Sim) -> Option<String> {
        const READY: Option<&str> = Some("Succeeded");
        let operation = self.operation_mark.map(|_| self.operation);
        let expected_reasons = match operation {
            None | Some(Operation::Restore) => [READY; 4],
            Some(Operation::DeleteGroupWithOrphan) => [None, READY, READY, READY],
            Some(Operation::DeleteBlockedGroup) => [Some("DeletionBlocked"); 4],
            Some(Operation::DeleteReplaced) => [READY, READY, READY, None],
            Some(Operation::EditOwner) => [READY, READY, READY, Some("*")],
            Some(_) => [None; 4],
        };
        let mut expectations = Vec::from_iter(
            KINDS.map(|kind| build_path(&self.name, kind, "old")).into_iter().zip(expected_reasons),
        );
        if self.operation == Operation::EditOwner {
            expectations.push((
                build_path(&self.name, Kind::Group, "scratch"),
                READY.filter(|_| operation.is_none()),
            ));
        }
        if let Some(Operation::Rename | Operation::Move) = operation {
            let namespace = &self.list_namespaces()[usize::from(self.operation == Operation::Move)];
            expectations.extend(KINDS.map(|kind| (build_path(namespace, kind, "new"), READY)));
        }
        let divergence = expectations.iter().rev().find_map(|(path, expected)| {
            let object =
                retry_request(|| self.client.get(path)).map(|object| parse_object(&object));
            let ready = object.map(|object| object.current_condition(ConditionType::Ready));
            let reason = ready
                .as_ref()
                .map(|ready| ready.as_ref().map_or("", |ready| ready.reason.as_str()));
            (reason != *expected && !(reason.is_some() && *expected == Some("*")))
                .then(|| format!("{path} is {ready:?}, and not {expected:?}"))
        });
        let expected_count =
            if operation == Some(Operation::DeleteGroup) { 0 } else { KINDS.len() };
        divergence
            .or_else(|| self.check_resources(sim, expected_count))
            .or_else(|| self.find_write(sim))
            .map(|detail| self.describe(&detail))
    }

    /// Removes what blocks the group, and deletes the namespaces.
    pub fn delete_namespaces(&self, sim: &Sim) {
        sim.remove(&self.build_identity_id("stray"));
        if self.operation == Operation::DeleteReplaced {
            sim.remove(&self.build_identity_id("app"));
        }
        let refresh =
            json!({"metadata": {"annotations": {armature_api::names::annotation::REFRESH: "1"}}});
        self.patch_object(&build_path(&self.name, Kind::Group, "old"), &refresh);
        for namespace in self.list_namespaces() {
            self.client.delete(&format!("/api/v1/namespaces/{namespace}")).ok();
        }
    }

    /// Describes what is wrong once the namespaces have been deleted.
    pub fn find_leftover(&self, sim: &Sim) -> Option<String> {
        let exists = |namespace: &String| {
            retry_request(|| self.client.get(&format!("/api/v1/namespaces/{namespace}"))).is_some()
        };
        let expected_count = match self.operation {
            Operation::DetachAndDeleteAll | Operation::DetachAndDeleteNamespace => KINDS.len(),
            Operation::DeleteGroupWithOrphan => 1,
            _ => 0,
        };
        let namespace = self
            .list_namespaces()
            .into_iter()
            .find(exists)
            .map(|namespace| format!("the namespace {namespace} still exists"));
        namespace
            .or_else(|| self.check_resources(sim, expected_count))
            .map(|detail| self.describe(&detail))
    }

    fn describe(&self, detail: &str) -> String {
        format!("{:?} with {} propagation: {detail}", self.operation, self.propagation)
    }

    fn check_resources(&self, sim: &Sim, expected_count: usize) -> Option<String> {
        let mut ids = sim.ids(&format!("{}*", group_id(&self.name)));
        ids.retain(|id| !id.ends_with("/stray") && !id.ends_with("-scratch"));
        (ids.len() != expected_count)
            .then(|| format!("Azure has {ids:?}, and not {expected_count} resources"))
    }

    /// No operation but the deletion of the group may cause a write to the tree.
    fn find_write(&self, sim: &Sim) -> Option<String> {
        let mark = self.operation_mark.filter(|_| self.operation != Operation::DeleteGroup)?;
        let writes = sim.requests(Match::writes(format!("{}*", group_id(&self.name))).since(mark));
        writes
            .iter()
            .find(|write| !write.path.ends_with("-scratch"))
            .map(|write| format!("Azure got {write}"))
    }

    fn list_namespaces(&self) -> Vec<String> {
        let second = (self.operation == Operation::Move).then(|| format!("{}-new", self.name));
        [self.name.clone()].into_iter().chain(second).collect()
    }

    fn build_identity_id(&self, name: &str) -> String {
        resource_id(&self.name, &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"))
    }

    /// Applies one object of each kind, all with the name `object_name`.
    fn apply_tree(&self, namespace: &str, object_name: &str) {
        let manifests = [
            (fixtures::resource_group(object_name), self.name.as_str()),
            (fixtures::virtual_network(object_name, object_name), "hub"),
            (fixtures::subnet(object_name, object_name, "10.0.0.0/24"), "apps"),
            (fixtures::identity(object_name, object_name), "app"),
        ];
        for (kind, (manifest, azure_name)) in KINDS.into_iter().zip(manifests) {
            let manifest = manifest.with_patch(
                json!({"apiVersion": kind.api_version(), "spec": {"azureName": azure_name}}),
            );
            self.apply_manifest(&build_path(namespace, kind, object_name), &manifest.0);
        }
    }

    fn restore_tree(&self) {
        let paths = KINDS.map(|kind| build_path(&self.name, kind, "old"));
        let backups = paths
            .each_ref()
            .map(|path| retry_request(|| self.client.get(path)).unwrap_or_default());
        for path in &paths {
            // The precondition fails if the reconciler has added its finalizer again.
            wait_until(path, || {
                match self.client.merge_patch(path, &json!({"metadata": {"finalizers": null}})) {
                    Ok(object) => {
                        let options = json!({"preconditions": {"resourceVersion": object["metadata"]["resourceVersion"]}});
                        self.client.delete_with_options(path, &options).is_ok()
                    }
                    Err(error) => error.code == 404,
                }
            });
        }
        for (path, mut backup) in paths.iter().zip(backups).rev() {
            let removed_fields = json!({"uid": null, "resourceVersion": null, "managedFields": null, "creationTimestamp": null});
            json_patch::merge(&mut backup, &json!({"status": null, "metadata": removed_fields}));
            self.apply_manifest(path, &backup);
        }
    }

    fn apply_manifest(&self, path: &str, manifest: &Value) {
        wait_until_some(path, || retry_request(|| self.client.apply(path, "chaos", manifest)));
    }

    fn patch_object(&self, path: &str, patch: &Value) {
        retry_request(|| self.client.merge_patch(path, patch));
    }

    fn delete_object(&self, path: &str, propagation: &str) {
        retry_request(|| {
            self.client.delete_with_options(path, &json!({"propagationPolicy": propagation}))
        });
    }
}

fn build_path(namespace: &str, kind: Kind, name: &str) -> String {
    format!("/apis/{}/namespaces/{namespace}/{}/{name}", kind.api_version(), kind.plural())
}
