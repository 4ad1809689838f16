//! The records of long-running operations.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::Instant,
};

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::{Style, id::ResourceId, message::HttpResponse};

/// The error that a long-running operation fails with.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperationFailure {
    pub code: String,
    pub message: String,
}

/// The faults that apply to the operation that a request may start.
#[derive(Default)]
pub struct OperationFaults {
    /// The number of the `Hold` fault that keeps the operation running.
    pub hold_fault: Option<u64>,
    pub failure: Option<OperationFailure>,
}

impl OperationFaults {
    pub(super) fn is_empty(&self) -> bool {
        self.hold_fault.is_none() && self.failure.is_none()
    }
}

#[derive(Clone)]
pub enum OperationKind {
    Write(ResourceId),
    Delete(ResourceId),
    /// Contains the response body.
    Action(Value),
    /// Contains the vault name in lower case.
    Purge(String),
}

#[derive(Clone)]
pub struct Operation {
    pub kind: OperationKind,
    pub style: Style,
    pub failure: Option<OperationFailure>,
    pub is_running: bool,
}

#[derive(Clone, Default)]
pub struct OperationTable {
    pub by_id: HashMap<Uuid, Operation>,
    /// The completion time of each running operation that is not held.
    pub deadlines: BTreeSet<(Instant, Uuid)>,
    /// The held operations, by fault number.
    pub held_by_fault: HashMap<u64, Vec<Uuid>>,
    /// The completed operations that are still in `by_id`, oldest first.
    pub completed: VecDeque<Uuid>,
}

impl OperationTable {
    pub fn is_delete(&self, operation_id: Uuid) -> bool {
        self.by_id
            .get(&operation_id)
            .is_some_and(|operation| matches!(operation.kind, OperationKind::Delete(_)))
    }

    pub fn find(&self, operation_id: &str) -> Result<(Uuid, &Operation), HttpResponse> {
        let found = Uuid::parse_str(operation_id)
            .ok()
            .and_then(|operation_id| Some((operation_id, self.by_id.get(&operation_id)?)));
        found.ok_or_else(|| {
            HttpResponse::error(
                404,
                "OperationNotFound",
                format!("There is no operation '{operation_id}'."),
            )
        })
    }
}
