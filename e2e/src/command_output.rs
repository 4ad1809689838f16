//! Runs a command to completion and captures its output.

use std::process::Command;

/// The result of a command. `CommandOutput::from(&mut command)` runs it.
#[derive(Debug)]
#[must_use = "call `expect_success` or `expect_failure`"]
pub struct CommandOutput {
    /// The program and its arguments, separated by spaces.
    pub command: String,
    /// `None` if a signal terminated the process.
    pub exit_code: Option<i32>,
    /// Standard output, with invalid UTF-8 replaced.
    pub stdout: String,
    /// Standard error, with invalid UTF-8 replaced.
    pub stderr: String,
}

impl From<&mut Command> for CommandOutput {
    fn from(command: &mut Command) -> Self {
        let arguments = std::iter::once(command.get_program()).chain(command.get_args());
        let command_line =
            Vec::from_iter(arguments.map(|argument| argument.to_string_lossy())).join(" ");
        let output =
            command.output().unwrap_or_else(|error| panic!("cannot run {command_line}: {error}"));
        Self {
            command: command_line,
            exit_code: output.status.code(),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }
}

impl CommandOutput {
    /// Asserts that the exit code is 0, and returns standard output.
    #[track_caller]
    pub fn expect_success(self) -> String {
        let Self { command, exit_code, stdout, stderr } = self;
        assert!(exit_code == Some(0), "`{command}` failed ({exit_code:?}):\n{stdout}{stderr}");
        stdout
    }

    /// Asserts that the exit code is not 0, and returns standard error.
    #[track_caller]
    pub fn expect_failure(self) -> String {
        let Self { command, exit_code, stdout, stderr } = self;
        assert!(exit_code != Some(0), "`{command}` should have failed:\n{stdout}{stderr}");
        stderr
    }
}
