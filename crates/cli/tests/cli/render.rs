//! `armature render`.

use serde_json::{Value, json};

use crate::render_output::{RenderOutput, render_input};

const GROUP_PROVIDERS: &str = "/subscriptions/sub/resourceGroups/shop-rg/providers";

fn build_object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let api_version = version.replace('/', ".azure.com/");
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn build_group() -> Value {
    let spec = json!({"azureName": "shop-rg", "location": "westus"});
    build_object("resources/v1api20200601", "ResourceGroup", "shop", spec)
}

fn build_network(kind: &str, name: &str, spec: Value) -> Value {
    build_object("network/v1api20240301", kind, name, spec)
}

fn build_assignment(name: &str, owner: Value) -> Value {
    let spec = json!({
        "owner": owner,
        "principalIdFromConfig": {"name": "ids", "key": "app"},
        "roleDefinitionReference": {"wellKnownName": "Reader"},
    });
    build_object("authorization/v1api20220401", "RoleAssignment", name, spec)
}

/// The object at index `n` starts on line `n + 1`.
fn render_all(objects: &[Value]) -> RenderOutput {
    render_input(objects.iter().map(|object| format!("{object}\n")).collect::<String>())
}

#[test]
fn owners_and_references_resolve_in_any_order() {
    let by_label = json!({
        "group": "network.azure.com",
        "kind": "RouteTable",
        "selector": {"matchLabels": {"tier": "data"}},
    });
    let subnet = json!({"owner": {"name": "net"}, "routeTable": {"reference": by_label}});
    let mut routes = build_network("RouteTable", "routes", json!({"owner": {"name": "shop"}}));
    routes["metadata"]["labels"] = json!({"tier": "data"});
    let entries = render_all(&[
        build_network("VirtualNetworksSubnet", "data", subnet),
        build_network(
            "VirtualNetwork",
            "net",
            json!({"owner": {"name": "shop"}, "azureName": "n1"}),
        ),
        build_network("RouteTable", "unlabelled", json!({"owner": {"name": "shop"}})),
        routes,
        build_group(),
    ])
    .expect_entries();
    let provider = format!("{GROUP_PROVIDERS}/Microsoft.Network");
    assert_eq!(entries[0]["id"], format!("{provider}/virtualNetworks/n1/subnets/data"));
    let table = &entries[0]["body"]["properties"]["routeTable"];
    assert_eq!(table["id"], format!("{provider}/routeTables/routes"));
}

#[test]
fn a_value_that_is_not_in_the_files_is_a_placeholder() {
    let subnet =
        json!({"group": "network.azure.com", "kind": "VirtualNetworksSubnet", "name": "data"});
    let mut random = build_assignment("reader", subnet);
    random["spec"]["operatorSpec"] = json!({"namingConvention": "random"});
    let entry = &render_all(&[random]).expect_entries()[0];
    assert_eq!(
        entry["id"],
        "/subscriptions/sub/resourceGroups/<group>/providers/Microsoft.Network/virtualNetworks/<parent>\
         /subnets/<VirtualNetworksSubnet data>/providers/Microsoft.Authorization/roleAssignments/<generated UUID>"
    );
    let expected = json!({
        "principalId": "<ConfigMap ids, key app>",
        "roleDefinitionId": "/subscriptions/sub/providers/Microsoft.Authorization/roleDefinitions/<role Reader>",
    });
    assert_eq!(entry["body"]["properties"], expected);
}

#[test]
fn a_config_map_in_the_files_gives_its_value_to_its_own_namespace() {
    let build_ids = |namespace, key: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ids", "namespace": namespace}, "data": {key: namespace}});
    let build_reader = || build_assignment("reader", json!({"armId": "/subscriptions/sub"}));
    let entries =
        render_all(&[build_reader(), build_ids("default", "app"), build_ids("other", "app")])
            .expect_entries();
    assert_eq!(entries[0]["body"]["properties"]["principalId"], "default");
    let errors = render_all(&[build_reader(), build_ids("default", "web")]).expect_errors();
    assert!(
        errors.contains("spec.principalIdFromConfig: ConfigMap default/ids has no key"),
        "{errors}"
    );
}

