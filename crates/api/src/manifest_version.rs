//! Infers which CRD version a live object's manifest names.
//!
//! The API server stores every version identically, so the version is inferred from `managedFields`
//! and the last-applied annotation. Their times are unreliable: an apply that changes only the
//! version keeps its old time, and an edit can remove the newest entry. The claim therefore records
//! a version and the applies that it superseded, and only a later apply changes that version.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::managed_fields::CLIENT_SIDE_APPLY_MANAGER;
use crate::names::{LAST_APPLIED, recorded};
use crate::text::split_api_version;
use crate::{Digest, ManagedFieldsEntry, compute_digest};

const EDIT_MANAGER: &str = "kubectl-edit";
const REPLACE_MANAGER: &str = "kubectl-replace";

/// The CRD versions that an object's writers used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ManifestVersions {
    /// Newest first.
    #[serde(rename = "traces", skip_serializing_if = "Vec::is_empty")]
    applies: Vec<ApplyRecord>,
    #[serde(rename = "created", skip_serializing_if = "Option::is_none")]
    creation_version: Option<String>,
}

/// One write by a tool that sends whole manifests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct ApplyRecord {
    version: String,
    /// Distinguishes this apply from every other. Claims store it.
    #[serde(rename = "mark")]
    id: Digest,
    /// The manifest was exported from a cluster, so `version` is only the one it was read through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_export: bool,
}

impl ApplyRecord {
    fn new(entry: &ManagedFieldsEntry, version: &str, is_export: bool) -> Self {
        Self {
            version: version.to_owned(),
            id: compute_digest(&(&entry.manager, version, entry.time)),
            is_export: is_export || entry.owns_field_named(recorded::CLAIM),
        }
    }

    /// Returns `None` if `entry` is not from a tool that sends whole manifests, or is from a
    /// client-side apply, whose version is in the last-applied annotation.
    fn from_entry(entry: &ManagedFieldsEntry, has_claim: bool) -> Option<Self> {
        let version = entry.version();
        match entry.manager.as_str() {
            // Replacing with a manifest removes the claim annotation, and with an export keeps it.
            REPLACE_MANAGER => {
                Some(Self::new(entry, version, has_claim && may_be_preferred_version(version)))
            }
            CLIENT_SIDE_APPLY_MANAGER => None,
            _ => entry.is_manifest_applier().then(|| Self::new(entry, version, false)),
        }
    }

    /// `manifest` is the last-applied annotation, and `owner` the entry that owns it.
    fn from_last_applied(manifest: &str, owner: &ManagedFieldsEntry) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct TypeMeta {
            api_version: String,
        }
        let api_version = serde_json::from_str::<TypeMeta>(manifest).ok()?.api_version;
        let is_export = manifest.contains(recorded::CLAIM) || owner.manager == EDIT_MANAGER;
        Some(Self::new(owner, split_api_version(&api_version).1, is_export))
    }
}

impl ManifestVersions {
    /// The versions of a manifest that names `version` and has not been applied yet.
    pub fn from_file_version(version: &str) -> Self {
        let record = ApplyRecord::new(&ManagedFieldsEntry::default(), version, false);
        Self { applies: vec![record], creation_version: None }
    }

    pub(crate) fn from_apply_metadata(
        entries: &[ManagedFieldsEntry],
        last_applied: Option<&str>,
        has_claim: bool,
    ) -> Self {
        let spec_owners = entries
            .iter()
            .filter(|entry| entry.subresource.is_empty() && entry.owns_field_named("spec"));
        let client_side_apply = last_applied.and_then(|manifest| {
            let unknown_owner = ManagedFieldsEntry::default();
            let owner = entries.iter().find(|entry| entry.owns_field_named(LAST_APPLIED));
            let owner = owner.unwrap_or(&unknown_owner);
            Some((get_sort_time(owner), ApplyRecord::from_last_applied(manifest, owner)?))
        });
        let other_applies = spec_owners.clone().filter_map(|entry| {
            Some((get_sort_time(entry), ApplyRecord::from_entry(entry, has_claim)?))
        });
        let mut applies: Vec<_> = other_applies.chain(client_side_apply).collect();
        applies.sort_by_key(|(time, _)| Reverse(*time));
        let first_owner = spec_owners.min_by_key(|entry| get_sort_time(entry));
        Self {
            applies: applies.into_iter().map(|(_, record)| record).collect(),
            creation_version: first_owner.map(|entry| entry.version().to_owned()),
        }
    }

    /// Whether the object's metadata names no version at all.
    pub fn is_empty(&self) -> bool {
        self.applies.is_empty() && self.creation_version.is_none()
    }

