//! Tests of the kind-specific decisions.

use armature_api::policy::{DeclaredPolicy, ReconcilePolicy};
use armature_api::status::Origin;
use armature_api::{ArmId, Object};
use armature_catalog::Version;
use serde_json::{Value, json};

use super::vault::{CreateMode, VaultCreateAction};
use super::{alias, backup, role};
use crate::{EffectivePermissions, KindCapabilities};

fn get_storage_version(service: &str, kind: &str) -> &'static Version {
    armature_catalog::find_kind(&format!("{service}.azure.com"), kind).unwrap().storage_version()
}

fn build_vault_id(group: &str) -> ArmId {
    let group = ArmId::from_resource_group("s", group).unwrap();
    ArmId::from_scope(Some(&group), "Microsoft.KeyVault", "vaults", "v").unwrap()
}

#[test]
fn role_lookup_ignores_case_and_custom_roles() {
    let assignment = get_storage_version("authorization", "RoleAssignment");
    let build_definition =
        |guid, name, kind| json!({"name": guid, "properties": {"roleName": name, "type": kind}});
    let roles = role::BuiltInRoles::from_definitions(&[
        build_definition("1", "Reader", "BuiltInRole"),
        build_definition("2", "reader", "CustomRole"),
        json!(null),
    ]);
    assert_eq!(roles.find_guid(assignment, "READER"), Ok("1"));
    assert!(
        roles
            .find_guid(assignment, "Raeder")
            .unwrap_err()
            .message
            .ends_with("did you mean \"Reader\"?")
    );
}

#[test]
fn role_definition_id_is_in_the_subscription_of_the_assignment_if_any() {
    for (scope, prefix) in [
        ("/subscriptions/s/resourceGroups/g", "/subscriptions/s"),
        ("/providers/Microsoft.Management/managementGroups/m", ""),
    ] {
        let id = format!("{scope}/providers/Microsoft.Authorization/roleAssignments/a");
        let mut body = json!({"properties": {"roleDefinitionId": "Reader"}});
        role::set_role_definition_id("1", &id.parse().unwrap(), &mut body);
        let expected = format!("{prefix}/providers/Microsoft.Authorization/roleDefinitions/1");
        assert_eq!(body["properties"]["roleDefinitionId"], expected);
    }
}

#[test]
fn vault_purge_requires_both_the_create_mode_and_the_delete_permission() {
    use CreateMode::*;
    use ReconcilePolicy::{DetachOnDelete, Manage};
    let build_deleted_vault = |group, is_protected: bool| {
        Some(
            json!({"properties": {"vaultId": build_vault_id(group), "purgeProtectionEnabled": is_protected}}),
        )
    };
    let vault = get_storage_version("keyvault", "Vault");
    let cases: [(_, Option<Value>, _, _); 10] = [
        (Default, build_deleted_vault("g", false), Manage, Ok(VaultCreateAction::Create)),
        (Recover, None, Manage, Ok(VaultCreateAction::Recover)),
        (CreateOrRecover, None, Manage, Ok(VaultCreateAction::Create)),
        (
            CreateOrRecover,
            build_deleted_vault("G", true),
            DetachOnDelete,
            Ok(VaultCreateAction::Recover),
        ),
        (CreateOrRecover, build_deleted_vault("other", false), Manage, Err("resource group other")),
        (PurgeThenCreate, None, DetachOnDelete, Ok(VaultCreateAction::Create)),
        (PurgeThenCreate, build_deleted_vault("g", false), Manage, Ok(VaultCreateAction::Purge)),
        (
            PurgeThenCreate,
            build_deleted_vault("other", false),
            Manage,
            Ok(VaultCreateAction::Purge),
        ),
        (
            PurgeThenCreate,
            build_deleted_vault("g", false),
            DetachOnDelete,
            Err("does not allow Delete"),
        ),
        (PurgeThenCreate, build_deleted_vault("g", true), Manage, Err("purge protection")),
    ];
    for (mode, deleted, policy, expected) in cases {
        let permissions = DeclaredPolicy::default().to_effective_policy(Some(policy)).permissions;
        match (
            mode.decide_create_action(vault, &build_vault_id("g"), deleted.as_ref(), permissions),
            expected,
        ) {
            (Err(problem), Err(fragment)) => {
                assert!(problem.message.contains(fragment), "{problem}")
            }
            (action, expected) => assert_eq!(action.ok(), expected.ok(), "{mode:?} {deleted:?}"),
        }
    }
}

#[test]
fn deleted_vault_id_has_the_azure_name_and_the_normalized_location() {
    let body = json!({"location": "West US 2"});
    let id = CreateMode::PurgeThenCreate.get_deleted_vault_id(&build_vault_id("g"), &body).unwrap();
    let expected =
        "/subscriptions/s/providers/Microsoft.KeyVault/locations/westus2/deletedVaults/v";
    assert_eq!(id.as_str(), expected);
    assert_eq!(CreateMode::Default.get_deleted_vault_id(&build_vault_id("g"), &body), None);
}

