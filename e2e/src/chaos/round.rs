//! Runs one round: build under faults, converge, verify the steady state, tear down under faults, and
//! check each seed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use arm_sim::{Match, Sim};
use jiff::Timestamp;

use super::checks::{Evidence, find_violations};
use super::cluster::ChaosCluster;
use super::disruption::{Disruption, generate_disruptions};
use super::report::{RoundReport, SeedResult};
use super::script::{Script, Step};
use super::tenant::Tenant;
use super::timeline::Timeline;
use crate::wait::WAIT_TIMEOUT;
use crate::{AuditEvent, Replica, yaml};

/// The number of seeds that the soak test runs concurrently.
pub const SEEDS_PER_ROUND: u64 = 10;

/// The interval between convergence checks. It is longer than the syncer's debounce.
const POLL_INTERVAL: Duration = Duration::from_millis(700);

/// Returns the seeds of the soak test's round number `round`.
pub fn get_round_seeds(round: u64) -> Range<u64> {
    round * SEEDS_PER_ROUND..(round + 1) * SEEDS_PER_ROUND
}

enum ScheduledEvent {
    Step(usize, Step),
    Disruption(Disruption),
}

struct Round<'a> {
    cluster: &'a mut ChaosCluster,
    tenants: Vec<Tenant>,
    /// By seed, for a tenant that timed out: its divergence, and its objects at that time.
    timed_out_seeds: BTreeMap<u64, (String, String)>,
    audit_events: Vec<AuditEvent>,
    disruption_log: Vec<String>,
    report: RoundReport,
}

impl ChaosCluster {
    /// Runs `seeds` concurrently under the disruptions of round `round_number`. A seed can run only once in
    /// each cluster.
    pub fn run_round(
        &mut self,
        round_number: u64,
        seeds: impl IntoIterator<Item = u64>,
    ) -> RoundReport {
        let (client, sim) = (self.environment.control_plane().client(), self.environment.sim());
        let (sim_mark, expired_watch_count) = (sim.mark(), self.count_expired_watches());
        let tenants = seeds
            .into_iter()
            .map(|seed| Tenant::create(Script::from_seed(seed), client, sim))
            .collect();
        let report = RoundReport::default();
        let (timed_out_seeds, audit_events, disruption_log) = Default::default();
        let mut round =
            Round { cluster: self, tenants, timed_out_seeds, audit_events, disruption_log, report };
        let [build_disruptions, teardown_disruptions] = generate_disruptions(round_number);
        round.run_phase(build_disruptions, |script| &script.build_steps);
        round.wait_for_convergence(Tenant::find_divergence);
        let steady_state = round.verify_steady_state();
        round.run_phase(teardown_disruptions, |script| &script.teardown_steps);
        round.wait_for_convergence(Tenant::find_divergence);
        round.check_seeds(sim_mark, steady_state);
        round
            .add_count("ExpiredWatch", round.cluster.count_expired_watches() - expired_watch_count);
        round.report
    }

    fn count_expired_watches(&self) -> usize {
        self.stable_replicas()
            .iter()
            .map(|replica| replica.read_log().matches("too old resource version").count())
            .sum()
    }
}

