//! Lets an object go without a DELETE: its resource stays unmanaged, or passes to another object.

use armature_api::names::annotation::MOVED_TO;
use armature_api::names::recorded;
use armature_api::status::{Applied, Origin};
use armature_api::{ArmId, Problem, Reason};
use armature_arm_provider::{Release, find_containing_resource};
use armature_catalog::Version;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_plan::claim::read_retained_descendants;
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::retention::{RetainedResource, add_retained_descendant};
use armature_plan::succession::{ANY_NAME, get_target_namespace};
use armature_plan::teardown::list_local_descendants;
use armature_runtime::{Error, EventType, Requeue};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::outcome::{ReconcileOutcome, ReconcileResult};
use super::poll::WriteProgress;
use super::reconciler::{CONSISTENCY_POLL_INTERVAL, ResourceReconciler};
use crate::object_store::{Event, ObjectStore};

/// How long the object of a kept resource waits for deletions of its descendants' objects, which
/// `kubectl delete -f` and a pruning tool send one after another.
const TEARDOWN_GRACE_PERIOD: SignedDuration = SignedDuration::from_secs(4);

/// How long an object waits for its successor's exports, in case the exporter is not running.
const EXPORT_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

/// Completes once the resource of `entry` has been released.
pub async fn release_resource(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    entry: &ClaimEntry<ApiKind>,
    release: Release,
) -> ReconcileResult<WriteProgress> {
    if release.keeps_descendants && has_undecided_descendant(&*reconciler.store, entry).await? {
        return Ok(wait_with_message("Waiting for the objects under it, whose resources are kept too if they are being deleted".to_owned()));
    }
    if let Some(version) = release.retained_version {
        record_retained_descendant(reconciler, &entry.id, version).await?;
    }
    match release.warning {
        Some(Problem { reason, message, .. }) => {
            report_release(reconciler, EventType::Warning, reason, message)
        }
        None if entry.summary.origin == Origin::Unmanaged => {}
        None => {
            let message =
                format!("{} stays in Azure, and this object no longer manages it", entry.id);
            report_release(reconciler, EventType::Normal, Reason::ResourceReleased, message);
        }
    }
    Ok(WriteProgress::Completed)
}

/// Completes once `successor` has taken over the claim of `entry`, and written its own exports.
pub async fn move_resource(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    entry: &ClaimEntry<ApiKind>,
    successor: &ObjectKey,
) -> ReconcileResult<WriteProgress> {
    let store = &*reconciler.store;
    let may_wait_for_exports = store.object().operator_spec().exports().next().is_some()
        && !has_elapsed(store, EXPORT_TIMEOUT);
    let is_complete = store.query_claims(|claims| {
        claims.get_entry(successor).is_some_and(|successor| {
            successor.moved_from.as_ref() == Some(&entry.uid)
                && !(successor.summary.has_pending_exports && may_wait_for_exports)
        })
    });
    if !is_complete {
        return Ok(wait_with_message(format!(
            "Waiting for {successor} to take the resource over; if this lasts, see its Ready condition"
        )));
    }
    if let Some(namespace) = get_target_namespace(entry) {
        // The descendants inherit the annotation only while this object exists.
        let keys: Vec<_> = store.query_claims(|claims| {
            list_local_descendants(claims, entry)
                .filter(|other| other.moved_to.is_none())
                .map(|other| other.key.clone())
                .collect()
        });
        let patch =
            json!({"metadata": {"annotations": {MOVED_TO: format!("{namespace}/{ANY_NAME}")}}});
        for key in keys {
            match store.patch_other_object(&key, &patch).await {
                Err(error) if !error.is_not_found() => return Err(error.into()),
                _ => {}
            }
        }
    }
    let message = format!("{} is now managed by {successor}", entry.id);
    report_release(reconciler, EventType::Normal, Reason::ResourceMoved, message);
    Ok(WriteProgress::Completed)
}

/// Whether a descendant's object may still need this one's policy, to be kept as well.
async fn has_undecided_descendant(
    store: &impl ObjectStore,
    entry: &ClaimEntry<ApiKind>,
) -> Result<bool, Error> {
    store.watch_claims(&entry.id);
    let awaits_all = !has_elapsed(store, TEARDOWN_GRACE_PERIOD)
        || store.get_namespace_settings(entry.key.namespace()).await?.is_terminating;
    Ok(store.query_claims(|claims| {
        list_local_descendants(claims, entry).any(|other| awaits_all || other.summary.is_deleting)
    }))
}

fn has_elapsed(store: &impl ObjectStore, duration: SignedDuration) -> bool {
    let deleted_at = store.object().metadata.deletion_timestamp;
    deleted_at
        .is_none_or(|deleted_at| Timestamp::now().duration_since(deleted_at).abs() >= duration)
}

fn wait_with_message(message: String) -> WriteProgress {
    WriteProgress::Pending(ReconcileOutcome::InProgress(
        Problem::info(Reason::Deleting, message),
        Requeue::After(CONSISTENCY_POLL_INTERVAL),
    ))
}

/// A terminating namespace accepts no event, so the log has the message too.
fn report_release(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    event_type: EventType,
    reason: Reason,
    message: String,
) {
    tracing::info!(%reason, "{message}");
    reconciler.events.push(Event { event_type, reason, message });
}

/// Records on the objects of the resource's ancestors that it is protected, since its own object
/// will no longer say so.
async fn record_retained_descendant(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    id: &ArmId,
    version: &Version,
) -> Result<(), Error> {
    let store = &*reconciler.store;
    let _guard = reconciler.state.ancestor_write_lock.lock().await;
    let has_managed_by = store.object().status["managedBy"].is_string();
    let resource = RetainedResource { id, version, has_managed_by };
    let container = find_containing_resource(id, &store.object().status);
    let ancestors: Vec<_> = store.query_claims(|claims| {
        claims
            .list_ancestors(id)
            .chain(container.iter().flat_map(|id| claims.get_claims(id)))
            .cloned()
            .collect()
    });
    for entry in ancestors {
        let Some(ancestor) = store.read_object(&entry.key).await? else { continue };
        let stored = read_retained_descendants(&ancestor)
            .or_else(|| Some(ancestor.block::<Applied>()?.retained_descendants))
            .unwrap_or_default();
        let mut retained = stored.clone();
        add_retained_descendant(&mut retained, &entry, &resource);
        if retained != stored {
            let patch = json!({"metadata": {
                "resourceVersion": ancestor.metadata.resource_version,
                "annotations": {recorded::RETAINED_DESCENDANTS: json!(retained).to_string()},
            }});
            store.patch_other_object(&entry.key, &patch).await?;
        }
    }
    Ok(())
}
