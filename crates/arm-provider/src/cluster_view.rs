//! What the planner reads from Kubernetes.

use std::hash::Hash;

use armature_api::names::annotation::{ALLOWED_IDENTITIES, DELETE_CONTENTS, RECONCILE_POLICY};
use armature_api::policy::ReconcilePolicy;
use armature_api::{ArmId, FingerprintKey, KindName, Object, ObjectKey, OwnerReference, Problem};
use armature_arm::Client;
use armature_catalog::Version;
use armature_plan::Secrets;
use armature_plan::claim_index::ClaimIndex;
use armature_plan::ownership::InheritedPolicy;
use jiff::SignedDuration;
use uuid::Uuid;

use crate::action::Wait;

/// What a Namespace's annotations say, with the operator's defaults.
#[derive(Clone, Debug, PartialEq)]
pub struct NamespaceSettings {
    /// The Namespace's reconcile policy, or else the operator's.
    pub policy: InheritedPolicy,
    /// Whether its objects may delete what their resources contain.
    pub deletes_contents: bool,
    /// The pod identities that its credential Secrets may name.
    pub allowed_identities: Option<String>,
    /// Whether the Namespace is being deleted, and with it every object in it.
    pub is_terminating: bool,
}

impl NamespaceSettings {
    /// Reads the annotations. Pass `Object::default()` for a Namespace that does not exist.
    pub fn from_namespace(namespace: &Object, default_policy: Option<ReconcilePolicy>) -> Self {
        let annotation = namespace.annotation(RECONCILE_POLICY);
        let policy = ReconcilePolicy::from_annotation(annotation, "the Namespace");
        Self {
            policy: policy.map(|policy| policy.or(default_policy)),
            deletes_contents: namespace.annotation(DELETE_CONTENTS) == Some("true"),
            is_terminating: namespace.is_deleting(),
            allowed_identities: namespace.annotation(ALLOWED_IDENTITIES).map(str::to_owned),
        }
    }
}

/// Namespaces, as seen by whatever selects a credential for one object.
pub trait NamespaceView: Sync {
    /// The error of a failed read.
    type Error: Send;

    /// The object that is being planned for.
    fn object(&self) -> &Object;

    /// Returns the settings of the Namespace `name`.
    fn get_namespace_settings(
        &self,
        name: &str,
    ) -> impl Future<Output = Result<NamespaceSettings, Self::Error>> + Send;

    /// Returns the label selector that limits the operator's identity to some namespaces, if there
    /// is one and the object's Namespace does not match it.
    fn find_unmatched_credential_selector(
        &self,
    ) -> impl Future<Output = Result<Option<String>, Self::Error>> + Send;
}

/// A client for an object, before the namespace's right to it has been checked.
pub struct OpenedCredential {
    /// Whether the credential Secret exists. If not, `client` has the global credential.
    pub has_secret: bool,
    /// The client, or why the credential is unusable.
    pub client: Result<Client, Problem>,
}

/// The result of looking for the object that an ownerReference names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OwnerLookup {
    /// An object with that kind and name exists.
    Found {
        /// Its `metadata.uid`.
        uid: String,
        /// Whether it is terminating.
        is_deleting: bool,
    },
    /// No such object exists.
    Missing,
    /// The kind belongs to another controller, and cannot be read.
    UnknownKind,
}

impl OwnerLookup {
    /// Describes the result of a read of the owner.
    pub fn from_object(owner: Option<&Object>) -> Self {
        owner.map_or(Self::Missing, |owner| Self::Found {
            uid: owner.metadata.uid.clone(),
            is_deleting: owner.is_deleting(),
        })
    }
}

/// The cluster as seen for one object: live in the reconciler, and a snapshot in a dry run.
///
/// The methods with defaults concern a running controller, and a dry run keeps the defaults.
pub trait ClusterView: NamespaceView {
    /// The kind type of object keys.
    type Kind: KindName + Clone + Eq + Hash + Send + Sync;

    /// The key of [`NamespaceView::object`].
    fn object_key(&self) -> &ObjectKey<Self::Kind>;

    /// The key that signs claims and makes the fingerprints of secrets.
    fn fingerprint_key(&self) -> &FingerprintKey;

    /// Runs `query` on the claims of all objects.
    fn query_claims<T>(&self, query: impl FnOnce(&ClaimIndex<Self::Kind>) -> T) -> T;

    /// Opens the credential in the Secret `secret_name`, or the global one if that does not exist.
    fn open_credential(
        &self,
        secret_name: &str,
    ) -> impl Future<Output = Result<OpenedCredential, Self::Error>> + Send;

    /// Returns those of the Secrets named by the object's spec that exist.
    fn read_input_secrets(
        &self,
        version: &Version,
    ) -> impl Future<Output = Result<Secrets, Self::Error>> + Send;

    /// Looks for the owner that `reference` names, in the object's namespace.
    fn find_owner(
        &self,
        reference: &OwnerReference,
    ) -> impl Future<Output = Result<OwnerLookup, Self::Error>> + Send;

    /// Whether the CRD of the object's kind is being deleted.
    fn is_crd_terminating(&self) -> impl Future<Output = Result<bool, Self::Error>> + Send;

    /// Whether the object `key` is terminating according to the API server, which the index may lag behind.
    fn is_terminating(
        &self,
        _key: &ObjectKey<Self::Kind>,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send {
        async { Ok(false) }
    }

    /// Whether the object was deleted with `--cascade=orphan`.
    fn is_orphaning(&self) -> impl Future<Output = Result<bool, Self::Error>> + Send {
        async { Ok(false) }
    }

    /// Whether Azure has just been asked to delete an ancestor of `id`, so that a 404 needs no confirmation.
    fn is_ancestor_deleted(&self, _id: &ArmId) -> bool {
        false
    }

    /// How long reads must miss a managed resource before it counts as missing.
    fn get_absence_delay(&self) -> SignedDuration {
        SignedDuration::ZERO
    }

    /// Returns a name for a resource with `namingConvention: random`.
    fn generate_resource_name(&self) -> String {
        Uuid::new_v4().to_string()
    }

    /// Checks that the credential of `client` may act on `id`.
    fn check_scope(&self, client: &Client, id: &ArmId) -> Result<(), Problem> {
        client.check_scope(id)
    }

    /// Whether the claims of every installed kind have been indexed.
    fn has_listed_all_kinds(&self) -> bool {
        true
    }

    /// Requests another reconcile when a claim on `id`, or under it, changes.
    fn watch_claims(&self, _id: &ArmId) {}

    /// Returns the wait that has to precede a write to `id`, if another operation is in its way.
    fn check_conflicting_operations(&self, _id: &ArmId) -> Option<Wait> {
        None
    }
}
