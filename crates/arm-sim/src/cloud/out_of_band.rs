//! Direct access to the resources, for tests and the `/_sim/` API.

use serde_json::{Value, json};

use super::{Cloud, Quirk, quirks::QuirkRegistry, save};
use crate::{
    Error, Match,
    id::{ResourceId, SUBSCRIPTION_TYPE},
    pointer,
};

impl Cloud {
    /// Creates or replaces the resource `id` as a PUT would, creates any missing ancestors, and
    /// returns the stored body.
    ///
    /// Unlike a PUT, `body` can set computed fields such as an identity's `principalId`.
    pub fn seed(&mut self, id: &str, body: Value) -> Result<Value, Error> {
        let resource_id = parse_resource_id(id)?;
        if !body.is_object() {
            return Err(Error::InvalidBody(id.into()));
        }
        let location = body.get("location").cloned().unwrap_or_else(|| "westeurope".into());
        for ancestor in resource_id.ancestors().collect::<Vec<_>>().iter().rev() {
            if !ancestor.always_exists() && self.store.get(ancestor).is_none() {
                self.save_resource(ancestor, json!({"location": location}));
            }
        }
        self.snapshot_for_stale_reads(&resource_id);
        self.save_resource(&resource_id, body.clone());
        if let Some(resource) = self.store.get_mut(&resource_id) {
            for field in resource
                .behavior
                .computed
                .keys()
                .map(String::as_str)
                .chain([save::PROVISIONING_STATE])
            {
                body.pointer(field).into_iter().for_each(|seeded_value| {
                    pointer::set_value(&mut resource.body, field, seeded_value.clone())
                });
            }
        }
        self.resource(id).ok_or_else(|| Error::NotFound(id.into()))
    }

    /// Applies the JSON merge patch `patch` to the stored body, including computed fields.
    pub fn edit(&mut self, id: &str, patch: Value) -> Result<(), Error> {
        let resource_id = parse_resource_id(id)?;
        if !patch.is_object() {
            return Err(Error::InvalidBody(id.into()));
        }
        self.snapshot_for_stale_reads(&resource_id);
        let resource =
            self.store.get_mut(&resource_id).ok_or_else(|| Error::NotFound(id.into()))?;
        json_patch::merge(&mut resource.body, &patch);
        self.update_etags(&resource_id);
        Ok(())
    }

    /// Deletes `id` and its descendants, and returns whether it existed.
    pub fn remove(&mut self, id: &str) -> bool {
        ResourceId::parse(id).is_some_and(|id| self.delete_recursively(&id))
    }

    /// Returns the stored body: the request body including secrets, plus generated fields and
    /// embedded children.
    pub fn resource(&self, id: &str) -> Option<Value> {
        Some(self.build_stored_body(self.store.get(&ResourceId::parse(id)?)?))
    }

    /// Returns the body that a GET of `id` returns.
    pub fn read(&self, id: &str) -> Option<Value> {
        Some(self.render_resource(self.store.get_visible(&ResourceId::parse(id)?)?))
    }

    /// Returns the ids of the resources that match the path and type of `matcher`.
    pub fn ids(&self, matcher: &Match) -> Vec<String> {
        self.store
            .iter()
            .filter(|resource| matcher.matches_resource(&resource.id))
            .map(|resource| resource.id.text.clone())
            .collect()
    }

    /// Regenerates the keys of `id`, and of the authorization rules that were created implicitly
    /// with it.
    pub fn rotate_keys(&mut self, id: &str) -> Result<(), Error> {
        let resource = self
            .store
            .get_mut(&parse_resource_id(id)?)
            .ok_or_else(|| Error::NotFound(id.into()))?;
        resource.key_rotation_count += 1;
        for (implicit_id, _) in resource.list_implicit_resources() {
            self.store
                .get_mut(&implicit_id)
                .into_iter()
                .for_each(|implicit_resource| implicit_resource.key_rotation_count += 1);
        }
        Ok(())
    }

    pub(crate) fn add_quirk(&mut self, matcher: Match, quirk: Quirk) {
        self.quirks.add(matcher, quirk);
    }

    pub(crate) fn clear_quirks(&mut self) {
        self.quirks = QuirkRegistry::default();
    }
}

fn parse_resource_id(id: &str) -> Result<ResourceId, Error> {
    ResourceId::parse(id)
        .filter(|id| !id.has_type(SUBSCRIPTION_TYPE))
        .ok_or_else(|| Error::InvalidId(id.into()))
}
