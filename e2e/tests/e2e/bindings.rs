//! AnnotationBindings: keys on objects that something else owns.

use std::net::TcpListener;

use armature_e2e::fixtures::{self, Manifest};
use armature_e2e::{ObjectHandle, Reconciler, Resolver, Syncer, TestEnvironment};
use serde_json::{Value, json};

const CLIENT_ID: &str = "azure.workload.identity/client-id";

/// A binding on the ServiceAccount `app`.
fn build_binding(name: &str, annotations: Value) -> Manifest {
    let target = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "app"});
    Manifest::new("armature.dev/v1", "AnnotationBinding", name)
        .with_spec(json!({"target": target, "annotations": annotations}))
}

fn build_account(name: &str) -> Manifest {
    Manifest::new("v1", "ServiceAccount", name)
}

fn get_client_id(identity: &str) -> Value {
    json!({"fromResource": {
        "group": "managedidentity.azure.com", "kind": "UserAssignedIdentity",
        "name": identity, "fieldPath": "status.clientId",
    }})
}

fn get_annotations(target: &ObjectHandle) -> Value {
    target.get()["metadata"]["annotations"].take()
}

#[track_caller]
fn wait_for_annotation(target: &ObjectHandle, key: &str, value: impl Into<Value>) {
    let value = value.into();
    target.wait_until(&format!("{key}: {value}"), |object| {
        object["metadata"]["annotations"][key] == value
    });
}

#[test]
fn crossplane_runtime_681_a_client_id_is_set_on_helms_service_account_and_survives_upgrades() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Syncer]);
    let bound =
        environment.apply_json(build_binding("id", json!({CLIENT_ID: get_client_id("app")})));
    bound.wait_for_reason("Ready", "TargetNotFound");
    environment.apply_json(fixtures::resource_group("group"));
    let identity = environment.apply_json(fixtures::identity("app", "group")).wait_until_ready();
    let client_id = identity["status"]["clientId"].as_str().unwrap();
    let target = environment.object("v1", "ServiceAccount", "app");
    assert_eq!(target.try_get(), None);

    let chart =
        environment.write_file("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    let chart = chart.trim_end_matches("Chart.yaml");
    environment.write_file(
        "chart/templates/account.yaml",
        "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: app\n  annotations:\n    \
         release: r{{ .Release.Revision }}\n",
    );
    environment.run_helm(&["install", "app", chart]).expect_success();
    bound.wait_until_ready();
    assert_eq!(get_annotations(&target)[CLIENT_ID], client_id);

    let writes = environment.record_api_writes(|| {
        for (mode, release) in [("--server-side=true", "r2"), ("--server-side=false", "r3")] {
            environment.run_helm(&["upgrade", "app", chart, mode]).expect_success();
            let now = get_annotations(&target);
            assert_eq!((&now[CLIENT_ID], &now["release"]), (&json!(client_id), &json!(release)));
        }
        environment.wait_until_idle();
    });
    assert!(writes.iter().all(|write| write.account != Syncer.name()), "{writes:?}");

    bound.delete().wait_until_deleted();
    let left = get_annotations(&target);
    assert_eq!((&left[CLIENT_ID], &left["release"]), (&Value::Null, &json!("r3")));
}

#[test]
fn a_binding_follows_its_sources_repairs_edits_and_removes_only_its_own() {
    let environment = TestEnvironment::new(&[Syncer]);
    let target = environment.apply_json(build_account("app").with_annotation("theirs", "x"));
    let settings = environment.apply_json(fixtures::config_map("settings", &[("region", "west")]));
    let from_config = json!({"fromConfig": {"name": "settings", "key": "region"}});
    let manifest = build_binding(
        "b",
        json!({"team": {"value": "pay"}, "region": from_config, "theirs": {"value": "x"}}),
    );
    let bound =
        environment.apply_json(manifest.with_spec(json!({"labels": {"region": from_config}})));
    bound.wait_until_ready();
    assert_eq!(get_annotations(&target), json!({"team": "pay", "region": "west", "theirs": "x"}));

    settings.patch(json!({"data": {"region": "east"}}));
    target.wait_until("the label", |object| object["metadata"]["labels"]["region"] == "east");
    target.patch(json!({"metadata": {"annotations": {"team": "edited", "region": null}}}));
    wait_for_annotation(&target, "team", "pay");
    settings.delete();
    bound.wait_for_reason("Ready", "ConfigMapNotFound");
    assert_eq!(get_annotations(&target)["region"], "east");
    assert_eq!(
        environment.record_api_writes(|| environment.restart_replica(Syncer).wait_until_idle()),
        []
    );

    bound
        .patch(json!({"spec": {"annotations": {"region": null}, "labels": null}}))
        .wait_until_ready();
    assert_eq!(get_annotations(&target), json!({"team": "pay", "theirs": "x"}));
    let other = environment.apply_json(build_account("other"));
    bound.patch(json!({"spec": {"target": {"name": "other"}}})).wait_until_ready();
    assert_eq!(get_annotations(&target), json!({"theirs": "x"}));
    assert_eq!(get_annotations(&other)["team"], "pay");
    bound.delete().wait_until_deleted();
    assert_eq!(get_annotations(&other), Value::Null);
}

