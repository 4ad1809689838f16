//! The serialized form of the status blocks, which releases have stored in users' clusters.

use armature_api::status::{Applied, Exported, Resolved};
use armature_api::{Block, Condition, Object};
use serde::Deserialize;
use serde_json::{Value, json};

const RELEASE_0_1_0: &str = include_str!("../../../e2e/tests/e2e/stored/0.1.0.json");

#[cfg(test)]
fn assert_round_trip<B: Block>(stored: &Value) {
    assert_eq!(&json!(B::deserialize(stored).unwrap()), stored);
}

fn assert_blocks_round_trip<B: Block>(objects: &[Object]) {
    let blocks = Vec::from_iter(objects.iter().filter_map(Object::raw_block::<B>));
    assert!(!blocks.is_empty(), "no object has the block {}", B::NAME);
    blocks.into_iter().for_each(assert_round_trip::<B>);
}

#[test]
fn blocks_and_conditions_of_release_0_1_0_round_trip() {
    let release: Value = serde_json::from_str(RELEASE_0_1_0).unwrap();
    let objects = Vec::<Object>::deserialize(&release["objects"]).unwrap();
    assert_blocks_round_trip::<Resolved>(&objects);
    assert_blocks_round_trip::<Applied>(&objects);
    assert_blocks_round_trip::<Exported>(&objects);
    for object in objects.iter().filter(|object| object.status["armature"].is_object()) {
        for stored in object.status["conditions"].as_array().unwrap() {
            assert_eq!(&json!(Condition::deserialize(stored).unwrap()), stored);
        }
    }
}

/// Covers the fields that only an object with work in progress has.
#[test]
fn transient_fields_round_trip() {
    let last_applied = json!({
        "body": "b", "whole": "w", "secrets": "k:s", "declared": "d", "notTaken": {"a": "1"},
        "patched": {"b": "2"}, "unread": true, "inDoubt": true,
    });
    let id = "/subscriptions/s";
    assert_round_trip::<Applied>(&json!({
        "generation": 1, "childScope": id, "sent": last_applied, "differences": ["a"],
        "spared": {id: "2020-01-01"},
        "claim": {
            "id": id, "origin": "Created", "credential": {"secret": "s"}, "version": "v1",
            "overruled": ["o"], "uid": "u",
        },
        "operation": {
            "verb": "Update", "poller": {"style": "Location", "url": "u"},
            "sending": last_applied, "lost": "2027-01-01T00:00:00Z",
        },
    }));
    assert_round_trip::<Resolved>(&json!({
        "generation": 1, "revision": "r", "pending": ["a"], "waitingFor": ["g/K/n/a"],
        "owner": {
            "apiVersion": "g/v1", "kind": "K", "name": "a", "namespace": "n", "uid": "u", "id": id,
            "lost": true, "reference": "r",
        },
        "sources": {"a": {
            "reference": "r", "targets": [{"name": "a", "uid": "u", "id": id, "pending": true}],
        }},
    }));
}

#[test]
fn empty_digest_is_absent_and_required_keys_are_still_written() {
    let stored = json!({"observed": "", "inputs": "", "sent": {"body": "", "secrets": ""}});
    let applied = Applied::deserialize(stored).unwrap();
    assert_eq!(applied, Applied { last_applied: Some(Default::default()), ..Default::default() });
    assert_eq!(json!(applied), json!({"generation": 0, "sent": {"body": ""}}));
    assert_eq!(json!(Resolved::default()), json!({"generation": 0, "revision": ""}));
    assert_eq!(json!(Exported::default()), json!({"generation": 0, "observed": ""}));
}
