//! Builds the body of a PUT from a spec.

use std::collections::BTreeMap;

use armature_api::{Problem, Reason};
use armature_catalog::untyped_body::find_marker;
use armature_catalog::{Field, Node, Type, Version, WhenAbsent, get_literal_reference};
use serde_json::{Map, Value, json};

use super::spec_path::SpecPath;
use super::validate::validate_spec;
use crate::json::{get_elements, iter_members};

/// Provides the values that a spec takes from other objects.
pub trait InputSource {
    /// Returns the entry of `Resolved::values` for a `path` below `spec`: a string, a list of ids for
    /// a selector in a list, or null to omit the field or the element.
    fn get_resolved_value(&self, path: &str) -> Option<&Value>;

    /// Returns the value of `key` in the Secret `name`.
    fn read_secret_key(&self, name: &str, key: &str) -> Result<String, Problem>;

    /// Returns every key and value of the Secret `name`.
    fn read_secret_map(&self, name: &str) -> Result<BTreeMap<String, String>, Problem>;
}

/// Builds the complete body of the resource `name`, secrets included.
///
/// Fails if `spec` is invalid or an input is missing, so that a partial body is never sent.
pub fn build_arm_body(
    version: &Version,
    spec: &Value,
    name: &str,
    inputs: &impl InputSource,
) -> Result<Value, Problem> {
    if let Some(problem) = Problem::combine(validate_spec(version, spec)) {
        return Err(problem);
    }
    let builder = BodyBuilder { inputs };
    let mut body = builder.build_object(&SpecPath::Root, version.spec, spec)?.unwrap_or_default();
    body.insert("name".to_owned(), name.into());
    Ok(body.into())
}

/// `Ok(None)` if the value is omitted, because an optional reference has no target.
type BuildResult<T = Value> = Result<Option<T>, Problem>;

/// Converts a spec that has been validated.
struct BodyBuilder<'a> {
    inputs: &'a dyn InputSource,
}

