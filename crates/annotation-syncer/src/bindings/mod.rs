//! Reconciles an AnnotationBinding.

mod targets;
mod values;

use std::time::Instant;

use armature_api::policy::Action;
use armature_api::{
    Condition, ConditionType, Object, Problem, Reason, RequiredStages, RetryClass, StatusUpdate,
    compute_hash, names,
};
use armature_binding::{
    Annotated, Binding, Target, TargetPolicy, format_field_manager, plan_binding, plan_release,
};
use armature_runtime::{EnqueueOptions, Error, ReconcileContext, Requeue};

use self::targets::TargetKinds;
use crate::api_error::get_rejection_message;
use crate::conflict_backoff::{ConflictBackoff, describe_conflict};
use crate::settings::BindingArgs;
use armature_k8s_client::ObjectKey;

pub struct BindingReconciler {
    policy: TargetPolicy,
    targets: TargetKinds,
    conflict_backoff: ConflictBackoff,
}

/// The result of one reconcile, for its status write.
struct Outcome {
    problem: Option<Problem>,
    block: Option<Annotated>,
    requeue: Requeue,
}

impl Outcome {
    fn from_problem(problem: Problem, requeue: Requeue) -> Self {
        Self { problem: Some(problem), block: None, requeue }
    }
}

impl BindingReconciler {
    pub fn new(args: &BindingArgs) -> Self {
        let policy = TargetPolicy::new(
            args.binding_target_kinds.iter().map(String::as_str),
            args.binding_denied_keys.iter().map(String::as_str),
        );
        Self {
            policy,
            targets: TargetKinds::default(),
            conflict_backoff: ConflictBackoff::default(),
        }
    }

