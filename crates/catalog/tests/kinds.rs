//! Tests of the built-in kinds, version selection, inputs and required stages.

#![allow(clippy::unwrap_used, reason = "it is all test code")]

use std::assert_matches;

use armature_api::ManifestVersions;
use armature_api::names::{annotation, recorded};
use armature_api::{Object, RequiredStages};
use armature_catalog::{
    InputKind, InvalidKind, Kind, Owner, find_kind, get_required_stages, list_builtin_kinds,
};
use serde_json::{Value, json};

fn get_kind(service: &str, kind: &str) -> &'static Kind {
    find_kind(&format!("{service}.azure.com"), kind).unwrap()
}

fn build_account(metadata: Value, spec: Value, status: Value) -> Object {
    let object = json!({"apiVersion": "storage.azure.com/v1api20230101", "kind": "StorageAccount",
                        "metadata": metadata, "spec": spec, "status": status});
    serde_json::from_value(object).unwrap()
}

fn build_claim(version: &str) -> Value {
    json!({"id": "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a",
           "origin": "Created", "credential": "global", "version": version, "uid": "u"})
}

#[test]
fn every_kind_loads_and_its_owner_has_the_parent_arm_type() {
    let mut version_count = 0;
    for (group, name) in list_builtin_kinds() {
        let kind = find_kind(group, name).unwrap();
        assert_eq!((kind.group, kind.kind), (group, name));
        let storage = kind.storage_version();
        if let Owner::Kind { group, kind } = storage.owner {
            let owner = find_kind(group, kind).unwrap().storage_version();
            assert!(storage.parent_type().unwrap().eq_ignore_ascii_case(owner.arm_type), "{name}");
        }
        version_count += kind.versions.len();
    }
    assert_eq!((list_builtin_kinds().len(), version_count), (290, 773));
}

#[test]
fn pre_2023_and_newest_stable_versions_have_aliases() {
    let identity = get_kind("managedidentity", "UserAssignedIdentity");
    let served: Vec<Vec<_>> =
        identity.versions.iter().map(|version| version.served_names().collect()).collect();
    assert_eq!(served, [["v1api20181130", "v1beta20181130"], ["v1api20230131", "v20230131"]]);
    assert_eq!(identity.storage_version().name, "v1api20230131");

    let role = get_kind("authorization", "RoleAssignment");
    assert_eq!(role.find_version("v1beta20200801preview").unwrap().name, "v1api20200801preview");
    assert_eq!(role.storage_version().name, "v20220401");
    assert!(!get_kind("containerservice", "ManagedCluster").storage_version().is_preview());
    assert!(get_kind("insights", "DiagnosticSetting").storage_version().is_preview());
}

#[test]
fn version_sources_apply_in_precedence_order() {
    let select_version =
        |object: &Object| get_kind("storage", "StorageAccount").select_version(object);
    let mut object = build_account(json!({}), json!({}), Value::Null);
    let mut assert_version_after = |change: &dyn Fn(&mut Object), name: &str| {
        change(&mut object);
        assert_eq!(select_version(&object).unwrap().name, name);
    };
    let annotate = |key: &'static str, value: &str| {
        let value = value.to_owned();
        move |object: &mut Object| {
            drop(object.metadata.annotations.insert(key.into(), value.clone()))
        }
    };
    assert_version_after(&annotate(recorded::CLAIM, "not JSON"), "v1api20230101");
    let build_versions = || serde_json::from_value(json!({"created": "v1beta20210401"})).unwrap();
    assert_version_after(
        &|object| object.metadata.manifest_versions = build_versions(),
        "v1api20210401",
    );
    let mut signed_claim = build_claim("v20220901");
    signed_claim["seal"] = "not verified".into();
    assert_version_after(&annotate(recorded::CLAIM, &signed_claim.to_string()), "v20220901");
    let status = json!({"armature": {"applied": {"claim": build_claim("v20230101")}}});
    assert_version_after(&|object| object.status = status.clone(), "v20230101");
    assert_version_after(
        &|object| {
            object.metadata.manifest_versions = ManifestVersions::from_file_version("v20210401")
        },
        "v20210401",
    );
    assert_version_after(&annotate(annotation::API_VERSION, "2021-04-01"), "v20210401");
    assert_version_after(&annotate(annotation::API_VERSION, "2022-09-01"), "v1api20220901");
    assert_version_after(&annotate(annotation::API_VERSION, "v20230101"), "v20230101");
    annotate(annotation::API_VERSION, "1999-01-01")(&mut object);
    assert!(
        select_version(&object).unwrap_err().message.contains("use one of 2021-04-01, 2022-09-01")
    );
}

