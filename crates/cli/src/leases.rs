//! Which controllers are running, according to their Leases.

use std::collections::BTreeSet;

use anyhow::Context;
use armature_api::names::format_lease_name;
use armature_k8s_client::{ApiKind, KubeClient};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};

/// Allows for a clock that differs from the holder's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(15);

/// The name and namespace of each Lease in the cluster that is being renewed.
pub struct ActiveLeases(BTreeSet<(String, String)>);

impl ActiveLeases {
    pub async fn read(client: &KubeClient) -> anyhow::Result<Self> {
        let leases = client.list::<Lease>(&ApiKind::from_resource::<Lease>(), "", "").await;
        let now = Timestamp::now();
        let active = leases.context("cannot list leases")?.into_iter().filter_map(|lease| {
            lease.spec.filter(|spec| is_active(spec, now))?;
            lease.metadata.name.zip(lease.metadata.namespace)
        });
        Ok(Self(active.collect()))
    }

    /// Returns the namespaces that have an active Lease named `lease_name`.
    pub fn list_namespaces(&self, lease_name: &str) -> Vec<&str> {
        let leases = self.0.iter().filter(|(name, _)| name == lease_name);
        leases.map(|(_, namespace)| namespace.as_str()).collect()
    }

    /// Returns the namespaces in which Armature's `component` is running.
    pub fn list_component_namespaces(&self, component: &str) -> Vec<&str> {
        self.list_namespaces(&format_lease_name(component))
    }
}

fn is_active(spec: &LeaseSpec, now: Timestamp) -> bool {
    let duration = SignedDuration::from_secs(spec.lease_duration_seconds.unwrap_or(0).into());
    spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty())
        && spec.renew_time.as_ref().is_some_and(|renewed| {
            now.as_second() - renewed.0.as_second() < (duration + CLOCK_SKEW).as_secs()
        })
}
