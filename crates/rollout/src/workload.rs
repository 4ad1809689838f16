//! The kinds that run pods, and the sources that their pods read.

use std::collections::BTreeSet;

use armature_api::{ConfigKind, Object};
use serde_json::{Value, json};

use crate::SourceId;
use crate::record::{RECORD_KEY, Record};

/// A kind with a pod template that the syncer can roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkloadKind {
    /// `apps/v1` Deployment.
    Deployment,
    /// `apps/v1` StatefulSet.
    StatefulSet,
    /// `apps/v1` DaemonSet.
    DaemonSet,
    /// `batch/v1` CronJob. A new template affects only its next jobs.
    CronJob,
}

impl WorkloadKind {
    /// Every kind.
    pub const ALL: [Self; 4] =
        [Self::Deployment, Self::StatefulSet, Self::DaemonSet, Self::CronJob];

    /// Its group, kind and plural. Each is served as `v1`.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Deployment => ("apps", "Deployment", "deployments"),
            Self::StatefulSet => ("apps", "StatefulSet", "statefulsets"),
            Self::DaemonSet => ("apps", "DaemonSet", "daemonsets"),
            Self::CronJob => ("batch", "CronJob", "cronjobs"),
        }
    }

    /// Returns `None` if `kind` is not the name of one of these.
    pub fn from_kind(kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|candidate| candidate.names().1 == kind)
    }

    /// Where the pod template is, below `spec`.
    fn template_path(self) -> &'static [&'static str] {
        match self {
            Self::CronJob => &["jobTemplate", "spec", "template"],
            _ => &["template"],
        }
    }

    /// A `spec` that holds only `template`.
    pub(crate) fn build_spec(self, template: Value) -> Value {
        self.template_path().iter().rev().fold(template, |inner, key| json!({*key: inner}))
    }
}

/// A workload, with its pod template and record.
#[derive(Debug)]
pub struct Workload<'a> {
    /// Which kind `object` is.
    pub kind: WorkloadKind,
    /// The object as read.
    pub object: &'a Object,
    pub(crate) template: &'a Value,
    pub(crate) record: Record,
}

impl<'a> Workload<'a> {
    /// Finds the template of `object`, and parses its record.
    pub fn new(kind: WorkloadKind, object: &'a Object) -> Self {
        let template = kind.template_path().iter().fold(&object.spec, |value, key| &value[key]);
        Self { kind, object, template, record: Record::from_metadata(&object.metadata) }
    }

    /// Uses `cached_record` if the [`RECORD_KEY`] annotation was removed, as by `kubectl replace`.
    /// An entry whose stamp was removed too is dropped, because the pods have restarted since.
    pub fn restore_record(&mut self, cached_record: &str) {
        let metadata = &self.object.metadata;
        if metadata.annotations.contains_key(RECORD_KEY) || metadata.labels.contains_key(RECORD_KEY)
        {
            return;
        }
        let Record { mut sources, pending_since, .. } = Record::parse(cached_record);
        sources.retain(|id, entry| {
            entry.stamp.as_deref() == self.template_annotation(&id.format_stamp_key())
        });
        self.record = Record { sources, pending_since, ..Record::default() };
    }

    /// Returns the version of `id` that the pods run, if the workload follows that source.
    pub fn get_running_version(&self, id: &SourceId) -> Option<&str> {
        self.record.sources.get(id).map(|entry| entry.version.as_str())
    }

    /// Returns every source that the template's containers read.
    pub fn list_referenced_sources(&self) -> BTreeSet<SourceId> {
        list_referenced_sources(&self.template["spec"])
    }

    pub(crate) fn template_annotation(&self, key: &str) -> Option<&'a str> {
        self.template["metadata"]["annotations"][key].as_str()
    }

    /// When the syncer last started a rollout, if the pods are still being replaced.
    pub(crate) fn get_rollout_start(&self) -> Option<jiff::Timestamp> {
        self.record.rolled_at.filter(|_| self.is_replacing_pods())
    }

    /// Whether a change to the template replaces running pods automatically.
    pub fn restarts_pods(&self) -> bool {
        let spec = &self.object.spec;
        self.kind != WorkloadKind::CronJob
            && spec["paused"] != true
            && spec["replicas"] != 0
            && spec["updateStrategy"]["type"] != "OnDelete"
    }

    /// The test that `kubectl rollout status` makes.
    fn is_replacing_pods(&self) -> bool {
        let Object { spec, status, metadata, .. } = self.object;
        let count = |key: &str| status[key].as_i64().unwrap_or(0);
        let replicas = spec["replicas"].as_i64().unwrap_or(1);
        let is_done = match self.kind {
            WorkloadKind::Deployment => {
                count("updatedReplicas") >= replicas.max(count("replicas"))
                    && count("availableReplicas") >= replicas
            }
            WorkloadKind::StatefulSet => {
                let partition = spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64();
                count("updatedReplicas") >= replicas - partition.unwrap_or(0)
                    && count("readyReplicas") >= replicas
            }
            WorkloadKind::DaemonSet => {
                count("updatedNumberScheduled").min(count("numberAvailable"))
                    >= count("desiredNumberScheduled")
            }
            WorkloadKind::CronJob => true,
        };
        self.restarts_pods() && (count("observedGeneration") < metadata.generation || !is_done)
    }
}

