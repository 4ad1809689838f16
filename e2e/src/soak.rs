//! The soak test: runs chaos rounds for a given time, and checks the stable replicas for memory growth.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use armature_e2e::chaos::{ChaosCluster, SEEDS_PER_ROUND, SeedResult, get_round_seeds};

use crate::process_usage;

/// Memory is compared between quarters of the run, each of which needs at least this many rounds.
const MIN_ROUNDS_PER_QUARTER: usize = 3;
/// The test fails if memory grows by more than this fraction from the second quarter to the last.
const MAX_MEMORY_GROWTH: f64 = 0.10;

#[derive(clap::Args)]
pub struct Args {
    /// Spread the rounds over at least this long
    #[arg(long, default_value_t = 0)]
    minutes: u64,
    /// How many seeds to run, rounded up to whole rounds
    #[arg(long, default_value_t = SEEDS_PER_ROUND)]
    seeds: u64,
    /// Start with the round that contains this seed, to replay it
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u64,
    /// Where to write the evidence of each seed that fails
    #[arg(long, value_name = "DIRECTORY", default_value = "target/soak")]
    evidence: PathBuf,
}

pub fn run_soak_test(args: &Args) -> ExitCode {
    let mut cluster = ChaosCluster::start();
    let (start_time, initial_cpu_seconds) = (Instant::now(), read_total_cpu_seconds());
    let (mut failed_seeds, mut max_recovery_time) = (Vec::new(), Duration::ZERO);
    let mut event_counts = BTreeMap::<String, usize>::new();
    let mut memory_samples = vec![Vec::new(); cluster.stable_replicas().len()];
    let (first_round, round_count) =
        (args.from / SEEDS_PER_ROUND, args.seeds.div_ceil(SEEDS_PER_ROUND));
    for round in first_round..first_round + round_count {
        let Ok(report) =
            catch_unwind(AssertUnwindSafe(|| cluster.run_round(round, get_round_seeds(round))))
        else {
            println!(
                "seeds {:?} FAILED with a panic; restarting the cluster and the memory samples",
                get_round_seeds(round)
            );
            failed_seeds.extend(get_round_seeds(round));
            catch_unwind(AssertUnwindSafe(|| drop(cluster))).ok();
            cluster = ChaosCluster::start();
            memory_samples.iter_mut().for_each(Vec::clear);
            continue;
        };
        for result in report.seed_results.iter().filter(|result| !result.violations.is_empty()) {
            report_failure(result, args);
            failed_seeds.push(result.seed);
        }
        report
            .event_counts
            .into_iter()
            .for_each(|(name, count)| *event_counts.entry(name).or_default() += count);
        for (replica, samples) in cluster.stable_replicas().iter().zip(&mut memory_samples) {
            samples.push(process_usage::read_memory_mib(replica.process_id(), "RssAnon"));
        }
        println!(
            "{:>5} s: seeds {:?} converged within {:.0?}, {} failed so far, {:.1?} MiB",
            start_time.elapsed().as_secs(),
            get_round_seeds(round),
            report.max_recovery_time,
            failed_seeds.len(),
            Vec::from_iter(memory_samples.iter().filter_map(|samples| samples.last())),
        );
        max_recovery_time = max_recovery_time.max(report.max_recovery_time);
        let due_time =
            Duration::from_secs(args.minutes * 60 * (round + 1 - first_round) / round_count);
        std::thread::sleep(due_time.saturating_sub(start_time.elapsed()));
    }

    let (seeds, seconds) = (round_count * SEEDS_PER_ROUND, start_time.elapsed().as_secs_f64());
    let cores = (read_total_cpu_seconds() - initial_cpu_seconds) / seconds;
    println!("\n{seeds} seeds in {:.0} minutes on {cores:.2} cores", seconds / 60.0);
    println!(
        "Failed: {failed_seeds:?}\nSlowest convergence: {max_recovery_time:.0?}\nEvent counts: {event_counts:?}"
    );
    let mut is_flat = true;
    for (replica, samples) in cluster.stable_replicas().iter().zip(&memory_samples) {
        let name = replica.component.name();
        let Some((early_median, late_median)) = compute_quarter_medians(samples) else {
            println!("{name}: too few rounds to evaluate its memory");
            continue;
        };
        let trend = if has_grown(early_median, late_median) { "GROWING" } else { "flat" };
        println!(
            "{name}: {early_median:.1} MiB in the second quarter, {late_median:.1} MiB in the last: {trend}"
        );
        is_flat &= !has_grown(early_median, late_median);
    }
    if failed_seeds.is_empty() && is_flat { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn report_failure(SeedResult { seed, violations, evidence }: &SeedResult, args: &Args) {
    let path = args.evidence.join(format!("seed-{seed}.txt"));
    std::fs::create_dir_all(&args.evidence)
        .and_then(|()| std::fs::write(&path, evidence))
        .expect("the evidence directory is writable");
    for violation in violations {
        println!("seed {seed} FAILED {:?}: {}", violation.check, violation.detail);
    }
    println!("See {}, and replay it with: make soak SOAK='--from {seed}'", path.display());
}

/// Returns the medians of the second and the last quarter. In the first, caches are still filling.
fn compute_quarter_medians(samples: &[f64]) -> Option<(f64, f64)> {
    let quarter =
        Some(samples.len() / 4).filter(|round_count| *round_count >= MIN_ROUNDS_PER_QUARTER)?;
    let median = |start: usize| {
        let mut quarter_samples = samples[start..start + quarter].to_vec();
        quarter_samples.sort_by(f64::total_cmp);
        quarter_samples[quarter / 2]
    };
    Some((median(quarter), median(samples.len() - quarter)))
}

fn has_grown(early_median: f64, late_median: f64) -> bool {
    late_median > early_median * (1.0 + MAX_MEMORY_GROWTH)
}

/// Returns the CPU time of this process, which runs the simulator, and of all its children.
fn read_total_cpu_seconds() -> f64 {
    let process_ids = process_usage::list_child_processes().into_iter().chain([std::process::id()]);
    process_usage::read_children_cpu_seconds()
        + process_ids.map(process_usage::read_cpu_seconds).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_leak_but_not_warm_up_or_spike() {
        let detects_growth = |sample: fn(f64) -> f64| {
            let samples: Vec<_> = (0..20).map(f64::from).map(sample).collect();
            compute_quarter_medians(&samples)
                .map(|(early_median, late_median)| has_grown(early_median, late_median))
        };
        assert_eq!(detects_growth(|round| 10.0 + round / 5.0), Some(true));
        assert_eq!(detects_growth(|round| 10.0 + round.min(4.0)), Some(false));
        assert_eq!(detects_growth(|round| if round == 18.0 { 30.0 } else { 10.0 }), Some(false));
        assert_eq!(compute_quarter_medians(&[1.0; 11]), None);
    }
}
