//! Who is stamped, and what counts as a change.

use armature_e2e::{Component, fixtures};

use super::*;

#[test]
fn configurator_83_workloads_older_and_newer_than_the_syncer_get_the_same_annotations() {
    let environment = start_with_config_sync(create_builder());
    environment.apply_json(build_config("demo-config", "1"));
    let create = |name: &str| {
        let volumes = json!([{"name": "config", "configMap": {"name": "demo-config"}}]);
        let mount = json!({"template": {"spec": {"volumes": volumes}}});
        ["Deployment", "StatefulSet", "DaemonSet", "Job"].map(|kind| {
            environment.apply_json(build_workload(kind, name, &[]).with_spec(mount.clone()))
        })
    };
    let before = create("before");
    environment.start_replica(Syncer);
    let after = create("after");

    let version = wait_for_stamp(&before[0], "ccm-demo-config");
    let expected = json!({"ccm-demo-config": version, "config-sync-controller": "configurator"});
    for workload in before.iter().chain(&after) {
        if workload.kind == "Job" {
            assert_eq!(*get_stamps(&workload.get()), Value::Null);
        } else {
            wait_for_stamp(workload, "ccm-demo-config");
            assert_eq!(*get_stamps(&workload.get()), expected, "{workload:?}");
        }
    }
    assert_eq!(count_rollouts(&environment), 6.0);
    let second_start = || {
        environment
            .restart_replica(Syncer)
            .wait_for_metric("armature_reconciles_total", &[], |n| n >= 6.0)
    };
    assert_eq!(environment.record_api_writes(second_start), []);
}

#[test]
fn a_source_that_comes_after_its_workload_is_stamped_and_the_same_data_has_the_same_version() {
    let environment = start_with_config_sync(create_builder());
    environment.start_replica(Syncer);
    let app = environment.apply_json(build_deployment("app", &["ccm-late"]));
    wait_for_stamp(&app, "config-sync-controller");
    environment.apply_json(build_config("late", "1"));
    let first = wait_for_stamp(&app, "ccm-late");
    environment.config_map("late").delete();
    environment.apply_json(build_config("late", "2"));
    let second = wait_for_new_stamp(&app, "ccm-late", &first);
    environment.apply_json(build_config("late", "1"));
    assert_eq!(wait_for_new_stamp(&app, "ccm-late", &second), first);
}

#[test]
fn a_rotated_storage_key_rolls_its_deployment_once() {
    let environment = create_builder().start(&Component::ALL);
    environment.apply_json(fixtures::resource_group("group"));
    let account = fixtures::storage_account("files", "group").with_secret_export("key1", "keys");
    let account = environment.apply_json(account);
    account.wait_until_ready();
    let old_key = environment.track_secret(&environment.secret("keys").wait_for_key("key1"));
    let app =
        environment.apply_json(build_deployment("app", &["cs-keys"]).with_annotation(AUTO, "true"));
    wait_until_recorded(&app);

    environment.sim().rotate_keys(&account.get_arm_id()).unwrap();
    account.annotate("armature.dev/refresh", "now");
    wait_for_stamp(&app, "cs-keys");
    assert_ne!(environment.track_secret(&environment.secret("keys").wait_for_key("key1")), old_key);
    assert_eq!(
        (count_rollouts(&environment), environment.list_objects("apps/v1", "ReplicaSet").len()),
        (1.0, 2)
    );

    environment.run_kubectl(&["rollout", "undo", "deployment/app"]).expect_success();
    assert!(
        app.wait_for_event("ConfigNotRestored")["message"].as_str().unwrap().contains("exports it")
    );
    assert_ne!(environment.secret("keys").wait_for_key("key1"), old_key);
}

