//! The input and the result of converting one object, and the steps common to both directions.

use std::collections::BTreeSet;

use armature_api::policy::ReconcilePolicy;
use armature_api::text::format_truncated_list;
use armature_api::{FieldPath, FingerprintKey, Object};
use armature_catalog::{Kind, Version};
use serde_json::Value;

use crate::json::take_path;
use crate::property_bag::unpack;

pub(crate) const ORIGINAL_VERSION: &str = "originalVersion";

/// What a conversion needs from outside the object.
pub struct ConversionContext<'a> {
    /// The policy annotation of its Namespace.
    pub namespace_policy: Option<&'a str>,
    /// ASO's `DEFAULT_RECONCILE_POLICY`.
    pub default_policy: ReconcilePolicy,
    /// The names of the Secrets in its namespace.
    pub secrets: &'a BTreeSet<String>,
    /// The reconciler's key, which signs the claim. A report needs none.
    pub key: Option<&'a FingerprintKey>,
}

/// An object in the other operator's shape.
#[derive(Debug)]
pub struct Converted {
    /// The whole object, with its metadata and status.
    pub object: Value,
    /// The version that its manifest names.
    pub version: &'static str,
    /// What happens to its resource when it is deleted: `deleted`, `kept`, `unclaimed` or
    /// `migrated`.
    pub on_deletion: &'static str,
    /// What its user should know.
    pub notes: Vec<String>,
}

pub(crate) fn get_original_version(
    kind: &Kind,
    object: &Object,
) -> Result<&'static Version, String> {
    let Some(name) = object.spec[ORIGINAL_VERSION].as_str() else {
        return kind.select_version(object).map_err(|problem| problem.message);
    };
    kind.find_version(name).ok_or_else(|| {
        let known: Vec<_> = kind.versions.iter().map(|version| version.name).collect();
        format!("Armature lacks its version {name}; apply it as one of {}", known.join(", "))
    })
}

/// Returns the spec as its manifest has it, without property bags.
pub(crate) fn unpack_spec(version: &Version, stored: &Value) -> Result<Value, String> {
    let (mut spec, mut unknown_paths) = (stored.clone(), Vec::new());
    take_path(&mut spec, &[ORIGINAL_VERSION]);
    let plain =
        unpack(version.spec, &spec, &FieldPath::default().with_key("spec"), &mut unknown_paths);
    if unknown_paths.is_empty() {
        return Ok(plain);
    }
    let paths =
        format_truncated_list(&Vec::from_iter(unknown_paths.iter().map(FieldPath::to_string)));
    Err(format!("its version {} has no place for {paths}; apply its manifest again", version.name))
}

pub(crate) fn format_policy(policy: ReconcilePolicy) -> &'static str {
    match policy {
        ReconcilePolicy::Manage => "manage",
        ReconcilePolicy::DetachOnDelete => "detach-on-delete",
        ReconcilePolicy::Skip => "skip",
    }
}
