//! Builds the CRD of one Azure kind.

use armature_api::names::crd_label;
use serde_json::{Value, json};

use super::schema::build_kind_schema;
use crate::kind::Kind;

/// Builds the CRD of `kind`, which serves every version name and alias.
pub fn build_crd(kind: &Kind) -> Value {
    let storage_name = kind.storage_version().name;
    let schema = build_kind_schema(kind);
    let versions = kind.versions.iter().flat_map(|version| version.served_names()).map(|name| {
        let mut version = json!({
            "name": name,
            "served": true,
            "storage": name == storage_name,
            "subresources": {"status": {}},
            "additionalPrinterColumns": build_printer_columns(),
        });
        version["schema"]["openAPIV3Schema"] = schema.clone();
        version
    });
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{}", kind.plural, kind.group),
            "labels": {crd_label::KIND: kind.kind, crd_label::STORAGE_VERSION: storage_name},
        },
        "spec": {
            "group": kind.group,
            "scope": "Namespaced",
            "names": {
                "kind": kind.kind,
                "listKind": format!("{}List", kind.kind),
                "plural": kind.plural,
                "singular": kind.kind.to_lowercase(),
                "categories": kind.categories,
            },
            "conversion": {"strategy": "None"},
        },
    });
    crd["spec"]["versions"] = versions.collect();
    crd
}

fn build_printer_columns() -> Value {
    let build_ready_column = |name, field| {
        let path = format!(".status.conditions[?(@.type=='Ready')].{field}");
        json!({"name": name, "type": "string", "jsonPath": path})
    };
    let build_wide_column = |name, field| {
        let path = format!(".status.armature.applied.{field}");
        json!({"name": name, "type": "string", "jsonPath": path, "priority": 1})
    };
    json!([
        build_ready_column("Ready", "status"),
        build_ready_column("Severity", "severity"),
        build_ready_column("Reason", "reason"),
        build_ready_column("Message", "message"),
        build_wide_column("ARM-Version", "apiVersion"),
        build_wide_column("ARM-ID", "claim.id"),
    ])
}
