//! The names of components, annotations, labels and finalizers that more than one crate uses.

/// The API group of Armature's own kinds.
pub const GROUP: &str = "armature.dev";

/// The API group of every kind that `armature catalog add` creates, so that one RBAC rule covers them.
pub const ADDED_GROUP: &str = "azure.armature.dev";
/// The annotation that holds the definition of an added kind, on its CRD.
pub const DEFINITION: &str = "armature.dev/definition";

/// The controller that resolves owners, references and ConfigMap values.
pub const REFERENCE_RESOLVER: &str = "reference-resolver";
/// The controller that creates, updates and deletes Azure resources.
pub const ARM_RECONCILER: &str = "arm-reconciler";
/// The controller that writes exported ConfigMaps and Secrets.
pub const OUTPUT_EXPORTER: &str = "output-exporter";
/// The controller that applies AnnotationBindings and triggers rollouts.
pub const ANNOTATION_SYNCER: &str = "annotation-syncer";

/// Returns the name of the Lease that the replicas of `component` renew, in their own namespace.
pub fn format_lease_name(component: &str) -> String {
    format!("armature-{component}")
}

/// Returns the name of the Secret, in the operator's namespace, with `component`'s fingerprint key.
pub fn format_key_secret_name(component: &str) -> String {
    format!("armature-{component}-key")
}

/// The key in that Secret's `data` that holds the fingerprint key.
pub const KEY_FIELD: &str = "key";

/// Blocks the removal of an Azure object until its resource is deleted or released.
pub const FINALIZER: &str = "armature.dev/finalizer";
/// ASO's finalizer. It acts as [`FINALIZER`] on an object that was migrated during its deletion.
pub const ASO_FINALIZER: &str = "serviceoperator.azure.com/finalizer";
/// Kubernetes' finalizer for `--cascade=orphan`. The garbage collector removes it almost at once.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// The finalizer on a credential's Secret, and the label by which those Secrets are watched.
pub const CREDENTIAL_IN_USE: &str = "armature.dev/credential-in-use";

/// `"true"` on every ConfigMap and Secret that holds exports.
pub const EXPORT_LABEL: &str = "armature.dev/export";

/// The annotation in which a client-side `kubectl apply` stores the manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Annotations that users write.
pub mod annotation {
    /// ASO's policy, on an object or its Namespace.
    pub const RECONCILE_POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
    /// The Secret, in the object's namespace, that holds its credential.
    pub const CREDENTIAL_FROM: &str = "serviceoperator.azure.com/credential-from";
    /// `"true"` lets an object move from its namespace's credential to the operator's.
    pub const ALLOW_GLOBAL_CREDENTIAL: &str = "armature.dev/allow-global-credential";
    /// On a Namespace: the client ids of the pod's identities that its Secrets may name, or `*`.
    pub const ALLOWED_IDENTITIES: &str = "armature.dev/allowed-identities";
    /// Pins the ARM api-version, as `2023-01-31` or as a version name.
    pub const API_VERSION: &str = "armature.dev/api-version";
    /// Any new value makes the controllers read the resource and its keys immediately.
    pub const REFRESH: &str = "armature.dev/refresh";
    /// `"true"`, on an object or its Namespace, deletes a parent regardless of its descendants.
    pub const DELETE_CONTENTS: &str = "armature.dev/delete-contents";
    /// `NAMESPACE/NAME` of the object that takes the resource over when this one is deleted.
    pub const MOVED_TO: &str = "armature.dev/moved-to";

    /// `"true"` on a subscription alias cancels the subscription when the alias is deleted.
    pub const CANCEL_SUBSCRIPTION: &str = "armature.dev/cancel-subscription";
}

/// Annotations that the reconciler writes.
pub mod recorded {
    /// The ARM id, under ASO's key.
    pub const RESOURCE_ID: &str = "serviceoperator.azure.com/resource-id";
    /// The signed copy of the claim, which survives a backup that omits status.
    pub const CLAIM: &str = "armature.dev/claim";
    /// The descendants that a policy protects and whose objects were deleted.
    pub const RETAINED_DESCENDANTS: &str = "armature.dev/spared";
}

/// Labels on Armature's CRDs, which tell a controller what to watch without reading any schema.
pub mod crd_label {
    /// The kind that the CRD defines. Controllers ignore CRDs without it.
    pub const KIND: &str = "armature.dev/kind";
    /// The version that controllers read and write through.
    pub const STORAGE_VERSION: &str = "armature.dev/storage-version";
}
