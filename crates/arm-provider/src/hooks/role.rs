//! A role assignment that names a built-in role, where ARM takes only the role's id.

use armature_plan::hooks::role;
use async_trait::async_trait;
use serde_json::Value;

use super::kind_hook::{HookContext, HookError, KindHook};
use super::role_cache::RoleCache;

pub(super) struct RoleNameHook;

#[async_trait]
impl KindHook for RoleNameHook {
    async fn complete_body(
        &self,
        context: &HookContext<'_>,
        roles: &RoleCache,
        body: &mut Value,
    ) -> Result<(), HookError> {
        let handle = context.handle;
        let Some(name) = role::get_role_name(handle.version, &context.object.spec) else {
            return Ok(());
        };
        let built_in =
            roles.get_roles(context.reader, handle, name).await.map_err(HookError::Lookup)?;
        let guid = built_in.find_guid(handle.version, name).map_err(HookError::Invalid)?;
        role::set_role_definition_id(guid, &handle.id, body);
        Ok(())
    }
}
