//! Faults and throttling.

use arm_sim::{Bucket, Error, Fault, Match, Throttle};
use serde_json::json;

use crate::{
    arm::{ArmFixture, send_request},
    resources::widget_id,
};

#[tokio::test]
async fn error_faults_apply_in_order_without_changing_state() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.inject(
        Fault::error(Match::put("*"), 429, "RetryableError", "Later.").retry_after(3).once(),
    );
    arm.inject(Fault::reply(Match::put("*"), 502, json!("<h1>Bad gateway</h1>")).once());
    let echo = arm.inject(Fault::echo(Match::put("*"), 400));
    let put = async || arm.put(&id, json!({"password": "s3cret"})).await;
    let first = put().await;
    assert_eq!(
        (first.status_and_code(), first.get_header("retry-after")),
        ((429, "RetryableError"), Some("3"))
    );
    assert_eq!(put().await.body, "<h1>Bad gateway</h1>");
    assert!(put().await.body["error"]["message"].as_str().unwrap().contains("s3cret"));
    assert_eq!((arm.get(&id).await.status, echo.hits()), (404, 1));
    echo.clear();
    assert_eq!(put().await.status, 201);
}

#[tokio::test]
async fn write_is_applied_when_response_is_dropped() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.inject(Fault::drop_reply(&id).once());
    assert!(arm.build_request("PUT", &id).json(&json!({})).send().await.is_err());
    assert_eq!((arm.exists(&id), arm.wait_for(&id).await.unwrap().status), (true, None));
}

#[tokio::test]
async fn stalled_write_executes_after_disconnect_and_hung_write_does_not() {
    let arm = ArmFixture::new();
    for (id, fault, is_executed) in
        [(widget_id("a"), Fault::stall("*/a"), true), (widget_id("b"), Fault::hang("*/b"), false)]
    {
        let fault = arm.inject(fault);
        tokio::select! {
            response = arm.put(&id, json!({})) => panic!("{response:?}"),
            result = fault.wait_for_hits(1) => result.unwrap(),
        }
        assert!(!arm.exists(&id));
        fault.clear();
        arm.wait_for(&id).await.unwrap();
        assert_eq!(arm.exists(&id), is_executed);
    }
}

#[tokio::test]
async fn callback_runs_between_read_and_next_write() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    arm.seed(&id, json!({})).unwrap();
    arm.inject(Fault::then(Match::get(&id), |cloud| assert!(cloud.remove(&widget_id("a")))).once());
    assert_eq!((arm.get(&id).await.status, arm.patch(&id, json!({})).await.status), (200, 404));
}

#[tokio::test]
async fn origin_fault_rewrites_polling_url() {
    let (arm, other) = (ArmFixture::new(), ArmFixture::new());
    arm.inject(Fault::origin(Match::put("*"), other.url()));
    arm.hold("*");
    assert!(
        arm.put(&widget_id("a"), json!({}))
            .await
            .get_header("azure-asyncoperation")
            .unwrap()
            .starts_with(other.url())
    );
}

#[tokio::test]
async fn throttling_uses_one_bucket_per_client_and_request_class() {
    let (mut arm, id) = (ArmFixture::new(), widget_id("a"));
    let writes = Bucket { size: 2, per_second: 0.001 };
    arm.configure(|settings| settings.throttle = Some(Throttle { writes, ..Throttle::default() }));
    for expected in [(201, "1"), (200, "0"), (429, "0")] {
        let response = arm.put(&id, json!({})).await;
        assert_eq!(
            (
                response.status,
                response.get_header("x-ms-ratelimit-remaining-subscription-writes").unwrap()
            ),
            expected
        );
        assert_eq!(response.get_header("retry-after").is_some(), response.status == 429);
    }
    assert_eq!(
        arm.get(&id).await.get_header("x-ms-ratelimit-remaining-subscription-reads"),
        Some("249")
    );
    arm.token = arm.token("another");
    assert_eq!(send_request(arm.build_request("PUT", &id).json(&json!({}))).await.status, 200);
}

#[tokio::test]
async fn wait_timeout_error_lists_recent_requests() {
    let arm = ArmFixture::new();
    arm.configure(|settings| settings.wait_seconds = 0);
    arm.get(&widget_id("a")).await;
    let error = arm.wait_for(Match::delete("*")).await.unwrap_err();
    assert!(
        matches!(error, Error::TimedOut { what, recent } if what.contains("DELETE") && recent.contains("widgets/a"))
    );
}
