use super::*;

fn build_resource(name: &str, arm_type: &str, api_version: &str) -> Manifest {
    let owner = json!({"group": "resources.azure.com", "kind": "ResourceGroup", "name": "group"});
    Manifest::new("armature.dev/v1", "AzureResource", name)
        .with_spec(json!({"type": arm_type, "apiVersion": api_version, "owner": owner}))
        .with_spec(json!({"body": {"location": LOCATION}}))
}

fn build_reference(name: &str) -> Value {
    json!({"group": "armature.dev", "kind": "AzureResource", "name": name})
}

#[test]
fn a_type_that_aso_lacks_is_created_repaired_referred_to_exported_and_deleted() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let body = json!({
        "sku": {"name": "G2"},
        "tags": {"team": "ours"},
        "identity": {
            "type": "UserAssigned",
            "userAssignedIdentities": {"$identities": [{"reference": build_app()}]},
        },
        "properties": {"note": {"$secret": build_password_reference()}},
    });
    let arm_type = "Microsoft.Maps/accounts";
    let manifest = build_resource("it", arm_type, "2023-06-01").with_spec(json!({"body": body}));
    let manifest = manifest.with_spec(build_exports("body.location"));
    check_lifecycle(&environment, manifest, arm_type, "/identity/userAssignedIdentities");
}

#[test]
fn an_unknown_type_shows_what_is_asked_and_follows_its_inputs() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    environment.apply_json(resource_group("group"));
    build_secret(&environment, PASSWORD);
    environment.apply_json(
        Manifest::new("v1", "ConfigMap", "sizes").with_patch(json!({"data": {"a": "big"}})),
    );
    let size = json!({"$fromConfig": {"name": "sizes", "key": "a"}});
    let properties = json!({"size": size, "pin": {"$secret": build_password_reference()}});
    let manifest = build_resource("it", "Contoso.Widgets/widgets", "2026-01-01");
    let widget =
        environment.apply_json(manifest.with_spec(json!({"body": {"properties": properties}})));
    let status = widget.wait_until_ready()["status"].take();
    let id = widget.get_arm_id();
    assert_eq!((&status["id"], &status["body"]), (&json!(id), &Value::Null));

    build_secret(&environment, "another-password");
    wait_until("the new password", || {
        environment.sim().field(&id, "/properties/pin") == "another-password"
    });
    widget.patch(json!({"spec": {"operatorSpec": {"statusFields": ["body.properties"]}}}));
    let shown = widget.wait_until_ready()["status"]["body"]["properties"].take();
    assert_eq!((&shown["size"], &shown["pin"]), (&json!("big"), &Value::Null));
    assert_eq!(environment.sim().count(Match::put(&id)), 2);

    let mut leak = build_exports("id");
    leak["operatorSpec"]["secretExpressions"] = Value::Null;
    leak["operatorSpec"]["configMapExpressions"][0]["value"] = "secret.keys.primaryKey".into();
    widget.patch(json!({"spec": leak}));
    assert!(
        widget
            .wait_for_reason("OutputsExported", "InvalidSpec")
            .message
            .contains("secretExpressions")
    );
    assert_eq!(environment.sim().count(Match::post("*/listKeys")), 0);

    let retyped = widget.try_patch(json!({"spec": {"type": "Contoso.Widgets/gadgets"}}));
    assert!(retyped.unwrap_err().message.contains("the type cannot change"));
    // Deleting needs no valid spec.
    widget.patch(json!({"spec": {"operatorSpec": {"actions": {"keys": "restart"}}}}));
    widget.wait_for_reason("Synced", "InvalidSpec");
    widget.delete().wait_until_deleted();
    assert!(environment.sim().resource(&id).is_none());
}

#[test]
fn it_owns_typed_kinds_of_the_right_type_and_keeps_and_guards_them() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    environment.apply_json(resource_group("group"));
    let network = build_resource("net", "Microsoft.Network/virtualNetworks", "2024-03-01");
    let network = environment.apply_json(network);
    environment.apply_json(build_resource("other", "Contoso.Widgets/widgets", "2026-01-01"));
    let subnet = |name, owner| {
        let spec =
            json!({"owner": build_reference(owner), "managementPolicies": ["Observe", "Create"]});
        let kind = "VirtualNetworksSubnet";
        environment.apply_json(
            Manifest::new("network.azure.com/v1api20240301", kind, name).with_spec(spec),
        )
    };
    let (child, unmanaged_child) = (subnet("child", "net"), subnet("stray", "other"));
    child.wait_until_ready();
    let id = child.get_arm_id();
    assert_eq!(id, format!("{}/subnets/child", network.get_arm_id()));
    let message = unmanaged_child.wait_for_reason("Synced", "InvalidSpec").message;
    assert!(message.contains("this is a Contoso.Widgets/widgets"), "{message}");

    network.patch(json!({"spec": {"body": {"tags": {"v": "2"}}}})).wait_until_ready();
    assert_eq!(environment.sim().field(&network.get_arm_id(), "/tags/v"), "2");
    assert!(network.delete().wait_for_reason("Synced", "DeletionBlocked").message.contains(&id));
    assert!(environment.sim().resource(&id).is_some());
}

#[test]
fn an_adopted_resource_keeps_what_the_spec_does_not_declare_and_is_released() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let (sim, id) = (environment.sim(), resource_id("group", "Contoso.Widgets/widgets/it"));
    let external = json!({"location": LOCATION, "properties": {"size": 1, "colour": "red"}});
    sim.seed(&id, external).unwrap();
    let owner = json!({"group": null, "kind": null, "name": null, "armId": group_id("group")});
    let spec = json!({"owner": owner, "body": {"properties": {"size": 2}}});
    let widget = environment
        .apply_json(build_resource("it", "Contoso.Widgets/widgets", "2026-01-01").with_spec(spec));
    widget.wait_until_ready();
    widget.delete().wait_until_deleted();
    let pending_write = ["size", "colour"].map(|key| sim.field(&id, &format!("/properties/{key}")));
    assert_eq!(pending_write, [json!(2), json!("red")]);
    assert_eq!((sim.count(Match::patch(&id)), sim.count(Match::writes(&id))), (1, 1));
}
