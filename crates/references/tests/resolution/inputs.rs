//! ConfigMap and Secret inputs, and the size limits.

use armature_api::{ConfigKind, Object, Reason};
use armature_references::{MAX_INPUT_BYTES, MAX_INPUTS, SecretKeys};
use serde_json::{Value, json};

use crate::cluster::*;

fn build_server(spec: Value) -> Object {
    build_manifest("sql.azure.com/v1api20211101", "Server", "db", spec)
}

#[test]
fn secret_resolves_to_its_resource_version_once_the_key_exists() {
    let mut cluster = TestCluster::default();
    let spec = json!({"administratorLoginPassword": {"name": "admin", "key": "password"}});
    let server = cluster.apply_manifest(build_server(spec));
    assert!(
        cluster
            .assert_blocked(&server, Reason::SecretNotFound)
            .contains("Secret team/admin does not exist")
    );
    let mut set_secret = |version: &str, key: &str| {
        let secret = SecretKeys { resource_version: version.into(), keys: [key.into()].into() };
        cluster.config_inputs.secrets.insert("admin".into(), secret);
        cluster.reconcile_object(&server);
        (cluster.get_references_condition(&server).message, cluster.get_resolved_block(&server))
    };
    assert!(set_secret("1", "other").0.contains("has no key \"password\""));
    let (first, second) = (set_secret("2", "password").1, set_secret("3", "password").1);
    assert_eq!((second.secret_versions["admin"].as_str(), second.values.len()), ("3", 0));
    assert_ne!(first.revision, second.revision);
}

#[test]
fn config_map_value_resolves_up_to_the_size_limit() {
    let mut cluster = TestCluster::default();
    let spec = json!({"administrators": {"sidFromConfig": {"name": "ids", "key": "sid"}}});
    let server = cluster.apply_manifest(build_server(spec));
    for (length, is_within_limit) in
        [(0, true), (MAX_INPUT_BYTES - 100, true), (MAX_INPUT_BYTES, false)]
    {
        let value = "x".repeat(length);
        cluster
            .config_inputs
            .config_maps
            .insert("ids".into(), [("sid".into(), value.clone())].into());
        cluster.reconcile_object(&server);
        if is_within_limit {
            assert_eq!(cluster.get_values(&server), json!([value]));
        } else {
            assert!(
                cluster.assert_blocked(&server, Reason::InputsTooLarge).contains("sidFromConfig")
            );
            assert!(cluster.get_resolved_block(&server).values.is_empty());
        }
    }
}

#[test]
fn invalid_secret_name_is_rejected() {
    let mut cluster = TestCluster::default();
    let spec = json!({"administratorLoginPassword": {"name": "../platform/admin", "key": "k"}});
    let server = cluster.apply_manifest(build_server(spec));
    cluster.assert_blocked(&server, Reason::InvalidSpec);
}

#[test]
fn status_size_is_bounded_for_any_reference_count() {
    let mut cluster = TestCluster::default();
    for index in 0..300 {
        cluster.create_target(&format!("target-{index}"), "data");
    }
    let dependent = cluster.apply_manifest(build_subnet(
        "dependent",
        build_list_spec([build_selector_reference("data")]),
    ));
    assert_eq!(cluster.get_values(&dependent)[0].as_array().unwrap().len(), 300);
    for reference_count in [MAX_INPUTS, MAX_INPUTS + 1, 1] {
        cluster.apply_manifest(build_subnet(
            "dependent",
            build_list_spec(vec![build_selector_reference("data"); reference_count]),
        ));
        assert_eq!(
            cluster.get_references_condition(&dependent).reason == Reason::InputsTooLarge,
            reference_count > 1
        );
        assert!(cluster.objects[&dependent].status.to_string().len() < 3 * MAX_INPUT_BYTES);
    }
}

#[test]
fn forbidden_secret_is_reported_as_unreadable() {
    let mut cluster = TestCluster::default();
    cluster.config_inputs.forbidden.insert((ConfigKind::Secret, "admin".into()));
    let spec = json!({"administratorLoginPassword": {"name": "admin", "key": "password"}});
    let server = cluster.apply_manifest(build_server(spec));
    assert!(
        cluster
            .assert_blocked(&server, Reason::SecretNotFound)
            .contains("Secret team/admin cannot be read")
    );
}
