//! The Helm chart, through real Helm and the real API server. No pod runs: there is no node.

use std::collections::BTreeSet;

use armature_e2e::yaml::{expect_str, parse_documents};
use armature_e2e::{CommandOutput, Component, TestEnvironment, fixtures, get_project_path};
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Something other than the default for every value that reaches a controller.
const EVERYTHING: &str = r#"
azureSubscriptionID: s
azureTenantID: t
azureClientID: c
azureClientSecret: "a secret: with \"quotes\"\nand a line"
azureAdditionalTenants: [u, v]
azureAuthorityHost: https://127.0.0.1:1
azureResourceManagerEndpoint: https://127.0.0.1:1
azureResourceManagerAudience: https://127.0.0.1:1
azurePodIdentityAuthorityHost: https://127.0.0.1:1
allowMultiEnvManagement: true
azureUserAgentSuffix: "x: y"
azureTargetNamespaces: [default]
globalCredential: {namespaceSelector: azure=shared, allowedScopes: [/subscriptions/s]}
defaultReconcilePolicy: skip
useJSONLogging: true
maxConcurrentReconciles: 3
bindings: {deniedKeys: [example.com/*]}
rollouts: {configSyncEverywhere: true, autoReloadAll: true, maxConcurrent: 2, window: Sat 00:00-24:00}
"#;

fn run_helm(environment: &TestEnvironment, verb: &[&str], values: &str) -> CommandOutput {
    let (chart, values) =
        (get_project_path("charts/armature"), environment.write_file("values.yaml", values));
    environment.run_helm(&[verb, &["armature", &chart, "--values", &values]].concat())
}

/// The Job that installs CRDs needs a node, so `crd_install` tests it separately.
fn install_chart(environment: &TestEnvironment, values: &str) -> CommandOutput {
    run_helm(environment, &["upgrade", "--install", "--set=installCRDs=false"], values)
}

fn render_chart(environment: &TestEnvironment, values: &str) -> Vec<Value> {
    parse_documents(&run_helm(environment, &["template"], values).expect_success())
}

fn get_component(object: &Value) -> &str {
    expect_str(&object["metadata"]["labels"]["app.kubernetes.io/component"])
}

fn find_deployment(rendered: &[Value], component_name: Component) -> &Value {
    let is_match = |object: &&Value| {
        object["kind"] == "Deployment" && get_component(object) == component_name.name()
    };
    rendered.iter().find(is_match).unwrap()
}

fn get_pod_spec(rendered: &[Value], component_name: Component) -> &Value {
    &find_deployment(rendered, component_name)["spec"]["template"]["spec"]
}

/// The components that have any role or binding from the release in the environment's namespace.
fn list_components_with_roles(environment: &TestEnvironment) -> BTreeSet<String> {
    let prefix = format!("armature:{}:", environment.name());
    ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]
        .iter()
        .flat_map(|kind| environment.list_objects(RBAC, kind))
        .filter(|object| expect_str(&object["metadata"]["name"]).starts_with(&prefix))
        .map(|object| get_component(&object).to_owned())
        .collect()
}

fn is_allowed(
    environment: &TestEnvironment,
    account: &str,
    verb: &str,
    resource: &str,
    namespace: &str,
) -> bool {
    let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:{}:armature-{account}", environment.system_namespace().name()),
        "resourceAttributes":
            {"verb": verb, "group": group, "resource": resource, "namespace": namespace},
    }});
    let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    environment.control_plane().client().post(path, &review).unwrap()["status"]["allowed"] == true
}

#[test]
fn pods_are_admitted_as_restricted_and_a_component_that_is_off_has_no_permissions() {
    let environment = TestEnvironment::new(&[]);
    environment.namespace_object().label("pod-security.kubernetes.io/enforce", "restricted");
    install_chart(
        &environment,
        "armReconciler: {replicas: 3}\noutputExporter: {autoscaling: {enabled: true}}",
    )
    .expect_success();
    let pods = environment.wait_for_objects("v1", "Pod", |pods| pods.len() == 6);
    assert_eq!(pods.iter().filter(|pod| get_component(pod) == "arm-reconciler").count(), 3);
    assert_eq!(environment.list_objects("policy/v1", "PodDisruptionBudget").len(), 4);
    assert_eq!(environment.list_objects("autoscaling/v2", "HorizontalPodAutoscaler").len(), 1);
    assert_eq!(list_components_with_roles(&environment).len(), 4);

    let only_the_syncer = "{referenceResolver: {enabled: false}, armReconciler: {enabled: false},
        outputExporter: {enabled: false}, azureSubscriptionID: s}";
    install_chart(&environment, only_the_syncer).expect_success();
    assert_eq!(Vec::from_iter(list_components_with_roles(&environment)), ["annotation-syncer"]);
    assert_eq!(environment.list_objects("apps/v1", "Deployment").len(), 1);
    assert_eq!(environment.secret("armature-credential").try_get(), None);

    environment.run_helm(&["uninstall", "armature"]).expect_success();
    assert_eq!(list_components_with_roles(&environment), BTreeSet::new());
}

#[test]
fn every_subset_of_components_renders_only_its_own() {
    let environment = TestEnvironment::new(&[]);
    let keys = ["referenceResolver", "armReconciler", "outputExporter", "annotationSyncer"];
    for subset in 0..16 {
        let is_on = |index: usize| subset >> index & 1 == 1;
        let values =
            (0..4).map(|index| format!("{}: {{enabled: {}}}\n", keys[index], is_on(index)));
        let rendered = render_chart(&environment, &values.collect::<String>());
        let expected =
            (0..4).filter(|&index| is_on(index)).map(|index| Component::ALL[index].name());
        assert_eq!(
            rendered.iter().map(get_component).collect::<BTreeSet<_>>(),
            expected.chain(["install-crds"]).collect()
        );
        let job = rendered.iter().find(|object| object["kind"] == "Job").unwrap();
        assert_eq!(job.to_string().contains("--pattern"), (0..3).any(is_on), "Azure's CRDs");
    }
}

#[test]
fn a_misspelt_or_ill_typed_value_is_rejected_by_name() {
    let environment = TestEnvironment::new(&[]);
    for (values, named) in [
        ("azureSubscriptionId: s", "azureSubscriptionId"),
        ("armReconciler: {replica: 2}", "replica"),
        ("armReconciler: {resources: {limit: {cpu: 1}}}", "limit"),
        ("annotationSyncer: {autoscaling: {enable: true}}", "enable"),
        ("metrics: {serviceMonitor: {enable: true}}", "enable"),
        ("outputExporter: {replicas: -1}", "replicas"),
        ("azureSyncPeriod: hourly", "azureSyncPeriod"),
        ("azureSyncPeriod: 0s", "azureSyncPeriod"),
        ("image: {repository: 'registry.example:5000/armature:0.1.0'}", "repository"),
        ("workloadIdentityAudience:", "workloadIdentityAudience"),
        ("armReconciler: {enabled: null}", "enabled"),
        ("defaultReconcilePolicy: detach", "defaultReconcilePolicy"),
        ("azureResourceManagerEndpoint: http://127.0.0.1:1", "azureResourceManagerEndpoint"),
    ] {
        let rejection = run_helm(&environment, &["template"], values).expect_failure();
        assert!(rejection.contains("schema") && rejection.contains(named), "{values}: {rejection}");
    }
}

#[test]
fn a_component_s_settings_override_the_chart_s() {
    let environment = TestEnvironment::new(&[]);
    let rendered = render_chart(
        &environment,
        "
        replicaCount: 2
        tolerations: [{key: all}]
        image: {repository: 'registry.example:5000/armature'}
        podLabels:
        podAnnotations:
        extraVolumes:
        azureTargetNamespaces:
        extraEnv: [{name: ARMATURE_LOG, value: debug}, {name: OWN, value: all}]
        armReconciler:
          replicas: 0
          tolerations: []
          resources: {limits: {memory: 1Gi}}
          podDisruptionBudget: {enabled: false}
          extraEnv: [{name: OWN, value: own}]",
    );
    let replicas = Component::ALL.map(|component_name| {
        find_deployment(&rendered, component_name)["spec"]["replicas"].clone()
    });
    assert_eq!(replicas, [2, 0, 2, 2]);
    let (own, other) = (
        get_pod_spec(&rendered, Component::Reconciler),
        get_pod_spec(&rendered, Component::Exporter),
    );
    assert_eq!(
        (&own["tolerations"], &other["tolerations"]),
        (&Value::Null, &json!([{"key": "all"}]))
    );
    let resources = |pod: &Value| pod["containers"][0]["resources"].clone();
    assert_eq!(resources(own)["limits"]["memory"], "1Gi");
    assert_eq!(resources(other)["limits"]["memory"], "512Mi");
    assert_eq!(resources(own)["requests"], resources(other)["requests"]);
    let variables = own["containers"][0]["env"].as_array().unwrap().iter();
    let chosen = variables
        .filter(|variable| variable["name"] == "ARMATURE_LOG" || variable["name"] == "OWN");
    assert_eq!(
        chosen.map(|variable| expect_str(&variable["value"])).collect::<Vec<_>>(),
        ["debug", "own"]
    );
    assert_eq!(rendered.iter().filter(|object| object["kind"] == "PodDisruptionBudget").count(), 3);
}

#[test]
fn each_variable_that_the_chart_sets_is_one_that_its_controller_reads() {
    let environment = TestEnvironment::new(&[]);
    let rendered = render_chart(&environment, EVERYTHING);
    for component_name in Component::ALL {
        let help =
            CommandOutput::from(environment.build_command(component_name.name()).arg("--help"))
                .expect_success();
        for variable in
            get_pod_spec(&rendered, component_name)["containers"][0]["env"].as_array().unwrap()
        {
            let name = expect_str(&variable["name"]);
            assert!(
                help.contains(&format!("[env: {name}]")),
                "{} ignores {name}",
                component_name.name()
            );
        }
    }
}

#[test]
fn only_the_components_that_call_azure_get_its_credential_or_aso_s_account() {
    let environment = TestEnvironment::new(&[]);
    let values = format!("{EVERYTHING}serviceAccount: {{name: azureserviceoperator-default}}");
    let rendered = render_chart(&environment, &values);
    for component_name in Component::ALL {
        let pod = get_pod_spec(&rendered, component_name).to_string();
        for mark in ["armature-credential", "AzureADTokenExchange", "azureserviceoperator-default"]
        {
            assert_eq!(
                pod.contains(mark),
                component_name.calls_azure(),
                "{mark} in {}",
                component_name.name()
            );
        }
        assert!(!pod.contains("a secret"));
    }
    assert_eq!(rendered.iter().filter(|object| object["kind"] == "ServiceAccount").count(), 3 + 1);
    let secret = environment
        .apply_json(rendered.into_iter().find(|object| object["kind"] == "Secret").unwrap());
    assert_eq!(secret.wait_for_key("AZURE_CLIENT_SECRET"), "a secret: with \"quotes\"\nand a line");
    assert_eq!(secret.wait_for_key("AZURE_ADDITIONAL_TENANTS"), "u,v");
}

#[test]
fn the_reconciler_signs_in_from_nothing_but_what_the_chart_gives_its_pod() {
    let environment = TestEnvironment::new(&[]);
    let (url, client) = (environment.sim().url(), "33333333-3333-3333-3333-333333333333");
    let values = json!({
        "azureSubscriptionID": arm_sim::SUBSCRIPTION, "azureTenantID": arm_sim::TENANT,
        "azureClientID": client, "useWorkloadIdentityAuth": true,
        "azureAuthorityHost": url, "azureResourceManagerEndpoint": url,
        "azureResourceManagerAudience": url, "azurePodIdentityAuthorityHost": url,
        "azureTargetNamespaces": [environment.name()],
    });
    let rendered = render_chart(&environment, &values.to_string());
    let secret = environment
        .apply_json(rendered.iter().find(|object| object["kind"] == "Secret").unwrap().clone());

    // What the kubelet would mount.
    let mut files = Vec::new();
    for key in secret.get()["data"].as_object().unwrap().keys() {
        files.push(environment.write_file(&format!("credential/{key}"), &secret.wait_for_key(key)));
    }
    let (directory, token) =
        (files[0].rsplit_once('/').unwrap().0, environment.write_file("token", "a-token"));
    let mounts = [("ARMATURE_CREDENTIAL_DIR", directory), ("AZURE_FEDERATED_TOKEN_FILE", &token)];
    let unset =
        ["AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"];
    let declared =
        get_pod_spec(&rendered, Component::Reconciler)["containers"][0]["env"].as_array().unwrap();
    let declared = declared
        .iter()
        .filter_map(|variable| Some((expect_str(&variable["name"]), variable["value"].as_str()?)));
    let variables = unset.map(|name| (name, "")).into_iter().chain(declared).chain(mounts);
    environment.start_replica_with_env(Component::Reconciler, &variables.collect::<Vec<_>>());

    environment.apply_json(fixtures::resource_group("group")).wait_until_ready();
    let [sign_in] = environment.sim().requests(arm_sim::Match::tokens()).try_into().unwrap();
    assert_eq!(sign_in.client.as_deref(), Some(client));
    assert_eq!(sign_in.body["credential"], "assertion");
}

#[test]
fn with_target_namespaces_permissions_are_limited_to_them_and_to_each_component_s_needs() {
    let environment = TestEnvironment::new(&Component::ALL);
    let (here, home) = (environment.name(), environment.system_namespace().name());
    let groups = "resourcegroups.resources.azure.com";
    for component_name in Component::ALL.map(Component::name) {
        assert!(is_allowed(&environment, component_name, "list", groups, here), "{component_name}");
        let may_delete = is_allowed(&environment, component_name, "delete", groups, here);
        assert_eq!(may_delete, component_name == "arm-reconciler", "{component_name}");
        for (verb, resource, namespace) in [
            ("list", groups, "default"),
            ("get", "secrets", "default"),
            ("get", "secrets", home),
            ("list", "namespaces", ""),
            ("create", groups, here),
            ("patch", "customresourcedefinitions.apiextensions.k8s.io", ""),
        ] {
            assert!(
                !is_allowed(&environment, component_name, verb, resource, namespace),
                "{component_name} may {verb} {resource}"
            );
        }
    }
    for (component_name, resource) in [
        ("reference-resolver", groups),
        ("reference-resolver", "secrets"),
        ("arm-reconciler", "configmaps"),
        ("output-exporter", "deployments.apps"),
        ("annotation-syncer", groups),
    ] {
        assert!(
            !is_allowed(&environment, component_name, "patch", resource, here),
            "{component_name} may patch {resource}"
        );
    }
}

#[test]
fn nothing_is_aggregated_into_users_roles_unless_asked_for() {
    let environment = TestEnvironment::new(&[]);
    let aggregated = |values| {
        json!(render_chart(&environment, values)).to_string().matches("aggregate-to").count()
    };
    assert_eq!((aggregated("{}"), aggregated("aggregateRoles: {view: true}")), (0, 1));
}

#[test]
fn an_editor_may_write_each_kind_but_no_status() {
    let environment = TestEnvironment::new(&[]);
    let rendered = render_chart(&environment, "aggregateRoles: {edit: true}");
    let role = rendered.iter().find(|object| get_component(object) == "user-roles").unwrap();
    let [rule] = &role["rules"].as_array().unwrap()[..] else { panic!("{role}") };
    let own = ["annotationbindings", "azureresources", "referencegrants"];
    let plural = |(group, kind)| armature_catalog::find_kind(group, kind).unwrap().plural;
    assert_eq!(
        rule["resources"].as_array().unwrap().iter().map(expect_str).collect::<BTreeSet<_>>(),
        armature_catalog::list_builtin_kinds().map(plural).chain(own).collect(),
        "charts/armature/files/plurals.txt"
    );
}

#[test]
fn the_service_monitor_reaches_each_component_s_metrics_port() {
    let environment = TestEnvironment::new(&[]);
    let rendered =
        render_chart(&environment, "metrics: {port: 9090, serviceMonitor: {enabled: true}}");
    let monitor =
        &rendered.iter().find(|object| object["kind"] == "ServiceMonitor").unwrap()["spec"];
    let selects = |selector: &Value, object: &Value| {
        let labels = &object["metadata"]["labels"];
        selector.as_object().unwrap().iter().all(|(key, value)| labels[key] == *value)
    };
    for component_name in Component::ALL {
        let is_match = |object: &&Value| {
            object["kind"] == "Service" && get_component(object) == component_name.name()
        };
        let service = rendered.iter().find(is_match).unwrap();
        assert!(selects(&monitor["selector"]["matchLabels"], service));
        assert!(selects(
            &service["spec"]["selector"],
            &find_deployment(&rendered, component_name)["spec"]["template"]
        ));
        let port = &service["spec"]["ports"][0];
        assert_eq!(port["name"], monitor["endpoints"][0]["port"]);
        let served = json!({"name": port["targetPort"], "containerPort": 9090});
        assert!(
            get_pod_spec(&rendered, component_name)["containers"][0]["ports"]
                .as_array()
                .unwrap()
                .contains(&served)
        );
    }
}

#[test]
fn the_roles_name_exactly_the_catalog_s_groups() {
    let listed = std::fs::read_to_string(get_project_path("charts/armature/files/api-groups.txt"));
    let groups: BTreeSet<_> =
        armature_catalog::list_builtin_kinds().map(|(group, _)| group).collect();
    assert_eq!(listed.unwrap().lines().collect::<BTreeSet<_>>(), groups);
}

#[test]
fn the_chart_has_the_binaries_version() {
    let chart = std::fs::read_to_string(get_project_path("charts/armature/Chart.yaml")).unwrap();
    assert_eq!(parse_documents(&chart)[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn argo_cd_reads_ready_as_health() {
    let environment = TestEnvironment::new(&[]);
    let patch = std::fs::read_to_string(get_project_path("deploy/argocd/health.yaml")).unwrap();
    let checks =
        parse_documents(expect_str(&parse_documents(&patch)[0]["data"]["resource.customizations"]));
    let script = expect_str(&checks[0]["*.azure.com/*"]["health.lua"]);
    let health = |object: &Value| {
        let program =
            format!("obj = {}\nio.write((function()\n{script}\nend)().status)", run_lua(object));
        let mut lua = std::process::Command::new(armature_e2e::get_tool_path("lua"));
        CommandOutput::from(lua.arg(environment.write_file("health.lua", &program)))
            .expect_success()
    };
    let add_on = json!({"metadata": {"generation": 1}, "status": {"conditions": []}});
    assert_eq!(health(&add_on), "Healthy", "another operator's kind under azure.com");
    let group = environment.apply_json(fixtures::resource_group("group"));
    assert_eq!(health(&group.get()), "Progressing");
    environment.start_replica(Component::Reconciler);
    let mut ready = group.wait_until_ready();
    assert_eq!(health(&ready), "Healthy");
    ready["metadata"]["generation"] = 2.into();
    assert_eq!(health(&ready), "Progressing");
    group
        .patch(json!({"spec": {"managementPolicies": []}}))
        .wait_for_reason("Ready", "ReconcilePaused");
    assert_eq!(health(&group.get()), "Suspended");
    let invalid = environment.apply_json(
        fixtures::resource_group("invalid")
            .with_annotation("armature.dev/api-version", "1999-01-01"),
    );
    let refused = invalid
        .wait_until("an error", |object| object["status"]["conditions"][0]["severity"] == "Error");
    assert_eq!(health(&refused), "Degraded");
}

fn run_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(", "));
    match value {
        Value::Null => "nil".to_owned(),
        Value::String(text) => format!("[==[{text}]==]"),
        Value::Array(items) => table(items.iter().map(run_lua).collect()),
        Value::Object(fields) => table(
            fields
                .iter()
                .map(|(key, value)| format!("[ [==[{key}]==] ] = {}", run_lua(value)))
                .collect(),
        ),
        _ => value.to_string(),
    }
}
