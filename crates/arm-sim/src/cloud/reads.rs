//! GET of one resource, and the existence checks that other handlers share.

use super::{Cloud, errors::not_found_error, roles, store::Resource};
use crate::{
    id::{RESOURCE_GROUP_TYPE, ResourceId},
    message::{HandlerResult, HttpResponse},
};

impl Cloud {
    pub(super) fn handle_get(&mut self, id: &ResourceId) -> HandlerResult {
        if let Some(role) = roles::find_built_in(id) {
            return Ok(HttpResponse::new(200, role));
        }
        self.quirks.take_stale_response(id).unwrap_or_else(|| self.read_current(id))
    }

    pub(super) fn read_current(&self, id: &ResourceId) -> HandlerResult {
        let resource = self.get_existing(id)?;
        Ok(HttpResponse::new(200, self.render_resource(resource))
            .with_optional_header("etag", resource.format_etag()))
    }

    /// Records the current GET response if `id` has a `StaleReads` quirk. Call it before each change.
    pub(super) fn snapshot_for_stale_reads(&mut self, id: &ResourceId) {
        if let Some(read_count) = self.quirks.get_stale_read_count(id) {
            self.quirks.set_stale_response(id, self.read_current(id), read_count);
        }
    }

    pub(super) fn get_existing(&self, id: &ResourceId) -> Result<&Resource, HttpResponse> {
        self.store
            .get_visible(id)
            .ok_or_else(|| self.require_parents(id).err().unwrap_or_else(|| not_found_error(id)))
    }

    /// Returns a 404 for the outermost missing ancestor of `id`, if there is one.
    pub(super) fn require_parents(&self, id: &ResourceId) -> Result<(), HttpResponse> {
        match id
            .ancestors()
            .filter(|ancestor| {
                !ancestor.always_exists() && self.store.get_visible(ancestor).is_none()
            })
            .last()
        {
            None => Ok(()),
            Some(missing) if missing.has_type(RESOURCE_GROUP_TYPE) || !id.is_nested => {
                Err(not_found_error(&missing))
            }
            Some(missing) => {
                let message = format!("The parent resource '{}' could not be found.", missing.text);
                Err(HttpResponse::error(404, "ParentResourceNotFound", message))
            }
        }
    }
}
