//! Type-specific behavior and quirks.

use arm_sim::{Match, Quirk, Respelling, SUBSCRIPTION, group_id, resource_id};
use serde_json::json;

use crate::{arm::ArmFixture, resources::widget_id};

#[tokio::test]
async fn generated_values_are_stable_until_resource_is_recreated() {
    let (arm, id) =
        (ArmFixture::new(), resource_id("g", "Microsoft.ManagedIdentity/userAssignedIdentities/a"));
    let get_principal_id = async || {
        arm.put_and_get(&id, json!({"properties": {"principalId": "sent"}})).await["properties"]["principalId"].take()
    };
    let first = get_principal_id().await;
    assert_eq!((first.as_str().unwrap().len(), &get_principal_id().await), (36, &first));
    arm.remove(&id);
    assert_ne!(get_principal_id().await, first);
    arm.seed(&id, json!({"properties": {"principalId": "chosen"}})).unwrap();
    assert_eq!(get_principal_id().await, "chosen");

    let identity =
        json!({"type": "SystemAssigned, UserAssigned", "userAssignedIdentities": {&id: {}}});
    let actual = arm.put_and_get(&widget_id("a"), json!({"identity": identity})).await;
    assert!(actual["identity"]["principalId"].is_string());
    assert_eq!(actual["identity"]["userAssignedIdentities"][&id]["principalId"], "chosen");
}

#[tokio::test]
async fn keys_are_stable_until_rotated() {
    let (arm, id) = (ArmFixture::new(), resource_id("g", "Microsoft.ServiceBus/namespaces/bus"));
    arm.put_and_get(&id, json!({})).await;
    let list_keys = async || {
        arm.send_empty(
            "POST",
            &format!("{id}/AuthorizationRules/RootManageSharedAccessKey/listKeys"),
        )
        .await
        .body
    };
    let first = list_keys().await;
    let key = first["primaryKey"].as_str().unwrap();
    let expected = format!(
        "Endpoint=sb://bus.servicebus.windows.net/;SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey={key}"
    );
    assert_eq!(first["primaryConnectionString"], expected);
    assert_ne!(first["secondaryKey"], key);
    arm.put_and_get(&id, json!({})).await;
    assert_eq!(list_keys().await, first);
    arm.rotate_keys(&id).unwrap();
    assert_ne!(list_keys().await["primaryKey"], key);
}

#[tokio::test]
async fn flux_secrets_are_write_only_preserved_by_patch_and_cleared_by_put() {
    let (arm, cluster) =
        (ArmFixture::new(), resource_id("g", "Microsoft.Kubernetes/connectedClusters/arc"));
    arm.seed(&cluster, json!({})).unwrap();
    let id = format!("{cluster}/providers/Microsoft.KubernetesConfiguration/fluxConfigurations/f");
    let properties = json!({"configurationProtectedSettings": {"httpsKey": "s3cret"}, "azureBlob": {"sasToken": "s3cret"}});
    let actual = arm.put_and_get(&id, json!({"properties": properties})).await;
    let count_secrets = || arm.resource(&id).unwrap().to_string().matches("s3cret").count();
    assert!(!actual.to_string().contains("s3cret"));
    arm.patch(&id, json!({"properties": {"suspend": true}})).await;
    assert_eq!(count_secrets(), 2);
    arm.put_and_get(&id, actual).await;
    assert_eq!(count_secrets(), 0);
}

#[tokio::test]
async fn parent_put_deletes_omitted_embedded_children() {
    let arm = ArmFixture::new();
    for (parent, collection, prefix) in [
        ("Network/virtualNetworks", "subnets", ""),
        ("Network/routeTables", "routes", ""),
        ("Network/networkSecurityGroups", "securityRules", ""),
        ("Network/loadBalancers", "inboundNatRules", ""),
        (
            "Compute/virtualMachineScaleSets",
            "extensions",
            "/virtualMachineProfile/extensionProfile",
        ),
    ] {
        let parent = resource_id("g", &format!("Microsoft.{parent}/a"));
        let child = format!("{parent}/{collection}/c");
        arm.seed(&child, json!({"properties": {"x": 1}})).unwrap();
        let actual = arm.get(&parent).await.body;
        assert_eq!(
            actual.pointer(&format!("/properties{prefix}/{collection}/0/id")).unwrap(),
            &json!(child)
        );
        arm.put_and_get(&parent, actual).await;
        assert_eq!(arm.field(&child, "/properties/x"), 1);
        arm.put_and_get(&parent, json!({})).await;
        assert!(!arm.exists(&child), "{child}");
    }
}

#[tokio::test]
async fn cluster_put_preserves_agent_pools_and_rejects_pod_cidr_change() {
    let (arm, id) =
        (ArmFixture::new(), resource_id("g", "Microsoft.ContainerService/managedClusters/a"));
    let body = |network| json!({"properties": {"agentPoolProfiles": [{"name": "system", "count": 1}], "networkProfile": network}});
    let first = arm.put_and_get(&id, body(json!({"podCidr": "10.9.0.0/16"}))).await;
    assert_eq!(first["properties"].get("oidcIssuerProfile"), None);
    arm.put_and_get(&format!("{id}/agentPools/extra"), json!({"properties": {"count": 2}})).await;
    let actual = arm.put_and_get(&id, body(json!({}))).await["properties"].take();
    assert_eq!(
        (&actual["agentPoolProfiles"][0]["count"], &actual["agentPoolProfiles"][1]["name"]),
        (&json!(2), &json!("system"))
    );
    assert_eq!(actual["networkProfile"]["podCidr"], "10.9.0.0/16");
    assert_eq!(
        arm.put(&id, body(json!({"podCidr": ""}))).await.status_and_code(),
        (400, "PropertyChangeNotAllowed")
    );
    arm.patch(&id, json!({"properties": {"oidcIssuerProfile": {"enabled": true}}})).await;
    assert!(arm.field(&id, "/properties/oidcIssuerProfile/issuerURL").is_string());
}

