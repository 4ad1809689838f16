//! `output-exporter`: what is exported, when Azure is asked, and who may write where.

mod destinations;
mod keys;

use arm_sim::{Match, group_id, resource_id};
use armature_api::names::annotation::REFRESH;
use armature_e2e::fixtures::{self, LOCATION, Manifest};
use armature_e2e::{
    Exporter, ObjectHandle, Reconciler, Resolver, TestEnvironment, TestEnvironmentBuilder,
};
use serde_json::{Value, json};

const CANNOT_WRITE: &str = "FailedWritingAdditionalKubernetesObjects";

/// The resource group is in Azure already, and is named by id, so no resolver is needed.
fn start_environment(builder: TestEnvironmentBuilder) -> TestEnvironment {
    let environment = builder.start(&[Reconciler, Exporter]);
    environment.sim().seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    environment
}

fn with_group_owner(manifest: Manifest) -> Manifest {
    manifest.with_spec(json!({"owner": {"name": null, "armId": group_id("group")}}))
}

fn build_account(name: &str) -> Manifest {
    with_group_owner(fixtures::storage_account(name, ""))
}

fn identity(name: &str) -> Manifest {
    with_group_owner(fixtures::identity(name, ""))
}

fn get_account_id(name: &str) -> String {
    resource_id("group", &format!("Microsoft.Storage/storageAccounts/{name}"))
}

/// The account's first key as Azure has it now. From here on it must not leak.
fn read_first_key(environment: &TestEnvironment, name: &str) -> String {
    let reply = environment.sim().action_reply(&get_account_id(name), "listKeys").unwrap();
    environment.track_secret(reply["keys"][0]["value"].as_str().unwrap())
}

fn count_fetches(environment: &TestEnvironment) -> usize {
    environment.sim().count(Match::post("*/listKeys"))
}

fn list_keys(object: &Value) -> Vec<&str> {
    object["data"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect()
}

/// Waits for `Ready` to be false with `text` in its message, and returns its reason.
#[track_caller]
fn wait_for_failure_reason(object: &ObjectHandle, text: &str) -> String {
    let ready = |object: &Value| object["status"]["conditions"][0].clone();
    let has_message = |object: &Value| {
        ready(object)["message"].as_str().is_some_and(|message| message.contains(text))
    };
    ready(&object.wait_until(text, has_message))["reason"].as_str().unwrap().to_owned()
}

#[test]
fn aso_2985_resources_under_skip_are_exported_and_never_written() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let sim = environment.sim();
    let identity_id = resource_id("group", "Microsoft.ManagedIdentity/userAssignedIdentities/app");
    sim.seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    sim.seed(&identity_id, json!({"location": LOCATION})).unwrap();
    let storage =
        json!({"location": LOCATION, "kind": "StorageV2", "sku": {"name": "Standard_LRS"}});
    sim.seed(&get_account_id("files"), storage).unwrap();
    let objects = environment.apply_yaml_documents(
        "
        apiVersion: resources.azure.com/v1beta20200601
        kind: ResourceGroup
        metadata:
          name: group
          annotations: {serviceoperator.azure.com/reconcile-policy: skip}
        spec: {location: westeurope}
        ---
        apiVersion: managedidentity.azure.com/v1beta20181130
        kind: UserAssignedIdentity
        metadata:
          name: app
          annotations: {serviceoperator.azure.com/reconcile-policy: skip}
        spec:
          location: westeurope
          owner: {name: group}
          operatorSpec:
            configMaps:
              principalId: {name: identity, key: principalId}
              clientId: {name: identity, key: clientId}
              tenantId: {name: identity, key: tenantId}
        ---
        apiVersion: storage.azure.com/v1beta20210401
        kind: StorageAccount
        metadata:
          name: files
          annotations: {serviceoperator.azure.com/reconcile-policy: skip}
        spec:
          location: westeurope
          owner: {name: group}
          kind: StorageV2
          sku: {name: Standard_LRS}
          operatorSpec:
            configMaps:
              fileEndpoint: {name: storage, key: fileEndpoint}
            secrets:
              key1: {name: storage, key: key1}
        ",
    );
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    for key in ["principalId", "clientId", "tenantId"] {
        let in_azure = sim.field(&identity_id, &format!("/properties/{key}"));
        assert_eq!(environment.config_map("identity").wait_for_key(key), in_azure);
    }
    let endpoint = sim.field(&get_account_id("files"), "/properties/primaryEndpoints/file");
    assert_eq!(environment.config_map("storage").wait_for_key("fileEndpoint"), endpoint);
    assert_eq!(
        environment.secret("storage").wait_for_key("key1"),
        read_first_key(&environment, "files")
    );

    sim.edit(&identity_id, json!({"properties": {"principalId": "another"}})).unwrap();
    sim.rotate_keys(&get_account_id("files")).unwrap();
    objects.iter().for_each(|object| _ = object.annotate(REFRESH, "1"));
    environment.config_map("identity").wait_for_key_value("principalId", "another");
    environment
        .secret("storage")
        .wait_for_key_value("key1", &read_first_key(&environment, "files"));

    objects.iter().rev().for_each(|object| object.delete().wait_until_deleted());
    assert_eq!(sim.writes(), 0);
}

