//! The migration's writes, ordered so that a crash between any two loses nothing.
//!
//! 1. The backup is saved.
//! 2. Each CRD is opened: it prunes nothing, calls no webhook, and still serves every version.
//! 3. Each object is rewritten, and then every ownerReference to one.
//! 4. Only then does each CRD get a schema again, and lose the versions that nothing refers to.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use armature_api::FingerprintKey;
use armature_api::names::{ARM_RECONCILER, CREDENTIAL_IN_USE};
use armature_catalog::Kind;
use armature_k8s_client::{ApiKind, ClientError, ClientOptions, ObjectKey};
use armature_migration::crd::{self, MigrationPhase};
use armature_migration::json::{get_items, get_str};
use armature_migration::metadata::{OwnerVersions, remove_migration_managers};
use futures::{StreamExt, TryStreamExt, stream};

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::aso;
use super::inspect::Migration;
use super::installed_crd::{InstalledCrd, describe_object, get_name, get_namespace};
use super::report::Report;
use crate::terminal::create_progress_bar;

/// How many times a write is tried while another client keeps changing its object.
const MAX_WRITE_ATTEMPTS: usize = 8;

fn get_resource_version(object: &Value) -> &str {
    get_str(&object["metadata"]["resourceVersion"])
}

/// A 404 without an object name is about the URL: that API server does not serve the version yet.
fn is_object_not_found(error: &ClientError) -> bool {
    let details = error.status().and_then(|status| status.details.as_ref());
    error.is_not_found() && details.is_some_and(|details| !details.name.is_empty())
}

fn get_crd_key(installed: &InstalledCrd) -> ObjectKey {
    ApiKind::crds().key("", get_name(&installed.live))
}

fn get_webhook_key(configuration: &Value) -> ObjectKey {
    let kind = get_str(&configuration["kind"]);
    ApiKind::new("admissionregistration.k8s.io", "v1", kind, &(kind.to_lowercase() + "s"))
        .key("", get_name(configuration))
}

