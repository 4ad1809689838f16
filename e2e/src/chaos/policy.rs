//! The management policies that an object in a graph can have.

use armature_api::names::annotation::RECONCILE_POLICY;
use serde_json::json;

use crate::fixtures::Manifest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Default,
    Manage,
    AllowAll,
    Detach,
    NeverUpdate,
    UpdateOnly,
    Skip,
}

impl Policy {
    pub const ALL: [Self; 7] = [
        Self::Default,
        Self::Manage,
        Self::AllowAll,
        Self::Detach,
        Self::NeverUpdate,
        Self::UpdateOnly,
        Self::Skip,
    ];

    pub fn allows_create(self) -> bool {
        !matches!(self, Self::UpdateOnly | Self::Skip)
    }

    pub fn allows_update(self) -> bool {
        !matches!(self, Self::NeverUpdate | Self::Skip)
    }

    pub fn allows_delete(self, is_preexisting: bool) -> bool {
        matches!(self, Self::Manage | Self::AllowAll | Self::NeverUpdate)
            || self == Self::Default && !is_preexisting
    }

    /// Adds the annotation or field that selects this policy to `manifest`.
    pub fn apply_to(self, manifest: Manifest) -> Manifest {
        let with_actions = |manifest: Manifest, actions: &[&str]| {
            manifest.with_spec(json!({"managementPolicies": actions}))
        };
        match self {
            Self::Default => manifest,
            Self::Manage => manifest.with_annotation(RECONCILE_POLICY, "manage"),
            Self::Detach => manifest.with_annotation(RECONCILE_POLICY, "detach-on-delete"),
            Self::Skip => manifest.with_annotation(RECONCILE_POLICY, "skip"),
            Self::AllowAll => with_actions(manifest, &["*"]),
            Self::NeverUpdate => with_actions(manifest, &["Observe", "Create", "Delete"]),
            Self::UpdateOnly => with_actions(manifest, &["Observe", "Update"]),
        }
    }
}
