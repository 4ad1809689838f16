//! Whether an undo may restore a source's old data.

use std::collections::BTreeSet;

use armature_api::{ManagedFields, Object, OwnerReference, Problem, Reason};
use serde::Deserialize;

use crate::history::{self, PastTemplate};
use crate::workload::{list_credential_secrets, list_referenced_sources};
use crate::{Source, SourceId, UndoRequest, Workload, WorkloadKind};

/// Why a source keeps its current data after an undo.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UndoRejection {
    /// The current data has never been rolled out, so restoring would lose an edit.
    #[error("it has an edit that has not been rolled out yet, and will be now")]
    NotRolledOut,
    /// The named field manager applied the old stamp from a manifest, which is not an undo.
    #[error("the old stamp was applied by {0}; take the stamp out of the manifest")]
    FromManifest(String),
    /// The exporter owns the data.
    #[error("Armature exports it from Azure")]
    Export,
    /// The named controller owns the data.
    #[error("it belongs to {0}")]
    Controlled(String),
    /// The source is immutable.
    #[error("it is immutable")]
    Immutable,
    /// The named workload or pod also reads the source.
    #[error("{0} uses it too; edit it yourself to change it for all")]
    Shared(String),
    /// The workload follows the source only by name.
    #[error("its pods do not mount it, so who else reads it is unknown; edit it yourself")]
    NotMounted,
    /// The old data is not in the history.
    #[error("no revision holds that data")]
    NoRevision,
    /// The current data could not be added to the history.
    #[error("its present data cannot be kept in a revision")]
    NoBackup,
    /// The API server rejected the write.
    #[error("the API server refused the write; check quotas, policies and the syncer's rights")]
    Rejected,
}

impl UndoRejection {
    /// Returns the event that tells the user.
    pub fn to_warning(&self, request: &UndoRequest) -> Problem {
        let UndoRequest { source, target_version, .. } = request;
        let message =
            format!("{source} keeps its data and does not go back to {target_version}: {self}");
        Problem::warning(Reason::ConfigNotRestored, message)
    }
}

/// A workload or a pod, reduced to the sources that it reads or follows.
#[derive(Debug, Deserialize)]
#[serde(from = "Object")]
pub struct Consumer {
    name: String,
    uid: String,
    owners: Vec<OwnerReference>,
    reads: BTreeSet<SourceId>,
}

impl From<Object> for Consumer {
    fn from(object: Object) -> Self {
        let has_ended = matches!(object.status["phase"].as_str(), Some("Succeeded" | "Failed"));
        let as_workloads = WorkloadKind::ALL.map(|kind| Workload::new(kind, &object));
        let pod_specs =
            as_workloads.iter().map(|workload| &workload.template["spec"]).chain([&object.spec]);
        let reads = pod_specs.flat_map(|pod| {
            list_referenced_sources(pod).into_iter().chain(list_credential_secrets(pod))
        });
        let follows =
            as_workloads.iter().flat_map(|workload| workload.record.sources.keys().cloned());
        Self {
            reads: reads.chain(follows).filter(|_| !has_ended).collect(),
            name: object.metadata.name,
            uid: object.metadata.uid,
            owners: object.metadata.owner_references,
        }
    }
}

/// The workload's namespace, read after the undo.
#[derive(Debug, Default)]
pub struct UndoContext {
    /// The workload's own `metadata.managedFields`.
    pub managed_fields: ManagedFields,
    /// Every workload and pod, with the name of its kind.
    pub consumers: Vec<(String, Consumer)>,
    /// Every ReplicaSet and ControllerRevision.
    pub past_templates: Vec<PastTemplate>,
}

/// Rejects a source that is immutable, or whose data a controller owns.
pub fn check_rewritable(source: &Source) -> Result<(), UndoRejection> {
    match source {
        Source { is_export: true, .. } => Err(UndoRejection::Export),
        Source { controller: Some(owner), .. } => Err(UndoRejection::Controlled(owner.clone())),
        Source { is_immutable: true, .. } => Err(UndoRejection::Immutable),
        _ => Ok(()),
    }
}

/// Makes the checks that need no read of the revisions.
pub fn check_undo(
    workload: &Workload,
    request: &UndoRequest,
    source: &Source,
    context: &UndoContext,
) -> Result<(), UndoRejection> {
    let has_owner_in = |owners: &[OwnerReference], uids: &BTreeSet<&str>| {
        owners.iter().any(|owner| uids.contains(owner.uid.as_str()))
    };
    let mut related_uids = BTreeSet::from([workload.object.metadata.uid.as_str()]);
    let past = context.past_templates.iter().map(|past| &past.0);
    let own_past: Vec<_> =
        past.filter(|past| has_owner_in(&past.metadata.owner_references, &related_uids)).collect();
    related_uids.extend(own_past.iter().map(|past| past.metadata.uid.as_str()));

    let rolled_out =
        history::collect_versions(&request.source, own_past.into_iter().chain([workload.object]));
    if !rolled_out.iter().any(|version| source.is_current_version(version) == Some(true)) {
        return Err(UndoRejection::NotRolledOut);
    }
    if let Some(tool) =
        find_manifest_applier(&context.managed_fields, &request.source.format_stamp_key())
    {
        return Err(UndoRejection::FromManifest(tool.to_owned()));
    }
    check_rewritable(source)?;
    if !workload.list_referenced_sources().contains(&request.source) {
        return Err(UndoRejection::NotMounted);
    }
    let other_consumer = context.consumers.iter().find(|(_, other)| {
        other.reads.contains(&request.source)
            && !related_uids.contains(other.uid.as_str())
            && !has_owner_in(&other.owners, &related_uids)
    });
    other_consumer.map_or(Ok(()), |(kind, other)| {
        Err(UndoRejection::Shared(format!("{kind} {}", other.name)))
    })
}

