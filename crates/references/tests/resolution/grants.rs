use armature_api::Reason;
use serde_json::{Value, json};

use crate::cluster::*;

fn build_grant_targets(names: &[&str]) -> Value {
    names
        .iter()
        .map(|name| json!({"group": NETWORK_GROUP, "kind": SUBNET_KIND, "name": name}))
        .collect()
}

fn build_cross_namespace_spec() -> Value {
    build_list_spec([with_field(build_selector_reference("data"), "namespace", json!("platform"))])
}

#[test]
fn status_reveals_nothing_about_another_namespace_without_a_grant() {
    for spec in [
        build_single_spec(build_name_reference("platform/a")),
        build_single_spec(make_optional(build_name_reference("platform/a"))),
        build_cross_namespace_spec(),
    ] {
        let mut cluster = TestCluster::default();
        let dependent = cluster.apply_manifest(build_subnet("dependent", spec));
        cluster.assert_blocked(&dependent, Reason::ReferenceNotGranted);
        cluster.create_target("platform/a", "data");
        cluster.apply_manifest(build_grant(
            "platform/other-team",
            "other",
            build_grant_targets(&["a"]),
        ));
        cluster.apply_manifest(build_grant("team/self-made", "team", build_grant_targets(&["a"])));
        assert_eq!(cluster.drain_queue_and_verify().write_count, 0);
        cluster.apply_manifest(build_grant("platform/g", "team", build_grant_targets(&["a"])));
        assert!(cluster.get_values(&dependent).to_string().contains(&format_id("a")));
    }
}

#[test]
fn selector_matches_only_granted_names_and_blocks_on_revocation() {
    let mut cluster = TestCluster::default();
    let [_, b, _] =
        ["platform/a", "platform/b", "platform/c"].map(|name| cluster.create_target(name, "data"));
    cluster.apply_manifest(build_grant("platform/g", "team", build_grant_targets(&["a", "b"])));
    let dependent = cluster.apply_manifest(build_subnet("dependent", build_cross_namespace_spec()));
    assert_eq!(cluster.get_values(&dependent), json!([[format_id("a"), format_id("b")]]));
    cluster.apply_manifest(build_grant("platform/g", "team", build_grant_targets(&["a"])));
    assert!(cluster.assert_blocked(&dependent, Reason::ReferenceNotGranted).contains("named b"));
    cluster.delete_object(&b);
    assert_eq!(cluster.drain_queue_and_verify().write_count, 0);
}

#[test]
fn revocation_blocks_pinned_and_optional_references() {
    let mut cluster = TestCluster::default();
    cluster.create_target("platform/a", "");
    let grant =
        cluster.apply_manifest(build_grant("platform/g", "team", build_grant_targets(&["a"])));
    let policy = json!({"resolve": "IfNotPresent", "resolution": "Optional"});
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        build_single_spec(with_field(build_name_reference("platform/a"), "policy", policy)),
    ));
    cluster.get_values(&dependent);
    cluster.set_deletion_timestamp(&grant);
    cluster.assert_blocked(&dependent, Reason::ReferenceNotGranted);
}
