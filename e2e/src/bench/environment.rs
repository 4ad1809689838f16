//! The private control plane and simulator of one scenario, with its measurement methods.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use arm_sim::Match;
use armature_e2e::fixtures::Manifest;
use armature_e2e::{AuditEvent, Component, Replica, SkipCause, TestEnvironment};

use super::batch::Batch;
use super::report::{Measurement, ProcessUsage, Reporter};
use crate::process_usage;

pub const ARM_LATENCY_MILLIS: u32 = 20;
/// How many times a single change is timed.
const ITERATION_COUNT: usize = 5;

pub struct BenchEnvironment {
    environment: TestEnvironment,
    reporter: Reporter,
    pub corpus: Option<PathBuf>,
}

impl Deref for BenchEnvironment {
    type Target = TestEnvironment;

    fn deref(&self) -> &TestEnvironment {
        &self.environment
    }
}

impl BenchEnvironment {
    /// Does not start the controllers.
    pub fn new(reporter: Reporter, corpus: Option<PathBuf>) -> Self {
        // A measurement must send its next request while reconciles are in progress.
        let builder = TestEnvironment::builder()
            .with_cluster_wide_watch()
            .skip_plan_verification(SkipCause::Race);
        let environment = builder.start(&[]);
        environment.sim().configure(|settings| settings.latency_millis = ARM_LATENCY_MILLIS);
        Self { environment, reporter, corpus }
    }

    pub fn create_batch(&self, manifests: impl IntoIterator<Item = Manifest>) -> Batch {
        Batch::new(self, manifests)
    }

    /// Starts the four controllers. Create the batches first, so that the garbage collector starts
    /// watching their kinds now and not during a measurement.
    pub fn start_controllers(&self) {
        self.install_crds("");
        self.control_plane().restart_controller_manager();
        self.start_replicas(&Component::ALL, &[]);
    }

    pub fn start_replicas(&self, components: &[Component], env: &[(&str, &str)]) -> Vec<Replica> {
        let replicas =
            Vec::from_iter(components.iter().map(|&component| self.spawn_replica(component, env)));
        for replica in &replicas {
            replica.wait_until_ready();
        }
        replicas
    }

    pub fn stop_replicas(&self) {
        self.list_running_replicas().iter().for_each(Replica::stop);
    }

    /// Starts the controllers, and waits until they have reconciled the existing objects.
    pub fn cold_start(&self, components: &[Component], env: &[(&str, &str)]) {
        for replica in self.start_replicas(components, env) {
            replica.wait_until_idle();
        }
    }

    pub fn print(&self, measurement: Measurement) -> Measurement {
        self.reporter.print(&measurement);
        measurement
    }

    /// Measures `action`, which handles `count` objects, and prints the result.
    pub fn measure(&self, label: &str, count: usize, action: impl FnOnce()) -> Measurement {
        self.print(self.record_measurement(label, count, action))
    }

    /// Measures without printing. The wall time ends when `action` returns. The other values are read
    /// once the controllers are idle, so that they include trailing work.
    pub fn record_measurement(
        &self,
        label: &str,
        count: usize,
        action: impl FnOnce(),
    ) -> Measurement {
        self.wait_for_idle_api_server();
        let (api_server, driver) =
            (self.control_plane().api_server_process_id(), std::process::id());
        let earlier_event_count = self.list_audit_events().len();
        let (mark, arm_writes) = (self.sim().mark(), self.sim().writes());
        let before: HashMap<_, _> = self
            .read_process_usage()
            .into_iter()
            .map(|process| (process.name.clone(), process))
            .collect();
        let cpu_before = [api_server, driver].map(process_usage::read_cpu_seconds);

        let start_time = Instant::now();
        action();
        let seconds = start_time.elapsed().as_secs_f64();
        self.wait_until_idle();

        let cpu_after = [api_server, driver].map(process_usage::read_cpu_seconds);
        let mut processes = self.read_process_usage();
        for process in &mut processes {
            if let Some(before) = before.get(&process.name) {
                process.cpu_seconds -= before.cpu_seconds;
                process.reconcile_count -= before.reconcile_count;
            }
        }
        let arm_writes = self.sim().writes() - arm_writes;
        let mut measurement = Measurement {
            label: label.to_owned(),
            count,
            seconds,
            processes,
            arm_reads: self.sim().count(Match::any().since(mark)).saturating_sub(arm_writes),
            arm_writes,
            api_server_cpu_seconds: cpu_after[0] - cpu_before[0],
            driver_cpu_seconds: cpu_after[1] - cpu_before[1],
            ..Measurement::default()
        };
        for event in self
            .list_audit_events()
            .iter()
            .skip(earlier_event_count)
            .filter(|event| event.resource != "leases")
        {
            let AuditEvent { account, verb, resource, status_code, .. } = event;
            *measurement
                .kubernetes_calls
                .entry(format!("{account} {verb} {resource} {status_code}"))
                .or_default() += 1;
            match (event.is_write(), resource.as_str()) {
                (true, "events") => measurement.events += 1,
                (true, _) => measurement.kubernetes_writes += 1,
                (false, _) => measurement.kubernetes_reads += usize::from(verb != "watch"),
            }
        }
        measurement
    }

