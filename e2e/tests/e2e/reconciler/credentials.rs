//! An object uses its narrowest credential, and never falls back to a broader one.

use crate::conditions::READY;
use arm_sim::{CLIENT, Credential, SUBSCRIPTION, TENANT};
use armature_api::names::annotation::{ALLOW_GLOBAL_CREDENTIAL, CREDENTIAL_FROM};
use armature_e2e::fixtures::secret;

use super::*;

pub fn build_credential(name: &str, client: &str, password: &str) -> Manifest {
    secret(
        name,
        &[
            ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
            ("AZURE_TENANT_ID", TENANT),
            ("AZURE_CLIENT_ID", client),
            ("AZURE_CLIENT_SECRET", password),
        ],
    )
}

const TEAM: &str = "aaaaaaaa-0000-0000-0000-000000000001";
const OWN: &str = "aaaaaaaa-0000-0000-0000-000000000002";

#[test]
fn the_objects_credential_overrides_the_namespaces_and_a_missing_one_is_not_replaced() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.apply_json(build_credential("aso-credential", TEAM, "p"));
    environment.apply_json(build_app("shared")).wait_until_ready();
    let own = environment.apply_json(build_app("own").with_annotation(CREDENTIAL_FROM, "own"));
    assert_mentions(
        &own.wait_for_reason(READY, "CredentialNotFound").message,
        &[CREDENTIAL_FROM, "own"],
    );
    environment.apply_json(build_credential("own", OWN, "p"));
    own.wait_until_ready();
    let signed_in_as = |name| {
        environment.sim().requests(Match::put(get_app_id(name))).pop().unwrap().client.unwrap()
    };
    assert_eq!([signed_in_as("shared"), signed_in_as("own")], [TEAM, OWN]);
    assert_eq!(environment.sim().count(Match::any().by(CLIENT)), 0);
}

#[test]
fn a_wrong_secret_is_explained_and_a_rotated_one_needs_no_restart() {
    let environment = start_with_group(TestEnvironment::builder());
    environment
        .sim()
        .register_client(TEAM, Credential::Secret(environment.track_secret("right-secret-4711")));
    environment.apply_json(build_credential(
        "aso-credential",
        TEAM,
        &environment.track_secret("wrong-secret-4711"),
    ));
    let object = environment.apply_json(build_app("app"));
    assert_mentions(
        &object.wait_for_reason(READY, "AuthenticationFailed").message,
        &["AZURE_CLIENT_SECRET"],
    );
    environment.apply_json(build_credential("aso-credential", TEAM, "right-secret-4711"));
    object.wait_until_ready();
}

#[test]
fn a_deleted_namespace_keeps_its_credential_until_its_last_resource_is_deleted() {
    let builder =
        TestEnvironment::builder().with_namespace("team").with_chart_value("namespacedRBAC=false");
    let environment = start_with_group(builder);
    let team = environment.namespace("team");
    let credential_secret = team.apply_json(build_credential("aso-credential", TEAM, "p"));
    let objects = team.apply_batch((0..20).map(|number| build_app(&format!("app-{number}"))));
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    environment.get_replica(Reconciler).stop();
    team.namespace_object().delete();
    credential_secret.wait_until("its deletion to begin", |secret| {
        secret["metadata"]["deletionTimestamp"].is_string()
    });
    environment.start_replica(Reconciler);
    objects.iter().chain([&credential_secret]).for_each(ObjectHandle::wait_until_deleted);
    assert_eq!(
        (
            environment.sim().count(Match::delete("*").by(TEAM)),
            environment.sim().count(Match::any().by(CLIENT))
        ),
        (20, 0)
    );
}

#[test]
fn moving_to_the_global_credential_takes_an_annotation() {
    let environment = start_with_group(TestEnvironment::builder());
    let own = environment.apply_json(build_credential("own", OWN, "p"));
    let object = environment.apply_json(build_app("app").with_annotation(CREDENTIAL_FROM, "own"));
    object.wait_until_ready();
    own.delete();
    object.patch(json!({"metadata": {"annotations": {CREDENTIAL_FROM: null}}}));
    assert_mentions(
        &object.wait_for_reason(READY, "CredentialNotFound").message,
        &[ALLOW_GLOBAL_CREDENTIAL],
    );
    assert_eq!(environment.sim().count(Match::any().by(CLIENT)), 0);
    object.annotate(ALLOW_GLOBAL_CREDENTIAL, "true").wait_until_ready();
    own.wait_until_deleted();
}

#[test]
fn the_global_credential_serves_only_its_namespaces_and_scopes() {
    let builder = TestEnvironment::builder()
        .with_env("ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES", "azure in (shared)")
        .with_env("ARMATURE_ALLOWED_SCOPES", &group_id("group"));
    let environment = start_with_group(builder);
    let (inside, outside) = (
        environment.apply_json(build_app("app")),
        environment.apply_json(with_owner_id(build_app("outside"), &group_id("other"))),
    );
    assert_mentions(
        &inside.wait_for_reason(READY, "CredentialNotFound").message,
        &["azure in (shared)", "aso-credential"],
    );
    environment.namespace_object().label("azure", "shared");
    inside.wait_until_ready();
    outside.wait_for_reason(READY, "ScopeNotAllowed");
    assert_eq!(environment.sim().count(Match::path("*/other/*")), 0);
}

#[test]
fn with_no_credential_the_reconciler_stays_up_and_says_what_to_set() {
    let environment =
        TestEnvironment::builder().with_env("AZURE_SUBSCRIPTION_ID", "").start(&[Reconciler]);
    assert_mentions(
        &environment
            .apply_json(build_app("app"))
            .wait_for_reason(READY, "CredentialNotFound")
            .message,
        &["AZURE_SUBSCRIPTION_ID"],
    );
}
