//! The Entra ID token endpoint: client registration, token issuance and token validation.

mod certificate;

use std::collections::{HashMap, HashSet};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    CLIENT, Settings, TENANT,
    message::{HandlerResult, HttpRequest, HttpResponse},
};

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const IMDS_PATH: &str = "/metadata/identity/oauth2/token";
pub const APP_SERVICE_PATH: &str = "/msi/token";
/// Expired tokens are removed once this many tokens are stored.
const TOKEN_PRUNE_THRESHOLD: usize = 10_000;

/// The credential that a registered client must present.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Credential {
    /// A `client_secret` equal to this value.
    Secret(String),
    /// A `client_assertion` equal to this value, for example a service account token.
    Assertion(String),
    /// A `client_assertion` signed with the private key of this PEM certificate.
    Certificate(String),
    /// A request to a managed identity endpoint.
    ManagedIdentity,
}

/// A token request to the OAuth endpoint or to a managed identity endpoint.
pub struct TokenRequest {
    pub client: Option<String>,
    tenant: String,
    scope: Option<String>,
    credential: Option<Credential>,
}

impl TokenRequest {
    /// Returns `None` if `request` is not a token request.
    pub fn from_request(request: &HttpRequest) -> Option<Self> {
        if [IMDS_PATH, APP_SERVICE_PATH].contains(&request.path.trim_end_matches('/')) {
            let has_identity_header = request.get_header("metadata") == Some("true")
                || request.get_header("x-identity-header").is_some();
            return Some(Self {
                client: Some(request.get_query_parameter("client_id").unwrap_or(CLIENT).into()),
                tenant: TENANT.into(),
                scope: request.get_query_parameter("resource").map(Into::into),
                credential: has_identity_header.then_some(Credential::ManagedIdentity),
            });
        }
        let tenant = parse_tenant(&request.path, "/oauth2/v2.0/token")?.into();
        let text = request.body.as_str().unwrap_or_default();
        let form: HashMap<_, _> = url::form_urlencoded::parse(text.as_bytes()).collect();
        let get_field =
            |name: &str| form.get(name).filter(|value| !value.is_empty()).map(ToString::to_string);
        let assertion = get_field("client_assertion")
            .filter(|_| get_field("client_assertion_type").as_deref() == Some(JWT_BEARER));
        let credential = get_field("client_secret")
            .map(Credential::Secret)
            .or(assertion.map(Credential::Assertion));
        Some(Self {
            client: get_field("client_id"),
            tenant,
            scope: get_field("scope").filter(|scope| scope.contains("/.default")),
            credential: credential
                .filter(|_| get_field("grant_type").as_deref() == Some("client_credentials")),
        })
    }

    /// Returns the body to log, which has the credential's type but not its value.
    pub fn to_log_body(&self) -> Value {
        let credential = self.credential.as_ref().map(|credential| match credential {
            Credential::Secret(_) => "secret",
            Credential::Assertion(_) | Credential::Certificate(_) => "assertion",
            Credential::ManagedIdentity => "managedIdentity",
        });
        json!({"tenant": self.tenant, "scope": self.scope, "credential": credential})
    }
}

#[derive(Clone, Default)]
pub struct TokenService {
    clients: HashMap<String, Credential>,
    revoked_clients: HashSet<String>,
    tokens: HashMap<String, Token>,
}

#[derive(Clone)]
struct Token {
    client: String,
    expires_at: i64,
}

impl TokenService {
    pub fn register_client(&mut self, client: &str, credential: Credential) {
        self.revoked_clients.remove(client);
        self.clients.insert(client.into(), credential);
    }

    pub fn revoke_client(&mut self, client: &str) {
        self.revoked_clients.insert(client.into());
    }

    pub fn expire_tokens(&mut self) {
        self.tokens.values_mut().for_each(|token| token.expires_at = 0);
    }

    pub fn handle_token_request(
        &mut self,
        request: &TokenRequest,
        settings: &Settings,
    ) -> HandlerResult {
        let (Some(client), Some(presented)) = (&request.client, &request.credential) else {
            return Err(build_oauth_error(
                400,
                "invalid_request",
                900_144,
                "The request lacks its grant, client or credential.",
            ));
        };
        let Some(scope) = &request.scope else {
            return Err(build_oauth_error(
                400,
                "invalid_scope",
                1_002_012,
                "The scope must be a resource and /.default.",
            ));
        };
        let registered = self.clients.get(client);
        if self.revoked_clients.contains(client)
            || (registered.is_none() && settings.registered_clients_only)
        {
            let message =
                format!("Application with identifier '{client}' was not found in the directory.");
            return Err(build_oauth_error(400, "unauthorized_client", 700_016, &message));
        }
        if let Some(expected) = registered {
            verify_credential(expected, presented, client, &request.tenant)?;
        }
        let lifetime_seconds = settings.token_seconds;
        let token = self.issue_token(
            client,
            &request.tenant,
            scope.trim_end_matches("/.default"),
            lifetime_seconds,
        );
        let body = if *presented == Credential::ManagedIdentity {
            // The managed identity endpoints encode numbers as strings.
            let expires_on =
                (Timestamp::now().as_second() + i64::from(lifetime_seconds)).to_string();
            json!({"token_type": "Bearer", "access_token": token, "expires_in": lifetime_seconds.to_string(),
                "expires_on": expires_on, "resource": scope, "client_id": client})
        } else {
            json!({"token_type": "Bearer", "access_token": token, "expires_in": lifetime_seconds, "ext_expires_in": lifetime_seconds})
        };
        Ok(HttpResponse::new(200, body))
    }

