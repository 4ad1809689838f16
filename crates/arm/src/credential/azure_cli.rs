//! Authenticates as the user of `az login`. The `az` program stores and renews the session.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use armature_api::text::truncate_with_ellipsis;
use armature_api::{Problem, Reason};
use serde_json::Value;

use super::access_token::AccessToken;
use super::identity::{AuthMethod, Credential, Principal};
use super::keys::{SUBSCRIPTION_ID, parse_id};
use super::pod::PodEnvironment;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_STDERR_BYTES: usize = 500;
/// The least remaining lifetime of a token from `az`. It is assumed for versions before 2.54, which
/// give the expiry only in local time.
const MIN_TOKEN_LIFETIME: Duration = Duration::from_secs(300);

impl Credential {
    /// If `subscription` is `None`, uses the one that `az account set` selected.
    pub async fn from_azure_cli(
        subscription: Option<&str>,
        pod: &PodEnvironment,
    ) -> Result<Self, Problem> {
        let to_problem = |message| Problem::warning(Reason::CredentialNotFound, message);
        let subscription = match subscription {
            Some(subscription) => subscription.to_owned(),
            None => {
                let account = run_azure_cli(&["account", "show"]).await.map_err(to_problem)?;
                account["id"].as_str().unwrap_or_default().to_owned()
            }
        };
        Ok(Self {
            subscription: parse_id(SUBSCRIPTION_ID, &subscription).map_err(to_problem)?,
            principal: Arc::new(Principal {
                cloud: pod.cloud.clone(),
                tenant: String::new(),
                client_id: String::new(),
            }),
            additional_tenants: Vec::new(),
            auth_method: AuthMethod::AzureCli,
        })
    }
}

pub(super) async fn fetch_azure_cli_token(credential: &Credential) -> Result<AccessToken, String> {
    let resource = format!("--resource={}", credential.principal.cloud.audience);
    let subscription = format!("--subscription={}", credential.subscription);
    let output = run_azure_cli(&["account", "get-access-token", &resource, &subscription]).await?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let expires_on = output["expires_on"].as_u64().map(Duration::from_secs);
    let lifetime = expires_on.map_or(MIN_TOKEN_LIFETIME, |expiry| expiry.saturating_sub(now));
    AccessToken::new(output["accessToken"].as_str().unwrap_or_default(), lifetime)
        .ok_or_else(|| "`az` gave no token".to_owned())
}

/// Runs `az` and parses its standard output. No error quotes that output, which may contain a token.
async fn run_azure_cli(arguments: &[&str]) -> Result<Value, String> {
    let mut command = tokio::process::Command::new("az");
    command.args(arguments).arg("--output=json").stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(COMMAND_TIMEOUT, command.output())
        .await
        .map_err(|_| format!("`az` did not answer within {COMMAND_TIMEOUT:?}"))?
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => "`az` is not installed".to_owned(),
            _ => format!("cannot run `az`: {error}"),
        })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let stderr = truncate_with_ellipsis(stderr.trim(), MAX_STDERR_BYTES);
        return Err(format!("`az` failed: {stderr}"));
    }
    serde_json::from_slice(&output.stdout).map_err(|_| "`az` did not answer in JSON".to_owned())
}
