//! The two Kubernetes kinds that hold inputs, exports and a workload's configuration.

use serde::{Deserialize, Serialize};

/// Either ConfigMap or Secret. The variants' names are inputs of stored fingerprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ConfigKind {
    /// Its values may appear in status, messages and unkeyed digests.
    ConfigMap,
    /// Its values must be redacted, and may be hashed only with a key.
    Secret,
}

impl ConfigKind {
    /// Both kinds, in sort order.
    pub const ALL: [Self; 2] = [Self::ConfigMap, Self::Secret];

    /// The value of the object's `kind` field.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }
}
