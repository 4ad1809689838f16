//! Replays recordings of real ARM traffic through the client.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use armature_api::status::PollStyle;
use armature_api::{Redactor, RetryClass};
use azure_core::http::Method;
use serde::Deserialize;

use super::*;
use crate::{PollStatus, Target};

#[derive(Deserialize)]
struct Exchange {
    method: String,
    url: String,
    request_body: Value,
    status: u16,
    headers: BTreeMap<String, String>,
    response_body: Value,
}

impl Exchange {
    fn to_response(&self) -> MockResponse {
        let initial = create_response(self.status, self.response_body.clone());
        self.headers
            .iter()
            .fold(initial, |response, (name, value)| response.with_header(name, value))
    }

    /// Returns a new client that receives the recorded response, and the recorded request.
    fn prepare_replay(&self) -> (Client, Request) {
        let url = Url::parse(&self.url).unwrap();
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8().unwrap();
        // Split the path into its longest prefix that is an ARM id, and the remainder.
        let segment_ends =
            path.match_indices('/').map(|(index, _)| index).chain([path.len()]).rev();
        let mut targets = segment_ends.filter_map(|index| {
            Some(Target::from_resource(&path[..index].parse().ok()?, &path[index..]))
        });
        let target =
            targets.next().unwrap_or_else(|| Target::from_provider(None, "Unparsed", "path"));
        let version = url.query_pairs().find(|(key, _)| key == "api-version").unwrap_or_default().1;
        let subscription = target.scope.as_ref().and_then(ArmId::subscription_id);
        let client = self.create_client().with_subscription(subscription.unwrap_or(SUBSCRIPTION));
        (client, Request::new(self.method.parse::<Method>().unwrap(), target, &version))
    }

    fn create_client(&self) -> Client {
        let settings = AzureSettings { azure_resource_manager_endpoint: None, ..create_settings() };
        MockTransport::new([self.to_response()])
            .create_factory(&settings)
            .get_global_client()
            .unwrap()
    }

    /// Compares only paths: the recorder polled an operation's first URL, and ignored re-signed ones.
    fn is_poll_of(&self, url: &str) -> bool {
        let path = |url: &str| Url::parse(url).unwrap().path().to_lowercase();
        self.method == "GET" && path(&self.url) == path(url)
    }

    /// A minimal reference interpretation of this response to a poll. `None` means not terminal.
    fn compute_expected_status(&self, style: PollStyle) -> Option<&'static str> {
        let state = match style {
            PollStyle::AsyncOperation => self.response_body["status"].as_str(),
            PollStyle::Resource => self.response_body["properties"]["provisioningState"].as_str(),
            PollStyle::Location => None,
        };
        match (self.status, state.map(str::to_lowercase).as_deref()) {
            (404, _) => Some("lost"),
            (500.., _) | (202, None) => None,
            (400.., _) | (_, Some("failed" | "canceled")) => Some("failed"),
            (_, Some("succeeded") | None) => Some("succeeded"),
            _ => None,
        }
    }
}

fn load_recordings() -> impl Iterator<Item = (PathBuf, Vec<Exchange>)> {
    let corpus = PathBuf::from(std::env::var("ARMATURE_CORPUS").expect("ARMATURE_CORPUS is unset"));
    std::fs::read_dir(corpus.join("recordings")).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let lines =
            BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap()));
        (path, lines.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect())
    })
}

