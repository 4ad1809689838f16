//! Azure as it would be once the writes that are planned so far have completed.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use armature_api::ArmId;
use armature_arm::{ArmError, Client, Resource, Target};
use armature_arm_provider::{ArmReader, ReadMethod};
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::placeholder::has_placeholder;

/// What the objects that are planned so far have shown about Azure.
#[derive(Default)]
pub(super) struct AzureState {
    /// The resources that do not exist now, so that nothing under them is read.
    pub missing_ids: HashSet<ArmId>,
    /// The resources that have a planned create or update.
    pub written_ids: HashSet<ArmId>,
    /// The resources that the pruning deletes.
    pub deleted_ids: HashSet<ArmId>,
}

impl AzureState {
    /// Whether `id` cannot exist, because of a placeholder, a missing ancestor or a planned
    /// deletion.
    pub fn is_known_missing(&self, id: &ArmId) -> bool {
        has_placeholder(id)
            || self.find_deleted_scope(id).is_some()
            || id.ancestors().any(|ancestor| self.missing_ids.contains(&ancestor))
    }

    /// Returns the resource whose planned deletion also deletes `id`, which may be `id` itself.
    pub fn find_deleted_scope(&self, id: &ArmId) -> Option<ArmId> {
        id.ancestors().chain([id.clone()]).find(|scope| self.deleted_ids.contains(scope))
    }
}

/// The planner's reader for one object, whose own resource has been read already.
pub(super) struct SimulatedReader<'a> {
    pub inner: &'a dyn ArmReader,
    pub state: &'a AzureState,
    pub id: &'a ArmId,
    pub live: Option<&'a Resource>,
    /// Set once a list has failed, which the planner reports like a problem with the spec.
    pub has_failed_list: AtomicBool,
}

#[async_trait]
impl ArmReader for SimulatedReader<'_> {
    async fn get_resource(
        &self,
        client: &Client,
        id: &ArmId,
        method: ReadMethod<'_>,
    ) -> Result<Option<Resource>, ArmError> {
        if id == self.id {
            Ok(self.live.cloned())
        } else if self.state.written_ids.contains(id) {
            // An owner's state after its write is not known, and a body without a state passes every gate.
            Ok(Some(Resource { body: json!({}), etag: None }))
        } else if self.state.is_known_missing(id) {
            Ok(None)
        } else {
            self.inner.get_resource(client, id, method).await
        }
    }

    async fn list_resources(
        &self,
        client: &Client,
        target: Target,
        api_version: &str,
    ) -> Result<Vec<Value>, ArmError> {
        let result = self.inner.list_resources(client, target, api_version).await;
        let mut items =
            result.inspect_err(|_| self.has_failed_list.store(true, Ordering::Relaxed))?;
        if self.state.is_known_missing(self.id) {
            items.retain(|item| {
                !item["id"].as_str().is_some_and(|id| id.eq_ignore_ascii_case(self.id.as_str()))
            });
        }
        Ok(items)
    }

    /// Returns the parent of `id`, or the nearest scope that exists if the parent does not yet.
    fn get_lookup_scope(&self, client: &Client, id: &ArmId) -> Option<ArmId> {
        if !self.state.is_known_missing(id) {
            return id.parent();
        }
        let existing_ancestors = id.ancestors().take_while(|ancestor| {
            !self.state.missing_ids.contains(ancestor) && !has_placeholder(ancestor)
        });
        existing_ancestors.last().or_else(|| ArmId::from_subscription(client.subscription()).ok())
    }

    async fn wait_for_consistency(&self) {}
}
