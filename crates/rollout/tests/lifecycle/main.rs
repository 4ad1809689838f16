//! The lifecycle of a workload, against a model of Kubernetes.

#![allow(clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod model;

use armature_api::ConfigKind;
use armature_rollout::*;
use jiff::{SignedDuration, Timestamp};
use model::Model;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn create_settled_model(config_sync: bool) -> Model {
    let mut model = Model::new(config_sync);
    assert_eq!(
        model.reconcile_until_idle().0,
        usize::from(config_sync),
        "only the contract rolls at first sight"
    );
    model
}

fn annotate(model: &mut Model, key: &str, value: &str) {
    model.patch(&json!({"metadata": {"annotations": {key: value}}}));
}

#[test]
fn an_undo_restores_the_data_and_the_pods_after_a_restart_at_any_step() {
    for (config_sync, is_deployment) in [(true, true), (false, true), (true, false)] {
        for (reconcile_count, loses_key) in
            (0..4).flat_map(|reconcile_count| [(reconcile_count, false), (reconcile_count, true)])
        {
            let mut model = create_settled_model(config_sync);
            model.data = 1;
            assert_eq!(model.reconcile_until_idle().0, 1);
            model.undo(is_deployment);
            (0..reconcile_count).for_each(|_| _ = model.reconcile());
            if loses_key {
                model.lose_key()
            } else {
                model.restart_syncer()
            }
            model.reconcile_until_idle();
            assert_eq!(
                (model.data, model.pod_data),
                (0, 0),
                "{config_sync} {is_deployment} {reconcile_count}"
            );
        }
    }
}

#[test]
fn reverting_an_edit_is_not_an_undo() {
    let mut model = create_settled_model(true);
    for data in [1, 0, 1, 0] {
        model.data = data;
        assert_eq!((model.reconcile_until_idle().0, model.data, model.pod_data), (1, data, data));
    }
}

#[test]
fn a_rejected_undo_keeps_the_data_and_the_next_change_still_rolls() {
    let mut model = create_settled_model(true);
    model.source_metadata.labels.insert("armature.dev/export".into(), "true".into());
    model.data = 1;
    model.reconcile_until_idle();
    model.undo(true);
    assert_eq!((model.reconcile_until_idle().0, model.data), (0, 1));
    model.data = 0;
    assert_eq!((model.reconcile_until_idle().0, model.pod_data), (1, 0));
}

#[test]
fn an_undo_leaves_a_secret_that_a_controller_renews() {
    let mut model = create_settled_model(true);
    model.source_metadata.annotations.insert("cert-manager.io/certificate-name".into(), "a".into());
    model.data = 1;
    model.reconcile_until_idle();
    model.undo(true);
    assert_eq!((model.reconcile_until_idle().0, model.data), (0, 1));
}

#[test]
fn an_undo_leaves_a_secret_that_the_workload_only_names() {
    let mut model = Model::new(false);
    annotate(&mut model, "secret.reloader.stakater.com/reload", "s.*");
    model.patch(&json!({"spec": {"template": {"spec": {"volumes": []}}}}));
    model.reconcile_until_idle();
    model.data = 1;
    assert_eq!(model.reconcile_until_idle().0, 1);
    model.undo(true);
    assert_eq!((model.reconcile_until_idle().0, model.data), (0, 1));
}

#[test]
fn deleted_sources_of_a_pattern_do_not_accumulate_in_the_record() {
    let mut model = Model::new(false);
    annotate(&mut model, "configmap.reloader.stakater.com/reload", "app-.*");
    for release in 0..300 {
        let object = model.object();
        let workload = Workload::new(WorkloadKind::Deployment, &object);
        let triggers = Triggers::from_workload(&workload, None, Defaults::default());
        let id = SourceId::new(ConfigKind::ConfigMap, &format!("app-{release}")).unwrap();
        let sources = Sources::from([(id, Source::default())]);
        let plan = plan_rollout(&workload, &triggers, &sources, &Default::default());
        assert_eq!(plan.rollout, None);
        model.patch(&plan.build_record_patch().unwrap());
    }
    assert!(model.object().annotation(RECORD_KEY).unwrap().matches("ConfigMap/").count() <= 256);
}

#[test]
fn a_stamp_that_is_removed_is_restored_and_rewrites_nothing() {
    let mut model = create_settled_model(false);
    model.data = 1;
    model.reconcile_until_idle();
    let stamped = model.deployment["spec"].clone();
    model.patch_stamps(json!({"cs-s": null}));
    model.reconcile_until_idle();
    assert_eq!((&model.deployment["spec"], model.data), (&stamped, 1));
}

#[test]
fn without_history_a_lost_key_rolls_nothing_and_later_changes_count() {
    for config_sync in [true, false] {
        let mut model = Model::new(config_sync);
        model.keeps_history = false;
        model.reconcile_until_idle();
        model.lose_key();
        assert_eq!(model.reconcile_until_idle().0, 0);
        model.data = 1;
        assert_eq!(model.reconcile_until_idle().0, 1);
    }
}

