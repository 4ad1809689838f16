//! When a change to a ConfigMap or Secret restarts a workload, and what an undo means.
//!
//! A [`Source`] has a version that is computed from its data. A *stamp* is that version in an
//! annotation of a pod template, so writing one starts a rollout. The *record*, an annotation
//! outside the template, says which version the pods run. [`Triggers`] says which sources a
//! [`Workload`] follows, [`plan_rollout`] compares them with the record, and [`Timing`] and
//! [`RolloutLimiter`] say when a rollout may start.
//!
//! Nothing here does I/O, reads a clock or draws a random number.

mod config_object;
pub mod history;
mod limiter;
mod plan;
mod record;
mod source;
mod source_state;
mod timing;
mod triggers;
pub mod undo;
mod window;
mod workload;

pub use config_object::ConfigObject;
pub use limiter::RolloutLimiter;
pub use plan::{Cause, Plan, Rollout, plan_rollout};
pub use record::RECORD_KEY;
pub use source::{Source, SourceId, Sources};
pub use source_state::{UndoRequest, list_undo_requests};
pub use timing::{DebounceState, RolloutGate, Timing};
pub use triggers::{CONFIG_SYNC, Defaults, Triggers};
pub use window::{InvalidWindow, Window};
pub use workload::{Workload, WorkloadKind};
