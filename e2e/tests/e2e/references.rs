//! Owners, references, selectors and grants, from the manifest to what Azure holds.

use crate::conditions::{OWNER_RESOLVED, READY, REFERENCES_RESOLVED};
use arm_sim::{Fault, Match};
use armature_e2e::fixtures::*;
use armature_e2e::{
    Exporter, ObjectHandle, Reconciler, Resolver, TestEnvironment, block_on, wait_until,
};
use serde_json::{Value, json};

const NETWORK: &str = "network.azure.com";

fn build_network_resource(kind: &str, name: &str) -> Manifest {
    Manifest::new("network.azure.com/v1api20240301", kind, name)
        .with_spec(json!({"location": LOCATION, "owner": {"name": "group"}}))
}

fn build_reference(kind: &str, name: &str) -> Value {
    json!({"group": NETWORK, "kind": kind, "name": name})
}

fn build_selector(kind: &str) -> Value {
    json!({"group": NETWORK, "kind": kind, "selector": {"matchLabels": {"tier": "data"}}})
}

fn with_optional_policy(mut reference: Value) -> Value {
    reference["policy"] = json!({"resolution": "Optional"});
    reference
}

fn build_routed_subnet(route_table: Value) -> Manifest {
    subnet("subnet", "network", "10.0.1.0/24")
        .with_spec(json!({"routeTable": {"reference": route_table}}))
}

fn start_with_network(environment: TestEnvironment) -> TestEnvironment {
    environment.apply_json(resource_group("group"));
    environment.apply_json(virtual_network("network", "group"));
    environment
}

/// The ARM id of an object, once it is ready.
#[track_caller]
fn wait_for_id(object: &ObjectHandle) -> String {
    object.wait_until_ready()["status"]["id"].as_str().unwrap().to_owned()
}

/// Waits until Azure holds `expected` under the resource's `properties`, and the object is ready.
#[track_caller]
fn wait_for_azure_value(
    environment: &TestEnvironment,
    object: &ObjectHandle,
    pointer: &str,
    expected: impl Into<Value>,
) {
    let (id, pointer, expected) =
        (wait_for_id(object), format!("/properties/{pointer}"), expected.into());
    wait_until(&format!("{pointer} of {id} to be {expected}"), || {
        environment.sim().field(&id, &pointer) == expected
    });
    object.wait_until_ready();
}

#[test]
fn crossplane_runtime_655_two_selectors_never_unset_each_other() {
    let builder = TestEnvironment::builder().with_env("AZURE_SYNC_PERIOD", "100ms");
    let environment = start_with_network(builder.start(&[Resolver, Reconciler]));
    let first = environment
        .apply_json(build_network_resource("RouteTable", "first").with_label("tier", "data"));
    let second = environment.apply_json(build_network_resource("RouteTable", "second"));
    let late = json!({"reference": with_optional_policy(build_selector("NetworkSecurityGroup"))});
    let subnet = environment.apply_json(
        build_routed_subnet(build_selector("RouteTable"))
            .with_spec(json!({"networkSecurityGroup": late})),
    );
    wait_for_azure_value(&environment, &subnet, "routeTable/id", wait_for_id(&first));
    wait_for_azure_value(&environment, &subnet, "networkSecurityGroup", Value::Null);

    second.label("tier", "data");
    first.label("tier", "old");
    let rules = build_network_resource("NetworkSecurityGroup", "rules").with_label("tier", "data");
    let rules = environment.apply_json(rules);
    let both_hold = || {
        wait_for_azure_value(&environment, &subnet, "routeTable/id", wait_for_id(&second));
        wait_for_azure_value(&environment, &subnet, "networkSecurityGroup/id", wait_for_id(&rules));
    };
    both_hold();

    let (resolver, puts) = (environment.get_replica(Resolver), environment.sim().writes());
    let writes = environment.record_api_writes(|| {
        // A second match that is created and deleted makes the resolver reconcile again.
        for tier in ["data", "old"].repeat(10) {
            let passes = resolver.get_reconcile_count(&subnet.kind);
            first.label("tier", tier);
            wait_until("a pass", || resolver.get_reconcile_count(&subnet.kind) > passes);
        }
        environment.get_replica(Reconciler).wait_for_reconciles(&subnet.kind, 20);
        both_hold();
    });
    assert!(writes.is_empty(), "{writes:?}");
    assert_eq!(environment.sim().writes(), puts);
    assert_eq!(subnet.get()["metadata"]["generation"], 1);
}

