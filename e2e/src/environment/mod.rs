//! The namespaces, simulator and controller replicas of one test.

mod api_requests;
mod builder;
mod commands;
mod replicas;
mod service_accounts;
mod teardown;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arm_sim::Sim;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

pub use self::builder::TestEnvironmentBuilder;
use crate::audit::AuditLogReader;
use crate::control_plane::ControlPlane;
use crate::namespace::Namespace;
use crate::plan_verifier::SkipCause;
use crate::replica::{EnvOverrides, ReplicaRegistry};
use crate::secret_tracker::SecretTracker;

/// The isolated environment of one test. It dereferences to its main [`Namespace`].
///
/// Dropping it fails the test if a controller crashed or was denied a request by RBAC, or if a
/// [tracked secret](Self::track_secret) leaked.
pub struct TestEnvironment {
    main_namespace: Namespace,
    system_namespace: Namespace,
    /// Keyed by alias.
    additional_namespaces: BTreeMap<String, Namespace>,
    /// `AZURE_TARGET_NAMESPACES`. Empty if the controllers watch every namespace.
    target_namespaces: Vec<String>,
    env_overrides: EnvOverrides,
    helm_arguments: Vec<String>,
    /// The chart's ServiceAccounts, roles and bindings, rendered when the first replica starts.
    rbac_manifests: OnceLock<Vec<Value>>,
    replicas: ReplicaRegistry,
    secret_tracker: SecretTracker,
    audit_log: Mutex<AuditLogReader>,
    has_private_control_plane: bool,
    sim: Arc<Sim>,
    directory: TempDir,
}

impl Deref for TestEnvironment {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.main_namespace
    }
}

impl TestEnvironment {
    /// The control plane, which other tests share unless the builder made it private.
    pub fn control_plane(&self) -> &ControlPlane {
        &self.main_namespace.control_plane
    }

    /// The ARM simulator that this environment's controllers call.
    pub fn sim(&self) -> &Sim {
        &self.sim
    }

    /// The controllers' `POD_NAMESPACE`.
    pub fn system_namespace(&self) -> &Namespace {
        &self.system_namespace
    }

    /// The namespace that [`TestEnvironmentBuilder::with_namespace`] added as `alias`.
    #[track_caller]
    pub fn namespace(&self, alias: &str) -> &Namespace {
        self.additional_namespaces.get(alias).expect("an alias that was passed to with_namespace")
    }

    /// Runs `action` with plan verification disabled, and returns its result.
    pub fn run_unverified<T>(&self, cause: SkipCause, action: impl FnOnce() -> T) -> T {
        match &self.main_namespace.plan_verifier {
            Some(verifier) => verifier.run_unverified(cause, action),
            None => action(),
        }
    }

    /// Returns `secret`, and fails the test if it appears in a log, a metric, the output of
    /// `armature`, an Event or any object other than a Secret's data.
    pub fn track_secret(&self, secret: &str) -> String {
        assert!(
            secret.len() >= 8,
            "{secret:?} is shorter than 8 bytes, so it could match by chance"
        );
        self.secret_tracker.add_secret(secret);
        secret.to_owned()
    }

    /// Writes a temporary file, creating its parent directories, and returns its absolute path.
    pub fn write_file(&self, relative_path: &str, contents: &str) -> String {
        let path = self.directory.path().join(relative_path);
        std::fs::create_dir_all(path.parent().expect("a parent directory")).expect(relative_path);
        std::fs::write(&path, contents).expect(relative_path);
        path.display().to_string()
    }

    fn all_namespaces(&self) -> impl Iterator<Item = &Namespace> {
        let fixed_namespaces = [&self.main_namespace, &self.system_namespace];
        fixed_namespaces.into_iter().chain(self.additional_namespaces.values())
    }
}
