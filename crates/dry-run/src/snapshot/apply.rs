//! What an object in the cluster becomes when a manifest is applied over it.

use armature_api::names::{LAST_APPLIED, recorded};
use armature_api::{ManagedFields, Object};
use serde::Deserialize;
use serde_json::{Value, json};

/// The manifest replaces what earlier manifests declared. Fields that other clients have set, such
/// as an annotation from `kubectl annotate`, stay. `live_json` is `live` with its managed fields.
pub(super) fn simulate_apply(manifest: &Object, live: &Object, live_json: &Value) -> Object {
    let managed_fields = ManagedFields::from_metadata(&live_json["metadata"]);
    let metadata =
        json!({"labels": manifest.metadata.labels, "annotations": manifest.metadata.annotations});
    let declared = json!({"metadata": metadata, "spec": manifest.spec});
    let is_server_side = managed_fields
        .iter()
        .any(|entry| entry.is_server_side_apply() && entry.owns_field(&["spec"]));
    let last_applied =
        live_json["metadata"]["annotations"][LAST_APPLIED].as_str().filter(|_| !is_server_side);
    let mut merged = match last_applied.and_then(|text| serde_json::from_str(text).ok()) {
        Some(last_applied) => remove_dropped_fields(live_json, &last_applied, &declared),
        None if managed_fields.is_empty() => json!({"metadata": live_json["metadata"]}),
        None => extract_edited_fields(&managed_fields, live_json),
    };
    json_patch::merge(&mut merged, &declared);

    let mut object = Object { api_version: manifest.api_version.clone(), ..live.clone() };
    object.metadata.labels =
        Deserialize::deserialize(&merged["metadata"]["labels"]).unwrap_or_default();
    object.metadata.annotations =
        Deserialize::deserialize(&merged["metadata"]["annotations"]).unwrap_or_default();
    // A manifest with a claim was exported from a cluster, and has the version that it was read through.
    if manifest.annotation(recorded::CLAIM).is_none() {
        object.metadata.manifest_versions = manifest.metadata.manifest_versions.clone();
    }
    object.metadata.annotations.remove(LAST_APPLIED);
    object.spec = merged["spec"].clone();
    object
}

/// A client-side apply removes what `last_applied` has and `declared` lacks, whoever has set it since.
fn remove_dropped_fields(live: &Value, last_applied: &Value, declared: &Value) -> Value {
    let Value::Object(members) = live else { return live.clone() };
    (members.iter().filter(|(key, _)| last_applied[key].is_null() || !declared[key].is_null()))
        .map(|(key, value)| (key, remove_dropped_fields(value, &last_applied[key], &declared[key])))
        .collect()
}

/// A server-side apply keeps the fields of the managers that do not apply manifests.
fn extract_edited_fields(managed_fields: &ManagedFields, live_json: &Value) -> Value {
    let mut edited = json!({});
    let editors = managed_fields.iter().filter(|entry| !entry.is_manifest_applier());
    for owned in editors.filter_map(|entry| entry.extract_owned_fields(live_json)) {
        json_patch::merge(&mut edited, &owned);
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::parse_object;

    #[test]
    fn apply_removes_dropped_fields_and_keeps_those_of_other_managers() {
        let build_field_set = |key: &str| json!({"f:metadata": {"f:annotations": {key: {}}}, "f:spec": {"f:tags": {key: {}}}});
        let values = json!({"applied": "1", "edited": "1"});
        let live_json = json!({
            "metadata": {"uid": "u", "annotations": values, "managedFields": [
                {"manager": "flux", "operation": "Apply", "fieldsV1": build_field_set("f:applied")},
                {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": build_field_set("f:edited")},
            ]},
            "spec": {"tags": values},
        });
        let manifest = Object { spec: json!({"tags": {"new": "1"}}), ..Object::default() };
        let applied = simulate_apply(&manifest, &parse_object(&live_json).unwrap(), &live_json);
        assert_eq!(applied.spec, json!({"tags": {"edited": "1", "new": "1"}}));
        assert_eq!(
            json!([applied.metadata.annotations, applied.metadata.uid]),
            json!([{"edited": "1"}, "u"])
        );
    }
}
