//! The value of `self` in export expressions.

use armature_api::Object;
use armature_api::names::recorded;
use armature_api::status::Claim;
use armature_catalog::{AzureName, Version};
use armature_expr::Evaluator;
use serde_json::{Value, json};

/// The JSON of `self`, and an evaluator that is bound to it.
pub struct ExpressionContext {
    pub self_value: Value,
    pub evaluator: Evaluator,
}

impl ExpressionContext {
    pub fn new(object: &Object, version: &Version, claim: &Claim) -> Self {
        let self_value = build_self_value(object, version, claim);
        Self { evaluator: Evaluator::new(&self_value), self_value }
    }
}

/// Returns `object` at the API version of its manifest. The fields that Armature writes are omitted:
/// an export that read them would change with each status write that it caused.
fn build_self_value(object: &Object, version: &Version, claim: &Claim) -> Value {
    let metadata = &object.metadata;
    let mut annotations = metadata.annotations.clone();
    annotations.retain(|name, _| {
        ![recorded::CLAIM, recorded::RETAINED_DESCENDANTS].contains(&name.as_str())
    });
    let mut spec = object.spec.as_object().cloned().unwrap_or_default();
    if !matches!(version.azure_name, AzureName::Fixed(_)) {
        // ASO's webhook defaults `azureName`, and existing expressions rely on that.
        spec.retain(|name, value| name != "azureName" || value != "");
        spec.entry("azureName").or_insert_with(|| claim.id.name().into());
    }
    json!({
        "apiVersion": format!("{}/{}", version.group, claim.version),
        "kind": object.kind,
        "metadata": {
            "name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid,
            "generation": metadata.generation, "creationTimestamp": metadata.creation_timestamp,
            "labels": metadata.labels, "annotations": annotations,
        },
        "spec": spec,
        "status": object.arm_fields(),
    })
}
