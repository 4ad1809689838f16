//! A namespace in which a test applies manifests.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::api_client::ApiError;
use crate::control_plane::{ControlPlane, get_crd_pattern};
use crate::kind_registry::{KindRegistry, ListedObject, VersionedKind};
use crate::object_handle::ObjectHandle;
use crate::plan_verifier::PlanVerifier;
use crate::yaml::{expect_str, format_objects, parse_documents};

const FIELD_MANAGER: &str = "e2e";

/// A namespace of a test environment. Its methods install the CRD of each kind on first use.
///
/// Every apply is a server-side apply into this namespace, whatever `metadata.namespace` says.
#[derive(Clone)]
pub struct Namespace {
    pub(crate) control_plane: Arc<ControlPlane>,
    pub(crate) kind_registry: KindRegistry,
    pub(crate) plan_verifier: Option<Arc<PlanVerifier>>,
    pub(crate) name: String,
}

impl Namespace {
    /// Returns a handle of another namespace of the same environment, which need not exist.
    pub(crate) fn with_name(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }

    /// Creates the Namespace object.
    pub(crate) fn create(&self) {
        let manifest = json!({"metadata": {"name": self.name}});
        self.control_plane.client().post("/api/v1/namespaces", &manifest).expect(&self.name);
    }

    /// The namespace's `metadata.name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns a handle of the Namespace object, to label, annotate or delete it.
    pub fn namespace_object(&self) -> ObjectHandle {
        self.object("v1", "Namespace", &self.name)
    }

    /// Installs the CRDs that the `crdPattern` `pattern` selects, for use by `kubectl` or `helm`.
    pub fn install_crds(&self, pattern: &str) {
        self.kind_registry.add_kinds(self.control_plane.install_crds(pattern));
    }

    /// Installs the CRD of each kind in `yaml`.
    pub fn install_crds_for(&self, yaml: &str) {
        for manifest in parse_documents(yaml) {
            self.object(expect_str(&manifest["apiVersion"]), expect_str(&manifest["kind"]), "");
        }
    }

    /// Returns a handle of an object, which need not exist.
    #[track_caller]
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> ObjectHandle {
        match get_crd_pattern(api_version, kind) {
            Some(pattern) => self.install_crds(&pattern),
            None => self.kind_registry.add_kinds([VersionedKind::new(api_version, kind)]),
        }
        let client = self.control_plane.client().clone();
        ObjectHandle {
            collection_path: client
                .wait_for_resource(api_version, kind)
                .collection_path(&self.name),
            client,
            plan_verifier: self.plan_verifier.clone(),
            kind: kind.to_owned(),
            namespace: self.name.clone(),
            name: name.to_owned(),
        }
    }

    /// Returns a handle of the ConfigMap `name`, which need not exist.
    pub fn config_map(&self, name: &str) -> ObjectHandle {
        self.object("v1", "ConfigMap", name)
    }

    /// Returns a handle of the Secret `name`, which need not exist.
    pub fn secret(&self, name: &str) -> ObjectHandle {
        self.object("v1", "Secret", name)
    }

    /// Returns the objects of `kind` in this namespace.
    #[track_caller]
    pub fn list_objects(&self, api_version: &str, kind: &str) -> Vec<Value> {
        self.control_plane.client().list(&self.object(api_version, kind, "").collection_path)
    }

    /// Watches the objects of `kind` until `predicate` accepts the whole list, and returns it.
    #[track_caller]
    pub fn wait_for_objects(
        &self,
        api_version: &str,
        kind: &str,
        mut predicate: impl FnMut(&[Value]) -> bool,
    ) -> Vec<Value> {
        let collection_path = self.object(api_version, kind, "").collection_path;
        let check = |objects: &[Value]| predicate(objects).then(|| objects.to_vec());
        match self.control_plane.client().watch_until_some(&collection_path, "", check) {
            Ok(objects) => objects,
            Err(objects) => {
                panic!(
                    "timed out waiting for {kind} objects. Last state:\n{}",
                    format_objects(objects)
                )
            }
        }
    }

    /// Applies `yaml`, which must contain exactly one manifest.
    #[track_caller]
    pub fn apply_yaml(&self, yaml: &str) -> ObjectHandle {
        self.apply_json(parse_single_document(yaml))
    }

