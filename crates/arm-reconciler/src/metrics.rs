//! The reconciler's own metrics.

use prometheus::{IntCounterVec, Registry, register_int_counter_vec_with_registry};

pub struct Metrics {
    pub drift: IntCounterVec,
    pub writes: IntCounterVec,
    pub writes_avoided: IntCounterVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            drift: register_int_counter_vec_with_registry!(
                "armature_drift_total",
                "Checks that found a resource changed in Azure, by whether policy allowed the repair",
                &["kind", "repairable"],
                registry
            )?,
            writes: register_int_counter_vec_with_registry!(
                "armature_arm_writes_total",
                "Writes that Azure accepted",
                &["kind", "verb"],
                registry
            )?,
            writes_avoided: register_int_counter_vec_with_registry!(
                "armature_arm_writes_avoided_total",
                "Checks that found nothing to write, by whether a read or a list showed it",
                &["kind", "by"],
                registry
            )?,
        })
    }
}
