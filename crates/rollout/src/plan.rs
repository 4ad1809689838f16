//! Computes the one patch that a workload needs, from its record and its sources.

use std::collections::BTreeMap;

use armature_api::{Problem, Reason};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::record::{Record, RecordEntry};
use crate::source_state::{SourceState, infer_source_state, list_undo_requests};
use crate::triggers::MAX_SOURCES;
use crate::undo::UndoRejection;
use crate::{Source, SourceId, Sources, Triggers, Workload};

const CONFIGURATOR_MARKER: (&str, &str) = ("config-sync-controller", "configurator");
/// Changes the template when the pods have to restart and no stamp changes.
const RESTARTED_AT: &str = "armature.dev/restarted-at";

/// Why a workload rolls. If there are several causes, the last in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Configurator's contract requires a stamp that the template has never had.
    FirstStamp,
    /// A source has new data.
    Change,
    /// A stamp was removed from the template. Restoring it cancels the rollout that the removal
    /// began.
    StampRemoved,
    /// A source has its old data back, which the pods that the undo started may have missed.
    Undo,
}

impl Cause {
    /// The value of the `cause` label in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FirstStamp => "first_stamp",
            Self::Change => "change",
            Self::StampRemoved => "stamp_removed",
            Self::Undo => "undo",
        }
    }
}

/// The result of [`plan_rollout`].
#[derive(Debug)]
pub struct Plan<'a> {
    /// The pending rollout, which starts when its [`RolloutGate`](crate::RolloutGate) allows.
    pub rollout: Option<Rollout>,
    /// A source is to be rewritten once the record says so.
    pub is_restoring: bool,
    pub(crate) workload: &'a Workload<'a>,
    triggers: &'a Triggers,
    sources: &'a Sources,
    /// What to store as long as the template stays as it is.
    record: Record,
}

/// A change to the pod template that is due.
#[derive(Debug, PartialEq)]
pub struct Rollout {
    /// The most significant of its causes.
    pub cause: Cause,
    /// The sources that cause it.
    pub sources: Vec<SourceId>,
}

/// Plans for `sources`, which are those that exist and that `triggers` follows. `rejections` has
/// the undo requests that must not be carried out.
pub fn plan_rollout<'a>(
    workload: &'a Workload<'a>,
    triggers: &'a Triggers,
    sources: &'a Sources,
    rejections: &BTreeMap<SourceId, UndoRejection>,
) -> Plan<'a> {
    let is_marked =
        workload.template_annotation(CONFIGURATOR_MARKER.0) == Some(CONFIGURATOR_MARKER.1);
    // Configurator misses some ways to read a source. Their stamps can wait for a real change.
    let is_taken_over = is_marked && !workload.record.config_sync;
    let config_sync = triggers.requires_stamps && is_marked;
    let mut record = Record { config_sync, is_rolled_back: false, ..workload.record.clone() };
    // An entry with a stamp is kept, so that the next rollout removes the stamp.
    record.sources.retain(|id, entry| {
        should_keep_entry(workload, triggers, sources, id) || entry.stamp.is_some()
    });
    let mut causes = Vec::new();
    for (id, source) in sources {
        let stamp = workload.template_annotation(&id.format_stamp_key()).map(str::to_owned);
        let current = RecordEntry { version: source.version.clone(), stamp, restoring: None };
        let with_version =
            |version: &str| RecordEntry { version: version.to_owned(), ..current.clone() };
        let (entry, cause) = match infer_source_state(workload, id, source) {
            SourceState::Unknown
                if triggers.requires_stamps && current.stamp.is_none() && !is_taken_over =>
            {
                (None, Some(Cause::FirstStamp))
            }
            SourceState::Running(version) if source.is_current_version(version) == Some(false) => {
                (Some(with_version(version)), Some(Cause::Change))
            }
            SourceState::Unknown | SourceState::Running(_) => (Some(current), None),
            SourceState::Outdated => (None, Some(Cause::Change)),
            SourceState::StampRemoved => (None, Some(Cause::StampRemoved)),
            SourceState::Restored => (None, Some(Cause::Undo)),
            SourceState::UndoRequested { version, .. } => match rejections.get(id) {
                None => {
                    (Some(RecordEntry { restoring: Some(version.to_owned()), ..current }), None)
                }
                Some(UndoRejection::NotRolledOut) => {
                    (Some(with_version(version)), Some(Cause::Change))
                }
                Some(_) => (Some(current), None),
            },
        };
        record.sources.extend(entry.map(|entry| (id.clone(), entry)));
        causes.extend(cause.map(|cause| (id.clone(), cause)));
    }
    let marker_cause = (triggers.requires_stamps && !is_marked).then_some(Cause::FirstStamp);
    let cause = causes.iter().map(|(_, cause)| *cause).chain(marker_cause).max();
    // One rollout serves all the sources of an undo, so it waits until each has been rewritten.
    let is_restoring = list_undo_requests(workload, sources)
        .iter()
        .any(|request| !rejections.contains_key(&request.source));
    let rollout = cause
        .filter(|_| !is_restoring)
        .map(|cause| Rollout { cause, sources: causes.into_iter().map(|(id, _)| id).collect() });
    if rollout.is_none() || workload.record.is_rolled_back {
        record.pending_since = None;
    }
    Plan { rollout, is_restoring, workload, triggers, sources, record }
}

