//! The reconciler's settings, which affect what it would do.

use armature_api::policy::ReconcilePolicy;
use armature_api::{FingerprintKey, names};
use armature_k8s_client::ApiKind;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{EnvVar, Secret};

use crate::cluster::ClusterReader;
use crate::error::{SnapshotError, ignore_forbidden};

/// Where the reconciler runs, and settings that take precedence over those in its Deployment.
pub struct OperatorOverrides {
    /// The namespace of the reconciler's Deployment and of its key.
    pub namespace: String,
    /// Replaces `DEFAULT_RECONCILE_POLICY`.
    pub default_reconcile_policy: Option<String>,
    /// Replaces `AZURE_TARGET_NAMESPACES`, a comma-separated list.
    pub target_namespaces: Option<String>,
    /// Replaces `ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES`, a label selector.
    pub global_credential_namespaces: Option<String>,
}

pub(crate) struct OperatorSettings {
    pub default_policy: Option<ReconcilePolicy>,
    /// Empty if all namespaces are watched.
    pub watched_namespaces: Vec<String>,
    /// The label selector for the namespaces that may use the operator's identity.
    pub global_credential_selector: Option<String>,
    /// The reconciler's key if `has_fingerprint_key`, and otherwise one that matches no record.
    pub fingerprint_key: FingerprintKey,
    /// Without the key, a secret cannot be compared with the one that was last sent.
    pub has_fingerprint_key: bool,
}

impl Default for OperatorSettings {
    fn default() -> Self {
        Self {
            default_policy: None,
            watched_namespaces: Vec::new(),
            global_credential_selector: None,
            fingerprint_key: FingerprintKey::new(&[0; FingerprintKey::LENGTH]),
            has_fingerprint_key: false,
        }
    }
}

impl OperatorSettings {
    pub(super) async fn load(
        overrides: &OperatorOverrides,
        cluster: Option<&ClusterReader>,
        notes: &mut Vec<String>,
    ) -> Result<Self, SnapshotError> {
        let mut settings = Self::default();
        let mut variables = Vec::new();
        if let Some(cluster) = cluster {
            match read_reconciler_variables(cluster, &overrides.namespace).await? {
                Some(deployed) => variables = deployed,
                None => notes.push(format!(
                    "No {} can be seen in namespace {}, so its settings are taken from this command's: \
                     see --operator-namespace.",
                    names::ARM_RECONCILER, overrides.namespace
                )),
            }
            if let Some(key) = read_fingerprint_key(cluster, &overrides.namespace).await? {
                settings.fingerprint_key = key;
                settings.has_fingerprint_key = true;
            }
        }
        let get_setting = |overridden: &Option<String>, variable_name: &str| {
            let deployed = variables.iter().find(|variable| variable.name == variable_name);
            let overridden = overridden.clone().filter(|value| !value.is_empty());
            overridden.or_else(|| deployed?.value.clone())
        };
        settings.default_policy =
            get_setting(&overrides.default_reconcile_policy, "DEFAULT_RECONCILE_POLICY")
                .map(|policy| policy.parse::<ReconcilePolicy>())
                .transpose()
                .map_err(|error| SnapshotError::InvalidDefaultPolicy(error.to_string()))?;
        let namespaces = get_setting(&overrides.target_namespaces, "AZURE_TARGET_NAMESPACES")
            .unwrap_or_default();
        settings.watched_namespaces = namespaces
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        settings.global_credential_selector = get_setting(
            &overrides.global_credential_namespaces,
            "ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES",
        );
        Ok(settings)
    }

    pub fn is_watched(&self, namespace: &str) -> bool {
        self.watched_namespaces.is_empty()
            || self.watched_namespaces.iter().any(|name| name == namespace)
    }
}

/// Returns the environment of the reconciler's container, if its Deployment can be read.
async fn read_reconciler_variables(
    cluster: &ClusterReader,
    namespace: &str,
) -> Result<Option<Vec<EnvVar>>, SnapshotError> {
    let kind = ApiKind::from_resource::<Deployment>();
    let deployments =
        ignore_forbidden(cluster.list_objects::<Deployment>(&kind, namespace, "").await)?;
    Ok(deployments.into_iter().flatten().find_map(|deployment| {
        let containers = deployment.spec?.template.spec?.containers;
        containers.into_iter().find(|container| container.name == names::ARM_RECONCILER)?.env
    }))
}

async fn read_fingerprint_key(
    cluster: &ClusterReader,
    namespace: &str,
) -> Result<Option<FingerprintKey>, SnapshotError> {
    let name = names::format_key_secret_name(names::ARM_RECONCILER);
    let result = cluster.get_object::<Secret>(ApiKind::secrets().key(namespace, &name)).await;
    let bytes = ignore_forbidden(result)?
        .flatten()
        .and_then(|secret| secret.data?.remove(names::KEY_FIELD));
    Ok(bytes.and_then(|bytes| Some(FingerprintKey::new(&bytes.0.try_into().ok()?))))
}
