//! Runs `armature render`, and parses its output.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct RenderOutput {
    pub success: bool,
    pub entries: Vec<Value>,
    pub stderr: String,
}

/// Runs `armature render -o json` in the subscription `sub`.
pub fn run_render(arguments: &[&str], stdin: &[u8]) -> RenderOutput {
    let mut command = Command::new(env!("CARGO_BIN_EXE_armature"));
    command.args(["render", "-o", "json", "--subscription", "sub"]).args(arguments);
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = pipes.spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    RenderOutput {
        success: output.status.success(),
        entries: serde_json::from_slice(&output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub fn render_input(input: impl AsRef<[u8]>) -> RenderOutput {
    run_render(&["-f", "-"], input.as_ref())
}

impl RenderOutput {
    #[track_caller]
    pub fn expect_entries(self) -> Vec<Value> {
        assert!(self.success, "{}", self.stderr);
        self.entries
    }

    #[track_caller]
    pub fn expect_errors(self) -> String {
        assert!(!self.success, "{:?}", self.entries);
        self.stderr
    }
}
