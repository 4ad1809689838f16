//! The exporter's controller: which objects it enqueues, and the reconcile for each phase.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use armature_api::status::{Destination, Exported};
use armature_api::{
    ConditionType, FingerprintKey, Object, Problem, Reason, StatusUpdate, compute_hash, names,
};
use armature_catalog::{Version, get_required_stages};
use armature_exports::phase::{ExportPhase, FINALIZER, Observation};
use armature_exports::render::Renderer;
use armature_exports::schedule::FetchSchedule;
use armature_exports::spec::{
    ExportSpec, list_destinations, list_required_calls, parse_export_spec,
};
use armature_expr::ExpressionCache;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_references::ReferenceGrant;
use armature_runtime::{
    Controller, EnqueueOptions, Error, EventType, Manager, ReconcileContext, Requeue,
};
use parking_lot::Mutex;

use crate::cleanup::remove_exported_keys;
use crate::credentials::Credentials;
use crate::export::DestinationExporter;
use crate::fetch::{BackgroundActions, Fetcher};
use crate::grants::GrantIndex;
use crate::records::{ExportRecords, compute_max_fetch_age, read_export_records};
use crate::report::ExportReport;

pub struct Exporter {
    manager: Manager,
    credentials: Credentials,
    fingerprint_key: FingerprintKey,
    /// How often values are fetched again. `None` for never.
    sync_period: Option<Duration>,
    expression_cache: ExpressionCache,
    grants: GrantIndex,
    states: Mutex<HashMap<ObjectKey, ExportState>>,
}

/// One object's state between reconciles. Losing it costs at most one more fetch.
#[derive(Default)]
struct ExportState {
    schedule: Option<FetchSchedule>,
    background_actions: BackgroundActions,
    unpublished: Option<UnpublishedRecords>,
}

/// Records that have not been written to the status yet.
struct UnpublishedRecords {
    /// A hash of the UID and the status block that `records` are based on.
    status_hash: u64,
    records: ExportRecords,
}

/// The inputs and the mutable state of one reconcile in the `Export` or `Restore` phase.
struct ExportRun<'a> {
    object: &'a Object,
    observation: &'a Observation,
    /// False in the `Restore` phase, which maintains only the destinations in `records`.
    writes_status: bool,
    records: &'a mut ExportRecords,
    state: &'a mut ExportState,
    report: ExportReport,
}

impl Controller for Exporter {
    fn should_watch_kind(&self, kind: &ApiKind) -> bool {
        kind.group != names::GROUP
            || armature_catalog::is_azure_kind(&kind.group, &kind.kind)
            || ReferenceGrant::is_grant_kind(kind)
    }

    fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        if ReferenceGrant::is_grant_kind(key.kind()) {
            self.grants.set_grant(&self.manager, key, object);
            return None;
        }
        let Some(object) = object else {
            self.states.lock().remove(key);
            return None;
        };
        let phase = ExportPhase::from_object(object)?;
        let options = EnqueueOptions::new(key, phase.compute_change_hash(object))
            .with_up_to_date(phase.is_up_to_date(object));
        // Objects that share a destination are reconciled one at a time, or most of their writes
        // would conflict. The key includes the namespace, so that no tenant can delay another.
        Some(list_destinations(object).first().map_or(options, |destination| {
            options.with_serialization_key(&format!("{} {destination}", key.namespace()))
        }))
    }

    async fn reconcile(&self, context: &mut ReconcileContext) -> Result<Requeue, Error> {
        let object = &context.object().clone();
        let Some(phase) = ExportPhase::from_object(object) else { return Ok(Requeue::OnChange) };
        // The entry stays in the map as a marker: if the object is deleted during this reconcile, the
        // watch event removes it, and the state is not stored again.
        let mut state =
            std::mem::take(self.states.lock().entry(context.key().clone()).or_default());
        let status_hash = compute_hash(&(&object.metadata.uid, object.raw_block::<Exported>()));
        let mut records = match state.unpublished.take() {
            Some(unpublished) if unpublished.status_hash == status_hash => unpublished.records,
            _ => read_export_records(object),
        };
        let result = match &phase {
            ExportPhase::Export(observation) | ExportPhase::Restore(observation) => {
                let run = ExportRun {
                    object,
                    observation,
                    writes_status: phase.writes_status(),
                    records: &mut records,
                    state: &mut state,
                    report: ExportReport::default(),
                };
                self.reconcile_exports(context, run).await
            }
            ExportPhase::Clear => clear_exports(context, object, &mut records).await,
            ExportPhase::Finalize => self.finalize_exports(context, object, records.clone()).await,
        };
        let is_published = phase.writes_status() && result.is_ok();
        state.unpublished = (!is_published).then_some(UnpublishedRecords { status_hash, records });
        let is_empty =
            state.schedule.is_none() && state.background_actions.is_empty() && is_published;
        let mut states = self.states.lock();
        if states.remove(context.key()).is_some() && !is_empty {
            states.insert(context.key().clone(), state);
        }
        result
    }
}

