//! The result of a simulation. It holds no secret, and its JSON is the output of `plan -o json`.

use std::collections::BTreeMap;

use armature_api::{Object, Problem, Reason, Redactor, Severity};
use armature_plan::SECRET_MASK;
use serde::Serialize;
use serde_json::Value;

/// What applying the manifests would do in Azure.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The subscription of the user's credential.
    pub subscription: Option<String>,
    /// The API server's address, if a cluster was read.
    pub cluster: Option<String>,
    /// One entry for each object, in the order of the writes to Azure.
    pub resources: Vec<Entry>,
    /// The number of entries with each action.
    pub summary: BTreeMap<Action, usize>,
    /// What the simulation as a whole could not know.
    pub notes: Vec<String>,
}

/// What would happen to one object's resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It does not exist, and is created.
    Create,
    /// It differs from the spec, and is updated.
    Update,
    /// It exists, and the object becomes its manager. It is updated only if it differs.
    Adopt,
    /// The policy allows no write.
    Observe,
    /// It is deleted with the object.
    Delete,
    /// The object is deleted, and the resource stays.
    Release,
    /// The object is deleted, and another object takes the resource over.
    Move,
    /// The object would not become ready, or would not finish deleting.
    Blocked,
    /// It matches the spec.
    Unchanged,
}

/// The plan for one object.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// What would happen to its resource.
    pub action: Action,
    /// The object's kind, without the group.
    pub kind: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The `file:line` of its manifest, or `None` if only the cluster has the object.
    pub source: Option<String>,
    /// The resource's ARM id, if it is known.
    pub id: Option<String>,
    /// The write that Azure would receive.
    pub request: Option<Request>,
    /// The fields that `request` changes. Without a request, the differences that remain.
    pub changes: Vec<Change>,
    /// Set if `action` is [`Action::Blocked`].
    pub problem: Option<BlockReason>,
    /// Side effects, and what could not be known.
    pub notes: Vec<String>,
}

/// A write to the resource of an [`Entry`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// `PUT`, `PATCH` or `DELETE`.
    pub method: &'static str,
    /// The ARM api-version.
    pub api_version: &'static str,
    /// The body with its secrets masked, or null.
    pub body: Value,
}

/// One field that differs between Azure and the spec.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The field's path in the ARM body.
    pub path: String,
    /// The value in Azure, or null if it has none.
    pub before: Value,
    /// The desired value, or null if the field is removed.
    pub after: Value,
    /// Whether Azure is known to reject a change of this field.
    pub immutable: bool,
}

/// The condition that a blocked object's status would have.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BlockReason {
    /// The condition's reason.
    pub reason: Reason,
    /// `Error` if the user has to act, or if Azure could not be read.
    pub severity: Severity,
    /// The condition's message, redacted.
    pub message: String,
}

impl Entry {
    pub(crate) fn new(action: Action, object: &Object) -> Self {
        Self {
            action,
            kind: object.kind.clone(),
            namespace: object.metadata.namespace.clone(),
            name: object.metadata.name.clone(),
            source: None,
            id: None,
            request: None,
            changes: Vec::new(),
            problem: None,
            notes: Vec::new(),
        }
    }

    pub(crate) fn set_blocked(&mut self, Problem { reason, severity, message }: Problem) {
        self.action = Action::Blocked;
        self.request = None;
        self.problem = Some(BlockReason { reason, severity, message });
    }

    pub(crate) fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Azure may return a secret in an ordinary field, or quote it in a message.
    pub(crate) fn redact_secrets(&mut self, redactor: &Redactor) {
        let values =
            self.changes.iter_mut().flat_map(|change| [&mut change.before, &mut change.after]);
        for value in values.chain(self.request.iter_mut().map(|request| &mut request.body)) {
            redact_value(value, redactor);
        }
        if let Some(problem) = &mut self.problem {
            problem.message = redactor.redact(&problem.message);
        }
    }
}

fn redact_value(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) if text != SECRET_MASK => *text = redactor.redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(item, redactor)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| redact_value(member, redactor))
        }
        _ => {}
    }
}

impl Report {
    /// Whether any object is blocked with severity `Error`.
    pub fn has_errors(&self) -> bool {
        let mut problems = self.resources.iter().filter_map(|entry| entry.problem.as_ref());
        problems.any(|problem| problem.severity == Severity::Error)
    }

    /// Whether Azure would be written to, now or once a blocked object can continue.
    pub fn has_changes(&self) -> bool {
        self.resources
            .iter()
            .any(|entry| entry.request.is_some() || entry.action == Action::Blocked)
    }
}
