//! Builds the ARM fields of a status from Azure's response.

use armature_api::Segment;
use armature_api::names::ADDED_GROUP;
use armature_catalog::{InputKind, Version};
use serde_json::{Map, Value};

use super::arm_path::translate_spec_path;
use super::schema::BodySchema;
use super::size::truncate_status;
use super::status_value::convert_object;
use super::untyped::build_untyped_status;
use crate::secret_detection::strip_likely_secrets;

/// Returns the fields of the response `body` that the version's status schema has, without secrets.
///
/// The API server stores the result unchanged, so an unchanged status compares equal to the stored one.
pub fn build_status(version: &Version, body: &Value, spec: &Value) -> Map<String, Value> {
    if let Some(untyped_body) = version.untyped_body {
        return truncate_status(build_untyped_status(untyped_body, body, spec));
    }
    // Added kinds are generated from Bicep's types, which leave many secrets unmarked.
    let mut body = match version.group {
        ADDED_GROUP => strip_likely_secrets(body).unwrap_or_default(),
        _ => body.clone(),
    };
    let declared_secrets = list_declared_secret_paths(version, spec);
    clear_secrets(&mut body, BodySchema::from_version(version), &mut Vec::new(), &declared_secrets);
    let mut status = convert_object(version.status, &body);
    version.rules().trim_status(&mut status);
    truncate_status(status)
}

/// Returns the ARM keys of each secret in `spec`. Indices are omitted, because Azure reorders lists.
fn list_declared_secret_paths(version: &Version, spec: &Value) -> Vec<Vec<String>> {
    let into_key = |segment| if let Segment::Key(key) = segment { Some(key) } else { None };
    (version.list_inputs(spec).into_iter())
        .filter(|input| matches!(input.kind, InputKind::Secret | InputKind::SecretMap))
        .filter_map(|secret| translate_spec_path(version, &secret.path).ok())
        .map(|path| path.0.into_iter().filter_map(into_key).collect())
        .collect()
}

/// Sets each secret in `value`, which is at `path`, to null. One that has a plaintext alternative is
/// cleared only if it is among `declared_secrets`.
fn clear_secrets(
    value: &mut Value,
    schema: &BodySchema,
    path: &mut Vec<String>,
    declared_secrets: &[Vec<String>],
) {
    match (schema, value) {
        (BodySchema::Secret | BodySchema::SecretMap, value) => *value = Value::Null,
        (BodySchema::List(element_schema), Value::Array(elements)) => {
            for element in elements {
                clear_secrets(element, element_schema, path, declared_secrets);
            }
        }
        (BodySchema::Map(value_schema), Value::Object(members)) => {
            for (key, member) in members {
                path.push(key.clone());
                clear_secrets(member, value_schema, path, declared_secrets);
                path.pop();
            }
        }
        (BodySchema::Object(properties), Value::Object(members)) => {
            for (key, property) in properties {
                if property.schema == BodySchema::Scalar {
                    continue;
                }
                path.push(key.clone());
                if !property.has_plaintext_alternative || declared_secrets.contains(path) {
                    let matching =
                        members.iter_mut().filter(|(name, _)| name.eq_ignore_ascii_case(key));
                    for (_, member) in matching {
                        clear_secrets(member, &property.schema, path, declared_secrets);
                    }
                }
                path.pop();
            }
        }
        _ => {}
    }
}
