//! Detects a deletion that the garbage collector has caused, which is no request to delete a resource.
//!
//! Armature sets no ownerReference between Azure objects, and removes those that it finds. An object
//! can still have one from Azure Service Operator or from a backup, or one to another controller's object.

use armature_api::OwnerReference;
use armature_api::status::Claim;
use armature_api::text::split_api_version;

use crate::cluster_view::{ClusterView, OwnerLookup};

/// Whether `reference` is the kind that an operator derives from `spec.owner`.
pub fn is_derived_reference(reference: &OwnerReference) -> bool {
    let (group, _) = split_api_version(&reference.api_version);
    reference.controller != Some(true) && armature_catalog::is_azure_kind(group, &reference.kind)
}

/// What an object's ownerReferences say about the cause of its deletion.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OwnerState {
    /// The garbage collector has no cause to delete the object, or was told to by its controller.
    Intact,
    /// The owner is terminating, so a foreground deletion may have reached the object.
    Terminating,
    /// The owner has been removed, or a restore has changed its UID.
    Stale,
}

pub(crate) async fn check_owner_references<V: ClusterView>(
    view: &V,
    claim: &Claim,
) -> Result<OwnerState, V::Error> {
    let metadata = &view.object().metadata;
    let mut state = OwnerState::Intact;
    for reference in &metadata.owner_references {
        let is_derived = is_derived_reference(reference);
        state = state.max(match view.find_owner(reference).await? {
            OwnerLookup::Found { uid, .. } if uid != reference.uid => OwnerState::Stale,
            OwnerLookup::Found { is_deleting: true, .. } if is_derived => OwnerState::Terminating,
            // If the object was restored, its owner may not have been restored yet.
            OwnerLookup::Missing | OwnerLookup::UnknownKind
                if is_derived || claim.uid != metadata.uid =>
            {
                OwnerState::Stale
            }
            _ => OwnerState::Intact,
        });
    }
    Ok(state)
}

/// Whether each ownerReference of a restored object names an owner that exists under that UID.
pub async fn is_restore_complete<V: ClusterView>(view: &V) -> Result<bool, V::Error> {
    for reference in &view.object().metadata.owner_references {
        match view.find_owner(reference).await? {
            OwnerLookup::Found { uid, .. } if uid == reference.uid => {}
            // It cannot be read, but the garbage collector has not deleted the object because of it.
            OwnerLookup::UnknownKind => {}
            OwnerLookup::Found { .. } | OwnerLookup::Missing => return Ok(false),
        }
    }
    Ok(true)
}
