//! A soft-deleted key vault reserves its name, and `createMode` says how a create handles that.
//!
//! The mode applies only to a create, and no GET returns it. It is therefore removed from the desired
//! body, and [`VaultCreateAction::set_create_mode`] adds it to the one PUT that needs it.

use armature_api::policy::{Action, Permissions};
use armature_api::{ArmId, Problem, Reason};
use armature_catalog::Version;
use armature_catalog::rules::Hook;
use serde::Deserialize;
use serde_json::Value;

const CREATE_MODE: &str = "createMode";

/// The value of `createMode` in a vault's spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CreateMode {
    /// Creates a new vault. ARM rejects that if a deleted vault has the name.
    Default,
    /// Recovers the deleted vault. ARM rejects that if there is none.
    Recover,
    /// Recovers the deleted vault if there is one, and otherwise creates. ARM has no such mode.
    CreateOrRecover,
    /// Purges the deleted vault if there is one, and then creates. ARM has no such mode.
    PurgeThenCreate,
}

/// How to create a vault that does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaultCreateAction {
    /// Send a PUT with `createMode: default`.
    Create,
    /// Send a PUT with `createMode: recover`.
    Recover,
    /// Purge the deleted vault permanently. The create follows when the purge has completed.
    Purge,
}

/// Returns the keys that lead from `spec` to `createMode`.
fn get_create_mode_path(version: &Version) -> &'static [&'static str] {
    if version.untyped_body.is_some() {
        &["body", "properties", CREATE_MODE]
    } else if version.spec.find_field(CREATE_MODE).is_some() {
        // An added kind has its ARM `properties` directly under `spec`.
        &[CREATE_MODE]
    } else {
        &["properties", CREATE_MODE]
    }
}

impl CreateMode {
    /// Returns the mode in `spec`, or `None` if it has none or `version` is not a key vault.
    pub fn from_spec(version: &Version, spec: &Value) -> Option<Self> {
        if version.rules().hook != Some(Hook::VaultCreateModes) {
            return None;
        }
        let value = get_create_mode_path(version).iter().fold(spec, |parent, key| &parent[key]);
        Self::deserialize(value).ok()
    }

    /// Removes `properties.createMode` from the desired `body`, so that it is never compared.
    pub fn remove_from_body(self, body: &mut Value) {
        if let Some(properties) = body.get_mut("properties").and_then(Value::as_object_mut) {
            properties.remove(CREATE_MODE);
        }
    }

    /// Returns the id of the deleted vault to read before creating `id` with `body`, or `None` if
    /// this mode does not depend on one.
    pub fn get_deleted_vault_id(self, id: &ArmId, body: &Value) -> Option<ArmId> {
        if !matches!(self, Self::CreateOrRecover | Self::PurgeThenCreate) {
            return None;
        }
        let location = body["location"].as_str()?.replace(' ', "").to_lowercase();
        let subscription = ArmId::from_subscription(id.subscription_id()?).ok()?;
        let location_id =
            ArmId::from_scope(Some(&subscription), id.provider(), "locations", &location).ok()?;
        location_id.join_child("deletedVaults", id.name()).ok()
    }

    /// Decides how to create the vault `id`. `deleted_vault` is the resource at
    /// [`get_deleted_vault_id`](Self::get_deleted_vault_id), if it exists.
    pub fn decide_create_action(
        self,
        version: &Version,
        id: &ArmId,
        deleted_vault: Option<&Value>,
        permissions: Permissions,
    ) -> Result<VaultCreateAction, Problem> {
        let deleted_properties = deleted_vault.map(|vault| &vault["properties"]);
        let other_original_id = deleted_properties
            .and_then(|properties| properties["vaultId"].as_str()?.parse::<ArmId>().ok())
            .filter(|original_id| original_id != id);
        let explanation = match (self, deleted_properties, other_original_id) {
            (Self::Recover, ..) | (Self::CreateOrRecover, Some(_), None) => {
                return Ok(VaultCreateAction::Recover);
            }
            (Self::Default, ..) | (_, None, _) => return Ok(VaultCreateAction::Create),
            (Self::CreateOrRecover, _, Some(original_id)) => format!(
                "and can be recovered only into resource group {}; make that the owner, or choose another spec.azureName",
                original_id.resource_group_name().unwrap_or_default()
            ),
            (Self::PurgeThenCreate, ..) if !permissions.allows(Action::Delete) => format!(
                "and the policy {permissions} does not allow Delete, which a purge needs; allow it, or use createOrRecover"
            ),
            (Self::PurgeThenCreate, Some(properties), _)
                if properties["purgeProtectionEnabled"] == true =>
            {
                "and has purge protection; use createOrRecover, or choose another spec.azureName"
                    .to_owned()
            }
            (Self::PurgeThenCreate, ..) => return Ok(VaultCreateAction::Purge),
        };
        let message = format!(
            "spec.{}: a deleted vault is named {}, {explanation}",
            get_create_mode_path(version).join("."),
            id.name()
        );
        Err(Problem::error(Reason::Failed, message))
    }
}

impl VaultCreateAction {
    /// Sets `properties.createMode` in the `body` of the create to the value that ARM accepts.
    pub fn set_create_mode(self, body: &mut Value) {
        let mode = if self == Self::Recover { "recover" } else { "default" };
        if let Some(properties) = body.get_mut("properties").and_then(Value::as_object_mut) {
            properties.insert(CREATE_MODE.to_owned(), mode.into());
        }
    }
}
