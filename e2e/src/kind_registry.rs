//! Records which kinds a test has used, so that its objects can be listed without full discovery.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use crate::api_client::{ApiClient, take_items};
use crate::yaml::expect_str;

/// The kinds that the controllers may write even if the test applies none of them.
const BUILT_IN_KINDS: [(&str, &str); 7] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "Event"),
    ("v1", "ServiceAccount"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ControllerRevision"),
    ("coordination.k8s.io/v1", "Lease"),
];

/// A kind in one API version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VersionedKind {
    pub api_version: String,
    pub kind: String,
}

impl VersionedKind {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.to_owned(), kind: kind.to_owned() }
    }
}

/// An item of a list response.
pub(crate) struct ListedObject {
    /// List items of built-in kinds have no `kind` field.
    pub kind: String,
    pub name: String,
    pub path: String,
    pub body: Value,
}

/// The kinds that a test has used in any of its namespaces. Clones share one set.
#[derive(Clone)]
pub(crate) struct KindRegistry {
    client: ApiClient,
    kinds: Arc<Mutex<BTreeSet<VersionedKind>>>,
}

impl KindRegistry {
    pub fn new(client: ApiClient) -> Self {
        let kinds = BUILT_IN_KINDS.map(|(api_version, kind)| VersionedKind::new(api_version, kind));
        Self { client, kinds: Arc::new(Mutex::new(kinds.into())) }
    }

    pub fn add_kinds(&self, kinds: impl IntoIterator<Item = VersionedKind>) {
        self.kinds.lock().extend(kinds);
    }

    /// Lists the objects in `namespace` of each used kind that `kind_filter` accepts.
    pub fn list_objects(
        &self,
        namespace: &str,
        kind_filter: impl Fn(&VersionedKind) -> bool,
    ) -> Vec<ListedObject> {
        let kinds = self.kinds.lock().clone();
        let mut objects = Vec::new();
        for VersionedKind { api_version, kind } in kinds.into_iter().filter(kind_filter) {
            // Discovery fails for a kind whose CRD the test has deleted.
            let resource = self.client.discover_resource(&api_version, &kind);
            let Some(resource) = resource.filter(|resource| resource.is_namespaced) else {
                continue;
            };
            let collection_path = resource.collection_path(namespace);
            let Ok(mut list) = self.client.get(&collection_path) else { continue };
            objects.extend(take_items(&mut list).into_iter().map(|body| {
                let name = expect_str(&body["metadata"]["name"]).to_owned();
                let path = format!("{collection_path}/{name}");
                ListedObject { kind: kind.clone(), name, path, body }
            }));
        }
        objects
    }
}
