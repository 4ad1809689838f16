//! The schema of one field, during the traversal of a body.

use serde_json::{Map, Value};

use crate::manifest::{BodySchema, PropertySchema};

/// A [`BodySchema`] with the flags of the nearest [`PropertySchema`] above it.
#[derive(Clone, Copy)]
pub(super) struct FieldSchema<'a> {
    pub value: &'a BodySchema,
    pub is_readable: bool,
    pub has_plaintext_alternative: bool,
}

impl<'a> FieldSchema<'a> {
    pub fn new(value: &'a BodySchema) -> Self {
        Self { value, is_readable: true, has_plaintext_alternative: false }
    }

    /// The schema of the member `key`, or `None` if a PUT cannot contain it.
    pub fn member(self, key: &str) -> Option<Self> {
        match self.value {
            BodySchema::Object(properties) => {
                let PropertySchema { ref schema, is_readable, has_plaintext_alternative } =
                    *properties.get(key)?;
                Some(Self { value: schema, is_readable, has_plaintext_alternative })
            }
            BodySchema::Map(value) => Some(Self { value, ..self }),
            BodySchema::SecretMap => Some(Self { value: &BodySchema::Secret, ..self }),
            BodySchema::Any => Some(self),
            BodySchema::List(_) | BodySchema::Scalar | BodySchema::Secret => None,
        }
    }

    /// The schema of a list's elements. It is `Any` if this is not a list.
    pub fn element(self) -> Self {
        match self.value {
            BodySchema::List(value) => Self { value, ..self },
            _ => Self { value: &BodySchema::Any, ..self },
        }
    }

    pub fn is_secret(self) -> bool {
        self.value.is_secret()
    }

    /// Whether this is an object without writable properties, of which only the presence matters,
    /// such as an entry of `userAssignedIdentities`.
    pub fn is_presence_only(self) -> bool {
        matches!(self.value, BodySchema::Object(properties) if properties.is_empty())
    }

    /// Whether `value` sets this field. An empty list or map does not, because some providers need
    /// an unset collection to be sent as an empty one.
    pub fn is_set(self, value: &Value) -> bool {
        match (self.value, value) {
            (_, Value::Null) => false,
            (BodySchema::List(_), Value::Array(elements)) => !elements.is_empty(),
            (BodySchema::Map(_) | BodySchema::SecretMap, Value::Object(members)) => {
                !members.is_empty()
            }
            _ => true,
        }
    }

    /// Returns the part of `live` that may be sent back: no read-only field, and no secret, since
    /// its live value may be masked.
    pub fn extract_writable(self, live: &Value) -> Option<Value> {
        match live {
            Value::Null => None,
            _ if self.is_secret() && !self.has_plaintext_alternative => None,
            Value::Object(members) => {
                let writable: Map<_, _> = (members.iter())
                    .filter_map(|(key, value)| {
                        let key = self.canonicalize_key(key);
                        Some((key.to_owned(), self.member(key)?.extract_writable(value)?))
                    })
                    .collect();
                let may_be_empty = members.is_empty() || self.is_presence_only();
                (may_be_empty || !writable.is_empty()).then_some(writable.into())
            }
            Value::Array(elements) => Some(
                elements
                    .iter()
                    .filter_map(|value| self.element().extract_writable(value))
                    .collect(),
            ),
            scalar => Some(scalar.clone()),
        }
    }

    /// Returns `key`, as Azure returned it, in the letter case that the schema uses.
    pub fn canonicalize_key<'key>(self, key: &'key str) -> &'key str
    where
        'a: 'key,
    {
        match self.value {
            BodySchema::Object(properties) if !properties.contains_key(key) => properties
                .keys()
                .find(|known| known.eq_ignore_ascii_case(key))
                .map_or(key, String::as_str),
            _ => key,
        }
    }
}
