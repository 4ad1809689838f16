use armature_api::{Reason, Segment};
use serde_json::json;

use super::*;
use crate::{Kind, Node, Owner, Type, find_kind, list_builtin_kinds};

fn get_rules(service: &str, kind: &str) -> &'static Rules {
    find_kind(&format!("{service}.azure.com"), kind).unwrap().rules()
}

fn load_all_kinds() -> impl Iterator<Item = &'static Kind> {
    list_builtin_kinds().map(|(group, kind)| find_kind(group, kind).unwrap())
}

/// Which field names a path uses.
#[derive(Clone, Copy)]
enum Naming {
    Arm,
    Manifest,
}

/// Whether `path` identifies a field of `body`.
fn has_path(body: &Type, path: &[Segment], naming: Naming) -> bool {
    body.fields.iter().any(|field| {
        let names = match naming {
            Naming::Arm => field.arm_path,
            Naming::Manifest => std::slice::from_ref(&field.name),
        };
        let prefix: Vec<_> = names.iter().map(|name| Segment::Key((*name).into())).collect();
        path.strip_prefix(prefix.as_slice())
            .is_some_and(|rest| node_has_path(&field.node, rest, naming))
    })
}

fn node_has_path(node: &Node, path: &[Segment], naming: Naming) -> bool {
    match (node, path) {
        (_, []) => true,
        (Node::List(item, _), [Segment::Index(_) | Segment::Wildcard, rest @ ..]) => {
            node_has_path(item, rest, naming)
        }
        (Node::Object(body) | Node::Variant { body, .. }, _) => has_path(body, path, naming),
        _ => false,
    }
}

fn has_status_path(kind: &Kind, path: &FieldPath, naming: Naming) -> bool {
    kind.versions.iter().any(|version| has_path(version.status, &path.0, naming))
}

#[test]
fn every_rules_file_is_embedded_and_lists_only_existing_kinds() {
    let directory = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
    assert_eq!(directory.count(), FILES.len());
    for (service, yaml) in FILES {
        for kind in parse_rules_file(yaml).keys() {
            assert!(find_kind(&format!("{service}.azure.com"), kind).is_some(), "{kind}");
        }
    }
}

#[test]
fn export_rules_match_the_operator_spec_keys() {
    let mut kinds_with_secrets = 0;
    let mut kinds_with_config_maps = 0;
    for kind in load_all_kinds() {
        let (rules, versions) = (kind.rules(), kind.versions.iter());
        let secrets = versions.clone().flat_map(|version| version.secrets.iter().copied());
        let config_maps: BTreeMap<_, _> =
            versions.flat_map(|version| version.config_maps).collect();
        let fetched_keys =
            config_maps.iter().filter(|(_, path)| path.is_none()).map(|(key, _)| *key);
        let secrets: std::collections::BTreeSet<_> = secrets.collect();
        assert!(rules.secrets.keys().eq(secrets.iter().copied()), "{}", kind.kind);
        assert!(rules.config_maps.keys().eq(fetched_keys), "{}", kind.kind);
        kinds_with_secrets += usize::from(!secrets.is_empty());
        kinds_with_config_maps += usize::from(!config_maps.is_empty());
    }
    assert_eq!((kinds_with_secrets, kinds_with_config_maps), (31, 19));
}

#[test]
fn every_export_source_exists_and_every_call_is_used() {
    for kind in load_all_kinds() {
        let rules = kind.rules();
        let exports: Vec<_> = rules.secrets.iter().chain(&rules.config_maps).collect();
        for (key, export) in &exports {
            let exists = match &export.source {
                ValueSource::Status => has_status_path(kind, &export.path, Naming::Manifest),
                ValueSource::SubscriptionId => export.path.0.is_empty(),
                ValueSource::Call(name) => rules.calls.contains_key(name),
            };
            assert!(exists, "{} {key}", kind.kind);
        }
        for (name, call) in &rules.calls {
            assert!(
                exports.iter().any(|(_, export)| export.source == ValueSource::Call(name.clone()))
            );
            if let CallRequest::Get(path) = &call.request {
                assert!(has_status_path(kind, path, Naming::Manifest), "{} {path}", kind.kind);
            }
        }
    }
}

