//! The real transport against the simulator, over TLS.

use arm_sim::{Credential, Fault, Match, Sim, Style};

use super::*;
use crate::{PollStatus, Target};

fn create_sim_settings(sim: &Sim) -> AzureSettings {
    AzureSettings {
        azure_subscription_id: to_setting(arm_sim::SUBSCRIPTION),
        azure_authority_host: to_setting(sim.url()),
        azure_resource_manager_endpoint: to_setting(sim.url()),
        managed_identity_host: to_setting(sim.url()),
        ssl_cert_file: sim.ca_file().to_str().and_then(to_setting),
        ..create_settings()
    }
}

fn create_sim_client(sim: &Sim) -> Client {
    ClientFactory::new(&create_sim_settings(sim)).unwrap().get_global_client().unwrap()
}

/// Returns a simulator with the resource group `g`, and a client for it.
fn start_simulator() -> (Sim, Client) {
    let sim = Sim::start().unwrap();
    sim.seed(&arm_sim::group_id("g"), json!({"location": "westus"})).unwrap();
    let client = create_sim_client(&sim);
    (sim, client)
}

fn build_widget_id(name: &str) -> ArmId {
    arm_sim::resource_id("g", &format!("Microsoft.Test/widgets/{name}")).parse().unwrap()
}

fn build_put_request(id: &ArmId) -> Request {
    Request::put(id, API_VERSION, &json!({"location": "westus", "properties": {"size": 1}}))
}

#[tokio::test]
async fn new_client_resumes_an_operation_of_each_poll_style() {
    let (sim, client) = start_simulator();
    for style in [Style::AsyncOperation, Style::Location, Style::ProvisioningState] {
        sim.configure(|settings| settings.style = Some(style));
        let id = build_widget_id(&format!("{style:?}"));
        let hold = sim.hold(Match::put(id.as_str()));
        let InitialResponse::Running { poller, .. } =
            client.send_request(build_put_request(&id), NO_FENCE).await.unwrap()
        else {
            panic!("{style:?} completed synchronously");
        };
        let restarted = create_sim_client(&sim);
        assert!(
            matches!(restarted.poll(&poller).await, Ok(PollStatus::Running { .. })),
            "{style:?}"
        );
        hold.release();
        while !matches!(restarted.poll(&poller).await.unwrap(), PollStatus::Succeeded { .. }) {
            assert!(sim.count(Match::any()) < 5000, "{style:?} never completed");
        }
        assert_eq!(
            client.get(&id, API_VERSION).await.unwrap().unwrap().body["properties"]["size"],
            1
        );
    }
}

#[tokio::test]
async fn names_with_reserved_characters_are_encoded_and_listed_across_pages() {
    let (sim, client) = start_simulator();
    sim.configure(|settings| {
        settings.page_size = 2;
        settings.style = Some(Style::Immediate);
    });
    let names = ["a?b", "a#b", "a%2Fb", "a b+c", "名前"];
    for name in names {
        client.send_request(build_put_request(&build_widget_id(name)), NO_FENCE).await.unwrap();
        assert!(sim.exists(build_widget_id(name).as_str()), "{name}");
        assert!(client.head(&build_widget_id(name), API_VERSION).await.unwrap());
    }
    assert!(!client.head(&build_widget_id("a"), API_VERSION).await.unwrap());
    let widgets =
        Target::from_provider(build_widget_id("a").parent().as_ref(), "Microsoft.Test", "widgets");
    assert_eq!(client.list(widgets, API_VERSION).await.unwrap().len(), names.len());

    let metrics = prometheus::TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap();
    let expected_sample = r#"azure_successful_requests_total{requestType="HEAD",resource="Microsoft.Test/widgets",responseCode="404"} 1"#;
    assert!(metrics.contains(expected_sample) && !metrics.contains("名前"), "{metrics}");
}

#[tokio::test]
async fn redirect_is_not_followed() {
    let (sim, client) = start_simulator();
    let redirect_url = format!("{}{}?api-version={API_VERSION}", sim.url(), build_widget_id("b"));
    sim.inject(
        Fault::reply(build_widget_id("a").as_str(), 307, Value::Null)
            .header("location", &redirect_url),
    );
    assert_eq!(
        client.get(&build_widget_id("a"), API_VERSION).await.unwrap_err().status(),
        Some(307)
    );
    assert_eq!(sim.count(Match::any()), 1);
}

