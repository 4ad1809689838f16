//! The planner's view of the snapshot, for one object.

use std::collections::BTreeSet;
use std::convert::Infallible;

use armature_api::status::Claim;
use armature_api::text::split_api_version;
use armature_api::{
    ArmId, ConfigKind, FingerprintKey, GroupKind, Object, ObjectKey, OwnerReference, Problem,
};
use armature_arm::Client;
use armature_arm_provider::{
    ClusterView, NamespaceSettings, NamespaceView, OpenedCredential, OwnerLookup, PlanError,
};
use armature_catalog::{InputKind, Version};
use armature_plan::Secrets;
use armature_plan::claim_index::ClaimIndex;
use armature_plan::manifest::translate_spec_path;
use armature_references::Dependencies;
use serde_json::Value;

use crate::azure::{AzureAccess, ObjectCredential, describe_failed_read};
use crate::placeholder;
use crate::snapshot::{ClusterSnapshot, ConfigObjectKey};

pub(crate) struct SnapshotView<'a> {
    pub snapshot: &'a ClusterSnapshot,
    key: &'a ObjectKey,
    object: &'a Object,
    pub credential: ObjectCredential,
    /// The resource's body, once it has been read.
    pub live: Option<&'a Value>,
}

impl<'a> SnapshotView<'a> {
    pub fn new(
        snapshot: &'a ClusterSnapshot,
        azure: &AzureAccess,
        key: &'a ObjectKey,
        object: &'a Object,
        claim: Option<&Claim>,
    ) -> Self {
        let credential = azure.open_credential(&snapshot.config, object, claim);
        Self { snapshot, key, object, credential, live: None }
    }

    /// Returns the likely keys of the Secret `name` where the spec uses it as a whole and it is
    /// unreadable: those that Azure returns at that path.
    fn guess_secret_map_keys(&self, version: &Version, name: &str) -> BTreeSet<&'a str> {
        let mut keys = BTreeSet::new();
        for input in version.list_inputs(&self.object.spec) {
            if input.kind != InputKind::SecretMap || input.value["name"] != name {
                continue;
            }
            let path = translate_spec_path(version, &input.path).ok();
            match path.zip(self.live).and_then(|(path, live)| path.find_value(live)?.as_object()) {
                Some(live_map) => keys.extend(live_map.keys().map(String::as_str)),
                None => keys.extend([placeholder::EACH_KEY]),
            }
        }
        keys
    }
}

impl NamespaceView for SnapshotView<'_> {
    type Error = Infallible;

    fn object(&self) -> &Object {
        self.object
    }

    async fn get_namespace_settings(&self, name: &str) -> Result<NamespaceSettings, Infallible> {
        Ok(self.snapshot.get_namespace_settings(name))
    }

    async fn find_unmatched_credential_selector(&self) -> Result<Option<String>, Infallible> {
        let namespace = self.snapshot.namespaces.get(self.key.namespace());
        let is_denied = !self.credential.substitutes_for_secret
            && namespace.is_some_and(|namespace| namespace.is_denied_global_credential);
        Ok(self
            .snapshot
            .operator
            .global_credential_selector
            .as_ref()
            .filter(|_| is_denied)
            .cloned())
    }
}

impl ClusterView for SnapshotView<'_> {
    type Kind = GroupKind;

    fn object_key(&self) -> &ObjectKey {
        self.key
    }

    fn fingerprint_key(&self) -> &FingerprintKey {
        &self.snapshot.operator.fingerprint_key
    }

    fn query_claims<T>(&self, query: impl FnOnce(&ClaimIndex<GroupKind>) -> T) -> T {
        query(&self.snapshot.claims)
    }

    async fn open_credential(&self, _secret_name: &str) -> Result<OpenedCredential, Infallible> {
        Ok(OpenedCredential {
            has_secret: self.credential.has_secret,
            client: self.credential.client.clone(),
        })
    }

    async fn read_input_secrets(&self, version: &Version) -> Result<Secrets, Infallible> {
        let dependencies = Dependencies::from_object(self.object);
        let mut secrets = Secrets::new();
        for (name, mut data_keys) in dependencies.list_config_inputs(ConfigKind::Secret) {
            data_keys.extend(self.guess_secret_map_keys(version, name));
            let key = ConfigObjectKey::new(ConfigKind::Secret, self.key.namespace(), name);
            if let Some(data) = self.snapshot.config.get_data(&key, &data_keys) {
                secrets.insert(name.to_owned(), data);
            }
        }
        Ok(secrets)
    }

    async fn find_owner(&self, reference: &OwnerReference) -> Result<OwnerLookup, Infallible> {
        let (group, _) = split_api_version(&reference.api_version);
        let kind = GroupKind::new(group, &reference.kind);
        if !self.snapshot.installed_kinds.contains(&kind) {
            return Ok(OwnerLookup::UnknownKind);
        }
        let index =
            self.snapshot.indices.get(&ObjectKey::new(kind, self.key.namespace(), &reference.name));
        let owner = index.and_then(|index| self.snapshot.objects[*index].current.as_ref());
        Ok(OwnerLookup::from_object(owner))
    }

    /// Applying manifests deletes no CRD.
    async fn is_crd_terminating(&self) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn generate_resource_name(&self) -> String {
        placeholder::GENERATED_UUID.to_owned()
    }

    fn check_scope(&self, client: &Client, id: &ArmId) -> Result<(), Problem> {
        if placeholder::has_placeholder(id) { Ok(()) } else { client.check_scope(id) }
    }
}

/// Returns the problem that blocks an object for which the planner has no plan.
pub(crate) fn describe_plan_error(error: PlanError<Infallible>) -> Problem {
    match error {
        PlanError::Invalid(problem) | PlanError::Credential(problem) => problem,
        PlanError::Read(call) | PlanError::Lookup(call) => describe_failed_read(&call),
    }
}
