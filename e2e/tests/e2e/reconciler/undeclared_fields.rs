//! A write preserves whatever the spec does not declare.

use arm_sim::{Fault, Quirk};
use armature_e2e::fixtures::{subnet, virtual_network};

use super::*;

#[test]
fn a_parent_keeps_the_children_that_kubernetes_does_not_know() {
    let environment = start_with_group(TestEnvironment::builder());
    let network = "network.azure.com/v1api20240301";
    let parents = [
        (network, "VirtualNetwork", "Microsoft.Network/virtualNetworks", "subnets"),
        (network, "RouteTable", "Microsoft.Network/routeTables", "routes"),
        (
            network,
            "NetworkSecurityGroup",
            "Microsoft.Network/networkSecurityGroups",
            "securityRules",
        ),
        (network, "LoadBalancer", "Microsoft.Network/loadBalancers", "inboundNatRules"),
        (
            "compute.azure.com/v1api20220301",
            "VirtualMachineScaleSet",
            "Microsoft.Compute/virtualMachineScaleSets",
            "extensions",
        ),
    ];
    for (api_version, kind, arm_type, collection) in parents {
        for name in ["created", "adopted"] {
            let id = resource_id("group", &format!("{arm_type}/{name}"));
            let child = format!("{id}/{collection}/theirs");
            let add_child =
                || environment.sim().seed(&child, json!({"properties": {"setting": 7}})).unwrap();
            if name == "adopted" {
                environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
                add_child();
            }
            let manifest = Manifest::new(api_version, kind, name)
                .with_spec(json!({"location": LOCATION, "tags": {"v": "1"}}));
            let object = environment.apply_json(with_owner_id(manifest, &group_id("group")));
            object.wait_until_ready();
            if name == "created" {
                add_child();
            }
            edit_and_wait(&object, json!({"tags": {"v": "2"}}));
            assert_eq!(
                (
                    environment.sim().field(&id, "/tags/v"),
                    environment.sim().field(&child, "/properties/setting")
                ),
                (json!("2"), json!(7)),
                "{id}"
            );
        }
    }
}

#[test]
fn a_child_made_between_the_read_and_the_write_survives() {
    let environment = start_with_group(TestEnvironment::builder());
    let network =
        environment.apply_json(with_owner_id(virtual_network("net", "group"), &group_id("group")));
    network.wait_until_ready();
    let child = format!("{}/subnets/late", network.get_arm_id());
    let late = child.clone();
    environment.sim().inject(
        Fault::then(Match::get(network.get_arm_id()), move |cloud| {
            _ = cloud.seed(&late, json!({}))
        })
        .once(),
    );
    edit_and_wait(&network, json!({"tags": {"v": "2"}}));
    assert!(environment.sim().exists(&child));
}

#[test]
fn an_ignored_tag_causes_no_write_and_survives_one() {
    let environment = start_with_group(with_short_sync_period());
    let spec = json!({"tags": {"team": "a", "cost.centre/id": "0"}, "operatorSpec": {"ignoreChanges": ["tags.cost.centre/id", "tags.added"]}});
    let object = environment.apply_json(build_app("app").with_spec(spec));
    object.wait_until_ready();
    environment
        .sim()
        .edit(
            &get_app_id("app"),
            json!({"tags": {"cost.centre/id": "42", "added": "1", "stray": "1"}}),
        )
        .unwrap();
    object.wait_until("the live tags", |object| object["status"]["tags"]["added"] == "1");
    assert_eq!(environment.sim().writes(), 1);
    edit_and_wait(&object, json!({"tags": {"team": "b"}}));
    assert_eq!(
        environment.sim().field(&get_app_id("app"), "/tags"),
        json!({"team": "b", "cost.centre/id": "42", "added": "1"})
    );
}

