//! Finds the paths at which a live resource differs from a desired body.
//!
//! Azure normalizes what it is sent, so the comparison ignores case, whitespace and list order. It
//! would miss an edit of only those, which is why edits are detected by digest and not by comparison.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use armature_api::{Digest, compute_digest};
use serde_json::Value;

use super::body_path::BodyPath;
use super::field_schema::FieldSchema;
use super::rules::DiffRules;
use crate::json::{get_elements, get_member};

/// Each declared path that differs, with a digest of its live value.
pub(crate) type Differences = BTreeMap<String, Digest>;

/// Receives the differences that a comparison finds.
enum DiffCollector<'a> {
    All(&'a mut Differences),
    /// Breaks at the first difference.
    FirstOnly,
}

impl DiffCollector<'_> {
    fn add_difference(&mut self, path: &BodyPath, live_value: &Value) -> ControlFlow<()> {
        let Self::All(differences) = self else { return ControlFlow::Break(()) };
        differences.insert(path.to_path_string(), compute_digest(live_value));
        ControlFlow::Continue(())
    }
}

/// The result of matching a desired list with a live one.
pub(super) struct ListMatch<'live> {
    /// For each desired element, the live element that corresponds to it.
    pub matched_elements: Vec<Option<&'live Value>>,
    /// For each desired element that was matched by comparison: whether an equivalent one was found.
    has_equivalent: Vec<Option<bool>>,
    /// The live elements that match no desired one, with their indices.
    pub unmatched_live: Vec<(usize, &'live Value)>,
}

impl DiffRules<'_> {
    pub(crate) fn find_differences(&self, desired: &Value, live: &Value) -> Differences {
        let mut differences = Differences::new();
        let collector = &mut DiffCollector::All(&mut differences);
        let _ = self.compare_values(self.root_schema(), &BodyPath::Root, desired, live, collector);
        differences
    }

    /// Adds each difference to `collector`, until that breaks.
    fn compare_values(
        &self,
        schema: FieldSchema,
        path: &BodyPath,
        desired: &Value,
        live: &Value,
        collector: &mut DiffCollector,
    ) -> ControlFlow<()> {
        // Azure omits the `location` of a child resource, and `createMode` applies only to a create.
        let is_unreadable = live.is_null()
            && (!schema.is_readable || matches!(path.key(), Some("location" | "createMode")));
        if schema.is_secret() || !schema.is_set(desired) || is_unreadable || self.is_ignored(path) {
            return ControlFlow::Continue(());
        }
        match desired {
            Value::Object(members)
                if members.is_empty() && live.is_null() && schema.is_presence_only() =>
            {
                collector.add_difference(path, live)
            }
            Value::Object(members) => members.iter().try_for_each(|(key, value)| {
                let Some(schema) = schema.member(key) else { return ControlFlow::Continue(()) };
                let live_value = get_member(live, key);
                self.compare_values(schema, &path.member(key), value, live_value, collector)
            }),
            Value::Array(elements) => {
                self.compare_lists(schema.element(), path, elements, get_elements(live), collector)
            }
            _ if are_scalars_equivalent(path, desired, live) => ControlFlow::Continue(()),
            _ => collector.add_difference(path, live),
        }
    }

    fn compare_lists(
        &self,
        element_schema: FieldSchema,
        path: &BodyPath,
        desired: &[Value],
        live: &[Value],
        collector: &mut DiffCollector,
    ) -> ControlFlow<()> {
        let list_match = self.match_elements(element_schema, path, desired, live);
        for (index, element) in desired.iter().enumerate() {
            let path = path.element(index, element);
            match (list_match.matched_elements[index], list_match.has_equivalent[index]) {
                // Matching has compared these. Repeating that would double the work at each level.
                (Some(_), Some(true)) => {}
                (Some(_), Some(false)) if matches!(collector, DiffCollector::FirstOnly) => {
                    return ControlFlow::Break(());
                }
                (Some(matched), _) => {
                    self.compare_values(element_schema, &path, element, matched, collector)?;
                }
                (None, _) if self.is_ignored(&path) => {}
                (None, _) => collector.add_difference(&path, &Value::Null)?,
            }
        }
        if self.find_embedded_list(path).is_some() {
            return ControlFlow::Continue(());
        }
        let mut unnamed_digests = Vec::<String>::new();
        for (index, element) in list_match.unmatched_live {
            let path = path.element(index, element);
            if self.is_ignored(&path) {
                continue;
            }
            if element["name"].is_string() {
                collector.add_difference(&path, &Value::Bool(true))?;
            } else {
                unnamed_digests
                    .push(compute_digest(&element_schema.extract_writable(element)).into());
            }
        }
        if unnamed_digests.is_empty() {
            return ControlFlow::Continue(());
        }
        unnamed_digests.sort();
        collector.add_difference(path, &unnamed_digests.into())
    }

    /// Finds each `desired` element in `live`, which Azure may have reordered, shortened or extended.
    pub(super) fn match_elements<'live>(
        &self,
        element_schema: FieldSchema,
        path: &BodyPath,
        desired: &[Value],
        live: &'live [Value],
    ) -> ListMatch<'live> {
        let mut candidates: Vec<_> = live.iter().map(Some).collect();
        let mut live_indices_by_key = HashMap::<_, Vec<usize>>::new();
        for (index, element) in live.iter().enumerate().rev() {
            live_indices_by_key.entry(get_match_key(element)).or_default().push(index);
        }
        let mut matched_elements = Vec::new();
        let mut has_equivalent = Vec::new();
        for (index, element) in desired.iter().enumerate() {
            let is_equivalent = |candidate: &Option<&Value>| {
                candidate.is_some_and(|candidate| {
                    let path = path.element(index, element);
                    let collector = &mut DiffCollector::FirstOnly;
                    self.compare_values(element_schema, &path, element, candidate, collector)
                        .is_continue()
                })
            };
            let match_key = get_match_key(element);
            let live_index = match match_key {
                None if candidates.get(index).is_some_and(is_equivalent) => Some(index),
                None => (0..candidates.len())
                    .find(|&other| other != index && is_equivalent(&candidates[other])),
                Some(_) => live_indices_by_key.get_mut(&match_key).and_then(Vec::pop),
            };
            has_equivalent.push(match_key.is_none().then_some(live_index.is_some()));
            matched_elements.push(live_index.and_then(|index| candidates[index].take()));
        }
        // If the length is unchanged, an unnamed object without a match was probably edited in place.
        if desired.len() == live.len() {
            for (index, element) in desired.iter().enumerate() {
                let is_unmatched_object = matched_elements[index].is_none() && element.is_object();
                if is_unmatched_object && get_match_key(element).is_none() {
                    matched_elements[index] = candidates[index].take();
                }
            }
        }
        let unmatched_live = (candidates.into_iter().enumerate())
            .filter_map(|(index, candidate)| Some((index, candidate?)))
            .collect();
        ListMatch { matched_elements, has_equivalent, unmatched_live }
    }
}

