//! Looks up a kind in all three sources: built-in kinds, added kinds and `AzureResource`.

use armature_api::names::{ADDED_GROUP, GROUP};

use crate::kind::Kind;
use crate::{any_type, builtin, registry};

/// Returns a built-in kind, `AzureResource`, or a [registered](registry::register_kind) added kind.
pub fn find_kind(group: &str, kind: &str) -> Option<&'static Kind> {
    match (group, kind) {
        (GROUP, any_type::KIND) => Some(&any_type::AZURE_RESOURCE),
        (ADDED_GROUP, _) => registry::find_added_kind(kind),
        _ => builtin::find_builtin_kind(group, kind),
    }
}

/// Whether the objects of a kind represent Azure resources. It decodes no kind file.
pub fn is_azure_kind(group: &str, kind: &str) -> bool {
    matches!((group, kind), (GROUP, any_type::KIND) | (ADDED_GROUP, _))
        || builtin::list_builtin_kinds().any(|name| name == (group, kind))
}
