//! The temporary directory and process group of a test run. Both are removed when this process
//! exits, even if it is killed.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;
use tempfile::TempDir;

/// Blocks on a pipe whose only writer is this process. At end of file it kills the process group
/// `$1` and removes the directory `$2`.
const CLEANUP_SCRIPT: &str = r#"trap '' HUP INT TERM; read -r _
kill -s KILL -- "-$1"; rm -rf "$2" 2>/dev/null || { sleep 1; rm -rf "$2"; }"#;

struct Sandbox {
    root_directory: PathBuf,
    /// Leads the process group of every child, and prevents the reuse of the group's id.
    group_leader: Child,
    cleanup_process: Mutex<Child>,
}

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let root_directory = TempDir::with_prefix("armature-").expect("a temporary directory").keep();
    // Libraries such as the simulator then create their temporary files in the sandbox too.
    tempfile::env::override_temp_dir(&root_directory).ok();
    let group_leader = Command::new("sleep")
        .arg(i32::MAX.to_string())
        .stdin(Stdio::null())
        .process_group(0)
        .spawn()
        .expect("sleep starts");
    let cleanup_process = Command::new("sh")
        .args(["-c", CLEANUP_SCRIPT, "cleanup", &group_leader.id().to_string()])
        .arg(&root_directory)
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()
        .expect("sh starts");
    Sandbox { root_directory, group_leader, cleanup_process: Mutex::new(cleanup_process) }
});

/// Kills every child process and removes every file now, instead of shortly after exit.
pub fn clean_up_sandbox() {
    // `wait` closes the child's standard input first, which triggers the cleanup.
    SANDBOX.cleanup_process.lock().wait().expect("the cleanup process exits");
}

pub(crate) fn root_directory() -> &'static Path {
    &SANDBOX.root_directory
}

pub(crate) fn create_directory(prefix: &str) -> TempDir {
    TempDir::with_prefix_in(format!("{prefix}-"), root_directory()).expect("a temporary directory")
}

/// Returns a supervised command with an empty environment, so that it inherits none of the user's
/// credentials or proxy settings.
pub(crate) fn build_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    supervise_command(command.env_clear());
    command
}

/// Puts `command` in the sandbox's process group, which is killed when this process exits.
pub fn supervise_command(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).process_group(SANDBOX.group_leader.id().cast_signed())
}

/// Returns a free port below the ephemeral range, so that no outgoing connection takes it before
/// the caller binds it.
pub(crate) fn allocate_port() -> u16 {
    static ALLOCATED_PORTS: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    std::iter::repeat_with(|| fastrand::u16(12_000..32_000))
        .take(1000)
        .find(|&port| {
            ALLOCATED_PORTS.lock().insert(port)
                && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
        })
        .expect("a free loopback port")
}
