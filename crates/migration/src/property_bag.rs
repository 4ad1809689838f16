//! Property bags, in which ASO keeps the fields that its stored version lacks or types differently.
//!
//! A bag's keys are field names in Pascal case. A string is kept as it is, and anything else as JSON
//! text, which may hold further bags.

use armature_api::FieldPath;
use armature_catalog::{Node, Scalar, Type};
use serde_json::{Map, Value, json};

const BAG: &str = "$propertyBag";

/// Returns `stored` in the shape of `body`. Fields that `body` lacks are omitted, and added to
/// `unknown_paths`.
pub fn unpack(
    body: &Type,
    stored: &Value,
    path: &FieldPath,
    unknown_paths: &mut Vec<FieldPath>,
) -> Value {
    let Some(mut remaining) = stored.as_object().cloned() else { return stored.clone() };
    let mut bag = take_bag(&mut remaining);
    let mut unpacked = Map::new();
    let mut direct_values: Vec<_> =
        body.fields.iter().map(|field| remaining.remove(field.name)).collect();
    for (field, direct) in body.fields.iter().zip(&mut direct_values) {
        let bag_value =
            bag.keys().find(|key| normalize_name(key) == normalize_name(field.name)).cloned();
        let bag_value = bag_value.and_then(|key| bag.remove(&key)).map(|text| match field.node {
            Node::Scalar(Scalar::String, _) | Node::AzureName => text,
            _ => decode_json_text(text),
        });
        let renamed = || {
            let (key, _) = remaining.iter().find(|(key, _)| is_same_field(key, field.name))?;
            let key = key.clone();
            let value = convert_field_value(remaining.get(&key)?, &key, field.name)?;
            remaining.remove(&key).and(Some(value))
        };
        if let Some(value) = bag_value.or(direct.take()).or_else(renamed) {
            let value = unpack_node(&field.node, &value, &path.with_key(field.name), unknown_paths);
            unpacked.insert(field.name.to_owned(), value);
        }
    }
    // A conversion that renames a field may also leave it in the bag under its other name.
    bag.retain(|key, _| !unpacked.keys().any(|name| is_same_field(key, name)));
    let leftovers = remaining
        .into_iter()
        .chain(bag.into_iter().map(|(key, text)| (key, decode_json_text(text))));
    unknown_paths.extend(
        leftovers
            .filter(|(_, value)| !is_empty(value))
            .map(|(key, _)| path.with_key(&to_camel_case(&key))),
    );
    unpacked.into()
}

fn unpack_node(
    node: &Node,
    stored: &Value,
    path: &FieldPath,
    unknown_paths: &mut Vec<FieldPath>,
) -> Value {
    match (node, stored) {
        (Node::Object(body) | Node::Variant { body, .. }, _) => {
            unpack(body, stored, path, unknown_paths)
        }
        (Node::List(item, _), Value::Array(items)) => (items.iter().enumerate())
            .map(|(index, value)| unpack_node(item, value, &path.with_index(index), unknown_paths))
            .collect(),
        (Node::Map(member), Value::Object(members)) => (members.iter())
            .map(|(key, value)| {
                (key, unpack_node(member, value, &path.with_key(key), unknown_paths))
            })
            .collect(),
        (Node::Any | Node::Body | Node::Scalar(..), _) => stored.clone(),
        _ => unpack_untyped(stored),
    }
}

/// For ASO's own shapes, such as `operatorSpec`, which hold only text and have no field tree.
fn unpack_untyped(stored: &Value) -> Value {
    match stored {
        Value::Array(items) => items.iter().map(unpack_untyped).collect(),
        Value::Object(members) => {
            let mut members = members.clone();
            for (key, text) in take_bag(&mut members) {
                let nested = Some(decode_json_text(text.clone()))
                    .filter(|value| value.is_object() || value.is_array());
                members.insert(to_camel_case(&key), nested.unwrap_or(text));
            }
            members.iter().map(|(key, value)| (key, unpack_untyped(value))).collect()
        }
        other => other.clone(),
    }
}

