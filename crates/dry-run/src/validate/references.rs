//! The checks that involve several manifests: missing targets, conflicting exports and cycles.

use std::collections::{BTreeSet, HashMap};

use armature_api::text::format_truncated_list;
use armature_api::{Collection, Object, ObjectKey, Problem};
use armature_catalog::{Input, InputKind, Owner, Version, is_azure_kind};
use armature_exports::spec::parse_export_spec;
use armature_expr::ExpressionCache;
use armature_plan::manifest::{find_closest_match, validate_manifest};
use armature_references::{ConfigInputs, Dependencies, TargetIndex, build_config_entry_key};
use serde_json::Value;

use super::finding::{Finding, Level};
use crate::graph::find_cycles;
use crate::kinds::{describe_unknown_kind, get_catalog_version};
use crate::manifest::{Manifest, parse_field_path};

/// A missing name is compared with at most this many others, so that the run time stays linear.
const MAX_COMPARED_NAMES: usize = 50;

pub(super) fn check_references_and_exports(manifests: &[&Manifest]) -> Vec<Finding> {
    let mut checker = ReferenceChecker { manifests, ..ReferenceChecker::default() };
    for (index, Manifest { object, .. }) in manifests.iter().enumerate() {
        let key = ObjectKey::from_object(object);
        checker.targets.set_api_version(key.kind(), Some(&object.api_version));
        checker.targets.set_object(&key, Some(object));
        checker.names.entry(key.collection().clone()).or_default().insert(&object.metadata.name);
        checker.provider_indices.insert(key, index);
    }
    for (index, manifest) in manifests.iter().enumerate() {
        if let Ok(version) = get_catalog_version(&manifest.object) {
            checker.check_target_names(manifest, version);
            checker.check_target_kinds(manifest, version);
            checker.check_exports(index, version);
        }
    }
    checker.check_cycles();
    checker.findings
}

#[derive(Default)]
struct ReferenceChecker<'a> {
    manifests: &'a [&'a Manifest],
    /// None of these has a resource in Azure, so each object waits for all of its dependencies.
    targets: TargetIndex,
    names: HashMap<Collection, BTreeSet<&'a str>>,
    /// The index of the manifest that defines an object, or exports a key of a ConfigMap or Secret.
    provider_indices: HashMap<ObjectKey, usize>,
    expressions: ExpressionCache,
    findings: Vec<Finding>,
}

