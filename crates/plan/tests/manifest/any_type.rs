//! `AzureResource`, from manifest to request and from response to status.

use std::assert_matches;
use std::collections::BTreeMap;

use armature_api::policy::DeclaredPolicy;
use armature_api::status::{LastApplied, Origin};
use armature_api::{ArmId, FingerprintKey, Object, Problem, Reason};
use armature_catalog::{Version, find_kind};
use armature_plan::manifest::{
    BodySchema, ResourceIdInputs, build_arm_body, build_status, compute_resource_id,
    validate_manifest,
};
use armature_plan::{
    DesiredState, EffectivePermissions, KindCapabilities, Method, Plan, PlanInput, Step, Write,
    plan_next_step,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{FakeInputs, GROUP, build_object};

const UNKNOWN_TYPE: &str = "Contoso.Widgets/widgets@2026-01-01";
const SQL_SERVER_TYPE: &str = "Microsoft.Sql/servers@2021-11-01";

fn build_azure_resource(name: &str, mut spec: Value) -> Object {
    let (arm_type, api_version) = name.split_once('@').unwrap();
    spec["type"] = arm_type.into();
    spec["apiVersion"] = api_version.into();
    build_object("it", spec)
}

fn build_in_group(name: &str, body: Value) -> Object {
    build_azure_resource(name, json!({"owner": {"armId": GROUP}, "body": body}))
}

fn select_version(object: &Object) -> Result<&'static Version, Problem> {
    find_kind("armature.dev", "AzureResource").unwrap().select_version(object)
}

fn compute_object_id(object: &Object) -> Result<ArmId, Problem> {
    let id_inputs = ResourceIdInputs {
        owner: None,
        subscription_id: "s",
        claimed_id: None,
        resolved_values: &BTreeMap::new(),
    };
    compute_resource_id(select_version(object)?, object, id_inputs, Uuid::nil)
}

fn get_validation_message(object: &Object) -> String {
    let problems = select_version(object)
        .map_or_else(|problem| vec![problem], |version| validate_manifest(version, object));
    Problem::combine(problems).map(|problem| problem.message).unwrap_or_default()
}

fn build_password_marker() -> Value {
    json!({"$secret": {"name": "vault", "key": "password"}})
}

fn plan_step(
    object: &Object,
    origin: Origin,
    last_applied: Option<&LastApplied>,
    live: Option<&Value>,
) -> Plan {
    let version = select_version(object).unwrap();
    let desired_state = DesiredState::from_object(version, object, None);
    assert_eq!(desired_state.problem, None);
    let schema = BodySchema::from_resource(version, &object.spec, live);
    let policy = DeclaredPolicy::from_object(object).unwrap().to_effective_policy(None);
    plan_next_step(&PlanInput {
        id: &compute_object_id(object).unwrap(),
        api_version: version.api_version,
        permissions: EffectivePermissions {
            policy,
            origin,
            capabilities: KindCapabilities::from_version(version),
        },
        rules: desired_state.to_diff_rules(version, &schema),
        desired: Some(
            &build_arm_body(version, &object.spec, "it", &FakeInputs(json!({}))).unwrap(),
        ),
        last_applied,
        live,
        is_expected_to_exist: live.is_some(),
        fingerprint_key: &FingerprintKey::new(&[7; FingerprintKey::LENGTH]),
    })
}

#[track_caller]
fn expect_write(plan: Plan) -> Write {
    match plan.step {
        Step::Write(write) => write,
        other => panic!("{other:?}"),
    }
}

