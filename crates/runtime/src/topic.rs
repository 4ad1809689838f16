//! The names of things that a reconcile can subscribe to.

use std::hash::Hash;

use armature_k8s_client::{ApiKind, ObjectKey};

use crate::local_hash::compute_local_hash;

/// Something that reconciles subscribe to, and that is published when it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    /// The kind of a watched object, so that a gap in its watch can publish all topics of that
    /// kind. It is 0 for other topics.
    kind_hash: u32,
    name_hash: u64,
}

impl Topic {
    /// Creates a controller's own topic. Start `name` with a literal that says what it identifies.
    pub fn new(name: impl Hash) -> Self {
        Self { kind_hash: 0, name_hash: compute_local_hash(name) }
    }

    /// Published when the kind's CRD is installed or deleted, and when its objects have been listed.
    pub fn for_kind(group: &str, kind: &str) -> Self {
        Self::new(("installed", group, kind))
    }

    /// Published by the metadata watch on `kind` when an object is created in `namespace`.
    pub(crate) fn for_additions(kind: &ApiKind, namespace: &str) -> Self {
        Self::for_object(kind, namespace, "")
    }

    /// Published by the metadata watch on `kind` when that object is created, changed or deleted.
    pub(crate) fn for_object(kind: &ApiKind, namespace: &str, name: &str) -> Self {
        let name_hash = compute_local_hash((kind, namespace, name));
        Self { kind_hash: compute_kind_hash(kind), name_hash }
    }

    /// [`Self::for_object`] for the object with that key.
    pub(crate) fn for_key(key: &ObjectKey) -> Self {
        Self::for_object(key.kind(), key.namespace(), key.name())
    }

    pub(crate) fn kind_hash(self) -> u32 {
        self.kind_hash
    }
}

/// Returns the [`Topic::kind_hash`] of the objects of `kind`, which is never 0.
pub(crate) fn compute_kind_hash(kind: &ApiKind) -> u32 {
    compute_local_hash(kind) as u32 | 1
}
