//! The operator's Azure settings, under ASO's names.

use std::fmt;

/// The Azure endpoints and the global credential of a process. An empty value counts as unset.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Azure")]
pub struct AzureSettings {
    /// The global credential's subscription. Without it there is no global credential
    #[arg(long, env, value_name = "ID")]
    pub azure_subscription_id: Option<String>,
    /// The global credential's tenant
    #[arg(long, env, value_name = "ID")]
    pub azure_tenant_id: Option<String>,
    /// The global credential's application or managed identity
    #[arg(long, env, value_name = "ID")]
    pub azure_client_id: Option<String>,
    /// A client secret
    #[arg(long, env, hide_env_values = true, allow_hyphen_values = true, value_name = "SECRET")]
    pub azure_client_secret: Option<String>,
    /// A certificate and its private key, as PEM
    #[arg(long, env, hide_env_values = true, allow_hyphen_values = true, value_name = "PEM")]
    pub azure_client_certificate: Option<String>,
    /// The password of a PKCS#12 file
    #[arg(long, env, hide_env_values = true, allow_hyphen_values = true, value_name = "SECRET")]
    pub azure_client_certificate_password: Option<String>,
    /// A managed identity's credentials file
    #[arg(long, env, value_name = "FILE")]
    pub azure_user_assigned_identity_credentials: Option<String>,
    /// Sign in with the pod's service account token, regardless of the other settings
    #[arg(long, env, value_name = "BOOL")]
    pub use_workload_identity_auth: Option<String>,
    /// The service account token for workload identity [default: /var/run/secrets/tokens/azure-identity]
    #[arg(long, env, value_name = "FILE")]
    pub azure_federated_token_file: Option<String>,
    /// Up to three more tenants in which the global credential signs in
    #[arg(long, env, value_name = "ID,...")]
    pub azure_additional_tenants: Option<String>,
    /// A mounted Secret whose keys override the credential's variables, and can change at any time
    #[arg(long = "credential-dir", env = "ARMATURE_CREDENTIAL_DIR", value_name = "DIRECTORY")]
    pub credential_directory: Option<String>,
    /// The Entra authority for sign-ins [default: the public cloud's]
    #[arg(long, env, value_name = "URL")]
    pub azure_authority_host: Option<String>,
    /// The Resource Manager endpoint [default: the public cloud's]
    #[arg(long, env, value_name = "URL")]
    pub azure_resource_manager_endpoint: Option<String>,
    /// The audience of Resource Manager's tokens [default: the public cloud's]
    #[arg(long, env, value_name = "URL")]
    pub azure_resource_manager_audience: Option<String>,
    /// Text to add to the User-Agent header
    #[arg(long, env, value_name = "TEXT")]
    pub azure_user_agent_suffix: Option<String>,
    /// Let a credential Secret name its own cloud [default: false]
    #[arg(long, env, value_name = "BOOL")]
    pub allow_multi_env_management: Option<String>,
    /// The ARM ids under which the global credential may act [default: anywhere]
    #[arg(long, env = "ARMATURE_ALLOWED_SCOPES", value_name = "ID,...")]
    pub allowed_scopes: Option<String>,
    /// Which workload or managed identities a Secret may name: those `listed` on its Namespace, `any` or `none` [default: listed]
    #[arg(long, env = "ARMATURE_POD_IDENTITIES", value_name = "WHICH")]
    pub pod_identities: Option<String>,
    /// The directory of the identity credentials files that a Secret may name [default: none]
    #[arg(
        long = "identity-credentials-dir",
        env = "ARMATURE_IDENTITY_CREDENTIALS_DIR",
        value_name = "DIRECTORY"
    )]
    pub identity_credentials_directory: Option<String>,
    /// The host that issues managed identity tokens [default: the instance metadata service]
    #[arg(long, env = "AZURE_POD_IDENTITY_AUTHORITY_HOST", value_name = "URL")]
    pub managed_identity_host: Option<String>,
    /// The CA certificates to trust, instead of the system's
    #[arg(long, env, value_name = "FILE")]
    pub ssl_cert_file: Option<String>,
}

impl fmt::Debug for AzureSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("AzureSettings").finish_non_exhaustive()
    }
}

/// A malformed setting. The message starts with the name of its environment variable.
#[derive(Debug, thiserror::Error)]
#[error("{name} {detail}")]
pub struct InvalidSetting {
    name: &'static str,
    detail: String,
}

impl InvalidSetting {
    pub(crate) fn new(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, detail: detail.into() }
    }
}

/// Returns `value` trimmed of the white space that `echo` and YAML blocks add, or `None` if it is
/// blank.
pub(crate) fn get_non_blank(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// Returns the trimmed, non-empty entries of a comma-separated `list`.
pub(crate) fn split_list(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Parses the `value` of the boolean setting `name`.
pub(crate) fn parse_bool(
    name: &'static str,
    value: Option<&str>,
) -> Result<Option<bool>, InvalidSetting> {
    match value.map(str::to_lowercase).as_deref() {
        None => Ok(None),
        Some("true" | "t" | "1") => Ok(Some(true)),
        Some("false" | "f" | "0") => Ok(Some(false)),
        Some(_) => Err(InvalidSetting::new(name, "must be true or false")),
    }
}
