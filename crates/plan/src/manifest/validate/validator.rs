//! Checks a spec against the schema of its version.

use std::fmt::Display;

use armature_api::Problem;
use armature_api::policy::Permissions;
use armature_catalog::{Node, Scalar, Type, Version};
use serde_json::{Map, Value};

use crate::json::iter_members;
use crate::manifest::common_types::COMMON_TYPES;
use crate::manifest::constraints::{find_violation, has_scalar_type};
use crate::manifest::size::check_spec_size;
use crate::manifest::spec_path::SpecPath;
use crate::manifest::suggestions::describe_unknown_field;

/// More problems would not fit in a condition's message.
const MAX_PROBLEMS: usize = 50;

/// Returns the errors in `spec`. A null `spec` is validated as an empty one.
pub(in crate::manifest) fn validate_spec(version: &Version, spec: &Value) -> Vec<Problem> {
    let problems = Vec::from_iter(check_spec_size(spec).err());
    let mut validator = Validator { version, problems };
    let empty_spec = Value::Object(Map::new());
    let non_null_spec = if spec.is_null() { &empty_spec } else { spec };
    validator.check_object(&SpecPath::Root, version.spec, non_null_spec);
    validator.problems.extend(Permissions::from_spec(spec).err());
    validator.problems
}

/// An empty string counts as unset, as it does in ASO, where it is Go's zero value.
pub(super) fn is_set(value: &Value) -> bool {
    !value.is_null() && value != ""
}

/// Iterates over the members of `object`, except the null ones, which the API server drops.
pub(super) fn iter_non_null_members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    iter_members(object).filter(|(_, value)| !value.is_null()).map(|(key, value)| (&**key, value))
}

/// Collects the problems in one spec.
pub(super) struct Validator<'a> {
    pub version: &'a Version,
    pub problems: Vec<Problem>,
}

