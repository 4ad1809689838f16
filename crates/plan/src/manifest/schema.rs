//! The schema of the body of a PUT, in ARM's own structure.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex, PoisonError};

use armature_catalog::{Node, Type, Version};

/// The fields that a PUT may contain, independent of how a manifest writes them. The root has no `name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BodySchema {
    /// An object with known properties. A discriminated union has those of all its variants.
    Object(BTreeMap<String, PropertySchema>),
    /// An object with arbitrary keys, whose values have this schema.
    Map(Box<BodySchema>),
    /// An array whose elements have this schema.
    List(Box<BodySchema>),
    /// A string, a number or a boolean.
    Scalar,
    /// Arbitrary JSON.
    Any,
    /// A value from a Secret. It is never compared, and its live value may be masked.
    Secret,
    /// An object whose values are all secrets, and whose keys are not.
    SecretMap,
}

/// One property of a [`BodySchema::Object`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertySchema {
    /// The schema of the property's value.
    pub schema: BodySchema,
    /// Whether a GET returns the property, which is so if the status schema has its ARM path.
    pub is_readable: bool,
    /// Whether it is a secret that can also be set, and read back, as plaintext.
    pub has_plaintext_alternative: bool,
}

impl BodySchema {
    /// Returns the cached schema of a kind that is typed in the catalog.
    ///
    /// Use [`from_resource`](Self::from_resource) if `version` may have an untyped body.
    pub fn from_version(version: &Version) -> &'static Self {
        // Keyed by the addresses of the types, which equivalent versions share and which are never freed.
        static CACHE: LazyLock<Mutex<HashMap<[usize; 2], &BodySchema>>> =
            LazyLock::new(Mutex::default);
        let key = [version.spec, version.status].map(|root| std::ptr::from_ref(root).addr());
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        cache.entry(key).or_insert_with(|| {
            let mut schema = Self::from_type(version.spec);
            schema.mark_readable(&Self::from_type(version.status));
            Box::leak(Box::new(schema))
        })
    }

    pub(crate) fn is_secret(&self) -> bool {
        matches!(self, Self::Secret | Self::SecretMap)
    }

    /// The schema of `userAssignedIdentities`: a map from id to an object with nothing writable.
    pub(super) fn new_identity_map() -> Self {
        Self::Map(Self::Object(BTreeMap::new()).into())
    }

    fn from_type(object_type: &Type) -> Self {
        let wrap_in_object = |schema, key: &&str| {
            let property =
                PropertySchema { schema, is_readable: false, has_plaintext_alternative: false };
            Self::Object(BTreeMap::from([((*key).to_owned(), property)]))
        };
        let mut object = Self::Object(BTreeMap::new());
        for field in object_type.fields.iter().filter(|field| field.is_in_arm_body()) {
            object.merge(field.arm_path.iter().rfold(Self::from_node(&field.node), wrap_in_object));
        }
        object
    }

    fn from_node(node: &Node) -> Self {
        match node {
            Node::Scalar(..) | Node::Reference { .. } | Node::FromConfig | Node::AzureName => {
                Self::Scalar
            }
            Node::Any | Node::Body | Node::Owner | Node::OperatorSpec => Self::Any,
            Node::List(element, _) => Self::List(Self::from_node(element).into()),
            Node::Map(value) => Self::Map(Self::from_node(value).into()),
            Node::Object(body) | Node::Variant { body, .. } => Self::from_type(body),
            Node::Secret => Self::Secret,
            Node::SecretMap => Self::SecretMap,
            Node::UserAssignedIdentities => Self::new_identity_map(),
        }
    }

    /// Merges the schema that another field or variant has at the same ARM path. If either is a
    /// secret, so is the result.
    fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Object(properties), Self::Object(other_properties)) => {
                for (key, other) in other_properties {
                    let Some(property) = properties.get_mut(&key) else {
                        properties.insert(key, other);
                        continue;
                    };
                    property.has_plaintext_alternative |= other.has_plaintext_alternative
                        || property.schema.is_secret() != other.schema.is_secret();
                    property.schema.merge(other.schema);
                }
            }
            (Self::List(child), Self::List(other)) | (Self::Map(child), Self::Map(other)) => {
                child.merge(*other);
            }
            (schema, other) if schema.is_secret() || *schema == other => {}
            (schema, other) if other.is_secret() => *schema = other,
            (schema, _) => *schema = Self::Any,
        }
    }

    /// Sets `is_readable` on each property that the schema `status` has too.
    fn mark_readable(&mut self, status: &Self) {
        match (self, status) {
            (Self::Object(properties), _) => {
                for (key, property) in properties {
                    let status_child = match status {
                        Self::Object(known) => known.get(key).map(|property| &property.schema),
                        Self::Map(value_schema) => Some(&**value_schema),
                        Self::Any => Some(status),
                        _ => None,
                    };
                    if let Some(status_child) = status_child {
                        property.is_readable = true;
                        property.schema.mark_readable(status_child);
                    }
                }
            }
            (Self::List(child), Self::List(status_child))
            | (Self::Map(child), Self::Map(status_child)) => child.mark_readable(status_child),
            (Self::List(child) | Self::Map(child), Self::Any) => child.mark_readable(status),
            _ => {}
        }
    }
}
