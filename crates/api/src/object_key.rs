//! Identifiers of kinds, collections and objects, all cheap to clone.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::Object;

/// The longest name that Kubernetes accepts for an object.
const MAX_NAME_BYTES: usize = 253;

/// Identifies a kind in an [`ObjectKey`]. A client's implementation also carries what it needs to
/// build a URL.
pub trait KindName {
    /// The API group. It is empty for the core group.
    fn group_name(&self) -> &str;

    /// The kind, such as `StorageAccount`.
    fn kind_name(&self) -> &str;
}

/// A kind without a version. Its serialized form is an input of stored digests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct GroupKind {
    /// The API group. It is empty for the core group.
    pub group: Arc<str>,
    /// The kind, such as `StorageAccount`.
    pub kind: Arc<str>,
}

impl GroupKind {
    /// Creates the identifier of `kind` in the API group `group`.
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }
}

impl KindName for GroupKind {
    fn group_name(&self) -> &str {
        &self.group
    }

    fn kind_name(&self) -> &str {
        &self.kind
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &*self.group {
            "" => formatter.write_str(&self.kind),
            group => write!(formatter, "{group}/{}", self.kind),
        }
    }
}

/// The objects of one kind in one namespace. Its serialized form is an input of stored digests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Collection<K = GroupKind> {
    /// The kind of every object in the collection.
    pub kind: K,
    /// Empty for a cluster-scoped kind.
    pub namespace: Arc<str>,
}

impl Collection {
    /// Creates the collection of `group`/`kind` in `namespace`.
    pub fn new(group: &str, kind: &str, namespace: &str) -> Self {
        Self { kind: GroupKind::new(group, kind), namespace: namespace.into() }
    }

    /// Returns the collection that contains `object`.
    pub fn from_object(object: &Object) -> Self {
        Self::new(object.group(), &object.kind, &object.metadata.namespace)
    }
}

impl<K: Clone> Collection<K> {
    /// Returns the key of the object called `name` in this collection.
    pub fn to_key(&self, name: &str) -> ObjectKey<K> {
        ObjectKey::from_parts(self.clone(), name.into())
    }
}

/// An object's kind, namespace and name. It is one pointer, because caches and queues hold many.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectKey<K = GroupKind>(Arc<KeyParts<K>>);

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct KeyParts<K> {
    collection: Collection<K>,
    name: Arc<str>,
}

impl<K> ObjectKey<K> {
    /// Creates a key. `namespace` is empty for a cluster-scoped kind.
    pub fn new(kind: K, namespace: &str, name: &str) -> Self {
        Self::from_parts(Collection { kind, namespace: namespace.into() }, name.into())
    }

    fn from_parts(collection: Collection<K>, name: Arc<str>) -> Self {
        Self(Arc::new(KeyParts { collection, name }))
    }

    /// The object's kind and namespace.
    pub fn collection(&self) -> &Collection<K> {
        &self.0.collection
    }

    /// The object's kind.
    pub fn kind(&self) -> &K {
        &self.0.collection.kind
    }

    /// The object's namespace. It is empty for a cluster-scoped kind.
    pub fn namespace(&self) -> &str {
        &self.0.collection.namespace
    }

    /// The object's `metadata.name`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name, for a caller that keeps it without copying the text.
    pub fn shared_name(&self) -> &Arc<str> {
        &self.0.name
    }

    /// False for a name or namespace that no object can have and that could alter a request's URL.
    pub fn is_addressable(&self) -> bool {
        let is_unsafe = |name: &str| {
            matches!(name, "." | "..") || name.contains(['/', '%']) || name.len() > MAX_NAME_BYTES
        };
        !self.name().is_empty() && !is_unsafe(self.name()) && !is_unsafe(self.namespace())
    }
}

impl<K: KindName> ObjectKey<K> {
    /// Returns `group/kind/namespace/name`, as status stores it. No part can contain a slash.
    pub fn to_path(&self) -> String {
        let kind = self.kind();
        [kind.group_name(), kind.kind_name(), self.namespace(), self.name()].join("/")
    }

    /// Returns the key of the same object with only the group and name of its kind.
    pub fn to_unversioned(&self) -> ObjectKey {
        let kind = GroupKind::new(self.kind().group_name(), self.kind().kind_name());
        let collection = Collection { kind, namespace: Arc::clone(&self.collection().namespace) };
        ObjectKey::from_parts(collection, Arc::clone(self.shared_name()))
    }
}

impl ObjectKey {
    /// Returns the key of `object`.
    pub fn from_object(object: &Object) -> Self {
        Self::from_parts(Collection::from_object(object), object.metadata.name.as_str().into())
    }

    /// Parses the result of [`ObjectKey::to_path`]. Returns `None` if `path` has too few parts.
    pub fn from_path(path: &str) -> Option<Self> {
        let mut parts = path.splitn(4, '/');
        Some(Self::new(GroupKind::new(parts.next()?, parts.next()?), parts.next()?, parts.next()?))
    }
}

impl<K: KindName> fmt::Display for ObjectKey<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name) = (self.kind().kind_name(), self.name());
        match self.namespace() {
            "" => write!(formatter, "{kind} {name}"),
            namespace => write!(formatter, "{kind} {namespace}/{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_round_trips_through_its_path() {
        let key = Collection::new("", "Secret", "team").to_key("login");
        assert_eq!(key.to_path(), "/Secret/team/login");
        assert_eq!(key.to_string(), "Secret team/login");
        assert_eq!(ObjectKey::from_path(&key.to_path()), Some(key));
    }

    #[test]
    fn collection_serialization_is_stable() {
        let json = serde_json::to_string(&Collection::new("g", "K", "n")).unwrap();
        assert_eq!(json, r#"{"kind":{"group":"g","kind":"K"},"namespace":"n"}"#);
    }
}
