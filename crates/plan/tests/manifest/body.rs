//! Building the body of a PUT from a spec.

use armature_api::{Problem, Reason};
use armature_plan::manifest::build_arm_body;
use serde_json::{Value, json};

use crate::{FakeInputs, GROUP, get_version};

const ACCOUNT: &str = "storage/StorageAccount/v1api20230101";
const FLUX: &str = "kubernetesconfiguration/FluxConfiguration/v1api20241101";
const SUBNET: &str = "network/VirtualNetworksSubnet/v1api20201101";

fn build_body(kind: &str, mut spec: Value, resolved: Value) -> Result<Value, Problem> {
    let parent = get_version(kind).parent_type();
    spec["owner"] = if parent.is_some() { json!({"name": "o"}) } else { json!({"armId": GROUP}) };
    build_arm_body(get_version(kind), &spec, "n", &FakeInputs(resolved))
}

fn build_account_body(mut spec: Value, resolved: Value) -> Value {
    spec["kind"] = "StorageV2".into();
    spec["location"] = "here".into();
    spec["sku"] = json!({"name": "Standard_LRS"});
    build_body(ACCOUNT, spec, resolved).unwrap()
}

fn build_selector() -> Value {
    json!({"group": "g", "kind": "K", "selector": {"matchLabels": {"a": "b"}}})
}

#[test]
fn unset_collection_is_cleared_only_in_an_object_that_is_sent() {
    assert_eq!(
        build_account_body(json!({"tags": {}}), json!({})),
        json!({"name": "n", "kind": "StorageV2", "location": "here", "sku": {"name": "Standard_LRS"}, "tags": null})
    );
    let sent = build_account_body(json!({"networkAcls": {"defaultAction": "Deny"}}), json!({}));
    assert_eq!(sent["properties"]["networkAcls"].get("ipRules"), Some(&Value::Null));
    let pool = "containerservice/ManagedClustersAgentPool/v1api20240901";
    let sent = build_body(pool, json!({"count": 1}), json!({})).unwrap();
    assert_eq!(
        [&sent["properties"]["nodeTaints"], &sent["properties"]["tags"]],
        [&json!([]), &json!({})]
    );
}

#[test]
fn selector_in_a_list_is_expanded_and_an_unresolved_optional_reference_is_omitted() {
    let entries = [json!({"armId": GROUP}), build_selector(), build_selector()]
        .map(|reference| json!({"reference": reference}));
    let sent = build_account_body(
        json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": entries}}),
        json!({"identity.userAssignedIdentities[1].reference": ["/a", "/b"], "identity.userAssignedIdentities[2].reference": null}),
    );
    assert_eq!(sent["identity"]["userAssignedIdentities"], json!({GROUP: {}, "/a": {}, "/b": {}}));

    let spec = json!({
        "databaseAccountOfferType": "Standard",
        "locations": [{"locationName": "here"}],
        "networkAclBypassResourceReferences": [build_selector(), {"armId": GROUP}],
    });
    let resolved = json!({"networkAclBypassResourceReferences[0]": ["/a", "/b"]});
    let sent = build_body("documentdb/DatabaseAccount/v1api20240815", spec, resolved).unwrap();
    assert_eq!(sent["properties"]["networkAclBypassResourceIds"], json!(["/a", "/b", GROUP]));
}

#[test]
fn element_is_repeated_for_each_id_of_its_reference() {
    let rules = json!([{"action": "Allow", "reference": build_selector()}, {"action": "Allow", "reference": build_selector()}]);
    let sent = build_account_body(
        json!({"networkAcls": {"defaultAction": "Deny", "virtualNetworkRules": rules}}),
        json!({"networkAcls.virtualNetworkRules[0].reference": null, "networkAcls.virtualNetworkRules[1].reference": ["/a", "/b"]}),
    );
    assert_eq!(
        sent["properties"]["networkAcls"]["virtualNetworkRules"],
        json!([{"action": "Allow", "id": "/a"}, {"action": "Allow", "id": "/b"}])
    );
}

#[test]
fn object_is_omitted_if_its_only_reference_is() {
    let spec = json!({"natGateway": {"reference": build_selector()}, "routeTable": {"reference": build_selector()}});
    let resolved = json!({"natGateway.reference": null, "routeTable.reference": "/r"});
    assert_eq!(
        build_body(SUBNET, spec, resolved).unwrap(),
        json!({"name": "n", "properties": {"routeTable": {"id": "/r"}}})
    );
}

#[test]
fn secret_values_replace_their_selectors() {
    let spec = json!({"configurationProtectedSettings": {"name": "vault"}, "gitRepository": {"httpsCACert": {"name": "vault", "key": "password"}}});
    assert_eq!(
        build_body(FLUX, spec, json!({})).unwrap()["properties"],
        json!({"configurationProtectedSettings": {"password": "hunter2"}, "gitRepository": {"httpsCACert": "hunter2"}})
    );
}

#[test]
fn missing_input_or_unknown_field_is_an_error() {
    for (kind, spec, reason, field) in [
        (
            FLUX,
            json!({"configurationProtectedSettings": {"name": "missing"}}),
            Reason::SecretNotFound,
            "spec.configurationProtectedSettings",
        ),
        (
            SUBNET,
            json!({"natGateway": {"reference": build_selector()}}),
            Reason::ReferenceNotFound,
            "spec.natGateway.reference",
        ),
        (SUBNET, json!({"adressPrefix": "10.0.0.0/8"}), Reason::InvalidSpec, "spec.adressPrefix"),
        (
            "kusto/Database/v1api20240413",
            json!({}),
            Reason::InvalidSpec,
            "spec: set one of readWriteDatabase",
        ),
    ] {
        let problem = build_body(kind, spec, json!({})).unwrap_err();
        assert!(problem.reason == reason && problem.message.starts_with(field), "{problem:?}");
    }
}
