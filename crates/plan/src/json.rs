//! Accessors for the JSON of ARM bodies.

use serde_json::Value;

/// Returns the member `key` of `object`, ignoring case if there is no exact match.
///
/// ARM's keys are case-insensitive, and some providers return another case than their schema has.
pub(crate) fn find_member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let members = object.as_object()?;
    let find_ignoring_case = || members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    members.get(key).or_else(|| Some(find_ignoring_case()?.1))
}

/// Like [`find_member`], but returns null for a missing member.
pub(crate) fn get_member<'a>(object: &'a Value, key: &str) -> &'a Value {
    find_member(object, key).unwrap_or(&Value::Null)
}

/// Applies [`find_member`] for each of `keys` in turn.
pub(crate) fn find_nested_member<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(object, |parent, key| find_member(parent, key))
}

/// Whether `object` has `key` exactly, even as null, or has a non-null member in another case.
pub(crate) fn has_member(object: &Value, key: &str) -> bool {
    object.get(key).is_some() || !get_member(object, key).is_null()
}

/// Iterates over the members of `object`. Any other value has none.
pub(crate) fn iter_members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Returns the elements of `list`. Any other value has none.
pub(crate) fn get_elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Returns `value` if it is a non-empty string.
pub(crate) fn as_non_empty_str(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
