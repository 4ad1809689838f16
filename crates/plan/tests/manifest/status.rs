//! Building a status from a response.

use armature_catalog::Kind;
use armature_plan::manifest::build_status;
use serde_json::{Value, json};

use crate::get_version;

fn build_kind_status(kind: &str, body: Value) -> Value {
    build_status(get_version(kind), &body, &Value::Null).into()
}

#[test]
fn status_has_only_values_that_the_api_server_would_store() {
    let body = json!({"id": "/i", "name": null, "future": 1, "properties": {
        "count": 3.0, "maxPods": 1.5, "VMSize": "big", "enableFIPS": "true", "spotMaxPrice": -1.0,
        "availabilityZones": ["1", null, 2], "tags": {"a": "b", "c": null}, "upgradeSettings": [],
    }});
    assert_eq!(
        build_kind_status("containerservice/ManagedClustersAgentPool/v1api20240901", body),
        json!({"id": "/i", "count": 3, "vmSize": "big", "spotMaxPrice": -1, "availabilityZones": ["1"], "tags": {"a": "b"}})
    );
}

#[test]
fn discriminator_selects_the_variant() {
    let get_status =
        |kind| build_kind_status("kusto/Database/v1api20240413", json!({"kind": kind}));
    assert_eq!(get_status("ReadWrite"), json!({"readWrite": {"kind": "ReadWrite"}}));
    assert_eq!(get_status("Future"), json!({}));
}

#[test]
fn value_with_a_plaintext_alternative_is_omitted_only_if_it_came_from_a_secret() {
    // No built-in kind has such a value in status, so the test adds the field to this one.
    let text = include_str!("../../../catalog/kinds/insights.azure.com/ActionGroup.json");
    let mut file: Value = serde_json::from_str(text).unwrap();
    file["types"]["WebhookReceiver_STATUS"]["fields"]["serviceUri"] = json!({"is": "string"});
    let version = Kind::from_json(file.to_string().as_bytes()).unwrap().storage_version();

    let body =
        json!({"properties": {"webhookReceivers": [{"name": "a", "ServiceUri": "https://hook"}]}});
    let get_status = |receiver| {
        let spec = json!({"webhookReceivers": [{"name": "b"}, receiver]});
        build_status(version, &body, &spec)["webhookReceivers"][0].take()
    };
    assert_eq!(
        get_status(json!({"serviceUri": "https://hook"})),
        json!({"name": "a", "serviceUri": "https://hook"})
    );
    assert_eq!(
        get_status(json!({"serviceUriFromSecret": {"name": "s", "key": "k"}})),
        json!({"name": "a"})
    );
}

#[test]
fn secret_is_omitted_even_if_the_spec_does_not_declare_it() {
    let body =
        json!({"properties": {"namespace": "n", "configurationProtectedSettings": {"a": "b"}}});
    assert_eq!(
        build_kind_status("kubernetesconfiguration/FluxConfiguration/v1api20241101", body),
        json!({"namespace": "n"})
    );
}
