//! Reads the keys of a credential in ASO's format.

use std::collections::BTreeMap;

use armature_api::{Problem, Reason};

use super::certificate::Certificate;
use crate::settings::split_list;

pub(crate) const SUBSCRIPTION_ID: &str = "AZURE_SUBSCRIPTION_ID";
pub(super) const TENANT_ID: &str = "AZURE_TENANT_ID";
pub(super) const CLIENT_ID: &str = "AZURE_CLIENT_ID";
pub(super) const CLIENT_SECRET: &str = "AZURE_CLIENT_SECRET";
pub(super) const CERTIFICATE: &str = "AZURE_CLIENT_CERTIFICATE";
pub(super) const CERTIFICATE_PASSWORD: &str = "AZURE_CLIENT_CERTIFICATE_PASSWORD";
pub(super) const IDENTITY_FILE: &str = "AZURE_USER_ASSIGNED_IDENTITY_CREDENTIALS";
pub(super) const ADDITIONAL_TENANTS: &str = "AZURE_ADDITIONAL_TENANTS";
pub(super) const USE_WORKLOAD_IDENTITY: &str = "USE_WORKLOAD_IDENTITY_AUTH";

/// ARM's limit on auxiliary tokens.
const MAX_ADDITIONAL_TENANTS: usize = 3;
const MAX_ID_LENGTH: usize = 256;

/// A Secret's `data`, or the same keys from the operator's environment.
pub(crate) type CredentialData = BTreeMap<String, Vec<u8>>;

/// Typed access to [`CredentialData`]. No error quotes a value, because a secret may have been
/// stored under the wrong key.
#[derive(Clone, Copy)]
pub(super) struct KeyReader<'a>(pub &'a CredentialData);

impl<'a> KeyReader<'a> {
    /// Returns the value of `key`, trimmed of white space such as the newline that `echo` appends.
    pub fn read_text(self, key: &str) -> Result<Option<&'a str>, String> {
        Ok(self.read_untrimmed_text(key)?.map(str::trim))
    }

    pub fn read_id(self, key: &str) -> Result<String, String> {
        parse_id(key, self.read_text(key)?.unwrap_or_default())
    }

    pub fn read_additional_tenants(self) -> Result<Vec<String>, String> {
        let tenants = split_list(self.read_text(ADDITIONAL_TENANTS)?);
        let tenants: Vec<_> = tenants.take(MAX_ADDITIONAL_TENANTS + 1).collect();
        if tenants.len() > MAX_ADDITIONAL_TENANTS {
            return Err(format!("{ADDITIONAL_TENANTS} has over {MAX_ADDITIONAL_TENANTS} tenants"));
        }
        tenants.into_iter().map(|tenant| parse_id(ADDITIONAL_TENANTS, tenant)).collect()
    }

    pub fn read_certificate(self) -> Result<Option<Certificate>, String> {
        let Some(bytes) = self.0.get(CERTIFICATE) else { return Ok(None) };
        let password = self.read_untrimmed_text(CERTIFICATE_PASSWORD)?.unwrap_or_default();
        let certificate = Certificate::parse(bytes, password.trim_end_matches(['\r', '\n']));
        certificate.map(Some).map_err(|error| format!("{CERTIFICATE} {error}"))
    }

    fn read_untrimmed_text(self, key: &str) -> Result<Option<&'a str>, String> {
        let text = self.0.get(key).map(|bytes| str::from_utf8(bytes)).transpose();
        text.map_err(|_| format!("{key} is not UTF-8 text"))
    }
}

/// Returns `value` in lower case if it has only the characters of a GUID or of a tenant's domain
/// name, which are safe in a URL. `name` identifies the value in errors.
pub(super) fn parse_id(name: &str, value: &str) -> Result<String, String> {
    if value.is_empty() {
        return Err(format!("{name} is not set"));
    }
    let is_valid = value.len() <= MAX_ID_LENGTH
        && value.starts_with(|first: char| first.is_ascii_alphanumeric())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.'));
    if !is_valid {
        return Err(format!("{name} is not an id; it should contain a GUID and nothing else"));
    }
    Ok(value.to_ascii_lowercase())
}

/// Converts the error `detail` about the credential in `source` to an `InvalidCredential` problem.
pub(super) fn to_credential_problem(source: &str, detail: &str) -> Problem {
    Problem::warning(Reason::InvalidCredential, format!("{source}: {detail}"))
}