#[test]
fn type_and_owner_determine_the_resource_id() {
    let compute_id = |name: &str, spec| {
        compute_object_id(&build_azure_resource(&format!("{name}@2020-01-01"), spec))
    };
    let account = format!("{GROUP}/providers/Microsoft.Storage/storageAccounts/a");
    let build_owned_spec = |id: &str| json!({"owner": {"armId": id}});
    let cases = [
        ("A.B/c", build_owned_spec(GROUP), format!("{GROUP}/providers/A.B/c/it")),
        ("A.B/c", build_owned_spec(&account), format!("{account}/providers/A.B/c/it")),
        ("A.B/c", json!({}), "/subscriptions/s/providers/A.B/c/it".into()),
        ("A.B/c", json!({"scope": "Tenant"}), "/providers/A.B/c/it".into()),
        (
            "microsoft.resources/resourcegroups",
            json!({}),
            "/subscriptions/s/resourceGroups/it".into(),
        ),
        (
            "Microsoft.Management/managementGroups",
            json!({}),
            "/providers/Microsoft.Management/managementGroups/it".into(),
        ),
        (
            "Microsoft.Storage/storageAccounts/blobServices",
            build_owned_spec(&account),
            format!("{account}/blobServices/default"),
        ),
    ];
    for (name, spec, expected) in cases {
        assert_eq!(compute_id(name, spec).unwrap().as_str(), expected);
    }
    for (name, spec) in [
        ("A.B/c/d", build_owned_spec(GROUP)),
        ("A.B/c/d", json!({})),
        ("Microsoft.Sql/servers", build_owned_spec(&account)),
        ("Microsoft.Sql/servers", json!({})),
    ] {
        assert!(compute_id(name, spec).unwrap_err().message.starts_with("spec.owner"), "{name}");
    }
}

#[test]
fn markers_are_replaced_at_any_path_and_other_values_are_sent_unchanged() {
    let named = json!({"$reference": {"group": "g", "kind": "K", "name": "n"}});
    let object = build_in_group(
        UNKNOWN_TYPE,
        json!({
            "identity": {"userAssignedIdentities": {"$identities": [{"reference": {"armId": GROUP}}]}},
            "properties": {
                "ids": [named, "plain"], "optional": {"id": named}, "empty": [], "none": null,
                "env": [{"name": "P", "value": build_password_marker()}], "all": {"$secretMap": {"name": "vault"}},
                "region": {"$fromConfig": {"name": "c", "key": "k"}}, "$schema": "x",
            },
        }),
    );
    let version = select_version(&object).unwrap();
    let resolved = json!({
        "body.properties.ids[0].$reference": ["a", "b"],
        "body.properties.optional.id.$reference": null,
        "body.properties.region.$fromConfig": "north",
    });
    let inputs = version.list_inputs(&object.spec);
    let is_list_element = |path: &str| {
        inputs.iter().find(|input| input.path.to_string() == path).unwrap().is_list_element
    };
    let flags = resolved.as_object().unwrap().keys().map(|path| is_list_element(path));
    assert_eq!(Vec::from_iter(flags), [true, false, false]);
    let expected = json!({
        "name": "it", "identity": {"userAssignedIdentities": {GROUP: {}}},
        "properties": {
            "ids": ["a", "b", "plain"], "empty": [], "none": null, "region": "north", "$schema": "x",
            "env": [{"name": "P", "value": "hunter2"}], "all": {"password": "hunter2"},
        },
    });
    assert_eq!(
        build_arm_body(version, &object.spec, "it", &FakeInputs(resolved)).unwrap(),
        expected
    );
}

#[test]
fn validation_errors_name_their_field() {
    let build_sql_server =
        |properties| build_in_group(SQL_SERVER_TYPE, json!({"properties": properties}));
    let with_operator_spec = |operator_spec| {
        build_azure_resource(
            SQL_SERVER_TYPE,
            json!({"owner": {"armId": GROUP}, "operatorSpec": operator_spec}),
        )
    };
    let from_config = json!({"$fromConfig": {"name": "c", "key": "k"}});
    let cases = [
        (
            build_sql_server(json!({"administratorLoginPassword": "hunter2"})),
            "Password: this is a secret",
        ),
        (
            build_sql_server(json!({"ADMINISTRATORLOGINPASSWORD": from_config})),
            "PASSWORD: this is a secret",
        ),
        (
            build_sql_server(json!({"state": "Ready"})),
            "spec.body.properties.state: this field is read-only",
        ),
        (
            build_sql_server(json!({"a": {"$secret": {"name": "s"}}})),
            "spec.body.properties.a.$secret.key",
        ),
        (build_sql_server(json!({"a": {"$secret": {}, "b": 1}})), "stands for the whole value"),
        (build_sql_server(json!({"a": {"$secretRef": {}}})), "a.$secretRef: did you mean $secret?"),
        (build_in_group(SQL_SERVER_TYPE, json!({"name": "other"})), "spec.body.name"),
        (build_in_group(SQL_SERVER_TYPE, build_password_marker()), "spec.body: write an object"),
        (build_in_group("Microsoft.Sql/../x@2021-11-01", json!({})), "spec.type"),
        (build_in_group("Microsoft.Sql/servers@1&a=b", json!({})), "spec.apiVersion"),
        (
            with_operator_spec(json!({"actions": {"a": "regenerateKey"}})),
            "spec.operatorSpec.actions.a",
        ),
        (
            with_operator_spec(json!({"actions": {"a": "../other/listKeys"}})),
            "spec.operatorSpec.actions.a",
        ),
        (
            with_operator_spec(json!({"statusFields": ["properties.a"]})),
            "statusFields[0]: write a path",
        ),
        (
            with_operator_spec(
                json!({"statusFields": ["body.properties.administratorLoginPassword"]}),
            ),
            "statusFields[0]: this is a secret",
        ),
    ];
    for (object, expected) in cases {
        let actual = get_validation_message(&object);
        assert!(actual.contains(expected) && !actual.contains("hunter2"), "{expected}: {actual}");
    }
    let valid = build_sql_server(json!({"administratorLoginPassword": build_password_marker()}));
    assert_eq!(get_validation_message(&valid), "");
}

