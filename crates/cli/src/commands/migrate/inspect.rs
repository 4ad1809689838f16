//! Reads the cluster, converts each object in memory, and reports the result. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use armature_api::names::annotation::{ALLOWED_IDENTITIES, CREDENTIAL_FROM, RECONCILE_POLICY};
use armature_api::names::{ARM_RECONCILER, OUTPUT_EXPORTER, REFERENCE_RESOLVER, crd_label};
use armature_api::policy::ReconcilePolicy;
use armature_api::status::CredentialSource;
use armature_api::text::format_truncated_list;
use armature_api::{FingerprintKey, Metadata};
use armature_catalog::{Kind, unsupported};
use armature_k8s_client::{ApiKind, KubeClient};
use armature_migration::crd::{self, MigrationPhase};
use armature_migration::json::get_str;
use armature_migration::{ConversionContext, Converted, OPERATOR_NAMESPACE};
use serde_json::Value;

use super::aso::AsoDeployments;
use super::backup::Backup;
use super::identities;
use super::installed_crd::{InstalledCrd, describe_object, get_name, get_namespace};
use super::report::{ObjectRow, Report};
use crate::leases::ActiveLeases;
use crate::terminal::create_progress_bar;

pub struct Options<'a> {
    pub undo: bool,
    pub backup: &'a Path,
    pub operator_namespace: &'a str,
    pub default_policy: Option<ReconcilePolicy>,
}

pub struct Migration<'a> {
    pub(super) options: Options<'a>,
    pub(super) client: KubeClient,
    pub(super) backup: Backup,
    pub(super) kinds: Vec<InstalledCrd>,
    pub(super) namespaces: BTreeMap<String, Namespace>,
    /// A blocker for each indication that an operator is running.
    running_operators: Vec<String>,
}

#[derive(Default)]
pub(super) struct Namespace {
    policy: Option<String>,
    secrets: BTreeSet<String>,
    allowed_identities: String,
    /// The credential Secrets that objects use, each with a note for the user if it needs one.
    credentials: BTreeMap<String, Option<String>>,
}

impl<'a> Migration<'a> {
    /// Reads the cluster, and changes nothing.
    pub async fn inspect(client: KubeClient, options: Options<'a>) -> anyhow::Result<Self> {
        let path = options.backup.display();
        let backup = match Backup::read(options.backup)? {
            None if options.undo => bail!("there is no {path}; name the backup with --backup"),
            backup => backup.unwrap_or_default(),
        };

        let (kinds, namespaces, running_operators) = Default::default();
        let mut migration = Self { options, client, backup, kinds, namespaces, running_operators };
        migration.find_kinds().await?;
        migration.find_operators().await?;
        migration.read_objects().await?;
        Ok(migration)
    }

    async fn find_kinds(&mut self) -> anyhow::Result<()> {
        let path = self.options.backup.display();
        let list_crds = async |selector| {
            self.client
                .list::<Value>(ApiKind::crds(), "", selector)
                .await
                .context("cannot list customresourcedefinitions")
        };
        let mut crds = list_crds(crd::ASO_LABEL).await?;
        if self.options.undo {
            crds.retain(|crd| MigrationPhase::from_crd(crd).is_some());
        }
        if !self.backup.crds.is_empty() {
            let armature_entries = list_crds(crd_label::KIND).await?;
            crds.extend(
                armature_entries
                    .into_iter()
                    .filter(|crd| self.backup.crds.contains_key(get_name(crd))),
            );
        }
        for live in crds {
            let (name, saved) = (get_name(&live), self.backup.crds.get(get_name(&live)));
            if saved.is_some_and(|saved| saved["metadata"]["uid"] != live["metadata"]["uid"]) {
                bail!(
                    "{path} is of another cluster, whose {name} is not this one; name another file"
                );
            }
            let is_armature_crd = live["metadata"]["labels"][crd_label::KIND].is_string();
            let aso = match (is_armature_crd, MigrationPhase::from_crd(&live)) {
                (true, _) if !self.options.undo => continue,
                (false, None) => live.clone(),
                _ => saved.cloned().with_context(|| {
                    format!("{name} is part of the way through a migration, and {path} is not its backup; name that with --backup")
                })?,
            };
            let (group, kind) =
                (get_str(&aso["spec"]["group"]), get_str(&aso["spec"]["names"]["kind"]));
            let kind = armature_catalog::find_kind(group, kind);
            self.kinds.push(InstalledCrd { live, aso, kind, objects: None });
        }
        Ok(())
    }

