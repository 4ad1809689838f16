//! Parses an error response body, in any of the formats that resource providers use.

use serde_json::Value;

/// More details than this would not fit in a condition's message.
const MAX_DETAILS: usize = 16;

#[derive(Debug, Default)]
pub(super) struct ErrorBody {
    pub code: Option<String>,
    /// The top-level message, followed by each detail's message that it does not contain already.
    pub message: String,
    /// The `target` of the first detail.
    pub target: Option<String>,
}

impl ErrorBody {
    pub fn parse(body: &Value) -> Self {
        let error = [body, &body["properties"]]
            .into_iter()
            .find_map(|parent| get_field(parent, "error").filter(|error| error.is_object()))
            .unwrap_or(body);
        let mut message =
            get_message(error).or_else(|| get_text(body, "error")).unwrap_or_default();
        let mut details = Vec::new();
        collect_details(error, &mut details);
        for detail in &details {
            if let Some(detail_message) = get_message(detail)
                && !message.contains(&detail_message)
            {
                let prefix = get_text(detail, "code").map(|code| code + ": ").unwrap_or_default();
                message += &format!(" [{prefix}{detail_message}]");
            }
        }
        Self {
            code: get_text(error, "code").or_else(|| get_text(body, "code")),
            message: message.trim().to_owned(),
            target: details.first().and_then(|detail| get_text(detail, "target")),
        }
    }
}

/// Appends the `details` and the `innerError` of `error` to `details`, depth first.
fn collect_details<'a>(error: &'a Value, details: &mut Vec<&'a Value>) {
    let children = get_field(error, "details").and_then(Value::as_array).into_iter().flatten();
    for detail in children.chain(get_field(error, "innerError")) {
        if details.len() < MAX_DETAILS {
            details.push(detail);
            collect_details(detail, details);
        }
    }
}

/// `detail` and `title` are the fields of `application/problem+json`.
fn get_message(error: &Value) -> Option<String> {
    ["message", "detail", "title"].into_iter().find_map(|name| get_text(error, name))
}

/// Returns the field `name` if it is a number or a string that is not blank.
fn get_text(object: &Value, name: &str) -> Option<String> {
    match get_field(object, name)? {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Looks up the field `name` case-insensitively.
fn get_field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = object.as_object()?.iter();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
