//! Infers the schema of an untyped body from its spec and from the writable fields of the live resource.
//!
//! At a declared path the schema never depends on the live resource, so the body's digest does not either.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use armature_catalog::property_metadata::{PropertyMetadata, is_envelope_key, is_secret_like_key};
use armature_catalog::untyped_body::find_marker;
use armature_catalog::{Node, Version};
use serde_json::Value;

use super::syntax::{BODY_FIELD, is_secret_marker};
use crate::json::{get_elements, iter_members};
use crate::manifest::schema::{BodySchema, PropertySchema};
use crate::secret_detection::count_masked_values;

impl BodySchema {
    /// Returns the schema of one resource: the catalog's, or for an untyped body one that is
    /// inferred from `spec` and `live`.
    pub fn from_resource(
        version: &Version,
        spec: &Value,
        live: Option<&Value>,
    ) -> Cow<'static, Self> {
        let Some(untyped_body) = version.untyped_body else {
            return Cow::Borrowed(Self::from_version(version));
        };
        let samples = Samples { declared: vec![&spec[BODY_FIELD]], live: Vec::from_iter(live) };
        Cow::Owned(samples.infer_object(untyped_body.metadata, true))
    }
}

/// The values at one path. Azure reorders lists, so all elements of a list share one schema, and a
/// path below a list has several values.
#[derive(Default)]
struct Samples<'a> {
    declared: Vec<&'a Value>,
    live: Vec<&'a Value>,
}

impl<'a> Samples<'a> {
    fn infer_schema(self, key: &str, metadata: PropertyMetadata) -> BodySchema {
        let has_marker = |is_match: fn(Node) -> bool| {
            self.declared
                .iter()
                .filter_map(|value| find_marker(value))
                .any(|(_, node, _)| is_match(node))
        };
        let is_undeclared_secret =
            || self.declared.is_empty() && self.live.iter().any(|live| is_hidden_secret(key, live));
        let declares_secret = || self.declared.iter().any(|value| contains_secret_marker(value));
        let values = if self.declared.is_empty() { &self.live } else { &self.declared };
        let has_object =
            values.iter().any(|value| value.is_object() && find_marker(value).is_none());
        let has_list = values.iter().any(|value| value.is_array());

        if has_marker(|node| matches!(node, Node::Secret)) {
            BodySchema::Secret
        } else if has_marker(|node| matches!(node, Node::SecretMap))
            || metadata.is_secret() && has_object
        {
            BodySchema::SecretMap
        } else if metadata.is_secret() || is_undeclared_secret() {
            BodySchema::Secret
        } else if has_marker(|node| matches!(node, Node::UserAssignedIdentities))
            || key == "userAssignedIdentities" && !declares_secret()
        {
            BodySchema::new_identity_map()
        } else if has_object && has_list {
            let has_secret = values.iter().any(|value| contains_secret_marker(value));
            if has_secret { BodySchema::Secret } else { BodySchema::Any }
        } else if has_object {
            self.infer_object(metadata, false)
        } else if has_list {
            self.infer_list(metadata)
        } else {
            BodySchema::Scalar
        }
    }

    fn infer_list(self, metadata: PropertyMetadata) -> BodySchema {
        let elements = Samples {
            declared: self.declared.into_iter().flat_map(get_elements).collect(),
            live: self.live.into_iter().flat_map(get_elements).collect(),
        };
        // An element's name or value is part of the paths in status, so a list in which either is a
        // secret is treated as one secret.
        let has_secret_identity =
            |element: &&Value| is_secret_marker(element) || is_secret_marker(&element["name"]);
        if elements.declared.iter().any(has_secret_identity) {
            return BodySchema::Secret;
        }
        BodySchema::List(elements.infer_schema("", metadata).into())
    }

    fn infer_object(self, metadata: PropertyMetadata, is_root: bool) -> BodySchema {
        let infer_property = |(key, samples): (&str, Samples)| {
            let metadata = metadata.get_member(key);
            let is_read_only = metadata.is_read_only()
                || is_root && is_envelope_key(key)
                || ["provisioningState", "etag"].contains(&key);
            if is_read_only && samples.declared.is_empty() {
                return None;
            }
            let schema = samples.infer_schema(key, metadata);
            let is_readable = !metadata.is_write_only() && !schema.is_secret();
            let property = PropertySchema { schema, is_readable, has_plaintext_alternative: false };
            Some((key.to_owned(), property))
        };
        let members = self.group_members(metadata);
        BodySchema::Object(members.into_iter().filter_map(infer_property).collect())
    }

    /// Groups the members of the sampled objects by key. A live key takes the declared letter case.
    fn group_members(self, metadata: PropertyMetadata) -> BTreeMap<&'a str, Samples<'a>> {
        let flatten_members = |values: Vec<&'a Value>| {
            values.into_iter().filter(|value| find_marker(value).is_none()).flat_map(iter_members)
        };
        let mut members = BTreeMap::<&str, Samples>::new();
        for (key, value) in flatten_members(self.declared) {
            members.entry(key).or_default().declared.push(value);
        }
        let mut canonical_keys: HashMap<_, _> =
            members.keys().map(|key| (key.to_lowercase(), *key)).collect();
        let mut canonicalize_key =
            |key: &'a str| *canonical_keys.entry(key.to_lowercase()).or_insert(key);
        for (key, value) in flatten_members(self.live) {
            members.entry(canonicalize_key(key)).or_default().live.push(value);
        }
        // Azure may have these secrets without returning them.
        for key in metadata.list_writable_secrets() {
            members.entry(canonicalize_key(key)).or_default();
        }
        members
    }
}

/// Whether `live`, the member `key`, looks like a secret that Azure has masked or blanked.
fn is_hidden_secret(key: &str, live: &Value) -> bool {
    match live {
        Value::Null => is_secret_like_key(key),
        Value::String(text) => {
            count_masked_values(live) > 0 || text.is_empty() && is_secret_like_key(key)
        }
        _ => false,
    }
}

fn contains_secret_marker(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(contains_secret_marker),
        Value::Object(members) => {
            is_secret_marker(value) || members.values().any(contains_secret_marker)
        }
        _ => false,
    }
}
