//! The garbage collector never decides, and descendants follow their ancestor.

use arm_sim::Fault;
use armature_e2e::fixtures::{resource_group, storage_account, subnet, virtual_network};
use armature_e2e::{Exporter, SkipCause};

use super::*;
use crate::conditions::READY;

#[test]
fn a_group_takes_one_delete_and_then_its_childrens_objects_go() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(&environment, resource_group("group"));
    let network = environment.apply_json(virtual_network("net", "group"));
    let leaf = environment.apply_json(subnet("leaf", "net", "10.0.0.0/24"));
    let by_id = environment.apply_json(build_app("by-id"));
    let observer = environment.apply_json(
        with_actions(build_app("observer"), &["Observe"]).with_spec(json!({"azureName": "app"})),
    );
    for object in [&leaf, &by_id, &observer] {
        assert_eq!(object.wait_until_ready()["metadata"]["ownerReferences"], Value::Null);
    }

    group.delete();
    [&group, &app, &network, &leaf].into_iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!((count_deletions(&environment), environment.sim().ids("*").len()), (1, 0));
    observer.wait_for_reason(READY, "AzureResourceNotFound");
    by_id.wait_for_reason(READY, "ResourceGroupNotFound");
}

#[test]
fn the_children_of_a_released_owner_keep_working_and_can_be_deleted_later() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(
        &environment,
        with_policy(resource_group("group"), "detach-on-delete"),
    );
    group.delete().wait_until_deleted();
    assert_eq!(group.wait_for_event("ResourceReleased")["type"], "Normal");

    app.patch(json!({"spec": {"tags": {"edited": "true"}}})).wait_until_ready();
    assert_eq!(environment.sim().field(&get_app_id("app"), "/tags/edited"), "true");
    app.delete().wait_until_deleted();
    assert_eq!(environment.sim().ids("*"), [group_id("group")]);
}

#[test]
fn children_that_are_deleted_along_with_a_kept_owner_are_kept() {
    let builder =
        TestEnvironment::builder().with_namespace("team").with_chart_value("namespacedRBAC=false");
    let environment = builder.start(&[Resolver, Reconciler]);
    let [_, app] = build_group_with_identity(
        &environment,
        with_policy(resource_group("group"), "detach-on-delete"),
    );
    environment
        .run_kubectl(&["delete", "resourcegroup/group", "userassignedidentity/app"])
        .expect_success();
    assert_eq!(app.wait_for_event("ResourceReleased")["type"], "Warning");

    let team = environment.namespace("team");
    environment.sim().seed(&group_id("shared"), json!({"location": LOCATION})).unwrap();
    let manifests = [
        with_actions(resource_group("shared"), &["Observe"]),
        identity("guest", "shared"),
        with_policy(virtual_network("net", "shared"), "detach-on-delete"),
        subnet("leaf", "net", "10.0.0.0/24"),
    ];
    let objects = manifests.map(|manifest| team.apply_json(manifest));
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    let guest_id = objects[1].get_arm_id().to_lowercase();
    team.namespace_object().delete();
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    let deletions = environment.sim().requests(Match::delete("*"));
    assert_eq!(
        Vec::from_iter(deletions.into_iter().map(|request| request.path.to_lowercase())),
        [guest_id]
    );
}

#[test]
fn an_orphan_deletion_is_recognized_even_if_no_replica_saw_it() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(&environment, resource_group("group"));
    environment.get_replica(Reconciler).stop();
    delete_with_cascade(&environment, &group, "Orphan");
    group.wait_until("the garbage collector", |group| {
        group["metadata"]["finalizers"] == json!([armature_api::names::FINALIZER])
    });
    environment.start_replica(Reconciler);
    group.wait_until_deleted();
    app.wait_until_ready();
    assert_eq!(count_deletions(&environment), 0);
    environment.wait_for_objects("apps/v1", "ControllerRevision", |markers| markers.is_empty());
}

#[test]
fn owner_references_from_an_earlier_operator_are_removed_or_ignored() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(
        &environment,
        with_actions(resource_group("group"), &["Observe", "Create"]),
    );
    let scratch = environment.apply_json(resource_group("scratch"));
    let misplaced = environment.apply_json(identity("misplaced", "group"));
    [&scratch, &misplaced].iter().for_each(|object| drop(object.wait_until_ready()));
    environment.get_replica(Reconciler).stop();
    app.patch(json!({"metadata": {"ownerReferences": build_owner_references(&group)}}));
    misplaced.patch(json!({"metadata": {"ownerReferences": build_owner_references(&scratch)}}));
    delete_with_cascade(&environment, &scratch, "Foreground");
    misplaced.wait_until("the garbage collector", |object| {
        object["metadata"]["deletionTimestamp"].is_string()
    });

    environment.start_replica(Reconciler);
    app.wait_until("no ownerReference", |app| app["metadata"]["ownerReferences"][0].is_null());
    misplaced.wait_until_deleted();
    misplaced.wait_for_event("ReleasedAfterRestore");
    assert!(
        environment.sim().exists(&get_app_id("misplaced"))
            && !environment.sim().exists(&group_id("scratch"))
    );
}

