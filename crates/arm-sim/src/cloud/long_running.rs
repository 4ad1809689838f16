//! Starts, polls and completes long-running operations.

use std::time::{Duration, Instant};

use serde_json::json;
use uuid::Uuid;

use super::{
    Cloud,
    operations::{Operation, OperationFailure, OperationFaults, OperationKind},
    save::PROVISIONING_STATE,
};
use crate::{
    Style,
    id::{ResourceId, parse_subscription_id},
    message::{HandlerResult, HttpRequest, HttpResponse},
    pointer,
};

/// The number of completed operations that remain available for polling.
const MAX_COMPLETED_OPERATIONS: usize = 50_000;

impl Cloud {
    pub(super) fn select_style(
        &self,
        id: &ResourceId,
        default_style: Style,
        operation_faults: &OperationFaults,
    ) -> Style {
        match self.quirks.find_style(id).or(self.settings.style).unwrap_or(default_style) {
            Style::Immediate if !operation_faults.is_empty() => Style::AsyncOperation,
            style => style,
        }
    }

    pub(super) fn start_operation(
        &mut self,
        kind: OperationKind,
        style: Style,
        operation_faults: OperationFaults,
    ) -> Uuid {
        let operation_id = Uuid::new_v4();
        if let Some(fault) = operation_faults.hold_fault {
            self.operations.held_by_fault.entry(fault).or_default().push(operation_id);
        } else {
            let duration = Duration::from_millis(self.settings.operation_millis.into());
            self.operations.deadlines.insert((Instant::now() + duration, operation_id));
        }
        self.operations.by_id.insert(
            operation_id,
            Operation { kind, style, failure: operation_faults.failure, is_running: true },
        );
        operation_id
    }

    /// Adds the polling URL and `Retry-After` headers of `operation_id` to `response`.
    pub(super) fn add_polling_headers(
        &self,
        request: &HttpRequest,
        operation_id: Uuid,
        response: HttpResponse,
    ) -> HttpResponse {
        let scope = parse_subscription_id(&request.raw_path)
            .map(|subscription| format!("/subscriptions/{subscription}"))
            .unwrap_or_default();
        let build_url = |collection| {
            request.build_url(
                &format!(
                    "{scope}/providers/Microsoft.Resources/locations/global/{collection}/{operation_id}"
                ),
                &[],
            )
        };
        let style = self.operations.by_id.get(&operation_id).map(|operation| operation.style);
        let has_location = response.status == 202 && style != Some(Style::ProvisioningState);
        response
            .with_optional_header(
                "azure-asyncoperation",
                (style == Some(Style::AsyncOperation)).then(|| build_url("operations")),
            )
            .with_optional_header("location", has_location.then(|| build_url("operationResults")))
            .with_optional_header("retry-after", self.settings.retry_after_seconds)
    }

    /// Handles a GET of the `Azure-AsyncOperation` URL, which returns 200 even for a failed
    /// operation.
    pub(super) fn handle_status_poll(&self, operation_id: &str) -> HandlerResult {
        let (_, operation) = self.operations.find(operation_id)?;
        Ok(match &operation.failure {
            _ if operation.is_running => {
                HttpResponse::new(200, json!({"name": operation_id, "status": "InProgress"}))
                    .with_optional_header("retry-after", self.settings.retry_after_seconds)
            }
            None => HttpResponse::new(200, json!({"name": operation_id, "status": "Succeeded"})),
            Some(OperationFailure { code, message }) => {
                let status = if code == "Canceled" { "Canceled" } else { "Failed" };
                HttpResponse::new(
                    200,
                    json!({"name": operation_id, "status": status, "error": {"code": code, "message": message}}),
                )
            }
        })
    }

    /// Handles a GET of the `Location` URL, which returns 202 until the operation completes, and
    /// then the original request's result.
    pub(super) fn handle_result_poll(
        &self,
        request: &HttpRequest,
        operation_id: &str,
    ) -> HandlerResult {
        let (operation_id, operation) = self.operations.find(operation_id)?;
        match (&operation.failure, &operation.kind) {
            _ if operation.is_running => {
                Ok(self.add_polling_headers(request, operation_id, HttpResponse::empty(202)))
            }
            (Some(failure), _) => Err(HttpResponse::error(400, &failure.code, &failure.message)),
            (None, OperationKind::Write(id)) => self.read_current(id),
            (None, OperationKind::Action(body)) => Ok(HttpResponse::new(200, body.clone())),
            (None, OperationKind::Delete(_) | OperationKind::Purge(_)) => {
                Ok(HttpResponse::empty(200))
            }
        }
    }

    /// Completes the operations whose deadline is at or before `now`, and returns whether there
    /// were any.
    pub(crate) fn complete_due_operations(&mut self, now: Instant) -> bool {
        let pending_count = self.operations.deadlines.len();
        while let Some(&(_, operation_id)) =
            self.operations.deadlines.first().filter(|(deadline, _)| *deadline <= now)
        {
            self.operations.deadlines.pop_first();
            self.complete_operation(operation_id, None);
        }
        self.operations.deadlines.len() < pending_count
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.operations.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub(crate) fn count_held_operations(&self, fault: u64) -> usize {
        self.operations.held_by_fault.get(&fault).map_or(0, Vec::len)
    }

    pub(crate) fn release_operations(&mut self, fault: u64, failure: Option<&OperationFailure>) {
        for operation_id in self.operations.held_by_fault.remove(&fault).unwrap_or_default() {
            self.complete_operation(operation_id, failure);
        }
    }

    fn complete_operation(&mut self, operation_id: Uuid, failure: Option<&OperationFailure>) {
        let Some(operation) = self.operations.by_id.get_mut(&operation_id) else { return };
        operation.is_running = false;
        operation.failure = failure.cloned().or(operation.failure.take());
        let failed = operation.failure.is_some();
        match operation.kind.clone() {
            // The resource may have been deleted with its parent, and possibly recreated with the
            // same id.
            OperationKind::Write(id) | OperationKind::Delete(id)
                if self.store.get(&id).and_then(|resource| resource.operation)
                    != Some(operation_id) => {}
            OperationKind::Delete(id) if !failed => drop(self.delete_recursively(&id)),
            OperationKind::Write(id) | OperationKind::Delete(id) => self.finish_write(&id, failed),
            OperationKind::Purge(name) if !failed => drop(self.deleted_vaults.remove(&name)),
            OperationKind::Purge(_) | OperationKind::Action(_) => {}
        }
        self.operations.completed.push_back(operation_id);
        if self.operations.completed.len() > MAX_COMPLETED_OPERATIONS
            && let Some(oldest) = self.operations.completed.pop_front()
        {
            self.operations.by_id.remove(&oldest);
        }
    }

    fn finish_write(&mut self, id: &ResourceId, failed: bool) {
        let Some(resource) = self.store.get_mut(id) else { return };
        if failed && resource.is_hidden {
            self.store.remove(id);
            return;
        }
        resource.operation = None;
        resource.is_hidden = false;
        resource.set_terminal_state();
        if failed {
            pointer::set_value(&mut resource.body, PROVISIONING_STATE, "Failed");
        }
        self.update_etags(id);
    }
}
