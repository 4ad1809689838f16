use armature_api::names::crd_label;
use serde_json::json;

use super::union::{PRESERVE_UNKNOWN_FIELDS, build_any_schema, merge_schemas};
use super::*;
use crate::{Node, Type, find_kind};

fn list_matching_kinds(pattern: &str) -> Result<Vec<String>, InvalidPattern> {
    let azure_crds = list_matching_crds(pattern)?.skip(OWN_CRD_FILES.len());
    Ok(azure_crds.map(|crd| crd["spec"]["names"]["kind"].as_str().unwrap().to_owned()).collect())
}

#[test]
fn pattern_is_a_list_of_case_insensitive_globs() {
    let matched_kinds = list_matching_kinds(
        " RESOURCES.azure.com/* ;managedidentity.*/?serAssigned*;*/resourcegroup;",
    );
    assert_eq!(matched_kinds.unwrap(), ["UserAssignedIdentity", "ResourceGroup"]);
}

#[test]
fn own_crds_are_included_for_every_pattern() {
    for pattern in ["", "armature.dev/*"] {
        let crds: Vec<_> = list_matching_crds(pattern).unwrap().collect();
        assert!(crds.iter().any(|crd| crd["spec"]["names"]["kind"] == "ReferenceGrant"));
        for crd in crds {
            assert_eq!(crd["spec"]["group"], armature_api::names::GROUP);
            let labels = &crd["metadata"]["labels"];
            assert_eq!(labels[crd_label::KIND], crd["spec"]["names"]["kind"]);
            assert_eq!(labels[crd_label::STORAGE_VERSION], crd["spec"]["versions"][0]["name"]);
        }
    }
}

#[test]
fn glob_without_a_match_is_rejected() {
    let no_match = InvalidPattern::NoMatch("storage.azure.com".into());
    assert_eq!(list_matching_kinds("resources.azure.com/*;storage.azure.com"), Err(no_match));
    let unsupported = InvalidPattern::Unsupported("entra.azure.com/*".into());
    assert_eq!(list_matching_kinds("entra.azure.com/*"), Err(unsupported));
}

#[test]
fn merged_schema_accepts_the_values_of_both_schemas() {
    let build_object_schema = |properties, required| json!({"type": "object", "properties": properties, "required": required});
    let string = json!({"type": "string"});
    let cases = [
        (
            json!({"type": "string", "enum": ["a", "b"]}),
            json!({"type": "string", "enum": ["b", "c"]}),
            json!({"type": "string", "enum": ["a", "b", "c"]}),
        ),
        (json!({"type": "string", "enum": ["a"]}), string.clone(), string.clone()),
        (
            json!({"type": "string", "pattern": "^a$", "maxLength": 3}),
            json!({"type": "string", "pattern": "^b$", "maxLength": 5}),
            json!({"type": "string", "pattern": "(?:^b$)|(?:^a$)", "maxLength": 5}),
        ),
        (
            json!({"type": "integer", "minimum": 1, "multipleOf": 2}),
            json!({"type": "number", "minimum": 0, "multipleOf": 3}),
            json!({"type": "number", "minimum": 0}),
        ),
        (
            build_object_schema(json!({"a": string, "b": string}), json!(["a", "b"])),
            build_object_schema(json!({"b": {"type": "boolean"}, "c": string}), json!(["b", "c"])),
            build_object_schema(
                json!({"a": string, "b": build_any_schema(), "c": string}),
                json!(["b"]),
            ),
        ),
        (
            build_object_schema(json!({"a": string}), json!(["a"])),
            fields::build_map_schema(string.clone()),
            build_any_schema(),
        ),
        (build_any_schema(), string.clone(), build_any_schema()),
    ];
    for (left, right, expected) in cases {
        assert_eq!(merge_schemas(left, right), expected);
    }
}

/// Asserts that the API server would prune no field of `body`, and require no optional field.
fn assert_type_not_pruned(schema: &Value, body: &Type, path: &str) {
    for name in schema["required"].as_array().into_iter().flatten() {
        let field = body.find_field(name.as_str().unwrap());
        assert!(
            field.is_some_and(|field| field.required && field.alternative.is_none()),
            "{path} requires {name}"
        );
    }
    for field in body.fields.iter().filter(|_| schema[PRESERVE_UNKNOWN_FIELDS] != true) {
        let path = format!("{path}.{}", field.name);
        assert_node_not_pruned(&schema["properties"][field.name], &field.node, &path);
    }
}

