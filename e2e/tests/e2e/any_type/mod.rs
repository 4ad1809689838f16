//! Types that are not built in: as `AzureResource`, and as kinds from `armature catalog add`.

mod added;
mod azure_resource;

use arm_sim::{Fault, Match, group_id, resource_id};
use armature_api::names::annotation::REFRESH;
use armature_e2e::fixtures::{LOCATION, Manifest, identity, resource_group};
use armature_e2e::{Exporter, Reconciler, Resolver, TestEnvironment, wait_until};
use serde_json::{Value, json};

const PASSWORD: &str = "a-password-for-a-widget";

fn build_secret(environment: &TestEnvironment, password: &str) {
    let data = json!({"stringData": {"password": environment.track_secret(password)}});
    environment.apply_json(Manifest::new("v1", "Secret", "admin").with_patch(data));
}

fn build_password_reference() -> Value {
    json!({"name": "admin", "key": "password"})
}

fn build_app() -> Value {
    json!({"group": "managedidentity.azure.com", "kind": "UserAssignedIdentity", "name": "app"})
}

/// Exports the location, at `location` below status, and a key from an action.
fn build_exports(location: &str) -> Value {
    json!({"operatorSpec": {
        "actions": {"keys": "listKeys"},
        "configMapExpressions": [{"name": "out", "key": "at", "value": format!("self.status.{location}")}],
        "secretExpressions": [{"name": "out", "key": "key", "value": "secret.keys.primaryKey"}],
    }})
}

/// Creates, updates and deletes a resource. `manifest` is owned by `group`, has the tag `team`,
/// uses [`build_exports`], and has the id of [`build_app`] at `identity_path` in ARM.
fn check_lifecycle(
    environment: &TestEnvironment,
    manifest: Manifest,
    arm_type: &str,
    identity_path: &str,
) {
    let (sim, id) = (environment.sim(), resource_id("group", &format!("{arm_type}/it")));
    let key = &environment.track_secret("a-key-from-an-action");
    sim.inject(Fault::reply(
        Match::post(format!("{id}/listKeys")),
        200,
        json!({"primaryKey": key}),
    ));
    build_secret(environment, PASSWORD);
    let object = environment.apply_json(manifest);
    object.wait_for_reason("OwnerResolved", "WaitingForOwner");
    let group = environment.apply_json(resource_group("group"));
    let app = environment.apply_json(identity("app", "group"));
    object.wait_until_ready();
    assert_eq!(object.get_arm_id(), id);
    let held = sim.field(&id, identity_path).to_string().to_lowercase();
    assert!(held.contains(&app.get_arm_id().to_lowercase()), "{held}");
    assert_eq!(environment.config_map("out").wait_for_key("at"), LOCATION);
    assert_eq!(&environment.secret("out").wait_for_key("key"), key);

    // No type marks these as secrets.
    let [named, signed] =
        ["a-tag-named-like-one", "a-signature"].map(|secret| environment.track_secret(secret));
    let unmarked = json!({"apiToken": named, "link": format!("https://host/?sig={signed}")});
    sim.edit(&id, json!({"tags": unmarked})).unwrap();
    let reads = sim.count(Match::get(&id));
    object.annotate(REFRESH, "0");
    wait_until("a read", || sim.count(Match::get(&id)) > reads);
    environment.wait_until_idle();
    let stored = object.get().to_string();
    assert!(!stored.contains(&named) && !stored.contains(&signed), "{stored}");

    sim.edit(&id, json!({"tags": {"team": "theirs"}})).unwrap();
    object.annotate(REFRESH, "1");
    wait_until("the drift to be mended", || sim.field(&id, "/tags/team") == "ours");
    object.wait_until_ready();
    environment.wait_until_idle();
    assert_eq!(sim.count(Match::put(&id)), 2);
    let stored = object.get().to_string();
    assert!(!stored.contains(PASSWORD) && !stored.contains(key), "{stored}");

    // A typed kind refers to it, whatever kind it is.
    let typed = object.get_object();
    let target = json!({"group": typed.group(), "kind": typed.kind, "name": "it"});
    let grant = Manifest::new("authorization.azure.com/v1api20220401", "RoleAssignment", "grant");
    let role = json!({"wellKnownName": "Reader"});
    let spec = json!({"owner": target, "principalId": "p", "roleDefinitionReference": role});
    let grant = environment.apply_json(grant.with_spec(spec));
    grant.wait_until_ready();
    assert!(grant.get_arm_id().starts_with(&id));

    grant.delete().wait_until_deleted();
    object.delete().wait_until_deleted();
    assert!(sim.resource(&id).is_none() && sim.resource(&group.get_arm_id()).is_some());
}
