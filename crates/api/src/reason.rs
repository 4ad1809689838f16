//! The reasons of conditions and events.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Defines [`Reason`] from one list, so that each variant's name is also its serialized form.
macro_rules! define_reasons {
    ($($(#[$documentation:meta])* $variant:ident,)*) => {
        /// The machine-readable cause of a condition or an event.
        ///
        /// Users' alerts match on the variants' names, so they cannot be renamed.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Reason {
            $($(#[$documentation])* $variant,)*
            /// An ARM error code, or stored text that this release does not know.
            ///
            /// Construct it with [`Reason::from_code`], so that it never duplicates another variant.
            Arm(String),
        }

        impl Reason {
            /// Every variant except [`Reason::Arm`].
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the variant named `code`, or [`Reason::Arm`] if there is none.
            pub fn from_code(code: &str) -> Self {
                match code {
                    $(stringify!($variant) => Self::$variant,)*
                    _ => Self::Arm(code.to_owned()),
                }
            }

            /// The text of the `reason` field of a condition or an event.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => stringify!($variant),)*
                    Self::Arm(code) => code,
                }
            }
        }
    };
}

define_reasons! {
    // Progress
    /// The stage is complete.
    Succeeded,
    /// The stage is in progress, or its controller has not seen the current inputs.
    Reconciling,
    /// The object is being deleted.
    Deleting,
    /// An ARM operation is running on a parent, child or sibling resource.
    WaitingForOperation,
    /// `spec.managementPolicies` is empty.
    ReconcilePaused,
    /// An optional reference has no value yet, and is omitted from the request body.
    OptionalReferenceLeftOut,
    /// A reference's policy retains a value whose target was deleted or changed.
    LastValueKept,

    // The manifest
    /// A field or annotation is malformed, missing or not in this api-version.
    InvalidSpec,
    /// An edit to the spec would change the object's ARM id.
    IdChanged,
    /// The resolved references and ConfigMap values exceed a size limit.
    InputsTooLarge,
    /// The CRD of an added kind has no valid definition annotation.
    InvalidDefinition,
    /// The daily limit on new combinations of type, api-version and actions was reached.
    TooManyTypes,
    /// A failure that has no more specific reason.
    Failed,

    // Owners, references and inputs
    /// The owner object, or its Azure resource, does not exist yet.
    WaitingForOwner,
    /// A reference's target is missing or not usable yet.
    ReferenceNotFound,
    /// A ConfigMap or key that the spec names is missing.
    ConfigMapNotFound,
    /// A Secret or key that the spec names is missing.
    SecretNotFound,
    /// No ReferenceGrant permits a reference or export to another namespace.
    ReferenceNotGranted,
    /// A selector for one object matches several.
    AmbiguousSelector,
    /// Objects wait for each other.
    DependencyCycle,

    // Policies and guards
    /// The resource does not exist in Azure.
    AzureResourceNotFound,
    /// The live state differs from the spec and the policy lacks `Update`.
    /// An Azure object stays ready.
    UpdateNotAllowed,
    /// The resource exists and `spec.operatorSpec.ifExists` is `Fail`.
    AlreadyExists,
    /// Another object manages the same ARM id.
    AlreadyManaged,
    /// An update would erase a secret that the spec does not declare.
    UndeclaredSecrets,
    /// Azure accepted a PATCH and did not apply it.
    PatchIgnored,
    /// The resource has protected or unmanaged descendants, or the object's CRD is being deleted.
    DeletionBlocked,

    // Credentials
    /// The object has no credential that its namespace may use.
    CredentialNotFound,
    /// A key of the credential is missing, malformed or not allowed.
    InvalidCredential,
    /// A Secret names a pod identity that its Namespace does not list.
    IdentityNotAllowed,
    /// Entra ID or the node's metadata service returned no token.
    AuthenticationFailed,
    /// The resource is not in the credential's subscription.
    SubscriptionMismatch,
    /// The resource is outside the global credential's allowed scopes.
    ScopeNotAllowed,

    // Requests to Azure
    /// The client-side rate limiter deferred the request.
    Throttled,
    /// No connection to ARM could be established.
    AzureUnreachable,
    /// The request was interrupted or timed out, so its outcome is unknown.
    NoReply,
    /// The response is malformed or exceeds a limit.
    InvalidReply,
    /// The request was not sent, because this replica no longer owns the object's shard.
    LeaseLost,
    /// A long-running operation failed without an error code.
    OperationFailed,
    /// ARM rejected a request without an error code.
    UnknownError,
    /// `provisioningState` is `Failed` and the policy lacks `Update`.
    ProvisioningFailed,
    /// Azure accepted a write, and the resource still differs or cannot be read.
    WriteNotHolding,
    /// The resource or its owner is in a state that accepts no write.
    ReconciliationBlocked,
    /// The resource exists and is not usable.
    PostReconciliationFailure,

    // Exports and bindings
    /// An export could not be rendered or written.
    FailedWritingAdditionalKubernetesObjects,
    /// A binding's target, or its kind, does not exist.
    TargetNotFound,
    /// The kind of a binding's target is not in the allowlist.
    TargetNotAllowed,
    /// A binding sets a reserved or denied key.
    KeyNotAllowed,
    /// The object that a binding reads a value from is not ready.
    SourceNotReady,
    /// A binding's source has no scalar at `fieldPath`.
    FieldNotFound,
    /// A binding's value is not a valid label value.
    InvalidValue,
    /// Another field manager owns a binding's key. It is also an ARM error code.
    Conflict,
    /// Another client keeps reverting the writes to a target or workload.
    Contested,

    // Events only
    /// Azure accepted a PUT or PATCH.
    BeginCreateOrUpdate,
    /// Azure accepted a DELETE.
    BeginDelete,
    /// Azure accepted a POST.
    BeginAction,
    /// The object was deleted and its adopted resource was retained.
    AdoptedResourceReleased,
    /// The object was deleted and ARM has no DELETE for its kind.
    DeletionNotSupportedInAzure,
    /// The garbage collector deleted the object through a stale ownerReference, and its resource
    /// was retained.
    ReleasedAfterRestore,
    /// The object was deleted, and its resource stays in Azure.
    ResourceReleased,
    /// The object was deleted, and another object manages its resource.
    ResourceMoved,
    /// Someone else has created a resource with the id of the one that the object created.
    ResourceReplaced,
    /// The API server, or an admission policy, rejected a write.
    KubernetesWriteRejected,
    /// The key that signed the claim is lost, so the resource counts as adopted.
    ClaimNotVerified,
    /// A subscription alias was deleted and its subscription is still active.
    SubscriptionNotCancelled,
    /// A rollout started because a ConfigMap or Secret changed.
    ConfigChanged,
    /// A rollout started because an undo restored earlier data.
    ConfigRestored,
    /// An undo left a ConfigMap or Secret unchanged.
    ConfigNotRestored,
    /// A version annotation was removed from a pod template, and was restored.
    StampRemoved,
    /// A revision of a ConfigMap or Secret could not be written.
    RevisionNotKept,
    /// A workload's pattern, pause period or rollout window is malformed.
    InvalidAnnotation,
    /// A workload exceeds the limit on ConfigMaps and Secrets.
    TooManySources,
    /// The API server rejected the write to a workload.
    RolloutFailed,

    // The CLI only
    /// The CLI cannot determine the owner's ARM id.
    UnknownOwner,
    /// The operator does not watch the object's namespace.
    NotWatched,
    /// The controller that the object waits for is not running.
    ComponentOff,
}

impl Reason {
    /// Whether only the CLI reports this reason, so that it is in no condition or event.
    pub fn is_cli_only(&self) -> bool {
        matches!(self, Self::UnknownOwner | Self::NotWatched | Self::ComponentOff)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|code| Self::from_code(&code))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_variant_round_trips_through_its_name() {
        for reason in Reason::ALL {
            assert_eq!(json!(reason), json!(format!("{reason:?}")));
            assert_eq!(&Reason::deserialize(json!(reason)).unwrap(), reason);
        }
    }

    #[test]
    fn unknown_code_round_trips_unchanged() {
        let reason = Reason::deserialize(json!("SkuNotAvailable")).unwrap();
        assert_eq!(reason, Reason::Arm("SkuNotAvailable".to_owned()));
        assert_eq!(json!(reason), "SkuNotAvailable");
    }
}
