//! `metadata.managedFields`: which field manager owns which fields of an object.

use std::ops::Deref;
use std::sync::OnceLock;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::text::split_api_version;

pub(crate) const CLIENT_SIDE_APPLY_MANAGER: &str = "kubectl-client-side-apply";
/// The field managers that apply whole manifests without server-side apply.
const CLIENT_SIDE_APPLIERS: [&str; 4] =
    [CLIENT_SIDE_APPLY_MANAGER, "helm", "helm-controller", "argocd-controller"];
/// In `fieldsV1`, the prefix of a key that names an object's member.
const FIELD_PREFIX: &str = "f:";

/// The entries of `metadata.managedFields`, in their stored order.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct ManagedFields(Vec<ManagedFieldsEntry>);

impl ManagedFields {
    /// Reads `managedFields` from an object's `metadata`. A missing list is empty.
    pub fn from_metadata(metadata: &Value) -> Self {
        let entries = metadata["managedFields"].as_array().into_iter().flatten();
        entries.map(ManagedFieldsEntry::from_value).collect()
    }
}

impl Deref for ManagedFields {
    type Target = [ManagedFieldsEntry];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<ManagedFieldsEntry> for ManagedFields {
    fn from_iter<I: IntoIterator<Item = ManagedFieldsEntry>>(entries: I) -> Self {
        Self(Vec::from_iter(entries))
    }
}

/// The fields that one manager owns through one type of operation.
///
/// `fieldsV1` is often larger than the rest of the object, so it is parsed only on first use.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedFieldsEntry {
    /// The name of the field manager, such as `helm`.
    pub manager: String,
    /// `Apply` for a server-side apply, and `Update` for any other write.
    pub operation: String,
    /// The group and version that the manager wrote through.
    pub api_version: String,
    /// The subresource that was written, such as `status`. Empty for the object itself.
    pub subresource: String,
    /// Absent for an apply that took ownership of fields without changing any.
    #[serde(deserialize_with = "deserialize_time_if_valid")]
    pub(crate) time: Option<Timestamp>,
    fields_v1: Option<Box<RawValue>>,
    #[serde(skip)]
    parsed_fields: OnceLock<Value>,
}

/// Any client can set an entry's time, and Kubernetes accepts times beyond [`Timestamp::MAX`].
fn deserialize_time_if_valid<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.and_then(|text| text.parse().ok()))
}

impl ManagedFieldsEntry {
    /// Reads one element of `managedFields`. A malformed `entry` owns nothing.
    pub fn from_value(entry: &Value) -> Self {
        Self::deserialize(entry).unwrap_or_default()
    }

    /// The version in `api_version`, without the group.
    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    /// Whether `operation` is `Apply`.
    pub fn is_server_side_apply(&self) -> bool {
        self.operation == "Apply"
    }

    /// Whether the manager applies manifests, and so would restore its values, unlike an editor.
    pub fn is_manifest_applier(&self) -> bool {
        self.is_server_side_apply() || CLIENT_SIDE_APPLIERS.contains(&self.manager.as_str())
    }

    /// Whether the manager owns the field at `path`, or any field below it.
    pub fn owns_field(&self, path: &[&str]) -> bool {
        self.find_field_set(path).is_some()
    }

    /// Lists the keys that the manager owns in the map at `path`.
    pub fn list_owned_keys<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a str> + use<'a> {
        let members = self.find_field_set(path).and_then(Value::as_object);
        members.into_iter().flat_map(Map::keys).filter_map(|key| key.strip_prefix(FIELD_PREFIX))
    }

    /// Copies the fields of `object` that the manager owns. Lists are treated as atomic.
    pub fn extract_owned_fields(&self, object: &Value) -> Option<Value> {
        extract_fields(self.field_set(), object)
    }

    /// Whether the manager owns a field called `name` at any depth.
    ///
    /// It searches the unparsed text, because it runs on every watch event.
    pub(crate) fn owns_field_named(&self, name: &str) -> bool {
        let text = self.fields_v1.as_deref().map(RawValue::get);
        text.is_some_and(|text| text.contains(&format!("\"{FIELD_PREFIX}{name}\"")))
    }

    fn field_set(&self) -> &Value {
        self.parsed_fields.get_or_init(|| {
            let text = self.fields_v1.as_deref().map(RawValue::get);
            text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
        })
    }

    fn find_field_set(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(self.field_set(), |field_set, key| {
            field_set.get([FIELD_PREFIX, key].concat())
        })
    }
}

fn extract_fields(field_set: &Value, value: &Value) -> Option<Value> {
    let Value::Object(members) = value else { return Some(value.clone()) };
    let extract_member = |(prefixed_key, field_set): (&String, &Value)| {
        let key = prefixed_key.strip_prefix(FIELD_PREFIX)?;
        Some((key.to_owned(), extract_fields(field_set, members.get(key)?)?))
    };
    let extracted: Map<_, _> = field_set.as_object()?.iter().filter_map(extract_member).collect();
    (!extracted.is_empty()).then(|| extracted.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn entry_reports_the_fields_that_it_owns() {
        let object = json!({"metadata": {"labels": {"a": "1", "b": "2"}, "managedFields": [{
            "manager": "helm", "operation": "Update", "apiVersion": "apps/v1",
            "fieldsV1": {"f:metadata": {"f:labels": {".": {}, "f:a": {}}}},
        }]}});
        let entry = &ManagedFields::from_metadata(&object["metadata"])[0];
        assert_eq!(entry.version(), "v1");
        assert!(entry.is_manifest_applier() && !entry.is_server_side_apply());
        assert!(entry.owns_field(&["metadata", "labels", "a"]));
        assert!(!entry.owns_field(&["metadata", "labels", "b"]));
        assert!(entry.list_owned_keys(&["metadata", "labels"]).eq(["a"]));
        let expected = json!({"metadata": {"labels": {"a": "1"}}});
        assert_eq!(entry.extract_owned_fields(&object), Some(expected));
    }

    #[test]
    fn malformed_entry_owns_nothing() {
        for entry in [json!(7), json!({}), json!({"fieldsV1": []}), json!({"manager": 1})] {
            assert!(!ManagedFieldsEntry::from_value(&entry).owns_field(&["spec"]), "{entry}");
        }
    }
}
