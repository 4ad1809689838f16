//! Reads the ConfigMaps and Secrets that an object's spec uses, and subscribes to their changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use armature_api::{ConfigKind, Metadata};
use armature_k8s_client::ApiKind;
use armature_references::{ConfigInputs, Dependencies, SecretKeys};
use armature_runtime::{Error, ReconcileContext};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct ConfigMap {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

/// The values in `data` are never decoded.
#[derive(Deserialize)]
struct Secret {
    metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, IgnoredAny>,
}

pub async fn read_config_inputs(
    context: &ReconcileContext,
    dependencies: &Dependencies<'_>,
) -> Result<ConfigInputs, Error> {
    let namespace = context.key().namespace();
    let mut inputs = ConfigInputs::default();
    for (name, data_keys) in dependencies.list_config_inputs(ConfigKind::ConfigMap) {
        let key = ApiKind::config_maps().key(namespace, name);
        let result = context.read_cached(&key, |config_map: ConfigMap| config_map.data).await;
        if let Some(data) = &*record_if_forbidden(result, ConfigKind::ConfigMap, name, &mut inputs)?
        {
            let entries = data_keys.into_iter().filter_map(|key| data.get_key_value(key));
            let entries = entries.map(|(key, value)| (key.clone(), value.clone()));
            inputs.config_maps.insert(name.to_owned(), entries.collect());
        }
    }
    for name in dependencies.list_config_inputs(ConfigKind::Secret).into_keys() {
        let key = ApiKind::secrets().key(namespace, name);
        let to_secret_keys = |secret: Secret| SecretKeys {
            resource_version: secret.metadata.resource_version,
            keys: secret.data.into_keys().collect(),
        };
        let result = context.read_cached(&key, to_secret_keys).await;
        if let Some(secret) = &*record_if_forbidden(result, ConfigKind::Secret, name, &mut inputs)?
        {
            inputs.secrets.insert(name.to_owned(), secret.clone());
        }
    }
    Ok(inputs)
}

/// Records an HTTP 403 in `inputs` and returns no object, because it affects only one input and is
/// reported in the condition. Any other error fails the reconcile.
fn record_if_forbidden<T>(
    result: Result<Arc<Option<T>>, Error>,
    kind: ConfigKind,
    name: &str,
    inputs: &mut ConfigInputs,
) -> Result<Arc<Option<T>>, Error> {
    match result {
        Err(error) if error.status().is_some_and(|status| status.code == 403) => {
            inputs.forbidden.insert((kind, name.to_owned()));
            Ok(Arc::new(None))
        }
        result => result,
    }
}
