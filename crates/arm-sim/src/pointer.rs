//! JSON pointers with a `*` wildcard, which matches every array element or object value.

use serde_json::{Map, Value};

/// Calls `visit` on each existing value that `pointer` matches.
pub fn for_each_match(value: &mut Value, pointer: &str, visit: &mut dyn FnMut(&mut Value)) {
    let Some((prefix, suffix)) = pointer.split_once("/*") else {
        return value.pointer_mut(pointer).into_iter().for_each(visit);
    };
    match value.pointer_mut(prefix) {
        Some(Value::Array(items)) => {
            items.iter_mut().for_each(|item| for_each_match(item, suffix, visit))
        }
        Some(Value::Object(map)) => {
            map.values_mut().for_each(|item| for_each_match(item, suffix, visit))
        }
        _ => {}
    }
}

/// Calls `visit` on each value that `pointer` matches. Inserts missing parent objects, and null for
/// a missing value.
pub fn for_each_or_insert(value: &mut Value, pointer: &str, visit: &mut dyn FnMut(&mut Value)) {
    match pointer.rfind("/*") {
        Some(wildcard_index) => {
            let (prefix, suffix) = pointer.split_at(wildcard_index + 2);
            for_each_match(value, prefix, &mut |item| for_each_or_insert(item, suffix, visit));
        }
        None => pointer
            .split('/')
            .skip(1)
            .try_fold(value, get_or_insert_child)
            .into_iter()
            .for_each(visit),
    }
}

fn get_or_insert_child<'a>(value: &'a mut Value, token: &str) -> Option<&'a mut Value> {
    if value.is_null() {
        *value = Value::Object(Map::new());
    }
    match value {
        Value::Object(map) => Some(map.entry(unescape_token(token)).or_insert(Value::Null)),
        Value::Array(items) => items.get_mut(token.parse::<usize>().ok()?),
        _ => None,
    }
}

pub fn set_value(value: &mut Value, pointer: &str, new_value: impl Into<Value>) {
    let new_value = new_value.into();
    for_each_or_insert(value, pointer, &mut |target| *target = new_value.clone());
}

/// Sets each value that `pointer` matches to `new_value`, if it is absent or null.
pub fn set_default(value: &mut Value, pointer: &str, new_value: &Value) {
    for_each_or_insert(value, pointer, &mut |target| {
        if target.is_null() {
            *target = new_value.clone();
        }
    });
}

/// Removes every field that `pointer` matches, and returns the last one.
pub fn remove(value: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, field) = pointer.rsplit_once('/')?;
    let mut removed = None;
    for_each_match(value, parent, &mut |parent| {
        removed = parent.as_object_mut().and_then(|map| map.remove(&unescape_token(field)))
    });
    removed
}

pub fn get_str<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

fn unescape_token(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}