    /// Lists the versions of the applied manifests, newest first, except exports and those in
    /// `superseded_applies`.
    pub fn list_applied_versions<'a>(
        &'a self,
        superseded_applies: &[Digest],
    ) -> impl Iterator<Item = &'a str> {
        self.applies
            .iter()
            .filter(|record| !record.is_export && !superseded_applies.contains(&record.id))
            .map(|record| record.version.as_str())
    }

    /// The version of the first write that set `spec`.
    pub fn creation_version(&self) -> Option<&str> {
        self.creation_version.as_deref()
    }

    /// Lists the ids of the applies that named none of `version_names`, the aliases of the version
    /// in use.
    pub fn list_superseded_applies(&self, version_names: &[&str]) -> Vec<Digest> {
        self.applies
            .iter()
            .filter(|record| !version_names.contains(&record.version.as_str()))
            .map(|record| record.id.clone())
            .collect()
    }
}

/// An entry without a time, from an apply that changed no value, counts as the newest.
fn get_sort_time(entry: &ManagedFieldsEntry) -> Timestamp {
    entry.time.unwrap_or(Timestamp::MAX)
}

/// `kubectl get` reads through `v<date>`, or through a preview if the kind has no other version.
fn may_be_preferred_version(version: &str) -> bool {
    version.bytes().skip(1).all(|byte| byte.is_ascii_digit()) || version.ends_with("preview")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn build_entry(manager: &str, operation: &str, version: &str, minute: u8) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": format!("g/{version}"),
               "time": format!("2027-01-01T00:{minute:02}:00Z"), "fieldsV1": {"f:spec": {}}})
    }

    fn with_annotation(mut entry: Value, annotation: &str) -> Value {
        entry["fieldsV1"][format!("f:{annotation}")] = json!({});
        entry
    }

    fn read_versions(
        entries: &[Value],
        last_applied: Option<Value>,
        has_claim: bool,
    ) -> ManifestVersions {
        let entries = Vec::from_iter(entries.iter().map(ManagedFieldsEntry::from_value));
        let last_applied = last_applied.map(|manifest| manifest.to_string());
        ManifestVersions::from_apply_metadata(&entries, last_applied.as_deref(), has_claim)
    }

    fn list_applied(versions: &ManifestVersions) -> Vec<&str> {
        versions.list_applied_versions(&[]).collect()
    }

    #[test]
    fn edit_is_not_recorded_as_an_apply() {
        let entries =
            [build_entry("helm", "Apply", "v1", 1), build_entry(EDIT_MANAGER, "Update", "v9", 2)];
        let versions = read_versions(&entries, None, true);
        assert_eq!(list_applied(&versions), ["v1"]);
        assert_eq!(versions.creation_version(), Some("v1"));
    }

    #[test]
    fn client_side_and_server_side_applies_are_sorted_newest_first() {
        let client_side = build_entry(CLIENT_SIDE_APPLY_MANAGER, "Update", "v2", 2);
        let client_side = with_annotation(client_side, LAST_APPLIED);
        for (minute, expected) in [(1, ["v2", "v1"]), (3, ["v1", "v2"])] {
            let entries = [build_entry("flux", "Apply", "v1", minute), client_side.clone()];
            let versions = read_versions(&entries, Some(json!({"apiVersion": "g/v2"})), true);
            assert_eq!(list_applied(&versions), expected);
        }
    }

    #[test]
    fn superseded_apply_is_ignored_until_its_manager_writes_again() {
        let old = build_entry("helm", "Update", "v1", 1);
        let new = build_entry("helm", "Update", "v2", 2);
        let superseded =
            read_versions(&[old.clone(), new], None, true).list_superseded_applies(&["v2"]);
        let only_old = read_versions(&[old], None, true);
        assert_eq!(only_old.list_applied_versions(&superseded).next(), None);
        let rolled_back = read_versions(&[build_entry("helm", "Update", "v1", 3)], None, true);
        assert_eq!(rolled_back.list_applied_versions(&superseded).next(), Some("v1"));
    }

    #[test]
    fn export_or_backup_names_no_version() {
        let export =
            json!({"apiVersion": "g/v9", "metadata": {"annotations": {recorded::CLAIM: "{}"}}});
        let restore = with_annotation(build_entry("velero", "Update", "v9", 1), LAST_APPLIED);
        let restore = with_annotation(restore, recorded::CLAIM);
        let replace = [build_entry(REPLACE_MANAGER, "Update", "v9", 1)];
        for versions in [
            read_versions(&[], Some(export), true),
            read_versions(&[restore], Some(json!({"apiVersion": "g/v1"})), true),
            read_versions(&replace, None, true),
        ] {
            assert_eq!(list_applied(&versions).len(), 0);
            assert_eq!(versions.list_superseded_applies(&["v2"]).len(), 1);
        }
        assert_eq!(list_applied(&read_versions(&replace, None, false)), ["v9"]);
    }
}
