//! Builds a typed kind from Bicep's description of an ARM type.

use anyhow::Context;
use armature_api::names::ADDED_GROUP;
use armature_catalog::bicep::{Resource, scope};
use armature_catalog::file::{KindFile, VersionEntry};
use armature_catalog::{
    AzureName, Limits, Owner, RESOURCE_GROUP_TYPE, Scope, Verbs, crd, property_metadata,
};

use super::field_trees::{self, FieldTrees, TreeUse};
use super::naming;
use serde_json::Value;

/// The CRD of the kind that has these api-versions of one type.
pub fn build_crd(resources: Vec<Resource>) -> anyhow::Result<Value> {
    let too_large =
        "the kind cannot be carried by a CRD; name fewer api-versions, or use AzureResource";
    crd::build_added_kind_crd(build_kind_file(resources)?).context(too_large)
}

/// Returns what will not work, although the kind can be built.
pub fn describe_limitation(resource: &Resource) -> Option<String> {
    let Resource { arm_type, api_version, .. } = resource;
    match (resource.readable_scopes, resource.writable_scopes) {
        (0, _) => Some("Azure cannot read it back, and Armature manages only what it can read"),
        (_, 0) => Some("it is read-only, so give its objects managementPolicies: [Observe]"),
        _ => None,
    }
    .map(|limitation| format!("{arm_type}@{api_version}: {limitation}"))
}

fn build_kind_file(mut resources: Vec<Resource>) -> anyhow::Result<KindFile> {
    resources.sort_by_key(|resource| resource.api_version);
    resources.dedup_by_key(|resource| resource.api_version);
    let newest = resources.last().context("a kind needs an api-version")?;
    let arm_type = get_canonical_type(newest.arm_type);
    let built_in =
        armature_catalog::find_kind_by_arm_type(arm_type).map(|kind| kind.storage_version());
    let (scope, owner) = infer_scope_and_owner(arm_type, newest);

    let mut trees = FieldTrees::default();
    let version = |resource: &Resource| {
        let azure_name = match built_in.map(|built_in| built_in.azure_name) {
            Some(name @ (AzureName::Fixed(_) | AzureName::Uuid { .. })) => name.clone(),
            _ => infer_azure_name(resource),
        };
        let tree_use = TreeUse::Spec {
            has_owner: owner != Owner::None,
            has_name: !matches!(azure_name, AzureName::Fixed(_)),
        };
        let delete = resource.writable_scopes != 0;
        VersionEntry {
            names: vec![naming::format_version(resource.api_version)],
            api_version: resource.api_version.to_owned(),
            verbs: built_in
                .map_or(Verbs { get: true, head: false, delete }, |built_in| built_in.verbs),
            azure_name,
            secrets: Vec::new(),
            config_maps: Default::default(),
            spec: trees.add_root(&resource.body, tree_use),
            status: trees.add_root(&resource.body, TreeUse::Status),
        }
    };
    let versions = resources.iter().map(version).collect();
    let kind = naming::format_kind(arm_type);
    Ok(KindFile {
        group: ADDED_GROUP.to_owned(),
        plural: naming::format_plural(&kind),
        kind,
        categories: vec!["azure".to_owned()],
        arm_type: arm_type.to_owned(),
        scope,
        owner,
        versions,
        types: trees.types,
    })
}

/// Bicep spells a type differently from version to version, and a kind's name must not follow that.
fn get_canonical_type(arm_type: &str) -> &str {
    let built_in = armature_catalog::find_kind_by_arm_type(arm_type)
        .map(|kind| kind.storage_version().arm_type);
    built_in.or_else(|| Some(&property_metadata::find_type(arm_type)?.0.name)).unwrap_or(arm_type)
}

fn infer_scope_and_owner(arm_type: &str, resource: &Resource) -> (Scope, Owner) {
    let owner = |parent| match armature_catalog::find_kind_by_arm_type(parent) {
        Some(kind) => Owner::Kind { group: kind.group.to_owned(), kind: kind.kind.to_owned() },
        None => Owner::Kind {
            group: ADDED_GROUP.to_owned(),
            kind: naming::format_kind(get_canonical_type(parent)),
        },
    };
    let scopes = match resource.writable_scopes {
        0 => resource.readable_scopes,
        writable => writable,
    };
    let scope = match scopes {
        scope::TENANT => Scope::Tenant,
        scope::SUBSCRIPTION => Scope::Subscription,
        scope::RESOURCE_GROUP => Scope::ResourceGroup,
        _ => Scope::Extension,
    };
    let parent =
        arm_type.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| parent.contains('/'));
    let owner = match (parent, scope) {
        (Some(parent), _) => owner(parent),
        (None, Scope::ResourceGroup) => owner(RESOURCE_GROUP_TYPE),
        (None, Scope::Extension) => Owner::Any,
        (None, Scope::Subscription | Scope::Tenant) => Owner::None,
    };
    (scope, owner)
}

fn infer_azure_name(resource: &Resource) -> AzureName {
    match resource.body.find_fixed_name() {
        Some(name) => AzureName::Fixed(name.to_owned()),
        None => {
            let name = resource.body.list_properties().remove("name");
            AzureName::UserDefined(
                name.map_or_else(Limits::default, |name| field_trees::extract_limits(&name.types)),
            )
        }
    }
}
