//! What the controllers would do with a set of manifests: the engine of `armature validate`,
//! `armature render` and `armature plan`. It reads no file, prints nothing and writes nowhere.
//!
//! | Function | Reads | Returns |
//! |---|---|---|
//! | [`render_manifests`] | The manifests | The PUT that each stands for |
//! | [`validate_manifests`] | The manifests | Errors and warnings, by file and line |
//! | [`simulate_manifests`] | The manifests, Azure, and a cluster if given | A [`Report`](report::Report) |
//!
//! All three start from a snapshot of the cluster as it would be with the [`Manifest`]s applied, in
//! which a placeholder stands for each value that cannot be known. The decisions are the
//! controllers' own: `armature-references` resolves, `armature-arm-provider` plans and
//! `armature-exports` renders. A simulation calls them in dependency order, and stores each
//! object's resulting status in the snapshot for the objects that depend on it.

mod azure;
mod cluster;
mod cluster_view;
mod error;
pub mod graph;
mod kinds;
mod manifest;
#[cfg(test)]
mod model;
mod placeholder;
mod prune;
mod pruned_reader;
mod render;
pub mod report;
mod simulate;
mod snapshot;
mod validate;

pub use azure::{AzureAccess, MAX_CONCURRENT_ARM_READS};
pub use cluster::{ClusterReader, parse_object};
pub use error::SnapshotError;
pub use kinds::get_catalog_version;
pub use manifest::{LineMap, Manifest, check_namespace_name};
pub use placeholder::KNOWN_AFTER_APPLY;
pub use prune::PruneScope;
pub use render::{RenderResult, RenderedRequest, render_manifests};
pub use simulate::{SimulationInput, simulate_manifests};
pub use snapshot::{OperatorOverrides, decode_secret_data};
pub use validate::{Finding, Level, Validation, validate_manifests};
