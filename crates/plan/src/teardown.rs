//! How the deletions of an object and of its ancestors' objects affect each other.
//!
//! The garbage collector has no part in this. An ancestor decides first, and the objects of its
//! children are deleted only after Azure has deleted it.

use std::collections::HashMap;
use std::hash::Hash;

use armature_api::ObjectKey;

use crate::claim_entry::{ClaimEntry, OwnerLink};
use crate::claim_index::ClaimIndex;
use crate::permissions::{DeletionAction, EffectivePermissions};

/// What a terminating ancestor means for the deletion of a descendant. The greatest one decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AncestorEffect {
    /// The descendant follows its own policy.
    None,
    /// The ancestor has yet to pass its guards, so the descendant waits.
    Undecided,
    /// A guard, a pause or an error keeps the ancestor, so the descendant waits.
    Blocked,
    /// Policy keeps the ancestor's resource, so the descendant is released.
    Kept,
}

/// Returns the effect of `ancestor`, which has `permissions`, on a descendant in `namespace`.
///
/// An object never waits for another namespace, whose deletion may be waiting for that object.
pub fn compute_ancestor_effect<K>(
    ancestor: &ClaimEntry<K>,
    permissions: EffectivePermissions,
    namespace: &str,
) -> AncestorEffect {
    let summary = &ancestor.summary;
    let is_stopped =
        summary.declared_policy.is_none() || permissions.policy.permissions.is_paused();
    let is_local = ancestor.key.namespace() == namespace;
    if is_stopped && is_local {
        AncestorEffect::Blocked
    } else if permissions.is_kept_by_policy() {
        AncestorEffect::Kept
    } else if !is_local
        || summary.is_deletion_started
        || permissions.decide_deletion_action() != DeletionAction::Delete
    {
        AncestorEffect::None
    } else if summary.has_problem {
        AncestorEffect::Blocked
    } else {
        AncestorEffect::Undecided
    }
}

/// Returns the managers of the resources under that of `entry`, in its namespace.
pub fn list_local_descendants<'a, K: Clone + Eq + Hash>(
    index: &'a ClaimIndex<K>,
    entry: &'a ClaimEntry<K>,
) -> impl Iterator<Item = &'a ClaimEntry<K>> {
    index
        .list_descendants(&entry.id)
        .filter(|other| other.summary.is_manager && other.key.namespace() == entry.key.namespace())
}

/// An object that is deleted because Azure has deleted its owner's resource.
#[derive(Clone, Debug)]
pub struct ChildObject<K> {
    /// The object.
    pub key: ObjectKey<K>,
    /// Its `metadata.uid`.
    pub uid: Box<str>,
}

/// Returns the objects in the namespace of `entry` whose chain of `spec.owner` ends at it, or at a
/// removed object under it. An object whose claim is on a resource elsewhere is never included.
pub fn list_child_objects<K: Clone + Eq + Hash>(
    index: &ClaimIndex<K>,
    entry: &ClaimEntry<K>,
) -> Vec<ChildObject<K>> {
    let namespace = entry.key.namespace();
    let claimed = index
        .list_descendants(&entry.id)
        .filter(|other| other.key.namespace() == namespace)
        .filter_map(|other| {
            let OwnerLink { uid, is_missing } = other.owner.as_ref()?;
            let owner_uid = if *is_missing { &entry.uid } else { uid };
            Some((owner_uid, (&other.key, &other.uid, other.summary.is_deleting)))
        });
    let unclaimed = index
        .list_unlocated(namespace)
        .filter_map(|other| Some((&other.owner.as_ref()?.uid, (&other.key, &other.uid, false))));
    let mut children_by_owner = HashMap::<_, Vec<_>>::new();
    for (owner_uid, child) in claimed.chain(unclaimed) {
        children_by_owner.entry(owner_uid).or_default().push(child);
    }
    let (mut children, mut owner_uids) = (Vec::new(), vec![&entry.uid]);
    while let Some(owner_uid) = owner_uids.pop() {
        for (key, uid, is_deleting) in children_by_owner.remove(owner_uid).unwrap_or_default() {
            owner_uids.push(uid);
            children
                .extend((!is_deleting).then(|| ChildObject { key: key.clone(), uid: uid.clone() }));
        }
    }
    children
}
