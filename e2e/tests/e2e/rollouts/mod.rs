//! Config versions on workloads. No kubelet runs, so a rollout is a new pod template.

mod commands;
mod history;
mod stamps;
mod timing;

use armature_e2e::fixtures::{self, Manifest};
use armature_e2e::{ObjectHandle, Syncer, TestEnvironment, TestEnvironmentBuilder};
use serde_json::{Value, json};

const AUTO: &str = "reloader.stakater.com/auto";
const RECORD: &str = "armature.dev/config-record";

fn create_builder() -> TestEnvironmentBuilder {
    TestEnvironment::builder().with_env("ARMATURE_ROLLOUT_DEBOUNCE", "50ms")
}

/// An environment under Configurator's contract, whose syncer has not started.
fn start_with_config_sync(builder: TestEnvironmentBuilder) -> TestEnvironment {
    let environment = builder.start(&[]);
    environment.namespace_object().label("armature.dev/config-sync", "enabled");
    environment
}

fn build_config(name: &str, value: &str) -> Manifest {
    fixtures::config_map(name, &[("key", value)])
}

/// A workload that reads sources, each named by its stamp's key: `ccm-NAME` or `cs-NAME`.
fn build_workload(kind: &str, name: &str, sources: &[&str]) -> Manifest {
    let env_from = sources.iter().map(|source| match source.split_once('-').unwrap() {
        ("ccm", name) => json!({"configMapRef": {"name": name}}),
        (_, name) => json!({"secretRef": {"name": name}}),
    });
    let container =
        json!({"name": "app", "image": "app:1", "envFrom": env_from.collect::<Value>()});
    let labels = json!({"app": format!("{kind}-{name}")});
    let mut template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    if kind.ends_with("Job") {
        template["spec"]["restartPolicy"] = json!("Never");
    }
    let (api_version, spec) = match kind {
        "Job" => ("batch/v1", json!({"template": template})),
        "CronJob" => {
            let job = json!({"spec": {"template": template}});
            ("batch/v1", json!({"schedule": "* * * * *", "suspend": true, "jobTemplate": job}))
        }
        _ => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
    };
    Manifest::new(api_version, kind, name).with_spec(spec)
}

fn build_deployment(name: &str, sources: &[&str]) -> Manifest {
    build_workload("Deployment", name, sources)
}

/// The annotations of a pod template.
fn get_stamps(workload: &Value) -> &Value {
    let spec = workload["spec"].get("jobTemplate").unwrap_or(workload);
    &spec["spec"]["template"]["metadata"]["annotations"]
}

/// Waits for a stamp other than `old`, and for the workload's controller to have seen it.
#[track_caller]
fn wait_for_new_stamp(workload: &ObjectHandle, key: &str, old: &Value) -> Value {
    let object = workload.wait_until(&format!("{key} to leave {old}"), |object| {
        let is_seen = object["status"]["observedGeneration"] == object["metadata"]["generation"];
        get_stamps(object)[key] != *old && (is_seen || workload.kind == "CronJob")
    });
    get_stamps(&object)[key].clone()
}

#[track_caller]
fn wait_for_stamp(workload: &ObjectHandle, key: &str) -> Value {
    wait_for_new_stamp(workload, key, &Value::Null)
}

/// Waits until the record is there and a Deployment's controller has copied it.
#[track_caller]
fn wait_until_recorded(workload: &ObjectHandle) -> Value {
    workload.wait_until("its record", |object| {
        object["metadata"]["annotations"][RECORD].is_string()
            && object["status"]["observedGeneration"] == object["metadata"]["generation"]
    })
}

/// How many rollouts the running syncer has started, once it has nothing more to do.
fn count_rollouts(environment: &TestEnvironment) -> f64 {
    let syncer = environment.get_replica(Syncer);
    syncer.wait_until_idle();
    syncer.wait_for_metric("armature_rollouts_waiting", &[], |waiting| waiting == 0.0);
    syncer.wait_until_idle();
    syncer.get_metric("armature_rollouts_total", &[])
}
