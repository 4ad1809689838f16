use armature_api::{OwnerReference, Reason};
use serde_json::json;

use crate::cluster::*;

#[test]
fn single_selector_keeps_its_previous_target_while_it_matches() {
    let mut cluster = TestCluster::default();
    let b = cluster.create_target("b", "data");
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        build_single_spec(make_optional(build_selector_reference("data"))),
    ));
    cluster.drain_queue_and_verify();
    let (a, _) = (cluster.create_target("a", "data"), cluster.create_target("c", "data"));
    assert_eq!(cluster.get_values(&dependent), json!([format_id("b")]));
    cluster.set_tier_label(&b, "web");
    assert!(
        cluster
            .assert_blocked(&dependent, Reason::AmbiguousSelector)
            .contains("{tier=data}: a, c.")
    );
    cluster.delete_object(&a);
    assert_eq!(cluster.get_values(&dependent), json!([format_id("c")]));
    assert_eq!(cluster.deselected_targets, [b]);
}

#[test]
fn list_selector_sorts_matches_by_name_and_deduplicates_ids() {
    let mut cluster = TestCluster::default();
    let [_, duplicate, b, _] = ["d", "c", "b", "a"].map(|name| cluster.create_target(name, "data"));
    cluster.provision_resource(&duplicate, &format_id("A"));
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        build_list_spec([build_selector_reference("data")]),
    ));
    cluster.set_tier_label(&dependent, "data");
    assert_eq!(
        cluster.get_values(&dependent),
        json!([[format_id("a"), format_id("b"), format_id("d")]])
    );
    cluster.set_deletion_timestamp(&b);
    assert_eq!(cluster.get_values(&dependent), json!([[format_id("a"), format_id("d")]]));
}

#[test]
fn list_selector_retains_a_previous_match_that_is_unusable() {
    let mut cluster = TestCluster::default();
    let [a, b] = ["a", "b"].map(|name| cluster.create_target(name, "data"));
    let required = cluster.apply_manifest(build_subnet(
        "required",
        build_list_spec([build_selector_reference("data")]),
    ));
    let optional = cluster.apply_manifest(build_subnet(
        "optional",
        build_list_spec([make_optional(build_selector_reference("data"))]),
    ));
    cluster.drain_queue_and_verify();

    cluster.delete_object(&b);
    for name in ["b", "c"] {
        let unprovisioned = cluster.apply_manifest(build_subnet(name, json!({})));
        cluster.set_tier_label(&unprovisioned, "data");
    }
    cluster.create_target("d", "data");
    assert!(cluster.assert_blocked(&required, Reason::ReferenceNotFound).contains("team/b"));
    assert_eq!(
        cluster.get_values(&optional),
        json!([[format_id("a"), format_id("b"), format_id("d")]])
    );

    for name in ["a", "b", "c", "d"] {
        cluster.delete_object(&a.collection().to_key(name));
    }
    assert!(
        cluster
            .assert_blocked(&required, Reason::ReferenceNotFound)
            .contains("matches {tier=data}")
    );
    assert_eq!(
        cluster.get_values(&optional),
        json!([[format_id("a"), format_id("b"), format_id("d")]])
    );
}

#[test]
fn match_expressions_have_kubernetes_semantics() {
    let cases = [
        (json!({"operator": "In", "values": ["x", "y"]}), vec!["x", "y"]),
        (json!({"operator": "NotIn", "values": ["x"]}), vec!["unlabeled", "y", "z"]),
        (json!({"operator": "Exists"}), vec!["x", "y", "z"]),
        (json!({"operator": "DoesNotExist"}), vec!["unlabeled"]),
    ];
    for (expression, expected) in cases {
        let mut cluster = TestCluster::default();
        let selector = json!({"matchExpressions": [with_field(expression, "key", json!("tier"))]});
        let dependent = cluster.apply_manifest(build_subnet(
            "dependent",
            build_list_spec([with_field(build_name_reference(""), "selector", selector)]),
        ));
        cluster.drain_queue_and_verify();
        let [.., unlabeled] =
            ["x", "y", "z", "unlabeled"].map(|name| cluster.create_target(name, name));
        cluster.edit_object(&unlabeled, |object| object.metadata.labels.clear());
        assert_eq!(
            cluster.get_values(&dependent),
            json!([Vec::from_iter(expected.into_iter().map(format_id))])
        );
    }
}

#[test]
fn match_controller_ref_requires_the_same_controller() {
    let mut cluster = TestCluster::default();
    let by_controller =
        with_field(build_name_reference(""), "selector", json!({"matchControllerRef": true}));
    let dependent =
        cluster.apply_manifest(build_subnet("dependent", build_single_spec(by_controller)));
    let [sibling, unrelated, owned, _] =
        ["sibling", "unrelated", "owned", "unowned"].map(|name| cluster.create_target(name, ""));
    assert!(cluster.assert_blocked(&dependent, Reason::ReferenceNotFound).contains("it has none"));
    for (key, uid, is_controller) in [
        (&dependent, "1", true),
        (&sibling, "1", true),
        (&unrelated, "2", true),
        (&owned, "1", false),
    ] {
        let owner = OwnerReference {
            uid: uid.into(),
            controller: Some(is_controller),
            ..Default::default()
        };
        cluster.edit_object(key, |object| object.metadata.owner_references = vec![owner]);
    }
    cluster.reconcile_object(&dependent);
    assert_eq!(cluster.get_values(&dependent), json!([format_id("sibling")]));
}
