//! The API server stores the status of every recorded GET as it is.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};

use armature_api::ArmId;
use armature_catalog::Version;
use armature_e2e::{TestEnvironment, get_corpus_directory, parse_object};
use armature_plan::manifest::build_status;
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fleet::Member;
use super::{generated, is_selected, list_all_kinds, run_in_parallel};

#[derive(Deserialize)]
struct Exchange {
    method: String,
    url: String,
    status: u16,
    response_body: Value,
}

/// The distinct ones, by group and kind.
type Statuses = BTreeMap<(&'static str, &'static str), BTreeSet<String>>;

/// How many reads there are, and their statuses.
pub fn collect_statuses() -> (usize, Statuses) {
    let key =
        |arm_type: &str, api_version: &str| format!("{arm_type}@{api_version}").to_lowercase();
    let versions: HashMap<_, &Version> = (list_all_kinds().flat_map(|kind| kind.versions))
        .filter(|version| is_selected(version.group))
        .map(|version| (key(version.arm_type, version.api_version), version))
        .collect();
    let (mut count, mut statuses) = (0, Statuses::new());
    for file in std::fs::read_dir(get_corpus_directory().join("recordings")).unwrap() {
        for line in
            BufReader::new(GzDecoder::new(File::open(file.unwrap().path()).unwrap())).lines()
        {
            let exchange: Exchange = serde_json::from_str(&line.unwrap()).unwrap();
            let url = reqwest::Url::parse(&exchange.url).unwrap();
            let api_version = url.query_pairs().find(|(name, _)| name == "api-version");
            // The rest are lists, polls, and types that ASO reads and does not manage.
            if (exchange.method.as_str(), exchange.status) == ("GET", 200)
                && let (Ok(id), Some((_, api_version))) = (url.path().parse::<ArmId>(), api_version)
                && let Some(version) = versions.get(&key(&id.resource_type(), &api_version))
            {
                let status =
                    Value::from(build_status(version, &exchange.response_body, &Value::Null));
                statuses
                    .entry((version.group, version.kind))
                    .or_default()
                    .insert(status.to_string());
                count += 1;
            }
        }
    }
    (count, statuses)
}

/// No controller may be running. That no status holds a secret is the engine's own corpus test.
pub fn store_each(
    environment: &TestEnvironment,
    (count, statuses): &(usize, Statuses),
) -> Vec<String> {
    let kube = environment.control_plane().client();
    let failures = run_in_parallel(&Vec::from_iter(statuses), |((group, kind), statuses)| {
        let version = armature_catalog::find_kind(group, kind).unwrap().storage_version();
        let manifest = generated::build_minimal_manifest(version, "reader");
        let path = Member::of(&manifest, environment.name(), "").path();
        let (mut object, mut failures) = (kube.apply(&path, "e2e", &manifest).unwrap(), Vec::new());
        for status in *statuses {
            object["status"] = serde_json::from_str(status).unwrap();
            match kube.put(&format!("{path}/status?dryRun=All&fieldValidation=Strict"), &object) {
                Ok(stored) if json!(parse_object(&stored).arm_fields()) == object["status"] => {}
                Ok(stored) => {
                    failures.push(format!("{kind}: {status} became {}", stored["status"]))
                }
                Err(rejection) => failures.push(format!("{kind}: {}", rejection.message)),
            }
        }
        kube.delete(&path).unwrap();
        failures
    });
    let distinct: usize = statuses.values().map(BTreeSet::len).sum();
    println!("{count} recorded reads of {} kinds give {distinct} statuses", statuses.len());
    failures.concat()
}