#[test]
fn upgrading_a_cluster_sends_back_what_azure_assigned_and_spec_is_never_written() {
    let environment = start_with_group(TestEnvironment::builder());
    let id = |name: &str| {
        resource_id("group", &format!("Microsoft.ContainerService/managedClusters/{name}"))
    };
    environment.sim().seed(&id("adopted"), json!({"location": LOCATION, "properties": {"dnsPrefix": "c", "kubernetesVersion": "1.32"}})).unwrap();
    for (name, policies) in [
        ("adopted", Value::Null),
        ("late", json!(["Observe", "Create", "Update", "LateInitialize"])),
    ] {
        let spec = json!({"location": LOCATION, "owner": {"armId": group_id("group")}, "dnsPrefix": "c", "kubernetesVersion": "1.32", "managementPolicies": policies});
        let cluster = environment.apply_json(
            Manifest::new("containerservice.azure.com/v1api20250801", "ManagedCluster", name)
                .with_spec(spec),
        );
        cluster.wait_until_ready();
        environment.sim().edit(&id(name), json!({"tags": {"theirs": "1"}})).unwrap();
        edit_and_wait(&cluster, json!({"kubernetesVersion": "1.33"}));
        let sent = environment.sim().requests(Match::put(id(name))).pop().unwrap().body;
        assert_eq!(sent["properties"]["kubernetesVersion"], "1.33");
        assert_eq!(
            (&sent["properties"]["networkProfile"]["podCidr"], &sent["tags"]),
            (&json!("10.244.0.0/16"), &json!({"theirs": "1"}))
        );
        assert_eq!(cluster.get()["metadata"]["generation"], 2);
    }
    assert_eq!(list_write_methods(&environment, &id("adopted")), ["PUT"]);
}

#[test]
fn one_stale_404_does_not_overwrite_a_parent() {
    let environment = start_with_group(TestEnvironment::builder());
    let network =
        environment.apply_json(with_owner_id(virtual_network("net", "group"), &group_id("group")));
    network.wait_until_ready();
    environment.sim().inject(
        Fault::error(Match::get(network.get_arm_id()), 404, "ResourceNotFound", "Not here").once(),
    );
    refresh_and_wait(&environment, &network);
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn a_stale_read_after_a_write_causes_no_second_write() {
    let environment = start_with_group(with_short_sync_period());
    let object = environment.apply_json(build_app("app").with_spec(json!({"tags": {"v": "1"}})));
    object.wait_until_ready();
    environment.sim().quirk(get_app_id("app").as_str(), Quirk::StaleReads(2));
    edit_and_wait(&object, json!({"tags": {"v": "2"}}));
    object.wait_until("the new value", |object| object["status"]["tags"]["v"] == "2");
    assert_eq!(
        (object.wait_for_condition("Synced").message, environment.sim().writes()),
        (String::new(), 2)
    );
}

#[test]
fn an_optional_reference_without_a_value_unsets_nothing() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.apply_json(with_owner_id(virtual_network("net", "group"), &group_id("group")));
    let rules = resource_id("group", "Microsoft.Network/networkSecurityGroups/rules");
    let object = environment.apply_json(
        subnet("sub", "net", "10.0.0.0/24")
            .with_spec(json!({"networkSecurityGroup": {"reference": {"armId": rules}}})),
    );
    object.wait_until_ready();
    let missing = json!({"armId": null, "group": "network.azure.com", "kind": "NetworkSecurityGroup", "name": "later", "policy": {"resolution": "Optional"}});
    edit_and_wait(
        &object,
        json!({"addressPrefix": "10.0.1.0/24", "networkSecurityGroup": {"reference": missing}}),
    );
    let held = |field: &str| {
        environment.sim().field(&object.get_arm_id(), &format!("/properties/{field}"))
    };
    assert_eq!(
        (held("addressPrefix"), held("networkSecurityGroup/id")),
        (json!("10.0.1.0/24"), json!(rules))
    );
    edit_and_wait(&object, json!({"networkSecurityGroup": null}));
    assert_eq!(held("networkSecurityGroup"), Value::Null);
}
