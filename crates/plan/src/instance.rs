//! Tells a resource from a later one with the same ARM id.

use armature_api::status::{Applied, Instance};
use armature_api::{ArmId, Digest, ProvisioningState, compute_digest};
use serde_json::Value;

use crate::write_state::WriteState;

/// The fields that Azure sets once, most reliable first. No GUID among them changes between two reads
/// of one resource in Azure Service Operator's recordings. `systemData.createdAt` does on a Cosmos DB
/// account, which has an `instanceId`.
const INSTANCE_POINTERS: [&str; 18] = [
    "/properties/resourceGuid",
    "/properties/resourceUID",
    "/properties/vmId",
    "/properties/uniqueId",
    "/properties/instanceId",
    "/properties/immutableId",
    "/properties/customerId",
    "/properties/workspaceUID",
    "/properties/AppId",
    "/properties/creationTime",
    "/properties/creationDate",
    "/properties/timeCreated",
    "/properties/createdAt",
    "/properties/createdOn",
    "/properties/createdDate",
    "/properties/createdTime",
    "/properties/createTime",
    "/systemData/createdAt",
];

/// On other types `principalId` is an input.
const IDENTITY_TYPE: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";

/// Identifies the resource `id` that was read as `live`. Returns `None` while it is being provisioned,
/// when the fields may hold placeholders.
pub fn identify_instance(id: &ArmId, live: &Value) -> Option<Instance> {
    if ProvisioningState::from_body(live).in_progress_state().is_some() {
        return None;
    }
    let is_identity = id.resource_type().eq_ignore_ascii_case(IDENTITY_TYPE);
    let mut pointers =
        is_identity.then_some("/properties/principalId").into_iter().chain(INSTANCE_POINTERS);
    let instance = pointers.find_map(|pointer| {
        let digest = Some(compute_field_digest(live, pointer)?);
        Some(Instance { pointer: pointer.to_owned(), digest })
    });
    Some(instance.unwrap_or_default())
}

/// Returns the recorded instance, unless a write has been sent since it was read. Some providers reset
/// a creation time on every PUT.
pub fn get_settled_instance(applied: &Applied) -> Option<&Instance> {
    // A restored object has `CreateIntent` until its first write or comparison.
    let is_settled =
        matches!(WriteState::from_applied(applied), WriteState::Settled | WriteState::CreateIntent);
    applied.instance.as_ref().filter(|_| is_settled)
}

/// Whether `live` is known to be another resource than the `recorded` one.
pub fn is_replaced(recorded: Option<&Instance>, live: &Value) -> bool {
    let Some(Instance { pointer, digest: Some(recorded_digest) }) = recorded else { return false };
    compute_field_digest(live, pointer).is_some_and(|digest| digest != *recorded_digest)
}

fn compute_field_digest(live: &Value, pointer: &str) -> Option<Digest> {
    let text = live.pointer(pointer)?.as_str().filter(|text| !text.is_empty())?;
    // A list and a read may give a time with different precision or offset.
    Some(match text.parse::<jiff::Timestamp>() {
        Ok(time) => compute_digest(&time.as_second()),
        Err(_) => compute_digest(&text.to_lowercase()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_another_value_of_the_recorded_field_is_a_replacement() {
        let id = "/subscriptions/s/resourceGroups/g/providers/P/things/a".parse().unwrap();
        let build_body = |guid: Value, time: &str| json!({"properties": {"resourceGuid": guid}, "systemData": {"createdAt": time}});
        let by_guid = identify_instance(&id, &build_body(json!("a"), "2026-01-01T00:00:00Z"));
        assert!(is_replaced(by_guid.as_ref(), &build_body(json!("b"), "2026-01-01T00:00:00Z")));
        assert!(!is_replaced(by_guid.as_ref(), &build_body(json!("A"), "2027-01-01T00:00:00Z")));
        assert!(!is_replaced(by_guid.as_ref(), &build_body(Value::Null, "2027-01-01T00:00:00Z")));

        let by_time = identify_instance(&id, &build_body(Value::Null, "2026-01-01T00:00:00.12Z"));
        assert!(!is_replaced(
            by_time.as_ref(),
            &build_body(Value::Null, "2026-01-01T01:00:00.1234+01:00")
        ));
        assert!(is_replaced(by_time.as_ref(), &build_body(Value::Null, "2026-01-01T00:00:01Z")));

        let unidentified = identify_instance(&id, &json!({}));
        assert_eq!(unidentified, Some(Instance::default()));
        assert!(!is_replaced(unidentified.as_ref(), &build_body(json!("b"), "")));
    }
}
