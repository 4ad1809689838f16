//! The `arm-sim` binary, and the control API under `/_sim/`.

use std::{collections::HashMap, process::Stdio};

use arm_sim::Identity;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{
    arm::{ArmFixture, build_http_client, send_request},
    resources::widget_id,
};

/// Spawns the binary with `flags`, and returns the process and the environment variables that it
/// printed.
async fn spawn_simulator(flags: &[&str]) -> (Child, HashMap<String, String>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arm-sim"));
    command.args(["--listen", "127.0.0.1:0"]).args(flags).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap();
    let (mut lines, mut env) =
        (BufReader::new(child.stdout.take().unwrap()).lines(), HashMap::new());
    while !env.contains_key("SSL_CERT_FILE") {
        let line = lines.next_line().await.unwrap().unwrap();
        env.extend(line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    (child, env)
}

/// Sends `body` to `path` under `/_sim`, asserts a 200, and returns the response body.
async fn send_control_request(arm: &ArmFixture, method: &str, path: &str, body: Value) -> Value {
    let response =
        send_request(arm.build_request(method, &format!("/_sim{path}")).json(&body)).await;
    assert_eq!(response.status, 200, "{method} {path}: {}", response.body);
    response.body
}

#[tokio::test]
async fn binary_serves_generated_or_provided_certificate() {
    let directory = tempfile::tempdir().unwrap();
    let [ca, cert, key] =
        ["ca", "cert", "key"].map(|name| directory.path().join(name).display().to_string());
    let (_generated, env) =
        spawn_simulator(&["--ca-out", &ca, "--settings", r#"{"pageSize": 7}"#]).await;
    let http = build_http_client(&std::fs::read_to_string(&env["SSL_CERT_FILE"]).unwrap());
    assert_eq!(
        send_request(http.get(format!("{}/_sim/settings", env["AZURE_AUTHORITY_HOST"]))).await.body
            ["pageSize"],
        7
    );

    let identity = Identity::generate(&[]).unwrap();
    std::fs::write(&cert, identity.chain).unwrap();
    std::fs::write(&key, identity.key).unwrap();
    let (_provided, env) =
        spawn_simulator(&["--tls-cert", &cert, "--tls-key", &key, "--ca-out", &ca]).await;
    let health = build_http_client(&identity.authority)
        .get(format!("{}/_sim/health", env["AZURE_AUTHORITY_HOST"]));
    assert_eq!(send_request(health).await.status, 200);
}

#[tokio::test]
async fn control_api_accepts_and_returns_json() {
    let (arm, id) = (ArmFixture::new(), widget_id("a"));
    let call_api =
        async |method, path: &str, body| send_control_request(&arm, method, path, body).await;
    let resource = format!("/resources{id}");
    call_api("PUT", &resource, json!({"kind": "seeded"})).await;
    call_api("PATCH", &resource, json!({"kind": "edited"})).await;
    call_api("POST", "/quirks", json!({"match": {"path": id}, "quirk": {"writeOnly": "/kind"}}))
        .await;
    assert_eq!(arm.get(&id).await.body.get("kind"), None);
    assert_eq!(call_api("GET", &resource, Value::Null).await["kind"], "edited");
    assert_eq!(
        call_api("POST", "/ids", json!({"type": "Example.Shop/widgets"})).await,
        json!([id])
    );

    let error = json!({"error": {"status": 409, "code": "Conflict", "message": "No."}});
    call_api(
        "POST",
        "/faults",
        json!({"match": {"methods": ["PUT"]}, "effect": error, "times": 1}),
    )
    .await;
    let hold = format!(
        "/faults/{}",
        call_api("POST", "/faults", json!({"effect": "hold"})).await["number"]
    );
    assert_eq!(
        (arm.put(&id, json!({})).await.status, arm.put(&id, json!({})).await.status),
        (409, 200)
    );
    assert_eq!(call_api("GET", &hold, Value::Null).await, json!({"hits": 1, "held": 1}));
    call_api("POST", &format!("{hold}/fail"), json!({"code": "Broken", "message": "Sorry."})).await;
    assert_eq!(arm.field(&id, "/properties/provisioningState"), "Failed");

    assert_eq!(call_api("POST", "/wait", json!({"status": 409})).await["method"], "PUT");
    assert_eq!(call_api("POST", "/requests", json!({"since": 2})).await[0]["sequence"], 3);
    assert_eq!(call_api("GET", "/totals", Value::Null).await, json!({"requests": 3, "writes": 2}));
    call_api("DELETE", "/tokens", Value::Null).await;
    assert_eq!(arm.get(&id).await.status, 401);
}

#[tokio::test]
async fn settings_patch_accepts_null_and_rejects_unknown_keys() {
    let arm = ArmFixture::new();
    assert_eq!(
        send_control_request(&arm, "PATCH", "/settings", json!({"retryAfterSeconds": null})).await
            ["retryAfterSeconds"],
        Value::Null
    );
    assert_eq!(
        send_request(arm.build_request("PATCH", "/_sim/settings").json(&json!({"typo": 1})))
            .await
            .status,
        422
    );
}
