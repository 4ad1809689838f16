//! Azure does not retry a backup instance that failed because a role or an extension was missing.

use armature_catalog::Version;
use armature_catalog::rules::Hook;
use serde_json::Value;

use crate::permissions::EffectivePermissions;

/// Whether to send the `sync` action, which configures protection again, for the instance `live`.
pub fn needs_sync(version: &Version, live: &Value, permissions: EffectivePermissions) -> bool {
    let protection = &live["properties"]["protectionStatus"];
    let to_lowercase = |text: &Value| text.as_str().unwrap_or_default().to_ascii_lowercase();
    version.rules().hook == Some(Hook::BackupSync)
        && permissions.may_update()
        && to_lowercase(&protection["status"]) == "protectionerror"
        && to_lowercase(&protection["errorDetails"]["code"]).contains("usererror")
}
