use armature_api::{Object, Problem};
use armature_expr::ExpressionCache;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::render::{RenderedExport, Renderer, StringMap};
use crate::spec::parse_export_spec;

const ACCOUNT_KEY: &str = "marker-key-one";

fn build_account(exports: Value) -> Object {
    let status = json!({
        "primaryEndpoints": {"blob": "https://blob/"}, "kind": "StorageV2",
        "conditions": [], "armature": {"applied": {}},
    });
    build_object(get_storage_account_version(), "app", json!({"operatorSpec": exports}), status)
}

fn render_account(exports: Value) -> Vec<Result<RenderedExport, Problem>> {
    let keys = json!({"keys": [{"keyName": "key1", "value": ACCOUNT_KEY}]});
    render_exports(&build_account(exports), get_storage_account_version(), RESOURCE_ID, |_, _| {
        Some(keys.clone())
    })
}

fn to_string_map(value: Value) -> StringMap {
    serde_json::from_value(value).unwrap()
}

#[test]
fn entries_with_the_same_destination_are_merged() {
    let rendered = render_account(json!({
        "secrets": {"key1": {"name": "out", "key": "a", "labels": {"plain": "self.kind"}}},
        "secretExpressions": [
            {"name": "out", "value": "{'b': self.spec.azureName, 'c': 'k=' + secret.key1}"},
            {"name": "out", "key": "d", "value": "self.status.map(k, k).join(' ')",
             "annotations": {"computed": "self.kind"}},
        ],
    }));
    let data = json!({"a": ACCOUNT_KEY, "b": "in-azure", "c": format!("k={ACCOUNT_KEY}"), "d": "kind primaryEndpoints"});
    let expected = RenderedExport {
        data: to_string_map(data),
        labels: to_string_map(json!({"plain": "self.kind"})),
        annotations: to_string_map(json!({"computed": "StorageAccount"})),
    };
    assert_eq!(rendered, [Ok(expected)]);
}

#[test]
fn azure_is_not_called_for_values_from_status() {
    let object = build_account(json!({
        "secrets": {"blobEndpoint": {"name": "out", "key": "a"}},
        "configMaps": {"webEndpoint": {"name": "out", "key": "absent"}},
        "secretExpressions": [{"name": "out", "key": "b", "value": "secret.blobEndpoint"}],
    }));
    let rendered = render_exports(&object, get_storage_account_version(), RESOURCE_ID, |_, _| {
        panic!("Azure was called")
    });
    let sizes: Vec<_> = rendered.into_iter().map(|export| export.unwrap().data.len()).collect();
    assert_eq!(sizes, [0, 2]);
}

#[test]
fn invalid_entry_names_its_field_and_fails_only_its_destination() {
    let build_secret_spec = |entry: Value| json!({"secretExpressions": [entry]});
    for (mut exports, expected) in [
        (build_secret_spec(json!({"name": "../x", "key": "a", "value": "'a'"})), "[0].name: "),
        (
            build_secret_spec(json!({"name": "a", "namespace": "a/b", "value": "'a'"})),
            "[0].namespace: ",
        ),
        (build_secret_spec(json!({"name": "a", "key": "a b", "value": "'a'"})), "[0].key: "),
        (build_secret_spec(json!({"name": "a", "value": "'a'"})), "add `key`"),
        (
            build_secret_spec(json!({"name": "a", "key": "a", "value": "{'a': 'b'}"})),
            "remove `key`",
        ),
        (build_secret_spec(json!({"name": "a", "key": "a", "value": "''"})), "is empty"),
        (
            build_secret_spec(json!({"name": "a", "key": "a", "value": "secret.key3"})),
            "use one of blobEndpoint",
        ),
        (
            build_secret_spec(json!({"name": "a", "value": "{'a/b': 'c'}"})),
            "key \"a/b\" is not valid",
        ),
        (
            build_secret_spec(json!({"name": "a", "value": "{'a': 'c'}", "labels": {"a": "b"}})),
            "in quotes",
        ),
        (
            build_secret_spec(
                json!({"name": "a", "value": "{}", "labels": {"armature.dev/export": "''"}}),
            ),
            "reserved",
        ),
        (json!({"secrets": {"key3": {"name": "a", "key": "a"}}}), "secrets.key3: "),
        (
            json!({"secrets": {"key2": {"name": "a", "key": "a"}}}),
            "secrets.key2: Azure gives no value",
        ),
        (
            json!({"secrets": {"key1": {"name": "a", "key": "a"}, "blobEndpoint": {"name": "a", "key": "a"}}}),
            "another entry writes key \"a\"",
        ),
    ] {
        exports["configMaps"] = json!({"blobEndpoint": {"name": "a", "key": "a"}});
        let [valid, invalid] = render_account(exports.clone()).try_into().unwrap();
        let message = invalid.unwrap_err().message;
        assert!(
            message.starts_with("spec.operatorSpec.") && message.contains(expected),
            "{message}"
        );
        assert!(valid.is_ok(), "{exports}");
    }
}