fn assert_node_not_pruned(schema: &Value, node: &Node, path: &str) {
    assert!(schema.is_object(), "{path} would be pruned");
    match node {
        _ if schema[PRESERVE_UNKNOWN_FIELDS] == true => {}
        Node::Scalar(_, limits) if !schema["enum"].is_null() => {
            let enum_values = schema["enum"].as_array().unwrap();
            let has_all_values = limits.enum_values.iter().all(|value| enum_values.contains(value));
            assert!(has_all_values && !limits.enum_values.is_empty(), "{path} omits an enum value");
        }
        Node::List(item, _) => assert_node_not_pruned(&schema["items"], item, path),
        Node::Map(member) => assert_node_not_pruned(&schema["additionalProperties"], member, path),
        Node::Object(body) | Node::Variant { body, .. } => {
            assert_type_not_pruned(schema, body, path)
        }
        Node::Reference { well_known } => {
            assert!(schema["properties"]["selector"].is_object(), "{path}");
            assert!(!well_known || schema["properties"]["wellKnownName"].is_object(), "{path}");
        }
        _ => {}
    }
}

#[test]
fn merged_kind_schema_prunes_no_field_of_any_version() {
    for (group, name) in list_builtin_kinds() {
        let kind = find_kind(group, name).unwrap();
        let properties = &schema::build_kind_schema(kind)["properties"];
        for version in kind.versions {
            let path = format!("{group}/{} {name}", version.name);
            assert_type_not_pruned(&properties["spec"], version.spec, &path);
            let exports = &properties["spec"]["properties"]["operatorSpec"]["properties"];
            for key in version.secrets {
                assert!(exports["secrets"]["properties"][key].is_object(), "{path} {key}");
            }
            for field in version.status.fields {
                assert!(properties["status"]["properties"][field.name].is_object(), "{path}");
            }
        }
    }
}

#[test]
fn every_version_name_is_served_and_one_is_the_storage_version() {
    let crd = build_crd(find_kind("managedidentity.azure.com", "UserAssignedIdentity").unwrap());
    let versions = crd["spec"]["versions"].as_array().unwrap();
    for name in ["v1api20181130", "v1beta20181130", "v1api20230131", "v20230131"] {
        assert!(versions.iter().any(|version| version["name"] == name), "{name}");
    }
    assert!(versions.iter().all(|version| version["schema"] == versions[0]["schema"]));
    let storage_versions = versions.iter().filter(|version| version["storage"] == true);
    let storage_versions: Vec<_> = storage_versions.map(|version| &version["name"]).collect();
    assert_eq!(storage_versions, [&crd["metadata"]["labels"][crd_label::STORAGE_VERSION]]);
}

#[test]
fn every_crd_fits_the_annotation_of_a_client_side_apply() {
    // kubectl adds a few fields, and the user may add annotations.
    const MAX_CRD_BYTES: usize = (256 << 10) - 2048;
    for crd in list_matching_crds("*").unwrap() {
        let size = crd.to_string().len();
        assert!(size <= MAX_CRD_BYTES, "{} takes {size} bytes", crd["metadata"]["name"]);
    }
}

#[test]
fn handwritten_azure_resource_crd_matches_the_generated_schema() {
    let handwritten =
        parse_own_crds().find(|crd| crd["spec"]["names"]["kind"] == "AzureResource").unwrap();
    let handwritten =
        &handwritten["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let generated = &schema::build_kind_schema(&crate::any_type::AZURE_RESOURCE)["properties"];
    let get_spec_fields =
        |schema: &Value| schema["spec"]["properties"].as_object().cloned().unwrap();
    assert!(get_spec_fields(handwritten).keys().eq(get_spec_fields(generated).keys()));
    for field_name in ["owner", "operatorSpec", "managementPolicies"] {
        assert_eq!(
            get_spec_fields(handwritten)[field_name],
            get_spec_fields(generated)[field_name],
            "{field_name}"
        );
    }
    assert_eq!(handwritten["status"]["default"], generated["status"]["default"]);
    for (name, schema) in generated["status"]["properties"].as_object().unwrap() {
        assert_eq!(&handwritten["status"]["properties"][name], schema, "{name}");
    }
}
