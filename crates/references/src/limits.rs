//! Limits that keep an object's status within the size that etcd accepts.

/// The maximum number of references, ConfigMap values and Secrets in one spec.
pub const MAX_INPUTS: usize = 2000;

/// The maximum total size of the resolved ids and ConfigMap values in one object's status.
pub const MAX_INPUT_BYTES: usize = 256 << 10;