impl ReferenceChecker<'_> {
    fn check_target_names(&mut self, manifest: &Manifest, version: &Version) {
        for (path, target) in list_required_targets(version, &manifest.object) {
            if self.provider_indices.contains_key(&target) {
                continue;
            }
            let names = self.names.get(target.collection()).into_iter().flatten().copied();
            let message = match find_closest_match(target.name(), names.take(MAX_COMPARED_NAMES)) {
                Some(closest) => format!("{target} is not in the files; did you mean {closest}?"),
                None => format!("{target} is not in the files; add it, unless the cluster has it"),
            };
            let problem = Problem::invalid(format_args!("spec.{path}.name"), message);
            self.findings.push(Finding::from_problem(Level::Warning, manifest, &problem));
        }
    }

    /// Rendering reports an unknown kind too, but only if the manifest has no other error.
    fn check_target_kinds(&mut self, manifest: &Manifest, version: &'static Version) {
        let object = &manifest.object;
        for input in list_references(version, object) {
            if let Some((group, kind)) =
                input.value["group"].as_str().zip(input.value["kind"].as_str())
                && !is_azure_kind(group, kind)
                && manifest
                    .validate_envelope()
                    .chain(validate_manifest(version, object))
                    .next()
                    .is_some()
            {
                let message = describe_unknown_kind(group, kind);
                let problem = Problem::invalid(format_args!("spec.{}.kind", input.path), message);
                self.findings.push(Finding::from_problem(Level::Error, manifest, &problem));
            }
        }
    }

    fn check_exports(&mut self, index: usize, version: &'static Version) {
        let manifest = self.manifests[index];
        let mut problems = Vec::new();
        let destinations = parse_export_spec(&manifest.object, version, &self.expressions);
        for (destination, exports) in
            destinations.map_err(|problem| problems.push(problem)).unwrap_or_default()
        {
            for export in exports.map_err(|problem| problems.push(problem)).unwrap_or_default() {
                let Some(key) = &export.key else { continue };
                let entry_key = build_config_entry_key(
                    destination.kind,
                    &destination.namespace,
                    &destination.name,
                    key,
                );
                if let Some(other_index) = self.provider_indices.insert(entry_key, index) {
                    let other = self.manifests[other_index];
                    let message = format!(
                        "{} at {} writes key {key:?} of {destination} too; use another key or destination",
                        ObjectKey::from_object(&other.object),
                        other.format_location()
                    );
                    problems
                        .push(Problem::invalid(format_args!("{}.key", export.field_path), message));
                }
            }
        }
        if problems.is_empty() {
            return;
        }
        // Rendering has reported the fields that are misspelled or of the wrong type.
        let reported_paths = Vec::from_iter(
            validate_manifest(version, &manifest.object).iter().map(parse_field_path),
        );
        for problem in &problems {
            let path = parse_field_path(problem);
            if !reported_paths.iter().any(|reported| reported.0.starts_with(&path.0)) {
                self.findings.push(Finding::from_problem(Level::Error, manifest, problem));
            }
        }
    }

    fn check_cycles(&mut self) {
        let list_dependencies = |manifest: &&Manifest| {
            let resolution = Dependencies::from_object(&manifest.object)
                .resolve(&self.targets, &ConfigInputs::default());
            let awaited_paths = resolution.block.into_iter().flat_map(|block| block.waiting_for);
            awaited_paths
                .filter_map(|path| {
                    self.provider_indices.get(&ObjectKey::from_path(&path)?).copied()
                })
                .collect()
        };
        for cycle in find_cycles(&Vec::from_iter(self.manifests.iter().map(list_dependencies))) {
            let members = Vec::from_iter(cycle.into_iter().map(|index| self.manifests[index]));
            let names = Vec::from_iter(
                members.iter().map(|member| ObjectKey::from_object(&member.object).to_string()),
            );
            let message = format!(
                "there is a cycle, so none of these can be created: {}; make one reference optional \
                 (policy.resolution: Optional), or give it as an armId",
                format_truncated_list(&names)
            );
            let problem = Problem::invalid("spec", message);
            self.findings.extend(
                members.first().map(|first| Finding::from_problem(Level::Error, first, &problem)),
            );
        }
    }
}

fn list_references<'a>(
    version: &Version,
    object: &'a Object,
) -> impl Iterator<Item = Input<'a>> + use<'a> {
    version.list_inputs(&object.spec).into_iter().filter(|input| input.kind == InputKind::Reference)
}

/// Returns the path and the target of the owner and of each required reference that has a name.
fn list_required_targets(version: &Version, object: &Object) -> Vec<(String, ObjectKey)> {
    let parse_target = |reference: &Value, fixed_kind: Option<(&str, &str)>| {
        let get_text = |key| reference[key].as_str().filter(|text| !text.is_empty());
        let (group, kind) = fixed_kind.or(get_text("group").zip(get_text("kind")))?;
        let namespace = get_text("namespace").unwrap_or(&object.metadata.namespace);
        let is_required = reference["policy"]["resolution"] != "Optional";
        let name = get_text("name").filter(|_| is_required && is_azure_kind(group, kind))?;
        Some(Collection::new(group, kind, namespace).to_key(name))
    };
    let owner_kind = match version.owner {
        Owner::Kind { group, kind } if object.spec["owner"]["kind"].is_null() => {
            Some((group.as_str(), kind.as_str()))
        }
        _ => None,
    };
    let owner =
        parse_target(&object.spec["owner"], owner_kind).map(|key| ("owner".to_owned(), key));
    let references = list_references(version, object)
        .filter_map(|input| Some((input.path.to_string(), parse_target(input.value, None)?)));
    owner.into_iter().chain(references).collect()
}
