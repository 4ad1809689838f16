//! The metrics of rollouts. No label holds an object's name.

use prometheus::{
    IntCounter, IntCounterVec, PullingGauge, register_int_counter, register_int_counter_vec,
};

pub struct Metrics {
    pub rollouts: IntCounterVec,
    pub rejected_undos: IntCounter,
}

impl Metrics {
    pub fn register(
        count_waiting: impl Fn() -> usize + Send + Sync + 'static,
    ) -> prometheus::Result<Self> {
        prometheus::register(Box::new(PullingGauge::new(
            "armature_rollouts_waiting",
            "Workloads whose rollout waits for the debounce, a pause period, a window or the cap",
            Box::new(move || count_waiting() as f64),
        )?))?;
        Ok(Self {
            rollouts: register_int_counter_vec!(
                "armature_rollouts_total",
                "Changes to pod templates",
                &["kind", "cause"]
            )?,
            rejected_undos: register_int_counter!(
                "armature_undos_refused_total",
                "Sources that an undo did not give their old data back"
            )?,
        })
    }
}
