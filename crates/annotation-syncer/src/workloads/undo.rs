//! Restores the old data of sources after `kubectl rollout undo`, or reports why it cannot.

use armature_api::ManagedFields;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_rollout::undo::{Consumer, UndoContext, UndoRejection, check_undo};
use armature_rollout::{
    ConfigObject, Source, Sources, UndoRequest, Workload, WorkloadKind, list_undo_requests,
};
use armature_runtime::{Error, ReconcileContext};
use k8s_openapi::api::core::v1::Pod;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::kinds::{get_source_key, get_workload_api_kind};
use super::revisions::{RevisionHistory, list_past_templates};
use crate::api_error::get_rejection_message;

pub enum UndoResult {
    /// A source has been rewritten, so this reconcile's copy of it is stale.
    Restored,
    Rejected(Vec<(UndoRequest, UndoRejection)>),
}

pub async fn process_undo(
    context: &ReconcileContext,
    history_store: &RevisionHistory,
    workload: &Workload<'_>,
    sources: &Sources,
) -> Result<UndoResult, Error> {
    let mut rejections = Vec::new();
    let requests = list_undo_requests(workload, sources);
    if requests.is_empty() {
        return Ok(UndoResult::Rejected(rejections));
    }
    let undo_context = read_undo_context(context).await?;
    for request in requests {
        let Some(source) = sources.get(&request.source) else { continue };
        let rejection = match check_undo(workload, &request, source, &undo_context) {
            Ok(()) => restore_source(context, history_store, &request, source).await?,
            Err(rejection) => Some(rejection),
        };
        match rejection {
            Some(rejection) => rejections.push((request, rejection)),
            None if request.is_recorded => return Ok(UndoResult::Restored),
            None => {}
        }
    }
    Ok(UndoResult::Rejected(rejections))
}

async fn read_undo_context(context: &ReconcileContext) -> Result<UndoContext, Error> {
    let client = context.client();
    let metadata: Value = client.get_metadata(context.key()).await?.ok_or(Error::Conflict)?;
    let mut undo_context = UndoContext {
        managed_fields: ManagedFields::from_metadata(&metadata),
        ..UndoContext::default()
    };
    for kind in WorkloadKind::ALL
        .map(get_workload_api_kind)
        .into_iter()
        .chain([ApiKind::from_resource::<Pod>()])
    {
        let listed: Vec<Consumer> = client.list(&kind, context.key().namespace(), "").await?;
        undo_context
            .consumers
            .extend(listed.into_iter().map(|consumer| (kind.kind.clone(), consumer)));
    }
    // Read after the pods, so that every ReplicaSet that owns one of them is known.
    undo_context.past_templates = list_past_templates(context).await?;
    Ok(undo_context)
}

/// Checks that both the old and the current data are in revisions. Once the intent is recorded, it
/// also rewrites the source. Returns the rejection, if there is one.
async fn restore_source(
    context: &ReconcileContext,
    history_store: &RevisionHistory,
    request: &UndoRequest,
    source: &Source,
) -> Result<Option<UndoRejection>, Error> {
    let (id, source_key) = (&request.source, get_source_key(context, &request.source));
    let live: Option<ConfigObject> = context.client().get(&source_key).await?;
    let live = live.filter(|live| live.compute_version(id, &history_store.key) == source.version);
    let live = live.ok_or(Error::Conflict)?;
    let old = history_store.read_revision(context, id, &live, &request.target_version).await?;
    let Some(old) = old.filter(|old| old.compute_version(id, &history_store.key) != source.version)
    else {
        return Ok(Some(UndoRejection::NoRevision));
    };
    history_store.store_revision(context, id, &live).await?;
    if history_store.read_revision(context, id, &live, &source.version).await?.is_none() {
        return Ok(Some(UndoRejection::NoBackup));
    }
    if !request.is_recorded {
        return Ok(None);
    }
    match rewrite_source(context, &source_key, &live, &old).await {
        // The API server's message is not shown, because it may quote a Secret.
        Err(error) if get_rejection_message(&error).is_some() => Ok(Some(UndoRejection::Rejected)),
        result => result.map(|()| None),
    }
}

async fn rewrite_source(
    context: &ReconcileContext,
    key: &ObjectKey,
    live: &ConfigObject,
    old: &ConfigObject,
) -> Result<(), Error> {
    let client = context.client();
    let before: Value = client.get_metadata(key).await?.ok_or(Error::Conflict)?;
    context.check_object_is_current().await?;
    context.check_shard()?;
    let written: ConfigObject = client.merge_patch(key, &live.build_restore_patch(old)).await?;
    if let Err(error) =
        client.merge_patch::<IgnoredAny>(key, &written.build_managed_fields_patch(&before)).await
    {
        tracing::debug!(source = %key, code = error.status().map(|status| status.code), "its field managers could not be restored");
    }
    Ok(())
}