#[test]
fn configurators_stamps_stay_until_the_pods_are_outdated() {
    for (stamp, rollout_count) in [(Some("ab123"), 0), (None, 0), (Some("older"), 1)] {
        let mut model = Model::new(true);
        model
            .source_metadata
            .annotations
            .insert("currentCustomSecretVersion".into(), "ab123".into());
        model.patch_stamps(json!({"config-sync-controller": "configurator", "cs-s": stamp}));
        assert_eq!(model.reconcile_until_idle().0, rollout_count, "{stamp:?}");
        model.data = 1;
        assert_eq!((model.reconcile_until_idle().0, model.pod_data), (1, 1));
    }
}

#[test]
fn a_pause_period_runs_from_the_first_change_across_a_restart() {
    let mut model = create_settled_model(false);
    annotate(&mut model, "deployment.reloader.stakater.com/pause-period", "1m");
    model.data = 1;
    model.reconcile();
    model.now += SignedDuration::from_secs(50);
    model.restart_syncer();
    model.data = 2;
    assert_eq!((model.reconcile_until_idle(), model.pod_data), ((1, 11), 2));
}

#[test]
fn a_source_that_keeps_changing_rolls_every_ten_debounces() {
    let mut model = create_settled_model(false);
    for second in 1..=50 {
        model.data = second;
        model.reconcile();
        model.now += SignedDuration::from_secs(1);
    }
    assert_eq!(model.rollout_count, 2);
}

#[test]
fn a_rollout_waits_for_its_window_and_an_undo_does_not() {
    let mut model = Model::new(true);
    model.timing.window = "00:01-00:02".parse().ok();
    assert_eq!(model.reconcile_until_idle(), (1, 61));
    annotate(&mut model, "armature.dev/rollout-window", "00:03-00:04");
    model.data = 1;
    assert_eq!(model.reconcile_until_idle(), (1, 120));
    model.now += SignedDuration::from_hours(1);
    model.undo(true);
    assert_eq!((model.reconcile_until_idle(), model.pod_data), ((1, 3), 0));
}

#[test]
fn a_rollout_counts_toward_the_limit_until_it_ends_or_times_out() {
    let mut model = create_settled_model(true);
    let (start, minute) = (Timestamp::UNIX_EPOCH, SignedDuration::from_mins(1));
    let mut limiter = RolloutLimiter::new(1, minute);
    let mut build_version = |generation: i64, status| {
        model.patch(&json!({"metadata": {"generation": generation}, "status": status}));
        model.object()
    };
    let done = json!({"observedGeneration": 1, "updatedReplicas": 1, "availableReplicas": 1});
    let objects = [
        build_version(1, done),
        build_version(2, json!({})),
        build_version(2, json!({"observedGeneration": 2})),
    ];
    let [before, rolling, after] =
        objects.each_ref().map(|object| Workload::new(WorkloadKind::Deployment, object));

    assert_eq!(limiter.try_acquire(&"a", &before, start), Ok(()));
    limiter.update_workload(&"a", &before);
    assert_eq!(limiter.try_acquire(&"b", &before, start), Err(start + minute));
    assert_eq!(
        (limiter.try_acquire(&"a", &before, start), limiter.pop_next_waiting(start)),
        (Ok(()), None)
    );
    limiter.update_workload(&"a", &after);
    assert_eq!(limiter.pop_next_waiting(start), Some("b"));

    let mut restarted = RolloutLimiter::new(1, minute);
    restarted.update_workload(&"a", &rolling);
    assert!(restarted.try_acquire(&"b", &before, start).is_err());
    assert_eq!(restarted.pop_next_waiting(start + 2 * minute), Some("b"));
    assert_eq!(restarted.try_acquire(&"b", &before, start + 2 * minute), Ok(()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn without_an_undo_a_change_rolls_once_and_nothing_else_rolls(
        config_sync: bool,
        rounds in prop::collection::vec(prop::collection::vec((0..4, 0..3u8), 0..5), 1..6),
    ) {
        let mut model = create_settled_model(config_sync);
        for round in rounds {
            let (before, rollout_count) = (model.data, model.rollout_count);
            let mut expected = before;
            for (step, data) in round {
                match step {
                    0 => (model.data, expected) = (data, data),
                    1 => model.lose_key(),
                    2 => model.restart_syncer(),
                    _ => _ = model.reconcile(),
                }
            }
            model.reconcile_until_idle();
            prop_assert_eq!((model.data, model.pod_data), (expected, expected));
            prop_assert_eq!(model.rollout_count - rollout_count, usize::from(expected != before));
        }
    }

    #[test]
    fn after_any_steps_the_pods_have_the_data_and_a_fresh_edit_survives(
        config_sync: bool,
        is_deployment: bool,
        steps in prop::collection::vec((0..8, 0..3u8), 0..16),
    ) {
        let mut model = create_settled_model(config_sync);
        for (step, data) in steps {
            match step {
                0 => {
                    model.reconcile_until_idle();
                    model.data = data;
                }
                1 => model.lose_key(),
                2 => model.undo(is_deployment),
                3 => model.patch_stamps(json!({"release": data.to_string()})),
                4 => model.patch_stamps(json!({"cs-s": null})),
                5 => _ = model.reconcile_until_idle(),
                _ => _ = model.reconcile(),
            }
        }
        model.reconcile_until_idle();
        prop_assert_eq!(model.pod_data, model.data);
        model.undo(is_deployment);
        model.data = 9;
        model.reconcile_until_idle();
        prop_assert_eq!((model.data, model.pod_data), (9, 9));
    }
}
