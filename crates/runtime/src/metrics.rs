//! The runtime's metrics. No label holds an object's name or an error's text.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Result,
    exponential_buckets,
};

use crate::queue::Dequeued;
use crate::requeue::Requeue;

/// How a reconcile ended.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Done,
    Waiting,
    Retry,
    Conflict,
    Error,
}

impl Outcome {
    pub fn from_requeue(requeue: Requeue) -> Self {
        match requeue {
            Requeue::OnChange | Requeue::Resync(_) => Self::Done,
            Requeue::After(_) => Self::Waiting,
            Requeue::Backoff(..) => Self::Retry,
        }
    }

    fn as_metric_label(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Waiting => "waiting",
            Self::Retry => "retry",
            Self::Conflict => "conflict",
            Self::Error => "error",
        }
    }
}

pub(crate) struct Metrics {
    pub objects: IntGaugeVec,
    reconciles: IntCounterVec,
    reconcile_seconds: HistogramVec,
    pub queue_depth: IntGauge,
    pub queue_running: IntGauge,
    queue_wait_seconds: HistogramVec,
    pub time_to_ready_seconds: HistogramVec,
    pub owned_shards: IntGauge,
    pub watch_failures: IntCounter,
}

impl Metrics {
    /// Registers the metrics. Each has the label `controller`, so that no query depends on
    /// how the pods are scraped.
    pub fn register(controller: &str) -> Result<Self> {
        let create_opts =
            |name: &str, help: &str| Opts::new(name, help).const_label("controller", controller);
        let create_histogram = |name: &str, help: &str, first_bucket: f64, label: &str| {
            let buckets = exponential_buckets(first_bucket, 3.0, 10)?;
            HistogramVec::new(
                HistogramOpts::from(create_opts(name, help)).buckets(buckets),
                &[label],
            )
        };
        Ok(Self {
            objects: register_metric(IntGaugeVec::new(
                create_opts(
                    "armature_objects",
                    "The controller's objects, by their Ready condition; every replica counts them all",
                ),
                &["kind", "ready"],
            ))?,
            reconciles: register_metric(IntCounterVec::new(
                create_opts("armature_reconciles_total", "Reconciles, by their outcome"),
                &["kind", "outcome"],
            ))?,
            reconcile_seconds: register_metric(create_histogram(
                "armature_reconcile_duration_seconds",
                "How long a reconcile took",
                0.003,
                "kind",
            ))?,
            queue_depth: register_metric(IntGauge::with_opts(create_opts(
                "armature_queue_depth",
                "Objects that are queued for a reconcile",
            )))?,
            queue_running: register_metric(IntGauge::with_opts(create_opts(
                "armature_queue_running",
                "Reconciles that are running",
            )))?,
            queue_wait_seconds: register_metric(create_histogram(
                "armature_queue_wait_seconds",
                "How long an object waited in the queue",
                0.01,
                "priority",
            ))?,
            time_to_ready_seconds: register_metric(create_histogram(
                "armature_time_to_ready_seconds",
                "How long an object was not ready, in whole seconds, counted by the controller that made it ready",
                1.0,
                "kind",
            ))?,
            owned_shards: register_metric(IntGauge::with_opts(create_opts(
                "armature_shards_held",
                "How many of the 64 shards this replica owns",
            )))?,
            watch_failures: register_metric(IntCounter::with_opts(create_opts(
                "armature_watch_failures_total",
                "Attempts to watch a kind that failed and were logged",
            )))?,
        })
    }

    pub fn record_reconcile(&self, dequeued: &Dequeued, outcome: Outcome, duration: Duration) {
        let kind = dequeued.key.kind().kind.as_str();
        self.reconciles.with_label_values(&[kind, outcome.as_metric_label()]).inc();
        self.reconcile_seconds.with_label_values(&[kind]).observe(duration.as_secs_f64());
        self.queue_wait_seconds
            .with_label_values(&[dequeued.priority.as_metric_label()])
            .observe(dequeued.wait_time.as_secs_f64());
    }
}

fn register_metric<M: Collector + Clone + 'static>(metric: Result<M>) -> Result<M> {
    let metric = metric?;
    prometheus::register(Box::new(metric.clone()))?;
    Ok(metric)
}
