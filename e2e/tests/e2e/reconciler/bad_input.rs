//! Each error is reported with its remedy, blocks no other object, and clears once it is corrected.

use crate::conditions::READY;
use arm_sim::Fault;
use armature_e2e::fixtures::{config_map, resource_group, secret};

use super::*;

#[test]
fn the_api_server_rejects_an_unknown_field() {
    let environment = TestEnvironment::new(&[]);
    assert_mentions(
        &environment
            .expect_apply_error(&build_app("a").with_spec(json!({"tagz": {}})).0.to_string()),
        &["spec.tagz"],
    );
}

#[test]
fn an_owner_that_is_malformed_of_the_wrong_type_or_in_two_forms_is_named() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(with_owner_id(build_app("app"), "not-an-id"));
    assert_mentions(
        &object.wait_for_reason(READY, "InvalidSpec").message,
        &["spec.owner.armId", "write /subscriptions/"],
    );
    object.patch(json!({"spec": {"owner": {"armId": get_app_id("other")}}}));
    assert_mentions(
        &object.wait_for_reason(READY, "InvalidSpec").message,
        &["spec.owner.armId", "resourceGroups"],
    );
    object.patch(json!({"spec": {"owner": {"armId": group_id("group"), "name": "group"}}}));
    assert_mentions(
        &object.wait_for_reason(READY, "InvalidSpec").message,
        &["spec.owner", "name", "armId"],
    );
    assert_eq!(environment.sim().writes(), 0);
    edit_and_wait(&object, json!({"owner": {"name": null}}));
}

#[test]
fn a_missing_owner_secret_or_key_is_waited_for() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let server = environment.apply_json(
        Manifest::new("sql.azure.com/v1api20211101", "Server", "db").with_spec(json!({
            "location": LOCATION, "owner": {"name": "group"}, "administratorLogin": "admin",
            "administratorLoginPassword": {"name": "login", "key": "password"},
        })),
    );
    assert_mentions(
        &server.wait_for_reason(READY, "WaitingForOwner").message,
        &["spec.owner", "group"],
    );
    environment.apply_json(resource_group("group")).wait_until_ready();
    assert_mentions(
        &server.wait_for_reason(READY, "SecretNotFound").message,
        &["spec.administratorLoginPassword", "login"],
    );
    environment.apply_json(secret("login", &[("other", "x")]));
    server.wait_until("the key to be named", |server| {
        server["status"]["conditions"][0]["message"].to_string().contains("key")
    });
    assert_eq!(environment.sim().writes(), 1);
    environment.apply_json(secret("login", &[("password", "x")]));
    server.wait_until_ready();
}

#[test]
fn both_of_two_exclusive_fields_are_rejected() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.apply_json(config_map("ids", &[("principal", "p")]));
    let role = format!(
        "/subscriptions/{}/providers/Microsoft.Authorization/roleDefinitions/r",
        arm_sim::SUBSCRIPTION
    );
    let assignment = environment.apply_json(
        Manifest::new("authorization.azure.com/v1api20220401", "RoleAssignment", "role").with_spec(
            json!({
                "owner": {"armId": group_id("group")}, "roleDefinitionReference": {"armId": role},
                "principalId": "q", "principalIdFromConfig": {"name": "ids", "key": "principal"},
            }),
        ),
    );
    assert_mentions(
        &assignment.wait_for_reason(READY, "InvalidSpec").message,
        &["spec.principalId", "principalIdFromConfig"],
    );
    edit_and_wait(&assignment, json!({"principalId": null}));
    assert_eq!(environment.sim().field(&assignment.get_arm_id(), "/properties/principalId"), "p");
}

#[test]
fn an_edit_never_moves_an_object_to_another_resource() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    object.patch(json!({"spec": {"azureName": "renamed"}}));
    assert_mentions(
        &object.wait_for_reason(READY, "IdChanged").message,
        &["spec.azureName", "undo"],
    );
    object.patch(json!({"spec": {"azureName": null, "owner": {"armId": group_id("other")}}}));
    assert_mentions(&object.wait_for_reason(READY, "IdChanged").message, &["spec.owner"]);
    edit_and_wait(&object, json!({"owner": {"armId": group_id("group")}}));
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn a_restart_does_not_repeat_the_event_of_an_existing_problem() {
    let environment = start_with_group(TestEnvironment::builder());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    object.patch(json!({"spec": {"azureName": "renamed"}})).wait_for_event("IdChanged");
    environment.wait_until_idle();
    let writes = environment.record_api_writes(|| {
        let reconciler = environment.restart_replica(Reconciler);
        reconciler.wait_for_metric("armature_reconciles_total", &[], |passes| passes >= 1.0);
        environment.wait_until_idle();
    });
    assert!(writes.is_empty(), "{writes:?}");
}

#[test]
fn an_arm_error_shows_its_code_and_blocks_no_other_object() {
    let environment =
        start_with_group(TestEnvironment::builder().with_env("MAX_CONCURRENT_RECONCILES", "1"));
    let fault = environment.sim().inject(Fault::error(
        Match::put(get_app_id("bad")),
        403,
        "RequestDisallowedByPolicy",
        "Tag it with an owner",
    ));
    let bad = environment.apply_json(build_app("bad"));
    assert_mentions(
        &bad.wait_for_reason(READY, "RequestDisallowedByPolicy").message,
        &["Tag it with an owner"],
    );
    bad.wait_for_event("RequestDisallowedByPolicy");
    environment.apply_json(build_app("good")).wait_until_ready();
    fault.clear();
    bad.wait_until_ready();
}
