//! A write is made only when something differs.

use crate::conditions::{OBSERVED, SYNCED};
use arm_sim::{Fault, Quirk, Respelling};
use armature_e2e::fixtures::virtual_network;

use super::*;

#[test]
fn a_thousand_settled_objects_cost_no_write_and_one_drifted_field_costs_one() {
    const OBJECTS: usize = 1000;
    let environment = start_with_group(TestEnvironment::builder());
    environment.apply_batch((0..OBJECTS).map(|number| {
        build_app(&format!("app-{number}")).with_spec(json!({"tags": {"team": "a"}}))
    }));
    environment.get_replica(Reconciler).wait_for_metric(
        "armature_objects",
        &[("ready", "true")],
        |ready| ready == OBJECTS as f64,
    );
    environment.wait_until_idle();

    let mark = environment.sim().mark();
    let kubernetes_writes = environment.record_api_writes(|| {
        environment.restart_replica(Resolver);
        environment.get_replica(Reconciler).stop();
        let reconciler =
            environment.start_replica_with_env(Reconciler, &[("AZURE_SYNC_PERIOD", "3s")]);
        (0..11).for_each(|_| reconciler.wait_for_reconciles(IDENTITY, OBJECTS as u32));
    });
    assert_eq!((kubernetes_writes, environment.sim().writes()), (Vec::new(), OBJECTS));
    assert!(
        environment.sim().count(Match::any().since(mark)) < 2 * OBJECTS,
        "lists stand in for most reads"
    );

    environment.sim().edit(&get_app_id("app-7"), json!({"tags": {"team": "b"}})).unwrap();
    assert_azure_has(&environment, &get_app_id("app-7"), "/tags/team", "a");
    environment.get_replica(Reconciler).wait_for_reconciles(IDENTITY, OBJECTS as u32);
    assert_eq!(environment.sim().writes(), OBJECTS + 1);
    environment.get_replica(Reconciler).stop();
}

#[test]
fn defaults_and_respelling_are_not_drift_but_an_edit_of_case_or_order_is_sent() {
    let environment = start_with_group(with_short_sync_period());
    let id = resource_id("group", "Microsoft.Network/virtualNetworks/net");
    environment
        .sim()
        .quirk(id.as_str(), Quirk::Respells("/location".into(), Respelling::DisplayLocation));
    environment.sim().quirk(
        id.as_str(),
        Quirk::Respells("/properties/addressSpace/addressPrefixes".into(), Respelling::Reversed),
    );
    environment
        .sim()
        .quirk(id.as_str(), Quirk::Defaults("/properties/flowTimeoutInMinutes".into(), json!(4)));
    let prefixes = |list: [&str; 2]| json!({"addressSpace": {"addressPrefixes": list}});
    let network = environment.apply_json(
        with_owner_id(virtual_network("net", "group"), &group_id("group"))
            .with_spec(prefixes(["fd00::/48", "10.0.0.0/16"])),
    );
    network.wait_until_ready();
    environment.get_replica(Reconciler).wait_for_reconciles("VirtualNetwork", 3);
    assert_eq!(environment.sim().writes(), 1);
    edit_and_wait(&network, prefixes(["10.0.0.0/16", "fd00::/48"]));
    edit_and_wait(&network, prefixes(["10.0.0.0/16", "FD00::/48"]));
    assert_eq!(environment.sim().writes(), 3);
}

