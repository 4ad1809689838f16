//! Which version of a source a workload's pods run, as inferred from its template and its record.

use crate::record::RecordEntry;
use crate::source::{Source, SourceId, Sources, is_version};
use crate::workload::Workload;

/// A source whose data is newer than the template that an undo has restored.
#[derive(Debug, PartialEq)]
pub struct UndoRequest {
    /// The source to restore.
    pub source: SourceId,
    /// The version that the restored template names.
    pub target_version: String,
    /// Whether the intent is stored on the workload, so that the source may be rewritten now.
    pub is_recorded: bool,
}

/// What the pods run of one source.
pub(crate) enum SourceState<'a> {
    /// Nothing is recorded, so they are assumed to run the current data.
    Unknown,
    Running(&'a str),
    /// Configurator made a newer version and did not roll this workload.
    Outdated,
    StampRemoved,
    UndoRequested {
        version: &'a str,
        is_recorded: bool,
    },
    Restored,
}

pub(crate) fn infer_source_state<'a>(
    workload: &'a Workload,
    id: &SourceId,
    source: &Source,
) -> SourceState<'a> {
    let stamp = workload.template_annotation(&id.format_stamp_key());
    let stamped_version = stamp.filter(|stamp| is_version(stamp));
    let entry = workload.record.sources.get(id);
    let matching_entry = entry.filter(|entry| entry.stamp.as_deref() == stamp);
    let compare_with_source = |version| match source.is_current_version(version) {
        Some(true) => SourceState::Running(version),
        _ => SourceState::UndoRequested { version, is_recorded: false },
    };
    if workload.record.is_rolled_back {
        let recorded =
            matching_entry.map(|entry| entry.restoring.as_deref().unwrap_or(&entry.version));
        if let Some(version) = recorded.or(stamped_version) {
            return compare_with_source(version);
        }
    }
    match (matching_entry, stamped_version) {
        (Some(RecordEntry { restoring: Some(version), version: running, .. }), _) => {
            match source.is_current_version(running) {
                Some(true) => SourceState::UndoRequested { version, is_recorded: true },
                _ => SourceState::Restored,
            }
        }
        (Some(entry), _) => SourceState::Running(&entry.version),
        (None, Some(stamp)) if entry.is_some() => compare_with_source(stamp),
        (None, Some(stamp)) => SourceState::Running(stamp),
        (None, None) => match (stamp, entry, &source.configurator_version) {
            (None, Some(_), _) => SourceState::StampRemoved,
            (Some(stamp), None, Some(latest)) if stamp != latest => SourceState::Outdated,
            _ => SourceState::Unknown,
        },
    }
}

/// Returns the sources that an undo would rewrite. Check each before
/// [`plan_rollout`](crate::plan_rollout).
pub fn list_undo_requests(workload: &Workload, sources: &Sources) -> Vec<UndoRequest> {
    let to_request = |(id, source): (&SourceId, _)| match infer_source_state(workload, id, source) {
        SourceState::UndoRequested { version, is_recorded } => Some(UndoRequest {
            source: id.clone(),
            target_version: version.to_owned(),
            is_recorded,
        }),
        _ => None,
    };
    sources.iter().filter_map(to_request).collect()
}
