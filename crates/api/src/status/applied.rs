//! The block that `arm-reconciler` writes, which is also its state between reconciles.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::block::{Block, empty_as_none, is_default};
use crate::names::recorded;
use crate::policy::Permissions;
use crate::{ArmId, Digest, Fingerprint, Object};

/// `status.armature.applied`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Applied {
    /// The `metadata.generation` that `Synced` was computed from.
    pub generation: i64,
    /// The [`Resolved::revision`](super::Resolved::revision) that `Synced` was computed from.
    #[serde(rename = "inputs", with = "empty_as_none", skip_serializing_if = "Option::is_none")]
    pub inputs_revision: Option<Digest>,
    /// The actions that the effective policy allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Permissions>,
    /// The ARM api-version in use.
    #[serde(skip_serializing_if = "is_default")]
    pub api_version: String,
    /// Absent until the ARM id has been computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    /// The scope of child resources, if it is not the resource's own id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_scope: Option<ArmId>,
    /// How many times the resource has been created, by the object or in place of the object's. A
    /// recreated resource has new keys.
    #[serde(skip_serializing_if = "is_default")]
    pub creations: u32,
    /// A digest of the ARM fields of `status`. Absent while no resource has been observed.
    #[serde(rename = "observed", with = "empty_as_none", skip_serializing_if = "Option::is_none")]
    pub observed_digest: Option<Digest>,
    /// The baseline against which spec changes and drift are detected.
    #[serde(rename = "sent", skip_serializing_if = "Option::is_none")]
    pub last_applied: Option<LastApplied>,
    /// The long-running operation in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    /// The declared ARM paths at which Azure differs from the spec and has not been corrected.
    #[serde(skip_serializing_if = "is_default")]
    pub differences: Vec<String>,
    /// A copy of the [annotation](crate::names::recorded::RETAINED_DESCENDANTS), which
    /// `kubectl replace` removes.
    #[serde(rename = "spared", skip_serializing_if = "is_default")]
    pub retained_descendants: RetainedDescendants,
    /// Identifies the resource that the object created. Absent for any other origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<Instance>,
    /// Since when every read has missed a resource that was seen, or that a create may have made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_since: Option<Timestamp>,
    /// The UID of the object whose claim this one took over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The deletion has passed its guards, and Azure has answered a DELETE.
    #[serde(rename = "deletionStarted", skip_serializing_if = "is_default")]
    pub is_deletion_started: bool,
}

/// A field that Azure sets when it creates a resource. It is empty if the resource has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    /// The field's JSON pointer in the ARM body.
    #[serde(skip_serializing_if = "is_default")]
    pub pointer: String,
    /// A digest of its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

/// The ARM ids of protected descendants whose objects were deleted, each with an api-version at
/// which it can be read.
pub type RetainedDescendants = BTreeMap<String, String>;

impl Applied {
    /// The ARM id in the claim.
    pub fn id(&self) -> Option<&ArmId> {
        self.claim.as_ref().map(|claim| &claim.id)
    }

    /// The id that is the scope of the resource's children.
    pub fn scope(&self) -> Option<&ArmId> {
        self.child_scope.as_ref().or(self.id())
    }

    /// Whether the operation in progress creates the resource.
    pub fn is_creating(&self) -> bool {
        self.operation.as_ref().is_some_and(|operation| operation.verb == Verb::Create)
    }
}

impl Claim {
    /// Reads the claim in status, without decoding the rest of the block.
    pub fn from_status(object: &Object) -> Option<Self> {
        Self::deserialize(&object.raw_block::<Applied>()?["claim"]).ok()
    }

    /// Reads the claim in the annotation, which anyone who can edit the object can forge.
    pub fn from_unverified_annotation(object: &Object) -> Option<Self> {
        serde_json::from_str(object.annotation(recorded::CLAIM)?).ok()
    }
}

impl Block for Applied {
    const NAME: &'static str = "applied";
}

/// Binds an object to a resource. With the policy, it is all that deletion needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// The id of the resource.
    pub id: ArmId,
    /// Whether the object created the resource, adopted it, or neither.
    pub origin: Origin,
    /// The credential with which the resource is accessed.
    pub credential: CredentialSource,
    /// The CRD version that the manifest names.
    pub version: String,
    /// The ids of earlier [applies](crate::ManifestVersions), which named other versions.
    #[serde(rename = "overruled", default, skip_serializing_if = "is_default")]
    pub superseded_applies: Vec<Digest>,
    /// The object's UID when the claim was made. It differs in an object restored from a backup.
    pub uid: String,
}

