//! `armature history` and `armature rollback`.

use super::*;

#[test]
fn a_rollback_names_the_workloads_that_then_roll_and_never_a_value() {
    let environment = create_builder().start(&[Syncer]);
    let [old, new] =
        ["old-password-1", "new-password-2"].map(|password| environment.track_secret(password));
    let source = environment.apply_json(fixtures::secret("db", &[("password", &old)]));
    let rejection = |arguments: &[&str]| environment.run_armature(arguments).expect_failure();
    assert!(rejection(&["history", "secret/db"]).contains("has no revisions"));
    assert!(rejection(&["history", "secret/none"]).contains("there is no Secret/none"));

    let app =
        environment.apply_json(build_deployment("app", &["cs-db"]).with_annotation(AUTO, "true"));
    let unsynced = environment.apply_json(build_deployment("deaf", &["cs-db"]));
    wait_until_recorded(&app);
    environment.apply_json(fixtures::secret("db", &[("password", &new), ("user", "shop")]));
    let second = wait_for_stamp(&app, "cs-db");
    let history = || {
        let printed =
            environment.run_armature(&["history", "secret/db", "-o=json"]).expect_success();
        let revisions: Vec<Value> = serde_json::from_str(&printed).unwrap();
        Value::from_iter(
            revisions
                .iter()
                .map(|revision| json!([revision["current"], revision["keys"], revision["runBy"]])),
        )
    };
    assert_eq!(
        history(),
        json!([[false, ["+password"], []], [true, ["~password", "+user"], ["Deployment/app"]]])
    );
    assert!(
        environment
            .run_armature(&["history", "secret/db"])
            .expect_success()
            .contains("\n2 (current)   ")
    );
    assert!(rejection(&["rollback", "secret/db", "--to-revision=9"]).contains("has no revision 9"));

    let preview =
        environment.run_armature(&["rollback", "secret/db", "--dry-run"]).expect_success();
    assert!(preview.contains("Deployment/app would roll\n"), "{preview}");
    assert_eq!(source.wait_for_key("password"), new);
    assert_eq!(
        environment.run_armature(&["rollback", "secret/db"]).expect_success(),
        "Secret/db went back to revision 1: ~password -user\n\
         Deployment/app will roll\n\
         Deployment/deaf reads it and does not follow it, so it will not roll\n"
    );
    wait_for_new_stamp(&app, "cs-db", &second);
    assert_eq!(
        (source.wait_for_key("password"), &source.get()["data"]["user"]),
        (old, &Value::Null)
    );
    assert_eq!((count_rollouts(&environment), get_stamps(&unsynced.get())), (2.0, &Value::Null));

    // Data that the syncer has not kept yet is not lost by accident.
    environment.get_replica(Syncer).stop();
    source.patch(json!({"stringData": {"password": "unsaved"}}));
    assert!(rejection(&["rollback", "secret/db"]).contains("--discard-current"));
    assert_eq!(source.wait_for_key("password"), "unsaved");
}
