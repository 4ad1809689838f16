//! Times the rollout of many workloads for one ConfigMap against the API server's throughput limit,
//! and the rollout of a single workload.

use armature_e2e::yaml::expect_str;
use armature_e2e::{Syncer, fixtures};
use serde_json::{Value, json};

use crate::bench::batch::Batch;
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{build_numbered, deployment};
use crate::bench::report::Measurement;

const RECORD_ANNOTATION: &str = "armature.dev/config-record";
/// The syncer's default.
const DEBOUNCE_SECONDS: f64 = 2.0;

pub fn run(bench: &BenchEnvironment, count: usize) {
    let set_config =
        |name, value: &str| drop(bench.apply_json(fixtures::config_map(name, &[("key", value)])));
    let shared_batch =
        bench.create_batch(build_numbered("app", 0..count, |name| deployment(name, "shared")));
    let single_batch = bench.create_batch([deployment("alone", "own")]);
    bench.start_controllers();
    set_config("shared", "first");
    shared_batch.apply();

    let sample = bench.object("apps/v1", "Deployment", "app0");
    let initial_rollout = bench.measure("workloads are first stamped", count, || {
        run_and_wait_for_rollout(&shared_batch, "ccm-shared", Value::Null, || {
            bench.namespace_object().label("armature.dev/config-sync", "enabled");
        });
    });
    let first_value = get_template_annotation(&sample.get(), "ccm-shared");
    let change_rollout =
        bench.measure("one change rolls them all, after the debounce", count, || {
            run_and_wait_for_rollout(&shared_batch, "ccm-shared", first_value.clone(), || {
                set_config("shared", "second")
            });
        });

    set_config("own", "first");
    run_and_wait_for_rollout(&single_batch, "ccm-own", Value::Null, || single_batch.apply());
    let single_workload = bench.object("apps/v1", "Deployment", "alone");
    bench.measure_latency("one change rolls one, after the debounce", |index| {
        let old_value = get_template_annotation(&single_workload.get(), "ccm-own");
        run_and_wait_for_rollout(&single_batch, "ccm-own", old_value, || {
            set_config("own", &index.to_string())
        });
    });

    bench.get_replica(Syncer).stop();
    let current = sample.get();
    let record = format!("{} ", expect_str(&current["metadata"]["annotations"][RECORD_ANNOTATION]));
    let patch = json!({
        "metadata": {"annotations": {RECORD_ANNOTATION: record}},
        "spec": {"template": {"metadata": {"annotations": {"ccm-shared": "by-the-driver"}}}},
    });
    let limit = bench.record_measurement("the same patches: the API server's limit", count, || {
        run_and_wait_for_rollout(
            &shared_batch,
            "ccm-shared",
            get_template_annotation(&current, "ccm-shared"),
            || {
                shared_batch.for_each_object(|path, _| {
                    drop(bench.control_plane().client().merge_patch(path, &patch).expect(path))
                });
            },
        );
    });
    let note = format!(
        "stamping took {:.2} times this, and the change {:.2} past its debounce",
        initial_rollout.seconds / limit.seconds,
        (change_rollout.seconds - DEBOUNCE_SECONDS) / limit.seconds
    );
    bench.print(Measurement { note, ..limit });
}

pub fn get_template_annotation(workload: &Value, key: &str) -> Value {
    workload["spec"]["template"]["metadata"]["annotations"][key].clone()
}

pub fn run_and_wait_for_rollout(
    workloads: &Batch,
    key: &'static str,
    old_value: Value,
    action: impl FnOnce(),
) {
    workloads.run_and_wait(
        move |event| get_template_annotation(&event["object"], key) != old_value,
        action,
    );
}
