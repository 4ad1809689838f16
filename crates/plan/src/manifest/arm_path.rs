//! Translates a path in a spec to the corresponding path in the ARM body.

use armature_api::{FieldPath, Segment};
use armature_catalog::untyped_body::is_marker_key;
use armature_catalog::{Field, Limits, Node, Scalar, Type, Version};

use super::suggestions::describe_unknown_field;

/// Translates `spec_path`, a path below `spec`. The error is a message that says why it is invalid.
///
/// Below a map of scalars the rest of the path is one key, so `tags.a.b` is the tag `a.b`. A segment
/// that selects list elements (an index, `[*]` or an element's name) is copied unchanged.
pub fn translate_spec_path(version: &Version, spec_path: &FieldPath) -> Result<FieldPath, String> {
    // A marker is replaced by its value in the ARM body, so the path ends there.
    let is_marker = |segment: &Segment| {
        version.untyped_body.is_some() && matches!(segment, Segment::Key(key) if is_marker_key(key))
    };
    let segments = spec_path.0.split(is_marker).next().unwrap_or_default();
    let mut arm_segments = Vec::new();
    let mut node = Node::Object(version.spec);
    for (index, segment) in segments.iter().enumerate() {
        let remaining = &segments[index..];
        let get_parent_path = || FieldPath(segments[..index].into());
        let get_current_path = || FieldPath(segments[..=index].into());
        node = match (node, segment) {
            (Node::Object(body) | Node::Variant { body, .. }, Segment::Key(name)) => {
                let field = find_arm_field(version, body, name, get_current_path)?;
                arm_segments.extend(field.arm_path.iter().map(|&key| Segment::Key(key.to_owned())));
                field.node
            }
            (Node::Object(_) | Node::Variant { .. }, _) => {
                return Err(format!("{}: this is not a list; name a field", get_current_path()));
            }
            (Node::List(Node::Object(element_type), _), Segment::Key(key))
                if is_element_selector_missing(element_type, remaining) =>
            {
                let list = get_parent_path();
                return Err(format!("{list} is a list; write {list}[*].{key}, or name an element"));
            }
            (Node::SecretMap | Node::Map(Node::Scalar(..) | Node::Reference { .. }), _) => {
                let key = join_map_key(remaining);
                arm_segments.push(key.ok_or_else(|| describe_leaf(&get_current_path()))?);
                break;
            }
            (Node::List(child, _) | Node::Map(child), _) => {
                arm_segments.push(segment.clone());
                *child
            }
            // `tags` is the only field of an untyped body that is known to be a map of scalars.
            (Node::Body, Segment::Key(key)) if key == "tags" => {
                arm_segments.push(segment.clone());
                Node::Map(&Node::Scalar(Scalar::String, Limits::NONE))
            }
            (Node::Any | Node::Body, _) => {
                arm_segments.push(segment.clone());
                Node::Any
            }
            _ => return Err(describe_leaf(&get_parent_path())),
        };
    }
    if arm_segments.is_empty() {
        return Err(format!("{spec_path} is the whole resource; name a field inside it"));
    }
    Ok(FieldPath(arm_segments))
}

/// Returns the field `name` if it is sent to Azure. `get_path` gives its path, for the error.
fn find_arm_field(
    version: &Version,
    parent_type: &'static Type,
    name: &str,
    get_path: impl Fn() -> FieldPath,
) -> Result<&'static Field, String> {
    match parent_type.find_field(name) {
        Some(field) if field.is_in_arm_body() => Ok(field),
        Some(_) => Err(format!("{} is not sent to Azure; remove this path", get_path())),
        None => {
            let arm_fields = parent_type.fields.iter().filter(|field| field.is_in_arm_body());
            let known_fields: Vec<_> = arm_fields.map(|field| field.name).collect();
            let path = get_path();
            Err(format!("{path}: {}", describe_unknown_field(version, &path, &known_fields)))
        }
    }
}

fn describe_leaf(path: &FieldPath) -> String {
    format!("{path} has no parts that can be named; end the path there")
}

/// Whether `segments` start with a field of `element_type`, where they should first select an element.
fn is_element_selector_missing(element_type: &Type, segments: &[Segment]) -> bool {
    let is_field = |segment: &Segment| matches!(segment, Segment::Key(key) if element_type.find_field(key).is_some());
    segments.first().is_some_and(is_field) && !segments.get(1).is_some_and(is_field)
}

/// Joins `segments` into one map key that contains dots. Returns `None` if they cannot be one.
fn join_map_key(segments: &[Segment]) -> Option<Segment> {
    match segments {
        [Segment::Wildcard] => Some(Segment::Wildcard),
        [Segment::Index(digits)] => Some(Segment::Key(digits.to_string())),
        _ => {
            let keys = segments.iter().map(|segment| match segment {
                Segment::Key(key) => Some(key.as_str()),
                _ => None,
            });
            Some(Segment::Key(keys.collect::<Option<Vec<_>>>()?.join(".")))
        }
    }
}
