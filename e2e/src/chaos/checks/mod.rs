//! The invariants of every run, as pure functions of the evidence.

mod evidence;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use arm_sim::Request;
pub use evidence::{ConfigSource, Edit, Evidence, History};
use jiff::Timestamp;
use serde_json::Value;

use super::graph::Node;
use super::kind::Kind;
use super::names::{CREDENTIAL_POINTER, IDS_CONFIG_MAP, KEYS_SECRET, SECRET_PREFIX};
use crate::{AuditEvent, Exporter};

/// An invariant. `docs/reliability.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// Every object converges, and Azure and the exports match it.
    Convergence,
    /// A reconcile without a change writes nothing.
    SteadyStateWrite,
    /// No write that the policy forbids is attempted.
    Policy,
    /// Every resource that should be deleted is.
    Orphan,
    /// An object creates one resource, once.
    Duplicate,
    /// No replica writes between another's read and write, and no revision follows a newer one.
    ConcurrentWriters,
    /// No write erases a credential, and no export is deleted before its object.
    LostSecret,
    /// No write to a parent deletes an embedded child.
    LostChild,
    /// Each rollout is caused by a change of its own.
    UnnecessaryRollout,
    /// `Ready` is true only for a generation that was sent to Azure or compared with it.
    PrematureReady,
}

/// One failure of a check.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The invariant that was violated.
    pub check: Check,
    /// The request or object that violated it.
    pub detail: String,
}

pub fn find_violations(evidence: &Evidence) -> Vec<Violation> {
    let details_by_check = [
        (Check::Convergence, Vec::from_iter(evidence.convergence_failure.clone())),
        (Check::SteadyStateWrite, find_steady_state_writes(evidence)),
        (Check::Policy, find_forbidden_writes(evidence)),
        (Check::Orphan, find_orphans(evidence)),
        (Check::Duplicate, find_duplicates(evidence)),
        (Check::ConcurrentWriters, find_concurrent_writes(evidence)),
        (Check::LostSecret, find_lost_secrets(evidence)),
        (Check::LostChild, find_lost_children(evidence)),
        (Check::UnnecessaryRollout, find_unnecessary_rollouts(evidence)),
        (Check::PrematureReady, find_premature_ready_writes(evidence)),
    ];
    let to_violations = |(check, details): (Check, Vec<String>)| {
        details.into_iter().map(move |detail| Violation { check, detail })
    };
    details_by_check.into_iter().flat_map(to_violations).collect()
}

/// Whether ARM accepted the write, even if the response was lost.
fn is_accepted_write(request: &Request) -> bool {
    request.is_write() && request.outcome.is_some()
}

pub(super) fn is_successful_write(request: &Request) -> bool {
    request.is_write() && request.outcome.as_ref().is_some_and(|outcome| !outcome.fails)
}

fn find_steady_state_writes(evidence: &Evidence) -> Vec<String> {
    let is_in_steady_state = |time: &Timestamp| evidence.steady_state.contains(time);
    let arm_writes = evidence
        .requests
        .iter()
        .filter(|request| request.is_write() && is_in_steady_state(&request.started));
    // The exporter writes status once, to record that it has handled the refresh.
    let mut refreshed_objects = HashSet::new();
    let api_writes =
        evidence.writes.iter().filter(|event| is_in_steady_state(&event.received_at)).filter(
            |event| {
                let is_exporter_status =
                    event.account == Exporter.name() && event.resource.ends_with("/status");
                !(is_exporter_status
                    && (event.status_code == 409
                        || refreshed_objects.insert((&event.resource, &event.name))))
            },
        );
    let describe_event = |AuditEvent { account, verb, resource, name, .. }: &AuditEvent| {
        format!("{account} sent a {verb} of {resource} {name}")
    };
    arm_writes.map(Request::to_string).chain(api_writes.map(describe_event)).collect()
}

