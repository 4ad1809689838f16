//! The previous result of each reference, read from the object's status.

use std::collections::{BTreeMap, HashMap, HashSet};

use armature_api::Digest;
use armature_api::status::{ResolvedReference, ResolvedTarget};

use crate::MAX_INPUT_BYTES;
use crate::reference::Reference;

pub(crate) struct PreviousResolutions<'a> {
    by_path: &'a BTreeMap<String, ResolvedReference>,
    by_digest: HashMap<&'a Digest, &'a ResolvedReference>,
    /// The addresses of the target lists that were passed to [`Self::try_retain_targets`].
    retained: HashSet<*const ResolvedTarget>,
    retained_bytes: usize,
}

impl<'a> PreviousResolutions<'a> {
    pub fn new(by_path: &'a BTreeMap<String, ResolvedReference>) -> Self {
        let by_digest = by_path.values().map(|entry| (&entry.reference_digest, entry)).collect();
        Self { by_path, by_digest, retained: HashSet::new(), retained_bytes: 0 }
    }

    /// Returns the previous targets of `reference`, even if its list index has changed, and never
    /// those of a different reference that was at `path`.
    pub fn find_targets(&self, path: &str, reference: &Reference) -> &'a [ResolvedTarget] {
        let entry =
            self.by_path.get(path).filter(|entry| entry.reference_digest == reference.digest);
        let entry = entry.or_else(|| self.by_digest.get(&reference.digest).copied());
        entry.map_or(&[], |entry| &entry.targets)
    }

    /// Returns whether the previous `targets` of a blocked reference may stay in status. Duplicate
    /// references share one entry, and the total is limited, so that edits cannot grow the status
    /// without bound.
    pub fn try_retain_targets(&mut self, targets: &[ResolvedTarget]) -> bool {
        let is_first = self.retained.insert(targets.as_ptr());
        if is_first {
            self.retained_bytes += compute_stored_size(targets);
        }
        is_first && self.retained_bytes <= MAX_INPUT_BYTES
    }
}

/// Returns the bytes that `targets` use in status. Each id is stored in `values` and in `sources`.
pub(crate) fn compute_stored_size(targets: &[ResolvedTarget]) -> usize {
    targets
        .iter()
        .map(|target| target.name.len() + target.uid.len() + 2 * target.id.as_str().len())
        .sum()
}
