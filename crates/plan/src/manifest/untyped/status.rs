//! Selects the part of a response that the status of an `AzureResource` may contain.

use std::collections::HashMap;

use armature_api::{OperatorSpec, Segment};
use armature_catalog::Node;
use armature_catalog::property_metadata::PropertyMetadata;
use armature_catalog::untyped_body::{MetadataCoverage, UntypedBody};
use serde_json::{Map, Value};

use super::syntax::{BODY_FIELD, is_secret_marker, parse_status_field};
use crate::json::{get_elements, iter_members};
use crate::manifest::status_value::convert_value;
use crate::secret_detection::{contains_secret_pattern, has_sensitive_name};

const MAX_DEPTH: usize = 64;

/// Returns `status.id` and `status.body`. Without `operatorSpec.statusFields`, the body is included
/// only if the catalog's metadata says which of its fields are secrets.
pub(in crate::manifest) fn build_untyped_status(
    untyped_body: UntypedBody,
    live: &Value,
    spec: &Value,
) -> Map<String, Value> {
    let requested_paths: Vec<_> = match OperatorSpec::from_spec(spec).status_fields() {
        Some(entries) => entries.iter().filter_map(parse_status_field).collect(),
        None if untyped_body.coverage == MetadataCoverage::Unknown => Vec::new(),
        None => vec![Vec::new()],
    };
    let mut declared_secrets = DeclaredSecrets::default();
    declared_secrets.add_value(&spec[BODY_FIELD]);
    let filter = StatusFilter {
        metadata: untyped_body.metadata,
        declared_secrets: Some(&declared_secrets),
        remaining_paths: requested_paths.iter().map(Vec::as_slice).collect(),
        is_included: requested_paths.iter().any(Vec::is_empty),
        is_explicit: false,
        depth: 0,
    };
    let body = (filter.filter_value(live))
        .and_then(|body| convert_value(&Node::Any, &body))
        .filter(Value::is_object);
    let id = live.get("id").filter(|id| id.is_string()).cloned();
    let fields = [("id", id), (BODY_FIELD, body)].into_iter();
    fields.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// A tree of the paths at which the spec takes a value from a Secret.
#[derive(Default)]
struct DeclaredSecrets {
    is_secret: bool,
    /// By lowercase key.
    members: HashMap<String, DeclaredSecrets>,
    /// Azure reorders lists, so a secret in one element is assumed to be in all of them.
    elements: Option<Box<DeclaredSecrets>>,
}

impl DeclaredSecrets {
    fn add_value(&mut self, value: &Value) {
        self.is_secret |= is_secret_marker(value);
        for (key, member) in iter_members(value) {
            self.members.entry(key.to_lowercase()).or_default().add_value(member);
        }
        for element in get_elements(value) {
            self.elements.get_or_insert_default().add_value(element);
        }
    }
}

/// Decides which part of the value at one path goes in status.
struct StatusFilter<'a> {
    metadata: PropertyMetadata,
    /// The subtree for this path, if the spec has the path.
    declared_secrets: Option<&'a DeclaredSecrets>,
    /// The remainder of each requested path that matches so far. An empty one ends at this path.
    remaining_paths: Vec<&'a [Segment]>,
    /// This path is at or below the end of a requested path.
    is_included: bool,
    /// A requested path continues below this one, or ends here with a segment that is not a wildcard.
    is_explicit: bool,
    depth: usize,
}

impl<'a> StatusFilter<'a> {
    fn filter_value(&self, live: &Value) -> Option<Value> {
        let is_secret = self.metadata.is_secret()
            || self.declared_secrets.is_some_and(|declared| declared.is_secret);
        let is_requested = self.is_included || !self.remaining_paths.is_empty();
        if is_secret || !is_requested || self.depth > MAX_DEPTH {
            return None;
        }
        match live {
            Value::Object(_) => Some(self.filter_object(live)),
            Value::Array(elements) => Some(self.filter_list(elements)),
            Value::String(text) if !self.is_explicit && contains_secret_pattern(text) => None,
            scalar => self.is_included.then(|| scalar.clone()),
        }
    }

    fn filter_object(&self, object: &Value) -> Value {
        let filter_member = |(key, value): (&String, &Value)| {
            let declared_secrets =
                self.declared_secrets.and_then(|parent| parent.members.get(&key.to_lowercase()));
            let filter =
                self.build_child(self.metadata.get_member(key), declared_secrets, |segment| {
                    matches_name(segment, key)
                });
            // An explicit path overrides the heuristic, but never the metadata.
            if !filter.is_explicit && has_sensitive_name(object, key, value) {
                return None;
            }
            Some((key.clone(), filter.filter_value(value)?))
        };
        iter_members(object).filter_map(filter_member).collect()
    }

    fn filter_list(&self, elements: &[Value]) -> Value {
        let declared_secrets = self.declared_secrets.and_then(|parent| parent.elements.as_deref());
        let filter_element = |(index, element): (usize, &Value)| {
            let is_match = |segment: &Segment| {
                *segment == Segment::Index(index)
                    || matches_name(segment, element["name"].as_str().unwrap_or_default())
            };
            self.build_child(self.metadata, declared_secrets, is_match).filter_value(element)
        };
        elements.iter().enumerate().filter_map(filter_element).collect()
    }

    /// Returns the filter for the member or element that the segments accepted by `is_match` select.
    fn build_child(
        &self,
        metadata: PropertyMetadata,
        declared_secrets: Option<&'a DeclaredSecrets>,
        is_match: impl Fn(&Segment) -> bool,
    ) -> Self {
        let matching_paths = (self.remaining_paths.iter())
            .filter_map(|path| path.split_first())
            .filter(|(segment, _)| is_match(segment));
        let is_explicit = (matching_paths.clone())
            .any(|(segment, rest)| *segment != Segment::Wildcard || !rest.is_empty());
        let remaining_paths: Vec<_> = matching_paths.map(|(_, rest)| rest).collect();
        let is_included = self.is_included || remaining_paths.iter().any(|rest| rest.is_empty());
        let depth = self.depth + 1;
        Self { metadata, declared_secrets, remaining_paths, is_included, is_explicit, depth }
    }
}

fn matches_name(segment: &Segment, name: &str) -> bool {
    match segment {
        Segment::Key(key) => key.eq_ignore_ascii_case(name),
        Segment::Index(_) => false,
        Segment::Wildcard => true,
    }
}
