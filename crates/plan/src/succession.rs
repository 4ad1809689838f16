//! Renames and moves: which object takes over the claim of one that is being deleted.
//!
//! Both objects evaluate [`find_successor`] on the same index. The successor copies the claim, with
//! [`take_over`], and records whose it was. The other object sees that record and removes its finalizer.

use std::hash::Hash;

use armature_api::names::annotation::MOVED_TO;
use armature_api::policy::{DeclaredPolicy, ReconcilePolicy};
use armature_api::status::{Applied, Verb};
use armature_api::{ArmId, ObjectKey, Problem, Reason};

use crate::claim_entry::ClaimEntry;
use crate::claim_index::ClaimIndex;
use crate::write_state::{get_origin, set_origin};

/// In place of a name in `armature.dev/moved-to`: whichever object in the namespace declares the id.
pub const ANY_NAME: &str = "*";

/// The result of [`find_successor`].
#[derive(Debug)]
pub enum Succession<'a, K> {
    /// No other object is to have the claim.
    None,
    /// This object declares the id.
    Found(&'a ClaimEntry<K>),
    /// This object may declare the id, and has not been reconciled far enough to tell.
    Unlocated(&'a ObjectKey<K>),
    /// `armature.dev/moved-to` is malformed, or names no object that declares the id.
    Blocked(Problem),
}

/// The namespace and name in `armature.dev/moved-to`.
type MoveTarget<'a> = (&'a str, &'a str);

/// Returns the other namespace to which `entry` moves with its descendants, if there is one.
pub fn get_target_namespace<K>(entry: &ClaimEntry<K>) -> Option<&str> {
    let (namespace, _) = parse_move_target(entry.moved_to.as_deref()?)?;
    (entry.summary.is_manager && namespace != entry.key.namespace()).then_some(namespace)
}

fn parse_move_target(text: &str) -> Option<MoveTarget<'_>> {
    let is_name = |part: &str| {
        let is_allowed =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
        !part.is_empty() && part.bytes().all(is_allowed)
    };
    text.split_once('/')
        .filter(|(namespace, name)| is_name(namespace) && (is_name(name) || *name == ANY_NAME))
}

/// Returns the target in the annotation of `entry`, or else in that of an ancestor in its namespace.
fn find_move_target<'a, K: Clone + Eq + Hash>(
    index: &'a ClaimIndex<K>,
    entry: &'a ClaimEntry<K>,
) -> Result<Option<MoveTarget<'a>>, Problem> {
    let own_namespace = entry.key.namespace();
    if let Some(text) = &entry.moved_to {
        let (namespace, name) = parse_move_target(text).ok_or_else(|| {
            let message = format!("annotation {MOVED_TO}: {text:?} is not NAMESPACE/NAME; correct it, or remove it to delete the resource");
            Problem::warning(Reason::DeletionBlocked, message)
        })?;
        // The new manifest is often a copy of the old one, annotation included.
        if namespace != own_namespace || ![entry.key.name(), ANY_NAME].contains(&name) {
            return Ok(Some((namespace, name)));
        }
    }
    let ancestors = index
        .list_ancestors(&entry.id)
        .filter(|ancestor| ancestor.key.namespace() == own_namespace);
    Ok(ancestors.filter_map(get_target_namespace).last().map(|namespace| (namespace, ANY_NAME)))
}