#[test]
fn an_edited_reference_and_a_recreated_target_are_followed() {
    let environment = start_with_network(TestEnvironment::new(&[Resolver, Reconciler]));
    let [first, second] = ["first", "second"]
        .map(|name| environment.apply_json(build_network_resource("RouteTable", name)));
    let subnet =
        environment.apply_json(build_routed_subnet(build_reference("RouteTable", "first")));
    wait_for_azure_value(&environment, &subnet, "routeTable/id", wait_for_id(&first));
    environment.apply_json(build_routed_subnet(with_optional_policy(build_reference(
        "RouteTable",
        "second",
    ))));
    let lost = wait_for_id(&second);
    wait_for_azure_value(&environment, &subnet, "routeTable/id", lost.as_str());

    second.annotate("serviceoperator.azure.com/reconcile-policy", "detach-on-delete");
    second.delete().wait_until_deleted();
    let kept = subnet.wait_for_reason(REFERENCES_RESOLVED, "LastValueKept");
    assert!(kept.is_true() && kept.message.contains("second does not exist"), "{kept:?}");
    wait_for_azure_value(&environment, &subnet, "routeTable/id", lost.as_str());

    environment.apply_json(
        build_network_resource("RouteTable", "second").with_spec(json!({"azureName": "third"})),
    );
    assert_ne!(wait_for_id(&second), lost);
    wait_for_azure_value(&environment, &subnet, "routeTable/id", wait_for_id(&second));
}

#[test]
fn a_recreated_identitys_new_principal_reaches_its_dependant() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let password = environment.track_secret("correct-horse-battery");
    let server =
        Manifest::new("sql.azure.com/v1api20211101", "Server", "server").with_spec(json!({
            "location": LOCATION, "owner": {"name": "group"}, "administratorLogin": "admin",
            "administratorLoginPassword": {"name": "admin", "key": "password"},
            "administrators": {"sidFromConfig": {"name": "ids", "key": "principalId"}},
        }));
    environment.apply_json(resource_group("group"));
    let server = environment.apply_json(server);
    let missing = server.wait_for_reason(READY, "SecretNotFound").message;
    assert!(missing.contains("spec.administrators.sidFromConfig: ConfigMap"), "{missing}");
    environment.apply_json(secret("admin", &[("other", &password)]));
    server.wait_until("the missing key", |object| {
        object["status"].to_string().contains("has no key")
    });
    environment.apply_json(secret("admin", &[("password", &password)]));

    let principals = [(); 2].map(|()| {
        let app = environment
            .apply_json(identity("app", "group").with_config_map_export("principalId", "ids"));
        let principal = app.wait_until_ready()["status"]["principalId"].clone();
        wait_for_azure_value(&environment, &server, "administrators/sid", principal.clone());
        app.delete().wait_until_deleted();
        // The garbage collector may not know the kind yet, or may have been first.
        environment.control_plane().client().delete(&environment.config_map("ids").path()).ok();
        principal
    });
    assert_ne!(principals[0], principals[1]);
}

