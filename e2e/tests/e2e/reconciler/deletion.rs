//! By default only what we created is deleted, and nothing is deleted by side effect.

use crate::conditions::READY;
use arm_sim::Fault;
use armature_api::names::annotation::{DELETE_CONTENTS, REFRESH};
use armature_e2e::block_on;
use armature_e2e::fixtures::{resource_group, storage_account, subnet, virtual_network};

use super::*;

/// The object as a backup holds it: without status or UID.
fn build_backup(object: &ObjectHandle) -> Value {
    let mut backup = object.get();
    json_patch::merge(
        &mut backup,
        &json!({"status": null, "metadata": {"uid": null, "resourceVersion": null, "managedFields": null, "creationTimestamp": null}}),
    );
    backup
}

/// Removes an object without its finalizers, as the loss of a cluster would.
fn force_remove(object: &ObjectHandle) {
    object.patch(json!({"metadata": {"finalizers": null}})).delete().wait_until_deleted();
}

#[test]
fn an_adopted_resource_is_released_unless_deletion_was_asked_for() {
    let environment = start_with_group(TestEnvironment::builder());
    let manifests = [
        build_app("silent"),
        with_policy(build_app("managed"), "manage"),
        with_actions(build_app("named"), &["Observe", "Delete"]),
    ];
    let objects = manifests.map(|manifest| {
        seed_app(&environment, manifest.0["metadata"]["name"].as_str().unwrap(), json!({}));
        environment.apply_json(manifest)
    });
    for object in &objects {
        object.wait_until_ready();
        object.delete().wait_until_deleted();
    }
    assert_eq!(
        ["silent", "managed", "named"].map(|name| environment.sim().exists(&get_app_id(name))),
        [true, false, false]
    );
    assert_eq!(objects[0].wait_for_event("AdoptedResourceReleased")["type"], "Warning");
}

#[test]
fn deleting_a_crd_deletes_nothing_in_azure_until_the_user_says_so() {
    let environment = TestEnvironment::builder()
        .with_cluster_wide_watch()
        .skip_plan_verification(armature_e2e::SkipCause::InjectedFault)
        .start(&[Resolver, Reconciler]);
    let [kept, deleted_group] =
        ["kept", "doomed"].map(|name| environment.apply_json(resource_group(name)));

    let parent = environment.apply_json(with_policy(resource_group("group"), "detach-on-delete"));
    let child = environment.apply_json(identity("app", "group"));
    [&kept, &deleted_group, &child].iter().for_each(|object| _ = object.wait_until_ready());

    environment
        .run_kubectl(&["delete", "crd", "resourcegroups.resources.azure.com", "--wait=false"])
        .expect_success();
    parent.wait_until_deleted();
    for object in [&kept, &deleted_group] {
        assert_mentions(
            &object.wait_for_reason(READY, "DeletionBlocked").message,
            &["CRD", DELETE_CONTENTS],
        );
    }
    assert_eq!(environment.sim().count(Match::delete("*")), 0);

    deleted_group.annotate(DELETE_CONTENTS, "true").wait_until_deleted();
    kept.annotate(RECONCILE_POLICY, "detach-on-delete").wait_until_deleted();
    child.wait_until_ready();
    environment.get_replica(Reconciler).wait_for_log_line("its CRD has gone");
    let ids = [group_id("kept"), get_app_id("app"), group_id("doomed")];
    assert_eq!(ids.map(|id| environment.sim().exists(&id)), [true, true, false]);
}

#[test]
fn a_404_for_a_retired_api_version_does_not_mean_the_resource_is_missing() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    let retired =
        Fault::error(Match::path(get_app_id("app")), 404, "InvalidResourceType", "Retired");
    let fault = environment.sim().inject(retired);
    object.annotate(REFRESH, "1").wait_for_reason(READY, "InvalidResourceType");
    object.delete().wait_until("its deletion to be held up", |stored| {
        stored["status"]["conditions"].as_array().unwrap().iter().any(|condition| {
            condition["reason"] == "InvalidResourceType" && condition["observedGeneration"] == 2
        })
    });
    fault.clear();
    object.wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn a_create_is_undone_if_its_object_is_removed_in_spite_of_the_finalizer() {
    let environment = start_with_group(
        TestEnvironment::builder().skip_plan_verification(armature_e2e::SkipCause::Race),
    );
    let (sim, reconciler) = (environment.sim(), environment.get_replica(Reconciler));
    for (name, policy, deletes) in [("kept", "detach-on-delete", 0), ("app", "manage", 1)] {
        let stalled_put = sim.inject(Fault::stall(Match::put(get_app_id(name))));
        let object = environment.apply_json(with_policy(build_app(name), policy));
        wait_until("the create", || stalled_put.hits() > 0);
        force_remove(&object);
        stalled_put.clear();
        reconciler.wait_until_idle();
        assert_eq!(sim.count(Match::delete(get_app_id(name))), deletes);
        assert_eq!(sim.exists(&get_app_id(name)), deletes == 0);
    }
}

