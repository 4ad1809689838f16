//! `armature plan` with no cluster.

use std::os::unix::fs::PermissionsExt;

use arm_sim::{CLIENT, Fault, Match, SUBSCRIPTION, Sim, group_id, resource_id};
use serde_json::{Value, json};

use crate::process::{CommandOutput, build_sim_command, format_manifest, run_with_stdin};

fn run_plan(sim: &Sim, input: &str, flags: &[&str]) -> CommandOutput {
    let output = run_with_stdin(build_sim_command(sim, &["plan", "-f", "-"]).args(flags), input);
    assert_eq!(sim.writes() + sim.count(Match::post("*")), 0);
    output
}

fn format_group(mut spec: Value) -> String {
    spec["location"] = spec.get("location").cloned().unwrap_or(json!("westus"));
    format_manifest("resources/v1api20200601", "ResourceGroup", "shop", spec)
}

fn format_server(spec: Value) -> String {
    let mut merged = json!({
        "owner": {"name": "shop"}, "location": "westus", "administratorLogin": "admin",
        "administratorLoginPassword": {"name": "login", "key": "password"},
    });
    json_patch::merge(&mut merged, &spec);
    format_manifest("sql/v1api20211101", "Server", "db", merged)
}

fn start_sim_with_group(tags: Value) -> Sim {
    let sim = Sim::start().unwrap();
    sim.seed(&group_id("shop"), json!({"location": "westus", "tags": tags})).unwrap();
    sim
}

#[test]
fn creates_are_in_dependency_order_and_children_of_missing_resources_are_not_read() {
    let sim = Sim::start().unwrap();
    let output = run_plan(&sim, &(format_server(json!({})) + &format_group(json!({}))), &[]);
    output.assert_output(
        2,
        &["+ properties.administratorLoginPassword: <secret>\n", "Plan: 2 to create."],
    );
    assert!(output.stdout.starts_with("+ create ResourceGroup default/shop (<stdin>:2)\n"));
    assert_eq!(sim.count(Match::any()), 1);
}

#[test]
fn the_exit_code_distinguishes_no_change_changes_and_errors() {
    let sim = start_sim_with_group(json!({"team": "a", "theirs": "kept"}));
    run_plan(&sim, &format_group(json!({"location": "West US", "tags": {"team": "a"}})), &[])
        .assert_output(0, &["No changes to Azure: 1 unchanged.", "No cluster was read"]);
    let moved =
        run_plan(&sim, &format_group(json!({"location": "eastus", "tags": {"team": "b"}})), &[]);
    moved.assert_output(
        2,
        &["~ tags.team: \"a\" -> \"b\"\n", "! location: \"westus\" -> \"eastus\" (immutable"],
    );
    assert!(!moved.stdout.contains("theirs"));
    run_plan(
        &sim,
        &format_group(json!({"tags": {"team": "b"}, "managementPolicies": ["Observe"]})),
        &[],
    )
    .assert_output(0, &["= observe", "= tags.team: \"a\" in Azure, \"b\" in the spec"]);
    run_plan(&sim, &format_group(json!({"tag": 1})), &[])
        .assert_output(1, &["! blocked", "spec.tag: unknown field"]);
    run_plan(&sim, &format_server(json!({})), &[])
        .assert_output(1, &["ResourceGroup shop is not in the files"]);
    run_plan(&sim, "a: [", &[]).assert_output(1, &["there is no plan"]);

    sim.inject(Fault::error(Match::any(), 500, "InternalError", "once").times(1));
    run_plan(&sim, &format_group(json!({})), &[]).assert_output(0, &[]);
    sim.inject(Fault::error(Match::any(), 403, "AuthorizationFailed", "no role"));
    run_plan(&sim, &format_group(json!({})), &[])
        .assert_output(1, &["AuthorizationFailed: no role"]);
}

