//! The resolver, the garbage collector, and an executor for the planner's results. Every write to Azure
//! completes at once.

use armature_api::names::annotation::MOVED_TO;
use armature_api::names::{FINALIZER, recorded};
use armature_api::status::{Applied, Origin};
use armature_api::{
    ArmId, Condition, ConditionType, GroupKind, ObjectKey, OwnerReference, Problem, Reason,
    StatusUpdate,
};
use armature_arm_provider::{
    ApplyAction, ApplyInput, ApplyPlan, DeleteAction, DeletionDecision, Location, Observation,
    PreviousWrite, Release, RoleCache, build_desired_state, decide_deletion, locate_resource,
    plan_apply, plan_delete,
};
use armature_catalog::get_required_stages;
use armature_plan::claim::encode_signed_claim;
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::retention::{RetainedResource, add_retained_descendant};
use armature_plan::succession::{ANY_NAME, get_target_namespace};
use armature_plan::teardown::{list_child_objects, list_local_descendants};
use armature_plan::write_state::{get_origin, record_completed_write, set_origin};
use armature_plan::{DeletionAction, ResolvedInputs};
use jiff::Timestamp;

use super::oracle::{check_deletion, record_removal, record_takeover};
use super::state::{Cause, Model, ModelView, run_future};
use crate::kinds::get_catalog_kind;

const MAX_ROUNDS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Current,
    /// Each child has an ownerReference, and a terminating object considers only its own policy and its
    /// protected descendants.
    GarbageCollector,
}

/// Reconciles every object in random order, until a round changes nothing.
pub fn run_until_stable(model: &mut Model, rules: Rules) -> Result<(), String> {
    for _ in 0..MAX_ROUNDS {
        collect_garbage(model);
        let mut keys = Vec::from_iter(model.objects.keys().cloned());
        model.rng.shuffle(&mut keys);
        let (log_length, mut has_changed) = (model.log.len(), false);
        for key in &keys {
            match model.objects.get(key).map(|stored| stored.object.is_deleting()) {
                Some(true) => has_changed |= reconcile_deletion(model, key, rules)?,
                Some(false) => has_changed |= reconcile_object(model, key, rules),
                None => {}
            }
        }
        if !has_changed && model.log.len() == log_length {
            model.objects.values_mut().for_each(|stored| stored.is_changed = false);
            model.removed_objects.clear();
            model
                .terminating_namespaces
                .retain(|name| model.objects.keys().any(|key| key.namespace() == name));
            return Ok(());
        }
    }
    Err("the controllers did not converge".to_owned())
}

fn collect_garbage(model: &mut Model) {
    let is_garbage = |key: &ObjectKey, reference: &OwnerReference| {
        let owner = model.find_owner(key.namespace(), reference);
        owner.is_none_or(|owner| {
            owner.object.metadata.uid != reference.uid
                || owner.deletion_cause == Some(Cause::Foreground)
        })
    };
    let garbage = model.objects.iter().filter(|(key, stored)| {
        stored.object.metadata.owner_references.iter().any(|reference| is_garbage(key, reference))
    });
    for key in Vec::from_iter(garbage.map(|(key, _)| key.clone())) {
        model.delete_object(&key, Cause::GarbageCollector);
    }
}

/// Gives the object `key` an ownerReference to its resolved owner.
pub fn add_owner_reference(model: &mut Model, key: &ObjectKey) {
    let object = &mut model.objects.get_mut(key).unwrap().object;
    let owner = ResolvedInputs::from_object(object, get_required_stages(object))
        .owner
        .filter(|owner| !owner.is_missing);
    if let Some((owner, parent)) = owner.zip(super::azure::NODES[model.objects[key].node].parent) {
        let api_version = super::azure::NODES[parent].api_version.to_owned();
        let reference = OwnerReference {
            api_version,
            kind: owner.kind,
            name: owner.name,
            uid: owner.uid,
            ..OwnerReference::default()
        };
        model
            .update_object(key, |stored| stored.object.metadata.owner_references = vec![reference]);
    }
}

/// Returns whether the status has changed.
fn write_status(model: &mut Model, key: &ObjectKey, update: &StatusUpdate) -> bool {
    let object = &model.objects[key].object;
    let Some(status) = update.apply(object, get_required_stages(object), Timestamp::UNIX_EPOCH)
    else {
        return false;
    };
    model.update_object(key, |stored| stored.object.status = status);
    true
}

