//! The model's resources, and Azure in memory.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{ArmId, ObjectKey};
use armature_arm::{ArmError, Client, RESOURCES_API_VERSION, Resource, Target};
use armature_arm_provider::{ArmReader, ReadMethod};
use async_trait::async_trait;
use serde_json::{Value, json};

pub const SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";

/// A resource that a sequence may use.
pub struct Node {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The segments of its id after those of its parent.
    pub path: &'static str,
    pub parent: Option<usize>,
}

const GROUPS: &str = "resources.azure.com/v1api20200601";
const NETWORKS: &str = "network.azure.com/v1api20240301";
const IDENTITIES: &str = "managedidentity.azure.com/v1api20230131";

/// Parents come before their children.
pub const NODES: [Node; 6] = [
    Node { api_version: GROUPS, kind: "ResourceGroup", path: "resourceGroups/main", parent: None },
    Node {
        api_version: NETWORKS,
        kind: "VirtualNetwork",
        path: "providers/Microsoft.Network/virtualNetworks/hub",
        parent: Some(0),
    },
    Node {
        api_version: NETWORKS,
        kind: "VirtualNetworksSubnet",
        path: "subnets/apps",
        parent: Some(1),
    },
    Node {
        api_version: NETWORKS,
        kind: "VirtualNetworksSubnet",
        path: "subnets/data",
        parent: Some(1),
    },
    Node {
        api_version: IDENTITIES,
        kind: "UserAssignedIdentity",
        path: "providers/Microsoft.ManagedIdentity/userAssignedIdentities/app",
        parent: Some(0),
    },
    Node {
        api_version: GROUPS,
        kind: "ResourceGroup",
        path: "resourceGroups/scratch",
        parent: None,
    },
];

pub fn build_node_id(node: usize) -> ArmId {
    let scope = NODES[node].parent.map_or(format!("/subscriptions/{SUBSCRIPTION}"), |parent| {
        build_node_id(parent).to_string()
    });
    format!("{scope}/{}", NODES[node].path).parse().unwrap()
}

pub struct ModelResource {
    pub id: ArmId,
    pub body: Value,
    /// The object that created this instance, or has taken over from the one that did.
    pub creator: Option<ObjectKey>,
    /// The objects of its ancestors at the time when an object that protected it was removed.
    pub protected_from: BTreeSet<ObjectKey>,
}

#[derive(Default)]
pub struct Azure {
    /// By normalized id.
    pub resources: BTreeMap<String, ModelResource>,
    instance_count: usize,
}

impl Azure {
    pub fn find_resource(&self, id: &ArmId) -> Option<&ModelResource> {
        self.resources.get(&id.to_normalized_string())
    }

    pub fn find_resource_mut(&mut self, id: &ArmId) -> Option<&mut ModelResource> {
        self.resources.get_mut(&id.to_normalized_string())
    }

    /// Creates or updates `id`. Returns false if its parent is missing.
    pub fn put_resource(
        &mut self,
        id: &ArmId,
        mut body: Value,
        writer: Option<&ObjectKey>,
    ) -> bool {
        if !id.is_resource_group()
            && id.parent().and_then(|parent| self.find_resource(&parent)).is_none()
        {
            return false;
        }
        self.instance_count += 1;
        let resource =
            self.resources.entry(id.to_normalized_string()).or_insert_with(|| ModelResource {
                id: id.clone(),
                body: json!({"properties": {"resourceGuid": self.instance_count.to_string()}}),
                creator: writer.cloned(),
                protected_from: BTreeSet::new(),
            });
        body["id"] = json!(id);
        body["properties"]["resourceGuid"] = resource.body["properties"]["resourceGuid"].take();
        resource.body = body;
        true
    }

    /// Returns `id` and the resources under it.
    pub fn list_subtree<'a>(&'a self, id: &'a ArmId) -> impl Iterator<Item = &'a ModelResource> {
        self.resources.values().filter(|resource| id.contains(&resource.id))
    }

    pub fn delete_subtree(&mut self, id: &ArmId) {
        self.resources.retain(|_, resource| !id.contains(&resource.id));
    }
}

#[async_trait]
impl ArmReader for Azure {
    async fn get_resource(
        &self,
        _client: &Client,
        id: &ArmId,
        _method: ReadMethod<'_>,
    ) -> Result<Option<Resource>, ArmError> {
        Ok(self
            .find_resource(id)
            .map(|resource| Resource { body: resource.body.clone(), etag: None }))
    }

    /// The planner selects items by id, so every list has all resources. A group's list omits subnets.
    async fn list_resources(
        &self,
        _client: &Client,
        _target: Target,
        api_version: &str,
    ) -> Result<Vec<Value>, ArmError> {
        let is_listed = |resource: &&ModelResource| {
            api_version != RESOURCES_API_VERSION || resource.id.top_level() == resource.id
        };
        Ok(self
            .resources
            .values()
            .filter(is_listed)
            .map(|resource| resource.body.clone())
            .collect())
    }

    async fn wait_for_consistency(&self) {}
}
