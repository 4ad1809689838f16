//! The content of a destination ConfigMap or Secret, and the record of which object owns each key.
//!
//! The record is an annotation on the destination. Writing it requires permission to write the
//! destination, so forging it grants no additional access.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{Digest, OwnerReference, compute_digest, names};
use serde::{Deserialize, Serialize};

use crate::render::{RenderedExport, StringMap};

/// The annotation that stores [`KeyOwnership`] as JSON.
const OWNERSHIP_ANNOTATION: &str = "armature.dev/exported-by";

/// The fields of a ConfigMap or Secret that exports use. It may contain secrets, so it implements
/// `Debug` only in tests.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub struct DestinationObject {
    /// `metadata.uid`. Empty until the object is created.
    pub uid: String,
    /// `metadata.resourceVersion`, the precondition for a write.
    pub resource_version: String,
    /// A Secret's `type`, unless that is `Opaque`.
    pub non_opaque_type: Option<String>,
    /// `metadata.ownerReferences`. Each exporting object in the same namespace has one.
    pub owner_references: Vec<OwnerReference>,
    /// All labels, including those of other clients.
    pub labels: StringMap,
    /// All annotations, including the ownership record.
    pub annotations: StringMap,
    /// The decoded `data`, and a ConfigMap's `binaryData`.
    pub data: BTreeMap<String, Vec<u8>>,
}

/// Keyed by each exporting object's [`ObjectKey::to_path`](armature_api::ObjectKey::to_path). That
/// contains no UID, so it stays valid after a restore from backup.
pub(crate) type KeyOwnership = BTreeMap<String, OwnedKeys>;

/// The parts of a destination that one object owns. The field names are stored in clusters.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OwnedKeys {
    pub keys: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: ValueDigests,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: ValueDigests,
}

/// The digest of each label's or annotation's value. Several objects may own one with equal values.
pub(crate) type ValueDigests = BTreeMap<String, Digest>;

impl DestinationObject {
    /// Returns an empty record if the annotation is missing or malformed.
    pub(crate) fn read_ownership(&self) -> KeyOwnership {
        let json = self.annotations.get(OWNERSHIP_ANNOTATION);
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub(crate) fn write_ownership(&mut self, ownership: &KeyOwnership) {
        if ownership.is_empty() {
            self.annotations.remove(OWNERSHIP_ANNOTATION);
            self.labels.remove(names::EXPORT_LABEL);
        } else {
            let json = serde_json::json!(ownership).to_string();
            self.annotations.insert(OWNERSHIP_ANNOTATION.to_owned(), json);
            self.labels.insert(names::EXPORT_LABEL.to_owned(), "true".to_owned());
        }
    }

    /// Removes the keys, labels and annotations in `owned` that no entry of `other_owners` has.
    pub(crate) fn remove_owned_keys(&mut self, owned: &OwnedKeys, other_owners: &KeyOwnership) {
        let is_exclusive = |contains: &dyn Fn(&OwnedKeys) -> bool| {
            contains(owned) && !other_owners.values().any(contains)
        };
        self.data.retain(|key, _| !is_exclusive(&|owner| owner.keys.contains(key)));
        self.labels.retain(|name, _| !is_exclusive(&|owner| owner.labels.contains_key(name)));
        self.annotations
            .retain(|name, _| !is_exclusive(&|owner| owner.annotations.contains_key(name)));
    }

    /// Adds the content of `export`, and returns its entry for the ownership record.
    pub(crate) fn insert_export(&mut self, export: RenderedExport) -> OwnedKeys {
        let compute_digests = |values: &StringMap| {
            values.iter().map(|(name, value)| (name.clone(), compute_digest(value))).collect()
        };
        let owned = OwnedKeys {
            keys: export.data.keys().cloned().collect(),
            labels: compute_digests(&export.labels),
            annotations: compute_digests(&export.annotations),
        };
        self.data.extend(export.data.into_iter().map(|(key, value)| (key, value.into_bytes())));
        self.labels.extend(export.labels);
        self.annotations.extend(export.annotations);
        owned
    }
}