#[tokio::test]
async fn dropped_response_counts_as_sent_and_failed_connection_does_not() {
    let (sim, client) = start_simulator();
    sim.inject(Fault::drop_reply(Match::put("*")));
    let dropped =
        client.send_request(build_put_request(&build_widget_id("a")), NO_FENCE).await.unwrap_err();
    assert!(
        dropped.reason() == &Reason::NoReply && dropped.was_sent() && !dropped.was_rejected(),
        "{dropped}"
    );
    assert_eq!(sim.writes(), 1);

    let untrusted = Sim::start().unwrap();
    let settings = AzureSettings {
        azure_resource_manager_endpoint: to_setting(untrusted.url()),
        ..create_sim_settings(&sim)
    };
    let client = ClientFactory::new(&settings).unwrap().get_global_client().unwrap();
    let error =
        client.send_request(build_put_request(&build_widget_id("a")), NO_FENCE).await.unwrap_err();
    assert!(!error.was_sent() && error.message().contains("SSL_CERT_FILE"), "{error}");
    assert_eq!(untrusted.mark(), 0);
}

#[tokio::test]
async fn expired_token_is_renewed_and_the_request_is_retried() {
    let (sim, client) = start_simulator();
    client.get(&build_widget_id("a"), API_VERSION).await.unwrap();
    sim.expire_tokens();
    client.send_request(build_put_request(&build_widget_id("a")), NO_FENCE).await.unwrap();
    assert_eq!(sim.count(Match::tokens()), 2);
}

#[tokio::test]
async fn managed_identity_signs_in_through_the_node() {
    let (sim, _) = start_simulator();
    sim.register_client(TEAM_CLIENT_ID, Credential::ManagedIdentity);
    let factory = ClientFactory::new(&AzureSettings {
        azure_client_secret: None,
        ..create_sim_settings(&sim)
    })
    .unwrap();
    let team =
        factory.get_secret_client(&create_secret_data(&[("AUTH_MODE", "podidentity")])).unwrap();
    for (client, client_id) in
        [(factory.get_global_client().unwrap(), OPERATOR_CLIENT_ID), (team, TEAM_CLIENT_ID)]
    {
        client.get(&build_widget_id("a"), API_VERSION).await.unwrap();
        assert_eq!(
            sim.requests(Match::tokens().by(client_id))[0].body["credential"],
            "managedIdentity"
        );
    }
}

#[tokio::test]
async fn write_succeeds_after_provider_registration() {
    let (sim, client) = start_simulator();
    sim.configure(|settings| settings.require_registration = true);
    let error =
        client.send_request(build_put_request(&build_widget_id("a")), NO_FENCE).await.unwrap_err();
    assert_eq!(error.code(), "MissingSubscriptionRegistration");
    client.send_request(build_put_request(&build_widget_id("a")), NO_FENCE).await.unwrap();
}

#[test]
fn invalid_setting_error_starts_with_the_variable_name() {
    let sim = Sim::start().unwrap();
    let create_valid_settings = || create_sim_settings(&sim);
    let http_url = sim.url().replace("https", "http");
    for (name, settings) in [
        (
            "AZURE_AUTHORITY_HOST",
            AzureSettings {
                azure_authority_host: to_setting(&http_url),
                ..create_valid_settings()
            },
        ),
        (
            "ARMATURE_ALLOWED_SCOPES",
            AzureSettings { allowed_scopes: to_setting("team"), ..create_valid_settings() },
        ),
        (
            "ARMATURE_ALLOWED_SCOPES",
            AzureSettings { allowed_scopes: to_setting(","), ..create_valid_settings() },
        ),
        (
            "USE_WORKLOAD_IDENTITY_AUTH",
            AzureSettings {
                use_workload_identity_auth: to_setting("y"),
                ..create_valid_settings()
            },
        ),
        (
            "AZURE_USER_AGENT_SUFFIX",
            AzureSettings {
                azure_user_agent_suffix: to_setting("a\nb"),
                ..create_valid_settings()
            },
        ),
        (
            "SSL_CERT_FILE",
            AzureSettings { ssl_cert_file: to_setting("Cargo.toml"), ..create_valid_settings() },
        ),
    ] {
        assert!(
            ClientFactory::new(&settings).err().unwrap().to_string().starts_with(name),
            "{name}"
        );
    }
}
