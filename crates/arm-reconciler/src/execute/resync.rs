//! Lets one ARM list stand in for the reads of a resync.

use armature_api::names::ADDED_GROUP;
use armature_api::status::Origin;
use armature_api::{ConditionType, Reason};
use armature_arm_provider::ArmResourceHandle;
use armature_plan::write_state::get_origin;

use super::reconciler::ResourceReconciler;
use crate::list_cache::{Hint, MIN_LISTED_RESOURCES};
use crate::object_store::ObjectStore;

/// Returns what a list of the resource's collection says about it, if this is a resync of a healthy
/// object for which a list is worthwhile.
pub async fn get_list_hint(
    reconciler: &ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
) -> Option<Hint> {
    let (store, version) = (&*reconciler.store, handle.version);
    let is_healthy_resync = store.is_resync()
        && reconciler.status.was_up_to_date()
        && store
            .object()
            .current_condition(ConditionType::Observed)
            .is_some_and(|observed| observed.reason == Reason::Succeeded);
    // A hint compares statuses. That of an untyped body or an added kind may omit what has drifted.
    let has_complete_status =
        version.verbs.get && version.untyped_body.is_none() && version.group != ADDED_GROUP;
    let has_enough_siblings = || {
        store.query_claims(|claims| {
            claims.list_siblings(&handle.id).nth(MIN_LISTED_RESOURCES - 1).is_some()
        })
    };
    if !(is_healthy_resync && has_complete_status && has_enough_siblings()) {
        return None;
    }
    let applied = &reconciler.status.applied;
    // Only a read records which instance the object has created.
    if get_origin(applied) == Origin::Created && applied.instance.is_none() {
        return None;
    }
    let secret_name = applied.claim.as_ref()?.credential.secret_name();
    let credential_secret = secret_name.map(|name| (store.object_key().namespace(), name));
    reconciler
        .state
        .lists
        .get_hint(handle, credential_secret, applied.observed_digest.as_ref()?)
        .await
}
