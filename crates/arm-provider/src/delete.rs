//! Plans the requests that delete a resource whose policy allows that.

use armature_api::status::{Applied, Origin};
use armature_api::{Problem, ProvisioningState, Reason, Severity};
use armature_arm::Request;
use armature_plan::check_deletion_blockers;
use armature_plan::instance::{get_settled_instance, is_replaced};
use armature_plan::operation::CONSISTENCY_TIMEOUT;
use armature_plan::write_state::{WriteState, get_origin, is_expected_to_exist};
use jiff::Timestamp;
use serde_json::json;

use crate::absence::check_listed;
use crate::action::{Wait, WaitCause};
use crate::cluster_view::ClusterView;
use crate::deletion_decision::{DeletableResource, Release};
use crate::error::PlanError;
use crate::guards::{DeletionScope, find_deletion_blockers};
use crate::hooks::{HookContext, PlannedDelete, get_hook};
use crate::locate::describe_replacement;
use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

/// The next step for a resource that is to be deleted.
pub enum DeleteAction {
    /// Send these requests.
    Delete(Box<PlannedDelete>),
    /// The resource does not exist.
    AlreadyDeleted,
    /// Something that ends by itself has to end first.
    Wait(Wait),
    /// The deletion would take protected or unmanaged resources with it.
    Blocked(Problem),
    /// Someone else has created the resource that now has the id, so it stays.
    Release(Release),
}

/// Reads the resource, applies the deletion guards, and returns the requests that delete it.
/// `applied` must have no running operation.
pub async fn plan_delete<V: ClusterView>(
    view: &V,
    reader: &dyn ArmReader,
    resource: &DeletableResource,
    applied: &Applied,
    now: Timestamp,
) -> Result<DeleteAction, PlanError<V::Error>> {
    let (object, handle) = (view.object(), &resource.handle);
    if let Some(problem) = resource.ancestor_wait.clone() {
        return Ok(convert_ancestor_wait(problem));
    }
    if let Some(wait) = view.check_conflicting_operations(&handle.id) {
        return Ok(DeleteAction::Wait(wait));
    }
    let is_expected = is_expected_to_exist(applied);
    let mut live = handle.read(reader).await.map_err(PlanError::Read)?;
    if live.is_none() && is_expected && !view.is_ancestor_deleted(&handle.id) {
        reader.wait_for_consistency().await;
        live = handle.read(reader).await.map_err(PlanError::Read)?;
    }
    let is_unread =
        get_origin(applied) == Origin::Created && is_expected && applied.observed_digest.is_none();
    let mut planned = PlannedDelete::new(Request::delete(&handle.id, handle.version.api_version));
    let live = match live {
        Some(live) => {
            planned.scopes.push(DeletionScope::Descendants(handle.clone()));
            live.body
        }
        // The create has succeeded and reads may lag behind it. A redundant DELETE is harmless.
        None if is_unread => json!({}),
        None => return plan_for_missing(view, reader, handle, applied, now).await,
    };
    if ProvisioningState::from_body(&live).is_deleting() {
        let wait =
            Wait::new(WaitCause::Provisioning, Reason::Deleting, "Azure is deleting the resource");
        return Ok(DeleteAction::Wait(wait));
    }
    if resource.permissions.requires_creation_to_delete()
        && is_replaced(get_settled_instance(applied), &live)
    {
        let warning = Some(describe_replacement(&handle.id));
        let retained_version = Some(handle.version);
        return Ok(DeleteAction::Release(Release {
            retained_version,
            warning,
            ..Release::default()
        }));
    }
    if let Some(hook) = get_hook(handle.version) {
        hook.prepare_delete(&HookContext { object, handle, reader }, &live, &mut planned);
    }
    for scope in planned.scopes.iter().filter(|_| !resource.deletes_contents) {
        if let Some(problem) =
            check_deletion_blockers(find_deletion_blockers(view, reader, applied, scope).await?)
        {
            return Ok(DeleteAction::Blocked(problem));
        }
    }
    Ok(DeleteAction::Delete(planned.into()))
}

/// Keeps the finalizer while the parent lists the resource, or for [`CONSISTENCY_TIMEOUT`] if a create
/// without a result may still complete.
async fn plan_for_missing<V: ClusterView>(
    view: &V,
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    applied: &Applied,
    now: Timestamp,
) -> Result<DeleteAction, PlanError<V::Error>> {
    let (id, deleted_at) = (&handle.id, view.object().metadata.deletion_timestamp);
    if is_expected_to_exist(applied)
        && !applied.is_deletion_started
        && !view.is_ancestor_deleted(id)
    {
        let wait = check_listed(reader, handle, deleted_at.unwrap_or(now), Reason::Deleting).await;
        return Ok(wait
            .map_err(PlanError::Lookup)?
            .map_or(DeleteAction::AlreadyDeleted, DeleteAction::Wait));
    }
    let is_create_pending =
        WriteState::from_applied(applied).is_create_pending() && !is_expected_to_exist(applied);
    let elapsed = deleted_at.map(|since| now.duration_since(since));
    if !is_create_pending || elapsed.is_none_or(|elapsed| elapsed >= CONSISTENCY_TIMEOUT) {
        return Ok(DeleteAction::AlreadyDeleted);
    }
    let message = format!(
        "The PUT for {id} got no response; checking for up to {CONSISTENCY_TIMEOUT:#} whether the \
         resource exists before removing the finalizer"
    );
    Ok(DeleteAction::Wait(Wait::new(WaitCause::Consistency, Reason::Deleting, message)))
}

fn convert_ancestor_wait(problem: Problem) -> DeleteAction {
    if problem.severity > Severity::Info {
        DeleteAction::Blocked(problem)
    } else {
        DeleteAction::Wait(Wait { cause: WaitCause::OtherObject, problem })
    }
}
