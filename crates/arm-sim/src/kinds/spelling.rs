//! Format changes that Azure applies to values in its responses.

use serde::Deserialize;
use serde_json::Value;

/// The words in Azure's region display names.
const REGION_WORDS: &str = "East West North South Central US UK UAE Europe Asia Australia Brazil Canada France Germany \
    India Italy Japan Korea Mexico Norway Poland Qatar Spain Sweden Switzerland Africa Israel EUAP 2 3";

/// A format change between the value in a request and the value in a response.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Respelling {
    /// Converts a region to its display name: `westus2` to `West US 2`.
    DisplayLocation,
    /// Converts a string to lower case.
    LowerCase,
    /// Converts a string to upper case.
    UpperCase,
    /// Converts the first letter to upper case: `enabled` to `Enabled`.
    Capitalised,
    /// Converts `resourceGroups` to `resourcegroups` in an id, or in the keys of an object.
    IdCase,
    /// Converts an integer to a float: `30` to `30.0`.
    Float,
    /// Reverses an array.
    Reversed,
    /// Appends `/` to a string that does not end with one.
    TrailingSlash,
}

impl Respelling {
    pub(crate) fn apply(self, value: &mut Value) {
        let change_id_case = |id: &str| id.replace("/resourceGroups/", "/resourcegroups/");
        match (self, &mut *value) {
            (Self::DisplayLocation, Value::String(text)) => {
                *text = to_display_location(text).unwrap_or(text.clone())
            }
            (Self::LowerCase, Value::String(text)) => *text = text.to_lowercase(),
            (Self::UpperCase, Value::String(text)) => *text = text.to_uppercase(),
            (Self::Capitalised, Value::String(text)) => {
                text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase)
            }
            (Self::IdCase, Value::String(text)) => *text = change_id_case(text),
            (Self::IdCase, Value::Object(map)) => {
                *map = std::mem::take(map)
                    .into_iter()
                    .map(|(id, entry)| (change_id_case(&id), entry))
                    .collect();
            }
            (Self::Float, Value::Number(number)) => *value = number.as_f64().into(),
            (Self::Reversed, Value::Array(items)) => items.reverse(),
            (Self::TrailingSlash, Value::String(text)) if !text.ends_with('/') => text.push('/'),
            _ => {}
        }
    }
}

/// Converts a display name to a region name: `West US 2` to `westus2`.
pub fn normalize_location(location: &str) -> String {
    location.to_lowercase().replace(' ', "")
}

fn to_display_location(location: &str) -> Option<String> {
    let normalized = normalize_location(location);
    let (mut rest, mut words) = (normalized.as_str(), Vec::new());
    while !rest.is_empty() {
        let word =
            REGION_WORDS.split_whitespace().find(|word| rest.starts_with(&word.to_lowercase()))?;
        words.push(word);
        rest = rest.get(word.len()..)?;
    }
    Some(words.join(" ").replace("South East", "Southeast"))
}
