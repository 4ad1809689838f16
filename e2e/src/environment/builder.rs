//! Configures and creates a test environment.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arm_sim::Sim;
use parking_lot::Mutex;

use super::TestEnvironment;
use crate::audit::AuditLogReader;
use crate::component::Component;
use crate::control_plane::{ControlPlane, ControlPlaneOptions};
use crate::kind_registry::KindRegistry;
use crate::namespace::Namespace;
use crate::plan_verifier::{ClusterObserver, PlanRunner, PlanVerifier, SkipCause};
use crate::replica::{EnvOverrides, ReplicaRegistry};
use crate::sandbox;
use crate::secret_tracker::SecretTracker;

impl TestEnvironment {
    /// Creates an environment on the shared control plane, with one ready replica of each of
    /// `components`.
    #[track_caller]
    pub fn new(components: &[Component]) -> Self {
        Self::builder().start(components)
    }

    /// Returns a builder with the settings of [`new`](Self::new).
    pub fn builder() -> TestEnvironmentBuilder {
        TestEnvironmentBuilder::default()
    }
}

/// The settings of a [`TestEnvironment`].
#[derive(Default)]
#[must_use]
pub struct TestEnvironmentBuilder {
    namespace_name: Option<String>,
    namespace_aliases: Vec<String>,
    env_overrides: EnvOverrides,
    helm_arguments: Vec<String>,
    /// `None` for the shared control plane.
    private_control_plane: Option<ControlPlaneOptions>,
    is_cluster_wide: bool,
    skip_cause: Option<SkipCause>,
}

impl TestEnvironmentBuilder {
    /// Adds a namespace that the controllers watch: see [`TestEnvironment::namespace`].
    pub fn with_namespace(mut self, alias: &str) -> Self {
        self.namespace_aliases.push(alias.to_owned());
        self
    }

    /// Sets an environment variable for every controller. An empty `value` unsets it.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env_overrides.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Passes `--set=assignment` to the chart that supplies the controllers' roles.
    ///
    /// A test that deletes a watched namespace needs `namespacedRBAC=false`, because the harness does
    /// not install the admission policy that retains the roles in a terminating namespace.
    pub fn with_chart_value(mut self, assignment: &str) -> Self {
        self.helm_arguments.push(format!("--set={assignment}"));
        self
    }

    /// Starts a control plane for this test alone, which costs several seconds of CPU time.
    pub fn with_private_control_plane(mut self) -> Self {
        self.private_control_plane.get_or_insert_default();
        self
    }

    /// Names the main namespace. Implies a private control plane.
    pub fn with_namespace_name(self, name: &str) -> Self {
        Self { namespace_name: Some(name.to_owned()), ..self.with_private_control_plane() }
    }

    /// Makes the controllers watch every namespace. Implies a private control plane.
    pub fn with_cluster_wide_watch(self) -> Self {
        Self { is_cluster_wide: true, ..self.with_private_control_plane() }
    }

    /// Records the body of each patch in the audit log. Implies a private control plane.
    pub fn with_patch_audit(mut self) -> Self {
        self.private_control_plane.get_or_insert_default().audits_patch_bodies = true;
        self
    }

    /// Lets the API server use 7 GiB before it collects garbage, which is otherwise much of its CPU
    /// time when every CRD is installed. Implies a private control plane.
    pub fn with_capacity_for_all_crds(mut self) -> Self {
        self.private_control_plane.get_or_insert_default().api_server_env =
            &[("GOGC", "off"), ("GOMEMLIMIT", "7GiB")];
        self
    }

    /// Disables [plan verification](Self::start) for the whole test. For a few steps, use
    /// [`TestEnvironment::run_unverified`]. For many objects, use [`Namespace::apply_batch`].
    pub fn skip_plan_verification(self, cause: SkipCause) -> Self {
        Self { skip_cause: Some(cause), ..self }
    }