#[test]
fn another_namespace_is_used_only_with_a_grant_and_revoking_it_deletes_nothing() {
    let environment =
        TestEnvironment::builder().with_namespace("platform").start(&[Resolver, Reconciler]);
    let platform = environment.namespace("platform");
    let owner = json!({"owner": {"namespace": platform.name()}});
    let app = environment.apply_json(identity("app", "group").with_spec(owner));
    let rejection = app.wait_for_reason(READY, "ReferenceNotGranted");
    let group = platform.apply_json(resource_group("group"));
    let group_id = wait_for_id(&group);
    assert_eq!(app.wait_for_reason(READY, "ReferenceNotGranted"), rejection);

    let grant = Manifest::new("armature.dev/v1", "ReferenceGrant", "teams").with_spec(json!({
        "from": [{"group": "*", "kind": "*", "namespace": environment.name()}],
        "to": [{"group": "resources.azure.com", "kind": "ResourceGroup", "name": "group"}],
    }));
    let granted = platform.apply_json(grant.clone());
    let app_id = wait_for_id(&app);
    assert!(app_id.to_lowercase().starts_with(&group_id.to_lowercase()), "{app_id}");
    assert_eq!(app.get()["metadata"].get("ownerReferences"), None);

    let puts = environment.sim().writes();
    granted.delete();
    app.wait_for_reason(OWNER_RESOLVED, "ReferenceNotGranted");
    app.patch(json!({"spec": {"tags": {"edited": "yes"}}}))
        .wait_for_reason(READY, "ReferenceNotGranted");
    environment.wait_until_idle();
    assert_eq!((environment.sim().writes(), environment.sim().exists(&app_id)), (puts, true));

    platform.apply_json(grant);
    app.wait_until_ready();
    assert_eq!(environment.sim().field(&app_id, "/tags/edited"), "yes");
    granted.delete();
    app.wait_for_reason(READY, "ReferenceNotGranted");
    app.delete().wait_until_deleted();
    assert!(!environment.sim().exists(&app_id), "deleting its own resource needs no grant");
}

#[test]
fn a_dependant_that_azure_rejected_is_retried_as_soon_as_its_prerequisite_is_ready() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let puts = |arm_type| Match::put("*").of_type(format!("Microsoft.Network/{arm_type}"));
    let no_routes =
        environment.sim().inject(Fault::error(puts("routeTables"), 400, "NotNow", "not now"));
    let rejection =
        Fault::error(puts("virtualNetworks/subnets"), 400, "InvalidParameter", "no table");
    // No timer retries the subnet within the test: only its route table's change can.
    let no_subnets = environment.sim().inject(rejection.retry_after(3600));
    let subnet =
        environment.apply_json(build_routed_subnet(build_reference("RouteTable", "routes")));
    let routes = environment.apply_json(build_network_resource("RouteTable", "routes"));
    environment.apply_json(virtual_network("network", "group"));
    subnet.wait_for_reason(READY, "WaitingForOwner");
    environment.apply_json(resource_group("group"));
    subnet.wait_for_reason(READY, "InvalidParameter");

    no_subnets.clear();
    no_routes.clear();
    routes.patch(json!({"spec": {"tags": {"try": "again"}}}));
    wait_for_azure_value(&environment, &subnet, "routeTable/id", wait_for_id(&routes));
}

#[test]
fn a_list_selector_follows_its_matches_and_a_restart_writes_nothing() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    environment.apply_json(resource_group("group"));
    let address = |name| {
        environment
            .apply_json(build_network_resource("PublicIPAddress", name).with_label("tier", "data"))
    };
    let [c, a] = ["c", "a"].map(address);
    let addresses =
        json!({"publicIpAddresses": [{"reference": build_selector("PublicIPAddress")}]});
    let gateway = environment
        .apply_json(build_network_resource("NatGateway", "gateway").with_spec(addresses));
    let holds = |addresses: &[&ObjectHandle]| {
        let ids =
            Value::from_iter(addresses.iter().map(|address| json!({"id": wait_for_id(address)})));
        wait_for_azure_value(&environment, &gateway, "publicIpAddresses", ids);
    };
    holds(&[&a, &c]);

    let creation =
        environment.sim().hold(Match::put("*").of_type("Microsoft.Network/publicIPAddresses"));
    let b = address("b");
    block_on(creation.started()).unwrap();
    assert!(
        gateway
            .wait_for_reason(READY, "ReferenceNotFound")
            .message
            .contains("/b to exist in Azure")
    );
    creation.release();
    holds(&[&a, &b, &c]);
    a.label("tier", "web");
    holds(&[&b, &c]);
    let confirmed = environment
        .list_audit_events()
        .into_iter()
        .any(|call| call.account == Resolver.name() && call.verb == "get" && call.name == a.name);
    assert!(confirmed, "a list shrinks only after an uncached read");

    let writes = environment.record_api_writes(|| {
        let resolver = environment.restart_replica(Resolver);
        wait_until("a pass", || resolver.get_reconcile_count(&gateway.kind) > 0.0);
        resolver.wait_until_idle();
    });
    assert!(writes.is_empty(), "{writes:?}");
}

