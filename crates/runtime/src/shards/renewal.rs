//! The task that renews this replica's row in the Lease.

use std::collections::HashMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use armature_api::names::format_lease_name;
use armature_k8s_client::{ApiKind, ClientError, KubeClient, ObjectKey};
use futures::StreamExt;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::{Api, ResourceExt};
use kube_runtime::{WatchStreamExt, watcher};
use tokio::time::{sleep, sleep_until, timeout};
use tracing::{info, warn};

use super::table::ShardTable;
use crate::manager::Manager;

const SHARDS_ANNOTATION: &str = "armature.dev/shards";
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// A replica stops writing this long after the start of its last successful renewal.
const RENEW_DEADLINE: Duration = Duration::from_secs(6);
/// Other replicas take its shards this long after they last saw a renewal. The difference from
/// [`RENEW_DEADLINE`] lets a write in flight complete.
const LEASE_DURATION: Duration = Duration::from_secs(8);
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// How often a replica checks whether the reconciles in a draining shard have ended.
const DRAIN_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Runs until the process shuts down and this replica has released every shard.
pub(crate) async fn renew_lease(manager: Manager) {
    let mut renewer = LeaseRenewer::new(&manager);
    let api = Api::<Lease>::namespaced(manager.client().raw().clone(), renewer.key.namespace());
    let mut changes = pin!(watcher::watch_object(api, renewer.key.name()).default_backoff());
    let shutdown = &manager.process().shutdown;
    loop {
        let is_terminating = shutdown.is_cancelled();
        let result = timeout(RENEW_DEADLINE, renewer.sync_lease(is_terminating))
            .await
            .unwrap_or(Err(ClientError::Timeout(RENEW_DEADLINE)));
        let next_sync = match result {
            Ok(table) if is_terminating && !table.rows.contains_key(&renewer.replica_name) => {
                return;
            }
            Ok(_) => renewer.compute_next_deadline(),
            Err(ClientError::Conflict) => Instant::now(),
            Err(error) => {
                warn!(lease = %renewer.key, %error, "cannot renew the Lease; reconciles pause until a renewal succeeds");
                Instant::now() + RETRY_DELAY
            }
        };
        let is_draining = manager.lock_scheduler().lease().is_draining();
        tokio::select! {
            () = sleep_until(next_sync.into()) => {}
            () = sleep(DRAIN_POLL_INTERVAL), if is_draining && renewer.cached_lease.is_some() => {}
            () = shutdown.cancelled(), if !is_terminating => {}
            Some(Ok(lease)) = changes.next() => renewer.handle_lease_event(lease),
        }
    }
}

/// Another replica's heartbeat, and when this replica first saw that value.
struct ObservedHeartbeat {
    value: u64,
    observed_at: Instant,
}

impl ObservedHeartbeat {
    fn expires_at(&self) -> Instant {
        self.observed_at + LEASE_DURATION
    }
}

struct LeaseRenewer {
    manager: Manager,
    /// Has its own request slots, so that a renewal never waits behind the requests of reconciles.
    client: KubeClient,
    replica_name: String,
    key: ObjectKey,
    /// The Lease as last seen, or `None` if it has to be read.
    cached_lease: Option<Lease>,
    /// By the replica's name.
    heartbeats: HashMap<String, ObservedHeartbeat>,
    /// When the last successful renewal started.
    renewed_at: Option<Instant>,
}

impl LeaseRenewer {
    fn new(manager: &Manager) -> Self {
        let config = manager.config();
        let lease_name = format_lease_name(config.component);
        let hostname = std::env::var("HOSTNAME").unwrap_or_else(|_| "replica".to_owned());
        Self {
            manager: manager.clone(),
            client: KubeClient::new(manager.client().raw().clone(), manager.client().options()),
            replica_name: format!("{hostname}-{:08x}", fastrand::u32(..)),
            key: ApiKind::from_resource::<Lease>().key(&config.args.pod_namespace, &lease_name),
            cached_lease: None,
            heartbeats: HashMap::new(),
            renewed_at: None,
        }
    }

    fn handle_lease_event(&mut self, lease: Option<Lease>) {
        let parse_version = |lease: &Lease| lease.resource_version()?.parse::<u64>().ok();
        let is_stale = lease
            .as_ref()
            .zip(self.cached_lease.as_ref())
            .is_some_and(|(received, cached)| parse_version(received) <= parse_version(cached));
        if !is_stale {
            self.cached_lease = lease;
        }
    }

