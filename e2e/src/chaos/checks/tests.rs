//! Each test mutates the evidence of a valid run, and expects exactly one check to fail.

use arm_sim::Outcome;
use serde_json::json;

use super::*;
use crate::chaos::graph::Graph;
use crate::chaos::policy::Policy;
use crate::chaos::script::Script;

const GROUP: usize = 0;
const NETWORK: usize = 1;
const SUBNET: usize = 2;
const FLUX: usize = 4;

fn to_timestamp(second: u64) -> Timestamp {
    Timestamp::from_second(second.cast_signed()).unwrap()
}

impl Evidence {
    /// Adds a request that starts and ends within `second`. The body of a PUT has `revision`.
    fn add_request(
        &mut self,
        second: u64,
        method: &str,
        node: usize,
        revision: usize,
    ) -> &mut Request {
        let node = &self.script.graph.nodes[node];
        let revision_marker = node.revision_marker(revision);
        let body = json!({"tags": {"revision": revision_marker}, "properties": {
            "addressPrefix": revision_marker, "kustomizations": {"apps": {"path": revision_marker}},
            "configurationProtectedSettings": {"key": SECRET_PREFIX},
        }});
        let is_create = method == "PUT" && revision == 0;
        let created = Vec::from_iter(is_create.then(|| node.id.clone()));
        let request = Request {
            sequence: second,
            method: method.to_owned(),
            path: node.id.clone(),
            uri: node.id.clone(),
            api_version: None,
            arm_type: None,
            client: None,
            user_agent: Some("one".into()),
            for_token: false,
            if_match: None,
            if_none_match: None,
            body: if method == "PUT" { body } else { Value::Null },
            status: Some(200),
            outcome: Some(Outcome { created, ..Outcome::default() }),
            started: to_timestamp(second),
            ended: Some(to_timestamp(second) + std::time::Duration::from_millis(1)),
        };
        let index = self.requests.partition_point(|request| request.sequence < second);
        self.requests.insert(index, request);
        &mut self.requests[index]
    }

    fn find_request(&mut self, second: u64) -> &mut Request {
        self.requests.iter_mut().find(|request| request.sequence == second).unwrap()
    }

    fn add_api_write(
        &mut self,
        second: u64,
        resource: &str,
        name: &str,
        patch: Value,
    ) -> &mut AuditEvent {
        self.writes.push(AuditEvent {
            account: "someone".into(),
            verb: "patch".into(),
            resource: resource.into(),
            namespace: String::new(),
            name: name.into(),
            status_code: 200,
            is_forbidden: false,
            received_at: to_timestamp(second),
            patch,
        });
        self.writes.last_mut().unwrap()
    }

    fn add_ready_write(&mut self, second: u64, node: usize, generation: i64) {
        let node = self.script.graph.nodes[node].clone();
        let ready = json!({"type": "Ready", "status": "True", "observedGeneration": generation});
        let patch = json!([{"op": "add", "path": "/status", "value": {"conditions": [ready]}}]);
        self.add_api_write(second, &format!("{}/status", node.kind.plural()), &node.name, patch);
    }

    fn add_rollout(&mut self, second: u64, annotation_key: &str) {
        let template = json!({"metadata": {"annotations": {annotation_key: second}}});
        self.add_api_write(second, "deployments", "app", json!({"spec": {"template": template}}));
    }
}

/// In a group that is only observed, a network with a subnet is created, edited and deleted.
fn build_valid_evidence() -> Evidence {
    let mut graph = Graph::default();
    graph.add_node(Kind::Group, "group", None);
    graph.add_node(Kind::Network, "network", Some(GROUP));
    graph.add_node(Kind::Subnet, "subnet1", Some(NETWORK));
    let cluster = graph.add_node(Kind::Cluster, "platform", None);
    graph.add_node(Kind::Flux, "flux", Some(cluster));
    graph.nodes[GROUP].revisions = vec![Policy::Skip];
    let mut history = History::default();
    history.edits.push(Edit { node: GROUP, revision: 0, generation: 1, time: to_timestamp(1) });
    for node in [NETWORK, SUBNET, FLUX] {
        graph.nodes[node].is_preexisting = false;
        graph.nodes[node].revisions = vec![Policy::Default; 2];
        history.edits.push(Edit { node, revision: 0, generation: 1, time: to_timestamp(1) });
        history.edits.push(Edit { node, revision: 1, generation: 2, time: to_timestamp(30) });
    }
    history.changes.push((ConfigSource::Settings, to_timestamp(40)));
    history.deletions.push((None, to_timestamp(70)));
    let mut evidence = Evidence {
        remaining_ids: [GROUP, cluster].map(|node| graph.nodes[node].id.clone()).into(),
        script: Script { graph, ..Script::default() },
        history,
        requests: Vec::new(),
        writes: Vec::new(),
        steady_state: to_timestamp(50)..to_timestamp(60),
        convergence_failure: None,
    };
    evidence.add_request(5, "GET", GROUP, 0);
    evidence.add_ready_write(6, GROUP, 1);
    for (start, node) in [(10, NETWORK), (14, SUBNET), (18, FLUX)] {
        for (start, revision) in [(start, 0), (start + 22, 1)] {
            evidence.add_request(start, "GET", node, 0);
            evidence.add_request(start + 2, "PUT", node, revision);
            evidence.add_ready_write(start + 3, node, 1 + i64::from(revision == 1));
        }
        evidence.add_request(start + 70, "DELETE", node, 0);
    }
    evidence.add_rollout(41, "ccm-settings");
    evidence
}

