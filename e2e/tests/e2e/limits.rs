//! Input past a limit gets a clear error within bounded memory and time, and other objects are
//! unaffected.

use crate::conditions::READY;
use arm_sim::{Fault, Match, group_id, resource_id};
use armature_api::names::annotation::REFRESH;
use armature_e2e::fixtures::{self, LOCATION, Manifest};
use armature_e2e::yaml::expect_str;
use armature_e2e::{
    Component, ObjectHandle, Replica, SkipCause, TestEnvironment, TestEnvironmentBuilder,
    wait_until,
};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

/// The chart's limit.
const MEMORY_BYTES: u64 = 512 << 20;
/// Processor time, which a busy machine does not stretch.
const CPU_SECONDS: u64 = 30;
const WIDGETS: &str = "Contoso.Widgets/widgets";

fn start_environment(builder: TestEnvironmentBuilder) -> TestEnvironment {
    let environment = builder.start(&Component::AZURE);
    environment.list_running_replicas().iter().for_each(limit_resources);
    environment.sim().seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    environment
}

/// A replica that exceeds a limit is killed, which fails the test.
fn limit_resources(replica: &Replica) {
    let process = Pid::from_raw(replica.process_id().cast_signed());
    for (resource, limit) in [(Resource::Data, MEMORY_BYTES), (Resource::Cpu, CPU_SECONDS)] {
        prlimit(process, resource, Rlimit { current: Some(limit), maximum: Some(limit) }).unwrap();
    }
}

fn build_widget(name: &str, properties: Value) -> Manifest {
    Manifest::new("armature.dev/v1", "AzureResource", name).with_spec(json!({
        "type": WIDGETS, "apiVersion": "2026-01-01", "owner": {"armId": group_id("group")},
        "body": {"location": LOCATION, "properties": properties},
    }))
}

fn build_app(name: &str) -> Manifest {
    fixtures::identity(name, "")
        .with_spec(json!({"owner": {"name": null, "armId": group_id("group")}}))
}

fn get_app_id(name: &str) -> String {
    resource_id("group", &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"))
}

fn build_nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| Value::from(vec![inner]))
}

fn build_numbered<T: Into<Value>>(count: usize, item: impl Fn(usize) -> T) -> Value {
    (0..count).map(item).collect()
}

#[track_caller]
fn assert_rejected(object: &ObjectHandle, condition: &str, reason: &str, words: &str) {
    let message = object.wait_for_reason(condition, reason).message;
    assert!(message.contains(words), "{object:?}: {message}");
}

#[test]
fn a_manifest_past_a_limit_is_rejected_and_one_at_the_limit_is_sent() {
    let environment = start_environment(TestEnvironment::builder());
    let ignoring =
        json!({"operatorSpec": {"ignoreChanges": build_numbered(257, |n| format!("tags.t{n}"))}});
    let cases = [
        (build_widget("deep", json!({"a": build_nested(64)})), "64 levels"),
        (build_widget("long", json!({"a": "x".repeat(1 << 20)})), "1 MiB"),
        (build_widget("many", json!({"a": build_numbered(40_000, |_| "")})), "40000 values"),
        (build_widget("wide", json!({"a": build_numbered(2001, |n| n)})), "2000 keys, or entries"),
        (build_widget("named", json!({"a": [{"name": "x".repeat(1024)}]})), "1024 bytes"),
        (build_app("ignoring").with_spec(ignoring), "256 paths"),
    ];
    for (object, words) in cases.map(|(manifest, words)| (environment.apply_json(manifest), words))
    {
        assert_rejected(&object, READY, "InvalidSpec", words);
    }
    assert_eq!(environment.sim().writes(), 0);

    let limit = json!({
        "wide": build_numbered(2000, |n| n), "many": build_numbered(37_000, |n| format!("{n:020}")),
    });
    let shown = json!({"operatorSpec": {"statusFields": ["body.properties"]}});
    let largest = environment.apply_json(build_widget("largest", limit.clone()).with_spec(shown));
    largest.wait_until_ready();
    assert_eq!(environment.sim().field(&largest.get_arm_id(), "/properties/many"), limit["many"]);

    let deep = environment.apply_json(build_widget("deepest", json!({"a": build_nested(62)})));
    let id = deep.wait_until_ready()["status"]["id"].take();
    let drifted: Value = build_nested(62).to_string().replace('1', "2").parse().unwrap();
    environment.sim().edit(expect_str(&id), json!({"properties": {"a": drifted}})).unwrap();
    deep.annotate(REFRESH, "now");
    wait_until("the repair", || {
        environment.sim().field(expect_str(&id), "/properties/a") == build_nested(62)
    });
}

