//! Azure is called at the api-version that the manifest names, whichever tool brought it.

use arm_sim::{Match, group_id, resource_id};
use armature_api::names::annotation::{API_VERSION, REFRESH};
use armature_e2e::fixtures::{self, Manifest};
use armature_e2e::{
    CommandOutput, ObjectHandle, Reconciler, Resolver, TestEnvironment, get_tool_path,
};
use serde_json::{Value, json};

/// A version's name, and ARM's for it. None is the one that is stored, or that `kubectl` prefers.
type Version = (&'static str, &'static str);
const OLD: Version = ("v1api20210401", "2021-04-01");
const MIDDLE: Version = ("v1api20220901", "2022-09-01");
const NEW: Version = ("v1api20230101", "2023-01-01");

const OBJECT: &str = "storageaccount/files";

fn build_manifest((name, _): Version) -> Manifest {
    fixtures::storage_account("files", "g").with_patch(json!({
        "apiVersion": format!("storage.azure.com/{name}"),
        "spec": {"owner": {"name": null, "armId": group_id("g")}},
    }))
}

struct VersionFixture {
    environment: TestEnvironment,
    account: ObjectHandle,
}

impl VersionFixture {
    fn new() -> Self {
        let environment = TestEnvironment::new(&[Resolver, Reconciler]);
        environment.sim().seed(&group_id("g"), json!({"location": fixtures::LOCATION})).unwrap();
        let account =
            environment.object("storage.azure.com/v1api20230101", "StorageAccount", "files");
        Self { environment, account }
    }

    fn send(&self, arguments: &[&str], manifest: impl Into<Value>) {
        self.environment
            .run_kubectl_with_manifests(arguments, &manifest.into().to_string())
            .expect_success();
    }

    fn export(&self) -> Value {
        serde_json::from_str(
            &self.environment.run_kubectl(&["get", OBJECT, "-ojson"]).expect_success(),
        )
        .unwrap()
    }

