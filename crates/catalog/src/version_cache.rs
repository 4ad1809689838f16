//! Caches the versions that are derived from an object's ARM type, api-version and actions.
//!
//! A version is never freed, and tenants choose these values. So objects with equal values share
//! one version, and each namespace has a daily quota of new versions.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use armature_api::{Problem, Reason};
use serde::Serialize;

use crate::kind::Version;
use crate::leak::leak;

/// Per namespace, because some tenants could exhaust a global quota for all others.
const MAX_NEW_VERSIONS_PER_PERIOD: usize = 500;
const QUOTA_PERIOD: Duration = Duration::from_hours(24);

/// Returns the version cached under `key`, or creates it and counts it against the quota of
/// `namespace`. `key` must contain every input of `create_version`.
pub(crate) fn get_or_create_version(
    namespace: &str,
    key: &impl Serialize,
    create_version: impl FnOnce() -> Version,
) -> Result<&'static Version, Problem> {
    static CACHE: LazyLock<Mutex<VersionCache>> = LazyLock::new(Mutex::default);
    let key = serde_json::to_string(key).map_err(|error| Problem::invalid("spec", error))?;
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    cache.get_or_create(namespace, key, Instant::now, create_version)
}

#[derive(Default)]
struct VersionCache {
    versions: HashMap<String, &'static Version>,
    period_start: Option<Instant>,
    /// The number of versions created since `period_start`.
    counts_by_namespace: HashMap<String, usize>,
}

impl VersionCache {
    fn get_or_create(
        &mut self,
        namespace: &str,
        key: String,
        read_clock: impl FnOnce() -> Instant,
        create_version: impl FnOnce() -> Version,
    ) -> Result<&'static Version, Problem> {
        if let Some(version) = self.versions.get(&key) {
            return Ok(version);
        }
        let now = read_clock();
        if self.period_start.is_none_or(|start| now.duration_since(start) >= QUOTA_PERIOD) {
            self.period_start = Some(now);
            self.counts_by_namespace = HashMap::new();
        }
        let created_count = self.counts_by_namespace.entry(namespace.to_owned()).or_default();
        if *created_count >= MAX_NEW_VERSIONS_PER_PERIOD {
            let message = format!(
                "spec: namespace {namespace} has used {MAX_NEW_VERSIONS_PER_PERIOD} new combinations \
                 of type, apiVersion and actions within a day; use one of those, or wait for the \
                 next day"
            );
            return Err(Problem::error(Reason::TooManyTypes, message));
        }
        *created_count += 1;
        Ok(*self.versions.entry(key).or_insert(leak(create_version())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quota_is_per_namespace_and_resets_each_period() {
        let mut cache = VersionCache::default();
        let start = Instant::now();
        let create_version = || crate::any_type::AZURE_RESOURCE.storage_version.clone();
        let mut is_accepted = |namespace: usize, key: usize, elapsed: Duration| {
            let read_clock = || start + elapsed;
            cache
                .get_or_create(&namespace.to_string(), key.to_string(), read_clock, create_version)
                .is_ok()
        };
        for namespace in 0..25 {
            let keys = namespace * 1000..(namespace + 1) * 1000;
            let accepted_keys = keys.filter(|key| is_accepted(namespace, *key, Duration::ZERO));
            assert_eq!(accepted_keys.count(), MAX_NEW_VERSIONS_PER_PERIOD);
        }
        assert!(is_accepted(0, 7, QUOTA_PERIOD / 2), "a cached version needs no quota");
        assert!(!is_accepted(0, 999, QUOTA_PERIOD / 2) && is_accepted(0, 999, QUOTA_PERIOD));
    }
}
