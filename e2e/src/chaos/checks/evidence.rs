//! The recorded data of one seed after its round.

use std::ops::Range;

use arm_sim::Request;
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::AuditEvent;
use crate::chaos::graph::{Graph, Node};
use crate::chaos::script::Script;

#[derive(Clone)]
pub struct Evidence {
    pub script: Script,
    pub history: History,
    /// From the simulator's log: every request for the seed's resources.
    pub requests: Vec<Request>,
    /// From the audit log: the controllers' writes in the seed's namespace.
    pub writes: Vec<AuditEvent>,
    /// The ids in Azure after every object was deleted or blocked.
    pub remaining_ids: Vec<String>,
    /// The period in which every object was reconciled again without a change.
    pub steady_state: Range<Timestamp>,
    /// Why the seed did not converge, if it did not.
    pub convergence_failure: Option<String>,
}

/// The steps that the script performed. Each timestamp is taken just before its step.
#[derive(Clone, Default)]
pub struct History {
    pub edits: Vec<Edit>,
    /// The index of the deleted object's node, or `None` for the namespace.
    pub deletions: Vec<(Option<usize>, Timestamp)>,
    pub changes: Vec<(ConfigSource, Timestamp)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub node: usize,
    pub revision: usize,
    pub generation: i64,
    pub time: Timestamp,
}

/// A ConfigMap or Secret that the workload reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigSource {
    Settings,
    Ids,
    Keys,
}

impl ConfigSource {
    pub const ALL: [Self; 3] = [Self::Settings, Self::Ids, Self::Keys];

    /// The pod template annotation that records its version.
    pub fn annotation_key(self) -> &'static str {
        match self {
            Self::Settings => "ccm-settings",
            Self::Ids => "ccm-ids",
            Self::Keys => "cs-keys",
        }
    }
}

impl History {
    /// When the script first deleted the object of `node`, an ancestor's object, or the namespace.
    pub fn find_deletion_time(&self, graph: &Graph, node: usize) -> Option<Timestamp> {
        let ancestor_indices: Vec<_> =
            std::iter::successors(Some(node), |&index| graph.nodes[index].parent).collect();
        let includes_node =
            |deleted: &Option<usize>| deleted.is_none_or(|index| ancestor_indices.contains(&index));
        self.deletions.iter().find(|(deleted, _)| includes_node(deleted)).map(|(_, time)| *time)
    }
}

impl Evidence {
    pub fn filter_requests<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Request> {
        self.requests.iter().filter(|request| node.matches_id(&request.path))
    }

    /// The time and `observedGeneration` of each status write that set `Ready` to true for `node`.
    pub fn list_ready_writes<'a>(
        &'a self,
        node: &'a Node,
    ) -> impl Iterator<Item = (Timestamp, i64)> {
        let resource = format!("{}/status", node.kind.plural());
        let is_status =
            move |event: &&AuditEvent| event.resource == resource && event.name == node.name;
        self.list_accepted_writes().filter(is_status).filter_map(|event| {
            let ready = find_ready_condition(event).filter(|ready| ready["status"] == "True")?;
            Some((event.received_at, ready["observedGeneration"].as_i64()?))
        })
    }

    /// Each change to the workload's pod template, with the annotations that it set.
    pub fn list_rollouts(&self) -> impl Iterator<Item = (Timestamp, &Map<String, Value>)> {
        self.list_accepted_writes().filter(|event| event.resource == "deployments").filter_map(
            |event| {
                Some((
                    event.received_at,
                    event.patch.pointer("/spec/template/metadata/annotations")?.as_object()?,
                ))
            },
        )
    }

    pub fn list_accepted_writes(&self) -> impl Iterator<Item = &AuditEvent> {
        self.writes.iter().filter(|event| (200..300).contains(&event.status_code))
    }

    /// Formats the script, followed by both logs, the steps and the disruptions in chronological order.
    pub fn format_timeline(&self, disruptions: &[String]) -> String {
        let History { edits, deletions, changes } = &self.history;
        let mut lines = disruptions.to_vec();
        lines.extend(edits.iter().map(|edit| format!("{:.3} user: {edit:?}", edit.time)));
        lines.extend(
            deletions.iter().map(|(node, time)| format!("{time:.3} user: delete {node:?}")),
        );
        lines.extend(
            changes.iter().map(|(source, time)| format!("{time:.3} user: change {source:?}")),
        );
        lines.extend(self.requests.iter().map(|request| {
            let Request { started, user_agent, outcome, body, .. } = request;
            format!("{started:.3} {user_agent:?}: {request} {outcome:?} {body}")
        }));
        lines.extend(self.writes.iter().map(|event| {
            let AuditEvent {
                received_at, account, verb, resource, name, status_code, patch, ..
            } = event;
            let summary = find_ready_condition(event).unwrap_or(patch);
            format!("{received_at:.3} {account}: {verb} {resource} {name} {status_code} {summary}")
        }));
        lines.sort();
        format!("{:#?}\n{}", self.script, lines.join("\n"))
    }
}

/// The `Ready` condition in a JSON patch of the whole status.
fn find_ready_condition(event: &AuditEvent) -> Option<&Value> {
    let status = event.patch.as_array()?.iter().find(|operation| operation["path"] == "/status")?;
    status["value"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == "Ready")
}
