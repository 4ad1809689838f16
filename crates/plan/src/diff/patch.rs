//! Builds a PATCH that has the effect of an update's PUT, and leaves all other fields unchanged.

use serde_json::{Map, Value};

use super::body_path::BodyPath;
use super::field_schema::FieldSchema;
use super::rules::DiffRules;
use super::update::Update;
use crate::json::{get_member, has_member, iter_members};

/// Returns a JSON merge patch from `live` to `update.body`.
///
/// The patch also has every secret in the body, and every field in `unconfirmed`: a failed resource
/// returns values that may not have taken effect. Returns `None` if the patch would replace a list
/// that contains one of `update.undeclared_secret_paths`.
pub(crate) fn build_merge_patch(
    rules: DiffRules,
    update: &Update,
    live: &Value,
    unconfirmed: &Value,
) -> Option<Value> {
    let schema = rules.root_schema();
    let live = schema.extract_writable(live).unwrap_or_default();
    let values = PatchValues { body: &update.body, live: &live, unconfirmed };
    let mut patch =
        build_object_patch(schema, &BodyPath::Root, values, &update.undeclared_secret_paths)?;
    // Both are immutable, and Azure normalizes the location.
    patch.retain(|key, _| key != "name" && key != "location");
    // ARM replaces all tags, and does not merge them.
    if let Some(tags) = patch.get_mut("tags") {
        *tags = update.body["tags"].as_object().cloned().unwrap_or_default().into();
    }
    Some(patch.into())
}

/// The three values at one path. See [`build_merge_patch`].
#[derive(Clone, Copy)]
struct PatchValues<'a> {
    body: &'a Value,
    live: &'a Value,
    unconfirmed: &'a Value,
}

fn build_object_patch(
    schema: FieldSchema,
    path: &BodyPath,
    object: PatchValues,
    undeclared_secret_paths: &[String],
) -> Option<Map<String, Value>> {
    let mut patch = Map::new();
    for (key, body) in iter_members(object.body) {
        let Some(schema) = schema.member(key) else { continue };
        let path = path.member(key);
        let live = get_member(object.live, key);
        let unconfirmed = get_member(object.unconfirmed, key);
        let would_erase_secret =
            || live.is_array() && has_path_below(undeclared_secret_paths, &path.to_path_string());
        let change = match body {
            _ if schema.is_secret() => Some(body.clone()),
            Value::Object(_) if live.is_object() => {
                let values = PatchValues { body, live, unconfirmed };
                let members = build_object_patch(schema, &path, values, undeclared_secret_paths)?;
                (!members.is_empty()).then(|| members.into())
            }
            _ if !schema.is_set(body) && !schema.is_set(live) => None,
            _ if body == live && (unconfirmed.is_null() || would_erase_secret()) => None,
            _ if would_erase_secret() => return None,
            _ => Some(body.clone()),
        };
        patch.extend(change.map(|change| (key.clone(), change)));
    }
    for (key, live) in iter_members(object.live) {
        let is_removed = !has_member(object.body, key)
            && schema.member(key).is_some_and(|schema| schema.is_set(live));
        if is_removed {
            patch.insert(key.clone(), Value::Null);
        }
    }
    Some(patch)
}

fn has_path_below(paths: &[String], ancestor: &str) -> bool {
    let mut suffixes = paths.iter().filter_map(|path| path.strip_prefix(ancestor));
    suffixes.any(|suffix| suffix.starts_with(['.', '[']))
}
