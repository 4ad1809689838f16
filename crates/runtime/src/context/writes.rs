//! Writes to the reconciled object: its metadata, and the only status writer.

use armature_api::{Condition, ConditionType, Object, RequiredStages, Severity, StatusUpdate};
use armature_k8s_client::ClientError;
use jiff::Timestamp;
use serde_json::{Value, json};
use tracing::{debug, info};

use super::ReconcileContext;
use crate::error::Error;

/// Each conflict means that another writer has made progress, so there are few in a row.
const MAX_STATUS_ATTEMPTS: usize = 8;

impl ReconcileContext {
    /// Applies `update` to the status and recomputes `Ready`. Returns whether the status changed.
    ///
    /// `update` may record something that has happened in Azure, so after a conflict it is applied
    /// to the newer object. Its conditions and block keep the generation that they describe.
    pub async fn write_status(
        &mut self,
        update: &StatusUpdate,
        get_required_stages: impl Fn(&Object) -> RequiredStages,
    ) -> Result<bool, Error> {
        for _ in 0..MAX_STATUS_ATTEMPTS {
            let required_stages = get_required_stages(&self.object);
            let Some(status) = update.apply(&self.object, required_stages, Timestamp::now()) else {
                return Ok(false);
            };
            self.check_shard()?;
            let resource_version = &self.object.metadata.resource_version;
            match self.client().set_status(&self.key, resource_version, status).await {
                Ok(updated) => {
                    let previous_ready = self.object.condition(ConditionType::Ready);
                    self.set_current_object(updated);
                    self.report_ready_change(previous_ready);
                    return Ok(true);
                }
                Err(ClientError::Conflict) => self.refetch_object().await?,
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::Conflict)
    }

    /// Sends a JSON merge patch. Fails with [`Error::Conflict`] if the object has changed.
    pub async fn patch_object(&mut self, mut patch: Value) -> Result<(), Error> {
        self.check_shard()?;
        self.reconciled_hash.ok_or(Error::Conflict)?;
        json_patch::merge(
            &mut patch,
            &json!({"metadata": {"resourceVersion": self.object.metadata.resource_version}}),
        );
        let updated = self.client().merge_patch(&self.key, &patch).await?;
        self.set_current_object(updated);
        Ok(())
    }

    /// Returns the object's finalizers with `name` added or removed, for [`Self::patch_object`].
    pub fn build_finalizers(&self, name: &str, is_present: bool) -> Vec<String> {
        let others =
            self.object.metadata.finalizers.iter().filter(|finalizer| *finalizer != name).cloned();
        others.chain(is_present.then(|| name.to_owned())).collect()
    }

    /// Adds or removes the finalizer `name`. Sends no request if there is nothing to change.
    pub async fn set_finalizer(&mut self, name: &str, is_present: bool) -> Result<(), Error> {
        if self.object.has_finalizer(name) == is_present {
            return Ok(());
        }
        let finalizers = self.build_finalizers(name, is_present);
        self.patch_object(json!({"metadata": {"finalizers": finalizers}})).await
    }

    /// Continues with the result of this reconcile's own write.
    fn set_current_object(&mut self, mut updated: Object) {
        updated.strip_apply_metadata();
        let change_hash = self.manager.upsert_ahead_of_watch(&self.key, &updated);
        // If the cache already has a newer version, the change hash of `updated` is unknown. Keeping
        // the previous hash costs at most one unnecessary reconcile.
        self.reconciled_hash = self.reconciled_hash.map(|previous| change_hash.unwrap_or(previous));
        self.object = updated;
    }

    /// Reads the object again after a conflict, and records whether its relevant fields changed.
    async fn refetch_object(&mut self) -> Result<(), Error> {
        let current = self.manager.fetch_object(&self.key).await?;
        self.object = current
            .filter(|current| current.metadata.uid == self.object.metadata.uid)
            .ok_or(Error::Conflict)?;
        let change_hash = self.manager.upsert_ahead_of_watch(&self.key, &self.object);
        self.reconciled_hash = self.reconciled_hash.filter(|hash| Some(*hash) == change_hash);
        Ok(())
    }

    /// Logs `Ready` if it differs from `previous`, and records the time that it took to become true.
    fn report_ready_change(&self, previous: Option<Condition>) {
        let current = self.object.condition(ConditionType::Ready);
        let Some(ready) = current.filter(|ready| Some(ready) != previous.as_ref()) else { return };
        // Ignore the CRD's default condition, which describes no generation.
        let previous = previous.filter(|previous| previous.observed_generation >= Some(0));
        if ready.is_true() && !previous.as_ref().is_some_and(Condition::is_true) {
            let not_ready_since = match previous {
                Some(previous) => previous.last_transition_time,
                None => self.object.metadata.creation_timestamp,
            };
            let seconds = not_ready_since
                .zip(ready.last_transition_time)
                .map_or(0, |(start, end)| end.as_second() - start.as_second());
            let histogram = &self.manager.metrics().time_to_ready_seconds;
            histogram.with_label_values(&[&self.key.kind().kind]).observe(seconds.max(0) as f64);
        }
        let reason = ready.reason.as_str();
        match ready.severity {
            Some(Severity::Info) => debug!(reason, detail = ready.message, "not ready yet"),
            Some(_) => info!(reason, detail = ready.message, "not ready"),
            None => info!("ready"),
        }
    }
}