#[test]
fn resources_that_refer_to_each_other_converge_if_azure_accepts_them() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    environment.apply_json(resource_group("group"));
    let addresses = json!({"publicIpAddresses": [{"reference": build_reference("PublicIPAddress", "address")}]});
    let gateway = environment
        .apply_json(build_network_resource("NatGateway", "gateway").with_spec(addresses));
    let back = json!({"natGateway": {"reference": build_reference("NatGateway", "gateway")}});
    let address = environment
        .apply_json(build_network_resource("PublicIPAddress", "address").with_spec(back));
    wait_for_azure_value(&environment, &gateway, "publicIpAddresses/0/id", wait_for_id(&address));
    wait_for_azure_value(&environment, &address, "natGateway/id", wait_for_id(&gateway));
    gateway.wait_for_reason(REFERENCES_RESOLVED, "Succeeded");
}

#[test]
fn a_deadlock_shows_its_path_and_an_optional_reference_ends_it() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    environment.apply_json(resource_group("group"));
    let [no_gateways, no_addresses] = ["natGateways", "publicIPAddresses"].map(|arm_type| {
        let puts = Match::put("*").of_type(format!("Microsoft.Network/{arm_type}"));
        environment.sim().inject(Fault::error(
            puts,
            400,
            "InvalidResourceReference",
            "it is not there",
        ))
    });
    let address = |reference| {
        let gateway = json!({"natGateway": {"reference": reference}});
        environment
            .apply_json(build_network_resource("PublicIPAddress", "address").with_spec(gateway))
    };
    let addresses = json!([{"reference": build_reference("PublicIPAddress", "address")}]);
    let gateway = build_network_resource("NatGateway", "gateway")
        .with_spec(json!({"publicIpAddresses": addresses}));
    let gateway = environment.apply_json(gateway);
    address(build_reference("NatGateway", "gateway"))
        .wait_for_reason(READY, "InvalidResourceReference");
    gateway.wait_for_reason(READY, "InvalidResourceReference");
    let path = "NatGateway */gateway -> PublicIPAddress */address -> NatGateway */gateway";
    let message = gateway.wait_for_reason(REFERENCES_RESOLVED, "DependencyCycle").message;
    assert!(message.contains(&path.replace('*', environment.name())), "{message}");

    let address = address(with_optional_policy(build_reference("NatGateway", "gateway")));
    address.wait_for_reason(REFERENCES_RESOLVED, "OptionalReferenceLeftOut");
    no_addresses.clear();
    wait_for_azure_value(&environment, &address, "natGateway", Value::Null);
    no_gateways.clear();
    wait_for_azure_value(&environment, &gateway, "publicIpAddresses/0/id", wait_for_id(&address));
    wait_for_azure_value(&environment, &address, "natGateway/id", wait_for_id(&gateway));
}

