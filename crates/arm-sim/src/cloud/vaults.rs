//! Key Vault soft delete: a deleted vault's name is reserved until it is recovered or purged.

use serde_json::{Value, json};

use super::{
    Cloud, OperationFaults, errors::unknown_path_error, operations::OperationKind,
    state::DeletedVault, store::Resource,
};
use crate::{
    Style,
    id::ResourceId,
    kinds::normalize_location,
    message::{HandlerResult, HttpRequest, HttpResponse},
    pointer,
};

const TYPE: &str = "Microsoft.KeyVault/vaults";

impl Cloud {
    /// Records each vault in `removed` that has soft delete enabled, with its keys and secrets.
    pub(super) fn soft_delete_vaults(&mut self, removed: Vec<Resource>) {
        let has_soft_delete = |vault: &Resource| {
            vault.body.pointer("/properties/enableSoftDelete") != Some(&Value::Bool(false))
        };
        for mut resource in removed {
            resource.operation = None;
            if resource.id.has_type(TYPE) && has_soft_delete(&resource) {
                self.deleted_vaults.insert(
                    resource.id.name().to_lowercase(),
                    DeletedVault { vault: resource, children: Vec::new() },
                );
            } else if let Some(vault) =
                resource.id.parent().filter(|parent| resource.id.is_nested && parent.has_type(TYPE))
                && self.store.get(&vault).is_none()
                && let Some(deleted) = self.deleted_vaults.get_mut(&vault.name().to_lowercase())
            {
                deleted.children.push(resource);
            }
        }
    }

    /// Runs before a write. Restores a soft-deleted vault if `createMode` is `recover`, and
    /// otherwise returns a 409 if its name is reserved.
    pub(super) fn recover_vault_if_requested(
        &mut self,
        id: &ResourceId,
        body: &Value,
    ) -> Result<(), HttpResponse> {
        if !id.has_type(TYPE) {
            return Ok(());
        }
        let should_recover = match pointer::get_str(body, "/properties/createMode")
            .map(str::to_lowercase)
            .as_deref()
        {
            None | Some("default") => false,
            Some("recover") => true,
            Some(other) => {
                return Err(HttpResponse::error(
                    400,
                    "BadRequest",
                    format!("'{other}' is not a createMode."),
                ));
            }
        };
        let name = id.name().to_lowercase();
        match self.deleted_vaults.get(&name) {
            None if should_recover && self.store.get(id).is_none() => Err(HttpResponse::error(
                404,
                "VaultNotFound",
                "There is no deleted vault of this name to recover.",
            )),
            None => Ok(()),
            Some(deleted) if should_recover && deleted.vault.id.key == id.key => {
                let recovered = self.deleted_vaults.remove(&name).into_iter();
                recovered
                    .flat_map(|deleted| deleted.children.into_iter().chain([deleted.vault]))
                    .for_each(|resource| self.store.insert(resource));
                Ok(())
            }
            Some(_) => {
                let message = "A vault with the same name already exists in deleted state. Recover or purge it.";
                Err(HttpResponse::error(409, "ConflictError", message))
            }
        }
    }

    /// Gets or purges a soft-deleted vault. `path` is the subscription, location and name, in lower
    /// case.
    pub(super) fn handle_deleted_vault(
        &mut self,
        request: &HttpRequest,
        operation_faults: OperationFaults,
        path: [&str; 3],
        action: &[&str],
    ) -> HandlerResult {
        let [subscription, location, name] = path;

        let vault = (self.deleted_vaults.get(name).map(|deleted| &deleted.vault))
            .filter(|vault| {
                vault.id.subscription().is_some_and(|vault_subscription| {
                    vault_subscription.eq_ignore_ascii_case(subscription)
                })
            })
            .filter(|vault| {
                pointer::get_str(&vault.body, "/location").map(normalize_location)
                    == Some(normalize_location(location))
            })
            .ok_or_else(|| {
                HttpResponse::error(
                    404,
                    "ResourceNotFound",
                    format!("No deleted vault is named '{name}'."),
                )
            })?;
        let has_purge_protection =
            vault.body.pointer("/properties/enablePurgeProtection") == Some(&Value::Bool(true));
        match (request.method.as_str(), action) {
            ("GET", []) => {
                let properties = json!({"vaultId": vault.id.text, "location": location, "purgeProtectionEnabled": has_purge_protection});
                let arm_type = "Microsoft.KeyVault/deletedVaults";
                Ok(HttpResponse::new(
                    200,
                    json!({"id": request.path, "name": name, "type": arm_type, "properties": properties}),
                ))
            }
            ("POST", ["purge"]) if has_purge_protection => Err(HttpResponse::error(
                405,
                "MethodNotAllowed",
                "A vault with purge protection cannot be purged.",
            )),
            ("POST", ["purge"]) => Ok(self.start_action(
                request,
                OperationKind::Purge(name.into()),
                Style::Location,
                operation_faults,
            )),
            _ => Err(unknown_path_error(request)),
        }
    }
}
