//! Sets of shards.

use std::ops::{BitAnd, BitOr, Not};

use serde::{Deserialize, Serialize};

use crate::enqueue_options::EnqueueOptions;

pub(super) const SHARD_COUNT: u32 = u64::BITS;

/// A bit set of the 64 shards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShardSet(pub(super) u64);

impl ShardSet {
    pub const NONE: Self = Self(0);

    /// The set that contains only the shard of the object with these `options`.
    pub fn from_options(options: &EnqueueOptions) -> Self {
        Self(1 << (options.shard_hash() % u64::from(SHARD_COUNT)))
    }

    /// Whether the set contains the shard of the object with these `options`.
    pub fn contains(self, options: &EnqueueOptions) -> bool {
        self & Self::from_options(options) != Self::NONE
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Returns the `count` shards of the set that have the lowest numbers.
    pub fn take_lowest(self, count: u32) -> Self {
        let bits = (0..SHARD_COUNT).map(|shard| 1 << shard).filter(|bit| self.0 & bit != 0);
        Self(bits.take(count as usize).sum())
    }
}

impl BitAnd for ShardSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ShardSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for ShardSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
