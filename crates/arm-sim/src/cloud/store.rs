//! Resource storage, indexed so that a request scans only the resources that it returns.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
};

use serde_json::Value;
use uuid::Uuid;

use crate::{
    id::{RESOURCE_GROUP_TYPE, ResourceId},
    kinds::{KindBehavior, TemplateContext, get_behavior},
};

/// The name of the index for `/resources` lists. It cannot collide with a type name.
pub const TOP_LEVEL_INDEX: &str = "";

#[derive(Clone)]
pub struct Resource {
    pub id: ResourceId,
    pub behavior: &'static KindBehavior,
    /// The request body including secrets, plus generated fields, without embedded children.
    pub body: Value,
    /// The seed for generated values, so that a recreated resource gets different ones.
    pub instance_id: Uuid,
    pub key_rotation_count: u32,
    pub etag: Uuid,
    /// The id of the long-running operation in progress on this resource.
    pub operation: Option<Uuid>,
    /// Whether a `Location`-style create is in progress, during which a GET returns 404.
    pub is_hidden: bool,
}

impl Resource {
    pub fn new(id: ResourceId) -> Self {
        let behavior = get_behavior(&id.arm_type);
        let instance_id = Uuid::new_v4();
        Self {
            id,
            behavior,
            body: Value::Null,
            instance_id,
            key_rotation_count: 0,
            etag: instance_id,
            operation: None,
            is_hidden: false,
        }
    }

    pub fn template_context(&self) -> TemplateContext<'_> {
        TemplateContext {
            id: &self.id,
            body: &self.body,
            instance_id: self.instance_id,
            key_rotation_count: self.key_rotation_count,
        }
    }

    pub fn format_etag(&self) -> Option<String> {
        self.behavior.etag.then(|| format!("W/\"{}\"", self.etag))
    }

    fn index_names(&self) -> impl Iterator<Item = String> {
        let is_top_level = !self.behavior.untracked
            && self.id.parent().is_some_and(|parent| parent.has_type(RESOURCE_GROUP_TYPE));
        [self.id.arm_type.to_lowercase()]
            .into_iter()
            .chain(is_top_level.then(|| TOP_LEVEL_INDEX.into()))
    }
}

#[derive(Clone, Default)]
pub struct Store {
    resources: BTreeMap<String, Resource>,
    indexes: HashMap<String, BTreeSet<String>>,
}

impl Store {
    pub fn get(&self, id: &ResourceId) -> Option<&Resource> {
        self.resources.get(&id.key)
    }

    pub fn get_visible(&self, id: &ResourceId) -> Option<&Resource> {
        self.get(id).filter(|resource| !resource.is_hidden)
    }

    pub fn get_mut(&mut self, id: &ResourceId) -> Option<&mut Resource> {
        self.resources.get_mut(&id.key)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.resources.values()
    }

    pub fn insert(&mut self, resource: Resource) {
        for index in resource.index_names() {
            self.indexes.entry(index).or_default().insert(resource.id.key.clone());
        }
        self.resources.insert(resource.id.key.clone(), resource);
    }

    /// Removes `id` and its descendants, and returns the removed resources.
    pub fn remove(&mut self, id: &ResourceId) -> Vec<Resource> {
        // '0' is the character after '/'.
        let descendant_keys = self
            .resources
            .range(format!("{}/", id.key)..format!("{}0", id.key))
            .map(|(key, _)| key);
        let keys: Vec<_> = [&id.key].into_iter().chain(descendant_keys).cloned().collect();
        let removed: Vec<_> = keys.iter().filter_map(|key| self.resources.remove(key)).collect();
        for resource in &removed {
            for index in resource.index_names() {
                self.indexes.entry(index).or_default().remove(&resource.id.key);
            }
        }
        removed
    }

    /// Iterates in key order over the visible resources of `arm_type` at any depth below `scope`,
    /// starting after the key `after`.
    pub fn list(
        &self,
        arm_type: &str,
        scope: Option<&ResourceId>,
        after: &str,
    ) -> impl Iterator<Item = &Resource> + use<'_> {
        let prefix = format!("{}/", scope.map_or("", |scope| &scope.key));
        let start = (Bound::Excluded(after.max(&prefix).to_owned()), Bound::Unbounded);
        let keys =
            self.indexes.get(&arm_type.to_lowercase()).map(|index| index.range::<String, _>(start));
        (keys.into_iter().flatten())
            .take_while(move |key| key.starts_with(&prefix))
            .filter_map(|key| self.resources.get(key))
            .filter(|resource| !resource.is_hidden)
    }

    pub fn list_children(
        &self,
        parent: &ResourceId,
        collection: &str,
    ) -> impl Iterator<Item = &Resource> + use<'_> {
        self.list(&format!("{}/{collection}", parent.arm_type), Some(parent), "")
    }
}
