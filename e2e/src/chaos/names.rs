//! The names and values that are the same in every seed's namespace.

/// The name of the identity that other objects reference, and of the workload and its binding.
pub const APP_NAME: &str = "app";
/// The ConfigMap to which that identity exports.
pub const IDS_CONFIG_MAP: &str = "ids";
/// The Secret to which the storage account exports.
pub const KEYS_SECRET: &str = "keys";
/// The workload's own ConfigMap.
pub const SETTINGS_CONFIG_MAP: &str = "settings";
/// The annotation that the binding sets on the ServiceAccount.
pub const CLIENT_ID_ANNOTATION: &str = "azure.workload.identity/client-id";
/// The Secret from which a Flux configuration takes its credential.
pub const CREDENTIAL_SECRET: &str = "credential";
/// The JSON pointer of that credential in the ARM body.
pub const CREDENTIAL_POINTER: &str = "/properties/configurationProtectedSettings/key";
/// The prefix of each credential that a script sets. It is a tracked secret.
pub const SECRET_PREFIX: &str = "chaos-credential-";
/// The credential of a Flux configuration that exists before its object.
pub const PREEXISTING_CREDENTIAL: &str = "theirs";