impl Migration<'_> {
    /// Carries the migration out, unless the report that it returns has blockers.
    pub async fn apply(&mut self) -> anyhow::Result<Report> {
        let report = self.check_all_objects().await?;
        if !report.blockers.is_empty() {
            return Ok(report);
        }
        self.kinds.retain(|installed| installed.kind.is_some());
        let phase =
            if self.options.undo { MigrationPhase::ToAso } else { MigrationPhase::ToArmature };
        let mut key = None;
        if self.options.undo {
            self.restore_webhooks().await?;
        } else if !self.kinds.is_empty() {
            self.save_backup().await?;
            key = Some(self.load_reconciler_key().await?);
        }
        self.open_crds(phase, |_| true).await?;
        let owners = self.collect_owner_versions();
        self.rewrite_objects(phase, &owners, key.as_ref()).await?;
        self.rewrite_config_objects(&owners).await?;
        if !self.options.undo {
            self.remove_webhooks().await?;
        }
        self.close_crds().await?;
        Ok(report)
    }

    /// Builds the report for every object, including those that only an open CRD can list.
    async fn check_all_objects(&mut self) -> anyhow::Result<Report> {
        let is_unread = |installed: &InstalledCrd| installed.objects.is_none();
        if self.build_report().blockers.is_empty() && self.kinds.iter().any(is_unread) {
            self.save_backup().await?;
            self.open_crds(MigrationPhase::Reading, is_unread).await?;
        }
        let report = self.build_report();
        for installed in &self.kinds {
            let stays_with_aso = installed.kind.is_none() || !report.blockers.is_empty();
            if stays_with_aso
                && MigrationPhase::from_crd(&installed.live) == Some(MigrationPhase::Reading)
            {
                self.edit_crd(installed, |live| crd::build_aso_crd(live, &installed.aso)).await?;
            }
        }
        Ok(report)
    }

    /// Saves unmigrated objects again. One that a migration has changed keeps its earlier copy.
    async fn save_backup(&mut self) -> anyhow::Result<()> {
        let services =
            self.kinds.iter().filter_map(|installed| crd::find_webhook_service(&installed.aso));
        let webhooks =
            aso::list_webhook_configurations(&self.client, &BTreeSet::from_iter(services)).await?;
        self.backup.webhooks.extend(webhooks);
        for installed in &self.kinds {
            self.backup.crds.insert(get_name(&installed.aso).to_owned(), installed.aso.clone());
            let is_untouched = matches!(
                MigrationPhase::from_crd(&installed.live),
                None | Some(MigrationPhase::Reading)
            );
            for object in installed.objects() {
                let uid = get_str(&object["metadata"]["uid"]);
                if is_untouched || !self.backup.objects.contains_key(uid) {
                    self.backup.objects.insert(uid.to_owned(), object.clone());
                }
            }
        }
        self.backup.save(self.options.backup)
    }

    async fn load_reconciler_key(&self) -> anyhow::Result<FingerprintKey> {
        let name = self.options.operator_namespace;
        let get_or_create = async {
            let namespace = ApiKind::namespaces().key("", name);
            if self.client.get::<IgnoredAny>(&namespace).await?.is_none() {
                let body = json!({"metadata": {"name": name}});
                self.client.create::<IgnoredAny>(namespace.kind(), "", &body).await?;
            }
            self.client
                .get_or_create_fingerprint_key(name, ARM_RECONCILER)
                .await
                .map(|(key, _)| key)
        };
        get_or_create.await.with_context(|| format!("cannot get the reconciler's key in {name}"))
    }

    /// Reads `key` and calls `write`, again after each conflict. Returns `None` if the object has
    /// been deleted.
    async fn write_with_retry<T>(
        &self,
        key: &ObjectKey,
        mut cached: Option<Value>,
        write: impl AsyncFn(&Value) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        for _ in 0..MAX_WRITE_ATTEMPTS {
            let live = match cached.take() {
                Some(cached) => Some(cached),
                None => self.client.get(key).await.with_context(|| format!("cannot read {key}"))?,
            };
            let Some(live) = live else { return Ok(None) };
            let error = match write(&live).await {
                Ok(written) => return Ok(Some(written)),
                Err(error) => error,
            };
            match error.downcast_ref() {
                Some(ClientError::Conflict) => {}
                Some(client_error) if is_object_not_found(client_error) => return Ok(None),
                Some(_) => return Err(error.context(format!("cannot write {key}"))),
                None => return Err(error),
            }
        }
        bail!("something keeps changing {key}; stop it")
    }

    async fn edit_crd(
        &self,
        installed: &InstalledCrd,
        edit: impl Fn(&Value) -> Value,
    ) -> anyhow::Result<Value> {
        let key = get_crd_key(installed);
        let write = async |live: &Value| Ok(self.client.replace(&key, &edit(live)).await?);
        self.write_with_retry(&key, None, write)
            .await?
            .with_context(|| format!("{key} has been deleted"))
    }

    /// Opens the chosen CRDs, and reads all objects again.
    async fn open_crds(
        &mut self,
        phase: MigrationPhase,
        is_selected: impl Fn(&InstalledCrd) -> bool,
    ) -> anyhow::Result<()> {
        let (progress_bar, mut kinds) =
            (create_progress_bar("Opening CRDs", self.kinds.len()), Vec::new());
        for mut installed in std::mem::take(&mut self.kinds) {
            if is_selected(&installed) && MigrationPhase::from_crd(&installed.live) != Some(phase) {
                let stored = match installed.kind.filter(|_| phase == MigrationPhase::ToArmature) {
                    Some(kind) => kind.storage_version().name,
                    None => crd::get_storage_version(&installed.aso),
                };
                let open = |live: &Value| crd::build_open_crd(live, &installed.aso, stored, phase);
                installed.live = self.edit_crd(&installed, open).await?;
            }
            kinds.push(installed);
            progress_bar.inc(1);
        }
        drop(progress_bar);
        self.kinds = kinds;
        self.read_objects().await
    }

    fn list_supported_kinds(&self) -> impl Iterator<Item = (&InstalledCrd, &'static Kind)> {
        self.kinds.iter().filter_map(|installed| Some((installed, installed.kind?)))
    }

    fn collect_owner_versions(&self) -> OwnerVersions {
        let mut owners = OwnerVersions::default();
        for (installed, kind) in self.list_supported_kinds() {
            let (storage_version_name, armature_entries) =
                (crd::get_storage_version(&installed.aso), kind.versions.iter());
            let (served, fallback) = if self.options.undo {
                (vec![storage_version_name.to_owned()], storage_version_name)
            } else {
                let names =
                    armature_entries.flat_map(|version| version.served_names()).map(str::to_owned);
                (names.collect(), crd::choose_common_version(&installed.aso, kind))
            };
            owners.add_kind(&installed.aso, served, fallback, installed.objects());
        }
        owners
    }

    async fn rewrite_objects(
        &self,
        phase: MigrationPhase,
        owners: &OwnerVersions,
        fingerprint_key: Option<&FingerprintKey>,
    ) -> anyhow::Result<()> {
        let objects = self.list_supported_kinds().flat_map(|(installed, kind)| {
            installed.objects().iter().map(move |object| (installed, kind, object))
        });
        let objects = Vec::from_iter(objects);
        let progress_bar = &create_progress_bar("Rewriting objects", objects.len());
        let rewrites = objects.into_iter().map(|(installed, kind, object)| async move {
            let key =
                installed.to_api_kind(phase.version()).key(get_namespace(object), get_name(object));
            let write = async |live: &Value| {
                let mut converted =
                    self.convert_object(installed, kind, live, fingerprint_key)?.object;
                if let Some(references) = owners.rewrite_owner_references(&live["metadata"]) {
                    json_patch::merge(
                        &mut converted,
                        &json!({"metadata": {"ownerReferences": references}}),
                    );
                }
                Ok(self.write_object(&key, live, converted).await?)
            };
            let result = self.write_with_retry(&key, Some(object.clone()), write).await;
            progress_bar.inc(1);
            result.map(drop).with_context(|| format!("cannot migrate {}", describe_object(object)))
        });
        stream::iter(rewrites)
            .buffer_unordered(ClientOptions::CLI.max_in_flight)
            .try_collect()
            .await
    }

    /// Writes status and spec. The part that the conversion was computed from is overwritten last.
    async fn write_object(
        &self,
        key: &ObjectKey,
        live: &Value,
        mut converted: Value,
    ) -> Result<(), ClientError> {
        let status = converted["status"].clone();
        let set_status = async |current: &Value| {
            if current["status"] == status {
                return Ok(current.clone());
            }
            self.client.set_status(key, get_resource_version(current), status.clone()).await
        };
        if !self.options.undo {
            let written = set_status(live).await?;
            let version = json!({"metadata": {"resourceVersion": get_resource_version(&written)}});
            json_patch::merge(&mut converted, &version);
        }
        // Even with nothing to change, this stores the object in the new version.
        let written = set_status(&self.client.replace(key, &converted).await?).await?;
        if let Some(cleaned) = remove_migration_managers(&written) {
            self.client.replace::<IgnoredAny>(key, &cleaned).await?;
        }
        Ok(())
    }

    /// Rewrites the ownerReferences of exports. With `--undo` it also removes the finalizer of
    /// credential Secrets, which nothing else would.
    async fn rewrite_config_objects(&self, owners: &OwnerVersions) -> anyhow::Result<()> {
        let build_patch = |metadata: &Value| {
            let mut patch = serde_json::Map::new();
            patch.extend(
                owners
                    .rewrite_owner_references(metadata)
                    .map(|references| ("ownerReferences".into(), references.into())),
            );
            let mut finalizers = get_items(&metadata["finalizers"]).to_vec();
            if self.options.undo && finalizers.contains(&CREDENTIAL_IN_USE.into()) {
                finalizers.retain(|name| name != CREDENTIAL_IN_USE);
                patch.insert("finalizers".into(), finalizers.into());
                patch.insert("labels".into(), json!({CREDENTIAL_IN_USE: null}));
            }
            patch.keys().next()?;
            patch.insert("resourceVersion".into(), metadata["resourceVersion"].clone());
            Some(json!({"metadata": patch}))
        };
        let progress_bar = create_progress_bar("Rewriting exports", self.namespaces.len());
        for namespace in self.namespaces.keys() {
            for kind in [ApiKind::config_maps(), ApiKind::secrets()] {
                let listed = self.client.list_metadata::<Value>(kind, namespace, "").await;
                let listed =
                    listed.with_context(|| format!("cannot list exports in {namespace}"))?;
                let writes = listed.into_iter().map(|metadata| async move {
                    let key = kind.key(namespace, get_str(&metadata["name"]));
                    let write = async |live: &Value| match build_patch(&live["metadata"]) {
                        Some(patch) => Ok(self.client.merge_patch(&key, &patch).await?),
                        None => Ok(IgnoredAny),
                    };
                    self.write_with_retry(&key, Some(json!({"metadata": metadata})), write)
                        .await
                        .map(drop)
                });
                stream::iter(writes)
                    .buffer_unordered(ClientOptions::CLI.max_in_flight)
                    .try_collect::<()>()
                    .await?;
            }
            progress_bar.inc(1);
        }
        Ok(())
    }

    /// While ASO is stopped its webhooks reject every apply, which has kept manifests unchanged
    /// until now.
    async fn remove_webhooks(&self) -> anyhow::Result<()> {
        for key in
            self.backup.webhooks.values().map(get_webhook_key).filter(|_| !self.kinds.is_empty())
        {
            let delete = async |live: &Value| {
                Ok(self.client.delete(&key, get_resource_version(live)).await?)
            };
            self.write_with_retry(&key, None, delete).await?;
        }
        Ok(())
    }

    async fn restore_webhooks(&self) -> anyhow::Result<()> {
        for saved in self.backup.webhooks.values().filter(|_| !self.kinds.is_empty()) {
            let (key, mut saved) = (get_webhook_key(saved), saved.clone());
            let server_fields =
                json!({"uid": null, "resourceVersion": null, "managedFields": null});
            json_patch::merge(&mut saved, &json!({"metadata": server_fields}));
            match self.client.create::<IgnoredAny>(key.kind(), "", &saved).await {
                Ok(_) | Err(ClientError::Conflict) => {}
                Err(error) => return Err(error).with_context(|| format!("cannot restore {key}")),
            }
        }
        Ok(())
    }

    async fn close_crds(&self) -> anyhow::Result<()> {
        let progress_bar = create_progress_bar("Closing CRDs", self.kinds.len());
        for (installed, kind) in self.list_supported_kinds() {
            let key = get_crd_key(installed);
            // A version cannot be removed while the CRD says that it may be stored.
            let reset_stored_versions = async |live: &Value| {
                let mut status = live["status"].clone();
                json_patch::merge(
                    &mut status,
                    &json!({"storedVersions": [crd::get_storage_version(live)]}),
                );
                Ok(self
                    .client
                    .set_status::<IgnoredAny>(&key, get_resource_version(live), status)
                    .await?)
            };
            self.write_with_retry(&key, None, reset_stored_versions).await?;
            let close = |live: &Value| {
                if self.options.undo {
                    crd::build_aso_crd(live, &installed.aso)
                } else {
                    crd::build_armature_crd(live, kind)
                }
            };
            self.edit_crd(installed, close).await?;
            progress_bar.inc(1);
        }
        Ok(())
    }
}
