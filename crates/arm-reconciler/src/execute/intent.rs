//! Stores the claim, so that no request reaches Azure before the record that would clean it up.

use armature_api::StatusUpdate;
use armature_api::names::recorded;
use armature_api::status::Applied;
use armature_arm_provider::is_restore_complete;
use armature_runtime::Error;

use super::reconciler::ResourceReconciler;
use crate::metadata::{build_metadata_patch, build_owner_reference_patch};
use crate::object_store::ObjectStore;

/// Puts the finalizer, the signed claim and the owner in the object's metadata. Returns whether
/// that took a write.
pub async fn store_claim(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> Result<bool, Error> {
    renew_restored_claim(reconciler).await?;
    let patch = build_metadata_patch(
        reconciler.store.object(),
        &reconciler.status.applied,
        reconciler.inputs.owner.as_ref(),
        &reconciler.state.fingerprint_key,
    );
    let has_written = patch.is_some();
    if let Some(patch) = patch {
        if reconciler.store.object().annotation(recorded::CLAIM).is_none() {
            create_cascade_markers(reconciler).await;
        }
        reconciler.store.patch_object(patch).await?;
    }
    if reconciler.status.applied.claim.is_some() {
        reconciler.store.protect_credential_secret().await?;
    }
    Ok(has_written)
}

/// Removes the ownerReferences through which the garbage collector would delete the object with its owner.
pub async fn remove_derived_references(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> Result<(), Error> {
    let Some(patch) = build_owner_reference_patch(reconciler.store.object()) else { return Ok(()) };
    create_cascade_markers(reconciler).await;
    reconciler.store.patch_object(patch).await
}

/// Creates the [marker](crate::cascade_marker) of each object in the namespace that the claim makes a parent.
async fn create_cascade_markers(reconciler: &ResourceReconciler<'_, impl ObjectStore>) {
    let store = &*reconciler.store;
    let (Some(id), key) = (reconciler.status.applied.id(), store.object_key()) else { return };
    let parents: Vec<_> = store.query_claims(|claims| {
        let ancestors = claims
            .list_ancestors(id)
            .filter(|entry| entry.key.namespace() == key.namespace() && !entry.summary.is_deleting);
        let is_parent =
            claims.list_descendants(id).any(|entry| entry.key.namespace() == key.namespace());
        let own = is_parent.then(|| (key.clone(), store.object().metadata.uid.as_str().into()));
        ancestors.map(|entry| (entry.key.clone(), entry.uid.clone())).chain(own).collect()
    });
    for (parent, uid) in parents {
        store.ensure_cascade_marker(&parent, &uid).await;
    }
}

/// Stores the claim before a request, and fails if the object has changed since it was read.
pub async fn store_intent(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> Result<(), Error> {
    let has_patched = store_claim(reconciler).await?;
    let applied = &reconciler.status.applied;
    let stored = reconciler.store.object().block::<Applied>();
    match stored.filter(|stored| stored.claim.is_some() && stored.claim != applied.claim) {
        // A claim in status takes precedence over the annotation, so it must not be older.
        Some(stored) => {
            let Applied { claim, last_applied, policy, moved_from, .. } = applied.clone();
            let block = Applied { claim, last_applied, policy, moved_from, ..stored };
            reconciler.store.write_status(&StatusUpdate::new().with_block(&block)).await?;
        }
        // The patch carried the resourceVersion as its precondition.
        None if has_patched => return Ok(()),
        None => {}
    }
    reconciler.store.confirm_current().await
}

/// Binds a claim that was restored from a backup to the object's new UID, once its owners exist.
async fn renew_restored_claim(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
) -> Result<(), Error> {
    let object = reconciler.store.object();
    let claim = reconciler.status.applied.claim.as_mut();
    let Some(claim) = claim.filter(|claim| claim.uid != object.metadata.uid) else { return Ok(()) };
    if is_restore_complete(&*reconciler.store).await? {
        claim.uid.clone_from(&object.metadata.uid);
    }
    Ok(())
}
