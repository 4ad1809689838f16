//! Makes the file of this version.

use std::fs::File;

use arm_sim::resource_id;
use armature_e2e::fixtures::LOCATION;

use super::*;

const BUILT_IN: [(&str, &str); 5] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "ServiceAccount"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
];

fn apply_sources(environment: &TestEnvironment, value: &str) {
    environment.apply_json(fixtures::config_map("settings", &[("key", value)]));
    environment.apply_json(fixtures::secret("token", &[("key", value)]));
}

/// Waits until the Deployment has rolled to both sources' present data, and returns their stamps.
fn wait_for_stamps(deployment: &ObjectHandle, old: &[Value; 2]) -> [Value; 2] {
    let of = |object: &Value| {
        ["ccm-settings", "cs-token"]
            .map(|key| object["spec"]["template"]["metadata"]["annotations"][key].clone())
    };
    of(&deployment.wait_until("new stamps", |object| {
        object["status"]["observedGeneration"] == object["metadata"]["generation"]
            && of(object).iter().zip(old).all(|(new, old)| new != old)
    }))
}

#[test]
#[ignore = "it writes a file, once for each release"]
fn record_stored_objects() {
    let environment = create_builder();
    let adopted = resource_id("shared", "Microsoft.ManagedIdentity/userAssignedIdentities/adopted");
    environment
        .sim()
        .seed(&adopted, json!({"location": LOCATION, "tags": {"by": "hand"}}))
        .unwrap();
    environment.apply_json(fixtures::secret("login", &[("password", "a-stored-password")]));
    environment.apply_json(fixtures::Manifest::new("v1", "ServiceAccount", "app"));
    let managed = environment.apply_yaml_documents(include_str!("manifests.yaml"));
    let [.., syncer] = Component::ALL.map(|component| environment.start_replica(component));
    managed.iter().for_each(|object| drop(object.wait_until_ready()));

    apply_sources(&environment, "old");
    let deployment = environment.apply_yaml(
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: app}
        spec:
          replicas: 0
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec:
              containers:
                - name: app
                  image: app:1
                  envFrom:
                    - configMapRef: {name: settings}
                    - secretRef: {name: token}
                    - secretRef: {name: keys}",
    );
    let old = wait_for_stamps(&deployment, &Default::default());
    // One rollout then carries both changes.
    syncer.stop();
    apply_sources(&environment, "new");
    environment.start_replica(Syncer);
    wait_for_stamps(&deployment, &old);
    wait_until_quiet(&environment);

    let built_in =
        [environment.system_namespace(), &environment].into_iter().flat_map(|namespace| {
            BUILT_IN.into_iter().flat_map(move |(version, kind)| {
                let names = namespace.list_objects(version, kind).into_iter();
                names.map(move |object| {
                    namespace.object(version, kind, expect_str(&object["metadata"]["name"]))
                })
            })
        });
    let built_in =
        built_in.filter(|handle| handle.kind != "ServiceAccount" || handle.name == "app");
    // Through the version in which each is stored.
    let stored = managed.iter().map(|handle| {
        let object = handle.get_object();
        let kind = armature_catalog::find_kind(object.group(), &handle.kind);
        let version = kind.map_or(object.version(), |kind| kind.storage_version().name);
        environment.object(&format!("{}/{version}", object.group()), &handle.kind, &handle.name)
    });
    let ids = environment.sim().ids(Match::any()).into_iter();
    let frozen = StoredRelease {
        azure: ids.map(|id| (id.clone(), environment.sim().resource(&id).unwrap())).collect(),
        objects: stored.chain(built_in).map(|object| object.get()).collect(),
    };
    serde_json::to_writer_pretty(File::create_new(get_current_version_path()).unwrap(), &frozen)
        .unwrap();
}
