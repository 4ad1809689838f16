//! Merges two schemas into the narrowest one that accepts every value of either, without pruning.

use serde_json::{Map, Value, json};

pub(super) const PRESERVE_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";

pub(super) fn build_any_schema() -> Value {
    json!({PRESERVE_UNKNOWN_FIELDS: true})
}

pub(super) fn merge_schemas(left: Value, right: Value) -> Value {
    if left == right {
        return left;
    }
    let is_numeric = |schema: &Value| matches!(schema["type"].as_str(), Some("integer" | "number"));
    // An object has named properties, or is a map, or is free-form. Kubernetes allows no mixture.
    let get_object_form = |schema: &Value| {
        ["additionalProperties", PRESERVE_UNKNOWN_FIELDS].map(|key| schema[key].is_null())
    };
    let is_compatible = (left["type"] == right["type"] || is_numeric(&left) && is_numeric(&right))
        && get_object_form(&left) == get_object_form(&right);
    match (left, right) {
        (Value::Object(left), Value::Object(right)) if is_compatible => {
            Value::Object(merge_keywords(left, right))
        }
        _ => build_any_schema(),
    }
}

/// Drops each keyword that only one schema has, because the other schema accepts values that
/// violate it.
fn merge_keywords(left: Map<String, Value>, mut right: Map<String, Value>) -> Map<String, Value> {
    let merge_entry = |(keyword, left): (String, Value)| {
        let merged = merge_keyword(&keyword, left, right.remove(&keyword)?)?;
        Some((keyword, merged))
    };
    left.into_iter().filter_map(merge_entry).collect()
}

fn merge_keyword(keyword: &str, left: Value, right: Value) -> Option<Value> {
    match (keyword, left, right) {
        (_, left, right) if left == right => Some(left),
        ("type", ..) => Some("number".into()),
        ("items" | "additionalProperties", left, right) => Some(merge_schemas(left, right)),
        ("properties", Value::Object(mut left), Value::Object(right)) => {
            for (name, right) in right {
                let merged = match left.remove(&name) {
                    Some(left) => merge_schemas(left, right),
                    None => right,
                };
                left.insert(name, merged);
            }
            Some(left.into())
        }
        ("required", Value::Array(mut left), Value::Array(right)) => {
            left.retain(|name| right.contains(name));
            (!left.is_empty()).then(|| left.into())
        }
        ("enum", Value::Array(mut left), Value::Array(mut right)) => {
            right.retain(|value| !left.contains(value));
            left.append(&mut right);
            Some(left.into())
        }
        ("pattern", Value::String(left), Value::String(right)) => {
            let alternative = format!("(?:{right})");
            let has_alternative = left.starts_with(&format!("{alternative}|"));
            Some(if has_alternative { left } else { format!("{alternative}|(?:{left})") }.into())
        }
        ("minimum" | "minLength" | "minItems", left, right) => {
            Some(if left.as_f64() <= right.as_f64() { left } else { right })
        }
        ("maximum" | "maxLength" | "maxItems", left, right) => {
            Some(if left.as_f64() >= right.as_f64() { left } else { right })
        }
        _ => None,
    }
}
