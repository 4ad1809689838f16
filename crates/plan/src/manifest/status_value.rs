//! Converts ARM values to a status schema, in the form in which the API server stores them.

use armature_catalog::{Field, Node, Scalar, Type};
use serde_json::{Map, Number, Value};

use crate::json::{find_member, find_nested_member};

/// Whether `field` is a variant of `object_type` that the discriminator in `arm_object` does not select.
pub(super) fn is_other_variant(object_type: &Type, field: &Field, arm_object: &Value) -> bool {
    let Node::Variant { tag, .. } = field.node else { return false };
    let discriminator =
        object_type.discriminator.and_then(|key| find_member(arm_object, key)?.as_str());
    !discriminator.is_some_and(|selected| selected.eq_ignore_ascii_case(tag))
}

/// Returns the fields of `object_type` that `arm_object` has, under their names in status.
pub(super) fn convert_object(object_type: &Type, arm_object: &Value) -> Map<String, Value> {
    (object_type.fields.iter())
        .filter(|field| !is_other_variant(object_type, field, arm_object))
        .filter_map(|field| {
            let value = find_nested_member(arm_object, field.arm_path)?;
            Some((field.name.to_owned(), convert_value(&field.node, value)?))
        })
        .collect()
}

/// Returns `None` if `value` is null or does not have the type of `node`.
pub(super) fn convert_value(node: &Node, value: &Value) -> Option<Value> {
    match (node, value) {
        (Node::Scalar(Scalar::String, _) | Node::Any, Value::String(_))
        | (Node::Scalar(Scalar::Boolean, _) | Node::Any, Value::Bool(_)) => Some(value.clone()),
        (Node::Scalar(Scalar::Integer, _), Value::Number(number)) => {
            Some(convert_to_integer(number)?.into())
        }
        (Node::Scalar(Scalar::Number, _) | Node::Any, Value::Number(number)) => {
            convert_to_integer(number).map(Value::from).or_else(|| Some(number.as_f64()?.into()))
        }
        (Node::List(element_node, _), Value::Array(elements)) => {
            Some(convert_list(element_node, elements))
        }
        (Node::Any, Value::Array(elements)) => Some(convert_list(node, elements)),
        (Node::Map(value_node), Value::Object(members)) => Some(convert_map(value_node, members)),
        (Node::Any, Value::Object(members)) => Some(convert_map(node, members)),
        (Node::Object(body) | Node::Variant { body, .. }, Value::Object(_)) => {
            Some(convert_object(body, value).into())
        }
        _ => None,
    }
}

fn convert_list(element_node: &Node, elements: &[Value]) -> Value {
    elements.iter().filter_map(|element| convert_value(element_node, element)).collect()
}

fn convert_map(value_node: &Node, members: &Map<String, Value>) -> Value {
    (members.iter())
        .filter_map(|(key, value)| Some((key.clone(), convert_value(value_node, value)?)))
        .collect()
}

/// Converts a whole float too, because the API server returns `30.0` as `30`.
fn convert_to_integer(number: &Number) -> Option<i64> {
    let is_integral = |float: &f64| float.fract() == 0.0 && float.abs() < i64::MAX as f64;
    number.as_i64().or_else(|| number.as_f64().filter(is_integral).map(|float| float as i64))
}
