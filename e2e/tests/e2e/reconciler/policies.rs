//! Each permission is its own bit.

use crate::conditions::{READY, SYNCED};
use arm_sim::Fault;

use super::*;

fn build_tagged_app(name: &str, policies: &[&str]) -> Manifest {
    with_actions(build_app(name), policies).with_spec(json!({"tags": {"team": "a"}}))
}

#[test]
fn crossplane_runtime_681_update_but_never_create() {
    let environment = start_with_group(with_short_sync_period());
    let sets: [(&str, &[&str]); 3] = [
        ("plain", &["Observe", "Update"]),
        ("late", &["Observe", "Update", "LateInitialize"]),
        ("deleting", &["Observe", "Update", "Delete"]),
    ];
    for (name, policies) in sets {
        let object = environment.apply_json(build_tagged_app(name, policies));
        assert_mentions(
            &object.wait_for_reason(READY, "AzureResourceNotFound").message,
            &[name, "Create"],
        );
        environment.get_replica(Reconciler).wait_for_reconciles(IDENTITY, 3);
        assert!(list_write_methods(&environment, &get_app_id(name)).is_empty());

        seed_app(&environment, name, json!({"theirs": "1"}));
        assert_eq!(object.wait_until_ready()["metadata"]["generation"], 1);
        assert_eq!(
            environment.sim().field(&get_app_id(name), "/tags"),
            json!({"team": "a", "theirs": "1"})
        );
        object.delete().wait_until_deleted();
        assert_eq!(environment.sim().exists(&get_app_id(name)), !policies.contains(&"Delete"));
    }
}

#[test]
fn without_create_a_resource_that_is_deleted_between_the_read_and_the_write_is_not_made() {
    let environment = start_with_group(TestEnvironment::builder());
    let network = resource_id("group", "Microsoft.Network/virtualNetworks/net");
    let manifest =
        with_owner_id(armature_e2e::fixtures::virtual_network("net", "group"), &group_id("group"));
    for (id, manifest) in [(get_app_id("app"), build_tagged_app("app", &[])), (network, manifest)] {
        environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
        let gone = id.clone();
        environment
            .sim()
            .inject(Fault::then(Match::get(&id), move |cloud| _ = cloud.remove(&gone)).once());
        environment
            .apply_json(with_actions(manifest, &["Observe", "Update"]))
            .wait_for_reason(READY, "AzureResourceNotFound");
        assert_eq!(
            (list_write_methods(&environment, &id).len(), environment.sim().exists(&id)),
            (1, false)
        );
    }
}

#[test]
fn create_without_update_makes_the_resource_and_reports_later_edits() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(build_tagged_app("app", &["Observe", "Create"]));
    object.wait_until_ready();
    object
        .patch(json!({"spec": {"tags": {"team": "b"}}}))
        .wait_for_reason(SYNCED, "UpdateNotAllowed");
    object.delete().wait_until_deleted();
    assert_eq!(list_write_methods(&environment, &get_app_id("app")), ["PUT"]);
}

#[test]
fn the_empty_set_pauses_even_a_deletion() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    let mark = environment.sim().mark();
    object
        .patch(json!({"spec": {"managementPolicies": [], "tags": {"a": "1"}}}))
        .wait_for_reason(READY, "ReconcilePaused");
    object.delete().wait_for_reason(READY, "ReconcilePaused");
    assert_eq!(environment.sim().count(Match::any().since(mark)), 0);
    object.patch(json!({"spec": {"managementPolicies": null}})).wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("app")));
}

#[test]
fn the_object_overrides_its_namespace_which_overrides_the_operator() {
    let environment =
        start_with_group(TestEnvironment::builder().with_env("DEFAULT_RECONCILE_POLICY", "skip"));
    let plain = environment.apply_json(build_app("plain"));
    // Where both forms are present, only what both allow is done.
    let both = environment.apply_json(with_actions(build_app("both"), &["*"]));
    let own = environment.apply_json(with_policy(build_app("own"), "manage"));
    own.wait_until_ready();
    plain.wait_for_reason(READY, "AzureResourceNotFound");
    both.wait_for_reason(READY, "AzureResourceNotFound");

    environment.namespace_object().annotate(RECONCILE_POLICY, "detach-on-delete");
    for object in [plain, both, own] {
        object.wait_until_ready();
        object.delete().wait_until_deleted();
    }
    assert_eq!(
        ["plain", "both", "own"].map(|name| environment.sim().exists(&get_app_id(name))),
        [true, true, false]
    );
}

#[test]
fn a_misspelt_policy_stops_everything() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(with_policy(build_app("app"), "Skip"));
    assert_mentions(
        &object.wait_for_reason(READY, "InvalidSpec").message,
        &[RECONCILE_POLICY, "skip"],
    );
    assert_eq!(environment.sim().count(Match::any()), 0);
    object.annotate(RECONCILE_POLICY, "manage").wait_until_ready();
}

#[test]
fn what_exists_is_adopted_observed_or_refused_also_after_a_restart() {
    let environment = start_with_group(TestEnvironment::builder());
    let apply = |name: &str, choice: &str| {
        environment.apply_json(
            build_tagged_app(name, &["*"]).with_spec(json!({"operatorSpec": {"ifExists": choice}})),
        )
    };
    ["adopt", "observe", "fail"].iter().for_each(|name| seed_app(&environment, name, json!({})));
    let objects = [
        apply("adopt", "Adopt"),
        apply("observe", "Observe"),
        apply("new", "Observe"),
        apply("fresh", "Fail"),
    ];
    let fail = apply("fail", "Fail");
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    fail.wait_for_reason(READY, "AlreadyExists");

    environment.restart_replica(Reconciler);
    objects.iter().for_each(|object| edit_and_wait(object, json!({"tags": {"team": "b"}})));
    fail.patch(json!({"spec": {"tags": {"team": "b"}}})).wait_for_reason(READY, "AlreadyExists");
    objects.iter().chain([&fail]).for_each(|object| object.delete().wait_until_deleted());
    let writes = ["adopt", "observe", "fail", "new", "fresh"]
        .map(|name| list_write_methods(&environment, &get_app_id(name)).len());
    assert_eq!(writes, [3, 0, 0, 3, 3]);
}

#[test]
fn two_objects_never_manage_one_resource() {
    let environment = start_with_group(TestEnvironment::builder());
    let twin =
        |name: &str| build_app(name).with_spec(json!({"azureName": "app", "tags": {"by": name}}));
    let first = environment.apply_json(twin("first"));
    first.wait_until_ready();
    let [second, third] =
        ["second", "third"].map(|name| environment.apply_json(with_policy(twin(name), "manage")));
    assert_mentions(&second.wait_for_reason(READY, "AlreadyManaged").message, &["first"]);
    third.wait_for_reason(READY, "AlreadyManaged");
    third.delete().wait_until_deleted();
    environment.apply_json(with_policy(twin("observer"), "skip")).wait_until_ready();
    assert_eq!(list_write_methods(&environment, &get_app_id("app")), ["PUT"]);

    first.annotate(RECONCILE_POLICY, "skip");
    second.wait_until_ready();
    assert_eq!(environment.sim().field(&get_app_id("app"), "/tags/by"), "second");
    first.annotate(RECONCILE_POLICY, "manage").wait_for_reason(READY, "AlreadyManaged");
}
