//! Builds the body that an object's spec stands for.

use armature_api::{Fingerprint, Problem, Redactor};
use armature_plan::manifest::BodySchema;
use armature_plan::{
    DesiredState, ResolvedInputs, build_desired_body, compute_secrets_fingerprint,
};

use crate::cluster_view::ClusterView;
use crate::error::PlanError;
use crate::hooks::{HookContext, HookError, RoleCache, get_hook};
use crate::locate::ResolvedResource;
use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

/// What a body is built for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BodyUse {
    /// An observer compares it, and reads no Secret.
    Compare,
    Send,
}

/// Validates the spec, reads its Secrets, and completes the body with the kind's lookups.
///
/// A body that cannot be built is no error here, because the resource is still observed. The
/// problem is in the result.
pub async fn build_desired_state<V: ClusterView>(
    view: &V,
    reader: &dyn ArmReader,
    roles: &RoleCache,
    resource: &ResolvedResource,
    inputs: &ResolvedInputs,
) -> Result<DesiredState, PlanError<V::Error>> {
    let context = HookContext { object: view.object(), handle: &resource.handle, reader };
    let sends_spec = resource.policy.permissions.sends_spec();
    let body_use = if sends_spec { BodyUse::Send } else { BodyUse::Compare };
    build_state(view, &context, roles, inputs, resource.problem.clone(), body_use).await
}

/// Returns a redactor for the secrets with `fingerprint`, if the spec still has exactly those.
pub async fn find_redactor<V: ClusterView>(
    view: &V,
    reader: &dyn ArmReader,
    roles: &RoleCache,
    handle: &ArmResourceHandle,
    inputs: &ResolvedInputs,
    fingerprint: &Fingerprint,
) -> Result<Option<Redactor>, PlanError<V::Error>> {
    let context = HookContext { object: view.object(), handle, reader };
    let state = build_state(view, &context, roles, inputs, None, BodyUse::Send).await?;
    let schema = BodySchema::from_resource(handle.version, &view.object().spec, None);
    let rules = state.to_diff_rules(handle.version, &schema);
    let current = state.body.as_ref().and_then(|desired| {
        compute_secrets_fingerprint(rules, &desired.value, &handle.id, view.fingerprint_key())
    });
    Ok(state.body.filter(|_| current.as_ref() == Some(fingerprint)).map(|desired| desired.redactor))
}

async fn build_state<V: ClusterView>(
    view: &V,
    context: &HookContext<'_>,
    roles: &RoleCache,
    inputs: &ResolvedInputs,
    problem: Option<Problem>,
    body_use: BodyUse,
) -> Result<DesiredState, PlanError<V::Error>> {
    let HookContext { object, handle: ArmResourceHandle { id, version, .. }, .. } = *context;
    let mut state = DesiredState::from_object(version, object, problem);
    if state.problem.is_some() || !inputs.is_complete {
        return Ok(state);
    }
    let secrets = match body_use {
        BodyUse::Send => Some(view.read_input_secrets(version).await.map_err(PlanError::Cluster)?),
        BodyUse::Compare => None,
    };
    let mut desired =
        build_desired_body(version, &object.spec, id.name(), &inputs.values, secrets.as_ref());
    if let (Ok(built), Some(hook)) = (&mut desired, get_hook(version)) {
        match hook.complete_body(context, roles, &mut built.value).await {
            Ok(()) => {}
            Err(HookError::Invalid(problem)) => desired = Err(problem),
            Err(HookError::Lookup(call)) if call.is_blocked_locally() => {
                return Err(PlanError::Lookup(call));
            }
            Err(HookError::Lookup(call)) => desired = Err(call.to_problem()),
        }
    }
    state.set_body(desired, body_use == BodyUse::Send);
    Ok(state)
}
