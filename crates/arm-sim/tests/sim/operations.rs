//! Long-running operations.

use arm_sim::{Fault, Match, Quirk, Style, group_id, resource_id};
use serde_json::json;

use crate::{arm::ArmFixture, resources::widget_id};

const PROVISIONING_STATE: &str = "/properties/provisioningState";

#[tokio::test]
async fn held_write_rejects_conflicting_writes_until_released() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    let hold = arm.hold(&id);
    let accepted = arm.put(&id, json!({})).await;
    hold.started().await.unwrap();
    let polling_url = accepted.get_header("azure-asyncoperation").unwrap();
    assert_eq!((accepted.status, arm.field(&id, PROVISIONING_STATE)), (201, json!("Creating")));
    assert_eq!(arm.get(polling_url).await.body["status"], "InProgress");
    assert_eq!(
        arm.put(&widget_id("a/parts/p"), json!({})).await.status_and_code(),
        (409, "AnotherOperationInProgress")
    );
    assert_eq!(
        arm.send_empty("DELETE", &id).await.status_and_code(),
        (409, "AnotherOperationInProgress")
    );

    hold.release();
    assert_eq!(arm.get(polling_url).await.body["status"], "Succeeded");
    assert_eq!(arm.field(&id, PROVISIONING_STATE), "Succeeded");
    assert_eq!(arm.count(Match::polls()), 2);
}

#[tokio::test]
async fn failed_async_operation_is_reported_with_status_200() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.inject(Fault::fail_operation(&id, "QuotaExceeded", "No room.").once());
    let outcome =
        arm.get(arm.put(&id, json!({})).await.get_header("azure-asyncoperation").unwrap()).await;
    assert_eq!(
        (outcome.status_and_code(), &outcome.body["status"]),
        ((200, "QuotaExceeded"), &json!("Failed"))
    );
    assert_eq!(arm.field(&id, PROVISIONING_STATE), "Failed");
    assert_eq!(
        arm.put_and_get(&id, json!({})).await.pointer(PROVISIONING_STATE).unwrap(),
        "Succeeded"
    );
}

#[tokio::test]
async fn location_style_create_returns_404_until_complete() {
    let (arm, id) = (ArmFixture::new(), resource_id("g", "Microsoft.Storage/storageAccounts/a"));
    let hold = arm.hold(Match::put(&id));
    let accepted = arm.put(&id, json!({})).await;
    let polling_url = accepted.get_header("location").unwrap();
    assert_eq!(
        (accepted.status, arm.get(polling_url).await.status, arm.get(&id).await.status),
        (202, 202, 404)
    );
    assert_eq!(
        arm.send_empty("POST", &format!("{id}/listKeys")).await.status_and_code(),
        (409, "StorageAccountIsNotProvisioned")
    );
    hold.fail("StorageAccountAlreadyTaken", "Taken.");
    assert_eq!(arm.get(polling_url).await.status_and_code(), (400, "StorageAccountAlreadyTaken"));
    assert_eq!(arm.ids(&format!("{id}*")), [""; 0]);

    let result = arm.get(arm.put(&id, json!({})).await.get_header("location").unwrap()).await;
    assert_eq!((result.status, &result.body["name"]), (200, &json!("a")));
}

#[tokio::test]
async fn operation_completes_without_polling() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.configure(|settings| {
        settings.operation_millis = 5;
        settings.retry_after_seconds = Some(7);
    });
    arm.quirk(&id, Quirk::Style(Style::ProvisioningState));
    let accepted = arm.put(&id, json!({})).await;
    let headers =
        ["azure-asyncoperation", "location", "retry-after"].map(|name| accepted.get_header(name));
    assert_eq!(
        (headers, accepted.body.pointer(PROVISIONING_STATE)),
        ([None, None, Some("7")], Some(&json!("Creating")))
    );
    arm.wait_until("the create to end", || arm.field(&id, PROVISIONING_STATE) == "Succeeded")
        .await
        .unwrap();
    assert_eq!(arm.send_empty("DELETE", &id).await.status, 202);
    arm.wait_until("the delete to end", || !arm.exists(&id)).await.unwrap();
}

#[tokio::test]
async fn deleting_resource_group_rejects_writes() {
    let (arm, group) = (ArmFixture::new(), group_id("g"));
    arm.seed(&widget_id("a"), json!({})).unwrap();
    let hold = arm.hold(Match::delete(&group));
    let (first, second) =
        (arm.send_empty("DELETE", &group).await, arm.send_empty("DELETE", &group).await);
    assert_eq!(first.get_header("location"), second.get_header("location"));
    assert_eq!(
        arm.put(&widget_id("b"), json!({})).await.status_and_code(),
        (409, "ResourceGroupBeingDeleted")
    );
    hold.release();
    assert_eq!(arm.get(first.get_header("location").unwrap()).await.status, 200);
    assert_eq!(arm.get(&widget_id("a")).await.status_and_code(), (404, "ResourceGroupNotFound"));
}

#[tokio::test]
async fn stale_delete_operation_ignores_recreated_resource() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.seed(&id, json!({})).unwrap();
    let hold = arm.hold(&id);
    arm.send_empty("DELETE", &id).await;
    arm.remove(&id);
    arm.seed(&id, json!({})).unwrap();
    hold.release();
    assert!(arm.exists(&id));
}

#[tokio::test]
async fn long_running_action_returns_body_on_completion() {
    let (arm, id) =
        (ArmFixture::new(), resource_id("g", "Microsoft.RedHatOpenShift/hcpOpenShiftClusters/a"));
    arm.seed(&id, json!({})).unwrap();
    let accepted = arm.send_empty("POST", &format!("{id}/requestAdminCredential")).await;
    assert_eq!(accepted.status, 202);
    assert!(arm.get(accepted.get_header("location").unwrap()).await.body["kubeconfig"].is_string());
}
