//! Parses one reference or owner in a spec.

use std::sync::Arc;

use armature_api::{Collection, Digest, FieldPath, Object, Segment, compute_digest};
use serde::Deserialize;
use serde_json::Value;

use crate::selector::LabelSelector;
use crate::{Selection, get_controller_uid};

#[derive(Debug)]
pub(crate) struct Reference {
    pub role: ReferenceRole,
    pub collection: Collection,
    pub target_spec: TargetSpec,
    /// `resolution: Optional`: a missing target does not block the object.
    pub is_optional: bool,
    /// `resolve: IfNotPresent`: the first value stays until the reference is edited.
    pub is_pinned: bool,
    /// Identifies the reference, independently of its list index and its policy.
    pub digest: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReferenceRole {
    Owner,
    Single,
    /// An element of a list, where a selector expands to all of its matches.
    ListElement,
}

/// How a reference identifies its targets within a collection.
#[derive(Debug)]
pub(crate) enum TargetSpec {
    Name(Arc<str>),
    Selector(Arc<Selection>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawReference<'a> {
    group: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    selector: Option<LabelSelector>,
    policy: ReferencePolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReferencePolicy {
    resolve: ResolvePolicy,
    resolution: ResolutionPolicy,
}

#[derive(Default, PartialEq, Deserialize)]
enum ResolvePolicy {
    #[default]
    Always,
    IfNotPresent,
}

#[derive(Default, PartialEq, Deserialize)]
enum ResolutionPolicy {
    #[default]
    Required,
    Optional,
}

impl Reference {
    /// `fixed_kind` is the group and kind of an owner that the object's own kind determines.
    pub fn parse(
        object: &Object,
        path: &FieldPath,
        value: &Value,
        role: ReferenceRole,
        fixed_kind: Option<(&str, &str)>,
    ) -> Result<Self, String> {
        let raw = RawReference::deserialize(value).map_err(|error| error.to_string())?;
        let (group, kind) = fixed_kind.unwrap_or((raw.group, raw.kind));
        if group.is_empty() || kind.is_empty() {
            return Err("set the group and the kind of the target, or set armId alone".to_owned());
        }
        let namespace = match raw.namespace {
            "" => &object.metadata.namespace,
            namespace => namespace,
        };
        let collection = Collection::new(group, kind, namespace);
        let target_spec = match (raw.name, raw.selector) {
            ("", None) => return Err("set one of name, selector and armId".to_owned()),
            (name, None) => TargetSpec::Name(name.into()),
            ("", Some(selector)) => TargetSpec::Selector(
                Selection::new(collection.clone(), selector, get_controller_uid(object))?.into(),
            ),
            (_, Some(_)) => return Err("set name or selector, not both".to_owned()),
        };
        Ok(Self {
            digest: compute_reference_digest(path, &collection, &target_spec),
            role,
            collection,
            target_spec,
            is_optional: raw.policy.resolution == ResolutionPolicy::Optional,
            is_pinned: raw.policy.resolve == ResolvePolicy::IfNotPresent,
        })
    }

    pub fn is_list_selector(&self) -> bool {
        self.role == ReferenceRole::ListElement
            && matches!(self.target_spec, TargetSpec::Selector(_))
    }
}

/// The digest is stored in status, so the serialized form of every input must stay the same.
fn compute_reference_digest(
    path: &FieldPath,
    collection: &Collection,
    target_spec: &TargetSpec,
) -> Digest {
    let keys = Vec::from_iter(path.0.iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key),
        Segment::Index(_) | Segment::Wildcard => None,
    }));
    match target_spec {
        TargetSpec::Name(name) => compute_digest(&(keys, collection, name)),
        TargetSpec::Selector(selection) => {
            let matches_controller = selection.controller_uid.is_some();
            compute_digest(&(keys, collection, &selection.requirements, matches_controller))
        }
    }
}