#[test]
fn status_omits_secrets_and_has_only_requested_fields_for_an_unknown_type() {
    let live = json!({"id": "x", "properties": {
        "state": "Ready", "administratorLoginPassword": "a", "placed": [{"Value": "b", "name": "n"}],
        "primaryKey": "c", "link": "https://host/?sv=1&sig=d", "partitionKey": "/id",
        "env": [{"name": "API_TOKEN", "value": "e"}],
    }});
    let build_filtered_status = |name, fields: Value| {
        let mut object = build_in_group(
            name,
            json!({"properties": {"placed": [{"value": build_password_marker()}]}}),
        );
        object.spec["operatorSpec"] = json!({"statusFields": fields});
        Value::from(build_status(select_version(&object).unwrap(), &live, &object.spec))
    };
    let build_expected_status = |properties| json!({"id": "x", "body": {"properties": properties}});
    let non_secret_properties = json!({"env": [{"name": "API_TOKEN"}], "state": "Ready", "placed": [{"name": "n"}], "partitionKey": "/id"});
    assert_eq!(
        build_filtered_status(SQL_SERVER_TYPE, Value::Null)["body"]["properties"],
        non_secret_properties
    );
    assert_eq!(build_filtered_status(UNKNOWN_TYPE, Value::Null), json!({"id": "x"}));
    assert_eq!(
        build_filtered_status("Microsoft.Sql/servers@2999-01-01", Value::Null),
        json!({"id": "x"})
    );
    assert_eq!(
        build_filtered_status(UNKNOWN_TYPE, json!(["body.properties[*]"])),
        build_expected_status(non_secret_properties.clone())
    );
    assert_eq!(
        build_filtered_status(UNKNOWN_TYPE, json!(["body.properties"])),
        build_expected_status(non_secret_properties)
    );
    let named = json!(["body.properties.primaryKey", "body.properties.placed[*].value"]);
    assert_eq!(
        build_filtered_status(UNKNOWN_TYPE, named),
        build_expected_status(json!({"primaryKey": "c", "placed": [{}]}))
    );
}

#[test]
fn secret_marker_is_never_compared_or_in_an_unkeyed_digest() {
    let body_builders = [
        |secret| json!({"a": secret}),
        |secret| json!({"a": [secret, "b"]}),
        |secret| json!({"a": [{"name": secret}]}),
        |secret| json!({"a": [{"name": "n", "value": secret}]}),
        |secret| json!({"a": [{"b": {"c": secret}}, {"b": []}]}),
    ];
    for build_properties in body_builders {
        let object = build_in_group(
            UNKNOWN_TYPE,
            json!({"properties": build_properties(build_password_marker())}),
        );
        let created = expect_write(plan_step(&object, Origin::Unmanaged, None, None));
        let live = json!({"properties": build_properties(json!("*****"))});
        let read_back_plan =
            plan_step(&object, Origin::Created, Some(&created.record), Some(&live));
        assert_eq!(
            (read_back_plan.step, read_back_plan.differences),
            (Step::UpToDate, vec![]),
            "{live}"
        );

        let version = select_version(&object).unwrap();
        let schema = BodySchema::from_resource(version, &object.spec, None);
        let desired_state = DesiredState::from_object(version, &object, None);
        let compute_fingerprint = |value: &str| {
            let body = json!({"properties": build_properties(json!(value))});
            let rules = desired_state.to_diff_rules(version, &schema);
            let key = FingerprintKey::new(&[7; FingerprintKey::LENGTH]);
            armature_plan::compute_secrets_fingerprint(
                rules,
                &body,
                &compute_object_id(&object).unwrap(),
                &key,
            )
        };
        assert_eq!(compute_fingerprint("hunter2"), created.record.secrets_fingerprint);
        assert_ne!(compute_fingerprint("another"), created.record.secrets_fingerprint, "{live}");
    }
}

