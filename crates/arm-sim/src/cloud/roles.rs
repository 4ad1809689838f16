//! Built-in role definitions, which exist at every scope.

use serde_json::{Value, json};

use crate::id::ResourceId;

pub const TYPE: &str = "Microsoft.Authorization/roleDefinitions";

/// Returns each role's GUID and name, which `roles.txt` separates with a space.
fn list_roles() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../kinds/roles.txt").lines().filter_map(|line| line.split_once(' '))
}

pub fn find_built_in(id: &ResourceId) -> Option<Value> {
    let role = id
        .has_type(TYPE)
        .then(|| list_roles().find(|(guid, _)| guid.eq_ignore_ascii_case(id.name())))??;
    Some(build_definition(id, role))
}

/// Returns every built-in role definition, scoped to the subscription of `id`.
pub fn list_built_in(id: &ResourceId) -> impl Iterator<Item = Value> {
    list_roles().map(|role| build_definition(id, role))
}

fn build_definition(id: &ResourceId, (guid, name): (&str, &str)) -> Value {
    let scope = id
        .subscription()
        .map(|subscription| format!("/subscriptions/{subscription}"))
        .unwrap_or_default();
    json!({
        "id": format!("{scope}/providers/{TYPE}/{guid}"),
        "name": guid,
        "type": TYPE,
        "properties": {"roleName": name, "type": "BuiltInRole", "assignableScopes": ["/"]},
    })
}
