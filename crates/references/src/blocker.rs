//! The result for an input that cannot be resolved.

use armature_api::{ObjectKey, Problem};

pub(crate) struct Blocker {
    pub problem: Problem,
    /// The edges for cycle detection: targets that exist but are not usable yet, or a missing key of
    /// a ConfigMap or Secret.
    pub waiting_for: Vec<ObjectKey>,
}

impl From<Problem> for Blocker {
    fn from(problem: Problem) -> Self {
        Self { problem, waiting_for: Vec::new() }
    }
}
