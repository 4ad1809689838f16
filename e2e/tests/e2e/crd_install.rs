//! The chart's Job that installs CRDs. There is no node, so the test runs the Job's pod itself.

use std::collections::BTreeMap;

use armature_e2e::yaml::expect_str;
use armature_e2e::{CommandOutput, TestEnvironment, fixtures, get_project_path, wait_until};
use serde_json::{Value, json};

const CRDS: (&str, &str) = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
const GROUPS: &str = "resourcegroups.resources.azure.com";
const ZONES: &str = "dnszones.network.azure.com";

/// Runs Helm and, under the Job's own account, the Job's command. Returns both outcomes.
fn upgrade_chart(
    environment: &TestEnvironment,
    settings: &[&str],
) -> (CommandOutput, CommandOutput) {
    let chart = get_project_path("charts/armature");
    let command = ["upgrade", "armature", &chart, "--install", "--reset-values", "--timeout=2m"];
    let arguments = [&command, settings].concat();
    std::thread::scope(|scope| {
        let helm = scope.spawn(|| environment.run_helm(&arguments));
        let job = environment.object("batch/v1", "Job", "armature-install-crds");
        let new = job.wait_until("Helm to make it", |job| job["status"]["startTime"].is_null());
        let output = run_pod(environment, &new["spec"]["template"]["spec"]);
        job.patch_status(build_job_status(
            output.exit_code == Some(0),
            &new["metadata"]["creationTimestamp"],
        ));
        (helm.join().unwrap(), output)
    })
}

fn run_pod(environment: &TestEnvironment, pod: &Value) -> CommandOutput {
    let admitted = json!({"metadata": {"name": "install"}, "spec": pod});
    let pods = format!("/api/v1/namespaces/{}/pods?dryRun=All", environment.name());
    // The API server's caches learn of the account and its role a moment after Helm makes them.
    wait_until("the pod to be admitted", || {
        environment.control_plane().client().post(&pods, &admitted).is_ok()
    });
    let account =
        environment.object("v1", "ServiceAccount", expect_str(&pod["serviceAccountName"]));
    let kubeconfig = environment.write_kubeconfig_for(&account);
    wait_until("the role to take effect", || {
        environment
            .run_kubectl(&["--kubeconfig", &kubeconfig, "auth", "can-i", "list", "crd"])
            .exit_code
            == Some(0)
    });
    let container = &pod["containers"][0];
    let mut command = environment.build_command(expect_str(&container["command"][0]));
    command.args(container["args"].as_array().unwrap().iter().map(expect_str));
    command.env("KUBECONFIG", kubeconfig).into()
}

fn build_job_status(succeeded: bool, time: &Value) -> Value {
    let conditions = |kinds: [&str; 2]| kinds.map(|kind| json!({"type": kind, "status": "True"}));
    if succeeded {
        json!({
            "startTime": time, "completionTime": time, "succeeded": 1,
            "conditions": conditions(["SuccessCriteriaMet", "Complete"]),
        })
    } else {
        json!({
            "startTime": time, "failed": 1, "conditions": conditions(["FailureTarget", "Failed"]),
        })
    }
}

/// Each CRD's generation, by name.
fn get_crd_generations(environment: &TestEnvironment) -> BTreeMap<String, Value> {
    let entry = |crd: &Value| {
        (expect_str(&crd["metadata"]["name"]).to_owned(), crd["metadata"]["generation"].clone())
    };
    environment.list_objects(CRDS.0, CRDS.1).iter().map(entry).collect()
}

#[test]
fn the_chart_installs_and_upgrades_crds_but_neither_takes_aso_s_nor_removes_any() {
    let environment = TestEnvironment::builder().with_private_control_plane().start(&[]);
    environment.namespace_object().label("pod-security.kubernetes.io/enforce", "restricted");
    environment.apply_yaml(&format!("
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata:
          name: {ZONES}
          labels: {{app.kubernetes.io/name: azure-service-operator}}
        spec:
          group: network.azure.com
          scope: Namespaced
          names: {{kind: DnsZone, plural: dnszones}}
          versions:
            - {{name: v1api20180501, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}"));

    let before = get_crd_generations(&environment);
    let (helm, job) = upgrade_chart(
        &environment,
        &["--set=crdPattern=resources.azure.com/*;network.azure.com/DnsZone"],
    );
    helm.expect_failure();
    let rejection = job.expect_failure();
    assert!(rejection.contains(&format!("{ZONES} is Azure Service Operator's")), "{rejection}");
    assert_eq!(get_crd_generations(&environment), before);
    assert_eq!(environment.list_objects("apps/v1", "Deployment").len(), 0);

    let (helm, job) = upgrade_chart(&environment, &[]);
    job.expect_success();
    helm.expect_success();
    let installed = get_crd_generations(&environment);
    assert_eq!(installed[ZONES], before[ZONES]);
    assert!(installed.contains_key("annotationbindings.armature.dev"));
    let manifest = Value::from(fixtures::resource_group("group")).to_string();
    environment
        .run_kubectl(&["apply", "-f", &environment.write_file("group.json", &manifest)])
        .expect_success();
    let roles = environment.list_objects("rbac.authorization.k8s.io/v1", "ClusterRole");
    assert!(!json!(roles).to_string().contains("install-crds"), "the Job's rights outlive it");

    // As an older release left it, and outside the new pattern.
    let groups = environment.object(CRDS.0, CRDS.1, GROUPS);
    let categories = groups.get()["spec"]["names"]["categories"].take();
    groups.patch(json!({"spec": {"names": {"categories": ["old"]}}}));
    let settings =
        ["--set=crdPattern={network.azure.com/RouteTable}", "--set=crdLabels=team=platform"];
    let (helm, job) = upgrade_chart(&environment, &settings);
    job.expect_success();
    helm.expect_success();
    let upgraded = groups.get();
    assert_eq!(upgraded["spec"]["names"]["categories"], categories);
    assert_eq!(upgraded["metadata"]["labels"]["team"], "platform");

    environment.run_helm(&["uninstall", "armature"]).expect_success();
    assert_eq!(get_crd_generations(&environment).len(), installed.len() + 1);
    environment.run_kubectl(&["get", "resourcegroup", "group"]).expect_success();

    let plain = get_project_path("deploy/manifests");
    let applied =
        environment.run_kubectl(&["apply", "--warnings-as-errors", "--namespace=", "-k", &plain]);
    assert_eq!(applied.expect_success().matches("deployment.apps/").count(), 4);
}
