//! The rules that are data: error classes, state checks, missing verbs, and names.

use arm_sim::{CLIENT, Fault, Match, Quirk, group_id, resource_id};
use armature_e2e::fixtures;
use armature_e2e::{Exporter, Reconciler, block_on};
use serde_json::json;

use super::{build_child, seed_resource, start_environment};

#[test]
fn an_error_that_means_a_race_to_one_kind_is_retried_sooner() {
    let environment = start_environment();
    let account = resource_id("g", "Microsoft.DocumentDB/databaseAccounts/a");
    seed_resource(&environment, &account);
    environment.sim().inject(Fault::error(Match::put("*"), 400, "BadRequest", "Not yet."));
    let identity = fixtures::identity("plain", "g");
    let plain = environment
        .apply_json(identity.with_spec(json!({"owner": {"name": null, "armId": group_id("g")}})));
    plain.wait_for_reason("Ready", "BadRequest");
    let database =
        build_child(&account, "documentdb.azure.com/v1api20240815", "SqlDatabase", "racing");
    let racing = environment.apply_json(database.with_spec(json!({"resource": {"id": "racing"}})));

    // The slow retry class makes its third attempt after 1 + 2 seconds, and the very slow one after
    // 5 + 20.
    block_on(environment.sim().wait_for_count(Match::put("*/racing"), 3)).unwrap();
    assert!(environment.sim().count(Match::put("*/plain")) < 3);
    assert_eq!(racing.wait_for_reason("Ready", "BadRequest").message, "Not yet.");
}

#[test]
fn a_write_waits_while_the_resource_or_its_owner_is_stopped() {
    let environment = start_environment();
    let id = resource_id("g", "Microsoft.DBforPostgreSQL/flexibleServers/server");
    let api_version = "dbforpostgresql.azure.com/v20250801";
    let set_state =
        |state| environment.sim().edit(&id, json!({"properties": {"state": state}})).unwrap();
    let server = build_child(&group_id("g"), api_version, "FlexibleServer", "server");
    let server = environment.apply_json(server.with_spec(json!({"location": fixtures::LOCATION})));
    server.wait_until_ready();

    set_state("Stopped");
    server.patch(json!({"spec": {"tags": {"new": "tag"}}}));
    let database =
        environment.apply_json(build_child(&id, api_version, "FlexibleServersDatabase", "orders"));
    for (object, words) in [(&server, "as properties.state"), (&database, "the owner's")] {
        let message = object.wait_for_reason("Ready", "ReconciliationBlocked").message;
        assert!(message.contains(words) && message.contains("start it"), "{message}");
    }
    assert_eq!(environment.sim().writes(), 1);

    set_state("Ready");
    server.wait_until_ready();
    database.wait_until_ready();
    assert_eq!(environment.sim().field(&id, "/tags/new"), "tag");
}

#[test]
fn a_private_endpoint_is_neither_ready_nor_exported_until_it_is_approved() {
    let environment = start_environment();
    environment.start_replica(Exporter);
    let id = resource_id("g", "Microsoft.Network/privateEndpoints/link");
    let connections = |status| json!([{"name": "c", "properties": {"privateLinkServiceConnectionState": {"status": status}}}]);
    let field = "manualPrivateLinkServiceConnections";
    environment
        .sim()
        .quirk(id.as_str(), Quirk::Forces(format!("/properties/{field}"), connections("Pending")));
    let endpoint =
        build_child(&group_id("g"), "network.azure.com/v1api20240301", "PrivateEndpoint", "link")
            .with_spec(json!({"location": fixtures::LOCATION, field: [{"name": "c"}]}))
            .with_config_map_export("primaryNicPrivateIpAddress", "link");
    let endpoint = environment.apply_json(endpoint);

    assert!(
        endpoint.wait_for_reason("Ready", "PostReconciliationFailure").message.contains("approve")
    );
    environment.wait_until_idle();
    assert_eq!(environment.config_map("link").try_get(), None);

    environment.sim().clear_quirks();
    environment.sim().edit(&id, json!({"properties": {field: connections("Approved")}})).unwrap();
    endpoint.wait_until_ready();
    assert!(
        environment
            .config_map("link")
            .wait_for_key("primaryNicPrivateIpAddress")
            .starts_with("10.")
    );
    assert_eq!(environment.sim().writes(), 1);
}

#[test]
fn a_kind_without_get_is_read_by_head_and_recreated_when_that_finds_nothing() {
    let environment = start_environment();
    let product = resource_id("g", "Microsoft.ApiManagement/service/s/products/p");
    let id = format!("{product}/apis/orders");
    seed_resource(&environment, &product);
    let link = build_child(&product, "apimanagement.azure.com/v20220801", "ProductApi", "orders");
    let link = environment.apply_json(link);
    link.wait_until_ready();
    environment.get_replica(Reconciler).wait_for_reconciles("ProductApi", 2);
    assert_eq!(environment.sim().writes(), 1);

    environment.sim().remove(&id);
    block_on(environment.sim().wait_for_count(Match::put(&id), 2)).unwrap();
    link.wait_until_ready();
    link.delete().wait_until_deleted();
    assert_eq!(
        (environment.sim().exists(&id), environment.sim().count(Match::get(&id))),
        (false, 0)
    );
}

#[test]
fn a_setting_has_its_fixed_name_and_is_left_in_azure_with_a_warning() {
    let environment = start_environment();
    let account = resource_id("g", "Microsoft.Storage/storageAccounts/files");
    seed_resource(&environment, &account);
    let service = build_child(
        &account,
        "storage.azure.com/v1api20230101",
        "StorageAccountsBlobService",
        "any",
    );
    let service = environment.apply_json(service.with_spec(json!({"isVersioningEnabled": true})));
    service.wait_until_ready();
    let id = format!("{account}/blobServices/default");
    assert_eq!(service.get_arm_id(), id);

    service.delete().wait_until_deleted();
    service.wait_for_event("DeletionNotSupportedInAzure");
    assert_eq!(environment.sim().field(&id, "/properties/isVersioningEnabled"), true);
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
}

#[test]
fn a_stable_uuid_name_is_restored_and_a_random_one_lasts_as_long_as_its_object() {
    let environment = start_environment();
    let assignment = |name, convention| {
        build_child(&group_id("g"), "authorization.azure.com/v20220401", "RoleAssignment", name)
            .with_spec(json!({
                "principalId": CLIENT,
                "roleDefinitionReference": {"wellKnownName": "Reader"},
                "operatorSpec": {"namingConvention": convention},
            }))
    };
    let ids = || {
        [("a", "stable"), ("b", "random")].map(|(name, convention)| {
            let object = environment.apply_json(assignment(name, convention));
            object.wait_until_ready();
            object.get_arm_id()
        })
    };
    let first = ids();
    environment.restart_replica(Reconciler).wait_for_reconciles("RoleAssignment", 2);
    assert_eq!((ids(), environment.sim().writes()), (first.clone(), 2));

    for name in ["a", "b"] {
        environment
            .object("authorization.azure.com/v20220401", "RoleAssignment", name)
            .delete()
            .wait_until_deleted();
    }
    let second = ids();
    assert!(first[0] == second[0] && first[1] != second[1], "{first:?} {second:?}");
    assert_eq!(environment.sim().ids("*/roleAssignments/*").len(), 2);
}
