//! `armature import`.

use arm_sim::{Fault, Match, Sim, group_id, resource_id};
use serde_json::{Value, json};

use crate::process::{CommandOutput, build_sim_command, run_with_stdin};

fn build_id(path: &str) -> String {
    resource_id("Shop_RG", path)
}

fn start_seeded_sim() -> Sim {
    let sim = Sim::start().unwrap();
    let routes = build_id("Microsoft.Network/routeTables/Routes");
    let tags = json!({"on": "yes", "octal": "0755", "version": "1.10", "day": "2023-01-31", "none": "null"});
    let with_location = |properties| json!({"location": "westus", "properties": properties});
    for (id, body) in [
        (group_id("Shop_RG"), json!({"location": "westus", "tags": tags})),
        (routes.clone(), with_location(json!({}))),
        (
            build_id("Microsoft.Network/virtualNetworks/net"),
            with_location(json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}})),
        ),
        (
            build_id("Microsoft.Network/virtualNetworks/net/subnets/data"),
            json!({"properties": {"addressPrefix": "10.0.1.0/24", "routeTable": {"id": routes}}}),
        ),
        (
            build_id("Microsoft.Sql/servers/db"),
            with_location(
                json!({"administratorLogin": "admin", "administratorLoginPassword": "hunter2"}),
            ),
        ),
        (
            build_id("Microsoft.Dashboard/grafana/boards"),
            with_location(
                json!({"zoneRedundancy": "Enabled", "target": routes, "apiToken": "hunter2"}),
            ),
        ),
        (
            build_id("Microsoft.ContainerInstance/containerGroups/jobs"),
            with_location(json!({"osType": "Linux", "containers": [{"name": "job", "properties": {
                "image": "job:1",
                "command": ["run", "--password=hunter2"],
                "environmentVariables": [{"name": "URL", "value": "postgres://app:hunter2@db/orders"}],
                "resources": {"requests": {"cpu": 1, "memoryInGB": 1}},
            }}]})),
        ),
        (
            build_id("Microsoft.Logic/workflows/flow"),
            with_location(json!({"definition": {
                "hosts": ["a", "https://host/?sig=hunter2", "c"],
                "calls": [{"uri": "a"}, {"uri": "b", "headers": {"Authorization": "Basic hunter2"}}],
            }})),
        ),
        (
            build_id("Microsoft.Network/dnsZones/example.org"),
            json!({"location": "global", "etag": "1"}),
        ),
        (
            build_id("Microsoft.Compute/disks/node"),
            json!({"location": "westus", "managedBy": routes}),
        ),
    ] {
        sim.seed(&id, body).unwrap();
    }
    sim
}

fn run_import(sim: &Sim, flags: &[&str]) -> CommandOutput {
    run_with_stdin(build_sim_command(sim, &["import", &group_id("Shop_RG")]).args(flags), "")
}

#[test]
fn a_group_becomes_clean_manifests_that_name_each_other() {
    let output = run_import(&start_seeded_sim(), &["-o", "json"]);
    output.assert_output(
        0,
        &["key administratorLoginPassword of Secret db-secrets", "disks/node is left out"],
    );
    let list = output.parse_json();
    let spec = |name: &str| {
        let mut items = list["items"].as_array().unwrap().iter();
        items
            .find(|item| item["metadata"]["name"] == name)
            .map_or(Value::Null, |item| item["spec"].clone())
    };
    let routes = json!({"group": "network.azure.com", "kind": "RouteTable", "name": "routes"});
    let subnet = spec("net-data");
    assert_eq!(
        json!([
            subnet["azureName"],
            subnet["owner"],
            subnet["routeTable"],
            subnet["managementPolicies"]
        ]),
        json!(["data", {"name": "net"}, {"reference": routes}, ["Observe"]])
    );
    assert_eq!(spec("shop-rg")["azureName"], "Shop_RG");
    assert_eq!(spec("db")["administratorLoginPassword"]["name"], "db-secrets");
    assert_eq!(spec("boards")["type"], "Microsoft.Dashboard/grafana");
    assert_eq!(spec("boards")["body"]["properties"]["target"], json!({"$reference": routes}));
    let unexpected_texts = ["hunter2", "provisioningState", "etag", "/subscriptions/"];
    assert!(!unexpected_texts.iter().any(|text| output.stdout.contains(text)), "{}", output.stdout);
}

#[test]
fn a_plan_of_the_result_shows_no_change() {
    let sim = start_seeded_sim();
    for flags in
        [&[][..], &["--policy", "manage"], &["--policy", "manage", "--secrets", "required"]]
    {
        let manifests = run_import(&sim, flags).stdout;
        run_with_stdin(
            &mut build_sim_command(&sim, &["validate", "--strict", "-f", "-"]),
            &manifests,
        )
        .assert_output(0, &[]);
        let planned =
            run_with_stdin(&mut build_sim_command(&sim, &["plan", "-f", "-"]), &manifests);
        planned.assert_output(0, &["No changes to Azure"]);
        assert!(!planned.stdout.contains("in the spec"), "{}", planned.stdout);
    }
    assert_eq!(sim.writes() + sim.count(Match::post("*")), 0);
}

#[test]
fn a_failed_list_is_an_error_and_the_other_resources_are_imported() {
    let sim = start_seeded_sim();
    sim.inject(Fault::error(Match::get("*/subnets"), 403, "AuthorizationFailed", "no role"));
    run_import(&sim, &[]).assert_output(
        1,
        &["cannot list its Microsoft.Network/virtualNetworks/subnets", "kind: RouteTable"],
    );
    run_with_stdin(&mut build_sim_command(&sim, &["import", &group_id("none")]), "")
        .assert_output(1, &["does not exist"]);
    run_with_stdin(&mut build_sim_command(&sim, &["import", "/subscriptions/s"]), "")
        .assert_output(1, &["name its groups"]);
}

#[test]
fn default_databases_and_settings_of_a_server_are_omitted() {
    let (sim, server) =
        (Sim::start().unwrap(), build_id("Microsoft.DBforPostgreSQL/flexibleServers/db"));
    sim.seed(&server, json!({"location": "westus"})).unwrap();
    let setting = |value, source, is_read_only| json!({"value": value, "defaultValue": "1", "source": source, "isReadOnly": is_read_only});
    for (path, properties) in [
        ("databases/orders", json!({})),
        ("databases/azure_sys", json!({})),
        ("configurations/tuned", setting("2", "user-override", false)),
        ("configurations/unset", setting("2", "system-default", false)),
        ("configurations/reset", setting("1", "user-override", false)),
        ("configurations/fixed", setting("2", "user-override", true)),
    ] {
        sim.seed(&format!("{server}/{path}"), json!({"properties": properties})).unwrap();
    }
    let list = run_with_stdin(&mut build_sim_command(&sim, &["import", &server, "-o", "json"]), "")
        .parse_json();
    let names = list["items"].as_array().unwrap().iter().map(|item| &item["metadata"]["name"]);
    assert_eq!(
        Vec::from_iter(names),
        ["db", "db-advancedthreatprotectionsettings", "db-tuned", "db-orders"]
    );
}
