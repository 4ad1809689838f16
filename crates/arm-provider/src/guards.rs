//! Finds the resources that a deletion would take with it, and must not.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use armature_api::ArmId;
use armature_api::policy::ReconcilePolicy;
use armature_api::status::{Applied, Instance};
use armature_arm::{ArmError, Client, RESOURCES_API_VERSION, Target};
use armature_catalog::TYPES_WITH_LISTED_CHILDREN;
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::claim_index::ClaimIndex;
use armature_plan::instance::is_replaced;
use armature_plan::succession::{Succession, find_successor};
use armature_plan::{Blocker, BlockerKind, Descendants, find_source_to_read};
use serde_json::Value;

use crate::absence::{list_collection, parse_item_id};
use crate::cluster_view::ClusterView;
use crate::error::PlanError;
use crate::read::{ArmReader, ReadMethod};
use crate::resource::ArmResourceHandle;

/// How many protected resources are confirmed with a read. Any further ones are assumed to exist.
const MAX_CONFIRMED_BLOCKERS: usize = 10;

const PRODUCT_SUBSCRIPTION_TYPE: &str = "Microsoft.ApiManagement/service/subscriptions";

/// A set of resources that Azure deletes along with another.
#[derive(Clone)]
pub enum DeletionScope {
    /// Everything under this id.
    Descendants(ArmResourceHandle),
    /// The subscriptions of this API Management product, whose ids are not under the product's.
    ProductSubscriptions(ArmResourceHandle),
}

/// Returns the resources in `scope` that exist and must not be deleted.
pub async fn find_deletion_blockers<V: ClusterView>(
    view: &V,
    reader: &dyn ArmReader,
    applied: &Applied,
    scope: &DeletionScope,
) -> Result<Vec<Blocker>, PlanError<V::Error>> {
    match scope {
        DeletionScope::Descendants(handle) => {
            let contents = collect_contents(view, applied, &handle.id).await?;
            let blockers = find_blocking_descendants(reader, handle, &contents).await;
            blockers.map_err(|error| PlanError::Lookup(handle.classify_error(error)))
        }
        DeletionScope::ProductSubscriptions(product) => {
            let Some(service_id) = product.id.parent() else { return Ok(Vec::new()) };
            let contents = collect_contents(view, applied, &service_id).await?;
            find_blocking_subscriptions(reader, product, &contents).await
        }
    }
}

/// What the cluster knows about the resources under one id.
#[derive(Default)]
struct Contents<'a> {
    descendants: Descendants,
    read_methods: HashMap<ArmId, ReadMethod<'a>>,
    /// The descendants that are deleted only because their objects created them.
    instances: Vec<(ArmId, Box<Instance>)>,
}

impl Contents<'_> {
    fn list_protected(&self) -> impl Iterator<Item = (&ArmId, BlockerKind, ReadMethod<'_>)> {
        self.descendants
            .list_protected()
            .filter_map(|(id, kind)| Some((id, kind, *self.read_methods.get(id)?)))
    }
}

/// Returns the claims under `id` that are on a resource, each with whether it is passing to another object.
fn list_descendant_claims<K: Clone + Eq + Hash>(
    claims: &ClaimIndex<K>,
    id: &ArmId,
    inherited: Option<ReconcilePolicy>,
) -> Vec<(ClaimEntry<K>, bool)> {
    let is_moving = |entry: &ClaimEntry<K>| {
        let is_announced = entry.summary.is_deleting || entry.moved_to.is_some();
        match is_announced.then(|| find_successor(claims, entry, inherited)) {
            Some(Succession::Found(_) | Succession::Blocked(_)) => true,
            Some(Succession::Unlocated(_)) => entry.moved_to.is_some(),
            Some(Succession::None) | None => false,
        }
    };
    let is_taken_over = |entry: &ClaimEntry<K>| {
        entry.summary.is_deleting
            && matches!(find_successor(claims, entry, inherited), Succession::Found(successor) if successor.moved_from.as_ref() == Some(&entry.uid))
    };
    let entries = claims
        .list_descendants(id)
        .filter(|entry| entry.summary.has_resource && !is_taken_over(entry));
    entries.map(|entry| (entry.clone(), is_moving(entry))).collect()
}

async fn collect_contents<'a, V: ClusterView>(
    view: &V,
    applied: &'a Applied,
    id: &ArmId,
) -> Result<Contents<'a>, PlanError<V::Error>> {
    view.watch_claims(id);
    let own_namespace = view.object_key().namespace();
    let own_settings =
        view.get_namespace_settings(own_namespace).await.map_err(PlanError::Cluster)?;
    let inherited = own_settings.policy.clone().ok().flatten();
    let entries = view.query_claims(|claims| list_descendant_claims(claims, id, inherited));
    let mut contents = Contents::default();
    for (entry, is_moving) in entries {
        contents.read_methods.insert(entry.id.clone(), ReadMethod::from_version(entry.version));
        let is_local = entry.key.namespace() == own_namespace;
        if !is_local && entry.summary.is_manager {
            contents.descendants.add_blocking_claim(entry.id, BlockerKind::OtherNamespace);
        } else if is_moving {
            contents.descendants.add_blocking_claim(entry.id, BlockerKind::Moving);
        } else if !is_local {
            contents.descendants.add_retained(entry.id);
        } else {
            let permissions =
                entry.summary.to_effective_permissions(Some(&own_settings.policy), entry.version);
            if let Some(instance) =
                entry.instance.filter(|_| permissions.requires_creation_to_delete())
            {
                contents.instances.push((entry.id.clone(), instance));
            }
            contents.descendants.add_claim(entry.id, permissions);
        }
    }
    for (retained_id, api_version) in &applied.retained_descendants {
        if let Some(retained_id) = retained_id.parse().ok().filter(|retained| id.contains(retained))
        {
            contents
                .read_methods
                .entry(retained_id.clone())
                .or_insert(ReadMethod::Get(api_version));
            contents.descendants.add_retained(retained_id);
        }
    }
    Ok(contents)
}

