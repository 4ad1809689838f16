//! Paths into JSON, written as `a.b[0].c["key.with.dots"]`.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::text::truncate_with_ellipsis;

const MAX_LENGTH: usize = 1024;

/// One step of a [`FieldPath`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    /// A member of an object.
    Key(String),
    /// An element of a list, counted from zero.
    Index(usize),
    /// `[*]`: every element of a list.
    Wildcard,
}

/// A path from the root of a JSON value. The empty path is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Segment>);

/// A string that does not parse as a [`FieldPath`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a path of at most {MAX_LENGTH} characters such as a.b, a[0].b, a[*].b or a[\"b.c\"]"
)]
pub struct InvalidFieldPath(String);

impl FieldPath {
    /// Returns the path of the member `key` of the object at this path.
    pub fn with_key(&self, key: &str) -> Self {
        self.with_segment(Segment::Key(key.to_owned()))
    }

    /// Returns the path of the element `index` of the list at this path.
    pub fn with_index(&self, index: usize) -> Self {
        self.with_segment(Segment::Index(index))
    }

    /// Returns a copy of this path with `segment` appended.
    pub fn with_segment(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// Returns the value at this path in `root`. A path with `[*]` matches nothing.
    pub fn find_value<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
            Segment::Wildcard => None,
        })
    }

    /// The mutable form of [`FieldPath::find_value`].
    pub fn find_value_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |value, segment| match segment {
            Segment::Key(key) => value.get_mut(key),
            Segment::Index(index) => value.get_mut(index),
            Segment::Wildcard => None,
        })
    }
}

/// Whether `key` can be written without brackets and quotes.
fn is_bare_key(key: &str) -> bool {
    let is_special =
        |character: char| matches!(character, '.' | '[' | ']' | '"') || character.is_control();
    !key.is_empty() && !key.contains(is_special)
}

/// Parses `text`, which follows a `[`. Returns the segment and the text after the `]`.
fn parse_bracketed_segment(text: &str) -> Option<(Segment, &str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let key = strings.next()?.ok()?;
        return Some((Segment::Key(key), text[strings.byte_offset()..].strip_prefix(']')?));
    }
    let (content, rest) = text.split_once(']')?;
    let segment = match content {
        "" => return None,
        "*" => Segment::Wildcard,
        _ => content
            .parse()
            .map_or_else(|_| Segment::Key(content.trim_matches('\'').to_owned()), Segment::Index),
    };
    Some((segment, rest))
}

fn parse_segments(mut text: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    while !text.is_empty() || segments.is_empty() {
        let (segment, rest) = match text.strip_prefix('[') {
            Some(rest) => parse_bracketed_segment(rest)?,
            None => {
                let text = if segments.is_empty() { text } else { text.strip_prefix('.')? };
                let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
                is_bare_key(key).then(|| (Segment::Key(key.to_owned()), rest))?
            }
        };
        segments.push(segment);
        text = rest;
    }
    Some(segments)
}

impl FromStr for FieldPath {
    type Err = InvalidFieldPath;

    fn from_str(text: &str) -> Result<Self, InvalidFieldPath> {
        let segments = (text.len() <= MAX_LENGTH).then(|| parse_segments(text)).flatten();
        segments.map(Self).ok_or_else(|| InvalidFieldPath(truncate_with_ellipsis(text, 100)))
    }
}

impl<'de> serde::Deserialize<'de> for FieldPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if !is_bare_key(key) => {
                write!(formatter, "[{}]", Value::from(key.as_str()))
            }
            Segment::Key(key) if position == 0 => formatter.write_str(key),
            Segment::Key(key) => write!(formatter, ".{key}"),
            Segment::Index(index) => write!(formatter, "[{index}]"),
            Segment::Wildcard => formatter.write_str("[*]"),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn key_with_dots_parses_in_three_notations() {
        let root = json!({"list": [{"a.b/c": 7}]});
        for text in [r#"list[0]["a.b/c"]"#, "list[0]['a.b/c']", "list[0][a.b/c]"] {
            assert_eq!(
                text.parse::<FieldPath>().unwrap().find_value(&root),
                Some(&json!(7)),
                "{text}"
            );
        }
    }

    #[test]
    fn malformed_paths_are_rejected() {
        for text in ["", ".", "a.", "a..b", "a[", "a[]", "a[0]b", "a[\"b]", ".a"] {
            assert!(text.parse::<FieldPath>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn arbitrary_keys_round_trip_through_display(keys in prop::collection::vec(r#"[aé0*.\[\]"'\\\n]{0,4}"#, 1..4)) {
            let path = FieldPath(keys.into_iter().map(Segment::Key).collect()).with_index(3);
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }
}