#[test]
fn secrets_are_allowed_only_in_secret_values() {
    let metadata = json!({"x": "secret.key1"});
    for (field, mut entry) in [
        ("configMapExpressions", json!({"key": "a", "value": "secret.key1"})),
        ("configMapExpressions", json!({"key": "a", "value": "secret.?key1.orValue('none')"})),
        ("configMapExpressions", json!({"value": "secret"})),
        ("secretExpressions", json!({"key": "a", "value": "secret.key1", "labels": metadata})),
        ("secretExpressions", json!({"key": "a", "value": "secret.key1", "annotations": metadata})),
        ("secretExpressions", json!({"value": "{'x' + secret.key1: 'a'}"})),
        ("secretExpressions", json!({"value": "{secret.key1.substring(0, 8) + '/': 'a'}"})),
        ("secretExpressions", json!({"key": "a", "value": "string(int(secret.key1))"})),
    ] {
        entry["name"] = json!("out");
        let message = render_account(json!({field: [entry]})).remove(0).unwrap_err().message;
        assert!(!message.contains("marker"), "{message}");
    }
}

#[test]
fn entry_count_and_sizes_are_limited() {
    let build_entry = |index: usize, value: &str| json!({"name": "out", "key": format!("k{index}"), "value": value});
    let (long, kilobyte) = (format!("'{}'", "x".repeat(8000)), format!("'{}'", "x".repeat(1000)));
    for (count, value, expected) in [
        (257, "'a'", "more than 256"),
        (9, &long, "exceed 65536 bytes"),
        (2, &format!("{kilobyte}.replace('x', {kilobyte})"), "exceed 1 MiB"),
    ] {
        let entries: Vec<_> = (0..count).map(|index| build_entry(index, value)).collect();
        let message =
            render_account(json!({"configMapExpressions": entries})).remove(0).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn inputs_digest_changes_only_with_fields_that_entries_read() {
    let compute_inputs_digest = |change: fn(&mut Object)| {
        let value = "secret.key1 + secret.blobEndpoint + self.status.kind";
        let mut object = build_account(
            json!({"secretExpressions": [{"name": "a", "key": "a", "value": value}]}),
        );
        change(&mut object);
        let spec =
            parse_export_spec(&object, get_storage_account_version(), &ExpressionCache::default())
                .unwrap();
        let entries = spec.into_values().next().unwrap().unwrap();
        Renderer::new(
            &object,
            get_storage_account_version(),
            &build_claim(get_storage_account_version(), RESOURCE_ID),
        )
        .compute_inputs_digest(&entries)
    };
    let baseline = compute_inputs_digest(|_| {});
    assert_eq!(baseline, compute_inputs_digest(|object| object.status["tags"] = json!({"a": "b"})));
    assert_eq!(baseline, compute_inputs_digest(|object| object.metadata.generation += 1));
    assert_ne!(
        baseline,
        compute_inputs_digest(|object| object.status["kind"] = json!("BlobStorage"))
    );
    assert_ne!(
        baseline,
        compute_inputs_digest(|object| object.status["primaryEndpoints"]["blob"] = json!("moved"))
    );
    assert_ne!(
        baseline,
        compute_inputs_digest(
            |object| object.spec["operatorSpec"]["secretExpressions"][0]["key"] = json!("b")
        )
    );
}
