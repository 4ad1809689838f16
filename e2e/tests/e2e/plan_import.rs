//! `armature plan` and `armature import`, with a cluster. Other scenarios check plans as they go.

use arm_sim::{Match, group_id, resource_id};
use armature_api::names::annotation::{RECONCILE_POLICY, REFRESH};
use armature_e2e::fixtures::*;
use armature_e2e::{
    CommandOutput, Exporter, ObjectHandle, Reconciler, Resolver, TestEnvironment, contains_secret,
    wait_until,
};
use serde_json::{Value, json};

fn run_plan(environment: &TestEnvironment, manifests: &[Manifest], flags: &[&str]) -> (i32, Value) {
    let text: String = manifests.iter().map(|manifest| format!("{}\n", manifest.0)).collect();
    let mut command = environment.build_command("armature");
    command
        .env("POD_NAMESPACE", environment.system_namespace().name())
        .env("AZURE_TARGET_NAMESPACES", environment.name());
    let output = CommandOutput::from(
        command
            .args(["plan", "-o", "json", "-f", &environment.write_file("plan.json", &text)])
            .args(flags),
    );
    (output.exit_code.unwrap(), serde_json::from_str(&output.stdout).expect(&output.stderr))
}

/// Such as `create app PUT`.
fn list_steps(plan: &Value) -> Vec<String> {
    let step = |entry: &Value| {
        let words = [&entry["action"], &entry["name"], &entry["request"]["method"]];
        Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" ")
    };
    plan["resources"].as_array().unwrap().iter().map(step).collect()
}

fn build_server() -> Manifest {
    Manifest::new("sql.azure.com/v1api20211101", "Server", "db").with_spec(json!({
        "location": LOCATION, "owner": {"name": "group"}, "administratorLogin": "admin",
        "administratorLoginPassword": {"name": "login", "key": "password"},
    }))
}

fn build_reader() -> Manifest {
    Manifest::new("authorization.azure.com/v1api20220401", "RoleAssignment", "reader").with_spec(
        json!({
            "owner": {"group": "resources.azure.com", "kind": "ResourceGroup", "name": "group"},
            "principalIdFromConfig": {"name": "ids", "key": "principalId"},
            "roleDefinitionReference": {"wellKnownName": "Reader"},
        }),
    )
}

#[test]
fn what_waits_for_a_change_is_in_its_plan() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let app = identity("app", "group").with_config_map_export("principalId", "ids");
    let waiting = [build_reader(), app].map(|manifest| environment.apply_json(manifest));
    let (code, planned) = run_plan(&environment, &[resource_group("group")], &[]);
    assert_eq!(
        (code, list_steps(&planned).join(", ")),
        (2, "create group PUT, create app PUT, create reader PUT".into())
    );
    assert_eq!(
        planned["resources"][2]["request"]["body"]["properties"]["principalId"],
        "<known after apply>"
    );
    environment.apply_json(resource_group("group"));
    waiting.iter().for_each(|object| drop(object.wait_until_ready()));
    assert_eq!(run_plan(&environment, &[build_reader()], &[]).0, 0);
}

#[test]
fn a_client_side_apply_removes_a_field_that_was_patched_meanwhile() {
    let environment = TestEnvironment::new(&[Reconciler]);
    let tagged = |tags| resource_group("group").with_spec(json!({"tags": tags}));
    let apply = |manifest: &Manifest| {
        environment.run_kubectl_with_manifests(&["apply"], &manifest.0.to_string()).expect_success()
    };
    apply(&tagged(json!({"team": "a", "since": "then"})));
    let group = environment.object("resources.azure.com/v1api20200601", "ResourceGroup", "group");
    group.patch(json!({"spec": {"tags": {"team": "hotfix", "pager": "on"}}})).wait_until_ready();
    let cleaned = tagged(json!({"since": "then"}));
    let (_, planned) = run_plan(&environment, std::slice::from_ref(&cleaned), &[]);
    let tags = json!({"since": "then", "pager": "on"});
    assert_eq!(planned["resources"][0]["request"]["body"]["tags"], tags);
    apply(&cleaned);
    assert_eq!(environment.sim().field(&group_id("group"), "/tags"), tags);
}

