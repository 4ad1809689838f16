//! Key Vault's create modes.

use arm_sim::{Fault, Match, Quirk, TENANT, group_id, resource_id};
use armature_e2e::fixtures::Manifest;
use armature_e2e::{Reconciler, SkipCause, TestEnvironment, block_on};
use serde_json::{Value, json};

use super::{POLICY, build_child, seed_resource, start_environment};

/// The object's name is not the vault's, as ASO purges by the wrong one.
fn build_vault(mode: &str) -> Manifest {
    build_child(&group_id("g"), "keyvault.azure.com/v1api20230701", "Vault", "object").with_spec(json!({
        "azureName": "keys", "location": "West Europe",
        "properties": {"createMode": mode, "tenantId": TENANT, "sku": {"family": "A", "name": "standard"}},
    }))
}

fn get_vault_id() -> String {
    resource_id("g", "Microsoft.KeyVault/vaults/keys")
}

fn get_key_id() -> String {
    format!("{}/keys/signing", get_vault_id())
}

/// Leaves a deleted vault that holds a key.
fn create_and_delete(environment: &TestEnvironment, manifest: Manifest) {
    let vault = environment.apply_json(manifest);
    vault.wait_until_ready();
    seed_resource(environment, &get_key_id());
    vault.delete().wait_until_deleted();
}

fn list_sent_modes(environment: &TestEnvironment) -> Vec<Value> {
    let puts = environment.sim().requests(Match::put(get_vault_id()));
    puts.iter().map(|put| put.body["properties"]["createMode"].clone()).collect()
}

#[test]
fn create_or_recover_recovers_a_deleted_vault_and_is_never_drift() {
    let environment = start_environment();
    create_and_delete(&environment, build_vault("createOrRecover"));

    let recovered = environment.apply_json(build_vault("createOrRecover"));
    recovered.wait_until_ready();
    assert!(environment.sim().exists(&get_key_id()));
    environment.apply_json(build_vault("purgeThenCreate")).wait_until_ready();
    environment.get_replica(Reconciler).wait_for_reconciles("Vault", 2);
    assert_eq!(list_sent_modes(&environment), ["default", "recover"]);
    assert!(!recovered.wait_for_condition("Synced").message.contains("createMode"));
}

#[test]
fn a_recovered_vault_that_kept_its_old_settings_is_then_updated() {
    let environment = start_environment();
    create_and_delete(&environment, build_vault("default"));
    environment
        .sim()
        .quirk(get_vault_id().as_str(), Quirk::Forces("/tags".into(), json!({"from": "before"})));
    let reads = environment.sim().inject(Fault::stall(Match::get("*/deletedVaults/*")));
    let manifest = build_vault("recover").with_spec(json!({"tags": {"from": "now"}}));
    let recovered =
        environment.run_unverified(SkipCause::Race, || environment.apply_json(manifest));
    block_on(environment.sim().wait_for_count(Match::put(get_vault_id()), 2)).unwrap();
    environment.sim().clear_quirks();

    recovered.wait_until_ready();
    assert_eq!(list_sent_modes(&environment), [json!("default"), json!("recover"), Value::Null]);
    assert_eq!(reads.hits(), 0, "ARM's own mode needs no lookup");
}

#[test]
fn a_vault_is_purged_once_and_only_under_a_policy_that_allows_delete() {
    let environment = start_environment();
    create_and_delete(&environment, build_vault("purgeThenCreate"));
    let purges = || environment.sim().count(Match::post("*/deletedVaults/keys/purge"));

    let object =
        environment.apply_json(build_vault("purgeThenCreate").with_annotation(POLICY, "skip"));
    object.wait_for_reason("Ready", "AzureResourceNotFound");
    object.annotate(POLICY, "detach-on-delete");
    assert!(object.wait_for_reason("Ready", "Failed").message.contains("does not allow Delete"));
    assert_eq!(purges(), 0);

    let purge = environment.sim().hold(Match::post("*/purge"));
    object.annotate(POLICY, "manage");
    object.wait_until("the purge", |vault| {
        vault["status"]["armature"]["applied"]["operation"].is_object()
    });
    environment.restart_replica(Reconciler).wait_for_reconciles("Vault", 2);
    purge.release();
    object.wait_until_ready();
    assert_eq!((purges(), environment.sim().exists(&get_key_id())), (1, false));
    assert_eq!(list_sent_modes(&environment), ["default", "default"]);
}
