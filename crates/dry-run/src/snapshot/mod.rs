//! The cluster as it would be with the manifests applied.
//!
//! Without a cluster, whatever the manifests refer to and do not contain is assumed to exist.

mod apply;
mod config;
mod load;
mod namespaces;
mod operator;
mod state;
mod targets;

pub use config::decode_secret_data;
pub(crate) use config::{ConfigObjectKey, ConfigSnapshot, list_config_keys};
pub(crate) use load::load_snapshot;
pub use operator::OperatorOverrides;
pub(crate) use state::{ClusterSnapshot, PlannedObject};
