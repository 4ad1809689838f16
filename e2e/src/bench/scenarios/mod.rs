//! The benchmark scenarios. Each is called with its own environment and a size.

mod cli;
mod features;
mod footprint;
mod lifecycle;
mod migration;
mod references;
mod replicas;
mod rollouts;
mod scale;

use super::environment::BenchEnvironment;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub default_size: usize,
    /// What the size counts.
    unit: &'static str,
    pub run: fn(&BenchEnvironment, usize),
}

pub fn list_scenarios() -> [Scenario; 10] {
    let scenario = |name, default_size, unit, run| Scenario { name, default_size, unit, run };
    [
        scenario("lifecycle", 1000, "identities", lifecycle::run),
        scenario("cli", 10_000, "manifests", cli::run),
        scenario("migration", 1000, "ASO identities", migration::run),
        scenario("features", 100, "objects of each type", features::run),
        scenario("replicas", 240, "identities", replicas::run),
        scenario("references", 2000, "dependants", references::run),
        scenario("rollouts", 1000, "workloads", rollouts::run),
        scenario("secrets", 20_000, "unrelated Secrets", footprint::run_secrets),
        scenario(
            "kinds",
            armature_catalog::list_builtin_kinds().count(),
            "kinds installed",
            footprint::run_kinds,
        ),
        scenario("scale", 10_000, "identities", scale::run),
    ]
}

pub fn format_help() -> String {
    let lines = list_scenarios().map(|Scenario { name, default_size, unit, .. }| {
        format!("  {name:12}{default_size} {unit}")
    });
    format!("Scenarios, and their default sizes:\n{}", lines.join("\n"))
}
