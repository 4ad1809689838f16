//! The model's cluster, and the planner's view of it.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use armature_api::status::Applied;
use armature_api::text::split_api_version;
use armature_api::{ArmId, FingerprintKey, GroupKind, Object, ObjectKey, OwnerReference, Problem};
use armature_arm::{AzureSettings, Client, ClientFactory};
use armature_arm_provider::{
    ClusterView, NamespaceSettings, NamespaceView, OpenedCredential, OwnerLookup,
};
use armature_catalog::Version;
use armature_plan::Secrets;
use armature_plan::claim_entry::{ClaimEntry, UnlocatedEntry};
use armature_plan::claim_index::ClaimIndex;
use fastrand::Rng;

use super::azure::{Azure, SUBSCRIPTION};
use crate::kinds::get_catalog_version;
use crate::snapshot::ClusterSnapshot;

/// Runs a future that waits for no I/O.
pub fn run_future<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

/// The clients that the planner passes around. None of them sends a request.
pub struct Environment {
    pub clients: ClientFactory,
    pub client: Result<Client, Problem>,
}

impl Environment {
    pub fn new() -> Self {
        let set = |value: &str| Some(value.to_owned());
        let settings = AzureSettings {
            azure_subscription_id: set(SUBSCRIPTION),
            azure_tenant_id: set(SUBSCRIPTION),
            azure_client_id: set(SUBSCRIPTION),
            azure_client_secret: set("secret"),
            azure_authority_host: set("https://login.invalid"),
            azure_resource_manager_endpoint: set("https://management.invalid"),
            ..AzureSettings::default()
        };
        let clients = ClientFactory::new(&settings).unwrap();
        Self { client: clients.get_global_client(), clients }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Default,
    Manage,
    Detach,
    Observe,
    Paused,
}

/// Who deleted an object, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Background,
    Foreground,
    Orphan,
    Crd,
    GarbageCollector,
    /// The reconciler, after the deletion of the owner's resource.
    Owner,
}

#[derive(Clone)]
pub struct ModelObject {
    pub object: Object,
    /// The index of its resource in [`NODES`](super::azure::NODES), as of its first manifest.
    pub node: usize,
    pub policy: Policy,
    pub deletion_cause: Option<Cause>,
    /// Whether the current operation has applied, edited or deleted it.
    pub is_changed: bool,
}

pub struct Model<'a> {
    pub environment: &'a Environment,
    pub rng: Rng,
    pub objects: BTreeMap<ObjectKey, ModelObject>,
    /// Only its indexes of targets and claims are used.
    pub indexes: ClusterSnapshot,
    /// The objects without a finalizer that the current operation has deleted, which its plan still sees.
    pub removed_objects: Vec<(ObjectKey, ModelObject)>,
    pub terminating_namespaces: BTreeSet<String>,
    pub azure: Azure,
    /// The ids of the DELETE requests since the current operation.
    pub sent_deletions: Vec<ArmId>,
    pub log: Vec<String>,
    name_count: usize,
}

impl<'a> Model<'a> {
    pub fn new(environment: &'a Environment, seed: u64) -> Self {
        Self {
            environment,
            rng: Rng::with_seed(seed),
            objects: BTreeMap::new(),
            indexes: ClusterSnapshot::default(),
            removed_objects: Vec::new(),
            terminating_namespaces: BTreeSet::new(),
            azure: Azure::default(),
            sent_deletions: Vec::new(),
            log: Vec::new(),
            name_count: 0,
        }
    }

    /// Returns a name or a UID that has not been used.
    pub fn generate_name(&mut self) -> String {
        self.name_count += 1;
        format!("o{}", self.name_count)
    }

    pub fn get_applied(&self, key: &ObjectKey) -> Applied {
        self.indexes.load_applied(&self.objects[key].object)
    }

    pub fn get_claim(&self, key: &ObjectKey) -> Option<&ClaimEntry<GroupKind>> {
        self.indexes.claims.get_entry(key)
    }