impl Exporter {
    pub fn new(
        manager: Manager,
        credentials: Credentials,
        fingerprint_key: FingerprintKey,
        sync_period: Option<Duration>,
    ) -> Self {
        Self {
            manager,
            credentials,
            fingerprint_key,
            sync_period,
            expression_cache: ExpressionCache::default(),
            grants: GrantIndex::default(),
            states: Mutex::default(),
        }
    }

    async fn reconcile_exports(
        &self,
        context: &mut ReconcileContext,
        mut run: ExportRun<'_>,
    ) -> Result<Requeue, Error> {
        match self.parse_spec(run.object) {
            Ok((version, mut spec)) => {
                spec.retain(|destination, _| {
                    run.writes_status || run.records.contains_key(destination)
                });
                let revoked = self.check_grants(context, &mut spec).await?;
                self.write_destinations(context, &mut run, version, &spec).await?;
                if run.writes_status {
                    let undeclared = run
                        .records
                        .keys()
                        .filter(|key| !spec.contains_key(key) || revoked.contains(key));
                    let undeclared = undeclared.cloned().collect();
                    remove_exported_keys(
                        context,
                        run.object,
                        undeclared,
                        run.records,
                        &mut run.report,
                    )
                    .await?;
                }
            }
            Err(problem) => {
                // Nothing is fetched in this state, so a remaining schedule would always be due.
                run.state.schedule = None;
                run.report.problems.push(problem);
            }
        }
        if run.writes_status {
            publish_status(context, &run).await?;
        }
        let delay = run.state.schedule.map(|schedule| schedule.compute_delay(Instant::now()));
        Ok(run.report.requeue.unwrap_or(Requeue::from_sync_period(delay)))
    }

    /// Exports to every destination in `spec`, and updates the fetch schedule.
    async fn write_destinations(
        &self,
        context: &ReconcileContext,
        run: &mut ExportRun<'_>,
        version: &'static Version,
        spec: &ExportSpec<'_>,
    ) -> Result<(), Error> {
        let now = Instant::now();
        let requires_fetch =
            spec.values().flatten().any(|entries| !list_required_calls(entries).is_empty());
        run.state.schedule = self.sync_period.filter(|_| requires_fetch).map(|period| {
            let resume =
                || FetchSchedule::from_age(compute_max_fetch_age(run.records), period, now);
            run.state.schedule.unwrap_or_else(resume)
        });
        let is_fetch_due = run.state.schedule.is_some_and(|schedule| schedule.is_due(now));
        let mut exporter = DestinationExporter {
            context,
            object: run.object,
            fingerprint_key: &self.fingerprint_key,
            epoch: &run.observation.epoch,
            is_fetch_due,
            renderer: Renderer::new(run.object, version, &run.observation.claim),
            fetcher: Fetcher::new(
                &self.credentials,
                run.observation,
                &mut run.state.background_actions,
            ),
            records: run.records,
            report: &mut run.report,
        };
        for (destination, entries) in spec {
            exporter.export_entries(destination, entries.as_deref()).await?;
        }
        if is_fetch_due && !run.report.is_fetch_pending {
            run.state.schedule = self.sync_period.map(|period| FetchSchedule::new(period, now));
        }
        Ok(())
    }

