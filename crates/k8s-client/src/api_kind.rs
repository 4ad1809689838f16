//! Identifies kinds and objects as the API server serves them.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use armature_api::KindName;
use armature_api::text::split_api_version;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::Resource;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};

/// An object key whose kind has the version and plural that a request needs.
pub type ObjectKey = armature_api::ObjectKey<ApiKind>;

/// A kind, with the version and plural through which it is read. Cheap to clone.
///
/// Equality and hashing use only the group and the kind.
#[derive(Clone, Debug)]
pub struct ApiKind(Arc<ApiResource>);

impl ApiKind {
    /// Creates a kind. `group` is empty for the core group.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str) -> Self {
        let group_version_kind = GroupVersionKind::gvk(group, version, kind);
        Self(Arc::new(ApiResource::from_gvk_with_plural(&group_version_kind, plural)))
    }

    /// Creates a kind from an `api_version` such as `apps/v1` or `v1`.
    pub fn from_api_version(api_version: &str, kind: &str, plural: &str) -> Self {
        let (group, version) = split_api_version(api_version);
        Self::new(group, version, kind, plural)
    }

    /// Creates the kind of a `k8s-openapi` type.
    pub fn from_resource<K: Resource<DynamicType = ()>>() -> Self {
        Self(Arc::new(ApiResource::erase::<K>(&())))
    }

    /// The core `v1` Secret kind.
    pub fn secrets() -> &'static Self {
        static KIND: LazyLock<ApiKind> = LazyLock::new(ApiKind::from_resource::<Secret>);
        &KIND
    }

    /// The core `v1` ConfigMap kind.
    pub fn config_maps() -> &'static Self {
        static KIND: LazyLock<ApiKind> = LazyLock::new(ApiKind::from_resource::<ConfigMap>);
        &KIND
    }

    /// The core `v1` Namespace kind.
    pub fn namespaces() -> &'static Self {
        static KIND: LazyLock<ApiKind> = LazyLock::new(ApiKind::from_resource::<Namespace>);
        &KIND
    }

    /// The `apiextensions.k8s.io/v1` CustomResourceDefinition kind.
    pub fn crds() -> &'static Self {
        static KIND: LazyLock<ApiKind> = LazyLock::new(|| {
            let (kind, plural) = ("CustomResourceDefinition", "customresourcedefinitions");
            ApiKind::new("apiextensions.k8s.io", "v1", kind, plural)
        });
        &KIND
    }

    /// Returns the key of an object of this kind. `namespace` is empty for a cluster-scoped kind.
    pub fn key(&self, namespace: &str, name: &str) -> ObjectKey {
        ObjectKey::new(self.clone(), namespace, name)
    }

    /// Returns a builder of requests for this kind in `namespace`, or cluster-wide if that is empty.
    pub fn request_builder(&self, namespace: &str) -> Request {
        let namespace = (!namespace.is_empty()).then_some(namespace);
        Request::new(DynamicObject::url_path(&self.0, namespace))
    }
}

/// Returns a builder of requests for the collection that contains `key`.
pub(crate) fn get_request_builder(key: &ObjectKey) -> Request {
    key.kind().request_builder(key.namespace())
}

impl KindName for ApiKind {
    fn group_name(&self) -> &str {
        &self.0.group
    }

    fn kind_name(&self) -> &str {
        &self.0.kind
    }
}

impl std::ops::Deref for ApiKind {
    type Target = ApiResource;

    fn deref(&self) -> &ApiResource {
        &self.0
    }
}

impl PartialEq for ApiKind {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group == other.group
    }
}

impl Eq for ApiKind {}

impl Hash for ApiKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.group, &self.kind).hash(state);
    }
}
