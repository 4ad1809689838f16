//! ASO's installation: whether it is running, its default policy, and its admission webhooks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use armature_k8s_client::{ApiKind, KubeClient};
use armature_migration::crd;
use armature_migration::json::{get_items, get_str};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Container, Pod, Secret};
use kube::ResourceExt;
use serde_json::Value;

use crate::leases::ActiveLeases;

const LEASE_NAME: &str = "controllers-leader-election-azinfra-generated";
const DEFAULT_POLICY_VARIABLE: &str = "DEFAULT_RECONCILE_POLICY";

/// ASO's Deployments, in any namespace and however it was installed.
pub struct AsoDeployments(Vec<Deployment>);

impl AsoDeployments {
    pub async fn find(client: &KubeClient) -> anyhow::Result<Self> {
        let deployments = client.list(&ApiKind::from_resource::<Deployment>(), "", "").await;
        let mut deployments: Vec<Deployment> = deployments.context("cannot list deployments")?;
        deployments.retain(|deployment| {
            let mut images =
                get_containers(deployment).iter().filter_map(|container| container.image.as_ref());
            deployment.name_any().starts_with("azureserviceoperator-controller")
                || images.any(|image| image.contains("azureserviceoperator"))
        });
        Ok(Self(deployments))
    }

    /// Returns a message for each indication that ASO is running, with the way to stop it.
    pub async fn list_running_blockers(
        &self,
        client: &KubeClient,
        leases: &ActiveLeases,
    ) -> anyhow::Result<Vec<String>> {
        let mut blockers = Vec::new();
        for deployment in &self.0 {
            let (name, namespace) =
                (deployment.name_any(), deployment.namespace().unwrap_or_default());
            let Some(spec) = deployment.spec.as_ref().filter(|spec| spec.replicas == Some(0))
            else {
                blockers.push(format!(
                    "ASO is running; stop it with `kubectl scale deployment {name} -n {namespace} --replicas 0`"
                ));
                continue;
            };
            // A Deployment does not count a pod that is still shutting down.
            let labels = spec.selector.match_labels.iter().flatten();
            let selector =
                Vec::from_iter(labels.map(|(key, value)| format!("{key}={value}"))).join(",");
            let pods =
                client.list::<Pod>(&ApiKind::from_resource::<Pod>(), &namespace, &selector).await;
            for pod in pods.context("cannot list pods")? {
                let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
                let pod_name = pod.name_any();
                if pod_name.starts_with(&name) && !matches!(phase, Some("Succeeded" | "Failed")) {
                    blockers
                        .push(format!("ASO's pod {namespace}/{pod_name} has yet to stop; wait"));
                }
            }
        }
        blockers.extend(leases.list_namespaces(LEASE_NAME).iter().map(|namespace| {
            format!(
                "ASO is renewing its Lease in {namespace}; stop it, and wait for that to expire"
            )
        }));
        Ok(blockers)
    }

    /// Returns the default policy of each ASO installation, by its namespace.
    pub async fn read_default_policies(
        &self,
        client: &KubeClient,
    ) -> anyhow::Result<BTreeMap<String, String>> {
        let mut policies = BTreeMap::new();
        for deployment in &self.0 {
            let namespace = deployment.namespace().unwrap_or_default();
            let policy = policies.entry(namespace.clone()).or_insert("manage".to_owned());
            for container in get_containers(deployment) {
                let value =
                    read_variable(client, &namespace, container, DEFAULT_POLICY_VARIABLE).await?;
                if let Some(value) = value.filter(|value| !value.is_empty()) {
                    *policy = value;
                }
            }
        }
        Ok(policies)
    }
}

fn get_containers(deployment: &Deployment) -> &[Container] {
    let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
    pod.map_or(&[], |pod| &pod.containers)
}

/// Returns the value that `container` gets for the environment variable `name`. The last source wins.
async fn read_variable(
    client: &KubeClient,
    namespace: &str,
    container: &Container,
    name: &str,
) -> anyhow::Result<Option<String>> {
    let read_secret = async |secret_name: &str, key: &str| {
        let secret = client.get::<Secret>(&ApiKind::secrets().key(namespace, secret_name)).await;
        let secret = secret.with_context(|| format!("cannot read Secret {secret_name}"))?;
        anyhow::Ok(secret.and_then(|secret| String::from_utf8(secret.data?.remove(key)?.0).ok()))
    };
    let read_config_map = async |map_name: &str, key: &str| {
        let map = client.get::<ConfigMap>(&ApiKind::config_maps().key(namespace, map_name)).await;
        let map = map.with_context(|| format!("cannot read ConfigMap {map_name}"))?;
        anyhow::Ok(map.and_then(|map| map.data?.remove(key)))
    };
    let mut values = Vec::new();
    for source in container.env_from.iter().flatten() {
        if let Some(config_map) = &source.config_map_ref {
            values.extend(read_config_map(&config_map.name, name).await?);
        }
        if let Some(secret) = &source.secret_ref {
            values.extend(read_secret(&secret.name, name).await?);
        }
    }
    for variable in container.env.iter().flatten().filter(|variable| variable.name == name) {
        let source = variable.value_from.as_ref();
        if let Some(selector) = source.and_then(|source| source.config_map_key_ref.as_ref()) {
            values.extend(read_config_map(&selector.name, &selector.key).await?);
        }
        if let Some(selector) = source.and_then(|source| source.secret_key_ref.as_ref()) {
            values.extend(read_secret(&selector.name, &selector.key).await?);
        }
        values.extend(variable.value.clone());
    }
    Ok(values.pop())
}

/// The admission webhook configurations that call only `services`, by kind and name.
pub async fn list_webhook_configurations(
    client: &KubeClient,
    services: &BTreeSet<(&str, &str)>,
) -> anyhow::Result<BTreeMap<String, Value>> {
    let mut configurations = BTreeMap::new();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let (api_version, plural) = ("admissionregistration.k8s.io/v1", kind.to_lowercase() + "s");
        let list = client
            .list::<Value>(&ApiKind::from_api_version(api_version, kind, &plural), "", "")
            .await;
        for mut configuration in list.with_context(|| format!("cannot list {plural}"))? {
            let hooks = get_items(&configuration["webhooks"]);
            let calls_aso =
                |hook| crd::get_service(hook).is_some_and(|service| services.contains(&service));
            if !hooks.is_empty() && hooks.iter().all(calls_aso) {
                let name = format!("{kind}/{}", get_str(&configuration["metadata"]["name"]));
                // A list leaves these out of its items.
                let type_meta = serde_json::json!({"apiVersion": api_version, "kind": kind});
                json_patch::merge(&mut configuration, &type_meta);
                configurations.insert(name, configuration);
            }
        }
    }
    Ok(configurations)
}
