//! Selects the version of a kind that applies to an object.

use armature_api::names::annotation;
use armature_api::status::Claim;
use armature_api::{Object, Problem};

use crate::actions::parse_actions;
use crate::kind::{Kind, KindSource, Version};
use crate::leak::leak;
use crate::{any_type, registry, version_cache};

impl Kind {
    /// Returns the version whose api-version and fields apply to `object`.
    pub fn select_version(&self, object: &Object) -> Result<&'static Version, Problem> {
        match self.source {
            KindSource::BuiltIn => self.select_served_version(object),
            KindSource::Added => add_object_actions(self.select_served_version(object)?, object),
            KindSource::InvalidDefinition => Err(registry::get_definition_problem(&object.kind)),
            KindSource::AnyType => any_type::select_version(object),
        }
    }

    /// Returns the version with which to delete the resource of `claim`. It tolerates most errors in
    /// the spec.
    pub fn select_claimed_version(
        &self,
        object: &Object,
        claim: &Claim,
    ) -> Result<&'static Version, Problem> {
        match self.source {
            KindSource::BuiltIn | KindSource::Added => {
                let version = self.select_served_version(object).ok();
                Ok(version.or(self.find_version(&claim.version)).unwrap_or(self.storage_version))
            }
            KindSource::InvalidDefinition => Err(registry::get_definition_problem(&object.kind)),
            KindSource::AnyType => any_type::select_claimed_version(object, &claim.id),
        }
    }

    /// Returns the version that the api-version annotation pins, or else the manifest's version.
    fn select_served_version(&self, object: &Object) -> Result<&'static Version, Problem> {
        let manifest_version = self.get_manifest_version(object);
        let Some(pin) = object.annotation(annotation::API_VERSION) else { return manifest_version };
        // Two versions with one api-version generate different UUID names, so the manifest's
        // version is preferred if it has the pinned api-version.
        let mut candidates = manifest_version.into_iter().chain(self.versions);
        self.find_version(pin)
            .or_else(|| candidates.find(|version| version.api_version == pin))
            .ok_or_else(|| self.describe_unknown_pin(pin))
    }

    /// Returns the version in the `apiVersion` of the object's manifest, ignoring any pin.
    pub fn get_manifest_version(&self, object: &Object) -> Result<&'static Version, Problem> {
        let manifest_versions = &object.metadata.manifest_versions;
        let require_version =
            |name: &str| self.find_version(name).ok_or_else(|| self.describe_unknown_version(name));
        // The annotation's MAC is not checked: whoever can edit the annotation can also pin a version.
        let claim =
            Claim::from_status(object).or_else(|| Claim::from_unverified_annotation(object));
        let Some(claim) = claim else {
            let applied_name = manifest_versions.list_applied_versions(&[]).next();
            let name = applied_name.or(manifest_versions.creation_version());
            return require_version(name.unwrap_or(object.version()));
        };
        let differs_from_claim = |name: &&str| {
            self.find_version(name).is_none_or(|version| version.name != claim.version)
        };
        let mut applied_names = manifest_versions.list_applied_versions(&claim.superseded_applies);
        require_version(applied_names.find(differs_from_claim).unwrap_or(&claim.version))
    }

    fn describe_unknown_pin(&self, pin: &str) -> Problem {
        let mut api_versions =
            Vec::from_iter(self.versions.iter().map(|version| version.api_version));
        api_versions.dedup();
        Problem::invalid(
            format_args!("metadata.annotations[\"{}\"]", annotation::API_VERSION),
            format_args!(
                "{} has no api-version {pin:?}; use one of {}, or remove the annotation",
                self.kind,
                api_versions.join(", ")
            ),
        )
    }

    fn describe_unknown_version(&self, name: &str) -> Problem {
        let version_names: Vec<_> = self.versions.iter().map(|version| version.name).collect();
        Problem::invalid(
            "apiVersion",
            format_args!(
                "{} has no version {name:?}; apply the manifest as one of {}",
                self.kind,
                version_names.join(", ")
            ),
        )
    }
}

/// Returns `version` with the `operatorSpec.actions` of `object` added to its rules.
fn add_object_actions(
    version: &'static Version,
    object: &Object,
) -> Result<&'static Version, Problem> {
    let actions = parse_actions(object)?;
    if actions.is_empty() {
        return Ok(version);
    }
    let cache_key = (std::ptr::from_ref(version).addr(), &actions);
    version_cache::get_or_create_version(&object.metadata.namespace, &cache_key, || {
        let rules = version.rules().clone().with_actions(&actions, version.api_version);
        Version { rules_override: Some(leak(rules)), ..version.clone() }
    })
}
