//! The schema and the path rules that apply to the bodies of one resource.

use armature_api::FieldPath;
use armature_catalog::rules::EmbeddedList;

use super::body_path::BodyPath;
use super::field_schema::FieldSchema;
use crate::manifest::BodySchema;

/// How to treat each path when the bodies of one resource are compared or merged.
#[derive(Clone, Copy, Debug)]
pub struct DiffRules<'a> {
    /// The fields that a PUT may contain.
    pub schema: &'a BodySchema,
    /// The ARM paths that keep their live values: `operatorSpec.ignoreChanges` and `unresolved_paths`.
    pub ignored_paths: &'a [FieldPath],
    /// The ARM paths that the spec declares with an optional reference that has no value.
    pub unresolved_paths: &'a [FieldPath],
    /// The lists whose elements are child resources.
    pub embedded_lists: &'a [EmbeddedList],
}

impl<'a> DiffRules<'a> {
    pub(super) fn root_schema(&self) -> FieldSchema<'a> {
        FieldSchema::new(self.schema)
    }

    pub(super) fn is_ignored(&self, path: &BodyPath) -> bool {
        self.ignored_paths.iter().any(|pattern| path.matches(pattern))
    }

    pub(super) fn find_embedded_list(&self, path: &BodyPath) -> Option<&EmbeddedList> {
        self.embedded_lists.iter().find(|list| path.matches(&list.path))
    }
}