#[track_caller]
fn assert_check_fails(check: Check, mutate: impl FnOnce(&mut Evidence)) {
    let mut evidence = build_valid_evidence();
    mutate(&mut evidence);
    let violations = find_violations(&evidence);
    assert!(
        !violations.is_empty() && violations.iter().all(|violation| violation.check == check),
        "{violations:#?}"
    );
}

#[test]
fn valid_run_has_no_violations() {
    let violations = find_violations(&build_valid_evidence());
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn detects_non_convergence_and_steady_state_writes() {
    assert_check_fails(Check::Convergence, |evidence| {
        evidence.convergence_failure = Some("not ready".into())
    });
    assert_check_fails(Check::SteadyStateWrite, |evidence| {
        _ = evidence.add_request(55, "PUT", NETWORK, 1)
    });
    assert_check_fails(Check::SteadyStateWrite, |evidence| {
        evidence.add_ready_write(55, NETWORK, 2)
    });
    assert_check_fails(Check::SteadyStateWrite, |evidence| {
        for second in [55, 56] {
            evidence.add_api_write(second, "a/status", "a", Value::Null).account =
                Exporter.name().into();
        }
    });
}

#[test]
fn detects_policy_violations() {
    assert_check_fails(Check::Policy, |evidence| {
        evidence.add_request(45, "PUT", GROUP, 0).outcome = None
    });
    assert_check_fails(Check::Policy, |evidence| _ = evidence.add_request(75, "DELETE", GROUP, 0));
    assert_check_fails(Check::Policy, |evidence| _ = evidence.add_request(65, "DELETE", SUBNET, 0));
    assert_check_fails(Check::Policy, |evidence| {
        evidence.script.graph.nodes[NETWORK].revisions[1] = Policy::NeverUpdate
    });
    assert_check_fails(Check::Policy, |evidence| {
        evidence.script.graph.nodes[FLUX].revisions[0] = Policy::UpdateOnly
    });
    assert_check_fails(Check::Policy, |evidence| _ = evidence.remaining_ids.pop());
    // The network is deleted although its subnet must be retained.
    assert_check_fails(Check::Policy, |evidence| {
        evidence.script.graph.nodes[SUBNET].revisions[1] = Policy::Detach;
        evidence.requests.retain(|request| request.sequence != 84);
        evidence
            .remaining_ids
            .extend([NETWORK, SUBNET].map(|node| evidence.script.graph.nodes[node].id.clone()));
    });
}

#[test]
fn detects_orphans_and_duplicates() {
    assert_check_fails(Check::Orphan, |evidence| {
        evidence.remaining_ids.push(evidence.script.graph.nodes[FLUX].id.clone())
    });
    assert_check_fails(Check::Duplicate, |evidence| _ = evidence.add_request(25, "PUT", SUBNET, 0));
}

#[test]
fn detects_concurrent_writers_and_stale_revisions() {
    assert_check_fails(Check::ConcurrentWriters, |evidence| {
        evidence.add_request(33, "PUT", NETWORK, 1).user_agent = Some("two".into())
    });
    assert_check_fails(Check::ConcurrentWriters, |evidence| {
        evidence.add_request(45, "PUT", NETWORK, 0).outcome = Some(Outcome::default())
    });
}

#[test]
fn detects_lost_secrets_and_children() {
    for erased_settings in [json!({}), json!({"key": ""})] {
        assert_check_fails(Check::LostSecret, |evidence| {
            evidence.find_request(42).body["properties"]["configurationProtectedSettings"] =
                erased_settings;
        });
    }
    assert_check_fails(Check::LostSecret, |evidence| {
        evidence.add_api_write(45, "secrets", KEYS_SECRET, Value::Null).verb = "delete".into()
    });
    assert_check_fails(Check::LostChild, |evidence| {
        evidence.find_request(34).outcome.as_mut().unwrap().dropped.push("a".into())
    });
}

#[test]
fn detects_rollout_without_change() {
    assert_check_fails(Check::UnnecessaryRollout, |evidence| evidence.history.changes.clear());
    assert_check_fails(Check::UnnecessaryRollout, |evidence| {
        evidence.add_rollout(45, "armature.dev/restarted-at")
    });
    assert_check_fails(Check::UnnecessaryRollout, |evidence| {
        evidence.history.changes.extend([(ConfigSource::Settings, to_timestamp(42)); 2]);
        [45, 46].into_iter().for_each(|second| evidence.add_rollout(second, "cs-keys"));
    });
}

#[test]
fn detects_premature_ready_condition() {
    assert_check_fails(Check::PrematureReady, |evidence| evidence.add_ready_write(31, NETWORK, 2));
    assert_check_fails(Check::PrematureReady, |evidence| {
        evidence.find_request(34).outcome.as_mut().unwrap().fails = true
    });
    assert_check_fails(Check::PrematureReady, |evidence| evidence.add_ready_write(2, GROUP, 1));
}

#[test]
fn script_is_determined_by_seed() {
    let scripts = [7, 7, 8].map(|seed| format!("{:?}", Script::from_seed(seed).build_steps));
    assert!(scripts[0] == scripts[1] && scripts[0] != scripts[2]);
}
