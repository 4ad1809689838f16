//! Reconciles a workload. Listing and watching both lead here, so there is no initialization phase.

mod kinds;
mod metrics;
mod pending_rollouts;
mod record_cache;
mod revisions;
mod sources;
mod undo;

use std::sync::Arc;
use std::time::{Duration, Instant};

use armature_api::{FingerprintKey, Object, Problem, Reason, RetryClass, Severity, compute_hash};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_rollout::{
    CONFIG_SYNC, Defaults, Plan, RECORD_KEY, RolloutGate, RolloutLimiter, Timing, Triggers,
    Workload, WorkloadKind, plan_rollout,
};
use armature_runtime::{EnqueueOptions, Error, EventType, Manager, ReconcileContext, Requeue};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;

pub use self::kinds::get_workload_api_kind;
use self::metrics::Metrics;
use self::pending_rollouts::PendingRollouts;
use self::record_cache::RecordCache;
use self::revisions::RevisionHistory;
use self::undo::UndoResult;
use crate::api_error::get_rejection_message;
use crate::conflict_backoff::{ConflictBackoff, describe_conflict};
use crate::settings::RolloutArgs;

pub struct WorkloadReconciler {
    manager: Manager,
    defaults: Defaults,
    timing: Timing,
    history_store: RevisionHistory,
    /// Set if concurrent rollouts are limited.
    limiter: Option<Mutex<RolloutLimiter<ObjectKey>>>,
    pending_rollouts: Arc<PendingRollouts>,
    record_cache: RecordCache,
    conflict_backoff: ConflictBackoff,
    metrics: Metrics,
}

/// What a reconcile does about its plan.
enum Step {
    Roll { counts_toward_limit: bool },
    Wait(Requeue),
}

impl WorkloadReconciler {
    pub fn new(
        manager: Manager,
        args: &RolloutArgs,
        key: FingerprintKey,
    ) -> prometheus::Result<Self> {
        let to_signed =
            |duration| SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
        let limit = Some(args.max_concurrent_rollouts).filter(|limit| *limit > 0);
        let pending_rollouts = Arc::<PendingRollouts>::default();
        let (pending_for_metrics, manager_for_metrics) =
            (pending_rollouts.clone(), manager.clone());
        let count_waiting = move || {
            pending_for_metrics
                .list_keys()
                .iter()
                .filter(|key| manager_for_metrics.owns_object(key))
                .count()
        };
        Ok(Self {
            manager,
            defaults: Defaults {
                config_sync_everywhere: args.config_sync_everywhere,
                auto_reload_all: args.auto_reload_all,
            },
            timing: Timing {
                debounce: to_signed(args.rollout_debounce),
                window: args.rollout_window.clone(),
            },
            history_store: RevisionHistory { key, limit: args.config_history },
            limiter: limit.map(|limit| {
                Mutex::new(RolloutLimiter::new(limit, to_signed(args.rollout_timeout)))
            }),
            pending_rollouts,
            record_cache: RecordCache::default(),
            conflict_backoff: ConflictBackoff::default(),
            metrics: Metrics::register(count_waiting)?,
        })
    }

    pub fn handle_watch_event(
        &self,
        kind: WorkloadKind,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        let Some(object) = object.filter(|object| !object.is_deleting()) else {
            self.conflict_backoff.remove(key);
            self.record_cache.remove(key);
            self.pending_rollouts.remove(key);
            self.update_limiter(|limiter| limiter.remove(key));
            return None;
        };
        let metadata = &object.metadata;
        self.record_cache.update(key, object);
        self.update_limiter(|limiter| limiter.update_workload(key, &Workload::new(kind, object)));
        self.pending_rollouts.remove_if_outdated(key, metadata.generation);
        // Under a limit, one replica counts all rollouts. Otherwise one replica reads a namespace's
        // sources for all its workloads.
        let shard_key = if self.limiter.is_some() { "" } else { key.namespace() };
        let watched_fields = (metadata.generation, &metadata.annotations, &metadata.labels);
        Some(
            EnqueueOptions::new(key, watched_fields)
                .with_shard_key(shard_key)
                .with_up_to_date(true),
        )
    }

