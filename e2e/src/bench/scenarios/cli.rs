//! Times the commands of `armature`. The `kinds` scenario times `install-crds`, and `migration` times `migrate`.

use arm_sim::{Throttle, group_id};
use armature_e2e::fixtures::{self, LOCATION, Manifest};
use serde_json::json;

use super::rollouts::{get_template_annotation, run_and_wait_for_rollout};
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{
    GROUP_NAME, build_numbered, build_stack, deployment, gateway, get_example_path, group,
    identity, identity_id, load_example,
};

/// The commands that read only files.
const OFFLINE_COMMANDS: [&str; 2] = ["validate", "render"];

pub fn run(bench: &BenchEnvironment, count: usize) {
    bench.measure_command("completion", 1, &["completion", "bash"], &[0]);
    bench.measure_command("crds, one kind", 1, &["crds", "--pattern", "*/ResourceGroup"], &[0]);
    bench.measure_command(
        "crds, every kind",
        armature_catalog::list_builtin_kinds().count(),
        &["crds"],
        &[0],
    );
    measure_offline_commands(bench, count);
    if let Some(corpus) = &bench.corpus {
        let types = corpus.join("bicep-types");
        let arguments = [
            "catalog",
            "add",
            "Microsoft.Dashboard/grafana@2025-08-01",
            "--types",
            &types.to_string_lossy(),
        ];
        bench.measure_command("catalog add", 1, &arguments, &[0]);
    }
    measure_azure_commands(bench, count.div_ceil(10));
    measure_cluster_commands(bench, count.div_ceil(100));
}

fn measure_offline_commands(bench: &BenchEnvironment, count: usize) {
    let gateways = build_numbered("big", 0..count.div_ceil(100), gateway);
    let inputs = [
        InputFile {
            label: "one file",
            manifest_count: load_example("workload-identity").len(),
            path: get_example_path("workload-identity"),
        },
        write_input_file(bench, "small manifests", build_stacks(count.div_ceil(10))),
        write_input_file(bench, "small manifests", build_stacks(count)),
        write_input_file(bench, "gateways of 100 sites", [vec![group()], gateways].concat()),
    ];
    for command in OFFLINE_COMMANDS {
        for InputFile { label, manifest_count, path } in &inputs {
            bench.measure_command(
                &format!("{command}, {label}"),
                *manifest_count,
                &[command, "-f", path],
                &[0],
            );
        }
        if let Some(corpus) = &bench.corpus {
            let samples = corpus.join("samples");
            let arguments = [command, "-f", &samples.to_string_lossy()];
            // Third-party manifests may be invalid.
            bench.measure_command(&format!("{command}, the samples"), 1, &arguments, &[0, 1]);
        }
    }
}

fn measure_azure_commands(bench: &BenchEnvironment, count: usize) {
    for index in 0..count {
        let id = identity_id(&format!("app{index}"));
        bench.sim().seed(&id, json!({"location": LOCATION})).expect(&id);
    }
    let manifests = [vec![group()], build_numbered("app", 0..count, identity)].concat();
    let InputFile { manifest_count: count, path, .. } =
        write_input_file(bench, "identities", manifests);
    bench.measure_command("plan, with changes", count, &["plan", "-f", &path], &[2]);
    bench.measure_command("import", count, &["import", &group_id(GROUP_NAME)], &[0]);
    bench.sim().configure(|settings| settings.throttle = Some(Throttle::default()));
    bench.measure_command("plan, under ARM's quotas", count, &["plan", "-f", &path], &[2]);
    bench.sim().configure(|settings| settings.throttle = None);
}

fn measure_cluster_commands(bench: &BenchEnvironment, count: usize) {
    let batch = bench.create_batch(build_stacks(count));
    bench.start_controllers();
    batch.apply_and_wait();
    bench.measure_command("tree", batch.count(), &["tree"], &[0]);

    bench.namespace_object().label("armature.dev/config-sync", "enabled");
    let workloads =
        bench.create_batch(build_numbered("app", 0..count, |name| deployment(name, "settings")));
    workloads.apply();
    for value in ["first", "second"] {
        let old_value = get_template_annotation(
            &bench.object("apps/v1", "Deployment", "app0").get(),
            "ccm-settings",
        );
        let update_settings =
            || drop(bench.apply_json(fixtures::config_map("settings", &[("key", value)])));
        run_and_wait_for_rollout(&workloads, "ccm-settings", old_value, update_settings);
    }
    bench.measure_command("history", count, &["history", "configmap/settings"], &[0]);
    bench.measure_command("rollback", count, &["rollback", "configmap/settings"], &[0]);
}

/// Returns complete stacks, with at least `count` manifests.
fn build_stacks(count: usize) -> Vec<Manifest> {
    (0..count.div_ceil(6)).flat_map(|index| build_stack(&format!("team{index}x"))).collect()
}

/// A YAML file for a command to read.
struct InputFile {
    label: &'static str,
    manifest_count: usize,
    path: String,
}

fn write_input_file(
    bench: &BenchEnvironment,
    label: &'static str,
    manifests: Vec<Manifest>,
) -> InputFile {
    let to_yaml = |Manifest(manifest): &Manifest| {
        serde_saphyr::to_string(manifest).expect("JSON serializes as YAML")
    };
    let contents = Vec::from_iter(manifests.iter().map(to_yaml)).join("---\n");
    let manifest_count = manifests.len();
    let path = bench.write_file(&format!("{manifest_count} {label}.yaml"), &contents);
    InputFile { label, manifest_count, path }
}
