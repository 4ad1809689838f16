//! A role assignment may give a built-in role by name, although ARM accepts only the role's id.

use std::collections::BTreeMap;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{ArmId, Problem, Reason};
use armature_catalog::Version;
use armature_catalog::rules::Hook;
use serde_json::Value;

use crate::json::as_non_empty_str;
use crate::manifest::find_closest_match;

/// Returns the keys that lead from `spec` to the role's name.
fn get_role_name_path(version: &Version) -> &'static [&'static str] {
    match version.untyped_body {
        Some(_) => &["body", "properties", "roleDefinitionId", "$reference", "wellKnownName"],
        None => &["roleDefinitionReference", "wellKnownName"],
    }
}

/// Returns the name of the built-in role in `spec`, if there is one to look up.
pub fn get_role_name<'a>(version: &Version, spec: &'a Value) -> Option<&'a str> {
    if version.rules().hook != Some(Hook::RoleNames) {
        return None;
    }
    as_non_empty_str(get_role_name_path(version).iter().fold(spec, |parent, key| &parent[key]))
}

/// Sets `properties.roleDefinitionId` to the role `guid`, in the subscription of `assignment_id`.
pub fn set_role_definition_id(guid: &str, assignment_id: &ArmId, body: &mut Value) {
    let scope = (assignment_id.subscription_id())
        .map(|subscription_id| format!("/subscriptions/{subscription_id}"))
        .unwrap_or_default();
    if let Some(field) = body.pointer_mut("/properties/roleDefinitionId") {
        *field = format!("{scope}/providers/Microsoft.Authorization/roleDefinitions/{guid}").into();
    }
}

/// The built-in roles of a cloud, for case-insensitive lookup by name.
#[derive(Debug, Default)]
pub struct BuiltInRoles {
    roles_by_lowercase_name: BTreeMap<String, BuiltInRole>,
}

#[derive(Debug)]
struct BuiltInRole {
    name: String,
    guid: String,
}

impl BuiltInRoles {
    /// Indexes ARM's role `definitions`. Custom roles are skipped, because anyone who may define one
    /// could otherwise shadow the name of a built-in role.
    pub fn from_definitions(definitions: &[Value]) -> Self {
        let roles = definitions
            .iter()
            .filter(|definition| definition["properties"]["type"] == "BuiltInRole")
            .filter_map(|definition| {
                let name = definition["properties"]["roleName"].as_str()?.to_owned();
                let guid = definition["name"].as_str()?.to_owned();
                Some((name.to_lowercase(), BuiltInRole { name, guid }))
            });
        Self { roles_by_lowercase_name: roles.collect() }
    }

    /// Whether a built-in role has `name`, in any case.
    pub fn contains(&self, name: &str) -> bool {
        self.roles_by_lowercase_name.contains_key(&name.to_lowercase())
    }

    /// Returns the GUID of the role `name`. The error names the spec field that `version` has for it.
    pub fn find_guid(&self, version: &Version, name: &str) -> Result<&str, Problem> {
        if let Some(role) = self.roles_by_lowercase_name.get(&name.to_lowercase()) {
            return Ok(&role.guid);
        }
        let known_names = self.roles_by_lowercase_name.values().map(|role| role.name.as_str());
        let remedy = match find_closest_match(name, known_names) {
            Some(closest) => format!("did you mean {closest:?}?"),
            None => "correct it, or give a custom role by its armId".to_owned(),
        };
        let message = format!(
            "spec.{}: no built-in role is named {:?}; {remedy}",
            get_role_name_path(version).join("."),
            truncate_with_ellipsis(name, 100)
        );
        Err(Problem::warning(Reason::Failed, message))
    }
}
