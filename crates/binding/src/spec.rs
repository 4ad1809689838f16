//! The parts of an AnnotationBinding's spec.

use std::fmt;

use armature_api::{FieldPath, Object};
use serde::{Deserialize, Serialize};

/// `spec.target`: the object, in the binding's namespace, that gets the values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// The target's `apiVersion`, such as `apps/v1`.
    pub api_version: String,
    /// The target's kind.
    pub kind: String,
    /// The target's name.
    pub name: String,
}

impl Target {
    /// Returns the target that a binding names, even if the rest of its spec is invalid.
    pub fn from_binding(binding: &Object) -> Option<Self> {
        Self::deserialize(&binding.spec["target"]).ok()
    }

    /// Returns the group, which is empty for core kinds, and the version.
    pub fn split_api_version(&self) -> (&str, &str) {
        armature_api::text::split_api_version(&self.api_version)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name)
    }
}

/// A map in the target's `metadata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Section {
    /// `metadata.annotations`.
    Annotations,
    /// `metadata.labels`.
    Labels,
}

impl Section {
    /// Both sections.
    pub const ALL: [Self; 2] = [Self::Annotations, Self::Labels];

    /// The field name in `metadata`, and in the binding's spec.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Annotations => "annotations",
            Self::Labels => "labels",
        }
    }
}

/// One annotation or label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Field {
    /// Whether it is an annotation or a label.
    pub section: Section,
    /// Its key, with any prefix.
    pub key: String,
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        FieldPath::default()
            .with_key("spec")
            .with_key(self.section.as_str())
            .with_key(&self.key)
            .fmt(formatter)
    }
}

/// Where a field's value comes from.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ValueSource {
    /// A literal.
    Value(String),
    /// A key of a ConfigMap.
    FromConfig(ConfigKey),
    /// A field of an Azure object.
    FromResource(ResourceField),
}

/// A key of a ConfigMap in the binding's namespace.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ConfigKey {
    /// The ConfigMap's name.
    pub name: String,
    /// The key in its `data`.
    pub key: String,
}

/// A field of an Azure object in the binding's namespace.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceField {
    /// The object's API group.
    pub group: String,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// A path that starts with `spec` or `status`.
    pub field_path: FieldPath,
}
