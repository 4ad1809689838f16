//! The manifests of deploy/examples, unchanged, through kubectl.

use arm_sim::{Match, group_id, resource_id};
use armature_e2e::yaml::{expect_str, parse_documents};
use armature_e2e::{Component, ObjectHandle, TestEnvironment, fixtures, get_project_path};
use serde_json::json;

/// Applies an example, and waits until each of Armature's objects in it is ready.
fn apply_example(environment: &TestEnvironment, example: &str) -> Vec<ObjectHandle> {
    let yaml =
        std::fs::read_to_string(get_project_path(&format!("deploy/examples/{example}.yaml")));
    let yaml = yaml.unwrap();
    environment.run_kubectl_with_manifests(&["apply"], &yaml).expect_success();
    let mut objects = Vec::new();
    for manifest in parse_documents(&yaml) {
        let api_version = expect_str(&manifest["apiVersion"]);
        if api_version.contains('.') {
            let name = expect_str(&manifest["metadata"]["name"]);
            let object = environment.object(api_version, expect_str(&manifest["kind"]), name);
            object.wait_until_ready();
            objects.push(object);
        }
    }
    objects
}

/// Waits until the syncer has taken a workload's baseline, makes a change, and waits for the roll.
fn assert_rolls_after(environment: &TestEnvironment, deployment: &str, change: impl FnOnce()) {
    let deployment = environment.object("apps/v1", "Deployment", deployment);
    let is_ours = |key: &String| key.starts_with("armature.dev/");
    let before = deployment.wait_until("a baseline", |object| {
        object["metadata"]["annotations"].as_object().is_some_and(|all| all.keys().any(is_ours))
    });
    change();
    deployment
        .wait_until("a rollout", |object| object["spec"]["template"] != before["spec"]["template"]);
}

fn start_environment(components: &[Component]) -> TestEnvironment {
    TestEnvironment::builder().with_env("ARMATURE_ROLLOUT_DEBOUNCE", "50ms").start(components)
}

#[test]
fn workload_identity_reaches_the_service_account_and_the_pods_variables() {
    let environment = start_environment(&Component::ALL);
    apply_example(&environment, "workload-identity");
    let id = resource_id("shop", "Microsoft.ManagedIdentity/userAssignedIdentities/shop-app");
    let identity = |field: &str| environment.sim().field(&id, &format!("/properties/{field}"));

    let account = environment.object("v1", "ServiceAccount", "shop-app").get();
    let annotations = &account["metadata"]["annotations"];
    assert_eq!(annotations["azure.workload.identity/client-id"], expect_str(&identity("clientId")));
    assert_eq!(
        environment.config_map("shop-identity").wait_for_key("AZURE_CLIENT_ID"),
        identity("clientId")
    );
    let [assignment] = environment.sim().ids("*/roleAssignments/*").try_into().unwrap();
    assert_eq!(
        environment.sim().field(&assignment, "/properties/principalId"),
        identity("principalId")
    );
    environment.track_secret(&environment.secret("shop-storage").wait_for_key("STORAGE_KEY"));
}

#[test]
fn a_shared_resource_is_read_and_never_written() {
    let environment = start_environment(&Component::AZURE);
    let id = resource_id("platform", "Microsoft.Storage/storageAccounts/platformlogs");
    let external =
        json!({"location": "northeurope", "kind": "StorageV2", "sku": {"name": "Standard_GRS"}});
    environment.sim().seed(&group_id("platform"), json!({"location": "northeurope"})).unwrap();
    environment.sim().seed(&id, external).unwrap();
    let objects = apply_example(&environment, "observe-shared-resource");
    let keys = environment.sim().action_reply(&id, "listKeys").unwrap();
    assert_eq!(
        environment.secret("platform-logs").wait_for_key("STORAGE_KEY"),
        keys["keys"][0]["value"]
    );
    objects.iter().rev().for_each(|object| object.delete().wait_until_deleted());
    assert_eq!(environment.sim().writes(), 0);
}

#[test]
fn a_flux_configuration_gets_its_credentials() {
    let environment = start_environment(&Component::AZURE);
    let cluster = resource_id("platform", "Microsoft.ContainerService/managedClusters/production");
    environment.sim().seed(&cluster, json!({"location": "westeurope"})).unwrap();
    let key = environment.track_secret("Z2l0LXRva2VuLTEyMzQ=");
    environment.apply_json(fixtures::secret("git-credentials", &[("httpsKey", &key)]));
    let objects = apply_example(&environment, "flux-configuration");
    let sent = "/properties/configurationProtectedSettings/httpsKey";
    assert_eq!(environment.sim().field(&objects[1].get_arm_id(), sent), key);
}

#[test]
fn a_rolled_password_reaches_the_database_in_one_write_and_rolls_the_app() {
    let environment = start_environment(&Component::ALL);
    let set = |password: &str| {
        let data = [("PGPASSWORD", &*environment.track_secret(password))];
        environment.apply_json(fixtures::secret("orders-password", &data));
    };
    set("the-first-password");
    let server = apply_example(&environment, "database").remove(1);
    assert!(environment.secret("orders-host").wait_for_key("PGHOST").starts_with("orders-db."));

    let (id, mark) = (server.get_arm_id(), environment.sim().mark());
    assert_rolls_after(&environment, "orders-app", || set("the-second-password"));
    armature_e2e::wait_until("the new password to reach the server", || {
        environment.sim().field(&id, "/properties/administratorLoginPassword")
            == "the-second-password"
    });
    server.wait_until_ready();
    environment.wait_until_idle();
    assert_eq!(environment.sim().count(Match::writes("*").since(mark)), 1);
}
