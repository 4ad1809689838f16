//! `armature validate`.

use serde_json::json;

use crate::process::{CommandOutput, build_command, format_manifest, run_with_stdin};

fn run_validate(input: &str, flags: &[&str]) -> CommandOutput {
    run_with_stdin(build_command(&["validate", "-f", "-"]).args(flags), input)
}

const INVALID_MANIFESTS: &str = "\
apiVersion: storage.azure.com/v1api20210401
kind: StorageAccount
metadata: {name: store}
spec:
  owner: {name: shop}
  locaton: westus
  kind: StorageV3
  sku: {name: Standard_LRS}
  isHnsEnabled: 'true'
  isSftpEnabled: true
  operatorSpec:
    configMapExpressions:
      - {name: ids, key: a, value: 'self.status.('}
---
apiVersion: sql.azure.com/v1api20211101
kind: Server
metadata: {name: db}
spec:
  owner: {name: shop}
  location: westus
  administratorLoginPassword: hunter2
";

#[test]
fn all_errors_are_reported_with_their_lines_in_any_line_ending() {
    for input in [
        INVALID_MANIFESTS.to_owned(),
        format!("\u{feff}{}", INVALID_MANIFESTS.replace('\n', "\r\n")),
    ] {
        let output = run_validate(&input, &[]);
        output.assert_output(
            1,
            &[
                "<stdin>:6: StorageAccount store: spec.locaton: unknown field; did you mean location?\n    \
                 6 |   locaton: westus\n      |   ^^^^^^^\n",
                "<stdin>:7: StorageAccount store: spec.kind: \"StorageV3\" is not allowed",
                "<stdin>:9: StorageAccount store: spec.isHnsEnabled: this is a string",
                "<stdin>:10: StorageAccount store: spec.isSftpEnabled: api-version 2021-04-01 does not have",
                "<stdin>:13: StorageAccount store: spec.operatorSpec.configMapExpressions[0].value:",
                "   21 |   administratorLoginPassword: …\n",
                "2 Azure objects: 7 errors, 2 warnings",
            ],
        );
        assert!(!output.stdout.contains("hunter2"));
    }
    assert_eq!(run_validate(INVALID_MANIFESTS, &["-o", "json"]).parse_json()[2]["line"], 6);
}

#[test]
fn an_unparsable_line_is_quoted_unless_the_file_has_a_secret() {
    run_validate("kind: ConfigMap\na: *b\n", &[]).assert_output(1, &["    2 | a: *b"]);
    let output = run_validate("kind: Secret\nstringData:\n  a: *hunter2\n", &[]);
    assert!(output.exit_code == 1 && !output.stdout.contains("hunter2"), "{}", output.stdout);
}

fn format_identity(name: &str, owner: &str, key: &str) -> String {
    let exports = json!({"configMaps": {"clientId": {"name": "ids", "key": key}}});
    let spec = json!({"owner": {"name": owner}, "location": "westus", "operatorSpec": exports});
    format_manifest("managedidentity/v1api20230131", "UserAssignedIdentity", name, spec)
}

#[test]
fn references_and_exports_are_checked_between_files() {
    let group = format_manifest(
        "resources/v1api20200601",
        "ResourceGroup",
        "shop",
        json!({"location": "westus"}),
    );
    let valid = group + &format_identity("a", "shop", "a");
    run_validate(&valid, &["--strict"]).assert_output(0, &["0 errors, 0 warnings"]);
    let misspelled = valid.clone() + &format_identity("b", "shopp", "b");
    run_validate(&misspelled, &[]).assert_output(0, &["warning: <stdin>:3:", "did you mean shop?"]);
    run_validate(&misspelled, &["--strict"]).assert_output(1, &["error: <stdin>:3:"]);
    let conflicting = valid + &format_identity("b", "shop", "a");
    run_validate(&conflicting, &[]).assert_output(
        1,
        &["default/a at <stdin>:2 writes key \"a\" of ConfigMap default/ids too"],
    );
}

#[test]
fn a_cycle_is_an_error_until_one_reference_is_optional() {
    let validate_cycle = |resolution: &str| {
        let build_reference = |kind: &str, name: &str| json!({"group": "network.azure.com", "kind": kind, "name": name});
        let mut optional = build_reference("PublicIPAddress", "b");
        optional["policy"] = json!({"resolution": resolution});
        let format_address = |name, next| {
            let spec =
                json!({"owner": {"name": "shop"}, "linkedPublicIPAddress": {"reference": next}});
            format_manifest("network/v1api20240301", "PublicIPAddress", name, spec)
        };
        run_validate(
            &(format_address("a", optional)
                + &format_address("b", build_reference("PublicIPAddress", "a"))),
            &[],
        )
    };
    validate_cycle("Required").assert_output(
        1,
        &["there is a cycle", "PublicIPAddress default/a, PublicIPAddress default/b"],
    );
    validate_cycle("Optional").assert_output(0, &["0 errors"]);
}

