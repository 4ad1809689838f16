//! The planner: a pure function of the desired body, the record of the last write and the live resource.

mod drift;
#[cfg(test)]
pub(crate) mod fixture;
mod planner;
#[cfg(test)]
mod properties;
mod record;
#[cfg(test)]
mod tests;
mod types;
mod write;

pub use planner::plan_next_step;
pub use record::compute_secrets_fingerprint;
pub use types::{Method, Plan, PlanInput, Step, Write};
