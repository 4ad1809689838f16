//! What a migration would do, and what blocks it. Its JSON is the `-o json` output.

use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub crds: Vec<String>,
    pub objects: Vec<ObjectRow>,
    pub notes: Vec<String>,
    pub blockers: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRow {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub version: &'static str,
    pub on_deletion: &'static str,
}
