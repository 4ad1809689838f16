//! Measures the controllers' overhead for unrelated Secrets and for unused CRDs.

use armature_e2e::{Component, fixtures};
use serde_json::json;

use crate::bench::batch::run_concurrently;
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{build_stack, has_ready_condition, load_example};
use crate::bench::report::Measurement;

const SECRET_BYTES: usize = 40_000;

pub fn run_secrets(bench: &BenchEnvironment, count: usize) {
    // With this example, each controller has a Secret to watch.
    let (azure_objects, mut other_objects): (Vec<_>, Vec<_>) =
        load_example("database").into_iter().partition(has_ready_condition);
    other_objects
        .push(fixtures::secret("orders-password", &[("PGPASSWORD", "not-a-real-password")]));
    let (azure_objects, other_objects) =
        (bench.create_batch(azure_objects), bench.create_batch(other_objects));
    bench.start_controllers();
    other_objects.apply();
    azure_objects.apply_and_wait();
    bench.stop_replicas();
    let baseline =
        bench.measure("start without them", 0, || bench.cold_start(&Component::ALL, &[]));
    let print_growth = |measurement: Measurement| {
        let get_growth = |get_value: fn(&_) -> f64| {
            measurement.sum_processes(get_value) - baseline.sum_processes(get_value)
        };
        let (rss, anonymous) =
            (get_growth(|process| process.rss_mib), get_growth(|process| process.anonymous_mib));
        bench.print(Measurement {
            note: format!("{rss:+.1} MiB ({anonymous:+.1} anonymous)"),
            ..measurement
        });
    };

    let secret = fixtures::secret("", &[("key", &"x".repeat(SECRET_BYTES))])
        .with_patch(json!({"metadata": {"name": null, "generateName": "unrelated-"}}));
    let path = format!("/api/v1/namespaces/{}/secrets", bench.name());
    print_growth(bench.record_measurement("unrelated 40 KB Secrets arrive", count, || {
        run_concurrently(count, |_| {
            drop(bench.control_plane().client().post(&path, &secret.0).expect(&path))
        });
    }));
    bench.stop_replicas();
    print_growth(
        bench.record_measurement("start with them", count, || {
            bench.cold_start(&Component::ALL, &[])
        }),
    );
}

pub fn run_kinds(bench: &BenchEnvironment, count: usize) {
    let batch = bench.create_batch(build_stack("app"));
    let names = armature_catalog::list_builtin_kinds()
        .take(count)
        .map(|(group, kind)| format!("{group}/{kind}"));
    let names = Vec::from_iter(names);
    let arguments = ["install-crds", "--pattern", &names.join(";")];
    bench.measure_command("install-crds", names.len(), &arguments, &[0]);
    let measurement = bench.record_measurement("start with these kinds", names.len(), || {
        bench.cold_start(&Component::ALL, &[])
    });
    bench.print(Measurement { note: measurement.format_memory_usage(), ..measurement });
    bench.measure("create a stack of six", batch.count(), || batch.apply_and_wait());
}
