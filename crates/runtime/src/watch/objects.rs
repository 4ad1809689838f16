//! The watches on a kind's objects, one for each scope.

use std::pin::pin;
use std::time::Duration;

use armature_api::Object;
use armature_k8s_client::{ApiKind, ObjectKey, RawObject};
use futures::StreamExt;
use kube::core::ObjectMeta;
use kube_runtime::watcher::{self, Event};
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use super::registry::ListState;
use super::retry::sleep_before_retry;
use crate::manager::Manager;
use crate::settings::WatchScope;
use crate::topic::Topic;

const PAGE_SIZE: u32 = 200;

/// After this many consecutive failures a watch is reported, and startup stops waiting for it.
const WATCH_FAILURE_THRESHOLD: usize = 5;

/// The delay before checking whether a deleted namespace has been created again.
const DELETED_NAMESPACE_RETRY_DELAY: Duration = Duration::from_secs(30);

/// Registers `kind` as installed. If `should_watch`, also starts or restarts its watches.
pub(crate) fn add_kind(
    manager: &Manager,
    kind: &ApiKind,
    should_watch: bool,
    label_selector: Option<&str>,
) {
    let scopes = if should_watch { manager.scopes() } else { &[] };
    let tasks = scopes.iter().enumerate().map(|(scope_index, scope)| {
        let watch = ObjectWatch {
            manager: manager.clone(),
            kind: kind.clone(),
            scope: scope.clone(),
            scope_index,
            keys_to_enqueue: Vec::new(),
            failure_count: 0,
        };
        AbortOnDropHandle::new(tokio::spawn(watch.run(label_selector.map(str::to_owned))))
    });
    let tasks = tasks.collect();
    manager.lock_watches().insert_kind(kind, tasks);
    manager.publish(Topic::for_kind(&kind.group, &kind.kind));
}

/// Stops the watches on `kind`, and reports its objects to the controller as deleted.
pub(super) fn remove_kind(manager: &Manager, kind: &ApiKind) {
    manager.lock_watches().remove_kind(kind);
    manager.remove_objects(|key, _| key.kind() == kind);
    manager.publish(Topic::for_kind(&kind.group, &kind.kind));
}

struct ObjectWatch {
    manager: Manager,
    kind: ApiKind,
    scope: WatchScope,
    scope_index: usize,
    /// The listed objects that need a reconcile. They are enqueued when the list is complete.
    keys_to_enqueue: Vec<ObjectKey>,
    failure_count: usize,
}

