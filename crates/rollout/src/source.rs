//! ConfigMaps and Secrets, reduced to what a rollout depends on.

use std::collections::BTreeMap;
use std::fmt;

use armature_api::names::EXPORT_LABEL;
use armature_api::{ConfigKind, FingerprintKey, Metadata, compute_digest};
use serde::{Deserialize, Serialize};

const IGNORE: &str = "reloader.stakater.com/ignore";
const MATCH: &str = "reloader.stakater.com/match";
/// The annotations and labels of controllers that renew a Secret without an owner reference.
const RENEWING_CONTROLLERS: [(&str, &str); 3] = [
    ("cert-manager.io/certificate-name", "cert-manager"),
    ("reconcile.external-secrets.io/data-hash", "External Secrets"),
    ("secrets-store.csi.k8s.io/managed", "the Secrets Store CSI driver"),
];
const MAX_ANNOTATION_NAME: usize = 63;

/// A ConfigMap or Secret in a workload's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct SourceId {
    /// ConfigMap or Secret.
    pub kind: ConfigKind,
    /// The object's name.
    pub name: String,
}

impl SourceId {
    /// `None` if no object can have that name. Kubernetes does not check the names in volumes.
    pub fn new(kind: ConfigKind, name: &str) -> Option<Self> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        (name.len() <= 253 && name.split('.').all(is_label))
            .then(|| Self { kind, name: name.to_owned() })
    }

    /// The pod template annotation that holds this source's version.
    pub fn format_stamp_key(&self) -> String {
        let key = match self.kind {
            ConfigKind::ConfigMap => format!("ccm-{}", self.name),
            ConfigKind::Secret => format!("cs-{}", self.name),
        };
        if key.len() <= MAX_ANNOTATION_NAME {
            return key;
        }
        // Object names have no underscore, so this cannot equal an unshortened key.
        let suffix = format!("_{}", compute_digest(&self.name));
        key.chars().take(MAX_ANNOTATION_NAME - suffix.len()).chain(suffix.chars()).collect()
    }

    /// The version of `data`. A Secret's is keyed, and differs between Secrets with equal data.
    pub fn compute_version(
        &self,
        namespace: &str,
        data: &impl Serialize,
        key: &FingerprintKey,
    ) -> String {
        match self.kind {
            ConfigKind::ConfigMap => compute_digest(data).into(),
            ConfigKind::Secret => key.compute_fingerprint(&(namespace, &self.name, data)).into(),
        }
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.kind.as_str(), self.name)
    }
}

impl From<SourceId> for String {
    fn from(id: SourceId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for SourceId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse_as = |kind: ConfigKind| {
            Self::new(kind, text.strip_prefix(kind.as_str())?.strip_prefix('/')?)
        };
        ConfigKind::ALL.into_iter().find_map(parse_as).ok_or(text)
    }
}

/// Whether `stamp` has the form of [`SourceId::compute_version`]. Configurator's stamps do not.
pub(crate) fn is_version(stamp: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match stamp.split_once(':') {
        Some((key, _)) => key.len() == 6 && is_hex(key),
        None => stamp.len() == 16 && is_hex(stamp),
    }
}

/// The sources that one workload follows.
pub type Sources = BTreeMap<SourceId, Source>;

/// What is kept of a source. It holds none of the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// The version of the current data.
    pub version: String,
    /// The versions that revisions made under a lost key have under the present one.
    pub rekeyed_versions: BTreeMap<String, String>,
    pub(crate) is_ignored: bool,
    pub(crate) matches_search: bool,
    pub(crate) is_export: bool,
    pub(crate) is_immutable: bool,
    pub(crate) controller: Option<String>,
    pub(crate) configurator_version: Option<String>,
}

impl Source {
    /// Reads the annotations, labels and owners that affect a rollout or an undo.
    pub fn new(metadata: &Metadata, version: String, is_immutable: bool) -> Self {
        let is_set =
            |map: &BTreeMap<String, String>, key| map.get(key).is_some_and(|value| value == "true");
        let controller =
            metadata.owner_references.iter().find(|owner| owner.controller == Some(true));
        let renewer = RENEWING_CONTROLLERS.iter().find(|(key, _)| {
            metadata.annotations.contains_key(*key) || metadata.labels.contains_key(*key)
        });
        Self {
            version,
            rekeyed_versions: BTreeMap::new(),
            is_ignored: is_set(&metadata.annotations, IGNORE),
            matches_search: is_set(&metadata.annotations, MATCH),
            is_export: is_set(&metadata.labels, EXPORT_LABEL),
            is_immutable,
            controller: controller
                .map(|owner| format!("{} {}", owner.kind, owner.name))
                .or(renewer.map(|(_, name)| (*name).to_owned())),
            configurator_version: ["currentCustomConfigMapVersion", "currentCustomSecretVersion"]
                .iter()
                .find_map(|key| metadata.annotations.get(*key).cloned()),
        }
    }

    /// Whether `version` is that of the current data. `None` if both its key and its revision are
    /// lost.
    pub(crate) fn is_current_version(&self, version: &str) -> Option<bool> {
        fn get_key_name(version: &str) -> Option<&str> {
            version.split_once(':').map(|(key, _)| key)
        }
        let version = self.rekeyed_versions.get(version).map_or(version, String::as_str);
        (get_key_name(version) == get_key_name(&self.version)).then(|| version == self.version)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_secrets_version_is_keyed_and_depends_on_its_name() {
        let (key, other_key) = (FingerprintKey::new(&[1; 64]), FingerprintKey::new(&[2; 64]));
        let version =
            |kind, name, key| SourceId::new(kind, name).unwrap().compute_version("ns", &"x", key);
        let secret = version(ConfigKind::Secret, "a", &key);
        assert!(key.is_signer_of(&secret) && is_version(&secret));
        assert_ne!(secret[7..], version(ConfigKind::Secret, "a", &other_key)[7..]);
        assert_ne!(secret, version(ConfigKind::Secret, "b", &key));
        let config_map = version(ConfigKind::ConfigMap, "a", &key);
        assert_eq!(config_map, version(ConfigKind::ConfigMap, "a", &other_key));
        assert!(is_version(&config_map) && !is_version("ab123"));
    }

    #[test]
    fn an_invalid_object_name_is_rejected() {
        for name in ["", "../x", "a/b", "a?b", "A", "a..b", "-a", &"a".repeat(254)] {
            assert_eq!(SourceId::new(ConfigKind::Secret, name), None, "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_name_has_a_valid_and_unique_stamp_key(prefix in r"(a[.-]?){20,120}") {
            let [first, second] = ["x", "y"].map(|suffix| {
                SourceId::new(ConfigKind::ConfigMap, &format!("{prefix}{suffix}")).unwrap().format_stamp_key()
            });
            prop_assert!(first.len() <= 63 && first.ends_with(|character: char| character.is_ascii_alphanumeric()));
            prop_assert_ne!(first, second);
        }
    }
}
