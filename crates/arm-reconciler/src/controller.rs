//! Which objects the reconciler watches, what queues them, and which replica they belong to.

use std::collections::BTreeMap;
use std::hash::Hash;

use armature_api::names::{CREDENTIAL_IN_USE, FINALIZER, annotation, recorded};
use armature_api::status::{Applied, Claim, Origin, Resolved};
use armature_api::{ArmId, ConditionType, Object};
use armature_arm_provider::is_derived_reference;
use armature_catalog::{Version, find_kind};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_plan::claim::load_applied_status;
use armature_plan::claim_entry::{ClaimEntry, UnlocatedEntry};
use armature_plan::manifest::{ResourceIdInputs, compute_resource_id};
use armature_runtime::{
    BuiltinWatch, Controller, EnqueueOptions, Error, Manager, ReconcileContext, Requeue,
};
use uuid::Uuid;

use crate::cluster_view::LiveCluster;
use crate::credential_secret::remove_finalizer_if_unused;
use crate::execute::reconcile_resource;
use crate::shared_state::SharedState;

/// The annotations whose change causes a reconcile.
const WATCHED_ANNOTATIONS: [&str; 9] = [
    annotation::RECONCILE_POLICY,
    annotation::CREDENTIAL_FROM,
    annotation::ALLOW_GLOBAL_CREDENTIAL,
    annotation::API_VERSION,
    annotation::REFRESH,
    annotation::DELETE_CONTENTS,
    annotation::MOVED_TO,
    recorded::CLAIM,
    recorded::RETAINED_DESCENDANTS,
];

pub struct ArmController {
    manager: Manager,
    state: SharedState,
}

impl ArmController {
    pub fn new(manager: Manager, state: SharedState) -> Self {
        Self { manager, state }
    }

    fn update_claim_index(
        &self,
        key: &ObjectKey,
        entry: Option<ClaimEntry<ApiKind>>,
        unlocated: Option<UnlocatedEntry<ApiKind>>,
    ) {
        let (topics, followers) = {
            let mut claims = self.state.claims.lock();
            if let Some(removed) = claims.index().get_entry(key).filter(|_| entry.is_none()) {
                self.state.cascade_markers.forget_marker(&removed.uid);
            }
            claims.set_unlocated(key, unlocated);
            claims.replace_entry(key, entry)
        };
        followers.iter().for_each(|follower| self.manager.enqueue_object(follower));
        topics.into_iter().for_each(|topic| self.manager.publish(topic));
    }
}

impl Controller for ArmController {
    const CONCURRENCY: usize = 32;

    fn should_watch_kind(&self, kind: &ApiKind) -> bool {
        armature_catalog::is_azure_kind(&kind.group, &kind.kind)
    }

    fn list_builtin_watches(&self) -> Vec<BuiltinWatch> {
        vec![BuiltinWatch {
            kind: ApiKind::secrets().clone(),
            label_selector: Some(CREDENTIAL_IN_USE.to_owned()),
        }]
    }

    fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        if key.kind() == ApiKind::secrets() {
            return object
                .map(|secret| EnqueueOptions::new(key, &secret.metadata.resource_version));
        }
        let Some((object, kind)) = object.zip(find_kind(&key.kind().group, &key.kind().kind))
        else {
            self.update_claim_index(key, None, None);
            return None;
        };
        let applied = load_applied_status(object, &self.state.fingerprint_key);
        let version = kind.select_version(object).unwrap_or(kind.storage_version());
        self.update_claim_index(
            key,
            ClaimEntry::from_object(key, object, &applied, version),
            UnlocatedEntry::from_object(key, object, &applied, version),
        );

        let is_ready =
            object.current_condition(ConditionType::Ready).is_some_and(|ready| ready.is_true());
        let options = EnqueueOptions::new(key, get_watched_fields(object))
            .with_up_to_date(is_ready && !has_derived_reference(object));
        Some(match predict_resource_id(object, version, applied.claim) {
            Some(id) => options.with_serialization_key(&compute_serialization_key(&id)),
            None => options,
        })
    }

    async fn reconcile(&self, context: &mut ReconcileContext) -> Result<Requeue, Error> {
        let Some(kind) = find_kind(&context.key().kind().group, &context.key().kind().kind) else {
            return remove_finalizer_if_unused(&self.state, context).await;
        };
        let applied = load_applied_status(context.object(), &self.state.fingerprint_key);
        let mut cluster = LiveCluster::new(&self.state, context, &applied);
        reconcile_resource(&self.state, &mut cluster, kind, applied).await
    }
}

/// The fields whose change causes a reconcile.
fn get_watched_fields(object: &Object) -> impl Hash {
    let resolver_results =
        [ConditionType::OwnerResolved, ConditionType::ReferencesResolved].map(|condition_type| {
            object.current_condition(condition_type).map(|condition| condition.status)
        });
    (
        (object.metadata.generation, object.is_deleting(), object.has_finalizer(FINALIZER)),
        WATCHED_ANNOTATIONS.map(|name| object.annotation(name)),
        Vec::from_iter(object.metadata.manifest_versions.list_applied_versions(&[])),
        (resolver_results, object.raw_block::<Resolved>().map(|resolved| &resolved["revision"])),
        (object.raw_block::<Applied>().is_some(), has_derived_reference(object)),
    )
}

fn has_derived_reference(object: &Object) -> bool {
    object.metadata.owner_references.iter().any(is_derived_reference)
}

/// Returns the id that a reconcile would use, except for the subscription, which depends on the credential.
fn predict_resource_id(object: &Object, version: &Version, claim: Option<Claim>) -> Option<ArmId> {
    let (claimed_id, origin) = claim.map(|claim| (claim.id, claim.origin)).unzip();
    if object.is_deleting() || origin.is_some_and(|origin| origin != Origin::Unmanaged) {
        return claimed_id;
    }
    let resolved = object.block::<Resolved>();
    let inputs = ResourceIdInputs {
        owner: resolved.as_ref().and_then(|resolved| Some(&resolved.owner.as_ref()?.id)),
        subscription_id: "any",
        claimed_id: claimed_id.as_ref(),
        resolved_values: resolved
            .as_ref()
            .map_or(const { &BTreeMap::new() }, |resolved| &resolved.values),
    };
    compute_resource_id(version, object, inputs, Uuid::nil).ok().or(claimed_id)
}

/// Returns the key that a top-level resource shares with its descendants. One replica reconciles
/// them, one at a time, and so sees every claim on one id.
fn compute_serialization_key(id: &ArmId) -> String {
    let top_level = id.top_level();
    // Inside a resource group the owner determines the subscription. Elsewhere it may not be known yet.
    let is_in_group = top_level.resource_group_name().is_some() && !top_level.is_resource_group();
    let skipped_segment_count = if is_in_group || id.subscription_id().is_none() { 0 } else { 2 };
    Vec::from_iter(top_level.segments().skip(skipped_segment_count)).join("/").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descendants_share_a_serialization_key_only_within_one_subscription() {
        let compute_key = |subscription: &str, suffix: &str| {
            let id = format!("/subscriptions/{subscription}/resourceGroups/g{suffix}");
            compute_serialization_key(&id.parse().unwrap())
        };
        let hub = "/providers/Microsoft.Network/virtualNetworks/hub";
        assert_eq!(compute_key("a", hub), compute_key("A", &format!("{hub}/subnets/data")));
        assert_ne!(compute_key("a", hub), compute_key("b", hub));
        assert_eq!(compute_key("a", ""), compute_key("any", ""));
    }
}
