//! The Namespaces as they would be with the manifests applied.

use std::collections::{HashMap, HashSet};

use armature_api::Object;
use armature_api::names::annotation::RECONCILE_POLICY;
use armature_arm_provider::NamespaceSettings;
use armature_k8s_client::ApiKind;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::apply::simulate_apply;
use super::operator::OperatorSettings;
use crate::cluster::{ClusterReader, MAX_CONCURRENT_GETS, parse_object};
use crate::error::{SnapshotError, ignore_forbidden};
use crate::manifest::Manifest;

pub(crate) struct NamespaceState {
    pub settings: NamespaceSettings,
    /// Whether the manifests change its reconcile policy, or its right to the operator's credential.
    pub has_changed_policy: bool,
    /// Whether it is known not to match [`OperatorSettings::global_credential_selector`].
    pub is_denied_global_credential: bool,
}

/// Reads the Namespaces called `names`, and applies their manifests.
pub(super) async fn load_namespaces(
    names: HashSet<&str>,
    manifests: &[Manifest],
    cluster: Option<&ClusterReader>,
    operator: &OperatorSettings,
    notes: &mut Vec<String>,
) -> Result<HashMap<String, NamespaceState>, SnapshotError> {
    let declared: HashMap<_, _> = (manifests.iter().filter(|manifest| manifest.is_namespace()))
        .map(|Manifest { object, .. }| (object.metadata.name.as_str(), object))
        .collect();
    let read_namespace = async |name| {
        let result = match cluster {
            Some(cluster) => cluster.get_object::<Value>(ApiKind::namespaces().key("", name)).await,
            None => Ok(None),
        };
        ignore_forbidden(result).map(|response| (name, response))
    };
    let responses: Vec<_> = stream::iter(names)
        .map(read_namespace)
        .buffer_unordered(MAX_CONCURRENT_GETS)
        .try_collect()
        .await?;
    if responses.iter().any(|(_, response)| response.is_none()) {
        notes.push("Namespaces may not be read, so a policy on one is not seen.".to_owned());
    }
    let allowed_names = list_global_credential_namespaces(cluster, operator).await?;

    let mut namespaces = HashMap::new();
    for (name, response) in responses {
        let json = response.flatten();
        let exists = json.is_some();
        let json = json.unwrap_or_else(|| json!({}));
        let current = parse_object(&json)?;
        let applied = declared.get(name).map(|manifest| simulate_apply(manifest, &current, &json));
        let namespace = applied.as_ref().unwrap_or(&current);
        // The API server evaluates the selector, so its answer holds only for the current labels.
        let has_current_labels = exists && namespace.metadata.labels == current.metadata.labels;
        let is_unmatched = allowed_names.as_ref().is_some_and(|allowed| !allowed.contains(name));
        if allowed_names.is_some() && !has_current_labels {
            notes.push(format!("The labels of Namespace {name} change, and are assumed to allow the operator's credential."));
        }
        let state = NamespaceState {
            settings: NamespaceSettings::from_namespace(namespace, operator.default_policy),
            has_changed_policy: namespace.annotation(RECONCILE_POLICY)
                != current.annotation(RECONCILE_POLICY)
                || is_unmatched && !has_current_labels,
            is_denied_global_credential: is_unmatched && has_current_labels,
        };
        namespaces.insert(name.to_owned(), state);
    }
    Ok(namespaces)
}

/// Returns the namespaces that may use the operator's identity, or `None` if all may or if
/// Namespaces may not be listed.
async fn list_global_credential_namespaces(
    cluster: Option<&ClusterReader>,
    operator: &OperatorSettings,
) -> Result<Option<HashSet<String>>, SnapshotError> {
    let Some((cluster, selector)) = cluster.zip(operator.global_credential_selector.as_ref())
    else {
        return Ok(None);
    };
    let list = ignore_forbidden(
        cluster.list_objects::<Object>(ApiKind::namespaces(), "", selector).await,
    )?;
    Ok(list.map(|list| list.into_iter().map(|namespace| namespace.metadata.name).collect()))
}
