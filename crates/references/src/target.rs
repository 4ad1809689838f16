//! The projection of an object that its dependents read.

use armature_api::status::{Applied, Resolved};
use armature_api::{ArmId, ConditionStatus, ConditionType, Object, ObjectKey, Reason};

use crate::build_config_entry_key;

/// The fields of an object that are needed to select it and to resolve a reference to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    /// `metadata.labels`, sorted by key.
    pub labels: Box<[(String, String)]>,
    /// The UID in its controlling ownerReference.
    pub controller_uid: Option<String>,
    /// Its identity and lifecycle state.
    pub state: TargetState,
    /// Set while its own unresolved inputs prevent its creation.
    pub blocked: Option<Box<BlockedState>>,
}

/// The fields that a dependent reads after it has selected a target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TargetState {
    /// `metadata.uid`, which distinguishes a recreated object with the same name.
    pub uid: String,
    /// The ARM id in its claim.
    pub id: Option<ArmId>,
    /// The parent id for its children, if that differs from `id`.
    pub child_scope: Option<ArmId>,
    /// An ARM create operation is in progress.
    pub is_creating: bool,
    /// The object has a `deletionTimestamp`.
    pub is_deleting: bool,
    /// Whether the resource exists in Azure. `None` while `Observed` is `Unknown`.
    pub is_observed: Option<bool>,
    /// The resource is someone else's and the object has `ifExists: Fail`, so no dependent may use it.
    pub is_forbidden: bool,
}

/// A blocked object's edges in the wait-for graph.
#[derive(Clone, Debug, PartialEq)]
pub struct BlockedState {
    /// The objects, and ConfigMap and Secret entries, that it waits for.
    pub waiting_for: Vec<ObjectKey>,
    /// The ConfigMap and Secret entries that it will export once it exists.
    pub exported_entries: Vec<ObjectKey>,
    /// One of its conditions has the reason `DependencyCycle`.
    pub reports_cycle: bool,
}

impl Target {
    /// Reads the target's fields from the metadata and status of `object`.
    pub fn from_object(object: &Object) -> Self {
        let state = TargetState::from_object(object);
        let blocked = state.can_deadlock().then(|| BlockedState::from_object(object)).flatten();
        Self {
            labels: object.metadata.labels.clone().into_iter().collect(),
            controller_uid: get_controller_uid(object).map(str::to_owned),
            blocked: blocked.map(Box::new),
            state,
        }
    }

    pub(crate) fn get_label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(label_key, _)| label_key == key).map(|(_, value)| value.as_str())
    }
}

impl TargetState {
    pub(crate) fn from_object(object: &Object) -> Self {
        let applied = object.block::<Applied>().unwrap_or_default();
        let observed = object.condition(ConditionType::Observed);
        Self {
            uid: object.metadata.uid.clone(),
            id: applied.id().cloned(),
            is_creating: applied.is_creating(),
            child_scope: applied.child_scope,
            is_deleting: object.is_deleting(),
            is_forbidden: observed
                .as_ref()
                .is_some_and(|condition| condition.reason == Reason::AlreadyExists),
            is_observed: match observed.map(|condition| condition.status) {
                Some(ConditionStatus::True) => Some(true),
                Some(ConditionStatus::Unknown) => None,
                Some(ConditionStatus::False) | None => Some(false),
            },
        }
    }

    /// Whether the resource is known to exist in Azure and the object is not being deleted.
    pub(crate) fn is_available(&self) -> bool {
        self.is_observed == Some(true) && !self.is_deleting
    }

    /// Whether the object's creation has yet to start, so that its inputs block its dependents too.
    pub(crate) fn can_deadlock(&self) -> bool {
        self.is_observed != Some(true) && !self.is_creating && !self.is_deleting
    }
}

impl BlockedState {
    fn from_object(object: &Object) -> Option<Self> {
        let resolved = object.block::<Resolved>().filter(|resolved| {
            resolved.generation == object.metadata.generation && !resolved.waiting_for.is_empty()
        })?;
        let waiting_for = resolved.waiting_for.iter().filter_map(|path| ObjectKey::from_path(path));
        let mut conditions = [ConditionType::OwnerResolved, ConditionType::ReferencesResolved]
            .into_iter()
            .filter_map(|condition_type| object.condition(condition_type));
        Some(Self {
            waiting_for: waiting_for.collect(),
            exported_entries: list_exported_entries(object),
            reports_cycle: conditions.any(|condition| condition.reason == Reason::DependencyCycle),
        })
    }
}

/// Returns the UID in the controlling ownerReference of `object`.
pub fn get_controller_uid(object: &Object) -> Option<&str> {
    let mut owners = object.metadata.owner_references.iter();
    owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid.as_str())
}

fn list_exported_entries(object: &Object) -> Vec<ObjectKey> {
    let entries = object.operator_spec().exports().filter_map(|export| {
        let namespace = export.namespace().unwrap_or(&object.metadata.namespace);
        Some(build_config_entry_key(export.kind, namespace, export.name()?, export.key()?))
    });
    entries.collect()
}
