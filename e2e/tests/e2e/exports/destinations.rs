//! Destinations that are shared, taken, or in another namespace.

use super::*;

/// An identity that exports its client id to `key` of the ConfigMap `ids`.
fn build_sharing_identity(name: &str, key: &str) -> Manifest {
    let exports = json!({"configMaps": {"clientId": {"name": "ids", "key": key}}});
    identity(name).with_spec(json!({"operatorSpec": exports}))
}

#[test]
fn resources_share_a_destination_key_by_key() {
    let environment = start_environment(TestEnvironment::builder());
    let [a, b] =
        ["app-a", "app-b"].map(|name| environment.apply_json(build_sharing_identity(name, name)));
    let ids = environment.config_map("ids");
    for app in [&a, &b] {
        assert_eq!(app.wait_until_ready()["status"]["clientId"], ids.wait_for_key(&app.name));
    }
    let before = ids.get();
    let competitor = environment.apply_json(build_sharing_identity("rival", "app-a"));
    assert_eq!(
        wait_for_failure_reason(&competitor, "key \"app-a\" belongs to UserAssignedIdentity"),
        CANNOT_WRITE
    );
    assert_eq!(ids.get(), before);

    a.delete().wait_until_deleted();
    assert_eq!(competitor.wait_until_ready()["status"]["clientId"], ids.wait_for_key("app-a"));
    competitor.delete().wait_until_deleted();
    ids.wait_until("the other's key alone", |ids| list_keys(ids) == ["app-b"]);
    b.delete().wait_until_deleted();
    ids.wait_until_deleted();
}

#[test]
fn only_an_export_or_asos_own_is_written_to() {
    let environment = start_environment(TestEnvironment::builder());
    let external = environment.apply_json(fixtures::config_map("ids", &[("theirs", "1")]));
    let before = external.get();
    let app = environment.apply_json(build_sharing_identity("app", "id"));
    assert_eq!(wait_for_failure_reason(&app, "is not an export"), CANNOT_WRITE);
    assert_eq!(external.get(), before);

    let owner = json!({
        "apiVersion": "managedidentity.azure.com/v1api20230131storage", "kind": "UserAssignedIdentity",
        "name": "app", "uid": app.get()["metadata"]["uid"],
    });
    external.patch(json!({"metadata": {"ownerReferences": [owner]}}));
    app.wait_until_ready();
    assert_eq!(list_keys(&external.get()), ["id"]);

    let exports = json!({"configMaps": {"clientId": {"labels": {"bad": "no spaces allowed"}}}});
    app.patch(json!({"spec": {"operatorSpec": exports}}));
    assert_eq!(wait_for_failure_reason(&app, "metadata.labels"), CANNOT_WRITE);
}

#[test]
fn another_namespace_receives_exports_only_by_its_grant() {
    let environment = start_environment(TestEnvironment::builder().with_namespace("team"));
    let team = environment.namespace("team");
    let to = |name: &str| json!({"secrets": {"key1": {"namespace": team.name(), "name": name, "key": "key1"}}});
    let grant = Manifest::new("armature.dev/v1", "ReferenceGrant", "platform").with_spec(json!({
        "from": [{"group": "storage.azure.com", "kind": "StorageAccount", "namespace": environment.name()}],
        "to": [{"group": "", "kind": "Secret", "name": "keys"}, {"group": "", "kind": "Secret", "name": "moved"}],
    }));
    let files = environment
        .apply_json(build_account("files").with_spec(json!({"operatorSpec": to("keys")})));
    assert_eq!(wait_for_failure_reason(&files, "no ReferenceGrant"), "ReferenceNotGranted");
    assert!(environment.list_audit_events().iter().all(|call| call.name != "keys"));
    assert_eq!(count_fetches(&environment), 0);

    let granted = team.apply_json(grant.clone());
    files.wait_until_ready();
    let written = team.secret("keys").get();
    assert_eq!(team.secret("keys").wait_for_key("key1"), read_first_key(&environment, "files"));
    assert_eq!(written["metadata"]["ownerReferences"], Value::Null);

    granted.delete();
    wait_for_failure_reason(&files, "no ReferenceGrant");
    team.secret("keys").wait_until_deleted();
    assert!(environment.sim().exists(&get_account_id("files")));

    team.apply_json(grant);
    files.patch(json!({"spec": {"operatorSpec": to("moved")}})).wait_until_ready();
    assert_eq!(team.secret("keys").try_get(), None);
    assert_eq!(team.secret("moved").wait_for_key("key1"), read_first_key(&environment, "files"));
    // The name is invalid, and must not be looked up when the object is deleted either.
    let malformed = json!({"key2": {"namespace": team.name(), "name": "a?b", "key": "key2"}});
    files.patch(json!({"spec": {"operatorSpec": {"secrets": malformed}}}));
    wait_for_failure_reason(&files, "is not a name");
    files.delete().wait_until_deleted();
    assert!(
        environment
            .list_audit_events()
            .iter()
            .all(|call| !["a", "a?b"].contains(&call.name.as_str()))
    );
    assert_eq!(team.secret("moved").try_get(), None);
}

