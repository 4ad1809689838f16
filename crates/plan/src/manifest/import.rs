//! Builds a spec from a live resource, such that applying the spec changes nothing.

use armature_api::{ArmId, FieldPath};
use armature_catalog::{Field, Limits, Node, Scalar, Type, Version};
use serde_json::{Map, Value, json};

use super::arm_path::translate_spec_path;
use super::constraints::{find_violation, has_scalar_type};
use super::schema::BodySchema;
use super::status_value::is_other_variant;
use crate::json::{find_nested_member, iter_members};
use crate::secret_detection::{count_masked_values, get_effective_name, is_likely_secret};

/// The result of [`import_spec`].
#[derive(Debug, Default)]
pub struct ImportedSpec {
    /// The spec, without `azureName` or `owner`. Every reference uses `armId`.
    pub spec: Map<String, Value>,
    /// The fields for which Azure has, or probably has, a secret. Each is an empty object in `spec`.
    pub secrets: Vec<SecretField>,
    /// The plaintext fields that are omitted because their values look like secrets.
    pub redacted_paths: Vec<FieldPath>,
    /// The lists that must not overwrite the live ones: those from which something is omitted, and
    /// lists of children that the parent needs for its creation and does not own afterwards.
    pub unowned_lists: Vec<FieldPath>,
}

/// A field whose value cannot be read from Azure, and which the user has to take from a Secret.
#[derive(Debug)]
pub struct SecretField {
    /// The path below `spec`.
    pub path: FieldPath,
    /// Whether the field takes a whole Secret, and not one key.
    pub is_map: bool,
}

/// Builds a spec from `live`. Unless `includes_optional_secrets`, it has only the required secrets.
pub fn import_spec(
    version: &Version,
    live: &Value,
    includes_optional_secrets: bool,
) -> ImportedSpec {
    let mut importer =
        SpecImporter { version, includes_optional_secrets, result: ImportedSpec::default() };
    let root = FieldPath::default();
    let spec = if version.untyped_body.is_some() {
        let schema = BodySchema::from_resource(version, &Value::Null, Some(live));
        let body = importer.import_untyped(&root.with_key("body"), "", &schema, live);
        Map::from_iter([("body".to_owned(), body.unwrap_or_else(|| json!({})))])
    } else {
        importer.import_object(&root, version.spec, live)
    };
    ImportedSpec { spec, ..importer.result }
}

/// In its methods, `path` is below `spec`, and `name` is the name by which a likely secret is
/// detected. An empty `name` disables that detection by name.
struct SpecImporter<'a> {
    version: &'a Version,
    includes_optional_secrets: bool,
    result: ImportedSpec,
}

