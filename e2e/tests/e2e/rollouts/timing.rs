//! When rollouts start: debounce, pause period, window and concurrency limit.

use std::collections::BTreeSet;

use super::*;

const PAUSE: &str = "deployment.reloader.stakater.com/pause-period";

#[test]
fn a_kill_in_the_pause_and_an_edit_while_down_make_one_rollout() {
    let environment = create_builder().start(&[Syncer]);
    let sources = ["a", "b"].map(|name| environment.apply_json(build_config(name, "1")));
    let app = build_deployment("app", &["ccm-a", "ccm-b"])
        .with_annotation(AUTO, "true")
        .with_annotation(PAUSE, "1h");
    let app = environment.apply_json(app);
    wait_until_recorded(&app);
    sources[0].patch(json!({"data": {"key": "2"}}));
    let waiting = app.wait_until("the pause", |object| object.to_string().contains("pendingSince"));
    assert_eq!((get_stamps(&waiting), &waiting["spec"]["paused"]), (&Value::Null, &Value::Null));

    environment.get_replica(Syncer).kill();
    sources[1].patch(json!({"data": {"key": "2"}}));
    app.annotate(PAUSE, "1s");
    // Without the Lease, the successor does not wait for the dead replica's shards.
    environment
        .system_namespace()
        .object("coordination.k8s.io/v1", "Lease", "armature-annotation-syncer")
        .delete();
    environment.start_replica(Syncer);
    wait_for_stamp(&app, "ccm-a");
    assert_eq!(
        (count_rollouts(&environment), environment.list_objects("apps/v1", "ReplicaSet").len()),
        (1.0, 2)
    );
    assert_eq!(
        app.wait_for_event("ConfigChanged")["message"],
        "Rolling out ConfigMap/a, ConfigMap/b"
    );
}

#[test]
fn a_change_still_rolls_if_the_workload_is_replaced_before_its_rollout() {
    let environment = create_builder().start(&[Syncer]);
    let source = environment.apply_json(build_config("a", "1"));
    let manifest = |pause| {
        build_deployment("app", &["ccm-a"])
            .with_annotation(AUTO, "true")
            .with_annotation(PAUSE, pause)
    };
    let app = environment.apply_json(manifest("1h"));
    wait_until_recorded(&app);
    source.patch(json!({"data": {"key": "2"}}));
    environment.control_plane().client().put(&app.path(), &manifest("0").0).unwrap();
    wait_for_stamp(&app, "ccm-a");
    assert_eq!(count_rollouts(&environment), 1.0);
}

/// Acts as the kubelet: makes pods ready until the Deployment has rolled out.
fn finish_rollout(
    environment: &armature_e2e::Namespace,
    kube: &armature_e2e::ApiClient,
    app: &ObjectHandle,
) {
    armature_e2e::wait_until("the rollout to end", || {
        let is_waiting = |pod: &&Value| {
            pod["metadata"]["labels"]["app"] == format!("Deployment-{}", app.name)
                && pod["status"]["phase"] != "Running"
        };
        for pod in environment.list_objects("v1", "Pod").iter().filter(is_waiting) {
            let ready =
                json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            let pod = environment.object("v1", "Pod", pod["metadata"]["name"].as_str().unwrap());
            let path = format!("{}/status", pod.path());
            kube.merge_patch(&path, &json!({"status": ready})).ok();
        }
        let status = app.get()["status"].take();
        ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == 1)
    });
}

#[test]
fn the_concurrency_limit_applies_across_replicas_and_restarts_and_only_the_window_opens_it() {
    // A window on one day of the week, two days from now.
    let days = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    let day = ["Sat", "Sun", "Mon", "Tue", "Wed", "Thu", "Fri"][days as usize % 7];
    let environment = create_builder()
        .with_namespace("b")
        .with_env("ARMATURE_MAX_CONCURRENT_ROLLOUTS", "2")
        .start(&[]);
    let namespaces = [&*environment, environment.namespace("b")];
    let sources = namespaces.map(|namespace| namespace.apply_json(build_config("cert", "1")));
    let apps = Vec::from_iter((0..6).map(|n| {
        let app =
            build_deployment(&format!("app-{n}"), &["ccm-cert"]).with_annotation(AUTO, "true");
        (namespaces[n % 2], namespaces[n % 2].apply_json(app))
    }));
    let closed = environment.start_replica_with_env(
        Syncer,
        &[("ARMATURE_ROLLOUT_WINDOW", &format!("{day} 10:00-11:00"))],
    );
    apps.iter().for_each(|(_, app)| drop(wait_until_recorded(app)));
    sources.iter().for_each(|source| _ = source.patch(json!({"data": {"key": "2"}})));
    // Each has been reconciled at the start, on the change, and after the debounce.
    closed.wait_for_metric("armature_reconciles_total", &[("outcome", "waiting")], |n| n >= 12.0);
    closed.stop();
    let rolled = || -> BTreeSet<_> {
        (0..6).filter(|n| get_stamps(&apps[*n].1.get())["ccm-cert"].is_string()).collect()
    };
    assert_eq!(rolled(), BTreeSet::new());

    let mut replicas = vec![environment.start_replica(Syncer), environment.start_replica(Syncer)];
    let mut finished = BTreeSet::new();
    for expected in [2, 4, 6] {
        let waiting = f64::from(6 - expected);
        armature_e2e::wait_until("the others to wait", || {
            let gauges =
                replicas.iter().map(|one| one.get_metric("armature_rollouts_waiting", &[]));
            rolled().len() >= expected as usize && gauges.sum::<f64>() == waiting
        });
        environment.wait_until_idle();
        assert_eq!(rolled().len(), expected as usize);
        if expected < 6 {
            replicas.remove(0).stop();
            replicas.push(environment.start_replica(Syncer));
            for n in &rolled() - &finished {
                wait_for_stamp(&apps[n].1, "ccm-cert");
                finish_rollout(apps[n].0, environment.control_plane().client(), &apps[n].1);
                finished.insert(n);
            }
        }
    }
}
