//! Builds response bodies from stored bodies: embeds children, removes secrets and applies
//! respellings.

use serde_json::{Value, json};

use super::{Cloud, Quirk, store::Resource};
use crate::{id::ResourceId, kinds::normalize_location, pointer};

impl Cloud {
    pub(super) fn build_stored_body(&self, resource: &Resource) -> Value {
        self.embed_children(resource, &|child| child.body.clone())
    }

    pub(super) fn render_resource(&self, resource: &Resource) -> Value {
        let behavior = resource.behavior;
        let mut body = self.embed_children(resource, &|child| self.render_resource(child));
        self.populate_user_identities(&mut body);
        for field in &behavior.write_only {
            pointer::remove(&mut body, field);
        }
        for field in &behavior.masked {
            pointer::for_each_match(&mut body, field, &mut |secret| *secret = "".into());
        }
        if let Some(Value::String(location)) = body.get_mut("location")
            && location.contains(' ')
        {
            *location = normalize_location(location);
        }
        for (field, respelling) in &behavior.respellings {
            pointer::for_each_match(&mut body, field, &mut |value| respelling.apply(value));
        }
        for quirk in self.quirks.find_matching(&resource.id) {
            match quirk {
                Quirk::WriteOnly(field) => drop(pointer::remove(&mut body, field)),
                Quirk::Respells(field, respelling) => {
                    pointer::for_each_match(&mut body, field, &mut |value| respelling.apply(value))
                }
                _ => {}
            }
        }
        if let Some(etag) = resource.format_etag() {
            pointer::set_value(&mut body, "/etag", etag);
        }
        body
    }

    pub(super) fn render_list_item(&self, resource: &Resource) -> Value {
        let mut body = self.render_resource(resource);
        for quirk in self.quirks.find_matching(&resource.id) {
            if let Quirk::ListOmits(field) = quirk {
                pointer::remove(&mut body, field);
            }
        }
        body
    }

    fn embed_children(
        &self,
        resource: &Resource,
        render_child: &dyn Fn(&Resource) -> Value,
    ) -> Value {
        let mut body = resource.body.clone();
        for (collection, embedding) in &resource.behavior.embedded_children {
            let element = |child: &Resource| {
                let mut element = render_child(child);
                if embedding.flattened {
                    element = pointer::remove(&mut element, "/properties").unwrap_or_default();
                    pointer::set_value(&mut element, "/name", child.id.name());
                }
                element
            };
            let elements: Vec<_> =
                self.store.list_children(&resource.id, collection).map(element).collect();
            let container = embedding
                .pointer
                .rsplit_once('/')
                .and_then(|(container, _)| body.pointer(container));
            if container.is_some() || !elements.is_empty() {
                pointer::set_value(&mut body, &embedding.pointer, elements);
            }
        }
        body
    }

    fn populate_user_identities(&self, body: &mut Value) {
        let Some(Value::Object(identities)) = body.pointer_mut("/identity/userAssignedIdentities")
        else {
            return;
        };
        for (id, entry) in identities {
            if let Some(identity) = ResourceId::parse(id).and_then(|id| self.store.get(&id)) {
                let field = |name| identity.body.pointer(name);
                *entry = json!({"clientId": field("/properties/clientId"), "principalId": field("/properties/principalId")});
            }
        }
    }
}
