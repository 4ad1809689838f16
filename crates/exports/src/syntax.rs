//! Kubernetes' syntax rules for object names and data keys.

const MAX_NAME_BYTES: usize = 253;

/// The message for a key that fails [`is_data_key`].
pub const DATA_KEY_RULE: &str = "a key takes 1 to 253 letters, digits, -, _ and .";

/// Whether `name` is a DNS subdomain name.
pub fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)
}

/// Whether `key` is valid in the `data` of a ConfigMap or a Secret.
pub fn is_data_key(key: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&key.len())
        && key != "."
        && !key.starts_with("..")
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
