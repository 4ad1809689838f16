//! Each remedy for a deletion in `docs/troubleshooting.md`, followed as it is written.
//!
//! [`super::deletion`] follows those for a CRD, and [`super::moves`] those for a missing successor.

use arm_sim::Fault;
use armature_api::names::annotation::{DELETE_CONTENTS, MOVED_TO};
use armature_e2e::SkipCause;
use armature_e2e::fixtures::resource_group;

use super::*;
use crate::conditions::READY;

/// Deletes the group and the identity in it, which both stay because of an unmanaged resource.
fn start_blocked_teardown() -> (TestEnvironment, [ObjectHandle; 2]) {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let objects = build_group_with_identity(&environment, resource_group("group"));
    seed_app(&environment, "stray", json!({}));
    for object in &objects {
        delete_with_cascade(&environment, object, "Foreground");
    }
    objects.iter().for_each(|object| drop(object.wait_for_reason(READY, "DeletionBlocked")));
    assert_eq!(count_deletions(&environment), 0);
    (environment, objects)
}

fn annotate_with_kubectl(environment: &TestEnvironment, object: &str, annotation: &str) {
    environment.run_kubectl(&["annotate", "--overwrite", object, annotation]).expect_success();
}

#[test]
fn detach_on_delete_keeps_everything() {
    let (environment, objects) = start_blocked_teardown();
    annotate_with_kubectl(
        &environment,
        "resourcegroup/group",
        &format!("{RECONCILE_POLICY}=detach-on-delete"),
    );
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(environment.sim().ids("*").len(), 3);
}

#[test]
fn a_policy_that_only_observes_keeps_everything_too() {
    let (environment, objects) = start_blocked_teardown();
    objects[0].patch(json!({"spec": {"managementPolicies": ["Observe"]}}));
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(environment.sim().ids("*").len(), 3);
}

#[test]
fn delete_contents_deletes_everything() {
    let (environment, objects) = start_blocked_teardown();
    annotate_with_kubectl(&environment, "resourcegroup/group", &format!("{DELETE_CONTENTS}=true"));
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(environment.sim().ids("*").len(), 0);
}

#[test]
fn deleting_the_blocker_in_azure_lets_the_deletion_continue() {
    let (environment, objects) = start_blocked_teardown();
    environment.sim().remove(&get_app_id("stray"));
    // A retry may have removed the object already.
    let _ = environment.run_kubectl(&["annotate", "resourcegroup/group", &format!("{REFRESH}=1")]);
    objects.iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(environment.sim().ids("*").len(), 0);
}

#[test]
fn deleting_the_object_in_the_other_namespace_lets_the_deletion_continue() {
    let environment =
        TestEnvironment::builder().with_namespace("team").start(&[Resolver, Reconciler]);
    let [group, _] = build_group_with_identity(&environment, resource_group("group"));
    let guest = environment.namespace("team").apply_json(build_app("guest"));
    guest.wait_until_ready();
    assert_mentions(
        &group.delete().wait_for_reason(READY, "DeletionBlocked").message,
        &["another namespace", "/guest"],
    );
    guest.delete().wait_until_deleted();
    group.wait_until_deleted();
    assert_eq!(environment.sim().ids("*").len(), 0);
}

#[test]
fn resuming_a_paused_object_lets_its_deletion_and_its_childs_continue() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [group, app] = build_group_with_identity(&environment, resource_group("group"));
    group
        .patch(json!({"spec": {"managementPolicies": []}}))
        .delete()
        .wait_for_reason(READY, "ReconcilePaused");
    app.delete().wait_for_reason(READY, "DeletionBlocked");
    assert_eq!(count_deletions(&environment), 0);
    group.patch(json!({"spec": {"managementPolicies": null}})).wait_until_deleted();
    app.wait_until_deleted();
    assert_eq!(environment.sim().ids("*").len(), 0);
}

