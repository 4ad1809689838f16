//! Detects whether an injected fault has hit a request.

use std::sync::{Arc, OnceLock};

use arm_sim::Sim;
use reqwest::{Client, StatusCode};
use serde_json::Value;

use crate::http::build_https_client;
use crate::wait::block_on;

/// Uses the simulator's HTTP control API, since its Rust API gives a fault's hit count only to the
/// caller that injected it.
pub(super) struct FaultMonitor {
    sim: Arc<Sim>,
    http_client: OnceLock<Client>,
}

impl FaultMonitor {
    pub fn new(sim: Arc<Sim>) -> Self {
        Self { sim, http_client: OnceLock::new() }
    }

    /// Returns the total hit count of every fault so far, including cleared ones.
    pub fn count_hits(&self) -> u64 {
        if !self.sim.has_had_faults() {
            return 0;
        }
        // Faults are numbered consecutively from 1.
        (1..).map_while(|fault_number| self.get_hit_count(fault_number)).sum()
    }

    fn get_hit_count(&self, fault_number: u64) -> Option<u64> {
        let http_client = self.http_client.get_or_init(|| build_https_client(self.sim.ca_pem()));
        let url = format!("{}/_sim/faults/{fault_number}", self.sim.url());
        block_on(async {
            let response = http_client.get(&url).send().await.expect(&url);
            if response.status() == StatusCode::NOT_FOUND {
                return None;
            }
            let fault: Value = response.json().await.expect(&url);
            Some(fault["hits"].as_u64().expect("a hit count"))
        })
    }
}

#[cfg(test)]
mod tests {
    use arm_sim::{Fault, Match, group_id};

    use super::*;

    #[test]
    fn counts_hits_of_cleared_faults_without_logging_requests() {
        let sim = Arc::new(Sim::start().unwrap());
        let monitor = FaultMonitor::new(sim.clone());
        sim.inject(Fault::error(Match::put("*"), 500, "InternalServerError", ""));
        let fault = sim.inject(Fault::error(Match::get("*"), 500, "InternalServerError", ""));
        assert_eq!(monitor.count_hits(), 0);

        let url = format!("{}{}?api-version=2020-06-01", sim.url(), group_id("group"));
        let request = build_https_client(sim.ca_pem()).get(url).bearer_auth(sim.token("client"));
        assert_eq!(block_on(async { request.send().await }).unwrap().status(), 500);
        fault.clear();
        assert_eq!((monitor.count_hits(), sim.mark()), (1, 1));
    }
}
