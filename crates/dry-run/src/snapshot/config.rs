//! The ConfigMaps and Secrets that objects read: as they are, and as the manifests would leave them.

use std::collections::{BTreeSet, HashMap, HashSet};

use armature_api::status::Destination;
use armature_api::{ConfigKind, Object, Redactor};
use armature_k8s_client::ApiKind;
use armature_plan::SecretData;
use armature_references::{ConfigInputs, Dependencies, SecretKeys};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::cluster::{ClusterReader, MAX_CONCURRENT_GETS};
use crate::error::{SnapshotError, ignore_forbidden};
use crate::manifest::Manifest;
use crate::placeholder::{self, KNOWN_AFTER_APPLY};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ConfigObjectKey {
    kind: ConfigKind,
    namespace: String,
    name: String,
}

impl ConfigObjectKey {
    pub fn new(kind: ConfigKind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }
}

impl From<Destination> for ConfigObjectKey {
    fn from(Destination { kind, namespace, name }: Destination) -> Self {
        Self { kind, namespace, name }
    }
}

/// Whether the values of the Secrets in the manifests are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SecretValues {
    Decoded,
    /// Only their keys are read, and each Secret is assumed to have any other key too.
    Masked,
}

/// One ConfigMap or Secret.
#[derive(Clone, Default)]
pub(crate) struct ConfigObject {
    /// The data in the cluster now.
    current_data: Option<SecretData>,
    /// The data after the manifests and the exports so far. `None` if it is absent or not known.
    pub data: Option<SecretData>,
    /// Its values cannot be read, so it is assumed to exist and to have every key.
    pub is_unreadable: bool,
    /// An export will add keys whose names are not known yet.
    pub has_pending_keys: bool,
}

impl ConfigObject {
    pub fn is_changed(&self) -> bool {
        self.current_data != self.data
    }

