//! A cluster as Azure Service Operator leaves it when it is stopped.

use arm_sim::{group_id, resource_id};
use armature_e2e::aso::{AsoKind, FINALIZER, RESOURCE_GROUP, USER_ASSIGNED_IDENTITY};
use armature_e2e::{TestEnvironment, fixtures, wait_until_some};
use serde_json::{Value, json};

pub const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
pub const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
pub const DEPLOYMENT: &str = "azureserviceoperator-controller-manager";

/// Of a release that lacks the version in which Armature stores it.
pub const ACCOUNTS: AsoKind = AsoKind {
    group: "storage.azure.com",
    kind: "StorageAccount",
    plural: "storageaccounts",
    versions: &["v1api20210401", "v1api20230101"],
};
pub const ROLES: AsoKind = AsoKind {
    group: "authorization.azure.com",
    kind: "RoleAssignment",
    plural: "roleassignments",
    versions: &["v1api20220401"],
};
pub const USERS: AsoKind =
    AsoKind { group: "sql.azure.com", kind: "User", plural: "users", versions: &["v1"] };
pub const SERVERS: AsoKind = AsoKind {
    group: "sql.azure.com",
    kind: "Server",
    plural: "servers",
    versions: &["v1api20211101"],
};
pub const KINDS: [AsoKind; 5] = [RESOURCE_GROUP, USER_ASSIGNED_IDENTITY, ACCOUNTS, ROLES, SERVERS];

/// A Service that does not exist, so that no call leaves the API server.
fn build_webhook(environment: &TestEnvironment) -> Value {
    json!({"service": {"namespace": environment.system_namespace().name(), "name": "aso-webhook"}})
}

pub fn get_identity_id(name: &str) -> String {
    resource_id("shop", &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"))
}

pub fn get_account_id() -> String {
    resource_id("shop", "Microsoft.Storage/storageAccounts/shopfiles")
}

pub fn get_server_id() -> String {
    resource_id("shop", "Microsoft.Sql/servers/db")
}

/// The path of the operation that ASO was polling when it stopped.
pub fn get_operation_path() -> String {
    format!("/subscriptions/{}/providers/Microsoft.Storage/operations/1", arm_sim::SUBSCRIPTION)
}

/// A random name, which nothing but the stored object tells.
pub const ROLE_NAME: &str = "6f1c2d3e-0a1b-11ee-8c90-0242ac120002";

pub fn get_role_id() -> String {
    resource_id("shop", &format!("Microsoft.Authorization/roleAssignments/{ROLE_NAME}"))
}

pub fn build_account_spec() -> Value {
    json!({
        "azureName": "shopfiles", "location": "westus2", "owner": {"name": "shop"}, "kind": "StorageV2",
        "sku": {"name": "Standard_LRS", "tier": "Standard"}, "tags": {"year": "2021"},
        "supportsHttpsTrafficOnly": true,
        "networkAcls": {"defaultAction": "Deny", "ipRules": [{"value": "203.0.113.7", "action": "Allow"}]},
        "operatorSpec": {"secrets": {"key1": {"name": "keys", "key": "key1"}}},
    })
}

fn build_reference(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}])
}

/// Builds an object that ASO has claimed and reconciled.
fn build_claimed_object(
    environment: &TestEnvironment,
    name: &str,
    id: &str,
    owner: Option<&Value>,
    spec: Value,
) -> Value {
    let ready = json!({"type": "Ready", "status": "True", "reason": "Succeeded", "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    json!({
        "metadata": {
            "name": name, "finalizers": [FINALIZER], "ownerReferences": owner.map(build_reference),
            "labels": {"serviceoperator.azure.com/owner-uid": owner.map(|owner| &owner["metadata"]["uid"])},
            "annotations": {
                "serviceoperator.azure.com/resource-id": id,
                "serviceoperator.azure.com/operator-namespace": environment.system_namespace().name(),
            },
        },
        "spec": spec, "status": {"id": id, "conditions": [ready]},
    })
}

/// Creates a storage account whose spec uses property bags, and whose operation ASO was polling.
fn install_account(environment: &TestEnvironment, group: &Value) -> Value {
    let sim = environment.sim();
    let plain = build_account_spec();
    let properties = json!({"supportsHttpsTrafficOnly": true, "networkAcls": plain["networkAcls"]});
    let body = json!({"location": "westus2", "kind": "StorageV2", "sku": plain["sku"], "tags": plain["tags"], "properties": properties});
    sim.seed(&get_account_id(), body).unwrap();
    let rule = json!({"value": "203.0.113.7", "$propertyBag": {"Action": "Allow"}});
    let acls =
        json!({"defaultAction": "Deny", "$propertyBag": {"IpRules": json!([rule]).to_string()}});
    let mut spec = plain.clone();
    let stored = json!({
        "originalVersion": "v1api20210401", "networkAcls": null, "supportsHttpsTrafficOnly": null,
        "sku": {"tier": null, "$propertyBag": {"Tier": "Standard"}},
        "$propertyBag": {"NetworkAcls": acls.to_string(), "SupportsHttpsTrafficOnly": "true"},
    });
    json_patch::merge(&mut spec, &stored);
    let mut account =
        build_claimed_object(environment, "files", &get_account_id(), Some(group), spec);
    let url = format!("{}{}?api-version=2021-04-01", sim.url(), get_operation_path());
    let polling = json!({"metadata": {"annotations": {
        "serviceoperator.azure.com/poller-resume-id": "GenericClient.CreateOrUpdateByID",
        "serviceoperator.azure.com/poller-resume-token": json!({"token": {"asyncURL": url}}).to_string(),
    }}});
    json_patch::merge(&mut account, &polling);
    ACCOUNTS.store_object(environment, &ACCOUNTS.hub_version(), account)
}

