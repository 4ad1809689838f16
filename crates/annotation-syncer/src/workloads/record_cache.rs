//! Each workload's record as it was last seen, for when a tool replaces the whole workload.

use std::collections::HashMap;

use armature_api::Object;
use armature_k8s_client::ObjectKey;
use armature_rollout::{RECORD_KEY, Workload};
use parking_lot::Mutex;

#[derive(Default)]
pub struct RecordCache(Mutex<HashMap<ObjectKey, CachedRecord>>);

struct CachedRecord {
    uid: String,
    record: String,
}

impl RecordCache {
    pub fn update(&self, key: &ObjectKey, object: &Object) {
        if let Some(record) = object.annotation(RECORD_KEY) {
            let cached =
                CachedRecord { uid: object.metadata.uid.clone(), record: record.to_owned() };
            self.0.lock().insert(key.clone(), cached);
        }
    }

    pub fn restore_cached_record(&self, key: &ObjectKey, workload: &mut Workload) {
        let uid = &workload.object.metadata.uid;
        if let Some(cached) = self.0.lock().get(key).filter(|cached| cached.uid == *uid) {
            workload.restore_record(&cached.record);
        }
    }

    pub fn remove(&self, key: &ObjectKey) {
        self.0.lock().remove(key);
    }
}
