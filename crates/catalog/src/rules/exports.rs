//! Where the value of a named export comes from.

use armature_api::FieldPath;
use serde::Deserialize;
use serde_json::Value;

/// An ARM request without a body, whose response exports read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Call {
    /// The HTTP method and URL.
    pub request: CallRequest,
    /// The api-version of the request, whatever the object's version is.
    pub api_version: String,
    /// Whether ARM runs the request as a long-running operation, which has to be polled.
    #[serde(default)]
    pub long_running: bool,
}

/// The HTTP method and URL of a [`Call`].
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallRequest {
    /// POST to `{resource id}/{action}`. The action may have several segments.
    Post(String),
    /// GET the resource whose id is at this path in status.
    Get(FieldPath),
}

/// How to obtain the value of one key of `operatorSpec.secrets` or `operatorSpec.configMaps`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportRule {
    /// The JSON that contains the value.
    pub source: ValueSource,
    /// Selects one list element of `source`, to which `path` then applies.
    pub element: Option<ElementSelector>,
    /// The path of the value. An empty path selects the root.
    #[serde(default)]
    pub path: FieldPath,
    /// The value arrives in base64 and is exported decoded.
    #[serde(default)]
    pub base64: bool,
    /// A healthy resource may lack the value, and then the key is omitted.
    #[serde(default)]
    pub optional: bool,
    /// The value is a whole response, which only an expression can read.
    #[serde(skip)]
    pub is_whole_response: bool,
}

/// The JSON from which an [`ExportRule`] reads.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ValueSource {
    /// The object's status.
    Status,
    /// The subscription in the resource's id.
    SubscriptionId,
    /// The response to this entry of [`Rules::calls`](super::Rules::calls).
    Call(String),
}

/// Selects the first element of `list` whose `field` has one of `values`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ElementSelector {
    /// The path of the list in the source.
    pub list: FieldPath,
    /// The path of the compared field in each element.
    pub field: FieldPath,
    /// The values that match. `null` also matches an absent field.
    pub values: Vec<Value>,
}

impl ExportRule {
    /// Returns the exported value within `source`, the JSON that [`ExportRule::source`] identifies.
    /// The value may be a number, and is not base64-decoded yet.
    pub fn select_value<'a>(&self, source: &'a Value) -> Option<&'a Value> {
        let root = match &self.element {
            Some(selector) => selector.find_element(source)?,
            None => source,
        };
        self.path.find_value(root).filter(|value| !value.is_null())
    }
}

impl ElementSelector {
    fn find_element<'a>(&self, source: &'a Value) -> Option<&'a Value> {
        let mut elements = self.list.find_value(source)?.as_array()?.iter();
        elements.find(|element| {
            self.values.contains(self.field.find_value(element).unwrap_or(&Value::Null))
        })
    }
}
