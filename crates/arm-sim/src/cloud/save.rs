//! Converts an accepted request body into stored state.

use std::collections::HashSet;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Cloud, Quirk, store::Resource};
use crate::{
    TENANT,
    id::ResourceId,
    kinds::{EmbeddedCollection, TemplateContext},
    pointer,
};

pub const PROVISIONING_STATE: &str = "/properties/provisioningState";

impl Cloud {
    /// Creates or replaces `id`. Fields that `body` omits are removed, including secrets and
    /// embedded children.
    pub(super) fn save_resource(&mut self, id: &ResourceId, mut body: Value) {
        let existing = self.store.get(id).cloned();
        let created = existing.is_none();
        let mut resource = existing.unwrap_or_else(|| Resource::new(id.clone()));
        let behavior = resource.behavior;
        let embedded: Vec<_> = behavior
            .embedded_children
            .values()
            .map(|embedding| pointer::remove(&mut body, &embedding.pointer))
            .collect();
        resource.replace_body(body);
        for quirk in self.quirks.find_matching(id) {
            match quirk {
                Quirk::Forces(field, value) => {
                    pointer::set_value(&mut resource.body, field, value.clone())
                }
                Quirk::Defaults(field, value) => {
                    pointer::set_default(&mut resource.body, field, value)
                }
                _ => {}
            }
        }
        let id = resource.id.clone();
        let implicit_resources =
            if created { resource.list_implicit_resources() } else { Vec::new() };
        self.outcome.created.extend(created.then(|| id.text.clone()));
        self.store.insert(resource);
        self.update_etags(&id);
        for ((collection, embedding), elements) in behavior.embedded_children.iter().zip(embedded) {
            self.save_embedded_children(&id, collection, embedding, elements.unwrap_or_default());
        }
        implicit_resources.into_iter().for_each(|(id, body)| self.save_resource(&id, body));
    }

    fn save_embedded_children(
        &mut self,
        parent: &ResourceId,
        collection: &str,
        embedding: &EmbeddedCollection,
        elements: Value,
    ) {
        let mut listed_keys = HashSet::new();
        for element in elements.as_array().into_iter().flatten() {
            let name = pointer::get_str(element, "/name").filter(|name| !name.contains('/'));
            let Some(child) = name.and_then(|name| parent.child(&format!("{collection}/{name}")))
            else {
                continue;
            };
            let mut body = element.clone();
            if embedding.flattened {
                pointer::remove(&mut body, "/name");
                body = json!({"properties": body});
            }
            self.save_resource(&child, body);
            listed_keys.insert(child.key);
        }
        if !embedding.preserve_unlisted {
            let unlisted = self
                .store
                .list_children(parent, collection)
                .filter(|child| !listed_keys.contains(&child.id.key));
            for child in unlisted.map(|child| child.id.clone()).collect::<Vec<_>>() {
                self.delete_recursively(&child);
                self.outcome.dropped.push(child.text);
            }
        }
    }

    pub(super) fn delete_recursively(&mut self, id: &ResourceId) -> bool {
        self.snapshot_for_stale_reads(id);
        self.update_etags(id);
        let removed = self.store.remove(id);
        let existed = !removed.is_empty();
        for (implicit_id, _) in removed.iter().flat_map(Resource::list_implicit_resources) {
            self.store.remove(&implicit_id);
        }
        self.soft_delete_vaults(removed);
        existed
    }

    /// Regenerates the ETag of `id`, and of its parent if the parent's type embeds children.
    pub(super) fn update_etags(&mut self, id: &ResourceId) {
        if let Some(resource) = self.store.get_mut(id) {
            resource.etag = Uuid::new_v4();
        }
        if let Some(parent) =
            id.parent().filter(|_| id.is_nested).and_then(|parent| self.store.get_mut(&parent))
            && !parent.behavior.embedded_children.is_empty()
        {
            parent.etag = Uuid::new_v4();
        }
    }
}

impl Resource {
    fn replace_body(&mut self, body: Value) {
        let old_body = std::mem::replace(&mut self.body, body);
        remove_nulls(&mut self.body);
        pointer::remove(&mut self.body, "/etag");
        pointer::set_value(&mut self.body, "/id", self.id.text.as_str());
        pointer::set_value(&mut self.body, "/name", self.id.name());
        pointer::set_value(&mut self.body, "/type", self.id.arm_type.as_str());
        let preserved =
            self.behavior.preserved.iter().chain(&self.behavior.immutable).map(String::as_str);
        for field in preserved.chain(["/location", "/managedBy"]) {
            old_body
                .pointer(field)
                .into_iter()
                .for_each(|value| pointer::set_default(&mut self.body, field, value));
        }
        for (field, value) in &self.behavior.defaults {
            let value = self.template_context().render(value);
            pointer::set_default(&mut self.body, field, &value);
        }
        self.assign_identities();
        self.set_terminal_state();
        for (field, template) in &self.behavior.computed {
            let value = self.template_context().render(template);
            // Keep the stored value, which a test may have seeded, until the template's result
            // changes.
            let is_unchanged = TemplateContext { body: &old_body, ..self.template_context() }
                .render(template)
                == value
                && field != PROVISIONING_STATE;
            match old_body.pointer(field).filter(|_| is_unchanged).unwrap_or(&value) {
                Value::Null => drop(pointer::remove(&mut self.body, field)),
                value => pointer::set_value(&mut self.body, field, value.clone()),
            }
        }
    }

    pub(super) fn list_implicit_resources(&self) -> Vec<(ResourceId, Value)> {
        let template = self.template_context();
        let render = |(id, body): (&String, _)| {
            Some((ResourceId::parse(&template.render_string(id)?)?, template.render(body)))
        };
        self.behavior.implicit_resources.iter().filter_map(render).collect()
    }

    pub(super) fn set_terminal_state(&mut self) {
        if self.behavior.no_provisioning_state {
            pointer::remove(&mut self.body, PROVISIONING_STATE);
        } else {
            pointer::set_value(
                &mut self.body,
                PROVISIONING_STATE,
                self.behavior
                    .computed
                    .get(PROVISIONING_STATE)
                    .cloned()
                    .unwrap_or("Succeeded".into()),
            );
        }
    }

    fn assign_identities(&mut self) {
        let principal = self.template_context().derive_uuid("systemAssigned").to_string();
        for_each_identity(&mut self.body, &mut |identity| {
            if pointer::get_str(identity, "/type").is_some_and(|identity_type| {
                identity_type.to_lowercase().contains("systemassigned")
            }) {
                pointer::set_value(identity, "/principalId", principal.as_str());
                pointer::set_value(identity, "/tenantId", TENANT);
            }
        });
    }
}

/// Visits every field named `identity`, at any depth.
fn for_each_identity(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match name.as_str() {
            "identity" => visit(field),
            _ => for_each_identity(field, visit),
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_identity(item, visit)),
        _ => {}
    }
}

fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}
