//! `<Placeholders>` for secrets, and for values that only a cluster or Azure has.

use armature_api::{ArmId, ConfigKind};
use armature_catalog::rules::Hook;
use armature_catalog::{RESOURCE_GROUP_TYPE, Scope, Version};
use armature_plan::hooks::role;
use armature_plan::hooks::vault::{CreateMode, VaultCreateAction};
use serde_json::Value;

/// Stands for an exported value that Azure assigns only when the resource is created.
pub const KNOWN_AFTER_APPLY: &str = "<known after apply>";
pub(crate) const SUBSCRIPTION: &str = "<subscription>";
pub(crate) const GENERATED_UUID: &str = "<generated UUID>";
/// Stands for the keys of a Secret that is used as a whole and cannot be read.
pub(crate) const EACH_KEY: &str = "<each key>";
/// The target of a selector that matches nothing in the files. It is not a valid object name.
pub(crate) const SELECTED_NAME: &str = "selected by labels";

/// Returns the placeholder for the value of `key` in a ConfigMap or a Secret.
pub(crate) fn format_config_value(kind: ConfigKind, name: &str, key: &str) -> String {
    format!("<{} {name}, key {key}>", kind.as_str())
}

pub(crate) fn has_placeholder(id: &ArmId) -> bool {
    id.as_str().contains('<')
}

pub(crate) fn has_placeholder_subscription(id: &ArmId) -> bool {
    id.subscription_id() == Some(SUBSCRIPTION)
}

/// Returns an id of the right ARM type for the object `name`, whose name in Azure is not known.
pub(crate) fn build_resource_id(
    version: &Version,
    subscription_id: &str,
    name: &str,
) -> Option<ArmId> {
    let resource_name = format!("<{} {name}>", version.kind);
    build_typed_id(version.arm_type, version.scope, subscription_id, &resource_name)
}

/// The placeholder id of an `AzureResource` has no ARM type. Returns `owner_id` with the type that
/// the parent of `child` must have, or `None` if it has a type already.
pub(crate) fn build_typed_owner_id(
    owner_id: &ArmId,
    child: &Version,
    subscription_id: &str,
) -> Option<ArmId> {
    let parent_type = child.parent_type().filter(|_| owner_id.provider().starts_with('<'))?;
    build_typed_id(parent_type, child.scope, subscription_id, owner_id.name())
}

fn build_typed_id(
    arm_type: &str,
    scope: Scope,
    subscription_id: &str,
    name: &str,
) -> Option<ArmId> {
    if arm_type == RESOURCE_GROUP_TYPE {
        return ArmId::from_resource_group(subscription_id, name).ok();
    }
    let scope = match scope {
        Scope::Tenant => String::new(),
        Scope::Subscription => format!("/subscriptions/{subscription_id}"),
        Scope::ResourceGroup => format!("/subscriptions/{subscription_id}/resourceGroups/<group>"),
        Scope::Extension => format!("/subscriptions/{subscription_id}/resourceGroups/<scope>"),
    };
    let (provider, collections) = arm_type.split_once('/')?;
    let collections = collections.replace('/', "/<parent>/");
    format!("{scope}/providers/{provider}/{collections}/{name}").parse().ok()
}

/// Returns the subscription in which the children of the `Alias` called `name` are created, or
/// `None` for a `version` of any other kind.
pub(crate) fn build_child_scope(version: &Version, name: &str) -> Option<ArmId> {
    if version.rules().hook != Some(Hook::SubscriptionAlias) {
        return None;
    }
    ArmId::from_subscription(&format!("<subscription of Alias {name}>")).ok()
}

/// Replaces the values in `body` that the reconciler looks up in Azure.
pub(crate) fn replace_lookups(version: &Version, spec: &Value, id: &ArmId, body: &mut Value) {
    if let Some(role_name) = role::get_role_name(version, spec) {
        role::set_role_definition_id(&format!("<role {role_name}>"), id, body);
    }
    match (CreateMode::from_spec(version, spec), body.pointer_mut("/properties/createMode")) {
        (Some(CreateMode::CreateOrRecover), Some(mode)) => *mode = "<default or recover>".into(),
        (Some(CreateMode::PurgeThenCreate), _) => VaultCreateAction::Create.set_create_mode(body),
        _ => {}
    }
}
