//! A cluster with two replicas of each component, and the implementation of each disruption.

use std::ops::Range;

use arm_sim::{Bucket, Fault, Match, Throttle};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::disruption::{Disruption, ReplicaRole};
use super::kind::Kind;
use super::names::SECRET_PREFIX;
use super::proxy::TcpProxy;
use super::retry::retry_request;
use crate::api_client::CRDS_PATH;
use crate::{AuditEvent, Component, Replica, SkipCause, TestEnvironment, wait_until};

/// The CRD that each round installs and removes.
const TRANSIENT_CRD: &str = "routetables.network.azure.com";
const PERMANENT_KINDS: [Kind; 7] = [
    Kind::Group,
    Kind::Identity,
    Kind::Network,
    Kind::Subnet,
    Kind::Account,
    Kind::Assignment,
    Kind::Flux,
];

/// A private control plane with a stable and a disrupted replica of each component.
pub struct ChaosCluster {
    pub(super) environment: TestEnvironment,
    stable_replicas: Vec<Replica>,
    disrupted_replicas: Vec<DisruptedReplica>,
    transient_crd: Value,
    /// When the API server was starting, and denied requests because it had not loaded the roles yet.
    restart_periods: Vec<Range<Timestamp>>,
    /// Makes each user agent and each CRD change unique.
    sequence_number: u32,
}

/// A replica that may be killed, and that reaches the API server through a proxy.
struct DisruptedReplica {
    replica: Replica,
    proxy: TcpProxy,
    kubeconfig: String,
}

impl ChaosCluster {
    /// Starts the cluster, and waits until the shards are evenly distributed.
    pub fn start() -> Self {
        let environment = TestEnvironment::builder()
            .with_cluster_wide_watch()
            .with_patch_audit()
            .with_env("ARMATURE_ROLLOUT_DEBOUNCE", "200ms")
            .with_env("ARMATURE_LOG", "info,armature_runtime::watch=debug")
            .skip_plan_verification(SkipCause::InjectedFault)
            .start(&[]);
        environment.track_secret(SECRET_PREFIX);
        environment.sim().configure(|settings| {
            settings.latency_millis = 30;
            settings.operation_millis = 400;
            settings.retry_after_seconds = Some(1);
            settings.log_capacity = 30_000;
        });
        let patterns = PERMANENT_KINDS
            .into_iter()
            .chain([Kind::RouteTable])
            .map(|kind| format!("{}/{}", kind.group(), kind.name()));
        environment.install_crds(&patterns.collect::<Vec<_>>().join(";"));
        let mut transient_crd = environment
            .control_plane()
            .client()
            .delete(&format!("{CRDS_PATH}/{TRANSIENT_CRD}"))
            .expect("the CRD");
        let metadata = &transient_crd["metadata"];
        transient_crd["metadata"] = json!({
            "name": TRANSIENT_CRD, "labels": metadata["labels"], "annotations": metadata["annotations"],
        });
        transient_crd["status"].take();
        environment.control_plane().restart_controller_manager();

        let (stable_replicas, disrupted_replicas, restart_periods) = Default::default();
        let mut cluster = Self {
            environment,
            stable_replicas,
            disrupted_replicas,
            transient_crd,
            restart_periods,
            sequence_number: 0,
        };
        for component in Component::ALL {
            let stable_replica = cluster.spawn_replica(component, None);
            let (proxy, kubeconfig) = cluster.start_proxy(component);
            let replica = cluster.spawn_replica(component, Some(&kubeconfig));
            cluster.stable_replicas.push(stable_replica);
            cluster.disrupted_replicas.push(DisruptedReplica { replica, proxy, kubeconfig });
        }
        cluster.wait_for_even_shards();
        cluster
    }

    /// The replicas that run from the first round to the last.
    pub fn stable_replicas(&self) -> &[Replica] {
        &self.stable_replicas
    }