    async fn find_operators(&mut self) -> anyhow::Result<()> {
        let (aso, leases) =
            (AsoDeployments::find(&self.client).await?, ActiveLeases::read(&self.client).await?);
        self.running_operators = aso.list_running_blockers(&self.client, &leases).await?;
        self.backup.default_policies.extend(aso.read_default_policies(&self.client).await?);
        if self.options.undo {
            for component in [REFERENCE_RESOLVER, ARM_RECONCILER, OUTPUT_EXPORTER] {
                self.running_operators.extend(leases.list_component_namespaces(component).iter().map(|namespace| {
                    format!("{component} is running in {namespace}; scale it to 0, or uninstall Armature")
                }));
            }
        }
        Ok(())
    }

    pub(super) async fn read_objects(&mut self) -> anyhow::Result<()> {
        let progress_bar = create_progress_bar("Reading", self.kinds.len());
        for installed in &mut self.kinds {
            installed.read_objects(&self.client).await?;
            progress_bar.inc(1);
        }
        for name in self.kinds.iter().flat_map(InstalledCrd::objects).map(get_namespace) {
            if !self.namespaces.contains_key(name) {
                let namespace_object =
                    self.client.get::<Value>(&ApiKind::namespaces().key("", name)).await;
                let namespace_object = namespace_object
                    .with_context(|| format!("cannot read Namespace {name}"))?
                    .unwrap_or_default();
                let annotations = &namespace_object["metadata"]["annotations"];
                let policy = annotations[RECONCILE_POLICY].as_str();
                let secrets = self.client.list_metadata::<Metadata>(ApiKind::secrets(), name, "");
                let secrets =
                    secrets.await.with_context(|| format!("cannot list {name}'s Secrets"))?;
                let namespace = Namespace {
                    policy: policy.filter(|policy| !policy.is_empty()).map(str::to_owned),
                    secrets: secrets.into_iter().map(|secret| secret.name).collect(),
                    allowed_identities: get_str(&annotations[ALLOWED_IDENTITIES]).to_owned(),
                    credentials: BTreeMap::new(),
                };
                self.namespaces.insert(name.to_owned(), namespace);
            }
        }
        if self.options.undo { Ok(()) } else { self.read_credentials().await }
    }

    async fn read_credentials(&mut self) -> anyhow::Result<()> {
        for object in self.kinds.iter().flat_map(InstalledCrd::objects) {
            let name = object["metadata"]["annotations"][CREDENTIAL_FROM].as_str();
            let name = name.unwrap_or(CredentialSource::NAMESPACE_SECRET);
            if let Some(namespace_entry) = self.namespaces.get_mut(get_namespace(object))
                && namespace_entry.secrets.contains(name)
                && !namespace_entry.credentials.contains_key(name)
            {
                let key = ApiKind::secrets().key(get_namespace(object), name);
                let secret = self
                    .client
                    .get::<Value>(&key)
                    .await
                    .with_context(|| format!("cannot read {key}"))?;
                let note = secret.and_then(|secret| {
                    identities::check_identity_is_listed(
                        &secret,
                        &namespace_entry.allowed_identities,
                    )
                });
                namespace_entry.credentials.insert(name.to_owned(), note);
            }
        }
        Ok(())
    }