#[tokio::test]
async fn soft_deleted_vault_reserves_name_until_recovered_or_purged() {
    let (arm, id) = (ArmFixture::new(), resource_id("g", "Microsoft.KeyVault/vaults/v"));
    let deleted = format!(
        "/subscriptions/{SUBSCRIPTION}/providers/Microsoft.KeyVault/locations/westus2/deletedVaults/v"
    );
    let create = async |mode| {
        arm.put(&id, json!({"location": "westus2", "properties": {"createMode": mode}}))
            .await
            .status
    };
    assert_eq!(
        (create("createOrRecover").await, create("recover").await, create("default").await),
        (400, 404, 201)
    );
    arm.put_and_get(&format!("{id}/keys/k"), json!({})).await;
    arm.send_empty("DELETE", &id).await;
    assert_eq!(arm.get(&deleted).await.body["properties"]["vaultId"], id);
    assert_eq!((create("default").await, create("recover").await), (409, 201));
    assert_eq!(
        (arm.get(&deleted).await.status, arm.get(&format!("{id}/keys/k")).await.status),
        (404, 200)
    );
    arm.send_empty("DELETE", &id).await;
    assert_eq!(arm.send_empty("POST", &format!("{deleted}/purge")).await.status, 202);
    assert_eq!(create("default").await, 201);
    assert!(!arm.exists(&format!("{id}/keys/k")));
}

#[tokio::test]
async fn implicit_and_built_in_resources_exist_without_put() {
    let arm = ArmFixture::new();
    let service = resource_id("g", "Microsoft.Storage/storageAccounts/a/blobServices/default");
    arm.put_and_get(&resource_id("g", "Microsoft.Storage/storageAccounts/a"), json!({})).await;
    assert_eq!(
        (arm.get(&service).await.status, arm.send_empty("DELETE", &service).await.status),
        (200, 405)
    );

    let endpoint = resource_id("g", "Microsoft.Network/privateEndpoints/e");
    let interface = arm.put_and_get(&endpoint, json!({})).await["properties"]["networkInterfaces"]
        [0]["id"]
        .take();
    let interface = interface.as_str().unwrap();
    assert_eq!(arm.get(interface).await.body["managedBy"], endpoint);
    arm.remove(&endpoint);
    assert!(!arm.exists(interface));

    let roles = arm
        .get("/providers/Microsoft.Authorization/roleDefinitions?$filter=roleName eq 'reader'")
        .await
        .body;
    assert_eq!(roles["value"][0]["name"], "acdd72a7-3385-48ef-bd42-f606fba81ae7");
    let alias = arm.put_and_get("/providers/Microsoft.Subscription/aliases/a", json!({})).await;
    let group = group_id("g")
        .replace(SUBSCRIPTION, alias["properties"]["subscriptionId"].as_str().unwrap());
    assert_eq!(arm.put(&group, json!({"location": "westus2"})).await.status, 201);
}

#[tokio::test]
async fn type_without_get_supports_head() {
    let (arm, id) = (
        ArmFixture::new(),
        resource_id("g", "Microsoft.ApiManagement/service/s/products/p/apis/a"),
    );
    arm.seed(&id, json!({})).unwrap();
    assert_eq!((arm.get(&id).await.status, arm.send_empty("HEAD", &id).await.status), (405, 204));
}

#[tokio::test]
async fn quirks_apply_only_to_matching_resources() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.quirk(&id, Quirk::Forces("/sku/name".into(), json!("Basic")));
    arm.quirk(&id, Quirk::Respells("/zones".into(), Respelling::Reversed));
    arm.quirk(&id, Quirk::Respells("/location".into(), Respelling::DisplayLocation));
    arm.quirk(Match::any().of_type("Example.Shop/widgets"), Quirk::ListOmits("/zones".into()));
    let body = json!({"sku": {"name": "Premium"}, "zones": [1, 2], "location": "southeastasia"});
    let actual = arm.put_and_get(&id, body.clone()).await;
    assert_eq!(
        json!([actual["sku"]["name"], actual["zones"], actual["location"]]),
        json!(["Basic", [2, 1], "Southeast Asia"])
    );
    assert_eq!(arm.put_and_get(&widget_id("b"), body).await["sku"]["name"], "Premium");
    assert_eq!(arm.get(&widget_id("")).await.body["value"][1].get("zones"), None);

    arm.quirk(&widget_id("c"), Quirk::StaleReads(1));
    for (method, stale, fresh) in [("PUT", 404, 200), ("DELETE", 200, 404)] {
        crate::arm::send_request(arm.build_request(method, &widget_id("c")).json(&json!({}))).await;
        assert_eq!(
            (arm.get(&widget_id("c")).await.status, arm.get(&widget_id("c")).await.status),
            (stale, fresh)
        );
    }
}