#[test]
fn inputs_are_found_at_any_depth() {
    let spec = json!({
        "identity": {"userAssignedIdentities": [{"reference": {"armId": "/a"}}, {}, {"reference": {"name": "n"}}]},
        "networkAcls": {"ipRules": [{"value": "x"}, {"valueFromConfig": {"name": "c", "key": "k"}}],
                        "virtualNetworkRules": [{"reference": {"name": "n"}}, {"reference": null}, 7]},
    });
    let version = get_kind("storage", "StorageAccount").find_version("v1api20230101").unwrap();
    let actual: Vec<_> = (version.list_inputs(&spec).iter())
        .map(|input| {
            (input.path.to_string(), input.kind, input.is_list_element, input.requires_resolver())
        })
        .collect();
    let expected = [
        ("identity.userAssignedIdentities[0].reference", InputKind::Reference, true, false),
        ("identity.userAssignedIdentities[2].reference", InputKind::Reference, true, true),
        ("networkAcls.ipRules[1].valueFromConfig", InputKind::FromConfig, false, true),
        ("networkAcls.virtualNetworkRules[0].reference", InputKind::Reference, true, true),
    ];
    assert_eq!(
        actual,
        expected.map(|(path, kind, is_list_element, requires_resolver)| (
            path.to_owned(),
            kind,
            is_list_element,
            requires_resolver
        ))
    );
}

#[test]
fn required_stages_depend_on_the_spec() {
    let build_spec = |reference: Value, secrets: Value| {
        json!({"owner": reference, "operatorSpec": {"secrets": secrets},
               "networkAcls": {"virtualNetworkRules": [{"reference": reference}]}})
    };
    let literal_only =
        build_account(json!({}), build_spec(json!({"armId": "/a"}), json!({})), Value::Null);
    assert_eq!(
        get_required_stages(&literal_only),
        RequiredStages { azure: true, ..RequiredStages::default() }
    );

    let invalid_pin = json!({"annotations": {annotation::API_VERSION: "none"}});
    let all_azure_stages = RequiredStages {
        owner: true,
        references: true,
        azure: true,
        exports: true,
        annotations: false,
    };
    for metadata in [json!({}), invalid_pin] {
        let spec = build_spec(json!({"name": "n"}), json!({"key1": {}}));
        assert_eq!(
            get_required_stages(&build_account(metadata, spec, Value::Null)),
            all_azure_stages
        );
    }
    let binding = Object {
        api_version: "armature.dev/v1".into(),
        kind: "AnnotationBinding".into(),
        ..Object::default()
    };
    assert_eq!(
        get_required_stages(&binding),
        RequiredStages { annotations: true, ..RequiredStages::default() }
    );
}

#[test]
fn kind_file_with_recursive_or_undefined_type_is_rejected() {
    let load_with_field = |type_name: &str| {
        let text = include_str!("../kinds/resources.azure.com/ResourceGroup.json");
        let mut file: Value = serde_json::from_str(text).unwrap();
        file["types"]["ResourceGroup_Spec"]["fields"]["more"] =
            json!({"is": {"object": type_name}});
        Kind::from_json(file.to_string().as_bytes())
    };
    assert!(load_with_field("ResourceGroup_STATUS").is_ok());
    assert_matches!(load_with_field("ResourceGroup_Spec"), Err(InvalidKind::TooDeep(_)));
    assert_matches!(load_with_field("Missing"), Err(InvalidKind::UnknownType(_)));
}
