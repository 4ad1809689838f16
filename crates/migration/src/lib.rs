//! Converts Azure Service Operator's (ASO's) stored objects and CRDs to Armature's, and back.
//!
//! A CRD is first [opened](crd::build_open_crd), so that it stores objects of either shape. Each
//! object is then rewritten by [`to_armature`] or [`to_aso`], which are idempotent. Last, the CRD
//! is closed with the other operator's schema. Nothing here does I/O.

mod conversion;
pub mod crd;
pub mod json;
pub mod metadata;
mod property_bag;
#[cfg(test)]
mod tests;
mod to_armature;
mod to_aso;

pub use conversion::{ConversionContext, Converted};
pub use to_armature::to_armature;
pub use to_aso::to_aso;

/// The annotation that names the namespace of the ASO installation that manages an object.
pub const OPERATOR_NAMESPACE: &str = "serviceoperator.azure.com/operator-namespace";
