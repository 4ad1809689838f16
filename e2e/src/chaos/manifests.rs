//! The manifest of each node, and the ARM body of a preexisting resource.

use armature_api::names::annotation::DELETE_CONTENTS;
use serde_json::{Value, json};

use super::graph::{Graph, Node};
use super::kind::Kind;
use super::names::{
    APP_NAME, CREDENTIAL_SECRET, IDS_CONFIG_MAP, KEYS_SECRET, PREEXISTING_CREDENTIAL,
};
use crate::fixtures::{LOCATION, Manifest};

/// The revision of a preexisting resource. No object has this many revisions.
const PREEXISTING_REVISION: usize = 200;

pub fn build_preexisting_body(node: &Node) -> Value {
    let revision_marker = node.revision_marker(PREEXISTING_REVISION);
    let tagged = Manifest(json!({"location": LOCATION, "tags": {"revision": revision_marker}}));
    match node.kind {
        Kind::Subnet => json!({"properties": {"addressPrefix": revision_marker}}),
        Kind::Flux => {
            let credential =
                json!({"configurationProtectedSettings": {"key": PREEXISTING_CREDENTIAL}});
            json!({"properties": Manifest(build_flux_spec(&revision_marker)).with_patch(credential).0})
        }
        Kind::Network => tagged.with_patch(json!({"properties": build_address_space()})).0,
        Kind::Account => tagged.with_patch(build_account_spec()).0,
        _ => tagged.0,
    }
}

pub fn build_manifest(graph: &Graph, node: &Node, revision: usize) -> Value {
    let revision_marker = node.revision_marker(revision);
    let manifest = Manifest::new(node.kind.api_version(), node.kind.name(), &node.name);
    let tagged = manifest
        .clone()
        .with_spec(json!({"location": LOCATION, "tags": {"revision": revision_marker}}));
    let manifest = match node.kind {
            Kind::Identity if node.name == APP_NAME => {
                tagged.with_config_map_export("clientId", IDS_CONFIG_MAP).with_config_map_export("principalId", IDS_CONFIG_MAP)
            }
            Kind::Network => tagged.with_spec(build_address_space()),
            Kind::Subnet => manifest.with_spec(json!({"addressPrefix": revision_marker})),
            Kind::Account => {
                let identities = [json!({"reference": build_reference(Kind::Identity, APP_NAME)})];
                let identity = json!({"type": "UserAssigned", "userAssignedIdentities": identities});
                let identity = json!({"identity": node.uses_alternate_spec.then_some(identity)});
                tagged.with_spec(build_account_spec()).with_spec(identity).with_secret_export("key1", KEYS_SECRET)
            }
            Kind::Assignment => manifest.with_spec(json!({
                "description": revision_marker,
                "principalIdFromConfig": {"name": IDS_CONFIG_MAP, "key": "principalId"},
                "roleDefinitionReference": {"wellKnownName": "Reader"},
                "operatorSpec": {"namingConvention": if node.uses_alternate_spec { "random" } else { "stable" }},
            })),
            Kind::Flux if node.is_preexisting => manifest.with_spec(build_flux_spec(&revision_marker)),
            Kind::Flux => manifest
                .with_spec(build_flux_spec(&revision_marker))
                .with_spec(json!({"configurationProtectedSettings": {"name": CREDENTIAL_SECRET}})),
            // Without this annotation, the resource is not deleted when its CRD is.
            Kind::RouteTable => tagged.with_annotation(DELETE_CONTENTS, "true"),
            _ => tagged,
        };
    let owner = node.parent.map(|parent| &graph.nodes[parent]).map(|parent| match node.kind {
        Kind::Flux => json!({"armId": parent.id}),
        Kind::Assignment => build_reference(parent.kind, &parent.name),
        _ => json!({"name": parent.name}),
    });
    node.revisions[revision].apply_to(manifest.with_spec(json!({"owner": owner}))).into()
}

pub fn build_reference(kind: Kind, name: &str) -> Value {
    json!({"group": kind.group(), "kind": kind.name(), "name": name})
}

fn build_address_space() -> Value {
    json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/8"]}})
}

fn build_account_spec() -> Value {
    json!({"kind": "StorageV2", "sku": {"name": "Standard_LRS"}})
}

fn build_flux_spec(path: &str) -> Value {
    json!({
        "sourceKind": "GitRepository", "gitRepository": {"url": "https://git.invalid/apps"},
        "kustomizations": {"apps": {"path": path}},
    })
}
