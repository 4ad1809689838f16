//! The record of each destination that an object has written, as kept in its status.

use std::collections::BTreeMap;
use std::time::Duration;

use armature_api::Object;
use armature_api::status::{Destination, ExportRecord, Exported};
use jiff::Timestamp;

pub type ExportRecords = BTreeMap<Destination, ExportRecord>;

pub fn read_export_records(object: &Object) -> ExportRecords {
    let records = object.block::<Exported>().unwrap_or_default().destinations.into_iter();
    records.map(|record| (record.destination.clone(), record)).collect()
}

/// Returns an upper bound on the time since the oldest value in `records` was fetched.
pub fn compute_max_fetch_age(records: &ExportRecords) -> Duration {
    let oldest = records.values().filter_map(|record| record.changed_at).min();
    let age = oldest.map(|changed_at| Timestamp::now().duration_since(changed_at));
    age.and_then(|age| age.try_into().ok()).unwrap_or_default()
}
