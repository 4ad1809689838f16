//! Reads from the API server.

use armature_api::Object;
use armature_api::names::{ADDED_GROUP, DEFINITION};
use armature_k8s_client::{ApiKind, ClientOptions, KubeClient, ListError, ObjectKey, ObjectList};
use armature_references::ReferenceGrant;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::SnapshotError;

/// How many single objects are requested at once.
pub(crate) const MAX_CONCURRENT_GETS: usize = ClientOptions::CLI.max_in_flight;

/// A cluster, with the installed kinds that a simulation lists.
pub struct ClusterReader {
    client: KubeClient,
    /// The Azure kinds and `ReferenceGrant`.
    kinds: Vec<ApiKind>,
}

impl ClusterReader {
    /// Registers those of `installed_kinds` that were made by `armature catalog add`, so call it
    /// before validating manifests of such a kind.
    pub async fn new(
        client: KubeClient,
        installed_kinds: Vec<ApiKind>,
    ) -> Result<Self, SnapshotError> {
        let mut reader = Self { client, kinds: installed_kinds };
        reader.kinds.retain(|kind| {
            armature_catalog::is_azure_kind(&kind.group, &kind.kind)
                || kind.kind == ReferenceGrant::KIND
        });
        for kind in reader.kinds.iter().filter(|kind| kind.group == ADDED_GROUP) {
            let crd_name = format!("{}.{ADDED_GROUP}", kind.plural);
            let crd: Option<Value> = reader.get_object(ApiKind::crds().key("", &crd_name)).await?;
            let definition =
                crd.as_ref().and_then(|crd| crd["metadata"]["annotations"][DEFINITION].as_str());
            // An invalid definition is reported on each object of the kind.
            let _ = armature_catalog::registry::register_kind(&kind.kind, definition);
        }
        Ok(reader)
    }

    pub(crate) fn kinds(&self) -> &[ApiKind] {
        &self.kinds
    }

    pub(crate) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(crate) async fn get_object<T: DeserializeOwned>(
        &self,
        object: ObjectKey,
    ) -> Result<Option<T>, SnapshotError> {
        self.client.get(&object).await.map_err(|source| SnapshotError::Get {
            kind: object.kind().kind.clone(),
            name: object.name().to_owned(),
            source,
        })
    }

    pub(crate) async fn list_objects<T: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        label_selector: &str,
    ) -> Result<Vec<T>, SnapshotError> {
        let result = self.client.list(kind, namespace, label_selector).await;
        Ok(result.map_err(|source| ListError { kind: kind.clone(), source })?)
    }

    /// Lists the objects of all [`Self::kinds`]. Without `namespaces` it lists the whole cluster.
    pub(crate) async fn list_all_kinds<T: DeserializeOwned>(
        &self,
        namespaces: &[&str],
        label_selector: &str,
    ) -> Result<ObjectList<T>, SnapshotError> {
        Ok(self.client.list_kinds(&self.kinds, namespaces, label_selector).await?)
    }
}

/// Converts the API server's JSON to an object as the controllers cache it.
pub fn parse_object(json: &Value) -> serde_json::Result<Object> {
    // Managed fields are deserialized as raw text, which only a parser of text can provide.
    let mut object: Object = serde_json::from_str(&json.to_string())?;
    object.strip_apply_metadata();
    Ok(object)
}
