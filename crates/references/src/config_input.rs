//! Inputs from ConfigMaps and Secrets, which are always in the object's own namespace.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{ConfigKind, GroupKind, ObjectKey, Problem, Reason};
use armature_catalog::{Input, InputKind};

use crate::blocker::Blocker;

/// The ConfigMaps and Secrets that the caller has read for one object. Missing ones have no entry.
#[derive(Clone, Debug, Default)]
pub struct ConfigInputs {
    /// The `data` of each ConfigMap, by name. Only the keys that the spec uses are needed.
    pub config_maps: BTreeMap<String, BTreeMap<String, String>>,
    /// The version and keys of each Secret, by name.
    pub secrets: BTreeMap<String, SecretKeys>,
    /// The kind and name of each object whose read was forbidden.
    pub forbidden: BTreeSet<(ConfigKind, String)>,
}

/// A Secret without its values, which this crate never receives.
#[derive(Clone, Debug, Default)]
pub struct SecretKeys {
    /// Published in status, so that a change to the Secret triggers the reconciler.
    pub resource_version: String,
    /// The keys of its `data`.
    pub keys: BTreeSet<String>,
}

/// Returns the node of the wait-for graph for one `key` of a ConfigMap or Secret. It links the
/// object that exports the key to the objects that read it.
pub fn build_config_entry_key(
    kind: ConfigKind,
    namespace: &str,
    name: &str,
    key: &str,
) -> ObjectKey {
    ObjectKey::new(GroupKind::new("", kind.as_str()), namespace, &format!("{name}[{key}]"))
}

/// One field of a spec that reads a ConfigMap or a Secret.
#[derive(Debug)]
pub(crate) struct ConfigInput<'a> {
    pub kind: ConfigKind,
    pub namespace: &'a str,
    pub name: &'a str,
    /// `None` if the field reads every key of a Secret.
    pub key: Option<&'a str>,
}

impl<'a> ConfigInput<'a> {
    pub fn parse(input: &Input<'a>, namespace: &'a str) -> Result<Self, String> {
        let kind = if input.kind == InputKind::FromConfig {
            ConfigKind::ConfigMap
        } else {
            ConfigKind::Secret
        };
        let get_required_field = |field: &str| {
            let text = input.value.get(field).and_then(|value| value.as_str());
            text.filter(|text| !text.is_empty())
                .ok_or_else(|| format!("set the {field} of the {}", kind.as_str()))
        };
        let name = get_required_field("name")?;
        if !is_object_name(name) {
            return Err(format!(
                "no {} can be named {name:?}: use lower-case letters, digits, '-' and '.'",
                kind.as_str()
            ));
        }
        let key =
            (input.kind != InputKind::SecretMap).then(|| get_required_field("key")).transpose()?;
        Ok(Self { kind, namespace, name, key })
    }

    pub fn get_config_map_value<'s>(&self, inputs: &'s ConfigInputs) -> Result<&'s str, Blocker> {
        let data =
            inputs.config_maps.get(self.name).ok_or_else(|| self.report_missing_object(inputs))?;
        let value = self.key.and_then(|key| data.get(key));
        value.map(String::as_str).ok_or_else(|| self.report_missing_key())
    }

    pub fn get_secret_version<'s>(&self, inputs: &'s ConfigInputs) -> Result<&'s str, Blocker> {
        let secret =
            inputs.secrets.get(self.name).ok_or_else(|| self.report_missing_object(inputs))?;
        if self.key.is_some_and(|key| !secret.keys.contains(key)) {
            return Err(self.report_missing_key());
        }
        Ok(&secret.resource_version)
    }

    fn report_missing_object(&self, inputs: &ConfigInputs) -> Blocker {
        let detail = if inputs.forbidden.contains(&(self.kind, self.name.to_owned())) {
            "cannot be read. Let reference-resolver's account get, list and watch it"
        } else {
            "does not exist. Create it, or correct the name"
        };
        self.build_blocker(detail)
    }

    fn report_missing_key(&self) -> Blocker {
        let key = self.key.unwrap_or_default();
        self.build_blocker(&format!("has no key {key:?} in its data. Add it, or correct the key"))
    }

    fn build_blocker(&self, detail: &str) -> Blocker {
        let Self { kind, namespace, name, key } = *self;
        let reason = match kind {
            ConfigKind::ConfigMap => Reason::ConfigMapNotFound,
            ConfigKind::Secret => Reason::SecretNotFound,
        };
        let message = format!("{} {namespace}/{name} {detail}", kind.as_str());
        let entry = key.map(|key| build_config_entry_key(kind, namespace, name, key));
        Blocker { problem: Problem::warning(reason, message), waiting_for: Vec::from_iter(entry) }
    }
}

/// Whether `name` is safe to use as a segment of a request URL.
fn is_object_name(name: &str) -> bool {
    let is_alphanumeric = |character: char| matches!(character, 'a'..='z' | '0'..='9');
    name.len() <= 253
        && name.starts_with(is_alphanumeric)
        && name
            .chars()
            .all(|character| is_alphanumeric(character) || matches!(character, '-' | '.'))
}
