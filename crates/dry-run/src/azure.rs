//! The caller's access to Azure, and the credential that a dry run uses for one object.

use armature_api::status::{Claim, CredentialSource};
use armature_api::{Object, Problem, Severity};
use armature_arm::{Client, ClientFactory};
use armature_arm_provider::{ArmReader, FailedCall};
use armature_plan::credential_policy::get_credential_secret_name;

use crate::snapshot::ConfigSnapshot;

/// How many reads from Azure are in flight at once. The client's rate limiter keeps to ARM's limits.
pub const MAX_CONCURRENT_ARM_READS: usize = 32;

/// What a simulation reads Azure with.
#[derive(Clone, Copy)]
pub struct AzureAccess<'a> {
    /// Makes the clients for credential Secrets.
    pub clients: &'a ClientFactory,
    /// The user's own credential, or why there is none. It substitutes for the operator's, and for
    /// a credential Secret that cannot be read or used on this machine.
    pub user_client: &'a Result<Client, Problem>,
    /// Sends the reads, with any retries.
    pub reader: &'a dyn ArmReader,
}

/// The client that reads one object's resource.
pub(crate) struct ObjectCredential {
    pub client: Result<Client, Problem>,
    /// Whether the credential Secret exists, or is assumed to.
    pub has_secret: bool,
    /// Whether `client` substitutes for a Secret, or may do so, and not for the operator's identity.
    pub substitutes_for_secret: bool,
    /// Set if the Secret may name a subscription other than that of `client`.
    pub note: Option<String>,
}

impl AzureAccess<'_> {
    /// Opens the object's own credential if this machine can use it, and otherwise the user's in
    /// the object's subscription.
    pub(crate) fn open_credential(
        &self,
        config: &ConfigSnapshot,
        object: &Object,
        claim: Option<&Claim>,
    ) -> ObjectCredential {
        let secret_name = get_credential_secret_name(object);
        let secret = config.get_secret(&object.metadata.namespace, secret_name);
        let data = secret.and_then(|secret| secret.data.as_ref());
        if let Some(client @ Ok(_)) = data.map(|data| self.clients.get_secret_client(data)) {
            return ObjectCredential {
                client,
                has_secret: true,
                substitutes_for_secret: false,
                note: None,
            };
        }
        let is_unreadable = secret.is_some_and(|secret| secret.is_unreadable);
        let is_expected = secret_name != CredentialSource::NAMESPACE_SECRET
            || claim.is_some_and(|claim| claim.credential == CredentialSource::Namespace);
        let is_assumed = is_unreadable && is_expected;
        let subscription_id = data
            .and_then(|data| str::from_utf8(data.get("AZURE_SUBSCRIPTION_ID")?).ok())
            .map(str::trim)
            .or_else(|| claim?.id.subscription_id());
        let client = self.user_client.clone().map(|client| match subscription_id {
            Some(subscription_id) => client.with_subscription(subscription_id),
            None => client,
        });
        let note = (is_assumed && subscription_id.is_none()).then(|| {
            format!("Its credential, Secret {secret_name}, was not read, and may be for another subscription.")
        });
        ObjectCredential {
            client,
            has_secret: data.is_some() || is_assumed,
            substitutes_for_secret: data.is_some() || is_unreadable,
            note,
        }
    }
}

/// The reconciler would retry a failed read. Here it leaves the object without a plan, which is an error.
pub(crate) fn describe_failed_read(call: &FailedCall) -> Problem {
    Problem { severity: Severity::Error, ..call.to_problem() }
}
