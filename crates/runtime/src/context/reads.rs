//! Reads that subscribe: the reconciled object is enqueued when what it read changes.
//!
//! A subscription lasts until the end of the object's next reconcile, which has to renew it.

use std::any::Any;
use std::sync::Arc;

use armature_k8s_client::{ApiKind, ClientError, MetadataOnly, ObjectKey, PartialMetadata, decode};
use kube::api::ListParams;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ReconcileContext;
use crate::error::Error;
use crate::topic::Topic;
use crate::watch::metadata::ensure_metadata_watch;

impl ReconcileContext {
    /// Subscribes to `topic`. Call it before reading the data that the topic identifies.
    pub fn subscribe(&self, topic: Topic) {
        self.subscribe_at_version(topic, 0);
    }

    /// Subscribes to an object of any kind, whether it exists or not, without reading it.
    ///
    /// Returns false if its kind cannot be watched now. The reconciled object is enqueued once it can.
    pub async fn watch_object(&self, key: &ObjectKey) -> bool {
        self.subscribe(Topic::for_key(key));
        ensure_metadata_watch(&self.manager, key).await
    }

    /// Records that this reconcile read or wrote `resource_version` of a watched object, so that the
    /// watch event for that version does not enqueue the reconciled object.
    pub fn record_resource_version(&self, key: &ObjectKey, resource_version: &str) {
        self.subscribe_at_version(Topic::for_key(key), resource_version.parse().unwrap_or(0));
    }

    /// Subscribes to an object and reads it from the API server.
    pub async fn read_object<T: DeserializeOwned>(
        &self,
        key: &ObjectKey,
    ) -> Result<Option<T>, Error> {
        self.watch_object(key).await;
        let Some(json) = self.client().get_json(key).await? else { return Ok(None) };
        self.record_resource_version(
            key,
            &decode::<MetadataOnly>(&json)?.metadata.resource_version,
        );
        Ok(Some(decode(&json)?))
    }

    /// Like [`Self::read_object`], but all subscribers share one read until the object changes.
    ///
    /// Only the result of `transform` is cached. It lags the API server by the watch's delay.
    pub async fn read_cached<T, V>(
        &self,
        key: &ObjectKey,
        transform: impl Fn(T) -> V,
    ) -> Result<Arc<Option<V>>, Error>
    where
        T: DeserializeOwned,
        V: Send + Sync + 'static,
    {
        let read = || async { Ok(Arc::new(self.client().get(key).await?.map(&transform))) };
        self.read_through_cache(key, Topic::for_key(key), read).await
    }

    /// Lists the names of the objects of `kind` in the reconciled object's namespace.
    ///
    /// The list is cached until an object is added, so it may contain deleted objects. All callers
    /// must pass the same `label_selector` for a `kind`.
    pub async fn list_names_cached(
        &self,
        kind: &ApiKind,
        label_selector: &str,
    ) -> Result<Arc<Vec<String>>, Error> {
        let namespace = self.key.namespace();
        let read = || async {
            let objects: Vec<PartialMetadata> =
                self.client().list_metadata(kind, namespace, label_selector).await?;
            Ok(Arc::new(objects.into_iter().map(|metadata| metadata.name).collect()))
        };
        let topic = Topic::for_additions(kind, namespace);
        self.read_through_cache(&kind.key(namespace, ""), topic, read).await
    }

    /// Returns `label_selector` if there is one and the reconciled object's Namespace does not
    /// match it. The API server evaluates it, so it has the same meaning as in kubectl. This does
    /// not subscribe.
    pub async fn find_unmatched_selector(
        &self,
        label_selector: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let Some(selector) = label_selector else { return Ok(None) };
        let namespace =
            self.find_metadata(ApiKind::namespaces(), self.key.namespace(), selector).await?;
        Ok(namespace.is_null().then(|| selector.to_owned()))
    }

    /// Whether the reconciled object's CRD is being deleted. It asks the API server, because the
    /// CRD watch may lag behind the object's watch.
    pub async fn is_crd_terminating(&self) -> Result<bool, Error> {
        let name = format!("{}.{}", self.key.kind().plural, self.key.kind().group);
        let metadata = self.find_metadata(ApiKind::crds(), &name, "").await?;
        Ok(metadata["deletionTimestamp"].is_string())
    }

    fn subscribe_at_version(&self, topic: Topic, seen_version: u64) {
        self.manager.lock_scheduler().subscriptions_mut().subscribe(&self.key, topic, seen_version);
    }

    /// Returns the metadata of a cluster-scoped object if it matches `label_selector`, or else null.
    async fn find_metadata(
        &self,
        kind: &ApiKind,
        name: &str,
        label_selector: &str,
    ) -> Result<Value, ClientError> {
        let field_selector = format!("metadata.name={name}");
        let params = ListParams::default().labels(label_selector).fields(&field_selector);
        let list: Value =
            self.client().send(kind.request_builder("").list_metadata(&params)?).await?;
        Ok(list["items"][0]["metadata"].clone())
    }

    /// Subscribes to `topic`, which the metadata watch that covers `key` publishes, and calls `read`
    /// once for all of the topic's subscribers. Nothing is cached while that watch is failing.
    async fn read_through_cache<V, F>(
        &self,
        key: &ObjectKey,
        topic: Topic,
        read: impl Fn() -> F,
    ) -> Result<Arc<V>, Error>
    where
        V: Send + Sync + 'static,
        F: Future<Output = Result<Arc<V>, Error>>,
    {
        self.subscribe(topic);
        if !ensure_metadata_watch(&self.manager, key).await {
            self.manager.lock_scheduler().subscriptions_mut().invalidate_cached_read(topic);
            return read().await;
        }
        let cell = self.manager.lock_scheduler().subscriptions_mut().get_cached_read(topic);
        let cached = cell
            .get_or_try_init(|| async { Ok::<Arc<dyn Any + Send + Sync>, Error>(read().await?) })
            .await?;
        match cached.clone().downcast() {
            Ok(value) => Ok(value),
            Err(_value_of_another_type) => read().await,
        }
    }
}
