//! kubectl's flags, and the connection to the cluster that they select.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use armature_api::names::GROUP;
use armature_k8s_client::{ApiKind, ClientOptions, KubeClient};
use kube::config::{KubeConfigOptions, Kubeconfig};

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

pub struct Cluster {
    pub client: KubeClient,
    /// The API server's address, to tell the user which cluster this is.
    pub server: String,
}

/// Runs a command's asynchronous part on this thread.
pub fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future)
}

impl ClusterArgs {
    /// Reads the kubeconfig, and sends no request. Without one, a pod uses its ServiceAccount.
    pub async fn connect(&self) -> anyhow::Result<Cluster> {
        // Only the first line is shown: the causes repeat it, and the last may quote the file.
        let config = self.load_config().await.map_err(|error| {
            anyhow!(
                "cannot find a cluster: {}",
                error.to_string().lines().next().unwrap_or_default()
            )
        })?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        Ok(Cluster { client: KubeClient::from_config(config, ClientOptions::CLI)?, server })
    }

    async fn load_config(&self) -> anyhow::Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (None, None) => kube::Config::infer().await?,
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
            (Some(path), _) => {
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
        })
    }
}

impl Cluster {
    /// Returns the installed Azure and `armature.dev` kinds. Discovery needs no RBAC permission.
    pub async fn discover_kinds(&self) -> anyhow::Result<Vec<ApiKind>> {
        let is_included = |group: &str, kind: &str| {
            group == GROUP || armature_catalog::is_azure_kind(group, kind)
        };
        self.client
            .discover_kinds(is_included)
            .await
            .with_context(|| format!("cannot reach {}", self.server))
    }
}
