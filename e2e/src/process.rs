//! A child process whose output goes to a log file.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

/// Dropping it kills the process.
pub(crate) struct Process {
    child: Mutex<Child>,
    log_path: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log_path: PathBuf) -> Self {
        let file = File::options().create(true).append(true).open(&log_path).expect("a log file");
        command.stdout(file.try_clone().expect("a duplicate file descriptor")).stderr(file);
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Self { child: Mutex::new(child), log_path }
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// `None` while the process runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().expect("waitpid succeeds")
    }

    pub fn send_signal(&self, signal: Signal) {
        let mut child = self.child.lock();
        // The id of a reaped child may have been reused by another process.
        if let Ok(None) = child.try_wait() {
            kill_process(Pid::from_child(&child), signal).expect("the signal is delivered");
        }
    }

    pub fn kill(&self) {
        self.send_signal(Signal::KILL);
        self.child.lock().wait().expect("waitpid succeeds");
    }

    pub fn read_log(&self) -> String {
        String::from_utf8_lossy_owned(std::fs::read(&self.log_path).unwrap_or_default())
    }

    pub fn read_log_tail(&self, line_count: usize) -> String {
        let log = self.read_log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(line_count)..].join("\n")
    }

    #[track_caller]
    pub fn assert_running(&self) {
        if let Some(status) = self.exit_status() {
            let name = self.log_path.file_stem().unwrap_or_default().display();
            panic!("{name} exited ({status}):\n{}", self.read_log_tail(30));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
