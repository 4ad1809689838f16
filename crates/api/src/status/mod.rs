//! The blocks of `status.armature`, one for each controller, and the update that writes them.
//!
//! Inputs and policies change without a new generation, so each block names the revisions that it
//! was computed from. These types are a stored format: a new field needs a default, and a renamed
//! field keeps its serialized name.

mod applied;
mod block;
mod exported;
mod resolved;
mod update;

pub use applied::{
    Applied, Claim, CredentialSource, Instance, LastApplied, Operation, Origin, PollStyle, Poller,
    RetainedDescendants, Verb,
};
pub use block::{ANNOTATED_BLOCK_NAME, Block};
pub use exported::{Destination, ExportRecord, Exported};
pub use resolved::{Resolved, ResolvedOwner, ResolvedReference, ResolvedTarget};
pub use update::StatusUpdate;
