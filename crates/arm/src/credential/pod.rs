//! The cloud and the identities that the operator's pod is configured with.

use std::path::PathBuf;

use url::Url;

use super::identity::AuthMethod;
use crate::cloud::{Cloud, parse_base_url};
use crate::settings::get_non_blank;
use crate::{AzureSettings, InvalidSetting};

/// The Azure Instance Metadata Service.
const DEFAULT_MANAGED_IDENTITY_HOST: &str = "http://169.254.169.254";
const DEFAULT_FEDERATED_TOKEN_FILE: &str = "/var/run/secrets/tokens/azure-identity";

/// The settings of the operator's pod that are available to every credential.
pub(crate) struct PodEnvironment {
    pub(super) cloud: Cloud,
    pub(super) federated_token_file: Option<PathBuf>,
    managed_identity_host: Url,
    pub(super) is_managed_identity_host_explicit: bool,
}

impl PodEnvironment {
    pub fn new(settings: &AzureSettings) -> Result<Self, InvalidSetting> {
        let host = get_non_blank(&settings.managed_identity_host);
        Ok(Self {
            cloud: Cloud::new(
                get_non_blank(&settings.azure_authority_host),
                get_non_blank(&settings.azure_resource_manager_endpoint),
                get_non_blank(&settings.azure_resource_manager_audience),
            )?,
            federated_token_file: get_non_blank(&settings.azure_federated_token_file)
                .map(PathBuf::from),
            managed_identity_host: parse_base_url(
                "AZURE_POD_IDENTITY_AUTHORITY_HOST",
                host.unwrap_or(DEFAULT_MANAGED_IDENTITY_HOST),
                &["http", "https"],
            )?,
            is_managed_identity_host_explicit: host.is_some(),
        })
    }

    pub(super) fn workload_identity(&self) -> AuthMethod {
        let path = self.federated_token_file.clone();
        AuthMethod::WorkloadIdentity(path.unwrap_or_else(|| DEFAULT_FEDERATED_TOKEN_FILE.into()))
    }

    pub(super) fn managed_identity(&self) -> AuthMethod {
        AuthMethod::ManagedIdentity(self.managed_identity_host.clone())
    }
}