#[tokio::test(start_paused = true)]
#[ignore = "needs the corpus"]
async fn every_recorded_operation_reaches_its_recorded_status() {
    let mut counts = BTreeMap::<String, usize>::new();
    for (path, exchanges) in load_recordings() {
        for (line, write) in exchanges.iter().enumerate() {
            if matches!(write.method.as_str(), "GET" | "HEAD") || write.status >= 400 {
                continue;
            }
            let location = format!("{}:{line}", path.display());
            let (client, request) = write.prepare_replay();
            let is_asynchronous =
                write.status == 202 || write.headers.contains_key("Azure-AsyncOperation");
            let mut poller = match client.send_request(request, NO_FENCE).await.expect(&location) {
                InitialResponse::Running { poller, .. } => poller,
                InitialResponse::Done { .. } => {
                    assert!(!is_asynchronous, "{location}");
                    *counts.entry("completed synchronously".into()).or_default() += 1;
                    continue;
                }
            };
            assert_eq!(is_asynchronous, poller.style != PollStyle::Resource, "{location}");

            let mut final_status = "never polled in the recording";
            for later in &exchanges[line + 1..] {
                if !later.is_poll_of(&poller.url) {
                    continue;
                }
                // Each poll comes from a new client, as after a restart.
                let status = match later.create_client().poll(&poller).await {
                    Ok(PollStatus::Succeeded { .. }) => Some("succeeded"),
                    Ok(PollStatus::Lost) => Some("lost"),
                    Ok(PollStatus::Failed(error)) => {
                        let code = later.response_body["error"]["code"].as_str();
                        assert_eq!(
                            error.code(),
                            code.unwrap_or(Reason::OperationFailed.as_str()),
                            "{location}"
                        );
                        Some("failed")
                    }
                    Ok(PollStatus::Running { poller: next, .. }) => {
                        poller = next;
                        None
                    }
                    Err(_) => None,
                };
                assert_eq!(status, later.compute_expected_status(poller.style), "{location}");
                *counts.entry("polls".into()).or_default() += 1;
                final_status = status.unwrap_or("still running when the recording ends");
                if status.is_some() {
                    break;
                }
            }
            *counts.entry(format!("{:?}: {final_status}", poller.style)).or_default() += 1;
        }
    }
    println!("{counts:#?}");
    for style in ["AsyncOperation", "Location", "Resource"] {
        assert!(counts.contains_key(&format!("{style}: succeeded")), "no {style} was polled");
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs the corpus"]
async fn every_recorded_error_is_parsed_and_classified() {
    let mut counts = BTreeMap::<String, usize>::new();
    let mut misclassified_counts = BTreeMap::<String, usize>::new();
    for (path, exchanges) in load_recordings() {
        for (line, failed) in
            exchanges.iter().enumerate().filter(|(_, exchange)| exchange.status >= 400)
        {
            let location = format!("{}:{line}", path.display());
            let (client, request) = failed.prepare_replay();
            let error = client.send_request(request, NO_FENCE).await.expect_err(&location);
            assert_eq!(error.status(), Some(failed.status), "{location}");

            let find_text = |pointers: [&str; 3]| {
                let value =
                    pointers.iter().find_map(|pointer| failed.response_body.pointer(pointer))?;
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                Some(text).filter(|text| !text.is_empty())
            };
            let problem = error.to_problem(&Redactor::default());
            let code = find_text(["/error/code", "/code", "/Code"]);
            let expected_code = code.as_deref().unwrap_or(Reason::UnknownError.as_str());
            assert_eq!(problem.reason.as_str(), expected_code, "{location}");
            let message = find_text(["/error/message", "/message", "/Message"]).unwrap_or_default();
            assert!(
                error.message().starts_with(message.trim()) && !problem.message.is_empty(),
                "{location}"
            );

            let class = if error.is_throttled() {
                "throttled".into()
            } else {
                format!("{:?}", error.retry_class())
            };
            *counts.entry(class).or_default() += 1;
            let succeeded_on_retry = exchanges[line..].iter().any(|later| {
                (&later.method, &later.url, &later.request_body)
                    == (&failed.method, &failed.url, &failed.request_body)
                    && later.status < 300
            });
            if succeeded_on_retry && error.retry_class() == RetryClass::VerySlow {
                *misclassified_counts.entry(problem.reason.to_string()).or_default() += 1;
            }
        }
    }
    println!(
        "{counts:#?}\nVerySlow, but succeeded on an identical retry: {misclassified_counts:#?}"
    );
    assert!(!counts.is_empty());
    // This code covers both invalid specs and races. A kind's rules distinguish them by message.
    misclassified_counts.remove("BadRequest");
    assert!(misclassified_counts.is_empty());
}
