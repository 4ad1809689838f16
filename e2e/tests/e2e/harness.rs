//! The harness itself: a check that cannot fail would make every scenario worthless.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use armature_e2e::{Resolver, TestEnvironment, fixtures, supervise_command, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

#[test]
fn a_wait_sees_a_later_change_and_a_environment_leaves_nothing() {
    let environment = TestEnvironment::new(&[]);
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    let settings =
        environment.apply_json(fixtures::config_map("settings", &[("a", "1")]).with_patch(held));
    let mut states = 0;
    settings.wait_until("the edit", |object| {
        states += 1;
        if states == 1 {
            settings.patch(json!({"data": {"a": "2"}}));
        }
        object["data"]["a"] == "2"
    });
    assert_eq!(states, 2);
    assert_eq!(
        environment
            .run_kubectl(&["get", "cm", "settings", "-o=jsonpath={.data.a}"])
            .expect_success(),
        "2"
    );

    let namespace = environment.namespace_object();
    drop(environment);
    namespace.wait_until_deleted();
}

#[test]
#[should_panic(expected = "leaked into ConfigMap careless")]
fn a_tracked_secret_outside_a_secret_fails_the_test() {
    let environment = TestEnvironment::new(&[]);
    let password = environment.track_secret("correct-horse");
    environment.apply_json(fixtures::config_map("careless", &[("password", &password)]));
}

#[test]
fn a_tracked_secret_in_a_secret_does_not() {
    let environment = TestEnvironment::new(&[]);
    let password = environment.track_secret("correct-horse");
    let secret = environment.apply_json(fixtures::secret("careful", &[("password", &password)]));
    assert_eq!(secret.wait_for_key("password"), password);
}

#[test]
#[should_panic(expected = "reference-resolver-0: exited unexpectedly")]
fn a_controller_that_exits_fails_the_test() {
    let environment = TestEnvironment::new(&[Resolver]);
    let id = environment.get_replica(Resolver).process_id();
    kill_process(Pid::from_raw(id.cast_signed()).unwrap(), Signal::KILL).unwrap();
    wait_until("it to end", || !environment.get_replica(Resolver).is_alive());
}

#[test]
#[should_panic(expected = "reference-resolver may not list resourcegroups in \"default\"")]
fn a_request_beyond_the_chart_s_role_fails_the_test() {
    let environment = TestEnvironment::new(&[]);
    environment.install_crds("resources.azure.com/ResourceGroup");
    environment.spawn_replica(Resolver, &[("AZURE_TARGET_NAMESPACES", "default")]);
    wait_until("a refusal", || {
        environment
            .list_audit_events()
            .iter()
            .any(|call| call.is_forbidden && call.resource == "resourcegroups")
    });
}

#[test]
fn the_demo_shows_its_exports_and_leaves_no_process_or_file_even_when_killed() {
    let mut run = Command::new(env!("CARGO_BIN_EXE_armature-e2e"));
    let mut run = supervise_command(&mut run)
        .args(["demo", "--stay"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut shown = String::new();
    let export =
        lines.by_ref().inspect(|line| shown += line).find(|line| line.contains("KUBECONFIG"));
    let export = export.unwrap_or_else(|| panic!("the demo ended after: {shown}"));
    for expected in ["RoleAssignment/", "AZURE_CLIENT_ID: ", "client-id: ", "STORAGE_KEY: ****"] {
        assert!(shown.contains(expected), "{expected} is not in: {shown}");
    }

    let kubeconfig = export.split(['=', ' ']).find(|word| word.ends_with("kubeconfig")).unwrap();
    let scratch = Path::new(kubeconfig).ancestors().nth(2).unwrap();
    // The servers' working directory is the scratch directory, and the controllers run from it.
    let processes = || {
        let all = std::fs::read_dir("/proc").unwrap().flatten();
        let links = all.flat_map(|process| ["cwd", "exe"].map(|link| process.path().join(link)));
        links.filter(|link| link.read_link().is_ok_and(|to| to.starts_with(scratch))).count()
    };
    assert_eq!(processes(), 3 + 4);
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("everything to go", || processes() == 0 && !scratch.exists());
}
