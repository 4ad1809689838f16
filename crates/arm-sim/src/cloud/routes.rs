//! Routes each ARM request to its handler.

use axum::http::Method;
use serde_json::json;

use super::{Cloud, OperationFaults, errors::unknown_path_error};
use crate::{
    TENANT,
    id::{ResourceId, SUBSCRIPTION_TYPE},
    kinds::get_behavior,
    message::{HandlerResult, HttpRequest, HttpResponse},
};

impl Cloud {
    pub(crate) fn handle_request(
        &mut self,
        request: &HttpRequest,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        validate_uri(request)?;
        let lowercase_path = request.path.to_lowercase();
        let segments: Vec<_> =
            lowercase_path.split('/').filter(|segment| !segment.is_empty()).collect();
        match (request.method.as_str(), segments.as_slice()) {
            (
                "GET",
                [.., "microsoft.resources", "locations", "global", "operations", operation_id],
            ) => self.handle_status_poll(operation_id),
            (
                "GET",
                [
                    ..,
                    "microsoft.resources",
                    "locations",
                    "global",
                    "operationresults",
                    operation_id,
                ],
            ) => self.handle_result_poll(request, operation_id),
            (method, ["subscriptions", subscription, "providers", namespace, action @ ..])
                if matches!(
                    (method, action),
                    ("GET", []) | ("POST", ["register" | "unregister"])
                ) =>
            {
                Ok(self.handle_provider_request(subscription, namespace, action.first().copied()))
            }
            (
                "POST",
                ["subscriptions", subscription, "providers", "microsoft.subscription", "cancel"],
            ) => Ok(HttpResponse::new(200, json!({"subscriptionId": subscription}))),
            (
                _,
                [
                    "subscriptions",
                    subscription,
                    "providers",
                    "microsoft.keyvault",
                    "locations",
                    location,
                    "deletedvaults",
                    name,
                    action @ ..,
                ],
            ) => self.handle_deleted_vault(
                request,
                operation_faults,
                [subscription, location, name],
                action,
            ),
            ("GET", ["subscriptions", id]) => Ok(get_subscription(request, id)),
            ("POST", _) => self.handle_action(request, operation_faults),
            _ => match ResourceId::parse(&request.path) {
                Some(id) => self.handle_resource_request(request, &id, operation_faults),
                None if request.method == Method::GET => self.handle_list(request),
                None => Err(unknown_path_error(request)),
            },
        }
    }

    fn handle_resource_request(
        &mut self,
        request: &HttpRequest,
        id: &ResourceId,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        let method = request.method.as_str();
        let is_allowed = !id.has_type(SUBSCRIPTION_TYPE)
            && !get_behavior(&id.arm_type)
                .unsupported_methods
                .iter()
                .any(|unsupported| unsupported == method);
        if let Some(body) = &get_behavior(&id.arm_type).default_body
            && self.store.get(id).is_none()
            && self.require_parents(id).is_ok()
        {
            self.save_resource(id, body.clone());
        }
        match method {
            "GET" if is_allowed => self.handle_get(id),
            "HEAD" if is_allowed => {
                Ok(HttpResponse::empty(self.handle_get(id).map_or(404, |_| 204)))
            }
            "PUT" if is_allowed => self.handle_put(request, id, operation_faults),
            "PATCH" if is_allowed => self.handle_patch(request, id, operation_faults),
            "DELETE" if is_allowed => self.handle_delete(request, id, operation_faults),
            _ => self.require_parents(id).and(Err(HttpResponse::error(
                405,
                "MethodNotAllowed",
                format!("'{}' does not support {method}.", id.arm_type),
            ))),
        }
    }
}

/// Rejects a request that has no `api-version`, or has a percent-encoded `/` in its path.
fn validate_uri(request: &HttpRequest) -> Result<(), HttpResponse> {
    if request.get_query_parameter("api-version").is_none() {
        let message =
            "The api-version query parameter (?api-version=) is required for all requests.";
        return Err(HttpResponse::error(400, "MissingApiVersionParameter", message));
    }
    if request.path.matches('/').count() != request.raw_path.matches('/').count() {
        return Err(HttpResponse::error(400, "InvalidResourceName", "A name cannot contain '/'."));
    }
    Ok(())
}

fn get_subscription(request: &HttpRequest, subscription: &str) -> HttpResponse {
    let body = json!({"id": request.path, "subscriptionId": subscription, "tenantId": TENANT, "state": "Enabled"});
    HttpResponse::new(200, body)
}