#[test]
fn a_workload_keeps_its_spec_when_a_binding_is_created_and_deleted() {
    let environment = TestEnvironment::new(&[Syncer]);
    let target = environment.apply_yaml(
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: app, labels: {theirs: x}}
        spec:
          replicas: 0
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {containers: [{name: app, image: app}]}
        ",
    );
    let before = target.get();
    let bound = environment.apply_json(build_binding("b", json!({})).with_spec(json!({
        "target": {"apiVersion": "apps/v1", "kind": "Deployment"},
        "labels": {"team": {"value": "pay"}},
    })));
    bound.wait_until_ready();
    assert_eq!(target.get()["metadata"]["labels"], json!({"team": "pay", "theirs": "x"}));
    bound.delete().wait_until_deleted();
    let after = target.get();
    assert_eq!(
        (&after["spec"], &after["metadata"]["labels"]),
        (&before["spec"], &json!({"theirs": "x"}))
    );
}

#[test]
fn an_azure_field_is_read_while_ready_and_kept_while_not() {
    let environment = TestEnvironment::new(&[Syncer]);
    let target = environment.apply_json(build_account("app"));
    let bound =
        environment.apply_json(build_binding("id", json!({CLIENT_ID: get_client_id("app")})));
    bound.wait_for_reason("Ready", "ReferenceNotFound");
    let identity = environment.apply_json(fixtures::identity("app", "group"));
    let report = |client_id: &str, ready: &str| {
        let ready =
            json!({"type": "Ready", "status": ready, "reason": "Any", "observedGeneration": 1});
        identity.patch_status(json!({"clientId": client_id, "conditions": [ready]}));
    };
    report("first", "True");
    bound.wait_until_ready();
    report("second", "False");
    bound.wait_for_reason("Ready", "SourceNotReady");
    assert_eq!(get_annotations(&target)[CLIENT_ID], "first");
    report("second", "True");
    wait_for_annotation(&target, CLIENT_ID, "second");
}

#[test]
fn a_key_that_another_holds_is_a_conflict_unless_the_binding_takes_it() {
    let environment = TestEnvironment::new(&[Syncer]);
    let target = environment.apply_json(build_account("app").with_annotation("team", "manifest"));
    let first = environment.apply_json(build_binding("first", json!({"team": {"value": "one"}})));
    assert!(first.wait_for_reason("Ready", "Conflict").message.contains("e2e holds it"));
    assert_eq!(get_annotations(&target)["team"], "manifest");
    first.patch(json!({"spec": {"onConflict": "Take"}})).wait_until_ready();

    let second = environment.apply_json(build_binding("second", json!({"team": {"value": "two"}})));
    assert!(
        second.wait_for_reason("Ready", "Conflict").message.contains("annotationbinding/first")
    );
    assert_eq!(get_annotations(&target)["team"], "one");
    second.patch(json!({"spec": {"onConflict": "Take"}})).wait_until_ready();
    first.wait_for_reason("Ready", "Conflict");
    assert_eq!(get_annotations(&target)["team"], "two");
    second.delete().wait_until_deleted();
    first.wait_until_ready();
    assert_eq!(get_annotations(&target)["team"], "one");
}

