//! Creates the controllers' ServiceAccounts, with the permissions that the chart grants.

use serde_json::{Value, json};

use crate::component::Component;
use crate::namespace::Namespace;
use crate::object_handle::ObjectHandle;
use crate::wait::wait_until;
use crate::yaml::expect_str;

/// Applies those of `rbac_manifests` that belong to `component`, and returns its ServiceAccount.
pub(super) fn create_service_account(
    system_namespace: &Namespace,
    rbac_manifests: &[Value],
    component: Component,
) -> ObjectHandle {
    let manifests = rbac_manifests.iter().filter(|manifest| {
        manifest["metadata"]["labels"]["app.kubernetes.io/component"] == component.name()
    });
    // With this owner, the garbage collector deletes the cluster-scoped objects after the test.
    let uid = system_namespace.namespace_object().get()["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": system_namespace.name(), "uid": uid});
    let mut handles = Vec::new();
    for mut manifest in manifests.clone().cloned() {
        manifest["metadata"]["ownerReferences"] = json!([owner]);
        let namespace = manifest["metadata"]["namespace"].as_str();
        let namespace = system_namespace.with_name(namespace.unwrap_or(system_namespace.name()));
        handles.push(namespace.apply_json(manifest));
    }
    let account = handles.into_iter().find(|handle| handle.kind == "ServiceAccount");
    let account = account.expect("the chart has a ServiceAccount for each component");
    for role in manifests.filter(|manifest| manifest["rules"].is_array()) {
        wait_until_authorized(&account, role);
    }
    account
}

/// Waits until the authorizer's cache has `role`, by checking the role's first rule.
fn wait_until_authorized(account: &ObjectHandle, role: &Value) {
    let rule = &role["rules"][0];
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:{}:{}", account.namespace, account.name),
        "resourceAttributes": {
            "namespace": role["metadata"]["namespace"],
            "group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0],
        },
    }});
    wait_until(&format!("the role {} to take effect", role["metadata"]["name"]), || {
        let response =
            account.client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
        response.is_ok_and(|response| response["status"]["allowed"] == true)
    });
}

/// Requests a bearer token for `account` that is valid for 30 days.
pub(super) fn request_token(account: &ObjectHandle) -> String {
    let request = json!({"spec": {"expirationSeconds": 30 * 24 * 3600}});
    let response = account.client.post(&format!("{}/token", account.path()), &request);
    expect_str(&response.expect("a TokenRequest response")["status"]["token"]).to_owned()
}
