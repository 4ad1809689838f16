//! Installs Armature's CRDs on first use, and removes them.

use serde_json::{Value, json};

use super::ControlPlane;
use crate::api_client::CRDS_PATH;
use crate::command_output::CommandOutput;
use crate::kind_registry::VersionedKind;
use crate::paths::get_binary_path;
use crate::sandbox;
use crate::yaml::{expect_str, parse_documents};

/// Identifies the build of a CRD, since a shared control plane can outlive a rebuild.
const DIGEST_ANNOTATION: &str = "e2e.armature.dev/digest";

/// Returns the `crdPattern` that selects the CRD of `kind`, or `None` if Armature has no such CRD.
pub(crate) fn get_crd_pattern(api_version: &str, kind: &str) -> Option<String> {
    match api_version.split_once('/')?.0 {
        // Every pattern includes the kinds of Armature's own group.
        armature_api::names::GROUP => Some(String::new()),
        group => group.ends_with(".azure.com").then(|| format!("{group}/{kind}")),
    }
}

impl ControlPlane {
    /// Installs the CRDs that `pattern` selects, and returns their kinds in the storage version.
    pub(crate) fn install_crds(&self, pattern: &str) -> Vec<VersionedKind> {
        let mut installed_kinds = self.installed_kinds.lock();
        let kinds = installed_kinds.entry(pattern.to_owned()).or_insert_with(|| {
            let mut command = sandbox::build_command(&get_binary_path("armature"));
            command.args(["crds", "--pattern", pattern]);
            let crds = parse_documents(&CommandOutput::from(&mut command).expect_success());
            let kinds = Vec::from_iter(crds.into_iter().map(|crd| self.apply_crd(crd)));
            for VersionedKind { api_version, kind } in &kinds {
                self.client.wait_for_resource(api_version, kind);
            }
            kinds
        });
        kinds.clone()
    }

    /// Deletes the CRD `name`, which is `PLURAL.GROUP`, and waits until it no longer exists.
    #[track_caller]
    pub fn remove_crd(&self, name: &str) {
        self.client.delete(&format!("{CRDS_PATH}/{name}")).expect(name);
        let selector = format!("metadata.name={name}");
        let result = self
            .client
            .watch_until_some(CRDS_PATH, &selector, |crds| crds.is_empty().then_some(()));
        assert!(result.is_ok(), "timed out waiting for the deletion of the CRD {name}");
        self.installed_kinds.lock().clear();
        self.client.clear_discovery_cache();
    }

    fn apply_crd(&self, mut crd: Value) -> VersionedKind {
        let digest = json!(armature_api::compute_digest(&crd));
        crd["metadata"]["annotations"][DIGEST_ANNOTATION] = digest.clone();
        let path = format!("{CRDS_PATH}/{}", expect_str(&crd["metadata"]["name"]));
        let is_current = self
            .client
            .get(&path)
            .is_ok_and(|live| live["metadata"]["annotations"][DIGEST_ANNOTATION] == digest);
        if !is_current {
            self.client.apply(&path, "e2e", &crd).expect(&path);
        }
        let spec = &crd["spec"];
        let mut versions = spec["versions"].as_array().into_iter().flatten();
        let version =
            versions.find(|version| version["storage"] == true).expect("a storage version");
        VersionedKind {
            api_version: format!("{}/{}", expect_str(&spec["group"]), expect_str(&version["name"])),
            kind: expect_str(&spec["names"]["kind"]).to_owned(),
        }
    }
}
