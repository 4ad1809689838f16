//! Metadata watches, which only publish topics.
//!
//! Such a watch caches nothing and, unlike kube's watcher, lists nothing: it starts at the current
//! `resourceVersion`. Its cost does not depend on the number of Secrets in the cluster.

use std::pin::pin;
use std::time::Duration;

use armature_k8s_client::{ApiKind, ClientError, MetadataOnly, ObjectKey, PartialMetadata};
use futures::StreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use tokio::sync::watch::{Receiver, Sender, channel};
use tokio::time::timeout;
use tracing::warn;

use super::registry::WatchHealth;
use super::retry::sleep_before_retry;
use crate::manager::Manager;
use crate::settings::WatchScope;
use crate::subscriptions::UNVERSIONED;
use crate::topic::Topic;

/// The API server ends a watch after 290 seconds, so a connection that is idle for longer is dead.
const WATCH_IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// Starts the metadata watch that covers `key`, unless it is running. Returns whether every later
/// change of the object will be published.
pub(crate) async fn ensure_metadata_watch(manager: &Manager, key: &ObjectKey) -> bool {
    let kind = key.kind();
    let namespace = if kind == ApiKind::namespaces() { key.name() } else { key.namespace() };
    let Some(scope) = manager.scopes().iter().find(|scope| scope.contains(namespace)) else {
        return false;
    };
    let start = || MetadataWatch::spawn(manager, kind, scope);
    let mut health = manager.lock_watches().get_or_start_metadata_watch(kind, scope, start);
    health
        .wait_for(|health| *health != WatchHealth::Starting)
        .await
        .is_ok_and(|health| *health == WatchHealth::Healthy)
}

struct MetadataWatch {
    manager: Manager,
    kind: ApiKind,
    request_builder: Request,
    field_selector: Option<String>,
    health: Sender<WatchHealth>,
    /// The version at which to resume, or `None` to start at the current one.
    resource_version: Option<String>,
}

impl MetadataWatch {
    fn spawn(manager: &Manager, kind: &ApiKind, scope: &WatchScope) -> Receiver<WatchHealth> {
        let (request_builder, field_selector) = match scope {
            WatchScope::Namespace(name) if kind == ApiKind::namespaces() => {
                (kind.request_builder(""), Some(format!("metadata.name={name}")))
            }
            _ => (kind.request_builder(scope.namespace()), None),
        };
        let (health, receiver) = channel(WatchHealth::Starting);
        let watch = Self {
            manager: manager.clone(),
            kind: kind.clone(),
            request_builder,
            field_selector,
            health,
            resource_version: None,
        };
        tokio::spawn(watch.run());
        receiver
    }

    async fn run(mut self) {
        let mut failure_count = 0;
        loop {
            match self.publish_changes().await {
                Ok(()) => failure_count = 0,
                Err(error) => {
                    // A 404 means that the CRD is not installed, which the subscribers report.
                    if !error.is_not_found() {
                        warn!(kind = self.kind.kind, %error, "cannot watch; check the API server and this account's permissions");
                        self.manager.metrics().watch_failures.inc();
                    }
                    self.health.send_replace(WatchHealth::Failing);
                    failure_count += 1;
                }
            }
            sleep_before_retry(failure_count).await;
        }
    }

    /// Publishes the changes after `self.resource_version` until the watch request ends.
    async fn publish_changes(&mut self) -> Result<(), ClientError> {
        let start_version = match self.resource_version.clone() {
            Some(version) => version,
            None => self.skip_to_current_version().await?,
        };
        let field_selector = self.field_selector.clone();
        let params = WatchParams { field_selector, ..WatchParams::default() };
        let request = self.request_builder.watch_metadata(&params, &start_version)?;
        let client = self.manager.client().raw().clone();
        let response = timeout(WATCH_IDLE_TIMEOUT, client.request_events::<MetadataOnly>(request));
        let mut events =
            pin!(response.await.map_err(|_| ClientError::Timeout(WATCH_IDLE_TIMEOUT))??);
        self.health.send_replace(WatchHealth::Healthy);
        while let Ok(Some(event)) = timeout(WATCH_IDLE_TIMEOUT, events.next()).await {
            match event? {
                WatchEvent::Added(MetadataOnly { metadata }) => {
                    self.manager.publish(Topic::for_additions(&self.kind, &metadata.namespace));
                    self.publish_change(metadata);
                }
                WatchEvent::Modified(object) | WatchEvent::Deleted(object) => {
                    self.publish_change(object.metadata);
                }
                WatchEvent::Bookmark(bookmark) => {
                    self.resource_version = Some(bookmark.metadata.resource_version);
                }
                WatchEvent::Error(_) => {
                    self.resource_version = None;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Reads the collection's current `resourceVersion`, stores it and returns it.
    async fn skip_to_current_version(&mut self) -> Result<String, ClientError> {
        let field_selector = self.field_selector.clone();
        let params = ListParams { field_selector, ..ListParams::default().limit(1) };
        let request = self.request_builder.list_metadata(&params)?;
        let list: MetadataOnly = self.manager.client().send(request).await?;
        if self.health.send_replace(WatchHealth::Healthy) != WatchHealth::Starting {
            // Any object may have changed during the gap.
            self.manager.lock_scheduler().publish_kind(&self.kind);
            self.manager.notify_dispatcher();
        }
        Ok(self.resource_version.insert(list.metadata.resource_version).clone())
    }

    fn publish_change(&mut self, metadata: PartialMetadata) {
        let PartialMetadata { name, namespace, resource_version } = metadata;
        let topic = Topic::for_object(&self.kind, &namespace, &name);
        self.manager.publish_version(topic, resource_version.parse().unwrap_or(UNVERSIONED));
        self.resource_version = Some(resource_version);
    }
}