/// How an object came to manage its resource. The variants' names are inputs of the claim's MAC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// The object has at most read the resource.
    #[default]
    Unmanaged,
    /// The resource existed before the object began to manage it.
    Adopted,
    /// The object created the resource, or is about to. It is stored before the first PUT.
    Created,
}

/// Where an object's credential is. The variants' names are inputs of the claim's MAC.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CredentialSource {
    /// The operator's own credential.
    Global,
    /// The Secret `aso-credential` in the object's namespace.
    Namespace,
    /// The Secret that the object's annotation names.
    Secret(String),
}

impl CredentialSource {
    /// The name of the Secret that holds a namespace's default credential.
    pub const NAMESPACE_SECRET: &str = "aso-credential";

    /// The name of the credential's Secret, or `None` for the global credential.
    pub fn secret_name(&self) -> Option<&str> {
        match self {
            Self::Global => None,
            Self::Namespace => Some(Self::NAMESPACE_SECRET),
            Self::Secret(name) => Some(name),
        }
    }
}

/// Hashes of the last body that was sent to Azure or found to match it. It holds no values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastApplied {
    /// A digest of the body without its secrets. Absent if no write is known to have succeeded.
    #[serde(rename = "body", with = "empty_as_none")]
    pub body_digest: Option<Digest>,
    /// The same digest including the ignored paths, if there are any, so that adding a path to
    /// `ignoreChanges` does not count as a change.
    #[serde(rename = "whole", with = "empty_as_none", skip_serializing_if = "Option::is_none")]
    pub full_body_digest: Option<Digest>,
    /// A fingerprint of the body's secrets, if it has any.
    #[serde(rename = "secrets", with = "empty_as_none", skip_serializing_if = "Option::is_none")]
    pub secrets_fingerprint: Option<Fingerprint>,
    /// Short hashes of the declared paths, in base64. They distinguish a field that was removed
    /// from one that was never set.
    #[serde(rename = "declared", skip_serializing_if = "is_default")]
    pub declared_paths: String,
    /// The declared ARM paths that differed in the read after the write, each with a digest of the
    /// live value.
    #[serde(rename = "notTaken", skip_serializing_if = "is_default")]
    pub overridden_paths: BTreeMap<String, Digest>,
    /// For a PATCH that has not been read back: the paths that it was to change, each with a digest
    /// of the previous value.
    #[serde(rename = "patched", skip_serializing_if = "is_default")]
    pub patched_paths: BTreeMap<String, Digest>,
    /// The write has completed, and the next read in a terminal state will be its baseline.
    #[serde(rename = "unread", skip_serializing_if = "is_default")]
    pub is_awaiting_read_back: bool,
    /// A later write failed or got no response, so Azure may have either body.
    #[serde(rename = "inDoubt", skip_serializing_if = "is_default")]
    pub is_outcome_unknown: bool,
}

/// A long-running operation: a write that Azure has accepted and not completed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    /// What the operation does to the resource.
    pub verb: Verb,
    /// How to poll for its result.
    pub poller: Poller,
    /// The record of the request body. It becomes [`Applied::last_applied`] when the operation
    /// completes, even if the spec has changed since.
    #[serde(rename = "sending", default, skip_serializing_if = "Option::is_none")]
    pub pending_applied: Option<LastApplied>,
    /// When polling became impossible, so that only a GET of the resource can show the result.
    #[serde(rename = "lost", default, skip_serializing_if = "Option::is_none")]
    pub untracked_since: Option<Timestamp>,
}

/// The type of a write to Azure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Verb {
    /// A PUT for a resource that does not exist.
    Create,
    /// A PUT or PATCH for a resource that exists.
    Update,
    /// A DELETE.
    Delete,
    /// A POST, which sends no spec.
    Action,
}

/// Where and how to poll a long-running operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Poller {
    /// How to interpret the responses from `url`.
    pub style: PollStyle,
    /// The URL to send each GET to.
    pub url: String,
}

/// ARM's protocols for reporting the progress of a long-running operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PollStyle {
    /// The `Azure-AsyncOperation` header: the result is the response's `status` field.
    AsyncOperation,
    /// The `Location` header: the response is 202 until the operation completes.
    Location,
    /// No header: the result is the resource's own `provisioningState`.
    Resource,
}
