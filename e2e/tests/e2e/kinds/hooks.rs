//! Role names, the two deleters, and the backup sync.

use arm_sim::{CLIENT, Fault, Match, Quirk, SUBSCRIPTION, TENANT, group_id, resource_id};
use armature_api::names::annotation::{CANCEL_SUBSCRIPTION, CREDENTIAL_FROM};
use armature_e2e::fixtures::{self, Manifest};
use armature_e2e::{ObjectHandle, Reconciler, Resolver, TestEnvironment, block_on};
use serde_json::json;

use super::{POLICY, build_child, seed_resource, start_environment};

const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";

fn build_assignment(name: &str, role: &str) -> Manifest {
    build_child(&group_id("g"), "authorization.azure.com/v20220401", "RoleAssignment", name)
        .with_spec(
            json!({"principalId": CLIENT, "roleDefinitionReference": {"wellKnownName": role}}),
        )
}

fn get_role_id(environment: &TestEnvironment, assignment: &ObjectHandle) -> String {
    assignment.wait_until_ready();
    let role = environment.sim().field(&assignment.get_arm_id(), "/properties/roleDefinitionId");
    role.as_str().unwrap().to_owned()
}

fn get_reader_role_id(subscription: &str) -> String {
    format!(
        "/subscriptions/{subscription}/providers/Microsoft.Authorization/roleDefinitions/{READER}"
    )
}

#[test]
fn role_names_are_listed_once_and_within_the_allowed_scopes() {
    let environment = TestEnvironment::builder()
        .with_env("ARMATURE_ALLOWED_SCOPES", &group_id("g"))
        .with_env("AZURE_SYNC_PERIOD", "1s")
        .start(&[Resolver, Reconciler]);
    seed_resource(&environment, &group_id("g"));
    let [plain, upper_case, misspelt] = [("a", "Reader"), ("b", "READER"), ("c", "Raeder")]
        .map(|(name, role)| environment.apply_json(build_assignment(name, role)));

    assert_eq!(get_role_id(&environment, &plain), get_reader_role_id(SUBSCRIPTION));
    assert_eq!(get_role_id(&environment, &upper_case), get_reader_role_id(SUBSCRIPTION));
    let message = misspelt.wait_for_reason("Ready", "Failed").message;
    assert!(message.contains("wellKnownName") && message.contains("\"Reader\"?"), "{message}");
    environment.get_replica(Reconciler).wait_for_reconciles("RoleAssignment", 4);
    assert_eq!(
        (environment.sim().count(Match::get("*/roleDefinitions")), environment.sim().writes()),
        (1, 2)
    );
}

#[test]
fn a_product_is_deleted_with_its_subscriptions_unless_policy_protects_one() {
    let environment = TestEnvironment::builder().start(&[Resolver, Reconciler]);
    let service = resource_id("g", "Microsoft.ApiManagement/service/apis");
    seed_resource(&environment, &service);
    let product = build_child(&service, "apimanagement.azure.com/v20220801", "Product", "object");
    let product =
        environment.apply_json(product.with_spec(json!({"azureName": "gold", "displayName": "G"})));
    product.wait_until_ready();
    let [customer, other] = [("customer", "gold"), ("other", "silver")].map(|(name, product)| {
        let scope = format!("{service}/products/{product}");
        let subscription = build_child(&service, "apimanagement.azure.com/v20220801", "Subscription", name);
        let spec = json!({"displayName": name, "scope": scope, "managementPolicies": ["Observe", "Create"]});
        environment.apply_json(subscription.with_spec(spec))
    });
    [&customer, &other].iter().for_each(|subscription| _ = subscription.wait_until_ready());
    let blocked = product.delete().wait_for_reason("Ready", "DeletionBlocked").message;
    assert!(blocked.contains(&customer.get_arm_id()) && !blocked.contains("/other"), "{blocked}");
    customer.patch(json!({"spec": {"managementPolicies": ["*"]}}));
    product.wait_until_deleted();

    let [delete] = &environment.sim().requests(Match::delete("*"))[..] else {
        panic!("not one DELETE")
    };
    assert_eq!(delete.path, format!("{service}/products/gold"));
    assert!(delete.uri.ends_with("&deleteSubscriptions=true"));
    assert_eq!(delete.if_match.as_deref(), Some("*"));
}

