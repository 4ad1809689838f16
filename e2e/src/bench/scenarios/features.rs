//! One measurement for each feature that no other scenario covers.

use armature_e2e::fixtures::{self, Manifest};
use serde_json::{Value, json};

use crate::bench::batch::run_concurrently;
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{
    GROUP_NAME, build_numbered, build_stack, cluster, gateway, group, identity, with_edition,
};

pub fn run(bench: &BenchEnvironment, count: usize) {
    let (owner, stack_batch) =
        (bench.create_batch([group()]), bench.create_batch(build_stack("six")));
    let (namespace_count, large_object_count) = (count.div_ceil(5), count.div_ceil(10));
    let tenants = bench.create_batch((0..namespace_count).flat_map(|index| {
        let namespace_patch = json!({"metadata": {"namespace": format!("tenant{index}")}});
        build_stack(&format!("tenant{index}"))
            .into_iter()
            .map(move |manifest| manifest.with_patch(namespace_patch.clone()))
    }));
    let large_batches = [
        ("AKS clusters of 20 pools", cluster as fn(&str) -> Manifest),
        ("gateways of 100 sites", gateway),
    ]
    .map(|(label, build_manifest)| {
        let edited = build_numbered("big", 0..large_object_count, |name| {
            with_edition(build_manifest(name), "second")
        });
        (
            label,
            bench.create_batch(build_numbered("big", 0..large_object_count, build_manifest)),
            bench.create_batch(edited),
        )
    });
    bench.start_controllers();
    owner.apply_and_wait();

    bench.measure("create a stack of six kinds", stack_batch.count(), || {
        stack_batch.apply_and_wait()
    });
    run_concurrently(namespace_count, |index| {
        let namespace = json!({"metadata": {"name": format!("tenant{index}")}});
        bench.control_plane().client().post("/api/v1/namespaces", &namespace).expect("a namespace");
    });
    let label = format!("create a stack in each of {namespace_count} namespaces");
    bench.measure(&label, tenants.count(), || tenants.apply_and_wait());
    bench.measure("delete those stacks", tenants.count(), || tenants.delete());
    for (label, created, edited) in large_batches {
        bench.measure(&format!("create {label}"), large_object_count, || created.apply_and_wait());
        bench.measure(&format!("update {label}"), large_object_count, || edited.apply_and_wait());
    }
    measure_single_objects(bench);
    measure_exports(bench, count);
    measure_bindings(bench, count);
}

fn measure_single_objects(bench: &BenchEnvironment) {
    let build_identity = |index| identity(&format!("single{index}"));
    bench.measure_latency("create one", |index| {
        bench.create_batch([build_identity(index)]).apply_and_wait()
    });
    bench.measure_latency("update one", |index| {
        bench.create_batch([with_edition(build_identity(index), "second")]).apply_and_wait()
    });
    bench.measure_latency("delete one", |index| {
        bench.create_batch([build_identity(index)]).delete()
    });
}

fn measure_exports(bench: &BenchEnvironment, count: usize) {
    let account = |name: &str| fixtures::storage_account(name, GROUP_NAME);
    let with_key = |name: &str| account(name).with_secret_export("key1", name);
    let with_expressions = |name: &str| {
        let connection =
            r#""AccountName=%s;AccountKey=%s".format([self.status.name, secret.key1])"#;
        with_key(name).with_spec(json!({"operatorSpec": {
            "secretExpressions": [{"name": name, "key": "connection", "value": connection}],
            "configMapExpressions": [{"name": name, "key": "id", "value": "self.status.id"}],
        }}))
    };
    let measure_step = |label, build_manifest: &dyn Fn(&str) -> Manifest| {
        let batch = bench.create_batch(build_numbered("files", 0..count, build_manifest));
        bench.measure(label, count, || batch.apply_and_wait());
    };
    measure_step("create storage accounts", &account);
    measure_step("export a key of each", &with_key);
    measure_step("export two CEL expressions of each", &with_expressions);
    let exported =
        bench.create_batch(build_numbered("files", 0..count, |name| fixtures::secret(name, &[])));
    bench.measure("restore deleted exports", count, || {
        exported.run_and_wait(|event| event["type"] == "ADDED", || exported.delete());
    });
}

fn measure_bindings(bench: &BenchEnvironment, count: usize) {
    let set_region =
        |region| drop(bench.apply_json(fixtures::config_map("settings", &[("region", region)])));
    let accounts = bench.create_batch(build_numbered("bound", 0..count, |name| {
        Manifest::new("v1", "ServiceAccount", name)
    }));
    let bindings = bench.create_batch(build_numbered("bound", 0..count, |name| {
        Manifest::new("armature.dev/v1", "AnnotationBinding", name).with_spec(json!({
            "target": {"apiVersion": "v1", "kind": "ServiceAccount", "name": name},
            "annotations": {
                "region": {"fromConfig": {"name": "settings", "key": "region"}},
                "client": {"fromResource": {
                    "group": "managedidentity.azure.com", "kind": "UserAssignedIdentity",
                    "name": "sixid", "fieldPath": "status.clientId",
                }},
            },
        }))
    }));
    set_region("west");
    accounts.apply();
    bench.measure("create bindings", count, || bindings.apply_and_wait());
    let has_new_region =
        |event: &Value| event["object"]["metadata"]["annotations"]["region"] == "east";
    bench.measure("one change reaches every binding's target", count, || {
        accounts.run_and_wait(has_new_region, || set_region("east"));
    });
}
