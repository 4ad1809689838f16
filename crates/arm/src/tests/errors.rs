//! Parsing, classification and redaction of errors.

use armature_api::{Redactor, RetryClass, Severity};

use super::*;
use crate::response::MAX_JSON_DEPTH;
use crate::transport::MAX_RESPONSE_BYTES;

async fn get_put_error(response: MockResponse) -> ArmError {
    send_put(&MockTransport::new([response]).create_client(), &build_group_id("g"))
        .await
        .unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn every_error_body_format_yields_a_code_and_a_message() {
    let details = json!([{"message": "Bad."}, {"code": "Inner", "message": "Why.", "details": [{"message": "More."}]}]);
    let default_message = "Azure answered with HTTP status 409";
    for (body, code, message) in [
        (
            json!({"error": {"code": "A", "message": "Bad.", "details": details}}),
            "A",
            "Bad. [Inner: Why.] [More.]",
        ),
        (json!({"error": {"code": "A", "details": null}}), "A", default_message),
        (json!({"code": 409002, "message": "Bad."}), "409002", "Bad."),
        (json!({"Code": "A", "Message": "Bad.", "Details": [{"Code": "A"}]}), "A", "Bad."),
        (json!({"Message": "Bad."}), "UnknownError", "Bad."),
        (json!({"title": "Bad.", "status": 409}), "UnknownError", "Bad."),
        (json!({"error": "Bad."}), "UnknownError", "Bad."),
        (json!("<html>"), "UnknownError", default_message),
        (json!([1]), "UnknownError", default_message),
        (Value::Null, "UnknownError", default_message),
    ] {
        let error = get_put_error(create_response(409, body)).await;
        assert_eq!((error.code(), error.message()), (code, message));
    }
    let from_header =
        get_put_error(create_response(409, Value::Null).with_header("x-ms-error-code", "A")).await;
    assert_eq!(from_header.code(), "A");
}

#[tokio::test(start_paused = true)]
async fn error_code_sets_the_retry_class_and_status_sets_was_rejected() {
    for (status, code, retry_class, severity, was_rejected) in [
        (400, "LocationRequired", RetryClass::VerySlow, Severity::Error, true),
        (400, "Unheard", RetryClass::VerySlow, Severity::Warning, true),
        (409, "SkuNotAvailable", RetryClass::VerySlow, Severity::Warning, true),
        (400, "PrincipalNotFound", RetryClass::Slow, Severity::Warning, true),
        (429, "RetryableError", RetryClass::Fast, Severity::Warning, true),
        (408, "RequestTimeout", RetryClass::Slow, Severity::Warning, false),
        (504, "GatewayTimeout", RetryClass::Slow, Severity::Warning, false),
    ] {
        let error = get_put_error(create_error_response(status, code)).await;
        let problem = error.to_problem(&Redactor::default());
        assert_eq!((error.status(), problem.reason.as_str()), (Some(status), code));
        assert_eq!(
            (error.retry_class(), problem.severity, error.was_rejected()),
            (retry_class, severity, was_rejected)
        );
    }
    let client = MockTransport::new([create_error_response(400, "BadRequest")]).create_client();
    let error = client
        .send_request(Request::delete(&build_group_id("g"), API_VERSION), NO_FENCE)
        .await
        .unwrap_err();
    assert_eq!(error.retry_class(), RetryClass::Slow);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_parsed_in_each_format_and_clamped() {
    for (name, value, millis) in [
        ("retry-after", "7", Some(7000)),
        ("x-ms-retry-after-ms", "250", Some(250)),
        ("retry-after", "0", Some(100)),
        ("retry-after", "18446744073709551615", Some(3_600_000)),
        ("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT", Some(3_600_000)),
        ("retry-after", "-1", None),
    ] {
        let error = get_put_error(create_error_response(429, "A").with_header(name, value)).await;
        assert_eq!(error.retry_after(), millis.map(Duration::from_millis), "{value}");
    }
}

#[tokio::test(start_paused = true)]
async fn echoed_secrets_and_tokens_are_redacted_before_truncation() {
    let message = format!("token-1 {}{}", "x".repeat(4070), "a-very-long-password");
    let error =
        get_put_error(create_response(400, json!({"error": {"code": "A", "message": message}})))
            .await;
    let problem = error.to_problem(&Redactor::new(["a-very-long-password"]));
    let output = format!("{problem} {error} {error:?}");
    assert!(!output.contains("a-very") && !output.contains("token-1"), "{output}");
}

#[tokio::test(start_paused = true)]
async fn response_over_a_size_or_depth_limit_is_invalid_and_the_write_outcome_is_unknown() {
    let build_nested_json = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    for body in [
        build_nested_json(MAX_JSON_DEPTH + 1),
        build_nested_json(100_000),
        " ".repeat(MAX_RESPONSE_BYTES + 1),
    ] {
        let error = get_put_error(create_response(200, body.into())).await;
        assert!(error.reason() == &Reason::InvalidReply && !error.was_rejected(), "{error}");
    }
    let with_byte_order_mark = format!("\u{feff}{}", build_nested_json(MAX_JSON_DEPTH));
    let client = MockTransport::new([
        create_response(200, with_byte_order_mark.into()),
        create_response(200, Value::Null),
    ])
    .create_client();
    assert!(client.get(&build_group_id("g"), API_VERSION).await.unwrap().is_some());
    client
        .get(&build_group_id("g"), API_VERSION)
        .await
        .expect_err("an empty response is not an empty resource");
}
