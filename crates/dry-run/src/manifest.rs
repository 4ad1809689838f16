//! An object as it was written in a file, and the checks of everything outside its `spec`.

use std::rc::Rc;

use armature_api::{ConfigKind, FieldPath, Object, Problem, Segment};
use armature_plan::manifest::find_closest_match;
use serde_json::Value;

const METADATA_KEYS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// The line numbers of a value and of everything in it.
#[derive(Debug, Default)]
pub struct LineMap {
    /// The line on which the value starts, counted from 1.
    pub start_line: u64,
    /// Its fields or elements in the order written, including any duplicate key.
    pub members: Vec<(Segment, LineMap)>,
}

impl LineMap {
    /// Returns the line of the field at `path`, or else of its nearest ancestor that was written.
    pub fn find_line(&self, path: &[Segment]) -> u64 {
        let Some((first, rest)) = path.split_first() else { return self.start_line };
        let member = self.members.iter().rfind(|(segment, _)| segment == first);
        member.map_or(self.start_line, |(_, member)| member.find_line(rest))
    }

    /// Adds `line_count` to every line number.
    pub fn add_offset(&mut self, line_count: u64) {
        self.start_line += line_count;
        self.members.iter_mut().for_each(|(_, member)| member.add_offset(line_count));
    }
}

/// An object of any kind, with its file and line numbers.
pub struct Manifest {
    /// The object without its status, which `kubectl apply` would not send.
    pub object: Object,
    /// The top-level fields that [`Object`] does not have, such as a ConfigMap's `data`.
    pub other_fields: Value,
    /// Every key that was written under `metadata`, including unknown ones.
    pub metadata_keys: Vec<String>,
    /// The file's name, as messages show it.
    pub file: Rc<str>,
    /// Where each field is in the file.
    pub lines: LineMap,
}

impl Manifest {
    /// Returns `file:line`.
    pub fn format_location(&self) -> String {
        format!("{}:{}", self.file, self.lines.start_line)
    }

    /// Prefixes `problem` with the file, the line of its field and the object's kind and name.
    pub fn format_problem(&self, problem: &Problem) -> String {
        let line = self.lines.find_line(&parse_field_path(problem).0);
        let Object { kind, metadata, .. } = &self.object;
        format!("{}:{line}: {kind} {}: {problem}", self.file, metadata.name)
    }

    /// Returns a problem for a name that Azure may accept and the API server would reject.
    pub fn validate_name(&self) -> Option<Problem> {
        let name = &self.object.metadata.name;
        let is_valid = name.len() <= 253 && name.split('.').all(is_dns_label);
        let message = "Kubernetes takes at most 253 lower-case letters, digits, '-' and '.'; \
                       put any other name in spec.azureName";
        (!is_valid && !name.is_empty()).then(|| Problem::invalid("metadata.name", message))
    }

    /// Returns the missing and unknown fields outside the `spec` of a custom resource.
    pub(crate) fn validate_envelope(&self) -> impl Iterator<Item = Problem> {
        let missing_name = (self.object.metadata.name.is_empty())
            .then(|| Problem::invalid("metadata.name", "this field is required; set it"));
        let other_keys = self.other_fields.as_object().into_iter().flat_map(|fields| fields.keys());
        let unknown_fields = other_keys.map(|key| {
            let message = "an object has only metadata and spec here; indent it or remove it";
            Problem::invalid(FieldPath::default().with_key(key), message)
        });
        let unknown_keys =
            self.metadata_keys.iter().filter(|key| !METADATA_KEYS.contains(&key.as_str()));
        let unknown_metadata = unknown_keys.map(|key| {
            let message = match find_closest_match(key, METADATA_KEYS.into_iter()) {
                Some(closest) => format!("unknown field; did you mean {closest}?"),
                None => {
                    "unknown field; put it under labels or annotations, or remove it".to_owned()
                }
            };
            Problem::invalid(FieldPath::default().with_key("metadata").with_key(key), message)
        });
        missing_name.into_iter().chain(unknown_fields).chain(unknown_metadata)
    }

    /// Returns the namespace and the labels that the API server would reject.
    pub(crate) fn validate_metadata(&self) -> impl Iterator<Item = Problem> {
        let metadata = &self.object.metadata;
        let namespace_problem = check_namespace_name(&metadata.namespace)
            .err()
            .map(|message| Problem::invalid("metadata.namespace", message));
        let invalid_labels = metadata.labels.iter().filter(|(key, value)| {
            let name = key.split_once('/').map_or(key.as_str(), |(_, name)| name);
            !is_label_value(name) || !(value.is_empty() || is_label_value(value))
        });
        let label_problems = invalid_labels.map(|(key, _)| {
            let message = "a label's name and value take at most 63 letters, digits, '-', '_' and '.'; \
                           put any other text in an annotation";
            let path = FieldPath::default().with_key("metadata").with_key("labels").with_key(key);
            Problem::invalid(path, message)
        });
        namespace_problem.into_iter().chain(label_problems)
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.object.api_version == "v1" && self.object.kind == "Namespace"
    }

    /// Returns `None` unless this is a ConfigMap or a Secret.
    pub(crate) fn get_config_kind(&self) -> Option<ConfigKind> {
        let Object { api_version, kind, .. } = &self.object;
        ConfigKind::ALL
            .into_iter()
            .find(|config_kind| api_version == "v1" && config_kind.as_str() == kind)
    }

    /// Returns the namespace that this manifest is in or defines, if a simulation reads its kind.
    pub(crate) fn get_affected_namespace(&self) -> Option<&str> {
        let object = &self.object;
        if self.is_namespace() {
            return Some(&object.metadata.name);
        }
        let is_read = armature_catalog::is_azure_kind(object.group(), &object.kind)
            || self.get_config_kind().is_some();
        is_read.then_some(&object.metadata.namespace)
    }
}

/// Returns the field path with which the message of `problem` starts, or an empty one.
pub(crate) fn parse_field_path(problem: &Problem) -> FieldPath {
    problem.message.split_once(": ").and_then(|(path, _)| path.parse().ok()).unwrap_or_default()
}

/// Returns the rule that `name` breaks, if Kubernetes would reject it as a namespace's name.
pub fn check_namespace_name(name: &str) -> Result<(), &'static str> {
    let rule = "Kubernetes takes at most 63 lower-case letters, digits and '-'";
    if name.len() <= 63 && is_dns_label(name) { Ok(()) } else { Err(rule) }
}

fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && is_dns_label(&text.to_ascii_lowercase().replace(['_', '.'], "-"))
}

fn is_dns_label(text: &str) -> bool {
    let is_alphanumeric =
        |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|character| is_alphanumeric(character) || character == '-')
}