impl BodyBuilder<'_> {
    fn build_object(
        &self,
        path: &SpecPath,
        object_type: &Type,
        spec: &Value,
    ) -> BuildResult<Map<String, Value>> {
        let is_variant = |field: &Field| matches!(field.node, Node::Variant { .. });
        let mut arm_object = Map::new();
        let mut has_omitted_field = false;
        let mut has_variant = false;
        for (name, value) in iter_members(spec) {
            let Some(field) = object_type.find_field(name).filter(|field| is_sent(field, spec))
            else {
                continue;
            };
            has_variant |= is_variant(field);
            match self.build_value(&path.with_key(name), &field.node, value)? {
                None => has_omitted_field = true,
                Some(value) if is_empty_collection(&field.node, &value) => {}
                Some(value) => insert_at_path(&mut arm_object, field.arm_path, value),
            }
        }
        if object_type.discriminator.is_some() && !has_variant {
            let variants = object_type.fields.iter().filter(|field| is_variant(field));
            let names: Vec<_> = variants.map(|field| field.name).collect();
            return Err(Problem::invalid(path, format_args!("set one of {}", names.join(", "))));
        }
        // Azure rejects `subnet: {}`, so an object is omitted if its only reference is.
        if has_omitted_field && arm_object.is_empty() {
            return Ok(None);
        }
        for field in object_type.fields {
            insert_absent_value(&mut arm_object, field);
        }
        Ok(Some(arm_object))
    }

    fn build_value(&self, path: &SpecPath, node: &Node, value: &Value) -> BuildResult {
        let get_string = |key: &str| value[key].as_str().unwrap_or_default();
        let add_path =
            |problem: Problem| Problem { message: format!("{path}: {problem}"), ..problem };
        match node {
            Node::Scalar(..) | Node::Any => Ok(Some(value.clone())),
            Node::Object(body) | Node::Variant { body, .. } => {
                Ok(self.build_object(path, body, value)?.map(Value::Object))
            }
            Node::List(element_node, _) => self.build_list(path, element_node, value).map(Some),
            Node::Map(value_node) => self.build_map(path, value_node, value).map(Some),
            Node::UserAssignedIdentities => self.build_identities(path, value).map(Some),
            Node::Reference { .. } => match get_literal_reference(value) {
                Some(literal) => Ok(Some(literal.into())),
                None => self.get_resolved_string(path, Reason::ReferenceNotFound),
            },
            Node::FromConfig => self.get_resolved_string(path, Reason::ConfigMapNotFound),
            Node::Secret => {
                let secret = self.inputs.read_secret_key(get_string("name"), get_string("key"));
                Ok(Some(secret.map_err(add_path)?.into()))
            }
            Node::SecretMap => {
                let secrets = self.inputs.read_secret_map(get_string("name"));
                Ok(Some(json!(secrets.map_err(add_path)?)))
            }
            Node::Body => self.build_untyped(path, value),
            Node::AzureName | Node::Owner | Node::OperatorSpec => Ok(None),
        }
    }

    fn build_list(
        &self,
        path: &SpecPath,
        element_node: &Node,
        value: &Value,
    ) -> Result<Value, Problem> {
        let mut list = Vec::new();
        for (index, element) in get_elements(value).iter().enumerate() {
            let path = path.with_index(index);
            match element_node {
                Node::Reference { .. } => {
                    list.extend(self.resolve_ids(&path, element)?.map(Value::from));
                }
                // The element is repeated for each id to which its reference resolves.
                Node::Object(body)
                    if !element["reference"].is_null()
                        && body.find_field("reference").is_some_and(Field::is_self_reference) =>
                {
                    let mut resolved_element = element.clone();
                    for id in
                        self.resolve_ids(&path.with_key("reference"), &element["reference"])?
                    {
                        resolved_element["reference"] = json!({"armId": id});
                        list.extend(self.build_value(&path, element_node, &resolved_element)?);
                    }
                }
                _ => list.extend(self.build_value(&path, element_node, element)?),
            }
        }
        Ok(list.into())
    }

    fn build_map(
        &self,
        path: &SpecPath,
        value_node: &Node,
        value: &Value,
    ) -> Result<Value, Problem> {
        let mut map = Map::new();
        for (key, member) in iter_members(value).filter(|(_, member)| !member.is_null()) {
            if let Some(built) = self.build_value(&path.with_key(key), value_node, member)? {
                map.insert(key.clone(), built);
            }
        }
        Ok(map.into())
    }

    /// Converts a list of references to ARM's map from identity id to an empty object.
    fn build_identities(&self, path: &SpecPath, value: &Value) -> Result<Value, Problem> {
        let mut identities = Map::new();
        for (index, entry) in get_elements(value).iter().enumerate() {
            let path = path.with_index(index);
            for id in self.resolve_ids(&path.with_key("reference"), &entry["reference"])? {
                identities.insert(id.to_owned(), json!({}));
            }
        }
        Ok(identities.into())
    }

    /// Replaces the markers in an untyped body. All else is kept, nulls and empty collections included.
    fn build_untyped(&self, path: &SpecPath, value: &Value) -> BuildResult {
        if let Some((key, node, argument)) = find_marker(value) {
            return self.build_value(&path.with_key(key), &node, argument);
        }
        Ok(match value {
            Value::Array(elements) => {
                let mut list = Vec::new();
                for (index, element) in elements.iter().enumerate() {
                    let path = path.with_index(index);
                    match find_marker(element) {
                        Some((key, Node::Reference { .. }, reference)) => {
                            let ids = self.resolve_ids(&path.with_key(key), reference)?;
                            list.extend(ids.map(Value::from));
                        }
                        _ => list.extend(self.build_untyped(&path, element)?),
                    }
                }
                Some(list.into())
            }
            Value::Object(members) => {
                let mut object = Map::new();
                for (key, member) in members {
                    if let Some(built) = self.build_untyped(&path.with_key(key), member)? {
                        object.insert(key.clone(), built);
                    }
                }
                (members.is_empty() || !object.is_empty()).then(|| object.into())
            }
            scalar => Some(scalar.clone()),
        })
    }

    /// Returns the resolver's value for `path`. Fails with `reason` if there is none.
    fn get_resolved_string(&self, path: &SpecPath, reason: Reason) -> BuildResult {
        match self.inputs.get_resolved_value(&path.to_field_path().to_string()) {
            Some(Value::Null) => Ok(None),
            Some(text @ Value::String(_)) => Ok(Some(text.clone())),
            _ => Err(describe_unresolved(path, reason)),
        }
    }

    /// Returns the ids for a `reference` in a list. A selector may resolve to any number.
    fn resolve_ids<'a>(
        &'a self,
        path: &SpecPath,
        reference: &'a Value,
    ) -> Result<impl Iterator<Item = &'a str> + use<'a>, Problem> {
        let ids = match get_literal_reference(reference) {
            Some(literal) => Some(vec![literal]),
            None => match self.inputs.get_resolved_value(&path.to_field_path().to_string()) {
                Some(Value::Null) => Some(Vec::new()),
                Some(Value::String(id)) => Some(vec![id.as_str()]),
                Some(Value::Array(ids)) => ids.iter().map(Value::as_str).collect(),
                _ => None,
            },
        };
        ids.map(Vec::into_iter).ok_or_else(|| describe_unresolved(path, Reason::ReferenceNotFound))
    }
}

