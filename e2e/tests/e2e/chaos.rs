//! Part of the first round of what `make soak` runs for an hour.

use armature_e2e::chaos::{ChaosCluster, get_round_seeds};

#[test]
fn random_graphs_converge_under_every_fault() {
    let report = ChaosCluster::start().run_round(0, get_round_seeds(0).take(4));
    for seed_result in &report.seed_results {
        let (seed, found) = (seed_result.seed, &seed_result.violations);
        assert!(found.is_empty(), "{}\nseed {seed}: {found:#?}", seed_result.evidence);
    }
    // Whether an ARM fault hits a request depends on timing, but these events always occur.
    for done in ["Kill", "Suspend", "Partition", "RestartApiServer", "ExpiredWatch", "Rollout"] {
        assert!(report.event_counts.get(done) > Some(&0), "no {done} in {:?}", report.event_counts);
    }
}
