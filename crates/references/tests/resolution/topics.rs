//! A change enqueues exactly the dependents that read it.

use serde_json::json;

use crate::cluster::*;

#[test]
fn change_to_an_unread_field_enqueues_nothing() {
    let mut cluster = TestCluster::default();
    let a = cluster.create_target("a", "data");
    cluster.apply_manifest(build_subnet("by-name", build_single_spec(build_name_reference("a"))));
    cluster.apply_manifest(build_subnet(
        "by-label",
        build_single_spec(build_selector_reference("data")),
    ));
    cluster.drain_queue_and_verify();

    cluster.edit_object(&a, |object| {
        object.metadata.generation += 1;
        object.metadata.labels.insert("team".into(), "payments".into());
        object.status["provisioningState"] = json!("Updating");
    });
    cluster.create_target("b", "web");
    cluster.create_target("platform/a", "data");
    for status in ["Unknown", "True", "Unknown"] {
        cluster.set_observed_condition(&a, status);
        assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 0, write_count: 0 });
    }
    cluster.set_tier_label(&a, "web");
    assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 1, write_count: 1 });
}

#[test]
fn target_enqueues_only_selectors_that_it_fully_matches() {
    let mut cluster = TestCluster::default();
    for index in 0..50 {
        let selector = json!({"matchLabels": {"app": "shop", "tier": index.to_string()}});
        cluster.apply_manifest(build_subnet(
            &format!("u{index}"),
            build_single_spec(with_field(build_name_reference(""), "selector", selector)),
        ));
    }
    cluster.drain_queue_and_verify();
    let target = cluster.create_target("a", "7");
    assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 0, write_count: 0 });
    cluster.edit_object(&target, |object| {
        drop(object.metadata.labels.insert("app".into(), "shop".into()))
    });
    assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 1, write_count: 1 });
}

#[test]
fn owner_change_reconciles_each_dependent_once() {
    let mut cluster = TestCluster::default();
    let owner = cluster.apply_manifest(build_network("net"));
    for index in 0..2000 {
        cluster
            .apply_manifest(build_subnet(&format!("s{index}"), json!({"owner": {"name": "net"}})));
    }
    assert_eq!(cluster.drain_queue(), Counts { reconcile_count: 2000, write_count: 2000 });
    cluster.provision_resource(&owner, &format_id("net"));
    assert_eq!(cluster.drain_queue(), Counts { reconcile_count: 2000, write_count: 2000 });
}

#[test]
fn each_object_in_a_chain_enqueues_only_its_successor() {
    let mut cluster = TestCluster::default();
    let mut chain = vec![cluster.apply_manifest(build_subnet("s0", json!({})))];
    for index in 1..=20 {
        let previous = build_name_reference(&format!("s{}", index - 1));
        chain.push(
            cluster.apply_manifest(build_subnet(&format!("s{index}"), build_single_spec(previous))),
        );
    }
    assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 20, write_count: 20 });
    for key in &chain[..20] {
        cluster.provision_resource(key, &format_id(key.name()));
        assert_eq!(cluster.drain_queue_and_verify(), Counts { reconcile_count: 1, write_count: 1 });
    }
}
