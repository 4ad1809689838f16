//! The definition of an added kind: a [`KindFile`] as deflated JSON in base64, in an annotation of
//! its CRD. A definition is untrusted input, so its size and nesting are limited.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::{bufread::DeflateDecoder, write::DeflateEncoder};

use crate::any_type::{is_api_version, is_arm_type};
use crate::builtin::get_inherited_rules;
use crate::file::{KindFile, NodeEntry};
use crate::kind::Kind;
use crate::leak::leak;
use crate::load::InvalidKind;

const MAX_DEFINITION_BYTES: usize = 4 << 20;
/// Counted with every shared type expanded, as the planner stores them.
const MAX_EXPANDED_NODES: usize = 100_000;
const MAX_NESTING_DEPTH: usize = 100;

/// Why the definition of an added kind cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InvalidDefinition {
    /// The CRD has no definition annotation.
    #[error("it is missing")]
    Missing,
    /// The annotation cannot be decoded.
    #[error("it is not deflated text in base64")]
    Encoding,
    /// The decoded kind file is invalid.
    #[error(transparent)]
    Kind(#[from] InvalidKind),
    /// The group or kind in the definition differs from the CRD's.
    #[error("it describes another kind than its CRD does")]
    KindMismatch,
    /// The ARM type or an api-version cannot be part of a request URL.
    #[error("its ARM type or an api-version is malformed")]
    MalformedTypeOrVersion,
    /// The definition exceeds a limit on bytes, nodes or nesting, or its CRD is too large to apply.
    #[error("it is too large")]
    TooLarge,
    /// The process has reached its memory limit for definitions, which are never freed.
    #[error("too many definitions have been loaded since the controller started")]
    MemoryLimitReached,
}

/// Returns the JSON of the [`KindFile`] in `definition`.
pub(crate) fn decode_definition(definition: &str) -> Result<Vec<u8>, InvalidDefinition> {
    let compressed = BASE64_STANDARD.decode(definition).map_err(|_| InvalidDefinition::Encoding)?;
    let mut json = Vec::new();
    let mut reader = DeflateDecoder::new(&compressed[..]).take(MAX_DEFINITION_BYTES as u64 + 1);
    reader.read_to_end(&mut json).map_err(|_| InvalidDefinition::Encoding)?;
    if json.len() > MAX_DEFINITION_BYTES { Err(InvalidDefinition::TooLarge) } else { Ok(json) }
}

pub(crate) fn encode_definition(file: &KindFile) -> Result<String, InvalidDefinition> {
    let json = serde_json::to_vec(file).map_err(InvalidKind::from)?;
    if json.len() > MAX_DEFINITION_BYTES {
        return Err(InvalidDefinition::TooLarge);
    }
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let compressed = encoder.write_all(&json).and_then(|()| encoder.finish());
    Ok(BASE64_STANDARD.encode(compressed.map_err(|_| InvalidDefinition::Encoding)?))
}

/// Validates `file` and loads it as an added kind. Its memory is never freed.
pub(crate) fn load_added_kind(file: KindFile) -> Result<&'static Kind, InvalidDefinition> {
    if !is_arm_type(&file.arm_type)
        || !file.versions.iter().all(|version| is_api_version(&version.api_version))
    {
        return Err(InvalidDefinition::MalformedTypeOrVersion);
    }
    let mut remaining_nodes = MAX_EXPANDED_NODES;
    for root in file.versions.iter().flat_map(|version| [&version.spec, &version.status]) {
        check_expanded_size(&file, &NodeEntry::Object(root.clone()), 0, &mut remaining_nodes)?;
    }
    let inherited_rules = leak(get_inherited_rules(&file.arm_type));
    Ok(Kind::from_file(file, Some(inherited_rules))?)
}

/// Walks the tree below `node` with shared types expanded, and subtracts each node from
/// `remaining_nodes`. Fails if none remain or `depth` exceeds [`MAX_NESTING_DEPTH`].
fn check_expanded_size(
    file: &KindFile,
    node: &NodeEntry,
    depth: usize,
    remaining_nodes: &mut usize,
) -> Result<(), InvalidDefinition> {
    if *remaining_nodes == 0 || depth > MAX_NESTING_DEPTH {
        return Err(InvalidDefinition::TooLarge);
    }
    *remaining_nodes -= 1;
    match node {
        NodeEntry::List(inner) | NodeEntry::Map(inner) | NodeEntry::Limited(inner, _) => {
            check_expanded_size(file, inner, depth + 1, remaining_nodes)
        }
        NodeEntry::Object(name) | NodeEntry::Variant { body: name, .. } => {
            // The loader reports an undefined type.
            let Some(type_entry) = file.types.get(name) else { return Ok(()) };
            type_entry.fields.values().try_for_each(|field| {
                let field_depth = depth + 1 + field.arm_path.as_ref().map_or(0, Vec::len);
                check_expanded_size(file, &field.node, field_depth, remaining_nodes)
            })
        }
        _ => Ok(()),
    }
}