    /// Creates the environment, starts one replica of each of `components`, and waits until they are
    /// ready.
    ///
    /// While a reconciler runs, each apply, patch and delete is preceded by `armature plan`, and
    /// returns once the objects have settled. The test fails unless the simulator received exactly the
    /// planned writes, and the objects are blocked for exactly the planned reasons.
    #[track_caller]
    pub fn start(self, components: &[Component]) -> TestEnvironment {
        let skip_cause = self.skip_cause;
        let mut environment = self.create_environment();
        if skip_cause.is_none() {
            attach_plan_verifier(&mut environment);
        }
        let replicas =
            components.iter().map(|&component| environment.spawn_replica(component, &[]));
        for replica in Vec::from_iter(replicas) {
            replica.wait_until_ready();
        }
        environment
    }

    fn create_environment(self) -> TestEnvironment {
        let control_plane = match self.private_control_plane {
            Some(options) => Arc::new(ControlPlane::start_with_options(options)),
            None => ControlPlane::shared(),
        };
        let client = control_plane.client();
        let name = self.namespace_name.unwrap_or_else(|| format!("w{:08x}", fastrand::u32(..)));
        let main_namespace = Namespace {
            control_plane: control_plane.clone(),
            kind_registry: KindRegistry::new(client.clone()),
            plan_verifier: None,
            name: name.clone(),
        };
        let with_suffix = |suffix: &str| main_namespace.with_name(&format!("{name}-{suffix}"));
        let system_namespace = with_suffix("system");
        let additional_namespaces = BTreeMap::from_iter(
            self.namespace_aliases.iter().map(|alias| (alias.clone(), with_suffix(alias))),
        );
        let target_namespaces =
            ([&main_namespace].into_iter().chain(additional_namespaces.values()))
                .filter(|_| !self.is_cluster_wide)
                .map(|namespace| namespace.name.clone())
                .collect();
        let audit_log_path = control_plane.directory().join("audit.log");
        let environment = TestEnvironment {
            audit_log: Mutex::new(AuditLogReader::new(audit_log_path, system_namespace.name())),
            main_namespace,
            system_namespace,
            additional_namespaces,
            target_namespaces,
            env_overrides: self.env_overrides,
            helm_arguments: self.helm_arguments,
            rbac_manifests: OnceLock::new(),
            replicas: ReplicaRegistry::default(),
            secret_tracker: SecretTracker::default(),
            has_private_control_plane: self.private_control_plane.is_some(),
            directory: sandbox::create_directory(&name),
            sim: Sim::start().expect("the simulator starts").into(),
        };
        environment.all_namespaces().for_each(Namespace::create);
        environment
            .write_file("kubeconfig", &client.format_kubeconfig(&client.config.token, &name));
        environment
    }
}

/// Enables plan verification in every namespace but the controllers' own.
fn attach_plan_verifier(environment: &mut TestEnvironment) {
    let plan_env = vec![
        ("KUBECONFIG", environment.kubeconfig_path()),
        ("POD_NAMESPACE", environment.system_namespace.name.clone()),
        ("AZURE_TARGET_NAMESPACES", environment.target_namespaces.join(",")),
    ];
    let runner =
        PlanRunner::new(environment.sim.clone(), plan_env, environment.secret_tracker.clone());
    let client = environment.control_plane().client().clone();
    let kind_registry = environment.main_namespace.kind_registry.clone();
    let additional_namespaces = environment.additional_namespaces.values_mut();
    let namespaces =
        Vec::from_iter([&mut environment.main_namespace].into_iter().chain(additional_namespaces));
    let observer = ClusterObserver {
        replicas: environment.replicas.clone(),
        kind_registry,
        namespaces: namespaces.iter().map(|namespace| namespace.name.clone()).collect(),
    };
    let verifier = Arc::new(PlanVerifier::new(client, environment.sim.clone(), observer, runner));
    for namespace in namespaces {
        namespace.plan_verifier = Some(verifier.clone());
    }
}
