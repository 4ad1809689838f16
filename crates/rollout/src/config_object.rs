//! The data of a source or a revision.

use std::collections::BTreeMap;

use armature_api::{FingerprintKey, Metadata};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::SourceId;

type Data = BTreeMap<String, String>;

/// A ConfigMap, a Secret or a revision of either.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigObject {
    /// Its name, owners and annotations.
    pub metadata: Metadata,
    /// The `data` field, which is base64 in a Secret.
    pub data: Data,
    /// The `binaryData` field of a ConfigMap.
    pub binary_data: Data,
    /// Whether the API server rejects changes to the data.
    pub immutable: bool,
}

impl ConfigObject {
    /// Computes the version that this data has as the data of the source `id`.
    pub fn compute_version(&self, id: &SourceId, key: &FingerprintKey) -> String {
        id.compute_version(&self.metadata.namespace, &(&self.data, &self.binary_data), key)
    }

    /// Compares `data` and `binaryData`.
    pub fn has_same_data(&self, other: &Self) -> bool {
        (&self.data, &self.binary_data) == (&other.data, &other.binary_data)
    }

    /// Returns the merge patch that sets the data of `old`, unless the object has changed since it
    /// was read.
    pub fn build_restore_patch(&self, old: &Self) -> Value {
        let mut patch = json!({"metadata": {"resourceVersion": self.metadata.resource_version}});
        for (field, current, restored) in
            [("data", &self.data, &old.data), ("binaryData", &self.binary_data, &old.binary_data)]
        {
            if current != restored {
                let keys = current.keys().chain(restored.keys());
                patch[field] = keys.map(|key| (key, json!(restored.get(key)))).collect();
            }
        }
        patch
    }

    /// Returns the merge patch that gives the restored keys back to the field managers in
    /// `original_metadata`, whose next server-side apply would otherwise conflict.
    pub fn build_managed_fields_patch(&self, original_metadata: &Value) -> Value {
        json!({"metadata": {
            "resourceVersion": self.metadata.resource_version,
            "managedFields": original_metadata["managedFields"],
        }})
    }
}
