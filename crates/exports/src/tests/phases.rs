use std::time::{Duration, Instant};

use armature_api::{Object, names};
use serde_json::json;

use super::fixtures::*;
use crate::phase::{ExportPhase, FINALIZER};
use crate::schedule::FetchSchedule;

fn build_observed_object(change: impl FnOnce(&mut Object)) -> Object {
    let spec = json!({"operatorSpec": {"secrets": {"key1": {"name": "out", "key": "a"}}}});
    let status = json!({
        "conditions": [{"type": "Observed", "status": "True", "reason": "Succeeded"}],
        "armature": {"applied": {"claim": build_claim(get_storage_account_version(), RESOURCE_ID)}, "exported": {}},
    });
    let mut object = build_object(get_storage_account_version(), "app", spec, status);
    change(&mut object);
    object
}

fn get_phase_name(change: impl FnOnce(&mut Object)) -> &'static str {
    match ExportPhase::from_object(&build_observed_object(change)) {
        None => "wait",
        Some(ExportPhase::Export(_)) => "export",
        Some(ExportPhase::Restore(_)) => "restore",
        Some(ExportPhase::Clear) => "clear",
        Some(ExportPhase::Finalize) => "finalize",
    }
}

#[test]
fn phase_requires_an_observed_and_unpaused_object() {
    assert_eq!(get_phase_name(|_| {}), "export");
    assert_eq!(get_phase_name(|object| object.metadata.generation += 1), "restore");
    let update = json!({"verb": "Update", "poller": {"style": "Resource", "url": ""}});
    assert_eq!(
        get_phase_name(|object| object.status["armature"]["applied"]["operation"] = update),
        "restore"
    );
    assert_eq!(get_phase_name(|object| object.spec = json!({})), "clear");
    assert_eq!(
        get_phase_name(|object| object.status["conditions"][0]["status"] = json!("False")),
        "wait"
    );
    assert_eq!(get_phase_name(|object| object.spec["managementPolicies"] = json!([])), "wait");
    assert_eq!(
        get_phase_name(|object| object.status["armature"]["applied"]["policy"] = json!([])),
        "wait"
    );
    let get_deleting_phase = |finalizers: &[&str]| {
        get_phase_name(|object| {
            object.metadata.deletion_timestamp = Some(jiff::Timestamp::UNIX_EPOCH);
            object.metadata.finalizers = finalizers.iter().map(|name| name.to_string()).collect();
        })
    };
    assert_eq!(get_deleting_phase(&[names::FINALIZER, FINALIZER]), "wait");
    assert_eq!(get_deleting_phase(&[FINALIZER]), "finalize");
}

#[test]
fn recreation_or_refresh_changes_the_epoch() {
    let get_epoch =
        |change: fn(&mut Object)| match ExportPhase::from_object(&build_observed_object(change)) {
            Some(ExportPhase::Export(observation)) => observation.epoch,
            _ => panic!("not exporting"),
        };
    let baseline = get_epoch(|_| {});
    assert_eq!(
        baseline,
        get_epoch(|object| object.status["armature"]["applied"]["observed"] = json!("new"))
    );
    assert_ne!(
        baseline,
        get_epoch(|object| object.status["armature"]["applied"]["creations"] = json!(2))
    );
    assert_ne!(
        baseline,
        get_epoch(|object| drop(
            object.metadata.annotations.insert(names::annotation::REFRESH.into(), "1".into())
        ))
    );
}

#[test]
fn restart_never_delays_a_fetch() {
    let (now, minutes) = (Instant::now(), Duration::from_mins);
    assert!(FetchSchedule::from_age(minutes(61), minutes(60), now).is_due(now));
    let schedule = FetchSchedule::from_age(minutes(50), minutes(60), now);
    assert_eq!((schedule.is_due(now), schedule.compute_delay(now)), (false, minutes(10)));
    // The earliest time at which the runtime's resync timer can fire.
    assert!(schedule.is_due(now + minutes(10) * 2 / 3));
}