#[test]
fn a_label_that_takes_a_target_from_a_selector_is_planned_for_its_dependant() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let table = |name, tier| {
        let table = Manifest::new("network.azure.com/v1api20240301", "RouteTable", name);
        table
            .with_spec(json!({"location": LOCATION, "owner": {"name": "group"}}))
            .with_label("tier", tier)
    };
    let selector = json!({"matchLabels": {"tier": "data"}});
    let reference =
        json!({"group": "network.azure.com", "kind": "RouteTable", "selector": selector});
    let routed = subnet("data", "net", "10.0.1.0/24")
        .with_spec(json!({"routeTable": {"reference": reference}}));
    let network = virtual_network("net", "group");
    for manifest in
        [resource_group("group"), network, table("first", "data"), routed, table("second", "data")]
    {
        environment.apply_json(manifest).wait_until_ready();
    }
    let (_, planned) = run_plan(&environment, &[table("first", "old")], &[]);
    assert_eq!(list_steps(&planned), ["unchanged first", "update data PUT"]);
}

#[test]
fn a_plan_tells_a_new_secret_from_the_one_last_sent_and_shows_neither() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let [old, new] =
        ["old-password-1", "new-password-2"].map(|password| environment.track_secret(password));
    let login = |password: &str| secret("login", &[("password", password)]);
    [resource_group("group"), login(&old), build_server()]
        .map(|manifest| environment.apply_json(manifest))[2]
        .wait_until_ready();
    assert_eq!(run_plan(&environment, &[login(&old), build_server()], &[]).0, 0);

    // Whoever may not read the reconciler's key still sees a Secret that the files change.
    let elsewhere = ["--operator-namespace", "default"];
    let (code, planned) = run_plan(&environment, &[build_server()], &elsewhere);
    assert!(
        code == 0 && planned["resources"][0]["notes"][0].as_str().unwrap().contains("taken to be")
    );
    for flags in [&[][..], &elsewhere] {
        let (code, planned) = run_plan(&environment, &[login(&new)], flags);
        assert_eq!((code, list_steps(&planned)), (2, vec!["update db PUT".to_owned()]));
        assert_eq!(
            planned["resources"][0]["changes"][0]["path"],
            "properties.administratorLoginPassword"
        );
        assert!(
            !contains_secret(&planned.to_string(), &old)
                && !contains_secret(&planned.to_string(), &new)
        );
    }
    environment.apply_json(login(&new));
}

#[test]
fn a_plan_follows_policies_and_shows_what_pruning_would_delete() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let tagged = identity("app", "group").with_spec(json!({"tags": {"team": "a"}}));
    let group = environment.apply_json(resource_group("group"));
    environment.apply_json(tagged).wait_until_ready();
    let old = resource_id("group", "Microsoft.ManagedIdentity/userAssignedIdentities/old");
    environment.sim().seed(&old, json!({"location": LOCATION})).unwrap();
    let files = [resource_group("group"), identity("app", "group"), identity("old", "group")];
    let (_, planned) = run_plan(&environment, &files, &[]);
    assert_eq!(list_steps(&planned), ["unchanged group", "update app PUT", "adopt old"]);
    let dropped = json!({"path": "tags.team", "before": "a", "after": null, "immutable": false});
    assert_eq!(planned["resources"][1]["changes"], json!([dropped]));
    let twin = identity("twin", "group").with_spec(json!({"azureName": "app"}));
    let (code, planned) = run_plan(&environment, &[twin], &[]);
    assert_eq!(
        (code, &planned["resources"][0]["problem"]["reason"]),
        (1, &json!("AlreadyManaged"))
    );

    environment.apply_json(identity("old", "group")).wait_until_ready();
    let prune = ["--prune", "--all"];
    let (code, planned) = run_plan(&environment, &files[..1], &prune);
    assert_eq!(
        (code, list_steps(&planned).join(", ")),
        (2, "unchanged group, delete app DELETE, release old".into())
    );
    let (_, planned) = run_plan(&environment, &[config_map("nothing", &[])], &prune);
    assert_eq!(list_steps(&planned).last().unwrap(), "blocked group");
    assert!(planned["resources"][2]["problem"]["message"].as_str().unwrap().contains("/old"));

    environment.namespace_object().annotate(RECONCILE_POLICY, "skip");
    assert_eq!(list_steps(&run_plan(&environment, &files[1..2], &[]).1), ["observe app"]);
    assert_eq!(run_plan(&environment, &files[..1], &prune).0, 0);
    assert_eq!((environment.sim().writes(), group.get_object().is_deleting()), (2, false));
}