    fn new_unreadable() -> Self {
        Self { is_unreadable: true, ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct ConfigSnapshot {
    /// The objects that are in the manifests, and those that have been loaded.
    objects: HashMap<ConfigObjectKey, ConfigObject>,
    declared_keys: HashSet<ConfigObjectKey>,
}

impl ConfigSnapshot {
    pub(super) fn from_manifests(manifests: &[Manifest], secret_values: SecretValues) -> Self {
        let mut snapshot = Self::default();
        for manifest in manifests {
            let Some(kind) = manifest.get_config_kind() else { continue };
            let (metadata, fields) = (&manifest.object.metadata, &manifest.other_fields);
            let is_masked = kind == ConfigKind::Secret && secret_values == SecretValues::Masked;
            let data =
                if is_masked { Some(read_secret_keys(fields)) } else { read_data(kind, fields) };
            let object = ConfigObject {
                is_unreadable: is_masked || data.is_none(),
                data,
                ..ConfigObject::default()
            };
            let key = ConfigObjectKey::new(kind, &metadata.namespace, &metadata.name);
            snapshot.declared_keys.insert(key.clone());
            snapshot.objects.insert(key, object);
        }
        snapshot
    }

    pub fn is_declared(&self, key: &ConfigObjectKey) -> bool {
        self.declared_keys.contains(key)
    }

    /// Reads `keys` from the cluster. Without a `cluster`, those that are not in the manifests are
    /// unreadable, as is a Secret whose read is forbidden.
    pub async fn load_objects(
        &mut self,
        keys: HashSet<ConfigObjectKey>,
        cluster: Option<&ClusterReader>,
    ) -> Result<(), SnapshotError> {
        let read_object = async |key: ConfigObjectKey| {
            let response = match (cluster, key.kind) {
                (None, _) => None,
                (Some(cluster), ConfigKind::Secret) => {
                    let secret = ApiKind::secrets().key(&key.namespace, &key.name);
                    ignore_forbidden(cluster.get_object::<Value>(secret).await)?
                }
                (Some(cluster), ConfigKind::ConfigMap) => Some(
                    cluster
                        .get_object(ApiKind::config_maps().key(&key.namespace, &key.name))
                        .await?,
                ),
            };
            Ok::<_, SnapshotError>((key, response))
        };
        let mut responses =
            stream::iter(keys).map(read_object).buffer_unordered(MAX_CONCURRENT_GETS);
        while let Some((key, response)) = responses.try_next().await? {
            let kind = key.kind;
            let object = self.objects.entry(key).or_insert_with(ConfigObject::new_unreadable);
            let Some(json) = response else { continue };
            object.current_data = json.and_then(|json| read_data(kind, &json));
            object.data = object.data.take().or_else(|| object.current_data.clone());
            object.is_unreadable = false;
        }
        Ok(())
    }

    pub fn get_secret(&self, namespace: &str, name: &str) -> Option<&ConfigObject> {
        self.objects.get(&ConfigObjectKey::new(ConfigKind::Secret, namespace, name))
    }

    pub fn get_object_mut(&mut self, key: &ConfigObjectKey) -> Option<&mut ConfigObject> {
        self.objects.get_mut(key)
    }

    /// Returns the Secrets that the spec of `object` takes values from.
    pub fn list_input_secrets(&self, object: &Object) -> Vec<&ConfigObject> {
        let dependencies = Dependencies::from_object(object);
        let names = dependencies.list_config_inputs(ConfigKind::Secret).into_keys();
        names.filter_map(|name| self.get_secret(&object.metadata.namespace, name)).collect()
    }

    /// Whether the data of any Secret that the spec of `object` uses would change.
    pub fn has_changed_secret(&self, object: &Object) -> bool {
        self.list_input_secrets(object).into_iter().any(ConfigObject::is_changed)
    }

    /// Returns the data of `key`, with a placeholder for each of `data_keys` whose value is not known.
    /// An object that is neither in the manifests nor loaded counts as unreadable.
    pub fn get_data(
        &self,
        key: &ConfigObjectKey,
        data_keys: &BTreeSet<&str>,
    ) -> Option<SecretData> {
        let unreadable = ConfigObject::new_unreadable();
        let object = self.objects.get(key).unwrap_or(&unreadable);
        if object.data.is_none() && !object.is_unreadable {
            return None;
        }
        let mut data = object.data.clone().unwrap_or_default();
        for &data_key in data_keys {
            let value = if object.has_pending_keys {
                KNOWN_AFTER_APPLY.to_owned()
            } else if object.is_unreadable {
                placeholder::format_config_value(key.kind, &key.name, data_key)
            } else {
                break;
            };
            data.entry(data_key.to_owned()).or_insert(value.into());
        }
        Some(data)
    }

    /// Returns what the resolver would read for `dependencies`.
    pub(super) fn collect_resolver_inputs(
        &self,
        dependencies: &Dependencies,
        namespace: &str,
    ) -> ConfigInputs {
        let list_data = |kind| {
            dependencies.list_config_inputs(kind).into_iter().filter_map(
                move |(name, data_keys)| {
                    let data =
                        self.get_data(&ConfigObjectKey::new(kind, namespace, name), &data_keys)?;
                    Some((name.to_owned(), data))
                },
            )
        };
        let config_maps = list_data(ConfigKind::ConfigMap).map(|(name, data)| {
            (
                name,
                data.into_iter()
                    .map(|(key, value)| (key, String::from_utf8_lossy_owned(value)))
                    .collect(),
            )
        });
        let secrets = list_data(ConfigKind::Secret).map(|(name, data)| {
            (name, SecretKeys { keys: data.into_keys().collect(), ..SecretKeys::default() })
        });
        ConfigInputs {
            config_maps: config_maps.collect(),
            secrets: secrets.collect(),
            ..ConfigInputs::default()
        }
    }

    /// Returns a redactor for the values that would be replaced in the Secrets of `object`. The
    /// desired body's redactor covers the new values.
    pub fn build_replaced_secrets_redactor(&self, object: &Object) -> Redactor {
        let replaced = self.list_input_secrets(object).into_iter().flat_map(|secret| {
            let is_replaced = |(key, value): &(&String, &Vec<u8>)| {
                secret.data.as_ref().and_then(|data| data.get(*key)) != Some(value)
            };
            secret.current_data.iter().flatten().filter(is_replaced)
        });
        Redactor::new(replaced.filter_map(|(_, value)| str::from_utf8(value).ok()))
    }
}

/// Returns the ConfigMaps and Secrets that `dependencies` take values from.
pub(crate) fn list_config_keys(
    dependencies: &Dependencies,
    namespace: &str,
) -> Vec<ConfigObjectKey> {
    let list_keys = |kind| {
        dependencies
            .list_config_inputs(kind)
            .into_keys()
            .map(move |name| ConfigObjectKey::new(kind, namespace, name))
    };
    ConfigKind::ALL.into_iter().flat_map(list_keys).collect()
}

/// Returns the `data` and `stringData` of a Secret, or `None` if a value of `data` is not base64.
pub fn decode_secret_data(secret: &Value) -> Option<SecretData> {
    let decode_entry = |(key, mut text): (String, Vec<u8>)| {
        text.retain(|byte| !byte.is_ascii_whitespace());
        Some((key, BASE64_STANDARD.decode(text).ok()?))
    };
    let string_data = read_strings(&secret["stringData"]).into_iter().map(Some);
    read_strings(&secret["data"]).into_iter().map(decode_entry).chain(string_data).collect()
}

/// Returns `None` for a Secret that is invalid or encrypted with SOPS.
fn read_data(kind: ConfigKind, object: &Value) -> Option<SecretData> {
    match kind {
        ConfigKind::ConfigMap => Some(read_strings(&object["data"])),
        ConfigKind::Secret => decode_secret_data(object).filter(|_| object["sops"].is_null()),
    }
}

/// Returns the keys of a Secret, with empty values.
fn read_secret_keys(secret: &Value) -> SecretData {
    let maps = ["data", "stringData"].into_iter().filter_map(|field| secret[field].as_object());
    maps.flat_map(|map| map.keys()).map(|key| (key.clone(), Vec::new())).collect()
}

fn read_strings(map: &Value) -> SecretData {
    let members = map.as_object().into_iter().flatten();
    members.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect()
}
