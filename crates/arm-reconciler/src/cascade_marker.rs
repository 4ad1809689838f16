//! Detects `kubectl delete --cascade=orphan`, even if no replica was running at the time.
//!
//! That option leaves no trace on the object: the garbage collector removes the object from the
//! ownerReferences of its dependants, and then removes the `orphan` finalizer. Children have no such
//! references, so each parent gets one dependant for this purpose, an empty ControllerRevision.

use std::collections::HashSet;

use armature_api::names::GROUP;
use armature_api::{Object, OwnerReference};
use armature_k8s_client::{ApiKind, ClientError, KubeClient, ObjectKey};
use k8s_openapi::api::apps::v1::ControllerRevision;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;

/// The UIDs of the objects whose marker this process has created or found.
#[derive(Default)]
pub struct CascadeMarkers(Mutex<HashSet<Box<str>>>);

impl CascadeMarkers {
    /// Creates the marker of `parent`, unless it exists. A failure is only logged, because a running
    /// replica also sees the `orphan` finalizer.
    pub async fn ensure_marker(&self, client: &KubeClient, parent: &ObjectKey, uid: &str) {
        if !self.0.lock().insert(uid.into()) {
            return;
        }
        let key = build_marker_key(parent, uid);
        let owner = OwnerReference {
            api_version: parent.kind().api_version.clone(),
            kind: parent.kind().kind.clone(),
            name: parent.name().to_owned(),
            uid: uid.to_owned(),
            ..OwnerReference::default()
        };
        let metadata = json!({"name": key.name(), "labels": {format!("{GROUP}/cascade-marker"): "true"}, "ownerReferences": [owner]});
        let body = json!({"metadata": metadata, "revision": 1, "data": {}});
        match client.create::<IgnoredAny>(key.kind(), key.namespace(), &body).await {
            Ok(_) | Err(ClientError::Conflict) => {}
            Err(error) => {
                self.forget_marker(uid);
                tracing::warn!(%error, "cannot create {key}, which detects --cascade=orphan for {parent}");
            }
        }
    }

    pub fn forget_marker(&self, uid: &str) {
        self.0.lock().remove(uid);
    }
}

/// Whether the garbage collector has orphaned the marker of `parent`.
pub async fn is_marker_orphaned(
    client: &KubeClient,
    parent: &ObjectKey,
    uid: &str,
) -> Result<bool, ClientError> {
    let marker: Option<Object> = client.get(&build_marker_key(parent, uid)).await?;
    Ok(marker.is_some_and(|marker| marker.metadata.owner_references.is_empty()))
}

/// Deletes an orphaned marker. The garbage collector deletes any other.
pub async fn delete_marker(
    client: &KubeClient,
    parent: &ObjectKey,
    uid: &str,
) -> Result<(), ClientError> {
    let key = build_marker_key(parent, uid);
    match client.get::<Object>(&key).await? {
        Some(marker) => client.delete_by_uid(&key, &marker.metadata.uid).await,
        None => Ok(()),
    }
}

fn build_marker_key(parent: &ObjectKey, uid: &str) -> ObjectKey {
    ApiKind::from_resource::<ControllerRevision>()
        .key(parent.namespace(), &format!("armature-{uid}"))
}
