//! Operations on ARM bodies: what one declares, how a live resource differs from it, and which body
//! an update must send.

mod body_path;
mod changes;
mod compare;
mod declared;
mod field_schema;
mod patch;
mod rules;
mod update;

pub use changes::{Change, OmittedFields, SECRET_MASK};
pub(crate) use compare::Differences;
pub(crate) use declared::{Declaration, DeclaredPaths};
pub(crate) use patch::build_merge_patch;
pub use rules::DiffRules;