/// Stores `applied` in the annotation and in status, with the `conditions`.
fn store_block(
    model: &mut Model,
    key: &ObjectKey,
    applied: &Applied,
    conditions: &[(ConditionType, Option<&Problem>)],
) -> bool {
    let object = &mut model.objects.get_mut(key).unwrap().object;
    if let Some(claim) = &applied.claim {
        let signed_claim =
            encode_signed_claim(object, claim, &model.indexes.operator.fingerprint_key);
        object.metadata.annotations.insert(recorded::CLAIM.to_owned(), signed_claim);
        object.metadata.finalizers = vec![FINALIZER.to_owned()];
    }
    if !applied.retained_descendants.is_empty() {
        object.metadata.annotations.insert(
            recorded::RETAINED_DESCENDANTS.to_owned(),
            serde_json::json!(applied.retained_descendants).to_string(),
        );
    }
    let generation = object.metadata.generation;
    let update = conditions.iter().fold(
        StatusUpdate::new().with_block(&Applied { generation, ..applied.clone() }),
        |update, (condition_type, problem)| {
            update.with_condition(Condition::from_problem(*condition_type, generation, *problem))
        },
    );
    write_status(model, key, &update)
}

fn reconcile_object(model: &mut Model, key: &ObjectKey, rules: Rules) -> bool {
    let update = model.indexes.resolve_references(&model.objects[key].object).to_status_update();
    let has_changed = write_status(model, key, &update);
    match rules {
        Rules::Current => {
            model.objects.get_mut(key).unwrap().object.metadata.owner_references.clear()
        }
        Rules::GarbageCollector => add_owner_reference(model, key),
    }
    let (view, mut stored) = (ModelView { model, key }, model.get_applied(key));
    let object = &model.objects[key].object;
    let inputs = ResolvedInputs::from_object(object, get_required_stages(object));
    let resource = match run_future(locate_resource(
        &view,
        get_catalog_kind(object).unwrap(),
        &inputs,
        &stored,
    )) {
        Ok(Location::Resolved(resource)) => resource,
        Ok(Location::Paused(problem)) => {
            stored.policy = Some(armature_api::policy::Permissions::from_actions([]));
            return store_block(model, key, &stored, &[(ConditionType::Synced, Some(&problem))])
                || has_changed;
        }
        Ok(Location::AwaitingInputs) | Err(_) => return has_changed,
    };
    let desired = run_future(build_desired_state(
        &view,
        &model.azure,
        &RoleCache::default(),
        &resource,
        &inputs,
    ))
    .unwrap();
    let input = ApplyInput {
        resource: &resource,
        desired: &desired,
        applied: &resource.applied,
        previous_write: PreviousWrite::None,
    };
    let plan = run_future(plan_apply(&view, &model.azure, input)).unwrap();
    if plan.applied.moved_from != stored.moved_from {
        record_takeover(model, key, &resource.handle.id, plan.applied.moved_from.as_deref());
    }
    execute_plan(model, key, &resource.handle.id, plan) || has_changed
}

/// Returns whether the status has changed.
fn execute_plan(model: &mut Model, key: &ObjectKey, id: &ArmId, plan: ApplyPlan) -> bool {
    let mut applied = plan.applied;
    let mut synced = None;
    match plan.action {
        ApplyAction::Write(planned)
            if model.azure.put_resource(id, planned.write.body.clone(), Some(key)) =>
        {
            if plan.live.is_none() {
                set_origin(&mut applied, Origin::Created);
            }
            record_completed_write(&mut applied, planned.write.verb, Some(planned.write.record));
            model.log.push(format!("    {key} sends a PUT for {}", id.name()));
        }
        ApplyAction::Invalid(problem) | ApplyAction::Blocked(problem) => synced = Some(problem),
        _ => {}
    }
    let observed = match plan.observation {
        Observation::Present { problem, .. } => problem,
        Observation::Missing(problem) | Observation::Unconfirmed(problem) => Some(problem),
    };
    if let Some(claim) = &mut applied.claim {
        claim.uid.clone_from(&model.objects[key].object.metadata.uid);
    }
    store_block(
        model,
        key,
        &applied,
        &[(ConditionType::Observed, observed.as_ref()), (ConditionType::Synced, synced.as_ref())],
    )
}

