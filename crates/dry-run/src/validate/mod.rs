//! Every problem that can be found in a set of manifests with no cluster and no Azure.

mod crd_schema;
mod finding;
mod references;
mod shared_ids;

use std::collections::HashMap;

use armature_api::policy::DeclaredPolicy;
use armature_api::{ObjectKey, Problem};

pub use self::finding::{Finding, Level};
use crate::manifest::Manifest;
use crate::render::{RenderResult, render_manifests};

/// The result of [`validate_manifests`].
pub struct Validation<'a> {
    /// Sorted by file and line.
    pub findings: Vec<Finding>,
    /// The manifests of Azure kinds. Of two for one object it has the later, as `kubectl apply` would.
    pub azure_manifests: Vec<&'a Manifest>,
}

/// Checks each manifest, and the manifests against each other. `read_errors`, the findings for the
/// input that could not be parsed, are merged into the result.
pub fn validate_manifests(manifests: &[Manifest], read_errors: Vec<Finding>) -> Validation<'_> {
    let mut findings = read_errors;
    let rendered = render_manifests(manifests, None);
    let mut last_indices = HashMap::new();
    for (index, (manifest, result)) in rendered.iter().enumerate() {
        let problems = list_object_problems(manifest, result);
        findings.extend(
            problems.iter().map(|problem| Finding::from_problem(Level::Error, manifest, problem)),
        );
        if let Some(earlier_index) =
            last_indices.insert(ObjectKey::from_object(&manifest.object), index)
        {
            let (earlier, _) = &rendered[earlier_index];
            let message = format!("it replaces the one at {}; keep one", earlier.format_location());
            let problem = Problem::invalid("metadata.name", message);
            findings.push(Finding::from_problem(Level::Warning, manifest, &problem));
        }
    }
    for manifest in manifests {
        let problems = crd_schema::validate_armature_object(manifest);
        findings.extend(
            problems.iter().map(|problem| Finding::from_problem(Level::Error, manifest, problem)),
        );
    }

    let mut effective_indices = Vec::from_iter(last_indices.into_values());
    effective_indices.sort_unstable();
    let effective = effective_indices.iter().map(|index| &rendered[*index]);
    let azure_manifests = Vec::from_iter(effective.clone().map(|(manifest, _)| *manifest));
    let ids =
        effective.filter_map(|(manifest, result)| Some((*manifest, &result.as_ref().ok()?.id)));
    findings.extend(shared_ids::find_shared_ids(ids));
    findings.extend(references::check_references_and_exports(&azure_manifests));
    findings.sort_by(|first, second| (&first.file, first.line).cmp(&(&second.file, second.line)));
    Validation { findings, azure_manifests }
}

fn list_object_problems(manifest: &Manifest, result: &RenderResult) -> Vec<Problem> {
    let mut problems = result.as_ref().err().cloned().unwrap_or_default();
    problems.extend(manifest.validate_name());
    problems.extend(manifest.validate_metadata());
    // Rendering has reported an invalid policy in the spec, but not one in an annotation.
    let policy_problem = DeclaredPolicy::from_object(&manifest.object).err();
    problems.extend(policy_problem.filter(|problem| !problem.message.starts_with("spec.")));
    problems
}