#[test]
fn backup_sync_requires_a_user_error_and_the_update_permission() {
    let instance = get_storage_version("dataprotection", "BackupVaultsBackupInstance");
    let needs_sync = |status, code, policy| {
        let protection = json!({"status": status, "errorDetails": {"code": code}});
        let permissions = EffectivePermissions {
            policy: DeclaredPolicy::default().to_effective_policy(policy),
            origin: Origin::Created,
            capabilities: KindCapabilities::from_version(instance),
        };
        let live = json!({"properties": {"protectionStatus": protection}});
        backup::needs_sync(instance, &live, permissions)
    };
    assert!(needs_sync("ProtectionError", "UserErrorMissingRole", None));
    assert!(!needs_sync("ProtectionError", "UserErrorMissingRole", Some(ReconcilePolicy::Skip)));
    assert!(!needs_sync("ProtectionError", "InternalError", None));
    assert!(!needs_sync("ConfiguringProtection", "UserErrorMissingRole", None));
}

#[test]
fn alias_without_a_valid_subscription_id_is_an_error() {
    let alias = get_storage_version("subscription", "Alias");
    let get_subscription =
        |id| alias::get_subscription(alias, &json!({"properties": {"subscriptionId": id}}));
    assert_eq!(get_subscription(json!("s")), Ok(ArmId::from_subscription("s").ok()));
    assert!(
        [json!(null), json!(""), json!("s/resourceGroups/g")]
            .map(get_subscription)
            .iter()
            .all(Result::is_err)
    );
    let action = alias::decide_subscription_deletion(
        &Object::default(),
        &ArmId::from_subscription("s").unwrap(),
    );
    assert_ne!(action, alias::SubscriptionDeletionAction::Cancel);
}

#[test]
fn hooks_ignore_other_kinds_with_the_same_fields() {
    let other = get_storage_version("dbformysql", "FlexibleServer");
    let fields = json!({
        "roleDefinitionReference": {"wellKnownName": "Reader"},
        "properties": {"createMode": "recover", "subscriptionId": "s"},
    });
    assert_eq!(role::get_role_name(other, &fields), None);
    assert_eq!(CreateMode::from_spec(other, &fields), None);
    assert_eq!(alias::get_subscription(other, &fields), Ok(None));
}

fn get_azure_resource_version(arm_type: &str) -> &'static Version {
    let spec = json!({"type": arm_type, "apiVersion": "2022-04-01", "owner": {"name": "g"}});
    let kind = armature_catalog::find_kind("armature.dev", "AzureResource").unwrap();
    kind.select_version(&Object { spec, ..Object::default() }).unwrap()
}

#[test]
fn unknown_role_error_names_the_field_that_the_kind_has() {
    let reference = json!({"wellKnownName": "Reader"});
    for (version, spec, expected_prefix) in [
        (
            get_storage_version("authorization", "RoleAssignment"),
            json!({"roleDefinitionReference": reference}),
            "spec.roleDefinitionReference.wellKnownName: ",
        ),
        (
            get_azure_resource_version("Microsoft.Authorization/roleAssignments"),
            json!({"body": {"properties": {"roleDefinitionId": {"$reference": reference}}}}),
            "spec.body.properties.roleDefinitionId.$reference.wellKnownName: ",
        ),
    ] {
        let name = role::get_role_name(version, &spec).unwrap();
        let problem = role::BuiltInRoles::default().find_guid(version, name).unwrap_err();
        assert!(problem.message.starts_with(expected_prefix), "{problem}");
    }
}

#[test]
fn deleted_vault_error_names_the_field_that_the_kind_has() {
    let properties = json!({"createMode": "purgeThenCreate"});
    let deleted_vault = json!({"properties": {"purgeProtectionEnabled": true}});
    let permissions = DeclaredPolicy::default().to_effective_policy(None).permissions;
    for (version, spec, expected_prefix) in [
        (
            get_storage_version("keyvault", "Vault"),
            json!({"properties": properties}),
            "spec.properties.createMode: ",
        ),
        (
            get_azure_resource_version("Microsoft.KeyVault/vaults"),
            json!({"body": {"properties": properties}}),
            "spec.body.properties.createMode: ",
        ),
    ] {
        let mode = CreateMode::from_spec(version, &spec).unwrap();
        let id = build_vault_id("g");
        let problem =
            mode.decide_create_action(version, &id, Some(&deleted_vault), permissions).unwrap_err();
        assert!(problem.message.starts_with(expected_prefix), "{problem}");
    }
}
