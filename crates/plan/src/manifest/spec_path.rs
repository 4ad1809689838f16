//! The current path in the traversal of a spec.

use std::fmt;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{FieldPath, Segment};

const MAX_DISPLAY_BYTES: usize = 500;

/// A path below `spec`, as a linked list on the stack, because most traversals never format it.
#[derive(Clone, Copy)]
pub(super) enum SpecPath<'a> {
    Root,
    Key(&'a SpecPath<'a>, &'a str),
    Index(&'a SpecPath<'a>, usize),
}

impl<'a> SpecPath<'a> {
    pub fn with_key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn with_index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }

    /// Returns the path without the `spec` prefix that `Display` adds.
    pub fn to_field_path(self) -> FieldPath {
        let (parent, last) = match self {
            Self::Root => return FieldPath::default(),
            Self::Key(parent, key) => (parent, Segment::Key(key.to_owned())),
            Self::Index(parent, index) => (parent, Segment::Index(index)),
        };
        let mut path = parent.to_field_path();
        path.0.push(last);
        path
    }
}

impl fmt::Display for SpecPath<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut path = self.to_field_path();
        path.0.insert(0, Segment::Key("spec".to_owned()));
        formatter.write_str(&truncate_with_ellipsis(&path.to_string(), MAX_DISPLAY_BYTES))
    }
}
