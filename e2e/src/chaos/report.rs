//! The result of a round.

use std::collections::BTreeMap;
use std::time::Duration;

use super::checks::Violation;

/// What [`ChaosCluster::run_round`](super::ChaosCluster::run_round) found.
#[derive(Default)]
pub struct RoundReport {
    /// One result for each seed, in the order given.
    pub seed_results: Vec<SeedResult>,
    /// By name: how often each fault and disruption occurred, and the amount of work.
    pub event_counts: BTreeMap<String, usize>,
    /// The longest time that a seed took to converge after a phase.
    pub max_recovery_time: Duration,
}

/// The result of the checks for one seed.
pub struct SeedResult {
    /// The seed of the script.
    pub seed: u64,
    /// Empty if the seed passed.
    pub violations: Vec<Violation>,
    /// If there are violations: the script, the logs, and the objects that did not converge.
    pub evidence: String,
}
