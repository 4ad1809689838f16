//! Stores the status and the exports that an object would have, for its dependants.

use armature_api::status::{Applied, Claim};
use armature_api::{Condition, ConditionType, Object, ObjectKey, StatusUpdate};
use armature_arm_provider::{ApplyPlan, Observation, ResolvedResource};
use armature_catalog::{Version, get_required_stages};
use armature_exports::render::{CallResponses, Renderer};
use armature_exports::spec::{list_required_calls, parse_export_spec};
use armature_expr::ExpressionCache;
use armature_plan::is_in_dependency_cycle;
use armature_plan::manifest::build_status;
use jiff::Timestamp;
use serde_json::Map;

use super::locate::find_resolver_problem;
use crate::kinds::get_catalog_version;
use crate::placeholder::{self, KNOWN_AFTER_APPLY};
use crate::report::{Action, Entry};
use crate::snapshot::{ClusterSnapshot, ConfigSnapshot};

/// Gives `object` the status that it would have after `plan` and the request in `entry`.
pub(super) fn record_status(
    snapshot: &mut ClusterSnapshot,
    expressions: &ExpressionCache,
    mut object: Object,
    resource: &ResolvedResource,
    plan: ApplyPlan,
    entry: &Entry,
) {
    let version = resource.handle.version;
    let stages = get_required_stages(&object);
    let exists = plan.live.is_some() || entry.action == Action::Create;
    let mut child_scope = plan.applied.child_scope;
    let (mut fields, problem) = match plan.observation {
        Observation::Present { fields, problem } => (fields, problem),
        Observation::Unconfirmed(problem) => (Map::new(), Some(problem)),
        Observation::Missing(problem) if entry.request.is_none() => (Map::new(), Some(problem)),
        Observation::Missing(_) => {
            child_scope = placeholder::build_child_scope(version, &object.metadata.name);
            (Map::new(), None)
        }
    };
    if let Some(request) = entry.request.as_ref().filter(|_| stages.exports) {
        let mut body = plan.live.map_or_default(|live| live.body);
        json_patch::merge(&mut body, &request.body);
        fields = build_status(version, &body, &object.spec);
    }
    // An object that is waiting for its inputs claims nothing new.
    let has_claim = exists
        || snapshot.load_applied(&object).id() == Some(&resource.handle.id)
        || is_in_dependency_cycle(&object)
        || find_resolver_problem(&object).is_none();
    let claim = resource.applied.claim.as_ref().filter(|_| has_claim);
    let observed = Condition::from_problem(
        ConditionType::Observed,
        object.metadata.generation,
        problem.as_ref(),
    );
    let mut update = StatusUpdate::new()
        .with_block(&Applied { claim: claim.cloned(), child_scope, ..Applied::default() })
        .with_condition(observed);
    if stages.exports {
        update = update.with_arm_fields(fields);
    }
    if let Some(status) = update.apply(&object, stages, Timestamp::UNIX_EPOCH) {
        object.status = status;
    }
    snapshot.targets.set_object(&ObjectKey::from_object(&object), Some(&object));
    if let Some(claim) = claim.filter(|_| stages.exports && problem.is_none()) {
        let is_new = entry.action == Action::Create;
        record_exports(&mut snapshot.config, expressions, &object, version, claim, is_new);
    }
}

/// Removes the keys that `object`, which is deleted, has exported to the destinations in `config`.
pub(super) fn remove_exports(
    config: &mut ConfigSnapshot,
    expressions: &ExpressionCache,
    object: &Object,
) {
    let Ok(version) = get_catalog_version(object) else { return };
    for (destination, exports) in
        parse_export_spec(object, version, expressions).unwrap_or_default()
    {
        let Some(destination) = config.get_object_mut(&destination.into()) else { continue };
        let Some(data) = &mut destination.data else { continue };
        for key in exports.iter().flatten().filter_map(|export| export.key.as_ref()) {
            data.remove(key);
        }
        destination.data.take_if(|data| data.is_empty());
    }
}

/// Does what the exporter would, for the destinations that are in `config`. A value that needs a
/// call to Azure, or whose resource `is_new`, is [`KNOWN_AFTER_APPLY`].
fn record_exports(
    config: &mut ConfigSnapshot,
    expressions: &ExpressionCache,
    object: &Object,
    version: &'static Version,
    claim: &Claim,
    is_new: bool,
) {
    let mut renderer = Renderer::new(object, version, claim);
    for (destination, exports) in
        parse_export_spec(object, version, expressions).unwrap_or_default()
    {
        let Some(destination) = config.get_object_mut(&destination.into()) else { continue };
        for export in exports.iter().flatten() {
            let single_export = std::slice::from_ref(export);
            if !is_new && list_required_calls(single_export).is_empty() {
                let values =
                    renderer.render_data(single_export, &CallResponses::new()).unwrap_or_default();
                let data = destination.data.get_or_insert_default();
                data.extend(values.into_iter().map(|(key, value)| (key, value.into())));
            } else if is_new || !destination.is_unreadable {
                let data = destination.data.get_or_insert_default();
                match &export.key {
                    Some(key) if !is_new && data.contains_key(key) => {}
                    Some(key) => data.extend([(key.clone(), KNOWN_AFTER_APPLY.into())]),
                    None => destination.has_pending_keys = true,
                }
            }
        }
    }
}
