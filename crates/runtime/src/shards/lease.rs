//! The shards that this replica owns, and until when.

use std::ops::BitOr;
use std::time::Instant;

use super::set::ShardSet;
use crate::enqueue_options::EnqueueOptions;

#[derive(Default)]
pub(crate) struct ShardLease {
    /// The shards in which this replica may write.
    owned: ShardSet,
    /// The owned shards in which a reconcile may start. The others are draining.
    active: ShardSet,
    /// The shard of each running reconcile.
    running: Vec<ShardSet>,
    /// `None` until the first renewal.
    valid_until: Option<Instant>,
    /// How often other replicas have taken this one's shards. A reconcile that started before an
    /// eviction may not write, even if its shard has been acquired again.
    eviction_count: u64,
}

impl ShardLease {
    pub fn has_been_renewed(&self) -> bool {
        self.valid_until.is_some()
    }

    /// Whether the last renewal is recent enough for this replica to write.
    pub fn is_valid(&self) -> bool {
        self.valid_until.is_some_and(|valid_until| Instant::now() < valid_until)
    }

    /// Whether a reconcile may start for the object with these `options`.
    pub fn is_active(&self, options: &EnqueueOptions) -> bool {
        self.active.contains(options)
    }

    /// Whether a shard will be released as soon as its running reconciles end.
    pub fn is_draining(&self) -> bool {
        self.owned != self.active
    }

    pub fn owned_shards(&self) -> ShardSet {
        self.owned
    }

    /// The shards in which a reconcile is running.
    pub fn busy_shards(&self) -> ShardSet {
        self.running.iter().copied().fold(ShardSet::NONE, BitOr::bitor)
    }

    pub fn eviction_count(&self) -> u64 {
        self.eviction_count
    }

    /// Returns whether `recorded`, this replica's shards in the Lease, lacks an owned shard. If so,
    /// it counts an eviction and gives up all shards.
    pub fn detect_eviction(&mut self, recorded: ShardSet) -> bool {
        let is_evicted = self.owned & recorded != self.owned;
        if is_evicted {
            self.eviction_count += 1;
            self.owned = ShardSet::NONE;
        }
        is_evicted
    }

    /// Gives up the owned shards that are not in `shards`.
    pub fn restrict(&mut self, shards: ShardSet) {
        self.owned = self.owned & shards;
    }

    pub fn renew(&mut self, owned: ShardSet, valid_until: Option<Instant>) {
        self.owned = owned;
        self.valid_until = valid_until;
    }

    /// Sets the active shards, and returns the previous ones.
    pub fn replace_active_shards(&mut self, active: ShardSet) -> ShardSet {
        std::mem::replace(&mut self.active, active)
    }

    pub fn begin_reconcile(&mut self, options: &EnqueueOptions) {
        self.running.push(ShardSet::from_options(options));
    }

    /// `options` must be those that were passed to [`Self::begin_reconcile`].
    pub fn end_reconcile(&mut self, options: &EnqueueOptions) {
        let shard = ShardSet::from_options(options);
        if let Some(index) = self.running.iter().position(|running| *running == shard) {
            self.running.swap_remove(index);
        }
    }
}
