//! The block that `output-exporter` writes.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::block::{Block, empty_as_none, is_default};
use crate::{ConfigKind, Digest, Fingerprint};

/// `status.armature.exported`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exported {
    /// The `metadata.generation` that the exports were computed from.
    pub generation: i64,
    /// The [`Applied::observed_digest`](super::Applied::observed_digest) that the exports were
    /// computed from.
    #[serde(rename = "observed", with = "empty_as_none")]
    pub observed_digest: Option<Digest>,
    /// Every destination that has keys of this object. The destination's annotation lists the keys.
    #[serde(skip_serializing_if = "is_default")]
    pub destinations: Vec<ExportRecord>,
}

impl Block for Exported {
    const NAME: &'static str = "exported";
}

/// The record of one object's writes to one destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExportRecord {
    /// The ConfigMap or Secret that was written.
    #[serde(flatten)]
    pub destination: Destination,
    /// A fingerprint of the destination's UID. It proves ownership if an edit removes Armature's
    /// label and annotation.
    #[serde(rename = "seal")]
    pub uid_fingerprint: Fingerprint,
    /// A fingerprint of the values fetched from Azure and of the inputs of that fetch. While the
    /// destination matches it, the values need not be fetched again.
    #[serde(rename = "fetched", default, with = "empty_as_none")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetched_fingerprint: Option<Fingerprint>,
    /// When `fetched_fingerprint` last changed. The values may have been fetched again since.
    #[serde(rename = "changedAt", default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Timestamp>,
}

/// A ConfigMap or Secret that receives exports. Its serialized form is an input of fingerprints.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Destination {
    /// Whether it is a ConfigMap or a Secret.
    pub kind: ConfigKind,
    /// The exporting object's namespace, unless the export names another.
    pub namespace: String,
    /// The `metadata.name` of the ConfigMap or Secret.
    pub name: String,
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}/{}", self.kind.as_str(), self.namespace, self.name)
    }
}
