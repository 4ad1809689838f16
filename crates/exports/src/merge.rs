//! Merges one object's export into a ConfigMap or Secret that other objects may also export to.

use armature_api::status::Destination;
use armature_api::{Object, ObjectKey, OwnerReference, Problem, compute_digest, names};

use crate::destination::{DestinationObject, KeyOwnership, OwnedKeys, ValueDigests};
use crate::problem::{build_export_error, describe_key};
use crate::render::{RenderedExport, StringMap};

/// Names the owner of a key in a message, if that is not an exporting object.
const UNKNOWN_OWNER: &str = "someone else";

/// Computes the changes that one object makes to one destination.
pub struct DestinationWriter<'a> {
    /// The exporting object.
    pub object: &'a Object,
    /// The ConfigMap or Secret that it exports to.
    pub destination: &'a Destination,
    /// The object's status has a fingerprint of the destination's current UID, which proves that the
    /// object wrote to it.
    pub is_uid_verified: bool,
}

/// The result of [`DestinationWriter::merge_export`].
pub struct MergeResult {
    /// The destination's new content. `None` if it should not exist.
    pub desired: Option<DestinationObject>,
    /// Whether the object owns any key in `desired`.
    pub owns_keys: bool,
    /// Lists the keys, labels and annotations that another owner has.
    pub conflict: Option<Problem>,
}

impl DestinationWriter<'_> {
    /// Fails if `current` was not created by an export, or is a Secret whose type is not `Opaque`.
    pub fn check_writable(&self, current: &DestinationObject) -> Result<(), Problem> {
        let message = match &current.non_opaque_type {
            Some(secret_type) => format!(
                "it is of type {secret_type}, and exports go only into Opaque Secrets; name another"
            ),
            None if current.read_ownership().is_empty() && !self.has_written(current) => {
                "it exists and is not an export; name another, or delete it".to_owned()
            }
            None => return Ok(()),
        };
        Err(build_export_error(self.destination, message))
    }

    /// Returns the values in `current` of the keys that the object owns. `None` if it has no entry in
    /// the ownership record, or if one of the values is missing or not UTF-8.
    pub fn read_owned_data(&self, current: &DestinationObject) -> Option<StringMap> {
        let get_value = |key: &String| String::from_utf8(current.data.get(key)?.clone()).ok();
        let keys = current.read_ownership().remove(&self.object_key().to_path())?.keys;
        keys.into_iter().map(|key| get_value(&key).map(|value| (key, value))).collect()
    }

    /// Returns the other owners that have no ownerReference in `current`, and so may have been deleted.
    /// Owners in other namespaces are excluded: they remove their keys in their finalizer, and looking
    /// them up would reveal to someone who forged the record whether they exist.
    pub fn list_unconfirmed_owners(&self, current: &DestinationObject) -> Vec<ObjectKey> {
        let own_key = self.object_key();
        let has_owner_reference =
            |key: &ObjectKey| current.owner_references.iter().any(|owner| refers_to(owner, key));
        (current.read_ownership().into_keys())
            .filter_map(|path| ObjectKey::from_path(&path))
            .filter(|key| *key != own_key && key.namespace() == self.destination.namespace)
            .filter(|key| !has_owner_reference(key))
            .collect()
    }

    /// Replaces the object's part of `current` with `export`, and removes the parts of
    /// `deleted_owners`. An empty `export` removes the object's part.
    ///
    /// On a conflict the object adds no key but still removes its old ones, so that two objects can
    /// swap keys. With `has_secret_derived_keys`, the message does not name the conflicting keys.
    pub fn merge_export(
        &self,
        current: Option<&DestinationObject>,
        mut export: RenderedExport,
        deleted_owners: &[ObjectKey],
        has_secret_derived_keys: bool,
    ) -> MergeResult {
        let mut desired = current.cloned().unwrap_or_default();
        let mut ownership = desired.read_ownership();
        let own_path = self.object_key().to_path();
        let owned = ownership.remove(&own_path).or_else(|| self.adopt_aso_keys(&desired));
        if owned.is_none() && export.data.is_empty() {
            return MergeResult { desired: current.cloned(), owns_keys: false, conflict: None };
        }
        // If an edit removed the ownership record, any key with no other owner may be this object's.
        let is_record_lost = owned.is_none() && self.has_written(&desired);
        let owned = owned.unwrap_or_default();
        let orphaned: Vec<_> =
            deleted_owners.iter().filter_map(|key| ownership.remove(&key.to_path())).collect();
        for keys in orphaned.iter().chain([&owned]) {
            desired.remove_owned_keys(keys, &ownership);
        }

        let mut checker = ConflictChecker { ownership: &ownership, messages: Vec::new() };
        let protected = (!is_record_lost).then_some(&desired);
        checker.remove_conflicting_keys(
            &mut export.data,
            &desired,
            protected,
            has_secret_derived_keys,
        );
        checker.remove_conflicting_metadata(&mut export.labels, "label", |owned| &owned.labels);
        checker.remove_conflicting_metadata(&mut export.annotations, "annotation", |owned| {
            &owned.annotations
        });
        let conflict = checker.into_problem(self.destination);
        if conflict.is_some() {
            export.data.retain(|key, _| owned.keys.contains(key));
        }

        let owns_keys = !export.data.is_empty();
        self.set_owner_reference(&mut desired.owner_references, owns_keys);
        if owns_keys {
            ownership.insert(own_path, desired.insert_export(export));
        }
        desired.write_ownership(&ownership);
        let is_empty = desired.data.is_empty() && ownership.is_empty();
        MergeResult { desired: (!is_empty).then_some(desired), owns_keys, conflict }
    }

    fn object_key(&self) -> ObjectKey {
        ObjectKey::from_object(self.object)
    }

    fn is_same_namespace(&self) -> bool {
        self.destination.namespace == self.object.metadata.namespace
    }

    fn is_own_reference(&self, owner: &OwnerReference) -> bool {
        self.is_same_namespace() && refers_to(owner, &self.object_key())
    }

    fn has_written(&self, current: &DestinationObject) -> bool {
        self.is_uid_verified
            || current.owner_references.iter().any(|owner| self.is_own_reference(owner))
    }

    /// Returns all keys of `current` if ASO wrote it for this object. ASO marks a destination only
    /// with an ownerReference, and owns every key in it.
    fn adopt_aso_keys(&self, current: &DestinationObject) -> Option<OwnedKeys> {
        let is_from_aso = !self.is_uid_verified
            && !current.labels.contains_key(names::EXPORT_LABEL)
            && matches!(&current.owner_references[..], [owner] if self.is_own_reference(owner));
        is_from_aso.then(|| OwnedKeys {
            keys: current.data.keys().cloned().collect(),
            ..OwnedKeys::default()
        })
    }

    fn set_owner_reference(&self, owners: &mut Vec<OwnerReference>, is_owner: bool) {
        let desired = (is_owner && self.is_same_namespace()).then(|| OwnerReference {
            api_version: self.object.api_version.clone(),
            kind: self.object.kind.clone(),
            name: self.object.metadata.name.clone(),
            uid: self.object.metadata.uid.clone(),
            ..OwnerReference::default()
        });
        owners.retain(|owner| !self.is_own_reference(owner) || Some(owner) == desired.as_ref());
        owners.extend(desired.filter(|desired| !owners.contains(desired)));
    }
}

