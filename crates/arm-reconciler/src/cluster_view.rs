//! The planner's and the executor's access to the live cluster, for one reconcile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use armature_api::names::ORPHAN_FINALIZER;
use armature_api::status::Applied;
use armature_api::text::split_api_version;
use armature_api::{ArmId, FingerprintKey, Object, OwnerReference, Problem, Reason, StatusUpdate};
use armature_arm_provider::{
    ABSENCE_DELAY, ClusterView, NamespaceSettings, NamespaceView, OpenedCredential, OwnerLookup,
    Wait, WaitCause,
};
use armature_catalog::Version;
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_plan::claim_index::{ClaimIndex, SiblingWrites};
use armature_plan::{SecretData, Secrets, list_secret_names};
use armature_runtime::{Error, ReconcileContext};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::cascade_marker::{delete_marker, is_marker_orphaned};
use crate::claims::{get_claims_topic, get_operations_topic};
use crate::credential_secret::build_finalizer_patch;
use crate::object_store::{Event, ObjectStore};
use crate::shared_state::SharedState;

pub struct LiveCluster<'a> {
    state: &'a SharedState,
    context: &'a mut ReconcileContext,
    /// Set if there is no claim or `metadata.generation` has changed, so that a new spec is never
    /// applied with a stale Namespace or credential.
    bypasses_cache: bool,
    /// The credential Secret that was opened, with the patch that adds its missing finalizer.
    pending_finalizer: Mutex<Option<(ObjectKey, Value)>>,
    /// Set once this reconcile has found that the object was deleted with `--cascade=orphan`.
    has_orphaned_marker: AtomicBool,
}

/// The parts of a credential Secret that stay in memory.
struct CredentialSecret {
    data: SecretData,
    finalizer_patch: Option<Value>,
}

impl<'a> LiveCluster<'a> {
    pub fn new(
        state: &'a SharedState,
        context: &'a mut ReconcileContext,
        applied: &Applied,
    ) -> Self {
        let bypasses_cache =
            applied.claim.is_none() || applied.generation != context.object().metadata.generation;
        Self {
            state,
            context,
            bypasses_cache,
            pending_finalizer: Mutex::default(),
            has_orphaned_marker: AtomicBool::new(false),
        }
    }

    /// Reads and watches `key`. Unless the cache is bypassed, objects share one `project`ed read.
    async fn read_projected<T: DeserializeOwned, V: Send + Sync + 'static>(
        &self,
        key: &ObjectKey,
        project: impl Fn(T) -> V,
    ) -> Result<Arc<Option<V>>, Error> {
        if self.bypasses_cache {
            Ok(Arc::new(self.context.read_object(key).await?.map(project)))
        } else {
            self.context.read_cached(key, project).await
        }
    }

    /// Whether this process has seen the `orphan` finalizer on the object.
    fn is_known_orphaning(&self) -> bool {
        self.object().has_finalizer(ORPHAN_FINALIZER)
            || self.query_claims(|claims| {
                claims.get_entry(self.object_key()).is_some_and(|entry| entry.is_orphaning)
            })
    }

    fn get_secret_key(&self, name: &str) -> ObjectKey {
        ApiKind::secrets().key(self.context.key().namespace(), name)
    }
}

fn decode_secret_data(secret: &mut Secret) -> SecretData {
    secret.data.take().into_iter().flatten().map(|(key, value)| (key, value.0)).collect()
}

impl NamespaceView for LiveCluster<'_> {
    type Error = Error;

    fn object(&self) -> &Object {
        self.context.object()
    }

    async fn get_namespace_settings(&self, name: &str) -> Result<NamespaceSettings, Error> {
        let default_policy = self.state.settings.default_reconcile_policy;
        let parse =
            |namespace: Object| NamespaceSettings::from_namespace(&namespace, default_policy);
        let settings = self.read_projected(&ApiKind::namespaces().key("", name), parse).await?;
        Ok(Option::clone(&settings).unwrap_or_else(|| parse(Object::default())))
    }

    async fn find_unmatched_credential_selector(&self) -> Result<Option<String>, Error> {
        let selector = self.state.settings.global_credential_namespaces.as_deref();
        self.context.find_unmatched_selector(selector).await
    }
}

