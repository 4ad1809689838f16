//! Looks up a manifest's kind in the catalog, and explains one that is not there.

use armature_api::names::{ADDED_GROUP, DEFINITION, crd_label};
use armature_api::{Object, Problem};
use armature_catalog::{Kind, Version, unsupported};
use armature_plan::manifest::find_closest_match;

use crate::manifest::Manifest;

/// Registers the kinds whose CRDs, made by `armature catalog add`, are among `manifests`.
pub(crate) fn register_added_kinds(manifests: &[Manifest]) {
    for Manifest { object, .. } in manifests {
        if let Some(kind) = object.metadata.labels.get(crd_label::KIND)
            && object.spec["group"] == ADDED_GROUP
        {
            // An invalid definition is reported on each object of the kind.
            let _ = armature_catalog::registry::register_kind(kind, object.annotation(DEFINITION));
        }
    }
}

/// Whether `object` is meant as an Azure kind, even a misspelled or unsupported one.
///
/// Other projects have groups that end in `azure.com` too, but only ASO has dates in its versions.
pub(crate) fn is_azure_object(object: &Object) -> bool {
    let (group, version) = (object.group(), object.version());
    let is_dated = version.bytes().filter(u8::is_ascii_digit).count() >= "20230131".len();
    let is_known_group = || {
        armature_catalog::list_builtin_kinds()
            .chain(unsupported::KINDS)
            .any(|(known_group, _)| known_group == group)
    };
    armature_catalog::is_azure_kind(group, &object.kind)
        || is_dated && version.starts_with("v1api")
        || group.ends_with(".azure.com") && (is_dated || is_known_group())
}

pub(crate) fn get_catalog_kind(object: &Object) -> Result<&'static Kind, Problem> {
    let (group, kind) = (object.group(), object.kind.as_str());
    armature_catalog::find_kind(group, kind).ok_or_else(|| {
        let message = if unsupported::KINDS.contains(&(group, kind)) {
            format!("{group}/{kind} is not supported: {}", unsupported::EXPLANATION)
        } else if group == ADDED_GROUP {
            format!("{kind} is not built in; give the file with its CRD too")
        } else {
            describe_unknown_kind(group, kind)
        };
        Problem::invalid("kind", message)
    })
}

/// Returns the catalog's version for `object`, or a problem that suggests a correction.
pub fn get_catalog_version(object: &Object) -> Result<&'static Version, Problem> {
    get_catalog_kind(object)?.select_version(object)
}

/// Says that the catalog has no `kind` in `group`, and what may have been meant.
pub(crate) fn describe_unknown_kind(group: &str, kind: &str) -> String {
    let groups_with_kind = armature_catalog::list_builtin_kinds()
        .filter_map(|(known_group, known_kind)| (known_kind == kind).then_some(known_group));
    let groups_with_kind = Vec::from_iter(groups_with_kind);
    let kinds_in_group = armature_catalog::list_builtin_kinds()
        .filter_map(|(known_group, known_kind)| (known_group == group).then_some(known_kind));
    let suggestion = match find_closest_match(kind, kinds_in_group) {
        Some(closest) => format!("did you mean {closest}?"),
        None if groups_with_kind.is_empty() => "correct the kind or the apiVersion".to_owned(),
        None => format!("it is in {}", groups_with_kind.join(" and ")),
    };
    format!("there is no kind {kind:?} in {group}; {suggestion}")
}
