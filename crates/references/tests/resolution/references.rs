//! Owners and references by name, and their policies.

use armature_api::Reason;
use armature_api::status::Resolved;
use serde_json::json;

use crate::cluster::*;

#[test]
fn owner_resolves_once_observed_and_stays_resolved() {
    let mut cluster = TestCluster::default();
    let owner = cluster.apply_manifest(build_network("net"));
    let child = cluster.apply_manifest(build_subnet("child", json!({"owner": {"name": "net"}})));
    cluster.set_claim(&owner, &format_id("net"), false);
    assert_eq!(cluster.get_owner_condition(&child).reason, Reason::WaitingForOwner);
    cluster.set_observed_condition(&owner, "True");
    assert_eq!(cluster.get_resolved_block(&child).owner.unwrap().id.as_str(), format_id("net"));

    cluster.set_observed_condition(&owner, "False");
    cluster.set_deletion_timestamp(&owner);
    assert_eq!(cluster.drain_queue_and_verify().write_count, 0);
    let late = cluster.apply_manifest(build_subnet("late", json!({"owner": {"name": "net"}})));
    assert!(cluster.get_owner_condition(&late).message.contains("team/net is being deleted"));

    cluster.delete_object(&owner);
    cluster.apply_manifest(build_network("net"));
    cluster.set_claim(&owner, &format_id("net"), false);
    assert!(
        !cluster.get_owner_condition(&child).is_true(),
        "an owner with a new UID must be observed again"
    );
}

#[test]
fn owner_resolves_to_child_scope_and_reference_to_id() {
    let mut cluster = TestCluster::default();
    let owner = cluster.apply_manifest(build_network("net"));
    cluster.provision_resource(&owner, &format_id("net"));
    cluster.edit_object(&owner, |object| {
        object.status["armature"]["applied"]["childScope"] = format_id("scope").into()
    });
    let reference = with_field(build_name_reference("net"), "kind", json!("VirtualNetwork"));
    let child = cluster.apply_manifest(build_subnet(
        "c",
        with_field(build_single_spec(reference), "owner", json!({"name": "net"})),
    ));
    assert_eq!(cluster.get_resolved_block(&child).owner.unwrap().id.as_str(), format_id("scope"));
    assert_eq!(cluster.get_values(&child), json!([format_id("net")]));
}

#[test]
fn optional_owner_blocks_until_resolved_and_is_kept_after_deletion() {
    let mut cluster = TestCluster::default();
    let child = cluster.apply_manifest(build_subnet(
        "child",
        json!({"owner": make_optional(json!({"name": "net"}))}),
    ));
    assert!(!cluster.get_owner_condition(&child).is_true());
    let owner = cluster.apply_manifest(build_network("net"));
    cluster.provision_resource(&owner, &format_id("net"));
    assert!(!cluster.get_resolved_block(&child).owner.unwrap().is_missing);
    cluster.delete_object(&owner);
    assert_eq!(cluster.get_owner_condition(&child).reason, Reason::LastValueKept);
    assert!(cluster.get_resolved_block(&child).owner.unwrap().is_missing);
}

#[test]
fn a_reference_needs_an_id_and_is_pending_until_its_target_is_observed() {
    let mut cluster = TestCluster::default();
    let target = cluster.apply_manifest(build_subnet("a", json!({})));
    let dependent = cluster
        .apply_manifest(build_subnet("dependent", build_single_spec(build_name_reference("a"))));
    cluster.set_claim(&target, &format_id("a"), true);
    assert!(cluster.assert_blocked(&dependent, Reason::ReferenceNotFound).starts_with(
        "spec.routeTable.reference: waiting for VirtualNetworksSubnet team/a to exist in Azure"
    ));
    cluster.set_claim(&target, &format_id("a"), false);
    assert_eq!(cluster.get_values(&dependent), json!([format_id("a")]));
    let pending = cluster.get_resolved_block(&dependent);
    assert_eq!(pending.pending_paths, ["routeTable.reference"]);

    cluster.set_claim(&target, &format_id("a"), true);
    assert_eq!(
        cluster.drain_queue_and_verify().write_count,
        0,
        "the target must stay usable while its create is retried"
    );
    cluster.provision_resource(&target, &format_id("a"));
    let provisioned = cluster.get_resolved_block(&dependent);
    assert!(provisioned.pending_paths.is_empty() && provisioned.revision != pending.revision);
}

#[test]
fn the_revision_ignores_the_generation() {
    let mut cluster = TestCluster::default();
    cluster.create_target("a", "");
    let dependent = cluster
        .apply_manifest(build_subnet("dependent", build_single_spec(build_name_reference("a"))));
    let before = cluster.get_resolved_block(&dependent);
    cluster.apply_manifest(build_subnet(
        "dependent",
        with_field(
            build_single_spec(build_name_reference("a")),
            "addressPrefix",
            json!("10.0.0.0/8"),
        ),
    ));
    assert_eq!(cluster.get_resolved_block(&dependent), Resolved { generation: 2, ..before });
}

