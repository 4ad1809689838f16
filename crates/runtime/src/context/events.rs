//! Kubernetes events, which are best effort.

use armature_api::Reason;
use armature_api::text::truncate_with_ellipsis;
use armature_k8s_client::ApiKind;
use k8s_openapi::api::core::v1::Event;
use serde::de::IgnoredAny;
use serde_json::json;

use super::ReconcileContext;
use crate::local_hash::compute_local_hash;

/// The API server's limits.
const MAX_MESSAGE_BYTES: usize = 1024;
const MAX_REASON_BYTES: usize = 128;

/// The `type` of a Kubernetes event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum EventType {
    /// Reports progress.
    Normal,
    /// Reports something that may need the user's attention.
    Warning,
}

impl ReconcileContext {
    /// Creates a core `v1` event on the object, unless it is a Warning with the same `reason` and
    /// `message` as the object's previous event. A failure is only logged.
    pub async fn publish_event(&self, event_type: EventType, reason: &Reason, message: &str) {
        let event_hash = compute_local_hash((reason.as_str(), message));
        let is_repeat = self.manager.lock_scheduler().record_event(&self.key, event_hash);
        if event_type == EventType::Warning && is_repeat {
            return;
        }
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let event = json!({
            "metadata": {"generateName": format!("{}-", self.key.name())},
            "involvedObject": {
                "apiVersion": self.key.kind().api_version,
                "kind": self.key.kind().kind,
                "namespace": self.key.namespace(),
                "name": self.key.name(),
                "uid": self.object.metadata.uid,
            },
            "type": event_type,
            "reason": truncate_with_ellipsis(reason.as_str(), MAX_REASON_BYTES),
            "message": truncate_with_ellipsis(message, MAX_MESSAGE_BYTES),
            "source": {"component": self.manager.config().component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        let kind = ApiKind::from_resource::<Event>();
        let result = self.client().create::<IgnoredAny>(&kind, self.key.namespace(), &event).await;
        if let Err(error) = result {
            tracing::debug!(%error, "cannot create an event");
        }
    }
}