    pub fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        let Some(object) = object else {
            self.conflict_backoff.remove(key);
            return None;
        };
        let condition = object.current_condition(ConditionType::AnnotationsSynced);
        let watched_fields = (object.metadata.generation, &object.metadata.finalizers, &condition);
        Some(EnqueueOptions::new(key, watched_fields).with_up_to_date(condition.is_some()))
    }

    pub async fn reconcile(&self, context: &mut ReconcileContext) -> Result<Requeue, Error> {
        let generation = context.object().metadata.generation;
        let outcome = match self.reconcile_binding(context).await {
            Ok(Some(outcome)) => outcome,
            Ok(None) => return Ok(Requeue::OnChange),
            Err(error) => match get_rejection_message(&error) {
                Some(api_message) => {
                    let message = format!("The API server refused: {api_message}");
                    Outcome::from_problem(
                        Problem::warning(Reason::Failed, message),
                        Requeue::with_backoff(RetryClass::Slow),
                    )
                }
                None => return Err(error),
            },
        };
        let condition = Condition::from_problem(
            ConditionType::AnnotationsSynced,
            generation,
            outcome.problem.as_ref(),
        );
        let mut update = StatusUpdate::new().with_condition(condition);
        if let Some(block) = &outcome.block {
            update = update.with_block(block);
        }
        context.write_status(&update, get_required_stages).await?;
        Ok(outcome.requeue)
    }

    /// Returns `None` once a deleted binding has lost its finalizer.
    async fn reconcile_binding(
        &self,
        context: &mut ReconcileContext,
    ) -> Result<Option<Outcome>, Error> {
        let finish_with = |problem| Ok(Some(Outcome::from_problem(problem, Requeue::OnChange)));
        let permissions = match Binding::get_permissions(context.object()) {
            Ok(permissions) if permissions.is_paused() => {
                let message = "spec.managementPolicies is empty; add Observe to go on";
                return finish_with(Problem::info(Reason::ReconcilePaused, message));
            }
            Err(problem) if !context.object().is_deleting() => return finish_with(problem),
            permissions => permissions.ok(),
        };
        let (desired, recorded) =
            (Target::from_binding(context.object()), get_recorded_target(context.object()));
        let may_update = permissions.is_none_or(|permissions| permissions.allows(Action::Update));
        if context.object().is_deleting() {
            let previous = recorded.filter(|recorded| Some(recorded) != desired.as_ref());
            for target in previous.iter().chain(&desired).filter(|_| may_update) {
                self.release_target(context, target).await?;
            }
            context.set_finalizer(names::FINALIZER, false).await?;
            return Ok(None);
        }
        let binding = match Binding::from_object(context.object(), &self.policy) {
            Ok(binding) => binding,
            Err(problem) => return finish_with(problem),
        };
        if let Some(previous) =
            recorded.filter(|previous| may_update && *previous != binding.target)
        {
            self.release_target(context, &previous).await?;
        }
        self.sync_target(context, &binding).await.map(Some)
    }

    async fn sync_target(
        &self,
        context: &mut ReconcileContext,
        binding: &Binding,
    ) -> Result<Outcome, Error> {
        let target = &binding.target;
        let target_not_found = |message: String| Problem::warning(Reason::TargetNotFound, message);
        let Some(kind) = self.targets.find_kind(context, target).await? else {
            let Target { api_version, kind, .. } = target;
            let message = format!("The cluster has no namespaced kind {kind} in {api_version}");
            return Ok(Outcome::from_problem(
                target_not_found(message),
                Requeue::with_backoff(RetryClass::Slow),
            ));
        };
        let target_key = kind.key(context.key().namespace(), &target.name);
        context.watch_object(&target_key).await;
        let Some(live) = targets::read_target(context, &target_key).await? else {
            let message =
                format!("Waiting for {target} to exist; a binding never creates its target");
            return Ok(Outcome::from_problem(target_not_found(message), Requeue::OnChange));
        };
        let desired = values::read_desired_fields(context, binding).await?;
        let previous = context.object().block::<Annotated>().unwrap_or_default();
        let plan = plan_binding(binding, &desired, &live, &previous);
        if plan.apply.is_some() || !plan.block.fields.is_empty() {
            context.set_finalizer(names::FINALIZER, true).await?;
        }
        if let Some(fields) = &plan.apply {
            let values =
                Vec::from_iter(desired.iter().map(|(field, value)| (field, value.as_ref().ok())));
            let desired_hash = compute_hash(&(&plan.block.target_uid, values));
            if let Some(delay) =
                self.conflict_backoff.get_delay(context.key(), desired_hash, Instant::now())
            {
                return Ok(Outcome::from_problem(describe_conflict(target), Requeue::After(delay)));
            }
            if previous.target != *target {
                let intent = Annotated { target: target.clone(), ..Annotated::default() };
                context
                    .write_status(&StatusUpdate::new().with_block(&intent), get_required_stages)
                    .await?;
            }
            targets::apply_to_target(context, &target_key, &live.build_apply_body(target, fields))
                .await?;
            self.conflict_backoff.record_write(context.key(), desired_hash, Instant::now());
        }
        Ok(Outcome { problem: plan.problem, block: Some(plan.block), requeue: Requeue::OnChange })
    }

    /// Removes the binding's keys from `target`.
    async fn release_target(
        &self,
        context: &ReconcileContext,
        target: &Target,
    ) -> Result<(), Error> {
        if self.policy.check_target(target).is_ok()
            && let Some(kind) = self.targets.find_kind(context, target).await?
            && let target_key = kind.key(context.key().namespace(), &target.name)
            && let Some(live) = targets::read_target(context, &target_key).await?
            && let Some(fields) = plan_release(&format_field_manager(context.key().name()), &live)
        {
            targets::apply_to_target(context, &target_key, &live.build_apply_body(target, &fields))
                .await?;
        }
        Ok(())
    }
}

fn get_recorded_target(binding: &Object) -> Option<Target> {
    binding.block::<Annotated>().map(|block| block.target)
}

fn get_required_stages(_: &Object) -> RequiredStages {
    RequiredStages { annotations: true, ..RequiredStages::default() }
}
