//! Converts a document to the manifests in it.

use std::collections::BTreeMap;
use std::rc::Rc;

use armature_api::{FieldPath, ManifestVersions, Metadata, Object, Segment};
use armature_dry_run::{LineMap, Manifest};
use serde::Deserialize;
use serde_json::Value;

use super::document::{Document, ParseError};

/// Returns the document's object, or the items of a `List`.
pub(super) fn parse_manifests(
    document: Document,
    file: &Rc<str>,
    namespace: &str,
) -> Vec<Result<Manifest, ParseError>> {
    let Document { mut value, lines } = document;
    let is_list = value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    let items = match value.get_mut("items").filter(|_| is_list).map(Value::take) {
        Some(Value::Array(items)) => items,
        Some(Value::Null) => Vec::new(),
        _ => return vec![parse_manifest(value, lines, file, namespace)],
    };
    let key = Segment::Key("items".into());
    let item_lines = lines.members.into_iter().rfind(|(segment, _)| *segment == key);
    let mut item_lines = item_lines.into_iter().flat_map(|(_, list)| list.members);
    let items = items.into_iter().flat_map(|value| {
        let list_lines = LineMap { start_line: lines.start_line, members: Vec::new() };
        let lines = item_lines.next().map_or(list_lines, |(_, lines)| lines);
        parse_manifests(Document { value, lines }, file, namespace)
    });
    items.collect()
}

fn parse_manifest(
    value: Value,
    lines: LineMap,
    file: &Rc<str>,
    namespace: &str,
) -> Result<Manifest, ParseError> {
    let to_parse_error = |FieldError { path, message }| ParseError {
        line: lines.find_line(&path.0),
        message: if path.0.is_empty() { message.into() } else { format!("{path}: {message}") },
    };
    let Value::Object(mut fields) = value else {
        let message = "this is not a Kubernetes object, which has an apiVersion and a kind";
        return Err(to_parse_error(FieldError { path: FieldPath::default(), message }));
    };
    // kubectl would keep the second object, merged with the fields of the first that it lacks.
    let kind_key = Segment::Key("kind".into());
    if lines.members.iter().filter(|(key, _)| *key == kind_key).count() > 1 {
        let message = "it is given twice; put a line with `---` between two objects";
        return Err(to_parse_error(FieldError {
            path: FieldPath::default().with_key("kind"),
            message,
        }));
    }
    let mut take_required = |key| match fields.remove(key) {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        _ => {
            let message = "every Kubernetes object needs this; if the file is for Kustomize or Helm, \
                           pipe `kubectl kustomize` or `helm template` into `-f -`";
            Err(to_parse_error(FieldError { path: FieldPath::default().with_key(key), message }))
        }
    };
    let (api_version, kind) = (take_required("apiVersion")?, take_required("kind")?);
    let metadata_json = fields.remove("metadata").unwrap_or_default();
    let metadata_keys =
        metadata_json.as_object().map_or_default(|members| members.keys().cloned().collect());
    let mut metadata = parse_metadata(&metadata_json).map_err(to_parse_error)?;
    if metadata.namespace.is_empty() {
        metadata.namespace = namespace.to_owned();
    }
    fields.remove("status");
    let spec = fields.remove("spec").unwrap_or_default();
    let mut object = Object { api_version, kind, metadata, spec, status: Value::Null };
    // Applying the file would record its version, whatever an exported object's annotations say.
    object.metadata.manifest_versions = ManifestVersions::from_file_version(object.version());
    if object.api_version == "v1" && object.kind == "ConfigMap" {
        let data = fields.get("data").unwrap_or(&Value::Null);
        parse_string_map(data, &FieldPath::default().with_key("data")).map_err(to_parse_error)?;
    }
    Ok(Manifest { object, other_fields: fields.into(), metadata_keys, file: file.clone(), lines })
}

struct FieldError {
    path: FieldPath,
    message: &'static str,
}

/// Keeps the fields that a manifest declares, and drops those that a cluster set on an exported object.
fn parse_metadata(value: &Value) -> Result<Metadata, FieldError> {
    let build_path = |key| FieldPath::default().with_key("metadata").with_key(key);
    Ok(Metadata {
        name: parse_string(&value["name"], build_path("name"))?,
        namespace: parse_string(&value["namespace"], build_path("namespace"))?,
        labels: parse_string_map(&value["labels"], &build_path("labels"))?,
        annotations: parse_string_map(&value["annotations"], &build_path("annotations"))?,
        owner_references: Vec::deserialize(&value["ownerReferences"]).unwrap_or_default(),
        ..Metadata::default()
    })
}

fn parse_string(value: &Value, path: FieldPath) -> Result<String, FieldError> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        _ => Err(FieldError { path, message: "this has to be text; put it in quotes" }),
    }
}

fn parse_string_map(
    value: &Value,
    path: &FieldPath,
) -> Result<BTreeMap<String, String>, FieldError> {
    match value {
        Value::Null => Ok(BTreeMap::new()),
        Value::Object(members) => (members.iter())
            .map(|(name, member)| Ok((name.clone(), parse_string(member, path.with_key(name))?)))
            .collect(),
        _ => Err(FieldError { path: path.clone(), message: "this has to be a map" }),
    }
}
