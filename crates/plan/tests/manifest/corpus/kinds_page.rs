//! Writes docs/kinds.md, or checks that it is current.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use armature_api::ArmId;
use armature_catalog::{Kind, Version, find_kind, list_builtin_kinds, unsupported};

use super::{format_version_key, load_cases};

const PAGE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/kinds.md");
const REWRITE_COMMAND: &str = "ARMATURE_REWRITE_DOCS=1 make conformance CORPUS=path";

/// Returns the types and api-versions for which Azure accepted a PUT in any recording.
fn list_recorded_versions() -> HashSet<String> {
    let exchanges = load_cases().into_iter().flat_map(|case| case.load_exchanges());
    let puts = exchanges.filter(|exchange| exchange.method == "PUT" && exchange.status < 300);
    puts.filter_map(|put| {
        let (path, api_version) = put.path_and_api_version();
        Some(format_version_key(&path.parse::<ArmId>().ok()?.resource_type(), &api_version))
    })
    .collect()
}

fn format_code_list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = BTreeSet::from_iter(names).into_iter().map(|name| format!("`{name}`"));
    Vec::from_iter(names).join(" ")
}

fn render_page(recorded: &HashSet<String>) -> Result<String, std::fmt::Error> {
    let kinds: Vec<&Kind> =
        list_builtin_kinds().filter_map(|(group, kind)| find_kind(group, kind)).collect();
    let is_recorded = |version: &Version| {
        recorded.contains(&format_version_key(version.arm_type, version.api_version))
    };
    let recorded_kind_count =
        kinds.iter().filter(|kind| kind.versions.iter().any(is_recorded)).count();
    let mut page = format!(
        "<!-- Generated. To rewrite it: {REWRITE_COMMAND} -->\n\n# Kinds\n\n\
         Armature has {} built-in kinds. For any other ARM type, see [Any ARM type](any-type.md).\n\n\
         A version in **bold** is backed by a recording: in the test recordings of\n\
         [Azure Service Operator](https://github.com/Azure/azure-service-operator), real Azure accepted a\n\
         PUT of that type and api-version. {recorded_kind_count} kinds have such a version. The others rest on ASO's\n\
         schemas alone. Versions dated before 2023 are also served as `v1beta<date>`, and the newest\n\
         stable one as `v<date>`.\n\n\
         The last two columns are the keys of `operatorSpec.secrets` and `operatorSpec.configMaps`, in any\n\
         version. Every kind can also [export expressions](exports.md).\n\n\
         ## Not supported\n\n{}.\n\n",
        kinds.len(),
        unsupported::EXPLANATION,
    );
    for (group, kind) in unsupported::KINDS {
        writeln!(page, "- `{kind}` in `{group}`")?;
    }
    for group in kinds.chunk_by(|left, right| left.group == right.group) {
        writeln!(page, "\n## {}\n", group[0].group)?;
        writeln!(
            page,
            "| Kind | ARM type | Versions | Secrets | ConfigMaps |\n|---|---|---|---|---|"
        )?;
        for Kind { kind, versions, .. } in group {
            let format_name = |version: &Version| {
                if is_recorded(version) {
                    format!("**{}**", version.name)
                } else {
                    version.name.to_owned()
                }
            };
            writeln!(
                page,
                "| {kind} | {} | {} | {} | {} |",
                versions[0].arm_type,
                Vec::from_iter(versions.iter().map(format_name)).join(" "),
                format_code_list(versions.iter().flat_map(|version| version.secrets).copied()),
                format_code_list(
                    versions
                        .iter()
                        .flat_map(|version| version.config_maps.keys())
                        .map(String::as_str)
                ),
            )?;
        }
    }
    Ok(page)
}

#[test]
#[ignore = "needs the corpus"]
fn kinds_page_is_current() {
    let page = render_page(&list_recorded_versions()).unwrap();
    if std::env::var_os("ARMATURE_REWRITE_DOCS").is_some() {
        std::fs::write(PAGE_PATH, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE_PATH).unwrap() == page,
        "docs/kinds.md is stale; run {REWRITE_COMMAND}"
    );
}
