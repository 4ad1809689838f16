//! A binding's spec after validation.

use std::collections::BTreeMap;

use armature_api::policy::{Action, Permissions};
use armature_api::{Object, Problem, Segment, compute_digest, names};
use serde::Deserialize;

use crate::spec::{Field, ResourceField, Section, Target, ValueSource};
use crate::target_policy::TargetPolicy;

pub(crate) const MANAGER_PREFIX: &str = "annotationbinding/";

/// Returns a binding's field manager. It depends only on the name, so a restored binding finds its
/// keys again.
pub fn format_field_manager(binding_name: &str) -> String {
    match binding_name.len() {
        ..=100 => format!("{MANAGER_PREFIX}{binding_name}"),
        _ => format!("{MANAGER_PREFIX}{binding_name:.80}_{}", compute_digest(binding_name)),
    }
}

/// A valid binding.
#[derive(Debug)]
pub struct Binding {
    /// The object that gets the values.
    pub target: Target,
    /// Each annotation and label, with the source of its value.
    pub fields: BTreeMap<Field, ValueSource>,
    pub(crate) manager: String,
    pub(crate) generation: i64,
    pub(crate) may_update: bool,
    pub(crate) takes_conflicts: bool,
}

impl Binding {
    /// Returns `spec.managementPolicies`, which defaults to Observe and Update.
    pub fn get_permissions(object: &Object) -> Result<Permissions, Problem> {
        let declared = Permissions::from_spec(&object.spec)?;
        Ok(declared.unwrap_or(Permissions::from_actions([Action::Observe, Action::Update])))
    }

    /// Validates the spec of `object`. The problem lists every invalid field.
    pub fn from_object(object: &Object, policy: &TargetPolicy) -> Result<Self, Problem> {
        let target = Target::from_binding(object).ok_or_else(|| {
            Problem::invalid("spec.target", "give an apiVersion, a kind and a name")
        })?;
        let mut problems = Vec::from_iter(policy.check_target(&target).err());
        let mut fields = BTreeMap::new();
        for section in Section::ALL {
            for (key, source) in object.spec[section.as_str()].as_object().into_iter().flatten() {
                let field = Field { section, key: key.clone() };
                match policy.check_key(&field).and_then(|()| parse_value_source(&field, source)) {
                    Ok(source) => fields.extend([(field, source)]),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        if let Some(problem) = Problem::combine(problems) {
            return Err(problem);
        }
        Ok(Self {
            target,
            fields,
            manager: format_field_manager(&object.metadata.name),
            generation: object.metadata.generation,
            may_update: Self::get_permissions(object)?.allows(Action::Update),
            takes_conflicts: object.spec["onConflict"] == "Take",
        })
    }
}

fn parse_value_source(field: &Field, source: &serde_json::Value) -> Result<ValueSource, Problem> {
    let source = ValueSource::deserialize(source).map_err(|error| {
        Problem::invalid(field, format!("set one of value, fromConfig and fromResource ({error})"))
    })?;
    let ValueSource::FromResource(ResourceField { group, kind, field_path, .. }) = &source else {
        return Ok(source);
    };
    let is_armature_kind =
        group == names::ADDED_GROUP || (group == names::GROUP && kind == "AzureResource");
    if !(group.ends_with(".azure.com") || is_armature_kind) {
        return Err(Problem::invalid(
            format_args!("{field}.fromResource"),
            "only Azure objects can be read; name one, or use fromConfig",
        ));
    }
    match field_path.0.as_slice() {
        [Segment::Key(root), Segment::Key(next), ..]
            if root == "spec" || (root == "status" && next != "armature") =>
        {
            Ok(source)
        }
        _ => Err(Problem::invalid(
            format_args!("{field}.fromResource.fieldPath"),
            "name a field of spec, or of status outside status.armature, such as status.id",
        )),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse_binding(source: Value) -> Result<Binding, Problem> {
        let target = json!({"apiVersion": "v1", "kind": "Service", "name": "a"});
        let spec = json!({"target": target, "annotations": {"a.b/c": source}});
        Binding::from_object(
            &Object { spec, ..Object::default() },
            &TargetPolicy::new(["Service"], []),
        )
    }

    #[test]
    fn no_value_source_can_read_a_secret_or_status_armature() {
        let resource = |group, kind, path| json!({"fromResource": {"group": group, "kind": kind, "name": "a", "fieldPath": path}});
        assert!(
            parse_binding(resource("storage.azure.com", "StorageAccount", "status.id")).is_ok()
        );
        for source in [
            json!({}),
            json!({"fromSecret": {"name": "a", "key": "b"}}),
            json!({"value": "a", "fromConfig": {"name": "a", "key": "b"}}),
            resource("", "Secret", "data.key"),
            resource("apps", "Deployment", "spec.replicas"),
            resource("storage.azure.com", "StorageAccount", "status.armature.applied"),
            resource("storage.azure.com", "StorageAccount", "metadata.annotations.a"),
            resource("storage.azure.com", "StorageAccount", "status..id"),
        ] {
            let problem = parse_binding(source).unwrap_err();
            assert!(problem.message.starts_with(r#"spec.annotations["a.b/c"]"#), "{problem}");
        }
    }
}
