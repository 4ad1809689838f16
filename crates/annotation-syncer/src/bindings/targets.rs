//! Finding, reading and writing a binding's target. Only its metadata is ever asked for.

use std::collections::HashMap;

use armature_binding::{LiveTarget, Target, format_field_manager};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_runtime::{Error, ReconcileContext};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use parking_lot::Mutex;
use serde_json::Value;

/// The kinds that discovery has found, by `apiVersion` and kind.
#[derive(Default)]
pub struct TargetKinds(Mutex<HashMap<(String, String), ApiKind>>);

impl TargetKinds {
    /// Returns `None` if the cluster has no such namespaced kind. `target` must have passed the
    /// [`TargetPolicy`](armature_binding::TargetPolicy).
    pub async fn find_kind(
        &self,
        context: &ReconcileContext,
        target: &Target,
    ) -> Result<Option<ApiKind>, Error> {
        let cache_key = (target.api_version.clone(), target.kind.clone());
        let mut kind = self.0.lock().get(&cache_key).cloned();
        if kind.is_none() {
            kind = discover_kind(context, target).await?;
            self.0.lock().extend(kind.clone().map(|kind| (cache_key, kind)));
        }
        Ok(kind)
    }
}

async fn discover_kind(
    context: &ReconcileContext,
    target: &Target,
) -> Result<Option<ApiKind>, Error> {
    let (group, version) = target.split_api_version();
    let path = if group.is_empty() {
        format!("/api/{version}")
    } else {
        format!("/apis/{group}/{version}")
    };
    let Ok(request) = http::Request::get(path).body(Vec::new()) else { return Ok(None) };
    let resources = match context.client().send::<APIResourceList>(request).await {
        Err(error) if error.is_not_found() => return Ok(None),
        resources => resources?,
    };
    let resource = resources.resources.iter().find(|resource| {
        resource.kind == target.kind && resource.namespaced && !resource.name.contains('/')
    });
    Ok(resource.map(|resource| ApiKind::new(group, version, &target.kind, &resource.name)))
}

pub async fn read_target(
    context: &ReconcileContext,
    target: &ObjectKey,
) -> Result<Option<LiveTarget>, Error> {
    let live: Option<LiveTarget> = context.client().get_metadata(target).await?;
    Ok(live.inspect(|live| context.record_resource_version(target, &live.resource_version)))
}

pub async fn apply_to_target(
    context: &ReconcileContext,
    target: &ObjectKey,
    body: &Value,
) -> Result<(), Error> {
    context.check_shard()?;
    let manager = format_field_manager(context.key().name());
    let written: LiveTarget = context.client().force_apply(target, &manager, body).await?;
    context.record_resource_version(target, &written.resource_version);
    Ok(())
}