#[test]
fn every_non_export_rule_path_exists_in_the_schema() {
    // The parent kinds omit these lists, because the children are separate kinds.
    let child_lists = ["subnets", "virtualNetworkPeerings", "routes", "securityRules"];
    for kind in load_all_kinds() {
        let (rules, name) = (kind.rules(), kind.kind);
        for EmbeddedList { path, .. } in &rules.embedded_lists {
            let is_child_list = child_lists.iter().any(|list| {
                let child_type = format!("{}/{list}", kind.storage_version().arm_type);
                path.to_string() == format!("properties.{list}")
                    && load_all_kinds().any(|child| child.storage_version().arm_type == child_type)
            });
            assert!(is_child_list || has_status_path(kind, path, Naming::Arm), "{name} {path}");
        }
        for gate in rules.gates.before_write.iter().chain(&rules.gates.after_read) {
            assert!(has_status_path(kind, &gate.path, Naming::Arm), "{name} {}", gate.path);
        }
        if let Some(check) = &rules.gates.owner_before_write {
            let Owner::Kind { group, kind } = kind.storage_version().owner else {
                panic!("{name}")
            };
            let mut versions = find_kind(group, kind).unwrap().versions.iter();
            let version = versions.find(|version| version.api_version == check.api_version);
            assert!(
                has_path(version.expect(name).status, &check.gate.path.0, Naming::Arm),
                "{name}"
            );
        }
        for field in rules.status_list_limits.keys() {
            assert!(
                has_status_path(kind, &field.parse().unwrap(), Naming::Manifest),
                "{name} {field}"
            );
        }
        for check in &rules.name_checks {
            assert!(
                kind.versions.iter().all(|version| has_path(
                    version.spec,
                    &check.field.0,
                    Naming::Manifest
                )),
                "{name}"
            );
        }
    }
}

#[test]
fn export_selects_element_by_field_value_not_index() {
    let response =
        json!({"keys": [{"keyName": "key2", "value": "b"}, {"keyName": "key1", "value": "a"}]});
    assert_eq!(
        get_rules("storage", "StorageAccount").secrets["key1"].select_value(&response),
        Some(&json!("a"))
    );

    let query_key = &get_rules("search", "SearchService").secrets["queryKey"];
    let response = json!({"value": [{"name": "app", "key": "a"}, {"key": "b"}]});
    assert_eq!(query_key.select_value(&response), Some(&json!("b")));
    assert_eq!(query_key.select_value(&json!({"value": [{"name": "app", "key": "a"}]})), None);
}

#[test]
fn error_rule_requires_code_and_every_message_substring() {
    let disk = get_rules("compute", "Disk");
    assert_eq!(
        disk.classify_error("BadRequest", "DiskAccess /x was Not Found."),
        Some(RetryClass::Slow)
    );
    assert_eq!(disk.classify_error("BadRequest", "Image /x was not found."), None);
    assert_eq!(disk.classify_error("Forbidden", "DiskAccess /x not found."), None);
    let any_code =
        get_rules("network", "DnsForwardingRuleset").classify_error("X", "It was not found");
    assert_eq!(any_code, Some(RetryClass::Slow));
    assert_eq!(
        get_rules("sql", "Server").classify_error("PasswordNotComplex", ""),
        Some(RetryClass::VerySlow)
    );
}

#[test]
fn write_gates_block_on_resource_or_owner_state() {
    let build_body = |state| json!({"properties": {"provisioningState": state}});
    let pool = &get_rules("containerservice", "ManagedClustersAgentPool").gates;
    assert_eq!(pool.check_before_write(&build_body("failed")), None);
    assert_eq!(pool.check_before_write(&Value::Null), None);
    assert_eq!(
        pool.check_owner_before_write(&build_body("Upgrading")).unwrap().message,
        "the write waits, as the owner's properties.provisioningState is \"Upgrading\" in Azure"
    );
    let account = &get_rules("documentdb", "DatabaseAccount").gates;
    assert_eq!(account.check_before_write(&build_body("Updating")), None);
    assert_eq!(
        account.check_before_write(&build_body("Deleting")).unwrap().reason,
        Reason::ReconciliationBlocked
    );
}

#[test]
fn private_endpoint_gate_requires_every_connection_approved() {
    let get_reason = |states: [&str; 2]| {
        let connections = states.map(|status| {
            json!({"properties": {"privateLinkServiceConnectionState": {"status": status}}})
        });
        let body = json!({"properties": {"manualPrivateLinkServiceConnections": connections}});
        get_rules("network", "PrivateEndpoint")
            .gates
            .check_after_read(&body)
            .map(|problem| problem.reason)
    };
    assert_eq!(get_reason(["Approved", "Approved"]), None);
    assert_eq!(get_reason(["Approved", "Pending"]).unwrap(), Reason::PostReconciliationFailure);
}

#[test]
fn name_check_compares_azure_name_with_spec_field() {
    let domain = get_rules("communication", "Domain");
    let managed = json!({"domainManagement": "AzureManaged"});
    assert_eq!(domain.check_name(&managed, "azuremanageddomain"), None);
    assert!(domain.check_name(&managed, "mine").unwrap().message.contains("AzureManagedDomain"));
    assert_eq!(domain.check_name(&json!({"domainManagement": "CustomerManaged"}), "mine"), None);
    let sender = get_rules("communication", "SenderUsername");
    assert_eq!(sender.check_name(&json!({"username": "Info"}), "info"), None);
    assert!(sender.check_name(&json!({"username": "Info"}), "sales").is_some());
}

#[test]
fn subnet_status_omits_ip_configurations_above_the_limit() {
    for (length, is_kept) in [(2000, true), (2001, false)] {
        let mut status = Map::from_iter([("ipConfigurations".into(), vec![0; length].into())]);
        get_rules("network", "VirtualNetworksSubnet").trim_status(&mut status);
        assert_eq!(status.contains_key("ipConfigurations"), is_kept);
    }
}
