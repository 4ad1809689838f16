//! Tests of the conversions between manifests and ARM bodies, with the real catalog.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "it is all test code")]

mod any_type;
mod body;
mod corpus;
mod every_kind;
mod generator;
mod paths;
mod patterns;
mod resource_id;
mod status;
mod validation;

use std::collections::BTreeMap;

use armature_api::{Object, Problem, Reason};
use armature_catalog::{Version, find_kind, list_builtin_kinds};
use armature_plan::manifest::InputSource;
use serde_json::{Value, json};

const GROUP: &str = "/subscriptions/s/resourceGroups/g";

fn list_all_versions() -> impl Iterator<Item = &'static Version> {
    list_builtin_kinds().flat_map(|(group, kind)| find_kind(group, kind).unwrap().versions)
}

/// Looks up `name`, which has the form `service/Kind/version`.
fn get_version(name: &str) -> &'static Version {
    let [service, kind, version] = name.split('/').collect::<Vec<_>>()[..] else {
        panic!("{name}")
    };
    find_kind(&format!("{service}.azure.com"), kind).unwrap().find_version(version).unwrap()
}

fn build_object(name: &str, spec: Value) -> Object {
    let manifest = json!({"metadata": {"name": name, "namespace": "default"}, "spec": spec});
    serde_json::from_value(manifest).unwrap()
}

/// Resolved values by path, in a cluster whose only Secret is `vault`.
struct FakeInputs(Value);

impl InputSource for FakeInputs {
    fn get_resolved_value(&self, path: &str) -> Option<&Value> {
        self.0.get(path)
    }

    fn read_secret_key(&self, name: &str, key: &str) -> Result<String, Problem> {
        self.read_secret_map(name)?
            .remove(key)
            .ok_or_else(|| Problem::warning(Reason::SecretNotFound, "no key"))
    }

    fn read_secret_map(&self, name: &str) -> Result<BTreeMap<String, String>, Problem> {
        match name {
            "vault" => Ok([("password".to_owned(), "hunter2".to_owned())].into()),
            _ => Err(Problem::warning(Reason::SecretNotFound, "no Secret")),
        }
    }
}
