//! The schemas of the fields that belong to the operator, and are not sent to Azure.

use armature_api::names::{ARM_RECONCILER, REFERENCE_RESOLVER};
use armature_api::policy::Action;
use armature_api::{ConditionType, Reason};
use serde_json::{Map, Value, json};

use super::union::PRESERVE_UNKNOWN_FIELDS;
use crate::kind::{AzureName, Owner, Version};

const MAP_TYPE: &str = "x-kubernetes-map-type";

pub(super) fn build_object_schema<'a>(
    properties: impl IntoIterator<Item = (&'a str, Value)>,
    required: &[&str],
) -> Value {
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    let mut schema = json!({"type": "object"});
    schema["properties"] = properties.into();
    match required {
        [] => schema,
        names => set_keyword(schema, "required", names.iter().copied().collect()),
    }
}

pub(super) fn build_list_schema(item_schema: Value) -> Value {
    set_keyword(json!({"type": "array"}), "items", item_schema)
}

pub(super) fn build_atomic_list_schema(item_schema: Value) -> Value {
    set_keyword(build_list_schema(item_schema), "x-kubernetes-list-type", "atomic".into())
}

pub(super) fn build_map_schema(value_schema: Value) -> Value {
    set_keyword(json!({"type": "object"}), "additionalProperties", value_schema)
}

pub(super) fn build_opaque_object_schema() -> Value {
    json!({"type": "object", PRESERVE_UNKNOWN_FIELDS: true, MAP_TYPE: "atomic"})
}

fn build_string_schema() -> Value {
    json!({"type": "string"})
}

fn build_enum_schema(enum_values: &[&str]) -> Value {
    json!({"type": "string", "enum": enum_values})
}

fn set_keyword(mut schema: Value, keyword: &str, value: Value) -> Value {
    schema[keyword] = value;
    schema
}

fn set_description(schema: Value, description: &str) -> Value {
    set_keyword(schema, "description", description.into())
}

pub(super) fn build_management_policies_schema() -> Value {
    let enum_values = Action::ALL.iter().map(|action| json!(action)).chain(["*".into()]);
    set_description(
        build_list_schema(set_keyword(build_string_schema(), "enum", enum_values.collect())),
        "What may be done in Azure. Every list needs Observe, except the empty one, which pauses.",
    )
}

/// A kind can have dozens of references in each of several versions, so only the reference as a
/// whole is described. [`build_owner_schema`] describes the fields.
pub(super) fn build_reference_schema(well_known: bool) -> Value {
    let string_fields =
        ["group", "kind", "wellKnownName"].into_iter().take(2 + usize::from(well_known));
    let target_fields = list_target_fields().map(|(name, schema, _)| (name, schema));
    set_description(
        build_object_schema(
            string_fields.map(|name| (name, build_string_schema())).chain(target_fields),
            &[],
        ),
        "An armId, or the group, kind and name or selector of an object.",
    )
}

pub(super) fn build_owner_schema(owner: &Owner) -> Value {
    let string_fields = ["group", "kind"];
    let description = match owner {
        Owner::Kind { group, kind } => {
            format!("What holds the resource: a {kind}.{group}, unless group and kind are set.")
        }
        Owner::Any | Owner::None => "What the resource applies to.".into(),
    };
    let target_fields = list_target_fields()
        .map(|(name, schema, description)| (name, set_description(schema, description)));
    set_description(
        build_object_schema(
            string_fields.iter().map(|name| (*name, build_string_schema())).chain(target_fields),
            &[],
        ),
        &description,
    )
}

/// The fields by which a reference or an owner selects its target, each with its schema and a description.
fn list_target_fields() -> [(&'static str, Value, &'static str); 5] {
    let operator = build_enum_schema(&["In", "NotIn", "Exists", "DoesNotExist"]);
    let expression = [
        ("key", build_string_schema()),
        ("operator", operator),
        ("values", build_list_schema(build_string_schema())),
    ];
    let selector = [
        ("matchLabels", build_map_schema(build_string_schema())),
        (
            "matchExpressions",
            build_list_schema(build_object_schema(expression, &["key", "operator"])),
        ),
        ("matchControllerRef", json!({"type": "boolean"})),
    ];
    let policy = [
        ("resolve", build_enum_schema(&["Always", "IfNotPresent"])),
        ("resolution", build_enum_schema(&["Required", "Optional"])),
    ];
    [
        ("armId", build_string_schema(), "The ARM id of a resource, in place of an object."),
        ("name", build_string_schema(), "The name of an object."),
        (
            "namespace",
            build_string_schema(),
            "The object's namespace. Another one needs a ReferenceGrant there.",
        ),
        (
            "selector",
            build_object_schema(selector, &[]),
            "Finds the object by its labels, in place of name.",
        ),
        (
            "policy",
            build_object_schema(policy, &[]),
            "Whether to follow changes (Always, the default), and whether the object has to exist (Required, the default).",
        ),
    ]
}

