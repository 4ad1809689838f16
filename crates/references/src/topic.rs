//! The units of change that dependents subscribe to.

use std::sync::Arc;

use armature_api::{GroupKind, ObjectKey};

use crate::Selection;

/// An input of resolution. When it changes, the objects subscribed to it are resolved again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// The [`TargetState`](crate::TargetState) of one target.
    Object(ObjectKey),
    /// The dependency cycles that contain an object.
    Cycles(ObjectKey),
    /// The set of targets that match a selector, and the state of each.
    Selection(Arc<Selection>),
    /// The ReferenceGrants between two namespaces.
    Grants {
        /// The namespace of the dependents.
        from: Arc<str>,
        /// The namespace of the targets and the grants.
        to: Arc<str>,
    },
    /// Whether the API server serves a kind.
    Kind(GroupKind),
}
