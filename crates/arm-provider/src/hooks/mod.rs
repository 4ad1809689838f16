//! What single kinds need around a read, a create or a delete.
//!
//! `armature_plan::hooks` has the pure decisions. Each [`KindHook`] here joins them to Azure.

mod alias;
mod backup;
mod kind_hook;
mod product;
mod role;
mod role_cache;
mod vault;

use armature_catalog::Version;
use armature_catalog::rules::Hook;
pub use kind_hook::{DeletedVaultAction, PlannedDelete, PlannedWrite};
pub(crate) use kind_hook::{HookContext, HookError, KindHook};
pub use role_cache::RoleCache;

/// Returns the hook that the catalog's rules name for `version`.
pub(crate) fn get_hook(version: &Version) -> Option<&'static dyn KindHook> {
    Some(match version.rules().hook? {
        Hook::RoleNames => &role::RoleNameHook,
        Hook::VaultCreateModes => &vault::VaultHook,
        Hook::ProductDeleter => &product::ProductHook,
        Hook::SubscriptionAlias => &alias::AliasHook,
        Hook::BackupSync => &backup::BackupHook,
    })
}