#[test]
fn reloaders_annotations_roll_only_those_who_asked_and_only_on_a_real_change() {
    let environment = create_builder().start(&[]);
    let source = environment
        .apply_json(build_config("a", "1").with_annotation("reloader.stakater.com/match", "true"));
    let ignored = environment
        .apply_json(build_config("b", "1").with_annotation("reloader.stakater.com/ignore", "true"));
    let reload = "configmap.reloader.stakater.com/reload";
    let following = [
        build_deployment("auto", &["ccm-a", "ccm-b"]).with_annotation(AUTO, "true"),
        build_deployment("search", &["ccm-a"])
            .with_annotation("reloader.stakater.com/search", "true"),
        build_deployment("named", &[]).with_annotation(reload, "a"),
        build_deployment("pattern", &[]).with_annotation(reload, "a|late-.*"),
    ]
    .map(|manifest| environment.apply_json(manifest));
    let excluding = build_deployment("excluding", &["ccm-a"])
        .with_annotation(AUTO, "true")
        .with_annotation("configmaps.exclude.reloader.stakater.com/reload", "a");
    let others = [excluding, build_deployment("silent", &["ccm-a"])]
        .map(|other| environment.apply_json(other));
    let cron_job = environment
        .apply_json(build_workload("CronJob", "nightly", &["ccm-a"]).with_annotation(AUTO, "true"));
    environment.start_replica(Syncer);
    following.iter().for_each(|workload| drop(wait_until_recorded(workload)));
    cron_job
        .wait_until("its record", |object| object["metadata"]["annotations"][RECORD].is_string());

    source.label("edited", "yes");
    ignored.patch(json!({"data": {"key": "2"}}));
    let late = environment.apply_json(build_config("late-1", "1"));
    following[3].wait_until("a baseline", |object| object.to_string().contains("ConfigMap/late-1"));
    assert_eq!(count_rollouts(&environment), 0.0);

    source.patch(json!({"data": {"key": "2"}}));
    following
        .iter()
        .chain([&cron_job])
        .for_each(|workload| drop(wait_for_stamp(workload, "ccm-a")));
    assert_eq!(count_rollouts(&environment), 5.0);
    let before = get_stamps(&following[3].get())["ccm-late-1"].clone();
    late.patch(json!({"data": {"key": "2"}}));
    wait_for_new_stamp(&following[3], "ccm-late-1", &before);
    let writes = environment.list_api_writes();
    assert!(writes.iter().all(|write| others.iter().all(|other| other.name != write.name)));
    assert!(environment.list_objects("batch/v1", "Job").is_empty());
}