#[test]
fn its_status_is_written_once_restored_if_removed_and_dropped_when_not_needed() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let group =
        wait_for_id(&environment.apply_json(resource_group("group").with_label("tier", "data")));
    let owner = json!({"name": null, "selector": {"matchLabels": {"tier": "data"}}});
    let app = environment.apply_json(identity("app", "").with_spec(json!({"owner": owner})));
    app.wait_until_ready();
    assert_eq!(environment.list_api_writes_by(Resolver).len(), 1);

    let block = |object: &Value| object["status"]["armature"]["resolved"].clone();
    let resolved = block(&app.get());
    app.patch_status(json!({"armature": {"resolved": null}}));
    app.wait_until("its block to come back", |object| block(object) == resolved);

    app.patch(json!({"spec": {"owner": {"selector": null, "armId": group}}}));
    app.wait_until("its block to go", |object| block(object).is_null());
    assert_eq!(
        armature_e2e::parse_object(&app.wait_until_ready())
            .condition(armature_api::ConditionType::OwnerResolved),
        None
    );
}

#[test]
fn an_element_is_repeated_for_each_match_and_left_out_whole_without_one() {
    let environment = start_with_network(TestEnvironment::new(&[Resolver, Reconciler]));
    let subnets = [("a", "10.0.1.0/24"), ("b", "10.0.2.0/24")].map(|(name, prefix)| {
        environment.apply_json(subnet(name, "network", prefix).with_label("tier", "data"))
    });
    let kind = "VirtualNetworksSubnet";
    let rules = [build_selector(kind), with_optional_policy(build_reference(kind, "absent"))]
        .map(|reference| json!({"action": "Allow", "reference": reference}));
    let firewall = json!({"networkAcls": {"defaultAction": "Deny", "virtualNetworkRules": rules}});
    let account = environment.apply_json(storage_account("account", "group").with_spec(firewall));
    let expected = subnets.map(|subnet| json!({"action": "Allow", "id": wait_for_id(&subnet)}));
    wait_for_azure_value(
        &environment,
        &account,
        "networkAcls/virtualNetworkRules",
        expected.to_vec(),
    );
}

#[test]
fn an_input_that_the_resolver_may_not_read_is_reported_and_retried() {
    let environment = TestEnvironment::new(&[]);
    let password = json!({"administratorLoginPassword": {"name": "admin", "key": "password"}});
    let server = Manifest::new("sql.azure.com/v1api20211101", "Server", "db")
        .with_spec(json!({"location": LOCATION, "owner": {"armId": arm_sim::group_id("group")}}));
    let server = environment.apply_json(server.with_spec(password));
    environment.apply_json(secret("admin", &[("password", "a-password")]));

    let account =
        environment.apply_yaml("{apiVersion: v1, kind: ServiceAccount, metadata: {name: narrow}}");
    let rbac = |kind| Manifest::new("rbac.authorization.k8s.io/v1", kind, environment.name());
    let azure = include_str!("../../../charts/armature/files/api-groups.txt").lines();
    let managed = ["armature.dev", "azure.armature.dev", "apiextensions.k8s.io"];
    let watched = Vec::from_iter(azure.chain(managed));
    let allow = |core: &[&str]| {
        let groups = ["sql.azure.com", "coordination.k8s.io"];
        environment.apply_json(rbac("ClusterRole").with_patch(json!({"rules": [
            {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": watched, "resources": ["*"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": [""], "resources": core, "verbs": ["get", "list", "watch"]},
        ]})))
    };
    let role = allow(&["namespaces"]);
    let binding = environment.apply_json(rbac("ClusterRoleBinding").with_patch(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role.name},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": environment.name()}],
    })));
    environment.start_replica_with_env(
        Resolver,
        &[("KUBECONFIG", &environment.write_kubeconfig_for(&account))],
    );
    let message = server.wait_for_reason(READY, "SecretNotFound").message;
    assert!(message.contains("admin cannot be read"), "{message}");
    allow(&["namespaces", "secrets"]);
    server.wait_for_condition(REFERENCES_RESOLVED);
    environment.get_replica(Resolver).stop();
    [role, binding].iter().for_each(|object| object.delete().wait_until_deleted());
}
