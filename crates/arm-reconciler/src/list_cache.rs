//! A cache of ARM lists, so that one list replaces the reads of a whole collection in a resync.
//!
//! A list is only a hint. It can save a resync its read, and decides nothing else.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use armature_api::{ArmId, Digest, compute_digest, compute_hash};
use armature_arm::Target;
use armature_arm_provider::ArmResourceHandle;
use armature_catalog::Version;
use armature_plan::manifest::{MAX_STATUS_BYTES, build_status};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

/// Providers allow fewer lists than reads, so a smaller collection is read resource by resource.
pub const MIN_LISTED_RESOURCES: usize = 8;
/// A list is used for the sync period divided by this.
const LISTS_PER_PERIOD: u32 = 6;
/// One resync in this many reads the resource whatever the list says.
const SPOT_CHECK_INTERVAL: u32 = 32;
/// After this many consecutive wrong hints, a type's lists are disabled for one sync period.
const MAX_MISMATCHES: u32 = 8;

/// For each resource in a list, the result of [`hash_item`]. `None` if the list failed.
type CachedList = Arc<OnceCell<Option<HashSet<u64>>>>;

/// The consecutive wrong hints for one type.
#[derive(Clone, Copy)]
struct MismatchCount {
    count: u32,
    updated_at: Instant,
}

pub struct ListCache {
    sync_period: Duration,
    /// Keyed by a hash of the credential, the collection and the api-version.
    lists: Mutex<HashMap<u64, (Instant, CachedList)>>,
    /// Keyed by ARM type and api-version.
    mismatches: Mutex<HashMap<(&'static str, &'static str), MismatchCount>>,
}

/// What a list says about a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Unchanged,
    /// It appears unchanged, and has been sampled for a read.
    SpotCheck,
    Changed,
}

impl ListCache {
    pub fn new(sync_period: Option<Duration>) -> Self {
        Self {
            sync_period: sync_period.unwrap_or(Duration::from_secs(3600)),
            lists: Mutex::default(),
            mismatches: Mutex::default(),
        }
    }

    /// How old a hint can be.
    pub fn max_age(&self) -> Duration {
        self.sync_period / LISTS_PER_PERIOD
    }

    /// Compares `observed_digest` with the resource's item in a list of its collection.
    ///
    /// Lists are not shared between credentials, which `credential_secret` identifies by namespace
    /// and name. If the list failed or the item is too large, this returns `None`. The caller then
    /// sends a GET, and the type's mismatch count is unchanged.
    pub async fn get_hint(
        &self,
        handle: &ArmResourceHandle,
        credential_secret: Option<(&str, &str)>,
        observed_digest: &Digest,
    ) -> Option<Hint> {
        let ArmResourceHandle { id, version, client } = handle;
        let type_key = (version.arm_type, version.api_version);
        if self.mismatches.lock().get(&type_key).is_some_and(|count| self.is_disabled(*count)) {
            return None;
        }
        let parent = id.parent()?;
        let collection = id.as_str().strip_prefix(parent.as_str())?.rsplit_once('/')?.0;
        let fetch_list = async || {
            let items = client
                .list(Target::from_resource(&parent, collection), version.api_version)
                .await
                .ok()?;
            Some(items.iter().filter_map(|item| hash_listed_item(version, item)).collect())
        };
        let cached = self.get_cached_list(compute_hash(&(
            credential_secret,
            parent.to_normalized_string(),
            type_key,
        )));
        let item_hashes = cached.get_or_init(fetch_list).await.as_ref()?;
        if item_hashes.contains(&hash_item(id, None)) {
            None
        } else if !item_hashes.contains(&hash_item(id, Some(observed_digest))) {
            Some(Hint::Changed)
        } else if fastrand::u32(..SPOT_CHECK_INTERVAL) == 0 {
            Some(Hint::SpotCheck)
        } else {
            Some(Hint::Unchanged)
        }
    }

    /// Records whether the read that followed `hint` found that the resource `has_changed`.
    pub fn record_hint_accuracy(&self, version: &'static Version, hint: Hint, has_changed: bool) {
        let mut mismatches = self.mismatches.lock();
        let entry = mismatches
            .entry((version.arm_type, version.api_version))
            .or_insert(MismatchCount { count: 0, updated_at: Instant::now() });
        if self.is_disabled(*entry) {
            return;
        }
        let count = match hint {
            Hint::Changed if !has_changed => entry.count + 1,
            // The list may have hidden drift, which is worse than a redundant read.
            Hint::SpotCheck if has_changed => MAX_MISMATCHES,
            _ => 0,
        };
        *entry = MismatchCount { count, updated_at: Instant::now() };
    }

    fn is_disabled(&self, mismatches: MismatchCount) -> bool {
        mismatches.count >= MAX_MISMATCHES && mismatches.updated_at.elapsed() < self.sync_period
    }

    fn get_cached_list(&self, list_key: u64) -> CachedList {
        let mut lists = self.lists.lock();
        let is_fresh =
            |(listed_at, _): &(Instant, CachedList)| listed_at.elapsed() < self.max_age();
        if !lists.get(&list_key).is_some_and(is_fresh) {
            lists.retain(|_, list| is_fresh(list));
        }
        lists.entry(list_key).or_insert_with(|| (Instant::now(), CachedList::default())).1.clone()
    }
}

fn hash_listed_item(version: &'static Version, item: &Value) -> Option<u64> {
    // The status of a large resource is truncated, and may omit the field that has drifted.
    let is_small = item.to_string().len() < MAX_STATUS_BYTES / 2;
    let status_digest =
        is_small.then(|| compute_digest(&build_status(version, item, &Value::Null)));
    Some(hash_item(&item["id"].as_str()?.parse().ok()?, status_digest.as_ref()))
}

/// `status_digest` is `None` for an item that is too large to compare.
fn hash_item(id: &ArmId, status_digest: Option<&Digest>) -> u64 {
    compute_hash(&(id.to_normalized_string(), status_digest))
}
