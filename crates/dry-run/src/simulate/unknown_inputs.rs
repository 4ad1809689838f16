//! Finds the inputs that a dry run cannot compare with Azure or with the last write.

use armature_api::{ConfigKind, FieldPath, Object, Segment};
use armature_catalog::{Input, InputKind, Version};
use armature_plan::ResolvedInputs;
use serde_json::Value;

use crate::placeholder;
use crate::snapshot::ClusterSnapshot;

/// Returns the spec paths whose resolved values are placeholders. For an element of a list, it
/// returns the list's path.
pub(super) fn list_placeholder_paths(
    version: &Version,
    object: &Object,
    inputs: &ResolvedInputs,
) -> Vec<FieldPath> {
    let is_placeholder = |input: &Input| {
        let value = inputs.values.get(&input.path.to_string()).unwrap_or(&Value::Null);
        let get_text = |key| input.value[key].as_str().unwrap_or_default();
        match input.kind {
            InputKind::FromConfig => {
                *value
                    == placeholder::format_config_value(
                        ConfigKind::ConfigMap,
                        get_text("name"),
                        get_text("key"),
                    )
            }
            _ => value.to_string().contains(placeholder::SUBSCRIPTION),
        }
    };
    let get_compared_path = |Input { mut path, is_list_element, .. }| {
        if is_list_element
            && let Some(index) =
                path.0.iter().rposition(|segment| matches!(segment, Segment::Index(_)))
        {
            path.0.truncate(index);
        }
        path
    };
    version
        .list_inputs(&object.spec)
        .into_iter()
        .filter(is_placeholder)
        .map(get_compared_path)
        .collect()
}

/// Whether the secrets of `object` have to be assumed unchanged: their fingerprint cannot be
/// computed, and the manifests change neither a Secret nor a reference to one.
pub(super) fn must_assume_same_secrets(
    snapshot: &ClusterSnapshot,
    version: &Version,
    object: &Object,
    current: Option<&Object>,
) -> bool {
    let secrets = snapshot.config.list_input_secrets(object);
    let is_comparable =
        snapshot.operator.has_fingerprint_key && !secrets.iter().any(|secret| secret.is_unreadable);
    !is_comparable
        && !secrets.iter().any(|secret| secret.is_changed())
        && current.is_some_and(|current| {
            list_secret_inputs(version, current) == list_secret_inputs(version, object)
        })
}

fn list_secret_inputs<'a>(version: &Version, object: &'a Object) -> Vec<Input<'a>> {
    let mut inputs = version.list_inputs(&object.spec);
    inputs.retain(|input| matches!(input.kind, InputKind::Secret | InputKind::SecretMap));
    inputs
}