#[test]
fn removing_moved_to_deletes_the_resource() {
    let environment = start_with_group(TestEnvironment::builder());
    let app = environment.apply_json(build_app("app").with_annotation(MOVED_TO, "team/app"));
    app.wait_until_ready();
    app.delete().wait_for_reason(READY, "DeletionBlocked");
    annotate_with_kubectl(&environment, "userassignedidentity/app", &format!("{MOVED_TO}-"));
    app.wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn deleting_a_possible_successor_that_is_stuck_lets_the_deletion_continue() {
    let environment = start_with_group(TestEnvironment::builder());
    let app = environment.apply_json(build_app("app"));
    app.wait_until_ready();
    let stuck =
        environment.apply_json(identity("stuck", "missing").with_spec(json!({"azureName": "app"})));
    delete_with_cascade(&environment, &app, "Background");
    assert_mentions(&app.wait_for_reason("Synced", "Deleting").message, &["/stuck"]);
    delete_with_cascade(&environment, &stuck, "Background");
    app.wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn removing_the_named_lock_lets_the_deletion_continue() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let ([group, app], sim) =
        (build_group_with_identity(&environment, resource_group("group")), environment.sim());
    sim.seed(
        &resource_id("group", "Microsoft.Authorization/locks/audit"),
        json!({"properties": {"level": "CanNotDelete"}}),
    )
    .unwrap();
    group.annotate(DELETE_CONTENTS, "true");
    let lock =
        sim.inject(Fault::error(Match::delete(group_id("group")), 409, "ScopeLocked", "Locked"));
    assert_mentions(
        &group.delete().wait_for_reason(READY, "ScopeLocked").message,
        &["locks/audit"],
    );
    app.delete().wait_for_reason(READY, "DeletionBlocked");
    lock.clear();
    [&group, &app].into_iter().for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(sim.ids("*").len(), 0);
}

#[test]
fn a_released_resource_is_deleted_by_an_object_that_says_manage() {
    let environment = start_with_group(TestEnvironment::builder());
    seed_app(&environment, "app", json!({}));
    for (manifest, exists) in
        [(build_app("app"), true), (with_policy(build_app("app"), "manage"), false)]
    {
        let app = environment.apply_json(manifest);
        app.wait_until_ready();
        app.delete().wait_until_deleted();
        assert_eq!(environment.sim().exists(&get_app_id("app")), exists);
    }
}

#[test]
fn a_rejected_finalizer_is_reported_and_added_once_the_policy_allows_it() {
    let environment = start_with_group(
        TestEnvironment::builder().skip_plan_verification(SkipCause::InjectedFault),
    );
    let (client, name) = (environment.control_plane().client(), environment.name());
    let collection = |plural: &str| format!("/apis/admissionregistration.k8s.io/v1/{plural}");
    let rule = json!({"apiGroups": ["managedidentity.azure.com"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["userassignedidentities"]});
    let scope = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}, "resourceRules": [rule]});
    let validation =
        json!({"expression": "has(object.metadata.labels)", "message": "a label is required"});
    let policy = json!({"matchConstraints": scope, "validations": [validation]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    let probe = environment.apply_json(build_app("probe"));
    for (plural, spec) in
        [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)]
    {
        client
            .post(&collection(plural), &json!({"metadata": {"name": name}, "spec": spec}))
            .unwrap();
    }
    wait_until("the policy to apply", || {
        probe.try_patch(json!({"metadata": {"annotations": {"probe": "1"}}})).is_err()
    });

    let app = environment.apply_json(build_app("app"));
    assert_mentions(
        &app.wait_for_reason(READY, "KubernetesWriteRejected").message,
        &["a label is required"],
    );
    app.wait_for_event("KubernetesWriteRejected");
    assert!(!environment.sim().exists(&get_app_id("app")));
    client.delete(&format!("{}/{name}", collection("validatingadmissionpolicybindings"))).unwrap();
    app.wait_until_ready();
}
