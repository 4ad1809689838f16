//! The interface through which resolution reads other objects.

use std::sync::Arc;

use armature_api::{Collection, GroupKind, ObjectKey};

use crate::{Access, Selection, Target};

/// A source of targets and grants, such as a cluster's watches or a set of manifest files.
pub trait TargetLookup {
    /// Returns the `apiVersion` at which `kind` is served, or `None` if its CRD is not installed.
    fn get_api_version(&self, kind: &GroupKind) -> Option<&str>;

    /// Returns the target with `key`, or `None` if there is no such object.
    fn get_target(&self, key: &ObjectKey) -> Option<&Target>;

    /// Returns the names of the targets for which [`Selection::matches`] is true, in any order.
    fn list_matching_names(&self, selection: &Selection) -> Vec<Arc<str>>;

    /// Returns which objects in `to` the objects in `from` may reference.
    fn get_access(&self, from: &Collection, to: &Collection) -> Access;

    /// Returns the outgoing edges of `key` in the wait-for graph, in which cycles are detected. For
    /// a [ConfigMap or Secret entry](crate::build_config_entry_key), these are its blocked exporters.
    fn list_blockers(&self, _key: &ObjectKey) -> Vec<ObjectKey> {
        Vec::new()
    }
}
