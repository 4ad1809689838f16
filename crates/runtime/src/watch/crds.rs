//! Starts and stops the watches on a kind when its CRD is installed and deleted.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;

use armature_api::compute_hash;
use armature_api::names::{ADDED_GROUP, DEFINITION, crd_label};
use armature_k8s_client::ApiKind;
use futures::StreamExt;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::{Api, ResourceExt};
use kube_runtime::watcher::{self, Event};
use tracing::{debug, info, warn};

use super::objects::{add_kind, remove_kind};
use super::retry::sleep_before_retry;
use crate::controller::Controller;
use crate::manager::Manager;

/// Small, because `kubectl apply` leaves a copy of a CRD's schema in its metadata.
const PAGE_SIZE: u32 = 20;

type CrdMetadata = PartialObjectMeta<DynamicObject>;

/// Watches Armature's CRDs for as long as the process runs.
pub(crate) async fn watch_crds(manager: Manager, controller: Arc<impl Controller>) {
    let api = Api::<CrdMetadata>::all_with(manager.client().raw().clone(), ApiKind::crds());
    let config = watcher::Config::default().labels(crd_label::KIND).page_size(PAGE_SIZE);
    let mut events = pin!(watcher::watcher(api, config));
    let mut watch = CrdWatch {
        manager,
        controller,
        installed: HashMap::new(),
        unconfirmed_names: HashSet::new(),
        failure_count: 0,
    };
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => watch.handle_list_start(),
            Ok(Event::Apply(crd) | Event::InitApply(crd)) => watch.handle_applied_crd(&crd),
            Ok(Event::Delete(crd)) => watch.handle_deleted_crd(&crd.name_any()),
            Ok(Event::InitDone) => watch.handle_list_end(),
            Err(error) => watch.handle_watch_error(error).await,
        }
    }
}

struct InstalledCrd {
    kind: ApiKind,
    definition_hash: u64,
}

struct CrdWatch<C> {
    manager: Manager,
    controller: Arc<C>,
    /// By the CRD's name.
    installed: HashMap<String, InstalledCrd>,
    /// The installed CRDs that the current list has not returned yet.
    unconfirmed_names: HashSet<String>,
    failure_count: usize,
}

impl<C: Controller> CrdWatch<C> {
    fn handle_list_start(&mut self) {
        self.unconfirmed_names = self.installed.keys().cloned().collect();
    }

    fn handle_applied_crd(&mut self, crd: &CrdMetadata) {
        let name = crd.name_any();
        self.unconfirmed_names.remove(&name);
        let Some(kind) = parse_kind(crd) else { return };
        let definition = crd.annotations().get(DEFINITION).map(String::as_str);
        let definition_hash = compute_hash(&definition);
        let is_unchanged = self.installed.get(&name).is_some_and(|installed| {
            installed.kind.version == kind.version && installed.definition_hash == definition_hash
        });
        if is_unchanged {
            return;
        }
        debug!(crd = name, "installed");
        if kind.group == ADDED_GROUP
            && let Some(register_kind) = &self.manager.config().register_kind
            && let Err(error) = register_kind(&kind.kind, definition)
        {
            warn!(
                crd = name,
                error,
                "its definition cannot be used; apply the output of `armature catalog add` again"
            );
        }
        add_kind(&self.manager, &kind, self.controller.should_watch_kind(&kind), None);
        // The objects are unchanged, but a new version or definition may change their meaning.
        let keys = self.manager.lock_scheduler().cache().list_keys(|key, _| *key.kind() == kind);
        keys.iter().for_each(|key| self.manager.enqueue_object(key));
        self.installed.insert(name, InstalledCrd { kind, definition_hash });
    }

    fn handle_deleted_crd(&mut self, name: &str) {
        if let Some(InstalledCrd { kind, .. }) = self.installed.remove(name) {
            info!(kind = kind.kind, group = kind.group, "its CRD has gone");
            remove_kind(&self.manager, &kind);
        }
    }

    fn handle_list_end(&mut self) {
        self.failure_count = 0;
        self.manager.lock_watches().mark_crds_listed();
        self.manager.notify_dispatcher();
        let is_watched = |crd: &&InstalledCrd| self.controller.should_watch_kind(&crd.kind);
        match self.installed.values().filter(is_watched).count() {
            0 => warn!(
                "none of this controller's CRDs is installed; set the chart's crdPattern, or apply the output of `armature crds`"
            ),
            kind_count => info!(kinds = kind_count, "watching the installed kinds"),
        }
        for name in std::mem::take(&mut self.unconfirmed_names) {
            self.handle_deleted_crd(&name);
        }
    }

    async fn handle_watch_error(&mut self, error: watcher::Error) {
        warn!(%error, "cannot watch CustomResourceDefinitions; check the API server and this account's permissions");
        self.failure_count += 1;
        sleep_before_retry(self.failure_count).await;
    }
}

/// Returns the kind that `crd` installs, at its storage version, from its name and labels.
fn parse_kind(crd: &CrdMetadata) -> Option<ApiKind> {
    let (plural, group) = crd.metadata.name.as_ref()?.split_once('.')?;
    let labels = crd.labels();
    let version = labels.get(crd_label::STORAGE_VERSION)?;
    Some(ApiKind::new(group, version, labels.get(crd_label::KIND)?, plural))
}
