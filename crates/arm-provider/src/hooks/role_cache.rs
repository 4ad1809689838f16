//! A cache of the built-in roles, which are the same for every credential of a cloud.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use armature_arm::Target;
use armature_plan::hooks::role::BuiltInRoles;
use parking_lot::Mutex;

use crate::error::FailedCall;
use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

const API_VERSION: &str = "2022-04-01";

/// Azure adds roles, so a list older than this is read again for a name that it lacks.
const MAX_LIST_AGE: Duration = Duration::from_secs(600);

/// How long to wait for a list that another object is reading, perhaps with a credential that hangs.
const LIST_LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// The cache is cleared when it holds this many clouds.
const MAX_CLOUDS: usize = 16;

/// Holds one list of about a thousand roles for each cloud. Keep one for the life of the process.
#[derive(Default)]
pub struct RoleCache {
    lists_by_endpoint: Mutex<HashMap<String, (Instant, Arc<BuiltInRoles>)>>,
    list_lock: tokio::sync::Mutex<()>,
}

impl RoleCache {
    /// Returns a list of the built-in roles that either has `role_name` or is recent.
    pub(super) async fn get_roles(
        &self,
        reader: &dyn ArmReader,
        assignment: &ArmResourceHandle,
        role_name: &str,
    ) -> Result<Arc<BuiltInRoles>, FailedCall> {
        let client = &assignment.client;
        if let Some(roles) = self.find_cached(client.endpoint(), role_name) {
            return Ok(roles);
        }
        let _guard = tokio::time::timeout(LIST_LOCK_TIMEOUT, self.list_lock.lock()).await;
        if let Some(roles) = self.find_cached(client.endpoint(), role_name) {
            return Ok(roles);
        }
        // Every scope lists them, and the assignment's is one that the credential is allowed to read.
        let scope = reader.get_lookup_scope(client, &assignment.id);
        let target =
            Target::from_provider(scope.as_ref(), "Microsoft.Authorization", "roleDefinitions")
                .with_query("$filter", "type eq 'BuiltInRole'");
        let definitions = reader.list_resources(client, target, API_VERSION).await;
        let definitions = definitions.map_err(|error| assignment.classify_error(error))?;
        let roles = Arc::new(BuiltInRoles::from_definitions(&definitions));
        let mut lists = self.lists_by_endpoint.lock();
        if lists.len() >= MAX_CLOUDS {
            lists.clear();
        }
        lists.insert(client.endpoint().to_owned(), (Instant::now(), roles.clone()));
        Ok(roles)
    }

    fn find_cached(&self, endpoint: &str, role_name: &str) -> Option<Arc<BuiltInRoles>> {
        let lists = self.lists_by_endpoint.lock();
        let (listed_at, roles) = lists.get(endpoint)?;
        (listed_at.elapsed() < MAX_LIST_AGE || roles.contains(role_name)).then(|| roles.clone())
    }
}