impl ClusterView for LiveCluster<'_> {
    type Kind = ApiKind;

    fn object_key(&self) -> &ObjectKey {
        self.context.key()
    }

    fn fingerprint_key(&self) -> &FingerprintKey {
        &self.state.fingerprint_key
    }

    fn query_claims<T>(&self, query: impl FnOnce(&ClaimIndex<ApiKind>) -> T) -> T {
        query(self.state.claims.lock().index())
    }

    async fn open_credential(&self, secret_name: &str) -> Result<OpenedCredential, Error> {
        let key = self.get_secret_key(secret_name);
        let project = |mut secret: Secret| CredentialSecret {
            data: decode_secret_data(&mut secret),
            finalizer_patch: build_finalizer_patch(secret.metadata),
        };
        let secret = self.read_projected(&key, project).await?;
        let mut client = match secret.as_ref() {
            None => self.state.clients.get_global_client(),
            Some(secret) => {
                let client = self
                    .state
                    .clients
                    .get_secret_client(&secret.data)
                    .map_err(|problem| Problem { message: format!("{key}: {problem}"), ..problem });
                let patch = secret.finalizer_patch.clone().filter(|_| client.is_ok());
                *self.pending_finalizer.lock() = patch.map(|patch| (key, patch));
                client
            }
        };
        if self.is_resync() {
            client = client.map(|client| client.with_low_priority());
        }
        Ok(OpenedCredential { has_secret: secret.is_some(), client })
    }

    async fn read_input_secrets(&self, version: &Version) -> Result<Secrets, Error> {
        let client = self.context.client();
        let mut secrets = Secrets::new();
        for name in list_secret_names(version, &self.object().spec) {
            if let Some(mut secret) = client.get::<Secret>(&self.get_secret_key(name)).await? {
                secrets.insert(name.to_owned(), decode_secret_data(&mut secret));
            }
        }
        Ok(secrets)
    }

    async fn find_owner(&self, reference: &OwnerReference) -> Result<OwnerLookup, Error> {
        let (group, _) = split_api_version(&reference.api_version);
        let Some(kind) = self.context.manager().find_installed_kind(group, &reference.kind) else {
            return Ok(OwnerLookup::UnknownKind);
        };
        let owner =
            self.read_object(&kind.key(self.object_key().namespace(), &reference.name)).await?;
        Ok(OwnerLookup::from_object(owner.as_ref()))
    }

    async fn is_terminating(&self, key: &ObjectKey) -> Result<bool, Error> {
        Ok(self.read_object(key).await?.is_some_and(|object| object.is_deleting()))
    }

    async fn is_orphaning(&self) -> Result<bool, Error> {
        let (key, uid) = (self.object_key(), &self.object().metadata.uid);
        let is_orphaning = self.is_known_orphaning()
            || is_marker_orphaned(self.context.client(), key, uid).await?;
        self.has_orphaned_marker.store(is_orphaning, Ordering::Relaxed);
        Ok(is_orphaning)
    }

    fn is_ancestor_deleted(&self, id: &ArmId) -> bool {
        self.state.claims.lock().is_ancestor_deleted(id)
    }

    fn get_absence_delay(&self) -> SignedDuration {
        ABSENCE_DELAY
    }

    async fn is_crd_terminating(&self) -> Result<bool, Error> {
        self.context.is_crd_terminating().await
    }

    fn has_listed_all_kinds(&self) -> bool {
        self.context.manager().has_listed_all_kinds()
    }

    fn watch_claims(&self, id: &ArmId) {
        self.context.subscribe(get_claims_topic(id));
    }

    fn check_conflicting_operations(&self, id: &ArmId) -> Option<Wait> {
        if !self.context.manager().has_listed(self.object_key().kind()) {
            let message = "Waiting for the first list of this kind";
            return Some(Wait::new(WaitCause::KindListing, Reason::Reconciling, message));
        }
        let siblings =
            if self.failure_count() > 0 { SiblingWrites::Serial } else { SiblingWrites::Parallel };
        let busy_id = self.query_claims(|claims| {
            claims.find_conflicting_operation(id, siblings).map(|entry| entry.id.clone())
        })?;
        self.watch_operations(&busy_id);
        let message = format!(
            "Waiting for an ARM operation on a parent, child or sibling of {id} to complete"
        );
        Some(Wait::new(WaitCause::ConflictingOperation, Reason::WaitingForOperation, message))
    }
}

impl ObjectStore for LiveCluster<'_> {
    fn failure_count(&self) -> u32 {
        self.context.failure_count()
    }

    fn is_resync(&self) -> bool {
        self.context.is_low_priority()
    }

    fn owns_shard(&self) -> bool {
        self.context.owns_shard()
    }

    fn watch_operations(&self, id: &ArmId) {
        self.context.subscribe(get_operations_topic(id));
    }

    async fn confirm_current(&self) -> Result<(), Error> {
        self.context.check_object_is_current().await
    }

    async fn patch_object(&mut self, patch: Value) -> Result<(), Error> {
        self.context.patch_object(patch).await
    }

    async fn write_status(&mut self, update: &StatusUpdate) -> Result<(), Error> {
        self.context.write_status(update, armature_catalog::get_required_stages).await.map(drop)
    }

    async fn protect_credential_secret(&self) -> Result<(), Error> {
        let Some((key, patch)) = self.pending_finalizer.lock().take() else { return Ok(()) };
        match self.patch_other_object(&key, &patch).await {
            // This reconcile watches the Secret, so the change that caused the conflict queues another.
            Err(Error::Conflict) => Ok(()),
            result => result,
        }
    }

    async fn read_object(&self, key: &ObjectKey) -> Result<Option<Object>, Error> {
        Ok(self.context.client().get(key).await?)
    }

    async fn patch_other_object(&self, key: &ObjectKey, patch: &Value) -> Result<(), Error> {
        self.context.client().merge_patch::<IgnoredAny>(key, patch).await?;
        Ok(())
    }

    async fn delete_other_object(&self, key: &ObjectKey, uid: &str) -> Result<(), Error> {
        self.context.check_shard()?;
        Ok(self.context.client().delete_by_uid(key, uid).await?)
    }

    async fn ensure_cascade_marker(&self, parent: &ObjectKey, uid: &str) {
        self.state.cascade_markers.ensure_marker(self.context.client(), parent, uid).await;
    }

    async fn delete_orphaned_marker(&self) -> Result<(), Error> {
        if self.has_orphaned_marker.load(Ordering::Relaxed) || self.is_known_orphaning() {
            delete_marker(self.context.client(), self.object_key(), &self.object().metadata.uid)
                .await?;
        }
        Ok(())
    }

    async fn publish_event(&self, event: &Event) {
        self.context.publish_event(event.event_type, &event.reason, &event.message).await;
    }
}
