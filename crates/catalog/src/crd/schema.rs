//! Converts a kind's field trees to an OpenAPI schema.

use serde_json::{Map, Value, json};

use super::fields::{self, build_object_schema};
use super::union::{PRESERVE_UNKNOWN_FIELDS, build_any_schema, merge_schemas};
use crate::kind::{AzureName, Kind, Version};
use crate::tree::{Limits, Node, Type};

pub(super) fn build_kind_schema(kind: &Kind) -> Value {
    let mut versions: Vec<_> = kind.versions.iter().collect();
    // Versions with the same api-version differ only in name.
    versions.dedup_by_key(|version| version.api_version);
    let merge_versions = |build_schema: fn(&Version) -> Value| {
        versions
            .iter()
            .copied()
            .map(build_schema)
            .reduce(merge_schemas)
            .unwrap_or_else(build_any_schema)
    };
    let mut root = build_object_schema(
        [
            ("apiVersion", json!({"type": "string"})),
            ("kind", json!({"type": "string"})),
            ("metadata", json!({"type": "object"})),
            ("spec", merge_versions(build_spec_schema)),
            ("status", fields::add_operator_status(merge_versions(build_status_schema))),
        ],
        &[],
    );
    root["description"] = format!("A {} in Azure.", kind.storage_version().arm_type).into();
    root
}

fn build_spec_schema(version: &Version) -> Value {
    let mut spec = build_type_schema(version.spec, version);
    spec["properties"]["managementPolicies"] = fields::build_management_policies_schema();
    spec
}

fn build_type_schema(body: &Type, version: &Version) -> Value {
    let required = body.fields.iter().filter(|field| field.required && field.alternative.is_none());
    let required: Vec<_> = required.map(|field| field.name).collect();
    build_object_schema(
        body.fields.iter().map(|field| (field.name, build_node_schema(&field.node, version))),
        &required,
    )
}

fn build_node_schema(node: &Node, version: &Version) -> Value {
    match node {
        Node::Scalar(scalar, limits) => build_limited_schema(scalar.name(), limits),
        Node::Any => build_any_schema(),
        Node::List(item, limits) => {
            let mut schema = build_limited_schema("array", limits);
            schema["items"] = build_node_schema(item, version);
            schema
        }
        // Under `additionalProperties`, the API server would drop a member that is null.
        Node::Map(Node::Any) | Node::Body => {
            json!({"type": "object", PRESERVE_UNKNOWN_FIELDS: true})
        }
        Node::Map(member) => fields::build_map_schema(build_node_schema(member, version)),
        Node::Object(body) | Node::Variant { body, .. } => build_type_schema(body, version),
        Node::Reference { well_known } => fields::build_reference_schema(*well_known),
        Node::FromConfig => fields::build_key_selector_schema("ConfigMap"),
        Node::Secret => fields::build_key_selector_schema("Secret"),
        Node::SecretMap => fields::build_secret_map_schema(),
        Node::UserAssignedIdentities => fields::build_list_schema(build_object_schema(
            [("reference", fields::build_reference_schema(false))],
            &[],
        )),
        Node::AzureName => match version.azure_name {
            AzureName::UserDefined(limits) => build_limited_schema("string", limits),
            AzureName::Fixed(_) | AzureName::Uuid { .. } => json!({"type": "string"}),
        },
        Node::Owner => fields::build_owner_schema(version.owner),
        Node::OperatorSpec => fields::build_operator_spec_schema(version),
    }
}

fn build_limited_schema(type_name: &str, limits: &Limits) -> Value {
    let mut keywords = match serde_json::to_value(limits) {
        Ok(Value::Object(keywords)) => keywords,
        _ => Map::new(),
    };
    keywords.insert("type".into(), type_name.into());
    keywords.into()
}

/// Below its top level, status is opaque and atomic. That keeps the CRD small, and the API server
/// does not have to validate each field and track its manager on every write.
fn build_status_schema(version: &Version) -> Value {
    let build_field_schema = |node: &Node| match node {
        Node::Scalar(scalar, _) => json!({"type": scalar.name()}),
        Node::List(..) => fields::build_atomic_list_schema(build_any_schema()),
        Node::Map(_) | Node::Object(_) | Node::Variant { .. } => {
            fields::build_opaque_object_schema()
        }
        _ => build_any_schema(),
    };
    build_object_schema(
        version.status.fields.iter().map(|field| (field.name, build_field_schema(&field.node))),
        &[],
    )
}
