//! Sends one HTTP request, without retries or redirects, and limits the size of the response.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use armature_api::Reason;
use azure_core::error::ErrorKind;
use azure_core::http::headers::USER_AGENT;
use azure_core::http::policies::{Policy, PolicyResult};
use azure_core::http::{
    ClientOptions, Context, HttpClient, Pipeline, PipelineStreamOptions, Request, RetryOptions,
};
use futures::TryStreamExt;

use crate::response::Response;
use crate::settings::get_non_blank;
use crate::{ArmError, AzureSettings, InvalidSetting};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// ARM waits 60 seconds for a resource provider, and then returns its own timeout response.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);
pub(crate) const MAX_RESPONSE_BYTES: usize = 20 << 20;

/// The connection pools of a process.
pub(crate) struct Transports {
    /// For Entra and ARM. It honours `HTTPS_PROXY`.
    pub internet: Transport,
    /// For the node's managed identity endpoint, whose traffic must not go through a proxy.
    pub node: Transport,
}

impl Transports {
    pub fn new(settings: &AzureSettings) -> Result<Self, InvalidSetting> {
        let suffix = get_non_blank(&settings.azure_user_agent_suffix).unwrap_or_default();
        if !suffix.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            return Err(InvalidSetting::new("AZURE_USER_AGENT_SUFFIX", "must be printable ASCII"));
        }
        let user_agent = format!("armature/{} {suffix}", env!("CARGO_PKG_VERSION"));
        let to_tls_error =
            |error: &dyn Error| InvalidSetting::new("TLS", format!("failed: {error}"));
        let crypto_provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls_config = rustls::ClientConfig::builder_with_provider(crypto_provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| to_tls_error(&error))?
            .with_root_certificates(load_root_certificates(get_non_blank(&settings.ssl_cert_file))?)
            .with_no_client_auth();
        // HTTP/1.1 spreads requests over several connections, and so over ARM's front ends.
        let create_builder = || {
            reqwest::Client::builder()
                .tls_backend_preconfigured(tls_config.clone())
                .http1_only()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
        };
        let build_transport = |builder: reqwest::ClientBuilder| {
            let http_client = builder.build().map_err(|error| to_tls_error(&error))?;
            Ok(Transport::new(Arc::new(http_client), user_agent.trim_end()))
        };
        Ok(Self {
            internet: build_transport(create_builder())?,
            node: build_transport(create_builder().no_proxy())?,
        })
    }
}

/// Loads the CA certificates from `ca_file`, or from the system's trust store if it is `None`.
fn load_root_certificates(ca_file: Option<&str>) -> Result<rustls::RootCertStore, InvalidSetting> {
    let loaded = match ca_file {
        Some(path) => rustls_native_certs::load_certs_from_paths(Some(Path::new(path)), None),
        None => rustls_native_certs::load_native_certs(),
    };
    let mut store = rustls::RootCertStore::empty();
    let (added_count, _) = store.add_parsable_certificates(loaded.certs);
    if added_count == 0 {
        return Err(InvalidSetting::new("SSL_CERT_FILE", "must name a PEM file of CAs to trust"));
    }
    Ok(store)
}

pub(crate) struct Transport {
    pipeline: Pipeline,
}

impl Transport {
    pub fn new(http_client: Arc<dyn HttpClient>, user_agent: &str) -> Self {
        let options = ClientOptions {
            // A retry here would bypass the rate limiter and the fence. The caller retries.
            retry: RetryOptions::none(),
            transport: Some(azure_core::http::Transport::new(http_client)),
            ..Default::default()
        };
        let user_agent = Arc::new(UserAgentPolicy(user_agent.to_owned()));
        Self { pipeline: Pipeline::new(None, None, options, Vec::new(), vec![user_agent], None) }
    }

    /// Sends `request` and buffers the response. An HTTP error status is not an `Err`.
    pub async fn send_request(&self, request: &mut Request) -> Result<Response, ArmError> {
        let host = request.url().authority().to_owned();
        let to_arm_error = |error| map_transport_error(&host, &error);
        let round_trip = async {
            let options = PipelineStreamOptions { skip_checks: true, ..Default::default() };
            let response = self.pipeline.stream(&Context::new(), request, Some(options)).await;
            let (status, headers, mut chunks) = response.map_err(to_arm_error)?.deconstruct();
            let mut body = Vec::new();
            while let Some(chunk) = chunks.try_next().await.map_err(to_arm_error)? {
                if body.len() + chunk.len() > MAX_RESPONSE_BYTES {
                    let detail = format!("is larger than {} MiB", MAX_RESPONSE_BYTES >> 20);
                    return Err(ArmError::new_invalid_response(detail));
                }
                body.extend_from_slice(&chunk);
            }
            Ok(Response { status: status.into(), headers, body })
        };
        tokio::time::timeout(REQUEST_TIMEOUT, round_trip).await.unwrap_or_else(|_| {
            let message = format!("{host} did not answer within {REQUEST_TIMEOUT:?}");
            Err(ArmError::new_no_response(message))
        })
    }
}

/// Replaces azure_core's User-Agent header, which limits the application id to 24 characters.
#[derive(Debug)]
struct UserAgentPolicy(String);

#[async_trait::async_trait]
impl Policy for UserAgentPolicy {
    async fn send(
        &self,
        context: &Context,
        request: &mut Request,
        next: &[Arc<dyn Policy>],
    ) -> PolicyResult {
        request.insert_header(USER_AGENT, self.0.clone());
        // `next` is never empty, because a pipeline always ends with its transport policy.
        next[0].send(context, request, &next[1..]).await
    }
}

/// Reports only the root cause of `error`: its wrappers quote the URL, which may have a signature.
fn map_transport_error(host: &str, error: &azure_core::Error) -> ArmError {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    match error.kind() {
        ErrorKind::Connection => ArmError::new_not_sent(
            Reason::AzureUnreachable,
            format!(
                "cannot connect to {host}: {cause}; check the network, HTTPS_PROXY and, for a \
                 private CA, SSL_CERT_FILE"
            ),
        ),
        _ => ArmError::new_no_response(format!("the request to {host} was interrupted: {cause}")),
    }
}
