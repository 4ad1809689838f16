//! A backup instance whose protection has failed retries only after a `sync`.

use armature_api::status::Applied;
use armature_arm::{Request, Target};
use armature_plan::EffectivePermissions;
use armature_plan::hooks::backup::needs_sync;
use serde_json::{Value, json};

use super::kind_hook::{HookContext, KindHook};
use crate::action::{ActionKind, PlannedAction};

const SYNC_API_VERSION: &str = "2024-04-01";

pub(super) struct BackupHook;

impl KindHook for BackupHook {
    fn plan_repair(
        &self,
        context: &HookContext,
        permissions: EffectivePermissions,
        live: &Value,
    ) -> Option<PlannedAction> {
        let handle = context.handle;
        // The reconcile that sees one sync complete leaves the next one to the backoff.
        let has_just_synced =
            || context.object.block::<Applied>().is_some_and(|stored| stored.operation.is_some());
        if !needs_sync(handle.version, live, permissions) || has_just_synced() {
            return None;
        }
        let request = Request::post(Target::from_resource(&handle.id, "sync"), SYNC_API_VERSION);
        Some(PlannedAction {
            kind: ActionKind::Sync,
            target_id: handle.id.clone(),
            client: handle.client.clone(),
            request: request.with_body(&json!({"syncType": "Default"})),
        })
    }
}
