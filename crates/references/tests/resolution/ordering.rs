//! The result is independent of the order of applies, edits, deletions and reconciles.

use std::collections::BTreeSet;

use armature_api::status::{Applied, Resolved};
use armature_api::{ConditionType, Object, ObjectKey, Reason};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::cluster::*;

const NODE_COUNT: usize = 7;
const NETWORKS: [&str; 2] = ["team/net", "platform/net"];

/// A subnet's manifest, and its expected resolved values.
struct Node {
    object: Object,
    expected_values: Vec<Value>,
}

fn format_node_name(index: usize) -> String {
    format!("n{index}")
}

/// Required references point to lower indices, so that they form no cycle.
fn generate_node(rng: &mut Rng, index: usize) -> Node {
    let mut references = Vec::new();
    let mut expected_values = Vec::new();
    for _ in 0..rng.usize(..4) {
        let (one, other) = (rng.usize(..NODE_COUNT), rng.usize(..NODE_COUNT));
        let members = BTreeSet::from([one, other]);
        let (reference, value, last) = if rng.bool() || members.contains(&index) {
            (
                build_name_reference(&format_node_name(one)),
                json!(format_id(&format_node_name(one))),
                one,
            )
        } else {
            let tiers = json!({"key": "tier", "operator": "In", "values": [format_node_name(one), format_node_name(other)]});
            let reference = with_field(
                build_name_reference(""),
                "selector",
                json!({"matchExpressions": [tiers]}),
            );
            (
                reference,
                members.iter().map(|member| format_id(&format_node_name(*member))).collect(),
                one.max(other),
            )
        };
        references.push(if last >= index || rng.bool() {
            make_optional(reference)
        } else {
            reference
        });
        expected_values.push(value);
    }
    let mut spec = build_list_spec(references);
    if index > 0 {
        let target_name = format_node_name(rng.usize(..index));
        spec["routeTable"] = json!({"reference": build_selector_reference(&target_name)});
        expected_values.push(format_id(&target_name).into());
    }
    spec["owner"] = json!({"name": "net", "namespace": rng.choice(["team", "platform"])});
    let mut object = build_subnet(&format_node_name(index), spec);
    object.metadata.labels.insert("tier".into(), format_node_name(index));
    Node { object, expected_values }
}

/// Simulates one step of the ARM reconciler for a resolved object. Returns whether it changed status.
fn simulate_arm_reconcile(cluster: &mut TestCluster, key: &ObjectKey, id: &str) -> bool {
    let object = &cluster.objects[key];
    let stages = armature_catalog::get_required_stages(object);
    let is_true = |condition_type| {
        object.current_condition(condition_type).is_some_and(|condition| condition.is_true())
    };
    let may_create = stages.azure
        && (!stages.owner || is_true(ConditionType::OwnerResolved))
        && (!stages.references || is_true(ConditionType::ReferencesResolved));
    match object.block::<Applied>() {
        None if may_create => cluster.set_claim(key, id, true),
        Some(applied) if applied.is_creating() => cluster.provision_resource(key, id),
        _ => return false,
    }
    true
}

/// Runs a few reconciles of both controllers on random objects.
fn run_random_reconciles(cluster: &mut TestCluster, rng: &mut Rng, allow_wrong_ids: bool) {
    for _ in 0..rng.usize(..12) {
        if let Some(key) = rng.choice(&cluster.queue).cloned() {
            cluster.reconcile_object(&key);
        }
        if let Some(key) = rng.choice(cluster.objects.keys()).cloned() {
            simulate_arm_reconcile(
                cluster,
                &key,
                &format_id(if allow_wrong_ids && rng.bool() { "old" } else { key.name() }),
            );
        }
    }
}

