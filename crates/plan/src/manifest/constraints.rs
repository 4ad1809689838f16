//! Checks a value against the type, enum, pattern and bounds of its schema.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use armature_api::text::truncate_with_ellipsis;
use armature_catalog::{Limits, Scalar};
use regex::Regex;
use serde_json::{Number, Value};

use super::suggestions::find_closest_match;

const MAX_QUOTED_VALUE_BYTES: usize = 100;
const MAX_ENUM_LIST_BYTES: usize = 500;

pub(super) fn has_scalar_type(scalar: Scalar, value: &Value) -> bool {
    match scalar {
        Scalar::String => value.is_string(),
        Scalar::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Scalar::Number => value.is_number(),
        Scalar::Boolean => value.is_boolean(),
    }
}

/// Returns a message with the remedy, if `value` violates `limits`.
pub(super) fn find_violation(limits: &'static Limits, value: &Value) -> Option<String> {
    let is_match = |allowed: &Value| {
        allowed == value || allowed.as_f64().is_some_and(|number| value.as_f64() == Some(number))
    };
    if !limits.enum_values.is_empty() && !limits.enum_values.iter().any(is_match) {
        return Some(describe_enum_violation(&limits.enum_values, value));
    }
    match value {
        Value::String(text) => find_string_violation(limits, text),
        Value::Number(number) => find_number_violation(limits, number),
        Value::Array(elements) => {
            let bound = find_violated_bound(elements.len(), limits.min_items, limits.max_items)?;
            Some(format!("the list has {} entries; give {bound}", elements.len()))
        }
        _ => None,
    }
}

/// Like [`find_violation`], for only the length and the pattern.
pub(super) fn find_string_violation(limits: &'static Limits, text: &str) -> Option<String> {
    let truncate_text = || truncate_with_ellipsis(text, MAX_QUOTED_VALUE_BYTES);
    let length = text.chars().count();
    if let Some(bound) = find_violated_bound(length, limits.min_length, limits.max_length) {
        return Some(format!("{:?} has {length} characters; use {bound}", truncate_text()));
    }
    let pattern = limits.pattern.as_deref()?;
    (!compile_pattern(pattern)?.is_match(text))
        .then(|| format!("{:?} is not allowed; use text that matches {pattern}", truncate_text()))
}

fn describe_enum_violation(enum_values: &[Value], value: &Value) -> String {
    let suggestion = (value.as_str())
        .and_then(|text| find_closest_match(text, enum_values.iter().filter_map(Value::as_str)))
        .map(|closest| format!(" (did you mean {closest:?}?)"))
        .unwrap_or_default();
    let allowed: Vec<_> = enum_values.iter().map(Value::to_string).collect();
    format!(
        "{} is not allowed{suggestion}; use one of {}",
        truncate_with_ellipsis(&value.to_string(), MAX_QUOTED_VALUE_BYTES),
        truncate_with_ellipsis(&allowed.join(", "), MAX_ENUM_LIST_BYTES)
    )
}

/// Returns the bound that `count` violates, as text such as "at least 3".
fn find_violated_bound(count: usize, min: Option<usize>, max: Option<usize>) -> Option<String> {
    match (min, max) {
        (Some(min), _) if count < min => Some(format!("at least {min}")),
        (_, Some(max)) if count > max => Some(format!("at most {max}")),
        _ => None,
    }
}

fn find_number_violation(limits: &Limits, number: &Number) -> Option<String> {
    let value = number.as_f64()?;
    let check_bound = |bound: &Option<Number>, is_violated: fn(f64, f64) -> bool, remedy: &str| {
        let bound = bound.as_ref()?;
        is_violated(value, bound.as_f64()?)
            .then(|| format!("{number} is not allowed; use {remedy} {bound}"))
    };
    check_bound(&limits.minimum, |value, min| value < min, "at least")
        .or_else(|| check_bound(&limits.maximum, |value, max| value > max, "at most"))
        .or_else(|| {
            check_bound(&limits.multiple_of, |value, unit| value % unit != 0.0, "a multiple of")
        })
}

/// Compiles `pattern` once and caches it. Returns `None` if it is invalid; Azure then enforces it.
fn compile_pattern(pattern: &'static str) -> Option<Arc<Regex>> {
    type RegexCache = HashMap<&'static str, Option<Arc<Regex>>>;
    static CACHE: LazyLock<Mutex<RegexCache>> = LazyLock::new(Mutex::default);
    let compile = || {
        // Go's character classes are ASCII. Rust's cover Unicode, and use far more memory.
        let classes = [(r"\w", "[[:word:]]"), (r"\d", "[0-9]"), (r"\s", "[[:space:]]")];
        let ascii_pattern = (classes.iter())
            .fold(pattern.to_owned(), |text, (class, ascii)| text.replace(class, ascii));
        Regex::new(&ascii_pattern).ok().map(Arc::new)
    };
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    cache.entry(pattern).or_insert_with(compile).clone()
}

#[cfg(test)]
mod tests {
    use armature_catalog::{AzureName, Node, find_kind, list_builtin_kinds};

    use super::*;

    fn assert_pattern_compiles(limits: &'static Limits) {
        if let Some(pattern) = &limits.pattern {
            assert!(compile_pattern(pattern).is_some(), "{pattern}");
        }
    }

    fn assert_nested_patterns_compile(node: &Node) {
        match node {
            Node::Scalar(_, limits) => assert_pattern_compiles(limits),
            Node::List(child, _) | Node::Map(child) => assert_nested_patterns_compile(child),
            Node::Object(body) | Node::Variant { body, .. } => {
                body.fields.iter().for_each(|field| assert_nested_patterns_compile(&field.node));
            }
            _ => {}
        }
    }

    #[test]
    fn every_pattern_in_the_catalog_compiles() {
        let kinds = list_builtin_kinds().map(|(group, kind)| find_kind(group, kind).unwrap());
        for version in kinds.flat_map(|kind| kind.versions) {
            assert_nested_patterns_compile(&Node::Object(version.spec));
            if let AzureName::UserDefined(limits) = version.azure_name {
                assert_pattern_compiles(limits);
            }
        }
    }

    #[test]
    fn character_classes_are_ascii_as_in_go() {
        let regex = compile_pattern(r"^[-\w\._\(\)]+$").unwrap();
        assert!(regex.is_match("a-b_(1).c") && !regex.is_match("é") && !regex.is_match("a\n"));
    }
}
