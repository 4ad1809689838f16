//! Revisions, and `kubectl rollout undo`.

use super::*;

/// The value in each revision of a kind, sorted.
fn list_revision_values(environment: &TestEnvironment, kind: &str) -> Vec<String> {
    let all = environment.list_objects("v1", kind);
    let revisions =
        all.iter().filter(|one| one["metadata"]["labels"]["armature.dev/revision-of"].is_string());
    let value = |one: &Value| {
        environment
            .object("v1", kind, one["metadata"]["name"].as_str().unwrap())
            .wait_for_key("key")
    };
    let mut values: Vec<_> = revisions.map(value).collect();
    values.sort();
    values
}

#[test]
fn an_undo_gives_an_unshared_source_its_old_data_and_then_restarts_the_pods() {
    let environment = start_with_config_sync(create_builder());
    environment.start_replica(Syncer);
    for (kind, source_kind, key) in [
        ("Deployment", "Secret", "cs-a"),
        ("StatefulSet", "ConfigMap", "ccm-b"),
        ("DaemonSet", "ConfigMap", "ccm-c"),
    ] {
        let name = key.split_once('-').unwrap().1;
        let make = if source_kind == "Secret" { fixtures::secret } else { fixtures::config_map };
        let source = environment.apply_json(make(name, &[("key", "old")]));
        let app = environment.apply_json(build_workload(kind, name, &[key]));
        let old = wait_for_stamp(&app, key);
        environment.apply_json(make(name, &[("key", "new"), ("added", "x")]));
        wait_for_new_stamp(&app, key, &old);

        environment.run_kubectl(&["rollout", "undo", &format!("{kind}/{name}")]).expect_success();
        wait_for_stamp(&app, "armature.dev/restarted-at");
        assert_eq!(
            (source.wait_for_key("key"), &source.get()["data"]["added"]),
            ("old".into(), &Value::Null)
        );
        assert_eq!(get_stamps(&app.get())[key], old);
        assert!(list_revision_values(&environment, source_kind).contains(&"new".to_owned()));

        let next = make(name, &[("key", "mended")]).0.to_string();
        environment
            .run_kubectl_with_manifests(&["apply", "--server-side", "--field-manager=e2e"], &next)
            .expect_success();
        wait_for_new_stamp(&app, key, &old);
    }
    assert_eq!(list_revision_values(&environment, "Secret"), ["mended", "new", "old"]);
}

#[test]
fn an_undo_reaches_the_baseline_of_a_reloader_deployment_even_while_the_syncer_is_down() {
    let environment = create_builder().start(&[Syncer]);
    let source = environment.apply_json(build_config("a", "old"));
    let app =
        environment.apply_json(build_deployment("app", &["ccm-a"]).with_annotation(AUTO, "true"));
    wait_until_recorded(&app);
    environment.apply_json(build_config("a", "new"));
    wait_for_stamp(&app, "ccm-a");
    environment.get_replica(Syncer).stop();
    environment.run_kubectl(&["rollout", "undo", "deployment/app"]).expect_success();
    environment.start_replica(Syncer);
    app.wait_for_event("ConfigRestored");
    assert_eq!((source.wait_for_key("key").as_str(), count_rollouts(&environment)), ("old", 1.0));
}

#[test]
fn each_consumer_of_a_shared_source_rolls_once_and_none_changes_it_for_the_others() {
    let environment = start_with_config_sync(create_builder());
    environment.start_replica(Syncer);
    let source = environment.apply_json(build_config("shared", "old"));
    let apps =
        ["one", "two"].map(|name| environment.apply_json(build_deployment(name, &["ccm-shared"])));
    let old = apps.each_ref().map(|app| wait_for_stamp(app, "ccm-shared"));
    environment.apply_json(build_config("shared", "new"));
    let new = apps.each_ref().map(|app| wait_for_new_stamp(app, "ccm-shared", &old[0]));

    environment.run_kubectl(&["rollout", "undo", "deployment/one"]).expect_success();
    let warning = apps[0].wait_for_event("ConfigNotRestored");
    assert_eq!(warning["type"], "Warning");
    assert!(warning["message"].as_str().unwrap().contains("Deployment two uses it too"));
    apps[0].patch(json!({"spec": {"replicas": 2}}));
    assert_eq!((count_rollouts(&environment), source.wait_for_key("key").as_str()), (4.0, "new"));
    assert_eq!(get_stamps(&apps[1].get())["ccm-shared"], new[1]);
}

#[test]
fn a_workload_that_follows_a_source_by_name_shares_it() {
    let environment = create_builder().start(&[Syncer]);
    let source = environment.apply_json(build_config("a", "old"));
    let apps = [
        build_deployment("mounting", &["ccm-a"]).with_annotation(AUTO, "true"),
        build_deployment("naming", &[])
            .with_annotation("configmap.reloader.stakater.com/reload", "a"),
    ]
    .map(|manifest| environment.apply_json(manifest));
    apps.iter().for_each(|app| drop(wait_until_recorded(app)));
    environment.apply_json(build_config("a", "new"));
    apps.iter().for_each(|app| drop(wait_for_stamp(app, "ccm-a")));
    for (app, cause) in apps.iter().zip(["Deployment naming uses it too", "do not mount it"]) {
        environment
            .run_kubectl(&["rollout", "undo", &format!("deployment/{}", app.name)])
            .expect_success();
        assert!(
            app.wait_for_event("ConfigNotRestored")["message"].as_str().unwrap().contains(cause)
        );
    }
    assert_eq!(source.wait_for_key("key"), "new");
}

#[test]
fn history_is_bounded_and_keeps_what_an_undo_could_ask_for() {
    let environment =
        start_with_config_sync(create_builder().with_env("ARMATURE_CONFIG_HISTORY", "2"));
    environment.start_replica(Syncer);
    environment.apply_json(build_config("unused", "unused"));
    let source = environment.apply_json(build_config("a", "0"));
    // The pause keeps the edits from rolling, so only the first version is in a ReplicaSet.
    let pause = "deployment.reloader.stakater.com/pause-period";
    wait_for_stamp(
        &environment.apply_json(build_deployment("app", &["ccm-a"]).with_annotation(pause, "1h")),
        "ccm-a",
    );
    for edit in (1..=8).map(|edit| edit.to_string()) {
        source.patch(json!({"data": {"key": edit}}));
        environment.wait_for_objects("v1", "ConfigMap", |all| {
            all.iter().filter(|one| one["data"]["key"] == edit).count() == 2
        });
    }
    assert_eq!(list_revision_values(&environment, "ConfigMap"), ["0", "7", "8"]);
}
