//! Armature's controllers.

use armature_api::{STAGES, names};

/// A controller binary. Each implements one entry of [`STAGES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    /// `reference-resolver`, which resolves owners, references and inputs.
    Resolver,
    /// `arm-reconciler`, which reads and writes Azure resources.
    Reconciler,
    /// `output-exporter`, which writes ConfigMaps and Secrets.
    Exporter,
    /// `annotation-syncer`, which applies bindings and rolls workloads.
    Syncer,
}

impl Component {
    /// Every component, in the order of [`STAGES`]. A stage without a variant fails to compile.
    pub const ALL: [Self; STAGES.len()] =
        [Self::Resolver, Self::Reconciler, Self::Exporter, Self::Syncer];
    /// The components that apply a manifest to Azure and export its outputs.
    pub const AZURE: [Self; 3] = [Self::Resolver, Self::Reconciler, Self::Exporter];

    /// The name of its binary.
    pub fn name(self) -> &'static str {
        match self {
            Self::Resolver => names::REFERENCE_RESOLVER,
            Self::Reconciler => names::ARM_RECONCILER,
            Self::Exporter => names::OUTPUT_EXPORTER,
            Self::Syncer => names::ANNOTATION_SYNCER,
        }
    }

    /// Whether it sends requests to ARM, and therefore needs a credential.
    pub fn calls_azure(self) -> bool {
        matches!(self, Self::Reconciler | Self::Exporter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_match_stages() {
        let stage_components = Vec::from_iter(STAGES.iter().map(|stage| stage.component));
        assert_eq!(stage_components, Component::ALL.map(Component::name));
    }
}
