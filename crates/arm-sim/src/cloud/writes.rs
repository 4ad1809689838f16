//! Validates and executes PUT, PATCH and DELETE.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Cloud, OperationFaults, errors::not_found_error, operations::OperationKind,
    save::PROVISIONING_STATE,
};
use crate::{
    Style,
    id::{RESOURCE_GROUP_TYPE, ResourceId},
    kinds::{get_behavior, normalize_location},
    message::{HandlerResult, HttpRequest, HttpResponse},
    pointer,
};

impl Cloud {
    pub(super) fn handle_put(
        &mut self,
        request: &HttpRequest,
        id: &ResourceId,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        require_object(&request.body)?;
        self.require_registration(id)?;
        self.require_parents(id)?;
        if id.has_type(RESOURCE_GROUP_TYPE)
            && pointer::get_str(&request.body, "/location").is_none()
        {
            return Err(HttpResponse::error(
                400,
                "LocationRequired",
                "The location property is required for this definition.",
            ));
        }
        self.write_resource(request, id, request.body.clone(), operation_faults)
    }

    pub(super) fn handle_patch(
        &mut self,
        request: &HttpRequest,
        id: &ResourceId,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        require_object(&request.body)?;
        let mut body = self.build_stored_body(self.get_existing(id)?);
        if request.body.get("tags").is_some() {
            pointer::remove(&mut body, "/tags");
        }
        json_patch::merge(&mut body, &request.body);
        self.write_resource(request, id, body, operation_faults)
    }

    fn write_resource(
        &mut self,
        request: &HttpRequest,
        id: &ResourceId,
        body: Value,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        self.require_no_operation(id)?;
        self.check_preconditions(request, id)?;
        self.check_immutable_fields(id, &body)?;
        let created = self.store.get(id).is_none();
        self.recover_vault_if_requested(id, &body)?;
        self.snapshot_for_stale_reads(id);
        self.save_resource(id, body);

        let style = self.select_style(id, get_behavior(&id.arm_type).put_style, &operation_faults);
        let operation = (style != Style::Immediate).then(|| {
            self.start_operation(OperationKind::Write(id.clone()), style, operation_faults)
        });
        if let Some(operation) = operation {
            self.attach_operation(
                id,
                operation,
                if created { "Creating" } else { "Updating" },
                created && style == Style::Location,
            );
        }
        let response = match style {
            Style::Location => HttpResponse::empty(202),
            _ => HttpResponse { status: if created { 201 } else { 200 }, ..self.read_current(id)? },
        };
        Ok(match operation {
            Some(operation) => self.add_polling_headers(request, operation, response),
            None => response,
        })
    }

    pub(super) fn handle_delete(
        &mut self,
        request: &HttpRequest,
        id: &ResourceId,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        self.require_parents(id)?;
        let Some(resource) = self.store.get(id) else {
            return if id.has_type(RESOURCE_GROUP_TYPE) {
                Err(not_found_error(id))
            } else {
                Ok(HttpResponse::empty(204))
            };
        };
        if let Some(operation) =
            resource.operation.filter(|operation| self.operations.is_delete(*operation))
        {
            return Ok(self.add_polling_headers(request, operation, HttpResponse::empty(202)));
        }
        self.require_no_operation(id)?;
        self.check_preconditions(request, id)?;
        let style = self.select_style(id, resource.behavior.delete_style, &operation_faults);
        if style == Style::Immediate {
            self.delete_recursively(id);
            return Ok(HttpResponse::empty(200));
        }
        let operation =
            self.start_operation(OperationKind::Delete(id.clone()), style, operation_faults);
        self.attach_operation(id, operation, "Deleting", false);
        Ok(self.add_polling_headers(request, operation, HttpResponse::empty(202)))
    }