    fn parse_spec<'a>(
        &self,
        object: &'a Object,
    ) -> Result<(&'static Version, ExportSpec<'a>), Problem> {
        let kind = armature_catalog::find_kind(object.group(), &object.kind).ok_or_else(|| {
            Problem::invalid("kind", "this release of the exporter does not know it; upgrade")
        })?;
        let version = kind.select_version(object)?;
        Ok((version, parse_export_spec(object, version, &self.expression_cache)?))
    }

    /// Replaces the entries of each destination that lacks a grant with a problem, and returns
    /// those destinations. Adds the finalizer before anything is written to another namespace.
    async fn check_grants(
        &self,
        context: &mut ReconcileContext,
        spec: &mut ExportSpec<'_>,
    ) -> Result<Vec<Destination>, Error> {
        let mut denied = Vec::new();
        for (destination, entries) in spec.iter_mut().filter(|(_, entries)| entries.is_ok()) {
            match self.grants.check_access(context, destination) {
                Err(problem) => {
                    *entries = Err(problem);
                    denied.push(destination.clone());
                }
                Ok(()) if !is_cross_namespace(context.object(), destination) => {}
                Ok(()) => context.set_finalizer(FINALIZER, true).await?,
            }
        }
        // Until the grants have been listed, a missing one is not known to be revoked.
        Ok(if self.manager.has_listed_all_kinds() { denied } else { Vec::new() })
    }

    /// Removes the keys of `object` from other namespaces. Destinations in its own namespace are left
    /// to the garbage collector, which honors `--cascade`.
    async fn finalize_exports(
        &self,
        context: &mut ReconcileContext,
        object: &Object,
        mut records: ExportRecords,
    ) -> Result<Requeue, Error> {
        // A destination may have been written without being recorded, unless its entries are invalid.
        let declared = self.parse_spec(object).into_iter().flat_map(|(_, spec)| spec);
        let declared =
            declared.filter_map(|(destination, entries)| entries.is_ok().then_some(destination));
        let mut destinations: BTreeSet<_> = declared.chain(records.keys().cloned()).collect();
        destinations.retain(|destination| is_cross_namespace(object, destination));
        let mut report = ExportReport::default();
        remove_exported_keys(
            context,
            object,
            Vec::from_iter(destinations),
            &mut records,
            &mut report,
        )
        .await?;
        if !report.problems.is_empty() {
            let update = StatusUpdate::new()
                .with_condition(report.build_condition(object.metadata.generation));
            context.write_status(&update, get_required_stages).await?;
        }
        if let Some(requeue) = report.emit_warning_event(context).await {
            return Ok(requeue);
        }
        context.set_finalizer(FINALIZER, false).await?;
        Ok(Requeue::OnChange)
    }
}

/// Writes the status, publishes a changed problem as an event, and removes an unneeded finalizer.
async fn publish_status(context: &mut ReconcileContext, run: &ExportRun<'_>) -> Result<(), Error> {
    let ExportRun { object, observation, records, report, .. } = run;
    let generation = object.metadata.generation;
    let block = Exported {
        generation,
        observed_digest: observation.observed_digest.clone(),
        destinations: records.values().cloned().collect(),
    };
    let update =
        StatusUpdate::new().with_block(&block).with_condition(report.build_condition(generation));
    let has_status_changed = context.write_status(&update, get_required_stages).await?;
    match report.combine_problems() {
        Some(problem) if has_status_changed && problem.reason != Reason::Reconciling => {
            context.publish_event(EventType::Warning, &problem.reason, &problem.message).await;
        }
        // With no problem and no omitted field, `records` has every destination in the spec.
        None if report.omitted_fields.is_empty()
            && !records.keys().any(|destination| is_cross_namespace(object, destination)) =>
        {
            context.set_finalizer(FINALIZER, false).await?;
        }
        _ => {}
    }
    Ok(())
}

/// Removes all exported keys of `object`, and then its status block, condition and finalizer.
async fn clear_exports(
    context: &mut ReconcileContext,
    object: &Object,
    records: &mut ExportRecords,
) -> Result<Requeue, Error> {
    let mut report = ExportReport::default();
    let destinations = records.keys().cloned().collect();
    remove_exported_keys(context, object, destinations, records, &mut report).await?;
    if let Some(requeue) = report.emit_warning_event(context).await {
        return Ok(requeue);
    }
    let update = StatusUpdate::new()
        .without_block::<Exported>()
        .without_condition(ConditionType::OutputsExported);
    context.write_status(&update, get_required_stages).await?;
    context.set_finalizer(FINALIZER, false).await?;
    Ok(Requeue::OnChange)
}

fn is_cross_namespace(object: &Object, destination: &Destination) -> bool {
    destination.namespace != object.metadata.namespace
}