#[test]
fn an_adopted_grant_of_access_is_deleted() {
    let environment = start_with_group(TestEnvironment::builder());
    let id = format!("{}/federatedIdentityCredentials/trust", get_app_id("app"));
    let trust = json!({"issuer": "https://issuer.invalid", "subject": "s", "audiences": ["a"]});
    environment.sim().seed(&id, json!({"properties": trust})).unwrap();
    let manifest = Manifest::new(
        "managedidentity.azure.com/v1api20230131",
        "FederatedIdentityCredential",
        "trust",
    )
    .with_spec(trust);
    let object = environment.apply_json(with_owner_id(manifest, &get_app_id("app")));
    object.wait_until_ready();
    object.delete().wait_until_deleted();
    assert_eq!(list_write_methods(&environment, &id), ["DELETE"]);
}

#[test]
fn a_group_is_not_deleted_over_unmanaged_or_protected_contents() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let group = environment.apply_json(resource_group("group"));
    let kept = environment.apply_json(with_policy(identity("kept", "group"), "detach-on-delete"));
    environment.apply_json(identity("ours", "group")).wait_until_ready();
    kept.wait_until_ready();
    seed_app(&environment, "stray", json!({}));
    environment
        .sim()
        .seed(&get_app_id("helper"), json!({"location": LOCATION, "managedBy": get_app_id("ours")}))
        .unwrap();

    let message = group.delete().wait_for_reason(READY, "DeletionBlocked").message;
    let (protected, unmanaged) = message.split_once("no object manages").unwrap();
    assert_mentions(protected, &["policy protects", "/kept"]);
    assert_mentions(unmanaged, &["/stray", "/helper", DELETE_CONTENTS]);
    assert!(!message.contains("/ours"), "{message}");
    assert_eq!(environment.sim().count(Match::delete("*")), 0);

    environment.sim().remove(&get_app_id("stray"));
    environment.sim().remove(&get_app_id("helper"));
    kept.annotate(RECONCILE_POLICY, "manage");
    group.wait_until_deleted();
    assert!(!environment.sim().exists(&group_id("group")));
}

#[test]
fn a_parent_is_not_deleted_over_a_protected_child_whose_object_is_deleted() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let group = environment.apply_json(resource_group("group"));
    let network = environment.apply_json(virtual_network("net", "group"));
    let child = environment
        .apply_json(with_policy(subnet("kept", "net", "10.0.0.0/24"), "detach-on-delete"));
    child.wait_until_ready();
    child.delete().wait_until_deleted();
    environment.restart_replica(Reconciler);
    for parent in [&network, &group] {
        assert_mentions(
            &parent.delete().wait_for_reason(READY, "DeletionBlocked").message,
            &["/subnets/kept"],
        );
    }
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
    environment.namespace_object().annotate(DELETE_CONTENTS, "true");
    network.wait_until_deleted();
    group.wait_until_deleted();
    assert!(!environment.sim().exists(&group_id("group")));
}

#[test]
fn a_protective_default_survives_the_deletion_of_a_namespace() {
    let builder = TestEnvironment::builder()
        .with_env("DEFAULT_RECONCILE_POLICY", "detach-on-delete")
        .with_namespace("team")
        .with_chart_value("namespacedRBAC=false");
    let environment = builder.start(&[Resolver, Reconciler]);
    let team = environment.namespace("team");
    let objects = [
        team.apply_json(resource_group("group")),
        team.apply_json(identity("one", "group")),
        team.apply_json(identity("two", "group")),
    ];
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    objects[1].delete().wait_until_deleted();
    team.namespace_object().delete();
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
}

