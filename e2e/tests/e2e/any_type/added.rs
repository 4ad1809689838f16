use std::collections::BTreeMap;

use armature_api::names::DEFINITION;

use super::*;

/// Invented types, laid out as Bicep's own are.
const TYPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/any_type/types");

/// A CRD affects the controllers of every environment on its control plane.
fn start_environment(components: &[armature_e2e::Component]) -> TestEnvironment {
    TestEnvironment::builder().with_private_control_plane().start(components)
}

fn run_catalog_add(environment: &TestEnvironment, expected: &[&str], types: &str) -> String {
    environment
        .run_armature(&[&["catalog", "add", "--types", types], expected].concat())
        .expect_success()
}

fn install_kind(environment: &TestEnvironment, expected: &str, types: &str) {
    environment
        .run_kubectl_with_manifests(
            &["apply", "-f", "-"],
            &run_catalog_add(environment, &[expected], types),
        )
        .expect_success();
}

fn get_corpus_types() -> String {
    format!("{}/bicep-types", std::env::var("ARMATURE_CORPUS").unwrap())
}

#[test]
fn a_kind_is_installed_broken_and_repaired_while_the_controllers_run() {
    let environment = start_environment(&[Resolver, Reconciler, Exporter]);
    let expected = "Contoso.Widgets/widgets@2026-01-01";
    install_kind(&environment, expected, TYPES);
    let widget = |name| {
        Manifest::new("azure.armature.dev/v20260101", "ContosoWidgetsWidget", name)
            .with_spec(json!({"owner": {"name": "group"}, "location": LOCATION}))
    };
    let spec = json!({"tags": {"team": "ours"}, "identityReference": build_app(), "adminPassword": build_password_reference()});
    let manifest = widget("it").with_spec(spec).with_spec(build_exports("location"));
    check_lifecycle(&environment, manifest, "Contoso.Widgets/widgets", "/properties/identityId");

    let object = environment.apply_json(widget("second"));
    object.wait_until_ready();
    let (id, crd) = (object.get_arm_id(), "crd/contosowidgetswidgets.azure.armature.dev");
    let invalid_definition = format!("{DEFINITION}=garbage");
    environment
        .run_kubectl(&["annotate", "--overwrite", crd, &invalid_definition])
        .expect_success();
    object.wait_for_reason("Synced", "InvalidDefinition");
    assert!(object.wait_for_reason("OwnerResolved", "InvalidSpec").message.contains("base64"));
    object.delete();
    environment.wait_until_idle();
    assert!(object.try_get().is_some() && environment.sim().resource(&id).is_some());

    install_kind(&environment, expected, TYPES);
    object.wait_until_deleted();
    assert!(environment.sim().resource(&id).is_none());
}

#[test]
fn render_supports_added_kinds_and_azure_resources() {
    let environment = TestEnvironment::new(&[]);
    let crd = run_catalog_add(&environment, &["Contoso.Widgets/widgets/parts@2026-01-01"], TYPES);
    let manifests = "
apiVersion: armature.dev/v1
kind: AzureResource
metadata: {name: widget}
spec:
  type: Contoso.Widgets/widgets
  apiVersion: '2026-01-01'
  owner: {group: resources.azure.com, kind: ResourceGroup, name: group}
  body: {properties: {pin: {$secret: {name: admin, key: password}}}}
---
apiVersion: azure.armature.dev/v20260101
kind: ContosoWidgetsWidgetsPart
metadata: {name: part}
spec: {owner: {group: armature.dev, kind: AzureResource, name: widget}, shape: Lever}
";
    let (crd, manifests) =
        (environment.write_file("crd.yaml", &crd), environment.write_file("parts.yaml", manifests));
    let printed = environment
        .run_armature(&["render", "-o", "json", "-f", &crd, "-f", &manifests])
        .expect_success();
    let entries: Value = serde_json::from_str(&printed).unwrap();
    assert!(entries[0]["body"]["properties"]["pin"].as_str().unwrap().starts_with('<'));
    assert!(
        entries[1]["id"].as_str().unwrap().ends_with("/widgets/widget/parts/part"),
        "{printed}"
    );
    assert_eq!(entries[1]["body"]["properties"], json!({"shape": "Lever"}));
}

#[test]
#[ignore = "needs the corpus"]
fn a_type_from_the_corpus_goes_end_to_end() {
    let environment = start_environment(&[Resolver, Reconciler, Exporter]);
    install_kind(&environment, "Microsoft.Maps/accounts@2023-06-01", &get_corpus_types());
    let spec = json!({
        "owner": {"name": "group"}, "location": LOCATION, "sku": {"name": "G2"}, "tags": {"team": "ours"},
        "identity": {"type": "UserAssigned", "userAssignedIdentities": [{"reference": build_app()}]},
    });
    let manifest = Manifest::new("azure.armature.dev/v20230601", "MapsAccount", "it");
    let manifest = manifest.with_spec(spec).with_spec(build_exports("location"));
    check_lifecycle(
        &environment,
        manifest,
        "Microsoft.Maps/accounts",
        "/identity/userAssignedIdentities",
    );
}

/// `ARMATURE_EVERY_NTH_TYPE=1` takes them all.
#[test]
#[ignore = "needs the corpus"]
fn the_api_server_accepts_the_crds_of_the_corpus() {
    let environment = TestEnvironment::new(&[]);
    let types = get_corpus_types();
    let index = std::fs::read(format!("{types}/index.json")).unwrap();
    let index: BTreeMap<String, Value> = serde_json::from_slice(&index).unwrap();
    let newest: BTreeMap<_, _> = index.keys().map(|key| (key.split('@').next(), &**key)).collect();
    let step = std::env::var("ARMATURE_EVERY_NTH_TYPE").map_or(20, |step| step.parse().unwrap());
    let largest =
        ["microsoft.datafactory/factories/pipelines", "microsoft.network/servicegateways"];
    let is_chosen = |at: usize, name: &Option<&str>| {
        at.is_multiple_of(step) || largest.map(Some).contains(name)
    };
    let chosen = newest.iter().enumerate().filter(|(at, (name, _))| is_chosen(*at, name));
    let chosen = Vec::from_iter(chosen.map(|(_, (_, expected))| *expected));
    for expected in chosen.chunks(100) {
        // The copy that `kubectl apply` would add counts against the limit on annotations.
        let file =
            environment.write_file("crds.yaml", &run_catalog_add(&environment, expected, &types));
        let create =
            ["create", "--save-config", "--dry-run=server", "--validate=false", "-f", &file];
        assert_eq!(
            environment.run_kubectl(&create).expect_success().lines().count(),
            expected.len()
        );
    }
}
