//! Tests against ASO's samples and the recorded ARM traffic that they caused.

mod errors;
mod invalid_samples;
mod kinds_page;
mod pairs;
mod requests;
mod responses;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use armature_api::Object;
use armature_catalog::{Owner, Version};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use crate::list_all_versions;

fn get_corpus_directory() -> PathBuf {
    std::env::var_os("ARMATURE_CORPUS")
        .expect("ARMATURE_CORPUS must be the corpus directory")
        .into()
}

#[derive(Deserialize)]
struct Case {
    case: String,
    recording: Option<String>,
    samples: Option<String>,
    resource_group: Option<String>,
    #[serde(default)]
    random_names: bool,
    #[serde(default)]
    resources: Vec<RecordedResource>,
}

/// The name and the PUTs that one manifest has in a recording.
#[derive(Deserialize)]
struct RecordedResource {
    file: String,
    kind: String,
    name: String,
    azure_name: Option<String>,
    #[serde(default)]
    put_lines: Vec<usize>,
}

#[derive(Deserialize)]
struct Exchange {
    method: String,
    url: String,
    status: u16,
    request_body: Value,
    response_body: Value,
}

impl Exchange {
    fn path_and_api_version(&self) -> (String, String) {
        let url = url::Url::parse(&self.url).unwrap();
        let api_version = url.query_pairs().find(|(key, _)| key == "api-version");
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        (path.into_owned(), api_version.unwrap_or_default().1.into_owned())
    }
}

/// Returns the key by which a version is matched with a recorded request.
fn format_version_key(arm_type: &str, api_version: &str) -> String {
    format!("{arm_type}@{api_version}").to_lowercase()
}

/// Returns every version in the catalog, by [`format_version_key`].
fn index_versions() -> HashMap<String, &'static Version> {
    list_all_versions()
        .map(|version| (format_version_key(version.arm_type, version.api_version), version))
        .collect()
}

fn load_cases() -> Vec<Case> {
    let index: Value =
        serde_json::from_slice(&fs::read(get_corpus_directory().join("cases.json")).unwrap())
            .unwrap();
    Vec::deserialize(&index["cases"]).unwrap()
}

impl Case {
    fn load_exchanges(&self) -> Vec<Exchange> {
        let files = self
            .recording
            .iter()
            .map(|path| File::open(get_corpus_directory().join(path)).unwrap());
        let lines = files.flat_map(|file| BufReader::new(GzDecoder::new(file)).lines());
        lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}

struct Sample {
    /// The path below the corpus's `samples` directory.
    file: String,
    version: &'static Version,
    object: Object,
}

impl Sample {
    fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap()
    }

    fn owner_kind(&self) -> &str {
        match self.version.owner {
            Owner::Kind { kind, .. } => kind,
            _ => self.object.spec["owner"]["kind"].as_str().unwrap_or_default(),
        }
    }
}

/// Loads the manifests of ARM kinds under `directory`, which is relative to the corpus.
fn load_samples(directory: impl AsRef<Path>) -> Vec<Sample> {
    let mut samples = Vec::new();
    let entries =
        WalkDir::new(get_corpus_directory().join(directory)).sort_by_file_name().into_iter();
    for entry in entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let file = entry
            .path()
            .strip_prefix(get_corpus_directory().join("samples"))
            .unwrap()
            .display()
            .to_string();
        let text = fs::read_to_string(entry.path()).unwrap();
        let documents = serde_saphyr::from_multiple::<Value>(&text);
        for document in documents.unwrap_or_else(|error| panic!("{file}: {error}")) {
            let object: Object = serde_json::from_str(&document.to_string()).unwrap();
            if let Some(kind) = armature_catalog::find_kind(object.group(), &object.kind) {
                let version = kind
                    .select_version(&object)
                    .unwrap_or_else(|problem| panic!("{file}: {problem}"));
                samples.push(Sample { file: file.clone(), version, object });
            }
        }
    }
    samples
}
