//! The assignment of shards to replicas.
//!
//! The table is stored in one Lease and changes only by compare-and-swap, so no shard ever has two
//! owners in it. Each replica changes its own row, and removes the rows that have expired.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::set::{SHARD_COUNT, ShardSet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ReplicaRow {
    /// Counts the replica's writes. Others time it on their own clocks, so clocks need not agree.
    #[serde(rename = "beat")]
    pub heartbeat: u64,
    pub shards: ShardSet,
    #[serde(rename = "leaving")]
    pub is_terminating: bool,
}

/// A row for each replica, by its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct ShardTable {
    pub rows: BTreeMap<String, ReplicaRow>,
}

impl ShardTable {
    pub fn get_owned_shards(&self, replica: &str) -> ShardSet {
        self.rows.get(replica).map_or(ShardSet::NONE, |row| row.shards)
    }

    /// Returns the shards that `replica` owns and is not about to release.
    pub fn get_retained_shards(&self, replica: &str) -> ShardSet {
        self.get_owned_shards(replica).take_lowest(self.compute_quota(replica))
    }

    /// Returns the table that `replica` should write: without expired rows, and with its own row as
    /// close to its quota as possible. It releases none of `busy_shards`.
    pub fn rebalance(
        &self,
        replica: &str,
        is_terminating: bool,
        busy_shards: ShardSet,
        is_expired: impl Fn(&str) -> bool,
    ) -> Self {
        let mut table = self.clone();
        table.rows.retain(|name, _| name == replica || !is_expired(name));
        table.rows.entry(replica.to_owned()).or_default().is_terminating = is_terminating;
        let unowned = !table.get_assigned_shards();
        let retained = table.get_retained_shards(replica);
        let shards = retained
            | (table.get_owned_shards(replica) & busy_shards)
            | unowned.take_lowest(table.compute_quota(replica) - retained.count());
        table.rows.entry(replica.to_owned()).or_default().shards = shards;
        if is_terminating && shards == ShardSet::NONE {
            table.rows.remove(replica);
        }
        table
    }

    fn get_assigned_shards(&self) -> ShardSet {
        self.rows.values().fold(ShardSet::NONE, |assigned, row| assigned | row.shards)
    }

    /// Returns the number of shards that `replica` should own, which is 0 if it is terminating.
    fn compute_quota(&self, replica: &str) -> u32 {
        let running_rows = || self.rows.iter().filter(|(_, row)| !row.is_terminating);
        let Some(index) = running_rows().position(|(name, _)| name == replica) else { return 0 };
        let replica_count = running_rows().count() as u32;
        SHARD_COUNT / replica_count + u32::from((index as u32) < SHARD_COUNT % replica_count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn stored_json_keeps_its_field_names() {
        let json = r#"{"a":{"beat":7,"shards":5,"leaving":true}}"#;
        let table: ShardTable = serde_json::from_str(json).unwrap();
        let expected = ReplicaRow { heartbeat: 7, shards: ShardSet(5), is_terminating: true };
        assert_eq!(table.rows["a"], expected);
        assert_eq!(serde_json::to_string(&table).unwrap(), json);
    }

    #[test]
    fn busy_shard_is_released_only_when_its_reconcile_ends() {
        let single = ShardTable::default().rebalance("a", false, ShardSet::NONE, |_| false);
        assert_eq!(single.get_owned_shards("a").count(), 64);
        let draining = single.rebalance("a", true, ShardSet(4), |_| false);
        assert_eq!(draining.get_owned_shards("a"), ShardSet(4));
        assert_eq!(draining.get_retained_shards("a"), ShardSet::NONE);
        let joined = draining.rebalance("b", false, ShardSet::NONE, |_| false);
        assert_eq!(joined.get_owned_shards("b"), ShardSet(!4));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_shard_has_two_owners_and_the_assignment_converges_to_even(
            steps in prop::collection::vec((0..5u8, any::<bool>(), any::<u64>(), 0..20u8), 0..40)
        ) {
            let mut table = ShardTable::default();
            for (replica, is_terminating, busy, expired) in steps {
                table = table.rebalance(&replica.to_string(), is_terminating, ShardSet(busy), |name| name == expired.to_string());
                prop_assert_eq!(table.get_assigned_shards().count(), table.rows.values().map(|row| row.shards.count()).sum::<u32>());
            }
            for replica in ["0", "1", "2"].repeat(3) {
                table = table.rebalance(replica, false, ShardSet::NONE, |name| name > "2");
            }
            prop_assert_eq!(table.rows.values().map(|row| row.shards.count()).collect::<Vec<_>>(), [22, 21, 21]);
        }
    }
}
