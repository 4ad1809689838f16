//! One CRD that is being migrated, with its objects.

use std::time::{Duration, Instant};

use anyhow::Context;
use armature_catalog::Kind;
use armature_k8s_client::{ApiKind, ClientError, KubeClient};
use armature_migration::crd::{self, MigrationPhase};
use armature_migration::json::{get_items, get_str};
use serde_json::Value;

/// How long the API server may take to serve a CRD's new version.
const NEW_VERSION_TIMEOUT: Duration = Duration::from_secs(60);
const NEW_VERSION_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct InstalledCrd {
    pub live: Value,
    /// The CRD as ASO had it.
    pub aso: Value,
    /// `None` if Armature does not have the kind.
    pub kind: Option<&'static Kind>,
    /// `None` if they are stored in several versions, which only ASO's webhook can list together.
    pub objects: Option<Vec<Value>>,
}

pub fn get_name(object: &Value) -> &str {
    get_str(&object["metadata"]["name"])
}

pub fn get_namespace(object: &Value) -> &str {
    get_str(&object["metadata"]["namespace"])
}

pub fn describe_object(object: &Value) -> String {
    format!("{} {}/{}", get_str(&object["kind"]), get_namespace(object), get_name(object))
}

impl InstalledCrd {
    pub fn to_api_kind(&self, version: &str) -> ApiKind {
        let (spec, names) = (&self.aso["spec"], &self.aso["spec"]["names"]);
        ApiKind::new(
            get_str(&spec["group"]),
            version,
            get_str(&names["kind"]),
            get_str(&names["plural"]),
        )
    }

    pub fn objects(&self) -> &[Value] {
        self.objects.as_deref().unwrap_or_default()
    }

    /// Lists the objects through the first version that works while the conversion webhook is down.
    pub async fn read_objects(&mut self, client: &KubeClient) -> anyhow::Result<()> {
        let open_version = MigrationPhase::from_crd(&self.live).map(MigrationPhase::version);
        let storage_version = crd::get_storage_version(&self.live);
        let mut versions = vec![open_version.unwrap_or(storage_version)];
        if self.live["spec"]["conversion"]["strategy"] == "Webhook" {
            let stored = get_items(&self.live["status"]["storedVersions"]).iter().map(get_str);
            versions.extend(stored.filter(|name| *name != storage_version));
        }
        let timeout = open_version.map_or(Duration::ZERO, |_| NEW_VERSION_TIMEOUT);
        self.objects = None;
        for version in versions {
            let kind = self.to_api_kind(version);
            match list_when_served(client, &kind, timeout).await {
                Err(error) if error.to_string().contains("conversion webhook") => {}
                result => {
                    self.objects =
                        Some(result.with_context(|| format!("cannot list {}", kind.plural))?);
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Lists `kind`, and retries a 404 until `timeout`. An object that is too deep to read whole is an
/// error, because writing back a truncated copy would lose data.
async fn list_when_served(
    client: &KubeClient,
    kind: &ApiKind,
    timeout: Duration,
) -> anyhow::Result<Vec<Value>> {
    let deadline = Instant::now() + timeout;
    let list = loop {
        match client.list_with_report(kind, "", "").await {
            Err(error) if ClientError::is_not_found(&error) && Instant::now() < deadline => {
                tokio::time::sleep(NEW_VERSION_POLL_INTERVAL).await;
            }
            result => break result?,
        }
    };
    if let Some(key) = list.truncated.first() {
        anyhow::bail!("{key} is nested too deeply to be migrated; flatten or delete it");
    }
    Ok(list.items)
}
