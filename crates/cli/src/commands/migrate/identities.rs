//! Finds credential Secrets that ASO accepts in any namespace, and Armature only in one that lists
//! their identity.

use armature_api::names::annotation::ALLOWED_IDENTITIES;
use armature_migration::json::get_str;
use serde_json::Value;

use armature_dry_run::decode_secret_data;

/// Returns a note if `secret` names an identity of the operator's pod that `allowed_identities`
/// lacks.
pub fn check_identity_is_listed(secret: &Value, allowed_identities: &str) -> Option<String> {
    let data = decode_secret_data(secret)?;
    let has_value = |key: &&str| data.get(*key).is_some_and(|value| !value.is_empty());
    let has_own_credential =
        ["AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE"].iter().any(has_value);
    let id = uuid::Uuid::try_parse_ascii(data.get("AZURE_CLIENT_ID")?.trim_ascii()).ok()?;
    let is_listed = allowed_identities
        .split(',')
        .map(str::trim)
        .any(|entry| entry == "*" || entry.parse() == Ok(id));
    let [name, namespace] = ["name", "namespace"].map(|key| get_str(&secret["metadata"][key]));
    (!has_own_credential && !is_listed).then(|| {
        format!(
            "Secret {namespace}/{name} names an identity and has no secret or certificate; add its \
             AZURE_CLIENT_ID to the annotation {ALLOWED_IDENTITIES} of the Namespace, or its objects will wait"
        )
    })
}
