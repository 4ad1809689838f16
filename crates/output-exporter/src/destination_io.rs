//! Reads and writes ConfigMaps and Secrets as [`DestinationObject`]s.

use std::collections::BTreeMap;

use armature_api::status::Destination;
use armature_api::{ConfigKind, Metadata};
use armature_exports::destination::DestinationObject;
use armature_exports::render::StringMap;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_runtime::{Error, ReconcileContext};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const OPAQUE_TYPE: &str = "Opaque";

/// The JSON of a ConfigMap or a Secret.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawDestination {
    metadata: Metadata,
    #[serde(rename = "type")]
    secret_type: Option<String>,
    data: StringMap,
    binary_data: StringMap,
}

impl RawDestination {
    fn into_destination_object(self, kind: ConfigKind) -> DestinationObject {
        let (text, encoded) = match kind {
            ConfigKind::ConfigMap => (self.data, self.binary_data),
            ConfigKind::Secret => (StringMap::new(), self.data),
        };
        let decode_entry = |(key, value)| (key, BASE64_STANDARD.decode(value).unwrap_or_default());
        let text = text.into_iter().map(|(key, value)| (key, value.into_bytes()));
        DestinationObject {
            uid: self.metadata.uid,
            resource_version: self.metadata.resource_version,
            non_opaque_type: self.secret_type.filter(|name| name != OPAQUE_TYPE),
            owner_references: self.metadata.owner_references,
            labels: self.metadata.labels,
            annotations: self.metadata.annotations,
            data: text.chain(encoded.into_iter().map(decode_entry)).collect(),
        }
    }
}

pub fn build_destination_key(destination: &Destination) -> ObjectKey {
    let kind = match destination.kind {
        ConfigKind::ConfigMap => ApiKind::config_maps(),
        ConfigKind::Secret => ApiKind::secrets(),
    };
    kind.key(&destination.namespace, &destination.name)
}

/// Returns `None` if `destination` does not exist. The object is subscribed to its changes.
pub async fn read_destination(
    context: &ReconcileContext,
    destination: &Destination,
) -> Result<Option<DestinationObject>, Error> {
    let raw = context.read_object::<RawDestination>(&build_destination_key(destination)).await?;
    Ok(raw.map(|raw| raw.into_destination_object(destination.kind)))
}

/// Creates, patches or deletes `destination` if `current` and `desired` differ. Returns its UID if it
/// exists afterwards.
pub async fn write_destination(
    context: &ReconcileContext,
    destination: &Destination,
    current: Option<&DestinationObject>,
    desired: Option<&DestinationObject>,
) -> Result<Option<String>, Error> {
    if current == desired {
        return Ok(current.map(|current| current.uid.clone()));
    }
    context.check_shard()?;
    let (client, key) = (context.client(), build_destination_key(destination));
    let written: RawDestination = match (current, desired) {
        (Some(current), Some(desired)) => {
            match client.merge_patch(&key, &build_merge_patch(destination, current, desired)).await
            {
                Err(error) if error.is_not_found() => return Err(Error::Conflict),
                result => result?,
            }
        }
        (None, Some(desired)) => {
            let body = build_merge_patch(destination, &DestinationObject::default(), desired);
            client.create(key.kind(), key.namespace(), &body).await?
        }
        (Some(current), None) => {
            client.delete(&key, &current.resource_version).await?;
            return Ok(None);
        }
        (None, None) => return Ok(None),
    };
    context.record_resource_version(&key, &written.metadata.resource_version);
    Ok(Some(written.metadata.uid))
}

/// Returns a JSON merge patch. If `current` is empty, it is also a valid body for a create.
fn build_merge_patch(
    destination: &Destination,
    current: &DestinationObject,
    desired: &DestinationObject,
) -> Value {
    let encode_text = |value: &String| json!(value);
    let encode_data = |value: &Vec<u8>| match destination.kind {
        ConfigKind::ConfigMap => json!(String::from_utf8_lossy(value)),
        ConfigKind::Secret => json!(BASE64_STANDARD.encode(value)),
    };
    json!({
        "metadata": {
            "name": destination.name,
            "resourceVersion": current.resource_version,
            "ownerReferences": desired.owner_references,
            "labels": diff_entries(&current.labels, &desired.labels, encode_text),
            "annotations": diff_entries(&current.annotations, &desired.annotations, encode_text),
        },
        "data": diff_entries(&current.data, &desired.data, encode_data),
    })
}

fn diff_entries<V: PartialEq>(
    current: &BTreeMap<String, V>,
    desired: &BTreeMap<String, V>,
    encode: impl Fn(&V) -> Value,
) -> Map<String, Value> {
    let changed =
        current.keys().chain(desired.keys()).filter(|key| current.get(*key) != desired.get(*key));
    changed.map(|key| (key.clone(), desired.get(key).map_or(Value::Null, &encode))).collect()
}
