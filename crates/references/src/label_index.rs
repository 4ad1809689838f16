//! An inverted index by label for one collection: from a selection to targets, and the reverse.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use armature_api::compute_hash;

use crate::selector::Operator;
use crate::{Selection, Target};

/// The hash of a label, a label key or a controller UID. Every lookup result is checked against the
/// selection, so collisions are harmless.
type LabelHash = u64;

/// The bucket for selections with no positive requirement, which any target may match.
const WILDCARD_HASH: LabelHash = 0;

#[derive(Default)]
pub(crate) struct LabelIndex {
    target_names: HashMap<LabelHash, HashSet<Arc<str>>>,
    selections: HashMap<LabelHash, HashSet<Arc<Selection>>>,
    tracked: HashMap<Arc<Selection>, TrackedSelection>,
}

struct TrackedSelection {
    reference_count: usize,
    /// The buckets of `LabelIndex::selections` that contain the selection.
    hashes: Vec<LabelHash>,
}

impl LabelIndex {
    pub fn is_empty(&self) -> bool {
        self.target_names.is_empty() && self.tracked.is_empty()
    }

    pub fn update_target(&mut self, name: &Arc<str>, old: Option<&Target>, new: Option<&Target>) {
        for hash in old.into_iter().flat_map(list_target_hashes) {
            remove_from_bucket(&mut self.target_names, hash, name);
        }
        for hash in new.into_iter().flat_map(list_target_hashes) {
            self.target_names.entry(hash).or_default().insert(name.clone());
        }
    }

    pub fn track_selection(&mut self, selection: &Arc<Selection>) {
        if let Some(tracked) = self.tracked.get_mut(selection) {
            tracked.reference_count += 1;
            return;
        }
        // Use the requirement with the smallest buckets, so that `app=shop,id=N` is indexed by `id`.
        let hashes = list_required_hashes(selection).min_by_key(|hashes| {
            count_entries(&self.target_names, hashes) + count_entries(&self.selections, hashes)
        });
        let hashes = hashes.unwrap_or_else(|| vec![WILDCARD_HASH]);
        for hash in &hashes {
            self.selections.entry(*hash).or_default().insert(selection.clone());
        }
        self.tracked.insert(selection.clone(), TrackedSelection { reference_count: 1, hashes });
    }

    pub fn untrack_selection(&mut self, selection: &Arc<Selection>) {
        let Entry::Occupied(mut tracked) = self.tracked.entry(selection.clone()) else { return };
        tracked.get_mut().reference_count -= 1;
        if tracked.get().reference_count == 0 {
            for hash in tracked.remove().hashes {
                remove_from_bucket(&mut self.selections, hash, selection);
            }
        }
    }

    /// Returns the tracked selections that `target` matches.
    pub fn find_selections(&self, target: &Target) -> HashSet<Arc<Selection>> {
        let hashes = list_target_hashes(target).chain([WILDCARD_HASH]);
        let buckets = hashes.filter_map(|hash| self.selections.get(&hash));
        buckets.flatten().filter(|selection| selection.matches(target)).cloned().collect()
    }

    /// Returns a superset of the names that match `selection`, or `None` if any target may match.
    pub fn list_candidates(&self, selection: &Selection) -> Option<Vec<Arc<str>>> {
        let hashes = list_required_hashes(selection)
            .min_by_key(|hashes| count_entries(&self.target_names, hashes))?;
        let names = hashes.iter().filter_map(|hash| self.target_names.get(hash)).flatten();
        Some(HashSet::<&Arc<str>>::from_iter(names).into_iter().cloned().collect())
    }
}

fn hash_label(key: &str, value: Option<&str>) -> LabelHash {
    compute_hash(&(key, value))
}

fn list_target_hashes(target: &Target) -> impl Iterator<Item = LabelHash> {
    (target.labels.iter())
        .flat_map(|(key, value)| [hash_label(key, Some(value)), hash_label(key, None)])
        .chain(target.controller_uid.iter().map(compute_hash))
}

/// Returns one set of hashes for each positive requirement. A match has a hash from every set.
fn list_required_hashes(selection: &Selection) -> impl Iterator<Item = Vec<LabelHash>> {
    let labels = selection.requirements.iter().filter_map(|requirement| {
        let key = &requirement.key;
        match requirement.operator {
            Operator::In => {
                Some(requirement.values.iter().map(|value| hash_label(key, Some(value))).collect())
            }
            Operator::Exists => Some(vec![hash_label(key, None)]),
            Operator::NotIn | Operator::DoesNotExist => None,
        }
    });
    labels.chain(selection.controller_uid.iter().map(|uid| vec![compute_hash(uid)]))
}

fn count_entries<T>(buckets: &HashMap<LabelHash, HashSet<T>>, hashes: &[LabelHash]) -> usize {
    hashes.iter().filter_map(|hash| buckets.get(hash)).map(HashSet::len).sum()
}

fn remove_from_bucket<T: Eq + Hash>(
    buckets: &mut HashMap<LabelHash, HashSet<T>>,
    hash: LabelHash,
    item: &T,
) {
    if let Entry::Occupied(mut bucket) = buckets.entry(hash)
        && bucket.get_mut().remove(item)
        && bucket.get().is_empty()
    {
        bucket.remove();
    }
}
