//! The simulated ARM: resource state and request handlers. This module performs no I/O.
//!
//! `state` defines [`Cloud`] over the data types in `store`, `operations` and `quirks`. `routes`
//! dispatches each request to a handler in one of the other modules.

mod actions;
mod errors;
mod lists;
mod long_running;
mod operations;
mod out_of_band;
mod providers;
mod quirks;
mod reads;
mod render;
mod roles;
mod routes;
mod save;
mod state;
mod store;
mod vaults;
mod writes;

pub(crate) use operations::{OperationFailure, OperationFaults};
pub use quirks::Quirk;
pub use state::Cloud;
