//! The field trees of a kind's `spec` and `status`.
//!
//! [`WhenAbsent`] and [`Limits`] are part of the stored [file format](crate::file), so their
//! serialized names cannot change.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::leak::leak;

/// An object with named fields. Versions with an identical type share it. No type is recursive.
#[derive(Debug)]
pub struct Type {
    /// Sorted by name.
    pub fields: &'static [Field],
    /// The ARM property whose value selects one of the [`Node::Variant`] fields.
    pub discriminator: Option<&'static str>,
    pub(crate) has_inputs: bool,
}

impl Type {
    /// Creates a type that is never freed, so create each type once.
    pub fn leak(mut fields: Vec<Field>, discriminator: Option<&'static str>) -> &'static Self {
        fields.sort_by_key(|field| field.name);
        let has_inputs = fields.iter().any(|field| field.node.has_inputs());
        leak(Self { fields: Box::leak(fields.into()), discriminator, has_inputs })
    }

    /// Returns the field whose name in a manifest is `name`.
    pub fn find_field(&self, name: &str) -> Option<&'static Field> {
        self.fields.get(self.fields.binary_search_by_key(&name, |field| field.name).ok()?)
    }
}

/// A named field of a [`Type`].
#[derive(Debug)]
pub struct Field {
    /// The name in a manifest or a status.
    pub name: &'static str,
    /// The type of the field's value.
    pub node: Node,
    /// The value's path in the parent's ARM object. It is empty for a variant, which is merged into
    /// the parent, and for a field that is not sent to ARM.
    pub arm_path: &'static [&'static str],
    /// Whether a manifest must set this field or its `alternative`.
    pub required: bool,
    /// The sibling field that supplies the same value in another way, such as from a ConfigMap. At
    /// most one of the two is set.
    pub alternative: Option<&'static str>,
    /// What to send if the field is not set. `None` omits it.
    pub when_absent: Option<WhenAbsent>,
}

impl Field {
    /// Whether it is the id of the containing object, as in `publicIpAddresses: [{reference}]`.
    pub fn is_self_reference(&self) -> bool {
        self.name == "reference" && matches!(self.node, Node::Reference { .. })
    }

    /// Whether the value is sent to ARM or read from it.
    pub fn is_in_arm_body(&self) -> bool {
        !self.arm_path.is_empty() || matches!(self.node, Node::Variant { .. } | Node::Body)
    }
}

/// What is sent for an unset collection whose current value Azure would keep if it were omitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WhenAbsent {
    /// Send `null`.
    Null,
    /// Send an empty list or map.
    Empty,
}

/// The type of a value. A status tree contains only the first six variants.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// A string, number or boolean, and its limits.
    Scalar(Scalar, &'static Limits),
    /// Any JSON.
    Any,
    /// A list with this element type, and the limits on its length.
    List(&'static Node, &'static Limits),
    /// A map from strings to this value type.
    Map(&'static Node),
    /// An object with named fields.
    Object(&'static Type),
    /// One variant of a discriminated union, whose other variants are sibling fields. In ARM, its
    /// fields are merged into the parent.
    Variant {
        /// The value of the parent's discriminator.
        tag: &'static str,
        /// The variant's fields.
        body: &'static Type,
    },
    /// `{group, kind, name}` or `{armId}`, or `{wellKnownName}` where allowed. In ARM, an id.
    Reference {
        /// Whether `wellKnownName` is allowed.
        well_known: bool,
    },
    /// `{name, key}` of a ConfigMap. In ARM, a string.
    FromConfig,
    /// `{name, key}` of a Secret. In ARM, a string.
    Secret,
    /// `{name}` of a Secret. In ARM, a map of strings.
    SecretMap,
    /// A list of `{reference}`. In ARM, a map from id to `{}`.
    UserAssignedIdentities,
    /// Any JSON, in which a [marker](crate::untyped_body::find_marker) can replace any value.
    /// It is merged into the parent.
    Body,
    /// `spec.azureName`, which [`Version::azure_name`](crate::Version::azure_name) describes.
    AzureName,
    /// `spec.owner`, which [`Version::owner`](crate::Version::owner) describes.
    Owner,
    /// `spec.operatorSpec`, whose export keys are in the [`Version`](crate::Version).
    OperatorSpec,
}

impl Node {
    /// Whether a value of this node can refer to another object, a ConfigMap or a Secret.
    pub(crate) fn has_inputs(&self) -> bool {
        match self {
            Self::Scalar(..) | Self::Any | Self::AzureName | Self::Owner | Self::OperatorSpec => {
                false
            }
            Self::List(node, _) | Self::Map(node) => node.has_inputs(),
            Self::Object(body) | Self::Variant { body, .. } => body.has_inputs,
            Self::Reference { .. }
            | Self::Body
            | Self::FromConfig
            | Self::Secret
            | Self::SecretMap
            | Self::UserAssignedIdentities => true,
        }
    }
}

/// The JSON type of a [`Node::Scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// A JSON string.
    String,
    /// A JSON number without a fractional part.
    Integer,
    /// Any JSON number.
    Number,
    /// `true` or `false`.
    Boolean,
}

impl Scalar {
    /// The type's name in OpenAPI.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
        }
    }
}

/// Constraints on a value. They serialize as OpenAPI keywords.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// The allowed values. If it is empty, any value is allowed.
    #[serde(rename = "enum", skip_serializing_if = "Vec::is_empty")]
    pub enum_values: Vec<Value>,
    /// A regular expression in Go's syntax that a string must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// The inclusive lower bound of a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Number>,
    /// The inclusive upper bound of a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum: Option<Number>,
    /// A divisor that a number must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multiple_of: Option<Number>,
    /// The minimum length of a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_length: Option<usize>,
    /// The maximum length of a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<usize>,
    /// The minimum length of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_items: Option<usize>,
    /// The maximum length of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_items: Option<usize>,
}

impl Limits {
    /// No constraint.
    pub const NONE: &Self = &Self {
        enum_values: Vec::new(),
        pattern: None,
        minimum: None,
        maximum: None,
        multiple_of: None,
        min_length: None,
        max_length: None,
        min_items: None,
        max_items: None,
    };

    /// Whether no constraint is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
