//! Lists the fields that a write changes, with secrets masked so that the list can be displayed.

use armature_api::FieldPath;
use armature_api::status::LastApplied;
use serde_json::Value;

use super::body_path::BodyPath;
use super::compare::are_scalars_equivalent;
use super::declared::{Declaration, DeclaredPaths};
use super::field_schema::FieldSchema;
use super::rules::DiffRules;
use crate::json::{get_elements, get_member, has_member, iter_members};
use crate::manifest::BodySchema;
use crate::secret_detection::{get_effective_name, is_likely_secret};

/// The placeholder that is displayed instead of a secret.
pub const SECRET_MASK: &str = "<secret>";

/// One field that a write changes. Neither value contains a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The field's ARM path.
    pub path: FieldPath,
    /// The live value, or null if the field is added.
    pub before: Value,
    /// The value that is sent, or null if the field is removed.
    pub after: Value,
}

/// What Azure does with the fields that a body omits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OmittedFields {
    /// They keep their values, as with a PATCH.
    Kept,
    /// They are removed or reset to their defaults, as with a PUT.
    Cleared,
}

impl DiffRules<'_> {
    /// Returns the non-secret fields at which the request's `body` differs from `live`.
    ///
    /// `desired` is the part of `body` that comes from the spec, whose values need no heuristic masking.
    pub fn list_changes(
        &self,
        body: &Value,
        desired: &Value,
        live: &Value,
        last_applied: Option<&LastApplied>,
        omitted_fields: OmittedFields,
    ) -> Vec<Change> {
        let mut collector = ChangeCollector {
            rules: *self,
            previous_paths: DeclaredPaths::from_record(last_applied),
            desired,
            omitted_fields,
            changes: Vec::new(),
        };
        collector.visit_value(self.root_schema(), &BodyPath::Root, body, live);
        collector.changes
    }

    /// Returns `body` with [`SECRET_MASK`] for each secret, and for each likely secret that is not
    /// from `desired`.
    pub fn mask_secrets(&self, body: &Value, desired: &Value) -> Value {
        mask_value(Some(self.root_schema()), "", body, desired)
    }

    /// Returns the paths of the secrets in `desired` whose change requires a write.
    pub fn list_secret_paths(&self, desired: &Value) -> Vec<String> {
        Declaration::new(*self, desired).secret_paths().map(str::to_owned).collect()
    }
}

/// Masks the secrets in `value`, the field `name`. `desired` is the spec's value at the same path.
fn mask_value(schema: Option<FieldSchema>, name: &str, value: &Value, desired: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        _ if schema.is_some_and(|schema| *schema.value == BodySchema::Secret) => SECRET_MASK.into(),
        Value::Object(members) => (members.iter())
            .map(|(key, member)| {
                let schema = schema.and_then(|schema| schema.member(key));
                let name = get_effective_name(value, key);
                (key.clone(), mask_value(schema, name, member, get_member(desired, key)))
            })
            .collect(),
        _ if schema.is_some_and(FieldSchema::is_secret) => SECRET_MASK.into(),
        Value::Array(elements) => (elements.iter().enumerate())
            .map(|(index, element)| {
                mask_value(schema.map(FieldSchema::element), name, element, &desired[index])
            })
            .collect(),
        _ if value != desired && is_likely_secret(name, value) => SECRET_MASK.into(),
        _ => value.clone(),
    }
}

struct ChangeCollector<'a> {
    rules: DiffRules<'a>,
    /// The paths that the last write declared.
    previous_paths: DeclaredPaths,
    desired: &'a Value,
    omitted_fields: OmittedFields,
    changes: Vec<Change>,
}

impl ChangeCollector<'_> {
    fn add_change(&mut self, schema: FieldSchema, path: &BodyPath, before: &Value, after: &Value) {
        // In a list of `{name, value}` pairs, the name says whether the value is a secret.
        let name = match path {
            BodyPath::Member {
                parent: BodyPath::Element { name: Some(name), .. },
                key: "value",
            } => name,
            _ => path.key().unwrap_or_default(),
        };
        let path = path.to_field_path();
        let before = schema.extract_writable(before).unwrap_or_default();
        // Every new value comes from the spec, but `after` may also contain live values that are kept.
        let desired = path.find_value(self.desired).unwrap_or(after);
        let after = mask_value(Some(schema), name, after, desired);
        let before = mask_value(Some(schema), name, &before, &Value::Null);
        self.changes.push(Change { path, before, after });
    }

    fn visit_value(&mut self, schema: FieldSchema, path: &BodyPath, body: &Value, live: &Value) {
        let is_unreadable =
            live.is_null() && (!schema.is_readable || path.key() == Some("location"));
        if schema.is_secret() || is_unreadable || self.rules.is_ignored(path) {
            return;
        }
        let is_live_set = || schema.extract_writable(live).is_some_and(|live| schema.is_set(&live));
        match body {
            Value::Null if !is_live_set() => {}
            Value::Object(members)
                if members.is_empty() && live.is_null() && schema.is_presence_only() =>
            {
                self.add_change(schema, path, live, body);
            }
            Value::Object(_) => self.visit_object(schema, path, body, live),
            Value::Array(elements) => self.visit_list(schema.element(), path, elements, live),
            _ if !body.is_null() && are_scalars_equivalent(path, body, live) => {}
            _ => self.add_change(schema, path, live, body),
        }
    }

    fn visit_object(&mut self, schema: FieldSchema, path: &BodyPath, body: &Value, live: &Value) {
        for (key, value) in iter_members(body) {
            if let Some(member_schema) = schema.member(key) {
                self.visit_value(member_schema, &path.member(key), value, get_member(live, key));
            }
        }
        if self.omitted_fields == OmittedFields::Kept {
            return;
        }
        for (key, live_value) in iter_members(live) {
            let key = schema.canonicalize_key(key);
            let Some(member_schema) = schema.member(key).filter(|_| !has_member(body, key)) else {
                continue;
            };
            let path = path.member(key);
            // Azure applies its defaults again, so only a value that a client has set is lost.
            let is_set_by_client = self.previous_paths.contains(&path)
                || path.is_tag()
                || matches!(schema.value, BodySchema::Map(_));
            if live_value.is_object() && !member_schema.is_presence_only() {
                self.visit_object(member_schema, &path, &Value::Null, live_value);
            } else if is_set_by_client {
                self.visit_value(member_schema, &path, &Value::Null, live_value);
            }
        }
    }

    fn visit_list(
        &mut self,
        element_schema: FieldSchema,
        path: &BodyPath,
        elements: &[Value],
        live: &Value,
    ) {
        let list_match =
            self.rules.match_elements(element_schema, path, elements, get_elements(live));
        for (index, element) in elements.iter().enumerate() {
            let path = path.element(index, element);
            match list_match.matched_elements[index] {
                Some(matched) => self.visit_value(element_schema, &path, element, matched),
                None if self.rules.is_ignored(&path) => {}
                None => self.add_change(element_schema, &path, &Value::Null, element),
            }
        }
        let keeps_omitted_children = (self.rules.find_embedded_list(path))
            .is_some_and(|list| !list.resend || self.omitted_fields == OmittedFields::Kept);
        if keeps_omitted_children {
            return;
        }
        for (index, element) in list_match.unmatched_live {
            let path = path.element(index, element);
            if !self.rules.is_ignored(&path) {
                self.add_change(element_schema, &path, element, &Value::Null);
            }
        }
    }
}