/// Finds the object that is to have the claim of `entry` once `entry` is deleted. `inherited` is the
/// policy of the namespace of `entry`.
///
/// An object in another namespace is chosen only if an annotation in this one names that namespace.
pub fn find_successor<'a, K: Clone + Eq + Hash>(
    index: &'a ClaimIndex<K>,
    entry: &'a ClaimEntry<K>,
    inherited: Option<ReconcilePolicy>,
) -> Succession<'a, K> {
    if !entry.summary.is_manager || entry.operation == Some(Verb::Delete) {
        return Succession::None;
    }
    let target = match find_move_target(index, entry) {
        Ok(target) => target,
        Err(problem) => return Succession::Blocked(problem),
    };
    let (namespace, name) = target.unwrap_or((entry.key.namespace(), ANY_NAME));
    let inherited = inherited.filter(|_| namespace == entry.key.namespace());
    let is_eligible = |key: &ObjectKey<K>, declared: Option<DeclaredPolicy>| {
        let permissions =
            declared.map(|declared| declared.to_effective_policy(inherited).permissions);
        let is_observer = permissions
            .is_some_and(|permissions| !permissions.is_manager() && !permissions.is_paused());
        *key != entry.key
            && key.namespace() == namespace
            && (key.name() == name || name == ANY_NAME && !is_observer)
    };
    let has_taken_over = |other: &ClaimEntry<K>| other.moved_from.as_ref() == Some(&entry.uid);
    let successor = (index.get_claims(&entry.id).iter())
        .filter(|other| is_eligible(&other.key, other.summary.declared_policy))
        .filter(|other| !other.summary.is_deleting || has_taken_over(other))
        .min_by_key(|other| {
            (!has_taken_over(other), other.summary.precedence_key(namespace, other.key.name()))
        });
    if let Some(successor) = successor {
        return Succession::Found(successor);
    }
    let unlocated = (index.list_unlocated(namespace))
        .filter(|other| {
            other.may_declare(&entry.id) && is_eligible(&other.key, other.declared_policy)
        })
        .min_by_key(|other| other.key.name());
    match (unlocated, target) {
        (Some(other), _) => Succession::Unlocated(&other.key),
        (None, Some(target)) => Succession::Blocked(describe_missing_target(&entry.id, target)),
        (None, None) => Succession::None,
    }
}

fn describe_missing_target(id: &ArmId, (namespace, name): MoveTarget) -> Problem {
    let message = format!(
        "annotation {MOVED_TO}: no object {namespace}/{name} declares {id}; apply one that does, or to delete the \
         resource, remove the annotation from this object and from those of its ancestors"
    );
    Problem::warning(Reason::DeletionBlocked, message)
}

/// Returns the terminating object whose claim on `id` passes to `key`.
pub fn find_predecessor<'a, K: Clone + Eq + Hash>(
    index: &'a ClaimIndex<K>,
    id: &ArmId,
    key: &ObjectKey<K>,
    inherited: Option<ReconcilePolicy>,
) -> Option<&'a ClaimEntry<K>> {
    let is_handing_over = |entry: &&ClaimEntry<K>| {
        let permissions = entry
            .summary
            .declared_policy
            .map(|declared| declared.to_effective_policy(None).permissions);
        entry.summary.is_deleting
            && permissions.is_some_and(|permissions| !permissions.is_paused())
            && index
                .find_conflicting_manager(id, &entry.key)
                .is_none_or(|manager| manager.key == *key)
    };
    index.get_claims(id).iter().filter(is_handing_over).find(|entry| {
        match find_successor(index, entry, inherited) {
            Succession::Found(successor) => successor.key == *key,
            Succession::Unlocated(successor) => successor == key,
            Succession::None | Succession::Blocked(_) => false,
        }
    })
}

/// Copies what `predecessor` has recorded about the resource to `applied`, unless that has been done.
pub fn take_over<K>(applied: &mut Applied, predecessor: &ClaimEntry<K>) {
    let is_done = applied.moved_from.as_deref() == Some(&predecessor.uid);
    let Some(previous) = predecessor.final_block.as_deref().filter(|_| !is_done) else { return };
    set_origin(applied, get_origin(previous));
    applied.moved_from = Some(predecessor.uid.to_string());
    applied.last_applied.clone_from(&previous.last_applied);
    applied.operation.clone_from(&previous.operation);
    applied.instance.clone_from(&previous.instance);
    applied.observed_digest = applied.observed_digest.take().or(previous.observed_digest.clone());
    applied.retained_descendants.extend(previous.retained_descendants.clone());
}
