//! Rewrites the parts of metadata that name a version that is about to be removed.

use std::collections::{HashMap, HashSet};

use armature_api::text::split_api_version;
use armature_api::{ManagedFieldsEntry, Object};
use serde_json::Value;

use crate::crd::MigrationPhase;
use crate::json::{get_items, get_str, set_path};

/// The objects that are being migrated, as owners of others.
#[derive(Default)]
pub struct OwnerVersions {
    /// By group and kind.
    versions: HashMap<(String, String), ServedVersions>,
    uids: HashSet<String>,
}

struct ServedVersions {
    served: Vec<String>,
    fallback: String,
}

impl OwnerVersions {
    /// Adds a kind that is going to serve only `served`, which includes `fallback`.
    pub fn add_kind(
        &mut self,
        crd: &Value,
        served: Vec<String>,
        fallback: &str,
        objects: &[Value],
    ) {
        let (group, kind) =
            (get_str(&crd["spec"]["group"]), get_str(&crd["spec"]["names"]["kind"]));
        let versions = ServedVersions { served, fallback: fallback.to_owned() };
        self.versions.insert((group.to_owned(), kind.to_owned()), versions);
        self.uids
            .extend(objects.iter().map(|object| get_str(&object["metadata"]["uid"]).to_owned()));
    }

    /// Returns the object's ownerReferences, if one of them has to change.
    ///
    /// The garbage collector stalls at a version that is not served, or takes the 404 for a deleted
    /// owner. A reference to a deleted owner is dropped, since correcting it would get the object
    /// collected.
    pub fn rewrite_owner_references(&self, metadata: &Value) -> Option<Vec<Value>> {
        let rewrite = |reference: &Value| {
            let mut reference = reference.clone();
            let api_version = get_str(&reference["apiVersion"]).to_owned();
            let (group, version) = split_api_version(&api_version);
            let kind = (group.to_owned(), get_str(&reference["kind"]).to_owned());
            let is_unserved =
                |versions: &&ServedVersions| !versions.served.iter().any(|name| name == version);
            if let Some(versions) = self.versions.get(&kind).filter(is_unserved) {
                self.uids.get(get_str(&reference["uid"]))?;
                set_path(&mut reference, &["apiVersion"], format!("{group}/{}", versions.fallback));
            }
            Some(reference)
        };
        let before = get_items(&metadata["ownerReferences"]);
        Some(before.iter().filter_map(rewrite).collect::<Vec<_>>()).filter(|after| after != before)
    }
}

fn is_migration_entry(entry: &Value) -> bool {
    MigrationPhase::is_version(ManagedFieldsEntry::from_value(entry).version())
}

/// Sets `api_version` on each field manager whose version will not be served, which would break
/// server-side apply.
pub(crate) fn rewrite_manager_versions(
    object: &mut Value,
    is_served: impl Fn(&str) -> bool,
    api_version: &str,
) {
    let entries = object.pointer_mut("/metadata/managedFields").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten() {
        if !is_served(ManagedFieldsEntry::from_value(entry).version()) && !is_migration_entry(entry)
        {
            set_path(entry, &["apiVersion"], api_version);
        }
    }
}

/// The object without the field managers that the migration's own writes have left, if it has any.
pub fn remove_migration_managers(object: &Value) -> Option<Value> {
    let entries = get_items(&object["metadata"]["managedFields"]).iter();
    let (migration_entries, mut kept): (Vec<_>, Vec<_>) =
        entries.cloned().partition(is_migration_entry);
    migration_entries.first()?;
    // An empty list means "leave them", and one empty entry "clear them".
    if kept.is_empty() {
        kept.push(serde_json::json!({}));
    }
    let mut object = object.clone();
    set_path(&mut object, &["metadata", "managedFields"], kept);
    Some(object)
}

/// Replaces the finalizer `from` with `to`, or removes it. No finalizer can be added during a
/// deletion.
pub(crate) fn replace_finalizer(raw: &mut Value, object: &Object, from: &str, to: Option<&str>) {
    if object.has_finalizer(from) && !(object.is_deleting() && to.is_some()) {
        let others = object.metadata.finalizers.iter().map(String::as_str);
        let others = others.filter(|name| *name != from && Some(*name) != to);
        set_path(raw, &["metadata", "finalizers"], Value::from_iter(others.chain(to)));
    }
}

/// The object as the controllers see it.
pub(crate) fn parse_object(raw: &Value) -> Result<Object, String> {
    let object = serde_json::from_str(&raw.to_string());
    let mut object: Object = object.map_err(|error| format!("it cannot be read: {error}"))?;
    object.strip_apply_metadata();
    Ok(object)
}
