//! Finds a resource and its descendants in Azure.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, anyhow};
use armature_api::{ArmId, Redactor};
use armature_arm::{ArmError, Client, RESOURCES_API_VERSION, Target};
use armature_arm_provider::{ArmReader, ReadMethod};
use armature_catalog::{AzureName, Scope, Version, property_metadata};
use armature_dry_run::MAX_CONCURRENT_ARM_READS;
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::azure::RetryingReader;
use crate::terminal;

const ROLE_ASSIGNMENTS: &str = "Microsoft.Authorization/roleAssignments";

pub struct DiscoveredResource {
    pub id: ArmId,
    /// `None` for a type outside the catalog.
    pub version: Option<&'static Version>,
    pub api_version: String,
    pub body: Value,
}

pub struct Discovery<'a> {
    pub client: &'a Client,
    pub includes_descendants: bool,
    /// Types, each with the api-version that the user has chosen for it.
    pub api_versions: &'a [(String, String)],
}

#[derive(Default)]
pub struct DiscoveryResult {
    /// Parents come before their children.
    pub resources: Vec<DiscoveredResource>,
    /// A note for each resource that is omitted on purpose.
    pub skipped: Vec<String>,
    /// What could not be read, so that the result may lack something.
    pub errors: Vec<String>,
}

