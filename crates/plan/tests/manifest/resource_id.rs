//! Computing the ARM id of a resource.

use std::collections::BTreeMap;

use armature_api::{ArmId, Object, Problem, Reason};
use armature_plan::manifest::{ResourceIdInputs, compute_resource_id};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{GROUP, build_object, get_version};

const ROLE: &str = "authorization/RoleAssignment/v20220401";
const SUBNET: &str = "network/VirtualNetworksSubnet/v1api20201101";

#[derive(Default)]
struct IdInputs {
    owner: Option<String>,
    claimed_id: Option<String>,
    values: BTreeMap<String, Value>,
}

fn with_owner(owner: &str) -> IdInputs {
    IdInputs { owner: Some(format!("{GROUP}{owner}")), ..IdInputs::default() }
}

fn compute_id(kind: &str, object: &Object, inputs: &IdInputs) -> Result<ArmId, Problem> {
    let [owner, claimed_id] =
        [&inputs.owner, &inputs.claimed_id].map(|id| id.as_ref().map(|id| id.parse().unwrap()));
    let id_inputs = ResourceIdInputs {
        owner: owner.as_ref(),
        subscription_id: "s",
        claimed_id: claimed_id.as_ref(),
        resolved_values: &inputs.values,
    };
    compute_resource_id(get_version(kind), object, id_inputs, Uuid::max)
}

#[test]
fn id_is_built_for_each_scope() {
    let vnet = "/providers/Microsoft.Network/virtualNetworks/v";
    let account = "/providers/Microsoft.Storage/storageAccounts/a";
    let owned_spec = json!({"owner": {"name": "o"}});
    for (kind, spec, inputs, expected) in [
        (
            "resources/ResourceGroup/v1api20200601",
            json!({"azureName": "g"}),
            IdInputs::default(),
            GROUP.to_owned(),
        ),
        (
            "subscription/Alias/v1api20211001",
            json!({}),
            IdInputs::default(),
            "/providers/Microsoft.Subscription/aliases/v".to_owned(),
        ),
        (
            "network/VirtualNetwork/v1api20201101",
            owned_spec.clone(),
            with_owner(""),
            format!("{GROUP}{vnet}"),
        ),
        (
            SUBNET,
            json!({"owner": {"armId": format!("{GROUP}{vnet}/")}}),
            IdInputs::default(),
            format!("{GROUP}{vnet}/subnets/v"),
        ),
        (
            "storage/StorageAccountsBlobService/v1api20230101",
            owned_spec.clone(),
            with_owner(account),
            format!("{GROUP}{account}/blobServices/default"),
        ),
        (
            "insights/DiagnosticSetting/v1api20210501preview",
            owned_spec,
            with_owner(vnet),
            format!("{GROUP}{vnet}/providers/Microsoft.Insights/diagnosticSettings/v"),
        ),
    ] {
        assert_eq!(compute_id(kind, &build_object("v", spec), &inputs).unwrap().as_str(), expected);
    }
}

#[test]
fn uuid_names_equal_those_of_aso() {
    let group = json!({"group": "resources.azure.com", "kind": "ResourceGroup", "name": "rg1"});
    let subscription = json!({"armId": "/subscriptions/00000000-0000-0000-0000-000000000000"});
    let legacy_version = "authorization/RoleAssignment/v1api20220401";
    for (kind, owner, expected) in [
        (ROLE, &group, "cefa2f18-61de-5882-9c94-a6feb6b6601b"),
        (legacy_version, &group, "cefa2f18-61de-5882-9c94-a6feb6b6601b"),
        (legacy_version, &subscription, "a753c0ce-53b2-53bb-ac41-f7a817b6a8ed"),
        (ROLE, &subscription, "17e138be-30dd-5888-8e67-750458bfdf3e"),
    ] {
        let role = build_object("ra1", json!({"owner": owner}));
        assert_eq!(compute_id(kind, &role, &with_owner("")).unwrap().name(), expected);
    }
    let uuid = "11111111-2222-3333-4444-555555555555";
    assert_eq!(
        compute_id(ROLE, &build_object(uuid, json!({"owner": group})), &with_owner(""))
            .unwrap()
            .name(),
        uuid
    );
}

#[test]
fn random_name_is_generated_once_and_a_declared_name_overrides_it() {
    let spec = json!({"owner": {"armId": GROUP}, "operatorSpec": {"namingConvention": "Random"}});
    let mut role = build_object("r", spec);
    assert_eq!(
        compute_id(ROLE, &role, &IdInputs::default()).unwrap().name(),
        Uuid::max().to_string()
    );
    let claimed_id = format!("{GROUP}/providers/Microsoft.Authorization/roleAssignments/generated");
    let claimed = IdInputs { claimed_id: Some(claimed_id), ..IdInputs::default() };
    assert_eq!(compute_id(ROLE, &role, &claimed).unwrap().name(), "generated");
    role.spec["azureName"] = "declared".into();
    assert_eq!(compute_id(ROLE, &role, &claimed).unwrap().name(), "declared");
}

#[test]
fn name_from_a_config_map_is_read_once() {
    let kind = "dbforpostgresql/FlexibleServersAdministrator/v20250801";
    let source = json!({"name": "c", "key": "k"});
    let admin = build_object("a", json!({"owner": {"name": "o"}, "azureNameFromConfig": source}));
    let mut inputs = with_owner("/providers/Microsoft.DBforPostgreSQL/flexibleServers/f");
    assert_eq!(compute_id(kind, &admin, &inputs).unwrap_err().reason, Reason::ConfigMapNotFound);
    inputs.values.insert("azureNameFromConfig".into(), "".into());
    assert!(
        compute_id(kind, &admin, &inputs)
            .unwrap_err()
            .message
            .starts_with("spec.azureNameFromConfig:")
    );
    inputs.values.insert("azureNameFromConfig".into(), "first".into());
    inputs.claimed_id = Some(compute_id(kind, &admin, &inputs).unwrap().to_string());
    inputs.values.insert("azureNameFromConfig".into(), "second".into());
    assert_eq!(compute_id(kind, &admin, &inputs).unwrap().name(), "first");
}

#[test]
fn invalid_owner_or_name_is_an_error() {
    let vnet = with_owner("/providers/Microsoft.Network/virtualNetworks/v");
    let account = "storage/StorageAccount/v1api20230101";
    for (kind, spec, inputs, expected) in [
        (
            SUBNET,
            json!({"owner": {"armId": GROUP}}),
            &vnet,
            "name the Microsoft.Network/virtualNetworks",
        ),
        (SUBNET, json!({"owner": {"name": "o"}}), &IdInputs::default(), "not been resolved"),
        (SUBNET, json!({}), &vnet, "spec.owner: this field is required"),
        (SUBNET, json!({"owner": {"name": "o"}, "azureName": "a/b/c"}), &vnet, "spec.azureName:"),
        (
            account,
            json!({"owner": {"armId": GROUP}}),
            &vnet,
            "metadata.name is used): \"ab\" has 2",
        ),
    ] {
        let message = compute_id(kind, &build_object("ab", spec), inputs).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}
