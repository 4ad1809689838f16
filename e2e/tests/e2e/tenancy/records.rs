//! The record of who created a resource cannot be written by hand.

use armature_api::names::recorded::CLAIM;
use armature_api::status::{Applied, Origin};

use super::*;

#[test]
fn a_manifest_that_says_it_created_a_resource_only_adopts_it() {
    let environment = start_environment(TestEnvironment::builder(), &[Reconciler]);
    let genuine = environment.namespace("other").apply_json(build_app("app")).wait_until_ready();
    let record = |id: &str| genuine.to_string().replace(&get_app_id("app"), id);
    for (name, is_signed) in [("app", true), ("unsealed", false)] {
        let id = get_app_id(&format!("found-{name}"));
        environment.sim().seed(&id, json!({"location": LOCATION})).unwrap();
        let copy: Value = serde_json::from_str(&record(&id)).unwrap();
        let claim = copy["metadata"]["annotations"][CLAIM].as_str().unwrap();
        // A MAC that names no known key is treated as one whose key was lost.
        let claim =
            if is_signed { claim.into() } else { claim.replace("\"seal\":\"", "\"seal\":\"x") };
        let manifest = build_app(name).with_spec(json!({"azureName": format!("found-{name}")}));
        let object = environment.apply_json(
            manifest.with_annotation(CLAIM, &claim).with_patch(json!({"status": copy["status"]})),
        );
        object.wait_until("its own claim", |stored| stored["metadata"]["finalizers"].is_array());
        object.wait_until_ready();
        object.annotate(CLAIM, &claim).wait_until_ready();
        let claim = object.get_object().block::<Applied>().unwrap().claim.unwrap();
        assert_eq!((claim.id.as_str(), claim.origin), (id.as_str(), Origin::Adopted));
        object.delete().wait_until_deleted();
    }
    assert_eq!(environment.sim().count(Match::delete("*")), 0);
}

#[test]
fn a_status_written_by_hand_gets_no_keys_from_outside_the_allowed_scopes() {
    let environment = start_environment(create_confined_builder(), &[Reconciler, Exporter]);
    let (inside, outside) = (group_id("work"), group_id("vault"));
    let genuine = environment
        .namespace("other")
        .apply_json(build_exporting_account("work"))
        .wait_until_ready();
    let mut status: Value =
        serde_json::from_str(&genuine["status"].to_string().replace(&inside, &outside)).unwrap();
    status["armature"].as_object_mut().unwrap().remove("exported");
    environment.sim().seed(status["id"].as_str().unwrap(), json!({"location": LOCATION})).unwrap();

    let account = environment
        .apply_json(build_exporting_account("vault").with_patch(json!({"status": status})));
    account.wait_for_reason(READY, "ScopeNotAllowed");
    assert_eq!(account.get_object().block::<Applied>().unwrap().claim, None);

    // This takes the status subresource, which no role of a tenant's should have.
    environment.get_replica(Reconciler).stop();
    status["armature"]["applied"]["claim"]["uid"] = account.get()["metadata"]["uid"].take();
    account.patch_status(status).wait_for_reason(OUTPUTS_EXPORTED, "ScopeNotAllowed");
    assert_eq!(environment.sim().count(Match::path(format!("{outside}*"))), 0);
    assert_eq!(environment.secret("keys").try_get(), None);
}
