//! Runs the binary with an empty environment, or with only the simulator's variables.

use std::io::Write;
use std::process::{Command, Stdio};

use arm_sim::Sim;
use serde_json::{Value, json};

pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn build_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_armature"));
    command.env_clear().args(arguments);
    command
}

pub fn build_sim_command(sim: &Sim, arguments: &[&str]) -> Command {
    let mut command = build_command(arguments);
    command.envs(sim.env());
    command
}

pub fn run_with_stdin(command: &mut Command, stdin: &str) -> CommandOutput {
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = pipes.spawn().unwrap();
    // A command that rejects its flags reads nothing.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    let output = child.wait_with_output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput {
        exit_code: output.status.code().unwrap(),
        stdout: decode(output.stdout),
        stderr: decode(output.stderr),
    }
}

impl CommandOutput {
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).map_err(|_| &self.stderr).unwrap()
    }

    #[track_caller]
    pub fn assert_output(&self, expected_exit_code: i32, fragments: &[&str]) {
        let text = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.exit_code, expected_exit_code, "{text}");
        for fragment in fragments {
            assert!(text.contains(fragment), "no {fragment:?} in:\n{text}");
        }
    }
}

/// One line of JSON. `version` is such as `sql/v1api20211101`.
pub fn format_manifest(version: &str, kind: &str, name: &str, spec: Value) -> String {
    let api_version = version.replace('/', ".azure.com/");
    format!(
        "{}\n",
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    )
}