impl SpecImporter<'_> {
    fn import_object(
        &mut self,
        path: &FieldPath,
        object_type: &Type,
        live: &Value,
    ) -> Map<String, Value> {
        let mut spec = Map::new();
        for field in object_type.fields {
            let is_skipped = is_secret_field(field)
                || is_etag(field.name) && !field.required
                || !field.is_in_arm_body()
                || is_other_variant(object_type, field, live)
                || has_alternative(&spec, field);
            if !is_skipped && let Some(value) = self.import_field(path, field, live) {
                spec.insert(field.name.to_owned(), value);
            }
        }
        for field in object_type.fields.iter().filter(|field| is_secret_field(field)) {
            let is_returned =
                find_nested_member(live, field.arm_path).is_some_and(|value| !is_empty(value));
            let is_likely_set = is_returned || is_password_for_login(field.name, spec.keys());
            let is_included = field.required || is_likely_set && self.includes_optional_secrets;
            if is_included && !has_alternative(&spec, field) {
                let is_map = matches!(field.node, Node::SecretMap);
                let placeholder = self.add_secret(&path.with_key(field.name), is_map);
                spec.insert(field.name.to_owned(), placeholder);
            }
        }
        spec
    }

    /// Imports a non-secret `field` of `live_parent`. An optional field is omitted if it is empty.
    fn import_field(
        &mut self,
        parent_path: &FieldPath,
        field: &Field,
        live_parent: &Value,
    ) -> Option<Value> {
        let live = find_nested_member(live_parent, field.arm_path)?;
        let path = parent_path.with_key(field.name);
        if !self.check_embedded_list(&path, live) {
            return None;
        }
        // If the schema requires a plaintext value, it is not a secret, whatever its name suggests.
        let name = get_effective_name(live_parent, field.name);
        let name = if field.required || name == "key" { "" } else { name };
        let may_be_empty = field.required || matches!(field.node, Node::Variant { .. });
        self.import_value(&path, name, &field.node, live)
            .filter(|value| may_be_empty || !is_empty(value))
    }

    /// Returns whether to import `live`, which is false for a list of children that get manifests of
    /// their own. Any other list of children is recorded as unowned.
    fn check_embedded_list(&mut self, path: &FieldPath, live: &Value) -> bool {
        let lists = &self.version.rules().embedded_lists;
        if live.is_array()
            && !lists.is_empty()
            && let Ok(arm_path) = translate_spec_path(self.version, path)
            && let Some(list) = lists.iter().find(|list| list.path == arm_path)
        {
            if list.resend {
                return false;
            }
            self.result.unowned_lists.push(path.clone());
        }
        true
    }

    fn import_list(
        &mut self,
        path: &FieldPath,
        live_elements: &[Value],
        import_element: impl Fn(&mut Self, &FieldPath, &Value) -> Option<Value>,
    ) -> Value {
        let mut list = Vec::new();
        let mut is_complete = true;
        for live in live_elements.iter().filter(|element| !element.is_null()) {
            let redacted_count = self.result.redacted_paths.len();
            let element = import_element(self, &path.with_index(list.len()), live);
            // An update restores an element's omitted fields only if it can match the element by name.
            is_complete &= element.as_ref().is_some_and(|element| {
                self.result.redacted_paths.len() == redacted_count || element["name"].is_string()
            });
            list.extend(element);
        }
        if !is_complete {
            self.result.unowned_lists.push(path.clone());
        }
        list.into()
    }

    /// Records a secret field, and returns its placeholder.
    fn add_secret(&mut self, path: &FieldPath, is_map: bool) -> Value {
        self.result.secrets.push(SecretField { path: path.clone(), is_map });
        json!({})
    }

    fn import_scalar(&mut self, path: &FieldPath, name: &str, live: &Value) -> Option<Value> {
        if is_likely_secret(name, live) || live.is_string() && count_masked_values(live) > 0 {
            self.result.redacted_paths.push(path.clone());
            return None;
        }
        (!live.is_null()).then(|| live.clone())
    }

    fn import_value(
        &mut self,
        path: &FieldPath,
        name: &str,
        node: &Node,
        live: &Value,
    ) -> Option<Value> {
        match (node, live) {
            (Node::Scalar(scalar, limits), _) => {
                // An enum value is never a secret.
                let name = if limits.enum_values.is_empty() { name } else { "" };
                self.import_scalar(path, name, &coerce_scalar(*scalar, limits, live)?)
            }
            (Node::Any, _) => self.import_untyped(path, name, &BodySchema::Any, live),
            (Node::List(element_node, _), Value::Array(elements)) => {
                Some(self.import_list(path, elements, |importer, path, element| {
                    importer.import_value(path, name, element_node, element)
                }))
            }
            (Node::Map(value_node), Value::Object(members)) => {
                let import_entry = |(key, member): (&String, _)| {
                    let value = self.import_value(&path.with_key(key), key, value_node, member)?;
                    Some((key.clone(), value))
                };
                Some(members.iter().filter_map(import_entry).collect())
            }
            (Node::Object(body) | Node::Variant { body, .. }, Value::Object(_)) => {
                Some(self.import_object(path, body, live).into())
            }
            (Node::Reference { well_known }, Value::String(text)) => match text.parse::<ArmId>() {
                Ok(_) => Some(json!({"armId": text})),
                Err(_) => (*well_known && !text.is_empty()).then(|| json!({"wellKnownName": text})),
            },
            (Node::UserAssignedIdentities, Value::Object(identities)) => {
                Some(identities.keys().map(|id| json!({"reference": {"armId": id}})).collect())
            }
            _ => None,
        }
    }

    /// Imports a value for which the catalog has no schema. `schema` is inferred from the live body.
    fn import_untyped(
        &mut self,
        path: &FieldPath,
        name: &str,
        schema: &BodySchema,
        live: &Value,
    ) -> Option<Value> {
        match (schema, live) {
            (BodySchema::Secret | BodySchema::SecretMap, _) => {
                let is_map = *schema == BodySchema::SecretMap;
                let marker = if is_map { "$secretMap" } else { "$secret" };
                let is_included = self.includes_optional_secrets && !is_empty(live);
                is_included
                    .then(|| json!({marker: self.add_secret(&path.with_key(marker), is_map)}))
            }
            (_, Value::Object(_)) => Some(self.import_untyped_object(path, schema, live).into()),
            (_, Value::Array(elements)) => {
                let element_schema = match schema {
                    BodySchema::List(element_schema) => element_schema,
                    _ => &BodySchema::Any,
                };
                Some(self.import_list(path, elements, |importer, path, element| {
                    importer.import_untyped(path, name, element_schema, element)
                }))
            }
            _ => self.import_scalar(path, name, live),
        }
    }

    fn import_untyped_object(
        &mut self,
        path: &FieldPath,
        schema: &BodySchema,
        live: &Value,
    ) -> Map<String, Value> {
        // In a map, or where the schema is unknown, an empty value may be significant.
        let keeps_empty_values = !matches!(schema, BodySchema::Object(_));
        let mut object = Map::new();
        for (key, member) in iter_members(live) {
            let member_schema = match schema {
                BodySchema::Object(_) if is_etag(key) => None,
                BodySchema::Object(properties) => properties.get(key).map(|known| &known.schema),
                BodySchema::Map(value_schema) => Some(&**value_schema),
                _ => Some(&BodySchema::Any),
            };
            let path = path.with_key(key);
            let name = get_effective_name(live, key);
            if let Some(member_schema) = member_schema
                && self.check_embedded_list(&path, member)
                && let Some(value) = self.import_untyped(&path, name, member_schema, member)
                && (keeps_empty_values || !is_empty(&value))
            {
                object.insert(key.clone(), value);
            }
        }
        object
    }
}

