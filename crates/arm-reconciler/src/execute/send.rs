//! Sends the planned requests to Azure, and records the replies.

use std::time::Duration;

use armature_api::status::{Origin, Verb};
use armature_api::text::format_truncated_list;
use armature_api::{Problem, Reason, Redactor};
use armature_arm::{ArmError, Client, InitialResponse, Request, Resource};
use armature_arm_provider::{
    ArmResourceHandle, DeletedVaultAction, FailedCall, PlannedAction, PlannedWrite,
};
use armature_plan::write_state::{
    clear_create_intent, get_origin, record_unknown_outcome, set_origin,
};
use armature_plan::{Method, Write};
use armature_runtime::{EventType, Requeue};

use super::intent::store_intent;
use super::outcome::{ReconcileError, ReconcileOutcome, ReconcileResult};
use super::poll::{WriteProgress, track_operation};
use super::reconciler::ResourceReconciler;
use crate::object_store::{Event, ObjectStore};

/// The delay before a key vault that was recovered or purged is read again.
const VAULT_READ_DELAY: Duration = Duration::from_millis(500);

/// Sends one request, unless this replica has lost the object's shard.
pub async fn send_request(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    client: &Client,
    request: Request,
) -> Result<InitialResponse, ArmError> {
    let store = &*reconciler.store;
    let result = client.send_request(request, &|| store.owns_shard()).await;
    reconciler.has_sent_request |= result.as_ref().err().is_none_or(|error| !error.was_rejected());
    result
}

/// Counts a request that Azure has accepted, and logs it with an event. `description` follows "to".
pub fn report_accepted_request(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    verb: Verb,
    description: &str,
) {
    let (reason, label) = match verb {
        Verb::Create => (Reason::BeginCreateOrUpdate, "create"),
        Verb::Update => (Reason::BeginCreateOrUpdate, "update"),
        Verb::Delete => (Reason::BeginDelete, "delete"),
        Verb::Action => (Reason::BeginAction, "act on"),
    };
    reconciler.state.metrics.writes.with_label_values(&[handle.version.kind, label]).inc();
    let message = format!("Asked Azure to {description}");
    tracing::info!("{message}");
    reconciler.events.push(Event { event_type: EventType::Normal, reason, message });
}

/// Converts the error of a request. After a conflict, the end of a related operation causes a retry.
pub fn handle_request_error(
    store: &impl ObjectStore,
    handle: &ArmResourceHandle,
    call: &FailedCall,
    redactor: &Redactor,
) -> ReconcileError {
    if matches!(call.error.status(), Some(409 | 429)) && !call.error.is_throttled() {
        store.watch_operations(&handle.id.top_level());
    }
    ReconcileError::from_call(call, redactor)
}

/// Sends a POST, and tracks its operation.
pub async fn execute_action(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    action: PlannedAction,
) -> ReconcileResult<WriteProgress> {
    // Only an object that has a claim polls its operation.
    store_intent(reconciler).await?;
    let description = action.to_string();
    match send_request(reconciler, &action.client, action.request).await {
        Ok(response) => {
            report_accepted_request(reconciler, handle, Verb::Action, &description);
            Ok(track_operation(reconciler, Verb::Action, None, response))
        }
        Err(error) => {
            let call = handle.classify_error(error);
            Err(handle_request_error(reconciler.store, handle, &call, &Redactor::default()))
        }
    }
}

/// Creates or updates the resource that was read as `live`.
pub async fn execute_write(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    planned: PlannedWrite,
    live: Option<&Resource>,
    redactor: &Redactor,
) -> ReconcileResult<WriteProgress> {
    let (progress, completion_message) = match planned.deleted_vault_action {
        None => return send_write(reconciler, handle, planned.write, live, redactor).await,
        Some(DeletedVaultAction::Purge(purge)) => {
            (execute_action(reconciler, handle, *purge).await?, "The deleted vault has been purged")
        }
        Some(DeletedVaultAction::Recover) => {
            let progress = send_write(reconciler, handle, planned.write, live, redactor).await?;
            // The vault has its old settings, so the body must not be recorded as applied.
            let applied = &mut reconciler.status.applied;
            match &mut applied.operation {
                Some(operation) => operation.pending_applied = None,
                None => applied.last_applied = None,
            }
            (progress, "The deleted vault has been recovered")
        }
    };
    Ok(match progress {
        WriteProgress::Completed => WriteProgress::Pending(ReconcileOutcome::InProgress(
            Problem::info(Reason::Reconciling, completion_message),
            Requeue::After(VAULT_READ_DELAY),
        )),
        pending @ WriteProgress::Pending(_) => pending,
    })
}

async fn send_write(
    reconciler: &mut ResourceReconciler<'_, impl ObjectStore>,
    handle: &ArmResourceHandle,
    write: Write,
    live: Option<&Resource>,
    redactor: &Redactor,
) -> ReconcileResult<WriteProgress> {
    let had_intent = get_origin(&reconciler.status.applied) == Origin::Created;
    if write.verb == Verb::Create {
        set_origin(&mut reconciler.status.applied, Origin::Created);
    }
    store_intent(reconciler).await.inspect_err(|_| reconciler.status.discard_changes())?;
    let call =
        match send_request(reconciler, &handle.client, build_request(handle, &write, live)).await {
            Ok(response) => {
                let differences = std::mem::take(&mut reconciler.status.applied.differences);
                let description = describe_write(handle, write.verb, &differences);
                report_accepted_request(reconciler, handle, write.verb, &description);
                return Ok(track_operation(reconciler, write.verb, Some(write.record), response));
            }
            Err(error) => handle.classify_error(error),
        };
    // These errors say nothing about an earlier create, whose resource a lagging read may have missed.
    let keeps_intent =
        had_intent && matches!(call.error.status(), None | Some(401 | 409 | 412 | 429));
    if call.is_blocked_locally() {
        reconciler.status.discard_changes();
    } else if !call.error.was_rejected() {
        record_unknown_outcome(&mut reconciler.status.applied);
    } else if live.is_none() && !keeps_intent {
        clear_create_intent(&mut reconciler.status.applied);
    }
    let mut error = handle_request_error(reconciler.store, handle, &call, redactor);
    if let (ReconcileError::Failed(problem, _), Method::Patch, Some(400 | 405)) =
        (&mut error, write.method, call.error.status())
    {
        problem.message += " (a PUT could erase secrets that the spec does not declare, so this was a PATCH; declare them from a Secret)";
    }
    Err(error)
}

fn build_request(handle: &ArmResourceHandle, write: &Write, live: Option<&Resource>) -> Request {
    let (id, api_version) = (&handle.id, handle.version.api_version);
    match write.method {
        Method::Put if live.is_none() => {
            Request::put(id, api_version, &write.body).with_if_absent()
        }
        Method::Put => Request::put(id, api_version, &write.body),
        Method::Patch => Request::patch(id, api_version, &write.body),
        Method::PutIfUnchanged => {
            let etag = live.and_then(|live| live.etag.as_deref());
            Request::put(id, api_version, &write.body).with_if_match(etag.unwrap_or("*"))
        }
    }
}

fn describe_write(handle: &ArmResourceHandle, verb: Verb, differences: &[String]) -> String {
    let verb = if verb == Verb::Create { "create" } else { "update" };
    match differences {
        [] => format!("{verb} {}", handle.id),
        _ => format!(
            "{verb} {}, which differed at {}",
            handle.id,
            format_truncated_list(differences)
        ),
    }
}
