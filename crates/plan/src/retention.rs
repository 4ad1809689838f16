//! The record, on an ancestor's object, of protected resources whose own objects have been deleted.

use armature_api::ArmId;
use armature_api::status::RetainedDescendants;
use armature_catalog::{Scope, Version};

use crate::claim_entry::ClaimEntry;

/// How many resources an ancestor lists. Past that it lists itself, which blocks its deletion
/// until `armature.dev/delete-contents` overrides the guard.
const MAX_RETAINED: usize = 100;

/// A protected resource whose object is being deleted.
pub struct RetainedResource<'a> {
    /// The resource.
    pub id: &'a ArmId,
    /// The version through which an ancestor can read it.
    pub version: &'a Version,
    /// Whether Azure shows it as `managedBy` another resource.
    pub has_managed_by: bool,
}

/// Adds `resource` to `retained`, the record of `ancestor`.
///
/// A resource group finds its top-level resources by listing them, and needs the record only for
/// one that is `managedBy` another. So those have a limit of their own, past which most are omitted.
pub fn add_retained_descendant<K>(
    retained: &mut RetainedDescendants,
    ancestor: &ClaimEntry<K>,
    resource: &RetainedResource,
) {
    let is_top_level_in_group =
        |id: &ArmId| ancestor.id.is_resource_group() && id.top_level() == *id;
    let is_top_level = is_top_level_in_group(resource.id);
    let retained_ids = retained.keys().filter_map(|id| id.parse().ok());
    if retained_ids.filter(|id| is_top_level_in_group(id) == is_top_level).count() < MAX_RETAINED {
        retained.insert(resource.id.to_string(), resource.version.api_version.to_owned());
        return;
    }
    let is_found_by_listing =
        is_top_level && resource.version.scope == Scope::ResourceGroup && !resource.has_managed_by;
    if !is_found_by_listing {
        retained.insert(ancestor.id.to_string(), ancestor.version.api_version.to_owned());
    }
}