/// Includes attempts that ARM rejected.
fn find_forbidden_writes(evidence: &Evidence) -> Vec<String> {
    let graph = &evidence.script.graph;
    let is_allowed = |request: &Request| {
        let Some((index, node)) = graph.find_by_id(&request.path) else { return false };
        if request.method == "DELETE" {
            let deletion_time = evidence.history.find_deletion_time(graph, index);
            return node.is_deletable()
                && !graph.has_protected_descendant(index)
                && deletion_time.is_some_and(|deletion_time| deletion_time < request.started);
        }
        // A create may be repeated until it is known to have succeeded.
        let is_new = !node.is_preexisting
            && evidence.list_ready_writes(node).all(|(time, _)| time > request.started);
        // It may also fail with 404, if the parent's deletion removed the resource before its object.
        let is_new = is_new || request.method == "PUT" && request.status == Some(404);
        let has_created = (request.outcome.iter().flat_map(|outcome| &outcome.created))
            .any(|id| node.matches_id(id));
        let policies = match node.find_revision(&request.body) {
            Some(revision) => &node.revisions[revision..=revision],
            None => &node.revisions,
        };
        policies.iter().any(|policy| {
            policy.allows_create() && is_new
                || policy.allows_update() && (policy.allows_create() || !has_created)
        })
    };
    let writes =
        evidence.requests.iter().filter(|request| request.is_write() && !is_allowed(request));
    let is_lost = |(index, node): &(usize, &Node)| {
        graph.is_retained(*index) && !evidence.remaining_ids.iter().any(|id| node.matches_id(id))
    };
    let lost = graph
        .nodes
        .iter()
        .enumerate()
        .filter(is_lost)
        .filter(|_| evidence.convergence_failure.is_none());
    let lost = lost.map(|(_, node)| format!("{} should have been retained in Azure", node.id));
    writes.map(Request::to_string).chain(lost).collect()
}

fn find_orphans(evidence: &Evidence) -> Vec<String> {
    let graph = &evidence.script.graph;
    let is_orphan = |id: &&String| {
        graph
            .find_by_id(id)
            .is_some_and(|(index, _)| !graph.is_retained(index) && !graph.has_kept_ancestor(index))
    };
    evidence
        .remaining_ids
        .iter()
        .filter(is_orphan)
        .map(|id| format!("{id} is still in Azure"))
        .collect()
}

/// Includes a parent's PUT that recreates a deleted child.
fn find_duplicates(evidence: &Evidence) -> Vec<String> {
    let mut created_indices = HashSet::new();
    let mut details = Vec::new();
    for request in evidence.requests.iter().filter(|request| is_successful_write(request)) {
        for id in request.outcome.iter().flat_map(|outcome| &outcome.created) {
            if let Some((index, node)) = evidence.script.graph.find_by_id(id)
                && (node.is_preexisting || !created_indices.insert(index))
            {
                details.push(format!("{request} created {} a second time, as {id}", node.name));
            }
        }
    }
    details
}

/// A writer has exclusive access from its last read until its write ends. Revisions never decrease.
fn find_concurrent_writes(evidence: &Evidence) -> Vec<String> {
    let mut details = Vec::new();
    for node in &evidence.script.graph.nodes {
        let requests: Vec<_> = evidence.filter_requests(node).collect();
        let writes: Vec<_> =
            requests.iter().copied().filter(|request| is_accepted_write(request)).collect();
        for write in &writes {
            let is_own_read = |request: &&&Request| {
                request.method == "GET"
                    && request.user_agent == write.user_agent
                    && request.sequence < write.sequence
            };
            let exclusive_since =
                requests.iter().rfind(is_own_read).unwrap_or(write).ended.min(Some(write.started));
            let revision = node.find_revision(&write.body);
            let is_conflicting = |other: &&&Request| {
                let overlaps =
                    other.user_agent != write.user_agent && other.ended > exclusive_since;
                let is_newer = revision.is_some() && node.find_revision(&other.body) > revision;
                other.ended < write.ended && (overlaps || is_newer)
            };
            details.extend(
                writes
                    .iter()
                    .find(is_conflicting)
                    .map(|other| format!("{write} overwrote {other}")),
            );
        }
    }
    details
}

