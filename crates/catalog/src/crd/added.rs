//! The CRD of an added kind, which carries the kind's definition.

use armature_api::names::DEFINITION;
use serde_json::{Value, json};

use super::build::build_crd;
use super::union::PRESERVE_UNKNOWN_FIELDS;
use crate::definition::{InvalidDefinition, encode_definition, load_added_kind};
use crate::file::KindFile;

/// Kubernetes allows 256 KiB of annotations, and `kubectl apply` copies the whole CRD into one.
const MAX_ANNOTATION_BYTES: usize = 250 << 10;
const MAX_SCHEMA_DEPTH: usize = 12;

/// Builds the CRD that installs the kind in `file`. The schema of `spec` is truncated to the greatest
/// depth at which a client-side `kubectl apply` accepts the CRD.
pub fn build_added_kind_crd(file: KindFile) -> Result<Value, InvalidDefinition> {
    let definition = encode_definition(&file)?;
    let mut crd = build_crd(load_added_kind(file)?);
    crd["metadata"]["annotations"] = json!({DEFINITION: definition});
    for depth in (1..=MAX_SCHEMA_DEPTH).rev() {
        for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
            truncate_schema(&mut version["schema"]["openAPIV3Schema"]["properties"]["spec"], depth);
        }
        if crd.to_string().len() + definition.len() <= MAX_ANNOTATION_BYTES {
            return Ok(crd);
        }
    }
    Err(InvalidDefinition::TooLarge)
}

/// Makes the objects below `depth` accept any field. The controllers still validate them.
fn truncate_schema(schema: &mut Value, depth: usize) {
    if depth == 0 && schema["properties"].is_object() {
        *schema = json!({"type": "object", PRESERVE_UNKNOWN_FIELDS: true});
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|schema| truncate_schema(schema, depth - 1));
            }
            ("items" | "additionalProperties", schema) => truncate_schema(schema, depth),
            _ => {}
        }
    }
}
