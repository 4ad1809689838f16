//! Locates the project's files, Armature's binaries and the third-party tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::command_output::CommandOutput;
use crate::sandbox;

/// Resolves `relative_path` in the checkout that this library was built from.
pub fn get_project_path(relative_path: &str) -> String {
    format!("{}/../{relative_path}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns the directory of samples and recordings that `make conformance` passes in.
pub fn get_corpus_directory() -> PathBuf {
    std::env::var_os("ARMATURE_CORPUS").expect("ARMATURE_CORPUS is set").into()
}

/// Returns the path of etcd, Helm or a Kubernetes binary: in `KUBEBUILDER_ASSETS` if it exists
/// there, and otherwise in the cache of `scripts/fetch-tools`.
pub fn get_tool_path(name: &str) -> PathBuf {
    static CACHE_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut command = Command::new(get_project_path("scripts/fetch-tools"));
        command.arg("kubernetes").stderr(Stdio::inherit());
        CommandOutput::from(&mut command).expect_success().trim_end().into()
    });
    std::env::var_os("KUBEBUILDER_ASSETS")
        .and_then(|directory| Path::new(&directory).join(name).canonicalize().ok())
        .unwrap_or_else(|| CACHE_DIRECTORY.join(name))
}

/// Returns the path of one of Armature's binaries. The first call links it into the sandbox, so
/// that a rebuild does not affect a test run in progress.
pub fn get_binary_path(name: &str) -> PathBuf {
    static LINK_LOCK: Mutex<()> = Mutex::new(());
    let _guard = LINK_LOCK.lock();
    let sandbox_path = sandbox::root_directory().join(name);
    if !sandbox_path.exists() {
        let current_exe = std::env::current_exe().expect("the path of the current executable");
        let mut candidates = current_exe.ancestors().map(|directory| directory.join(name));
        let build_path = candidates
            .find(|path| path.is_file())
            .unwrap_or_else(|| panic!("{name} is missing: run `cargo build` first"));
        if std::fs::hard_link(&build_path, &sandbox_path).is_err() {
            // If this process wrote the copy, a child that another thread forks could inherit the
            // open file, and executing the copy would fail with ETXTBSY.
            CommandOutput::from(Command::new("cp").arg(&build_path).arg(&sandbox_path))
                .expect_success();
        }
    }
    sandbox_path
}
