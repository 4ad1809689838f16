//! The restrictions on a credential Secret, and on the operator's own identity.

use armature_api::status::{PollStyle, Poller};

use super::*;
use crate::{PollStatus, Target};

const OTHER_CLOUD: [(&str, &str); 3] = [
    ("AZURE_AUTHORITY_HOST", "https://login.other.test/"),
    ("AZURE_RESOURCE_MANAGER_ENDPOINT", "https://arm.other.test"),
    ("AZURE_RESOURCE_MANAGER_AUDIENCE", "https://audience.other.test"),
];
const OWN_SECRET: (&str, &str) = ("AZURE_CLIENT_SECRET", "team-secret");
const POD_IDENTITY: (&str, &str) = ("AUTH_MODE", "podidentity");
const IDENTITY_FILE: &str = "AZURE_USER_ASSIGNED_IDENTITY_CREDENTIALS";

fn create_scoped_settings(scopes: impl ToString) -> AzureSettings {
    AzureSettings { allowed_scopes: Some(scopes.to_string()), ..create_settings() }
}

#[tokio::test(start_paused = true)]
async fn requests_outside_the_allowed_scopes_or_the_subscription_are_not_sent() {
    let mock = MockTransport::new_always_ok();
    let client = mock
        .create_factory(&create_scoped_settings(build_group_id("Team")))
        .get_global_client()
        .unwrap();
    let outside = build_group_id("team-b");
    let poller = Poller { style: PollStyle::Resource, url: format!("https://arm.test{outside}") };
    let subscription = outside.parent().unwrap();
    for error in [
        client.get(&outside, API_VERSION).await.unwrap_err(),
        client.head(&outside, API_VERSION).await.unwrap_err(),
        send_put(&client, &outside).await.unwrap_err(),
        client
            .run_action(
                Request::post(Target::from_resource(&outside, "keys"), API_VERSION),
                NO_FENCE,
            )
            .await
            .unwrap_err(),
        client
            .list(Target::from_resource(&subscription, "resources"), API_VERSION)
            .await
            .unwrap_err(),
        client
            .list(Target::from_provider(None, "Microsoft.A", "widgets"), API_VERSION)
            .await
            .unwrap_err(),
        client.poll(&poller).await.unwrap_err(),
        send_put(&client.with_subscription("other"), &ArmId::from_subscription("other").unwrap())
            .await
            .unwrap_err(),
    ] {
        assert!(error.reason() == &Reason::ScopeNotAllowed && !error.was_sent(), "{error}");
    }
    let path_traversal = Target::from_resource(&build_group_id("team"), "../team-b");
    assert!(!client.list(path_traversal, API_VERSION).await.unwrap_err().was_sent());
    let other_subscription =
        send_put(&mock.create_client(), &ArmId::from_resource_group("other", "g").unwrap()).await;
    assert_eq!(other_subscription.unwrap_err().reason(), &Reason::SubscriptionMismatch);
    assert!(mock.list_urls().is_empty());
    send_put(&client, &build_group_id("team")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn stored_poller_sends_no_token_to_another_host() {
    let poller = Poller { style: PollStyle::Location, url: "https://other.test/a".into() };
    assert!(matches!(
        MockTransport::new([]).create_client().poll(&poller).await,
        Ok(PollStatus::Lost)
    ));
}

#[tokio::test(start_paused = true)]
async fn secret_for_another_cloud_cannot_use_a_pod_identity() {
    let mock = MockTransport::new_always_ok();
    let create_other_cloud_data =
        |auth_key| create_secret_data(&[&OTHER_CLOUD[..], &[auth_key]].concat());
    let problem = mock
        .create_factory(&create_settings())
        .get_secret_client(&create_other_cloud_data(OWN_SECRET))
        .unwrap_err();
    assert!(problem.message.contains("ALLOW_MULTI_ENV_MANAGEMENT"));

    let factory = mock.create_factory(&AzureSettings {
        allow_multi_env_management: to_setting("true"),
        identity_credentials_directory: to_setting("/identities"),
        ..create_settings()
    });
    for auth_key in [("AUTH_MODE", ""), POD_IDENTITY, (IDENTITY_FILE, "/identities/a")] {
        let problem = factory.get_secret_client(&create_other_cloud_data(auth_key)).unwrap_err();
        assert!(problem.message.contains("only to its own cloud"), "{problem}");
    }
    let partial =
        factory.get_secret_client(&create_secret_data(&[OWN_SECRET, OTHER_CLOUD[1]])).unwrap_err();
    assert!(partial.message.contains("set all of"));

    send_put(
        &factory.get_secret_client(&create_other_cloud_data(OWN_SECRET)).unwrap(),
        &build_group_id("g"),
    )
    .await
    .unwrap();
    assert_eq!(mock.last_sign_in().url.authority(), "login.other.test");
    assert_eq!(mock.last_sign_in().get_parameter("scope"), "https://audience.other.test/.default");
    assert!(mock.list_urls()[0].starts_with("https://arm.other.test/"));
}

#[test]
fn identity_file_must_be_in_the_identity_directory() {
    let is_allowed = |directory: &str, path| {
        let settings = AzureSettings {
            identity_credentials_directory: to_setting(directory),
            ..create_settings()
        };
        MockTransport::new([])
            .create_factory(&settings)
            .get_secret_client(&create_secret_data(&[(IDENTITY_FILE, path)]))
            .is_ok()
    };
    assert!(is_allowed("/identities", "/identities/team/a.json"));
    assert!(!is_allowed("", "/identities/a.json"));
    for path in ["/other/a", "/identities/../a", "/identities-2/a", "a", ""] {
        assert!(!is_allowed("/identities", path), "{path}");
    }
}

#[test]
fn secret_with_the_operator_identity_is_restricted_to_the_allowed_scopes() {
    let mock = MockTransport::new([]);
    let factory = mock.create_factory(&create_scoped_settings(format!(
        "{}, /subscriptions/second",
        build_group_id("team")
    )));
    let client_id_formats = [
        OPERATOR_CLIENT_ID.into(),
        OPERATOR_CLIENT_ID.to_uppercase() + "\n",
        OPERATOR_CLIENT_ID.replace('-', ""),
    ];
    for (id, mode) in
        client_id_formats.iter().flat_map(|id| [(id, ("AUTH_MODE", "")), (id, POD_IDENTITY)])
    {
        let get_client = |subscription| {
            factory.get_secret_client(&create_secret_data(&[
                ("AZURE_CLIENT_ID", id),
                mode,
                ("AZURE_SUBSCRIPTION_ID", subscription),
            ]))
        };
        let client = get_client(SUBSCRIPTION).unwrap();
        assert!(
            client.is_operator_identity() && client.check_scope(&build_group_id("other")).is_err()
        );
        assert!(get_client("second").unwrap().is_operator_identity());
        assert_eq!(get_client("third").unwrap_err().reason, Reason::ScopeNotAllowed);
    }
    assert!(
        factory
            .get_secret_client(&create_secret_data(&[("AZURE_CLIENT_ID", "an-app-uri")]))
            .is_err()
    );
    let team = factory.get_secret_client(&create_secret_data(&[])).unwrap();
    assert!(!team.is_operator_identity() && team.check_scope(&build_group_id("other")).is_ok());

    let node_identity_settings =
        AzureSettings { azure_client_id: None, azure_client_secret: None, ..create_settings() };
    let possibly_operator = mock
        .create_factory(&node_identity_settings)
        .get_secret_client(&create_secret_data(&[POD_IDENTITY]))
        .unwrap();
    assert!(possibly_operator.is_operator_identity());
}

#[test]
fn pod_identities_none_rejects_secrets_that_select_a_pod_identity() {
    let settings = AzureSettings { pod_identities: to_setting("none"), ..create_settings() };
    let factory = MockTransport::new([]).create_factory(&settings);
    assert!(factory.get_secret_client(&create_secret_data(&[])).is_err());
    assert!(factory.get_secret_client(&create_secret_data(&[POD_IDENTITY])).is_err());
    assert!(factory.get_secret_client(&create_secret_data(&[OWN_SECRET])).is_ok());
}

#[test]
fn delegated_pod_identity_must_be_listed_on_the_namespace() {
    let get_delegated_identity = |settings: &AzureSettings, keys: &[(&'static str, &str)]| {
        MockTransport::new([])
            .create_factory(settings)
            .get_secret_client(&create_secret_data(keys))
            .unwrap()
            .delegated_pod_identity()
    };
    let with_files = AzureSettings {
        identity_credentials_directory: to_setting("/identities"),
        ..create_settings()
    };
    let node_identity_settings =
        AzureSettings { azure_client_id: None, azure_client_secret: None, ..create_settings() };
    let no_global = AzureSettings { azure_subscription_id: None, ..create_settings() };
    for auth_key in [("AUTH_MODE", ""), POD_IDENTITY, (IDENTITY_FILE, "/identities/a")] {
        let identity = get_delegated_identity(&with_files, &[auth_key]).unwrap();
        for allowed_identities in
            [None, Some(""), Some(OPERATOR_CLIENT_ID), Some(&TEAM_CLIENT_ID[..8]), Some("b*")]
        {
            assert_eq!(
                identity.check_namespace("a", allowed_identities).unwrap_err().reason,
                Reason::IdentityNotAllowed
            );
        }
        for allowed_identities in
            ["*", &format!("{OPERATOR_CLIENT_ID}, {}", TEAM_CLIENT_ID.to_uppercase())]
        {
            identity.check_namespace("a", Some(allowed_identities)).unwrap();
        }
    }
    let operator = ("AZURE_CLIENT_ID", OPERATOR_CLIENT_ID);
    assert!(
        get_delegated_identity(&node_identity_settings, &[POD_IDENTITY]).is_some()
            && get_delegated_identity(&no_global, &[operator]).is_some()
    );
    assert!(
        get_delegated_identity(&create_settings(), &[OWN_SECRET]).is_none()
            && get_delegated_identity(&create_settings(), &[operator]).is_none()
    );
    assert!(
        get_delegated_identity(
            &AzureSettings { pod_identities: to_setting("any"), ..create_settings() },
            &[]
        )
        .is_none()
    );
}