fn apply_random_changes(cluster: &mut TestCluster, rng: &mut Rng, manifests: &[Object]) {
    for _ in 0..rng.usize(..40) {
        let (index, other) = (rng.usize(..NODE_COUNT), rng.usize(..NODE_COUNT));
        match (rng.u8(..6), rng.choice(cluster.objects.keys()).cloned()) {
            (0, Some(key)) => cluster.delete_object(&key),
            (1, Some(key)) => cluster.set_tier_label(&key, &format_node_name(other)),
            // Another node's spec under this name: it may create a cycle.
            (2, _) => drop(cluster.apply_manifest(build_subnet(
                &format_node_name(index),
                generate_node(rng, other).object.spec,
            ))),
            (3, _) => _ = cluster.drain_queue_and_verify(),
            _ => drop(cluster.apply_manifest(rng.choice(manifests).unwrap().clone())),
        }
        run_random_reconciles(cluster, rng, true);
    }
}

fn assert_convergence(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let graph = Vec::from_iter((0..NODE_COUNT).map(|index| generate_node(rng, index)));
    let mut manifests = Vec::from_iter(graph.iter().map(|node| node.object.clone()));
    manifests.extend(NETWORKS.map(build_network));
    manifests.push(build_grant(
        "platform/g",
        "team",
        json!([{"group": NETWORK_GROUP, "kind": "VirtualNetwork"}]),
    ));

    let mut cluster = TestCluster::default();
    apply_random_changes(&mut cluster, rng, &manifests);

    rng.shuffle(&mut manifests);
    for manifest in manifests {
        let key = ObjectKey::from_object(&manifest);
        let applied = cluster.objects.get(&key).and_then(|object| object.block::<Applied>());
        if applied.is_some_and(|applied| applied.id().unwrap().name() == "old") {
            cluster.delete_object(&key);
        }
        cluster.apply_manifest(manifest);
        run_random_reconciles(&mut cluster, rng, false);
    }
    let keys = Vec::from_iter(cluster.objects.keys().cloned());
    cluster.drain_queue();
    while keys
        .iter()
        .filter(|key| simulate_arm_reconcile(&mut cluster, key, &format_id(key.name())))
        .count()
        > 0
    {
        cluster.drain_queue();
    }

    cluster.drain_queue_and_verify();
    for Node { object, expected_values } in graph {
        let object = &cluster.objects[&ObjectKey::from_object(&object)];
        let resolved: Resolved = object.block().unwrap();
        let condition_types = [ConditionType::OwnerResolved, ConditionType::ReferencesResolved];
        let conditions = condition_types
            .map(|condition_type| object.condition(condition_type))
            .into_iter()
            .flatten();
        assert!(
            conditions.clone().all(|condition| condition.reason == Reason::Succeeded),
            "seed {seed}: {conditions:?}"
        );
        assert_eq!(Vec::from_iter(resolved.values.into_values()), expected_values, "seed {seed}");
        assert_eq!(resolved.owner.unwrap().id.as_str(), format_id("net"), "seed {seed}");
        assert!(
            resolved.pending_paths.is_empty() && resolved.waiting_for.is_empty(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_graph_applied_in_any_order_with_edits_and_deletions_reaches_the_same_result() {
    (0..100).for_each(assert_convergence);
}

#[test]
fn exactly_the_members_of_a_cycle_report_one() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let mut cluster = TestCluster::default();
        let mut edges = [const { Vec::new() }; NODE_COUNT];
        for _ in 0..16 {
            let from = rng.usize(..NODE_COUNT);
            edges[from] = Vec::from_iter((0..rng.usize(1..3)).map(|_| rng.usize(..NODE_COUNT)));
            cluster.apply_manifest(build_subnet(
                &format_node_name(from),
                build_list_spec(
                    edges[from].iter().map(|to| build_name_reference(&format_node_name(*to))),
                ),
            ));
            for _ in 0..rng.usize(..6) {
                rng.choice(&cluster.queue).cloned().inspect(|key| cluster.reconcile_object(key));
            }
        }
        cluster.drain_queue_and_verify();
        for (key, object) in &cluster.objects {
            let start: usize = key.name()[1..].parse().unwrap();
            let mut reached = BTreeSet::from_iter(edges[start].clone());
            for _ in 0..NODE_COUNT {
                reached.extend(reached.clone().into_iter().flat_map(|node| edges[node].clone()));
            }
            let reason = object.condition(ConditionType::ReferencesResolved).unwrap().reason;
            assert_eq!(
                reason == Reason::DependencyCycle,
                reached.contains(&start),
                "seed {seed}: {key}"
            );
        }
    }
}
