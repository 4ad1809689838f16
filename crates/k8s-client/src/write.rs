//! Requests that create, change or delete one object.

use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::api_kind::{ApiKind, ObjectKey, get_request_builder};
use crate::client::{KubeClient, ignore_not_found};
use crate::error::ClientError;
use crate::metadata::MetadataOnly;

/// One field manager for all controllers keeps `managedFields` small.
const FIELD_MANAGER: &str = "armature";

impl KubeClient {
    /// Creates an object. Fails with [`ClientError::Conflict`] if it exists.
    pub async fn create<T: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let builder = kind.request_builder(namespace);
        self.send(builder.create(&build_post_params(), encode_body(body)?)?).await
    }

    /// Replaces an object with a PUT. `body` should contain `metadata.resourceVersion`.
    pub async fn replace<T: DeserializeOwned>(
        &self,
        key: &ObjectKey,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let builder = get_request_builder(key);
        self.send(builder.replace(key.name(), &build_post_params(), encode_body(body)?)?).await
    }

    /// Sends a JSON merge patch, which never creates. `patch` should contain
    /// `metadata.resourceVersion`.
    pub async fn merge_patch<T: DeserializeOwned>(
        &self,
        key: &ObjectKey,
        patch: &Value,
    ) -> Result<T, ClientError> {
        let builder = get_request_builder(key);
        self.send(builder.patch(key.name(), &build_patch_params(), &Patch::Merge(patch))?).await
    }

    /// Sends a forced server-side apply, and returns the new `metadata`. It may create the object
    /// unless `body` contains `metadata.uid`.
    pub async fn force_apply<M: DeserializeOwned>(
        &self,
        key: &ObjectKey,
        field_manager: &str,
        body: &Value,
    ) -> Result<M, ClientError> {
        let params = PatchParams::apply(field_manager).force();
        let request =
            get_request_builder(key).patch_metadata(key.name(), &params, &Patch::Apply(body))?;
        Ok(self.send::<MetadataOnly<M>>(request).await?.metadata)
    }

    /// Deletes the object if it is still at `resource_version`. An absent object is not an error.
    pub async fn delete(&self, key: &ObjectKey, resource_version: &str) -> Result<(), ClientError> {
        let preconditions =
            Preconditions { resource_version: Some(resource_version.to_owned()), uid: None };
        let params = DeleteParams::default().preconditions(preconditions);
        let request = get_request_builder(key).delete(key.name(), &params)?;
        ignore_not_found(self.send::<IgnoredAny>(request).await)?;
        Ok(())
    }

    /// Deletes the object `key` if it has `uid`. It succeeds if that object no longer exists.
    pub async fn delete_by_uid(&self, key: &ObjectKey, uid: &str) -> Result<(), ClientError> {
        let preconditions = Preconditions { resource_version: None, uid: Some(uid.to_owned()) };
        let params = DeleteParams::background().preconditions(preconditions);
        let request = get_request_builder(key).delete(key.name(), &params)?;
        match ignore_not_found(self.send::<IgnoredAny>(request).await) {
            Ok(_) | Err(ClientError::Conflict) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Replaces the whole status, if the object is still at `resource_version`.
    pub async fn set_status<T: DeserializeOwned>(
        &self,
        key: &ObjectKey,
        resource_version: &str,
        status: Value,
    ) -> Result<T, ClientError> {
        let operations = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": resource_version},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch =
            Patch::<()>::Json(serde_json::from_value(operations).map_err(kube::Error::SerdeError)?);
        let builder = get_request_builder(key);
        let request =
            builder.patch_subresource("status", key.name(), &build_patch_params(), &patch);
        self.send(request?).await
    }
}

fn encode_body(body: &impl Serialize) -> Result<Vec<u8>, ClientError> {
    Ok(serde_json::to_vec(body).map_err(kube::Error::SerdeError)?)
}

fn build_post_params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() }
}

fn build_patch_params() -> PatchParams {
    // With the default validation, `Warn`, the API server decodes every patch a second time.
    PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() }
        .validation_ignore()
}