/// Returns `unpacked` in the shape of ASO's OpenAPI `schema`, with the remaining fields in property
/// bags.
pub fn pack(schema: &Value, unpacked: &Value) -> Value {
    match (unpacked, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.iter().map(|item| pack(&schema["items"], item)).collect(),
        (Value::Object(members), None) => (members.iter())
            .map(|(key, value)| (key, pack(&schema["additionalProperties"], value)))
            .collect(),
        (Value::Object(members), Some(properties)) => {
            let (mut stored, mut bag) = (Map::new(), Map::new());
            for (key, value) in members {
                let other_name = || {
                    let mut unused =
                        properties.iter().filter(|(name, _)| !members.contains_key(*name));
                    unused.find(|(name, _)| is_same_field(name, key))
                };
                let property = properties.get_key_value(key).or_else(other_name);
                let packed = property.and_then(|(name, schema)| {
                    let value = convert_field_value(value, key, name)
                        .filter(|value| matches_schema(schema, value))?;
                    Some((name.clone(), pack(schema, &value)))
                });
                match (packed, value) {
                    (Some((name, value)), _) => stored.insert(name, value),
                    (None, Value::String(_)) => bag.insert(to_pascal_case(key), value.clone()),
                    (None, _) => bag.insert(to_pascal_case(key), value.to_string().into()),
                };
            }
            stored.extend((!bag.is_empty()).then(|| (BAG.to_owned(), bag.into())));
            stored.into()
        }
        _ => unpacked.clone(),
    }
}

fn matches_schema(schema: &Value, value: &Value) -> bool {
    match (schema["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => {
            items.iter().all(|value| matches_schema(&schema["items"], value))
        }
        (Some("object"), Value::Object(members)) => {
            members.values().all(|member| matches_schema(&schema["additionalProperties"], member))
        }
        (Some("integer"), _) => value.is_i64(),
        (None, _)
        | (Some("string"), Value::String(_))
        | (Some("number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_)) => true,
        _ => false,
    }
}

fn take_bag(members: &mut Map<String, Value>) -> Map<String, Value> {
    match members.remove(BAG) {
        Some(Value::Object(bag)) => bag,
        _ => Map::new(),
    }
}

fn decode_json_text(text: Value) -> Value {
    text.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(text)
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == json!({}) || *value == json!([])
}

/// Versions differ in a name's letter case, and in whether an id is a string or a reference.
fn is_same_field(first: &str, second: &str) -> bool {
    fn strip_id_suffix(name: &str) -> &str {
        let suffixes = ["references", "reference", "ids", "id"];
        suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
    }
    let (first, second) = (normalize_name(first), normalize_name(second));
    first == second
        || is_reference(&first) != is_reference(&second)
            && strip_id_suffix(&first) == strip_id_suffix(&second)
}

fn is_reference(name: &str) -> bool {
    normalize_name(name).trim_end_matches('s').ends_with("reference")
}

/// The value of field `from` as a value of field `to`, if it can be one.
fn convert_field_value(value: &Value, from: &str, to: &str) -> Option<Value> {
    match (is_reference(from), is_reference(to), value) {
        (from_is_reference, to_is_reference, _) if from_is_reference == to_is_reference => {
            Some(value.clone())
        }
        (.., Value::Array(items)) => {
            items.iter().map(|item| convert_field_value(item, from, to)).collect()
        }
        (true, ..) => value.get("armId").cloned(),
        (false, ..) => value.as_str().map(|id| json!({"armId": id})),
    }
}

fn normalize_name(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|character| character.to_ascii_lowercase())
        .collect()
}

fn convert_first_character(word: &str, case: fn(&char) -> char) -> String {
    word.chars()
        .enumerate()
        .map(|(index, character)| if index == 0 { case(&character) } else { character })
        .collect()
}

fn to_camel_case(name: &str) -> String {
    convert_first_character(name, char::to_ascii_lowercase)
}

fn to_pascal_case(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    words.map(|word| convert_first_character(word, char::to_ascii_uppercase)).collect()
}
