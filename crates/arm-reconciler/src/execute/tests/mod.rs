//! The executor and the planner against the ARM simulator and an in-memory object, with no control plane.

mod crash_recovery;
mod fixture;
mod memory_store;
mod requests;