impl Discovery<'_> {
    pub async fn run(&self, roots: &[ArmId]) -> DiscoveryResult {
        let mut discovery = DiscoveryResult::default();
        let mut seen = HashSet::<ArmId>::new();
        let mut pending_ids =
            Vec::from_iter(roots.iter().filter(|id| seen.insert((*id).clone())).cloned());
        let progress = terminal::create_progress_bar("Reading Azure", pending_ids.len());
        while !pending_ids.is_empty() {
            let visit = async |id: ArmId| {
                let is_root = roots.contains(&id);
                let visited = self.visit(&id, is_root).await;
                progress.inc(1);
                (id, is_root, visited)
            };
            let visits = stream::iter(std::mem::take(&mut pending_ids))
                .map(visit)
                .buffered(MAX_CONCURRENT_ARM_READS);
            for (id, is_root, visited) in visits.collect::<Vec<_>>().await {
                match visited {
                    Err(error) => discovery.errors.push(format!("{id}: {error:#}")),
                    Ok(None) => {
                        discovery.errors.extend(is_root.then(|| format!("{id} does not exist")))
                    }
                    Ok(Some((resource, _))) if !is_root && is_managed_by_azure(&resource.body) => {
                        discovery.skipped.push(format!(
                            "{id} is left out, because Azure or another resource manages it"
                        ));
                    }
                    Ok(Some((resource, children))) => {
                        discovery.resources.push(resource);
                        for child in children {
                            match child {
                                Ok(child) => {
                                    pending_ids.extend(seen.insert(child.clone()).then_some(child))
                                }
                                Err(error) => discovery.errors.push(format!("{id}: {error:#}")),
                            }
                        }
                    }
                }
            }
            progress.inc_length(pending_ids.len() as u64);
        }
        discovery.resources.sort_by_cached_key(|resource| {
            Vec::from_iter(resource.id.segments().map(str::to_lowercase))
        });
        discovery
    }

    async fn visit(
        &self,
        id: &ArmId,
        is_root: bool,
    ) -> anyhow::Result<Option<(DiscoveredResource, Vec<anyhow::Result<ArmId>>)>> {
        let (version, api_version) = self.select_api_version(id, &id.resource_type()).await?;
        let has_get = version.is_none_or(|version| version.verbs.get);
        let method =
            if has_get { ReadMethod::Get(&api_version) } else { ReadMethod::Head(&api_version) };
        let read = RetryingReader.get_resource(&self.get_client(id), id, method).await;
        let Some(body) = read.map_err(describe_error)?.map(|resource| resource.body) else {
            return Ok(None);
        };
        let has_children = self.includes_descendants && (is_root || !is_managed_by_azure(&body));
        let mut lists =
            if has_children { self.list_children(id, version).await } else { Vec::new() };
        // One list at the root has the assignments of everything below its scope.
        if self.includes_descendants
            && is_root
            && !id.resource_type().eq_ignore_ascii_case(ROLE_ASSIGNMENTS)
        {
            let (_, api_version) = self.select_api_version(id, ROLE_ASSIGNMENTS).await?;
            let target = Target::from_resource(id, &format!("providers/{ROLE_ASSIGNMENTS}"));
            lists.push(
                self.list_ids(id, target, &api_version)
                    .await
                    .context("cannot list its role assignments"),
            );
        }
        let children = lists.into_iter().flat_map(|list| match list {
            Ok(ids) => Vec::from_iter(ids.into_iter().map(Ok)),
            Err(error) => vec![Err(error)],
        });
        Ok(Some((
            DiscoveredResource { id: id.clone(), version, api_version, body },
            children.collect(),
        )))
    }

    /// Lists each child type of `id`, and the contents of a resource group.
    async fn list_children(
        &self,
        id: &ArmId,
        version: Option<&Version>,
    ) -> Vec<anyhow::Result<Vec<ArmId>>> {
        let mut lists = Vec::new();
        for arm_type in list_child_types(id, version) {
            let list = self.list_children_of_type(id, arm_type).await;
            lists.push(list.with_context(|| format!("cannot list its {arm_type}")));
        }
        if id.is_resource_group() {
            lists.push(
                self.list_ids(id, Target::from_resource(id, "resources"), RESOURCES_API_VERSION)
                    .await,
            );
        }
        lists
    }

    fn get_client(&self, id: &ArmId) -> Client {
        self.client.with_subscription(id.subscription_id().unwrap_or(self.client.subscription()))
    }

    async fn list_children_of_type(
        &self,
        parent: &ArmId,
        arm_type: &str,
    ) -> anyhow::Result<Vec<ArmId>> {
        let (version, api_version) = self.select_api_version(parent, arm_type).await?;
        let collection = arm_type.rsplit('/').next().unwrap_or_default();
        match version.map(|version| version.azure_name) {
            Some(AzureName::Fixed(name)) => Ok(vec![parent.join_child(collection, name)?]),
            _ => {
                self.list_ids(parent, Target::from_resource(parent, collection), &api_version).await
            }
        }
    }

    async fn list_ids(
        &self,
        parent: &ArmId,
        target: Target,
        api_version: &str,
    ) -> anyhow::Result<Vec<ArmId>> {
        let items = match RetryingReader
            .list_resources(&self.get_client(parent), target, api_version)
            .await
        {
            // A resource's tier or kind may have no such children, as a Mongo account has no SQL databases.
            Err(error)
                if matches!(error.status(), Some(400 | 404 | 405))
                    && !parent.is_resource_group() =>
            {
                Vec::new()
            }
            listed => listed.map_err(describe_error)?,
        };
        let get_child_id = |item: &Value| {
            let id = item["id"].as_str()?.parse::<ArmId>().ok()?;
            (parent.contains(&id) && !is_server_default(&id, &item["properties"])).then_some(id)
        };
        Ok(items.iter().filter_map(get_child_id).collect())
    }

    /// The newest stable api-version of a type, unless the user has chosen another.
    async fn select_api_version(
        &self,
        nearby_id: &ArmId,
        arm_type: &str,
    ) -> anyhow::Result<(Option<&'static Version>, String)> {
        let kind = armature_catalog::find_kind_by_arm_type(arm_type);
        if let Some((_, api_versions)) =
            self.api_versions.iter().find(|(name, _)| name.eq_ignore_ascii_case(arm_type))
        {
            let version = kind.and_then(|kind| {
                kind.versions.iter().find(|version| version.api_version == api_versions)
            });
            return Ok((version, api_versions.clone()));
        }
        if let Some(version) = kind.map(|kind| kind.storage_version()) {
            return Ok((Some(version), version.api_version.to_owned()));
        }
        let known = match property_metadata::find_type(arm_type) {
            Some((known, _)) => known.api_versions.iter().map(ToString::to_string).collect(),
            None => self.read_served_versions(nearby_id, arm_type).await,
        };
        let newest =
            known.into_iter().max_by_key(|name| (name.len() == "2023-01-31".len(), name.clone()));
        newest.map(|name| (None, name)).ok_or_else(|| {
            anyhow!("no api-version is known; give --api-version {arm_type}=VERSION")
        })
    }

    async fn read_served_versions(&self, nearby_id: &ArmId, arm_type: &str) -> Vec<String> {
        let (client, (provider, name)) =
            (self.get_client(nearby_id), arm_type.split_once('/').unwrap_or_default());
        let subscription = ArmId::from_subscription(client.subscription()).ok();
        let target = Target::from_provider(subscription.as_ref(), provider, "resourceTypes");
        let types = RetryingReader
            .list_resources(&client, target, RESOURCES_API_VERSION)
            .await
            .unwrap_or_default();
        let is_requested_type = |entry: &&Value| {
            entry["resourceType"].as_str().is_some_and(|entry| entry.eq_ignore_ascii_case(name))
        };
        let versions =
            types.iter().find(is_requested_type).and_then(|entry| entry["apiVersions"].as_array());
        versions
            .into_iter()
            .flatten()
            .filter_map(|entry| Some(entry.as_str()?.to_owned()))
            .collect()
    }
}