async fn find_blocking_descendants(
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    contents: &Contents<'_>,
) -> Result<Vec<Blocker>, ArmError> {
    let mut blockers = Vec::new();
    for (protected_id, kind, method) in contents.list_protected() {
        // A resource whose read fails is assumed to exist.
        if blockers.len() >= MAX_CONFIRMED_BLOCKERS
            || !matches!(reader.get_resource(&handle.client, protected_id, method).await, Ok(None))
        {
            blockers.push(Blocker { kind, id: protected_id.to_string() });
        }
    }
    blockers.extend(find_unmanaged(reader, handle, contents).await?);
    if blockers.is_empty() {
        blockers = find_replaced(reader, &handle.client, contents).await?;
    }
    Ok(blockers)
}

/// Returns the resources under `handle` that its group lists, and that nothing manages.
async fn find_unmanaged(
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    contents: &Contents<'_>,
) -> Result<Vec<Blocker>, ArmError> {
    let ArmResourceHandle { id, client, version } = handle;
    let has_listed_children =
        TYPES_WITH_LISTED_CHILDREN.iter().any(|name| name.eq_ignore_ascii_case(version.arm_type));
    let group =
        if has_listed_children { id.parent() } else { id.is_resource_group().then(|| id.clone()) };
    let Some(group) = group else { return Ok(Vec::new()) };
    let items = match reader
        .list_resources(client, Target::from_resource(&group, "resources"), RESOURCES_API_VERSION)
        .await
    {
        // A role on the resource alone does not allow the list.
        Err(error) if has_listed_children && error.status() == Some(403) => Vec::new(),
        result => result?,
    };
    let is_inside = |item: &&Value| {
        parse_item_id(item).map_or(group == *id, |item_id| id.contains(&item_id) && item_id != *id)
    };
    let mut source_bodies = HashMap::new();
    let mut blockers = Vec::new();
    for item in items.iter().filter(is_inside) {
        if !contents.descendants.is_managed(item, &source_bodies)
            && let Some(source) =
                find_source_to_read(item).filter(|source| !source_bodies.contains_key(source))
            && let Some(method) = contents.read_methods.get(&source)
            && let Some(live) = reader.get_resource(client, &source, *method).await?
        {
            source_bodies.insert(source, live.body);
        }
        if !contents.descendants.is_managed(item, &source_bodies) {
            let id = item["id"].as_str().unwrap_or("a resource without an id").to_owned();
            blockers.push(Blocker { kind: BlockerKind::Unmanaged, id });
        }
    }
    Ok(blockers)
}

/// Returns the descendants that someone else has created again since their objects last read them.
/// It takes one list for each collection.
async fn find_replaced(
    reader: &dyn ArmReader,
    client: &Client,
    contents: &Contents<'_>,
) -> Result<Vec<Blocker>, ArmError> {
    let mut listed_collections = HashSet::new();
    let mut bodies = HashMap::new();
    let mut blockers = Vec::new();
    for (id, instance) in &contents.instances {
        if let Some(ReadMethod::Get(api_version)) = contents.read_methods.get(id)
            && listed_collections.insert((id.parent(), id.resource_type().to_lowercase()))
        {
            let items =
                list_collection(reader, client, id, api_version).await?.into_iter().flatten();
            bodies.extend(items.filter_map(|item| Some((parse_item_id(&item)?, item))));
        }
        if bodies.get(id).is_some_and(|body| is_replaced(Some(instance), body)) {
            blockers.push(Blocker { kind: BlockerKind::Replaced, id: id.to_string() });
        }
    }
    Ok(blockers)
}

async fn find_blocking_subscriptions<E>(
    reader: &dyn ArmReader,
    product: &ArmResourceHandle,
    contents: &Contents<'_>,
) -> Result<Vec<Blocker>, PlanError<E>> {
    let product_scope = format!("/products/{}", product.id.name()).to_lowercase();
    let mut blockers = Vec::new();
    for (id, kind, method) in contents.list_protected() {
        if !id.resource_type().eq_ignore_ascii_case(PRODUCT_SUBSCRIPTION_TYPE) {
            continue;
        }
        let live = reader.get_resource(&product.client, id, method).await;
        let live = live.map_err(|error| PlanError::Lookup(product.classify_error(error)))?;
        let scope = live.as_ref().and_then(|live| live.body["properties"]["scope"].as_str());
        if scope.is_some_and(|scope| scope.to_lowercase().ends_with(&product_scope)) {
            blockers.push(Blocker { kind, id: id.to_string() });
        }
    }
    Ok(blockers)
}

/// Returns the resource, other than an ancestor, whose deletion also deletes `id`: the product of an API
/// Management subscription. `status` is that of the object for `id`.
pub fn find_containing_resource(id: &ArmId, status: &Value) -> Option<ArmId> {
    let is_subscription = id.resource_type().eq_ignore_ascii_case(PRODUCT_SUBSCRIPTION_TYPE);
    let scope = status["scope"]
        .as_str()
        .or(status["body"]["properties"]["scope"].as_str())
        .filter(|_| is_subscription)?;
    id.parent()?.join_child("products", scope.rsplit_once("/products/")?.1).ok()
}
