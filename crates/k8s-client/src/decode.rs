//! Decodes the API server's JSON, however deeply it is nested.

use serde::de::DeserializeOwned;

use crate::error::ClientError;

/// serde_json fails at 128 levels, whereas the API server accepts 10,000.
const MAX_DEPTH: usize = 120;
const PLACEHOLDER: &str = "\"nested too deeply\"";

/// Decodes `json`. If it exceeds the parser's depth limit, each list or map below level 120 becomes
/// the string "nested too deeply", so that the object can still be rejected, protected and deleted.
pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T, ClientError> {
    decode_with_report(json).map(|decoded| decoded.value)
}

pub(crate) struct Decoded<T> {
    pub value: T,
    /// Whether parts of the JSON were replaced by [`PLACEHOLDER`].
    pub is_truncated: bool,
}

/// Like [`decode`], but also reports whether `json` had to be truncated.
pub(crate) fn decode_with_report<T: DeserializeOwned>(
    json: &str,
) -> Result<Decoded<T>, ClientError> {
    let error = match serde_json::from_str(json) {
        Ok(value) => return Ok(Decoded { value, is_truncated: false }),
        Err(error) => error,
    };
    serde_json::from_str(&truncate_depth(json))
        .map(|value| Decoded { value, is_truncated: true })
        .map_err(|_| ClientError::Decode { column: error.column() })
}

/// Replaces each list or map below [`MAX_DEPTH`] by [`PLACEHOLDER`].
fn truncate_depth(json: &str) -> String {
    let mut output = String::with_capacity(json.len());
    let mut depth = 0_usize;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in json.chars() {
        let previous_depth = depth;
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_in_string = !is_in_string,
            '[' | '{' if !is_in_string => depth += 1,
            ']' | '}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if previous_depth > MAX_DEPTH {
            continue;
        }
        if depth > MAX_DEPTH {
            output.push_str(PLACEHOLDER);
        } else {
            output.push(character);
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_values_below_the_depth_limit_are_replaced() {
        let text = json!("]}\\\"[{");
        let nested = format!("{}{text}{}", "[".repeat(5000), "]".repeat(5000));
        let json = format!(r#"{{"a": {text}, "b": {nested}, "c": [1]}}"#);
        let object: Value = decode(&json).unwrap();
        assert_eq!((&object["a"], &object["c"]), (&text, &json!([1])));
        let innermost = (1..MAX_DEPTH).fold(&object["b"], |value, _| &value[0]);
        assert_eq!(innermost.to_string(), PLACEHOLDER);
        assert_matches!(decode::<Value>("[1,"), Err(ClientError::Decode { column: 3 }));
    }
}
