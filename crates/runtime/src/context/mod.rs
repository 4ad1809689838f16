//! The state of one reconcile. The child modules add its reads, writes and events.

pub(crate) mod events;
mod reads;
mod writes;

use armature_api::Object;
use armature_k8s_client::{KubeClient, ObjectKey, decode};

use crate::enqueue_options::EnqueueOptions;
use crate::error::Error;
use crate::manager::Manager;
use crate::queue::Priority;
use crate::scheduler::WorkItem;

/// The object, the client and the subscriptions of one reconcile.
pub struct ReconcileContext {
    manager: Manager,
    key: ObjectKey,
    object: Object,
    /// The object's options when the reconcile started.
    options: EnqueueOptions,
    /// The change hash of the version that this reconcile acts on, or `None` once it has missed a change.
    reconciled_hash: Option<u64>,
    priority: Priority,
    failure_count: u32,
    /// The lease's eviction count when the reconcile started.
    eviction_count: u64,
}

impl ReconcileContext {
    /// Takes the object from `item`, or reads it from the API server. Returns `None` if it is deleted.
    pub(crate) async fn load(
        manager: &Manager,
        item: &mut WorkItem,
    ) -> Result<Option<Self>, Error> {
        let key = item.dequeued.key.clone();
        let eviction_count = manager.lock_scheduler().lease().eviction_count();
        let object = match item.json.take() {
            Some(json) => Some(decode(&json)?),
            None => manager.fetch_object(&key).await?,
        };
        Ok(object.map(|object| Self {
            manager: manager.clone(),
            key,
            object,
            options: item.options,
            reconciled_hash: Some(item.options.change_hash()),
            priority: item.dequeued.priority,
            failure_count: item.failure_count,
            eviction_count,
        }))
    }

    pub(crate) fn reconciled_hash(&self) -> Option<u64> {
        self.reconciled_hash
    }

    /// The manager that runs this reconcile.
    pub fn manager(&self) -> &Manager {
        &self.manager
    }

    /// The client, whose requests neither subscribe nor check the shard.
    pub fn client(&self) -> &KubeClient {
        self.manager.client()
    }

    /// The key of the reconciled object.
    pub fn key(&self) -> &ObjectKey {
        &self.key
    }

    /// The reconciled object, as of this reconcile's last write to it.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Whether the only cause of the reconcile is a restart, a shard takeover, a gap in a watch or
    /// the resync timer.
    pub fn is_low_priority(&self) -> bool {
        self.priority == Priority::Low
    }

    /// The number of consecutive earlier reconciles that ended in a backoff.
    pub fn failure_count(&self) -> u32 {
        self.failure_count
    }

    /// Whether this replica may still write for the object. Call it just before each write that
    /// does not go through this context.
    pub fn owns_shard(&self) -> bool {
        let scheduler = self.manager.lock_scheduler();
        let lease = scheduler.lease();
        // A change during the reconcile may have moved the object to another shard.
        let current_options = scheduler.cache().get_options(&self.key);
        lease.is_valid()
            && lease.eviction_count() == self.eviction_count
            && lease.owned_shards().contains(&self.options)
            && current_options.is_none_or(|options| lease.owned_shards().contains(&options))
    }

    /// Fails with [`Error::ShardLost`] unless [`Self::owns_shard`] is true.
    pub fn check_shard(&self) -> Result<(), Error> {
        self.owns_shard().ok_or(Error::ShardLost)
    }

    /// Fails with [`Error::Conflict`] unless the API server has the version that this reconcile acts on.
    pub async fn check_object_is_current(&self) -> Result<(), Error> {
        self.reconciled_hash.ok_or(Error::Conflict)?;
        let current = self.manager.fetch_object(&self.key).await?;
        let is_current = current.is_some_and(|current| {
            current.metadata.resource_version == self.object.metadata.resource_version
        });
        is_current.ok_or(Error::Conflict)
    }
}
