//! Validating a manifest.

use armature_plan::manifest::validate_manifest;
use serde_json::{Value, json};

use crate::{GROUP, build_object, get_version};

const IDENTITY: &str = "managedidentity/UserAssignedIdentity/v1api20181130";
const POOL: &str = "containerservice/ManagedClustersAgentPool/v1api20240901";

fn list_error_messages(kind: &str, spec: Value) -> Vec<String> {
    validate_manifest(get_version(kind), &build_object("abc", spec))
        .into_iter()
        .map(|problem| problem.message)
        .collect()
}

#[track_caller]
fn assert_errors(kind: &str, spec: Value, expected: &[&str]) {
    let actual = list_error_messages(kind, spec);
    let is_match = actual.iter().zip(expected).all(|(actual, prefix)| actual.starts_with(prefix));
    assert!(is_match && actual.len() == expected.len(), "{actual:#?}");
}

#[test]
fn all_errors_are_reported_together() {
    assert_errors(
        POOL,
        json!({"Count": 1, "maxPods": 1.5, "mode": "user", "osDiskSizeGB": 9999, "tags": {"a.b": 1}, "managementPolicies": ["Create"]}),
        &[
            "spec.Count: unknown field; did you mean count?",
            "spec.maxPods: this is a number; write a whole number",
            "spec.mode: \"user\" is not allowed (did you mean \"User\"?); use one of",
            "spec.osDiskSizeGB: 9999 is not allowed; use at most 2048",
            "spec.tags[\"a.b\"]: this is a number; write a string",
            "spec.owner: this field is required",
            "spec.managementPolicies:",
        ],
    );
}

#[test]
fn field_of_another_version_lists_the_versions_that_have_it() {
    assert_errors(
        "network/VirtualNetworksSubnet/v1api20201101",
        json!({"owner": {"name": "o"}, "defaultOutboundAccess": false}),
        &[
            "spec.defaultOutboundAccess: api-version 2020-11-01 does not have this field; remove it, or use one of the versions v1api20240301",
        ],
    );
}

#[test]
fn armature_extensions_and_exports_of_other_versions_are_accepted() {
    let spec = json!({
        "location": "here",
        "managementPolicies": ["Observe", "Update"],
        "owner": {
            "namespace": "platform",
            "selector": {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "k", "operator": "Exists"}], "matchControllerRef": true},
            "policy": {"resolve": "IfNotPresent", "resolution": "Optional"},
        },
        "operatorSpec": {
            "ifExists": "Observe",
            "ignoreChanges": ["tags.a.b"],
            "secrets": {"clientId": {"name": "s", "key": "k", "namespace": "other"}},
        },
    });
    assert_errors(IDENTITY, spec, &[]);
    let operator_spec =
        json!({"ifExists": "adopt", "ignoreChanges": ["tag.a"], "secrets": {"clientID": {}}});
    assert_errors(
        IDENTITY,
        json!({"location": "here", "owner": {"name": "o"}, "operatorSpec": operator_spec}),
        &[
            "spec.operatorSpec.ifExists:",
            "spec.operatorSpec.ignoreChanges[0]: tag: unknown field; did you mean tags?",
            "spec.operatorSpec.secrets.clientID: unknown field; did you mean clientId?",
        ],
    );
}

#[test]
fn reference_requires_exactly_one_complete_target() {
    for (reference, expected) in [
        (json!({}), ": it names nothing"),
        (json!({"name": "n", "armId": GROUP}), ": name and armId exclude each other"),
        (json!({"name": "n", "kind": "K"}), ".group: name needs this field too"),
        (json!({"armId": GROUP, "kind": "K"}), ".kind: it does not go with armId"),
        (json!({"armId": "subnet"}), ".armId: \"subnet\" is not an ARM id"),
        (json!({"armId": GROUP, "wellKnownName": "x"}), ".wellKnownName: unknown field"),
        (json!(GROUP), ": this is a string; write an object"),
    ] {
        let spec = json!({"owner": {"name": "o"}, "vnetSubnetReference": reference});
        assert_errors(POOL, spec, &[&format!("spec.vnetSubnetReference{expected}")]);
    }
    assert_errors(
        POOL,
        json!({"owner": {"armId": GROUP}}),
        &["spec.owner.armId: this is a Microsoft.Resources/resourceGroups"],
    );
}

#[test]
fn alternatives_and_variants_are_mutually_exclusive() {
    let role = json!({
        "owner": {"armId": GROUP}, "roleDefinitionReference": {"wellKnownName": "Reader"},
        "principalId": "p", "principalIdFromConfig": {"name": "c", "key": "k"},
    });
    assert_errors(
        "authorization/RoleAssignment/v20220401",
        role,
        &["spec.principalId: principalIdFromConfig is set too"],
    );
    let variants = json!({"none": {"authType": "None"}, "pat": {"authType": "PAT"}});
    assert_errors(
        "machinelearningservices/WorkspacesConnection/v1api20240401",
        json!({"owner": {"name": "o"}, "properties": variants}),
        &["spec.properties: none and pat exclude each other"],
    );
}

#[test]
fn plaintext_password_in_a_secret_field_is_not_quoted() {
    let spec = json!({"owner": {"name": "o"}, "location": "here", "administratorLoginPassword": "hunter2"});
    assert_eq!(
        list_error_messages("sql/Server/v1api20211101", spec),
        ["spec.administratorLoginPassword: this is a string; write the name and key of a Secret"]
    );
}

#[test]
fn error_count_and_message_length_are_limited() {
    let spec: Value =
        (0..10_000).map(|index| (format!("{index}{}", "x".repeat(index % 1000)), 1)).collect();
    let actual = list_error_messages(POOL, spec);
    assert!(actual.len() == 50 && actual.iter().all(|message| message.len() < 1000));
}
