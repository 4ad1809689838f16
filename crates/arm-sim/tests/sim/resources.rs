//! Behavior common to all resource types.

use arm_sim::{Match, SUBSCRIPTION, group_id, resource_id};
use serde_json::{Value, json};

use crate::arm::{ArmFixture, send_request};

pub fn widget_id(name: &str) -> String {
    resource_id("g", &format!("Example.Shop/widgets/{name}"))
}

#[tokio::test]
async fn put_replaces_and_patch_merges_except_tags() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    assert_eq!(arm.patch(&id, json!({})).await.status_and_code(), (404, "ResourceNotFound"));
    assert_eq!(
        arm.put(&id, json!({"tags": {"a": "1"}, "properties": {"x": 1, "y": 2}})).await.status,
        201
    );

    let patched =
        arm.patch(&id, json!({"tags": {"b": "2"}, "properties": {"y": null, "z": 3}})).await.body;
    assert_eq!(patched["tags"], json!({"b": "2"}));
    assert_eq!(patched["properties"], json!({"x": 1, "z": 3, "provisioningState": "Succeeded"}));

    let replaced = arm.put(&id, json!({})).await;
    assert_eq!(
        (replaced.status, replaced.body.get("tags"), replaced.body.pointer("/properties/x")),
        (200, None, None)
    );
    assert_eq!(arm.send_empty("HEAD", &id).await.status, 204);
    assert_eq!(arm.send_empty("DELETE", &id).await.status, 200);
    assert_eq!(arm.send_empty("DELETE", &id).await.status, 204);
    assert_eq!(arm.send_empty("HEAD", &id).await.status, 404);
}

#[tokio::test]
async fn ids_are_percent_decoded_and_case_insensitive() {
    let arm = ArmFixture::new();
    arm.put(&widget_id("Caf%C3%A9%20%3F"), json!({})).await;
    assert_eq!(
        arm.get(&widget_id("CAFÉ %3f").to_uppercase()).await.body["id"],
        widget_id("Café ?")
    );
    assert_eq!(
        arm.put(&widget_id("a%2Fparts%2Fb"), json!({})).await.status_and_code(),
        (400, "InvalidResourceName")
    );
}

#[tokio::test]
async fn put_requires_parent_and_delete_cascades() {
    let arm = ArmFixture::new();
    let (child, lock) =
        (widget_id("a/parts/p"), widget_id("a/providers/Microsoft.Authorization/locks/l"));
    assert_eq!(
        arm.put(&resource_id("none", "A.B/c/d/e/f"), json!({})).await.status_and_code(),
        (404, "ResourceGroupNotFound")
    );
    assert_eq!(arm.put(&child, json!({})).await.status_and_code(), (404, "ParentResourceNotFound"));
    assert_eq!(arm.put(&lock, json!({})).await.status_and_code(), (404, "ResourceNotFound"));
    for id in [&widget_id("a"), &widget_id("a-b"), &widget_id("a0"), &child, &lock] {
        arm.put_and_get(id, json!({})).await;
    }
    arm.send_empty("DELETE", &widget_id("a")).await;
    assert_eq!(arm.ids("*/widgets/*"), [widget_id("a-b"), widget_id("a0")]);
}

#[tokio::test]
async fn malformed_requests_are_rejected() {
    let arm = ArmFixture::new();
    assert_eq!(
        arm.get(&format!("{}{}", arm.url(), widget_id("a"))).await.status_and_code(),
        (400, "MissingApiVersionParameter")
    );
    for body in ["", "[]", "{", r#"{"properties": 1}"#, &"[".repeat(1000)] {
        let response =
            send_request(arm.build_request("PUT", &widget_id("a")).body(body.to_owned())).await;
        assert_eq!(response.status_and_code(), (400, "InvalidRequestContent"));
    }
    assert_eq!(
        arm.put(&group_id("h"), json!({})).await.status_and_code(),
        (400, "LocationRequired")
    );
    assert_eq!(arm.put(&group_id("g"), json!({"location": "uksouth"})).await.status, 409);
    assert_eq!(arm.get("/nothing/here").await.status, 404);
}

async fn list_names(arm: &ArmFixture, path: &str) -> Vec<Value> {
    let (mut names, mut next) = (Vec::new(), Some(path.to_owned()));
    while let Some(target) = next {
        let page = arm.get(&target).await.body;
        assert!(page["value"].as_array().unwrap().len() <= 2);
        names.extend(page["value"].as_array().unwrap().iter().map(|item| item["name"].clone()));
        next = page["nextLink"].as_str().map(Into::into);
    }
    names
}