#[test]
fn bindings_and_grants_are_checked_too() {
    let validate_kind = |kind: &str, spec| {
        let metadata = json!({"name": "it"});
        let manifest = json!({"apiVersion": "armature.dev/v1", "kind": kind, "metadata": metadata, "spec": spec});
        run_validate(&manifest.to_string(), &[])
    };
    let target = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "app"});
    let validate_binding = |key: &str, origin| {
        validate_kind("AnnotationBinding", json!({"target": target, "annotations": {key: origin}}))
    };
    validate_binding("team", json!({"value": "a"})).assert_output(0, &["0 errors"]);
    validate_binding("team", json!({"valeu": "a"}))
        .assert_output(1, &["spec.annotations.team.valeu: unknown field; did you mean value?"]);
    validate_binding("team", json!({"value": 1})).assert_output(1, &["put it in quotes"]);
    validate_binding("armature.dev/claim", json!({"value": "a"}))
        .assert_output(1, &["armature.dev/claim"]);
    validate_kind("AnnotationBinding", json!({"target": target, "onConflict": "take"}))
        .assert_output(1, &["did you mean Take?"]);
    validate_kind("ReferenceGrant", json!({"from": []}))
        .assert_output(1, &["spec.to: this field is required"]);
    validate_kind("ReferenceGrants", json!({})).assert_output(1, &["did you mean ReferenceGrant?"]);
}

#[test]
fn the_examples_are_valid() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/examples");
    run_with_stdin(&mut build_command(&["validate", "-R", "-f", examples]), "")
        .assert_output(0, &[" 0 errors"]);
}

#[test]
fn a_namespace_that_kubernetes_would_reject_is_an_error() {
    run_validate(&format_identity("a", "shop", "a"), &["-n", "../b"])
        .assert_output(1, &["metadata.namespace: Kubernetes takes"]);
}

#[test]
fn a_missing_separator_and_invalid_envelope_fields_are_errors() {
    let group = "apiVersion: resources.azure.com/v1api20200601\nkind: ResourceGroup\n\
                 spec: {location: westus}\nmetadata: {name: a}\n";
    run_validate(group, &[]).assert_output(0, &[]);
    run_validate(&group.repeat(2), &[]).assert_output(1, &["kind: it is given twice", "`---`"]);
    run_validate(&group.replace("azure.com", "azure.con"), &[])
        .assert_output(1, &["it is in resources.azure.com"]);
    run_validate(&group.replace("a}", "a, labels: {team: a b}}"), &[])
        .assert_output(1, &["metadata.labels.team"]);
    run_validate(&group.replace("a}", "a, labels: {a.io/Team_1: V1.2, b: ''}}"), &[])
        .assert_output(0, &[]);
    run_validate("resources: [base.yaml]", &[]).assert_output(1, &["kubectl kustomize"]);
}

#[test]
fn flags_may_come_before_the_command_as_with_kubectl() {
    for flags in [&["-n", "../b"][..], &["--namespace=../b"]] {
        let mut command = build_command(&[flags, &["validate", "-f", "-"]].concat());
        run_with_stdin(&mut command, &format_identity("a", "shop", "a"))
            .assert_output(1, &["metadata.namespace"]);
    }
}

#[test]
fn an_unknown_kind_gets_a_suggestion() {
    let validate_kind =
        |kind| run_validate(&format_manifest("resources/v1api20200601", kind, "a", json!({})), &[]);
    validate_kind("Resourcegroup").assert_output(1, &["did you mean ResourceGroup?"]);
    validate_kind("StorageAccount").assert_output(1, &["it is in storage.azure.com"]);
}

#[test]
fn an_error_in_a_spec_hides_none_in_its_metadata_or_references() {
    let reference = json!({"group": "network.azure.com", "kind": "RouteTabel", "name": "a"});
    let spec = json!({"owner": {"name": "net"}, "routeTable": {"reference": reference}});
    let subnet = format_manifest("network/v1api20240301", "VirtualNetworksSubnet", "data", spec);
    run_validate(&subnet, &[]).assert_output(1, &["RouteTabel", " 1 error,"]);
    let with_more_errors = subnet
        .replace("\"owner\"", "\"prefix\":1,\"owner\"")
        .replace("\"name\":\"data\"", "\"name\":\"data\",\"anotations\":{}");
    run_validate(&with_more_errors, &[])
        .assert_output(1, &["did you mean RouteTable?", "did you mean annotations?", " 3 errors,"]);
}
