//! The state that a controller's watches, Lease renewal and reconciles share.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use armature_api::{FingerprintKey, Object};
use armature_k8s_client::{ApiKind, ClientError, ClientOptions, KubeClient, ObjectKey};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tracing::warn;

use crate::cache::{CacheEntry, parse_resource_version};
use crate::enqueue_options::EnqueueOptions;
use crate::key_secret::restore_key_secret;
use crate::metrics::Metrics;
use crate::process::ProcessHandle;
use crate::queue::Priority;
use crate::scheduler::Scheduler;
use crate::settings::{ManagerConfig, WatchScope};
use crate::subscriptions::UNVERSIONED;
use crate::topic::Topic;
use crate::watch::registry::WatchRegistry;

const FINGERPRINT_KEY_RETRY_DELAY: Duration = Duration::from_secs(2);

/// [`Controller::handle_watch_event`](crate::Controller::handle_watch_event), without its type.
type WatchEventHandler =
    Box<dyn Fn(&ObjectKey, Option<&Object>) -> Option<EnqueueOptions> + Send + Sync>;

/// Owns a controller's client, watches, cache, work queue, subscriptions and shards. Cheap to clone.
#[derive(Clone)]
pub struct Manager(Arc<ManagerState>);

struct ManagerState {
    config: ManagerConfig,
    process: ProcessHandle,
    scopes: Vec<WatchScope>,
    client: KubeClient,
    metrics: Metrics,
    scheduler: Mutex<Scheduler>,
    watches: Mutex<WatchRegistry>,
    /// Notified whenever a reconcile may have become able to start.
    work_available: Notify,
    watch_event_handler: OnceLock<WatchEventHandler>,
}

