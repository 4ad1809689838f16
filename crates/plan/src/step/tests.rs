//! Example-based tests of the planner.

use std::assert_matches;

use armature_api::Reason;
use armature_api::policy::{Action, IfExists};
use armature_api::status::{LastApplied, Origin};
use serde_json::json;

use super::fixture::Fixture;
use super::types::{Method, Step};

#[test]
fn normalized_added_and_hidden_values_are_not_drift() {
    let mut fixture = Fixture::new_created(
        json!({"location": "westus", "properties": {"size": 3, "createMode": "New", "zones": ["a", "b"]}}),
    );
    fixture.edit_resource(json!({"tags": {"theirs": "1"}, "properties": {"tier": "Default"}}));
    assert_eq!(fixture.plan_step().step, Step::UpToDate);
    assert!(fixture.last_applied.unwrap().overridden_paths.is_empty());
}

#[test]
fn drift_is_reported_by_path_and_repaired_with_one_write() {
    let mut fixture = Fixture::new_created(
        json!({"tags": {"a.b": "x"}, "properties": {"rules": [{"name": "web", "port": 80}]}}),
    );
    fixture.edit_resource(json!({"tags": {"a.b": "X"}, "properties": {"rules": [{"name": "ssh"}, {"name": "web", "port": 81}]}}));
    assert_eq!(
        fixture.plan_step().differences,
        ["properties.rules.ssh", "properties.rules.web.port", "tags[\"a.b\"]"]
    );
    assert_eq!(fixture.reconcile_until_stable().len(), 1);
}

#[test]
fn overridden_value_is_recorded_and_a_later_change_is_drift() {
    let mut fixture = Fixture::new_created(json!({"properties": {"size": 1}}));
    assert!(fixture.last_applied.as_ref().unwrap().overridden_paths.keys().eq(["properties.size"]));
    assert!(fixture.reconcile_until_stable().is_empty());
    fixture.edit_resource(json!({"properties": {"size": 9}}));
    assert_eq!(fixture.reconcile_until_stable().len(), 1);
}

#[test]
fn edit_of_case_order_or_secret_causes_a_write() {
    let mut fixture = Fixture::new_created(
        json!({"properties": {"tier": "gold", "zones": ["a", "b"], "login": {"password": "1"}}}),
    );
    for edit in
        [json!({"tier": "Gold"}), json!({"zones": ["b", "a"]}), json!({"login": {"password": "2"}})]
    {
        assert_eq!(fixture.edit_spec(json!({"properties": edit})).len(), 1, "{edit}");
    }
}

#[test]
fn record_depends_on_a_secret_only_through_its_fingerprint() {
    let build_record = |password| LastApplied {
        secrets_fingerprint: None,
        ..Fixture::new_created(json!({"properties": {"login": {"password": password}}}))
            .last_applied
            .unwrap()
    };
    assert_eq!(build_record("one"), build_record("two"));
}

#[test]
fn update_of_created_resource_drops_undeclared_fields_but_resends_children() {
    let mut fixture = Fixture::new_created(json!({"tags": {"a": "1"}}));
    fixture.edit_resource(json!({"tags": {"theirs": "1"}, "properties": {"tier": "x", "children": [{"name": "c", "etag": "1", "unknownField": true}]}}));
    let writes = fixture.edit_spec(json!({"tags": {"a": "2"}}));
    assert_eq!(writes[0].method, Method::PutIfUnchanged);
    assert_eq!(
        writes[0].body,
        json!({"tags": {"a": "2"}, "properties": {"children": [{"name": "c", "unknownField": true}]}})
    );
}

#[test]
fn update_of_adopted_resource_keeps_undeclared_fields_and_drops_removed_ones() {
    let resource = json!({"tags": {"ours": "1", "theirs": "1"}, "properties": {"tier": "x", "size": 3, "readOnly": 1}});
    let mut fixture =
        Fixture::new(json!({"tags": {"ours": "1"}, "properties": {"size": 3}}), Some(resource));
    assert!(fixture.reconcile_until_stable().is_empty());
    assert_eq!(fixture.permissions.origin, Origin::Adopted);
    let writes = fixture.edit_spec(json!({"tags": null, "properties": null}));
    assert_eq!(
        writes[0].body,
        json!({"location": "West US", "tags": {"theirs": "1"}, "properties": {"tier": "x"}})
    );
}