    /// Rebalances the table, and writes it if it has changed or a renewal is due.
    async fn sync_lease(&mut self, is_terminating: bool) -> Result<ShardTable, ClientError> {
        let mut lease = match self.cached_lease.take() {
            Some(lease) => lease,
            None => self.client.get(&self.key).await?.unwrap_or_default(),
        };
        let stored_table: ShardTable = lease
            .annotations()
            .get(SHARDS_ANNOTATION)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let now = Instant::now();
        self.record_heartbeats(&stored_table, now);
        let mut table = self.rebalance_and_release(&stored_table, is_terminating, now);
        let is_renewal_due =
            self.renewed_at.is_none_or(|renewed_at| now >= renewed_at + RENEW_INTERVAL);
        if table != stored_table || is_renewal_due {
            if let Some(row) = table.rows.get_mut(&self.replica_name) {
                row.heartbeat = row.heartbeat.wrapping_add(1);
            }
            lease = self.write_lease(lease, &table).await?;
            self.renewed_at = Some(now);
        }
        self.cached_lease = Some(lease);
        self.acquire_shards(&table);
        Ok(table)
    }

    fn record_heartbeats(&mut self, table: &ShardTable, now: Instant) {
        self.heartbeats.retain(|name, heartbeat| {
            table.rows.get(name).is_some_and(|row| row.heartbeat == heartbeat.value)
        });
        for (name, row) in table.rows.iter().filter(|(name, _)| **name != self.replica_name) {
            let heartbeat = ObservedHeartbeat { value: row.heartbeat, observed_at: now };
            self.heartbeats.entry(name.clone()).or_insert(heartbeat);
        }
    }

    /// Returns the table to write, and releases locally the shards that this replica loses in it.
    ///
    /// The release comes before the write, which may take effect even if its response is lost. One
    /// lock covers all of it, so that no reconcile starts in a shard that was found to be idle.
    fn rebalance_and_release(
        &self,
        stored_table: &ShardTable,
        is_terminating: bool,
        now: Instant,
    ) -> ShardTable {
        let replica = &self.replica_name;
        let is_expired = |name: &str| {
            self.heartbeats.get(name).is_some_and(|heartbeat| now >= heartbeat.expires_at())
        };
        let mut scheduler = self.manager.lock_scheduler();
        if scheduler.detect_eviction(stored_table.get_owned_shards(replica)) {
            warn!(
                "replica {replica} no longer owns its shards in {}: other replicas saw no renewal for {LEASE_DURATION:?}",
                self.key
            );
        }
        let busy_shards = scheduler.lease().busy_shards();
        let table = stored_table.rebalance(replica, is_terminating, busy_shards, is_expired);
        scheduler
            .release_shards(table.get_owned_shards(replica), table.get_retained_shards(replica));
        table
    }

    /// Takes this replica's shards in `table`, which must be stored in the Lease.
    fn acquire_shards(&self, table: &ShardTable) {
        let owned = table.get_owned_shards(&self.replica_name);
        let retained = table.get_retained_shards(&self.replica_name);
        let valid_until = self.renewed_at.map(|renewed_at| renewed_at + RENEW_DEADLINE);
        let mut scheduler = self.manager.lock_scheduler();
        if owned != scheduler.lease().owned_shards() {
            info!(
                shards = owned.count(),
                replicas = table.rows.len(),
                "this replica acquired shards"
            );
        }
        scheduler.acquire_shards(owned, retained, valid_until);
        self.manager.metrics().owned_shards.set(owned.count().into());
        self.manager.notify_dispatcher();
    }

    async fn write_lease(
        &self,
        mut lease: Lease,
        table: &ShardTable,
    ) -> Result<Lease, ClientError> {
        lease.metadata.name = Some(self.key.name().to_owned());
        lease.metadata.managed_fields = None;
        let json = serde_json::json!(table).to_string();
        lease.annotations_mut().insert(SHARDS_ANNOTATION.to_owned(), json);
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(table.rows.keys().cloned().collect::<Vec<_>>().join(",")),
            lease_duration_seconds: Some(LEASE_DURATION.as_secs() as i32),
            renew_time: Some(MicroTime(k8s_openapi::jiff::Timestamp::now())),
            ..LeaseSpec::default()
        });
        match lease.resource_version() {
            Some(_) => self.client.replace(&self.key, &lease).await,
            None => self.client.create(self.key.kind(), self.key.namespace(), &lease).await,
        }
    }

    /// Returns the time of the next renewal, or of another replica's expiry if that is sooner.
    fn compute_next_deadline(&self) -> Instant {
        let next_renewal =
            self.renewed_at.map_or_else(Instant::now, |renewed_at| renewed_at + RENEW_INTERVAL);
        self.heartbeats.values().map(ObservedHeartbeat::expires_at).fold(next_renewal, Instant::min)
    }
}
