//! Converts between YAML text and JSON values.

use serde_json::Value;

/// Parses the non-empty documents of a YAML stream, which may be indented as a whole.
#[track_caller]
pub fn parse_documents(yaml: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(&remove_indentation(yaml))
        .unwrap_or_else(|error| panic!("invalid YAML: {error}"));
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// Returns the text of `value`, and panics if it is not a JSON string.
#[track_caller]
pub fn expect_str(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, found {value}"))
}

/// Removes the indentation that all non-blank lines have in common.
pub(crate) fn remove_indentation(yaml: &str) -> String {
    let non_blank_lines = yaml.lines().filter(|line| !line.trim().is_empty());
    let width = non_blank_lines.map(|line| line.len() - line.trim_start().len()).min().unwrap_or(0);
    yaml.lines().flat_map(|line| [line.get(width..).unwrap_or_default(), "\n"]).collect()
}

/// Formats `objects` for a failure message, without their `managedFields`.
pub(crate) fn format_objects(objects: Vec<Value>) -> String {
    if objects.is_empty() {
        return "(no objects)".to_owned();
    }
    let documents = objects.into_iter().map(|mut object| {
        object["metadata"].as_object_mut().and_then(|metadata| metadata.remove("managedFields"));
        serde_saphyr::to_string(&object).expect("JSON serializes as YAML")
    });
    Vec::from_iter(documents).join("---\n")
}
