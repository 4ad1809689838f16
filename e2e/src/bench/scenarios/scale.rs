//! Measures how time and memory grow from a tenth of the objects to all of them.

use arm_sim::Match;
use armature_e2e::{Component, Reconciler, block_on};

use crate::bench::environment::{BenchEnvironment, time_iterations, with_median_time};
use crate::bench::manifests::{exporting_identity, group, identity, identity_id, with_edition};
use crate::bench::report::Measurement;

const EDIT_COUNT: usize = 5;

pub fn run(bench: &BenchEnvironment, count: usize) {
    let build_app = |index: usize| {
        let build_manifest = if index.is_multiple_of(10) { exporting_identity } else { identity };
        build_manifest(&format!("app{index}"))
    };
    let (owner, tenth) = (bench.create_batch([group()]), count.div_ceil(10));
    let steps = [(tenth, 0..tenth), (count, tenth..count)]
        .map(|(total, indices)| (total, bench.create_batch(indices.map(build_app))));
    bench.start_controllers();
    owner.apply_and_wait();
    for (total, batch) in steps {
        bench.measure(&format!("create, up to {total}"), batch.count(), || batch.apply_and_wait());
        measure_cold_start(bench, "cold start", total, &Component::ALL);
    }

    // A reconciler that has just started has every object queued for resync.
    let edits = Vec::from_iter((0..EDIT_COUNT).map(|index| {
        bench.create_batch([with_edition(build_app(index % count), &index.to_string())])
    }));
    bench.get_replica(Reconciler).stop();
    let (mut durations, mut queue_depth) = (Vec::new(), 0.0);
    let measurement =
        bench.record_measurement("one edit reaches ARM during a resync", EDIT_COUNT, || {
            let reconciler = bench.start_replica(Reconciler);
            durations = time_iterations(EDIT_COUNT, |index| {
                let id = identity_id(&format!("app{}", index % count));
                let write = Match::writes(id).since(bench.sim().mark());
                edits[index].apply();
                block_on(bench.sim().wait_for(write)).expect("the edit reaches ARM");
            });
            queue_depth = reconciler.get_metric("armature_queue_depth", &[]);
        });
    let measurement = with_median_time(measurement, durations);
    bench.print(Measurement {
        note: format!("{}; {queue_depth} resyncs still queued after the last", measurement.note),
        ..measurement
    });

    measure_cold_start(bench, "cold start of three reconcilers", count, &[Reconciler; 3]);
}

fn measure_cold_start(
    bench: &BenchEnvironment,
    label: &str,
    count: usize,
    components: &[Component],
) {
    bench.stop_replicas();
    let measurement = bench.record_measurement(label, count, || bench.cold_start(components, &[]));
    bench.print(Measurement { note: measurement.format_memory_usage(), ..measurement });
}