pub(super) fn build_key_selector_schema(kind: &str) -> Value {
    let schema = build_object_schema(
        [("name", build_string_schema()), ("key", build_string_schema())],
        &["key", "name"],
    );
    set_description(schema, &format!("A key of a {kind} in this namespace."))
}

pub(super) fn build_secret_map_schema() -> Value {
    set_description(
        build_object_schema([("name", build_string_schema())], &["name"]),
        "Every key of a Secret in this namespace.",
    )
}

pub(super) fn build_operator_spec_schema(version: &Version) -> Value {
    let mut properties = vec![
        ("configMapExpressions", build_expressions_schema("ConfigMap")),
        ("secretExpressions", build_expressions_schema("Secret")),
        (
            "ignoreChanges",
            set_description(
                build_list_schema(build_string_schema()),
                "Paths below spec, such as tags.costCentre, at which Azure's value is left alone.",
            ),
        ),
        (
            "ifExists",
            set_description(
                build_enum_schema(&["Adopt", "Observe", "Fail"]),
                "What to do if the resource is in Azure already. The default is Adopt.",
            ),
        ),
    ];
    if !version.secrets.is_empty() {
        properties.push((
            "secrets",
            build_named_exports_schema("Secret", version.secrets.iter().copied()),
        ));
    }
    if !version.config_maps.is_empty() {
        let keys = version.config_maps.keys().map(String::as_str);
        properties.push(("configMaps", build_named_exports_schema("ConfigMap", keys)));
    }
    if version.supports_actions() {
        let description =
            "List actions, such as keys: listKeys. A Secret's expression reads secret.keys.";
        properties.push((
            "actions",
            set_description(build_map_schema(build_string_schema()), description),
        ));
    }
    if version.untyped_body.is_some() {
        let description =
            "Paths below status, such as body.properties.endpoint. Status holds no others.";
        properties.push((
            "statusFields",
            set_description(build_list_schema(build_string_schema()), description),
        ));
        let description =
            "How an update keeps undeclared fields. The default is Put if the type is known.";
        properties.push((
            "keepUndeclaredBy",
            set_description(build_enum_schema(&["Patch", "Put"]), description),
        ));
    }
    if matches!(version.azure_name, AzureName::Uuid { naming_convention: true }) {
        let description =
            "How azureName is made if it is not given: stable (the default) or random.";
        properties.push(("namingConvention", set_description(build_string_schema(), description)));
    }
    set_description(
        build_object_schema(properties, &[]),
        "Settings for Armature, which Azure never sees.",
    )
}

fn list_destination_fields() -> [(&'static str, Value); 5] {
    [
        ("name", build_string_schema()),
        ("namespace", build_string_schema()),
        ("key", build_string_schema()),
        ("annotations", build_map_schema(build_string_schema())),
        ("labels", build_map_schema(build_string_schema())),
    ]
}

fn build_named_exports_schema<'a>(kind: &str, keys: impl Iterator<Item = &'a str>) -> Value {
    set_description(
        build_object_schema(
            keys.map(|key| (key, build_object_schema(list_destination_fields(), &["key", "name"]))),
            &[],
        ),
        &format!(
            "Values to export, each to a key of a {kind}. Another namespace needs a ReferenceGrant."
        ),
    )
}

fn build_expressions_schema(kind: &str) -> Value {
    let properties =
        list_destination_fields().into_iter().chain([("value", build_string_schema())]);
    set_description(
        build_list_schema(build_object_schema(properties, &["name", "value"])),
        &format!(
            "CEL expressions to export to a {kind}: a string with a key, or a map without one."
        ),
    )
}

/// Adds the controllers' fields to `status`, the schema of the ARM fields.
pub(super) fn add_operator_status(mut status: Value) -> Value {
    let build_integer_schema = || json!({"type": "integer"});
    let string_fields = ["type", "status", "severity", "reason", "message", "lastTransitionTime"];
    let condition = string_fields.map(|name| (name, build_string_schema())).into_iter();
    let condition =
        build_object_schema(condition.chain([("observedGeneration", build_integer_schema())]), &[]);
    let properties = &mut status["properties"];
    properties["conditions"] = build_atomic_list_schema(condition);
    properties["observedGeneration"] = build_integer_schema();
    properties["armature"] =
        set_description(build_opaque_object_schema(), "What each controller publishes.");
    // Flux and Argo CD treat an object without a status as ready, so the default is not ready.
    let message = format!(
        "Waiting for {ARM_RECONCILER}, and first for {REFERENCE_RESOLVER} if the spec names other objects"
    );
    let initial_condition = json!({
        "type": ConditionType::Ready,
        "status": "False",
        "severity": "Info",
        "reason": Reason::Reconciling,
        "message": message,
    });
    set_keyword(
        status,
        "default",
        json!({"observedGeneration": -1, "conditions": [initial_condition]}),
    )
}