    pub async fn reconcile(
        &self,
        kind: WorkloadKind,
        context: &mut ReconcileContext,
    ) -> Result<Requeue, Error> {
        let version = context.object().metadata.resource_version.clone();
        let mut problems = Vec::new();
        let mut result = self.sync_workload(kind, context, &mut problems).await;
        // If this workload was dequeued and did not roll, the next one is dequeued.
        self.update_limiter(|_| ());
        if let Some(api_message) = result.as_ref().err().and_then(get_rejection_message) {
            problems.push(Problem::warning(
                Reason::RolloutFailed,
                format!("The API server refused: {api_message}"),
            ));
            result = Ok(Requeue::with_backoff(RetryClass::Slow));
        }
        if let Some(problem) = Problem::combine(problems) {
            tracing::info!(reason = %problem.reason, "{problem}");
            // A restart that finds nothing to do writes nothing, not even an event.
            let has_changed =
                !context.is_low_priority() || context.object().metadata.resource_version != version;
            if has_changed || context.failure_count() > 0 {
                publish_event(context, &problem).await;
            }
        }
        result
    }

    async fn sync_workload(
        &self,
        kind: WorkloadKind,
        context: &mut ReconcileContext,
        problems: &mut Vec<Problem>,
    ) -> Result<Requeue, Error> {
        let object = context.object().clone();
        let mut workload = Workload::new(kind, &object);
        self.record_cache.restore_cached_record(context.key(), &mut workload);
        let triggers = Triggers::from_workload(
            &workload,
            read_namespace_label(context).await?.as_deref(),
            self.defaults,
        );
        problems.extend_from_slice(&triggers.problems);
        let candidates = match triggers
            .list_candidates(sources::list_pattern_candidates(context, &triggers).await?)
        {
            Ok(candidates) => candidates,
            Err(problem) => {
                problems.push(problem);
                return Ok(Requeue::OnChange);
            }
        };
        let sources =
            sources::read_sources(context, &self.history_store, &triggers, candidates, problems)
                .await?;
        let rejections =
            match undo::process_undo(context, &self.history_store, &workload, &sources).await? {
                // The watch on the rewritten source causes the reconcile that restarts the pods.
                UndoResult::Restored => return Ok(Requeue::OnChange),
                UndoResult::Rejected(rejections) => rejections,
            };
        let rejections_by_source = rejections
            .iter()
            .map(|(request, rejection)| (request.source.clone(), rejection.clone()));
        let mut plan =
            plan_rollout(&workload, &triggers, &sources, &rejections_by_source.collect());

        let desired_hash =
            compute_hash(&Vec::from_iter(sources.iter().map(|(id, source)| (id, &source.version))));
        if let Some(delay) =
            self.conflict_backoff.get_delay(context.key(), desired_hash, Instant::now())
            && (plan.rollout.is_some() || plan.build_record_patch().is_some())
        {
            problems.push(describe_conflict(context.key()));
            return Ok(Requeue::After(delay));
        }
        let requeue =
            self.execute_plan(context, &workload, &mut plan, desired_hash, problems).await?;
        if context.object().annotation(RECORD_KEY).is_none() {
            self.record_cache.remove(context.key());
        }
        self.metrics.rejected_undos.inc_by(rejections.len() as u64);
        problems
            .extend(rejections.iter().map(|(request, rejection)| rejection.to_warning(request)));
        Ok(requeue)
    }

    /// Starts the rollout that `plan` calls for if it is due, and otherwise stores only its record.
    async fn execute_plan(
        &self,
        context: &mut ReconcileContext,
        workload: &Workload<'_>,
        plan: &mut Plan<'_>,
        desired_hash: u64,
        problems: &mut Vec<Problem>,
    ) -> Result<Requeue, Error> {
        let now = Timestamp::now();
        match self.choose_step(context.key(), workload, plan, desired_hash, now, problems) {
            Step::Wait(requeue) => {
                if let Some(patch) = plan.build_record_patch() {
                    self.patch_workload(context, patch, desired_hash).await?;
                }
                // The intent to restore is stored now, and the next reconcile acts on it.
                Ok(if plan.is_restoring { Requeue::After(Duration::ZERO) } else { requeue })
            }
            Step::Roll { counts_toward_limit } => {
                let patch = plan.build_rollout_patch(now, counts_toward_limit);
                self.start_rollout(context, workload, plan, patch, desired_hash).await?;
                Ok(Requeue::OnChange)
            }
        }
    }