/// Returns the key by which `element` is matched: its own value if it is a string, or else its `name`.
fn get_match_key(element: &Value) -> Option<String> {
    element.as_str().or(element["name"].as_str()).map(|text| normalize_text(text).collect())
}

/// Returns `text` in lowercase, without whitespace or trailing slashes.
fn normalize_text(text: &str) -> impl Iterator<Item = char> {
    text.trim_end()
        .trim_end_matches('/')
        .chars()
        .filter(|character| !character.is_whitespace())
        .flat_map(char::to_lowercase)
}

/// Whether `live` is `desired` in a form to which Azure may have normalized it.
pub(super) fn are_scalars_equivalent(path: &BodyPath, desired: &Value, live: &Value) -> bool {
    match (desired, live) {
        _ if desired == live => true,
        // Azure stores a tag's value verbatim.
        _ if path.is_tag() => false,
        (Value::Number(desired), Value::Number(live)) => {
            (desired.is_f64() || live.is_f64()) && desired.as_f64() == live.as_f64()
        }
        (Value::String(desired), Value::String(live)) => {
            let is_version =
                path.key().is_some_and(|key| key.to_ascii_lowercase().contains("version"));
            normalize_text(desired).eq(normalize_text(live))
                || is_version
                    && live.strip_prefix(desired).is_some_and(|suffix| suffix.starts_with('.'))
        }
        (Value::String(text), other @ (Value::Number(_) | Value::Bool(_)))
        | (other @ (Value::Number(_) | Value::Bool(_)), Value::String(text)) => {
            text.eq_ignore_ascii_case(&other.to_string())
        }
        (_, Value::Null) => *desired == false || *desired == "",
        _ => false,
    }
}