fn is_secret_field(field: &Field) -> bool {
    matches!(field.node, Node::Secret | Node::SecretMap)
}

fn has_alternative(spec: &Map<String, Value>, field: &Field) -> bool {
    field.alternative.is_some_and(|alternative| spec.contains_key(alternative))
}

/// Some schemas make the ETag writable, but it changes with every write and so is not imported.
fn is_etag(key: &str) -> bool {
    key.eq_ignore_ascii_case("etag")
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether `field` is the password for a login among `siblings`. Azure returns only the login.
fn is_password_for_login<'a>(field: &str, mut siblings: impl Iterator<Item = &'a String>) -> bool {
    let has_suffix = |text: &str, suffix| text.to_lowercase().ends_with(suffix);
    has_suffix(field, "password")
        && siblings.any(|name| has_suffix(name, "login") || has_suffix(name, "username"))
}

/// Converts `live` to the schema's type and enum spelling. Returns `None` if the schema rejects it,
/// so that the field is left undeclared.
fn coerce_scalar(scalar: Scalar, limits: &'static Limits, live: &Value) -> Option<Value> {
    let value = match (scalar, live) {
        (Scalar::String, Value::String(text)) => {
            let is_match = |candidate: &&Value| {
                candidate.as_str().is_some_and(|candidate| candidate.eq_ignore_ascii_case(text))
            };
            limits.enum_values.iter().find(is_match).unwrap_or(live).clone()
        }
        (Scalar::String, Value::Number(_) | Value::Bool(_)) => live.to_string().into(),
        (_, Value::String(text)) => text.to_lowercase().parse().ok()?,
        _ => live.clone(),
    };
    (has_scalar_type(scalar, &value) && find_violation(limits, &value).is_none()).then_some(value)
}
