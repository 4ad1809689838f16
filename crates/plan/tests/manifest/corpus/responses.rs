//! Every recorded GET of a known type is converted to a status without secrets.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{ArmId, FieldPath};
use armature_plan::manifest::build_status;
use serde_json::Value;

use super::{format_version_key, index_versions, load_cases};

/// Public keys and the tokens that go into DNS records, which the recordings mask although they are not secrets.
const PUBLIC_FIELDS: [&str; 3] = ["keyData", "customDomainVerificationId", "validationToken"];

fn collect_leaves<'a>(value: &'a Value, path: FieldPath, leaves: &mut Vec<(FieldPath, &'a Value)>) {
    match value {
        Value::Object(members) => members
            .iter()
            .for_each(|(key, member)| collect_leaves(member, path.with_key(key), leaves)),
        Value::Array(items) => {
            items.iter().for_each(|item| collect_leaves(item, path.with_index(0), leaves))
        }
        _ => leaves.push((path, value)),
    }
}

fn is_masked_secret(path: &FieldPath, value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("{KEY}") || text.contains("{PASSWORD}"))
        && !PUBLIC_FIELDS.iter().any(|name| path.to_string().ends_with(name))
}

#[test]
#[ignore = "needs the corpus"]
fn status_of_every_get_has_no_null_and_no_secret() {
    let versions = index_versions();
    let (mut converted_count, mut kinds) = (0, BTreeSet::new());
    let mut failures = BTreeMap::new();
    for case in load_cases() {
        let exchanges = case.load_exchanges().into_iter();
        for get in exchanges.filter(|exchange| exchange.method == "GET" && exchange.status == 200) {
            let (path, api_version) = get.path_and_api_version();
            // The rest are lists, polls, and types that ASO reads and does not manage.
            let Ok(id) = path.parse::<ArmId>() else { continue };
            let Some(version) =
                versions.get(&format_version_key(&id.resource_type(), &api_version))
            else {
                continue;
            };
            let status = Value::from(build_status(version, &get.response_body, &Value::Null));
            converted_count += 1;
            kinds.insert((version.group, version.kind));

            let mut add_failure = |description: String| {
                failures.insert(format!("{}: {description}", version.kind), case.case.clone())
            };
            if version.status.find_field("id").is_some() && status["id"] != get.response_body["id"]
            {
                add_failure("status.id differs from the response".to_owned());
            }
            let mut values = Vec::new();
            collect_leaves(&status, FieldPath::default(), &mut values);
            for (path, value) in values {
                if value.is_null() || is_masked_secret(&path, value) {
                    add_failure(format!("{path} is {value}"));
                }
            }
        }
    }
    println!("{converted_count} GETs of {} kinds", kinds.len());
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(converted_count > 1000);
}

#[test]
#[ignore = "needs the corpus"]
fn azure_resource_status_of_every_get_has_no_secret() {
    let kind = armature_catalog::find_kind("armature.dev", "AzureResource").unwrap();
    let (mut converted_count, mut leaks) = (0, BTreeSet::new());
    let exchanges = load_cases().into_iter().flat_map(|case| case.load_exchanges());
    for get in exchanges.filter(|exchange| exchange.method == "GET" && exchange.status == 200) {
        let (path, api_version) = get.path_and_api_version();
        let Ok(id) = path.parse::<ArmId>() else { continue };
        // An operation status is not a resource, and the recordings mask its id.
        if id
            .resource_type()
            .rsplit('/')
            .next()
            .is_some_and(|collection| collection.to_lowercase().contains("operation"))
        {
            continue;
        }
        // Request the whole body.
        let spec = serde_json::json!({
            "type": id.resource_type(), "apiVersion": api_version,
            "operatorSpec": {"statusFields": ["body"]},
        });
        let mut object = crate::build_object("it", spec);
        // The number of types in one namespace is limited.
        object.metadata.namespace = id.provider().to_owned();
        let status =
            build_status(kind.select_version(&object).unwrap(), &get.response_body, &object.spec);
        converted_count += usize::from(status.contains_key("body"));
        let (status, mut leaves) = (Value::from(status), Vec::new());
        collect_leaves(&status, FieldPath::default(), &mut leaves);
        for (path, value) in leaves {
            if is_masked_secret(&path, value) {
                leaks.insert(format!("{}: {path}", id.resource_type()));
            }
        }
    }
    println!("{converted_count} responses");
    assert!(leaks.is_empty() && converted_count > 1000, "{converted_count} responses: {leaks:#?}");
}
