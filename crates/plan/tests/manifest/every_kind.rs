//! Every version of every kind, with a generated spec that sets every field.

use std::collections::BTreeMap;

use armature_api::Object;
use armature_catalog::{AzureName, InputKind, Version};
use armature_plan::manifest::{
    BodySchema, ResourceIdInputs, build_arm_body, build_status, compute_resource_id,
    translate_spec_path, validate_manifest,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use crate::generator::Generator;
use crate::{FakeInputs, build_object, list_all_versions};

fn matches_schema(schema: &BodySchema, value: &Value) -> bool {
    match (schema, value) {
        (BodySchema::Any, _) | (_, Value::Null) => true,
        (BodySchema::Object(properties), Value::Object(members)) => {
            members.iter().all(|(key, value)| {
                properties.get(key).is_some_and(|property| {
                    matches_schema(&property.schema, value) || property.has_plaintext_alternative
                })
            })
        }
        (BodySchema::Map(inner), Value::Object(members)) => {
            members.values().all(|value| matches_schema(inner, value))
        }
        (BodySchema::List(inner), Value::Array(items)) => {
            items.iter().all(|value| matches_schema(inner, value))
        }
        (BodySchema::Secret, _) => value == "hunter2",
        (BodySchema::SecretMap, _) => value["password"] == "hunter2",
        (BodySchema::Scalar, _) => !value.is_object() && !value.is_array() && value != "hunter2",
        _ => false,
    }
}

fn check_round_trip(version: &'static Version, object: &Object) {
    let name = format!("{} {}", version.kind, version.name);
    assert_eq!(validate_manifest(version, object), [], "{name}");
    let inputs = version.list_inputs(&object.spec);
    let is_secret = |kind| matches!(kind, InputKind::Secret | InputKind::SecretMap);
    let resolved = inputs.iter().filter(|input| !is_secret(input.kind));
    let resolved =
        FakeInputs(resolved.map(|input| (input.path.to_string(), "/resolved")).collect());
    let mut body = build_arm_body(version, &object.spec, "n", &resolved)
        .unwrap_or_else(|problem| panic!("{name}: {problem}"));

    let text = body.to_string();
    let input_count = text.matches("/resolved").count() + text.matches("hunter2").count();
    assert_eq!(input_count, inputs.len(), "{name} does not send each input once");
    let status = Value::from(build_status(version, &body, &object.spec));
    assert!(!status.to_string().contains("hunter2"), "{name} has a secret in status: {status}");
    body.as_object_mut().unwrap().remove("name");
    assert!(
        matches_schema(BodySchema::from_version(version), &body),
        "{name} sends a field that is not in its schema: {body}"
    );
    for secret in inputs.iter().filter(|input| is_secret(input.kind)) {
        let sent = translate_spec_path(version, &secret.path)
            .unwrap()
            .find_value(&body)
            .map(Value::to_string);
        assert!(
            sent.is_some_and(|sent| sent.contains("hunter2")),
            "{name} does not send {} at its ARM path",
            secret.path
        );
    }
}

#[test]
fn full_spec_sends_every_input_and_its_status_has_no_secret() {
    let mut generator = Generator::default();
    let mut versions: Vec<_> = list_all_versions().collect();
    versions.dedup_by_key(|version| std::ptr::from_ref(version.spec));
    for version in versions {
        generator.round = 0;
        generator.round_count = 2;
        while generator.round < generator.round_count {
            let name = match version.azure_name {
                AzureName::UserDefined(limits) => generator.generate_string(limits),
                _ => "n",
            };
            let mut object = build_object(name, generator.generate_spec(version));
            // For two kinds, the allowed name depends on another field.
            if version.rules().check_name(&object.spec, name).is_some() {
                object.metadata.name = "AzureManagedDomain".to_owned();
            }
            check_round_trip(version, &object);
            generator.round += 1;
        }
    }
}

fn arbitrary_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        Just(json!(true)),
        Just(json!(1e300)),
        Just(json!(u64::MAX)),
        "[é/.\\[a]{0,3}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        let key = "name|key|armId|reference|selector|ignoreChanges|secrets|properties";
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(key, inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn arbitrary_json_at_any_path_is_rejected_or_sent_and_never_panics(
        version in prop::sample::select(list_all_versions().collect::<Vec<_>>()),
        selectors in prop::collection::vec(any::<prop::sample::Index>(), 0..5),
        replacement in arbitrary_json(),
    ) {
        let mut spec = Generator::default().generate_spec(version);
        spec["operatorSpec"] = json!({"ignoreChanges": [], "secrets": {}});
        let target = selectors.iter().fold(&mut spec, |value, selector| {
            let count = value.as_object().map_or(0, Map::len).max(value.as_array().map_or(0, Vec::len));
            match (count, value) {
                (0, leaf) => leaf,
                (_, Value::Object(members)) => members.values_mut().nth(selector.index(count)).unwrap(),
                (_, list) => &mut list[selector.index(count)],
            }
        });
        *target = replacement;
        let object = build_object("abcdefgh", spec);
        let problems = validate_manifest(version, &object);
        prop_assert!(problems.iter().all(|problem| problem.message.starts_with("spec")), "{problems:?}");
        let inputs = version.list_inputs(&object.spec);
        let resolved = FakeInputs(inputs.iter().map(|input| (input.path.to_string(), "/r")).collect());
        if build_arm_body(version, &object.spec, "n", &resolved).is_ok() {
            prop_assert!(problems.iter().all(|problem| problem.message.starts_with("spec.azureName")));
        }
        let values = BTreeMap::new();
        let id_inputs = ResourceIdInputs { owner: None, subscription_id: "s", claimed_id: None, resolved_values: &values };
        let _ = compute_resource_id(version, &object, id_inputs, uuid::Uuid::nil);
        build_status(version, &object.spec, &object.spec);
    }
}
