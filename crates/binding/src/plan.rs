//! Decides which keys a binding owns, from the desired values and the target's field managers.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use armature_api::status::ANNOTATED_BLOCK_NAME;
use armature_api::{Block, ManagedFieldsEntry, Problem, Reason};
use serde::{Deserialize, Serialize};

use crate::binding::{Binding, MANAGER_PREFIX};
use crate::live_target::{FieldOwnership, LiveTarget};
use crate::spec::{Field, Target};

/// The block of `status.armature` that `annotation-syncer` writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Annotated {
    /// The binding's generation that this block was computed from.
    pub generation: i64,
    /// Stored before the first write to it, so that a later change of target can clean it up.
    pub target: Target,
    /// The UID of the object that `fields` refers to.
    pub target_uid: String,
    /// The keys that the binding has owned on that object. It reverts edits to these.
    pub fields: BTreeSet<Field>,
}

impl Block for Annotated {
    const NAME: &'static str = ANNOTATED_BLOCK_NAME;
}

/// Each field's value, or why it has none at present.
pub type DesiredFields = BTreeMap<Field, Result<String, Problem>>;

/// The result of [`plan_binding`].
#[derive(Debug)]
pub struct Plan {
    /// Every field that the binding is to own, if that differs from what it owns now.
    pub apply: Option<FieldOwnership>,
    /// What is still wrong after that apply.
    pub problem: Option<Problem>,
    /// The block to store after that apply.
    pub block: Annotated,
}

/// Returns the apply that releases every key of the field `manager`, if it owns any.
pub fn plan_release(manager: &str, live: &LiveTarget) -> Option<FieldOwnership> {
    (!live.list_owned_fields(manager).is_empty()).then(FieldOwnership::new)
}

/// Plans the apply that gives `live` the `desired` values. `previous` is the stored block.
pub fn plan_binding(
    binding: &Binding,
    desired: &DesiredFields,
    live: &LiveTarget,
    previous: &Annotated,
) -> Plan {
    let owned = live.list_owned_fields(&binding.manager);
    let context = OwnershipContext { binding, live, previous, owned: &owned };
    let mut fields = FieldOwnership::new();
    let mut problems = Vec::new();
    for (field, value) in desired {
        match field.validate_value(value) {
            Ok(value) => match context.should_own(field, value) {
                Ok(should_own) => {
                    fields.extend(should_own.then(|| (field.clone(), value.to_owned())))
                }
                Err(conflict) => problems.push(conflict),
            },
            Err(problem) => {
                fields.extend(owned.get(field).map(|current| (field.clone(), current.clone())));
                problems.push(problem);
            }
        }
    }
    if !binding.may_update {
        let differing = fields.iter().filter(|(field, value)| live.get_value(field) != Some(value));
        problems.extend(differing.map(|(field, _)| {
            let message =
                format!("{field}: the target differs, and managementPolicies lacks Update");
            Problem::warning(Reason::UpdateNotAllowed, message)
        }));
        fields = owned.clone();
    }
    let recorded =
        desired.keys().filter(|field| fields.contains_key(field) || context.was_owned(field));
    Plan {
        block: Annotated {
            generation: binding.generation,
            target: binding.target.clone(),
            target_uid: live.uid.clone(),
            fields: recorded.cloned().collect(),
        },
        apply: (fields != owned).then_some(fields),
        problem: Problem::combine(problems),
    }
}

struct OwnershipContext<'a> {
    binding: &'a Binding,
    live: &'a LiveTarget,
    previous: &'a Annotated,
    owned: &'a FieldOwnership,
}

impl OwnershipContext<'_> {
    fn was_owned(&self, field: &Field) -> bool {
        self.previous.target_uid == self.live.uid && self.previous.fields.contains(field)
    }

    /// Whether the binding should own `field` with `value`, or the conflict with another manager.
    fn should_own(&self, field: &Field, value: &str) -> Result<bool, Problem> {
        let Self { binding, live, previous, owned } = self;
        let path = ["metadata", field.section.as_str(), &field.key];
        let other_owners = Vec::from_iter(
            live.managed_fields
                .iter()
                .filter(|entry| entry.manager != binding.manager && entry.owns_field(&path)),
        );
        let is_binding = |entry: &&ManagedFieldsEntry| entry.manager.starts_with(MANAGER_PREFIX);
        let is_owned = owned.contains_key(field);
        match live.get_value(field) {
            None => Ok(true),
            Some(_) if is_owned && other_owners.is_empty() => Ok(true),
            // Sharing a key with a chart would make the chart's next change to it a conflict.
            Some(live_value) if live_value == value => {
                Ok(!other_owners.is_empty() && other_owners.iter().all(is_binding))
            }
            Some(_) => {
                let is_manual_edit = self.was_owned(field)
                    && !other_owners.iter().any(|entry| entry.is_manifest_applier());
                // Of two bindings with `onConflict: Take` the later one wins, so they do not alternate.
                let was_taken_by_binding = self.was_owned(field)
                    && !is_owned
                    && previous.generation == binding.generation
                    && other_owners.iter().any(is_binding);
                if is_manual_edit || binding.takes_conflicts && !was_taken_by_binding {
                    return Ok(true);
                }
                Err(describe_conflict(binding, field, other_owners.first().copied()))
            }
        }
    }
}

fn describe_conflict(
    binding: &Binding,
    field: &Field,
    owner: Option<&ManagedFieldsEntry>,
) -> Problem {
    let manager = owner.map_or("someone else", |entry| &entry.manager);
    let remedy = if binding.takes_conflicts {
        "remove it from one of the two bindings"
    } else {
        "remove it there, or set spec.onConflict to Take"
    };
    let message =
        format!("{field}: {manager} holds it on {} with another value; {remedy}", binding.target);
    Problem::error(Reason::Conflict, message)
}
