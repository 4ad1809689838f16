//! The finalizer that keeps a credential Secret for as long as a claim uses it.

use armature_api::RetryClass;
use armature_api::names::CREDENTIAL_IN_USE;
use armature_runtime::{Error, ReconcileContext, Requeue};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use crate::claims::get_secret_unused_topic;
use crate::shared_state::SharedState;

/// Returns the merge patch that adds the finalizer and its label, unless the Secret has both or
/// is being deleted.
pub fn build_finalizer_patch(secret: ObjectMeta) -> Option<Value> {
    let mut finalizers = secret.finalizers.unwrap_or_default();
    let is_protected = finalizers.iter().any(|name| name == CREDENTIAL_IN_USE)
        && secret.labels.is_some_and(|labels| labels.contains_key(CREDENTIAL_IN_USE));
    if is_protected || secret.deletion_timestamp.is_some() {
        return None;
    }
    finalizers.retain(|name| name != CREDENTIAL_IN_USE);
    finalizers.push(CREDENTIAL_IN_USE.to_owned());
    Some(json!({"metadata": {
        "resourceVersion": secret.resource_version,
        "finalizers": finalizers,
        "labels": {CREDENTIAL_IN_USE: "true"},
    }}))
}

/// Reconciles a Secret that has the finalizer, and removes it once no claim uses the Secret.
pub async fn remove_finalizer_if_unused(
    state: &SharedState,
    context: &mut ReconcileContext,
) -> Result<Requeue, Error> {
    context.subscribe(get_secret_unused_topic(context.key()));
    if state.claims.lock().is_secret_in_use(context.key()) {
        return Ok(Requeue::OnChange);
    }
    if !context.manager().has_listed_all_kinds() {
        return Ok(Requeue::with_backoff(RetryClass::Slow));
    }
    let finalizers = context.build_finalizers(CREDENTIAL_IN_USE, false);
    let metadata = json!({"finalizers": finalizers, "labels": {CREDENTIAL_IN_USE: null}});
    context.patch_object(json!({"metadata": metadata})).await?;
    Ok(Requeue::OnChange)
}
