//! Checks references and `spec.owner`.

use armature_api::ArmId;
use armature_catalog::{Owner, Type};
use serde_json::Value;

use super::validator::{Validator, is_set};
use crate::json::as_non_empty_str;
use crate::manifest::common_types::COMMON_TYPES;
use crate::manifest::resource_id::check_owner_type;
use crate::manifest::spec_path::SpecPath;

/// The fields that identify a reference's target. Exactly one must be set.
const TARGET_FIELDS: &[&str] = &["name", "selector", "armId", "wellKnownName"];

impl Validator<'_> {
    pub fn check_reference(&mut self, path: &SpecPath, reference_type: &Type, reference: &Value) {
        self.check_object(path, reference_type, reference);
        if !reference.is_object() {
            return;
        }
        let filter_supported = |keys: &'static [&'static str]| {
            keys.iter().copied().filter(|key| reference_type.find_field(key).is_some())
        };
        let has_field = |key: &&str| is_set(&reference[key]);
        let targets: Vec<_> = filter_supported(TARGET_FIELDS).filter(has_field).collect();
        match targets[..] {
            [] => {
                let choices = Vec::from_iter(filter_supported(TARGET_FIELDS)).join(", ");
                self.add_problem(path, format_args!("it names nothing; set one of {choices}"));
            }
            [target @ ("name" | "selector")] => {
                for key in filter_supported(&["group", "kind"]).filter(|key| !has_field(key)) {
                    let message = format_args!("{target} needs this field too; set it");
                    self.add_problem(&path.with_key(key), message);
                }
            }
            [target] => {
                for key in filter_supported(&["group", "kind", "namespace"]).filter(has_field) {
                    let message = format_args!("it does not go with {target}; remove it");
                    self.add_problem(&path.with_key(key), message);
                }
            }
            _ => self.add_mutually_exclusive(path, &targets),
        }
        if let Some(Err(error)) = as_non_empty_str(&reference["armId"]).map(str::parse::<ArmId>) {
            self.add_problem(&path.with_key("armId"), error);
        }
    }

    pub fn check_owner(&mut self, path: &SpecPath, owner: &Value) {
        // The owner may be of another kind than the catalog's. Its ARM type is checked once its id is known.
        let is_catalog_kind = matches!(self.version.owner, Owner::Kind { group, kind }
            if owner["group"] == *group && owner["kind"] == *kind);
        let has_kind = !owner["group"].is_null() || !owner["kind"].is_null();
        let owner_type = if has_kind && !is_catalog_kind || *self.version.owner == Owner::Any {
            COMMON_TYPES.reference
        } else {
            COMMON_TYPES.fixed_kind_owner
        };
        self.check_reference(path, owner_type, owner);
        if let Some(Ok(id)) = as_non_empty_str(&owner["armId"]).map(str::parse::<ArmId>) {
            self.problems.extend(check_owner_type(self.version, "spec.owner.armId", &id).err());
        }
    }
}
