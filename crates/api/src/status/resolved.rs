//! The block that `reference-resolver` writes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::block::{Block, empty_as_none, is_default};
use crate::{ArmId, Digest};

/// `status.armature.resolved`. It is replaced as a whole, so no value can unset another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resolved {
    /// The `metadata.generation` that was resolved.
    pub generation: i64,
    /// A digest of the fields that the reconciler reads. A change triggers a reconcile.
    #[serde(with = "empty_as_none")]
    pub revision: Option<Digest>,
    /// Absent if the owner is a literal ARM id or has not been found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<ResolvedOwner>,
    /// By the field's path below `spec`: a reference's ARM id, a ConfigMap's value, a list of ids
    /// for a selector in a list, or null for an optional reference that is to be omitted.
    #[serde(skip_serializing_if = "is_default")]
    pub values: BTreeMap<String, Value>,
    /// The resource version of each Secret that the spec names. The reconciler reads the values.
    #[serde(rename = "secrets", skip_serializing_if = "is_default")]
    pub secret_versions: BTreeMap<String, String>,
    /// The paths whose targets have an id but do not exist in Azure yet.
    #[serde(rename = "pending", skip_serializing_if = "is_default")]
    pub pending_paths: Vec<String>,
    /// The last result of each reference, by the same paths as `values`. Only the resolver reads it.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: BTreeMap<String, ResolvedReference>,
    /// The objects that this one waits for, as `group/kind/namespace/name`: the edges of the graph
    /// in which cycles are detected.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting_for: Vec<String>,
}

impl Block for Resolved {
    const NAME: &'static str = "resolved";
}

/// The objects that one reference resolved to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedReference {
    /// A digest of the reference, so that a different reference does not inherit `targets`.
    #[serde(rename = "reference")]
    pub reference_digest: Digest,
    /// One target, or any number for a selector in a list.
    pub targets: Vec<ResolvedTarget>,
}

/// One object that a reference resolved to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedTarget {
    /// The target's `metadata.name`.
    pub name: String,
    /// The target's UID, which distinguishes it from a later object with the same name.
    pub uid: String,
    /// The ARM id that the reference evaluates to.
    pub id: ArmId,
    /// The resource does not exist in Azure yet.
    #[serde(rename = "pending", default, skip_serializing_if = "is_default")]
    pub is_pending: bool,
}

/// The object that `spec.owner` resolved to. Its serialized form is an input of the revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResolvedOwner {
    /// The owner's group and version.
    pub api_version: String,
    /// The owner's kind.
    pub kind: String,
    /// The owner's `metadata.name`.
    pub name: String,
    /// Set only for an owner in another namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The owner's UID.
    pub uid: String,
    /// The id that is the scope of the owner's children.
    pub id: ArmId,
    /// The owner's object no longer exists, and its id is retained.
    #[serde(rename = "lost", default, skip_serializing_if = "is_default")]
    pub is_missing: bool,
    /// A digest of `spec.owner`, as in [`ResolvedReference::reference_digest`].
    #[serde(rename = "reference", default, with = "empty_as_none")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_digest: Option<Digest>,
}
