//! Runs `armature plan` with the reconciler's settings.

use std::sync::{Arc, OnceLock};

use arm_sim::{Match, Sim};
use serde_json::{Value, json};

use crate::command_output::CommandOutput;
use crate::paths::get_binary_path;
use crate::replica::{AZURE_ENDPOINT_VARIABLES, EnvOverrides, apply_env_overrides};
use crate::sandbox;
use crate::secret_tracker::SecretTracker;

/// With [`AZURE_ENDPOINT_VARIABLES`], the variables that the plan never takes from the reconciler.
const CONNECTION_VARIABLES: [&str; 2] = ["KUBECONFIG", "SSL_CERT_FILE"];

pub(crate) struct PlanRunner {
    sim: Arc<Sim>,
    /// The copy of `sim` that the plan reads, so that it does not affect the test's request counts.
    mirror_sim: OnceLock<Sim>,
    /// The administrator's kubeconfig, and the variables that the harness gives every controller.
    base_env: Vec<(&'static str, String)>,
    secret_tracker: SecretTracker,
}

impl PlanRunner {
    pub fn new(
        sim: Arc<Sim>,
        base_env: Vec<(&'static str, String)>,
        secret_tracker: SecretTracker,
    ) -> Self {
        Self { sim, mirror_sim: OnceLock::new(), base_env, secret_tracker }
    }

    /// Plans `manifests` as JSON, and asserts that the command wrote nothing and leaked no secret.
    #[track_caller]
    pub(super) fn run_plan(
        &self,
        reconciler_env: &EnvOverrides,
        namespace: &str,
        manifests: &[Value],
        flags: &[&str],
    ) -> CommandOutput {
        let mirror_sim =
            self.mirror_sim.get_or_init(|| Sim::start().expect("the simulator starts"));
        mirror_sim.mirror(&self.sim);
        let file = tempfile::NamedTempFile::new().expect("a temporary file");
        let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests});
        std::fs::write(&file, list.to_string()).expect("a writable temporary file");

        let mut command = sandbox::build_command(&get_binary_path("armature"));
        command.envs(mirror_sim.env()).envs(self.base_env.iter().cloned());
        let settings = reconciler_env.iter().filter(|(name, _)| {
            !AZURE_ENDPOINT_VARIABLES.contains(&name.as_str())
                && !CONNECTION_VARIABLES.contains(&name.as_str())
        });
        apply_env_overrides(&mut command, settings);
        // If the credential variables are unset, the command must not find this machine's `az`.
        command.env("PATH", sandbox::root_directory());
        command
            .args(["plan", "-o", "json", "-n", namespace])
            .args(flags)
            .arg("-f")
            .arg(file.path());
        let output = CommandOutput::from(&mut command);

        let write_count = mirror_sim.writes() + mirror_sim.count(Match::post("*"));
        assert_eq!(
            write_count,
            0,
            "armature plan sent a write:\n{}",
            mirror_sim.recent_requests(20)
        );
        self.secret_tracker.assert_no_leak(&output);
        output
    }
}