impl Validator<'_> {
    pub fn is_full(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    pub fn add_problem(&mut self, path: &SpecPath, message: impl Display) {
        if !self.is_full() {
            self.problems.push(Problem::invalid(path, message));
        }
    }

    /// Does not quote `value`, which may be a password that was written in place of a Secret's name.
    pub fn add_type_mismatch(&mut self, path: &SpecPath, value: &Value, expected: &str) {
        let actual = match value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "a list",
            Value::Object(_) => "an object",
        };
        self.add_problem(path, format_args!("this is {actual}; write {expected}"));
    }

    pub fn add_unknown_field(
        &mut self,
        path: &SpecPath,
        known_fields: impl Iterator<Item = &'static str>,
    ) {
        if !self.is_full() {
            let known_fields: Vec<_> = known_fields.collect();
            let message =
                describe_unknown_field(self.version, &path.to_field_path(), &known_fields);
            self.add_problem(path, message);
        }
    }

    pub fn check_value(&mut self, path: &SpecPath, node: &Node, value: &Value) {
        if self.is_full() {
            return;
        }
        if let Some(expected) = find_type_mismatch(node, value) {
            return self.add_type_mismatch(path, value, expected);
        }
        if let Node::Scalar(_, limits) | Node::List(_, limits) = node
            && let Some(violation) = find_violation(limits, value)
        {
            self.add_problem(path, violation);
        }
        let types = &*COMMON_TYPES;
        match node {
            Node::Any | Node::Scalar(..) => {}
            Node::List(element_node, _) => {
                for (index, element) in value.as_array().into_iter().flatten().enumerate() {
                    self.check_value(&path.with_index(index), element_node, element);
                }
            }
            Node::Map(value_node) => {
                for (key, member) in iter_non_null_members(value) {
                    self.check_value(&path.with_key(key), value_node, member);
                }
            }
            Node::Object(body) | Node::Variant { body, .. } => self.check_object(path, body, value),
            Node::Reference { well_known: false } => {
                self.check_reference(path, types.reference, value);
            }
            Node::Reference { well_known: true } => {
                self.check_reference(path, types.well_known_reference, value);
            }
            Node::FromConfig | Node::Secret => self.check_object(path, types.key_selector, value),
            Node::SecretMap => self.check_object(path, types.secret_map, value),
            Node::UserAssignedIdentities => self.check_value(path, &types.identities, value),
            Node::Body => self.check_untyped_body(path, value),
            Node::AzureName => self.check_value(path, &types.string, value),
            Node::Owner => self.check_owner(path, value),
            Node::OperatorSpec => self.check_operator_spec(path, value),
        }
    }

    pub fn check_object(&mut self, path: &SpecPath, object_type: &Type, object: &Value) {
        if !object.is_object() {
            return self.add_type_mismatch(path, object, "an object");
        }
        // Every spec has this field, which is not in the catalog's schemas.
        let implicit_field = matches!(path, SpecPath::Root).then_some("managementPolicies");
        let mut variant_names = Vec::new();
        for (name, member) in iter_non_null_members(object) {
            if Some(name) == implicit_field {
                continue;
            }
            let path = &path.with_key(name);
            let Some(field) = object_type.find_field(name) else {
                let known_fields = object_type.fields.iter().map(|field| field.name);
                self.add_unknown_field(path, known_fields.chain(implicit_field));
                continue;
            };
            self.check_value(path, &field.node, member);
            if matches!(field.node, Node::Variant { .. }) {
                variant_names.push(name);
            }
            if let Some(alternative) = field.alternative.filter(|alternative| name < *alternative)
                && is_set(member)
                && is_set(&object[alternative])
            {
                let message = format_args!("{alternative} is set too; remove one of the two");
                self.add_problem(path, message);
            }
        }
        if variant_names.len() > 1 {
            self.add_mutually_exclusive(path, &variant_names);
        }
        self.check_required_fields(path, object_type, object);
    }

    pub fn add_mutually_exclusive(&mut self, path: &SpecPath, field_names: &[&str]) {
        let field_names = field_names.join(" and ");
        self.add_problem(path, format_args!("{field_names} exclude each other; keep one"));
    }

    fn check_required_fields(&mut self, path: &SpecPath, object_type: &Type, object: &Value) {
        let is_required = |name| object_type.find_field(name).is_some_and(|field| field.required);
        for field in object_type.fields {
            if !field.required || !object[field.name].is_null() {
                continue;
            }
            let path = &path.with_key(field.name);
            match field.alternative {
                None => self.add_problem(path, "this field is required; set it"),
                // Two alternatives that are both required are reported once.
                Some(alternative) if alternative < field.name && is_required(alternative) => {}
                Some(alternative) if object[alternative].is_null() => {
                    let message = format_args!("this field is required; set it or {alternative}");
                    self.add_problem(path, message);
                }
                Some(_) => {}
            }
        }
    }
}

/// Returns a description of what `node` expects, if `value` has another JSON type. The types of
/// objects, references and untyped bodies are checked with their contents.
fn find_type_mismatch(node: &Node, value: &Value) -> Option<&'static str> {
    let (is_match, expected) = match node {
        Node::Scalar(scalar, _) => (has_scalar_type(*scalar, value), describe_scalar(*scalar)),
        Node::List(..) => (value.is_array(), "a list"),
        Node::Map(_) => (value.is_object(), "a map"),
        Node::FromConfig => (value.is_object(), "the name and key of a ConfigMap"),
        Node::Secret => (value.is_object(), "the name and key of a Secret"),
        Node::SecretMap => (value.is_object(), "an object that names a Secret"),
        Node::OperatorSpec => (value.is_object(), "an object"),
        _ => return None,
    };
    (!is_match).then_some(expected)
}

fn describe_scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::String => "a string, in quotes if need be",
        Scalar::Integer => "a whole number",
        Scalar::Number => "a number",
        Scalar::Boolean => "true or false",
    }
}
