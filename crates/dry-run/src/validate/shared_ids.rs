//! Finds two objects that would manage the same resource.

use std::collections::HashMap;

use armature_api::policy::DeclaredPolicy;
use armature_api::{ArmId, Object, ObjectKey, Problem};
use armature_plan::credential_policy::get_credential_secret_name;

use super::finding::{Finding, Level};
use crate::manifest::Manifest;

/// Returns a warning for each manager of an id after the first.
pub(super) fn find_shared_ids<'a>(
    ids: impl Iterator<Item = (&'a Manifest, &'a ArmId)>,
) -> Vec<Finding> {
    let mut managers = HashMap::new();
    let mut findings = Vec::new();
    for (manifest, id) in ids.filter(|(manifest, _)| is_manager(&manifest.object)) {
        // Another namespace or credential may mean another subscription.
        let object = &manifest.object;
        let key = (id, &object.metadata.namespace, get_credential_secret_name(object));
        let first: &Manifest = managers.entry(key).or_insert(manifest);
        if !std::ptr::eq(first, manifest) {
            let message = format!(
                "{} at {} may manage the same resource; change the name, or set spec.managementPolicies to [Observe]",
                ObjectKey::from_object(&first.object),
                first.format_location()
            );
            let problem = Problem::invalid("spec.azureName", message);
            findings.push(Finding::from_problem(Level::Warning, manifest, &problem));
        }
    }
    findings
}

fn is_manager(object: &Object) -> bool {
    DeclaredPolicy::from_object(object)
        .is_ok_and(|policy| policy.to_effective_policy(None).permissions.is_manager())
}
