//! Updates the target index from watch events, and writes each object's resolution to its status.

use std::collections::HashSet;

use armature_api::status::Resolved;
use armature_api::{ConditionType, GroupKind, Object, RetryClass};
use armature_catalog::get_required_stages;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_references::{
    Dependencies, ReferenceGrant, Resolution, Target, TargetIndex, Topic, get_controller_uid,
};
use armature_runtime::{
    self as runtime, Controller, EnqueueOptions, Error, Manager, ReconcileContext, Requeue,
};
use parking_lot::Mutex;

use crate::config_inputs::read_config_inputs;

pub struct Resolver {
    manager: Manager,
    index: Mutex<TargetIndex>,
}

impl Resolver {
    pub fn new(manager: Manager) -> Self {
        Self { manager, index: Mutex::default() }
    }

    /// Subscribes the object to `topics`. Returns false while the initial list of a kind in `topics`
    /// is incomplete, so that no target is wrongly reported as missing.
    fn subscribe_to_topics(&self, context: &ReconcileContext, topics: &HashSet<Topic>) -> bool {
        topics.iter().for_each(|topic| context.subscribe(to_runtime_topic(topic)));
        let mut index = self.index.lock();
        index.track_selections(&context.key().to_unversioned(), topics);
        topics.iter().all(|topic| {
            let Topic::Kind(kind) = topic else { return true };
            let api_kind = self.find_watched_kind(kind);
            index.set_api_version(kind, api_kind.as_ref().map(|kind| kind.api_version.as_str()));
            api_kind.is_none_or(|api_kind| self.manager.has_listed(&api_kind))
        })
    }

    fn find_watched_kind(&self, kind: &GroupKind) -> Option<ApiKind> {
        let installed = self.manager.find_installed_kind(&kind.group, &kind.kind);
        installed.filter(|kind| self.should_watch_kind(kind))
    }

    /// Whether a target that `resolution` deselects still matches according to the API server, which
    /// means that the watch is lagging.
    async fn is_index_stale(&self, resolution: &Resolution) -> Result<bool, Error> {
        for (selection, key) in &resolution.deselected_targets {
            let Some(kind) = self.find_watched_kind(key.kind()) else { continue };
            let key = kind.key(key.namespace(), key.name());
            let live: Option<Object> = self.manager.client().get(&key).await?;
            if live.is_some_and(|live| selection.matches(&Target::from_object(&live))) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Controller for Resolver {
    fn should_watch_kind(&self, kind: &ApiKind) -> bool {
        ReferenceGrant::is_grant_kind(kind)
            || armature_catalog::is_azure_kind(&kind.group, &kind.kind)
    }

    fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        let options = object.and_then(|object| build_enqueue_options(key, object));
        let key = key.to_unversioned();
        let mut index = self.index.lock();
        if options.is_none() {
            index.track_selections(&key, &HashSet::new());
        }
        for topic in index.set_object(&key, object) {
            self.manager.publish(to_runtime_topic(&topic));
        }
        options
    }

    async fn reconcile(&self, context: &mut ReconcileContext) -> Result<Requeue, Error> {
        let dependencies = Dependencies::from_object(context.object());
        let config_inputs = read_config_inputs(context, &dependencies).await?;
        if !self.subscribe_to_topics(context, &dependencies.list_topics()) {
            return Ok(Requeue::OnChange);
        }
        let resolution = dependencies.resolve(&*self.index.lock(), &config_inputs);
        if self.is_index_stale(&resolution).await? {
            return Ok(Requeue::with_backoff(RetryClass::Fast));
        }
        context.write_status(&resolution.to_status_update(), get_required_stages).await?;
        if config_inputs.forbidden.is_empty() {
            Ok(Requeue::OnChange)
        } else {
            // No watch reports a change to RBAC permissions.
            Ok(Requeue::with_backoff(RetryClass::Slow))
        }
    }
}

/// Returns `None` if `object` is being deleted, or neither requires the resolver nor has its status.
fn build_enqueue_options(key: &ObjectKey, object: &Object) -> Option<EnqueueOptions> {
    let kind = armature_catalog::find_kind(object.group(), &object.kind)?;
    let block = object.raw_block::<Resolved>();
    let conditions = [ConditionType::OwnerResolved, ConditionType::ReferencesResolved]
        .map(|condition_type| object.condition(condition_type));
    let has_resolver_status = block.is_some() || conditions.iter().any(Option::is_some);
    if object.is_deleting()
        || !(has_resolver_status || get_required_stages(object).requires_resolver())
    {
        return None;
    }
    let generation = object.metadata.generation;
    let version = kind.select_version(object).map(|version| version.name);
    let version = version.map_err(|problem| problem.message);
    // The resolver's own block and conditions are included, so that they are restored if removed.
    let relevant_fields = (generation, version, get_controller_uid(object), block, conditions);
    let is_up_to_date = block.is_some_and(|block| block["generation"] == generation);
    Some(EnqueueOptions::new(key, relevant_fields).with_up_to_date(is_up_to_date))
}

fn to_runtime_topic(topic: &Topic) -> runtime::Topic {
    match topic {
        Topic::Kind(kind) => runtime::Topic::for_kind(&kind.group, &kind.kind),
        topic => runtime::Topic::new(("references", topic)),
    }
}
