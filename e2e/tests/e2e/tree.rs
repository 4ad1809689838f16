//! `armature tree`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use arm_sim::{Fault, Match, group_id};
use armature_e2e::{Exporter, Reconciler, Resolver, TestEnvironment, fixtures};
use serde_json::{Value, json};

#[test]
fn the_tree_leads_to_the_root_cause_and_follows_changes() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    let rejection = Fault::error(
        Match::put(group_id("shop")),
        403,
        "AuthorizationFailed",
        "No \"right\"]\n\u{1b}[2J<b>",
    );
    let rejection = environment.sim().inject(rejection);
    let group = environment.apply_json(fixtures::resource_group("shop"));
    let app = environment
        .apply_json(fixtures::identity("app", "shop").with_config_map_export("clientId", "ids"));
    let network = environment.apply_json(fixtures::virtual_network("net", "shop"));
    let subnet = environment.apply_json(fixtures::subnet("data", "net", "10.0.0.0/24"));
    environment.apply_yaml(
        "
        apiVersion: armature.dev/v1
        kind: AnnotationBinding
        metadata: {name: sign-in}
        spec:
          target: {apiVersion: v1, kind: ServiceAccount, name: app}
          annotations:
            id:
              fromResource: {group: managedidentity.azure.com, kind: UserAssignedIdentity, name: app, fieldPath: status.clientId}
        ",
    );
    group.wait_for_reason("Ready", "AuthorizationFailed");
    for waiting in [&app, &network, &subnet] {
        waiting.wait_for_reason("Ready", "WaitingForOwner");
    }

    let printed = environment.run_armature(&["tree", "virtualnetworks/net"]).expect_success();
    let cause = "WaitingForOwner: because of ResourceGroup/shop (AuthorizationFailed): ";
    assert!(printed.contains(&format!("└─ VirtualNetworksSubnet/data  {cause}")), "{printed}");
    assert!(
        printed.contains("owned by ResourceGroup/shop") && !printed.contains("app"),
        "{printed}"
    );
    assert!(!printed.contains('\u{1b}') && printed.lines().count() == 3, "{printed}");
    let graph = environment.run_armature(&["tree", "-o", "mermaid"]).expect_success();
    assert!(graph.contains("No #34;right#34;") && graph.contains("-. binds .->"), "{graph}");
    let mut labels = graph.lines().filter_map(|line| line.split_once("[\""));
    let is_text = |label: &str| !label.replace("<br>", "").contains(['"', '<', ']', '\u{1b}']);
    assert!(labels.all(|(_, rest)| is_text(rest.rsplit_once("\"]").unwrap().0)), "{graph}");
    let nodes: Value =
        serde_json::from_str(&environment.run_armature(&["tree", "-o=json"]).expect_success())
            .unwrap();
    let mut nodes = nodes.as_array().unwrap().iter();
    let node = nodes.find(|node| node["object"]["name"] == "data").unwrap();
    assert_eq!(json!([node["ready"], node["cause"]["object"]["name"]]), json!([false, "shop"]));
    assert!(
        environment
            .run_armature(&["tree", "resourcegroup/none"])
            .expect_failure()
            .contains("there is no")
    );

    let mut command = environment.build_command("armature");
    let arguments = ["tree", "resourcegroup/shop", "--watch"];
    let mut watch = command.args(arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("AuthorizationFailed"));
    rejection.clear();
    group.annotate("armature.dev/refresh", "now");
    subnet.wait_until_ready();
    app.wait_until_ready();
    assert!(lines.any(|line| line.ends_with("VirtualNetworksSubnet/data  Ready")));
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert_eq!(
        environment.run_armature(&arguments[..2]).expect_success(),
        "\
ResourceGroup/shop  Ready
├─ UserAssignedIdentity/app  Ready
│     exports ConfigMap/ids
└─ VirtualNetwork/net  Ready
   └─ VirtualNetworksSubnet/data  Ready
"
    );
}