impl Manager {
    /// Reads `KUBECONFIG` or the pod's service account, and registers metrics. It sends no request.
    pub async fn connect(config: ManagerConfig, process: &ProcessHandle) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(ManagerState {
            process: process.clone(),
            scopes: config.args.list_watch_scopes(),
            client: create_client().await?,
            metrics: Metrics::register(config.component).context("cannot register metrics")?,
            scheduler: Mutex::default(),
            watches: Mutex::default(),
            work_available: Notify::new(),
            watch_event_handler: OnceLock::new(),
            config,
        })))
    }

    /// The client, whose requests neither subscribe nor check the shard.
    pub fn client(&self) -> &KubeClient {
        &self.0.client
    }

    /// Whether `namespace` is a target namespace, as all are if none is configured.
    pub fn is_namespace_in_scope(&self, namespace: &str) -> bool {
        self.scopes().iter().any(|scope| scope.contains(namespace))
    }

    /// Returns one of Armature's kinds, if its CRD is installed. See [`Topic::for_kind`].
    pub fn find_installed_kind(&self, group: &str, kind: &str) -> Option<ApiKind> {
        self.lock_watches().find_kind(group, kind)
    }

    /// Whether the controller has received every object of `kind`, so that an object that it has not
    /// received does not exist.
    pub fn has_listed(&self, kind: &ApiKind) -> bool {
        self.lock_watches().has_listed(kind)
    }

    /// Whether the CRDs have been listed, and [`Self::has_listed`] is true for every watched kind.
    pub fn has_listed_all_kinds(&self) -> bool {
        self.lock_watches().has_listed_all_kinds()
    }

    /// Whether the controller reconciles the object, and does so on this replica.
    pub fn owns_object(&self, key: &ObjectKey) -> bool {
        let scheduler = self.lock_scheduler();
        let options = scheduler.cache().get_options(key);
        options.is_some_and(|options| scheduler.lease().is_active(&options))
    }

    /// Enqueues the subscribers of `topic`.
    pub fn publish(&self, topic: Topic) {
        self.publish_version(topic, UNVERSIONED);
    }

    /// Enqueues an object with high priority, if [`Self::owns_object`] is true for it.
    pub fn enqueue_object(&self, key: &ObjectKey) {
        self.lock_scheduler().enqueue(key, Priority::High);
        self.notify_dispatcher();
    }

    /// Reads the component's fingerprint key, and creates it on first use. Retries until that
    /// succeeds, or returns `None` on shutdown. From then on, a deleted Secret is restored from memory.
    pub async fn load_fingerprint_key(&self) -> Option<FingerprintKey> {
        let ManagerConfig { component, args, .. } = self.config();
        let load_with_retry = async {
            loop {
                let client = self.client();
                match client.get_or_create_fingerprint_key(&args.pod_namespace, component).await {
                    Ok((key, secret)) => {
                        tokio::spawn(restore_key_secret(
                            client.clone(),
                            args.pod_namespace.clone(),
                            secret,
                        ));
                        return key;
                    }
                    Err(ClientError::Conflict) => continue,
                    Err(error) => warn!(%error, "cannot read or create the fingerprint key"),
                }
                tokio::time::sleep(FINGERPRINT_KEY_RETRY_DELAY).await;
            }
        };
        self.process().shutdown.run_until_cancelled(load_with_retry).await
    }

    pub(crate) fn config(&self) -> &ManagerConfig {
        &self.0.config
    }

    pub(crate) fn process(&self) -> &ProcessHandle {
        &self.0.process
    }

    pub(crate) fn scopes(&self) -> &[WatchScope] {
        &self.0.scopes
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub(crate) fn lock_scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.0.scheduler.lock()
    }

    pub(crate) fn lock_watches(&self) -> MutexGuard<'_, WatchRegistry> {
        self.0.watches.lock()
    }

    pub(crate) fn notify_dispatcher(&self) {
        self.0.work_available.notify_one();
    }

    /// Waits for [`Self::notify_dispatcher`]. Only the dispatcher may call it.
    pub(crate) async fn wait_for_notification(&self) {
        self.0.work_available.notified().await;
    }

    pub(crate) fn set_watch_event_handler(&self, handler: WatchEventHandler) {
        self.0.watch_event_handler.get_or_init(|| handler);
    }

    /// Enqueues the subscribers of `topic` that have not seen `resource_version`.
    pub(crate) fn publish_version(&self, topic: Topic, resource_version: u64) {
        self.lock_scheduler().publish(topic, resource_version);
        self.notify_dispatcher();
    }

    /// Passes a version of an object to the controller, and caches it. Returns whether the caller
    /// has to enqueue it.
    pub(crate) fn upsert_object(&self, key: &ObjectKey, object: &Object) -> bool {
        let options = self.call_watch_event_handler(key, Some(object));
        let mut scheduler = self.lock_scheduler();
        self.adjust_object_gauge(&scheduler, key, -1);
        let needs_reconcile = scheduler.upsert_object(key, object, options);
        self.adjust_object_gauge(&scheduler, key, 1);
        needs_reconcile
    }

    /// Caches a version that a reconcile has read or written, before the watch delivers it.
    ///
    /// Returns its change hash, or `None` if the cache has a newer version or another UID.
    pub(crate) fn upsert_ahead_of_watch(&self, key: &ObjectKey, object: &Object) -> Option<u64> {
        let cached_version = self
            .lock_scheduler()
            .cache()
            .get(key)
            .filter(|entry| entry.has_uid(&object.metadata.uid))?
            .resource_version();
        let version = parse_resource_version(object);
        if cached_version > version {
            return None;
        }
        if cached_version < version {
            self.upsert_object(key, object);
        }
        self.lock_scheduler().cache().get_options(key).map(|options| options.change_hash())
    }

    /// Reads a watched object from the API server, and caches it.
    pub(crate) async fn fetch_object(
        &self,
        key: &ObjectKey,
    ) -> Result<Option<Object>, ClientError> {
        let mut object = self.client().get::<Object>(key).await?;
        if let Some(object) = &mut object {
            object.strip_apply_metadata();
            self.upsert_ahead_of_watch(key, object);
        }
        Ok(object)
    }

    /// Reports an object to the controller as deleted, and removes it from the cache.
    pub(crate) fn remove_object(&self, key: &ObjectKey) {
        self.call_watch_event_handler(key, None);
        let mut scheduler = self.lock_scheduler();
        self.adjust_object_gauge(&scheduler, key, -1);
        scheduler.remove_object(key);
    }

    /// [`Self::remove_object`] for each cached object that matches `filter`.
    pub(crate) fn remove_objects(&self, filter: impl Fn(&ObjectKey, &CacheEntry) -> bool) {
        let keys = self.lock_scheduler().cache().list_keys(filter);
        keys.iter().for_each(|key| self.remove_object(key));
    }

    fn call_watch_event_handler(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        self.0.watch_event_handler.get()?(key, object)
    }

    /// Adds `delta` to `armature_objects`, if the object is reconciled and has a `Ready` condition.
    fn adjust_object_gauge(&self, scheduler: &Scheduler, key: &ObjectKey, delta: i64) {
        if let Some(entry) = scheduler.cache().get(key)
            && let Some(is_ready) = entry.options().and(entry.is_ready())
        {
            let labels = [key.kind().kind.as_str(), if is_ready { "true" } else { "false" }];
            self.metrics().objects.with_label_values(&labels).add(delta);
        }
    }
}

async fn create_client() -> Result<KubeClient, ClientError> {
    let mut config = kube::Config::infer().await.map_err(kube::Error::InferConfig)?;
    // The work queue retries. A retry inside the client could outlast the Lease.
    config.default_retry = false;
    KubeClient::from_config(config, ClientOptions::CONTROLLER)
}