fn reconcile_deletion(model: &mut Model, key: &ObjectKey, rules: Rules) -> Result<bool, String> {
    let (view, applied) = (ModelView { model, key }, model.get_applied(key));
    let (entry, claim) = (model.get_claim(key).unwrap().clone(), applied.claim.as_ref().unwrap());
    let kind = get_catalog_kind(&model.objects[key].object).unwrap();
    let problem = if rules == Rules::GarbageCollector {
        delete_by_own_policy(model, &entry)?
    } else {
        match run_future(decide_deletion(&view, kind, &applied, claim)).unwrap() {
            DeletionDecision::Delete(resource) => match run_future(plan_delete(
                &view,
                &model.azure,
                &resource,
                &applied,
                Timestamp::now(),
            ))
            .unwrap()
            {
                DeleteAction::Delete(_) | DeleteAction::AlreadyDeleted => {
                    delete_resource(model, &entry)?
                }
                DeleteAction::Release(release) => release_resource(model, &entry, &release),
                DeleteAction::Wait(wait) => Some(wait.problem),
                DeleteAction::Blocked(problem) => Some(problem),
            },
            DeletionDecision::Release(release) => release_resource(model, &entry, &release),
            DeletionDecision::Move(successor) => move_resource(model, &entry, &successor),
            DeletionDecision::Paused(problem) | DeletionDecision::Blocked(problem) => Some(problem),
            DeletionDecision::Wait(wait) => Some(wait.problem),
        }
    };
    if let Some(problem) = problem {
        let has_changed =
            store_block(model, key, &applied, &[(ConditionType::Synced, Some(&problem))]);
        model.log.extend(has_changed.then(|| format!("    {key} waits: {:.150}", problem.message)));
        return Ok(has_changed);
    }
    record_removal(model, &entry, get_origin(&applied));
    model.log.push(format!("    {key} is removed"));
    model.update_object(key, |stored| stored.object.metadata.finalizers.clear());
    Ok(true)
}

fn send_delete(model: &mut Model, entry: &ClaimEntry<GroupKind>) -> Result<(), String> {
    if model.azure.find_resource(&entry.id).is_some() {
        model.log.push(format!("    {} sends a DELETE for {}", entry.key, entry.id.name()));
        check_deletion(model, entry)?;
        model.azure.delete_subtree(&entry.id);
        model.sent_deletions.push(entry.id.clone());
    }
    Ok(())
}

fn delete_resource(
    model: &mut Model,
    entry: &ClaimEntry<GroupKind>,
) -> Result<Option<Problem>, String> {
    send_delete(model, entry)?;
    if model.objects[&entry.key].deletion_cause != Some(Cause::Orphan) {
        for child in list_child_objects(&model.indexes.claims, entry) {
            model.delete_object(&child.key, Cause::Owner);
        }
    }
    Ok(None)
}

fn delete_by_own_policy(
    model: &mut Model,
    entry: &ClaimEntry<GroupKind>,
) -> Result<Option<Problem>, String> {
    let get_permissions = |entry: &ClaimEntry<GroupKind>| {
        entry.summary.to_effective_permissions(Some(&Ok(None)), entry.version)
    };
    if entry.summary.is_manager
        && get_permissions(entry).decide_deletion_action() == DeletionAction::Delete
    {
        if model
            .indexes
            .claims
            .list_descendants(&entry.id)
            .any(|other| get_permissions(other).is_protected())
        {
            return Ok(Some(Problem::warning(
                Reason::DeletionBlocked,
                "a descendant is protected",
            )));
        }
        send_delete(model, entry)?;
    }
    Ok(None)
}

fn release_resource(
    model: &mut Model,
    entry: &ClaimEntry<GroupKind>,
    release: &Release,
) -> Option<Problem> {
    let claims = &model.indexes.claims;
    if release.keeps_descendants
        && list_local_descendants(claims, entry).any(|other| other.summary.is_deleting)
    {
        return Some(Problem::info(Reason::Deleting, "a descendant has yet to decide"));
    }
    let version = release.retained_version?;
    for ancestor in Vec::from_iter(claims.list_ancestors(&entry.id).cloned()) {
        let mut applied = model.get_applied(&ancestor.key);
        add_retained_descendant(
            &mut applied.retained_descendants,
            &ancestor,
            &RetainedResource { id: &entry.id, version, has_managed_by: false },
        );
        store_block(model, &ancestor.key, &applied, &[]);
    }
    None
}

fn move_resource(
    model: &mut Model,
    entry: &ClaimEntry<GroupKind>,
    successor: &ObjectKey,
) -> Option<Problem> {
    if model.get_claim(successor).unwrap().moved_from.as_ref() != Some(&entry.uid) {
        return Some(Problem::info(Reason::Deleting, "the successor has yet to take over"));
    }
    let target = format!("{}/{ANY_NAME}", get_target_namespace(entry)?);
    let descendants = list_local_descendants(&model.indexes.claims, entry)
        .filter(|other| other.moved_to.is_none());
    for key in Vec::from_iter(descendants.map(|other| other.key.clone())) {
        model.update_object(&key, |stored| {
            drop(stored.object.metadata.annotations.insert(MOVED_TO.to_owned(), target.clone()))
        });
    }
    None
}
