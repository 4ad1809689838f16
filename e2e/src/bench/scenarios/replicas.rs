//! Measures the speedup from additional replicas, and the failover time.

use armature_e2e::{Reconciler, Replica};

use crate::bench::environment::{ARM_LATENCY_MILLIS, BenchEnvironment};
use crate::bench::manifests::{build_numbered, group, identity};
use crate::bench::report::Measurement;

const FIXED_CONCURRENCY: [(&str, &str); 1] = [("MAX_CONCURRENT_RECONCILES", "4")];
const SLOW_ARM_MILLIS: u32 = 150;
/// Enough objects that some are in the shards of the terminated replica.
const FAILOVER_OBJECT_COUNT: usize = 20;

pub fn run(bench: &BenchEnvironment, count: usize) {
    let owner = bench.create_batch([group()]);
    let [first_batch, second_batch] = ["one", "three"]
        .map(|prefix| bench.create_batch(build_numbered(prefix, 0..count, identity)));
    bench.start_controllers();
    owner.apply_and_wait();
    bench.get_replica(Reconciler).stop();

    bench.sim().configure(|settings| settings.latency_millis = SLOW_ARM_MILLIS);
    bench.start_replicas(&[Reconciler], &FIXED_CONCURRENCY);
    let one_replica = bench.measure("create with one reconciler and a slow ARM", count, || {
        first_batch.apply_and_wait()
    });
    bench.start_replicas(&[Reconciler; 2], &FIXED_CONCURRENCY);
    wait_for_even_shards(bench);
    let three_replicas =
        bench.record_measurement("create with three and a slow ARM", count, || {
            second_batch.apply_and_wait()
        });
    let note = format!("{:.2} times as fast", one_replica.seconds / three_replicas.seconds);
    bench.print(Measurement { note, ..three_replicas });

    bench.sim().configure(|settings| settings.latency_millis = ARM_LATENCY_MILLIS);
    list_reconcilers(bench).iter().for_each(Replica::stop);
    bench.start_replica(Reconciler);
    for (signal, terminate) in
        [("SIGTERM", Replica::stop as fn(&Replica)), ("SIGKILL", Replica::kill)]
    {
        let batch = bench.create_batch(build_numbered(
            &signal.to_lowercase(),
            0..FAILOVER_OBJECT_COUNT,
            identity,
        ));
        let replica = bench.start_replica(Reconciler);
        wait_for_even_shards(bench);
        bench.measure(&format!("failover after {signal}"), FAILOVER_OBJECT_COUNT, || {
            terminate(&replica);
            batch.apply_and_wait();
        });
    }
}

fn list_reconcilers(bench: &BenchEnvironment) -> Vec<Replica> {
    bench
        .list_running_replicas()
        .into_iter()
        .filter(|replica| replica.component == Reconciler)
        .collect()
}

fn wait_for_even_shards(bench: &BenchEnvironment) {
    let replicas = list_reconcilers(bench);
    let expected_count = 64.0 / replicas.len() as f64;
    for replica in replicas {
        replica.wait_for_metric("armature_shards_held", &[], |shard_count| {
            (shard_count - expected_count).abs() < 1.0
        });
    }
    bench.wait_until_idle();
}
