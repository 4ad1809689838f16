//! The item type for watches that must survive an undecodable object.

use std::borrow::Cow;

use kube::core::{ApiResource, DynamicResourceScope, ObjectMeta};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::api_kind::{ApiKind, ObjectKey};
use crate::client::KubeClient;
use crate::decode::decode;
use crate::error::ClientError;
use crate::metadata::MetadataOnly;

/// An object's undecoded JSON. Decoding it later keeps one invalid object from stopping a watch.
#[derive(Clone, Debug)]
pub struct RawObject {
    /// Only the name, the namespace and the `resourceVersion` are set.
    metadata: ObjectMeta,
    json: Box<RawValue>,
}

impl KubeClient {
    /// Returns the [`Api`] with which to watch `kind` in `namespace`, or cluster-wide if that is empty.
    pub fn raw_object_api(&self, kind: &ApiKind, namespace: &str) -> Api<RawObject> {
        match namespace {
            "" => Api::all_with(self.raw().clone(), &**kind),
            _ => Api::namespaced_with(self.raw().clone(), namespace, &**kind),
        }
    }
}

impl RawObject {
    /// Returns the object's key. `kind` is the watched kind, which a list's items may omit.
    pub fn key(&self, kind: &ApiKind) -> ObjectKey {
        kind.key(
            self.metadata.namespace.as_deref().unwrap_or_default(),
            self.metadata.name.as_deref().unwrap_or_default(),
        )
    }

    /// The object's `metadata.resourceVersion`, or an empty string.
    pub fn resource_version(&self) -> &str {
        self.metadata.resource_version.as_deref().unwrap_or_default()
    }

    /// Decodes the whole object with [`decode`].
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, ClientError> {
        decode(self.json.get())
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let object: MetadataOnly =
            serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        let metadata = ObjectMeta {
            name: Some(object.metadata.name),
            namespace: Some(object.metadata.namespace),
            resource_version: Some(object.metadata.resource_version),
            ..ObjectMeta::default()
        };
        Ok(Self { metadata, json })
    }
}

impl Resource for RawObject {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
