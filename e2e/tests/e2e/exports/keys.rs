//! When keys are fetched, with which credential, and what a failure leaves behind.

use crate::conditions::OUTPUTS_EXPORTED;
use arm_sim::{Fault, Quirk, SUBSCRIPTION, TENANT};
use armature_api::names::annotation::{API_VERSION, CREDENTIAL_FROM};
use armature_e2e::block_on;

use super::*;

#[test]
fn a_rotated_key_arrives_within_a_period_and_a_failed_fetch_keeps_the_last_one() {
    let environment = TestEnvironment::new(&[Reconciler]);
    let sim = environment.sim();
    sim.seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    let exporter = environment.start_replica_with_env(Exporter, &[("AZURE_SYNC_PERIOD", "200ms")]);
    let manifest = build_account("files").with_secret_export("key1", "keys");
    let (files, keys) = (environment.apply_json(manifest.clone()), environment.secret("keys"));
    files.wait_until_ready();
    sim.rotate_keys(&get_account_id("files")).unwrap();
    let key = read_first_key(&environment, "files");
    let good = keys.wait_for_key_value("key1", &key);
    exporter.wait_for_reconciles("StorageAccount", 1);

    let writes = environment.record_api_writes(|| {
        let before = count_fetches(&environment);
        block_on(sim.wait_for_count(Match::post("*/listKeys"), before + 2)).unwrap();
        let throttle = Fault::error(Match::post("*"), 429, "TooManyRequests", "slow down");
        sim.inject(throttle.retry_after(1).once());
        exporter.wait_for_metric("armature_reconciles_total", &[("outcome", "retry")], |count| {
            count >= 1.0
        });
    });
    assert_eq!(writes, []);

    let denied = Fault::error(Match::post("*"), 403, "AuthorizationFailed", &format!("not {key}"));
    let denied = sim.inject(denied);
    environment.apply_json(manifest.with_config_map_export("blobEndpoint", "urls"));
    assert_eq!(
        wait_for_failure_reason(&files, "cannot fetch listKeys: not <redacted>"),
        "AuthorizationFailed"
    );
    environment.config_map("urls").wait_for_key("blobEndpoint");
    assert_eq!(keys.get(), good);
    denied.clear();
    files.annotate(REFRESH, "1").wait_until_ready();
    assert_eq!(keys.get(), good);
}

#[test]
fn keys_are_fetched_with_the_recorded_credential_and_again_for_a_recreated_resource() {
    let environment = start_environment(TestEnvironment::builder());
    let sim = environment.sim();
    let client = "33333333-3333-3333-3333-333333333333";
    let credential = fixtures::secret(
        "team",
        &[
            ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
            ("AZURE_TENANT_ID", TENANT),
            ("AZURE_CLIENT_ID", client),
            ("AZURE_CLIENT_SECRET", &environment.track_secret("the-team's-password")),
        ],
    );
    let team = environment.apply_json(credential.clone());
    let files = build_account("files")
        .with_annotation(CREDENTIAL_FROM, "team")
        .with_secret_export("key1", "keys");
    let (files, keys) = (environment.apply_json(files), environment.secret("keys"));
    files.wait_until_ready();

    let first = read_first_key(&environment, "files");
    sim.remove(&get_account_id("files"));
    files.patch(json!({"spec": {"tags": {"prompts": "a read"}}})).wait_until_ready();
    assert_ne!(read_first_key(&environment, "files"), first);
    assert_eq!(keys.wait_for_key("key1"), read_first_key(&environment, "files"));

    environment.get_replica(Reconciler).stop();
    team.patch(json!({"metadata": {"finalizers": null}})).delete().wait_until_deleted();
    keys.delete();
    assert_eq!(wait_for_failure_reason(&files, "team does not exist"), "CredentialNotFound");
    environment.apply_json(credential);
    keys.wait_for_key_value("key1", &read_first_key(&environment, "files"));
    assert_eq!(
        (count_fetches(&environment), sim.count(Match::post("*/listKeys").by(client))),
        (3, 3)
    );
}

