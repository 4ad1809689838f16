//! What the [index](crate::claim_index::ClaimIndex) keeps of each object.

use std::sync::Arc;

use armature_api::names::annotation::MOVED_TO;
use armature_api::names::{ASO_FINALIZER, FINALIZER, ORPHAN_FINALIZER};
use armature_api::policy::{DeclaredPolicy, Permissions};
use armature_api::status::{Applied, CredentialSource, Instance, Origin, Resolved, Verb};
use armature_api::{ArmId, Object, ObjectKey};
use armature_catalog::Version;

use crate::instance::get_settled_instance;
use crate::manifest::get_declared_name;
use crate::ownership::ClaimSummary;

/// An object that has a claim. `K` is the kind type of its [`ObjectKey`].
#[derive(Clone, Debug)]
pub struct ClaimEntry<K> {
    /// The object.
    pub key: ObjectKey<K>,
    /// Its `metadata.uid`.
    pub uid: Box<str>,
    /// The claimed resource.
    pub id: ArmId,
    /// The version through which the resource is read.
    pub version: &'static Version,
    /// The credential that the claim was made with.
    pub credential: CredentialSource,
    /// The object's policy and origin, as they affect other objects.
    pub summary: ClaimSummary,
    /// The operation that the object is polling, if any.
    pub operation: Option<Verb>,
    /// The object that `spec.owner` names.
    pub owner: Option<OwnerLink>,
    /// A copy of [`Applied::instance`], if that identifies the resource.
    pub instance: Option<Box<Instance>>,
    /// A copy of [`Applied::creations`].
    pub creation_count: u32,
    /// The annotation `armature.dev/moved-to`.
    pub moved_to: Option<Box<str>>,
    /// A copy of [`Applied::moved_from`].
    pub moved_from: Option<Box<str>>,
    /// The whole block, which a successor takes over. It is kept only while the object is terminating.
    pub final_block: Option<Arc<Applied>>,
    /// Whether the object is known to have been deleted with `--cascade=orphan`.
    pub is_orphaning: bool,
}

/// The owner that the resolver last found for an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnerLink {
    /// The owner's `metadata.uid`.
    pub uid: Box<str>,
    /// Whether that object has been removed.
    pub is_missing: bool,
}

impl OwnerLink {
    fn from_object(object: &Object) -> Option<Self> {
        let owner = &object.raw_block::<Resolved>()?["owner"];
        Some(Self { uid: owner["uid"].as_str()?.into(), is_missing: owner["lost"] == true })
    }
}

impl<K: Clone> ClaimEntry<K> {
    /// Returns `None` if `applied` has no claim, or if the resource has been deleted or released and
    /// only other finalizers keep the object.
    pub fn from_object(
        key: &ObjectKey<K>,
        object: &Object,
        applied: &Applied,
        version: &'static Version,
    ) -> Option<Self> {
        let claim = applied.claim.as_ref()?;
        if object.is_deleting()
            && !object.has_finalizer(FINALIZER)
            && !object.has_finalizer(ASO_FINALIZER)
        {
            return None;
        }
        // A paused object does not poll, so its stored operation may have ended long ago.
        let is_paused = applied.policy.is_some_and(Permissions::is_paused);
        let operation = applied.operation.as_ref().filter(|_| !is_paused);
        Some(Self {
            key: key.clone(),
            uid: object.metadata.uid.as_str().into(),
            id: claim.id.clone(),
            version,
            credential: claim.credential.clone(),
            summary: ClaimSummary::from_object(object, applied),
            operation: operation.map(|operation| operation.verb),
            owner: OwnerLink::from_object(object),
            instance: get_settled_instance(applied)
                .filter(|instance| instance.digest.is_some())
                .cloned()
                .map(Box::new),
            creation_count: applied.creations,
            moved_to: object
                .annotation(MOVED_TO)
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(Box::from),
            moved_from: applied.moved_from.as_deref().map(Box::from),
            final_block: object.is_deleting().then(|| Arc::new(applied.clone())),
            is_orphaning: object.is_deleting() && object.has_finalizer(ORPHAN_FINALIZER),
        })
    }

    /// Whether other objects would decide the same with `other` in place of this entry.
    pub fn has_same_effect(&self, other: &Self) -> bool {
        (&self.id, self.summary, &self.moved_to, &self.moved_from)
            == (&other.id, other.summary, &other.moved_to, &other.moved_from)
    }
}

/// An object that has yet to claim the id that its spec declares, as far as that id is known.
#[derive(Clone, Debug)]
pub struct UnlocatedEntry<K> {
    /// The object.
    pub key: ObjectKey<K>,
    /// Its `metadata.uid`.
    pub uid: Box<str>,
    /// Its own policy, or `None` if that is invalid.
    pub declared_policy: Option<DeclaredPolicy>,
    /// The object that `spec.owner` names, unless this one has a claim.
    pub owner: Option<OwnerLink>,
    arm_type: &'static str,
    /// `None` if the name is generated, looked up or invalid.
    name: Option<Box<str>>,
    parent_id: Option<ArmId>,
}

impl<K: Clone> UnlocatedEntry<K> {
    /// Returns `None` if `object` is terminating, or its claim is fixed or is for its current spec.
    pub fn from_object(
        key: &ObjectKey<K>,
        object: &Object,
        applied: &Applied,
        version: &'static Version,
    ) -> Option<Self> {
        let generation = object.metadata.generation;
        let is_located = applied.claim.as_ref().is_some_and(|claim| {
            claim.origin != Origin::Unmanaged || applied.generation == generation
        });
        if is_located || object.is_deleting() {
            return None;
        }
        let resolved =
            object.raw_block::<Resolved>().filter(|resolved| resolved["generation"] == generation);
        let parent_id =
            object.spec["owner"]["armId"].as_str().or_else(|| resolved?["owner"]["id"].as_str());
        Some(Self {
            key: key.clone(),
            uid: object.metadata.uid.as_str().into(),
            declared_policy: DeclaredPolicy::from_object(object).ok(),
            owner: OwnerLink::from_object(object).filter(|_| applied.claim.is_none()),
            arm_type: version.arm_type,
            name: get_declared_name(version, object).ok().flatten().map(Box::from),
            parent_id: parent_id.and_then(|id| id.parse().ok()),
        })
    }

    /// Whether the object's id will be `id`, or may be once its owner is known.
    pub fn may_declare(&self, id: &ArmId) -> bool {
        self.name.as_ref().is_some_and(|name| name.to_lowercase() == id.name().to_lowercase())
            && id.resource_type().eq_ignore_ascii_case(self.arm_type)
            && (self.parent_id.is_none() || self.parent_id == id.parent())
    }
}
