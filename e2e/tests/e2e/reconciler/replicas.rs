//! Replicas share the objects, and no two write one resource.

use arm_sim::Fault;
use armature_e2e::{Replica, block_on};

use super::*;

#[track_caller]
fn wait_for_shard_count(replica: &Replica, shards: std::ops::RangeInclusive<f64>) {
    replica.wait_for_metric("armature_shards_held", &[], |held| shards.contains(&held));
}

#[test]
fn three_replicas_share_the_work_and_take_over_from_one_another() {
    let environment = start_with_group(
        TestEnvironment::builder().skip_plan_verification(armature_e2e::SkipCause::InjectedFault),
    );
    let replicas = [
        environment.get_replica(Reconciler),
        environment.start_replica(Reconciler),
        environment.start_replica(Reconciler),
    ];
    replicas.iter().for_each(|replica| wait_for_shard_count(replica, 21.0..=22.0));
    let objects =
        environment.apply_batch((0..30).map(|number| build_app(&format!("app-{number}"))));
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    assert!(
        replicas.iter().all(|replica| replica.get_metric("armature_arm_writes_total", &[]) > 0.0)
    );

    replicas[0].stop();
    replicas[1].kill();
    objects.iter().for_each(|object| edit_and_wait(object, json!({"tags": {"v": "2"}})));
    wait_for_shard_count(&replicas[2], 64.0..=64.0);
    assert_eq!(environment.sim().writes(), 2 * objects.len());
}

#[test]
fn a_replica_that_was_suspended_does_not_finish_the_write_that_it_had_planned() {
    let environment = start_with_group(TestEnvironment::builder());
    let (frozen, object) =
        (environment.get_replica(Reconciler), environment.apply_json(build_app("app")));
    object.wait_until_ready();
    let read = environment.sim().inject(Fault::stall(Match::get(get_app_id("app"))).once());
    object.patch(json!({"spec": {"tags": {"v": "stale"}}}));
    block_on(read.wait_for_hits(1)).unwrap();
    frozen.suspend();
    read.clear();

    environment.start_replica(Reconciler);
    edit_and_wait(&object, json!({"tags": {"v": "fresh"}}));
    let mark = environment.sim().mark();
    frozen.resume();
    wait_for_shard_count(&frozen, 32.0..=32.0);
    environment.wait_until_idle();
    assert_eq!(
        (
            environment.sim().count(Match::writes("*").since(mark)),
            environment.sim().field(&get_app_id("app"), "/tags/v")
        ),
        (0, json!("fresh"))
    );
}