    /// Returns the default policy of the ASO installation that manages `object`.
    fn get_default_policy(
        &self,
        installed: &InstalledCrd,
        object: &Value,
    ) -> anyhow::Result<ReconcilePolicy> {
        if let Some(policy) = self.options.default_policy {
            return Ok(policy);
        }
        let aso_namespace =
            crd::find_webhook_service(&installed.aso).map(|(namespace, _)| namespace);
        let aso_namespace =
            object["metadata"]["annotations"][OPERATOR_NAMESPACE].as_str().or(aso_namespace);
        match aso_namespace
            .and_then(|name| self.backup.default_policies.get(name))
            .map(|name| name.parse())
        {
            Some(Ok(policy)) => Ok(policy),
            // With `--undo` it affects only the report.
            _ if self.options.undo => Ok(ReconcilePolicy::Manage),
            _ => bail!(
                "ASO's DEFAULT_RECONCILE_POLICY cannot be read from a Deployment; give it with --default-reconcile-policy"
            ),
        }
    }

    pub(super) fn convert_object(
        &self,
        installed: &InstalledCrd,
        kind: &Kind,
        object: &Value,
        key: Option<&FingerprintKey>,
    ) -> anyhow::Result<Converted> {
        let namespace = self.namespaces.get(get_namespace(object)).context("no such namespace")?;
        let context = ConversionContext {
            namespace_policy: namespace.policy.as_deref(),
            default_policy: self.get_default_policy(installed, object)?,
            secrets: &namespace.secrets,
            key,
        };
        let converted = if self.options.undo {
            let storage_version_name =
                installed.to_api_kind(crd::get_storage_version(&installed.aso)).api_version.clone();
            let saved = self.backup.objects.get(get_str(&object["metadata"]["uid"]));
            let saved = saved.filter(|saved| saved["apiVersion"] == storage_version_name);
            armature_migration::to_aso(kind, object, &installed.aso, saved, &context)
        } else {
            armature_migration::to_armature(kind, object, &context)
        };
        converted.map_err(|error| anyhow!("{}: {error}", describe_object(object)))
    }

    /// Returns what the migration would do, and what blocks it.
    pub fn build_report(&self) -> Report {
        let mut report = Report { blockers: self.running_operators.clone(), ..Report::default() };
        for installed in &self.kinds {
            let name = get_name(&installed.live);
            if installed.objects.is_none() {
                report.notes.push(format!(
                    "{name} has objects in several stored versions, which cannot be listed while ASO is stopped; \
                     --apply checks them before it changes any object"
                ));
            }
            let Some(kind) = installed.kind else {
                let (api_kind, objects) = (installed.to_api_kind(""), installed.objects());
                let error = if unsupported::KINDS.contains(&(&api_kind.group, &api_kind.kind)) {
                    unsupported::EXPLANATION
                } else {
                    "`armature crds` lists those that it has"
                };
                match Vec::from_iter(objects.iter().map(describe_object)).as_slice() {
                    [] => report.notes.push(format!("{name} stays ASO's: Armature lacks the kind")),
                    objects => report.blockers.push(format!(
                        "Armature lacks the kind of {} ({error}); detach and delete these objects first",
                        format_truncated_list(objects)
                    )),
                }
                continue;
            };
            report.crds.push(name.to_owned());
            for object in installed.objects() {
                match self.convert_object(installed, kind, object, None) {
                    Ok(Converted { version, on_deletion, notes, .. }) => {
                        let prefix_with_object =
                            |note| format!("{}: {note}", describe_object(object));
                        report.notes.extend(notes.iter().map(prefix_with_object));
                        let [kind, namespace, name] =
                            [kind.kind, get_namespace(object), get_name(object)].map(str::to_owned);
                        report.objects.push(ObjectRow {
                            kind,
                            namespace,
                            name,
                            version,
                            on_deletion,
                        });
                    }
                    Err(error) => report.blockers.push(error.to_string()),
                }
            }
        }
        let credentials =
            self.namespaces.values().flat_map(|namespace| namespace.credentials.values());
        report.notes.extend(credentials.flatten().cloned());
        report.blockers.dedup();
        report
    }
}