fn install_role_assignment(environment: &TestEnvironment, group: &Value) {
    let sim = environment.sim();
    let definition = format!(
        "/subscriptions/{}/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7",
        arm_sim::SUBSCRIPTION
    );
    let principal = sim.field(&get_identity_id("old"), "/properties/principalId");
    sim.seed(
        &get_role_id(),
        json!({"properties": {"principalId": principal, "roleDefinitionId": definition}}),
    )
    .unwrap();
    let spec = json!({
        "azureName": ROLE_NAME, "originalVersion": "v1api20220401", "principalId": principal,
        "owner": {"group": RESOURCE_GROUP.group, "kind": RESOURCE_GROUP.kind, "name": "shop"},
        "roleDefinitionReference": {"armId": definition},
    });
    ROLES.store_object(
        environment,
        &ROLES.hub_version(),
        build_claimed_object(environment, "reader", &get_role_id(), Some(group), spec),
    );
}

/// Creates the resources in Azure, and their objects, exports, CRDs and webhooks in the cluster.
pub fn install(environment: &TestEnvironment) {
    let sim = environment.sim();
    let claimed = |name: &str, id: &str, owner: Option<&Value>, spec| {
        build_claimed_object(environment, name, id, owner, spec)
    };
    let none = json!({"strategy": "None"});
    for kind in [RESOURCE_GROUP, ACCOUNTS, ROLES, SERVERS, USERS] {
        kind.install_crd(environment, &kind.hub_version(), &none);
    }
    USER_ASSIGNED_IDENTITY.install_crd(environment, "v1api20181130storage", &none);

    let located = json!({"location": "westus2"});
    sim.seed(&group_id("shop"), located.clone()).unwrap();
    let spec =
        json!({"azureName": "shop", "location": "westus2", "originalVersion": "v1api20200601"});
    let group = RESOURCE_GROUP.store_object(
        environment,
        &RESOURCE_GROUP.hub_version(),
        claimed("shop", &group_id("shop"), None, spec),
    );

    let identity = |name: &str, version: &str| {
        sim.seed(&get_identity_id(name), located.clone()).unwrap();
        let spec = json!({"azureName": name, "location": "westus2", "owner": {"name": "shop"}, "originalVersion": version});
        claimed(name, &get_identity_id(name), Some(&group), spec)
    };
    // This one stays stored in an earlier hub.
    let mut old = identity("old", "v1api20181130");
    old["spec"]["operatorSpec"] = json!({"configMaps": {"clientId": {"name": "ids", "key": "id"}}});
    let old = USER_ASSIGNED_IDENTITY.store_object(environment, "v1api20181130storage", old);
    USER_ASSIGNED_IDENTITY.install_crd(environment, &USER_ASSIGNED_IDENTITY.hub_version(), &none);
    let mut kept = identity("kept", "v1api20230131");
    kept["metadata"]["annotations"][POLICY] = "detach-on-delete".into();
    let mut leaving = identity("leaving", "v1api20230131");
    leaving["metadata"]["ownerReferences"].take();
    for object in [kept, leaving] {
        USER_ASSIGNED_IDENTITY.store_object(
            environment,
            &USER_ASSIGNED_IDENTITY.hub_version(),
            object,
        );
    }

    let account = install_account(environment, &group);

    install_role_assignment(environment, &group);

    sim.seed(&get_server_id(), located.clone()).unwrap();
    environment.apply_json(fixtures::secret(
        "login",
        &[("password", &environment.track_secret("sql-password"))],
    ));
    let spec = json!({
        "azureName": "db", "originalVersion": "v1api20211101", "location": "westus2", "owner": {"name": "shop"},
        "administratorLoginPassword": {"name": "login", "key": "password"},
    });
    SERVERS.store_object(
        environment,
        &SERVERS.hub_version(),
        claimed("db", &get_server_id(), Some(&group), spec),
    );

    let owned = |owner| json!({"metadata": {"ownerReferences": build_reference(owner)}});
    let key = sim.action_reply(&get_account_id(), "listKeys").unwrap()["keys"][0]["value"].clone();
    let key = environment.track_secret(key.as_str().unwrap());
    environment.apply_json(fixtures::secret("keys", &[("key1", &key)]).with_patch(owned(&account)));
    let client = sim.field(&get_identity_id("old"), "/properties/clientId");
    environment.apply_json(
        fixtures::config_map("ids", &[("id", client.as_str().unwrap())]).with_patch(owned(&old)),
    );

    install_operator(environment);
}

/// Creates ASO's conversion and admission webhooks, and its Deployment.
fn install_operator(environment: &TestEnvironment) {
    let kube = environment.control_plane().client();
    let conversion = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": build_webhook(environment)}});
    for kind in KINDS {
        kind.install_crd(environment, &kind.hub_version(), &conversion);
        wait_until_some("the webhook to be needed", || {
            kube.get(&kind.object_path(environment, kind.versions[0], "")).err()
        });
    }
    let rules = KINDS.map(|kind| json!({"apiGroups": [kind.group], "apiVersions": kind.versions, "resources": [kind.plural], "operations": ["CREATE", "UPDATE"]}));
    let hook = json!({
        "name": "validate.azure.com", "clientConfig": build_webhook(environment), "rules": rules, "matchPolicy": "Exact",
        "failurePolicy": "Fail", "sideEffects": "None", "admissionReviewVersions": ["v1"],
    });
    kube.post(WEBHOOKS, &json!({"metadata": {"name": "aso"}, "webhooks": [hook]})).unwrap();

    let labels = json!({"control-plane": "controller-manager"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "manager", "image": "aso"}]}});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    environment
        .system_namespace()
        .apply_json(fixtures::Manifest::new("apps/v1", "Deployment", DEPLOYMENT).with_spec(spec));
}
