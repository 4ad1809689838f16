//! Summarizes a desired body as digests, so that it can be stored without its values.
//!
//! The digests are stored in clusters. Any change to their inputs causes a write to every resource.

use std::collections::BTreeSet;

use armature_api::status::LastApplied;
use armature_api::{ArmId, Digest, Fingerprint, FingerprintKey, compute_digest, compute_hash};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Map, Value, json};

use super::body_path::BodyPath;
use super::field_schema::FieldSchema;
use super::rules::DiffRules;
use crate::manifest::BodySchema;

/// A set of paths, stored as four bytes of the hash of each.
#[derive(Debug, Default)]
pub(crate) struct DeclaredPaths(BTreeSet<[u8; 4]>);

impl DeclaredPaths {
    /// Decodes the paths that the last write declared. There are none without a `record`.
    pub fn from_record(record: Option<&LastApplied>) -> Self {
        let bytes = record
            .and_then(|record| BASE64_URL_SAFE_NO_PAD.decode(&record.declared_paths).ok())
            .unwrap_or_default();
        Self(bytes.as_chunks().0.iter().copied().collect())
    }

    pub(super) fn contains(&self, path: &BodyPath) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::hash_path(&path.to_path_string()))
    }

    fn insert(&mut self, path: &str) {
        self.0.insert(Self::hash_path(path));
    }

    fn to_base64(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0.iter().flatten().copied().collect::<Vec<_>>())
    }

    fn hash_path(path: &str) -> [u8; 4] {
        (compute_hash(&path.to_lowercase()) as u32).to_be_bytes()
    }
}

/// A desired body, split into its non-secret part, its secrets and its set of paths.
#[derive(Default)]
pub(crate) struct Declaration<'a> {
    /// The input of the body's digest: the body without secrets or ignored paths, and the unresolved paths.
    digest_input: Value,
    /// The path and value of each secret whose change requires a write, so not the ignored ones.
    secrets: Vec<(String, &'a Value)>,
    /// Whether the body has any secret, even an ignored one.
    pub has_secrets: bool,
    paths: DeclaredPaths,
}

impl<'a> Declaration<'a> {
    pub fn new(rules: DiffRules, desired: &'a Value) -> Self {
        let mut declaration = Self::default();
        let non_secret_body =
            declaration.add_value(rules, rules.root_schema(), &BodyPath::Root, desired, false);
        // Removing an unresolved reference from the spec is an edit, although the body is unchanged.
        let unresolved_paths: Vec<_> =
            rules.unresolved_paths.iter().map(ToString::to_string).collect();
        for path in &unresolved_paths {
            declaration.paths.insert(path);
        }
        Self { digest_input: json!([non_secret_body, unresolved_paths]), ..declaration }
    }

    /// Returns the record for a write of this body to `id`.
    pub fn to_record(&self, id: &ArmId, api_version: &str, key: &FingerprintKey) -> LastApplied {
        LastApplied {
            body_digest: Some(self.compute_body_digest(api_version)),
            secrets_fingerprint: self.compute_secrets_fingerprint(id, key),
            declared_paths: self.paths.to_base64(),
            ..LastApplied::default()
        }
    }

    pub fn compute_body_digest(&self, api_version: &str) -> Digest {
        compute_digest(&(api_version, &self.digest_input))
    }

    /// Returns `None` if the body has no secrets outside the ignored paths.
    pub fn compute_secrets_fingerprint(
        &self,
        id: &ArmId,
        key: &FingerprintKey,
    ) -> Option<Fingerprint> {
        (!self.secrets.is_empty())
            .then(|| key.compute_fingerprint(&(id.to_normalized_string(), &self.secrets)))
    }

    pub fn secret_paths(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(|(path, _)| path.as_str())
    }

    /// Records the paths and secrets in `value`, and returns it without secrets or ignored paths.
    fn add_value(
        &mut self,
        rules: DiffRules,
        schema: FieldSchema,
        path: &BodyPath,
        value: &'a Value,
        is_parent_ignored: bool,
    ) -> Option<Value> {
        if !schema.is_set(value) {
            return None;
        }
        let is_ignored = is_parent_ignored || rules.is_ignored(path);
        self.paths.insert(&path.to_path_string());
        let non_secret_value = match value {
            Value::Object(members) if *schema.value != BodySchema::Secret => {
                let add_member = |(key, member): (&String, &'a Value)| {
                    let (schema, path) = (schema.member(key)?, path.member(key));
                    Some((key.clone(), self.add_value(rules, schema, &path, member, is_ignored)?))
                };
                let members: Map<_, _> = members.iter().filter_map(add_member).collect();
                // A map that has only ignored keys is equivalent to an unset one.
                Some(members.into()).filter(|object| schema.is_set(object))?
            }
            _ if schema.is_secret() => {
                self.has_secrets = true;
                if !is_ignored {
                    self.secrets.push((path.to_path_string(), value));
                }
                return None;
            }
            Value::Array(elements) => (elements.iter().enumerate())
                .map(|(index, element)| {
                    let path = path.element(index, element);
                    self.add_value(rules, schema.element(), &path, element, is_ignored)
                })
                .collect(),
            scalar => scalar.clone(),
        };
        (!is_ignored).then_some(non_secret_value)
    }
}