#[test]
fn an_export_is_written_once_restored_when_touched_and_removed_when_dropped() {
    let environment = start_environment(TestEnvironment::builder());
    let manifest = build_account("files")
        .with_config_map_export("blobEndpoint", "urls")
        .with_secret_export("key1", "keys");
    let files = environment.apply_json(manifest.clone());
    files.wait_until_ready();
    let (urls, keys, key) = (
        environment.config_map("urls"),
        environment.secret("keys"),
        read_first_key(&environment, "files"),
    );
    environment.wait_until_idle();
    let calls = environment.list_audit_events().into_iter().filter(|call| {
        call.account == Exporter.name()
            && call.namespace == environment.name()
            && !call.name.is_empty()
    });
    let calls: Vec<_> = calls.map(|call| format!("{} {}", call.verb, call.resource)).collect();
    assert_eq!(calls, ["create configmaps", "create secrets", "patch storageaccounts/status"]);
    assert_eq!(keys.get()["metadata"]["labels"]["armature.dev/export"], "true");

    let writes = environment.record_api_writes(|| {
        let exporter = environment.restart_replica(Exporter);
        exporter.wait_for_metric("armature_reconciles_total", &[], |passes| passes >= 1.0);
        exporter.wait_until_idle();
    });
    assert_eq!(writes, []);

    let writes = environment.record_api_writes(|| {
        environment
            .apply_json(manifest.clone().with_spec(json!({"tags": {"team": "a"}})))
            .wait_until_ready();
    });
    let managed = writes.iter().filter(|call| call.account == Exporter.name());
    assert_eq!(Vec::from_iter(managed.map(|call| &call.resource)), ["storageaccounts/status"]);
    assert_eq!(count_fetches(&environment), 1);

    let url = urls.wait_for_key("blobEndpoint");
    let stripped = json!({"annotations": null, "labels": null, "ownerReferences": null});
    urls.patch(json!({"metadata": stripped, "data": {"blobEndpoint": "edited"}}));
    assert_eq!(
        urls.wait_for_key_value("blobEndpoint", &url)["metadata"]["ownerReferences"][0]["name"],
        "files"
    );
    keys.patch(json!({"stringData": {"key1": "edited"}})).wait_for_key_value("key1", &key);
    keys.delete().wait_for_key_value("key1", &key);
    assert_eq!(count_fetches(&environment), 3);

    environment
        .apply_json(build_account("files").with_config_map_export("fileEndpoint", "urls"))
        .wait_until_ready();
    assert_eq!((list_keys(&urls.get()), keys.try_get()), (vec!["fileEndpoint"], None));
    environment.apply_json(build_account("files")).wait_until_ready();
    urls.wait_until_deleted();
    files.wait_until("no trace of exports", |files| {
        !files["status"].to_string().contains("xported")
    });
}

#[test]
fn a_late_exporter_catches_up_without_writing_to_azure_and_leaves_paused_objects_alone() {
    let environment = TestEnvironment::new(&[Reconciler]);
    environment.sim().seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    let files = environment.apply_json(build_account("files").with_secret_export("key1", "keys"));
    let paused =
        environment.apply_json(identity("paused").with_config_map_export("clientId", "paused"));
    for object in [&files, &paused] {
        assert_eq!(wait_for_failure_reason(object, "Waiting for output-exporter"), "Reconciling");
    }
    paused
        .patch(json!({"spec": {"managementPolicies": []}}))
        .wait_for_reason("Ready", "ReconcilePaused");
    let writes = environment.sim().writes();

    environment.start_replica(Exporter);
    files.wait_until_ready();
    assert_eq!(
        environment.secret("keys").wait_for_key("key1"),
        read_first_key(&environment, "files")
    );
    environment.wait_until_idle();
    assert!(environment.list_api_writes_by(Exporter).iter().all(|call| call.name != "paused"));
    paused.patch(json!({"spec": {"managementPolicies": ["Observe"]}})).wait_until_ready();
    assert_eq!(list_keys(&environment.config_map("paused").get()), ["clientId"]);
    assert_eq!(environment.sim().writes(), writes);
}

/// The environment fails the test if the tracked key appears in an event, a log, or any object but
/// a Secret.
#[test]
fn expressions_put_a_secret_in_a_secrets_values_and_nowhere_else() {
    let environment = start_environment(TestEnvironment::builder());
    let files = environment.apply_json(build_account("files").with_spec(json!({"operatorSpec": {
        "secretExpressions": [{
            "name": "keys", "key": "url",
            "value": "'AccountName=%s;AccountKey=%s'.format([self.spec.azureName, secret.key1])",
            "labels": {"version": "self.apiVersion.split('/')[1]"},
        }],
        "configMapExpressions": [{"name": "urls", "value": "{'group': aso.parseResourceId(self.status.id).parent.name}"}],
    }})));
    files.wait_until_ready();
    let (keys, key) = (environment.secret("keys"), read_first_key(&environment, "files"));
    assert_eq!(keys.wait_for_key("url"), format!("AccountName=files;AccountKey={key}"));
    let written = keys.get();
    assert_eq!(written["metadata"]["labels"]["version"], "v1api20230101");
    assert_eq!(environment.config_map("urls").wait_for_key("group"), "group");

    for (part, value, problem_message) in [
        ("configMapExpressions", "{'key': secret.key1}", "only the value of a Secret"),
        ("secretExpressions", "{secret.key1: 'a'}", "secrets belong in values"),
        ("secretExpressions", "{'a': string(int(secret.key1))}", "cannot take its argument"),
    ] {
        files.patch(json!({"spec": {"operatorSpec": {part: [{"name": "keys", "value": value}]}}}));
        wait_for_failure_reason(&files, problem_message);
        assert!(!armature_e2e::contains_secret(&files.get().to_string(), &key));
    }
    assert_eq!(keys.get(), written);
    assert_eq!(environment.config_map("keys").try_get(), None);
}
