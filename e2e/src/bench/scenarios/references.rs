//! Times wide and deep dependency graphs.

use armature_e2e::fixtures;
use serde_json::Value;

use crate::bench::batch::is_ready;
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{build_numbered, disk, group};

const CHAIN_LENGTH: usize = 20;

pub fn run(bench: &BenchEnvironment, count: usize) {
    let build_chain_disk = |index: usize| {
        let source = index.checked_sub(1).map(|source| format!("disk{source}"));
        disk(&format!("disk{index}"), source.as_deref())
    };
    let (owner, chain) = (
        bench.create_batch([group()]),
        bench.create_batch((0..CHAIN_LENGTH).rev().map(build_chain_disk)),
    );
    let fan_outs = [("few", count.div_ceil(4)), ("many", count)].map(|(owner, count)| {
        let dependents = build_numbered(owner, 0..count, |name| fixtures::identity(name, owner));
        (bench.create_batch([fixtures::resource_group(owner)]), bench.create_batch(dependents))
    });
    bench.start_controllers();
    owner.apply_and_wait();
    bench.measure("a chain of references", CHAIN_LENGTH, || chain.apply_and_wait());
    for (owner, dependents) in fan_outs {
        bench.measure("dependants wait for their owner", dependents.count(), || {
            dependents.run_and_wait(has_owner_condition, || dependents.apply());
        });
        bench.measure("the owner arrives, and all are created", dependents.count(), || {
            dependents.run_and_wait(is_ready, || owner.apply());
        });
    }
}

fn has_owner_condition(event: &Value) -> bool {
    let conditions = event["object"]["status"]["conditions"].as_array();
    conditions.into_iter().flatten().any(|condition| condition["type"] == "OwnerResolved")
}
