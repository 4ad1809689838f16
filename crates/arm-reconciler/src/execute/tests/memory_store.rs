//! One object in memory, in place of the API server, with a crash that can be injected at any write.

use armature_api::{ArmId, FingerprintKey, Object, OwnerReference, StatusUpdate};
use armature_arm_provider::{
    ClusterView, NamespaceSettings, NamespaceView, OpenedCredential, OwnerLookup,
};
use armature_catalog::{Version, get_required_stages};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_plan::Secrets;
use armature_plan::claim_index::ClaimIndex;
use armature_runtime::Error;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::object_store::{Event, ObjectStore};
use crate::shared_state::SharedState;

/// The point at which the process stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// Just before the Kubernetes write with this index, counted from when the crash was set.
    BeforeWrite(usize),
    /// Just after the API server has stored that write.
    AfterWrite(usize),
}

/// What the API server holds. It outlives a process.
pub struct StoredObject {
    pub object: Object,
    pub is_removed: bool,
    /// Removes the object as its finalizer is added, as a deletion that races that write does.
    pub ignores_finalizer: bool,
    pub write_count: usize,
    pub crash: Option<Crash>,
    pub has_crashed: bool,
}

/// One reconcile's view of a [`StoredObject`].
pub struct MemoryStore<'a> {
    pub state: &'a SharedState,
    pub key: ObjectKey,
    pub stored: &'a mut StoredObject,
}

impl MemoryStore<'_> {
    fn write(&mut self, change: impl FnOnce(&mut Object)) -> Result<(), Error> {
        let stored = &mut *self.stored;
        stored.has_crashed |= stored.crash == Some(Crash::BeforeWrite(stored.write_count));
        if stored.has_crashed || stored.is_removed {
            return Err(Error::ShardLost);
        }
        change(&mut stored.object);
        let is_finalized =
            stored.object.is_deleting() && stored.object.metadata.finalizers.is_empty();
        stored.is_removed = is_finalized || stored.ignores_finalizer;
        stored.has_crashed = stored.crash == Some(Crash::AfterWrite(stored.write_count));
        stored.write_count += 1;
        Ok(())
    }
}

impl NamespaceView for MemoryStore<'_> {
    type Error = Error;

    fn object(&self) -> &Object {
        &self.stored.object
    }

    async fn get_namespace_settings(&self, _name: &str) -> Result<NamespaceSettings, Error> {
        Ok(NamespaceSettings::from_namespace(&Object::default(), None))
    }

    async fn find_unmatched_credential_selector(&self) -> Result<Option<String>, Error> {
        Ok(None)
    }
}

impl ClusterView for MemoryStore<'_> {
    type Kind = ApiKind;

    fn object_key(&self) -> &ObjectKey {
        &self.key
    }

    fn fingerprint_key(&self) -> &FingerprintKey {
        &self.state.fingerprint_key
    }

    fn query_claims<T>(&self, query: impl FnOnce(&ClaimIndex<ApiKind>) -> T) -> T {
        query(self.state.claims.lock().index())
    }

    async fn open_credential(&self, _secret_name: &str) -> Result<OpenedCredential, Error> {
        Ok(OpenedCredential { has_secret: false, client: self.state.clients.get_global_client() })
    }

    async fn read_input_secrets(&self, _version: &Version) -> Result<Secrets, Error> {
        Ok(Secrets::new())
    }

    async fn find_owner(&self, _reference: &OwnerReference) -> Result<OwnerLookup, Error> {
        Ok(OwnerLookup::Missing)
    }

    async fn is_crd_terminating(&self) -> Result<bool, Error> {
        Ok(false)
    }
}

impl ObjectStore for MemoryStore<'_> {
    fn failure_count(&self) -> u32 {
        0
    }

    fn is_resync(&self) -> bool {
        false
    }

    /// A process that has crashed sends nothing to Azure.
    fn owns_shard(&self) -> bool {
        !self.stored.has_crashed
    }

    fn watch_operations(&self, _id: &ArmId) {}

    async fn confirm_current(&self) -> Result<(), Error> {
        (!self.stored.is_removed).ok_or(Error::Conflict)
    }

    async fn patch_object(&mut self, patch: Value) -> Result<(), Error> {
        self.write(|object| {
            let mut metadata =
                json!({"annotations": object.metadata.annotations, "finalizers": object.metadata.finalizers});
            json_patch::merge(&mut metadata, &patch["metadata"]);
            object.metadata.annotations = serde_json::from_value(metadata["annotations"].take()).unwrap();
            object.metadata.finalizers = serde_json::from_value(metadata["finalizers"].take()).unwrap();
        })
    }

    async fn write_status(&mut self, update: &StatusUpdate) -> Result<(), Error> {
        let status =
            update.apply(self.object(), get_required_stages(self.object()), Timestamp::now());
        status.map_or(Ok(()), |status| self.write(|object| object.status = status))
    }

    async fn protect_credential_secret(&self) -> Result<(), Error> {
        Ok(())
    }

    async fn read_object(&self, key: &ObjectKey) -> Result<Option<Object>, Error> {
        Ok((*key == self.key && !self.stored.is_removed).then(|| self.object().clone()))
    }

    async fn patch_other_object(&self, key: &ObjectKey, _patch: &Value) -> Result<(), Error> {
        panic!("{key} is not in this store")
    }

    async fn delete_other_object(&self, key: &ObjectKey, _uid: &str) -> Result<(), Error> {
        panic!("{key} is not in this store")
    }

    async fn publish_event(&self, _event: &Event) {}
}
