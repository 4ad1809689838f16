//! Error responses that several handlers share.

use crate::{
    id::{RESOURCE_GROUP_TYPE, ResourceId},
    message::{HttpRequest, HttpResponse},
};

pub(super) fn not_found_error(id: &ResourceId) -> HttpResponse {
    if id.has_type(RESOURCE_GROUP_TYPE) {
        HttpResponse::error(
            404,
            "ResourceGroupNotFound",
            format!("Resource group '{}' could not be found.", id.name()),
        )
    } else {
        HttpResponse::error(
            404,
            "ResourceNotFound",
            format!("The Resource '{}/{}' was not found.", id.arm_type, id.name()),
        )
    }
}

pub(super) fn unknown_path_error(request: &HttpRequest) -> HttpResponse {
    HttpResponse::error(
        404,
        "InvalidResourceType",
        format!("No handler for method {} and path '{}'.", request.method, request.path),
    )
}
