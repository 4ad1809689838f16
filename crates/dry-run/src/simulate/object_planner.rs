//! Asks the planner what the reconciler would do for one object, and writes that to its entry.

use std::sync::atomic::Ordering;

use armature_api::status::{Applied, Origin};
use armature_api::text::format_truncated_list;
use armature_api::{Object, Problem, Reason, Severity, compute_digest};
use armature_arm_provider::{
    ApplyAction, ApplyInput, ApplyPlan, DeletedVaultAction, NamespaceView, Observation,
    PlannedWrite, PreviousWrite, ResolvedResource, RoleCache, build_desired_state, plan_apply,
};
use armature_catalog::get_required_stages;
use armature_plan::manifest::{BodySchema, translate_spec_path};
use armature_plan::{
    DesiredState, DiffRules, Method, ResolvedInputs, Write, compute_secrets_fingerprint,
};
use serde_json::Value;

use super::changes::{Comparison, list_created_fields};
use super::locate::find_resolver_problem;
use super::reader::SimulatedReader;
use super::unknown_inputs::{list_placeholder_paths, must_assume_same_secrets};
use crate::azure::describe_failed_read;
use crate::cluster_view::{SnapshotView, describe_plan_error};
use crate::report::{Action, Entry, Request};

pub(super) struct ObjectPlanner<'a> {
    /// The view of the resolved object, with the resource's body.
    pub view: SnapshotView<'a>,
    pub reader: SimulatedReader<'a>,
    pub roles: &'a RoleCache,
    /// The object as the cluster has it now.
    pub current: Option<&'a Object>,
    pub resource: &'a ResolvedResource,
}

/// The arguments of the comparison with Azure.
#[derive(Clone, Copy)]
struct DiffInput<'a> {
    rules: DiffRules<'a>,
    /// Null if there is no desired body.
    desired: &'a Value,
    applied: &'a Applied,
}