fn iterate_array(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The Secrets with which the kubelet pulls a pod's images and mounts its volumes.
pub(crate) fn list_credential_secrets(pod_spec: &Value) -> impl Iterator<Item = SourceId> {
    let drivers = iterate_array(&pod_spec["volumes"])
        .filter_map(Value::as_object)
        .flat_map(|volume| volume.values());
    let for_volumes = drivers.flat_map(|driver| {
        [
            &driver["secretName"],
            &driver["secretRef"]["name"],
            &driver["nodePublishSecretRef"]["name"],
        ]
    });
    let names = iterate_array(&pod_spec["imagePullSecrets"])
        .map(|pull_secret| &pull_secret["name"])
        .chain(for_volumes);
    names.filter_map(|name| SourceId::new(ConfigKind::Secret, name.as_str()?))
}

/// Every source that a pod's containers read.
pub(crate) fn list_referenced_sources(pod_spec: &Value) -> BTreeSet<SourceId> {
    let mut sources = BTreeSet::new();
    let mut add = |config_map: &Value, secret: &Value| {
        for (kind, name) in [(ConfigKind::ConfigMap, config_map), (ConfigKind::Secret, secret)] {
            sources.extend(name.as_str().and_then(|name| SourceId::new(kind, name)));
        }
    };
    for volume in iterate_array(&pod_spec["volumes"]) {
        add(&volume["configMap"]["name"], &volume["secret"]["secretName"]);
        for projection in iterate_array(&volume["projected"]["sources"]) {
            add(&projection["configMap"]["name"], &projection["secret"]["name"]);
        }
    }
    let lists = ["initContainers", "containers", "ephemeralContainers"];
    for container in lists.into_iter().flat_map(|list| iterate_array(&pod_spec[list])) {
        for source in iterate_array(&container["envFrom"]) {
            add(&source["configMapRef"]["name"], &source["secretRef"]["name"]);
        }
        for source in iterate_array(&container["env"]).map(|variable| &variable["valueFrom"]) {
            add(&source["configMapKeyRef"]["name"], &source["secretKeyRef"]["name"]);
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_read_a_source_is_found() {
        let container = |number: u8| {
            json!([{
                "envFrom": [{"configMapRef": {"name": format!("c{number}")}}, {"secretRef": {"name": format!("s{number}")}}],
                "env": [
                    {"value": "plain"},
                    {"valueFrom": {"configMapKeyRef": {"name": format!("ck{number}")}}},
                    {"valueFrom": {"secretKeyRef": {"name": format!("sk{number}")}}},
                ],
            }])
        };
        let pod = json!({
            "initContainers": container(1),
            "containers": container(2),
            "volumes": [
                {"configMap": {"name": "cv"}},
                {"secret": {"secretName": "sv"}},
                {"projected": {"sources": [{"configMap": {"name": "cp"}}, {"secret": {"name": "sp"}}]}},
            ],
        });
        for kind in WorkloadKind::ALL {
            let object =
                Object { spec: kind.build_spec(json!({"spec": pod})), ..Object::default() };
            let sources = Workload::new(kind, &object).list_referenced_sources();
            let names = |kind| {
                let of_kind = sources.iter().filter(|id| id.kind == kind);
                of_kind.map(|id| id.name.as_str()).collect::<Vec<_>>().join(" ")
            };
            assert_eq!(names(ConfigKind::ConfigMap), "c1 c2 ck1 ck2 cp cv");
            assert_eq!(names(ConfigKind::Secret), "s1 s2 sk1 sk2 sp sv");
        }
    }

    #[test]
    fn a_rollout_lasts_until_every_pod_is_new_and_available() {
        use WorkloadKind::*;
        let partition =
            json!({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}});
        for (kind, spec, status, expected) in [
            (
                Deployment,
                json!({}),
                json!({"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}),
                false,
            ),
            (
                Deployment,
                json!({}),
                json!({"replicas": 2, "updatedReplicas": 1, "availableReplicas": 1}),
                true,
            ),
            (Deployment, json!({}), json!({"replicas": 1, "updatedReplicas": 1}), true),
            (Deployment, json!({"paused": true}), json!({}), false),
            (
                StatefulSet,
                partition.clone(),
                json!({"updatedReplicas": 1, "readyReplicas": 3}),
                false,
            ),
            (StatefulSet, partition, json!({"readyReplicas": 3}), true),
            (
                DaemonSet,
                json!({}),
                json!({"desiredNumberScheduled": 2, "numberAvailable": 2}),
                true,
            ),
            (DaemonSet, json!({}), json!({"observedGeneration": -1}), true),
            (DaemonSet, json!({}), json!({}), false),
            (CronJob, json!({}), json!({"observedGeneration": -1}), false),
        ] {
            let object = Object { spec, status, ..Object::default() };
            assert_eq!(Workload::new(kind, &object).is_replacing_pods(), expected, "{object:?}");
        }
    }
}
