//! Builds a credential from a Secret, whose author is not trusted with the pod's identities.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use armature_api::Problem;
use uuid::Uuid;

use super::global::parse_operator_client_id;
use super::identity::{AuthMethod, Credential, Principal};
use super::keys::{
    CERTIFICATE, CLIENT_ID, CLIENT_SECRET, CredentialData, IDENTITY_FILE, KeyReader,
    SUBSCRIPTION_ID, TENANT_ID, to_credential_problem,
};
use super::pod::PodEnvironment;
use crate::cloud::{AUDIENCE, AUTHORITY, Cloud, ENDPOINT};
use crate::settings::{get_non_blank, parse_bool};
use crate::{AzureSettings, DelegatedPodIdentity, InvalidSetting};

/// The operator's restrictions on credential Secrets.
pub(crate) struct SecretPolicy {
    pub pod: PodEnvironment,
    allows_other_clouds: bool,
    pod_identities: PodIdentityPolicy,
    identity_directory: Option<PathBuf>,
}

/// Which of the pod's identities a Secret may select. A client id is not secret, so knowing one
/// does not authorize its use.
#[derive(Clone, Copy, PartialEq)]
enum PodIdentityPolicy {
    /// Those in the annotation of the Secret's Namespace.
    Listed,
    Any,
    None,
}

const POD_IDENTITIES: &str = "ARMATURE_POD_IDENTITIES";

impl SecretPolicy {
    pub fn new(settings: &AzureSettings, pod: PodEnvironment) -> Result<Self, InvalidSetting> {
        let allows_other_clouds = parse_bool(
            "ALLOW_MULTI_ENV_MANAGEMENT",
            get_non_blank(&settings.allow_multi_env_management),
        )?;
        let pod_identities = match get_non_blank(&settings.pod_identities) {
            None | Some("listed") => PodIdentityPolicy::Listed,
            Some("any") => PodIdentityPolicy::Any,
            Some("none") => PodIdentityPolicy::None,
            Some(_) => {
                return Err(InvalidSetting::new(POD_IDENTITIES, "must be listed, any or none"));
            }
        };
        Ok(Self {
            pod,
            allows_other_clouds: allows_other_clouds.unwrap_or(false),
            pod_identities,
            identity_directory: get_non_blank(&settings.identity_credentials_directory)
                .map(PathBuf::from),
        })
    }

    /// Parses a Secret's `data`, and checks it against this policy.
    pub fn parse_credential(&self, data: &CredentialData) -> Result<Credential, Problem> {
        self.read_credential(KeyReader(data))
            .map_err(|detail| to_credential_problem("the credential Secret", &detail))
    }

    /// Returns the pod identity that the Secret's Namespace must list, if any. The operator's own
    /// identity is excluded, because the restrictions on the global credential apply to it.
    pub fn find_delegated_identity(
        &self,
        credential: &Credential,
        global_data: &CredentialData,
    ) -> Option<DelegatedPodIdentity> {
        if !credential.auth_method.is_provided_by_pod()
            || self.pod_identities == PodIdentityPolicy::Any
        {
            return None;
        }
        credential
            .parse_client_id()
            .filter(|client_id| Some(*client_id) != parse_operator_client_id(global_data))
            .map(DelegatedPodIdentity)
    }

    fn read_credential(&self, reader: KeyReader) -> Result<Credential, String> {
        let subscription = reader.read_id(SUBSCRIPTION_ID)?;
        let tenant = reader.read_id(TENANT_ID)?;
        let client_id = reader.read_id(CLIENT_ID)?;
        let cloud = self.read_cloud(reader)?;
        let auth_method = self.select_auth_method(reader)?;
        if auth_method.is_provided_by_pod() {
            let remedy = format!("add {CLIENT_SECRET} or {CERTIFICATE}");
            if cloud != self.pod.cloud {
                return Err(format!("the operator's pod signs in only to its own cloud; {remedy}"));
            }
            // Entra also accepts other identifiers for a client, with which a Secret could select
            // the operator's identity undetected.
            if Uuid::try_parse(&client_id).is_err() {
                return Err(format!("{CLIENT_ID} must be a GUID; or {remedy}"));
            }
        }
        Ok(Credential {
            principal: Arc::new(Principal { cloud, tenant, client_id }),
            subscription,
            additional_tenants: reader.read_additional_tenants()?,
            auth_method,
        })
    }

    fn read_cloud(&self, reader: KeyReader) -> Result<Cloud, String> {
        let key_names = format!("{AUTHORITY}, {ENDPOINT} and {AUDIENCE}");
        let read_value =
            |key| reader.read_text(key).map(|value| value.filter(|text| !text.is_empty()));
        match (read_value(AUTHORITY)?, read_value(ENDPOINT)?, read_value(AUDIENCE)?) {
            (None, None, None) => Ok(self.pod.cloud.clone()),
            _ if !self.allows_other_clouds => {
                Err(format!("{key_names} need ALLOW_MULTI_ENV_MANAGEMENT=true on the operator"))
            }
            (authority @ Some(_), endpoint @ Some(_), audience @ Some(_)) => {
                Cloud::new(authority, endpoint, audience).map_err(|error| error.to_string())
            }
            _ => Err(format!("set all of {key_names}, or none")),
        }
    }

    /// The first key that is present selects the method. An empty value is an error, and never
    /// falls back to the next method.
    fn select_auth_method(&self, reader: KeyReader) -> Result<AuthMethod, String> {
        if let Some(secret) = reader.read_text(CLIENT_SECRET)? {
            if secret.is_empty() {
                return Err(format!("{CLIENT_SECRET} is empty; fill it in or remove the key"));
            }
            return Ok(AuthMethod::ClientSecret(secret.into()));
        }
        if let Some(certificate) = reader.read_certificate()? {
            return Ok(AuthMethod::Certificate(certificate));
        }
        if let Some(path) = reader.read_text(IDENTITY_FILE)? {
            self.check_identity_file_path(Path::new(path))?;
            return Ok(AuthMethod::IdentityFile(path.into()));
        }
        match reader.read_text("AUTH_MODE")?.unwrap_or_default().to_ascii_lowercase().as_str() {
            _ if self.pod_identities == PodIdentityPolicy::None => {
                Err(format!("{POD_IDENTITIES} is none; add {CLIENT_SECRET} or {CERTIFICATE}"))
            }
            "podidentity" => Ok(self.pod.managed_identity()),
            "workloadidentity" | "" => Ok(self.pod.workload_identity()),
            _ => Err("AUTH_MODE must be workloadidentity or podidentity".into()),
        }
    }

    /// Checks that `path` is inside `identity_directory`, with no `..` component below it.
    fn check_identity_file_path(&self, path: &Path) -> Result<(), String> {
        if let Some(directory) = &self.identity_directory
            && let Ok(relative_path) = path.strip_prefix(directory)
            && relative_path.components().all(|component| matches!(component, Component::Normal(_)))
        {
            return Ok(());
        }
        Err(format!(
            "{IDENTITY_FILE} must name a file in the directory that the operator's \
             ARMATURE_IDENTITY_CREDENTIALS_DIR names"
        ))
    }
}
