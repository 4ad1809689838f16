//! Metrics of requests to ARM, in prometheus's default registry. The `azure_*` names are ASO's.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::{
    HistogramVec, IntCounterVec, IntGaugeVec, register_histogram_vec, register_int_counter_vec,
    register_int_gauge_vec,
};

/// `None` if registration fails, which happens only for a duplicate name. Requests then continue
/// without metrics.
static METRICS: LazyLock<Option<Metrics>> = LazyLock::new(|| Metrics::register().ok());

struct Metrics {
    responses: IntCounterVec,
    failed_requests: IntCounterVec,
    request_seconds: HistogramVec,
    throttled_requests: IntCounterVec,
    remaining_quota: IntGaugeVec,
    sign_ins: IntCounterVec,
    resource_types: BoundedLabel,
    subscriptions: BoundedLabel,
}

impl Metrics {
    fn register() -> prometheus::Result<Self> {
        Ok(Self {
            responses: register_int_counter_vec!(
                "azure_successful_requests_total",
                "Requests to ARM that got a response, with any status.",
                &["resource", "requestType", "responseCode"]
            )?,
            failed_requests: register_int_counter_vec!(
                "azure_failed_requests_total",
                "Requests to ARM that got no response.",
                &["resource", "requestType"]
            )?,
            request_seconds: register_histogram_vec!(
                "azure_requests_time_seconds",
                "The duration of requests to ARM.",
                &["resource", "requestType"],
                vec![0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0]
            )?,
            throttled_requests: register_int_counter_vec!(
                "armature_arm_throttled_total",
                "Throttled requests: by=budget before they were sent, by=subscription or by=provider with a 429.",
                &["kind", "by"]
            )?,
            remaining_quota: register_int_gauge_vec!(
                "armature_arm_remaining_quota",
                "The remaining requests in ARM's token bucket, from its latest response.",
                &["subscription", "kind"]
            )?,
            sign_ins: register_int_counter_vec!(
                "armature_arm_sign_ins_total",
                "Requests for an access token.",
                &["result"]
            )?,
            resource_types: BoundedLabel::default(),
            subscriptions: BoundedLabel::default(),
        })
    }
}

/// `status` is `None` if the request got no response.
pub(crate) fn record_request(
    resource_type: &str,
    method: &str,
    status: Option<u16>,
    duration: Duration,
) {
    let Some(metrics) = &*METRICS else { return };
    let resource = metrics.resource_types.intern_value(resource_type);
    metrics.request_seconds.with_label_values(&[resource, method]).observe(duration.as_secs_f64());
    match status.map(|status| status.to_string()) {
        Some(status) => metrics.responses.with_label_values(&[resource, method, &status]).inc(),
        None => metrics.failed_requests.with_label_values(&[resource, method]).inc(),
    }
}

/// `source` is the `by` label: `budget`, `subscription` or `provider`.
pub(crate) fn record_throttled_request(kind: &str, source: &str) {
    let Some(metrics) = &*METRICS else { return };
    metrics.throttled_requests.with_label_values(&[kind, source]).inc();
}

pub(crate) fn record_remaining_quota(subscription: &str, kind: &str, request_count: u32) {
    let Some(metrics) = &*METRICS else { return };
    let subscription = metrics.subscriptions.intern_value(subscription);
    metrics.remaining_quota.with_label_values(&[subscription, kind]).set(request_count.into());
}

pub(crate) fn record_sign_in(succeeded: bool) {
    let Some(metrics) = &*METRICS else { return };
    metrics.sign_ins.with_label_values(&[if succeeded { "success" } else { "failure" }]).inc();
}

/// Bounds the cardinality of a label whose values come from users.
#[derive(Default)]
struct BoundedLabel(Mutex<HashSet<Box<str>>>);

impl BoundedLabel {
    const MAX_VALUES: usize = 500;
    const MAX_LENGTH: usize = 160;

    /// Returns `value`, or `other` if it is too long or would exceed `MAX_VALUES` distinct values.
    fn intern_value<'a>(&self, value: &'a str) -> &'a str {
        let mut known_values = self.0.lock();
        let is_within_limits =
            known_values.len() < Self::MAX_VALUES && value.len() <= Self::MAX_LENGTH;
        if known_values.contains(value) || (is_within_limits && known_values.insert(value.into())) {
            value
        } else {
            "other"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_cardinality_is_bounded() {
        let label = BoundedLabel::default();
        let values: HashSet<_> =
            (0..2000).map(|index| label.intern_value(&index.to_string()).to_owned()).collect();
        assert_eq!(values.len(), BoundedLabel::MAX_VALUES + 1);
        assert_eq!((label.intern_value("7"), label.intern_value("1999")), ("7", "other"));
    }
}
