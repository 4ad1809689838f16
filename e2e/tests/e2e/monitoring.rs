//! The manual, the alerts and the dashboard against the code. `make node-test` runs them in Prometheus.

use std::collections::BTreeSet;

use armature_e2e::yaml::{expect_str, parse_documents};
use armature_e2e::{TestEnvironment, get_project_path};
use regex::Regex;
use serde_json::Value;

fn read_file(path: &str) -> String {
    std::fs::read_to_string(get_project_path(path)).unwrap()
}

fn find_matches(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn every_metric_is_documented_and_on_the_dashboard_and_no_query_names_another() {
    let sources = walkdir::WalkDir::new(get_project_path("crates")).into_iter().map(Result::unwrap);
    let sources: String = (sources.filter(|file| file.file_name() == "metrics.rs"))
        .map(|file| std::fs::read_to_string(file.path()).unwrap())
        .collect();
    let exported = find_matches(r#""((?:armature|azure)_\w+)""#, &sources);
    assert_eq!(
        find_matches(r"(?m)^\| `((?:armature|azure)_\w+)`", &read_file("docs/metrics.md")),
        exported
    );

    let queried =
        |file| find_matches(r"\b((?:armature|azure)_\w+?)(?:_bucket|_count)?\b", &read_file(file));
    assert_eq!(queried("charts/armature/files/dashboard.json"), exported);
    assert!(queried("charts/armature/files/alerts.yaml").is_subset(&exported));
}

#[test]
fn every_alert_is_documented_and_tested() {
    let alerts = find_matches(r"alert: (\w+)", &read_file("charts/armature/files/alerts.yaml"));
    assert_eq!(find_matches(r"(?m)^\| `(Armature\w+)`", &read_file("docs/metrics.md")), alerts);
    assert_eq!(
        find_matches(r"alertname: (\w+)", &read_file("deploy/monitoring/alerts-test.yaml")),
        alerts
    );
}

#[test]
fn the_chart_ships_the_dashboard_and_the_alerts_of_the_components_that_are_on() {
    let values = "metrics.prometheusRule.enabled=true,metrics.grafanaDashboard.enabled=true,outputExporter.enabled=false";
    let chart = get_project_path("charts/armature");
    let only = "--show-only=templates/monitoring.yaml";
    let rendered = TestEnvironment::new(&[])
        .run_helm(&["template", &chart, only, "--set", values])
        .expect_success();
    let of_kind = |kind| {
        parse_documents(&rendered).into_iter().find(|document| document["kind"] == kind).unwrap()
    };

    let mut rules = parse_documents(&read_file("charts/armature/files/alerts.yaml")).remove(0);
    let is_wanted = |rule: &Value| rule["labels"]["controller"] != "output-exporter";
    rules["groups"][0]["rules"].as_array_mut().unwrap().retain(is_wanted);
    assert_eq!(of_kind("PrometheusRule")["spec"], rules);
    assert_eq!(
        expect_str(&of_kind("ConfigMap")["data"]["armature.json"]),
        read_file("charts/armature/files/dashboard.json")
    );
}
