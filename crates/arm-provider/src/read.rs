//! The planner's reads from Azure.

use std::time::Duration;

use armature_api::ArmId;
use armature_arm::{ArmError, Client, Resource, Target};
use armature_catalog::Version;
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::error::FailedCall;
use crate::resource::ArmResourceHandle;

/// The delay before a 404 is confirmed, for a resource that is expected to exist.
const NOT_FOUND_RETRY_DELAY: Duration = Duration::from_millis(500);

/// How a resource is read, with the api-version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMethod<'a> {
    /// A GET, which returns the body.
    Get(&'a str),
    /// A HEAD, for a type that has no GET. The resource reads as an empty body.
    Head(&'a str),
}

impl ReadMethod<'static> {
    /// The method that ARM supports for `version`.
    pub fn from_version(version: &Version) -> Self {
        let method = if version.verbs.get { Self::Get } else { Self::Head };
        method(version.api_version)
    }
}

/// Reads Azure for the planner. The default methods make each call once; a dry run overrides them
/// to retry, to cache, and to answer for resources that it knows to be missing.
#[async_trait]
pub trait ArmReader: Sync {
    /// Returns the resource `id`, or `None` if it does not exist.
    async fn get_resource(
        &self,
        client: &Client,
        id: &ArmId,
        method: ReadMethod<'_>,
    ) -> Result<Option<Resource>, ArmError> {
        match method {
            ReadMethod::Get(api_version) => client.get(id, api_version).await,
            ReadMethod::Head(api_version) => {
                let exists = client.head(id, api_version).await?;
                Ok(exists.then(|| Resource { body: json!({}), etag: None }))
            }
        }
    }

    /// Returns every item of the collection `target`.
    async fn list_resources(
        &self,
        client: &Client,
        target: Target,
        api_version: &str,
    ) -> Result<Vec<Value>, ArmError> {
        client.list(target, api_version).await
    }

    /// Returns the scope at which to look up what `id` refers to, such as a role. It must exist.
    fn get_lookup_scope(&self, _client: &Client, id: &ArmId) -> Option<ArmId> {
        id.parent()
    }

    /// Waits before the read that confirms an unexpected 404.
    async fn wait_for_consistency(&self) {
        tokio::time::sleep(NOT_FOUND_RETRY_DELAY).await;
    }
}

/// The reconciler's reader: one call for each read, since its queue does the retries.
pub struct DirectReader;

impl ArmReader for DirectReader {}

impl ArmResourceHandle {
    /// Reads the resource once.
    pub async fn read(&self, reader: &dyn ArmReader) -> Result<Option<Resource>, FailedCall> {
        let method = ReadMethod::from_version(self.version);
        let result = reader.get_resource(&self.client, &self.id, method).await;
        result.map_err(|error| self.classify_error(error))
    }
}
