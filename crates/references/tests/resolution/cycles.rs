use armature_api::Reason;
use serde_json::json;

use crate::cluster::*;

#[test]
fn every_member_of_a_cycle_reports_it_until_it_is_broken() {
    let mut cluster = TestCluster::default();
    let [a, b, c, non_member] =
        [("a", "b"), ("b", "c"), ("c", "a"), ("non-member", "a")].map(|(name, next)| {
            cluster
                .apply_manifest(build_subnet(name, build_single_spec(build_name_reference(next))))
        });
    let format_path =
        |names: [&str; 4]| names.map(|name| format!("{SUBNET_KIND} team/{name}")).join(" -> ");
    assert!(
        cluster
            .assert_blocked(&a, Reason::DependencyCycle)
            .contains(&format_path(["a", "b", "c", "a"]))
    );
    assert!(
        cluster
            .assert_blocked(&c, Reason::DependencyCycle)
            .contains(&format_path(["c", "a", "b", "c"]))
    );
    cluster.assert_blocked(&non_member, Reason::ReferenceNotFound);

    cluster.apply_manifest(build_subnet(
        "c",
        build_single_spec(make_optional(build_name_reference("a"))),
    ));
    assert_eq!(cluster.get_values(&c), json!([null]));
    for waiting in [a, b] {
        cluster.assert_blocked(&waiting, Reason::ReferenceNotFound);
    }
}

#[test]
fn objects_that_have_ids_may_refer_to_each_other() {
    let mut cluster = TestCluster::default();
    let [a, b] = [("a", "b"), ("b", "a")].map(|(name, next)| {
        cluster.apply_manifest(build_subnet(name, build_single_spec(build_name_reference(next))))
    });
    cluster.assert_blocked(&a, Reason::DependencyCycle);
    cluster.provision_resource(&a, &format_id("a"));
    assert_eq!(cluster.get_values(&b), json!([format_id("a")]));
    cluster.provision_resource(&b, &format_id("b"));
    assert_eq!(cluster.get_values(&a), json!([format_id("b")]));
}

#[test]
fn a_cycle_may_pass_through_an_owner_and_an_export() {
    let mut cluster = TestCluster::default();
    let build_assignment = |name, spec| {
        build_manifest("authorization.azure.com/v1api20220401", "RoleAssignment", name, spec)
    };
    let entry = json!({"name": "ids", "key": "principal"});
    let parent =
        cluster.apply_manifest(build_assignment("parent", json!({"principalIdFromConfig": entry})));
    cluster.assert_blocked(&parent, Reason::ConfigMapNotFound);
    let child = cluster.apply_manifest(build_assignment(
        "child",
        json!({
            "owner": {"group": "authorization.azure.com", "kind": "RoleAssignment", "name": "parent"},
            "operatorSpec": {"configMapExpressions": [entry]},
        }),
    ));
    assert!(cluster.assert_blocked(&parent, Reason::DependencyCycle).contains(
        "RoleAssignment team/parent -> ConfigMap team/ids[principal] -> RoleAssignment team/child"
    ));
    assert_eq!(cluster.get_owner_condition(&child).reason, Reason::DependencyCycle);
    cluster.delete_object(&child);
    cluster.assert_blocked(&parent, Reason::ConfigMapNotFound);
}

#[test]
fn cycle_message_hides_objects_without_a_grant() {
    let mut cluster = TestCluster::default();
    let build_targets = |name| json!([{"group": NETWORK_GROUP, "kind": SUBNET_KIND, "name": name}]);
    cluster.apply_manifest(build_grant("platform/g", "team", build_targets("front")));
    cluster.apply_manifest(build_grant("team/g", "platform", build_targets("dependent")));
    cluster.apply_manifest(build_subnet(
        "platform/front",
        build_single_spec(build_name_reference("hidden")),
    ));
    cluster.apply_manifest(build_subnet(
        "platform/hidden",
        build_single_spec(build_name_reference("team/dependent")),
    ));
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        build_single_spec(build_name_reference("platform/front")),
    ));
    let message = cluster.assert_blocked(&dependent, Reason::DependencyCycle);
    assert!(message.contains("platform/front -> (another namespace) -> "), "{message}");
    assert!(!cluster.objects[&dependent].status.to_string().contains("hidden"));
}