#[test]
fn a_kind_that_azure_cannot_delete_is_released_and_does_not_block_its_parent() {
    let environment = start_with_group(TestEnvironment::builder());
    let account = environment
        .apply_json(with_owner_id(storage_account("store", "group"), &group_id("group")));
    let service = |kind| {
        environment.apply_json(
            Manifest::new("storage.azure.com/v1api20230101", kind, "service")
                .with_spec(json!({"owner": {"name": "store"}})),
        )
    };
    let (blobs, queues) =
        (service("StorageAccountsBlobService"), service("StorageAccountsQueueService"));
    blobs.wait_until_ready();
    queues.wait_until_ready();
    blobs.delete().wait_until_deleted();
    blobs.wait_for_event("DeletionNotSupportedInAzure");
    let id = account.get_arm_id();
    account.delete().wait_until_deleted();
    assert_eq!(
        environment
            .sim()
            .requests(Match::delete("*"))
            .into_iter()
            .map(|request| request.path)
            .collect::<Vec<_>>(),
        [id]
    );
}

#[test]
fn deleting_during_a_create_waits_for_it_and_leaves_no_orphan() {
    let environment = start_with_group(TestEnvironment::builder());
    let hold = environment.sim().hold(Match::put(get_app_id("app")));
    let object = environment.apply_json(build_app("app"));
    block_on(hold.started()).unwrap();
    object.delete().wait_for_reason("Synced", "Reconciling");
    assert_eq!(list_write_methods(&environment, &get_app_id("app")), ["PUT"]);
    hold.release();
    object.wait_until_deleted();
    assert_eq!(
        (
            list_write_methods(&environment, &get_app_id("app")).len(),
            environment.sim().exists(&get_app_id("app"))
        ),
        (2, false)
    );
}

#[test]
fn a_new_resource_is_deleted_even_while_reads_still_miss_it() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().quirk(&get_app_id("app"), arm_sim::Quirk::StaleReads(5));
    let hold = environment.sim().hold(Match::put(get_app_id("app")));
    let object = environment.apply_json(build_app("app"));
    block_on(hold.started()).unwrap();
    object.delete().wait_for_reason("Synced", "Reconciling");
    hold.release();
    object.wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn an_object_whose_create_was_forbidden_is_removed_and_deletes_nothing() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().inject(Fault::error(
        Match::writes("*"),
        403,
        "AuthorizationFailed",
        "No role",
    ));
    let object = environment.apply_json(build_app("app"));
    object.wait_for_reason(READY, "AuthorizationFailed");
    environment.get_replica(Reconciler).stop();
    seed_app(&environment, "app", json!({"made": "by someone else"}));
    object.delete();
    environment.start_replica(Reconciler);
    object.wait_until_deleted();
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
}

#[test]
fn deletion_needs_neither_the_resolver_nor_the_owner() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    environment.apply_json(resource_group("group"));
    let object = environment.apply_json(identity("app", "group"));
    object.wait_until_ready();
    environment.get_replica(Resolver).stop();
    object.patch(json!({"spec": {"owner": {"name": "missing"}}})).delete().wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn the_record_of_creation_survives_a_replace_and_a_backup_but_not_a_copy() {
    let environment = start_with_group(TestEnvironment::builder());
    let [replaced, restored, copied] = ["replaced", "restored", "copied"]
        .map(|name| environment.apply_json(build_app(name).with_spec(json!({"azureName": name}))));
    [&replaced, &restored, &copied].iter().for_each(|object| drop(object.wait_until_ready()));
    environment.get_replica(Reconciler).stop();
    environment
        .run_kubectl_with_manifests(
            &["replace"],
            &build_app("replaced").with_spec(json!({"azureName": "replaced"})).0.to_string(),
        )
        .expect_success();
    let (restore, mut copy) = (build_backup(&restored), build_backup(&copied));
    copy["metadata"]["name"] = json!("copy");
    force_remove(&restored);
    force_remove(&copied);

    let objects = [replaced, environment.apply_json(restore), environment.apply_json(copy)];
    environment.start_replica(Reconciler);
    for object in objects {
        object.wait_until("its finalizer", |object| object["metadata"]["finalizers"].is_array());
        object.wait_until_ready();
        object.delete().wait_until_deleted();
    }
    assert_eq!(
        ["replaced", "restored", "copied"].map(|name| environment.sim().exists(&get_app_id(name))),
        [false, false, true]
    );
    assert_eq!(environment.sim().count(Match::put("*")), 3);
}

