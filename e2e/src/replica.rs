//! A controller process: its signals, log and metrics.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use reqwest::Client;
use rustix::process::Signal;

use crate::component::Component;
use crate::http::build_http_client;
use crate::metrics::sum_series;
use crate::process::Process;
use crate::sandbox;
use crate::wait::{block_on, wait_until, wait_until_some};

const RECONCILES_TOTAL: &str = "armature_reconciles_total";

/// The environment variables that direct Azure requests to the simulator.
pub(crate) const AZURE_ENDPOINT_VARIABLES: [&str; 3] = [
    "AZURE_RESOURCE_MANAGER_ENDPOINT",
    "AZURE_AUTHORITY_HOST",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST",
];

/// Environment variables that override the harness's defaults. An empty value unsets a variable.
pub(crate) type EnvOverrides = BTreeMap<String, String>;

/// Sets or unsets each of `overrides` in the environment of `command`.
pub(crate) fn apply_env_overrides<'a>(
    command: &mut Command,
    overrides: impl IntoIterator<Item = (&'a String, &'a String)>,
) {
    for (name, value) in overrides {
        if value.is_empty() {
            command.env_remove(name);
        } else {
            command.env(name, value);
        }
    }
}

/// One process of a [`Component`]. Clones refer to the same process.
#[derive(Clone)]
pub struct Replica {
    /// The controller that it runs.
    pub component: Component,
    /// Its `POD_NAME`.
    pub name: String,
    /// The variables that the test set for it.
    pub(crate) env_overrides: Arc<EnvOverrides>,
    process: Arc<Process>,
    /// Whether the test has terminated it, or has waited for it to exit.
    is_exit_expected: Arc<AtomicBool>,
    is_suspended: Arc<AtomicBool>,
    health_port: u16,
    metrics_port: u16,
}

impl Replica {
    pub(crate) fn spawn(
        component: Component,
        name: String,
        mut command: Command,
        env_overrides: EnvOverrides,
        log_directory: &Path,
    ) -> Self {
        let (health_port, metrics_port) = (sandbox::allocate_port(), sandbox::allocate_port());
        apply_env_overrides(&mut command, &env_overrides);
        command
            .arg(format!("--health-addr=127.0.0.1:{health_port}"))
            .arg(format!("--metrics-addr=127.0.0.1:{metrics_port}"))
            .env("POD_NAME", &name);
        let log_path = log_directory.join(format!("{name}.log"));
        Self {
            component,
            name,
            env_overrides: Arc::new(env_overrides),
            process: Arc::new(Process::spawn(&mut command, log_path)),
            is_exit_expected: Arc::default(),
            is_suspended: Arc::default(),
            health_port,
            metrics_port,
        }
    }

    /// The operating system's id of the process.
    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Whether the process has not exited.
    pub fn is_alive(&self) -> bool {
        self.process.exit_status().is_none()
    }

    /// Whether `path`, which is `/healthz` or `/readyz`, returns a success status.
    pub fn is_probe_passing(&self, path: &str) -> bool {
        fetch_text(self.health_port, path).is_some()
    }

    /// Waits until `/readyz` passes. Panics if the process exits first.
    #[track_caller]
    pub fn wait_until_ready(&self) -> &Self {
        wait_until(&format!("{} to be ready", self.name), || {
            self.process.assert_running();
            self.is_probe_passing("/readyz")
        });
        self
    }

    /// Sends SIGTERM, and asserts that the exit code is 0.
    #[track_caller]
    pub fn stop(&self) {
        self.process.assert_running();
        self.process.send_signal(Signal::TERM);
        let status = self.wait_for_exit();
        assert!(status.success(), "{} did not stop cleanly: {status}", self.name);
    }

    /// Sends SIGKILL. Panics if the process has already exited.
    #[track_caller]
    pub fn kill(&self) {
        self.process.assert_running();
        self.kill_if_alive();
    }

    /// Sends SIGSTOP.
    pub fn suspend(&self) {
        self.is_suspended.store(true, Ordering::Relaxed);
        self.process.send_signal(Signal::STOP);
    }

    /// Sends SIGCONT.
    pub fn resume(&self) {
        self.process.send_signal(Signal::CONT);
        self.is_suspended.store(false, Ordering::Relaxed);
    }