fn build_alias(name: &str) -> Manifest {
    Manifest::new("subscription.azure.com/v20211001", "Alias", name)
        .with_spec(json!({"properties": {"displayName": name, "workload": "DevTest"}}))
}

fn get_subscription_id(alias: &ObjectHandle) -> String {
    alias.wait_until_ready()["status"]["properties"]["subscriptionId"].as_str().unwrap().to_owned()
}

#[test]
fn the_children_of_an_alias_extend_its_subscription() {
    let environment = start_environment();
    let subscription = get_subscription_id(&environment.apply_json(build_alias("team")));
    let credential = [
        ("AZURE_SUBSCRIPTION_ID", subscription.as_str()),
        ("AZURE_TENANT_ID", TENANT),
        ("AZURE_CLIENT_ID", "33333333-3333-3333-3333-333333333333"),
        ("AZURE_CLIENT_SECRET", "team-secret"),
    ];
    environment.apply_json(fixtures::secret("team", &credential));
    let owner =
        json!({"armId": null, "group": "subscription.azure.com", "kind": "Alias", "name": "team"});
    let child = build_assignment("a", "Reader").with_spec(json!({"owner": owner}));
    let child = environment.apply_json(child.with_annotation(CREDENTIAL_FROM, "team"));

    assert_eq!(get_role_id(&environment, &child), get_reader_role_id(&subscription));
    assert!(child.get_arm_id().starts_with(&format!("/subscriptions/{subscription}/providers/")));
}

#[test]
fn a_subscription_is_cancelled_only_when_the_manifest_and_the_policy_both_say_so() {
    let environment = start_environment();
    let requesting = |name| build_alias(name).with_annotation(CANCEL_SUBSCRIPTION, "true");
    let manifests = [
        build_alias("silent"),
        requesting("detached").with_annotation(POLICY, "detach-on-delete"),
        requesting("gone"),
    ];
    let aliases = manifests.map(|manifest| environment.apply_json(manifest));
    let [.., cancelled] = aliases.each_ref().map(get_subscription_id);
    aliases.iter().for_each(|alias| alias.delete().wait_until_deleted());

    let posts = environment.sim().requests(Match::post("*"));
    let expected = format!("/subscriptions/{cancelled}/providers/Microsoft.Subscription/cancel");
    assert_eq!(posts.iter().map(|post| &post.path).collect::<Vec<_>>(), [&expected]);
    assert_eq!(
        environment.sim().ids("*/aliases/*"),
        ["/providers/Microsoft.Subscription/aliases/detached"]
    );
    aliases[0].wait_for_event("SubscriptionNotCancelled");
}

#[test]
fn a_backup_instance_is_synced_until_its_user_error_clears() {
    let environment = start_environment();
    let vault = resource_id("g", "Microsoft.DataProtection/backupVaults/v");
    let id = format!("{vault}/backupInstances/disk");
    seed_resource(&environment, &vault);
    let failure = json!({"status": "ProtectionError", "errorDetails": {"code": "UserErrorNoRole"}});
    environment
        .sim()
        .quirk(id.as_str(), Quirk::Forces("/properties/protectionStatus".into(), failure));
    let syncs = || Match::post(format!("{id}/sync"));
    environment.sim().inject(Fault::fail_operation(syncs(), "UserErrorNoRole", "No role.").once());
    let manifest = build_child(
        &vault,
        "dataprotection.azure.com/v20231101",
        "BackupVaultsBackupInstance",
        "disk",
    );
    let instance = environment.apply_json(manifest);

    instance.wait_for_event("UserErrorNoRole");
    instance.wait_for_reason("Observed", "PostReconciliationFailure");
    let second = block_on(environment.sim().wait_for_count(syncs(), 2));
    second.unwrap();
    environment.sim().clear_quirks();
    let repaired = json!({"properties": {"protectionStatus": {"status": "ProtectionConfigured"}}});
    environment.sim().edit(&id, repaired).unwrap();
    instance.wait_until_ready();
    assert_eq!(environment.sim().requests(syncs())[0].body, json!({"syncType": "Default"}));
    assert_eq!(environment.sim().writes(), 1, "a sync that fails is no reason to PUT again");
}
