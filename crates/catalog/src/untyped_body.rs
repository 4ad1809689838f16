//! An ARM body that has no field tree, and the markers by which it takes values from other objects.

use serde_json::Value;

use crate::property_metadata::PropertyMetadata;
use crate::tree::Node;

/// What is known about a body that has no field tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct UntypedBody {
    /// The metadata of the body's root. It is empty for an unknown type.
    pub metadata: PropertyMetadata,
    /// Whether `metadata` describes the api-version in use.
    pub coverage: MetadataCoverage,
    /// Only a PATCH is trusted to keep the fields that the spec does not declare.
    pub keeps_undeclared_by_patch: bool,
}

/// How well the property metadata describes an api-version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MetadataCoverage {
    /// The type is unknown, or the api-version is newer than the metadata.
    #[default]
    Unknown,
    /// The metadata comes from a later api-version.
    LaterVersion,
    /// The metadata was generated from this api-version, among others.
    Exact,
}

/// The keys by which a body takes a value from another object, as in `{$secret: {name, key}}`.
const MARKERS: [(&str, Node); 5] = [
    ("$reference", Node::Reference { well_known: true }),
    ("$fromConfig", Node::FromConfig),
    ("$secret", Node::Secret),
    ("$secretMap", Node::SecretMap),
    ("$identities", Node::UserAssignedIdentities),
];

/// Whether `key` is exactly the key of a marker, such as `$secret`.
pub fn is_marker_key(key: &str) -> bool {
    MARKERS.iter().any(|(marker_key, _)| *marker_key == key)
}

/// Returns the marker key that `key` misspells, such as `$secret` for `$secretRef`. A misspelled
/// marker would be sent to Azure verbatim.
pub fn find_misspelled_marker(key: &str) -> Option<&'static str> {
    let is_prefix_of_key = |marker_key: &&str| {
        key.get(..marker_key.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(marker_key))
    };
    let mut marker_keys = MARKERS.into_iter().map(|(marker_key, _)| marker_key);
    marker_keys.rfind(is_prefix_of_key).filter(|marker_key| *marker_key != key)
}

/// If `value` is a marker, returns its key, the node that describes its argument, and the argument.
pub fn find_marker(value: &Value) -> Option<(&'static str, Node, &Value)> {
    MARKERS.into_iter().find_map(|(key, node)| Some((key, node, value.get(key)?)))
}
