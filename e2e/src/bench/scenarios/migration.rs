//! Times `armature migrate` on objects that Azure Service Operator (ASO) has stored.

use arm_sim::group_id;
use armature_e2e::aso::{AsoKind, FINALIZER, RESOURCE_GROUP, USER_ASSIGNED_IDENTITY};
use armature_e2e::fixtures::LOCATION;
use serde_json::json;

use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{GROUP_NAME, identity_id};

pub fn run(bench: &BenchEnvironment, count: usize) {
    let store_object = |kind: &AsoKind, name: &str, id: String, owner: Option<&str>| {
        let mut spec = json!({"azureName": name, "location": LOCATION, "originalVersion": kind.versions.last()});
        if let Some(owner) = owner {
            spec["owner"] = json!({"name": owner});
        }
        let annotations = json!({"serviceoperator.azure.com/resource-id": id});
        let metadata = json!({"name": name, "finalizers": [FINALIZER], "annotations": annotations});
        kind.store_object(
            bench,
            &kind.hub_version(),
            json!({"metadata": metadata, "spec": spec, "status": {"id": id}}),
        );
    };
    for kind in [RESOURCE_GROUP, USER_ASSIGNED_IDENTITY] {
        kind.install_crd(bench, &kind.hub_version(), &json!({"strategy": "None"}));
    }
    store_object(&RESOURCE_GROUP, GROUP_NAME, group_id(GROUP_NAME), None);
    for name in (0..count).map(|index| format!("app{index}")) {
        store_object(&USER_ASSIGNED_IDENTITY, &name, identity_id(&name), Some(GROUP_NAME));
    }

    let backup_path = bench.write_file("backup.json", "");
    std::fs::remove_file(&backup_path).expect("a temporary file");
    let arguments = [
        "migrate",
        "--backup",
        &backup_path,
        "--operator-namespace",
        bench.system_namespace().name(),
        "--default-reconcile-policy",
        "manage",
    ];
    for flags in [&[][..], &["--apply"], &["--undo", "--apply"]] {
        let label = [&["migrate"], flags].concat().join(" ");
        bench.measure_command(&label, count + 1, &[&arguments, flags].concat(), &[0]);
    }
}