/// Returns the field manager that set the stamp, if it did so by applying a manifest.
fn find_manifest_applier<'a>(
    managed_fields: &'a ManagedFields,
    stamp_key: &str,
) -> Option<&'a str> {
    let path = ["spec", "template", "metadata", "annotations", stamp_key];
    let entry =
        managed_fields.iter().find(|entry| entry.is_manifest_applier() && entry.owns_field(&path));
    entry.map(|entry| entry.manager.as_str())
}

#[cfg(test)]
mod tests {
    use armature_api::ConfigKind;
    use serde_json::{Value, json};

    use super::*;

    const NEW: &str = "2222222222222222";

    fn build_object(uid: &str, owner: &str, spec: Value) -> Object {
        let metadata = json!({"name": uid, "uid": uid, "ownerReferences": [{"uid": owner}]});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    fn check_with(
        change: impl FnOnce(&mut Source, &mut UndoContext, Value),
    ) -> Result<(), UndoRejection> {
        let pod = json!({"volumes": [{"configMap": {"name": "a"}}]});
        let spec = json!({"template": {"metadata": {"annotations": {"ccm-a": NEW}}, "spec": pod}});
        let own = build_object("own", "", json!({"template": {"spec": pod}}));
        let mut context = UndoContext {
            consumers: vec![
                ("Deployment".into(), own.clone().into()),
                ("Pod".into(), build_object("pod", "set", pod.clone()).into()),
            ],
            past_templates: vec![PastTemplate(build_object("set", "own", spec))],
            managed_fields: build_managed_fields("kubectl", "Update"),
        };
        let mut source = Source { version: NEW.into(), ..Source::default() };
        change(&mut source, &mut context, pod);
        let id = SourceId::new(ConfigKind::ConfigMap, "a").unwrap();
        let request = UndoRequest { source: id, target_version: "old".into(), is_recorded: false };
        check_undo(&Workload::new(WorkloadKind::Deployment, &own), &request, &source, &context)
    }

    fn build_managed_fields(manager: &str, operation: &str) -> ManagedFields {
        let fields =
            json!({"f:spec": {"f:template": {"f:metadata": {"f:annotations": {"f:ccm-a": {}}}}}});
        let entry = json!({"manager": manager, "operation": operation, "fieldsV1": fields});
        ManagedFields::from_metadata(&json!({"managedFields": [entry]}))
    }

    #[test]
    fn only_an_unshared_and_unmanaged_source_is_restored() {
        assert_eq!(check_with(|_, _, _| ()), Ok(()));
        assert_eq!(check_with(|source, _, _| source.is_export = true), Err(UndoRejection::Export));
        assert_eq!(
            check_with(|source, _, _| source.is_immutable = true),
            Err(UndoRejection::Immutable)
        );
        assert_eq!(
            check_with(|source, _, _| source.controller = Some("Certificate tls".into())),
            Err(UndoRejection::Controlled("Certificate tls".into()))
        );
        assert_eq!(
            check_with(|_, context, pod| context
                .consumers
                .push(("Pod".into(), build_object("bare", "", pod).into()))),
            Err(UndoRejection::Shared("Pod bare".into()))
        );
        let cron_job = |pod| {
            let spec = WorkloadKind::CronJob.build_spec(json!({"spec": pod}));
            ("CronJob".to_owned(), build_object("nightly", "", spec).into())
        };
        assert_eq!(
            check_with(|_, context, pod| context.consumers.push(cron_job(pod))),
            Err(UndoRejection::Shared("CronJob nightly".into()))
        );
    }

    #[test]
    fn every_use_of_a_secret_makes_a_consumer() {
        let record = r#"{"sources":{"Secret/a":{"version":"1"}}}"#;
        let env_from = json!([{"envFrom": [{"secretRef": {"name": "a"}}]}]);
        for consumer in [
            json!({"metadata": {"annotations": {"armature.dev/config-record": record}}}),
            json!({"metadata": {}, "spec": {"template": {"spec": {"imagePullSecrets": [{"name": "a"}]}}}}),
            json!({"metadata": {}, "spec": {"volumes": [{"azureFile": {"secretName": "a"}}]}}),
            json!({"metadata": {}, "spec": {"volumes": [{"csi": {"nodePublishSecretRef": {"name": "a"}}}]}}),
            json!({"metadata": {}, "spec": {"volumes": [{"iscsi": {"secretRef": {"name": "a"}}}]}}),
            json!({"metadata": {}, "spec": {"ephemeralContainers": env_from}}),
        ] {
            let reads = Consumer::deserialize(&consumer).unwrap().reads;
            assert_eq!(
                reads,
                SourceId::new(ConfigKind::Secret, "a").into_iter().collect(),
                "{consumer}"
            );
        }
    }

    #[test]
    fn a_later_edit_is_never_overwritten() {
        let edited = check_with(|source, _, _| source.version = "3333333333333333".into());
        assert_eq!(edited, Err(UndoRejection::NotRolledOut));
    }

    #[test]
    fn a_stamp_in_a_manifest_is_not_an_undo() {
        for (manager, operation) in [("flux", "Apply"), ("kubectl-client-side-apply", "Update")] {
            let applied = check_with(|_, context, _| {
                context.managed_fields = build_managed_fields(manager, operation)
            });
            assert_eq!(applied, Err(UndoRejection::FromManifest(manager.into())));
        }
    }
}