impl ObjectPlanner<'_> {
    /// Completes `entry`. Returns `None` if a lookup failed before there was a plan.
    pub async fn plan_object(&self, entry: &mut Entry) -> Option<ApplyPlan> {
        let desired = match self.build_desired(entry).await {
            Ok(desired) => desired,
            Err(problem) => {
                entry.set_blocked(problem);
                return None;
            }
        };
        let (object, version) = (self.view.object(), self.resource.handle.version);
        let schema = BodySchema::from_resource(version, &object.spec, self.view.live);
        let rules = desired.to_diff_rules(version, &schema);
        let desired_body = desired.body.as_ref().map(|body| &body.value);
        let applied = self.adjust_applied(rules, desired_body, entry);
        let input = ApplyInput {
            resource: self.resource,
            desired: &desired,
            applied: &applied,
            previous_write: PreviousWrite::None,
        };
        let plan = plan_apply(&self.view, &self.reader, input).await;
        let diff_input =
            DiffInput { rules, desired: desired_body.unwrap_or(&Value::Null), applied: &applied };
        let result = plan.as_ref().map_err(describe_failed_read);
        if let Err(problem) = result.and_then(|plan| self.describe_plan(plan, diff_input, entry)) {
            entry.set_blocked(problem);
        }
        if let Some(body) = &desired.body {
            entry.redact_secrets(&body.redactor);
        }
        let config = &self.view.snapshot.config;
        entry.redact_secrets(
            &config.build_replaced_secrets_redactor(self.current.unwrap_or(object)),
        );
        plan.ok()
    }

    /// Builds the desired state, in which the fields whose values are placeholders are ignored.
    async fn build_desired(&self, entry: &mut Entry) -> Result<DesiredState, Problem> {
        let (object, version) = (self.view.object(), self.resource.handle.version);
        let inputs = ResolvedInputs::from_object(object, get_required_stages(object));
        let desired =
            build_desired_state(&self.view, &self.reader, self.roles, self.resource, &inputs).await;
        let mut desired = desired.map_err(describe_plan_error)?;
        if let Some(problem) = &mut desired.problem {
            if self.reader.has_failed_list.load(Ordering::Relaxed) {
                problem.severity = Severity::Error;
            }
            return Ok(desired);
        }
        let paths = list_placeholder_paths(version, object, &inputs);
        if inputs.is_complete && self.view.live.is_some() && !paths.is_empty() {
            let names = Vec::from_iter(paths.iter().map(|path| format!("spec.{path}")));
            entry.add_note(format!(
                "Not known without a cluster, so not compared: {}",
                format_truncated_list(&names)
            ));
            desired
                .ignored_paths
                .extend(paths.iter().filter_map(|path| translate_spec_path(version, path).ok()));
        }
        Ok(desired)
    }

    /// Returns the object's block as it would be once its running operation has completed.
    fn adjust_applied(
        &self,
        rules: DiffRules,
        desired: Option<&Value>,
        entry: &mut Entry,
    ) -> Applied {
        let (snapshot, handle) = (self.view.snapshot, &self.resource.handle);
        let mut applied = self.resource.applied.clone();
        if let Some(pending) =
            applied.operation.take().and_then(|operation| operation.pending_applied)
        {
            applied.last_applied = Some(pending);
        }
        // The reconciler waits for a terminal state before its first comparison. The dry run compares
        // at once, so that such a state blocks only a write.
        if self.view.live.is_some() {
            applied.observed_digest.get_or_insert_with(|| compute_digest(&()));
        }
        if let Some((record, desired)) = applied.last_applied.as_mut().zip(desired)
            && record.secrets_fingerprint.is_some()
            && must_assume_same_secrets(snapshot, handle.version, self.view.object(), self.current)
        {
            let key = &snapshot.operator.fingerprint_key;
            record.secrets_fingerprint =
                compute_secrets_fingerprint(rules, desired, &handle.id, key);
            entry.add_note(
                "Its Secrets or the reconciler's key may not be read, so its secrets are taken to be those last sent.",
            );
        }
        applied
    }

    /// Sets the action, request and changes of `entry`. Returns the problem if the object is blocked.
    fn describe_plan(
        &self,
        plan: &ApplyPlan,
        input: DiffInput,
        entry: &mut Entry,
    ) -> Result<(), Problem> {
        if let ApplyAction::Invalid(problem) = &plan.action {
            return Err(problem.clone());
        }
        let has_cluster = self.view.snapshot.has_cluster;
        entry.action = if !plan.permissions.is_manager() {
            Action::Observe
        } else if has_cluster && self.resource.get_permissions().origin == Origin::Unmanaged {
            Action::Adopt
        } else {
            Action::Unchanged
        };
        let secret_paths = input.rules.list_secret_paths(input.desired);
        if !has_cluster
            && plan.live.is_some()
            && entry.action != Action::Observe
            && !secret_paths.is_empty()
        {
            let paths = format_truncated_list(&secret_paths);
            entry.add_note(format!(
                "Not known without a cluster: whether Azure holds the secrets at {paths}"
            ));
        }
        entry.notes.extend(plan.warning.iter().map(|warning| warning.message.clone()));
        self.describe_action(plan, input, entry)?;
        match &plan.observation {
            Observation::Present { problem: Some(problem), .. } if entry.request.is_some() => {
                entry.add_note(format!("It is not ready now: {problem}"));
                Ok(())
            }
            Observation::Present { problem: Some(problem), .. } => Err(problem.clone()),
            Observation::Present { .. } | Observation::Missing(_) | Observation::Unconfirmed(_) => {
                Ok(())
            }
        }
    }

    fn describe_action(
        &self,
        plan: &ApplyPlan,
        input: DiffInput,
        entry: &mut Entry,
    ) -> Result<(), Problem> {
        // Without a cluster there is no record of the last write, so every secret looks unsent.
        let differs_only_in_secrets = !self.view.snapshot.has_cluster
            && plan.live.is_some()
            && plan.applied.differences.is_empty()
            && !self.resource.get_permissions().fails_if_exists();
        match (&plan.action, self.compare_with_live(input)) {
            (ApplyAction::UpToDate, _) => {}
            (ApplyAction::Act(action), _) => {
                entry.add_note(format!("Azure also gets a POST to {action}"))
            }
            (ApplyAction::WaitForInputs, _) => {
                if let Some(problem) = find_resolver_problem(self.view.object()) {
                    return Err(problem);
                }
            }
            (ApplyAction::Wait(wait), _) => return Err(wait.problem.clone()),
            _ if differs_only_in_secrets => {}
            (ApplyAction::Write(planned), _) => self.describe_write(planned, input, entry),
            (ApplyAction::Gated(write, problem), _) => {
                self.add_changes(write, input, entry);
                return Err(problem.clone());
            }
            (ApplyAction::Blocked(problem), Some(comparison))
                if problem.reason == Reason::UpdateNotAllowed =>
            {
                entry.action = Action::Observe;
                entry.changes = comparison.list_differences();
                entry.add_note(&problem.message);
            }
            (
                ApplyAction::Blocked(problem)
                | ApplyAction::Invalid(problem)
                | ApplyAction::WriteIneffective(problem),
                _,
            ) => {
                return Err(problem.clone());
            }
            (ApplyAction::LookupFailed(call), _) => return Err(describe_failed_read(call)),
        }
        Ok(())
    }

    fn describe_write(&self, planned: &PlannedWrite, input: DiffInput, entry: &mut Entry) {
        let write = &planned.write;
        self.add_changes(write, input, entry);
        match planned.deleted_vault_action {
            None => {}
            Some(DeletedVaultAction::Recover) => {
                entry.add_note("The deleted vault of this name is recovered, and then updated to match the spec.");
            }
            Some(DeletedVaultAction::Purge(_)) => entry.add_note(
                "The deleted vault of this name is PURGED first: its keys and secrets are lost permanently.",
            ),
        }
        let body = if self.view.live.is_none() {
            entry.action = Action::Create;
            input.rules.mask_secrets(&write.body, &write.body)
        } else {
            if entry.changes.is_empty() {
                entry.add_note(
                    "No field shows it: the api-version, a write-only value or a spelling has changed, or the last write failed.",
                );
            }
            if entry.action != Action::Adopt {
                entry.action = Action::Update;
            }
            input.rules.mask_secrets(&write.body, input.desired)
        };
        let method = match write.method {
            Method::Patch => "PATCH",
            Method::Put | Method::PutIfUnchanged => "PUT",
        };
        entry.request =
            Some(Request { method, api_version: self.resource.handle.version.api_version, body });
    }

    fn add_changes(&self, write: &Write, input: DiffInput, entry: &mut Entry) {
        let Some(comparison) = self.compare_with_live(input) else {
            entry.changes =
                list_created_fields(&input.rules.mask_secrets(&write.body, &write.body));
            return;
        };
        let last_applied = input.applied.last_applied.as_ref();
        entry.changes = comparison.list_updated_fields(write, last_applied);
        if self.view.snapshot.has_cluster
            && last_applied
                .is_none_or(|record| record.secrets_fingerprint != write.record.secrets_fingerprint)
        {
            entry.changes.extend(comparison.list_secret_changes());
        }
    }

    /// Returns `None` if the resource does not exist.
    fn compare_with_live<'a>(
        &'a self,
        DiffInput { rules, desired, .. }: DiffInput<'a>,
    ) -> Option<Comparison<'a>> {
        Some(Comparison {
            version: self.resource.handle.version,
            rules,
            desired,
            live: self.view.live?,
        })
    }
}