fn describe_unresolved(path: &SpecPath, reason: Reason) -> Problem {
    Problem::warning(reason, format!("{path} has not been resolved yet"))
}

/// Whether `field` of the object `spec` goes in the body. An empty string does not if the field's
/// alternative is set.
fn is_sent(field: &Field, spec: &Value) -> bool {
    let value = &spec[field.name];
    let is_superseded =
        value == "" && field.alternative.is_some_and(|alternative| !spec[alternative].is_null());
    field.is_in_arm_body() && !value.is_null() && !is_superseded
}

/// ASO treats an empty list or map as unset, and manifests rely on that.
fn is_empty_collection(node: &Node, value: &Value) -> bool {
    match (node, value) {
        (Node::List(..), Value::Array(elements)) => elements.is_empty(),
        (Node::Map(_) | Node::SecretMap | Node::UserAssignedIdentities, Value::Object(members)) => {
            members.is_empty()
        }
        _ => false,
    }
}

/// Inserts `value` at `path`, creating the objects on the way. A variant has an empty path, and its
/// members are merged into `object`.
fn insert_at_path(object: &mut Map<String, Value>, path: &[&str], value: Value) {
    match (path, value) {
        ([], Value::Object(variant)) => object.extend(variant),
        ([], _) => {}
        ([key], value) => {
            object.insert((*key).to_owned(), value);
        }
        ([key, rest @ ..], value) => {
            if let Value::Object(child) = object.entry(*key).or_insert_with(|| json!({})) {
                insert_at_path(child, rest, value);
            }
        }
    }
}

/// Sends the null or empty value that clears an unset collection, if its parent object is sent.
fn insert_absent_value(object: &mut Map<String, Value>, field: &Field) {
    let absent_value = match (field.when_absent, field.node) {
        (None, _) => return,
        (Some(WhenAbsent::Null), _) => Value::Null,
        (Some(WhenAbsent::Empty), Node::List(..)) => json!([]),
        (Some(WhenAbsent::Empty), _) => json!({}),
    };
    if let Some((key, parent_keys)) = field.arm_path.split_last()
        && let Some(parent) =
            parent_keys.iter().try_fold(object, |object, key| object.get_mut(*key)?.as_object_mut())
    {
        parent.entry(*key).or_insert(absent_value);
    }
}
