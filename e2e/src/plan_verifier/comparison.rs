//! Compares a plan with the writes that were sent and the state that the objects reached.
//!
//! Both comparisons are symmetric. What a plan cannot know is exempt for each object separately:
//!
//! - A *pending* resource, with its descendants, has earlier work that can resume at any time: a
//!   deletion, an operation in Azure, or a retry behind a gate or a failed sign-in.
//! - An object whose write was sent can be blocked by Azure's response or by its resulting state.
//! - An object is not processed without the resolver, or if the operator cannot sign in.
//! - If any of these applies, or an exporter is missing, other objects can miss a dependency.

use std::collections::{HashMap, HashSet};

use armature_api::Reason;

use super::object_state::{
    ObjectState, is_known_before_write, is_missing_dependency, is_sign_in_failure,
};
use super::plan::{EntryKey, Plan, PlanEntry, SentWrite};

pub(super) struct Comparison<'a> {
    plan: &'a Plan,
    entries: HashMap<&'a EntryKey, &'a PlanEntry>,
    objects_before: HashMap<&'a EntryKey, &'a ObjectState>,
    objects_after: HashMap<&'a EntryKey, &'a ObjectState>,
    writes: &'a [SentWrite],
    written_ids: HashSet<&'a str>,
    pending_keys: HashSet<&'a EntryKey>,
    pending_ids: HashSet<&'a str>,
    /// Whether an object may be unavailable to its dependents for a cause that is exempt.
    has_exempt_dependency: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(
        plan: &'a Plan,
        objects_before: &'a [ObjectState],
        objects_after: &'a [ObjectState],
        writes: &'a [SentWrite],
    ) -> Self {
        let index_by_key = |objects: &'a [ObjectState]| {
            objects.iter().map(|object| (&object.key, object)).collect()
        };
        let entries: HashMap<_, _> = plan.entries.iter().map(|entry| (&entry.key, entry)).collect();
        let is_pending = |object: &&ObjectState| {
            let is_retried = object.blocked_reason.as_ref().is_some_and(|reason| {
                *reason == Reason::ReconciliationBlocked || is_sign_in_failure(reason)
            });
            object.is_deleting || is_retried && !entries.contains_key(&object.key)
        };
        let provisioning_keys = (plan.entries.iter())
            .filter(|entry| entry.blocked_reason() == Some(&Reason::Reconciling))
            .map(|entry| &entry.key);
        let pending_keys: HashSet<_> = (objects_before.iter().filter(is_pending))
            .map(|object| &object.key)
            .chain(provisioning_keys)
            .collect();
        let pending_ids = (objects_before.iter().chain(objects_after))
            .filter(|object| pending_keys.contains(&object.key))
            .filter_map(|object| object.id.as_deref())
            .collect();
        let written_ids: HashSet<_> = writes.iter().map(|write| write.path.as_str()).collect();
        let has_exempt_dependency = !pending_keys.is_empty()
            || objects_after.iter().any(|object| {
                let is_written = object.id.as_deref().is_some_and(|id| written_ids.contains(id));
                is_unprocessed(object)
                    || object.is_exporter_missing
                    || is_written && object.blocked_reason.is_some()
            });
        Self {
            plan,
            entries,
            objects_before: index_by_key(objects_before),
            objects_after: index_by_key(objects_after),
            writes,
            written_ids,
            pending_keys,
            pending_ids,
            has_exempt_dependency,
        }
    }

    /// Describes the first write that the plan does not have. Unlike a pending difference, it is final.
    pub fn find_unplanned_write(&self) -> Option<String> {
        let mut unsent_entries = Vec::from_iter(&self.plan.entries);
        let write = self.writes.iter().find(|write| {
            // The reconciler repeats a rejected write, but sends an accepted one only once.
            let is_planned = if write.is_accepted {
                let index = unsent_entries.iter().position(|entry| entry.matches_write(write));
                index.map(|index| unsent_entries.remove(index)).is_some()
            } else {
                self.plan.entries.iter().any(|entry| entry.matches_write(write))
            };
            !is_planned
                && !is_within(&write.path, &self.pending_ids)
                && !self.is_unattributed(write)
        })?;
        let SentWrite { method, path, api_version, body, .. } = write;
        Some(format!("unplanned {method} {path}?api-version={api_version} with the body {body:#}"))
    }

    /// Describes the first difference that further reconciles could still remove.
    pub fn find_pending_difference(&self) -> Option<String> {
        let is_in_progress = |object: &&&ObjectState| {
            let entry = self.entries.get(&object.key);
            let planned_reason = entry.and_then(|entry| entry.blocked_reason());
            object.is_in_progress && planned_reason != Some(&Reason::Reconciling)
        };
        if let Some(object) = self.objects_after.values().find(is_in_progress) {
            return Some(format!(
                "{} is still in progress: {:?}",
                object.key, object.blocked_reason
            ));
        }
        let mut entries = self.plan.entries.iter().filter(|entry| !self.is_entry_exempt(entry));
        let mut objects = self.objects_after.values().filter(|object| !self.is_exempt(object));
        entries
            .find_map(|entry| {
                self.find_unsent_write(entry).or_else(|| self.find_missing_block(entry))
            })
            .or_else(|| objects.find_map(|object| self.find_unplanned_block(object)))
    }

    fn find_unsent_write(&self, entry: &PlanEntry) -> Option<String> {
        let request = entry.request.as_ref()?;
        if self.writes.iter().any(|write| entry.matches_write(write)) {
            return None;
        }
        let reason =
            self.objects_after.get(&entry.key).and_then(|object| object.blocked_reason.as_ref());
        Some(format!(
            "the {} for {} was not sent; its reason is {reason:?}",
            request.method, entry.key
        ))
    }

    /// Checks that an object that the plan reports as blocked is blocked for that reason.
    fn find_missing_block(&self, entry: &PlanEntry) -> Option<String> {
        let planned_reason = entry.blocked_reason().filter(|reason| !is_sign_in_failure(reason))?;
        let actual_state = match self.objects_after.get(&entry.key) {
            Some(object) if object.is_blocked_by(planned_reason) => return None,
            Some(object) => format!("its reason is {:?}", object.blocked_reason),
            None if self.objects_before.contains_key(&entry.key) => "it was deleted".to_owned(),
            // It is in a namespace that the test does not own, or of a kind outside the catalog.
            None => return None,
        };
        Some(format!(
            "{} was planned as blocked by {planned_reason}, but {actual_state}",
            entry.key
        ))
    }

    /// Checks that the plan reports an object that is blocked before any write as blocked.
    fn find_unplanned_block(&self, object: &ObjectState) -> Option<String> {
        let reason =
            object.blocked_reason.as_ref().filter(|reason| is_known_before_write(reason))?;
        if object.id.as_deref().is_some_and(|id| self.written_ids.contains(id)) {
            return None;
        }
        let planned_action = match self.entries.get(&object.key) {
            // `find_missing_block` compares the reasons.
            Some(entry) if entry.blocked_reason().is_some() => return None,
            // The garbage collector has yet to delete it.
            Some(entry) if entry.is_removal() && !object.is_deleting => return None,
            Some(entry) => entry.action.as_str(),
            // A plan omits an object that is not in its files and whose reason does not change.
            None => match self.objects_before.get(&object.key) {
                Some(before) if before.is_blocked_by(reason) => return None,
                _ => "omitted",
            },
        };
        Some(format!(
            "{} is blocked by {reason}, but the plan has it as {planned_action}",
            object.key
        ))
    }

    fn is_entry_exempt(&self, entry: &PlanEntry) -> bool {
        self.pending_keys.contains(&entry.key)
            || entry.id.as_ref().is_some_and(|id| is_within(&id.to_lowercase(), &self.pending_ids))
            || self.objects_after.get(&entry.key).is_some_and(|object| self.is_exempt(object))
    }

    fn is_exempt(&self, object: &ObjectState) -> bool {
        let id = object.id.as_deref().unwrap_or_default();
        let is_caused_by_other_object = match &object.blocked_reason {
            // A write to an ancestor can close the owner gate, or delete the resource.
            Some(Reason::ReconciliationBlocked | Reason::AzureResourceNotFound) => {
                is_within(id, &self.written_ids)
            }
            Some(reason) => is_missing_dependency(reason) && self.has_exempt_dependency,
            None => false,
        };
        self.pending_keys.contains(&object.key)
            || is_within(id, &self.pending_ids)
            || is_unprocessed(object)
            || is_caused_by_other_object
    }

    /// Whether `write` may be for a pending object that had no claim when the objects were listed.
    fn is_unattributed(&self, write: &SentWrite) -> bool {
        let is_claimant = |object: &&ObjectState| object.id.as_ref() == Some(&write.path);
        let is_unclaimed =
            |key: &&EntryKey| self.objects_after.get(key).is_some_and(|object| object.id.is_none());
        self.pending_keys.iter().any(is_unclaimed) && !self.objects_after.values().any(is_claimant)
    }
}

