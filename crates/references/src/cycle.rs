//! Deadlock detection: cycles in the graph of objects that wait for each other.

use std::collections::{HashMap, VecDeque};

use armature_api::ObjectKey;

use crate::TargetLookup;

/// The maximum number of objects that one search visits, which bounds its cost on a long chain.
const MAX_VISITED_OBJECTS: usize = 256;

/// For each object that a search reached, the objects that wait for it, closest to the start first.
type ReverseEdges = HashMap<ObjectKey, Vec<ObjectKey>>;

/// Returns a message with the shortest cycle from `start` through one of `waiting_for`, if any.
pub(crate) fn describe_cycle(
    start: &ObjectKey,
    waiting_for: &[ObjectKey],
    lookup: &impl TargetLookup,
) -> Option<String> {
    let edges = collect_reverse_edges(start, waiting_for, lookup);
    let get_predecessor = |key: &ObjectKey| edges.get(key)?.first();
    let reversed_path =
        std::iter::successors(Some(get_predecessor(start)?), |key| get_predecessor(key));
    // In other namespaces, grants cover only the direct targets of `start`, so the rest are hidden.
    let mut steps = Vec::from_iter(reversed_path.take_while(|key| *key != start).map(|key| {
        if key.namespace() == start.namespace() || waiting_for.contains(key) {
            format!("{key} -> ")
        } else {
            "(another namespace) -> ".to_owned()
        }
    }));
    steps.dedup();
    steps.reverse();
    Some(format!(
        "these wait for each other: {start} -> {}{start}. Make one of the references optional \
         (policy.resolution: Optional), or give it as an armId",
        steps.concat()
    ))
}

/// Returns every object that is in a cycle with `start`.
pub(crate) fn list_cycle_members(start: &ObjectKey, lookup: &impl TargetLookup) -> Vec<ObjectKey> {
    let mut edges = collect_reverse_edges(start, &lookup.list_blockers(start), lookup);
    let mut members = edges.remove(start).unwrap_or_default();
    let mut index = 0;
    while let Some(member) = members.get(index) {
        let predecessors = edges.remove(member);
        members.extend(predecessors.into_iter().flatten());
        index += 1;
    }
    members
}

/// Searches breadth-first from `start`, whose own outgoing edges are `waiting_for`.
fn collect_reverse_edges(
    start: &ObjectKey,
    waiting_for: &[ObjectKey],
    lookup: &impl TargetLookup,
) -> ReverseEdges {
    let mut edges = ReverseEdges::new();
    let mut queue = VecDeque::from([start.clone()]);
    for _ in 0..MAX_VISITED_OBJECTS {
        let Some(key) = queue.pop_front() else { break };
        let blockers =
            if key == *start { waiting_for.to_vec() } else { lookup.list_blockers(&key) };
        for blocker in blockers {
            if blocker != *start && !edges.contains_key(&blocker) {
                queue.push_back(blocker.clone());
            }
            edges.entry(blocker).or_default().push(key.clone());
        }
    }
    edges
}
