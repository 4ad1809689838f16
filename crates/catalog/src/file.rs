//! The format of `kinds/<group>/<Kind>.json`.
//!
//! The CRD of an added kind stores the same format in users' clusters, so no serialized name here
//! can change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::kind::{AzureName, Owner, Scope, Verbs};
use crate::tree::{Limits, WhenAbsent};

/// The serialized form of a [`Kind`](crate::Kind), with all its versions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KindFile {
    /// The API group, such as `storage.azure.com`.
    pub group: String,
    /// The kind's name, such as `StorageAccount`.
    pub kind: String,
    /// See [`Kind::plural`](crate::Kind::plural).
    pub plural: String,
    /// See [`Kind::categories`](crate::Kind::categories).
    pub categories: Vec<String>,
    /// The ARM type of every version.
    pub arm_type: String,
    /// The scope of every version.
    pub scope: Scope,
    /// What `spec.owner` refers to in every version.
    pub owner: Owner,
    /// Oldest first.
    pub versions: Vec<VersionEntry>,
    /// The object types that versions and fields refer to, by name.
    pub types: BTreeMap<String, TypeEntry>,
}

/// The serialized form of the [`Version`](crate::Version)s that differ only in name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VersionEntry {
    /// The CRD version names, oldest first. Each becomes one version.
    pub names: Vec<String>,
    /// The ARM api-version, such as `2023-01-31`.
    pub api_version: String,
    /// See [`Version::verbs`](crate::Version::verbs).
    pub verbs: Verbs,
    /// See [`Version::azure_name`](crate::Version::azure_name).
    pub azure_name: AzureName,
    /// See [`Version::secrets`](crate::Version::secrets).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// See [`Version::config_maps`](crate::Version::config_maps).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config_maps: BTreeMap<String, Option<Vec<String>>>,
    /// The type of `spec`, as a key of [`KindFile::types`].
    pub spec: String,
    /// The type of `status`, as a key of [`KindFile::types`].
    pub status: String,
}

/// The serialized form of a [`Type`](crate::Type).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeEntry {
    /// See [`Type::discriminator`](crate::Type::discriminator).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discriminator: Option<String>,
    /// The fields, by their names in a manifest.
    pub fields: BTreeMap<String, FieldEntry>,
}

/// The serialized form of a [`Field`](crate::Field).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FieldEntry {
    /// The type of the field's value.
    #[serde(rename = "is")]
    pub node: NodeEntry,
    /// The path in the parent's ARM object. `None` means the field's own name.
    #[serde(rename = "arm", default, skip_serializing_if = "Option::is_none")]
    pub arm_path: Option<Vec<String>>,
    /// See [`Field::required`](crate::Field::required).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// See [`Field::alternative`](crate::Field::alternative).
    #[serde(rename = "twin", default, skip_serializing_if = "Option::is_none")]
    pub alternative: Option<String>,
    /// See [`Field::when_absent`](crate::Field::when_absent).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_absent: Option<WhenAbsent>,
}

/// The serialized form of a [`Node`](crate::Node). It refers to object types by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum NodeEntry {
    /// A string without limits.
    String,
    /// An integer without limits.
    Integer,
    /// A number without limits.
    Number,
    /// `true` or `false`.
    Boolean,
    /// Any JSON value.
    Any,
    /// A list with this element type.
    List(Box<NodeEntry>),
    /// A map from strings to this value type.
    Map(Box<NodeEntry>),
    /// An object whose type is this key of [`KindFile::types`].
    Object(String),
    /// One variant of a discriminated union.
    Variant {
        /// The value of the discriminator.
        tag: String,
        /// The variant's type, as a key of [`KindFile::types`].
        body: String,
    },
    /// A scalar or a list, and its limits.
    Limited(Box<NodeEntry>, Box<Limits>),
    /// A reference to another resource.
    Reference,
    /// A reference that also accepts `wellKnownName`.
    WellKnownReference,
    /// A key of a ConfigMap.
    FromConfig,
    /// A key of a Secret.
    Secret,
    /// Every key of a Secret.
    SecretMap,
    /// A list of references to managed identities.
    UserAssignedIdentities,
    /// `spec.azureName`.
    AzureName,
    /// `spec.owner`.
    Owner,
    /// `spec.operatorSpec`.
    OperatorSpec,
}

impl KindFile {
    /// Formats the file with one field per line, so that diffs are readable.
    pub fn to_text(&self) -> serde_json::Result<String> {
        let pretty_json = serde_json::to_string_pretty(self)?;
        let mut text = String::new();
        // Lines with a greater indent are joined: those inside a version's setting or a type's field.
        let mut max_indent = 2;
        for line in pretty_json.lines() {
            let content = line.trim_start();
            let indent = line.len() - content.len();
            if indent == 2 && content.starts_with('"') {
                max_indent = match content {
                    "\"versions\": [" => 6,
                    "\"types\": {" => 8,
                    _ => 2,
                };
            }
            let is_closing_bracket = content.starts_with(['}', ']']);
            if indent < max_indent || (indent == max_indent && !is_closing_bracket) {
                text.push('\n');
                text.push_str(line);
            } else {
                text.extend([if text.ends_with(',') { " " } else { "" }, content]);
            }
        }
        Ok(format!("{}\n", text.trim_start()))
    }
}
