//! What the executor needs from Kubernetes beyond the planner's reads.

use armature_api::{ArmId, Object, Reason, StatusUpdate};
use armature_arm_provider::ClusterView;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_runtime::{Error, EventType};
use serde_json::Value;

/// A Kubernetes event for the object that is being reconciled.
pub struct Event {
    pub event_type: EventType,
    pub reason: Reason,
    pub message: String,
}

/// The writes of one reconcile, and its facts from the work queue.
///
/// The product implements it on the API server, and the crash recovery tests in memory.
pub trait ObjectStore: ClusterView<Error = Error, Kind = ApiKind> + Send {
    /// The number of consecutive reconciles that have ended in a retry.
    fn failure_count(&self) -> u32;

    /// Whether only a start, a takeover or the resync timer caused this reconcile.
    fn is_resync(&self) -> bool;

    /// Whether this replica may still write for the object.
    fn owns_shard(&self) -> bool;

    /// Requests another reconcile when an operation ends on `id`, or under it.
    fn watch_operations(&self, id: &ArmId);

    /// Fails with [`Error::Conflict`] if the object has changed since it was read.
    fn confirm_current(&self) -> impl Future<Output = Result<(), Error>> + Send;

    /// Sends a merge patch for the object, on the condition that it has not changed.
    fn patch_object(&mut self, patch: Value) -> impl Future<Output = Result<(), Error>> + Send;

    /// Sets the reconciler's parts of the object's status.
    fn write_status(
        &mut self,
        update: &StatusUpdate,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Adds the finalizer to the credential Secret that was opened, if it lacks it.
    fn protect_credential_secret(&self) -> impl Future<Output = Result<(), Error>> + Send;

    /// Reads any object, uncached.
    fn read_object(
        &self,
        key: &ObjectKey,
    ) -> impl Future<Output = Result<Option<Object>, Error>> + Send;

    /// Sends a merge patch for another object.
    fn patch_other_object(
        &self,
        key: &ObjectKey,
        patch: &Value,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Deletes another object, if it still has `uid`.
    fn delete_other_object(
        &self,
        key: &ObjectKey,
        uid: &str,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Creates the [marker](crate::cascade_marker) of the object `parent`, which has `uid`.
    fn ensure_cascade_marker(
        &self,
        _parent: &ObjectKey,
        _uid: &str,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Deletes the object's marker if it has been orphaned.
    fn delete_orphaned_marker(&self) -> impl Future<Output = Result<(), Error>> + Send {
        async { Ok(()) }
    }

    /// Publishes an event. A failure is ignored.
    fn publish_event(&self, event: &Event) -> impl Future<Output = ()> + Send;
}