#[tokio::test]
async fn lists_paginate_by_group_subscription_and_parent() {
    let arm = ArmFixture::new();
    arm.configure(|settings| settings.page_size = 2);
    let role = resource_id("g", "Microsoft.Authorization/roleAssignments/r");
    for id in [
        widget_id("a/parts/p"),
        widget_id("b&c"),
        widget_id("d"),
        resource_id("h", "Example.Shop/widgets/e"),
        role,
    ] {
        arm.seed(&id, json!({"managedBy": "someone", "properties": {}})).unwrap();
    }
    let subscription = format!("/subscriptions/{SUBSCRIPTION}");
    assert_eq!(list_names(&arm, &widget_id("")).await, ["a", "b&c", "d"]);
    assert_eq!(
        list_names(&arm, &format!("{subscription}/providers/example.shop/widgets")).await,
        ["a", "b&c", "d", "e"]
    );
    assert_eq!(list_names(&arm, &format!("{subscription}/resourcegroups")).await, ["g", "h"]);
    assert_eq!(list_names(&arm, &widget_id("a/parts")).await, ["p"]);
    assert_eq!(list_names(&arm, &format!("{}/resources", group_id("g"))).await, ["a", "b&c", "d"]);
    let summary = &arm.get(&format!("{}/resources", group_id("h"))).await.body["value"][0];
    assert_eq!((&summary["managedBy"], summary.get("properties")), (&json!("someone"), None));
    assert_eq!(
        arm.get(&widget_id("none/parts")).await.status_and_code(),
        (404, "ParentResourceNotFound")
    );
}

#[tokio::test]
async fn preconditions_apply_only_to_types_with_etags() {
    let (arm, network) =
        (ArmFixture::new(), resource_id("g", "Microsoft.Network/virtualNetworks/n"));
    let put = async |id: &str, header, etag: &str| {
        send_request(arm.build_request("PUT", id).header(header, etag).json(&json!({})))
            .await
            .status
    };
    assert_eq!(put(&network, "if-match", "*").await, 412);
    assert_eq!(put(&network, "if-none-match", "*").await, 201);
    assert_eq!(put(&network, "if-none-match", "*").await, 412);
    let before = arm.get(&network).await;
    arm.put_and_get(&format!("{network}/subnets/s"), json!({})).await;
    assert_eq!(put(&network, "if-match", before.get_header("etag").unwrap()).await, 412);
    assert_eq!(
        put(&network, "if-match", arm.get(&network).await.body["etag"].as_str().unwrap()).await,
        200
    );
    assert_eq!(put(&widget_id("a"), "if-match", "stale").await, 201);
}

#[tokio::test]
async fn unregistered_provider_rejects_writes_when_registration_is_required() {
    let arm = ArmFixture::new();
    arm.configure(|settings| settings.require_registration = true);
    let response = arm.put(&widget_id("a"), json!({})).await;
    assert_eq!(response.status_and_code(), (409, "MissingSubscriptionRegistration"));
    assert_eq!(response.body["error"]["details"][0]["target"], "Example.Shop");
    arm.send_empty(
        "POST",
        &format!("/subscriptions/{SUBSCRIPTION}/providers/Example.Shop/register"),
    )
    .await;
    assert_eq!(arm.put(&widget_id("a"), json!({})).await.status, 201);
}

#[tokio::test]
async fn log_evicts_old_entries_but_keeps_totals() {
    let arm = ArmFixture::new();
    arm.configure(|settings| settings.log_capacity = 2);
    for name in ["a", "b", "c"] {
        arm.put(&widget_id(name), json!({"kind": name})).await;
    }
    assert_eq!((arm.writes(), arm.count(Match::any()), arm.mark()), (3, 2, 3));
    arm.wait_for_count(Match::put("*"), 2).await.unwrap();
    let logged =
        arm.wait_for(Match::put("*").of_type("example.shop/widgets").since(2)).await.unwrap();
    assert_eq!(
        (logged.path, logged.status, logged.body),
        (widget_id("c"), Some(201), json!({"kind": "c"}))
    );
    assert_eq!(
        (logged.client.as_deref(), logged.api_version.as_deref()),
        (Some(arm_sim::CLIENT), Some("2024-01-01"))
    );
}
