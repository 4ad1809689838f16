//! Token requests and authentication.

use arm_sim::{Credential, Match, TENANT, group_id};

use crate::arm::{ArmFixture, TestResponse, send_request};

async fn request_token(
    arm: &ArmFixture,
    client: &str,
    credential: &[(&str, &str)],
) -> TestResponse {
    let discovery = arm.get(&format!("/{TENANT}/v2.0/.well-known/openid-configuration")).await.body;
    let form = [
        ("grant_type", "client_credentials"),
        ("client_id", client),
        ("scope", "https://arm/.default"),
    ];
    send_request(
        arm.http
            .post(discovery["token_endpoint"].as_str().unwrap())
            .form(&[&form, credential].concat()),
    )
    .await
}

#[tokio::test]
async fn registered_client_must_present_its_credential() {
    let arm = ArmFixture::new();
    let assertion = |jwt| {
        [
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ("client_assertion", jwt),
        ]
    };
    arm.register_client("app", Credential::Secret("right".into()));
    arm.register_client("pod", Credential::Assertion("a.b.c".into()));
    for (client, credential, status) in [
        ("app", &[("client_secret", "right")][..], 200),
        ("app", &[("client_secret", "wrong")], 401),
        ("app", &assertion("a.b.c"), 401),
        ("pod", &assertion("a.b.c"), 200),
        ("pod", &assertion("x.y.z"), 401),
        ("anyone", &[("client_secret", "any")], 200),
        ("anyone", &[], 400),
    ] {
        assert_eq!(
            request_token(&arm, client, credential).await.status,
            status,
            "{client} {credential:?}"
        );
    }
    assert!(!format!("{:?}", arm.requests(Match::tokens())).contains("right"));
    arm.configure(|settings| settings.registered_clients_only = true);
    assert_eq!(
        request_token(&arm, "anyone", &[("client_secret", "any")]).await.body["error"],
        "unauthorized_client"
    );
}

#[tokio::test]
async fn token_stays_valid_after_revocation_until_expiry() {
    let (mut arm, secret) = (ArmFixture::new(), [("client_secret", "any")]);
    arm.token =
        request_token(&arm, "app", &secret).await.body["access_token"].as_str().unwrap().into();
    arm.revoke_client("app");
    assert_eq!(
        (request_token(&arm, "app", &secret).await.status, arm.get(&group_id("g")).await.status),
        (400, 200)
    );
    arm.expire_tokens();
    assert_eq!(
        arm.get(&group_id("g")).await.status_and_code(),
        (401, "ExpiredAuthenticationToken")
    );
    arm.token = "made-up".into();
    assert_eq!(
        arm.get(&group_id("g")).await.status_and_code(),
        (401, "InvalidAuthenticationToken")
    );
    assert_eq!(arm.count(Match::any().by("app")), 2);
}

#[tokio::test]
async fn managed_identity_requires_header_and_returns_numbers_as_strings() {
    let arm = ArmFixture::new();
    let request = || {
        arm.http
            .get(arm.managed_identity_url())
            .query(&[("resource", "https://arm"), ("client_id", "mi")])
    };
    assert_eq!(send_request(request()).await.status, 400);
    let token = send_request(request().header("x-identity-header", "any")).await.body;
    assert_eq!(
        (token["expires_in"].as_str(), token["client_id"].as_str()),
        (Some("3599"), Some("mi"))
    );
}
