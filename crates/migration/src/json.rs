//! Reading and editing JSON of any shape.

use serde_json::{Map, Value};

/// Returns the string in `value`, or "" if it is of another type.
pub fn get_str(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the elements of `value`, or none if it is not an array.
pub fn get_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Sets the value at `path`, and creates the objects that lead to it.
pub(crate) fn set_path(root: &mut Value, path: &[&str], value: impl Into<Value>) {
    let target = path.iter().fold(root, |parent, key| {
        if !parent.is_object() {
            *parent = Map::new().into();
        }
        &mut parent[*key]
    });
    *target = value.into();
}

pub(crate) fn take_path(root: &mut Value, path: &[&str]) -> Option<Value> {
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(root, |parent, key| parent.get_mut(key))?;
    parent.as_object_mut()?.remove(*last)
}