    /// Applies the manifests in `yaml` in order, each under its own plan verification.
    #[track_caller]
    pub fn apply_yaml_documents(&self, yaml: &str) -> Vec<ObjectHandle> {
        let mut handles = Vec::new();
        for manifest in parse_documents(yaml) {
            handles.push(self.apply_json(manifest));
        }
        handles
    }

    /// Applies a JSON value or a [`Manifest`](crate::fixtures::Manifest).
    #[track_caller]
    pub fn apply_json(&self, manifest: impl Into<Value>) -> ObjectHandle {
        self.apply_batch([manifest]).remove(0)
    }

    /// Applies `manifests` in order under one plan verification, which is much faster than one each.
    ///
    /// The plan has one write for each resource. So put the target of an optional reference before
    /// the object that references it, which would otherwise be written twice.
    #[track_caller]
    pub fn apply_batch(
        &self,
        manifests: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Vec<ObjectHandle> {
        match self.try_apply_batch(manifests.into_iter().map(Into::into).collect()) {
            Ok(handles) => handles,
            Err(ApiError { code, message }) => panic!("apply failed: {code} {message}"),
        }
    }

    /// Sends the JSON merge patch `patch` to each of `objects`, which must be in this namespace,
    /// under one plan verification.
    #[track_caller]
    pub fn patch_batch(&self, objects: &[ObjectHandle], patch: Value) {
        let send_patches =
            || objects.iter().try_for_each(|object| object.send_patch(&patch).map(drop));
        let paths = Vec::from_iter(objects.iter().map(ObjectHandle::path));
        let result = match &self.plan_verifier {
            Some(verifier) => verifier.verify_patch(&self.name, &paths, &patch, send_patches),
            None => send_patches(),
        };
        if let Err(ApiError { code, message }) = result {
            panic!("patch failed: {code} {message}");
        }
    }

    /// Asserts that the API server rejects the one manifest in `yaml`, and returns its message.
    #[track_caller]
    pub fn expect_apply_error(&self, yaml: &str) -> String {
        let result = self.try_apply(parse_single_document(yaml));
        result.expect_err("the API server should reject the manifest").message
    }

    /// Like [`apply_json`](Self::apply_json), but returns the API server's error.
    #[track_caller]
    pub fn try_apply(&self, manifest: impl Into<Value>) -> Result<ObjectHandle, ApiError> {
        Ok(self.try_apply_batch(vec![manifest.into()])?.remove(0))
    }

    #[track_caller]
    fn try_apply_batch(&self, mut manifests: Vec<Value>) -> Result<Vec<ObjectHandle>, ApiError> {
        let mut handles = Vec::new();
        for manifest in &mut manifests {
            manifest["metadata"].as_object_mut().and_then(|metadata| metadata.remove("namespace"));
            let [api_version, kind, name] =
                [&manifest["apiVersion"], &manifest["kind"], &manifest["metadata"]["name"]]
                    .map(expect_str);
            handles.push(self.object(api_version, kind, name));
        }
        let send_applies = || {
            handles.iter().zip(&manifests).try_for_each(|(handle, manifest)| {
                handle.client.apply(&handle.path(), FIELD_MANAGER, manifest).map(drop)
            })
        };
        match &self.plan_verifier {
            Some(verifier) => verifier.verify_apply(&self.name, &manifests, send_applies)?,
            None => send_applies()?,
        }
        Ok(handles)
    }

    /// Lists the objects of every kind that the test has used.
    pub(crate) fn list_all_objects(&self) -> Vec<ListedObject> {
        self.kind_registry.list_objects(&self.name, |_| true)
    }

    /// Removes all finalizers and deletes the namespace. Errors are ignored, since the test may have
    /// deleted some of it.
    pub(crate) fn force_delete(&self) {
        let client = self.control_plane.client();
        for object in self.list_all_objects() {
            if object.body["metadata"]["finalizers"].is_array() {
                client.merge_patch(&object.path, &json!({"metadata": {"finalizers": null}})).ok();
            }
        }
        client.delete(&format!("/api/v1/namespaces/{}", self.name)).ok();
    }
}

#[track_caller]
fn parse_single_document(yaml: &str) -> Value {
    let [manifest] = parse_documents(yaml).try_into().expect("exactly one manifest");
    manifest
}
