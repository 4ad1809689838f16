//! One error or warning, with its position.

use armature_api::{Object, Problem, Segment};
use serde::Serialize;

use crate::manifest::{Manifest, parse_field_path};

/// The severity of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The manifest is invalid in any cluster.
    Error,
    /// The manifest may be valid, depending on what the cluster has.
    Warning,
}

/// A problem in the input. Its JSON is an element of the output of `validate -o json`.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// Whether it fails the validation.
    pub level: Level,
    /// The file, unless it concerns the whole input.
    pub file: Option<String>,
    /// The line, unless it concerns the whole file.
    pub line: Option<u64>,
    /// The object's kind and name, unless the document could not be parsed.
    pub object: Option<String>,
    /// What is wrong and how to correct it, after the field's path.
    pub message: String,
    /// The last key of the field's path, which an excerpt underlines.
    #[serde(skip)]
    pub field_name: Option<String>,
}

impl Finding {
    pub(super) fn from_problem(level: Level, manifest: &Manifest, problem: &Problem) -> Self {
        let path = parse_field_path(problem).0;
        let field_name = path.iter().rev().find_map(|segment| match segment {
            Segment::Key(key) => Some(key.clone()),
            _ => None,
        });
        let Object { kind, metadata, .. } = &manifest.object;
        Self {
            level,
            file: Some(manifest.file.to_string()),
            line: Some(manifest.lines.find_line(&path)),
            object: Some(format!("{kind} {}", metadata.name)),
            message: problem.message.clone(),
            field_name,
        }
    }
}
