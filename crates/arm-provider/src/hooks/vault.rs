//! A key vault whose `createMode` recovers or purges a soft-deleted vault of the same name.

use armature_api::ArmId;
use armature_api::policy::Permissions;
use armature_arm::{Request, Resource, Target};
use armature_plan::hooks::vault::{CreateMode, VaultCreateAction};
use async_trait::async_trait;
use serde_json::Value;

use super::kind_hook::{DeletedVaultAction, HookContext, HookError, KindHook, PlannedWrite};
use super::role_cache::RoleCache;
use crate::action::{ActionKind, PlannedAction};
use crate::read::ReadMethod;

const DELETED_VAULTS_API_VERSION: &str = "2024-11-01";

pub(super) struct VaultHook;

#[async_trait]
impl KindHook for VaultHook {
    async fn complete_body(
        &self,
        context: &HookContext<'_>,
        _roles: &RoleCache,
        body: &mut Value,
    ) -> Result<(), HookError> {
        if let Some(mode) = CreateMode::from_spec(context.handle.version, &context.object.spec) {
            mode.remove_from_body(body);
        }
        Ok(())
    }

    async fn prepare_create(
        &self,
        context: &HookContext<'_>,
        permissions: Permissions,
        planned: &mut PlannedWrite,
    ) -> Result<(), HookError> {
        let handle = context.handle;
        let Some(mode) = CreateMode::from_spec(handle.version, &context.object.spec) else {
            return Ok(());
        };
        let deleted_id = mode.get_deleted_vault_id(&handle.id, &planned.write.body);
        let deleted = read_deleted_vault(context, deleted_id.as_ref()).await?;
        let deleted_body = deleted.as_ref().map(|deleted| &deleted.body);
        let action = mode
            .decide_create_action(handle.version, &handle.id, deleted_body, permissions)
            .map_err(HookError::Invalid)?;
        action.set_create_mode(&mut planned.write.body);
        planned.deleted_vault_action = match (action, deleted_id) {
            (VaultCreateAction::Recover, _) => Some(DeletedVaultAction::Recover),
            (VaultCreateAction::Purge, Some(target_id)) => {
                let target = Target::from_resource(&target_id, "purge");
                Some(DeletedVaultAction::Purge(Box::new(PlannedAction {
                    kind: ActionKind::Purge,
                    target_id,
                    client: handle.client.clone(),
                    request: Request::post(target, DELETED_VAULTS_API_VERSION),
                })))
            }
            _ => None,
        };
        Ok(())
    }
}

/// Returns `None` also if the credential may not read deleted vaults, as when it is limited to one
/// resource group. Azure then rejects a plain create if there is such a vault.
async fn read_deleted_vault(
    context: &HookContext<'_>,
    deleted_id: Option<&ArmId>,
) -> Result<Option<Resource>, HookError> {
    let client = &context.handle.client;
    let Some(id) = deleted_id.filter(|id| client.check_scope(id).is_ok()) else { return Ok(None) };
    match context.reader.get_resource(client, id, ReadMethod::Get(DELETED_VAULTS_API_VERSION)).await
    {
        Err(error) if error.status() == Some(403) => Ok(None),
        result => result.map_err(|error| HookError::Lookup(context.handle.classify_error(error))),
    }
}