/// Whether the reconciler could not get as far as the decision that the plan predicts.
fn is_unprocessed(object: &ObjectState) -> bool {
    object.is_resolver_missing || object.blocked_reason.as_ref().is_some_and(is_sign_in_failure)
}

/// Whether `id` is one of `scope_ids`, or a descendant of one.
fn is_within(id: &str, scope_ids: &HashSet<&str>) -> bool {
    let ancestor_ids = id.match_indices('/').map(|(index, _)| &id[..index]);
    ancestor_ids.chain([id]).any(|candidate| scope_ids.contains(candidate))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn new_object(name: &str, blocked_reason: Option<Reason>) -> ObjectState {
        ObjectState {
            key: EntryKey { kind: "Kind".into(), namespace: "namespace".into(), name: name.into() },
            id: Some(format!("/{name}")),
            blocked_reason,
            ..ObjectState::default()
        }
    }

    /// The action `create` has the request of [`new_write`]. A capitalized action is a blocked reason.
    fn new_entry(name: &str, action: &str) -> Value {
        let is_blocked = action.starts_with(char::is_uppercase);
        let request = json!({"method": "PUT", "apiVersion": "1", "body": {"key": "<secret>"}});
        json!({
            "kind": "Kind", "namespace": "namespace", "name": name, "id": format!("/{name}"),
            "action": if is_blocked { "blocked" } else { action },
            "request": (action == "create").then_some(request),
            "problem": is_blocked.then(|| json!({"reason": action})),
        })
    }

    fn new_write(name: &str) -> SentWrite {
        SentWrite {
            method: "PUT".into(),
            path: format!("/{name}"),
            api_version: "1".into(),
            body: json!({"key": "value"}),
            is_accepted: true,
        }
    }

    fn find_difference(
        entries: &[Value],
        objects_before: &[ObjectState],
        objects_after: &[ObjectState],
        writes: &[SentWrite],
    ) -> Option<String> {
        let plan = serde_json::from_value(json!({"resources": entries})).unwrap();
        let comparison = Comparison::new(&plan, objects_before, objects_after, writes);
        comparison.find_unplanned_write().or(comparison.find_pending_difference())
    }

    #[test]
    fn planned_write_must_be_sent_exactly_once() {
        let (entries, objects) = ([new_entry("a", "create")], [new_object("a", None)]);
        let has_difference =
            |writes: &[_]| find_difference(&entries, &[], &objects, writes).is_some();
        assert!(!has_difference(&[new_write("a")]));
        assert!(!has_difference(&[
            SentWrite { is_accepted: false, ..new_write("a") },
            new_write("a")
        ]));
        assert!(has_difference(&[]));
        assert!(has_difference(&[new_write("a"), new_write("a")]));
        assert!(has_difference(&[new_write("a"), new_write("b")]));
        assert!(has_difference(&[SentWrite { body: json!({}), ..new_write("a") }]));
    }

    #[test]
    fn planned_block_must_occur_with_the_same_reason() {
        let (entries, before) = ([new_entry("a", "DeletionBlocked")], [new_object("a", None)]);
        let has_difference = |after: &[_]| find_difference(&entries, &before, after, &[]).is_some();
        assert!(!has_difference(&[new_object("a", Some(Reason::DeletionBlocked))]));
        assert!(has_difference(&[new_object("a", Some(Reason::AlreadyManaged))]));
        assert!(has_difference(&[new_object("a", None)]));
        assert!(has_difference(&[]));
    }

    #[test]
    fn block_before_write_must_be_planned() {
        let blocked = [new_object("a", Some(Reason::PostReconciliationFailure))];
        assert!(find_difference(&[new_entry("a", "unchanged")], &blocked, &blocked, &[]).is_some());
        assert!(find_difference(&[], &[new_object("a", None)], &blocked, &[]).is_some());
        assert_eq!(find_difference(&[], &blocked, &blocked, &[]), None);
        let deleting =
            [ObjectState { is_deleting: true, ..new_object("a", Some(Reason::DeletionBlocked)) }];
        assert!(find_difference(&[new_entry("a", "release")], &[], &deleting, &[]).is_some());
    }

    #[test]
    fn block_after_write_is_exempt_with_its_dependents() {
        let entries = [new_entry("a", "create"), new_entry("b", "create")];
        let has_difference = |first_reason, second_reason| {
            let objects = [new_object("a", first_reason), new_object("b", Some(second_reason))];
            find_difference(&entries, &[], &objects, &[new_write("a")]).is_some()
        };
        assert!(!has_difference(Some(Reason::PostReconciliationFailure), Reason::WaitingForOwner));
        assert!(has_difference(Some(Reason::PostReconciliationFailure), Reason::AlreadyExists));
        assert!(has_difference(None, Reason::WaitingForOwner));
    }

    #[test]
    fn pending_deletion_exempts_only_its_resource_and_descendants() {
        let before = [ObjectState { is_deleting: true, ..new_object("a", None) }];
        assert_eq!(
            find_difference(&[], &before, &[], &[new_write("a"), new_write("a/child")]),
            None
        );
        assert!(find_difference(&[], &before, &[], &[new_write("ab")]).is_some());
    }
}
