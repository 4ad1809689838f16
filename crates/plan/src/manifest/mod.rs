//! Converts between manifests and ARM bodies, for every kind, as the catalog's schemas describe.
//!
//! [`validate_manifest`] checks a manifest, [`compute_resource_id`] and [`build_arm_body`] give the
//! target and the body of its PUT, and [`build_status`] converts the response. [`import_spec`] is the
//! inverse of [`build_arm_body`]. [`BodySchema`] and [`translate_spec_path`] let the planner work on
//! ARM bodies without knowing how a manifest writes references or secrets.

mod arm_body;
mod arm_path;
mod common_types;
mod constraints;
mod import;
mod resource_id;
mod schema;
mod size;
mod spec_path;
mod status;
mod status_value;
mod suggestions;
mod untyped;
mod validate;

pub use arm_body::{InputSource, build_arm_body};
pub use arm_path::translate_spec_path;
pub use import::{ImportedSpec, SecretField, import_spec};
pub(crate) use resource_id::get_declared_name;
pub use resource_id::{ResourceIdInputs, compute_resource_id};
pub use schema::{BodySchema, PropertySchema};
pub use size::MAX_STATUS_BYTES;
pub use status::build_status;
pub use suggestions::find_closest_match;
pub use validate::validate_manifest;
