//! Validates a manifest without reading any other object.

mod operator_spec;
mod reference;
mod untyped_body;
mod validator;

use armature_api::{Object, Problem};
use armature_catalog::Version;
pub(super) use validator::validate_spec;

use super::resource_id::get_declared_name;

/// Returns up to fifty errors in the object's spec, and any in its name. Each message names the
/// field and the remedy.
pub fn validate_manifest(version: &Version, object: &Object) -> Vec<Problem> {
    let mut problems = validate_spec(version, &object.spec);
    problems.extend(get_declared_name(version, object).err());
    problems
}
