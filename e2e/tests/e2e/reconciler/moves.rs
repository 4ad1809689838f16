//! A rename or a move is not a deletion.

use armature_api::names::annotation::MOVED_TO;
use armature_e2e::Exporter;
use armature_e2e::fixtures::{resource_group, storage_account};

use super::*;
use crate::conditions::READY;

#[test]
fn a_renamed_tree_keeps_its_resources_its_origin_and_its_exports() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let build_tree = |name: &str| {
        let account = storage_account(name, name)
            .with_spec(json!({"azureName": "files"}))
            .with_secret_export("key1", "keys");
        [resource_group(name).with_spec(json!({"azureName": "group"})), account]
    };
    let old_manifests = build_tree("old");
    let old = old_manifests.clone().map(|manifest| environment.apply_json(manifest));
    old[1].wait_until_ready();
    let (secret, mark) = (environment.secret("keys").get(), environment.sim().mark());

    let list = json!({"apiVersion": "v1", "kind": "List", "items": build_tree("new").map(|manifest| manifest.0)});
    let file = environment.write_file("new.json", &list.to_string());
    let (namespace, system) = (environment.name(), environment.system_namespace().name());
    let arguments = [
        "plan",
        "-f",
        &file,
        "--prune",
        "--all",
        "--target-namespaces",
        namespace,
        "--operator-namespace",
        system,
    ];
    let plan = environment.run_armature(&arguments).expect_success();
    assert!(plan.contains("2 to move, 2 unchanged"), "{plan}");

    environment.run_kubectl(&["apply", "-f", &file]).expect_success();
    environment
        .run_kubectl(&["delete", "resourcegroup/old", "storageaccount/old"])
        .expect_success();
    let [group, account] = old_manifests.map(|old| {
        environment.object(
            old.0["apiVersion"].as_str().unwrap(),
            old.0["kind"].as_str().unwrap(),
            "new",
        )
    });
    account.wait_until_ready();
    old[1].wait_for_event("ResourceMoved");
    let exported = environment.secret("keys").wait_until("its new owner", |secret| {
        !secret["metadata"]["annotations"].to_string().contains("/old")
    });
    assert_eq!(
        (&exported["metadata"]["uid"], &exported["data"]),
        (&secret["metadata"]["uid"], &secret["data"])
    );
    assert_eq!(environment.sim().count(Match::writes("*").since(mark)), 0);

    group.delete().wait_until_deleted();
    assert_eq!(environment.sim().ids("*").len(), 0);
}

#[test]
fn a_move_needs_the_old_objects_consent_and_covers_its_subtree() {
    let environment =
        TestEnvironment::builder().with_namespace("team").start(&[Resolver, Reconciler]);
    let team = environment.namespace("team");
    let [group, app] = build_group_with_identity(&environment, resource_group("group"));

    // Without the annotation, another namespace neither gets the resource nor delays its deletion.
    let contested = environment.apply_json(build_app("contested"));
    contested.wait_until_ready();
    let rival = team.apply_json(with_actions(build_app("contested"), &["Observe", "Update"]));
    rival.wait_for_reason(READY, "AlreadyManaged");
    contested.delete().wait_until_deleted();
    assert_eq!(count_deletions(&environment), 1);
    rival.delete().wait_until_deleted();

    let mark = environment.sim().mark();
    group.annotate(MOVED_TO, "no slash").delete();
    assert_mentions(&group.wait_for_reason(READY, "DeletionBlocked").message, &["NAMESPACE/NAME"]);
    group.annotate(MOVED_TO, &format!("{}/group", team.name()));
    let new_group = team.apply_json(resource_group("group"));
    group.wait_until_deleted();
    assert_mentions(&app.delete().wait_for_reason(READY, "DeletionBlocked").message, &[MOVED_TO]);
    team.apply_json(identity("app", "group")).wait_until_ready();
    app.wait_until_deleted();
    assert_eq!(environment.sim().count(Match::writes("*").since(mark)), 0);

    new_group.delete().wait_until_deleted();
    assert_eq!(environment.sim().ids("*").len(), 0);
}