#[test]
#[should_panic(expected = "unplanned PUT")]
fn a_write_that_the_plan_did_not_name_fails_the_test() {
    let environment = TestEnvironment::new(&[Reconciler]);
    // kubectl is given a second file, which the plan is not.
    let observed = resource_group("group").with_spec(json!({"managementPolicies": ["Observe"]}));
    let other = environment.write_file("other.json", &resource_group("other").0.to_string());
    environment
        .run_kubectl_with_manifests(&["apply", "-f", &other], &observed.0.to_string())
        .expect_success();
}

fn run_import(environment: &TestEnvironment, flags: &[&str]) -> Vec<Manifest> {
    let text = environment
        .run_armature(&[&["import", &group_id("shop"), "-o", "json"], flags].concat())
        .expect_success();
    let list: Value = serde_json::from_str(&text).unwrap();
    list["items"].as_array().unwrap().iter().cloned().map(Manifest).collect()
}

fn wait_for_resync(environment: &TestEnvironment, objects: &[ObjectHandle], round: &str) {
    let reconciler = environment.get_replica(Reconciler);
    for object in objects {
        object.wait_until_ready();
        let mark = environment.sim().mark();
        object.annotate(REFRESH, round);
        wait_until("a read", || {
            environment.sim().count(Match::get(object.get_arm_id()).since(mark)) > 0
        });
    }
    reconciler.wait_until_idle();
}

#[test]
fn what_is_imported_is_managed_and_resynced_without_a_write() {
    let environment = TestEnvironment::builder().start(&[Resolver, Reconciler]);
    let id = |path| resource_id("shop", path);
    let routes = id("Microsoft.Network/routeTables/Routes");
    let server = id("Microsoft.Sql/servers/db");
    let located =
        |properties| json!({"location": LOCATION, "tags": {"on": "yes"}, "properties": properties});
    for (id, body) in [
        (routes.clone(), located(json!({}))),
        (
            id("Microsoft.Network/virtualNetworks/net"),
            located(json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}})),
        ),
        (
            id("Microsoft.Network/virtualNetworks/net/subnets/data"),
            json!({"properties": {"addressPrefix": "10.0.1.0/24", "routeTable": {"id": routes}}}),
        ),
        (
            server.clone(),
            located(
                json!({"administratorLogin": "admin", "administratorLoginPassword": "nobody-knows"}),
            ),
        ),
        (id("Microsoft.Dashboard/grafana/boards"), located(json!({"zoneRedundancy": "Enabled"}))),
    ] {
        environment.sim().seed(&id, body).unwrap();
    }
    let apply = |manifests: Vec<Manifest>| {
        Vec::from_iter(manifests.into_iter().map(|manifest| environment.apply_json(manifest)))
    };
    wait_for_resync(&environment, &apply(run_import(&environment, &[])), "observed");

    // The Secret need not hold the real password.
    environment.apply_json(secret("db-secrets", &[("administratorLoginPassword", "a-guess")]));
    let managed = run_import(&environment, &["--policy", "manage"]);
    let (code, planned) = run_plan(&environment, &managed, &[]);
    assert_eq!((code, &planned["summary"]), (0, &json!({"adopt": managed.len()})), "{planned:#}");
    let objects = apply(managed);
    wait_for_resync(&environment, &objects, "managed");
    for object in &objects {
        assert_eq!(object.get()["status"]["armature"]["applied"]["claim"]["origin"], "Adopted");
    }
    environment.secret("db-secrets").delete();
    wait_for_resync(
        &environment,
        &apply(run_import(&environment, &["--policy", "manage", "--secrets", "required"])),
        "bare",
    );
    assert_eq!(environment.sim().writes(), 0);
}

#[test]
fn what_helm_kustomize_and_kubectl_print_is_read_like_the_file_itself() {
    let environment = TestEnvironment::new(&[]);
    let manifests = "\
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata: {name: shop}
spec:
  location: westeurope # near
  tags: {version: 1.2.3, since: '2023-01-31', octal: '0755', flag: 'on'}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: app}