    pub fn issue_token(
        &mut self,
        client: &str,
        tenant: &str,
        audience: &str,
        lifetime_seconds: u32,
    ) -> String {
        let now = Timestamp::now().as_second();
        if self.tokens.len() >= TOKEN_PRUNE_THRESHOLD {
            self.tokens.retain(|_, token| token.expires_at > now);
        }
        let expires_at = now + i64::from(lifetime_seconds);
        let object_id = Uuid::new_v5(&Uuid::NAMESPACE_OID, client.as_bytes()).to_string();
        let claims = json!({"aud": audience, "appid": client, "oid": object_id, "tid": tenant, "exp": expires_at});
        let parts = [
            json!({"typ": "JWT", "alg": "none"}).to_string(),
            claims.to_string(),
            Uuid::new_v4().to_string(),
        ];
        let token = parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
        self.tokens.insert(token.clone(), Token { client: client.into(), expires_at });
        token
    }

    /// Returns the client id that the request's bearer token was issued to, even if it has expired.
    pub fn get_client_id(&self, request: &HttpRequest) -> Option<String> {
        self.find_bearer_token(request).map(|token| token.client.clone())
    }

    pub fn authenticate(&self, request: &HttpRequest) -> Result<(), HttpResponse> {
        let (code, message) = match self.find_bearer_token(request) {
            Some(token) if token.expires_at > Timestamp::now().as_second() => return Ok(()),
            Some(_) => ("ExpiredAuthenticationToken", "The access token has expired."),
            None if request.get_header("authorization").is_some() => {
                ("InvalidAuthenticationToken", "The token is invalid.")
            }
            None => ("AuthenticationFailed", "The 'Authorization' header is missing."),
        };
        let challenge = format!(
            r#"Bearer authorization_uri="{}/{TENANT}", error="invalid_token""#,
            request.origin
        );
        Err(HttpResponse::error(401, code, message).with_header("www-authenticate", challenge))
    }

    fn find_bearer_token(&self, request: &HttpRequest) -> Option<&Token> {
        self.tokens.get(request.get_header("authorization")?.strip_prefix("Bearer ")?)
    }
}

/// Checks the credential that `client` presented against the one it was registered with.
fn verify_credential(
    expected: &Credential,
    presented: &Credential,
    client: &str,
    tenant: &str,
) -> Result<(), HttpResponse> {
    let invalid_client =
        |code, message: &str| build_oauth_error(401, "invalid_client", code, message);
    match (expected, presented) {
        _ if expected == presented => Ok(()),
        (Credential::Certificate(pem), Credential::Assertion(jwt)) => {
            certificate::verify_assertion(jwt, pem, client, tenant)
                .map_err(|message| invalid_client(700_027, message))
        }
        (_, Credential::Secret(_)) => {
            Err(invalid_client(7_000_215, "Invalid client secret provided."))
        }
        _ => Err(invalid_client(700_027, "The client's assertion is not valid.")),
    }
}

/// Returns the OpenID discovery document, or `None` if `request` is for another path.
pub fn get_discovery_document(request: &HttpRequest) -> Option<HttpResponse> {
    let base = format!(
        "{}/{}",
        request.origin,
        parse_tenant(&request.raw_path, "/v2.0/.well-known/openid-configuration")?
    );
    let document = json!({
        "issuer": format!("{base}/v2.0"),
        "token_endpoint": format!("{base}/oauth2/v2.0/token"),
        "authorization_endpoint": format!("{base}/oauth2/v2.0/authorize"),
    });
    Some(HttpResponse::new(200, document))
}

fn parse_tenant<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    Some(path.strip_suffix(suffix)?.trim_matches('/')).filter(|tenant| !tenant.contains('/'))
}

fn build_oauth_error(status: u16, error: &str, code: u32, message: &str) -> HttpResponse {
    // Entra's descriptions contain CRLF, which break JSON parsers that borrow
    // unescaped strings.
    let description = format!("AADSTS{code}: {message}\r\nTrace ID: {}", Uuid::new_v4());
    HttpResponse::new(
        status,
        json!({"error": error, "error_description": description, "error_codes": [code]}),
    )
}
