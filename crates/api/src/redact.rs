//! Removes secret values from text that a server or an expression produced.

use base64::prelude::{BASE64_STANDARD, Engine};

const MASK: &str = "<redacted>";

/// The shortest line of a multi-line secret that is masked by itself. Shorter ones are mostly syntax.
const MIN_LINE_LENGTH: usize = 16;

/// The shortest secret that is searched for inside longer base64. A shorter one matches by chance.
const MIN_EMBEDDED_LENGTH: usize = 8;

/// Masks known secret values: plain, trimmed, in base64, or escaped for JSON, XML or a URL.
#[derive(Clone, Default)]
pub struct Redactor {
    encodings: Vec<String>,
}

impl Redactor {
    /// Creates a redactor for `secrets`. Blank values are ignored.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let mut encodings = Vec::new();
        for secret in secrets {
            encodings.extend(list_escaped_encodings(secret));
            encodings.extend(list_embedded_base64_encodings(secret));
            encodings.push(secret.trim().to_owned());
            encodings.push(BASE64_STANDARD.encode(secret));
            encodings.extend(
                BASE64_STANDARD.decode(secret).ok().and_then(|bytes| String::from_utf8(bytes).ok()),
            );
            encodings.extend(
                secret.lines().filter(|line| line.len() >= MIN_LINE_LENGTH).map(str::to_owned),
            );
        }
        encodings.retain(|encoding| !encoding.trim().is_empty());
        encodings.sort();
        encodings.dedup();
        Self { encodings }
    }

    /// Returns `text` with each occurrence of a secret replaced by `<redacted>`.
    pub fn redact(&self, text: &str) -> String {
        // Mark all matches first: replacing one would leave part of an overlapping secret visible.
        let mut is_masked = vec![false; text.len()];
        for (start, matched) in
            self.encodings.iter().flat_map(|encoding| text.match_indices(encoding.as_str()))
        {
            is_masked[start..start + matched.len()].fill(true);
        }
        let mut redacted = String::with_capacity(text.len());
        for (index, character) in text.char_indices() {
            if !is_masked[index] {
                redacted.push(character);
            } else if index == 0 || !is_masked[index - 1] {
                redacted.push_str(MASK);
            }
        }
        redacted
    }
}

/// Returns `secret` escaped for JSON, JSON inside JSON, .NET's JSON, XML and a URL.
fn list_escaped_encodings(secret: &str) -> [String; 5] {
    let escape_json = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let (mut dotnet, mut xml, mut url) = (String::new(), String::new(), String::new());
    for character in secret.chars() {
        // .NET, in which most of Azure is written, escapes more characters than JSON requires.
        match character {
            '"' | '&' | '\'' | '+' | '<' | '>' | '`' | '\u{7f}'.. => {
                let units = character.encode_utf16(&mut [0; 2]).to_vec();
                dotnet.extend(units.iter().map(|unit| format!("\\u{unit:04X}")));
            }
            '\\' | ..' ' => dotnet += &escape_json(&character.to_string()),
            _ => dotnet.push(character),
        }
        match character {
            '&' => xml += "&amp;",
            '<' => xml += "&lt;",
            '>' => xml += "&gt;",
            '"' => xml += "&quot;",
            _ => xml.push(character),
        }
    }
    for byte in secret.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            url.push(byte.into());
        } else {
            url += &format!("%{byte:02X}");
        }
    }
    [escape_json(secret), escape_json(&escape_json(secret)), dotnet, xml, url]
}

/// Base64 encodes groups of three bytes, so an embedded `secret` has one encoding for each offset.
fn list_embedded_base64_encodings(secret: &str) -> impl Iterator<Item = String> {
    (0..3).filter(|_| secret.len() >= MIN_EMBEDDED_LENGTH).map(|offset| {
        let bytes = &secret.as_bytes()[offset..];
        BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_is_masked() {
        let redactor = Redactor::new(["pa\"ss\n", "abcd", "cdef", ""]);
        let text = r#"pa"ss, pa\"ss\n, cGEic3MK, abcdef é"#;
        assert_eq!(redactor.redact(text), "<redacted>, <redacted>, <redacted>, <redacted> é");
    }

    #[test]
    fn escaped_secret_is_masked() {
        let redactor = Redactor::new(["a\"b&é+c"]);
        for text in [
            r#"a\\\"b&é+c"#,
            r"a\u0022b\u0026\u00E9\u002Bc",
            "a&quot;b&amp;é+c",
            "a%22b%26%C3%A9%2Bc",
        ] {
            assert_eq!(redactor.redact(text), MASK, "{text}");
        }
    }
}