#[test]
fn a_value_that_azure_overrides_is_reported_and_not_retried() {
    let environment = start_with_group(with_short_sync_period());
    environment
        .sim()
        .quirk(get_app_id("app").as_str(), Quirk::Forces("/tags/tier".into(), json!("theirs")));
    let object =
        environment.apply_json(build_app("app").with_spec(json!({"tags": {"tier": "ours"}})));
    object.wait_until_ready();
    assert_mentions(&object.wait_for_condition(SYNCED).message, &["tags.tier"]);
    environment.get_replica(Reconciler).wait_for_reconciles(IDENTITY, 20);
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn a_setting_that_restarts_its_server_is_written_once() {
    let environment = start_with_group(with_short_sync_period());
    let server = resource_id("group", "Microsoft.DBforPostgreSQL/flexibleServers/db");
    environment.sim().seed(&server, json!({"location": LOCATION})).unwrap();
    let setting = Manifest::new("dbforpostgresql.azure.com/v1api20240801", "FlexibleServersConfiguration", "max")
        .with_spec(json!({"azureName": "max_connections", "owner": {"armId": server}, "source": "user-override", "value": "500"}));
    environment.apply_json(setting).wait_until_ready();
    environment.get_replica(Reconciler).wait_for_reconciles("FlexibleServersConfiguration", 20);
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn an_observer_lists_the_paths_that_differ_and_writes_nothing() {
    let environment = start_with_group(with_short_sync_period());
    seed_app(&environment, "app", json!({"team": "a", "tier": "gold"}));
    let object = environment.apply_json(
        with_actions(build_app("app"), &["Observe"])
            .with_spec(json!({"tags": {"team": "a", "tier": "gold"}})),
    );
    object.wait_for_condition(SYNCED);
    environment.sim().edit(&get_app_id("app"), json!({"tags": {"tier": "tin"}})).unwrap();
    assert_mentions(&object.wait_for_reason(SYNCED, "UpdateNotAllowed").message, &["tags.tier"]);
    assert_eq!(
        object.wait_until_ready()["status"]["armature"]["applied"]["differences"],
        json!(["tags.tier"])
    );
    assert_eq!(environment.sim().writes(), 0);
}

#[test]
fn a_throttled_resync_leaves_ready_true() {
    let environment = start_with_group(with_short_sync_period());
    let object = environment.apply_json(build_app("app"));
    object.wait_until_ready();
    let ready = object.wait_for_condition("Ready");
    let throttle = environment.sim().inject(
        Fault::error(Match::get(get_app_id("app")), 429, "TooManyRequests", "Slow down")
            .retry_after(1),
    );
    assert!(object.wait_for_reason(OBSERVED, "Throttled").is_true());
    assert_eq!(object.get_object().condition(armature_api::ConditionType::Ready), Some(ready));
    throttle.clear();
    object.wait_for_reason(OBSERVED, "Succeeded");
}

#[test]
fn drift_that_a_list_hides_is_still_found() {
    let environment = start_with_group(with_short_sync_period());
    environment.sim().quirk(Match::any(), Quirk::ListOmits("/tags".into()));
    let apps: Vec<_> = (0..8)
        .map(|number| {
            environment.apply_json(
                build_app(&format!("app-{number}")).with_spec(json!({"tags": {"team": "a"}})),
            )
        })
        .collect();
    apps.iter().for_each(|object| drop(object.wait_until_ready()));
    environment.sim().edit(&get_app_id("app-3"), json!({"tags": {"team": "b"}})).unwrap();
    assert_azure_has(&environment, &get_app_id("app-3"), "/tags/team", "a");
}

#[test]
fn a_list_that_fails_does_not_disable_the_other_lists_of_its_type() {
    let environment = start_with_group(TestEnvironment::builder());
    let (sim, groups) = (environment.sim(), ["group", "healthy"].map(group_id));
    sim.seed(&groups[1], json!({"location": LOCATION})).unwrap();
    let apps = (0..20)
        .map(|number| with_owner_id(build_app(&format!("app-{number:02}")), &groups[number / 10]));
    environment.apply_batch(apps).iter().for_each(|app| drop(app.wait_until_ready()));
    environment.get_replica(Reconciler).stop();

    let lists = |group: &str| Match::get(format!("{group}/*/userAssignedIdentities"));
    sim.inject(Fault::error(lists(&groups[0]), 403, "AuthorizationFailed", "No role"));
    let reconciler =
        environment.start_replica_with_env(Reconciler, &[("MAX_CONCURRENT_RECONCILES", "1")]);
    wait_until("a reconcile of each object", || reconciler.get_reconcile_count(IDENTITY) >= 20.0);
    assert_eq!(groups.map(|group| sim.count(lists(&group))), [1, 1]);
}

#[test]
fn a_resource_that_was_deleted_outside_armature_is_recreated() {
    let environment = start_with_group(with_short_sync_period());
    let object = environment.apply_json(build_app("app"));
    let first = object.wait_until_ready()["status"]["principalId"].clone();
    environment.sim().remove(&get_app_id("app"));
    object.wait_until("a new principal", |object| {
        object["status"]["principalId"].as_str().is_some_and(|id| first != id)
    });
}
