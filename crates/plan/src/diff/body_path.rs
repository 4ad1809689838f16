//! The current path in the traversal of a body.

use armature_api::{FieldPath, Segment};
use serde_json::Value;

/// A path as a linked list on the stack, so that a traversal does not allocate.
#[derive(Clone, Copy)]
pub(super) enum BodyPath<'a> {
    Root,
    Member {
        parent: &'a BodyPath<'a>,
        key: &'a str,
    },
    /// An element with a `name` is identified by it, so that reordering does not change its path.
    Element {
        parent: &'a BodyPath<'a>,
        index: usize,
        name: Option<&'a str>,
    },
}

impl<'a> BodyPath<'a> {
    pub fn member(&'a self, key: &'a str) -> Self {
        Self::Member { parent: self, key }
    }

    pub fn element(&'a self, index: usize, value: &'a Value) -> Self {
        Self::Element { parent: self, index, name: value["name"].as_str() }
    }

    /// The last key, if this is the path of an object's member.
    pub fn key(&self) -> Option<&str> {
        if let Self::Member { key, .. } = self { Some(key) } else { None }
    }

    pub fn is_tag(&self) -> bool {
        matches!(
            self,
            Self::Member { parent: Self::Member { parent: Self::Root, key: "tags" }, .. }
        )
    }

    /// Whether `pattern` selects exactly this path. Keys and names are compared ignoring case.
    pub fn matches(&self, pattern: &FieldPath) -> bool {
        self.matches_segments(&pattern.0)
    }

    fn matches_segments(&self, pattern: &[Segment]) -> bool {
        let Some((last, prefix)) = pattern.split_last() else { return matches!(self, Self::Root) };
        let (parent, is_match) = match (self, last) {
            (Self::Member { parent, .. } | Self::Element { parent, .. }, Segment::Wildcard) => {
                (parent, true)
            }
            (
                Self::Member { parent, key } | Self::Element { parent, name: Some(key), .. },
                Segment::Key(expected),
            ) => (parent, key.eq_ignore_ascii_case(expected)),
            (Self::Element { parent, index, .. }, Segment::Index(expected)) => {
                (parent, index == expected)
            }
            _ => return false,
        };
        is_match && parent.matches_segments(prefix)
    }

    /// Whether `pattern` selects a path below this one.
    pub fn is_ancestor_of(&self, pattern: &FieldPath) -> bool {
        (0..pattern.0.len()).any(|length| self.matches_segments(&pattern.0[..length]))
    }

    pub fn to_field_path(self) -> FieldPath {
        let (parent, segment) = match self {
            Self::Root => return FieldPath::default(),
            Self::Member { parent, key } | Self::Element { parent, name: Some(key), .. } => {
                (parent, Segment::Key(key.to_owned()))
            }
            Self::Element { parent, index, name: None } => (parent, Segment::Index(index)),
        };
        let mut path = parent.to_field_path();
        path.0.push(segment);
        path
    }

    pub fn to_path_string(self) -> String {
        self.to_field_path().to_string()
    }
}
