//! Checks the `spec.body` and `spec.operatorSpec.statusFields` of an `AzureResource`.

use armature_api::Segment;
use armature_catalog::property_metadata::{PropertyMetadata, is_envelope_key};
use armature_catalog::untyped_body::{MetadataCoverage, find_marker, find_misspelled_marker};
use serde_json::Value;

use super::validator::Validator;
use crate::json::get_elements;
use crate::manifest::common_types::COMMON_TYPES;
use crate::manifest::spec_path::SpecPath;
use crate::manifest::untyped::{is_secret_marker, parse_status_field};

const MAX_STATUS_FIELDS: usize = 100;
const PLAINTEXT_SECRET_MESSAGE: &str =
    "this is a secret; take it from a Secret, with $secret or $secretMap";

impl Validator<'_> {
    pub fn check_untyped_body(&mut self, path: &SpecPath, body: &Value) {
        let Some(members) = body.as_object().filter(|_| find_marker(body).is_none()) else {
            return self.add_problem(path, "write an object with the fields that ARM takes");
        };
        let metadata = self.version.untyped_body.unwrap_or_default().metadata;
        for (key, value) in members {
            let path = &path.with_key(key);
            if is_envelope_key(key) {
                let message = "it follows from the rest of the spec, or Azure sets it; remove it";
                self.add_problem(path, message);
            } else {
                self.check_untyped_value(path, value, metadata.get_member(key));
            }
        }
    }

    fn check_untyped_value(&mut self, path: &SpecPath, value: &Value, metadata: PropertyMetadata) {
        let is_metadata_exact =
            self.version.untyped_body.is_some_and(|body| body.coverage == MetadataCoverage::Exact);
        match (find_marker(value), value) {
            (_, Value::Null) => {}
            _ if is_metadata_exact && metadata.is_read_only() => {
                self.add_problem(path, "this field is read-only in Azure; remove it");
            }
            (Some((key, ..)), Value::Object(members)) if members.len() > 1 => {
                let message = format_args!("{key} stands for the whole value; remove the rest");
                self.add_problem(path, message);
            }
            (Some(_), _) if metadata.is_secret() && !is_secret_marker(value) => {
                self.add_problem(path, PLAINTEXT_SECRET_MESSAGE);
            }
            (Some((key, node, argument)), _) => {
                self.check_value(&path.with_key(key), &node, argument);
            }
            (None, Value::Object(members)) => {
                for (key, member) in members {
                    let path = &path.with_key(key);
                    match find_misspelled_marker(key) {
                        Some(marker) => {
                            self.add_problem(path, format_args!("did you mean {marker}?"))
                        }
                        None => self.check_untyped_value(path, member, metadata.get_member(key)),
                    }
                }
            }
            (None, Value::Array(elements)) => {
                for (index, element) in elements.iter().enumerate() {
                    self.check_untyped_value(&path.with_index(index), element, metadata);
                }
            }
            (None, _) if metadata.is_secret() && value != "" => {
                self.add_problem(path, PLAINTEXT_SECRET_MESSAGE);
            }
            (None, _) => {}
        }
    }

    pub fn check_status_fields(&mut self, path: &SpecPath, value: &Value) {
        self.check_value(path, &COMMON_TYPES.string_list, value);
        let entries = get_elements(value);
        if entries.len() > MAX_STATUS_FIELDS {
            let message =
                format_args!("the limit is {MAX_STATUS_FIELDS}; name the objects that hold them");
            return self.add_problem(path, message);
        }
        let root_metadata = self.version.untyped_body.unwrap_or_default().metadata;
        let get_child = |metadata: PropertyMetadata, segment: &Segment| match segment {
            Segment::Key(key) => metadata.get_member(key),
            Segment::Index(_) | Segment::Wildcard => metadata,
        };
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.is_string()) {
            let message = match parse_status_field(entry) {
                None => "write a path such as body.properties.url",
                Some(segments) if segments.iter().fold(root_metadata, get_child).is_secret() => {
                    "this is a secret, which status never holds; export it through an action"
                }
                Some(_) => continue,
            };
            self.add_problem(&path.with_index(index), message);
        }
    }
}