#[test]
fn a_secret_is_redacted_even_if_azure_returns_it_in_an_ordinary_field() {
    let sim = start_sim_with_group(json!({}));
    let tags = json!({"note": "was hunter2-hunter2", "dbPassword": "only-azure-has-this", "url": "x?sig=abc123"});
    let live =
        json!({"location": "westus", "tags": tags, "properties": {"administratorLogin": "admin"}});
    sim.seed(&resource_id("shop", "Microsoft.Sql/servers/db"), live).unwrap();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "hunter2-hunter2"}});
    let format_files =
        |spec| format!("{secret}\n{}{}", format_group(json!({})), format_server(spec));
    run_plan(&sim, &format_files(json!({})), &[]).assert_output(
        0,
        &["whether Azure holds the secrets at properties.administratorLoginPassword"],
    );
    for format in ["text", "json", "markdown"] {
        let output = run_plan(
            &sim,
            &format_files(json!({"tags": {"note": "new", "dbPassword": "moved"}})),
            &["-o", format],
        );
        output.assert_output(2, &["was <redacted>"]);
        let secrets = ["hunter2", "only-azure", "abc123"];
        assert!(!secrets.iter().any(|secret| output.stdout.contains(secret)), "{}", output.stdout);
    }
}

#[test]
fn no_value_can_forge_a_line_or_end_the_markdown_block() {
    let forged = "x\n```\n- delete everything\r\u{1b}[2J\u{2028}\u{202e}";
    let sim = start_sim_with_group(json!({"a": forged}));
    let input = format_group(json!({"tags": {"a": "1", forged: forged}}));
    for format in ["text", "markdown"] {
        let output = run_plan(&sim, &input, &["-o", format]);
        output.assert_output(2, &["delete everything"]);
        let lines = Vec::from_iter(output.stdout.lines().map(str::trim_start));
        assert!(!lines.iter().any(|line| line.starts_with('-')), "{}", output.stdout);
        let fences = lines.iter().filter(|line| line.starts_with("```")).count();
        assert_eq!(fences, if format == "text" { 0 } else { 2 });
        assert!(!output.stdout.contains(['\r', '\u{1b}', '\u{2028}', '\u{202e}']));
    }
}

#[test]
fn a_reference_outside_the_files_is_noted_and_not_compared() {
    let sim = start_sim_with_group(json!({}));
    let network = resource_id("shop", "Microsoft.Network/virtualNetworks/net");
    let table = json!({"id": resource_id("shop", "Microsoft.Network/routeTables/theirs")});
    sim.seed(table["id"].as_str().unwrap(), json!({"location": "westus"})).unwrap();
    let live = json!({"properties": {"addressPrefix": "10.0.0.0/24", "routeTable": table}});
    sim.seed(&format!("{network}/subnets/data"), live).unwrap();
    let reference = json!({"group": "network.azure.com", "kind": "RouteTable", "name": "routes"});
    let spec = json!({"owner": {"armId": network}, "routeTable": {"reference": reference}});
    run_plan(
        &sim,
        &format_manifest("network/v1api20240301", "VirtualNetworksSubnet", "data", spec),
        &[],
    )
    .assert_output(0, &["not compared: spec.routeTable.reference"]);
}