/// A missing source may be created again with other data, so its entry is kept up to `MAX_SOURCES`.
fn should_keep_entry(
    workload: &Workload,
    triggers: &Triggers,
    sources: &Sources,
    id: &SourceId,
) -> bool {
    let is_within_limit = workload.record.sources.len() <= MAX_SOURCES;
    sources.contains_key(id) || (is_within_limit && triggers.may_follow(id))
}

impl Plan<'_> {
    /// When the pause period ends, if there is one. It begins `now` unless it has begun already.
    pub(crate) fn start_pause_period(&mut self, now: Timestamp) -> Option<Timestamp> {
        let period = self.triggers.pause_period?;
        self.record.pending_since.get_or_insert(now).saturating_add(period).ok()
    }

    /// A merge patch that stores the record and restarts nothing, if the record has changed.
    pub fn build_record_patch(&self) -> Option<Value> {
        let metadata = self.record.build_patch(&self.workload.object.metadata)?;
        Some(json!({"metadata": metadata}))
    }

    /// Returns the merge patch that starts the rollout.
    pub fn build_rollout_patch(&self, now: Timestamp, counts_toward_limit: bool) -> Value {
        let config_sync = self.triggers.requires_stamps;
        let mut record = Record { config_sync, pending_since: None, ..self.record.clone() };
        if counts_toward_limit {
            record.rolled_at = Some(now);
        }
        let mut stamps = Map::new();
        record.sources.retain(|id, _| {
            let is_followed = should_keep_entry(self.workload, self.triggers, self.sources, id);
            if !is_followed {
                stamps.insert(id.format_stamp_key(), Value::Null);
            }
            is_followed
        });
        for (id, Source { version, .. }) in self.sources {
            stamps.insert(id.format_stamp_key(), json!(version));
            let (stamp, version) = (Some(version.clone()), version.clone());
            record.sources.insert(id.clone(), RecordEntry { version, stamp, restoring: None });
        }
        if self.triggers.requires_stamps {
            stamps.insert(CONFIGURATOR_MARKER.0.to_owned(), json!(CONFIGURATOR_MARKER.1));
        }
        stamps.retain(|key, stamp| stamp.as_str() != self.workload.template_annotation(key));
        if stamps.is_empty() {
            stamps.insert(RESTARTED_AT.to_owned(), json!(now));
        }
        json!({
            "metadata": record.build_patch(&self.workload.object.metadata).unwrap_or_else(|| json!({})),
            "spec": self.workload.kind.build_spec(json!({"metadata": {"annotations": stamps}})),
        })
    }
}

impl Rollout {
    /// Returns the event to publish when the rollout starts.
    pub fn to_event(&self) -> Option<Problem> {
        let sources = self.sources.iter().map(SourceId::to_string).collect::<Vec<_>>().join(", ");
        Some(match self.cause {
            Cause::FirstStamp => return None,
            Cause::Change => Problem::info(Reason::ConfigChanged, format!("Rolling out {sources}")),
            Cause::Undo => Problem::info(
                Reason::ConfigRestored,
                format!("Rolling out the old data of {sources}"),
            ),
            Cause::StampRemoved => Problem::warning(
                Reason::StampRemoved,
                format!(
                    "The pod template lost its stamp for {sources}, which was put back. If that \
                     was an undo, copy the old data from a revision"
                ),
            ),
        })
    }
}
