//! Reads ConfigMaps and Secrets once for all the workloads that follow them, and keeps none of
//! their data.

use std::collections::BTreeSet;

use armature_api::{ConfigKind, Problem};
use armature_rollout::history::REVISION_OF;
use armature_rollout::{ConfigObject, Source, SourceId, Sources, Triggers};
use armature_runtime::{Error, ReconcileContext};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::kinds::{get_source_api_kind, get_source_key};
use super::revisions::{RevisionHistory, StoredRevision};

/// What stays in memory of one version of a source.
struct CachedSource {
    source: Source,
    /// Set only from the read until its revision has been created.
    body: Mutex<Option<ConfigObject>>,
    stored: OnceCell<StoredRevision>,
}

/// The namespace's sources, of each kind for which the workload has patterns.
pub async fn list_pattern_candidates(
    context: &ReconcileContext,
    triggers: &Triggers,
) -> Result<Vec<SourceId>, Error> {
    let mut ids = Vec::new();
    for kind in ConfigKind::ALL.into_iter().filter(|kind| triggers.has_patterns(*kind)) {
        let names = context
            .list_names_cached(get_source_api_kind(kind), &format!("!{REVISION_OF}"))
            .await?;
        ids.extend(names.iter().filter_map(|name| SourceId::new(kind, name)));
    }
    Ok(ids)
}

/// Those of `candidates` that exist and are followed. Each has a revision before any pod gets it.
pub async fn read_sources(
    context: &ReconcileContext,
    history_store: &RevisionHistory,
    triggers: &Triggers,
    candidates: BTreeSet<SourceId>,
    problems: &mut Vec<Problem>,
) -> Result<Sources, Error> {
    let mut sources = Sources::new();
    for id in candidates {
        let source_key = get_source_key(context, &id);
        let project = |body: ConfigObject| {
            let source = Source::new(
                &body.metadata,
                body.compute_version(&id, &history_store.key),
                body.immutable,
            );
            let body = Mutex::new(triggers.follows(&id, &source).then_some(body));
            CachedSource { source, body, stored: OnceCell::new() }
        };
        let cached = context.read_cached(&source_key, project).await?;
        let Some(cached) =
            Option::as_ref(&cached).filter(|cached| triggers.follows(&id, &cached.source))
        else {
            continue;
        };
        let store = || async {
            let cached_body = cached.body.lock().take();
            let body = match cached_body {
                Some(body) => body,
                None => context.client().get(&source_key).await?.ok_or(Error::Conflict)?,
            };
            history_store.store_revision(context, &id, &body).await
        };
        let stored = cached.stored.get_or_try_init(store).await?;
        problems.extend(stored.problem.clone());
        let mut source = cached.source.clone();
        source.rekeyed_versions.clone_from(&stored.rekeyed_versions);
        sources.insert(id, source);
    }
    Ok(sources)
}