#[test]
fn authentication_falls_back_to_az_and_reports_what_to_set() {
    let (sim, directory) = (start_sim_with_group(json!({})), tempfile::tempdir().unwrap());
    let run_command = || {
        let mut command = build_sim_command(&sim, &["plan", "-f", "-"]);
        let unset = [
            "SUBSCRIPTION_ID",
            "TENANT_ID",
            "CLIENT_ID",
            "CLIENT_SECRET",
            "POD_IDENTITY_AUTHORITY_HOST",
        ];
        for name in unset {
            command.env_remove(format!("AZURE_{name}"));
        }
        run_with_stdin(command.env("PATH", directory.path()), &format_group(json!({})))
    };
    // The shell writes the script: one that this process had open could be busy in a forked child.
    let install_az = |script: &str| {
        let az = directory.path().join("az");
        let mut write = std::process::Command::new("/bin/sh");
        write.args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\""]).arg(&az).arg(script);
        assert!(write.status().unwrap().success());
        std::fs::set_permissions(az, PermissionsExt::from_mode(0o755)).unwrap();
    };
    run_command().assert_output(
        1,
        &["`az` is not installed", "run `az login`, or set AZURE_SUBSCRIPTION_ID"],
    );
    install_az("echo 'Please run az login to setup account.' >&2; exit 1");
    run_command().assert_output(1, &["Please run az login"]);
    assert_eq!(sim.mark(), 0);

    let (account, token) = (json!({"id": SUBSCRIPTION}), json!({"accessToken": sim.token(CLIENT)}));
    let token_arguments =
        format!("account get-access-token --resource={} --subscription={SUBSCRIPTION}", sim.url());
    install_az(&format!(
        "case \"$*\" in 'account show'*) echo '{account}';; '{token_arguments}'*) echo '{token}';; esac"
    ));
    run_command().assert_output(0, &["1 unchanged"]);
    assert_eq!(sim.count(Match::tokens()), 0);
}

#[test]
fn the_default_kubeconfig_is_read_only_on_request() {
    let (sim, home) = (start_sim_with_group(json!({})), tempfile::tempdir().unwrap());
    std::fs::create_dir(home.path().join(".kube")).unwrap();
    let config = home.path().join(".kube/config");
    std::fs::write(&config, "clusters: not a list").unwrap();
    let run_command = |flags: &[&str], variable: &std::path::Path| {
        let mut command = build_sim_command(&sim, &["plan", "-f", "-"]);
        command.args(flags).env("HOME", home.path());
        command.envs((variable == config).then_some(("KUBECONFIG", variable)));
        run_with_stdin(&mut command, &format_group(json!({})))
    };
    run_command(&[], home.path()).assert_output(0, &["No cluster was read"]);
    run_command(&["--no-cluster"], &config).assert_output(0, &["No cluster was read"]);
    run_command(&["--cluster"], home.path()).assert_output(1, &["cannot find a cluster"]);
    run_command(&[], &config).assert_output(1, &["cannot find a cluster"]);
}

/// Returns the action of each entry, with the reason if it is blocked.
fn list_actions(output: &CommandOutput) -> Vec<String> {
    let format_action = |entry: &Value| {
        let words = [&entry["action"], &entry["problem"]["reason"]];
        Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" ")
    };
    output.parse_json()["resources"].as_array().unwrap().iter().map(format_action).collect()
}

#[test]
fn a_firewall_rule_is_blocked_while_its_server_is_stopped() {
    let sim = start_sim_with_group(json!({}));
    let server_id = resource_id("shop", "Microsoft.DBforPostgreSQL/flexibleServers/shop-db");
    let format_object =
        |kind, name, spec| format_manifest("dbforpostgresql/v1api20240801", kind, name, spec);
    let format_files = |tags| {
        let server = json!({"owner": {"name": "shop"}, "location": "westus", "tags": tags});
        let rule = json!({"owner": {"name": "shop-db"}, "startIpAddress": "10.0.0.1", "endIpAddress": "10.0.0.2"});
        format_group(json!({}))
            + &format_object("FlexibleServer", "shop-db", server)
            + &format_object("FlexibleServersFirewallRule", "office", rule)
    };
    let plan_actions = |tags| list_actions(&run_plan(&sim, &format_files(tags), &["-o", "json"]));
    assert_eq!(plan_actions(json!({})), ["unchanged", "create", "create"]);

    sim.seed(&server_id, json!({"location": "westus", "properties": {"state": "Stopped"}}))
        .unwrap();
    let blocked = "blocked ReconciliationBlocked";
    assert_eq!(plan_actions(json!({})), ["unchanged", "unchanged", blocked]);
    assert_eq!(plan_actions(json!({"team": "a"})), ["unchanged", blocked, blocked]);
    run_plan(&sim, &format_files(json!({})), &[]).assert_output(
        2,
        &["owner's properties.state is \"Stopped\" in Azure; if the server is stopped, start it"],
    );

    sim.edit(&server_id, json!({"properties": {"state": "Ready"}})).unwrap();
    assert_eq!(plan_actions(json!({"team": "a"})), ["unchanged", "update", "create"]);
}

