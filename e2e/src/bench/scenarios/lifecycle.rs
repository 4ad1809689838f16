//! Times identities with exports from creation to deletion, against the API server's throughput limit.

use arm_sim::Match;
use armature_api::STAGES;
use armature_e2e::fixtures::Manifest;
use armature_e2e::yaml::expect_str;
use armature_e2e::{Component, Reconciler, block_on};
use serde_json::{Value, json};

use crate::bench::batch::{Batch, is_ready};
use crate::bench::environment::BenchEnvironment;
use crate::bench::manifests::{
    build_numbered, exporting_identity, group, identity_id, with_edition,
};
use crate::bench::report::Measurement;

const SYNC_PERIOD: &str = "6s";

pub fn run(bench: &BenchEnvironment, count: usize) {
    let owner = bench.create_batch([group()]);
    let apps = bench.create_batch(build_numbered("app", 0..count, exporting_identity));
    let edited = bench.create_batch(build_numbered("app", 0..count, |name| {
        with_edition(exporting_identity(name), "second")
    }));
    bench.start_controllers();
    bench.stop_replicas();
    bench.measure("start with no objects", 0, || bench.cold_start(&Component::ALL, &[]));
    owner.apply_and_wait();

    let created = bench.measure("create", count, || apps.apply_and_wait());
    let writes = RecordedWrites::from_object(bench, "app0");
    bench.stop_replicas();
    bench.measure("restart", count, || bench.cold_start(&Component::ALL, &[]));
    bench.measure("update", count, || edited.apply_and_wait());
    measure_resync(bench, count);
    bench.measure("delete", count, || apps.delete());

    bench.stop_replicas();
    let replayed = bench.create_batch(build_numbered("replayed", 0..count, exporting_identity));
    let limit = bench.record_measurement("create: the API server's limit", count, || {
        writes.replay(bench, &replayed)
    });
    let note = format!("create took {:.2} times this", created.seconds / limit.seconds);
    bench.print(Measurement { note, ..limit });
}

fn measure_resync(bench: &BenchEnvironment, count: usize) {
    bench.get_replica(Reconciler).stop();
    bench.cold_start(&[Reconciler], &[("AZURE_SYNC_PERIOD", SYNC_PERIOD)]);
    let reconciler = bench.get_replica(Reconciler);
    bench.measure(&format!("resync, with a period of {SYNC_PERIOD}"), count, || {
        let target_count = reconciler.get_total_reconcile_count() + count as f64;
        armature_e2e::wait_until("a resync of every object", || {
            reconciler.get_total_reconcile_count() >= target_count
        });
    });

    let drifted =
        Vec::from_iter((0..count).step_by(10).map(|index| identity_id(&format!("app{index}"))));
    bench.measure(&format!("drift repair, with a period of {SYNC_PERIOD}"), drifted.len(), || {
        let repairs = Match::writes("*").since(bench.sim().mark());
        for id in &drifted {
            bench.sim().edit(id, json!({"tags": {"edition": "drifted"}})).expect(id);
        }
        block_on(bench.sim().wait_for_count(repairs, drifted.len())).expect("drift is repaired");
    });
    assert!(drifted.iter().all(|id| bench.sim().field(id, "/tags/edition") == "second"));
    reconciler.stop();
    bench.cold_start(&[Reconciler], &[]);
}

/// What the controllers wrote for one object.
struct RecordedWrites {
    object: Value,
    export: Value,
    event: Value,
}

impl RecordedWrites {
    fn from_object(bench: &BenchEnvironment, name: &str) -> Self {
        let Manifest(manifest) = exporting_identity(name);
        let handle =
            bench.object(expect_str(&manifest["apiVersion"]), expect_str(&manifest["kind"]), name);
        let event = handle.list_events().pop().expect("a create has an event");
        Self { object: handle.get(), export: bench.config_map(name).get(), event }
    }

    /// Applies the batch, and sends the controllers' writes for each object back to back.
    fn replay(&self, bench: &BenchEnvironment, batch: &Batch) {
        let (client, namespace_path) =
            (bench.control_plane().client(), format!("/api/v1/namespaces/{}", bench.name()));
        let [resolved, applied, exported] = self.build_statuses();
        let claim = json!({"metadata": select_metadata(&self.object, &["annotations", "finalizers", "ownerReferences"])});
        batch.run_and_wait(is_ready, || {
            batch.for_each_object(|path, manifest| {
                let set_status = |status: &Value| {
                    let operations = json!([{"op": "add", "path": "/status", "value": status}]);
                    client
                        .patch(
                            &format!("{path}/status"),
                            "application/json-patch+json",
                            &operations,
                        )
                        .expect(path);
                };
                let create = |plural: &str, template: &Value, owner: &Value| {
                    let mut body = template.clone();
                    body["metadata"] =
                        select_metadata(template, &["annotations", "labels", "ownerReferences"]);
                    body["metadata"]["name"] = owner["name"].clone();
                    if let Some(reference) = body.pointer_mut("/metadata/ownerReferences/0") {
                        json_patch::merge(
                            reference,
                            &json!({"name": owner["name"], "uid": owner["uid"]}),
                        );
                    }
                    client.post(&format!("{namespace_path}/{plural}"), &body).expect(plural);
                };
                let object = client.apply(path, "bench", manifest).expect(path);
                set_status(&resolved);
                client.merge_patch(path, &claim).expect(path);
                set_status(&applied);
                create("events", &self.event, &object["metadata"]);
                create("configmaps", &self.export, &object["metadata"]);
                set_status(&exported);
            });
        });
    }

    /// Returns the status after the resolver, the reconciler and the exporter.
    fn build_statuses(&self) -> [Value; 3] {
        let exported = self.object["status"].clone();
        let select_conditions = |stage_count: usize| {
            let condition_types = Vec::from_iter(
                STAGES[..stage_count]
                    .iter()
                    .flat_map(|stage| stage.conditions)
                    .map(|condition_type| condition_type.as_str()),
            );
            let all_conditions = exported["conditions"].as_array().into_iter().flatten();
            Value::from_iter(
                all_conditions
                    .filter(|condition| condition_types.contains(&expect_str(&condition["type"])))
                    .cloned(),
            )
        };
        let resolved = json!({
            "armature": {"resolved": exported["armature"]["resolved"]},
            "conditions": select_conditions(1),
        });
        let applied = Manifest(exported.clone()).with_patch(
            json!({"armature": {"exported": null}, "conditions": select_conditions(2)}),
        );
        [resolved, applied.0, exported]
    }
}

/// Returns only `fields` of the metadata of `object`.
fn select_metadata(object: &Value, fields: &[&str]) -> Value {
    fields
        .iter()
        .filter_map(|&field| Some((field, object["metadata"].get(field)?.clone())))
        .collect()
}