#[test]
fn reapplying_the_manifests_after_a_change_rolls_nothing_more() {
    let environment = start_with_config_sync(create_builder());
    environment.start_replica(Syncer);
    let source = environment.apply_json(build_config("a", "1"));
    let manifest = |name| build_deployment(name, &["ccm-a"]).0.to_string();
    let chart =
        environment.write_file("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    environment.write_file("chart/templates/app.yaml", &manifest("helm"));
    let apply = || {
        environment.run_kubectl_with_manifests(&["apply"], &manifest("client")).expect_success();
        environment
            .run_kubectl_with_manifests(&["apply", "--server-side"], &manifest("server"))
            .expect_success();
        environment
            .run_helm(&["upgrade", "--install", "app", chart.trim_end_matches("Chart.yaml")])
            .expect_success();
    };
    apply();
    let apps =
        ["client", "server", "helm"].map(|name| environment.object("apps/v1", "Deployment", name));
    let first = apps.each_ref().map(|app| wait_for_stamp(app, "ccm-a"));
    source.patch(json!({"data": {"key": "2"}}));
    apps.iter().for_each(|app| drop(wait_for_new_stamp(app, "ccm-a", &first[0])));

    let templates = || apps.each_ref().map(|app| app.get()["spec"]["template"].take());
    let rolled = templates();
    let writes = environment.record_api_writes(|| (0..5).for_each(|_| apply()));
    assert_eq!((templates(), writes, count_rollouts(&environment)), (rolled, vec![], 6.0));
}

#[test]
fn configurators_stamps_are_taken_over_and_a_long_name_gets_a_key() {
    let environment = start_with_config_sync(create_builder());
    let long = format!("ccm-{}", "long".repeat(60));
    let source = environment.apply_json(build_config("a", "1"));
    environment.apply_json(build_config(&long[4..], "1"));
    let left = json!({"ccm-a": "ab123", "config-sync-controller": "configurator", "cs-mine": "x"});
    let template = json!({"template": {"metadata": {"annotations": left}}});
    let app =
        environment.apply_json(build_deployment("app", &["ccm-a", &long]).with_spec(template));
    environment.start_replica(Syncer);
    assert_eq!(*get_stamps(&wait_until_recorded(&app)), left);

    source.patch(json!({"data": {"key": "2"}}));
    wait_for_new_stamp(&app, "ccm-a", &left["ccm-a"]);
    let keys: Vec<_> = get_stamps(&app.get()).as_object().unwrap().keys().cloned().collect();
    assert!(
        keys.len() == 4 && keys[1].starts_with("ccm-longlong") && keys[3] == "cs-mine",
        "{keys:?}"
    );
}

#[test]
fn an_old_stamp_in_a_manifest_rewrites_no_source_and_a_removed_one_is_restored() {
    let environment = start_with_config_sync(create_builder());
    environment.start_replica(Syncer);
    let source = environment.apply_json(build_config("a", "old"));
    let manifest = build_workload("StatefulSet", "app", &["ccm-a"]);
    let app = environment.apply_json(manifest.clone());
    let old = wait_for_stamp(&app, "ccm-a");
    environment.apply_json(build_config("a", "new"));
    let new = wait_for_new_stamp(&app, "ccm-a", &old);

    let with_stamp = |stamp| json!({"template": {"metadata": {"annotations": {"ccm-a": stamp}}}});
    environment
        .run_kubectl_with_manifests(&["apply"], &manifest.with_spec(with_stamp(old)).0.to_string())
        .expect_success();
    assert!(
        app.wait_for_event("ConfigNotRestored")["message"].as_str().unwrap().contains("manifest")
    );
    app.patch(json!({"spec": with_stamp(Value::Null)}));
    assert_eq!((wait_for_stamp(&app, "ccm-a"), source.wait_for_key("key").as_str()), (new, "new"));
}

#[test]
fn a_lost_key_rolls_nothing_and_hides_no_change() {
    let environment = start_with_config_sync(create_builder());
    let secret = |name, value| fixtures::secret(name, &[("key", &environment.track_secret(value))]);
    let [same, changed] = ["same", "changed"].map(|name| {
        environment.apply_json(secret(name, "first-password"));
        environment.apply_json(build_deployment(name, &[&format!("cs-{name}")]))
    });
    let syncer = environment.start_replica(Syncer);
    let versions = [wait_for_stamp(&same, "cs-same"), wait_for_stamp(&changed, "cs-changed")];
    assert_ne!(versions[0], versions[1]);
    let record = wait_until_recorded(&same)["metadata"]["annotations"][RECORD].take();

    syncer.stop();
    environment.system_namespace().secret("armature-annotation-syncer-key").delete();
    environment.apply_json(secret("changed", "second-password"));
    environment.start_replica(Syncer);
    wait_for_new_stamp(&changed, "cs-changed", &versions[1]);
    same.wait_until("a new record", |object| object["metadata"]["annotations"][RECORD] != record);
    assert_eq!(
        (count_rollouts(&environment), &get_stamps(&same.get())["cs-same"]),
        (1.0, &versions[0])
    );

    environment.apply_json(secret("same", "third-password"));
    wait_for_new_stamp(&same, "cs-same", &versions[0]);
}

#[test]
fn consumers_share_one_read_and_unrelated_secrets_are_never_read() {
    let environment = start_with_config_sync(create_builder());
    let source = environment.apply_json(fixtures::secret("shared", &[("key", "1")]));
    let apps = Vec::from_iter((0..10).map(|n| {
        environment.apply_json(build_workload("CronJob", &format!("app-{n}"), &["cs-shared"]))
    }));
    environment.start_replica(Syncer);
    let first = Vec::from_iter(apps.iter().map(|app| wait_for_stamp(app, "cs-shared")));
    count_rollouts(&environment);
    let before = environment.list_audit_events().len();

    environment.apply_json(fixtures::secret("unrelated", &[("key", "1")]));
    source.patch(json!({"data": {"key": "Mg=="}}));
    apps.iter().for_each(|app| drop(wait_for_new_stamp(app, "cs-shared", &first[0])));
    let calls = environment.list_audit_events().split_off(before);
    let count = |verb: &str, resource: &str| {
        calls.iter().filter(|call| call.verb == verb && call.resource == resource).count()
    };
    // The list is of the revisions, by their label.
    let secrets = ["get", "list", "create"].map(|verb| count(verb, "secrets"));
    assert_eq!((secrets, count("patch", "cronjobs")), ([1, 1, 1], 10));
}