#[test]
fn garbage_collection_after_a_restore_releases_and_never_deletes() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let group = environment.apply_json(resource_group("group"));
    let children = ["early", "late"].map(|name| environment.apply_json(identity(name, "group")));
    children.iter().for_each(|child| drop(child.wait_until_ready()));
    let build_child_backup = |child| {
        let mut backup = build_backup(child);
        backup["metadata"]["ownerReferences"] = build_owner_references(&group);
        backup
    };
    let (group_backup, [early, late]) =
        (build_backup(&group), children.each_ref().map(build_child_backup));
    environment.get_replica(Resolver).stop();
    environment.get_replica(Reconciler).stop();
    children.iter().chain([&group]).for_each(force_remove);
    // One is restored before its owner and one after. Each names a stale UID, so it is
    // garbage-collected.
    let collect = |backup: Value| {
        let child = environment.apply_json(backup);
        let _ = environment.control_plane().client().delete(&child.path());
        let reconciler = environment.start_replica(Reconciler);
        child.wait_until_deleted();
        reconciler.stop();
    };
    collect(early);
    environment.apply_json(group_backup);
    collect(late);
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
}

#[test]
fn a_released_resource_blocks_its_group_even_if_a_managed_resource_manages_it() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let group = environment.apply_json(resource_group("group"));
    let disk = environment.apply_json(with_policy(identity("disk", "group"), "detach-on-delete"));
    environment.apply_json(identity("machine", "group")).wait_until_ready();
    disk.wait_until_ready();
    environment
        .sim()
        .edit(&get_app_id("disk"), json!({"managedBy": get_app_id("machine")}))
        .unwrap();
    disk.delete().wait_until_deleted();
    assert_mentions(&group.delete().wait_for_reason(READY, "DeletionBlocked").message, &["/disk"]);
}

#[test]
fn what_appears_after_a_failed_create_is_adopted_and_after_an_unanswered_one_is_owned() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().configure(|settings| settings.style = Some(arm_sim::Style::Location));
    let failing = environment.sim().hold(Match::put(get_app_id("failed")));
    let stalled = environment.sim().inject(Fault::stall(Match::put(get_app_id("unanswered"))));
    let [failed, unanswered] =
        ["failed", "unanswered"].map(|name| environment.apply_json(build_app(name)));
    block_on(failing.started()).unwrap();
    environment.sim().inject(Fault::error(
        Match::put(get_app_id("failed")),
        400,
        "InvalidParameter",
        "No",
    ));
    failing.fail("InvalidParameter", "Not like this");
    let origin =
        |object: &Value| object["status"]["armature"]["applied"]["claim"]["origin"].clone();
    failed.wait_until("the intent to be withdrawn", |failed| origin(failed) == "Unmanaged");
    block_on(stalled.wait_for_hits(1)).unwrap();
    environment.get_replica(Reconciler).kill();

    seed_app(&environment, "failed", json!({"made": "by someone else"}));
    failed.delete();
    unanswered.delete();
    // The successor would wait for the Lease of the one that was killed.
    environment
        .system_namespace()
        .object("coordination.k8s.io/v1", "Lease", "armature-arm-reconciler")
        .delete();
    environment.start_replica(Reconciler);
    assert_mentions(&unanswered.wait_for_reason(READY, "Deleting").message, &["unanswered"]);
    stalled.clear();
    failed.wait_until_deleted();
    unanswered.wait_until_deleted();
    assert_eq!(
        ["failed", "unanswered"].map(|name| environment.sim().exists(&get_app_id(name))),
        [true, false]
    );
}

#[test]
fn a_restore_without_the_key_adopts_warns_and_keeps_to_its_credential() {
    let environment = start_with_group(TestEnvironment::builder());
    let credential = environment.apply_json(super::credentials::build_credential(
        "aso-credential",
        arm_sim::CLIENT,
        "p",
    ));
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    environment.get_replica(Reconciler).stop();
    let saved = build_backup(&object);
    [&object, &credential, &environment.system_namespace().secret("armature-arm-reconciler-key")]
        .into_iter()
        .for_each(force_remove);
    environment.start_replica(Reconciler);

    let restored = environment.apply_json(saved);
    restored.wait_for_reason(READY, "CredentialNotFound");
    restored.wait_for_event("ClaimNotVerified");
    environment.apply_json(super::credentials::build_credential(
        "aso-credential",
        arm_sim::CLIENT,
        "p",
    ));
    assert_eq!(
        restored.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
        "Adopted"
    );
}
