//! The parts that an apply plan and a delete plan have in common.

use std::fmt;

use armature_api::{ArmId, Problem, Reason};
use armature_arm::{Client, Request};
use armature_plan::hooks::alias::is_cancelled;

use crate::read::{ArmReader, ReadMethod};

const SUBSCRIPTIONS_API_VERSION: &str = "2022-12-01";

/// A POST that changes something in Azure.
pub struct PlannedAction {
    /// What the POST does.
    pub kind: ActionKind,
    /// The resource that it acts on, which may not be the object's own.
    pub target_id: ArmId,
    /// A client for the target's subscription.
    pub client: Client,
    /// The request to send.
    pub request: Request,
}

/// The actions that hooks ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    /// Permanently deletes a soft-deleted key vault.
    Purge,
    /// Makes a backup instance configure its protection again.
    Sync,
    /// Cancels the subscription of an alias.
    Cancel,
}

impl PlannedAction {
    /// Whether a read shows that the action has been carried out, so that its error can be ignored.
    pub async fn is_already_applied(&self, reader: &dyn ArmReader) -> bool {
        let method = ReadMethod::Get(SUBSCRIPTIONS_API_VERSION);
        self.kind == ActionKind::Cancel
            && matches!(
                reader.get_resource(&self.client, &self.target_id, method).await,
                Ok(Some(subscription)) if is_cancelled(&subscription.body)
            )
    }
}

/// A verb and the target's id, for events and log lines.
impl fmt::Display for PlannedAction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let verb = match self.kind {
            ActionKind::Purge => "purge",
            ActionKind::Sync => "sync",
            ActionKind::Cancel => "cancel",
        };
        write!(formatter, "{verb} {}", self.target_id)
    }
}

/// A delay that ends without action by the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// What is being waited for, which determines when to check again.
    pub cause: WaitCause,
    /// The text for the `Synced` condition.
    pub problem: Problem,
}

/// What a [`Wait`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitCause {
    /// The first list of the object's own kind. It is too brief to show in status.
    KindListing,
    /// The first list of every kind, without which the related objects are unknown.
    ClusterListing,
    /// Another object's operation on a related resource.
    ConflictingOperation,
    /// A terminal `provisioningState`.
    Provisioning,
    /// A read that reflects an earlier create.
    Consistency,
    /// The progress of an ancestor's, a descendant's or a successor's object.
    OtherObject,
}

impl Wait {
    /// A wait whose condition has severity `Info`.
    pub fn new(cause: WaitCause, reason: Reason, message: impl Into<String>) -> Self {
        Self { cause, problem: Problem::info(reason, message) }
    }
}
