//! No error is final, and no step is lost to a crash.

use crate::conditions::{READY, SYNCED};
use arm_sim::{Fault, Quirk, Style};
use armature_e2e::block_on;
use armature_e2e::fixtures::{subnet, virtual_network};

use super::*;

#[test]
fn one_transient_405_does_not_stop_a_healthy_resource() {
    let environment = start_with_group(with_short_sync_period());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    environment.sim().inject(
        Fault::error(Match::get(get_app_id("app")), 405, "MethodNotAllowed", "Not now").once(),
    );
    object.wait_for_reason(READY, "MethodNotAllowed");
    object.wait_until_ready();
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn a_kill_at_any_step_of_a_long_create_leaves_one_ready_resource() {
    let environment = start_with_group(TestEnvironment::builder());
    let policies: [&[&str]; 4] = [
        &["Observe", "Create"],
        &["Observe", "Create", "Update"],
        &["Observe", "Create", "Delete"],
        &["*"],
    ];
    let mut objects = Vec::new();
    let sim = environment.sim();
    sim.configure(|settings| settings.style = Some(Style::Location));
    // One object is stopped at each step, under each policy, and one kill interrupts them all.
    for (number, policy) in policies.iter().enumerate() {
        for step in ["reading", "sending", "unanswered", "polling", "rereading"] {
            let name = format!("{step}-{number}");
            let (get, put) = (Match::get(get_app_id(&name)), Match::put(get_app_id(&name)));
            let injected = match step {
                "reading" => sim.inject(Fault::hang(get.clone())),
                "sending" => sim.inject(Fault::hang(put)),
                "unanswered" => sim.inject(Fault::stall(put)),
                _ => sim.hold(put),
            };
            let object = environment.apply_json(with_actions(build_app(&name), policy));
            block_on(injected.wait_for_hits(1)).unwrap();
            if matches!(step, "polling" | "rereading") {
                object.wait_for_reason(SYNCED, "Reconciling");
            }
            if step == "rereading" {
                let reread = sim.inject(Fault::hang(get));
                injected.release();
                block_on(reread.wait_for_hits(1)).unwrap();
            }
            objects.push((object, name));
        }
    }
    environment.get_replica(Reconciler).kill();
    sim.clear_faults();
    environment.start_replica(Reconciler);
    for (object, name) in &objects {
        assert_eq!(
            object.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
            "Created",
            "{name}"
        );
        assert_eq!(sim.count(Match::put(get_app_id(name)).status(202)), 1, "{name}");
    }
    assert_eq!(sim.ids(get_app_id("*").as_str()).len(), objects.len());
}

#[test]
fn an_edit_during_an_operation_follows_it_and_is_not_ready_before() {
    let environment = start_with_group(TestEnvironment::builder());
    let hold = environment.sim().hold(Match::put(get_app_id("app")));
    let object = environment.apply_json(build_app("app").with_spec(json!({"tags": {"v": "1"}})));
    block_on(hold.started()).unwrap();
    object.patch(json!({"spec": {"tags": {"v": "2"}}})).wait_for_reason(SYNCED, "Reconciling");
    assert_eq!(environment.sim().writes(), 1);
    hold.release();
    object.wait_until_ready();
    assert_eq!(
        (environment.sim().field(&get_app_id("app"), "/tags/v"), environment.sim().writes()),
        (json!("2"), 2)
    );
}

#[test]
fn a_failed_or_unanswered_create_is_finished_even_without_update() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().inject(
        Fault::fail_operation(Match::put(get_app_id("failed")), "InternalServerError", "Try again")
            .once(),
    );
    environment.sim().inject(Fault::drop_reply(Match::put(get_app_id("dropped"))).once());
    let objects = ["failed", "dropped"]
        .map(|name| environment.apply_json(with_actions(build_app(name), &["Observe", "Create"])));
    for object in objects {
        assert_eq!(
            object.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
            "Created"
        );
    }
}

#[test]
fn what_a_failed_create_has_made_is_owned_although_reads_lag() {
    let environment = start_with_group(TestEnvironment::builder());
    for (name, lag) in [("brief", 1), ("long", 2)] {
        let id = get_app_id(name);
        environment.sim().quirk(&id, Quirk::StaleReads(lag));
        environment
            .sim()
            .inject(Fault::fail_operation(Match::put(&id), "Failed", "Try again").once());
        let object = environment.apply_json(build_app(name));
        assert_eq!(
            object.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
            "Created"
        );
    }
}