#[test]
fn adopted_resource_of_unknown_type_is_patched_and_masked_values_are_not_resent() {
    let mut object = build_in_group(UNKNOWN_TYPE, json!({"properties": {"size": 2}}));
    let mut live = json!({"id": "x", "etag": "1", "properties": {
        "size": 1, "colour": "red", "provisioningState": "Succeeded",
    }});
    let plan_update = |object: &Object, live: &Value| {
        let write = expect_write(plan_step(object, Origin::Adopted, None, Some(live)));
        (write.method, write.body)
    };
    let patch = (Method::Patch, json!({"properties": {"size": 2}}));
    assert_eq!(plan_update(&object, &live), patch);

    object.spec["operatorSpec"] = json!({"keepUndeclaredBy": "Put"});
    let full_body = json!({"name": "it", "properties": {"size": 2, "colour": "red"}});
    assert_eq!(plan_update(&object, &live), (Method::Put, full_body));
    live["properties"]["pin"] = "****".into();
    assert_eq!(plan_update(&object, &live), patch);

    object.spec["body"] = json!({"env": [{"name": "a", "value": "2"}, {"name": "b"}]});
    live["env"] = json!([{"name": "a", "value": "1"}, {"name": "b", "value": "****"}]);
    let step = plan_step(&object, Origin::Adopted, None, Some(&live)).step;
    assert_matches!(step, Step::Blocked(problem) if problem.reason == Reason::UndeclaredSecrets);
}

#[test]
fn known_type_keeps_its_rules_and_resends_no_read_only_field() {
    let network = "Microsoft.Network/virtualNetworks@2024-03-01";
    let object = build_in_group(network, json!({"tags": {"a": "2"}}));
    let subnets = json!([{"name": "s", "properties": {"addressPrefix": "10.0.0.0/24"}}]);
    let live = json!({"tags": {"a": "1"}, "properties": {
        "subnets": subnets, "flowLogs": [{"id": "f"}], "enableDdosProtection": true,
    }});
    let get_sent_properties = |origin| {
        expect_write(plan_step(&object, origin, None, Some(&live))).body["properties"].take()
    };
    assert_eq!(get_sent_properties(Origin::Created), json!({"subnets": subnets}));
    assert_eq!(
        get_sent_properties(Origin::Adopted),
        json!({"subnets": subnets, "enableDdosProtection": true})
    );

    let role_assignment =
        build_in_group("Microsoft.Authorization/roleAssignments@2022-04-01", json!({}));
    assert!(
        KindCapabilities::from_version(select_version(&role_assignment).unwrap()).grants_access
    );
    assert!(Uuid::try_parse(compute_object_id(&role_assignment).unwrap().name()).is_ok());
}

#[test]
fn ignored_paths_do_not_drift() {
    let mut object =
        build_in_group(UNKNOWN_TYPE, json!({"tags": {"a.b": "1"}, "properties": {"size": 1}}));
    let live = json!({"tags": {"a.b": "2"}, "properties": {"size": 2}});
    let list_differences =
        |object: &Object| plan_step(object, Origin::Created, None, Some(&live)).differences;
    assert_eq!(list_differences(&object).len(), 2);
    object.spec["operatorSpec"] =
        json!({"ignoreChanges": ["body.tags.a.b", "body.properties.size"]});
    assert_eq!(list_differences(&object), [""; 0]);
}