#[test]
fn a_restore_under_new_uids_continues_with_the_same_destination() {
    let environment = start_environment(TestEnvironment::builder());
    let apply = |name: &str| {
        let detach = ("serviceoperator.azure.com/reconcile-policy", "detach-on-delete");
        environment
            .apply_json(build_sharing_identity(name, name).with_annotation(detach.0, detach.1))
    };
    let apps = ["app-a", "app-b"].map(apply);
    apps.iter().for_each(|app| drop(app.wait_until_ready()));
    let ids = environment.config_map("ids");
    let backup = ids.get();
    environment.get_replica(Exporter).stop();
    apps.iter().for_each(|app| app.delete().wait_until_deleted());
    ids.wait_until_deleted();

    // As a backup tool brings them back: without status, UIDs or ownerReferences.
    let Value::Object(mut metadata) = backup["metadata"].clone() else { panic!("no metadata") };
    metadata.retain(|field, _| ["name", "labels", "annotations"].contains(&field.as_str()));
    let restored = fixtures::config_map("ids", &[]);
    environment
        .apply_json(restored.with_patch(json!({"metadata": metadata, "data": backup["data"]})));
    let apps = ["app-a", "app-b"].map(apply);
    environment.start_replica(Exporter);
    let uids = apps.map(|app| app.wait_until_ready()["metadata"]["uid"].take());
    let now = ids.get();
    assert_eq!(now["data"], backup["data"]);
    let owners = now["metadata"]["ownerReferences"].as_array().unwrap();
    assert!(uids.iter().all(|uid| owners.iter().any(|owner| owner["uid"] == *uid)), "{owners:?}");
    assert!(environment.list_api_writes_by(Exporter).iter().all(|call| call.verb != "delete"));
}

#[test]
fn an_immutable_destination_is_named_by_the_deletion_that_it_blocks() {
    let environment = start_environment(TestEnvironment::builder().with_namespace("team"));
    let team = environment.namespace("team");
    team.apply_json(Manifest::new("armature.dev/v1", "ReferenceGrant", "platform").with_spec(
        json!({
            "from": [{"group": "*", "kind": "*", "namespace": environment.name()}],
            "to": [{"group": "", "kind": "Secret", "name": "keys"}],
        }),
    ));
    let [first, second] = ["first", "second"].map(|name| {
        let secrets = json!({"key1": {"namespace": team.name(), "name": "keys", "key": name}});
        environment.apply_json(
            build_account(name).with_spec(json!({"operatorSpec": {"secrets": secrets}})),
        )
    });
    [&first, &second].iter().for_each(|account| drop(account.wait_until_ready()));
    team.secret("keys").patch(json!({"immutable": true}));
    environment.control_plane().client().delete(&first.path()).unwrap();
    let ready = first.wait_for_reason("Ready", "FailedWritingAdditionalKubernetesObjects");
    assert!(ready.message.contains("immutable"), "{}", ready.message);
    team.secret("keys").delete();
    first.wait_until_deleted();
    team.secret("keys").wait_for_key("second");
}

#[test]
fn a_foreground_deletion_removes_its_keys_from_a_shared_destination() {
    let environment = start_environment(TestEnvironment::builder());
    let [first, second] = ["first", "second"].map(|name| {
        let secrets = json!({"key1": {"name": "keys", "key": name}});
        environment.apply_json(
            build_account(name).with_spec(json!({"operatorSpec": {"secrets": secrets}})),
        )
    });
    [&first, &second].iter().for_each(|account| drop(account.wait_until_ready()));
    let hold = environment.sim().hold(arm_sim::Match::delete(get_account_id("first")));
    let options = json!({"propagationPolicy": "Foreground"});
    environment.control_plane().client().delete_with_options(&first.path(), &options).unwrap();
    let secret = environment
        .secret("keys")
        .wait_until("the key to go", |secret| secret["data"]["first"].is_null());
    assert!(secret["data"]["second"].is_string());
    hold.release();
}