    fn choose_step(
        &self,
        key: &ObjectKey,
        workload: &Workload,
        plan: &mut Plan,
        desired_hash: u64,
        now: Timestamp,
        problems: &mut Vec<Problem>,
    ) -> Step {
        if plan.rollout.is_none() {
            self.pending_rollouts.remove(key);
            return Step::Wait(Requeue::OnChange);
        }
        let debounce_state = self.pending_rollouts.update(
            key,
            workload.object.metadata.generation,
            desired_hash,
            now,
        );
        let wait =
            |until: Timestamp| Step::Wait(Requeue::After(now.duration_until(until).unsigned_abs()));
        match self.timing.check_gate(plan, debounce_state, now) {
            RolloutGate::Open => Step::Roll { counts_toward_limit: false },
            RolloutGate::ConcurrencyLimit => {
                match self
                    .limiter
                    .as_ref()
                    .map(|limiter| limiter.lock().try_acquire(key, workload, now))
                {
                    Some(Err(until)) => wait(until),
                    _ => Step::Roll { counts_toward_limit: true },
                }
            }
            RolloutGate::Until(until) => wait(until),
            RolloutGate::Invalid(problem) => {
                problems.push(problem);
                Step::Wait(Requeue::OnChange)
            }
        }
    }

    async fn start_rollout(
        &self,
        context: &mut ReconcileContext,
        workload: &Workload<'_>,
        plan: &Plan<'_>,
        patch: Value,
        desired_hash: u64,
    ) -> Result<(), Error> {
        if let Err(error) = self.patch_workload(context, patch, desired_hash).await {
            self.update_limiter(|limiter| {
                limiter.remove(context.key());
                limiter.update_workload(
                    context.key(),
                    &Workload::new(workload.kind, context.object()),
                );
            });
            return Err(error);
        }
        let Some(rollout) = &plan.rollout else { return Ok(()) };
        self.metrics
            .rollouts
            .with_label_values(&[workload.kind.names().1, rollout.cause.as_str()])
            .inc();
        tracing::info!(cause = rollout.cause.as_str(), "stamped");
        if let Some(event) = rollout.to_event() {
            publish_event(context, &event).await;
        }
        Ok(())
    }

    async fn patch_workload(
        &self,
        context: &mut ReconcileContext,
        patch: Value,
        desired_hash: u64,
    ) -> Result<(), Error> {
        context.patch_object(patch).await?;
        self.conflict_backoff.record_write(context.key(), desired_hash, Instant::now());
        Ok(())
    }

    /// Changes the limiter, if there is one, and queues the next waiting workload if the limit
    /// allows.
    fn update_limiter(&self, change: impl FnOnce(&mut RolloutLimiter<ObjectKey>)) {
        let next_key = self.limiter.as_ref().and_then(|limiter| {
            let mut limiter = limiter.lock();
            change(&mut limiter);
            limiter.pop_next_waiting(Timestamp::now())
        });
        if let Some(key) = next_key {
            self.manager.enqueue_object(&key);
        }
    }
}

async fn read_namespace_label(context: &ReconcileContext) -> Result<Option<String>, Error> {
    let namespace = ApiKind::namespaces().key("", context.key().namespace());
    let label = |mut namespace: Object| namespace.metadata.labels.remove(CONFIG_SYNC);
    Ok(Option::clone(&*context.read_cached(&namespace, label).await?).flatten())
}

async fn publish_event(context: &ReconcileContext, problem: &Problem) {
    let kind =
        if problem.severity == Severity::Info { EventType::Normal } else { EventType::Warning };
    context.publish_event(kind, &problem.reason, &problem.message).await;
}
