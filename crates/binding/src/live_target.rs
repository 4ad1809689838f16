//! The target's metadata as read, and the server-side apply that changes it.

use std::collections::BTreeMap;

use armature_api::ManagedFields;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::spec::{Field, Section, Target};

/// The annotations and labels that one field manager owns, with their values.
pub type FieldOwnership = BTreeMap<Field, String>;

/// The target's `metadata`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LiveTarget {
    pub(crate) uid: String,
    /// The precondition of the next apply.
    pub resource_version: String,
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) managed_fields: ManagedFields,
}

impl LiveTarget {
    pub(crate) fn get_value(&self, field: &Field) -> Option<&str> {
        let section = match field.section {
            Section::Annotations => &self.annotations,
            Section::Labels => &self.labels,
        };
        section.get(&field.key).map(String::as_str)
    }

    pub(crate) fn list_owned_fields(&self, manager: &str) -> FieldOwnership {
        let mut owned = FieldOwnership::new();
        for entry in self.managed_fields.iter().filter(|entry| entry.manager == manager) {
            for section in Section::ALL {
                let path = ["metadata", section.as_str()];
                owned.extend(entry.list_owned_keys(&path).filter_map(|key| {
                    let field = Field { section, key: key.to_owned() };
                    self.get_value(&field).map(|value| (field, value.to_owned()))
                }));
            }
        }
        owned
    }

    /// Returns the body of a forced apply. It has the UID, so the API server never creates the target.
    pub fn build_apply_body(&self, target: &Target, fields: &FieldOwnership) -> Value {
        let mut metadata =
            json!({"name": target.name, "uid": self.uid, "resourceVersion": self.resource_version});
        for (field, value) in fields {
            metadata[field.section.as_str()][&field.key] = json!(value);
        }
        json!({"apiVersion": target.api_version, "kind": target.kind, "metadata": metadata})
    }
}
