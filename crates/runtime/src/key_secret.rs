//! Restores the Secret with the fingerprint key, which is lost only if no replica has it in memory.

use std::pin::pin;
use std::time::Duration;

use armature_k8s_client::{ApiKind, ClientError, KubeClient};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::watch_object;
use serde::de::IgnoredAny;
use tracing::{debug, warn};

const RETRY_DELAY: Duration = Duration::from_secs(10);

/// Creates `secret` in `namespace` whenever it is missing. It never returns.
pub(crate) async fn restore_key_secret(client: KubeClient, namespace: String, secret: Secret) {
    let name = secret.metadata.name.clone().unwrap_or_default();
    let api = Api::<Secret>::namespaced(client.raw().clone(), &namespace);
    let mut states = pin!(watch_object(api, &name).default_backoff());
    while let Some(state) = states.next().await {
        match state {
            Ok(Some(_)) => {}
            Ok(None) => create_secret(&client, &namespace, &name, &secret).await,
            Err(error) => debug!(%error, "the watch of the Secret {name} failed"),
        }
    }
}

async fn create_secret(client: &KubeClient, namespace: &str, name: &str, secret: &Secret) {
    loop {
        match client.create::<IgnoredAny>(ApiKind::secrets(), namespace, secret).await {
            Ok(_) => {
                return warn!("the Secret {name} was deleted, and has been restored from memory");
            }
            Err(ClientError::Conflict) => return,
            Err(error) => warn!(%error, "cannot restore the Secret {name}"),
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
