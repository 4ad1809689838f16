//! A Kubernetes object of any kind.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::names::{LAST_APPLIED, recorded};
use crate::text::split_api_version;
use crate::{Block, Condition, ConditionType, ManagedFields, ManifestVersions, OperatorSpec};

/// The keys of `status` that do not come from Azure.
pub(crate) const RESERVED_STATUS_KEYS: [&str; 3] = ["armature", "conditions", "observedGeneration"];

/// An object with typed metadata. `spec` and `status` are JSON, because their schemas are data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Object {
    /// `GROUP/VERSION`, or only the version for the core group.
    pub api_version: String,
    /// Such as `StorageAccount`.
    pub kind: String,
    /// The part of `metadata` that Armature reads.
    pub metadata: Metadata,
    /// The desired state. Null if the object has none.
    pub spec: Value,
    /// The conditions, the controllers' blocks and the fields read from Azure.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub status: Value,
}

/// The fields of Kubernetes' `ObjectMeta` that Armature reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// Unique among the objects of one kind in one namespace.
    pub name: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Changes when the object is recreated or restored from a backup.
    pub uid: String,
    /// Changes with every write, and is the precondition of optimistic updates.
    pub resource_version: String,
    /// Incremented when `spec` changes, and when deletion starts.
    pub generation: i64,
    /// Absent from a manifest that has not been applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Timestamp>,
    /// Set once deletion has been requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<Timestamp>,
    /// The labels that selectors match.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// [`Object::strip_apply_metadata`] removes the last-applied annotation from these.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// The API server removes a deleted object only when this is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// The garbage collector deletes the object when none of these exists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owner_references: Vec<OwnerReference>,
    /// Emptied by [`Object::strip_apply_metadata`].
    #[serde(skip_serializing)]
    pub managed_fields: ManagedFields,
    /// Not a Kubernetes field: set by [`Object::strip_apply_metadata`].
    #[serde(rename = "namedVersions", skip_serializing_if = "ManifestVersions::is_empty")]
    pub manifest_versions: ManifestVersions,
}

/// One element of `metadata.ownerReferences`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    /// The group and version through which the garbage collector reads the owner.
    pub api_version: String,
    /// The owner's kind.
    pub kind: String,
    /// The owner's name, in the dependent's namespace.
    pub name: String,
    /// The owner's UID. An object with the same name and another UID is not the owner.
    pub uid: String,
    /// Whether the owner is the object's managing controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    /// Whether foreground deletion of the owner waits for this object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

impl Object {
    /// The API group. It is empty for the core group.
    pub fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    /// The version that the object was read through, which need not be the one its manifest names.
    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    /// The value of the annotation `key`.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    /// Whether `metadata.deletionTimestamp` is set.
    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether `metadata.finalizers` contains `name`.
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// A view of `spec.operatorSpec`, which is empty if the field is absent.
    pub fn operator_spec(&self) -> OperatorSpec<'_> {
        OperatorSpec::from_spec(&self.spec)
    }

    /// The stored condition of `condition_type`, for any generation. `None` if it is malformed.
    pub fn condition(&self, condition_type: ConditionType) -> Option<Condition> {
        let mut conditions = self.raw_conditions().iter();
        let stored = conditions.find(|condition| condition["type"] == condition_type.as_str())?;
        Condition::deserialize(stored).ok()
    }

    /// The condition of `condition_type`, if its `observedGeneration` is `metadata.generation`.
    pub fn current_condition(&self, condition_type: ConditionType) -> Option<Condition> {
        self.condition(condition_type)
            .filter(|condition| condition.observed_generation == Some(self.metadata.generation))
    }

    pub(crate) fn raw_conditions(&self) -> &[Value] {
        self.status["conditions"].as_array().map_or_default(Vec::as_slice)
    }

    /// The block `B` of `status.armature`. `None` if it is absent or malformed.
    pub fn block<B: Block>(&self) -> Option<B> {
        B::deserialize(self.raw_block::<B>()?).ok()
    }

    /// The block `B` as stored, for a caller that only hashes it or tests for its presence.
    pub fn raw_block<B: Block>(&self) -> Option<&Value> {
        self.status.get("armature")?.get(B::NAME)
    }

    /// A copy of the fields of `status` that were read from Azure.
    pub fn arm_fields(&self) -> Map<String, Value> {
        let fields = self.status.as_object().into_iter().flatten();
        fields
            .filter(|(key, _)| !RESERVED_STATUS_KEYS.contains(&key.as_str()))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    /// Drops `managedFields` and the last-applied annotation to save memory, after deriving
    /// [`Metadata::manifest_versions`] from them.
    pub fn strip_apply_metadata(&mut self) {
        let managed_fields = std::mem::take(&mut self.metadata.managed_fields);
        let last_applied = self.metadata.annotations.remove(LAST_APPLIED);
        let has_claim = self.annotation(recorded::CLAIM).is_some();
        self.metadata.manifest_versions = ManifestVersions::from_apply_metadata(
            &managed_fields,
            last_applied.as_deref(),
            has_claim,
        );
    }
}
