//! Types that decode only the metadata of an object or a list.

use serde::Deserialize;

/// An object or a list, of which only `metadata` is decoded.
#[derive(Clone, Debug, Deserialize)]
pub struct MetadataOnly<M = PartialMetadata> {
    /// The `metadata` field.
    pub metadata: M,
}

/// The fields of `metadata` that identify one version of an object. An absent field is empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PartialMetadata {
    /// Empty for a list.
    pub name: String,
    /// Empty for a list or a cluster-scoped object.
    pub namespace: String,
    /// The version of the object, or of the list's snapshot.
    pub resource_version: String,
}
