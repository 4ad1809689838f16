//! Object builders, and a renderer with a mock for ARM calls.

use armature_api::status::{Claim, CredentialSource, Origin};
use armature_api::{ArmId, Object, Problem};
use armature_catalog::Version;
use armature_catalog::rules::Call;
use armature_expr::ExpressionCache;
use serde_json::{Value, json};

use crate::render::{CallResponses, CallTarget, RenderedExport, Renderer};
use crate::spec::parse_export_spec;

pub const RESOURCE_ID: &str =
    "/subscriptions/subscriptionId/resourceGroups/g/providers/Microsoft.X/things/in-azure";

pub fn build_object(version: &Version, name: &str, spec: Value, status: Value) -> Object {
    serde_json::from_value(json!({
        "apiVersion": format!("{}/{}", version.group, version.name), "kind": version.kind,
        "metadata": {"name": name, "namespace": "home", "uid": format!("uid-{name}")},
        "spec": spec, "status": status,
    }))
    .unwrap()
}

pub fn build_claim(version: &Version, id: &str) -> Claim {
    Claim {
        id: id.parse().unwrap(),
        origin: Origin::Unmanaged,
        credential: CredentialSource::Global,
        version: version.name.to_owned(),
        superseded_applies: Vec::new(),
        uid: String::new(),
    }
}

pub fn get_storage_account_version() -> &'static Version {
    armature_catalog::find_kind("storage.azure.com", "StorageAccount").unwrap().storage_version()
}

pub fn list_all_versions() -> impl Iterator<Item = &'static Version> {
    let kinds = armature_catalog::list_builtin_kinds()
        .map(|(group, kind)| armature_catalog::find_kind(group, kind));
    kinds.flat_map(|kind| kind.unwrap().versions)
}

/// Returns a key name and an `operatorSpec` for each way to export each key of `version`.
pub fn list_export_cases(version: &'static Version) -> Vec<(&'static str, Value)> {
    let build_named =
        |field: &str, key: &'static str| (key, json!({field: {key: {"name": "out", "key": key}}}));
    let build_expression = |key: &'static str| {
        let entry = json!({"name": "out", "key": key, "value": format!("secret.{key}")});
        (key, json!({"secretExpressions": [entry]}))
    };
    (version.config_maps.keys().map(|key| build_named("configMaps", key.as_str())))
        .chain(
            version
                .secrets
                .iter()
                .flat_map(|key| [build_named("secrets", key), build_expression(key)]),
        )
        .collect()
}

/// Returns the export for each destination of `object`. `call_azure` returns the ARM responses.
pub fn render_exports(
    object: &Object,
    version: &'static Version,
    id: &str,
    mut call_azure: impl FnMut(&Call, &ArmId) -> Option<Value>,
) -> Vec<Result<RenderedExport, Problem>> {
    let claim = build_claim(version, id);
    let mut renderer = Renderer::new(object, version, &claim);
    let spec = match parse_export_spec(object, version, &ExpressionCache::default()) {
        Ok(spec) => spec,
        Err(problem) => return vec![Err(problem)],
    };
    let render_destination = |entries: Result<Vec<_>, _>| {
        let entries = entries?;
        let mut responses = CallResponses::new();
        for CallTarget { name, call, id } in renderer.list_call_targets(&entries) {
            responses.extend(call_azure(call, &id).map(|response| (name, response)));
        }
        Ok(RenderedExport {
            data: renderer.render_data(&entries, &responses)?,
            ..renderer.render_metadata(&entries)?
        })
    };
    spec.into_values().map(render_destination).collect()
}