    pub(super) fn apply_disruption(&mut self, disruption: Disruption) {
        let (control_plane, sim) = (self.environment.control_plane(), self.environment.sim());
        match disruption {
            Disruption::Kill(component) => self.get_disrupted(component).replica.kill_if_alive(),
            Disruption::Replace(component)
                if !self.get_disrupted(component).replica.is_exit_expected() => {}
            Disruption::Replace(component) => {
                let kubeconfig = self.get_disrupted(component).kubeconfig.clone();
                self.disrupted_replicas[component as usize].replica =
                    self.spawn_replica(component, Some(&kubeconfig));
            }
            Disruption::Suspend(role) => self.get_replica(role).suspend(),
            Disruption::Resume(role) => self.get_replica(role).resume(),
            Disruption::SetProxyState(component, state) => {
                self.get_disrupted(component).proxy.set_state(state)
            }
            Disruption::RestartApiServer => {
                let start_time = Timestamp::now();
                // An API server that is starting may not serve custom kinds yet. The namespace controller
                // would then remove a terminating Namespace without deleting their objects.
                self.environment.run_without_api_server(|| control_plane.stop_controller_manager());
                control_plane.restart_controller_manager();
                self.restart_periods.push(start_time..Timestamp::now());
            }
            // A change to a CRD closes the watches on its kind, and clears the watch cache that they resume from.
            Disruption::ExpireWatches => {
                self.sequence_number += 1;
                let patch = json!({"spec": {"names": {"categories": [format!("c{}", self.sequence_number)]}}});
                for kind in [Kind::Group, Kind::Identity, Kind::Subnet] {
                    let path = format!("{CRDS_PATH}/{}.{}", kind.plural(), kind.group());
                    retry_request(|| control_plane.client().merge_patch(&path, &patch))
                        .expect("a CRD");
                }
            }
            Disruption::ExpireTokens => {
                sim.expire_tokens();
                sim.inject(
                    Fault::error(Match::tokens(), 503, "temporarily_unavailable", "").once(),
                );
            }
            Disruption::FailPolls => {
                sim.inject(Fault::error(Match::polls(), 500, "InternalServerError", "").times(4));
            }
            Disruption::SetThrottling(is_enabled) => {
                let bucket = Bucket { size: 2, per_second: 2.0 };
                let limits = Throttle { reads: bucket, writes: bucket, deletes: bucket };
                sim.configure(|settings| settings.throttle = is_enabled.then_some(limits));
            }
            Disruption::InstallCrd => {
                wait_until("the CRD to be installed", || {
                    control_plane.client().post(CRDS_PATH, &self.transient_crd).is_ok()
                });
            }
            Disruption::RemoveCrd => {
                retry_request(|| {
                    control_plane.client().delete(&format!("{CRDS_PATH}/{TRANSIENT_CRD}"))
                });
            }
        }
    }

    /// Waits until each replica is ready and owns half of its component's 64 shards.
    pub(super) fn wait_for_even_shards(&self) {
        for replica in self.environment.list_running_replicas() {
            replica.wait_until_ready().wait_for_metric(
                "armature_shards_held",
                &[],
                |shard_count| shard_count == 32.0,
            );
        }
    }

    /// Returns the controllers' API requests since the last call, except those denied during a restart.
    pub(super) fn take_audit_events(&mut self) -> Vec<AuditEvent> {
        let mut events = self.environment.take_audit_events();
        events.retain(|event| {
            !event.is_forbidden
                || !self.restart_periods.iter().any(|period| period.contains(&event.received_at))
        });
        events
    }

    fn get_disrupted(&self, component: Component) -> &DisruptedReplica {
        &self.disrupted_replicas[component as usize]
    }

    fn get_replica(&self, role: ReplicaRole) -> &Replica {
        match role {
            ReplicaRole::Stable(component) => &self.stable_replicas[component as usize],
            ReplicaRole::Disrupted(component) => &self.get_disrupted(component).replica,
        }
    }

    /// Gives the replica a unique user agent, which identifies it in the simulator's log.
    fn spawn_replica(&mut self, component: Component, kubeconfig: Option<&str>) -> Replica {
        self.sequence_number += 1;
        let user_agent = format!("replica-{}", self.sequence_number);
        let mut variables = vec![("AZURE_USER_AGENT_SUFFIX", user_agent.as_str())];
        variables.extend(kubeconfig.map(|file| ("KUBECONFIG", file)));
        self.environment.spawn_replica(component, &variables)
    }

    /// Starts a proxy to the API server, and writes a kubeconfig with which `component` uses it.
    fn start_proxy(&self, component: Component) -> (TcpProxy, String) {
        let server =
            self.environment.control_plane().client().config.server.trim_start_matches("https://");
        let proxy = TcpProxy::start(server.parse().expect("the API server's address"));
        let account = format!("armature-{}", component.name());
        let account = self.environment.system_namespace().object("v1", "ServiceAccount", &account);
        let direct_kubeconfig =
            std::fs::read_to_string(self.environment.write_kubeconfig_for(&account))
                .expect("a readable kubeconfig");
        let proxied_kubeconfig = direct_kubeconfig.replace(server, &proxy.address.to_string());
        (
            proxy,
            self.environment
                .write_file(&format!("{}.kubeconfig", component.name()), &proxied_kubeconfig),
        )
    }
}