    fn attach_operation(&mut self, id: &ResourceId, operation: Uuid, state: &str, is_hidden: bool) {
        if let Some(resource) = self.store.get_mut(id) {
            resource.operation = Some(operation);
            resource.is_hidden = is_hidden;
            pointer::set_value(&mut resource.body, PROVISIONING_STATE, state);
        }
    }

    /// Returns a 409 if an operation is running on `id`, an ancestor or an embedded child.
    fn require_no_operation(&self, id: &ResourceId) -> Result<(), HttpResponse> {
        let find_operation = |id: ResourceId| Some((self.store.get(&id)?.operation?, id));
        let embedded = get_behavior(&id.arm_type)
            .embedded_children
            .keys()
            .flat_map(|collection| self.store.list_children(id, collection));
        match [id.clone()]
            .into_iter()
            .chain(id.ancestors())
            .chain(embedded.map(|child| child.id.clone()))
            .find_map(find_operation)
        {
            None => Ok(()),
            Some((operation, busy_id))
                if busy_id.has_type(RESOURCE_GROUP_TYPE)
                    && self.operations.is_delete(operation) =>
            {
                let message = format!("The resource group '{}' is being deleted.", busy_id.name());
                Err(HttpResponse::error(409, "ResourceGroupBeingDeleted", message))
            }
            Some((_, busy_id)) => {
                let message = format!("Another operation on '{}' is in progress.", busy_id.text);
                Err(HttpResponse::error(409, "AnotherOperationInProgress", message))
            }
        }
    }

    /// Enforces `If-Match` and `If-None-Match`. Types without an ETag ignore both headers.
    fn check_preconditions(
        &self,
        request: &HttpRequest,
        id: &ResourceId,
    ) -> Result<(), HttpResponse> {
        let current_etag = self.store.get(id).and_then(|resource| resource.format_etag());
        let matches_etag = |condition: &str| {
            current_etag.as_ref().is_some_and(|etag| {
                condition == "*" || condition.split(',').any(|candidate| candidate.trim() == etag)
            })
        };
        let preconditions_pass = request.get_header("if-match").is_none_or(matches_etag)
            && !request.get_header("if-none-match").is_some_and(matches_etag);
        if preconditions_pass || !get_behavior(&id.arm_type).etag {
            return Ok(());
        }
        Err(HttpResponse::error(
            412,
            "PreconditionFailed",
            "The resource's ETag does not meet the request's condition.",
        ))
    }

    fn check_immutable_fields(&self, id: &ResourceId, body: &Value) -> Result<(), HttpResponse> {
        let Some(resource) = self.store.get(id) else { return Ok(()) };
        let get_location = |body| pointer::get_str(body, "/location").map(normalize_location);
        if !id.is_nested
            && let (Some(old), Some(new)) = (get_location(&resource.body), get_location(body))
            && old != new
        {
            let code = if id.has_type(RESOURCE_GROUP_TYPE) {
                "InvalidResourceGroupLocation"
            } else {
                "InvalidResourceLocation"
            };
            return Err(HttpResponse::error(
                409,
                code,
                format!("'{}' already exists in location '{old}'.", id.name()),
            ));
        }
        for field in &resource.behavior.immutable {
            if let (Some(old), Some(new)) = (resource.body.pointer(field), body.pointer(field))
                && !new.is_null()
                && old != new
            {
                let target = field.trim_start_matches("/properties/").replace('/', ".");
                let message = format!("Changing property '{target}' is not allowed.");
                let error = json!({"code": "PropertyChangeNotAllowed", "message": message, "target": target});
                return Err(HttpResponse::new(400, json!({"error": error})));
            }
        }
        Ok(())
    }
}

fn require_object(body: &Value) -> Result<(), HttpResponse> {
    if body.is_object()
        && body
            .get("properties")
            .is_none_or(|properties| properties.is_object() || properties.is_null())
    {
        return Ok(());
    }
    Err(HttpResponse::error(
        400,
        "InvalidRequestContent",
        "The request content, and its properties, must be a JSON object.",
    ))
}