#[test]
fn an_expired_token_keeps_the_claim_on_an_unanswered_create() {
    let environment = start_with_group(TestEnvironment::builder());
    let id = get_app_id("app");
    // As if the first PUT had been carried out, and the read after it lagged.
    environment.sim().quirk(&id, Quirk::StaleReads(2));
    environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
    environment.sim().inject(Fault::error(Match::put(&id), 504, "GatewayTimeout", "Late").once());
    let expiry = Fault::error(Match::put(&id), 401, "ExpiredAuthenticationToken", "Old");
    let expiry = environment.sim().inject(expiry.times(2));
    let object = environment.apply_json(build_app("app"));
    assert_eq!(
        object.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
        "Created"
    );
    assert_eq!(expiry.hits(), 2);
}

#[test]
fn a_failed_create_that_left_nothing_is_reported_at_once_and_retried() {
    let environment = start_with_group(TestEnvironment::builder());
    let id = get_app_id("app");
    let hold = environment.sim().inject(Fault::hold(Match::put(&id)).once());
    let object = environment.apply_json(build_app("app"));
    block_on(hold.started()).unwrap();
    assert!(environment.sim().remove(&id));
    hold.fail("AllocationFailed", "No room");
    object.wait_for_reason(READY, "AllocationFailed");
    object.wait_until_ready();
    assert_eq!(list_write_methods(&environment, &id), ["PUT"; 2]);
}

#[test]
fn a_create_whose_group_is_deleted_does_not_block_its_objects_deletion() {
    let environment = start_with_group(TestEnvironment::builder());
    let hold = environment.sim().hold(Match::put(get_app_id("app")));
    let object = environment.apply_json(build_app("app"));
    block_on(hold.started()).unwrap();
    object.delete();
    environment.sim().inject(Fault::error(Match::polls(), 404, "NotFound", "No such operation"));
    assert!(environment.sim().remove(&group_id("group")));
    object.wait_until_deleted();
}

#[test]
fn a_parent_waits_for_the_operation_of_its_child() {
    let environment = start_with_group(TestEnvironment::builder());
    let network =
        environment.apply_json(with_owner_id(virtual_network("net", "group"), &group_id("group")));
    let child = environment.apply_json(subnet("sub", "net", "10.0.0.0/24"));
    child.wait_until_ready();
    let id = child.get_arm_id();
    let hold = environment.sim().hold(Match::delete(&id));
    child.delete().wait_for_reason(SYNCED, "Deleting");
    network
        .patch(json!({"spec": {"tags": {"v": "2"}}}))
        .wait_for_reason(READY, "WaitingForOperation");
    hold.release();
    network.wait_until_ready();
    assert!(!environment.sim().exists(&id), "the parent's write did not bring the child back");
}

#[test]
fn an_operation_that_cannot_be_polled_is_inferred_from_its_resource() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().configure(|settings| settings.style = Some(Style::Location));
    environment.sim().inject(Fault::error(
        Match::polls(),
        403,
        "AuthorizationFailed",
        "Not at this scope",
    ));
    let kept = environment.apply_json(build_app("kept"));
    kept.wait_until_ready();
    edit_and_wait(&kept, json!({"tags": {"v": "2"}}));
    assert_eq!(
        list_write_methods(&environment, &get_app_id("kept")),
        ["PUT"; 3],
        "an update is made twice, and no more"
    );

    // This create reads as absent while it runs, and its object is deleted meanwhile.
    let hold = environment.sim().hold(Match::put(get_app_id("late")));
    let late = environment.apply_json(build_app("late"));
    late.wait_until("the lost operation", |late| {
        late["status"]["armature"]["applied"]["operation"]["lost"].is_string()
    });
    late.delete().wait_for_reason(SYNCED, "Reconciling");
    hold.release();
    late.wait_until_deleted();
    assert!(!environment.sim().exists(&get_app_id("late")));
}

#[test]
fn a_long_write_without_effect_backs_off() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().configure(|settings| settings.style = Some(Style::AsyncOperation));
    let absent = environment.sim().inject(Fault::error(
        Match::get(get_app_id("app")),
        404,
        "ResourceNotFound",
        "Not here",
    ));
    let object = environment.apply_json(build_app("app"));
    object.wait_for_reason(READY, "WriteNotHolding");
    absent.clear();
    assert_eq!(
        object.wait_until_ready()["status"]["armature"]["applied"]["claim"]["origin"],
        "Created"
    );
}
