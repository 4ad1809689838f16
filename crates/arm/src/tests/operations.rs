//! Long-running operations, lists, actions and provider registration.

use armature_api::status::{PollStyle, Poller};

use super::*;
use crate::pagination::MAX_PAGES;
use crate::{PollStatus, Target};

const ASYNC_OPERATION: &str = "azure-asyncoperation";

fn build_body_with_state(state: &str) -> Value {
    json!({"properties": {"provisioningState": state}})
}

#[tokio::test(start_paused = true)]
async fn initial_response_selects_the_poll_style_and_url() {
    use PollStyle::*;
    let id = build_group_id("g");
    let resource_url = format!("{id}?api-version={API_VERSION}");
    let created = || create_response(201, build_body_with_state("Succeeded"));
    let accepted = || create_response(202, Value::Null);
    for (response, expected) in [
        (created(), None),
        (created().with_header("location", "/l"), None),
        (
            created()
                .with_header(ASYNC_OPERATION, "/a")
                .with_header("location", "https://other.test"),
            Some((AsyncOperation, "/a")),
        ),
        (
            accepted().with_header(ASYNC_OPERATION, "/a").with_header("location", "/l"),
            Some((AsyncOperation, "/a")),
        ),
        (
            accepted()
                .with_header(ASYNC_OPERATION, "https://other.test")
                .with_header("location", "/l"),
            Some((Location, "/l")),
        ),
        (
            accepted().with_header("location", "https://other.test"),
            Some((Resource, resource_url.as_str())),
        ),
        (
            create_response(200, build_body_with_state("RegisteringDns")),
            Some((Resource, &resource_url)),
        ),
    ] {
        let poller =
            match send_put(&MockTransport::new([response]).create_client(), &id).await.unwrap() {
                InitialResponse::Running { poller, .. } => Some(poller),
                InitialResponse::Done { .. } => None,
            };
        let expected =
            expected.map(|(style, path)| Poller { style, url: format!("https://arm.test{path}") });
        assert_eq!(poller, expected);
    }
    let failed = send_put(
        &MockTransport::new([create_response(200, build_body_with_state("Failed"))])
            .create_client(),
        &id,
    )
    .await
    .unwrap_err();
    assert!(failed.reason() == &Reason::OperationFailed && !failed.was_rejected());
}

