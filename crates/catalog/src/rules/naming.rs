//! Checks for kinds whose name in Azure is determined by another field.

use armature_api::{FieldPath, Problem};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct NameCheck {
    /// The path below `spec`.
    pub field: FieldPath,
    /// The check applies only when the field has this value.
    when_equals: Option<String>,
    /// Compared case-insensitively. It defaults to the field's value.
    required_name: Option<String>,
}

impl NameCheck {
    pub fn check_name(&self, spec: &Value, azure_name: &str) -> Option<Problem> {
        let value = self.field.find_value(spec)?.as_str()?;
        let applies = self.when_equals.as_ref().is_none_or(|expected| expected == value);
        let required = self.required_name.as_deref().unwrap_or(value);
        (applies && !required.eq_ignore_ascii_case(azure_name)).then(|| {
            let field = &self.field;
            Problem::invalid(
                "spec.azureName",
                format!("set it to {required:?}, not {azure_name:?}, as spec.{field} is {value:?}"),
            )
        })
    }
}
