//! Starts and finds the controller replicas of a test environment.

use serde_json::Value;

use super::TestEnvironment;
use super::service_accounts::create_service_account;
use crate::command_output::CommandOutput;
use crate::component::Component;
use crate::paths::{get_binary_path, get_project_path, get_tool_path};
use crate::replica::{AZURE_ENDPOINT_VARIABLES, Replica};
use crate::sandbox;
use crate::yaml::parse_documents;

impl TestEnvironment {
    /// Starts another replica of `component`, and waits until it is ready.
    #[track_caller]
    pub fn start_replica(&self, component: Component) -> Replica {
        self.start_replica_with_env(component, &[])
    }

    /// Like [`start_replica`](Self::start_replica), with additional environment variables. An empty
    /// value unsets a variable.
    #[track_caller]
    pub fn start_replica_with_env(&self, component: Component, env: &[(&str, &str)]) -> Replica {
        self.spawn_replica(component, env).wait_until_ready().clone()
    }

    /// Like [`start_replica_with_env`](Self::start_replica_with_env), but does not wait.
    pub fn spawn_replica(&self, component: Component, env: &[(&str, &str)]) -> Replica {
        let account =
            create_service_account(&self.system_namespace, self.get_rbac_manifests(), component);
        let mut command = sandbox::build_command(&get_binary_path(component.name()));
        command
            .env("KUBECONFIG", self.write_kubeconfig_for(&account))
            .env("POD_NAMESPACE", self.system_namespace.name());
        if !self.target_namespaces.is_empty() {
            command.env("AZURE_TARGET_NAMESPACES", self.target_namespaces.join(","));
            // Gives the leak check the most output. Cluster-wide environments are for benchmarks and
            // bulk tests, which trace logging would slow down.
            command.env("ARMATURE_LOG", "trace");
        }
        if component.calls_azure() {
            command.envs(self.sim.env());
        }
        let mut env_overrides = self.env_overrides.clone();
        env_overrides.extend(env.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        for name in AZURE_ENDPOINT_VARIABLES {
            let is_unset = env_overrides.get(name).is_some_and(String::is_empty);
            assert!(!is_unset, "{name} must stay set, or the controller would call the real Azure");
        }
        self.replicas.add_replica(|index| {
            let name = format!("{}-{index}", component.name());
            Replica::spawn(component, name, command, env_overrides, self.directory.path())
        })
    }

    /// Returns the oldest replica of `component` that the test has not terminated.
    #[track_caller]
    pub fn get_replica(&self, component: Component) -> Replica {
        self.replicas.find_running(component).expect("a running replica of the component")
    }

    /// Returns the replicas that the test has not terminated, oldest first.
    pub fn list_running_replicas(&self) -> Vec<Replica> {
        self.replicas.list_running()
    }

    /// Stops the oldest replica of `component` with SIGTERM, and starts a new one.
    #[track_caller]
    pub fn restart_replica(&self, component: Component) -> Replica {
        self.get_replica(component).stop();
        self.start_replica(component)
    }

    /// Waits until each running replica has been idle once.
    #[track_caller]
    pub fn wait_until_idle(&self) {
        for replica in self.list_running_replicas() {
            replica.wait_until_idle();
        }
    }

    fn get_rbac_manifests(&self) -> &[Value] {
        self.rbac_manifests.get_or_init(|| {
            let target_namespaces = Value::from(&self.target_namespaces[..]);
            let mut helm = self.build_admin_command(&get_tool_path("helm"));
            helm.args(["template", "armature", &get_project_path("charts/armature")])
                .arg("--show-only=templates/rbac.yaml")
                .args(["--namespace", self.system_namespace.name()])
                .arg(format!("--set-json=azureTargetNamespaces={target_namespaces}"))
                .args(&self.helm_arguments);
            parse_documents(&CommandOutput::from(&mut helm).expect_success())
        })
    }
}
