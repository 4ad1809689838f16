//! Parses the parts of an `AzureResource` spec that are not plain ARM values.

use armature_api::{FieldPath, Segment};
use armature_catalog::Node;
use armature_catalog::untyped_body::find_marker;
use serde_json::Value;

/// The field of both spec and status that contains the body.
pub(super) const BODY_FIELD: &str = "body";

/// Whether `value` is `{$secret: ..}` or `{$secretMap: ..}`.
pub(in crate::manifest) fn is_secret_marker(value: &Value) -> bool {
    matches!(find_marker(value), Some((_, Node::Secret | Node::SecretMap, _)))
}

/// Parses an `entry` of `operatorSpec.statusFields`, and returns the path after its `body` prefix.
pub(in crate::manifest) fn parse_status_field(entry: &Value) -> Option<Vec<Segment>> {
    let FieldPath(segments) = entry.as_str()?.parse().ok()?;
    match segments.split_first()? {
        (Segment::Key(key), rest) if key == BODY_FIELD => Some(rest.to_vec()),
        _ => None,
    }
}