#[test]
fn kept_value_is_matched_by_reference_and_not_by_list_index() {
    let mut cluster = TestCluster::default();
    let (a, _) = (cluster.create_target("a", ""), cluster.create_target("b", ""));
    let apply_list = |cluster: &mut TestCluster, names: &[&str]| {
        let dependent = cluster.apply_manifest(build_subnet(
            "dependent",
            build_list_spec(names.iter().map(|name| make_optional(build_name_reference(name)))),
        ));
        (cluster.get_values(&dependent), cluster.get_references_condition(&dependent).reason)
    };
    let (id_a, id_b) = (format_id("a"), format_id("b"));
    let omitted = Reason::OptionalReferenceLeftOut;
    assert_eq!(apply_list(&mut cluster, &["a", "x"]), (json!([id_a, null]), omitted.clone()));
    cluster.delete_object(&a);
    let kept = (json!([null, id_b, id_a]), Reason::LastValueKept);
    assert_eq!(apply_list(&mut cluster, &["x", "b", "a"]), kept);
    assert_eq!(apply_list(&mut cluster, &["x", "b", "y"]), (json!([null, id_b, null]), omitted));
}

#[test]
fn previous_value_is_retained_while_the_reference_is_blocked() {
    let mut cluster = TestCluster::default();
    let a = cluster.create_target("a", "");
    let dependent = cluster
        .apply_manifest(build_subnet("dependent", build_single_spec(build_name_reference("a"))));
    cluster.drain_queue_and_verify();
    cluster.delete_object(&a);
    cluster.assert_blocked(&dependent, Reason::ReferenceNotFound);
    cluster.apply_manifest(build_subnet(
        "dependent",
        build_single_spec(make_optional(build_name_reference("a"))),
    ));
    assert_eq!(cluster.get_values(&dependent), json!([format_id("a")]));
}

#[test]
fn pinned_value_is_reported_when_stale_and_updated_after_an_edit() {
    let mut cluster = TestCluster::default();
    let build_pinned_spec = |name| {
        build_single_spec(with_field(
            build_name_reference(name),
            "policy",
            json!({"resolve": "IfNotPresent"}),
        ))
    };
    let (a, _) = (cluster.create_target("a", ""), cluster.create_target("b", ""));
    let dependent = cluster.apply_manifest(build_subnet("dependent", build_pinned_spec("a")));
    assert_eq!(cluster.get_references_condition(&dependent).reason, Reason::Succeeded);
    cluster.provision_resource(&a, &format_id("moved"));
    assert_eq!(cluster.get_values(&dependent), json!([format_id("a")]));
    assert!(cluster.get_references_condition(&dependent).message.contains("pinned"));
    cluster.apply_manifest(build_subnet("dependent", build_pinned_spec("b")));
    assert_eq!(cluster.get_values(&dependent), json!([format_id("b")]));
}

#[test]
fn block_and_conditions_are_removed_when_no_longer_required() {
    let mut cluster = TestCluster::default();
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        with_field(build_single_spec(build_name_reference("a")), "owner", json!({"name": "n"})),
    ));
    cluster.drain_queue_and_verify();
    let literal = json!({"armId": format_id("a")});
    cluster.apply_manifest(build_subnet(
        "dependent",
        with_field(build_single_spec(literal.clone()), "owner", literal),
    ));
    cluster.drain_queue_and_verify();
    let status = &cluster.objects[&dependent].status;
    assert_eq!((status["conditions"].as_array().unwrap().len(), status.get("armature")), (1, None));
}

#[test]
fn error_messages_name_the_field_and_the_fix() {
    let build_expression_reference = |expression| {
        with_field(build_name_reference(""), "selector", json!({"matchExpressions": [expression]}))
    };
    let cases = [
        (build_name_reference(""), Reason::InvalidSpec, "set one of name, selector and armId"),
        (json!({"name": "a"}), Reason::InvalidSpec, "set the group and the kind"),
        (
            with_field(build_selector_reference("x"), "name", json!("a")),
            Reason::InvalidSpec,
            "not both",
        ),
        (
            with_field(build_name_reference("a"), "policy", json!({"resolve": "Never"})),
            Reason::InvalidSpec,
            "`IfNotPresent`",
        ),
        (
            build_expression_reference(json!({"key": "k", "operator": "In"})),
            Reason::InvalidSpec,
            "needs values",
        ),
        (json!(7), Reason::InvalidSpec, "invalid type"),
        (
            make_optional(with_field(build_name_reference("a"), "kind", json!("Subnet"))),
            Reason::InvalidSpec,
            "is not a kind of",
        ),
        (
            with_field(build_name_reference("a"), "kind", json!("RouteTable")),
            Reason::ReferenceNotFound,
            "is not installed",
        ),
        (build_name_reference("a"), Reason::ReferenceNotFound, "team/a does not exist. Create it"),
    ];
    for (reference, reason, expected_text) in cases {
        let mut cluster = TestCluster::default();
        let dependent =
            cluster.apply_manifest(build_subnet("dependent", build_single_spec(reference)));
        let message = cluster.assert_blocked(&dependent, reason);
        assert!(message.starts_with("spec.routeTable.reference: "), "{message}");
        assert!(message.contains(expected_text), "{message}");
    }
}
