//! The built-in kinds. Each is embedded compressed, and decoded on first use.

use std::io::BufReader;
use std::sync::OnceLock;

use flate2::bufread::DeflateDecoder;

use crate::kind::Kind;
use crate::rules::Rules;

struct EmbeddedKind {
    group: &'static str,
    kind: &'static str,
    arm_type: &'static str,
    compressed_json: &'static [u8],
}

/// Sorted by group and kind.
const FILES: &[EmbeddedKind] = include!(concat!(env!("OUT_DIR"), "/kinds.rs"));

static DECODED: [OnceLock<Option<&Kind>>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

pub(crate) fn find_builtin_kind(group: &str, kind: &str) -> Option<&'static Kind> {
    let index = FILES.binary_search_by(|file| (file.group, file.kind).cmp(&(group, kind))).ok()?;
    let compressed_json = FILES.get(index)?.compressed_json;
    // A test loads every file, so decoding cannot fail here.
    let decode = || Kind::from_json(BufReader::new(DeflateDecoder::new(compressed_json))).ok();
    *DECODED.get(index)?.get_or_init(decode)
}

/// Returns the built-in kind for `arm_type`, which is compared case-insensitively.
pub fn find_kind_by_arm_type(arm_type: &str) -> Option<&'static Kind> {
    let file = FILES.iter().find(|file| file.arm_type.eq_ignore_ascii_case(arm_type))?;
    find_builtin_kind(file.group, file.kind)
}

/// Returns the group and name of every built-in kind, sorted. It decodes no kind file.
pub fn list_builtin_kinds() -> impl ExactSizeIterator<Item = (&'static str, &'static str)> + Clone {
    FILES.iter().map(|file| (file.group, file.kind))
}

/// Returns the rules that an added kind or an `AzureResource` inherits from the built-in kind for
/// `arm_type`, or the default rules if there is no such kind.
pub(crate) fn get_inherited_rules(arm_type: &str) -> Rules {
    find_kind_by_arm_type(arm_type).map_or_default(|kind| kind.rules().clone().into_inheritable())
}
