//! Write-only values: always sent, never lost, never shown.

use crate::conditions::READY;
use arm_sim::{Fault, Quirk};
use armature_e2e::block_on;
use armature_e2e::fixtures::secret;

use super::*;

const PROTECTED: &str = "/properties/configurationProtectedSettings";
const PASSWORD: &str = "/properties/administratorLoginPassword";

/// A Flux source: its name, its spec, and where Azure keeps its credential.
fn list_sources() -> [(&'static str, Value, String); 3] {
    [
        (
            "git",
            json!({"sourceKind": "GitRepository", "gitRepository": {"url": "https://git.invalid/a"}, "configurationProtectedSettings": {"name": "flux"}}),
            format!("{PROTECTED}/key"),
        ),
        (
            "bucket",
            json!({"sourceKind": "Bucket", "bucket": {"url": "https://s3.invalid", "bucketName": "b"}, "configurationProtectedSettings": {"name": "flux"}}),
            format!("{PROTECTED}/key"),
        ),
        (
            "blob",
            json!({"sourceKind": "AzureBlob", "azureBlob": {"url": "https://blob.invalid", "accountKey": {"name": "flux", "key": "key"}}}),
            "/properties/azureBlob/accountKey".to_owned(),
        ),
    ]
}

fn list_clusters(environment: &TestEnvironment) -> [(&'static str, String); 2] {
    [
        ("aks", "Microsoft.ContainerService/managedClusters/aks"),
        ("arc", "Microsoft.Kubernetes/connectedClusters/arc"),
    ]
    .map(|(name, path)| {
        let id = resource_id("group", path);
        environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
        (name, id)
    })
}

fn build_flux(name: &str, cluster: &str) -> Manifest {
    Manifest::new("kubernetesconfiguration.azure.com/v1api20241101", "FluxConfiguration", name)
        .with_spec(
            json!({"owner": {"armId": cluster}, "kustomizations": {"apps": {"path": "./apps"}}}),
        )
}

fn get_flux_id(cluster: &str, name: &str) -> String {
    format!("{cluster}/providers/Microsoft.KubernetesConfiguration/fluxConfigurations/{name}")
}

fn build_server() -> Manifest {
    Manifest::new("sql.azure.com/v1api20211101", "Server", "db").with_spec(json!({
        "location": LOCATION, "owner": {"armId": group_id("group")}, "administratorLogin": "admin",
        "administratorLoginPassword": {"name": "login", "key": "password"},
    }))
}

#[test]
fn azurerm_24066_editing_a_flux_configuration_keeps_its_credentials() {
    let environment = start_with_group(TestEnvironment::builder());
    let credential = environment.track_secret("flux-credential-4711");
    let source = environment.apply_json(secret("flux", &[("key", &credential)]));
    let mut configurations = Vec::new();
    for (cluster_name, cluster) in list_clusters(&environment) {
        for (source_name, spec, pointer) in list_sources() {
            let name = format!("{cluster_name}-{source_name}");
            configurations.push((
                environment.apply_json(build_flux(&name, &cluster).with_spec(spec)),
                get_flux_id(&cluster, &name),
                pointer,
            ));
        }
    }
    for (object, id, pointer) in &configurations {
        object.wait_until_ready();
        edit_and_wait(object, json!({"kustomizations": {"infra": {"path": "./infra"}}}));
        assert_eq!(environment.sim().field(id, pointer), credential, "{id}");
        edit_and_wait(object, json!({"suspend": true}));
        assert_eq!(environment.sim().field(id, pointer), credential, "{id}");
        assert_eq!(
            (
                environment.sim().field(id, "/properties/suspend"),
                list_write_methods(&environment, id).len()
            ),
            (json!(true), 3)
        );
    }

    source.delete().wait_until_deleted();
    for (object, id, pointer) in &configurations {
        object.patch(json!({"spec": {"suspend": false}})).wait_for_reason(READY, "SecretNotFound");
        object.wait_for_reason("Synced", "Reconciling");
        assert_eq!(
            (environment.sim().field(id, pointer), list_write_methods(&environment, id).len()),
            (json!(credential), 3)
        );
    }
}

#[test]
fn azurerm_24066_an_adopted_configuration_keeps_credentials_that_the_spec_does_not_declare() {
    let environment = start_with_group(TestEnvironment::builder());
    let [(_, aks), (_, arc)] = list_clusters(&environment);
    // No recording shows whether a read masks the map's values or leaves the map out.
    environment.sim().quirk(format!("{arc}/*").as_str(), Quirk::WriteOnly(PROTECTED.into()));
    for (cluster_name, cluster) in [("aks", aks), ("arc", arc)] {
        for (source_name, mut spec, pointer) in list_sources() {
            let name = format!("{cluster_name}-{source_name}");
            let (id, mut live) = (get_flux_id(&cluster, &name), json!({"properties": spec}));
            match live.pointer_mut(&pointer) {
                Some(key) => *key = json!("theirs"),
                None => {
                    live["properties"]["configurationProtectedSettings"] = json!({"key": "theirs"})
                }
            }
            environment.sim().seed(&id, live).unwrap();
            spec.as_object_mut().unwrap().remove("configurationProtectedSettings");
            spec.get_mut("azureBlob").and_then(|blob| blob.as_object_mut()?.remove("accountKey"));

            let object = environment.apply_json(build_flux(&name, &cluster).with_spec(spec));
            object.wait_until_ready();
            edit_and_wait(
                &object,
                json!({"suspend": true, "kustomizations": {"apps": null, "infra": {"path": "./infra"}}}),
            );
            assert_eq!(environment.sim().field(&id, &pointer), "theirs", "{id}");
            assert_eq!(
                environment.sim().field(&id, "/properties/kustomizations/infra/path"),
                "./infra"
            );
            assert_eq!(
                environment.sim().field(&id, "/properties/kustomizations/apps/path"),
                Value::Null
            );
        }
    }
}

#[test]
fn a_rotated_secret_costs_exactly_one_write_and_a_touched_one_none() {
    let environment = start_with_group(TestEnvironment::builder());
    let source = environment.apply_json(secret(
        "login",
        &[("password", &environment.track_secret("first-password-4711"))],
    ));
    let object = environment.apply_json(build_server());
    let (before, id) = (object.wait_until_ready(), object.get_arm_id());
    source.annotate("touched", "yes");
    let inputs = |object: &Value| object["status"]["armature"]["applied"]["inputs"].clone();
    object.wait_until("the new revision", |now| inputs(now) != inputs(&before));
    assert_eq!(environment.sim().writes(), 1);

    environment.apply_json(secret(
        "login",
        &[("password", &environment.track_secret("second-password-4711"))],
    ));
    assert_azure_has(&environment, &id, PASSWORD, "second-password-4711");
    object.wait_until_ready();
    environment.restart_replica(Reconciler);
    refresh_and_wait(&environment, &object);
    assert_eq!(environment.sim().writes(), 2);
}

#[test]
fn losing_the_fingerprint_key_costs_one_write_and_not_the_record_of_creation() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.apply_json(secret("login", &[("password", "p")]));
    let objects =
        [environment.apply_json(build_server()), environment.apply_json(build_app("app"))];
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    let key = environment.system_namespace().secret("armature-arm-reconciler-key");
    let original = key.get();
    key.delete().wait_until("its restoration", |restored| {
        restored["metadata"]["uid"] != original["metadata"]["uid"]
    });
    assert_eq!(key.get()["data"], original["data"]);

    environment.get_replica(Reconciler).stop();
    key.delete().wait_until_deleted();
    environment.start_replica(Reconciler);
    block_on(environment.sim().wait_for_count(Match::put(objects[0].get_arm_id()), 2)).unwrap();
    objects.iter().for_each(|object| object.delete().wait_until_deleted());
    assert_eq!(
        (environment.sim().count(Match::put("*")), environment.sim().count(Match::delete("*"))),
        (3, 2)
    );
}

#[test]
fn a_secret_that_azure_echoes_shows_nowhere() {
    let environment =
        start_with_group(TestEnvironment::builder().with_env("ARMATURE_LOG", "trace"));
    let password = environment.track_secret("echoed-password-4711");
    environment.apply_json(secret("login", &[("password", &password)]));
    let echo = environment.sim().inject(Fault::echo(Match::put("*"), 400));
    let object = environment.apply_json(build_server());
    let is_redacted = |object: &Value| {
        object["status"]["conditions"][0]["message"].to_string().contains("<redacted>")
    };
    object.wait_until("the redacted reply", is_redacted);

    echo.clear();
    environment.sim().inject(Fault::fail_operation(
        Match::put("*"),
        "Weak",
        &format!("{password} is too weak"),
    ));
    object.annotate(REFRESH, "now");
    assert_eq!(object.wait_for_reason(READY, "Weak").message, "<redacted> is too weak");
}
