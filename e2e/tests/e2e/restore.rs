//! A whole app is restored from a backup, and its namespace is then deleted.

use arm_sim::{Match, group_id, resource_id};
use armature_e2e::fixtures::{LOCATION, identity, resource_group, subnet, virtual_network};
use armature_e2e::{
    Component, Namespace, ObjectHandle, TestEnvironment, get_project_path, wait_until,
};
use serde_json::{Value, json};

const PLAIN_KINDS: [(&str, &str); 4] =
    [("v1", "Secret"), ("v1", "ConfigMap"), ("v1", "ServiceAccount"), ("apps/v1", "Deployment")];

fn list_objects(namespace: &Namespace, api_version: &str, kind: &str) -> Vec<ObjectHandle> {
    let objects = namespace.list_objects(api_version, kind);
    let names = objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap());
    names.map(|name| namespace.object(api_version, kind, name)).collect()
}

/// The object as Velero restores it: with its annotations, labels and finalizers, and no status.
fn build_backup(object: &ObjectHandle) -> Value {
    let mut saved = object.get();
    let kept = ["name", "annotations", "labels", "finalizers"];
    saved["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
    saved.as_object_mut().unwrap().remove("status");
    saved
}

/// Removes an object as the loss of its cluster would. The garbage collector may get there first.
fn force_remove(environment: &TestEnvironment, object: &ObjectHandle) {
    object.try_patch(json!({"metadata": {"finalizers": null}})).ok();
    environment.control_plane().client().delete(&object.path()).ok();
    object.wait_until_deleted();
}

fn start_all(environment: &TestEnvironment) {
    let replicas = Component::ALL.map(|component| environment.spawn_replica(component, &[]));
    replicas.iter().for_each(|replica| _ = replica.wait_until_ready());
}

/// Waits until the syncer has recorded the app's three sources and has no pending rollout.
fn wait_until_recorded(environment: &TestEnvironment, workload: &ObjectHandle) -> Value {
    workload.wait_until("its record", |object| {
        let record = object["metadata"]["annotations"]["armature.dev/config-record"].as_str();
        record.is_some_and(|record| record.matches("version").count() == 3)
    });
    environment.wait_until_idle();
    let syncer = environment.get_replica(Component::Syncer);
    syncer.wait_for_metric("armature_rollouts_waiting", &[], |waiting| waiting == 0.0);
    workload.get()["spec"]["template"].take()
}

#[test]
fn a_restored_app_writes_and_rolls_nothing_and_its_namespace_takes_only_what_it_created() {
    let builder =
        TestEnvironment::builder().with_namespace("team").with_chart_value("namespacedRBAC=false");
    let environment = builder.with_env("ARMATURE_ROLLOUT_DEBOUNCE", "50ms").start(&[]);
    let (team, sim) = (environment.namespace("team"), environment.sim());
    team.namespace_object().label("armature.dev/config-sync", "enabled");
    let external =
        resource_id("platform", "Microsoft.ManagedIdentity/userAssignedIdentities/theirs");
    sim.seed(&external, json!({"location": LOCATION})).unwrap();
    let example =
        std::fs::read_to_string(get_project_path("deploy/examples/workload-identity.yaml"))
            .unwrap();
    let mut objects = team.apply_yaml_documents(&example);
    let workload = objects.pop().unwrap();
    objects.retain(|object| object.kind != "ServiceAccount");
    let more = [
        virtual_network("net", "shop"),
        subnet("sub", "net", "10.0.0.0/24"),
        resource_group("platform"),
        identity("theirs", "platform"),
        identity("guest", "platform"),
    ];
    objects.extend(more.map(|manifest| team.apply_json(manifest)));
    start_all(&environment);
    let ids = || {
        Vec::from_iter(
            objects.iter().map(|object| object.wait_until_ready()["status"]["id"].take()),
        )
    };
    let before = (ids(), wait_until_recorded(&environment, &workload));
    let (key, mark) = (team.secret("shop-storage").wait_for_key("STORAGE_KEY"), sim.mark());

    environment.list_running_replicas().iter().for_each(|replica| replica.stop());
    let plain = PLAIN_KINDS.iter().flat_map(|(version, kind)| list_objects(team, version, kind));
    let contents: Vec<_> =
        plain.filter(|object| object.name != "default").chain(objects.clone()).collect();
    let keys = list_objects(environment.system_namespace(), "v1", "Secret");
    let [saved, saved_keys] =
        [&contents, &keys].map(|all| Vec::from_iter(all.iter().map(build_backup)));
    let leases = list_objects(environment.system_namespace(), "coordination.k8s.io/v1", "Lease");
    contents
        .iter()
        .chain(&keys)
        .chain(&leases)
        .for_each(|object| force_remove(&environment, object));

    // The keys come first. The rest arrives while the controllers run, children before parents.
    saved_keys.into_iter().for_each(|key| _ = environment.system_namespace().apply_json(key));
    start_all(&environment);
    let (plain, azure) = saved.split_at(saved.len() - objects.len());
    for object in plain.iter().chain(azure.iter().rev()) {
        team.apply_json(object.clone());
    }
    assert_eq!((ids(), wait_until_recorded(&environment, &workload)), before);
    assert_eq!(team.secret("shop-storage").wait_for_key("STORAGE_KEY"), key);
    assert_eq!(sim.count(Match::writes("*").since(mark)), 0);
    let owner = |object: Value| object["metadata"]["ownerReferences"][0]["uid"].clone();
    let [group, app] = [0, 1].map(|index| objects[index].get());
    assert_eq!(
        app["metadata"]["labels"]["serviceoperator.azure.com/owner-uid"],
        group["metadata"]["uid"]
    );
    assert_eq!(owner(app.clone()), Value::Null);
    assert_eq!(owner(team.config_map("shop-identity").get()), app["metadata"]["uid"]);

    team.namespace_object().delete();
    wait_until("the namespace to go", || team.namespace_object().try_get().is_none());
    assert_eq!(sim.ids("*"), [group_id("platform"), external]);
}
