//! Runs `kubectl`, `helm` and `armature` against a test environment.

use std::path::Path;
use std::process::Command;

use super::TestEnvironment;
use super::service_accounts::request_token;
use crate::command_output::CommandOutput;
use crate::object_handle::ObjectHandle;
use crate::paths::{get_binary_path, get_tool_path};
use crate::sandbox;
use crate::yaml::{parse_documents, remove_indentation};

impl TestEnvironment {
    /// Runs `kubectl` as an administrator in the main namespace, without plan verification.
    pub fn run_kubectl(&self, arguments: &[&str]) -> CommandOutput {
        self.build_admin_command(&get_tool_path("kubectl")).args(arguments).into()
    }

    /// Installs the CRDs that `yaml` needs, and runs `kubectl` with `-f` and those manifests. An
    /// `apply` or `create` is verified against one plan.
    #[track_caller]
    pub fn run_kubectl_with_manifests(&self, arguments: &[&str], yaml: &str) -> CommandOutput {
        self.install_crds_for(yaml);
        let file_name = format!("{:x}.yaml", fastrand::u64(..));
        let path = self.write_file(&file_name, &remove_indentation(yaml));
        let run_command = || {
            let output = self.run_kubectl(&[arguments, &["-f", &path]].concat());
            if output.exit_code == Some(0) { Ok(output) } else { Err(output) }
        };
        let (Ok(output) | Err(output)) = match (&self.main_namespace.plan_verifier, arguments) {
            (Some(verifier), ["apply" | "create", ..]) => {
                verifier.verify_apply(self.name(), &parse_documents(yaml), run_command)
            }
            _ => run_command(),
        };
        output
    }

    /// Runs `helm` as an administrator in the main namespace.
    pub fn run_helm(&self, arguments: &[&str]) -> CommandOutput {
        self.build_admin_command(&get_tool_path("helm")).args(arguments).into()
    }

    /// Runs `armature` against the cluster and the simulator, and asserts that its output contains no
    /// tracked secret.
    #[track_caller]
    pub fn run_armature(&self, arguments: &[&str]) -> CommandOutput {
        let output = CommandOutput::from(self.build_command("armature").args(arguments));
        self.secret_tracker.assert_no_leak(&output);
        output
    }

    /// Returns a command for one of Armature's binaries, with the environment variables of
    /// [`run_armature`](Self::run_armature). `CommandOutput::from` runs it.
    pub fn build_command(&self, binary_name: &str) -> Command {
        let mut command = self.build_admin_command(&get_binary_path(binary_name));
        command.envs(self.sim.env());
        command
    }

    /// Writes a kubeconfig that authenticates as `service_account`, and returns its path.
    pub fn write_kubeconfig_for(&self, service_account: &ObjectHandle) -> String {
        let token = request_token(service_account);
        let kubeconfig =
            service_account.client.format_kubeconfig(&token, &service_account.namespace);
        self.write_file(&format!("{:x}.kubeconfig", fastrand::u64(..)), &kubeconfig)
    }

    /// The path of the administrator's kubeconfig, which `kubectl` and `helm` use.
    pub fn kubeconfig_path(&self) -> String {
        self.directory.path().join("kubeconfig").display().to_string()
    }

    pub(super) fn build_admin_command(&self, program: &Path) -> Command {
        let mut command = sandbox::build_command(program);
        command.env("HOME", self.directory.path()).env("KUBECONFIG", self.kubeconfig_path());
        command
    }
}
