//! Chooses the method and the body of a write to an existing resource.

use armature_api::status::{Origin, Verb};
use armature_api::text::format_truncated_list;
use armature_api::{Problem, ProvisioningState, Reason};
use serde_json::Value;

use super::drift::Comparison;
use super::record::MAX_RECORDED_PATHS;
use super::types::{Method, Step, Write};
use crate::diff::{DeclaredPaths, build_merge_patch};
use crate::secret_detection::count_masked_values;
use crate::write_state::WriteState;

struct WriteRequest {
    method: Method,
    body: Value,
}

/// Returns the write for a resource that has drifted or has unsent changes, or why none is sent.
pub(super) fn choose_write(comparison: Comparison, drifted_paths: &[String]) -> Step {
    let verb = if is_create_retry(&comparison) {
        Verb::Create
    } else if comparison.permissions.may_update() {
        Verb::Update
    } else {
        return Step::Blocked(describe_forbidden_update(&comparison, drifted_paths));
    };
    if let Some(state) = comparison.state.in_progress_state() {
        return Step::WaitForProvisioning(state.to_owned());
    }
    let request = build_request(&comparison)
        .and_then(|request| check_masked_values(&comparison, &request.body).map(|()| request));
    let WriteRequest { method, body } = match request {
        Ok(request) => request,
        Err(problem) => return Step::Blocked(problem),
    };
    let Comparison { input, mut record, differences, .. } = comparison;
    if method == Method::Patch {
        let is_overridden = |path: &String| {
            input.last_applied.is_some_and(|previous| previous.overridden_paths.contains_key(path))
        };
        let patched_paths = differences.into_iter().filter(|(path, _)| !is_overridden(path));
        record.patched_paths = patched_paths.take(MAX_RECORDED_PATHS).collect();
    }
    Step::Write(Write { verb, method, body, record })
}

/// Whether our own create has not succeeded yet, so that the write needs Create and not Update.
fn is_create_retry(comparison: &Comparison) -> bool {
    let (origin, last_applied) = (comparison.permissions.origin, comparison.input.last_applied);
    let has_create_failed =
        comparison.has_failed() && last_applied.is_none() && origin == Origin::Created;
    (has_create_failed || WriteState::from_record(origin, last_applied).is_create_unfinished())
        && comparison.permissions.may_create()
}

fn build_request(comparison: &Comparison) -> Result<WriteRequest, Problem> {
    let Comparison { input, permissions, desired, live, .. } = *comparison;
    let keeps_undeclared = permissions.keeps_undeclared_fields();
    let previous_paths = DeclaredPaths::from_record(input.last_applied);
    let mut update = input.rules.build_update(desired, live, &previous_paths, keeps_undeclared);
    if permissions.capabilities.keeps_omitted_secrets {
        update.undeclared_secret_paths.clear();
    }
    let unconfirmed = if comparison.has_failed() { desired } else { &Value::Null };
    let build_patch = || {
        let body = build_merge_patch(input.rules, &update, live, unconfirmed)?;
        Some(WriteRequest { method: Method::Patch, body })
    };
    if !update.undeclared_secret_paths.is_empty() {
        return build_patch()
            .ok_or_else(|| describe_undeclared_secrets(&update.undeclared_secret_paths));
    }
    if permissions.capabilities.keeps_undeclared_by_patch
        && keeps_undeclared
        && let Some(patch) = build_patch()
    {
        return Ok(patch);
    }
    if permissions.may_create() {
        let resends_children = input.rules.embedded_lists.iter().any(|list| list.resend);
        let method = if resends_children { Method::PutIfUnchanged } else { Method::Put };
        return Ok(WriteRequest { method, body: update.body });
    }
    // Without Create, the request must not be able to create the resource. A PATCH cannot, but ARM
    // guarantees PATCH support only for the tags of a tracked top-level resource.
    let is_tracked = live["location"].is_string() && input.id.top_level() == *input.id;
    let has_only_tags = |patch: &WriteRequest| {
        patch.body.as_object().is_some_and(|members| members.keys().eq(["tags"]))
    };
    if is_tracked
        && !comparison.declaration.has_secrets
        && let Some(patch) = build_patch().filter(has_only_tags)
    {
        return Ok(patch);
    }
    Ok(WriteRequest { method: Method::PutIfUnchanged, body: update.body })
}

/// Fails if `body` would overwrite a secret with the masked value that was read for it.
///
/// That can happen only in a list, at a key for which another element declares a plaintext value.
fn check_masked_values(comparison: &Comparison, body: &Value) -> Result<(), Problem> {
    if !comparison.permissions.capabilities.may_mask_secrets
        || count_masked_values(body) <= count_masked_values(comparison.desired)
    {
        return Ok(());
    }
    let message = "Azure shows a masked value in a list that this change would replace; declare that value from a Secret";
    Err(Problem::error(Reason::UndeclaredSecrets, message))
}

fn describe_undeclared_secrets(paths: &[String]) -> Problem {
    let message = format!(
        "Azure may hold secrets at {} that the spec does not declare, and this change would erase them; declare them from a Secret",
        format_truncated_list(paths)
    );
    Problem::error(Reason::UndeclaredSecrets, message)
}

fn describe_forbidden_update(comparison: &Comparison, drifted_paths: &[String]) -> Problem {
    let allowed_actions = comparison.permissions.allowed_actions();
    if let ProvisioningState::Failed(state) = comparison.state {
        let message = format!(
            "properties.provisioningState is {state}, and the policy {allowed_actions} does not allow Update; \
             repair {} in Azure, or add Update to spec.managementPolicies",
            comparison.input.id
        );
        return Problem::warning(Reason::ProvisioningFailed, message);
    }
    let secret_paths: Vec<_> = comparison.declaration.secret_paths().map(str::to_owned).collect();
    let cause = if !drifted_paths.is_empty() {
        format!("Azure differs from the spec at {}", format_truncated_list(drifted_paths))
    } else if secret_paths.is_empty() {
        "The spec has changed since it was last sent".to_owned()
    } else {
        format!(
            "Azure has not been given the spec as it is now, with its secrets at {}",
            format_truncated_list(&secret_paths)
        )
    };
    let message = format!("{cause}, and the policy {allowed_actions} does not allow Update");
    Problem::info(Reason::UpdateNotAllowed, message)
}