#[test]
fn a_reply_or_an_expression_past_a_limit_is_rejected_and_a_large_status_is_trimmed() {
    let environment = start_environment(TestEnvironment::builder());
    let sim = environment.sim();
    for (name, body, words) in [
        ("long", Value::from("x".repeat((20 << 20) + 1)), "larger than 20 MiB"),
        ("deep", "[".repeat(100_000).into(), "64 levels"),
        ("nested", json!({"a": build_nested(64)}), "64 levels"),
    ] {
        let fault = sim.inject(Fault::reply(Match::get(get_app_id(name)), 200, body));
        let object = environment.apply_json(build_app(name));
        assert_rejected(&object, READY, "InvalidReply", words);
        fault.clear();
    }

    let group = environment.apply_json(fixtures::resource_group("endless"));
    group.wait_until_ready();
    let page = json!({"value": [], "nextLink": format!("{}/resources", group.get_arm_id())});
    let paging = sim.inject(Fault::reply(Match::get("*/resources"), 200, page));
    assert_rejected(group.delete(), READY, "InvalidReply", "1000 pages");
    paging.clear();

    let ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let doubling = (0..40).fold("'x'".to_owned(), |text, _| format!("[{text}].map(a, a + a)[0]"));
    let looping = (0..10).fold("true".to_owned(), |test, _| format!("{ten}.all(a, {test})"));
    for (name, value) in [("doubling", doubling), ("looping", format!("string({looping})"))] {
        let exports = json!({"configMapExpressions": [{"name": name, "key": "a", "value": value}]});
        let object =
            environment.apply_json(build_app(name).with_spec(json!({"operatorSpec": exports})));
        object.wait_until("a refusal", |object| {
            let exported = armature_e2e::parse_object(object)
                .current_condition(armature_api::ConditionType::OutputsExported);
            exported.is_some_and(|condition| condition.message.contains("simplify"))
        });
    }

    sim.seed(
        &get_app_id("tagged"),
        json!({"location": LOCATION, "tags": {"a": "x".repeat(2 << 20)}}),
    )
    .unwrap();
    let tagged =
        environment.apply_json(build_app("tagged").with_config_map_export("clientId", "ids"));
    let status = tagged.wait_until_ready()["status"].take();
    assert_eq!(status["tags"], Value::Null);
    assert_eq!(status["clientId"], environment.config_map("ids").wait_for_key("clientId"));
}

/// The API server takes both objects, and no JSON parser of Armature's or of this harness would.
#[test]
fn an_object_that_cannot_be_decoded_stops_no_watch_and_can_still_be_deleted() {
    // The verifier cannot decode the object either.
    let environment = start_environment(
        TestEnvironment::builder().skip_plan_verification(SkipCause::InjectedFault),
    );
    let kubectl = |arguments: &[&str]| environment.run_kubectl(arguments).expect_success();
    let deep = environment.apply_json(build_widget("deep", json!({})));
    deep.wait_until_ready();
    let id = deep.get_arm_id();
    let patch = json!({"spec": {"body": {"properties": {"a": build_nested(500)}}}}).to_string();
    kubectl(&["patch", "azureresource/deep", "--type=merge", "--patch", &patch]);
    wait_until("its InvalidSpec condition", || {
        let message = "-o=jsonpath={.status.conditions[0].message}";
        kubectl(&["get", "azureresource/deep", message]).contains("64 levels")
    });

    let other =
        environment.write_file("other.json", &build_widget("other", json!({})).0.to_string());
    let plan = environment.run_armature(&["plan", "-f", &other]);
    assert_eq!(plan.exit_code, Some(2), "{}", plan.stderr);

    let late = environment.apply_json(build_widget("late", json!({})));
    let mut managers = late.wait_until_ready()["metadata"]["managedFields"].take();
    managers[0]["time"] = "9999-12-31T23:59:59Z".into();
    let edit =
        json!({"metadata": {"managedFields": managers}, "spec": {"body": {"tags": {"a": "b"}}}});
    late.patch(edit);
    assert!(late.get().to_string().contains("9999-12-31"));
    late.wait_until_ready();

    // Once through a watch, and once through a list.
    let next = |name| {
        build_widget(name, json!({})).with_spec(json!({"operatorSpec": {
            "configMapExpressions": [{"name": name, "key": "id", "value": "self.status.id"}],
        }}))
    };
    environment.apply_json(next("watched")).wait_until_ready();
    Component::AZURE
        .into_iter()
        .for_each(|component| limit_resources(&environment.restart_replica(component)));
    environment.apply_json(next("listed")).wait_until_ready();

    kubectl(&["delete", "azureresource/deep", "--timeout=120s"]);
    assert_eq!(
        (environment.sim().exists(&id), environment.sim().count(Match::put(&id))),
        (false, 1)
    );
}