    /// Times `change` repeatedly, passing the iteration index, and prints the median.
    pub fn measure_latency(&self, label: &str, mut change: impl FnMut(usize)) {
        let mut durations = Vec::new();
        let measurement = self.record_measurement(label, ITERATION_COUNT, || {
            durations = time_iterations(ITERATION_COUNT, &mut change)
        });
        self.print(with_median_time(measurement, durations));
    }

    /// Times `armature`, which must exit with one of `exit_codes`, and reports its peak memory.
    pub fn measure_command(
        &self,
        label: &str,
        count: usize,
        arguments: &[&str],
        exit_codes: &[i32],
    ) {
        let log_path = self.write_file("command.log", "");
        let output = File::create(&log_path).expect("a temporary file");
        let mut command = self.build_command("armature");
        command.args(arguments).stdout(std::process::Stdio::null()).stderr(output);
        let mut process = ProcessUsage { name: "armature".to_owned(), ..ProcessUsage::default() };
        let mut measurement = self.record_measurement(&format!("armature {label}"), count, || {
            let cpu = process_usage::read_children_cpu_seconds();
            let mut child = command.spawn().expect("armature starts");
            let status = loop {
                process.rss_mib =
                    process.rss_mib.max(process_usage::read_memory_mib(child.id(), "VmHWM"));
                let anonymous = process_usage::read_memory_mib(child.id(), "RssAnon");
                process.anonymous_mib = process.anonymous_mib.max(anonymous);
                match child.try_wait().expect("waitpid succeeds") {
                    Some(status) => break status,
                    None => std::thread::sleep(Duration::from_millis(2)),
                }
            };
            process.cpu_seconds = process_usage::read_children_cpu_seconds() - cpu;
            assert!(
                status.code().is_some_and(|code| exit_codes.contains(&code)),
                "armature {arguments:?} exited with {status}:\n{}",
                std::fs::read_to_string(&log_path).unwrap_or_default()
            );
        });
        measurement.processes = vec![process];
        self.print(measurement);
    }

    fn read_process_usage(&self) -> Vec<ProcessUsage> {
        let read_usage = |replica: &Replica| ProcessUsage {
            name: replica.name.clone(),
            cpu_seconds: process_usage::read_cpu_seconds(replica.process_id()),
            rss_mib: process_usage::read_memory_mib(replica.process_id(), "VmRSS"),
            anonymous_mib: process_usage::read_memory_mib(replica.process_id(), "RssAnon"),
            reconcile_count: replica.get_total_reconcile_count(),
        };
        self.list_running_replicas().iter().map(read_usage).collect()
    }

    /// Waits at most a minute for Kubernetes' own controllers to finish processing the previous step.
    fn wait_for_idle_api_server(&self) {
        const SAMPLE_INTERVAL: Duration = Duration::from_millis(200);
        const MAX_IDLE_CORES: f64 = 0.15;
        let (api_server, start_time) =
            (self.control_plane().api_server_process_id(), Instant::now());
        while start_time.elapsed() < Duration::from_secs(60) {
            let before = process_usage::read_cpu_seconds(api_server);
            std::thread::sleep(SAMPLE_INTERVAL);
            let cpu_seconds = process_usage::read_cpu_seconds(api_server) - before;
            if cpu_seconds < MAX_IDLE_CORES * SAMPLE_INTERVAL.as_secs_f64() {
                return;
            }
        }
    }
}

pub fn time_iterations(iteration_count: usize, mut action: impl FnMut(usize)) -> Vec<f64> {
    let time_iteration = |index| {
        let start_time = Instant::now();
        action(index);
        start_time.elapsed().as_secs_f64()
    };
    (0..iteration_count).map(time_iteration).collect()
}

pub fn with_median_time(measurement: Measurement, mut durations: Vec<f64>) -> Measurement {
    durations.sort_by(f64::total_cmp);
    let worst = durations.last().expect("at least one iteration");
    Measurement {
        seconds: durations[durations.len() / 2],
        note: format!("median; worst {worst:.3} s"),
        ..measurement
    }
}
