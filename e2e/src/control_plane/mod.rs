//! A Kubernetes control plane on loopback: etcd, kube-apiserver and kube-controller-manager.

mod configuration;
mod crds;
mod restore;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tempfile::TempDir;

pub(crate) use self::configuration::ControlPlaneOptions;
use self::configuration::{CLIENT_CONFIG_FILE, write_configuration};
pub(crate) use self::crds::get_crd_pattern;
use crate::api_client::ApiClient;
use crate::kind_registry::VersionedKind;
use crate::paths::get_tool_path;
use crate::process::Process;
use crate::sandbox;
use crate::wait::wait_until;

/// The environment variable that names the directory of a running control plane. If it is set,
/// tests share that control plane instead of starting one.
pub const CONTROL_PLANE_VARIABLE: &str = "ARMATURE_E2E_CONTROL_PLANE";

const KUBERNETES_CONTROLLERS: &str =
    "garbagecollector,namespace,serviceaccount,deployment,replicaset,statefulset,daemonset";

/// A control plane without nodes. The methods that restart a server or access etcd are only for a
/// [private](crate::TestEnvironmentBuilder::with_private_control_plane) one.
pub struct ControlPlane {
    /// `None` if another process owns the servers.
    servers: Option<Servers>,
    directory: PathBuf,
    client: ApiClient,
    /// The kinds whose CRDs are installed and current, by the pattern that selects them.
    installed_kinds: Mutex<HashMap<String, Vec<VersionedKind>>>,
}

/// The fields are dropped in order, so each server stops before what it depends on.
struct Servers {
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    etcd_url: String,
    api_server_port: u16,
    options: ControlPlaneOptions,
    _directory: TempDir,
}

impl ControlPlane {
    /// Returns the control plane that the tests of this process share, and starts it on first use.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<ControlPlane>> = LazyLock::new(|| {
            Arc::new(match std::env::var_os(CONTROL_PLANE_VARIABLE) {
                Some(directory) => ControlPlane::attach(directory.into()),
                None => ControlPlane::start(),
            })
        });
        SHARED.clone()
    }

    /// Starts a control plane, and waits until its API server is ready.
    pub fn start() -> Self {
        Self::start_with_options(ControlPlaneOptions::default())
    }

    pub(crate) fn start_with_options(options: ControlPlaneOptions) -> Self {
        let temp_directory = sandbox::create_directory("control-plane");
        let directory = temp_directory.path().to_owned();
        let api_server_port = sandbox::allocate_port();
        let client = write_configuration(&directory, api_server_port, options);
        let etcd_url = format!("http://127.0.0.1:{}", sandbox::allocate_port());
        let etcd = spawn_server(
            &directory,
            "etcd",
            &[],
            &[
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                &format!("--listen-client-urls={etcd_url}"),
                &format!("--advertise-client-urls={etcd_url}"),
                "--listen-peer-urls=http://127.0.0.1:0",
            ],
        );
        let servers = Some(Servers {
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            _etcd: etcd,
            etcd_url,
            api_server_port,
            options,
            _directory: temp_directory,
        });
        let control_plane = Self { servers, directory, client, installed_kinds: Mutex::default() };
        control_plane.start_api_server();
        control_plane.restart_controller_manager();
        control_plane
    }

    fn attach(directory: PathBuf) -> Self {
        let config = std::fs::read(directory.join(CLIENT_CONFIG_FILE)).unwrap_or_else(|error| {
            let directory = directory.display();
            panic!("{CONTROL_PLANE_VARIABLE}={directory} is not a running control plane: {error}")
        });
        let client = ApiClient::new(serde_json::from_slice(&config).expect(CLIENT_CONFIG_FILE));
        Self { servers: None, directory, client, installed_kinds: Mutex::default() }
    }

    /// Contains `kubeconfig`, `audit.log` and the servers' logs.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// A client in the group `system:masters`.
    pub fn client(&self) -> &ApiClient {
        &self.client
    }

    /// The process id of kube-apiserver, which must be running.
    pub fn api_server_process_id(&self) -> u32 {
        self.servers().api_server.lock().as_ref().expect("the API server is running").id()
    }

    /// Sends SIGKILL to kube-apiserver.
    pub fn kill_api_server(&self) {
        self.servers().api_server.lock().take();
    }

    /// Starts kube-apiserver with the same port and etcd as before, and waits until it is ready.
    pub fn start_api_server(&self) {
        let servers = self.servers();
        let api_server = spawn_server(
            &self.directory,
            "kube-apiserver",
            servers.options.api_server_env,
            &[
                &format!("--etcd-servers={}", servers.etcd_url),
                &format!("--secure-port={}", servers.api_server_port),
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=tls.crt",
                "--service-account-signing-key-file=tls.key",
                "--audit-policy-file=audit-policy.json",
                "--audit-log-path=audit.log",
                "--audit-log-maxsize=100000",
            ],
        );
        wait_until("the API server to be ready", || {
            api_server.assert_running();
            self.client.get("/readyz").is_ok()
        });
        *servers.api_server.lock() = Some(api_server);
    }

    pub(crate) fn stop_controller_manager(&self) {
        self.servers().controller_manager.lock().take();
    }

    /// Makes the garbage collector discover new CRDs now, instead of within 30 seconds.
    pub fn restart_controller_manager(&self) {
        let mut process = self.servers().controller_manager.lock();
        process.take();
        *process = Some(spawn_server(
            &self.directory,
            "kube-controller-manager",
            &[],
            &[
                "--kubeconfig=kubeconfig",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=500",
                "--kube-api-burst=1000",
                &format!("--controllers={KUBERNETES_CONTROLLERS}"),
            ],
        ));
    }

    #[track_caller]
    fn servers(&self) -> &Servers {
        self.servers.as_ref().expect("this method requires a private control plane")
    }
}

fn spawn_server(directory: &Path, name: &str, env: &[(&str, &str)], arguments: &[&str]) -> Process {
    let mut command = sandbox::build_command(&get_tool_path(name));
    command.args(arguments).envs(env.iter().copied()).current_dir(directory);
    Process::spawn(&mut command, directory.join(format!("{name}.log")))
}
