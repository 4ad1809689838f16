//! The API kinds of workloads and of their sources.

use armature_api::ConfigKind;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_rollout::{SourceId, WorkloadKind};
use armature_runtime::ReconcileContext;

pub fn get_workload_api_kind(kind: WorkloadKind) -> ApiKind {
    let (group, kind, plural) = kind.names();
    ApiKind::new(group, "v1", kind, plural)
}

pub fn get_source_api_kind(kind: ConfigKind) -> &'static ApiKind {
    match kind {
        ConfigKind::ConfigMap => ApiKind::config_maps(),
        ConfigKind::Secret => ApiKind::secrets(),
    }
}

/// Returns the key of the source `id` in the namespace of the workload that is being reconciled.
pub fn get_source_key(context: &ReconcileContext, id: &SourceId) -> ObjectKey {
    get_source_api_kind(id.kind).key(context.key().namespace(), &id.name)
}
