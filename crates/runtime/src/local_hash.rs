//! Hashes for in-memory comparison.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

/// Hashes `value` with a key that is random for each process, so that no user can cause a collision.
pub(crate) fn compute_local_hash(value: impl Hash) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one(value)
}
