//! The states through which a CRD passes.

use armature_api::names::crd_label;
use armature_catalog::Kind;
use serde_json::{Map, Value, json};

use crate::json::{get_items, get_str, set_path};

/// Selects ASO's CRDs, and those that are open.
pub const ASO_LABEL: &str = "app.kubernetes.io/name=azure-service-operator";

/// Why a CRD is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MigrationPhase {
    /// No object has been written, and new ones are stored as before.
    Reading,
    /// Objects are being rewritten for Armature.
    ToArmature,
    /// Objects are being rewritten for ASO.
    ToAso,
}

impl MigrationPhase {
    const ALL: [Self; 3] = [Self::Reading, Self::ToArmature, Self::ToAso];

    /// The version that only a CRD in this phase serves. An API server that has not seen the change
    /// rejects it, so no request through it is pruned by an old schema or calls a webhook.
    pub fn version(self) -> &'static str {
        match self {
            Self::Reading => "vmigration-read",
            Self::ToArmature => "vmigration-forward",
            Self::ToAso => "vmigration-back",
        }
    }

    /// Returns `None` if `crd` is not open.
    pub fn from_crd(crd: &Value) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|phase| list_served_versions(crd).any(|name| name == phase.version()))
    }

    pub(crate) fn is_version(name: &str) -> bool {
        Self::ALL.iter().any(|phase| phase.version() == name)
    }
}

/// Returns the names of the versions that `crd` serves.
pub fn list_served_versions(crd: &Value) -> impl Iterator<Item = &str> {
    let versions = get_items(&crd["spec"]["versions"]).iter();
    versions.filter(|version| version["served"] == true).map(|version| get_str(&version["name"]))
}

fn find_storage_entry(crd: &Value) -> &Value {
    let mut versions = get_items(&crd["spec"]["versions"]).iter();
    versions.find(|version| version["storage"] == true).unwrap_or(&Value::Null)
}

/// The version in which new objects are stored. ASO calls it the hub.
pub fn get_storage_version(crd: &Value) -> &str {
    get_str(&find_storage_entry(crd)["name"])
}

pub(crate) fn get_storage_schema(crd: &Value) -> &Value {
    &find_storage_entry(crd)["schema"]["openAPIV3Schema"]
}

/// The version for references to a kind's objects: one that is served before, during and after.
pub fn choose_common_version(aso: &Value, kind: &Kind) -> &'static str {
    let mut names = kind.versions.iter().rev().map(|version| version.name);
    let stored = kind.storage_version().name;
    let is_shared = |name: &&str| list_served_versions(aso).any(|aso_entry| aso_entry == *name);
    Some(stored).filter(is_shared).or_else(|| names.find(is_shared)).unwrap_or(stored)
}

/// Returns `live` with no conversion and no pruning, serving every version that it or ASO's CRD
/// has.
///
/// New objects are stored in version `stored`. It has ASO's labels, so Armature's controllers
/// ignore it.
pub fn build_open_crd(live: &Value, aso: &Value, stored: &str, phase: MigrationPhase) -> Value {
    let all_versions = [live, aso].into_iter().flat_map(|crd| get_items(&crd["spec"]["versions"]));
    let mut names: Vec<_> = all_versions.map(|version| get_str(&version["name"])).collect();
    names.extend([stored, phase.version()]);
    names.sort_unstable();
    names.dedup();
    let version = |name: &str| {
        json!({
            "name": name,
            "served": name == phase.version() || !MigrationPhase::is_version(name),
            "storage": name == stored,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    };
    let mut crd = live.clone();
    set_path(&mut crd, &["spec", "versions"], Value::from_iter(names.into_iter().map(version)));
    set_path(&mut crd, &["spec", "conversion"], json!({"strategy": "None"}));
    set_path(&mut crd, &["metadata", "labels"], aso["metadata"]["labels"].clone());
    set_path(
        &mut crd,
        &["metadata", "annotations"],
        remove_aso_keys(&live["metadata"]["annotations"]),
    );
    crd
}

/// `live` as Armature's CRD.
pub fn build_armature_crd(live: &Value, kind: &Kind) -> Value {
    let armature_crd = armature_catalog::crd::build_crd(kind);
    let mut crd = live.clone();
    set_path(&mut crd, &["spec"], armature_crd["spec"].clone());
    set_path(&mut crd, &["metadata", "labels"], remove_aso_keys(&live["metadata"]["labels"]));
    for label in [crd_label::KIND, crd_label::STORAGE_VERSION] {
        set_path(
            &mut crd,
            &["metadata", "labels", label],
            armature_crd["metadata"]["labels"][label].clone(),
        );
    }
    crd
}

/// `live` as ASO had it.
pub fn build_aso_crd(live: &Value, aso: &Value) -> Value {
    let mut crd = live.clone();
    set_path(&mut crd, &["spec"], aso["spec"].clone());
    for section in ["labels", "annotations"] {
        set_path(&mut crd, &["metadata", section], aso["metadata"][section].clone());
    }
    crd
}

/// Removes the labels or annotations by which ASO, cert-manager or kubectl would recognize the CRD.
fn remove_aso_keys(entries: &Value) -> Map<String, Value> {
    let aso_prefixes = [
        "app.kubernetes.io/",
        "serviceoperator.azure.com/",
        "cert-manager.io/",
        "controller-gen.kubebuilder.io/",
        "kubectl.kubernetes.io/",
    ];
    let mut entries = entries.as_object().cloned().unwrap_or_default();
    entries.retain(|key, _| !aso_prefixes.iter().any(|prefix| key.starts_with(prefix)));
    entries
}

/// The Service behind ASO's webhooks, as its namespace and name.
pub fn find_webhook_service(aso: &Value) -> Option<(&str, &str)> {
    get_service(&aso["spec"]["conversion"]["webhook"])
}

/// The Service that a webhook calls.
pub fn get_service(webhook: &Value) -> Option<(&str, &str)> {
    let service = &webhook["clientConfig"]["service"];
    service["namespace"].as_str().zip(service["name"].as_str())
}