/// Runs `concurrent_change` while the API server delays a binding's finalizer patch, which comes
/// between the read of its target and the write. `start` triggers that reconcile.
fn run_between_read_and_write(
    environment: &TestEnvironment,
    start: impl FnOnce(),
    concurrent_change: impl FnOnce(),
) {
    // A webhook that never answers holds the request until it hangs up.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let webhook = |group, resource, policy, condition| {
        json!({
            "name": format!("{resource}.e2e.armature.dev"),
            "clientConfig": {"url": format!("https://{}", listener.local_addr().unwrap())},
            "rules": [{"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": ["UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": environment.name()}},
            "matchConditions": [{"name": "when", "expression": condition}],
            "failurePolicy": policy, "timeoutSeconds": 30,
            "sideEffects": "None", "admissionReviewVersions": ["v1"],
        })
    };
    // The second cannot be evaluated, so its rejection shows that the first is in effect.
    let webhooks = [
        webhook("armature.dev", "annotationbindings", "Ignore", "true"),
        webhook("", "configmaps", "Fail", "object.absent == 1"),
    ];
    let probe = environment.apply_json(fixtures::config_map("probe", &[]));
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    let kube = environment.control_plane().client();
    kube.post(path, &json!({"metadata": {"name": environment.name()}, "webhooks": webhooks}))
        .unwrap();
    armature_e2e::wait_until("the webhook", || probe.try_patch(json!({})).is_err());

    start();
    let mut held = None;
    armature_e2e::wait_until("the finalizer's patch", || {
        held = listener.accept().ok();
        held.is_some()
    });
    concurrent_change();
    kube.delete(&format!("{path}/{}", environment.name())).unwrap();
    drop((listener, held));
}

#[test]
fn a_target_that_is_deleted_between_the_read_and_the_write_is_not_created() {
    let environment = TestEnvironment::new(&[Syncer]);
    let bound = environment.apply_json(build_binding("b", json!({"team": {"value": "pay"}})));
    bound.wait_for_reason("Ready", "TargetNotFound");
    let target = environment.object("v1", "ServiceAccount", "app");
    run_between_read_and_write(
        &environment,
        || _ = environment.apply_json(build_account("app")),
        || target.delete().wait_until_deleted(),
    );

    let mut answers = Vec::new();
    armature_e2e::wait_until("the write", || {
        let writes = environment
            .list_api_writes()
            .into_iter()
            .filter(|write| write.resource == "serviceaccounts");
        answers = writes.map(|write| write.status_code).collect();
        !answers.is_empty()
    });
    environment.wait_until_idle();
    bound.wait_for_reason("Ready", "TargetNotFound");
    assert_eq!((answers, target.try_get()), (vec![409], None));
}

#[test]
fn a_binding_cannot_use_the_syncers_permissions() {
    let environment = TestEnvironment::new(&[Syncer]);
    let secret = environment.apply_json(fixtures::secret(
        "app",
        &[("key", &environment.track_secret("a-marker-value"))],
    ));
    let target = environment.apply_json(build_account("app"));
    let plain = || json!({"team": {"value": "pay"}});
    let from_secret =
        json!({"group": "core", "kind": "Secret", "name": "app", "fieldPath": "data.key"});
    let azure = json!({"apiVersion": "resources.azure.com/v1api20200601", "kind": "ResourceGroup"});
    for (manifest, reason) in [
        (
            build_binding("a", plain()).with_spec(json!({"target": {"kind": "Secret"}})),
            "TargetNotAllowed",
        ),
        (build_binding("b", plain()).with_spec(json!({"target": azure})), "TargetNotAllowed"),
        (
            build_binding("c", json!({"armature.dev/config-record": {"value": "{}"}})),
            "KeyNotAllowed",
        ),
        (build_binding("d", json!({"stolen": {"fromResource": from_secret}})), "InvalidSpec"),
        (
            build_binding("e", plain()).with_spec(json!({"managementPolicies": ["Observe"]})),
            "UpdateNotAllowed",
        ),
        (
            build_binding("f", plain()).with_spec(json!({"managementPolicies": []})),
            "ReconcilePaused",
        ),
    ] {
        environment.apply_json(manifest).wait_for_reason("Ready", reason);
    }
    let from_secret =
        build_binding("g", json!({"stolen": {"fromSecret": {"name": "app", "key": "key"}}}));
    assert!(environment.try_apply(from_secret).unwrap_err().message.contains("fromSecret"));
    assert_eq!((get_annotations(&secret), get_annotations(&target)), (Value::Null, Value::Null));
}
