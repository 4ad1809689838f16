//! Seeded chaos testing: random resource graphs are applied, edited and deleted under faults.
//!
//! A *seed* determines one namespace's graph, its edits and its ARM faults. A *round* runs several
//! seeds concurrently, and its number determines the disruptions of the replicas and the API server.
//! The expected results share no logic with the controllers. `docs/reliability.md` lists the faults
//! and the checks.

mod arm_fault;
mod checks;
mod cluster;
mod convergence;
mod disruption;
mod generator;
mod graph;
mod kind;
mod manifests;
mod names;
mod ownership;
mod policy;
mod proxy;
mod report;
mod retry;
mod round;
mod script;
mod tenant;
mod timeline;

pub use checks::{Check, Violation};
pub use cluster::ChaosCluster;
pub use report::{RoundReport, SeedResult};
pub use round::{SEEDS_PER_ROUND, get_round_seeds};
