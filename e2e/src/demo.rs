//! The demo: applies an example, and prints its progress, exports and ARM writes.

use std::time::Instant;

use arm_sim::{Match, SUBSCRIPTION};
use armature_api::ConditionType;
use armature_api::names::EXPORT_LABEL;
use armature_e2e::yaml::{expect_str, parse_documents};
use armature_e2e::{
    Component, ObjectHandle, SkipCause, TestEnvironment, get_project_path, get_tool_path,
    parse_object,
};

const EXAMPLE_PATH: &str = "deploy/examples/workload-identity.yaml";

/// Returns the environment, which keeps running until it is dropped.
pub fn run_demo() -> TestEnvironment {
    println!("Starting etcd, kube-apiserver, kube-controller-manager and the ARM simulator");
    // The demo prints each reason while the reconciles are in progress.
    let builder = TestEnvironment::builder()
        .with_cluster_wide_watch()
        .skip_plan_verification(SkipCause::Race);
    let environment = builder.start(&[]);
    let example = std::fs::read_to_string(get_project_path(EXAMPLE_PATH)).expect(EXAMPLE_PATH);
    println!("Installing the CRDs that the example needs");
    environment.install_crds_for(&example);
    for component in Component::ALL {
        println!("Starting {}", component.name());
        environment.start_replica(component);
    }

    println!("\n$ kubectl apply -f {EXAMPLE_PATH}");
    let start_time = Instant::now();
    println!("{}", environment.run_kubectl_with_manifests(&["apply"], &example).expect_success());
    let manifests = parse_documents(&example);
    // The built-in kinds, whose groups contain no dot, have no `Ready` condition.
    let custom_manifests =
        manifests.iter().filter(|manifest| expect_str(&manifest["apiVersion"]).contains('.'));
    std::thread::scope(|scope| {
        for manifest in custom_manifests {
            let [api_version, kind, name] =
                [&manifest["apiVersion"], &manifest["kind"], &manifest["metadata"]["name"]]
                    .map(expect_str);
            let object = environment.object(api_version, kind, name);
            scope.spawn(move || print_progress(&object, start_time));
        }
    });

    println!("\nExported:");
    print_exports(&environment);
    println!("\nWritten to the simulator:");
    for request in environment.sim().requests(Match::writes("*")) {
        let path = request.path.replace(SUBSCRIPTION, "…");
        println!("  {} {path}", request.method);
    }
    environment
}

/// Prints each new reason of the `Ready` condition of `object`, until the condition is true.
fn print_progress(object: &ObjectHandle, start_time: Instant) {
    let mut last_reason = None;
    object.wait_until("Ready", |state| {
        let Some(ready) = parse_object(state).current_condition(ConditionType::Ready) else {
            return false;
        };
        if last_reason.as_ref() != Some(&ready.reason) {
            let state = if ready.is_true() { "Ready" } else { ready.reason.as_str() };
            let seconds = start_time.elapsed().as_secs_f64();
            println!("{seconds:5.1}s  {:46} {state}", format!("{}/{}", object.kind, object.name));
            last_reason = Some(ready.reason.clone());
        }
        ready.is_true()
    });
}

fn print_exports(environment: &TestEnvironment) {
    for kind in ["ConfigMap", "Secret"] {
        let objects = environment.list_objects("v1", kind);
        for export in
            objects.iter().filter(|object| object["metadata"]["labels"][EXPORT_LABEL].is_string())
        {
            println!("  {kind} {}", expect_str(&export["metadata"]["name"]));
            for (key, value) in export["data"].as_object().into_iter().flatten() {
                println!(
                    "    {key}: {}",
                    if kind == "Secret" { "********" } else { expect_str(value) }
                );
            }
        }
    }
    for account in environment.list_objects("v1", "ServiceAccount") {
        for (key, value) in parse_object(&account).metadata.annotations {
            if key.starts_with("azure.") {
                println!(
                    "  ServiceAccount {}\n    {key}: {value}",
                    expect_str(&account["metadata"]["name"])
                );
            }
        }
    }
}

/// Prints how to access the running demo with `kubectl`.
pub fn print_kubectl_instructions(environment: &TestEnvironment) {
    let kubectl_path = get_tool_path("kubectl");
    println!(
        "\nIt keeps running until you press Ctrl-C. In another terminal:\n\n  \
         export KUBECONFIG={} PATH={}:$PATH\n  \
         kubectl get azure\n  \
         kubectl describe storageaccount shopuploads\n\n\
         To add kinds: {} install-crds --pattern 'network.azure.com/*'\n\
         The controllers' logs are in the directory of the kubeconfig.",
        environment.kubeconfig_path(),
        kubectl_path.parent().unwrap_or(&kubectl_path).display(),
        armature_e2e::get_binary_path("armature").display(),
    );
}
