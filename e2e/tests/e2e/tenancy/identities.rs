//! Another namespace's Secrets and identities are out of reach.

use armature_api::names::annotation::ALLOWED_IDENTITIES;

use super::*;

#[test]
fn a_secret_names_only_the_identities_that_its_namespace_lists() {
    let environment = start_environment(TestEnvironment::builder(), &[]);
    let token = environment.write_file("token", "the-operators-own-token");
    let [reconciler, _] = [Reconciler, Exporter].map(|component| {
        environment.start_replica_with_env(component, &[("AZURE_FEDERATED_TOKEN_FILE", &token)])
    });
    let other = environment.namespace("other");
    other.namespace_object().annotate(ALLOWED_IDENTITIES, OTHER_CLIENT_ID);
    other.apply_json(build_credential("aso-credential", OTHER_CLIENT_ID, &[]));
    other.apply_json(build_app("theirs")).wait_until_ready();

    for mode in ["workloadidentity", "podidentity"] {
        let secret = build_credential(mode, OTHER_CLIENT_ID, &[("AUTH_MODE", mode)]);
        environment.apply_json(secret.with_annotation(ALLOWED_IDENTITIES, "*"));
        let object = build_app(mode)
            .with_annotation(CREDENTIAL_FROM, mode)
            .with_annotation(ALLOWED_IDENTITIES, "*");
        let message =
            environment.apply_json(object).wait_for_reason(READY, "IdentityNotAllowed").message;
        assert!(
            [OTHER_CLIENT_ID, ALLOWED_IDENTITIES, environment.name()]
                .iter()
                .all(|part| message.contains(part))
        );
    }

    environment.apply_json(build_credential("aso-credential", OWN_CLIENT_ID, &[]));
    let account = environment.apply_json(build_exporting_account("work"));
    account.wait_for_reason(READY, "IdentityNotAllowed");
    environment.namespace_object().annotate(ALLOWED_IDENTITIES, OWN_CLIENT_ID);
    account.wait_until_ready();

    // The status now records a Secret as the credential, and the Secret changes.
    reconciler.stop();
    environment.apply_json(build_credential("aso-credential", OTHER_CLIENT_ID, &[]));
    account.annotate(REFRESH, "now").wait_for_reason(OUTPUTS_EXPORTED, "IdentityNotAllowed");
    let as_other_identity = environment.sim().requests(Match::any().by(OTHER_CLIENT_ID));
    assert!(
        as_other_identity.iter().all(|request| request.path == get_app_id("theirs")),
        "{as_other_identity:?}"
    );
    assert_eq!(environment.sim().count(Match::tokens().by(OTHER_CLIENT_ID)), 1);
}

#[test]
fn no_name_leads_to_a_secret_in_another_namespace() {
    let environment =
        start_environment(TestEnvironment::builder(), &[Resolver, Reconciler, Exporter]);
    let other = environment.namespace("other");
    let password = environment.track_secret("their-password-4711");
    let keys = [("AZURE_CLIENT_SECRET", password.as_str()), ("password", &password)];
    let external = other.apply_json(build_credential("theirs", OTHER_CLIENT_ID, &keys));
    let before = external.get();

    let path = format!("../../{}/secrets/theirs", other.name());
    let names =
        [format!("{}/theirs", other.name()), path.replace('/', "%2F"), path, "theirs".into()];
    for (number, name) in names.iter().enumerate() {
        let signing_in = build_app(&format!("app-{number}")).with_annotation(CREDENTIAL_FROM, name);
        environment.apply_json(signing_in).wait_for_reason(READY, "CredentialNotFound");
        let reason = if name == "theirs" { "SecretNotFound" } else { "InvalidSpec" };
        environment
            .apply_json(build_server(&format!("db-{number}"), name))
            .wait_for_reason(READY, reason);
    }
    let into = json!({"key1": {"name": "theirs", "namespace": other.name()}});
    let account =
        build_exporting_account("work").with_spec(json!({"operatorSpec": {"secrets": into}}));
    environment.apply_json(account).wait_for_reason(OUTPUTS_EXPORTED, "ReferenceNotGranted");

    let calls =
        environment.list_audit_events().into_iter().filter(|call| call.namespace == other.name());
    let beyond_watching = calls.filter(|call| !["list", "watch"].contains(&call.verb.as_str()));
    assert_eq!((beyond_watching.count(), external.get()), (0, before));
    assert_eq!(environment.sim().count(Match::tokens().by(OTHER_CLIENT_ID)), 0);
}
