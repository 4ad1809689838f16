//! What each release has stored, which every later one must read with no write to Azure and no
//! rollout.
//!
//! `VERSION.json` holds the objects and the resources that [`record`] left. Never edit or replace
//! the file of a version that has been released.

mod record;

use std::collections::BTreeMap;

use arm_sim::{Fault, Match};
use armature_api::names::recorded::CLAIM;
use armature_e2e::yaml::expect_str;
use armature_e2e::{
    Component, ObjectHandle, Syncer, TestEnvironment, fixtures, get_project_path, wait_until,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const DIRECTORY: &str = "e2e/tests/e2e/stored";

#[derive(Deserialize, Serialize)]
struct StoredRelease {
    /// True states, by id.
    azure: BTreeMap<String, Value>,
    objects: Vec<Value>,
}

fn get_current_version_path() -> String {
    get_project_path(&format!("{DIRECTORY}/{}.json", env!("CARGO_PKG_VERSION")))
}

/// Claim MACs and fingerprints cover their namespace, so it is the same each time.
fn create_builder() -> TestEnvironment {
    let builder = TestEnvironment::builder()
        .with_namespace_name("stored")
        .with_env("AZURE_SYNC_PERIOD", "never");
    let environment = builder.with_env("ARMATURE_ROLLOUT_DEBOUNCE", "50ms").start(&[]);
    environment.namespace_object().label("armature.dev/config-sync", "enabled");
    let keys = json!({"keys": [{"keyName": "key1", "value": "a-stored-key"}]});
    environment.sim().inject(Fault::reply(Match::post("*/listKeys"), 200, keys));
    environment
}

fn get_handle(environment: &TestEnvironment, object: &Value) -> ObjectHandle {
    let is_home = object["metadata"]["namespace"] == environment.system_namespace().name();
    let namespace = if is_home { environment.system_namespace() } else { environment };
    let name = expect_str(&object["metadata"]["name"]);
    namespace.object(expect_str(&object["apiVersion"]), expect_str(&object["kind"]), name)
}

fn wait_until_quiet(environment: &TestEnvironment) {
    environment.wait_until_idle();
    environment
        .get_replica(Syncer)
        .wait_for_metric("armature_rollouts_waiting", &[], |count| count == 0.0);
    environment.wait_until_idle();
}

/// All that pods can see or run: data, revisions, templates and bound annotations.
fn collect_pod_visible_state(environment: &TestEnvironment) -> Vec<Value> {
    let kinds = [("v1", "ConfigMap"), ("v1", "Secret"), ("apps/v1", "ReplicaSet")];
    let objects =
        kinds.into_iter().flat_map(|(version, kind)| environment.list_objects(version, kind));
    let account = environment.object("v1", "ServiceAccount", "app").get();
    let deployment = environment.object("apps/v1", "Deployment", "app").get();
    let part = |object: Value| {
        json!([
            object["metadata"]["name"],
            object["metadata"]["annotations"],
            object["data"],
            object["spec"]
        ])
    };
    objects.chain([account, deployment]).map(part).collect()
}

fn check_upgrade_from(StoredRelease { azure, mut objects }: StoredRelease) {
    let environment = create_builder();
    let sim = environment.sim();
    azure.iter().for_each(|(id, body)| drop(sim.seed(id, body.clone()).unwrap()));
    let handles = Vec::from_iter(objects.iter().map(|object| get_handle(&environment, object)));
    // As from a backup, so that only the signed annotation says who created its resource.
    let restored =
        objects.iter_mut().find(|object| object["metadata"]["name"] == "restored").unwrap();
    restored.as_object_mut().unwrap().remove("status");
    environment.control_plane().restore_objects(handles.iter().zip(objects.iter().cloned()));
    let before = collect_pod_visible_state(&environment);

    let [_, reconciler, exporter, syncer] =
        Component::ALL.map(|component| environment.start_replica(component));
    let claimed = handles.iter().filter(|handle| handle.get_object().annotation(CLAIM).is_some());
    let others =
        [(&exporter, "StorageAccount"), (&syncer, "Deployment"), (&syncer, "AnnotationBinding")];
    for (replica, kind) in claimed.map(|handle| (&reconciler, handle.kind.as_str())).chain(others) {
        wait_until(&format!("a pass over {kind}"), || replica.get_reconcile_count(kind) > 0.0);
    }
    wait_until_quiet(&environment);
    let managed = handles.iter().filter(|handle| handle.get_object().group().contains('.'));
    managed.for_each(|object| drop(object.wait_until_ready()));
    wait_until_quiet(&environment);
    assert_eq!((sim.writes(), sim.count(Match::post("*/listKeys"))), (0, 0));
    assert_eq!(collect_pod_visible_state(&environment), before);

    // The records have been understood, and not merely left alone.
    let named = |name: &str| handles.iter().find(|handle| handle.name == name).unwrap();
    let (server, restored) = (named("db").get_arm_id(), named("restored").get_arm_id());
    environment.apply_json(fixtures::secret("login", &[("password", "rotated")]));
    wait_until("the new password", || {
        sim.field(&server, "/properties/administratorLoginPassword") == "rotated"
    });
    ["restored", "adopted"].into_iter().for_each(|name| named(name).delete().wait_until_deleted());
    reconciler.wait_until_idle();
    let deleted =
        sim.requests(Match::delete("*")).into_iter().map(|request| request.path.to_lowercase());
    assert_eq!(Vec::from_iter(deleted), [restored.to_lowercase()]);
    environment.run_kubectl(&["rollout", "undo", "deployment/app"]).expect_success();
    environment.secret("token").wait_for_key_value("key", "old");
    environment.config_map("settings").wait_for_key_value("key", "old");
}

#[test]
fn what_any_release_stored_is_taken_over_with_no_write_to_azure_and_no_rollout() {
    let remedy = "run: cargo test --test e2e stored::freeze -- --ignored";
    assert!(
        std::fs::exists(get_current_version_path()).unwrap(),
        "this version is not frozen; {remedy}"
    );
    let files =
        std::fs::read_dir(get_project_path(DIRECTORY)).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
        eprintln!("taking over {}", file.display());
        check_upgrade_from(serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap());
    }
}
