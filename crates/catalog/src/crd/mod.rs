//! CustomResourceDefinitions.
//!
//! There is no conversion webhook, so every served version of a kind carries one schema: the union
//! of all versions. No write can then prune a field, and etcd stores the schema once. The schema has
//! no CEL rule and no default below `spec`; the controllers validate a manifest against its own
//! version.

mod added;
mod build;
mod fields;
mod pattern;
mod schema;
#[cfg(test)]
mod tests;
mod union;

use serde_json::Value;

use crate::builtin::{find_builtin_kind, list_builtin_kinds};
pub use added::build_added_kind_crd;
pub use build::build_crd;
pub use pattern::InvalidPattern;
use pattern::Pattern;

/// The CRDs of Armature's own kinds, in YAML.
const OWN_CRD_FILES: &[&str] = include!(concat!(env!("OUT_DIR"), "/crds.rs"));

/// Returns Armature's own CRDs, then those of the Azure kinds that `pattern` matches.
///
/// `pattern` is a `;`-separated list of case-insensitive globs over `group/Kind`.
pub fn list_matching_crds(
    pattern: &str,
) -> Result<impl Iterator<Item = Value> + use<>, InvalidPattern> {
    let own_crds: Vec<_> = parse_own_crds().collect();
    let own_names = own_crds.iter().filter_map(|crd| {
        Some((crd["spec"]["group"].as_str()?, crd["spec"]["names"]["kind"].as_str()?))
    });
    let pattern = Pattern::new(pattern);
    pattern.check_every_glob_matches(
        list_builtin_kinds().map(|name| name as (&str, &str)).chain(own_names),
    )?;
    let kinds = list_builtin_kinds().filter(move |(group, kind)| pattern.matches(group, kind));
    Ok(own_crds
        .into_iter()
        .chain(kinds.filter_map(|(group, kind)| find_builtin_kind(group, kind)).map(build_crd)))
}

#[expect(clippy::expect_used, reason = "the files are compiled in, and a test decodes each")]
fn parse_own_crds() -> impl Iterator<Item = Value> {
    OWN_CRD_FILES
        .iter()
        .map(|yaml| serde_saphyr::from_str(yaml).expect("a CRD file must be one YAML document"))
}
