//! The ARM faults that a seed injects for its own resources.

use std::time::Duration;

use arm_sim::{Fault, Match};
use fastrand::Rng;

use super::graph::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmFaultKind {
    Throttle,
    Unavailable,
    FailOperation,
    HoldOperation,
    Hang,
    Delay,
    DropReply,
}

#[derive(Clone, Debug)]
pub struct ArmFault {
    pub fault_kind: ArmFaultKind,
    methods: &'static [&'static str],
    path: String,
    hit_limit: usize,
}

impl ArmFault {
    pub fn generate(graph: &Graph, rng: &mut Rng) -> Self {
        use ArmFaultKind::*;
        const WRITE_METHODS: &[&str] = &["PUT", "PATCH", "DELETE"];
        let weighted_kinds = [
            Throttle,
            Unavailable,
            FailOperation,
            HoldOperation,
            Hang,
            Delay,
            DropReply,
            DropReply,
        ];
        let fault_kind = weighted_kinds[rng.usize(..weighted_kinds.len())];
        let targets_writes =
            matches!(fault_kind, FailOperation | HoldOperation | DropReply) || rng.bool();
        let node = &graph.nodes[rng.usize(..graph.nodes.len())];
        Self {
            fault_kind,
            methods: if targets_writes { WRITE_METHODS } else { &["GET", "POST"] },
            path: format!("{}*", node.id),
            hit_limit: rng.usize(1..=3),
        }
    }

    /// Returns the simulator's fault and, if it blocks a request or an operation, when to clear it.
    pub fn to_sim_fault(&self) -> (Fault, Option<Duration>) {
        let matcher = Match::methods(self.methods, &self.path);
        let fault = match self.fault_kind {
            ArmFaultKind::Throttle => {
                Fault::error(matcher, 429, "TooManyRequests", "Slow down").retry_after(1)
            }
            ArmFaultKind::Unavailable => {
                Fault::error(matcher, 503, "ServiceUnavailable", "Not now")
            }
            ArmFaultKind::FailOperation => {
                Fault::fail_operation(matcher, "InternalServerError", "Try again")
            }
            ArmFaultKind::HoldOperation => Fault::hold(matcher),
            ArmFaultKind::Hang => Fault::hang(matcher),
            ArmFaultKind::Delay => Fault::delay(matcher, Duration::from_millis(800)),
            ArmFaultKind::DropReply => Fault::drop_reply(matcher),
        };
        let is_blocking =
            matches!(self.fault_kind, ArmFaultKind::HoldOperation | ArmFaultKind::Hang);
        (fault.times(self.hit_limit), is_blocking.then_some(Duration::from_secs(4)))
    }
}