/// Removes the parts of an export that conflict with other owners, and collects a message for each.
struct ConflictChecker<'a> {
    /// Without the exporting object's own entry.
    ownership: &'a KeyOwnership,
    messages: Vec<String>,
}

impl ConflictChecker<'_> {
    /// Removes the keys of `data` that have another value in `current` and that another object
    /// owns, or that have another value in `protected`. Objects share a key while their values are
    /// equal, so that a renamed object takes over without a gap.
    fn remove_conflicting_keys(
        &mut self,
        data: &mut StringMap,
        current: &DestinationObject,
        protected: Option<&DestinationObject>,
        has_secret_derived_keys: bool,
    ) {
        data.retain(|key, value| {
            if current.data.get(key).is_some_and(|old| old == value.as_bytes()) {
                return true;
            }
            let protected_value = protected.and_then(|protected| protected.data.get(key));
            let owner = match self.ownership.iter().find(|(_, owned)| owned.keys.contains(key)) {
                Some((path, _)) => describe_owner(path),
                None if protected_value.is_some_and(|old| old != value.as_bytes()) => {
                    UNKNOWN_OWNER.to_owned()
                }
                None => return true,
            };
            let key = describe_key(key, has_secret_derived_keys);
            self.messages.push(format!("{key} belongs to {owner}"));
            false
        });
    }

    /// Removes the labels or annotations in `values` that another object owns with a different value.
    fn remove_conflicting_metadata(
        &mut self,
        values: &mut StringMap,
        metadata_kind: &str,
        get_digests: fn(&OwnedKeys) -> &ValueDigests,
    ) {
        values.retain(|name, value| {
            let owner = self.ownership.iter().find(|(_, owned)| {
                get_digests(owned).get(name).is_some_and(|digest| *digest != compute_digest(value))
            });
            let Some((path, _)) = owner else { return true };
            self.messages
                .push(format!("{metadata_kind} {name:?} belongs to {}", describe_owner(path)));
            false
        });
    }

    fn into_problem(self, destination: &Destination) -> Option<Problem> {
        (!self.messages.is_empty()).then(|| {
            let hint = "use another name, or another destination";
            build_export_error(destination, format_args!("{}; {hint}", self.messages.join(", ")))
        })
    }
}

/// Compares the group, kind and name, because a restore or a migration from ASO changes the UID and
/// the version.
fn refers_to(owner: &OwnerReference, key: &ObjectKey) -> bool {
    owner.api_version.split_once('/').is_some_and(|(group, _)| *group == *key.kind().group)
        && *owner.kind == *key.kind().kind
        && owner.name == key.name()
}

fn describe_owner(path: &str) -> String {
    ObjectKey::from_path(path).map_or_else(|| UNKNOWN_OWNER.to_owned(), |key| key.to_string())
}
