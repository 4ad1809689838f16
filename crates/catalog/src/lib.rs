//! Azure kinds as data.
//!
//! [`find_kind`] returns a [`Kind`], and [`Kind::select_version`] the [`Version`] that applies to an
//! object. A version has [`rules`], and a field tree ([`Type`]) each for `spec` and `status`, which
//! gives every field's type and its path in the ARM body. [`crd`] generates CRDs from the trees.
//!
//! A kind comes from one of three sources:
//!
//! | Source | Input | Loaded |
//! |---|---|---|
//! | Built-in | A [`file::KindFile`] in `kinds/`, compiled in | On first use |
//! | Added | The same format, in an annotation of its CRD | By [`registry::register_kind`] |
//! | [`AzureResource`](any_type) | The object's `spec.type`, and [`property_metadata`] | On first use of each type |
//!
//! Loaded kinds are never freed, so every reference to one is `'static`. Nothing here does I/O.

mod actions;
pub mod any_type;
pub mod bicep;
mod builtin;
pub mod crd;
mod definition;
pub mod file;
mod generated_resources;
mod inputs;
mod kind;
mod leak;
mod load;
mod lookup;
pub mod property_metadata;
pub mod registry;
pub mod rules;
mod tree;
pub mod unsupported;
pub mod untyped_body;
mod version_cache;
mod version_selection;

pub use builtin::{find_kind_by_arm_type, list_builtin_kinds};
pub use definition::InvalidDefinition;
pub use generated_resources::{
    GENERATED_RESOURCES, GeneratedResource, SourceLink, TYPES_WITH_LISTED_CHILDREN,
};
pub use inputs::{Input, InputKind, get_literal_reference, get_required_stages};
pub use kind::{AzureName, Kind, Owner, RESOURCE_GROUP_TYPE, Scope, Verbs, Version};
pub use load::InvalidKind;
pub use lookup::{find_kind, is_azure_kind};
pub use tree::{Field, Limits, Node, Scalar, Type, WhenAbsent};
