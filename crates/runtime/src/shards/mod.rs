//! Divides a controller's objects among its replicas, through one Kubernetes Lease.
//!
//! Each object is in one of 64 shards. `table` is the assignment of shards that the Lease stores,
//! `renewal` is the task that maintains this replica's row in it, and `lease` is the local state
//! that gates every reconcile and write.

pub(crate) mod lease;
pub(crate) mod renewal;
pub(crate) mod set;
mod table;