    fn helm(&self, version: Version, flags: &[&str]) {
        let chart = self
            .environment
            .write_file("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        self.environment
            .write_file("chart/templates/account.yaml", &build_manifest(version).0.to_string());
        let chart = chart.trim_end_matches("/Chart.yaml");
        self.environment
            .run_helm(&[&["upgrade", "--install", "app", chart], flags].concat())
            .expect_success();
    }

    /// Refreshes the object, and checks the api-version of that read and of the last write.
    #[track_caller]
    fn expect(&self, (_, api_version): Version) {
        let (sim, id) =
            (self.environment.sim(), resource_id("g", "Microsoft.Storage/storageAccounts/files"));
        self.account.wait_until(api_version, |account| {
            account["status"]["armature"]["applied"]["apiVersion"] == api_version
        });
        self.account.wait_until_ready();
        let mark = sim.mark();
        self.environment
            .run_kubectl(&["annotate", OBJECT, "--overwrite", &format!("{REFRESH}={mark}")])
            .expect_success();
        let read = armature_e2e::block_on(sim.wait_for(Match::get(&id).since(mark))).unwrap();
        self.environment.wait_until_idle();
        let written = sim.requests(Match::put(&id)).pop().unwrap();
        assert_eq!([read.api_version.unwrap(), written.api_version.unwrap()], [api_version; 2]);
    }

    /// Changes the object in the ways that go through the version that `kubectl` prefers.
    #[track_caller]
    fn expect_despite_edits(&self, version: Version) {
        self.expect(version);
        let patch = r#"{"spec": {"accessTier": "Hot"}}"#;
        self.environment
            .run_kubectl(&["patch", OBJECT, "--type=merge", "-p", patch])
            .expect_success();
        self.account.wait_until_ready();
        let mut edit = std::process::Command::new(get_tool_path("kubectl"));
        edit.args(["--kubeconfig", &self.environment.kubeconfig_path(), "edit", OBJECT]);
        CommandOutput::from(edit.env("KUBE_EDITOR", "sed -i s/Standard_LRS/Standard_GRS/"))
            .expect_success();
        self.expect(version);
    }
}

#[test]
fn kubectl_apply_moves_the_version_both_ways_and_edits_do_not() {
    let fixture = VersionFixture::new();
    for version in [MIDDLE, OLD] {
        fixture.send(&["apply"], build_manifest(version));
        fixture.expect(version);
    }
    fixture.expect_despite_edits(OLD);
    let wide = fixture.environment.run_kubectl(&["get", OBJECT, "-owide"]).expect_success();
    assert!(wide.contains("ARM-VERSION") && wide.contains(" 2021-04-01 "), "{wide}");
}

#[test]
fn server_side_apply_moves_the_version_and_alternates_with_client_side_apply() {
    let fixture = VersionFixture::new();
    let server_side: &[_] = &["apply", "--server-side", "--force-conflicts"];
    let by_flux = &[server_side, &["--field-manager=flux"]].concat()[..];
    for (tool, version) in [
        (server_side, OLD),
        (server_side, MIDDLE),
        (&["apply"], NEW),
        (server_side, OLD),
        (by_flux, MIDDLE),
    ] {
        fixture.send(tool, build_manifest(version));
        fixture.expect(version);
    }
    fixture.expect_despite_edits(MIDDLE);
}

#[test]
fn replace_moves_the_version_unless_its_manifest_is_an_export() {
    let fixture = VersionFixture::new();
    fixture.send(&["create"], build_manifest(OLD));
    fixture.expect_despite_edits(OLD);
    for version in [MIDDLE, NEW, OLD] {
        fixture.send(
            &["replace"],
            build_manifest(version).with_spec(json!({"tags": {"for": version.0}})),
        );
        fixture.expect(version);
    }
    for (tool, tag) in [("replace", "a"), ("apply", "b")] {
        fixture.send(
            &[tool],
            Manifest(fixture.export()).with_spec(json!({"tags": {"exported": tag}})),
        );
        fixture.expect(OLD);
    }
}

#[test]
fn replace_moves_the_version_of_an_object_that_was_applied() {
    for flags in [&["apply"][..], &["apply", "--server-side"]] {
        let fixture = VersionFixture::new();
        fixture.send(flags, build_manifest(OLD));
        fixture.expect(OLD);
        fixture.send(&["replace"], build_manifest(MIDDLE).with_spec(json!({"accessTier": "Cool"})));
        fixture.expect(MIDDLE);
        fixture
            .send(&["replace"], Manifest(fixture.export()).with_spec(json!({"accessTier": "Hot"})));
        fixture.expect(MIDDLE);
        fixture.send(flags, build_manifest(NEW));
        fixture.expect(NEW);
    }
}

#[test]
fn helm_moves_the_version_on_upgrade_and_rollback() {
    let fixture = VersionFixture::new();
    for version in [OLD, MIDDLE] {
        fixture.helm(version, &[]);
        fixture.expect(version);
    }
    fixture.environment.run_helm(&["rollback", "app"]).expect_success();
    fixture.expect_despite_edits(OLD);
}

#[test]
fn helm_on_the_client_side_moves_the_version_with_the_next_change() {
    let fixture = VersionFixture::new();
    fixture.helm(OLD, &["--server-side=false"]);
    fixture.expect(OLD);
    let changed = build_manifest(MIDDLE).with_spec(json!({"accessTier": "Cool"}));
    let chart =
        fixture.environment.write_file("chart/templates/account.yaml", &changed.0.to_string());
    let chart = chart.trim_end_matches("/templates/account.yaml");
    fixture
        .environment
        .run_helm(&["upgrade", "app", chart, "--server-side=false"])
        .expect_success();
    fixture.expect_despite_edits(MIDDLE);
}

#[test]
fn a_restore_without_managed_fields_or_status_keeps_the_version() {
    for flags in [&["apply"][..], &["apply", "--server-side"]] {
        let fixture = VersionFixture::new();
        for version in [OLD, MIDDLE] {
            fixture.send(flags, build_manifest(version));
            fixture.expect(version);
        }
        let (backup, writes) = (fixture.export(), fixture.environment.sim().writes());
        fixture.environment.get_replica(Reconciler).stop();
        fixture
            .account
            .patch(json!({"metadata": {"finalizers": null}}))
            .delete()
            .wait_until_deleted();

        let volatile = json!({"uid": null, "resourceVersion": null, "managedFields": null});
        fixture.send(
            &["create"],
            Manifest(backup).with_patch(json!({"metadata": volatile, "status": null})),
        );
        fixture.environment.start_replica(Reconciler);
        fixture.expect(MIDDLE);
        assert_eq!(fixture.environment.sim().writes(), writes);
    }
}

#[test]
fn the_annotation_pins_the_version_until_it_is_removed() {
    let fixture = VersionFixture::new();
    fixture.send(&["create"], build_manifest(OLD));
    fixture.expect(OLD);
    fixture.account.annotate(API_VERSION, NEW.1);
    fixture.expect(NEW);
    fixture.account.annotate(API_VERSION, "2020-02-02");
    let message = fixture.account.wait_for_reason("Ready", "InvalidSpec").message;
    assert!(message.contains(API_VERSION) && message.contains(MIDDLE.1), "{message}");
    fixture.account.patch(json!({"metadata": {"annotations": {API_VERSION: null}}}));
    fixture.expect(OLD);
}

#[test]
fn a_field_that_the_version_lacks_is_an_error_until_the_manifest_names_one_that_has_it() {
    let fixture = VersionFixture::new();
    let with_sftp = |version| build_manifest(version).with_spec(json!({"isSftpEnabled": true}));
    fixture.send(&["apply"], with_sftp(OLD));
    let message = fixture.account.wait_for_reason("Ready", "InvalidSpec").message;
    assert!(
        ["spec.isSftpEnabled", OLD.1, MIDDLE.0].iter().all(|part| message.contains(part)),
        "{message}"
    );
    assert_eq!(fixture.environment.sim().writes(), 0);

    fixture.send(&["apply"], with_sftp(MIDDLE));
    fixture.expect(MIDDLE);
    assert_eq!(
        fixture.environment.sim().field(&fixture.account.get_arm_id(), "/properties/isSftpEnabled"),
        true
    );
}
