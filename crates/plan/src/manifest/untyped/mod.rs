//! The body of an `AzureResource`, which the manifest writes as ARM has it, with no schema in the catalog.

mod schema;
mod status;
mod syntax;

pub(super) use status::build_untyped_status;
pub(super) use syntax::{is_secret_marker, parse_status_field};
