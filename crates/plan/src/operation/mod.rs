//! What to do after one poll of a long-running ARM operation.
//!
//! [`next_poll_step`] asks for a read of the resource only where the poll does not decide. The
//! caller makes that read and calls it again.

#[cfg(test)]
mod tests;

use std::time::Duration;

use armature_api::ProvisioningState;
use armature_api::status::Verb;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// How long a resource may read as missing after a create that failed or got no reply.
pub const CONSISTENCY_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

/// How long a create that cannot be polled may read as missing. Some types do until it completes.
const UNTRACKED_CREATE_TIMEOUT: SignedDuration = SignedDuration::from_mins(10);

/// How many consecutive polls may fail before the error appears in status.
const MAX_UNREPORTED_POLL_FAILURES: u32 = 3;

/// How many consecutive polls may get a 5xx before the resource is read instead. Some providers
/// answer 500 indefinitely.
const MAX_POLL_FAILURES: u32 = 12;

const MIN_POLL_DELAY: Duration = Duration::from_millis(100);
const MAX_POLL_DELAY: Duration = Duration::from_secs(300);

/// The stored facts about the operation that is being polled.
#[derive(Clone, Copy, Debug)]
pub struct PollState {
    /// The kind of request that started the operation.
    pub verb: Verb,
    /// Since when only a read of the resource can tell the operation's result.
    pub untracked_since: Option<Timestamp>,
    /// Whether the request repeats an earlier write whose outcome is unknown.
    pub is_retry: bool,
    /// The number of consecutive reconciles that have ended in a retry.
    pub failure_count: u32,
}

/// The result of one poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PollResult {
    /// The operation has not ended.
    Running,
    /// The operation has succeeded.
    Succeeded,
    /// The operation has failed.
    Failed,
    /// The operation has expired, or the credential may not read it.
    Untracked,
    /// The rate limiter or the fence stopped the poll.
    BlockedLocally,
    /// The poll got a 5xx.
    ServerError,
    /// The poll failed in another way, which says nothing about the operation.
    OtherError,
}

/// What is known about the resource, as far as [`next_poll_step`] has asked.
#[derive(Clone, Copy, Debug)]
pub enum LiveResource<'a> {
    /// It has not been read.
    NotRead,
    /// The read failed.
    Unreadable,
    /// It exists, with this body.
    Present(&'a Value),
    /// It does not exist, and its resource group has not been read.
    Missing,
    /// It does not exist, and its resource group is not known to be deleted.
    MissingInGroup,
    /// Neither it nor its resource group exists.
    MissingWithGroup,
}

/// What the caller of [`next_poll_step`] does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PollStep {
    /// Read the resource, and call again.
    ReadResource,
    /// Read the resource's group, and call again.
    ReadResourceGroup,
    /// Keep the operation, and poll again later.
    KeepPolling {
        /// The new value of the stored field.
        untracked_since: Option<Timestamp>,
    },
    /// Keep the operation and retry the call that failed, without a change to status.
    RetrySilently,
    /// Keep the operation and retry the call that failed, with its error in status.
    ReportError,
    /// Record the write as completed.
    Complete,
    /// Report the failed create but keep the operation, because a lagging read may be hiding a
    /// resource that it left behind. That resource must not be adopted as someone else's.
    AwaitConsistency {
        /// The new value of the stored field.
        untracked_since: Timestamp,
    },
    /// Drop the operation. Azure may have applied part of it, so the request is sent again.
    Abandon,
    /// Drop the operation and the intent to create, because the create made nothing.
    AbandonCreate,
}

/// Decides what follows from `result`, given what has been read of the resource so far.
pub fn next_poll_step(
    state: PollState,
    result: PollResult,
    live: LiveResource,
    now: Timestamp,
) -> PollStep {
    match result {
        PollResult::Running => PollStep::KeepPolling { untracked_since: state.untracked_since },
        PollResult::Succeeded => PollStep::Complete,
        PollResult::Failed => plan_after_failure(state, live, now),
        PollResult::Untracked => infer_result_from_resource(state, live, now),
        PollResult::ServerError if state.failure_count >= MAX_POLL_FAILURES => {
            infer_result_from_resource(state, live, now)
        }
        PollResult::BlockedLocally => PollStep::RetrySilently,
        _ if state.failure_count < MAX_UNREPORTED_POLL_FAILURES => PollStep::RetrySilently,
        PollResult::ServerError | PollResult::OtherError => PollStep::ReportError,
    }
}

fn plan_after_failure(state: PollState, live: LiveResource, now: Timestamp) -> PollStep {
    let untracked_since = state.untracked_since.unwrap_or(now);
    match live {
        _ if state.verb != Verb::Create => PollStep::Abandon,
        LiveResource::NotRead => PollStep::ReadResource,
        LiveResource::Unreadable | LiveResource::Present(_) => PollStep::Abandon,
        _ if now.duration_since(untracked_since) < CONSISTENCY_TIMEOUT => {
            PollStep::AwaitConsistency { untracked_since }
        }
        _ => PollStep::AbandonCreate,
    }
}

fn infer_result_from_resource(state: PollState, live: LiveResource, now: Timestamp) -> PollStep {
    let untracked_since = state.untracked_since.unwrap_or(now);
    let elapsed = now.duration_since(untracked_since);
    let keep_polling = PollStep::KeepPolling { untracked_since: Some(untracked_since) };
    match (live, state.verb) {
        (LiveResource::NotRead, _) => PollStep::ReadResource,
        (LiveResource::Unreadable, _) => PollStep::ReportError,
        (LiveResource::Present(body), verb) => match (ProvisioningState::from_body(body), verb) {
            (provisioning, _) if provisioning.in_progress_state().is_some() => keep_polling,
            (ProvisioningState::Failed(_), _) => PollStep::Abandon,
            (_, Verb::Create) => PollStep::Complete,
            // A terminal state does not prove that an update was applied, so it is sent once more.
            (_, Verb::Update) if state.is_retry => PollStep::Complete,
            _ => PollStep::Abandon,
        },
        (_, Verb::Delete) => PollStep::Complete,
        (_, Verb::Update | Verb::Action) => PollStep::Abandon,
        (_, Verb::Create) if elapsed < CONSISTENCY_TIMEOUT => keep_polling,
        (_, Verb::Create) if elapsed >= UNTRACKED_CREATE_TIMEOUT => PollStep::AbandonCreate,
        (LiveResource::Missing, Verb::Create) => PollStep::ReadResourceGroup,
        (LiveResource::MissingInGroup, Verb::Create) => keep_polling,
        (LiveResource::MissingWithGroup, Verb::Create) => PollStep::AbandonCreate,
    }
}

/// Returns the delay before the next poll: Azure's `retry_after`, or a quarter of `elapsed`.
pub fn compute_poll_delay(retry_after: Option<Duration>, elapsed: Duration) -> Duration {
    retry_after
        .unwrap_or((elapsed / 4).clamp(Duration::from_secs(1), Duration::from_secs(30)))
        .clamp(MIN_POLL_DELAY, MAX_POLL_DELAY)
}
