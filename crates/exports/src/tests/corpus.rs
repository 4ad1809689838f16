//! Renders exports from recorded ARM responses, and evaluates the expressions in ASO's samples.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use armature_api::{ArmId, Object, Problem};
use armature_catalog::Version;
use armature_catalog::rules::CallRequest;
use armature_plan::manifest::build_status;
use flate2::read::GzDecoder;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::render::RenderedExport;

fn get_corpus_directory() -> PathBuf {
    std::env::var_os("ARMATURE_CORPUS").expect("ARMATURE_CORPUS names the corpus").into()
}

struct Exchange {
    method: String,
    path: String,
    api_version: String,
    body: Value,
}

/// The successful reads and actions of one recording.
fn read_exchanges(recording: &Path) -> Vec<Exchange> {
    let lines = BufReader::new(GzDecoder::new(File::open(recording).unwrap())).lines();
    let parse_exchange = |mut line: Value| {
        let url = line["url"].as_str()?.strip_prefix("https://management.azure.com")?.to_owned();
        let (path, query) = url.split_once('?')?;
        (line["status"] == 200).then(|| Exchange {
            method: line["method"].as_str().unwrap().to_owned(),
            path: path.to_owned(),
            api_version: query.trim_start_matches("api-version=").to_owned(),
            body: line["response_body"].take(),
        })
    };
    lines.filter_map(|line| parse_exchange(serde_json::from_str(&line.unwrap()).unwrap())).collect()
}

fn read_recordings() -> impl Iterator<Item = Vec<Exchange>> {
    fs::read_dir(get_corpus_directory().join("recordings"))
        .unwrap()
        .map(|file| read_exchanges(&file.unwrap().path()))
}

fn is_read_of(exchange: &Exchange, version: &Version) -> bool {
    let is_of_type = |id: ArmId| id.resource_type().eq_ignore_ascii_case(version.arm_type);
    exchange.method == "GET"
        && exchange.api_version == version.api_version
        && exchange.path.parse().is_ok_and(is_of_type)
}

/// Renders the single export of `object` once for each recorded response to its ARM call, and adds
/// their indices to `used_indices`. An export that needs no call is rendered once.
fn render_with_recorded_responses(
    object: &Object,
    version: &'static Version,
    id: &str,
    exchanges: &[Exchange],
    used_indices: &mut BTreeSet<usize>,
) -> Vec<Result<RenderedExport, Problem>> {
    let mut response_indices = None;
    let rendered = render_exports(object, version, id, |call, id| {
        let (method, path) = match &call.request {
            CallRequest::Post(action) => ("POST", format!("{id}/{action}")),
            CallRequest::Get(_) => ("GET", id.to_string()),
        };
        let is_response = |exchange: &Exchange| {
            exchange.method == method
                && exchange.api_version == call.api_version
                && exchange.path.eq_ignore_ascii_case(&path)
        };
        let indices = (0..exchanges.len()).filter(|&index| is_response(&exchanges[index]));
        response_indices = Some(Vec::from_iter(indices));
        None
    });
    let Some(indices) = response_indices else { return rendered };
    used_indices.extend(&indices);
    let render_response = |index: usize| {
        render_exports(object, version, id, |_, _| Some(exchanges[index].body.clone()))
    };
    indices.into_iter().flat_map(render_response).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn recorded_responses_provide_every_export_key() {
    let versions: Vec<_> =
        list_all_versions().filter(|version| !list_export_cases(version).is_empty()).collect();
    // Whether any recording has a value for the key.
    let mut keys = BTreeMap::new();
    let mut response_count = 0;
    let mut action_count = 0;
    for exchanges in read_recordings() {
        let mut used_indices = BTreeSet::new();
        for &version in &versions {
            let reads = exchanges.iter().filter(|exchange| is_read_of(exchange, version));
            let last_reads: BTreeMap<_, _> = reads.map(|read| (&read.path, read)).collect();
            for (id, read) in last_reads {
                for (key, exports) in list_export_cases(version) {
                    let status = build_status(version, &read.body, &Value::Null).into();
                    let object =
                        build_object(version, "app", json!({"operatorSpec": exports}), status);
                    let name = format!("{}/{}.{key}", version.group, version.kind);
                    let is_in_config_map = exports.get("configMaps").is_some();
                    for export in render_with_recorded_responses(
                        &object,
                        version,
                        id,
                        &exchanges,
                        &mut used_indices,
                    ) {
                        *keys.entry((name.clone(), is_in_config_map)).or_insert(false) |=
                            export.is_ok_and(|export| export.data.contains_key(key));
                    }
                }
            }
        }
        for (index, exchange) in exchanges.iter().enumerate() {
            let action = exchange.path.rsplit('/').next().unwrap().to_lowercase();
            if exchange.method == "POST" && (action.starts_with("list") || action.ends_with("keys"))
            {
                assert!(used_indices.contains(&index), "no export reads {}", exchange.path);
                action_count += 1;
            }
        }
        response_count += used_indices.len();
    }
    let missing_keys: Vec<_> =
        keys.iter().filter(|(_, found)| !**found).map(|(key, _)| key.0.as_str()).collect();
    println!(
        "{} keys found; {response_count} responses read, {action_count} of them actions",
        keys.len() - missing_keys.len()
    );
    // The recorded workspaces have neither Application Insights nor a registry.
    let expected_missing = [
        "appInsightsInstrumentationKey",
        "containerRegistryPassword",
        "containerRegistryPassword2",
        "containerRegistryUserName",
    ];
    assert_eq!(
        missing_keys,
        expected_missing.map(|key| format!("machinelearningservices.azure.com/Workspace.{key}"))
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_expression_in_the_samples_evaluates() {
    let reads: Vec<_> = read_recordings().flatten().collect();
    let mut total_count = 0;
    for file in walkdir::WalkDir::new(get_corpus_directory().join("samples")) {
        let text = fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        if !text.contains("Expressions:") {
            continue;
        }
        for manifest in serde_saphyr::from_multiple::<Value>(&text).unwrap() {
            let mut object: Object = serde_json::from_value(manifest).unwrap();
            let Some(Value::Object(exports)) = object.spec.get_mut("operatorSpec") else {
                continue;
            };
            exports.retain(|field, _| field.ends_with("Expressions"));
            let expression_count: usize =
                exports.values().map(|list| list.as_array().unwrap().len()).sum();
            object.metadata.namespace = "home".to_owned();
            let kind = armature_catalog::find_kind(object.group(), &object.kind).unwrap();
            let version = kind.select_version(&object).unwrap();
            let read =
                reads.iter().rfind(|read| is_read_of(read, version)).expect("a recorded GET");
            object.status = build_status(version, &read.body, &object.spec).into();
            let rendered = render_exports(&object, version, &read.path, |_, _| None);
            let key_count: usize =
                rendered.into_iter().map(|export| export.unwrap().data.len()).sum();
            assert_eq!(key_count, expression_count, "{}", object.metadata.name);
            total_count += key_count;
        }
    }
    println!("{total_count} expressions");
    assert_eq!(total_count, 12);
}
