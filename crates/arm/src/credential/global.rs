//! The operator's own credential, from its environment variables and a mounted Secret.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use armature_api::{Problem, Reason};
use uuid::Uuid;

use super::identity::{AuthMethod, Credential, Principal};
use super::keys::{self, CredentialData, KeyReader, to_credential_problem};
use super::pod::PodEnvironment;
use crate::settings::{get_non_blank, parse_bool};
use crate::{AzureSettings, InvalidSetting};

/// The environment variables and the directory from which the global credential is read.
pub(crate) struct GlobalCredentialSource {
    variables: [(&'static str, Option<String>); 9],
    credential_directory: Option<PathBuf>,
}

impl GlobalCredentialSource {
    pub fn new(settings: &AzureSettings) -> Result<Self, InvalidSetting> {
        let use_workload_identity = get_non_blank(&settings.use_workload_identity_auth);
        parse_bool(keys::USE_WORKLOAD_IDENTITY, use_workload_identity)?;
        let variables = [
            (keys::SUBSCRIPTION_ID, &settings.azure_subscription_id),
            (keys::TENANT_ID, &settings.azure_tenant_id),
            (keys::CLIENT_ID, &settings.azure_client_id),
            (keys::CLIENT_SECRET, &settings.azure_client_secret),
            (keys::CERTIFICATE, &settings.azure_client_certificate),
            (keys::CERTIFICATE_PASSWORD, &settings.azure_client_certificate_password),
            (keys::IDENTITY_FILE, &settings.azure_user_assigned_identity_credentials),
            (keys::ADDITIONAL_TENANTS, &settings.azure_additional_tenants),
            (keys::USE_WORKLOAD_IDENTITY, &settings.use_workload_identity_auth),
        ];
        Ok(Self {
            variables: variables.map(|(key, value)| (key, value.clone())),
            credential_directory: get_non_blank(&settings.credential_directory).map(PathBuf::from),
        })
    }

    /// Returns the keys whose values are not blank. A file takes precedence over the environment
    /// variable of the same name.
    pub fn read_data(&self) -> io::Result<CredentialData> {
        let mut data = CredentialData::new();
        for (key, variable) in &self.variables {
            let file_content = self.read_key_file(key)?;
            let mut values =
                file_content.into_iter().chain(variable.clone().map(String::into_bytes));
            if let Some(value) = values.find(|value| !value.trim_ascii().is_empty()) {
                data.insert(key.to_string(), value);
            }
        }
        Ok(data)
    }

    fn read_key_file(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(directory) = &self.credential_directory else { return Ok(None) };
        match std::fs::read(directory.join(key)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some),
        }
    }
}

impl Credential {
    pub fn from_global_data(data: &CredentialData, pod: &PodEnvironment) -> Result<Self, Problem> {
        if !data.contains_key(keys::SUBSCRIPTION_ID) {
            return Err(Problem::warning(
                Reason::CredentialNotFound,
                "there is no Azure credential: give the operator AZURE_SUBSCRIPTION_ID, \
                 AZURE_TENANT_ID, AZURE_CLIENT_ID and either USE_WORKLOAD_IDENTITY_AUTH=true or \
                 AZURE_CLIENT_SECRET, or put them in a Secret named aso-credential in the object's \
                 namespace",
            ));
        }
        read_credential(KeyReader(data), pod)
            .map_err(|detail| to_credential_problem("the global credential", &detail))
    }

    /// Whether the settings select an authentication method. If they do not, the operator falls
    /// back to the node's managed identity.
    pub fn is_configured(global_data: &CredentialData, pod: &PodEnvironment) -> bool {
        pod.is_managed_identity_host_explicit
            || !matches!(
                select_auth_method(KeyReader(global_data), pod),
                Ok(AuthMethod::ManagedIdentity(_))
            )
    }

    /// Whether this credential may sign in as the operator without supplying a secret of its own.
    pub fn uses_operator_identity(&self, global_data: &CredentialData) -> bool {
        // If the node or a file selects the operator's identity, it could be any of the pod's.
        let may_be_operator = parse_operator_client_id(global_data)
            .is_none_or(|client_id| self.parse_client_id() == Some(client_id));
        self.auth_method.is_provided_by_pod()
            && global_data.contains_key(keys::SUBSCRIPTION_ID)
            && may_be_operator
    }
}

/// Returns the global credential's client id. Without a subscription there is no such credential.
pub(super) fn parse_operator_client_id(global_data: &CredentialData) -> Option<Uuid> {
    global_data.get(keys::SUBSCRIPTION_ID)?;
    Uuid::try_parse(&KeyReader(global_data).read_id(keys::CLIENT_ID).ok()?).ok()
}

fn read_credential(reader: KeyReader, pod: &PodEnvironment) -> Result<Credential, String> {
    let auth_method = select_auth_method(reader, pod)?;
    let are_ids_optional =
        matches!(auth_method, AuthMethod::ManagedIdentity(_) | AuthMethod::IdentityFile(_));
    let read_id = |key| {
        if are_ids_optional && !reader.0.contains_key(key) {
            Ok(String::new())
        } else {
            reader.read_id(key)
        }
    };
    let tenant = read_id(keys::TENANT_ID)?;
    let client_id = read_id(keys::CLIENT_ID)?;
    Ok(Credential {
        subscription: reader.read_id(keys::SUBSCRIPTION_ID)?,
        principal: Arc::new(Principal { cloud: pod.cloud.clone(), tenant, client_id }),
        additional_tenants: reader.read_additional_tenants()?,
        auth_method,
    })
}

fn select_auth_method(reader: KeyReader, pod: &PodEnvironment) -> Result<AuthMethod, String> {
    let use_workload_identity =
        parse_bool(keys::USE_WORKLOAD_IDENTITY, reader.read_text(keys::USE_WORKLOAD_IDENTITY)?)
            .map_err(|error| error.to_string())?;
    Ok(if use_workload_identity == Some(true) {
        pod.workload_identity()
    } else if let Some(certificate) = reader.read_certificate()? {
        AuthMethod::Certificate(certificate)
    } else if let Some(path) = reader.read_text(keys::IDENTITY_FILE)? {
        AuthMethod::IdentityFile(path.into())
    } else if let Some(secret) = reader.read_text(keys::CLIENT_SECRET)? {
        AuthMethod::ClientSecret(secret.into())
    } else if use_workload_identity.is_none() && pod.federated_token_file.is_some() {
        pod.workload_identity()
    } else {
        pod.managed_identity()
    })
}
