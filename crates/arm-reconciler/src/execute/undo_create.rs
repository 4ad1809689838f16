//! Deletes a new resource whose object was removed in spite of its finalizer.
//!
//! The API server checks for finalizers and then deletes, in two steps. A finalizer that is added
//! between them is accepted and ignored, and nothing would ever delete the resource.

use std::sync::Arc;

use armature_api::RetryClass;
use armature_arm::Request;
use armature_arm_provider::{ArmResourceHandle, DirectReader};
use armature_plan::operation::CONSISTENCY_TIMEOUT;
use armature_plan::write_state::WriteState;
use armature_runtime::compute_backoff;
use parking_lot::Mutex;
use tracing::{Instrument, warn};

use super::reconciler::{CONSISTENCY_POLL_INTERVAL, ResourceReconciler};
use crate::claims::Claims;
use crate::object_store::ObjectStore;

/// Call it when the status write after a request has failed.
pub async fn delete_if_orphaned(reconciler: &ResourceReconciler<'_, impl ObjectStore>) {
    let store = &*reconciler.store;
    let Some(handle) = &reconciler.unconfirmed_create else { return };
    if !reconciler.has_sent_request
        || !matches!(store.read_object(store.object_key()).await, Ok(None))
    {
        return;
    }
    let id = &handle.id;
    // A DELETE that overtakes a PUT without a reply would succeed and delete nothing.
    if WriteState::from_applied(&reconciler.status.applied).is_create_unfinished() {
        let _ =
            tokio::time::timeout(CONSISTENCY_TIMEOUT.unsigned_abs(), wait_until_visible(handle))
                .await;
    }
    warn!(%id, "the object was deleted while its resource was being created, so the resource is being deleted");
    if !try_delete(handle, &|| store.owns_shard()).await {
        tokio::spawn(
            retry_delete(handle.clone(), reconciler.state.claims.clone()).in_current_span(),
        );
    }
}

/// Repeats the DELETE until Azure accepts it, or until another object declares the resource.
async fn retry_delete(handle: ArmResourceHandle, claims: Arc<Mutex<Claims>>) {
    for failure_count in 1.. {
        tokio::time::sleep(compute_backoff(RetryClass::Slow, failure_count)).await;
        if claims.lock().index().is_declared(&handle.id) {
            warn!(id = %handle.id, "another object declares the resource, so it is not deleted");
            return;
        }
        if try_delete(&handle, &|| true).await {
            return;
        }
    }
}

async fn try_delete(handle: &ArmResourceHandle, fence: &(dyn Fn() -> bool + Sync)) -> bool {
    let ArmResourceHandle { id, version, client } = handle;
    match client.send_request(Request::delete(id, version.api_version), fence).await {
        Err(error) if !error.is_resource_absent(id) => {
            warn!(%id, %error, "cannot delete the resource of a removed object yet; if this process ends first, delete it in Azure");
            false
        }
        _ => true,
    }
}

async fn wait_until_visible(handle: &ArmResourceHandle) {
    while !matches!(handle.read(&DirectReader).await, Ok(Some(_))) {
        tokio::time::sleep(CONSISTENCY_POLL_INTERVAL).await;
    }
}