#[test]
fn an_owner_gate_does_not_block_a_child_whose_owner_is_updated_by_the_same_plan() {
    let sim = start_sim_with_group(json!({}));
    let cluster_id = resource_id("shop", "Microsoft.DocumentDB/cassandraClusters/ring");
    sim.seed(&cluster_id, json!({"location": "westus"})).unwrap();
    sim.edit(&cluster_id, json!({"properties": {"provisioningState": "Failed"}})).unwrap();
    let format_object =
        |kind, name, spec| format_manifest("documentdb/v20251015", kind, name, spec);
    let format_child =
        |owner| format_object("CassandraDataCenter", "west", json!({"owner": owner}));
    let plan_actions = |input: &str| list_actions(&run_plan(&sim, input, &["-o", "json"]));
    let by_id = format_child(json!({"armId": cluster_id}));
    assert_eq!(plan_actions(&by_id), ["blocked ReconciliationBlocked"]);

    let cluster = json!({"owner": {"name": "shop"}, "location": "westus"});
    let owners = format_group(json!({})) + &format_object("CassandraCluster", "ring", cluster);
    let by_name = format_child(json!({"name": "ring"}));
    assert_eq!(plan_actions(&format!("{owners}{by_name}")), ["unchanged", "update", "create"]);
    assert_eq!(plan_actions(&format!("{owners}{by_id}")), ["unchanged", "create", "update"]);
}

#[test]
fn a_private_endpoint_is_blocked_while_its_connection_is_pending() {
    let sim = start_sim_with_group(json!({}));
    let endpoint_id = resource_id("shop", "Microsoft.Network/privateEndpoints/link");
    let build_properties = |status| {
        let connection = json!({"name": "a", "properties": {"privateLinkServiceConnectionState": {"status": status}}});
        json!({"location": "westus", "properties": {"manualPrivateLinkServiceConnections": [connection]}})
    };
    let plan_endpoint = |tags| {
        let spec =
            json!({"owner": {"armId": group_id("shop")}, "location": "westus", "tags": tags});
        run_plan(
            &sim,
            &format_manifest("network/v1api20240301", "PrivateEndpoint", "link", spec),
            &[],
        )
    };
    sim.seed(&endpoint_id, build_properties("Pending")).unwrap();
    let message =
        "is \"Pending\" in Azure; ask the owner of the linked service to approve the connection";
    plan_endpoint(json!({}))
        .assert_output(2, &["! blocked", "PostReconciliationFailure: ", message]);
    plan_endpoint(json!({"team": "a"}))
        .assert_output(2, &["~ update", "It is not ready now", message]);

    sim.edit(&endpoint_id, build_properties("Approved")).unwrap();
    plan_endpoint(json!({})).assert_output(0, &["1 unchanged"]);
}

#[test]
fn a_failed_role_lookup_is_an_error() {
    let sim = start_sim_with_group(json!({}));
    let spec = json!({
        "owner": {"armId": group_id("shop")},
        "principalId": CLIENT,
        "roleDefinitionReference": {"wellKnownName": "Reader"},
    });
    let assignment =
        format_manifest("authorization/v1api20220401", "RoleAssignment", "reader", spec);
    run_plan(&sim, &assignment, &[]).assert_output(2, &["+ create"]);
    sim.inject(Fault::error(
        Match::get("*/roleDefinitions"),
        403,
        "AuthorizationFailed",
        "no role",
    ));
    run_plan(&sim, &assignment, &[]).assert_output(1, &["AuthorizationFailed: no role"]);
}
