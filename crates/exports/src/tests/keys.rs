//! Every export key of every version of every kind, with hand-written ARM responses.

use std::collections::BTreeSet;

use armature_api::ArmId;
use armature_catalog::rules::{Call, CallRequest};
use armature_plan::manifest::build_status;
use serde_json::{Value, json};

use super::fixtures::*;

#[test]
fn every_key_of_every_kind_selects_its_own_value() {
    let table: Value = serde_saphyr::from_str(include_str!("responses.yaml")).unwrap();
    let mut keys = BTreeSet::new();
    let mut case_count = 0;
    let mut failures = Vec::new();
    for version in list_all_versions() {
        let kind = format!("{}/{}", version.group.trim_end_matches(".azure.com"), version.kind);
        let responses = &table[&kind];
        let call_azure = |call: &Call, id: &ArmId| match &call.request {
            CallRequest::Post(action) => responses.get(action).cloned(),
            CallRequest::Get(_) => responses.get(id.as_str()).cloned(),
        };
        for (key, exports) in list_export_cases(version) {
            let status = build_status(version, &responses["resource"], &Value::Null).into();
            let object = build_object(version, "app", json!({"operatorSpec": exports}), status);
            let data = render_exports(&object, version, RESOURCE_ID, call_azure)
                .remove(0)
                .map(|export| export.data);
            let expected = responses["expect"][key].as_str().unwrap_or(key);
            if data != Ok([(key.to_owned(), expected.to_owned())].into()) {
                failures.push(format!("{kind} {} {exports}: {data:?}", version.name));
            }
            keys.insert((exports.get("configMaps").is_some(), kind.clone(), key));
            case_count += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let count_kinds = |is_config_map| {
        let kinds = keys.iter().filter(|key| key.0 == is_config_map).map(|key| &key.1);
        kinds.collect::<BTreeSet<_>>().len()
    };
    println!("{} keys in {case_count} cases", keys.len());
    assert_eq!((count_kinds(false), count_kinds(true)), (31, 19));
}
