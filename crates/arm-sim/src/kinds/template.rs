//! Renders the placeholders in the values of the YAML tables.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{TENANT, id::ResourceId, pointer};

/// The resource that placeholders are resolved against. The placeholders are:
/// - `<name>`, `<id>`, `<parent>`, `<parentId>`, `<root>`, `<group>`, `<subscription>`, `<tenant>` and `<location>`;
/// - `</pointer>`, a string in the body, and `<if:/pointer>`, which is empty but requires a field that is not false;
/// - `<uuid:LABEL>`, `<hex:LABEL>`, `<byte:LABEL>` and `<key:LABEL>`, derived from the label and `instance_id`.
///
/// A string with an unresolvable placeholder renders as null. One that starts with `base64:` is Base64-encoded.
pub struct TemplateContext<'a> {
    pub id: &'a ResourceId,
    pub body: &'a Value,
    pub instance_id: Uuid,
    pub key_rotation_count: u32,
}

impl TemplateContext<'_> {
    pub fn render(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => match text.strip_prefix("base64:") {
                Some(text) => self.render_string(text).map(|text| STANDARD.encode(text)).into(),
                None => self.render_string(text).into(),
            },
            Value::Array(items) => items.iter().map(|item| self.render(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, item)| (key.clone(), self.render(item))).collect()
            }
            other => other.clone(),
        }
    }

    pub fn derive_uuid(&self, label: &str) -> Uuid {
        Uuid::new_v5(&self.instance_id, label.as_bytes())
    }

    pub fn render_string(&self, template: &str) -> Option<String> {
        let mut pieces = template.split('<');
        let prefix = pieces.next()?.to_owned();
        pieces.try_fold(prefix, |rendered, piece| match piece.split_once('>') {
            Some((placeholder, rest)) => {
                Some(rendered + &self.resolve_placeholder(placeholder)? + rest)
            }
            None => Some(rendered + "<" + piece),
        })
    }

    fn resolve_placeholder(&self, placeholder: &str) -> Option<String> {
        Some(match placeholder.split_once(':').unwrap_or((placeholder, "")) {
            ("name", _) => self.id.name().into(),
            ("id", _) => self.id.text.clone(),
            ("parent", _) => self.id.parent()?.name().into(),
            ("parentId", _) => self.id.parent()?.text,
            ("root", _) => self.id.ancestors().find(|ancestor| !ancestor.is_nested)?.name().into(),
            ("group", _) => self.id.resource_group()?.into(),
            ("subscription", _) => self.id.subscription()?.into(),
            ("tenant", _) => TENANT.into(),
            ("location", _) => super::normalize_location(
                pointer::get_str(self.body, "/location").unwrap_or("global"),
            ),
            ("if", path) => {
                self.body.pointer(path).filter(|field| **field != false).map(|_| String::new())?
            }
            ("uuid", label) => self.derive_uuid(label).to_string(),
            ("hex", label) => format!("{:08x}", self.derive_uuid(label).as_fields().0),
            ("byte", label) => (self.derive_uuid(label).as_fields().0 % 250 + 4).to_string(),
            ("key", label) => STANDARD.encode(Sha256::digest(format!(
                "{}/{}/{label}",
                self.instance_id, self.key_rotation_count
            ))),
            (path, _) if path.starts_with('/') => pointer::get_str(self.body, path)?.into(),
            _ => format!("<{placeholder}>"),
        })
    }
}
