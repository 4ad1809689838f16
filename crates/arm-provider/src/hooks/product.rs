//! An API Management product. Azure gives each a subscription, and rejects the deletion of a
//! product that has one unless the request deletes the subscriptions too.

use armature_arm::{Request, Target};
use serde_json::Value;

use super::kind_hook::{HookContext, KindHook, PlannedDelete};
use crate::guards::DeletionScope;

pub(super) struct ProductHook;

impl KindHook for ProductHook {
    fn prepare_delete(&self, context: &HookContext, _live: &Value, planned: &mut PlannedDelete) {
        let handle = context.handle;
        let target = Target::from(&handle.id).with_query("deleteSubscriptions", "true");
        planned.request = Request::delete(target, handle.version.api_version).with_if_match("*");
        planned.scopes.push(DeletionScope::ProductSubscriptions(handle.clone()));
    }
}
