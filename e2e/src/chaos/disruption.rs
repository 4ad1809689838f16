//! The process, network and subscription faults that affect every seed of a round.

use fastrand::Rng;

use super::proxy::ProxyState;
use super::timeline::{BUILD_MILLIS, CRD_INSTALLED_MILLIS, TEARDOWN_MILLIS, Timeline};
use crate::Component;

/// Longer than the Lease duration, so that the other replica takes over the shards.
const LEASE_EXPIRY_MILLIS: u64 = 10_000;

/// One of a component's two replicas. The stable one is never killed, so a memory leak shows in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplicaRole {
    Stable(Component),
    Disrupted(Component),
}

#[derive(Clone, Copy, Debug)]
pub enum Disruption {
    Kill(Component),
    Replace(Component),
    Suspend(ReplicaRole),
    Resume(ReplicaRole),
    /// Changes the state of the proxy between a disrupted replica and the API server.
    SetProxyState(Component, ProxyState),
    RestartApiServer,
    ExpireWatches,
    /// Every token expires, and the next token request fails.
    ExpireTokens,
    FailPolls,
    /// Enables or disables a very low request quota for the subscription.
    SetThrottling(bool),
    InstallCrd,
    RemoveCrd,
}

impl Disruption {
    /// Its key in `RoundReport::event_counts`, or `None` if it only reverts another disruption.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Replace(_) | Self::Resume(_) | Self::InstallCrd => return None,
            Self::SetProxyState(_, ProxyState::Open) | Self::SetThrottling(false) => return None,
            Self::Kill(_) => "Kill",
            Self::Suspend(_) => "Suspend",
            Self::SetProxyState(..) => "Partition",
            Self::RestartApiServer => "RestartApiServer",
            Self::ExpireWatches => "ChangeCrds",
            Self::ExpireTokens => "ExpireTokens",
            Self::FailPolls => "FailPolls",
            Self::SetThrottling(true) => "LowQuota",
            Self::RemoveCrd => "RemoveCrd",
        })
    }
}

/// Returns the disruptions of the build and teardown phases. Every third round restarts the API server.
pub fn generate_disruptions(round: u64) -> [Timeline<Disruption>; 2] {
    use Disruption::*;
    let rng = &mut Rng::with_seed(!round);
    let choose_component = |rng: &mut Rng| Component::ALL[rng.usize(..Component::ALL.len())];
    let choose_role = |component, rng: &mut Rng| {
        if rng.bool() { ReplicaRole::Stable(component) } else { ReplicaRole::Disrupted(component) }
    };
    let mut outages = Vec::new();
    for component in [Component::Reconciler, choose_component(rng)] {
        let role = choose_role(component, rng);
        let proxy_state = if rng.bool() { ProxyState::Stalled } else { ProxyState::Disconnected };
        let choose_duration =
            |rng: &mut Rng| if rng.u8(..3) == 0 { 3_000 } else { LEASE_EXPIRY_MILLIS };
        outages.extend([
            (Kill(component), Some((rng.u64(..2_000), Replace(component)))),
            (Suspend(role), Some((choose_duration(rng), Resume(role)))),
            (
                SetProxyState(component, proxy_state),
                Some((choose_duration(rng), SetProxyState(component, ProxyState::Open))),
            ),
        ]);
    }
    outages.push((SetThrottling(true), Some((3_000, SetThrottling(false)))));
    outages.extend([ExpireWatches, ExpireTokens, FailPolls].map(|disruption| (disruption, None)));
    outages.extend(round.is_multiple_of(3).then_some((RestartApiServer, None)));

    let mut phases = [
        vec![(rng.u64(..CRD_INSTALLED_MILLIS), InstallCrd)],
        vec![(rng.u64(..TEARDOWN_MILLIS), RemoveCrd)],
    ];
    for (disruption, revert) in outages {
        let phase_index = usize::from(rng.u8(..3) == 0);
        let offset = rng.u64(500..[BUILD_MILLIS, TEARDOWN_MILLIS][phase_index] * 3 / 4);
        phases[phase_index].push((offset, disruption));
        phases[phase_index].extend(revert.map(|(duration, revert)| (offset + duration, revert)));
    }
    phases
}
