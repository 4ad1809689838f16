//! The identity that calls Azure, and its authentication method.

use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;
use url::Url;
use uuid::Uuid;

use super::certificate::Certificate;
use crate::cloud::Cloud;

pub(crate) struct Credential {
    pub principal: Arc<Principal>,
    pub subscription: String,
    pub(super) additional_tenants: Vec<String>,
    pub(super) auth_method: AuthMethod,
}

/// The identity for which ARM counts quotas. `tenant` and `client_id` may be empty if the node, an
/// identity file or `az` supplies them.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Principal {
    pub cloud: Cloud,
    pub(super) tenant: String,
    pub(super) client_id: String,
}

pub(super) enum AuthMethod {
    ClientSecret(SecretString),
    Certificate(Certificate),
    /// The pod's service account token, in this file.
    WorkloadIdentity(PathBuf),
    /// A token from the node's managed identity endpoint, at this host.
    ManagedIdentity(Url),
    /// A managed identity's certificate, in this file.
    IdentityFile(PathBuf),
    /// A token from the `az` program. Only the CLI uses it.
    AzureCli,
}

impl Credential {
    /// Returns the client id if it is a GUID.
    pub(super) fn parse_client_id(&self) -> Option<Uuid> {
        Uuid::try_parse(&self.principal.client_id).ok()
    }
}

impl AuthMethod {
    /// Whether the operator's pod, not the credential's data, supplies the secret.
    pub fn is_provided_by_pod(&self) -> bool {
        !matches!(self, Self::ClientSecret(_) | Self::Certificate(_))
    }

    /// The remedy to append to the error of a rejected sign-in.
    pub fn troubleshooting_hint(&self) -> &'static str {
        match self {
            Self::ClientSecret(_) => {
                "check AZURE_TENANT_ID and AZURE_CLIENT_ID, and that AZURE_CLIENT_SECRET is the \
                 secret's value and has not expired"
            }
            Self::Certificate(_) => {
                "check AZURE_TENANT_ID and AZURE_CLIENT_ID, and that AZURE_CLIENT_CERTIFICATE is \
                 registered with the application and has not expired"
            }
            Self::WorkloadIdentity(_) => {
                "check AZURE_TENANT_ID and AZURE_CLIENT_ID, and that the identity has a federated \
                 credential for this cluster's issuer and the operator's service account"
            }
            Self::ManagedIdentity(_) => {
                "check that the managed identity in AZURE_CLIENT_ID is assigned to the node, or \
                 set AZURE_CLIENT_SECRET or use workload identity"
            }
            Self::AzureCli => {
                "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
            }
            Self::IdentityFile(_) => {
                "check that the file in AZURE_USER_ASSIGNED_IDENTITY_CREDENTIALS is current"
            }
        }
    }
}
