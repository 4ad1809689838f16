//! The ASO kinds that Armature does not support.

/// The group and name of each unsupported kind.
pub const KINDS: [(&str, &str); 4] = [
    ("dbformysql.azure.com", "User"),
    ("dbforpostgresql.azure.com", "User"),
    ("entra.azure.com", "SecurityGroup"),
    ("sql.azure.com", "User"),
];

/// Why [`KINDS`] are not supported, for error messages.
pub const EXPLANATION: &str =
    "Armature works through Azure Resource Manager, which has no database users or Entra groups";
