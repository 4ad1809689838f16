//! Condition types as text, since the scenarios check what is on the wire.

pub const READY: &str = "Ready";
pub const OWNER_RESOLVED: &str = "OwnerResolved";
pub const REFERENCES_RESOLVED: &str = "ReferencesResolved";
pub const OBSERVED: &str = "Observed";
pub const SYNCED: &str = "Synced";
pub const OUTPUTS_EXPORTED: &str = "OutputsExported";