#[tokio::test(start_paused = true)]
async fn poll_responses_map_to_the_expected_status() {
    use PollStyle::*;
    let status = |status| create_response(200, json!({"status": status}));
    let failure = create_response(200, json!({"status": "Failed", "error": {"code": "Conflict"}}));
    for (style, response, expected) in [
        (AsyncOperation, status("CreatingAgentPool: 0"), "running"),
        (AsyncOperation, status("Succeeded"), "succeeded"),
        (AsyncOperation, status("Canceled"), "OperationFailed"),
        (AsyncOperation, failure.clone(), "Conflict"),
        (AsyncOperation, create_response(200, Value::Null), "lost"),
        (AsyncOperation, create_error_response(404, "A"), "lost"),
        (AsyncOperation, create_error_response(400, "ExpiredSignature"), "lost"),
        (AsyncOperation, create_error_response(503, "A"), "unknown"),
        (Location, create_response(202, Value::Null).with_header("location", "/next"), "moved"),
        (
            Location,
            create_response(202, Value::Null).with_header("location", "https://other.test"),
            "running",
        ),
        (Location, create_response(204, Value::Null), "succeeded"),
        (Location, failure, "Conflict"),
        (Location, create_error_response(409, "Conflict"), "Conflict"),
        (Location, create_error_response(403, "AuthorizationFailed"), "lost"),
        (Location, create_error_response(429, "A"), "unknown"),
        (Resource, create_response(200, build_body_with_state("Creating")), "running"),
        (Resource, create_response(200, build_body_with_state("succeeded")), "succeeded"),
        (Resource, create_response(200, build_body_with_state("Failed")), "OperationFailed"),
        (Resource, create_error_response(404, "A"), "lost"),
    ] {
        let initial_poller =
            Poller { style, url: format!("https://arm.test{}", build_group_id("g")) };
        let result = MockTransport::new([response]).create_client().poll(&initial_poller).await;
        let actual = match &result {
            Ok(PollStatus::Running { poller, .. }) if *poller == initial_poller => "running",
            Ok(PollStatus::Running { .. }) => "moved",
            Ok(PollStatus::Succeeded { .. }) => "succeeded",
            Ok(PollStatus::Failed(error)) if error.was_rejected() => "rejected",
            Ok(PollStatus::Failed(error)) => error.code(),
            Ok(PollStatus::Lost) => "lost",
            Err(_) => "unknown",
        };
        assert_eq!(actual, expected, "{style:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn list_returns_all_pages_or_an_error() {
    let page =
        |items: Value, next: &str| create_response(200, json!({"value": items, "nextLink": next}));
    let list = async |mock: &Arc<MockTransport>| {
        mock.create_client()
            .list(Target::from_resource(&build_group_id("g"), "resources"), API_VERSION)
            .await
    };
    let pages = [page(json!([1]), "/2"), page(json!([]), "/3"), page(json!([2]), "")];
    assert_eq!(list(&MockTransport::new(pages)).await.unwrap(), [1, 2]);
    assert!(list(&MockTransport::new([create_response(200, json!({}))])).await.unwrap().is_empty());
    assert!(
        list(&MockTransport::new([create_error_response(404, "A")]))
            .await
            .unwrap_err()
            .is_not_found()
    );

    for pages in [
        vec![page(json!([1]), "https://other.test/2")],
        vec![page(json!([1]), "/2"), create_error_response(404, "A")],
        vec![create_response(200, json!({"name": "not a list"}))],
        vec![page(json!([]), "/again"); MAX_PAGES + 1],
    ] {
        let error = list(&MockTransport::new(pages)).await.unwrap_err();
        assert!(error.reason() == &Reason::InvalidReply && !error.is_not_found(), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn run_action_polls_to_completion_and_collects_pages() {
    let request = Request::post(
        Target::from_resource(&build_resource_id("Microsoft.A"), "listKeys"),
        API_VERSION,
    );
    let accepted = create_response(202, Value::Null)
        .with_header(ASYNC_OPERATION, "/status")
        .with_header("location", "/result");
    let mock = MockTransport::new([
        accepted.clone(),
        create_error_response(503, "Busy"),
        create_response(200, json!({"status": "Succeeded"})),
        create_response(200, json!({"value": [1], "nextLink": "/more"})),
        create_response(200, json!({"value": [2]})),
    ]);
    assert_eq!(
        mock.create_client().run_action(request.clone(), NO_FENCE).await.unwrap(),
        json!({"value": [1, 2]})
    );
    assert_eq!(mock.list_urls()[3], "https://arm.test/result");
    assert_eq!(mock.requests.lock()[0].header("content-length"), "0");

    let never_completing =
        MockTransport::from_handler(|_| create_response(200, json!({"status": "Running"})));
    never_completing.responses.lock().push_back(accepted);
    let error = never_completing.create_client().run_action(request, NO_FENCE).await.unwrap_err();
    assert!(error.message().contains("did not end") && !error.was_rejected());
}

#[tokio::test(start_paused = true)]
async fn provider_is_registered_once_and_only_by_a_write() {
    let details = json!([{"code": "MissingSubscriptionRegistration", "target": "Microsoft.B"}]);
    let error_body =
        json!({"error": {"code": "MissingSubscriptionRegistration", "details": details}});
    let mock = MockTransport::from_handler(move |request| match request.method {
        "POST" => create_error_response(403, "AuthorizationFailed"),
        _ => create_response(409, error_body.clone()),
    });
    let (client, id) = (mock.create_client(), build_resource_id("Microsoft.A"));
    assert_eq!(client.get(&id, API_VERSION).await.unwrap(), None);
    for _ in 0..2 {
        let error = send_put(&client, &id).await.unwrap_err();
        assert!(
            error.was_rejected() && error.message().contains("failed with AuthorizationFailed")
        );
    }
    let requests = mock.requests.lock();
    assert_eq!(
        requests.iter().map(|request| request.method).collect::<Vec<_>>(),
        ["GET", "PUT", "POST", "PUT"]
    );
    assert_eq!(
        requests[2].url.path(),
        format!("/subscriptions/{SUBSCRIPTION}/providers/Microsoft.B/register")
    );
}
