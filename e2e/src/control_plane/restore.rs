//! Writes objects directly to etcd, with their UIDs and status, as restoring a snapshot does.

use base64::prelude::*;
use serde_json::{Value, json};

use super::ControlPlane;
use crate::http::build_http_client;
use crate::object_handle::ObjectHandle;
use crate::wait::{block_on, wait_until};
use crate::yaml::expect_str;

impl ControlPlane {
    /// Writes `objects`, each in its storage version, in one transaction, so that the garbage
    /// collector never sees a dependent without its owner.
    pub fn restore_objects<'a>(&self, objects: impl Iterator<Item = (&'a ObjectHandle, Value)>) {
        let (handles, operations): (Vec<_>, Vec<_>) =
            objects.map(|(handle, object)| (handle, build_put_operation(handle, object))).unzip();
        let request = build_http_client().post(format!("{}/v3/kv/txn", self.servers().etcd_url));
        let response =
            block_on(async { request.json(&json!({"success": operations})).send().await });
        response
            .and_then(reqwest::Response::error_for_status)
            .expect("etcd commits the transaction");
        wait_until("the API server to serve the restored objects", || {
            handles.iter().all(|handle| handle.try_get().is_some())
        });
    }
}

fn build_put_operation(handle: &ObjectHandle, mut object: Value) -> Value {
    object["metadata"].as_object_mut().and_then(|metadata| metadata.remove("resourceVersion"));
    let plural = handle.collection_path.rsplit('/').next().unwrap_or_default();
    // Only the key of a custom resource includes its group.
    let group =
        expect_str(&object["apiVersion"]).split('/').next().filter(|group| group.contains('.'));
    let segments = group.into_iter().chain([plural, &handle.namespace, &handle.name]);
    let key = format!("/registry/{}", Vec::from_iter(segments).join("/"));
    let [key, value] = [key, object.to_string()].map(|text| BASE64_STANDARD.encode(text));
    json!({"requestPut": {"key": key, "value": value}})
}
