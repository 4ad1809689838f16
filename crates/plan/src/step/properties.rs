//! Property tests of the planner, over random policies, initial states and sequences of events.

use armature_api::policy::{Action, IfExists, Permissions};
use armature_api::status::{Origin, Verb};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::fixture::Fixture;

use super::types::{Method, Step, Write};
use crate::permissions::{DeletionAction, EffectivePermissions};

#[derive(Clone, Debug)]
enum Event {
    EditSpec(Value),
    RemoveInputs,
    SetPolicy(Vec<Action>, IfExists),
    /// Another client creates or overwrites the resource.
    OverwriteResource(Value),
    DeleteResource,
    ClearStatus,
    Reconcile(WriteOutcome),
}

#[derive(Clone, Copy, Debug)]
enum WriteOutcome {
    Succeeded,
    Rejected,
    ResponseLost,
    RequestLost,
}

fn arbitrary_body() -> impl Strategy<Value = Value> {
    let select_optional =
        |values: &[Value]| prop::option::of(prop::sample::select(values.to_vec()));
    let fields = (
        select_optional(&[json!({"a": "1"}), json!({"a": "2", "b": "1"})]),
        select_optional(&[json!(1), json!(3), json!(4)]),
        select_optional(&[json!(["a", "b"]), json!(["B", "a"]), json!(["c"])]),
        select_optional(&[
            json!({"user": "u"}),
            json!({"password": "1"}),
            json!({"password": "2", "keys": {"k": "1"}}),
            json!({"keys": {"l": "2"}}),
        ]),
    );
    fields.prop_map(|(tags, size, zones, login)| {
        let mut body = json!({});
        json_patch::merge(&mut body, &json!({"location": "westus", "tags": tags, "properties": {"size": size, "zones": zones, "login": login}}));
        body
    })
}

fn arbitrary_event() -> impl Strategy<Value = Event> {
    let policy = (
        prop::sample::subsequence(&Action::ALL[1..], 0..=4),
        prop::sample::select(&[IfExists::Adopt, IfExists::Observe, IfExists::Fail]),
    );
    let outcomes = prop::sample::select(&[
        WriteOutcome::Succeeded,
        WriteOutcome::Succeeded,
        WriteOutcome::Rejected,
        WriteOutcome::ResponseLost,
        WriteOutcome::RequestLost,
    ]);
    prop_oneof![
        3 => arbitrary_body().prop_map(Event::EditSpec),
        1 => Just(Event::RemoveInputs),
        2 => policy.prop_map(|(actions, if_exists)| Event::SetPolicy(actions, if_exists)),
        2 => arbitrary_body().prop_map(Event::OverwriteResource),
        1 => Just(Event::DeleteResource),
        1 => Just(Event::ClearStatus),
        8 => outcomes.prop_map(Event::Reconcile),
    ]
}

fn check_write_invariants(fixture: &Fixture, write: &Write) -> Result<(), TestCaseError> {
    let EffectivePermissions { policy, origin, .. } = fixture.permissions;
    let required_action = if write.verb == Verb::Create { Action::Create } else { Action::Update };
    prop_assert!(
        policy.permissions.allows(required_action),
        "{write:?} under {}",
        policy.permissions
    );
    prop_assert!(fixture.resource.is_some() || write.verb == Verb::Create);
    prop_assert!(
        write.verb != Verb::Create || origin == Origin::Created,
        "the origin must be Created before a create is sent"
    );
    prop_assert!(write.method != Method::Put || policy.permissions.allows(Action::Create));
    prop_assert!(
        origin == Origin::Created
            || origin == Origin::Adopted && policy.if_exists != IfExists::Observe
    );
    let desired = fixture
        .desired
        .as_ref()
        .ok_or(TestCaseError::fail("a write was planned without a desired body"))?;
    for secret in ["/properties/login/password", "/properties/login/keys"] {
        prop_assert_eq!(
            write.body.pointer(secret),
            desired.pointer(secret),
            "a write must have every declared secret, and no masked one"
        );
    }
    Ok(())
}

fn reconcile_once(fixture: &mut Fixture, outcome: WriteOutcome) -> Result<(), TestCaseError> {
    let Step::Write(write) = fixture.plan_step().step else { return Ok(()) };
    check_write_invariants(fixture, &write)?;
    let get_children = |fixture: &Fixture| {
        fixture
            .resource
            .as_ref()
            .and_then(|resource| resource.pointer("/properties/children").cloned())
    };
    let children_before = get_children(fixture);
    if matches!(outcome, WriteOutcome::Succeeded | WriteOutcome::ResponseLost) {
        fixture.apply_write(&write);
    }
    prop_assert_eq!(get_children(fixture), children_before);
    match outcome {
        WriteOutcome::Succeeded => fixture.record_success(&write),
        WriteOutcome::Rejected => {}
        WriteOutcome::ResponseLost | WriteOutcome::RequestLost => {
            fixture.last_applied.get_or_insert_default().is_outcome_unknown = true;
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

    #[test]
    fn writes_are_permitted_include_all_secrets_and_converge(initial_body in arbitrary_body(), events in prop::collection::vec(arbitrary_event(), 0..20)) {
        let mut fixture = Fixture::new(initial_body, None);
        for event in events {
            match event {
                Event::EditSpec(body) => fixture.desired = Some(body),
                Event::RemoveInputs => fixture.desired = None,
                Event::SetPolicy(actions, if_exists) => {
                    fixture.permissions.policy.permissions = Permissions::from_actions(actions.into_iter().chain([Action::Observe]));
                    fixture.permissions.policy.if_exists = if_exists;
                }
                Event::OverwriteResource(mut body) => {
                    body["properties"]["children"] = json!([{"name": "child"}]);
                    fixture.resource = Some(body);
                }
                Event::DeleteResource => fixture.resource = None,
                Event::ClearStatus => {
                    fixture.last_applied = None;
                    fixture.is_expected_to_exist = false;
                }
                Event::Reconcile(outcome) => reconcile_once(&mut fixture, outcome)?,
            }
            let EffectivePermissions { policy, origin, .. } = fixture.permissions;
            prop_assert!(fixture.permissions.decide_deletion_action() != DeletionAction::Delete || policy.permissions.allows(Action::Delete) && origin == Origin::Created);
        }
        prop_assert!(fixture.reconcile_until_stable().len() <= 1);
        let final_plan = fixture.plan_step();
        prop_assert!(!matches!(final_plan.step, Step::Write(_)));
        prop_assert_eq!(fixture.plan_step(), final_plan);
    }
}