#[test]
fn a_credential_that_each_call_issues_is_asked_for_once() {
    let environment = start_environment(TestEnvironment::builder());
    let sim = environment.sim();
    let id = resource_id("group", "Microsoft.RedHatOpenShift/hcpOpenShiftClusters/shift");
    sim.seed(&id, json!({"location": LOCATION})).unwrap();
    let mint = |token: &str| {
        let reply = json!({"kubeconfig": environment.track_secret(token)});
        sim.quirk(id.as_str(), Quirk::Action("requestAdminCredential".to_owned(), reply));
    };
    mint("the-first-token");
    let issuing = sim.inject(Fault::hold(Match::post("*/requestAdminCredential")));
    let cluster = Manifest::new(
        "redhatopenshift.azure.com/v1api20260630preview",
        "HcpOpenShiftCluster",
        "shift",
    )
    .with_spec(json!({"location": LOCATION, "managementPolicies": ["Observe"]}));
    let cluster = environment
        .apply_json(with_group_owner(cluster).with_secret_export("adminCredentials", "admin"));
    wait_for_failure_reason(&cluster, "Waiting for Azure to issue a credential");
    environment.get_replica(Exporter).wait_until_idle();
    issuing.release();
    cluster.wait_until_ready();

    mint("the-second-token");
    environment.restart_replica(Exporter);
    cluster.patch(json!({"spec": {"tags": {"causes": "a pass"}}})).wait_until_ready();
    assert_eq!(environment.secret("admin").wait_for_key("adminCredentials"), "the-first-token");
    assert_eq!(sim.count(Match::post("*/requestAdminCredential")), 1);
    cluster.annotate(REFRESH, "1");
    environment.secret("admin").wait_for_key_value("adminCredentials", "the-second-token");
}

#[test]
fn the_operators_credential_fetches_keys_only_for_the_namespaces_that_may_use_it() {
    let environment = start_environment(
        TestEnvironment::builder().with_env("ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES", "!barred"),
    );
    let files = environment.apply_json(build_account("files").with_secret_export("key1", "keys"));
    files.wait_until_ready();
    // The status still says that the resource is observed under that credential.
    environment.get_replica(Reconciler).stop();
    environment.namespace_object().label("barred", "true");
    environment.secret("keys").delete();
    assert_eq!(
        wait_for_failure_reason(&files, "Only namespaces labelled !barred"),
        "CredentialNotFound"
    );
    assert_eq!((count_fetches(&environment), environment.secret("keys").try_get()), (1, None));
}

#[test]
fn a_fetch_that_became_due_while_the_exporter_was_down_is_made_at_its_start() {
    let environment = start_environment(TestEnvironment::builder());
    let files = environment.apply_json(build_account("files").with_secret_export("key1", "keys"));
    let mut exported = files.wait_until_ready()["status"]["armature"]["exported"].take();
    environment.get_replica(Exporter).stop();
    environment.sim().rotate_keys(&get_account_id("files")).unwrap();
    exported["destinations"][0]["changedAt"] = json!("2020-01-01T00:00:00Z");
    files.patch_status(json!({"armature": {"exported": exported}}));
    environment.start_replica(Exporter);
    environment.secret("keys").wait_for_key_value("key1", &read_first_key(&environment, "files"));
}

#[test]
fn a_key_that_a_reply_lacks_is_asked_for_again() {
    let environment = start_environment(TestEnvironment::builder());
    let no_keys = Quirk::Action("listKeys".to_owned(), json!({"keys": []}));
    environment.sim().quirk(get_account_id("files").as_str(), no_keys);
    let files = environment.apply_json(build_account("files").with_secret_export("key1", "keys"));
    assert_eq!(wait_for_failure_reason(&files, "gives no value"), "Failed");
    environment.sim().clear_quirks();
    files.wait_until_ready();
    assert_eq!(
        environment.secret("keys").wait_for_key("key1"),
        read_first_key(&environment, "files")
    );
}

#[test]
fn a_mistake_that_stops_every_export_causes_no_reconciles_and_its_end_is_noticed() {
    let environment = TestEnvironment::new(&[Reconciler]);
    environment.sim().seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    let exporter = environment.start_replica_with_env(Exporter, &[("AZURE_SYNC_PERIOD", "50ms")]);
    let files = environment.apply_json(build_account("files").with_secret_export("key1", "keys"));
    files.wait_until_ready();
    // The fetches for this object measure the passing of sync periods.
    environment
        .apply_json(build_account("clock").with_secret_export("key1", "clock"))
        .wait_until_ready();
    environment.get_replica(Reconciler).stop();
    files.annotate(API_VERSION, "1999-01-01").wait_for_reason(OUTPUTS_EXPORTED, "InvalidSpec");

    let (passes, before) =
        (exporter.get_reconcile_count("StorageAccount"), count_fetches(&environment));
    block_on(environment.sim().wait_for_count(Match::post("*/listKeys"), before + 5)).unwrap();
    let passes = exporter.get_reconcile_count("StorageAccount") - passes;
    assert!(passes <= (2 * (count_fetches(&environment) - before) + 4) as f64, "{passes} passes");

    files
        .patch(json!({"metadata": {"annotations": {API_VERSION: null}}}))
        .wait_for_condition(OUTPUTS_EXPORTED);
}
