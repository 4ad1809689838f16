//! Extracts one field's value from the ConfigMap or object that it names.

use std::collections::BTreeMap;

use armature_api::{ConditionType, Object, Problem, Reason};
use serde_json::Value;

use crate::spec::{ConfigKey, Field, ResourceField, Section};
use crate::target_policy::is_valid_label_name;

impl ConfigKey {
    /// Returns the value in `data`, which is `None` if the ConfigMap does not exist.
    pub fn extract_value(
        &self,
        data: Option<&BTreeMap<String, String>>,
    ) -> Result<String, Problem> {
        let Self { name, key } = self;
        let missing = |message| Problem::warning(Reason::ConfigMapNotFound, message);
        let data = data.ok_or_else(|| missing(format!("ConfigMap {name} does not exist")))?;
        data.get(key).cloned().ok_or_else(|| missing(format!("ConfigMap {name} has no key {key}")))
    }
}

impl ResourceField {
    /// Returns the field of `object` as text, if the object exists and is ready.
    pub fn extract_value(&self, object: Option<&Object>) -> Result<String, Problem> {
        let Self { kind, name, field_path, .. } = self;
        let object = object.ok_or_else(|| {
            Problem::warning(Reason::ReferenceNotFound, format!("{kind} {name} does not exist"))
        })?;
        if object.is_deleting()
            || !object
                .current_condition(ConditionType::Ready)
                .is_some_and(|condition| condition.is_true())
        {
            return Err(Problem::info(
                Reason::SourceNotReady,
                format!("{kind} {name} is not ready"),
            ));
        }
        let root = serde_json::json!({"spec": object.spec, "status": object.status});
        match field_path.find_value(&root) {
            Some(Value::String(text)) => Ok(text.clone()),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => Ok(scalar.to_string()),
            _ => Err(Problem::warning(
                Reason::FieldNotFound,
                format!("{kind} {name} has no string, number or boolean at {field_path}"),
            )),
        }
    }
}

impl Field {
    /// Returns the value if the API server would accept it, or the problem prefixed with this
    /// field.
    pub(crate) fn validate_value<'a>(
        &self,
        value: &'a Result<String, Problem>,
    ) -> Result<&'a str, Problem> {
        match value {
            Ok(text)
                if self.section == Section::Labels
                    && !text.is_empty()
                    && !is_valid_label_name(text) =>
            {
                let rule = "a label's value is at most 63 letters, digits, '-', '_' and '.'";
                Err(Problem::error(
                    Reason::InvalidValue,
                    format!("{self}: {rule}; use an annotation"),
                ))
            }
            Ok(text) => Ok(text),
            Err(problem) => {
                Err(Problem { message: format!("{self}: {problem}"), ..problem.clone() })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_read_only_while_ready_is_true_and_current() {
        let read_field = |path: &str, ready: &str, observed: i64| {
            let ready = json!({"type": ConditionType::Ready, "status": ready, "reason": "", "observedGeneration": observed});
            let object = json!({"metadata": {"generation": 2}, "status": {"port": 80, "conditions": [ready]}});
            let field = json!({"group": "", "kind": "K", "name": "n", "fieldPath": path});
            let field: ResourceField = serde_json::from_value(field).unwrap();
            field
                .extract_value(Some(&serde_json::from_value(object).unwrap()))
                .unwrap_or_else(|problem| problem.reason.to_string())
        };
        assert_eq!(read_field("status.port", "True", 2), "80");
        assert_eq!(read_field("status.port", "True", 1), "SourceNotReady");
        assert_eq!(read_field("status.port", "False", 2), "SourceNotReady");
        assert_eq!(read_field("status.conditions", "True", 2), "FieldNotFound");
    }
}
