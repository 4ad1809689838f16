//! Azure as it would be once the deletions that are planned so far have completed.

use std::collections::HashSet;

use armature_api::ArmId;
use armature_arm::{ArmError, Client, Resource, Target};
use armature_arm_provider::{ArmReader, ReadMethod};
use async_trait::async_trait;
use serde_json::Value;

pub(crate) struct PrunedReader<'a> {
    pub inner: &'a dyn ArmReader,
    pub deleted_ids: &'a HashSet<ArmId>,
}

impl PrunedReader<'_> {
    fn is_deleted(&self, id: &ArmId) -> bool {
        self.deleted_ids.contains(id)
            || id.ancestors().any(|ancestor| self.deleted_ids.contains(&ancestor))
    }
}

#[async_trait]
impl ArmReader for PrunedReader<'_> {
    async fn get_resource(
        &self,
        client: &Client,
        id: &ArmId,
        method: ReadMethod<'_>,
    ) -> Result<Option<Resource>, ArmError> {
        if self.is_deleted(id) {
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
        let mut items = self.inner.list_resources(client, target, api_version).await?;
        items.retain(|item| {
            !item["id"]
                .as_str()
                .and_then(|id| id.parse().ok())
                .is_some_and(|id| self.is_deleted(&id))
        });
        Ok(items)
    }

    async fn wait_for_consistency(&self) {
        self.inner.wait_for_consistency().await;
    }
}
