//! Validates the `armature.dev` kinds that stand for no Azure resource against their CRDs' schemas.

use std::sync::LazyLock;

use armature_api::names::GROUP;
use armature_api::{FieldPath, Object, Problem};
use armature_binding::{Binding, Target, TargetPolicy};
use armature_plan::manifest::find_closest_match;
use serde_json::{Map, Value};

use crate::manifest::Manifest;

static CRDS: LazyLock<Vec<Value>> =
    LazyLock::new(|| armature_catalog::crd::list_matching_crds("").into_iter().flatten().collect());

/// Returns no problems for a manifest of any other kind.
pub(super) fn validate_armature_object(manifest: &Manifest) -> Vec<Problem> {
    let object = &manifest.object;
    if object.group() != GROUP || armature_catalog::is_azure_kind(GROUP, &object.kind) {
        return Vec::new();
    }
    let crds_by_kind =
        CRDS.iter().filter_map(|crd| Some((crd["spec"]["names"]["kind"].as_str()?, crd)));
    let Some((_, crd)) = crds_by_kind.clone().find(|(kind, _)| *kind == object.kind) else {
        let suggestion = suggest_name(&object.kind, crds_by_kind.map(|(kind, _)| kind));
        return vec![Problem::invalid("kind", format!("{GROUP} has no such kind; {suggestion}"))];
    };
    let version = &crd["spec"]["versions"][0];
    let mut problems = Vec::from_iter(manifest.validate_envelope());
    if version["name"] != object.version() {
        problems.push(Problem::invalid("apiVersion", format!("use version {}", version["name"])));
    }
    let schema = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
    validate_value(schema, &object.spec, &FieldPath::default().with_key("spec"), &mut problems);
    if problems.is_empty() {
        problems.extend(validate_binding(object));
    }
    problems
}

/// The kinds and keys that bindings may write are a setting of the syncer, so all are assumed allowed.
fn validate_binding(object: &Object) -> Option<Problem> {
    let target = Target::from_binding(object)?;
    let kind = format!("{}.{}", target.kind, target.split_api_version().0);
    Binding::from_object(object, &TargetPolicy::new([kind.as_str()], [])).err()
}

fn suggest_name<'a>(name: &str, known_names: impl Iterator<Item = &'a str>) -> String {
    let known_names = Vec::from_iter(known_names);
    match find_closest_match(name, known_names.iter().copied()) {
        Some(closest) => format!("did you mean {closest}?"),
        None => format!("use one of {}", known_names.join(", ")),
    }
}

fn list_strings(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn validate_value(schema: &Value, value: &Value, path: &FieldPath, problems: &mut Vec<Problem>) {
    match (schema["type"].as_str(), value) {
        (Some("object"), Value::Object(members)) => {
            validate_members(schema, members, path, problems)
        }
        (Some("array"), Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                validate_value(&schema["items"], item, &path.with_index(index), problems);
            }
        }
        (Some("string"), Value::String(text)) => {
            let allowed_values = &schema["enum"];
            if allowed_values.is_array()
                && !list_strings(allowed_values).any(|allowed| allowed == text)
            {
                let suggestion = suggest_name(text, list_strings(allowed_values));
                problems
                    .push(Problem::invalid(path, format!("{text:?} is not allowed; {suggestion}")));
            }
        }
        (Some("object"), _) => problems.push(Problem::invalid(path, "this has to be a map")),
        (Some("array"), _) => problems.push(Problem::invalid(path, "this has to be a list")),
        (Some("string"), _) => {
            problems.push(Problem::invalid(path, "this has to be text; put it in quotes"))
        }
        _ => {}
    }
}

fn validate_members(
    schema: &Value,
    members: &Map<String, Value>,
    path: &FieldPath,
    problems: &mut Vec<Problem>,
) {
    for key in
        list_strings(&schema["required"]).filter(|key| members.get(*key).is_none_or(Value::is_null))
    {
        problems.push(Problem::invalid(path.with_key(key), "this field is required; set it"));
    }
    let properties = schema["properties"].as_object();
    for (key, member) in members.iter().filter(|(_, member)| !member.is_null()) {
        let member_path = path.with_key(key);
        match properties
            .map_or(Some(&schema["additionalProperties"]), |properties| properties.get(key))
        {
            Some(member_schema) => validate_value(member_schema, member, &member_path, problems),
            None => {
                let known_keys = properties.into_iter().flat_map(Map::keys).map(String::as_str);
                problems.push(Problem::invalid(
                    member_path,
                    format!("unknown field; {}", suggest_name(key, known_keys)),
                ));
            }
        }
    }
}
