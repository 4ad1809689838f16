//! A JSON value as kubectl makes it from YAML, with the line of every field.

use std::fmt;

use armature_api::Segment;
use armature_dry_run::LineMap;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

/// Why a document cannot be parsed. It quotes no value, since the document may be a Secret.
#[derive(Debug)]
pub(super) struct ParseError {
    pub line: u64,
    pub message: String,
}

pub(super) struct Document {
    pub value: Value,
    pub lines: LineMap,
}

/// Sets the document's start line. For an alias, that is the alias's line and not the anchor's.
pub(super) fn attach_start_line(spanned: Spanned<Document>) -> Document {
    let mut document = spanned.value;
    document.lines.start_line = spanned.referenced.line();
    document
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DocumentVisitor)
    }
}

struct DocumentVisitor;

fn build_scalar<E>(value: impl Into<Value>) -> Result<Document, E> {
    Ok(Document { value: value.into(), lines: LineMap::default() })
}

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Document;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Document, E> {
        build_scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Document, E> {
        build_scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Document, E> {
        build_scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Document, E> {
        build_scalar(value)
    }

    /// kubectl sends `2.0` as `2`, so it fits a field that takes an integer.
    fn visit_f64<E>(self, value: f64) -> Result<Document, E> {
        let is_integer = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        if is_integer { build_scalar(value as i64) } else { build_scalar(value) }
    }

    fn visit_str<E>(self, value: &str) -> Result<Document, E> {
        build_scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Document, A::Error> {
        let (mut list, mut lines) = (Vec::new(), LineMap::default());
        while let Some(element) = source.next_element()?.map(attach_start_line) {
            lines.members.push((Segment::Index(list.len()), element.lines));
            list.push(element.value);
        }
        Ok(Document { value: list.into(), lines })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Document, A::Error> {
        let (mut map, mut lines) = (Map::new(), LineMap::default());
        while let Some(key) = source.next_key()?.map(attach_start_line) {
            let member: Document = source.next_value()?;
            let name = match key.value {
                Value::String(name) => name,
                // kubectl sends the key `on` as "true".
                name @ (Value::Bool(_) | Value::Number(_)) => name.to_string(),
                _ => return Err(de::Error::custom(INVALID_KEY_MESSAGE)),
            };
            // With a string value, `<<` can only be an ordinary key that was quoted.
            if name == "<<" && !member.value.is_string() {
                map.extend(
                    expand_merge_key(member.value)
                        .ok_or_else(|| de::Error::custom(INVALID_MERGE_MESSAGE))?,
                );
                continue;
            }
            let member_lines = LineMap { start_line: key.lines.start_line, ..member.lines };
            lines.members.push((Segment::Key(name.clone()), member_lines));
            map.insert(name, member.value);
        }
        Ok(Document { value: map.into(), lines })
    }
}

const INVALID_KEY_MESSAGE: &str =
    "a key has to be text; put it in quotes, or if this is a template, render it first";
const INVALID_MERGE_MESSAGE: &str = "`<<` takes a map or a list of maps";

/// Returns the entries that a merge key adds. Unlike the YAML specification, kubectl lets them
/// replace the keys written before it.
fn expand_merge_key(sources: Value) -> Option<Map<String, Value>> {
    match sources {
        Value::Object(map) => Some(map),
        Value::Array(list) => list.into_iter().rev().try_fold(Map::new(), |mut entries, source| {
            entries.extend(expand_merge_key(source)?);
            Some(entries)
        }),
        _ => None,
    }
}
