//! A subscription alias refers to a subscription, which stays active after the alias is deleted
//! unless it is cancelled.

use armature_api::names::annotation::CANCEL_SUBSCRIPTION;
use armature_api::{ArmId, Object, Problem, Reason};
use armature_catalog::Version;
use armature_catalog::rules::Hook;
use serde_json::Value;

/// Returns the subscription of the alias `live`, or `None` if `version` is not an alias.
///
/// The alias's children are created in that subscription, so it is an error if there is none yet.
pub fn get_subscription(version: &Version, live: &Value) -> Result<Option<ArmId>, Problem> {
    if version.rules().hook != Some(Hook::SubscriptionAlias) {
        return Ok(None);
    }
    let subscription_id = live["properties"]["subscriptionId"].as_str().unwrap_or_default();
    ArmId::from_subscription(subscription_id).map(Some).map_err(|_| {
        Problem::info(Reason::Reconciling, "Azure has not given the alias a subscription yet")
    })
}

/// What happens to the subscription when its alias is deleted.
#[derive(Debug, PartialEq, Eq)]
pub enum SubscriptionDeletionAction {
    /// The subscription is cancelled before the alias is deleted.
    Cancel,
    /// The subscription stays active and is still billed. The problem is a warning about that.
    Keep(Problem),
}

/// Decides from the object's annotation whether `subscription` is cancelled with its alias.
pub fn decide_subscription_deletion(
    object: &Object,
    subscription: &ArmId,
) -> SubscriptionDeletionAction {
    if object.annotation(CANCEL_SUBSCRIPTION) == Some("true") {
        return SubscriptionDeletionAction::Cancel;
    }
    let message = format!(
        "The alias is deleted, and {subscription} stays active; to have a subscription cancelled with its alias, \
         annotate the object with {CANCEL_SUBSCRIPTION}: \"true\""
    );
    SubscriptionDeletionAction::Keep(Problem::warning(Reason::SubscriptionNotCancelled, message))
}

/// Whether the `state` in a subscription's `body` shows that it is cancelled already.
pub fn is_cancelled(body: &Value) -> bool {
    matches!(body["state"].as_str(), Some("Warned" | "Disabled" | "Deleted"))
}