fn describe_error(error: ArmError) -> anyhow::Error {
    let problem = error.to_problem(&Redactor::default());
    anyhow!("{}: {problem}", problem.reason)
}

/// Whether Azure manages the resource, as it does a cluster's nodes or a server's `master`
/// database.
fn is_managed_by_azure(body: &Value) -> bool {
    body["managedBy"].as_str().is_some_and(|manager| !manager.is_empty())
        || body["kind"].as_str().is_some_and(|kind| kind.split(',').any(|entry| entry == "system"))
}

/// A database server lists hundreds of settings that nobody has set, and databases of its own.
fn is_server_default(id: &ArmId, properties: &Value) -> bool {
    let arm_type = id.resource_type().to_lowercase();
    match arm_type.strip_prefix("microsoft.dbfor").and_then(|rest| rest.rsplit_once('/')) {
        Some((_, "configurations")) => {
            properties["source"] == "system-default"
                || properties["isReadOnly"] == true
                || properties["isReadOnly"] == "True"
                || properties["value"] == properties["defaultValue"]
        }
        Some((server, "databases")) if server.starts_with("postgresql") => {
            ["postgres", "azure_sys", "azure_maintenance"].contains(&id.name())
        }
        Some((_, "databases")) => {
            ["mysql", "sys", "information_schema", "performance_schema"].contains(&id.name())
        }
        _ => false,
    }
}

/// The catalog's kinds for a resource of the catalog, and every known type for any other.
fn list_child_types(id: &ArmId, version: Option<&Version>) -> BTreeSet<&'static str> {
    let arm_type = id.resource_type();
    let types = match version {
        None => Vec::from_iter(property_metadata::list_provider_types(&arm_type)),
        Some(version) => {
            let siblings =
                armature_catalog::list_builtin_kinds().filter(|(group, _)| *group == version.group);
            let siblings = siblings.filter_map(|(group, kind)| {
                Some(armature_catalog::find_kind(group, kind)?.storage_version())
            });
            siblings
                .filter(|version| version.verbs.get && version.scope != Scope::Extension)
                .map(|version| version.arm_type)
                .collect()
        }
    };
    let is_child = |child: &&str| {
        child.rsplit_once('/').is_some_and(|(parent, _)| parent.eq_ignore_ascii_case(&arm_type))
    };
    types.into_iter().filter(is_child).collect()
}
