//! A subscription alias: its children go in its subscription, which it may cancel when it is deleted.

use armature_api::{ArmId, Problem};
use armature_arm::{Request, Target};
use armature_catalog::Version;
use armature_plan::hooks::alias::{self, SubscriptionDeletionAction};
use serde_json::Value;

use super::kind_hook::{HookContext, KindHook, PlannedDelete};
use crate::action::{ActionKind, PlannedAction};
use crate::guards::DeletionScope;
use crate::resource::ArmResourceHandle;

const CANCEL_API_VERSION: &str = "2021-10-01";

pub(super) struct AliasHook;

impl KindHook for AliasHook {
    fn get_child_scope(&self, version: &Version, live: &Value) -> Result<Option<ArmId>, Problem> {
        alias::get_subscription(version, live)
    }

    fn prepare_delete(&self, context: &HookContext, live: &Value, planned: &mut PlannedDelete) {
        let version = context.handle.version;
        let Ok(Some(id)) = alias::get_subscription(version, live) else { return };
        if let SubscriptionDeletionAction::Keep(warning) =
            alias::decide_subscription_deletion(context.object, &id)
        {
            planned.warning = Some(warning);
            return;
        }
        let client = context.handle.client.with_subscription(id.name());
        let target = Target::from_provider(Some(&id), "Microsoft.Subscription", "cancel");
        planned.preceding_action = Some(PlannedAction {
            kind: ActionKind::Cancel,
            target_id: id.clone(),
            client: client.clone(),
            request: Request::post(target, CANCEL_API_VERSION),
        });
        planned.scopes.push(DeletionScope::Descendants(ArmResourceHandle { id, version, client }));
    }
}