";
    let render = |text: &str| {
        let file = environment.write_file("input", text);
        environment
            .run_armature(&["render", "-n", environment.name(), "-f", &file])
            .expect_success()
    };
    let get_directory =
        |name, text| environment.write_file(name, text).rsplit_once('/').unwrap().0.to_owned();
    environment.write_file("chart/templates/all.yaml", manifests);
    environment.write_file("overlay/all.yaml", manifests);
    let chart = get_directory("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    let overlay = get_directory("overlay/kustomization.yaml", "resources: [all.yaml]");
    environment.run_kubectl_with_manifests(&["apply"], manifests).expect_success();
    let exported = ["get", "resourcegroups.v1api20200601.resources.azure.com,sa", "-o=yaml"];

    let expected = render(manifests);
    assert!(expected.contains("resourceGroups/shop"), "{expected}");
    for printed in [
        environment.run_helm(&["template", &chart]),
        environment.run_kubectl(&["kustomize", &overlay]),
        environment.run_kubectl(&[&exported[..], &["--show-managed-fields"]].concat()),
    ] {
        assert_eq!(render(&printed.expect_success()), expected);
    }
}

/// Returns the action and the blocking reason of the only entry in `plan`.
fn get_action_and_reason(plan: &Value) -> [&str; 2] {
    let [entry] = plan["resources"].as_array().unwrap().as_slice() else { panic!("{plan:#}") };
    [&entry["action"], &entry["problem"]["reason"]].map(|text| text.as_str().unwrap_or_default())
}

#[test]
fn a_plan_is_blocked_with_the_reconcilers_reason_by_each_gate_and_by_a_protected_subscription() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let sim = environment.sim();
    let build_child = |owner_id: &str, api_version: &str, kind: &str, name: &str, spec: Value| {
        Manifest::new(api_version, kind, name)
            .with_spec(json!({"owner": {"armId": owner_id}}))
            .with_spec(spec)
    };

    let server = resource_id("g", "Microsoft.DBforPostgreSQL/flexibleServers/server");
    sim.seed(&server, json!({"location": LOCATION})).unwrap();
    sim.edit(&server, json!({"properties": {"state": "Stopped"}})).unwrap();
    let range = json!({"startIpAddress": "10.0.0.1", "endIpAddress": "10.0.0.2"});
    let rule = build_child(
        &server,
        "dbforpostgresql.azure.com/v20250801",
        "FlexibleServersFirewallRule",
        "rule",
        range,
    );

    let connections = json!([{"name": "c", "properties": {"privateLinkServiceConnectionState": {"status": "Pending"}}}]);
    let live = json!({"location": LOCATION, "properties": {"manualPrivateLinkServiceConnections": connections}});
    sim.seed(&resource_id("g", "Microsoft.Network/privateEndpoints/link"), live).unwrap();
    let location = json!({"location": LOCATION});
    let endpoint = build_child(
        &group_id("g"),
        "network.azure.com/v1api20240301",
        "PrivateEndpoint",
        "link",
        location,
    );

    for (manifest, reason) in
        [(rule, "ReconciliationBlocked"), (endpoint, "PostReconciliationFailure")]
    {
        let (code, plan) = run_plan(&environment, std::slice::from_ref(&manifest), &[]);
        assert_eq!((code, get_action_and_reason(&plan)), (2, ["blocked", reason]));
        let ready = environment.apply_json(manifest).wait_for_reason("Ready", reason);
        assert_eq!(plan["resources"][0]["problem"]["message"], ready.message);
    }

    let (service, api_version) = (
        resource_id("g", "Microsoft.ApiManagement/service/apis"),
        "apimanagement.azure.com/v20220801",
    );
    sim.seed(&service, json!({"location": LOCATION})).unwrap();
    let product =
        build_child(&service, api_version, "Product", "gold", json!({"displayName": "G"}));
    let product = environment.apply_json(product.with_label("prune", "true"));
    product.wait_until_ready();
    let spec = json!({"displayName": "C", "scope": product.get_arm_id(), "managementPolicies": ["Observe", "Create"]});
    environment
        .apply_json(build_child(&service, api_version, "Subscription", "customer", spec))
        .wait_until_ready();
    let files = [armature_e2e::fixtures::config_map("none", &[])];
    let (_, plan) =
        run_plan(&environment, &files, &["--prune", "-l", "prune=true", "-n", environment.name()]);
    assert_eq!(get_action_and_reason(&plan), ["blocked", "DeletionBlocked"]);
    let ready = product.delete().wait_for_reason("Ready", "DeletionBlocked");
    assert_eq!(plan["resources"][0]["problem"]["message"], ready.message);

    // The subscription stays protected when its object has gone.
    environment.object(api_version, "Subscription", "customer").delete().wait_until_deleted();
    product.wait_until("its record", |product| product["status"].to_string().contains("spared"));
    environment.wait_until_idle();
    assert_eq!(sim.count(Match::delete("*")), 0);
}
