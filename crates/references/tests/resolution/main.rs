//! Resolution in a simulated cluster, where only published topics enqueue dependents.

#![allow(clippy::unwrap_used)]

mod cluster;
mod cycles;
mod grants;
mod inputs;
mod ordering;
mod references;
mod selectors;
mod topics;
