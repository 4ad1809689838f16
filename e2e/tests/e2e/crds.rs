//! The CRDs, on a real API server.

use armature_e2e::{TestEnvironment, fixtures};
use serde_json::{Value, json};

#[test]
fn a_new_object_is_not_ready_while_no_controller_runs() {
    let environment = TestEnvironment::new(&[]);
    let status = &environment.apply_json(fixtures::resource_group("group")).get()["status"];
    assert_eq!(status["observedGeneration"], -1);
    let table =
        environment.run_kubectl(&["get", "resourcegroup", "group", "-o", "wide"]).expect_success();
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    let expected = "NAME READY SEVERITY REASON MESSAGE ARM-VERSION ARM-ID \
                    group False Info Reconciling Waiting for arm-reconciler";
    assert!(words.starts_with(expected), "{table}");
    let wait = ["wait", "--for=condition=Ready", "--timeout=0", "resourcegroup/group"];
    assert!(environment.run_kubectl(&wait).expect_failure().contains("not met"));
}

#[test]
fn kubectl_prefers_the_newest_stable_version_and_no_version_loses_a_field() {
    let environment = TestEnvironment::new(&[]);
    let spec = json!({
        "owner": {"selector": {"matchLabels": {"a": "b"}}, "policy": {"resolve": "IfNotPresent"}},
        "location": "westus",
        "managementPolicies": ["*"],
        "operatorSpec": {
            "ifExists": "Fail",
            "ignoreChanges": ["tags.a"],
            "secrets": {"clientId": {"name": "ids", "namespace": "other", "key": "id"}},
        },
    });
    // This version has no `secrets`.
    let manifest = json!({
        "apiVersion": "managedidentity.azure.com/v1beta20181130",
        "kind": "UserAssignedIdentity",
        "metadata": {"name": "app"},
        "spec": spec,
    });
    environment.run_kubectl_with_manifests(&["apply"], &manifest.to_string()).expect_success();
    let got = environment
        .run_kubectl(&["get", "userassignedidentity", "app", "-o", "json"])
        .expect_success();
    let got: Value = serde_json::from_str(&got).unwrap();
    assert_eq!(got["apiVersion"], "managedidentity.azure.com/v20230131");
    assert_eq!(got["spec"], spec);

    let misspelt = manifest.to_string().replace("ifExists", "ifExist");
    let rejection = environment.run_kubectl_with_manifests(&["apply"], &misspelt).expect_failure();
    assert!(rejection.contains("unknown field \"spec.operatorSpec.ifExist\""), "{rejection}");
}