impl ObjectWatch {
    async fn run(mut self, label_selector: Option<String>) {
        let api = self.manager.client().raw_object_api(&self.kind, self.scope.namespace());
        let config =
            watcher::Config { label_selector, ..watcher::Config::default().page_size(PAGE_SIZE) };
        let mut events = pin!(watcher::watcher(api, config));
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => self.handle_list_start(),
                Ok(Event::InitApply(object)) => self.handle_listed_object(&object),
                Ok(Event::InitDone) => self.handle_list_end(),
                Ok(Event::Apply(object)) => self.handle_changed_object(&object),
                Ok(Event::Delete(object)) => self.handle_deleted_object(&object),
                Err(error) => self.handle_watch_error(error).await,
            }
            // A long list must not delay the renewal of the Lease.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn handle_list_start(&self) {
        self.manager.lock_scheduler().begin_list(|key| self.contains(key));
    }

    fn handle_listed_object(&mut self, object: &RawObject) {
        let key = object.key(&self.kind);
        // The list is a snapshot, and a reconcile may have written the object since it was taken.
        let is_stale = self.manager.lock_scheduler().cache().get(&key).is_some_and(|entry| {
            !entry.is_unconfirmed() && entry.resource_version() >= parse_version(object)
        });
        if !is_stale && self.upsert_object(&key, object) {
            self.keys_to_enqueue.push(key);
        }
    }

    fn handle_list_end(&mut self) {
        self.manager.remove_objects(|key, entry| entry.is_unconfirmed() && self.contains(key));
        for key in std::mem::take(&mut self.keys_to_enqueue) {
            self.manager.lock_scheduler().enqueue_initial(&key);
        }
        self.mark_listed();
        self.failure_count = 0;
    }

    fn handle_changed_object(&mut self, object: &RawObject) {
        let key = object.key(&self.kind);
        // A reconcile may already have cached this version, or a newer one.
        let is_newer = self
            .manager
            .lock_scheduler()
            .cache()
            .get(&key)
            .is_none_or(|entry| entry.resource_version() < parse_version(object));
        if is_newer && self.upsert_object(&key, object) {
            self.manager.enqueue_object(&key);
        }
        self.failure_count = 0;
    }

    fn handle_deleted_object(&self, object: &RawObject) {
        self.manager.remove_object(&object.key(&self.kind));
    }

    async fn handle_watch_error(&mut self, error: watcher::Error) {
        self.failure_count += 1;
        if self.failure_count < WATCH_FAILURE_THRESHOLD {
            debug!(kind = self.kind.kind, %error, "the watch failed");
        } else if is_forbidden(&error) && self.is_namespace_deleted().await {
            self.handle_deleted_namespace();
            tokio::time::sleep(DELETED_NAMESPACE_RETRY_DELAY).await;
        } else {
            warn!(kind = self.kind.kind, %error, "cannot watch; check the API server and this account's permissions");
            self.manager.metrics().watch_failures.inc();
            if !self.manager.has_listed(&self.kind) {
                self.set_list_state(ListState::Failing);
            }
        }
        sleep_before_retry(self.failure_count).await;
    }

    /// Treats the namespace as empty. Otherwise the other namespaces would wait for its list forever.
    fn handle_deleted_namespace(&self) {
        warn!(
            kind = self.kind.kind,
            namespace = self.scope.namespace(),
            "this namespace has been deleted; take it out of the chart's azureTargetNamespaces"
        );
        self.manager.remove_objects(|key, _| self.contains(key));
        if !self.manager.has_listed(&self.kind) {
            self.mark_listed();
        }
    }

    /// Whether the watched namespace is deleted or terminating, which also deletes its Roles.
    async fn is_namespace_deleted(&self) -> bool {
        let WatchScope::Namespace(name) = &self.scope else { return false };
        let key = ApiKind::namespaces().key("", name);
        match self.manager.client().get_metadata::<ObjectMeta>(&key).await {
            Ok(metadata) => metadata.is_none_or(|metadata| metadata.deletion_timestamp.is_some()),
            Err(_) => false,
        }
    }

    /// Decodes and caches an object. Returns whether the caller has to enqueue it.
    fn upsert_object(&self, key: &ObjectKey, raw_object: &RawObject) -> bool {
        match raw_object.decode::<Object>() {
            Ok(mut object) => {
                // The items in a list of a built-in kind have no `apiVersion` or `kind`.
                object.api_version = self.kind.api_version.clone();
                object.kind = self.kind.kind.clone();
                object.strip_apply_metadata();
                self.manager.upsert_object(key, &object)
            }
            Err(error) => {
                warn!(object = %key, %error, "the object is ignored until it can be decoded");
                self.manager.remove_object(key);
                false
            }
        }
    }

    fn contains(&self, key: &ObjectKey) -> bool {
        *key.kind() == self.kind && self.scope.contains(key.namespace())
    }

    fn mark_listed(&self) {
        self.set_list_state(ListState::Listed);
        self.manager.publish(Topic::for_kind(&self.kind.group, &self.kind.kind));
    }

    fn set_list_state(&self, state: ListState) {
        self.manager.lock_watches().set_list_state(&self.kind, self.scope_index, state);
        self.manager.notify_dispatcher();
    }
}

/// A `resourceVersion` that is not a number counts as newer than any cached version.
fn parse_version(object: &RawObject) -> u64 {
    object.resource_version().parse().unwrap_or(u64::MAX)
}

fn is_forbidden(error: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchStartFailed};
    matches!(error, InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status)) if status.code == 403)
}
