//! Checks `spec.operatorSpec`.

use std::collections::BTreeSet;

use armature_api::FieldPath;
use armature_catalog::AzureName;
use serde_json::Value;

use super::validator::{Validator, iter_non_null_members};
use crate::json::get_elements;
use crate::manifest::arm_path::translate_spec_path;
use crate::manifest::common_types::COMMON_TYPES;
use crate::manifest::spec_path::SpecPath;
use crate::manifest::suggestions::list_kind_versions;

/// The fields of `operatorSpec` that every kind has.
const COMMON_FIELDS: [&str; 6] = [
    "configMapExpressions",
    "configMaps",
    "ifExists",
    "ignoreChanges",
    "secretExpressions",
    "secrets",
];

impl Validator<'_> {
    pub fn check_operator_spec(&mut self, path: &SpecPath, operator_spec: &Value) {
        let versions = list_kind_versions(self.version);
        let is_untyped = self.version.untyped_body.is_some();
        let supports_actions = self.version.supports_actions();
        let has_convention =
            *self.version.azure_name == AzureName::Uuid { naming_convention: true };
        for (name, value) in iter_non_null_members(operator_spec) {
            let path = &path.with_key(name);
            match name {
                "secrets" => {
                    let names = versions.iter().flat_map(|version| version.secrets);
                    self.check_exports(path, value, names.copied().collect());
                }
                "configMaps" => {
                    let names = versions.iter().flat_map(|version| version.config_maps.keys());
                    self.check_exports(path, value, names.map(String::as_str).collect());
                }
                "secretExpressions" | "configMapExpressions" => {
                    self.check_value(path, &COMMON_TYPES.export_expressions, value);
                }
                "ifExists" => self.check_value(path, &COMMON_TYPES.if_exists, value),
                "ignoreChanges" => self.check_ignored_paths(path, value),
                // The catalog has validated these while selecting the version.
                "actions" if supports_actions => {}
                "statusFields" if is_untyped => self.check_status_fields(path, value),
                "keepUndeclaredBy" if is_untyped => {
                    self.check_value(path, &COMMON_TYPES.update_method, value);
                }
                "namingConvention" if has_convention => self.check_naming_convention(path, value),
                _ => {
                    let optional_fields = [
                        has_convention.then_some("namingConvention"),
                        supports_actions.then_some("actions"),
                        is_untyped.then_some("keepUndeclaredBy"),
                        is_untyped.then_some("statusFields"),
                    ];
                    let optional_fields = optional_fields.into_iter().flatten();
                    self.add_unknown_field(path, COMMON_FIELDS.into_iter().chain(optional_fields));
                }
            }
        }
    }

    fn check_naming_convention(&mut self, path: &SpecPath, value: &Value) {
        let convention = value.as_str().unwrap_or_default();
        if !["stable", "random"].iter().any(|known| convention.eq_ignore_ascii_case(known)) {
            self.add_problem(path, "this is not a convention; use stable or random");
        }
    }

    fn check_exports(
        &mut self,
        path: &SpecPath,
        exports: &Value,
        known_names: BTreeSet<&'static str>,
    ) {
        if !exports.is_object() {
            return self.add_type_mismatch(path, exports, "an object");
        }
        for (name, destination) in iter_non_null_members(exports) {
            let path = &path.with_key(name);
            if known_names.contains(name) {
                self.check_value(path, &COMMON_TYPES.export_destination, destination);
            } else {
                self.add_unknown_field(path, known_names.iter().copied());
            }
        }
    }

    fn check_ignored_paths(&mut self, path: &SpecPath, value: &Value) {
        self.check_value(path, &COMMON_TYPES.string_list, value);
        for (index, entry) in get_elements(value).iter().enumerate() {
            let Some(text) = entry.as_str().filter(|_| !self.is_full()) else { continue };
            let translated = (text.parse::<FieldPath>())
                .map_err(|error| error.to_string())
                .and_then(|ignored_path| translate_spec_path(self.version, &ignored_path));
            if let Err(message) = translated {
                self.add_problem(&path.with_index(index), message);
            }
        }
    }
}
