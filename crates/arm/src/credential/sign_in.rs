//! Exchanges a credential for an access token.
//!
//! azure_identity is not used: it cannot invalidate a token that ARM rejects, discards any Entra
//! error that contains a line break, and hard-codes the address of the managed identity endpoint.

use std::path::Path;
use std::time::Duration;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{Reason, Redactor};
use azure_core::http::headers::{CONTENT_TYPE, content_type};
use azure_core::http::{Method, Request};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::access_token::AccessToken;
use super::azure_cli::fetch_azure_cli_token;
use super::identity::{AuthMethod, Credential};
use super::identity_file::IdentityFile;
use super::keys::CERTIFICATE;
use crate::ArmError;
use crate::cloud::{append_path, build_token_url};
use crate::transport::{Transport, Transports};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ERROR_DESCRIPTION_BYTES: usize = 1024;

struct TokenRequest {
    http: Request,
    /// The secret in the request, which is redacted from error responses.
    secret: SecretString,
}

impl Credential {
    /// Signs in to `additional_tenant`, or to the credential's own tenant if it is `None`.
    pub(super) async fn sign_in(
        &self,
        additional_tenant: Option<&str>,
        transports: &Transports,
    ) -> Result<AccessToken, ArmError> {
        let client_id = &self.principal.client_id;
        let tenant = additional_tenant.unwrap_or(&self.principal.tenant);
        let token_url = build_token_url(&self.principal.cloud.authority, tenant);
        let request = match &self.auth_method {
            AuthMethod::AzureCli => {
                return fetch_azure_cli_token(self).await.map_err(|detail| {
                    self.build_error(&detail).with_hint(self.auth_method.troubleshooting_hint())
                });
            }
            AuthMethod::ManagedIdentity(_) if additional_tenant.is_some() => {
                Err("a managed identity has one tenant; unset AZURE_ADDITIONAL_TENANTS".into())
            }
            AuthMethod::ManagedIdentity(host) => Ok(self.build_managed_identity_request(host)),
            AuthMethod::ClientSecret(secret) => {
                Ok(self.build_entra_request(token_url, client_id, secret.clone()))
            }
            AuthMethod::Certificate(certificate) => certificate
                .sign_assertion(client_id, token_url.as_str(), false)
                .map(|assertion| self.build_entra_request(token_url, client_id, assertion.into()))
                .map_err(|error| format!("{CERTIFICATE} {error}")),
            // The files are read for each sign-in, because the kubelet rotates them.
            AuthMethod::WorkloadIdentity(path) => read_service_account_token(path)
                .await
                .map(|token| self.build_entra_request(token_url, client_id, token)),
            AuthMethod::IdentityFile(path) => {
                self.build_identity_file_request(path, additional_tenant).await
            }
        };
        let request = request.map_err(|detail| self.build_error(&detail))?;
        let transport = match self.auth_method {
            AuthMethod::ManagedIdentity(_) => &transports.node,
            _ => &transports.internet,
        };
        self.send_token_request(request, transport).await
    }

    async fn send_token_request(
        &self,
        mut request: TokenRequest,
        transport: &Transport,
    ) -> Result<AccessToken, ArmError> {
        let response =
            tokio::time::timeout(SIGN_IN_TIMEOUT, transport.send_request(&mut request.http))
                .await
                .map_err(|_| {
                    self.build_error(&format!("no reply came within {SIGN_IN_TIMEOUT:?}"))
                })?
                .map_err(|error| self.build_error(error.message()))?;
        let body = response.parse_json().unwrap_or_default();
        if response.is_success()
            && let Some(token) = parse_access_token(&body)
        {
            return Ok(token);
        }
        let error = self.build_error(&describe_failure(response.status, &body, &request.secret));
        Err(match response.status {
            429 | 500.. => error.with_retry_after(response.retry_after()),
            _ => error.with_hint(self.auth_method.troubleshooting_hint()),
        })
    }

    /// Builds an OAuth 2.0 client credentials request. `secret` is the client secret, or the client
    /// assertion for the other authentication methods.
    fn build_entra_request(&self, url: Url, client_id: &str, secret: SecretString) -> TokenRequest {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials")
            .append_pair("client_id", client_id)
            .append_pair("scope", &format!("{}/.default", self.principal.cloud.audience));
        match self.auth_method {
            AuthMethod::ClientSecret(_) => {
                form.append_pair("client_secret", secret.expose_secret())
            }
            _ => form.append_pair("client_assertion", secret.expose_secret()).append_pair(
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            ),
        };
        let mut http = Request::new(url, Method::Post);
        http.insert_header(CONTENT_TYPE, content_type::APPLICATION_X_WWW_FORM_URLENCODED);
        http.set_body(form.finish());
        TokenRequest { http, secret }
    }

    async fn build_identity_file_request(
        &self,
        path: &Path,
        additional_tenant: Option<&str>,
    ) -> Result<TokenRequest, String> {
        let file = IdentityFile::from_path(path, &self.principal.client_id).await?;
        let token_url = file.build_token_url(additional_tenant)?;
        let assertion = file.sign_assertion(&token_url)?;
        Ok(self.build_entra_request(token_url, &file.client_id, assertion.into()))
    }

    fn build_managed_identity_request(&self, host: &Url) -> TokenRequest {
        let client_id = Some(&self.principal.client_id).filter(|id| !id.is_empty());
        let mut url = append_path(host, "/metadata/identity/oauth2/token");
        url.query_pairs_mut()
            .append_pair("api-version", "2018-02-01")
            .append_pair("resource", &self.principal.cloud.audience)
            .extend_pairs(client_id.map(|id| ("client_id", id)));
        let mut http = Request::new(url, Method::Get);
        http.insert_header("metadata", "true");
        TokenRequest { http, secret: "".into() }
    }

    fn build_error(&self, detail: &str) -> ArmError {
        let identity = match self.principal.client_id.as_str() {
            "" if matches!(self.auth_method, AuthMethod::AzureCli) => "the user of `az login`",
            "" => "the pod's identity",
            client_id => client_id,
        };
        let message = format!("cannot sign in to Azure as {identity}: {detail}");
        ArmError::new_not_sent(Reason::AuthenticationFailed, message)
    }
}

async fn read_service_account_token(path: &Path) -> Result<SecretString, String> {
    let token = tokio::fs::read_to_string(path).await.map_err(|error| {
        format!(
            "cannot read the service account token {}: {error}; for workload identity, mount one \
             there with the audience api://AzureADTokenExchange; otherwise set AZURE_CLIENT_SECRET",
            path.display()
        )
    })?;
    Ok(token.trim().into())
}

fn parse_access_token(body: &Value) -> Option<AccessToken> {
    // Entra sends `expires_in` as a number, and the managed identity endpoint as a string.
    let expires_in = &body["expires_in"];
    let seconds = expires_in.as_u64().or_else(|| expires_in.as_str()?.parse().ok())?;
    AccessToken::new(body["access_token"].as_str()?, Duration::from_secs(seconds))
}

/// Returns the error description in the `body` of a token response, with `secret` redacted.
fn describe_failure(status: u16, body: &Value, secret: &SecretString) -> String {
    let Some(description) = body["error_description"].as_str().or(body["error"].as_str()) else {
        return format!("a reply with HTTP status {status} contained no token");
    };
    let description = Redactor::new([secret.expose_secret()]).redact(description);
    // The text from the trace id on differs in each response, and would cause a status write for
    // each retry.
    let stable_prefix = description.split("Trace ID:").next().unwrap_or_default();
    truncate_with_ellipsis(stable_prefix.trim(), MAX_ERROR_DESCRIPTION_BYTES)
}
