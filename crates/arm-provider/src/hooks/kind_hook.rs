//! The points at which the planner calls a kind's hook, and the requests that a hook may amend.

use armature_api::policy::Permissions;
use armature_api::{ArmId, Object, Problem};
use armature_arm::Request;
use armature_catalog::Version;
use armature_plan::{EffectivePermissions, Write};
use async_trait::async_trait;
use serde_json::Value;

use super::role_cache::RoleCache;
use crate::action::PlannedAction;
use crate::error::FailedCall;
use crate::guards::DeletionScope;
use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

/// A create or an update that has passed every check.
pub struct PlannedWrite {
    /// The verb, method and body.
    pub write: Write,
    /// What a create does about a soft-deleted key vault of the same name.
    pub deleted_vault_action: Option<DeletedVaultAction>,
}

/// What a create does about a soft-deleted key vault.
pub enum DeletedVaultAction {
    /// The PUT recovers it with its old settings, so the read that follows is not a baseline.
    Recover,
    /// This action purges it. The create is planned again once that has completed.
    Purge(Box<PlannedAction>),
}

/// The requests that delete a resource.
pub struct PlannedDelete {
    /// An action to send before the DELETE.
    pub preceding_action: Option<PlannedAction>,
    /// The DELETE.
    pub request: Request,
    /// What Azure deletes along with the resource.
    pub scopes: Vec<DeletionScope>,
    /// Set if something that the user may expect to be deleted stays.
    pub warning: Option<Problem>,
}

impl PlannedDelete {
    pub(crate) fn new(request: Request) -> Self {
        Self { preceding_action: None, request, scopes: Vec::new(), warning: None }
    }
}

/// What every hook may use.
pub(crate) struct HookContext<'a> {
    pub object: &'a Object,
    pub handle: &'a ArmResourceHandle,
    pub reader: &'a dyn ArmReader,
}

pub(crate) enum HookError {
    /// Azure's answer shows a problem with the manifest.
    Invalid(Problem),
    Lookup(FailedCall),
}

/// Each method does nothing unless the kind's hook overrides it.
#[async_trait]
pub(crate) trait KindHook: Sync {
    /// Turns the `body` built from the spec into the one to compare with Azure's, and to send.
    async fn complete_body(
        &self,
        _context: &HookContext<'_>,
        _roles: &RoleCache,
        _body: &mut Value,
    ) -> Result<(), HookError> {
        Ok(())
    }

    /// Returns the id under which the children of `live` are created, if that is not its own.
    /// A problem means that the resource cannot be used yet.
    fn get_child_scope(&self, _version: &Version, _live: &Value) -> Result<Option<ArmId>, Problem> {
        Ok(None)
    }

    /// Amends the write for a resource that does not exist.
    async fn prepare_create(
        &self,
        _context: &HookContext<'_>,
        _permissions: Permissions,
        _planned: &mut PlannedWrite,
    ) -> Result<(), HookError> {
        Ok(())
    }

    /// Returns an action for a resource that matches its spec and still does not work.
    fn plan_repair(
        &self,
        _context: &HookContext,
        _permissions: EffectivePermissions,
        _live: &Value,
    ) -> Option<PlannedAction> {
        None
    }

    /// Amends the deletion of the resource that reads as `live`.
    fn prepare_delete(&self, _context: &HookContext, _live: &Value, _planned: &mut PlannedDelete) {}
}
