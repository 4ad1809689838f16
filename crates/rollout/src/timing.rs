//! When a pending rollout may start.

use armature_api::{Problem, Reason};
use jiff::{SignedDuration, Timestamp};

use crate::{Cause, Plan, Window};

const WINDOW_ANNOTATION: &str = "armature.dev/rollout-window";
/// A workload this new is stamped at once, before more of its pods start.
const NEW_WORKLOAD_AGE: SignedDuration = SignedDuration::from_secs(30);
/// A source that keeps changing still rolls after this many debounce periods.
const MAX_DEBOUNCES: i32 = 10;

/// The operator's settings for when rollouts start.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// How long the sources must stay unchanged.
    pub debounce: SignedDuration,
    /// The window for workloads that have none of their own.
    pub window: Option<Window>,
}

/// What a rollout waits for.
#[derive(Debug, PartialEq)]
pub enum RolloutGate {
    /// Nothing: it restarts no pods, or someone has just started a rollout that it corrects.
    Open,
    /// Only the limit on concurrent rollouts.
    ConcurrencyLimit,
    /// The end of the debounce or pause period, or the opening of the window.
    Until(Timestamp),
    /// A correction of the workload's window annotation.
    Invalid(Problem),
}

/// Since when a workload's sources have been changing. Losing it to a restart only delays a rollout.
#[derive(Clone, Copy, Debug)]
pub struct DebounceState {
    versions_hash: u64,
    first_change_at: Timestamp,
    last_change_at: Timestamp,
}

impl DebounceState {
    /// `versions_hash` is a hash of the versions that would be rolled out now.
    pub fn update(previous: Option<Self>, versions_hash: u64, now: Timestamp) -> Self {
        match previous {
            Some(previous) if previous.versions_hash == versions_hash => previous,
            Some(previous) => Self { versions_hash, last_change_at: now, ..previous },
            None => Self { versions_hash, first_change_at: now, last_change_at: now },
        }
    }
}

impl Timing {
    /// Returns what the rollout in `plan` waits for. It may begin the pause period, which
    /// [`Plan::build_record_patch`] then stores.
    pub fn check_gate(
        &self,
        plan: &mut Plan,
        debounce_state: DebounceState,
        now: Timestamp,
    ) -> RolloutGate {
        let add_duration =
            |start: Timestamp, duration| start.saturating_add(duration).unwrap_or(Timestamp::MAX);
        let workload = plan.workload;
        let created = workload.object.metadata.creation_timestamp;
        match plan.rollout.as_ref().map(|rollout| rollout.cause) {
            Some(Cause::Change) => {
                let debounce_end =
                    add_duration(debounce_state.last_change_at, self.debounce).min(add_duration(
                        debounce_state.first_change_at,
                        self.debounce.saturating_mul(MAX_DEBOUNCES),
                    ));
                let due = plan
                    .start_pause_period(now)
                    .map_or(debounce_end, |pause_end| pause_end.max(debounce_end));
                if due > now {
                    return RolloutGate::Until(due);
                }
            }
            Some(Cause::FirstStamp)
                if created
                    .is_none_or(|created_at| add_duration(created_at, NEW_WORKLOAD_AGE) <= now) => {
            }
            _ => return RolloutGate::Open,
        }
        if !workload.restarts_pods() {
            return RolloutGate::Open;
        }
        match workload.object.annotation(WINDOW_ANNOTATION).map(str::parse::<Window>).transpose() {
            Ok(workload_window) => {
                let window = workload_window.as_ref().or(self.window.as_ref());
                window
                    .and_then(|window| window.find_next_opening(now))
                    .map_or(RolloutGate::ConcurrencyLimit, RolloutGate::Until)
            }
            Err(remedy) => RolloutGate::Invalid(Problem::error(
                Reason::InvalidAnnotation,
                format!("A rollout waits until annotation {WINDOW_ANNOTATION} is valid: {remedy}"),
            )),
        }
    }
}
