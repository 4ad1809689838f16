//! What the syncer knows about a workload, stored on the workload outside its pod template.
//!
//! `kubectl rollout undo` reverts a Deployment's annotations together with its template, but not
//! its labels. So a label holds a digest of the record, and a mismatch distinguishes an undo from a
//! change that is still waiting for its rollout.

use std::collections::BTreeMap;

use armature_api::{Metadata, compute_digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::SourceId;

/// The key of both the annotation and the label.
pub const RECORD_KEY: &str = "armature.dev/config-record";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Record {
    pub sources: BTreeMap<SourceId, RecordEntry>,
    /// The syncer has seen the template under Configurator's contract.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub config_sync: bool,
    /// When the pause period began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_at: Option<Timestamp>,
    /// An undo has replaced a later record with this one.
    #[serde(skip)]
    pub is_rolled_back: bool,
}

/// While the template holds `stamp`, the pods run `version`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RecordEntry {
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    /// The version that an undo is restoring. It is stored before the source is rewritten, so that
    /// the restart that has to follow survives a crash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restoring: Option<String>,
}

impl Record {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn from_metadata(metadata: &Metadata) -> Self {
        let text = metadata.annotations.get(RECORD_KEY);
        let record = text.map(|text| Self::parse(text)).unwrap_or_default();
        let is_rolled_back = metadata
            .labels
            .get(RECORD_KEY)
            .is_some_and(|checksum| *checksum != compute_digest(&text).as_str());
        Self { is_rolled_back, ..record }
    }

    /// The merge patch for `metadata` that stores this record, or `None` if it is there already.
    pub fn build_patch(&self, metadata: &Metadata) -> Option<Value> {
        let text = (*self != Self::default()).then(|| json!(self).to_string());
        let checksum = text.as_ref().map(|text| String::from(compute_digest(text)));
        let stored = (metadata.annotations.get(RECORD_KEY), metadata.labels.get(RECORD_KEY));
        (stored != (text.as_ref(), checksum.as_ref()))
            .then(|| json!({"annotations": {RECORD_KEY: text}, "labels": {RECORD_KEY: checksum}}))
    }
}