#[test]
fn a_secret_in_the_files_gives_only_its_keys() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"token": "hunter2"}});
    let server = json!({
        "owner": {"name": "shop"},
        "location": "westus",
        "administratorLoginPassword": {"name": "keys", "key": "token"},
    });
    let extension = json!({"owner": {"name": "vm"}, "location": "westus", "protectedSettings": {"name": "keys"}});
    let entries = render_all(&[
        secret,
        build_object("sql/v1api20211101", "Server", "db", server),
        build_object("compute/v1api20220301", "VirtualMachinesExtension", "agent", extension),
    ])
    .expect_entries();
    let masked = "<Secret keys, key token>";
    assert_eq!(entries[0]["body"]["properties"]["administratorLoginPassword"], masked);
    assert_eq!(entries[1]["body"]["properties"]["protectedSettings"], json!({"token": masked}));
}

#[test]
fn an_invalid_object_reports_all_errors_by_line_and_its_children_still_render() {
    let rendered = render_input(
        "\
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata: {name: shop}
spec:
  location: westus
  tag: {}
managedBy: me
---
apiVersion: network.azure.com/v1api20240301
kind: RouteTable
metadata: {name: routes}
spec: {owner: {name: shop}}
",
    );
    let [group, routes] = rendered.entries.as_slice() else { unreachable!() };
    assert_eq!(Vec::from_iter(group.as_object().unwrap().keys()), ["error", "kind", "name"]);
    let error = group["error"].as_str().unwrap();
    assert!(error.contains("<stdin>:6: ResourceGroup shop: spec.tag: unknown field"), "{error}");
    assert!(error.contains("<stdin>:7: ResourceGroup shop: managedBy:"), "{error}");
    assert!(routes["id"].as_str().unwrap().contains("/resourceGroups/shop/"));
    assert!(!rendered.success);
}

#[test]
fn an_object_that_cannot_be_rendered_reports_the_cause() {
    let own_owner =
        json!({"group": "authorization.azure.com", "kind": "RoleAssignment", "name": "a"});
    let cases = [
        (build_object("sql/v1", "User", "a", json!({})), "sql.azure.com/User is not supported"),
        (build_object("entra/v1", "SecurityGroup", "a", json!({})), "is not supported"),
        (build_object("sql/v1api20211101", "Sever", "a", json!({})), "there is no kind \"Sever\""),
        (
            build_object("sgl/v1api20211101", "Server", "a", json!({})),
            "there is no kind \"Server\"",
        ),
        (build_object("sql/v1api20211102", "Server", "a", json!({})), "Server has no version"),
        (build_network("RouteTable", "", json!({})), "metadata.name: this field is required"),
        (build_network("RouteTable", "a", json!([1])), "spec"),
        (build_assignment("a", own_owner), "the chain of owners leads back"),
        (
            build_assignment("a", json!({"group": "apps", "kind": "Deployment", "name": "a"})),
            "not a kind",
        ),
    ];
    for (object, expected) in cases {
        let rendered = render_all(&[object, build_group()]);
        let error = rendered.entries[0]["error"].as_str().unwrap();
        assert!(error.contains(expected), "{error}");
        assert_eq!(rendered.entries[1]["name"], "shop");
        assert!(rendered.expect_errors().contains(expected));
    }
}

#[test]
fn references_resolve_to_the_last_duplicate_manifest() {
    let mut earlier = build_group();
    earlier["spec"]["azureName"] = "old".into();
    let routes = build_network("RouteTable", "routes", json!({"owner": {"name": "shop"}}));
    let rendered = render_all(&[earlier, routes, build_group()]);
    let warning = "warning: <stdin>:3: ResourceGroup default/shop replaces the one at <stdin>:1\n";
    assert_eq!(rendered.stderr, warning);
    assert!(rendered.expect_entries()[1]["id"].as_str().unwrap().starts_with(GROUP_PROVIDERS));
}

#[test]
fn a_name_that_only_kubernetes_rejects_is_a_warning() {
    let routes = build_network("RouteTable", "My_Routes", json!({"owner": {"name": "shop"}}));
    let rendered = render_all(&[routes]);
    assert!(rendered.stderr.starts_with("warning: <stdin>:1: RouteTable My_Routes: metadata.name"));
    assert_eq!(rendered.expect_entries()[0]["body"]["name"], "My_Routes");
}
