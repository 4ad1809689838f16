//! Suggests corrections for unknown fields and misspelled values.

use armature_api::{FieldPath, Segment};
use armature_catalog::{Node, Type, Version};

/// No field has a longer name, and computing the similarity takes quadratic time.
const MAX_NAME_BYTES: usize = 100;
const MIN_SIMILARITY: f64 = 0.8;
const MAX_LISTED_FIELDS: usize = 12;

/// Returns every version of the kind to which `version` belongs.
pub(super) fn list_kind_versions(version: &Version) -> &[Version] {
    let kind = armature_catalog::find_kind(version.group, version.kind);
    kind.map_or(std::slice::from_ref(version), |kind| kind.versions)
}

/// Returns the message for the unknown last key of `path`, a path below `spec`. `known_fields` are
/// the fields that its parent has.
pub(super) fn describe_unknown_field(
    version: &Version,
    path: &FieldPath,
    known_fields: &[&str],
) -> String {
    let supporting_versions: Vec<_> = (list_kind_versions(version).iter())
        .filter(|other| has_path(other.spec, path))
        .map(|other| other.name)
        .collect();
    if !supporting_versions.is_empty() {
        return format!(
            "api-version {} does not have this field; remove it, or use one of the versions {}",
            version.api_version,
            supporting_versions.join(", ")
        );
    }
    let closest = match path.0.last() {
        Some(Segment::Key(name)) => find_closest_match(name, known_fields.iter().copied()),
        _ => None,
    };
    match (closest, known_fields.len()) {
        (Some(closest), _) => format!("unknown field; did you mean {closest}?"),
        (None, 1..=MAX_LISTED_FIELDS) => {
            format!("unknown field; remove it, or use {}", known_fields.join(", "))
        }
        (None, _) => "unknown field; remove it".to_owned(),
    }
}

/// Returns the candidate of which `text` is most likely a misspelling, if any is similar enough.
pub fn find_closest_match<'a>(
    text: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let text = (text.len() <= MAX_NAME_BYTES).then(|| text.to_lowercase())?;
    candidates
        .map(|candidate| (strsim::jaro_winkler(&text, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .max_by(|(left, _), (right, _)| left.total_cmp(right))
        .map(|(_, candidate)| candidate)
}

fn has_path(root: &'static Type, path: &FieldPath) -> bool {
    let find_child = |node, segment: &Segment| match (node, segment) {
        (Node::Object(body) | Node::Variant { body, .. }, Segment::Key(key)) => {
            body.find_field(key).map(|field| field.node)
        }
        (Node::List(child, _), _) | (Node::Map(child), Segment::Key(_)) => Some(*child),
        (Node::Reference { well_known: true }, Segment::Key(key)) if key == "wellKnownName" => {
            Some(Node::Any)
        }
        _ => None,
    };
    path.0.iter().try_fold(Node::Object(root), find_child).is_some()
}