#[test]
fn a_resource_that_someone_else_has_created_again_is_not_deleted() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(&environment, resource_group("group"));
    let refreshed = environment.apply_json(identity("refreshed", "group"));
    refreshed.wait_until_ready();
    let replace = |name| {
        environment.sim().remove(&get_app_id(name));
        seed_app(&environment, name, json!({"team": "other"}));
    };
    replace("refreshed");
    refreshed.annotate(REFRESH, "1").wait_for_event("ResourceReplaced");
    refreshed.delete().wait_for_event("AdoptedResourceReleased");
    environment.sim().remove(&get_app_id("refreshed"));

    replace("app");
    assert_mentions(
        &group.delete().wait_for_reason(READY, "DeletionBlocked").message,
        &["created again", "/app"],
    );
    group.annotate(RECONCILE_POLICY, "detach-on-delete").wait_until_deleted();
    app.delete().wait_until_deleted();
    assert_eq!(count_deletions(&environment), 0);
}

#[test]
fn stale_404s_cause_no_create_and_a_real_create_cannot_overwrite() {
    let environment = start_with_group(TestEnvironment::builder());
    let (sim, app) = (environment.sim(), environment.apply_json(build_app("app")));
    app.wait_until_ready();
    assert_eq!(sim.requests(Match::put("*"))[0].if_none_match.as_deref(), Some("*"));

    let stale =
        sim.inject(Fault::error(Match::get(get_app_id("app")), 404, "ResourceNotFound", "No"));
    app.annotate(REFRESH, "1")
        .wait_until("the list", |app| app["status"].to_string().contains("still lists it"));
    stale.clear();
    assert_eq!(
        app.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
        "Created"
    );

    let no_access =
        sim.inject(Fault::error(Match::path(get_app_id("app")), 404, "SubscriptionNotFound", "No"));
    app.delete().wait_for_reason(READY, "SubscriptionNotFound");
    no_access.clear();
    app.wait_until_deleted();
    assert_eq!(list_write_methods(&environment, &get_app_id("app")), ["PUT", "DELETE"]);
}

#[test]
fn if_exists_fail_gives_no_access_to_exports_or_children() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let id = resource_id("group", "Microsoft.Storage/storageAccounts/files");
    environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
    let manifest = with_owner_id(storage_account("files", "group"), &group_id("group"))
        .with_secret_export("key1", "keys");
    let account =
        environment.apply_json(manifest.with_spec(json!({"operatorSpec": {"ifExists": "Fail"}})));
    let service =
        Manifest::new("storage.azure.com/v1api20230101", "StorageAccountsBlobService", "blobs");
    let service = environment.apply_json(service.with_spec(json!({"owner": {"name": "files"}})));
    account.wait_for_reason(READY, "AlreadyExists");
    service.wait_for_reason(READY, "WaitingForOwner");
    environment.wait_until_idle();
    assert_eq!((environment.sim().writes(), environment.secret("keys").try_get()), (0, None));
}

#[test]
fn a_create_is_undone_however_often_azure_rejects_that() {
    let environment =
        start_with_group(TestEnvironment::builder().skip_plan_verification(SkipCause::Race));
    let (sim, id) = (environment.sim(), get_app_id("app"));
    let stalled_put = sim.inject(Fault::stall(Match::put(&id)));
    let rejection = sim.inject(Fault::error(Match::delete(&id), 400, "InUse", "No"));
    let app = environment.apply_json(build_app("app"));
    wait_until("the create", || stalled_put.hits() > 0);
    app.patch(json!({"metadata": {"finalizers": null}})).delete().wait_until_deleted();
    stalled_put.clear();
    wait_until("a retry", || rejection.hits() > 1);
    rejection.clear();
    wait_until("the deletion", || !sim.exists(&id));
}

#[test]
fn an_orphan_deletion_of_a_whole_tree_keeps_it() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let objects = build_group_with_identity(&environment, resource_group("group"));
    objects.iter().for_each(|object| delete_with_cascade(&environment, object, "Orphan"));
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(count_deletions(&environment), 0);
}
