//! Revisions: immutable copies of a source's past data, of the source's own kind.

use std::collections::BTreeSet;

use armature_api::{Metadata, Object, compute_digest};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::source::SourceId;
use crate::workload::{Workload, WorkloadKind};

/// A label on every revision. Its value is a digest of the source's name, which may be long.
pub const REVISION_OF: &str = "armature.dev/revision-of";
const SOURCE: &str = "armature.dev/source";
const VERSION: &str = "armature.dev/version";
/// Orders revisions, which creation times in whole seconds cannot.
const SEQUENCE: &str = "armature.dev/sequence";

/// One revision of a source, without its data.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    /// The name of the ConfigMap or Secret that holds it.
    pub name: String,
    /// The precondition for its deletion.
    pub resource_version: String,
    /// The version of the source that it holds.
    pub version: String,
    /// Its position in the source's history, from 1.
    pub sequence: u64,
}

impl Revision {
    /// Returns `None` unless `metadata` belongs to a revision of `source`, with the same UID.
    pub fn from_metadata(metadata: &Metadata, source: &Metadata) -> Option<Self> {
        let version = metadata.annotations.get(VERSION)?.clone();
        let sequence = metadata.annotations.get(SEQUENCE)?.parse().ok()?;
        (metadata.name == format_revision_name(source, &version)).then(|| Self {
            name: metadata.name.clone(),
            resource_version: metadata.resource_version.clone(),
            version,
            sequence,
        })
    }
}

/// The name of the revision that holds `version`.
pub fn format_revision_name(source: &Metadata, version: &str) -> String {
    let prefix: String = source.name.chars().take(200).collect();
    format!(
        "{}-rev-{}",
        prefix.trim_end_matches(['.', '-']),
        compute_digest(&(&source.uid, version))
    )
}

/// The label selector that finds a source's revisions.
pub fn format_label_selector(source: &Metadata) -> String {
    format!("{REVISION_OF}={}", compute_digest(&source.name))
}

/// Returns the metadata of the revision after `existing`. It is garbage-collected with its source.
pub fn build_revision_metadata(
    id: &SourceId,
    source: &Metadata,
    version: &str,
    existing: &[Revision],
) -> Value {
    let last = existing.iter().map(|revision| revision.sequence).max().unwrap_or(0);
    json!({
        "name": format_revision_name(source, version),
        "labels": {REVISION_OF: compute_digest(&source.name)},
        "annotations": {SOURCE: id.name, VERSION: version, SEQUENCE: last.saturating_add(1).to_string()},
        "ownerReferences": [{"apiVersion": "v1", "kind": id.kind.as_str(), "name": id.name, "uid": source.uid}],
    })
}

/// Returns the revisions beyond the newest `limit` once another is added. The caller keeps those
/// that a past template refers to.
pub fn list_surplus(mut existing: Vec<Revision>, limit: usize) -> Vec<Revision> {
    existing.sort_by_key(|revision| revision.sequence);
    existing.truncate(existing.len().saturating_sub(limit.saturating_sub(1)));
    existing
}

/// A ReplicaSet or ControllerRevision, reduced to a Deployment's metadata and template annotations.
#[derive(Debug, Deserialize)]
#[serde(from = "Value")]
pub struct PastTemplate(pub(crate) Object);

impl From<Value> for PastTemplate {
    fn from(listed: Value) -> Self {
        let template_parent = listed.get("data").unwrap_or(&listed);
        let annotations = &template_parent["spec"]["template"]["metadata"]["annotations"];
        let mut past = Object {
            metadata: Metadata::deserialize(&listed["metadata"]).unwrap_or_default(),
            spec: json!({"template": {"metadata": {"annotations": annotations}}}),
            ..Object::default()
        };
        past.strip_apply_metadata();
        Self(past)
    }
}

/// The versions of a source that an undo to one of `past_templates` could ask for.
pub fn list_referenced_versions(
    id: &SourceId,
    past_templates: &[PastTemplate],
) -> BTreeSet<String> {
    collect_versions(id, past_templates.iter().map(|past| &past.0))
}

pub(crate) fn collect_versions<'a>(
    id: &SourceId,
    past_templates: impl Iterator<Item = &'a Object>,
) -> BTreeSet<String> {
    let key = id.format_stamp_key();
    let mut versions = BTreeSet::new();
    for past in past_templates {
        let mut past = Workload::new(WorkloadKind::Deployment, past);
        versions.extend(past.template_annotation(&key).map(str::to_owned));
        if let Some(entry) = past.record.sources.remove(id) {
            versions.extend([entry.version].into_iter().chain(entry.restoring));
        }
    }
    versions
}

#[cfg(test)]
mod tests {
    use super::*;
    use armature_api::ConfigKind;

    #[test]
    fn pruning_keeps_the_newest_revisions() {
        let id = SourceId::new(ConfigKind::Secret, &format!("{}.b", "a".repeat(199))).unwrap();
        let source = Metadata { name: id.name.clone(), ..Metadata::default() };
        let mut retained: Vec<Revision> = Vec::new();
        for edit_number in 1..=100 {
            let new = serde_json::from_value(build_revision_metadata(
                &id,
                &source,
                &edit_number.to_string(),
                &retained,
            ));
            let surplus = list_surplus(retained.clone(), 3);
            retained.retain(|revision| !surplus.contains(revision));
            retained.insert(0, Revision::from_metadata(&new.unwrap(), &source).unwrap());
        }
        assert_eq!(
            retained.iter().map(|retained| &retained.version).collect::<Vec<_>>(),
            ["100", "99", "98"]
        );
        assert!(SourceId::new(ConfigKind::Secret, &retained[0].name).is_some());
    }

    #[test]
    fn replica_sets_and_controller_revisions_name_versions() {
        let spec = |stamp| json!({"template": {"metadata": {"annotations": {"ccm-a": stamp}}}});
        let record = r#"{"sources":{"ConfigMap/a":{"version":"baseline"}}}"#;
        let past = [
            json!({"spec": spec("in-set")}),
            json!({"data": {"spec": spec("in-revision")}}),
            json!({"metadata": {"annotations": {"armature.dev/config-record": record}}}),
            json!({"data": "of another controller"}),
        ]
        .map(PastTemplate::from);
        let referenced =
            list_referenced_versions(&SourceId::new(ConfigKind::ConfigMap, "a").unwrap(), &past);
        assert_eq!(Vec::from_iter(referenced), ["baseline", "in-revision", "in-set"]);
    }
}