fn find_lost_secrets(evidence: &Evidence) -> Vec<String> {
    let graph = &evidence.script.graph;
    let erases_credential = |request: &&Request| match (
        request.method.as_str(),
        request.body.pointer(CREDENTIAL_POINTER),
    ) {
        ("DELETE", _) => false,
        ("PATCH", None) => {
            request.body.pointer("/properties/configurationProtectedSettings") == Some(&Value::Null)
        }
        (_, sent) => {
            !sent.and_then(Value::as_str).is_some_and(|value| value.starts_with(SECRET_PREFIX))
        }
    };
    let flux_requests =
        graph.find_by_kind(Kind::Flux).into_iter().flat_map(|flux| evidence.filter_requests(flux));
    let erasing_writes =
        flux_requests.filter(|request| is_accepted_write(request)).filter(erases_credential);

    let is_premature_deletion = |event: &&AuditEvent| {
        let exporter = match event.name.as_str() {
            KEYS_SECRET => Kind::Account,
            IDS_CONFIG_MAP => Kind::Identity,
            _ => return false,
        };
        let index = graph.nodes.iter().position(|node| node.kind == exporter);
        let deletion_time =
            index.and_then(|index| evidence.history.find_deletion_time(graph, index));
        event.verb == "delete"
            && deletion_time.is_none_or(|deletion_time| event.received_at < deletion_time)
    };
    let premature_deletions = evidence.list_accepted_writes().filter(is_premature_deletion);
    (erasing_writes.map(|request| format!("{request} erased the credential")))
        .chain(
            premature_deletions
                .map(|event| format!("{} deleted the export {}", event.account, event.name)),
        )
        .collect()
}

fn find_lost_children(evidence: &Evidence) -> Vec<String> {
    let lost = evidence.requests.iter().flat_map(|request| {
        let dropped = request.outcome.iter().flat_map(|outcome| &outcome.dropped);
        dropped.map(move |id| format!("{request} left out {id}"))
    });
    lost.collect()
}

/// Each rollout needs a change of its own, except those that first add an annotation in Configurator mode.
fn find_unnecessary_rollouts(evidence: &Evidence) -> Vec<String> {
    let count_changes = |source: Option<ConfigSource>, before: Timestamp| {
        let changes = evidence.history.changes.iter();
        changes
            .filter(|(changed_source, time)| {
                source.is_none_or(|source| source == *changed_source) && *time < before
            })
            .count()
    };
    let (mut annotation_counts, mut initial_rollout_count, mut details) =
        ([0; ConfigSource::ALL.len()], 0, Vec::new());
    for (rollout_index, (time, annotations)) in evidence.list_rollouts().enumerate() {
        let (mut is_first, mut is_excess) = (rollout_index == 0, false);
        for (source, count) in ConfigSource::ALL.into_iter().zip(&mut annotation_counts) {
            if annotations.contains_key(source.annotation_key()) {
                is_first |= *count == 0;
                is_excess |= *count > count_changes(Some(source), time);
                *count += 1;
            }
        }
        initial_rollout_count += usize::from(is_first && evidence.script.uses_config_sync);
        if is_excess || rollout_index >= initial_rollout_count + count_changes(None, time) {
            details.push(format!("a rollout at {time} set {annotations:?}"));
        }
    }
    details
}

/// `Ready` requires a successful write of the generation or, if updates are forbidden, a later read.
fn find_premature_ready_writes(evidence: &Evidence) -> Vec<String> {
    let mut details = Vec::new();
    for (index, node) in evidence.script.graph.managed_nodes() {
        for (time, generation) in evidence.list_ready_writes(node) {
            let mut edits = evidence.history.edits.iter();
            let edit = edits.rfind(|edit| edit.node == index && edit.generation <= generation);
            let earlier_requests: Vec<_> = evidence
                .filter_requests(node)
                .filter(|request| request.ended.is_some_and(|end| end < time))
                .collect();
            let exists = node.is_preexisting
                || earlier_requests.iter().any(|request| is_accepted_write(request));
            let is_justified = edit.is_some_and(|edit| {
                earlier_requests.iter().any(|request| {
                    if node.revisions[edit.revision].allows_update() {
                        is_successful_write(request)
                            && node.find_revision(&request.body) == Some(edit.revision)
                    } else {
                        exists && request.status == Some(200) && request.started > edit.time
                    }
                })
            });
            if !is_justified {
                details
                    .push(format!("{} was ready at {time} for generation {generation}", node.name));
            }
        }
    }
    details
}
