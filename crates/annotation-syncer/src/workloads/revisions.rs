//! Creates, prunes and reads the revisions of a source.

use std::collections::BTreeMap;

use armature_api::{ConfigKind, FingerprintKey, Metadata, Problem, Reason};
use armature_k8s_client::{ApiKind, ClientError};
use armature_rollout::history::{self, PastTemplate, Revision};
use armature_rollout::{ConfigObject, SourceId};
use armature_runtime::{Error, ReconcileContext};
use k8s_openapi::api::apps::v1::{ControllerRevision, ReplicaSet};
use serde::de::IgnoredAny;
use serde_json::json;

use super::kinds::get_source_api_kind;
use crate::api_error::get_rejection_message;

pub struct RevisionHistory {
    pub key: FingerprintKey,
    pub limit: usize,
}

#[derive(Default)]
pub struct StoredRevision {
    /// See [`armature_rollout::Source::rekeyed_versions`].
    pub rekeyed_versions: BTreeMap<String, String>,
    /// Why the revision could not be created, such as a quota. That does not block the rollout.
    pub problem: Option<Problem>,
}

impl RevisionHistory {
    /// Creates a revision with the source's current data, unless one exists.
    pub async fn store_revision(
        &self,
        context: &ReconcileContext,
        id: &SourceId,
        source: &ConfigObject,
    ) -> Result<StoredRevision, Error> {
        let mut stored = StoredRevision::default();
        if self.limit == 0 {
            return Ok(stored);
        }
        let selector = history::format_label_selector(&source.metadata);
        let listed: Vec<Metadata> = (context.client())
            .list_metadata(get_source_api_kind(id.kind), context.key().namespace(), &selector)
            .await?;
        let read = |metadata| Revision::from_metadata(metadata, &source.metadata);
        let existing: Vec<_> = listed.iter().filter_map(read).collect();
        for Revision { version, .. } in
            existing.iter().filter(|revision| self.has_lost_key(id, &revision.version))
        {
            let revision = self.read_revision(context, id, source, version).await?;
            stored.rekeyed_versions.extend(
                revision.map(|body| (version.clone(), body.compute_version(id, &self.key))),
            );
        }
        let version = source.compute_version(id, &self.key);
        if existing.iter().all(|revision| revision.version != version)
            && let Err(error) = self.add_revision(context, id, source, &version, existing).await
        {
            let Some(api_message) = get_rejection_message(&error) else { return Err(error) };
            // An admission policy's answer may quote the data.
            let api_message = match id.kind {
                ConfigKind::ConfigMap => api_message,
                ConfigKind::Secret => "check the namespace's quotas and admission policies",
            };
            let message =
                format!("The history of {id} cannot be kept, so an undo may fail: {api_message}");
            stored.problem = Some(Problem::warning(Reason::RevisionNotKept, message));
        }
        Ok(stored)
    }

    /// Returns the revision of `version`, unless it is missing or its data has another version.
    pub async fn read_revision(
        &self,
        context: &ReconcileContext,
        id: &SourceId,
        source: &ConfigObject,
        version: &str,
    ) -> Result<Option<ConfigObject>, Error> {
        let name = history::format_revision_name(&source.metadata, version);
        let revision = get_source_api_kind(id.kind).key(context.key().namespace(), &name);
        let body: Option<ConfigObject> = context.client().get(&revision).await?;
        Ok(body.filter(|body| {
            self.has_lost_key(id, version) || body.compute_version(id, &self.key) == version
        }))
    }

    fn has_lost_key(&self, id: &SourceId, version: &str) -> bool {
        id.kind == ConfigKind::Secret && !self.key.is_signer_of(version)
    }

    /// Prunes first, which frees quota and leaves no cleanup pending after a crash.
    async fn add_revision(
        &self,
        context: &ReconcileContext,
        id: &SourceId,
        source: &ConfigObject,
        version: &str,
        existing: Vec<Revision>,
    ) -> Result<(), Error> {
        let (client, kind, namespace) =
            (context.client(), get_source_api_kind(id.kind), context.key().namespace());
        let mut body = json!({
            "metadata": history::build_revision_metadata(id, &source.metadata, version, &existing),
            "immutable": true,
            "data": source.data,
        });
        if !source.binary_data.is_empty() {
            body["binaryData"] = json!(source.binary_data);
        }
        let surplus = history::list_surplus(existing, self.limit);
        if !surplus.is_empty() {
            let referenced =
                history::list_referenced_versions(id, &list_past_templates(context).await?);
            for revision in
                surplus.iter().filter(|revision| !referenced.contains(&revision.version))
            {
                client
                    .delete(&kind.key(namespace, &revision.name), &revision.resource_version)
                    .await?;
            }
        }
        match client.create::<IgnoredAny>(kind, namespace, &body).await {
            Ok(_) | Err(ClientError::Conflict) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Lists every ReplicaSet and ControllerRevision in the workload's namespace.
pub async fn list_past_templates(context: &ReconcileContext) -> Result<Vec<PastTemplate>, Error> {
    let mut templates = Vec::new();
    for kind in
        [ApiKind::from_resource::<ReplicaSet>(), ApiKind::from_resource::<ControllerRevision>()]
    {
        templates.extend(
            context.client().list::<PastTemplate>(&kind, context.key().namespace(), "").await?,
        );
    }
    Ok(templates)
}
