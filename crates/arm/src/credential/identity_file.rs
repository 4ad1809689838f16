//! The credentials file of a user-assigned managed identity.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use url::Url;

use super::certificate::Certificate;
use super::keys::{CLIENT_ID, IDENTITY_FILE, parse_id};
use crate::cloud::{build_token_url, parse_base_url};

/// The fields of the file that a sign-in needs. No error message quotes the file's content.
#[derive(Deserialize)]
pub(super) struct IdentityFile {
    pub client_id: String,
    tenant_id: String,
    /// A certificate and its private key, in base64.
    client_secret: String,
    authentication_endpoint: String,
}

impl IdentityFile {
    /// Reads the file at `path`, and checks that it is for `client_id` unless that is empty.
    pub async fn from_path(path: &Path, client_id: &str) -> Result<Self, String> {
        let bytes = tokio::fs::read(path)
            .await
            .map_err(|error| format!("cannot read the file in {IDENTITY_FILE}: {error}"))?;
        let file: Self = serde_json::from_slice(&bytes).map_err(|_| {
            format!(
                "the file in {IDENTITY_FILE} must be JSON with client_id, tenant_id, client_secret \
                 and authentication_endpoint"
            )
        })?;
        // The restrictions on a credential depend on `client_id`, so the file must not override it.
        if !client_id.is_empty() && !file.client_id.eq_ignore_ascii_case(client_id) {
            return Err(format!("the file in {IDENTITY_FILE} is not for this {CLIENT_ID}"));
        }
        Ok(file)
    }

    /// Returns the token endpoint of `additional_tenant`, or of the file's tenant if it is `None`.
    pub fn build_token_url(&self, additional_tenant: Option<&str>) -> Result<Url, String> {
        let tenant =
            parse_id("the file's tenant_id", additional_tenant.unwrap_or(&self.tenant_id))?;
        let endpoint = &self.authentication_endpoint;
        let authority = parse_base_url("the file's authentication_endpoint", endpoint, &["https"])
            .map_err(|error| error.to_string())?;
        Ok(build_token_url(&authority, &tenant))
    }

    pub fn sign_assertion(&self, token_url: &Url) -> Result<String, String> {
        let bytes = BASE64_STANDARD.decode(self.client_secret.trim()).unwrap_or_default();
        Certificate::parse(&bytes, "")
            .and_then(|certificate| {
                certificate.sign_assertion(&self.client_id, token_url.as_str(), true)
            })
            .map_err(|_| format!("the file in {IDENTITY_FILE} has no usable certificate"))
    }
}
