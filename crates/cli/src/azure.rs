//! Reads Azure with the credential of the user who runs the command.

use std::time::Duration;

use armature_api::{ArmId, Problem, Reason};
use armature_arm::{ArmError, AzureSettings, Client, ClientFactory, Resource, Target};
use armature_arm_provider::{ArmReader, DirectReader, ReadMethod};
use async_trait::async_trait;
use backon::Retryable;
use serde_json::Value;

/// The attempts at a read that fails with a server error or gets no response.
const MAX_ATTEMPTS: u32 = 3;
const MAX_THROTTLED_ATTEMPTS: u32 = 30;
/// Without `Retry-After`, the delay grows by this much with each attempt.
const RETRY_DELAY_STEP: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

const MISSING_CREDENTIAL_HINT: &str = "run `az login`, or set AZURE_SUBSCRIPTION_ID, AZURE_TENANT_ID, \
                                       AZURE_CLIENT_ID and AZURE_CLIENT_SECRET";

pub struct Session {
    pub clients: ClientFactory,
    /// A client with the user's own credential, or how to configure one.
    pub user_client: Result<Client, Problem>,
}

impl Session {
    /// Uses the credential in `settings`, or else that of `az login`. A managed identity is used
    /// only if `settings` name it.
    pub async fn open(settings: &AzureSettings) -> anyhow::Result<Self> {
        // A credential Secret that names a pod's identity means the operator's pod, not this machine.
        let clients = ClientFactory::new(&AzureSettings {
            pod_identities: Some("none".to_owned()),
            identity_credentials_directory: None,
            ..settings.clone()
        })?;
        let subscription_id =
            settings.azure_subscription_id.as_deref().map(str::trim).filter(|id| !id.is_empty());
        let user_client = match clients.get_configured_client() {
            Some(client) => client,
            None => clients.create_azure_cli_client(subscription_id).await,
        };
        Ok(Self { user_client: user_client.map_err(describe_credential_problem), clients })
    }
}

fn describe_credential_problem(problem: Problem) -> Problem {
    if problem.reason == Reason::CredentialNotFound {
        let message =
            format!("there is no Azure credential ({problem}); {MISSING_CREDENTIAL_HINT}");
        return Problem::error(problem.reason, message);
    }
    Problem::error(problem.reason, problem.message)
}

/// Repeats each read while Azure throttles it or fails with a transient error.
pub struct RetryingReader;

#[async_trait]
impl ArmReader for RetryingReader {
    async fn get_resource(
        &self,
        client: &Client,
        id: &ArmId,
        method: ReadMethod<'_>,
    ) -> Result<Option<Resource>, ArmError> {
        retry_with_backoff(|| DirectReader.get_resource(client, id, method)).await
    }

    async fn list_resources(
        &self,
        client: &Client,
        target: Target,
        api_version: &str,
    ) -> Result<Vec<Value>, ArmError> {
        retry_with_backoff(|| DirectReader.list_resources(client, target.clone(), api_version))
            .await
    }
}

async fn retry_with_backoff<T, F: Future<Output = Result<T, ArmError>>>(
    read: impl FnMut() -> F,
) -> Result<T, ArmError> {
    let delays = (1..MAX_THROTTLED_ATTEMPTS).map(|attempt| RETRY_DELAY_STEP * attempt);
    let mut attempt_count = 0;
    read.retry(delays)
        .when(move |error| {
            attempt_count += 1;
            error.is_throttled() || !error.was_rejected() && attempt_count < MAX_ATTEMPTS
        })
        .adjust(|error, delay| Some(error.retry_after().unwrap_or(delay?).min(MAX_RETRY_DELAY)))
        .await
}
