//! Replays recorded Azure traffic, and compares the simulator's responses with the recorded ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::arm::{ArmFixture, TestResponse, send_request};

fn get_corpus_directory() -> PathBuf {
    std::env::var_os("ARMATURE_CORPUS").expect("ARMATURE_CORPUS names the corpus").into()
}

fn read_json_lines(path: &Path) -> Vec<Value> {
    let reader = BufReader::new(flate2::read::GzDecoder::new(File::open(path).unwrap()));
    reader.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

/// The comparison count and the failure descriptions, by check name.
#[derive(Default)]
struct ComparisonReport(BTreeMap<&'static str, (usize, Vec<String>)>);

impl ComparisonReport {
    fn record_check(
        &mut self,
        check: &'static str,
        is_match: bool,
        describe: impl FnOnce() -> String,
    ) {
        let (count, failures) = self.0.entry(check).or_default();
        *count += 1;
        failures.extend((!is_match).then(describe));
    }

    /// Each element of `limits` is a check name, its minimum comparison count and its maximum
    /// failure count.
    fn assert_limits(&self, limits: &[(&str, usize, usize)]) {
        for (check, (count, failures)) in &self.0 {
            println!("{check}: {} of {count} agree", count - failures.len());
            failures
                .iter()
                .collect::<BTreeSet<_>>()
                .iter()
                .for_each(|failure| println!("    {failure}"));
        }
        for (check, min_count, max_failures) in limits {
            let (count, failures) = &self.0[check];
            assert!(
                count >= min_count && failures.len() <= *max_failures,
                "{check}: {} of {count} differ",
                failures.len()
            );
        }
    }
}

/// Returns every non-null scalar in `value` with its JSON pointer.
fn collect_scalars(value: &Value) -> Vec<(String, &Value)> {
    let collect_child = |segment: String, child| {
        collect_scalars(child)
            .into_iter()
            .map(move |(rest, leaf)| (format!("/{segment}{rest}"), leaf))
    };
    match value {
        Value::Null => Vec::new(),
        Value::Object(map) => map
            .iter()
            .flat_map(|(key, child)| {
                collect_child(key.replace('~', "~0").replace('/', "~1"), child)
            })
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| collect_child(index.to_string(), item))
            .collect(),
        scalar => vec![(String::new(), scalar)],
    }
}

fn detect_style(status: u64, has_header: impl Fn(&str) -> bool) -> &'static str {
    match status {
        _ if has_header("Azure-AsyncOperation") => "Azure-AsyncOperation",
        202 if has_header("Location") => "Location",
        _ => "no polling URL",
    }
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn responses_match_azure_recordings() {
    let mut report = ComparisonReport::default();
    for recording in std::fs::read_dir(get_corpus_directory().join("recordings")).unwrap() {
        replay_recording(&read_json_lines(&recording.unwrap().path()), &mut report).await;
    }
    // Azure uses two operation styles for some types, whereas the simulator uses one per type.
    report.assert_limits(&[
        ("status class of PUT", 2000, 0),
        ("status class of DELETE", 1400, 0),
        ("status class of POST", 80, 0),
        ("status class of GET and HEAD", 3700, 15),
        ("shape of an action's reply", 80, 0),
        ("style of operation", 2700, 72),
    ]);
}

async fn replay_recording(recording: &[Value], report: &mut ComparisonReport) {
    let arm = ArmFixture::new();
    let header_values = recording.iter().flat_map(|exchange| {
        ["Azure-AsyncOperation", "Location"].map(|name| &exchange["headers"][name])
    });
    let polling_urls: BTreeSet<_> = header_values.filter_map(Value::as_str).collect();
    let (mut seen_paths, mut deleted_paths) = (BTreeSet::new(), BTreeSet::<String>::new());
    for exchange in recording {
        let (method, url) =
            (exchange["method"].as_str().unwrap(), exchange["url"].as_str().unwrap());
        let (status, response) = (exchange["status"].as_u64().unwrap(), &exchange["response_body"]);
        let target = url.trim_start_matches("https://management.azure.com");
        let path = target.split('?').next().unwrap().to_lowercase();
        // Skip polls, because the simulator does not know Azure's polling URLs. Also skip transient
        // errors and requests that succeeded during a delete, because both depend on timing.
        let is_poll = method == "GET" && polling_urls.contains(url);
        let is_transient_error = status >= 400 && !(matches!(status, 404 | 405) && method != "PUT");
        if method == "PUT" {
            deleted_paths.remove(&path);
        }
        let is_pending_deletion = status < 300
            && deleted_paths.iter().any(|id| format!("{path}/").starts_with(&format!("{id}/")));
        if is_poll || is_transient_error || is_pending_deletion {
            continue;
        }
        // Seed state that predates the recording: a vault that an earlier run soft-deleted.
        if seen_paths.insert(path.clone())
            && let Some(vault) = response["properties"]["vaultId"].as_str()
        {
            arm.seed(vault, json!({"location": response["properties"]["location"]})).unwrap();
            arm.remove(vault);
        }
        if method == "DELETE" && status == 202 {
            deleted_paths.insert(path);
        }
        let mut request = arm.build_request(method, &format!("{}{target}", arm.url()));
        if !exchange["request_body"].is_null() {
            request = request.json(&exchange["request_body"]);
        }
        compare_response(exchange, &send_request(request).await, report);
    }
}

fn compare_response(exchange: &Value, actual: &TestResponse, report: &mut ComparisonReport) {
    let (method, status) =
        (exchange["method"].as_str().unwrap(), exchange["status"].as_u64().unwrap());
    let path = exchange["url"].as_str().unwrap().split('?').next().unwrap();
    let collections: Vec<_> =
        path.rsplit("/providers/").next().unwrap().split('/').skip(1).step_by(2).collect();
    let describe = |detail: &str| format!("{method} {} {detail}", collections.join("/"));

    // For a DELETE, 404 and 204 both mean that the resource does not exist.
    let get_status_class =
        |status: u64| if method == "DELETE" && status == 404 { 2 } else { status / 100 };
    let check = match method {
        "PUT" => "status class of PUT",
        "DELETE" => "status class of DELETE",
        "POST" => "status class of POST",
        _ => "status class of GET and HEAD",
    };
    report.record_check(
        check,
        get_status_class(status) == get_status_class(actual.status.into()),
        || describe(&format!("{status}, not {:?}", actual.status_and_code())),
    );
    if status >= 300 || actual.status >= 300 {
        return;
    }
    if matches!(method, "PUT" | "DELETE") {
        let expected = detect_style(status, |name| exchange["headers"].get(name).is_some());
        let simulated =
            detect_style(actual.status.into(), |name| actual.get_header(name).is_some());
        report.record_check("style of operation", expected == simulated, || {
            describe(&format!("{expected}, not {simulated}"))
        });
    }
    if method == "POST" {
        let missing =
            collect_scalars(&exchange["response_body"]).into_iter().find(|(pointer, expected)| {
                let is_key_name = pointer.ends_with("/keyName") || pointer.ends_with("/name");
                !actual.body.pointer(pointer).is_some_and(|value| {
                    value.is_string() == expected.is_string()
                        && (!is_key_name || value == *expected)
                })
            });
        report.record_check("shape of an action's reply", missing.is_none(), || {
            describe(&format!("{missing:?}"))
        });
    }
}

#[test]
#[ignore = "needs the corpus"]
fn get_bodies_match_azure_recordings() {
    let mut report = ComparisonReport::default();
    let arm = ArmFixture::new();
    for pair in read_json_lines(&get_corpus_directory().join("pairs.jsonl.gz")) {
        let (id, request_body, expected) =
            (pair["id"].as_str().unwrap(), &pair["put"], &pair["get"]);
        arm.remove(id);
        arm.seed(id, request_body.clone()).unwrap();
        let actual = arm.read(id).unwrap();
        let describe = |pointer: &str| format!("{} {pointer}", pair["type"].as_str().unwrap());
        for (pointer, value) in
            collect_scalars(request_body).into_iter().filter(|(pointer, _)| pointer != "/name")
        {
            let (expected, actual) = (
                expected.pointer(&pointer).filter(|value| !value.is_null()),
                actual.pointer(&pointer),
            );
            let check = match value.as_str() {
                Some("{PASSWORD}" | "{KEY}") => "secrets",
                _ if expected == Some(value) => "values that Azure gave back",
                _ => "values that Azure hid or changed",
            };
            report.record_check(check, expected == actual, || describe(&pointer));
        }
        for (pointer, _) in collect_scalars(&actual)
            .into_iter()
            .filter(|(pointer, _)| request_body.pointer(pointer).is_none())
        {
            let in_header = pointer == "/etag";
            report.record_check(
                "fields that we add",
                in_header || expected.pointer(&pointer).is_some(),
                || describe(&pointer),
            );
        }
    }
    // The tables do not model values that Azure replaces instead of reformatting. Tests use
    // `Quirk::Forces` for those.
    report.assert_limits(&[
        ("secrets", 70, 0),
        ("values that Azure gave back", 5400, 9),
        ("values that Azure hid or changed", 450, 141),
        ("fields that we add", 7000, 70),
    ]);
}
