//! Heuristics that detect secrets in Azure's responses, for fields that no schema marks as secret.

use armature_catalog::property_metadata::is_secret_like_key;
use serde_json::Value;

/// Lowercase substrings that identify a connection string, a signed URL or a PEM private key.
const SECRET_PATTERNS: [&str; 6] =
    ["accountkey=", "accesskey=", "password=", "pwd=", "sig=", "private key-----"];

/// Whether `value` is a string that is probably a secret, judging by `key` or by its content.
pub fn is_likely_secret(key: &str, value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        !text.is_empty() && is_secret_like_key(key) || contains_secret_pattern(text)
    })
}

/// Returns the name that describes the member `key`: for the `value` of a `{name, value}` pair that
/// is its `name`, and otherwise `key` itself.
pub(crate) fn get_effective_name<'a>(object: &'a Value, key: &'a str) -> &'a str {
    object["name"].as_str().filter(|_| key == "value").unwrap_or(key)
}

/// Whether the member `key` of `object` is named like a secret, and `value` could be or contain one.
pub(crate) fn has_sensitive_name(object: &Value, key: &str, value: &Value) -> bool {
    !(value.is_boolean() || value.is_number())
        && is_secret_like_key(get_effective_name(object, key))
}

/// Whether `text` has one of [`SECRET_PATTERNS`], a bearer token or a URL with a password.
pub(crate) fn contains_secret_pattern(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_password = |url: &str| {
        let authority = url.split(['/', '?', ' ']).next().unwrap_or_default();
        authority.rsplit_once('@').is_some_and(|(user_info, _)| user_info.contains(':'))
    };
    SECRET_PATTERNS.iter().any(|pattern| text.contains(pattern))
        || text.starts_with("bearer ")
        || text.split("://").skip(1).any(has_password)
}

/// Returns a copy of `value` without members that have a sensitive name, and without strings that
/// contain a secret pattern. Returns `None` if `value` is itself such a string.
pub(crate) fn strip_likely_secrets(value: &Value) -> Option<Value> {
    match value {
        Value::Object(members) => Some(
            (members.iter())
                .filter(|(key, member)| !has_sensitive_name(value, key, member))
                .filter_map(|(key, member)| Some((key, strip_likely_secrets(member)?)))
                .collect(),
        ),
        Value::Array(items) => Some(items.iter().filter_map(strip_likely_secrets).collect()),
        Value::String(text) if contains_secret_pattern(text) => None,
        _ => Some(value.clone()),
    }
}

/// Counts the strings in `body` that look like Azure's placeholder for a secret, such as `***`.
pub(crate) fn count_masked_values(body: &Value) -> usize {
    match body {
        Value::String(text) => {
            let word = text.trim_matches(['<', '>', '[', ']', '*', '_']);
            usize::from(text.contains("***") || word.eq_ignore_ascii_case("redacted"))
        }
        Value::Array(items) => items.iter().map(count_masked_values).sum(),
        Value::Object(members) => members.values().map(count_masked_values).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_credentials_in_urls_and_headers_but_not_ports_or_container_names() {
        let is_secret = |key, text: &str| is_likely_secret(key, &text.into());
        assert!(is_secret("url", "postgres://app:hunter2@db:5432/orders"));
        assert!(is_secret("header", "Bearer abcdef") && is_secret("Authorization", "Basic YTpi"));
        assert!(!is_secret("url", "https://db:5432/users/@me"));
        assert!(!is_secret("url", "abfss://files@lake.dfs.core.windows.net/a:b"));
        assert!(!is_secret("tier", "Basic"));
    }
}