    /// Waits for the process to exit. That exit does not fail the test.
    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        self.is_exit_expected.store(true, Ordering::Relaxed);
        wait_until_some(&format!("{} to exit", self.name), || self.process.exit_status())
    }

    /// Returns its standard output and error so far.
    pub fn read_log(&self) -> String {
        self.process.read_log()
    }

    /// Waits for a log line that contains `text`, and returns the line.
    #[track_caller]
    pub fn wait_for_log_line(&self, text: &str) -> String {
        wait_until_some(&format!("{} to log {text:?}", self.name), || {
            self.read_log().lines().find(|line| line.contains(text)).map(str::to_owned)
        })
    }

    /// The `host:port` on which it serves `/metrics`.
    pub fn metrics_address(&self) -> String {
        format!("127.0.0.1:{}", self.metrics_port)
    }

    /// Returns the body of `/metrics`.
    #[track_caller]
    pub fn scrape_metrics(&self) -> String {
        wait_until_some(&format!("the metrics of {}", self.name), || {
            self.process.assert_running();
            self.try_scrape_metrics()
        })
    }

    /// Returns the sum of the series of `name` that have all of `labels`, or 0 if there are none.
    #[track_caller]
    pub fn get_metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        sum_series(&self.scrape_metrics(), name, labels).unwrap_or_default()
    }

    /// Waits until `predicate` accepts the value of [`get_metric`](Self::get_metric).
    #[track_caller]
    pub fn wait_for_metric(
        &self,
        name: &str,
        labels: &[(&str, &str)],
        predicate: impl Fn(f64) -> bool,
    ) {
        wait_until(&format!("{name}{labels:?} of {}", self.name), || {
            predicate(self.get_metric(name, labels))
        });
    }

    /// Returns the number of completed reconciles of objects of `kind`.
    #[track_caller]
    pub fn get_reconcile_count(&self, kind: &str) -> f64 {
        self.get_metric(RECONCILES_TOTAL, &[("kind", kind)])
    }

    /// Returns the number of completed reconciles of all kinds.
    #[track_caller]
    pub fn get_total_reconcile_count(&self) -> f64 {
        self.get_metric(RECONCILES_TOTAL, &[])
    }

    /// Waits for `count` more reconciles of objects of `kind`. Something must trigger them, such as
    /// a short `AZURE_SYNC_PERIOD`.
    #[track_caller]
    pub fn wait_for_reconciles(&self, kind: &str, count: u32) {
        let target_count = self.get_reconcile_count(kind) + f64::from(count);
        self.wait_for_metric(RECONCILES_TOTAL, &[("kind", kind)], |total| total >= target_count);
    }

    /// Waits until no reconcile is queued or running. It does not wait for undelivered watch events.
    #[track_caller]
    pub fn wait_until_idle(&self) {
        wait_until(&format!("{} to be idle", self.name), || self.is_idle());
    }

    #[track_caller]
    pub(crate) fn is_idle(&self) -> bool {
        let metrics = self.scrape_metrics();
        ["armature_queue_depth", "armature_queue_running"]
            .iter()
            .all(|gauge| sum_series(&metrics, gauge, &[]) == Some(0.0))
    }

    pub(crate) fn is_exit_expected(&self) -> bool {
        self.is_exit_expected.load(Ordering::Relaxed)
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.is_suspended.load(Ordering::Relaxed)
    }

    pub(crate) fn try_scrape_metrics(&self) -> Option<String> {
        if self.is_suspended() { None } else { fetch_text(self.metrics_port, "/metrics") }
    }

    pub(crate) fn read_log_tail(&self) -> String {
        self.process.read_log_tail(60)
    }

    /// Describes a logged panic or an unexpected exit, if there was one.
    pub(crate) fn find_crash(&self) -> Option<String> {
        let exit_status = self.process.exit_status().filter(|_| !self.is_exit_expected());
        let log = self.read_log();
        let panic_line = log.lines().find(|line| line.contains("panicked")).map(str::to_owned);
        let crash =
            panic_line.or(exit_status.map(|status| format!("exited unexpectedly ({status})")))?;
        Some(format!("{}: {crash}", self.name))
    }

    pub(crate) fn kill_if_alive(&self) {
        self.is_exit_expected.store(true, Ordering::Relaxed);
        self.process.kill();
    }
}

/// Every replica that a test has started, oldest first. Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct ReplicaRegistry(Arc<Mutex<Vec<Replica>>>);

impl ReplicaRegistry {
    /// Adds the replica that `spawn` returns for the next index.
    pub fn add_replica(&self, spawn: impl FnOnce(usize) -> Replica) -> Replica {
        let mut replicas = self.0.lock();
        let replica = spawn(replicas.len());
        replicas.push(replica.clone());
        replica
    }

    pub fn list_all(&self) -> Vec<Replica> {
        self.0.lock().clone()
    }

    /// Returns the replicas that the test has not terminated.
    pub fn list_running(&self) -> Vec<Replica> {
        self.0.lock().iter().filter(|replica| !replica.is_exit_expected()).cloned().collect()
    }

    /// Returns the oldest running replica of `component`.
    pub fn find_running(&self, component: Component) -> Option<Replica> {
        self.list_running().into_iter().find(|replica| replica.component == component)
    }
}

fn fetch_text(port: u16, path: &str) -> Option<String> {
    static HTTP_CLIENT: LazyLock<Client> = LazyLock::new(build_http_client);
    block_on(async {
        let response = HTTP_CLIENT.get(format!("http://127.0.0.1:{port}{path}")).send().await;
        response.ok()?.error_for_status().ok()?.text().await.ok()
    })
}