    /// Changes the object `key`. As in the API server, a terminating object goes with its last finalizer.
    pub fn update_object(&mut self, key: &ObjectKey, change: impl FnOnce(&mut ModelObject)) {
        let Some(stored) = self.objects.get_mut(key) else { return };
        change(stored);
        if stored.object.is_deleting() && stored.object.metadata.finalizers.is_empty() {
            self.removed_objects.extend(self.objects.remove_entry(key));
        }
        let object = self.objects.get(key).map(|stored| &stored.object);
        let (entry, unlocated) = object.map_or((None, None), |object| {
            let (applied, version) =
                (self.indexes.load_applied(object), get_catalog_version(object).unwrap());
            (
                ClaimEntry::from_object(key, object, &applied, version),
                UnlocatedEntry::from_object(key, object, &applied, version),
            )
        });
        self.indexes.targets.set_object(key, object);
        self.indexes.claims.replace_entry(key, entry);
        self.indexes.claims.set_unlocated(key, unlocated);
    }

    pub fn delete_object(&mut self, key: &ObjectKey, cause: Cause) {
        if self.objects.get(key).is_some_and(|stored| stored.deletion_cause.is_none()) {
            self.log.push(format!("delete {key} ({cause:?})"));
            self.update_object(key, |stored| {
                stored.deletion_cause = Some(cause);
                stored.is_changed = true;
                stored.object.metadata.generation += 1;
                stored.object.metadata.deletion_timestamp = Some(jiff::Timestamp::now());
            });
        }
    }

    pub fn find_owner(&self, namespace: &str, reference: &OwnerReference) -> Option<&ModelObject> {
        let kind = GroupKind::new(split_api_version(&reference.api_version).0, &reference.kind);
        self.objects.get(&ObjectKey::new(kind, namespace, &reference.name))
    }
}

pub struct ModelView<'a> {
    pub model: &'a Model<'a>,
    pub key: &'a ObjectKey,
}

impl NamespaceView for ModelView<'_> {
    type Error = Infallible;

    fn object(&self) -> &Object {
        &self.model.objects[self.key].object
    }

    async fn get_namespace_settings(&self, name: &str) -> Result<NamespaceSettings, Infallible> {
        let is_terminating = self.model.terminating_namespaces.contains(name);
        Ok(NamespaceSettings { is_terminating, ..self.model.indexes.get_namespace_settings(name) })
    }

    async fn find_unmatched_credential_selector(&self) -> Result<Option<String>, Infallible> {
        Ok(None)
    }
}

impl ClusterView for ModelView<'_> {
    type Kind = GroupKind;

    fn object_key(&self) -> &ObjectKey {
        self.key
    }

    fn fingerprint_key(&self) -> &FingerprintKey {
        &self.model.indexes.operator.fingerprint_key
    }

    fn query_claims<T>(&self, query: impl FnOnce(&ClaimIndex<GroupKind>) -> T) -> T {
        query(&self.model.indexes.claims)
    }

    async fn open_credential(&self, _secret_name: &str) -> Result<OpenedCredential, Infallible> {
        Ok(OpenedCredential { has_secret: false, client: self.model.environment.client.clone() })
    }

    async fn read_input_secrets(&self, _version: &Version) -> Result<Secrets, Infallible> {
        Ok(Secrets::new())
    }

    async fn find_owner(&self, reference: &OwnerReference) -> Result<OwnerLookup, Infallible> {
        Ok(OwnerLookup::from_object(
            self.model.find_owner(self.key.namespace(), reference).map(|owner| &owner.object),
        ))
    }

    async fn is_crd_terminating(&self) -> Result<bool, Infallible> {
        Ok(self.model.objects[self.key].deletion_cause == Some(Cause::Crd))
    }

    async fn is_orphaning(&self) -> Result<bool, Infallible> {
        Ok(self.model.objects[self.key].deletion_cause == Some(Cause::Orphan))
    }
}