impl Round<'_> {
    fn sim(&self) -> &Sim {
        self.cluster.environment.sim()
    }

    fn add_count(&mut self, name: &str, count: usize) {
        *self.report.event_counts.entry(name.to_owned()).or_default() += count;
    }

    fn run_phase(
        &mut self,
        disruptions: Timeline<Disruption>,
        steps: impl Fn(&Script) -> &Timeline<Step>,
    ) {
        let mut events: Vec<_> = disruptions
            .into_iter()
            .map(|(offset, disruption)| (offset, ScheduledEvent::Disruption(disruption)))
            .collect();
        for (index, tenant) in self.tenants.iter().enumerate() {
            let steps = steps(&tenant.script).iter();
            events.extend(
                steps.map(|(offset, step)| (*offset, ScheduledEvent::Step(index, step.clone()))),
            );
        }
        events.sort_by_key(|(offset, _)| *offset);
        let mut phase_start = Instant::now();
        for (offset, event) in events {
            let due_time = phase_start + Duration::from_millis(offset);
            std::thread::sleep(due_time.saturating_duration_since(Instant::now()));
            for fault in self.tenants.iter_mut().flat_map(|tenant| &mut tenant.faults) {
                if fault.deadline.take_if(|deadline| *deadline < Instant::now()).is_some() {
                    fault.handle.clear();
                }
            }
            match event {
                ScheduledEvent::Step(index, step) => {
                    self.tenants[index].run_step(&step, self.cluster.environment.sim())
                }
                ScheduledEvent::Disruption(disruption) => {
                    let start_time = Instant::now();
                    self.disruption_log.push(format!("{:.3} {disruption:?}", Timestamp::now()));
                    if matches!(disruption, Disruption::RemoveCrd) {
                        self.tenants.iter_mut().for_each(Tenant::record_crd_deletion);
                    }
                    self.cluster.apply_disruption(disruption);
                    disruption.name().inspect(|name| self.add_count(name, 1));
                    // Shift the schedule, so that the steps after a slow restart do not run in a burst.
                    phase_start += start_time.elapsed();
                }
            }
        }
        self.sim().clear_faults();
    }

    /// Waits until `find_divergence` returns `None` for each tenant. Later waits skip one that times out.
    fn wait_for_convergence(&mut self, find_divergence: impl Fn(&Tenant, &Sim) -> Option<String>) {
        let (start_time, sim) = (Instant::now(), self.cluster.environment.sim());
        let mut waiting: Vec<_> = self.tenants.iter().collect();
        while !waiting.is_empty() {
            std::thread::sleep(POLL_INTERVAL);
            // The longest backoff that a transient fault can cause exceeds `WAIT_TIMEOUT`.
            let is_timed_out = start_time.elapsed() > *WAIT_TIMEOUT * 2;
            waiting.retain(|tenant| {
                let seed = tenant.script.seed;
                let divergence = if self.timed_out_seeds.contains_key(&seed) {
                    None
                } else {
                    find_divergence(tenant, sim)
                };
                if let Some(divergence) = divergence.clone().filter(|_| is_timed_out) {
                    self.timed_out_seeds
                        .insert(seed, (divergence, yaml::format_objects(tenant.list_objects())));
                }
                divergence.is_some() && !is_timed_out
            });
        }
        self.report.max_recovery_time = self.report.max_recovery_time.max(start_time.elapsed());
    }

    /// Reconciles every object twice, and returns the period of the second time, which must have no write.
    ///
    /// The first time updates any status that was computed from a stale read.
    fn verify_steady_state(&mut self) -> Range<Timestamp> {
        self.sim().clear_quirks();
        self.cluster.wait_for_even_shards();
        self.reconcile_all_objects();
        let start_time = Timestamp::now();
        self.reconcile_all_objects();
        start_time..Timestamp::now()
    }

    fn reconcile_all_objects(&mut self) {
        let sim_mark = self.sim().mark();
        let ids: BTreeMap<_, Vec<_>> = (self.tenants.iter())
            .map(|tenant| {
                (
                    tenant.script.seed,
                    tenant.refresh_objects().iter().map(|node| node.id.clone()).collect(),
                )
            })
            .collect();
        self.wait_for_convergence(|tenant, sim| {
            let is_unread = |id: &&String| sim.count(Match::get(id).since(sim_mark)) == 0;
            let unread = ids[&tenant.script.seed].iter().find(is_unread);
            unread.map(|id| format!("a refresh caused no read of {id}"))
        });
        // If the writes never stop, `Check::SteadyStateWrite` reports them.
        for _ in 0..20 {
            std::thread::sleep(POLL_INTERVAL);
            self.cluster.environment.wait_until_idle();
            let audit_events = self.cluster.take_audit_events();
            let has_no_writes = !audit_events.iter().any(AuditEvent::is_write);
            self.audit_events.extend(audit_events);
            if has_no_writes {
                break;
            }
        }
    }

    fn check_seeds(&mut self, sim_mark: u64, steady_state: Range<Timestamp>) {
        self.audit_events.extend(self.cluster.take_audit_events());
        let mut evidence = Vec::new();
        for Tenant { script, history, .. } in &self.tenants {
            let audit_events =
                self.audit_events.iter().filter(|event| event.namespace == script.namespace());
            evidence.push(Evidence {
                script: script.clone(),
                history: history.clone(),
                requests: self.sim().requests(Match::path(script.id_glob()).since(sim_mark)),
                writes: audit_events.filter(|event| event.is_write()).cloned().collect(),
                remaining_ids: self.sim().ids(&script.id_glob()),
                steady_state: steady_state.clone(),
                convergence_failure: None,
            });
        }
        self.tenants.iter().for_each(Tenant::allow_blocked_deletions);
        self.tenants.iter().for_each(|tenant| tenant.tree.delete_namespaces(self.sim()));
        self.wait_for_convergence(|tenant, sim| {
            tenant.check_namespace_deleted().or_else(|| tenant.tree.find_leftover(sim))
        });
        self.cluster.wait_for_even_shards();
        let forbidden_event = self.audit_events.iter().find(|event| event.is_forbidden);
        let cluster_failure =
            self.cluster.environment.list_running_replicas().iter().find_map(Replica::find_crash);
        let cluster_failure =
            cluster_failure.or(forbidden_event.map(|event| format!("RBAC denied {event:?}")));

        for (tenant, mut evidence) in std::mem::take(&mut self.tenants).into_iter().zip(evidence) {
            let seed = tenant.script.seed;
            let (divergence, objects) = self.timed_out_seeds.remove(&seed).unzip();
            evidence.convergence_failure = divergence.or(cluster_failure.clone());
            tenant.force_delete();
            self.sim()
                .ids(&tenant.script.id_glob())
                .iter()
                .for_each(|id| _ = self.sim().remove(id));
            for fault in &tenant.faults {
                self.add_count(&format!("{:?}", fault.kind), fault.handle.hits());
            }
            self.add_count(&format!("{:?}", tenant.tree.operation), 1);
            self.add_count("StaleResource", tenant.script.stale_reads.len());
            self.add_count("Object", tenant.script.graph.managed_nodes().count());
            self.add_count(
                "AzureWrite",
                evidence.requests.iter().filter(|request| request.is_write()).count(),
            );
            self.add_count("Rollout", evidence.list_rollouts().count());
            let violations = find_violations(&evidence);
            let evidence = if violations.is_empty() {
                String::new()
            } else {
                [
                    evidence.format_timeline(&self.disruption_log),
                    objects.unwrap_or_default(),
                    self.collect_logs(seed),
                ]
                .join("\n")
            };
            self.report.seed_results.push(SeedResult { seed, violations, evidence });
        }
    }

    /// Returns the log lines of the running replicas that mention the namespace of `seed`.
    fn collect_logs(&self, seed: u64) -> String {
        let (namespace, mut lines) = (format!("seed-{seed}/"), String::new());
        for replica in self.cluster.environment.list_running_replicas() {
            let log = replica.read_log();
            let matching_lines = log.lines().filter(|line| {
                line.contains(&namespace) || line.contains(&format!("tree-{seed}-"))
            });
            lines.extend(matching_lines.map(|line| format!("{}: {line}\n", replica.name)));
        }
        lines
    }
}