#[test]
fn ignored_path_is_sent_on_create_and_keeps_its_live_value_on_update() {
    let mut fixture = Fixture::new(
        json!({"tags": {"a.b": "1"}, "properties": {"size": 3, "rules": [{"name": "r", "port": 1}]}}),
        None,
    );
    fixture.ignored_paths = [r#"tags["a.b"]"#, "tags.cost", "properties.rules[*].port"]
        .map(|path| path.parse().unwrap())
        .into();
    assert_eq!(fixture.reconcile_until_stable()[0].body["tags"]["a.b"], "1");
    fixture.edit_resource(json!({"tags": {"a.b": "2", "cost": "7", "other": "x"}, "properties": {"rules": [{"name": "r", "port": 2}]}}));
    assert!(fixture.edit_spec(json!({"tags": {"a.b": "3"}})).is_empty());
    fixture.edit_spec(json!({"properties": {"size": 4}}));
    assert_eq!(
        (fixture.get_stored_value("/tags"), fixture.get_stored_value("/properties/rules/0/port")),
        (json!({"a.b": "2", "cost": "7"}), json!(2))
    );
}

#[test]
fn undeclared_secrets_are_preserved_by_patch() {
    let login = json!({"user": "u", "password": "p", "keys": {"k": "v"}});
    let mut fixture = Fixture::new(
        json!({"properties": {"size": 4}}),
        Some(json!({"properties": {"size": 3, "login": login}})),
    );
    let writes = fixture.reconcile_until_stable();
    assert_eq!(
        (&writes[0].method, &writes[0].body),
        (&Method::Patch, &json!({"properties": {"size": 4}}))
    );
    assert_eq!(fixture.get_stored_value("/properties/login"), login);
}

#[test]
fn secret_map_keeps_undeclared_keys_and_drops_removed_ones() {
    let mut fixture =
        Fixture::new_created(json!({"properties": {"login": {"keys": {"a": "1", "b": "2"}}}}));
    fixture.edit_spec(json!({"properties": {"login": {"keys": {"b": null}}}}));
    fixture.edit_resource(json!({"properties": {"login": {"keys": {"theirs": "3"}}}}));
    fixture.edit_spec(json!({"properties": {"size": 5}}));
    assert_eq!(
        fixture.get_stored_value("/properties/login/keys"),
        json!({"a": "1", "theirs": "3"})
    );
}

#[test]
fn replacing_a_list_with_undeclared_secrets_is_blocked() {
    let resource = json!({"properties": {"rules": [{"name": "r", "port": 1}]}});
    let Step::Blocked(problem) =
        Fixture::new(json!({"properties": {"rules": [{"name": "r", "port": 2}]}}), Some(resource))
            .plan_step()
            .step
    else {
        panic!()
    };
    assert!(problem.message.contains("properties.rules.r.token"), "{problem}");
}

#[test]
fn policy_without_create_uses_only_patch_or_conditional_put() {
    let mut fixture = Fixture::new(json!({"tags": {"a": "1"}}), Some(json!({})));
    fixture.set_allowed_actions(&[Action::Observe, Action::Update]);
    assert_eq!(fixture.reconcile_until_stable()[0].method, Method::Patch);
    assert_eq!(
        fixture.edit_spec(json!({"properties": {"size": 3}}))[0].method,
        Method::PutIfUnchanged
    );
}

#[test]
fn a_missing_resource_resets_the_origin() {
    let mut fixture = Fixture::new_created(json!({}));
    fixture.set_allowed_actions(&[Action::Observe, Action::Delete]);
    fixture.resource = None;
    assert_eq!(fixture.plan_step().origin, Origin::Unmanaged);
}

#[test]
fn if_exists_adopts_observes_or_fails() {
    let get_origin_and_reason = |if_exists| {
        let mut fixture = Fixture::new(json!({"tags": {"a": "1"}}), Some(json!({})));
        fixture.permissions.policy.if_exists = if_exists;
        let plan = fixture.plan_step();
        (
            plan.origin,
            match plan.step {
                Step::Blocked(problem) => Some(problem.reason),
                _ => None,
            },
        )
    };
    assert_eq!(get_origin_and_reason(IfExists::Adopt), (Origin::Adopted, None));
    assert_eq!(
        get_origin_and_reason(IfExists::Observe),
        (Origin::Unmanaged, Some(Reason::UpdateNotAllowed))
    );
    assert_eq!(
        get_origin_and_reason(IfExists::Fail),
        (Origin::Unmanaged, Some(Reason::AlreadyExists))
    );
}

#[test]
fn in_progress_state_waits_and_failed_state_writes() {
    let plan_for_state = |state: &str| {
        Fixture::new(json!({}), Some(json!({"properties": {"provisioningState": state}})))
            .plan_step()
            .step
    };
    assert_eq!(plan_for_state("Updating"), Step::WaitForProvisioning("Updating".to_owned()));
    assert_eq!(plan_for_state("Registered"), Step::UpToDate);
    assert_matches!(plan_for_state("Failed"), Step::Write(_));
}

#[test]
fn adding_or_removing_an_ignored_path_causes_no_write() {
    let mut fixture = Fixture::new_created(json!({"tags": {"a": "1"}, "properties": {"size": 1}}));
    for ignored_paths in [vec!["tags.a".parse().unwrap()], Vec::new()] {
        fixture.ignored_paths = ignored_paths;
        assert!(fixture.reconcile_until_stable().is_empty());
    }
}

#[test]
fn patch_without_effect_is_reported_as_ignored() {
    let mut fixture = Fixture::new(
        json!({"properties": {"size": 4}}),
        Some(json!({"properties": {"size": 3, "login": {}}})),
    );
    let Step::Write(write) = fixture.plan_step().step else { panic!() };
    fixture.last_applied =
        Some(LastApplied { is_awaiting_read_back: true, ..write.record.clone() });
    assert_matches!(fixture.plan_step().step, Step::Blocked(problem) if problem.reason == Reason::PatchIgnored);
    fixture.apply_write(&write);
    assert_eq!(fixture.plan_step().step, Step::UpToDate);
}

#[test]
fn patch_of_failed_resource_resends_declared_fields_except_lists_with_secrets() {
    let declared = json!({"size": 4.0, "zones": ["1"], "rules": [{"name": "r", "port": 1}]});
    let mut live = declared.clone();
    json_patch::merge(&mut live, &json!({"tier": "a", "login": {}, "provisioningState": "Failed"}));
    let mut fixture =
        Fixture::new(json!({"properties": declared}), Some(json!({"properties": live})));
    let Step::Write(write) = fixture.plan_step().step else { panic!() };
    assert_eq!(write.method, Method::Patch);
    assert_eq!(write.body, json!({"properties": {"size": 4.0, "zones": ["1"]}}));
}

#[test]
fn key_vault_reference_is_not_an_undeclared_secret() {
    let resource = json!({"properties": {"rules": [{"name": "r", "port": 1, "keyVaultUrl": "v"}]}});
    let mut fixture =
        Fixture::new(json!({"properties": {"rules": [{"name": "r", "port": 2}]}}), Some(resource));
    assert_ne!(fixture.reconcile_until_stable()[0].method, Method::Patch);
}

#[test]
fn observer_reports_provisioning_failed() {
    let mut fixture =
        Fixture::new(json!({}), Some(json!({"properties": {"provisioningState": "Failed"}})));
    fixture.set_allowed_actions(&[Action::Observe]);
    assert_matches!(fixture.plan_step().step, Step::Blocked(problem) if problem.reason == Reason::ProvisioningFailed);
}
