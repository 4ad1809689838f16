use std::collections::BTreeSet;

use armature_api::names::annotation::{CREDENTIAL_FROM, RECONCILE_POLICY};
use armature_api::names::{ASO_FINALIZER, FINALIZER, recorded};
use armature_api::policy::ReconcilePolicy::{self, DetachOnDelete, Manage, Skip};
use armature_api::status::{Applied, CredentialSource, Origin, PollStyle, Verb};
use armature_api::{FieldPath, FingerprintKey};
use armature_catalog::Kind;
use armature_plan::claim::load_applied_status;
use serde_json::{Value, json};

use crate::json::{set_path, take_path};
use crate::metadata::{OwnerVersions, parse_object};
use crate::property_bag::{pack, unpack};
use crate::{ConversionContext, Converted, to_armature, to_aso};

fn get_group_kind() -> &'static Kind {
    armature_catalog::find_kind("resources.azure.com", "ResourceGroup").unwrap()
}

fn create_key() -> FingerprintKey {
    FingerprintKey::new(&[7; FingerprintKey::LENGTH])
}

fn build_stored_object(annotations: &[(&str, &str)]) -> Value {
    let mut object = json!({
        "apiVersion": "resources.azure.com/v1api20200601storage", "kind": "ResourceGroup",
        "metadata": {
            "name": "shop", "namespace": "team", "uid": "u1", "finalizers": ["other/hold", ASO_FINALIZER],
            "annotations": {recorded::RESOURCE_ID: "/subscriptions/s/resourceGroups/shop"},
        },
        "spec": {"azureName": "shop", "location": "westus2", "originalVersion": "v1api20200601"},
    });
    for (name, value) in annotations {
        set_path(&mut object, &["metadata", "annotations", name], *value);
    }
    object
}

fn convert_with(
    object: &Value,
    namespace_policy: Option<&str>,
    default_policy: ReconcilePolicy,
    secrets: &[&str],
) -> Result<Converted, String> {
    let secrets = &secrets.iter().map(|name| name.to_string()).collect();
    let context =
        ConversionContext { namespace_policy, default_policy, secrets, key: Some(&create_key()) };
    to_armature(get_group_kind(), object, &context)
}

fn convert_to_armature(object: &Value) -> Result<Converted, String> {
    convert_with(object, None, Manage, &[])
}

fn load_applied(converted: &Converted) -> Applied {
    load_applied_status(&parse_object(&converted.object).unwrap(), &create_key())
}

#[test]
fn deletion_does_what_it_did_under_aso() {
    for (object_policy, namespace, default, on_deletion, annotation) in [
        (None, None, Manage, "deleted", None),
        (None, None, DetachOnDelete, "kept", Some("detach-on-delete")),
        (None, None, Skip, "kept", Some("skip")),
        (None, Some("manage"), Skip, "deleted", None),
        (None, Some("skip"), Manage, "kept", None),
        (Some("manage"), Some("skip"), Skip, "deleted", Some("manage")),
        (Some("detach-on-delete"), None, Manage, "kept", Some("detach-on-delete")),
    ] {
        let object =
            build_stored_object(object_policy.map(|policy| (RECONCILE_POLICY, policy)).as_slice());
        let converted = convert_with(&object, namespace, default, &[]).unwrap();
        let after = parse_object(&converted.object).unwrap();
        assert_eq!(
            (converted.on_deletion, after.annotation(RECONCILE_POLICY)),
            (on_deletion, annotation)
        );
        assert_eq!(after.metadata.finalizers, ["other/hold", FINALIZER]);
        let is_skipped = annotation.or(namespace) == Some("skip");
        assert_eq!(load_applied(&converted).claim.unwrap().origin == Origin::Unmanaged, is_skipped);
    }
}

#[test]
fn the_claim_is_signed_and_a_second_conversion_changes_nothing() {
    let mut converted = convert_to_armature(&build_stored_object(&[])).unwrap();
    assert_eq!(convert_to_armature(&converted.object).unwrap().object, converted.object);
    let claim = load_applied(&converted).claim;
    take_path(&mut converted.object, &["status"]);
    assert!(claim.is_some() && load_applied(&converted).claim == claim);
}

#[test]
fn a_copied_annotation_without_the_finalizer_claims_nothing() {
    let mut object = build_stored_object(&[]);
    take_path(&mut object, &["metadata", "finalizers"]);
    let converted = convert_to_armature(&object).unwrap();
    assert_eq!((converted.on_deletion, load_applied(&converted).claim), ("unclaimed", None));
}

#[test]
fn the_credential_is_the_one_that_aso_used() {
    let source = |annotations: &[_], secrets: &[_]| {
        let converted =
            convert_with(&build_stored_object(annotations), None, Manage, secrets).unwrap();
        load_applied(&converted).claim.unwrap().credential
    };
    assert_eq!(source(&[], &["other"]), CredentialSource::Global);
    assert_eq!(source(&[], &["aso-credential"]), CredentialSource::Namespace);
    let named = source(&[(CREDENTIAL_FROM, "missing")], &["aso-credential"]);
    assert_eq!(named, CredentialSource::Secret("missing".into()));
}

#[test]
fn a_running_operation_is_preserved() {
    let url = "https://management.azure.com/operations/1";
    for (id, token, expected) in [
        (
            "CreateOrUpdateByID",
            json!({"asyncURL": url}),
            Some((Verb::Create, PollStyle::AsyncOperation)),
        ),
        (
            "DeleteByID",
            json!({"type": "loc", "pollURL": url}),
            Some((Verb::Delete, PollStyle::Location)),
        ),
        ("CreateOrUpdateByID", json!({"type": "body", "pollURL": url}), None),
    ] {
        let (id, token) = (format!("GenericClient.{id}"), json!({"token": token}).to_string());
        let object = build_stored_object(&[
            ("serviceoperator.azure.com/poller-resume-id", &id),
            ("serviceoperator.azure.com/poller-resume-token", &token),
        ]);
        let converted = convert_to_armature(&object).unwrap();
        assert_eq!(
            load_applied(&converted)
                .operation
                .map(|operation| (operation.verb, operation.poller.style)),
            expected
        );
        assert!(!converted.object["metadata"].to_string().contains("poller-resume"));
    }
}

#[test]
fn an_object_that_cannot_be_fully_converted_is_rejected() {
    for (path, value, expected_message) in [
        (&["spec", "$propertyBag", "Colour"][..], "red", "no place for spec.colour"),
        (&["spec", "originalVersion"], "v20990101", "lacks its version v20990101"),
        (&["metadata", "annotations", RECONCILE_POLICY], "Skip", "is not a policy"),
        (&["metadata", "annotations", recorded::RESOURCE_ID], "/subscriptions/s", "is not the id"),
    ] {
        let mut object = build_stored_object(&[]);
        set_path(&mut object, path, value);
        let error = convert_to_armature(&object).unwrap_err();
        assert!(error.contains(expected_message), "{error}");
    }
}

#[test]
fn an_adopted_resource_is_detached_on_delete_under_aso() {
    let mut object = convert_to_armature(&build_stored_object(&[])).unwrap().object;
    let block = &mut object["status"]["armature"]["applied"];
    block["claim"]["origin"] = "Adopted".into();
    block["policy"] = json!(["Observe", "Create", "Update", "Delete"]);
    let aso = json!({"spec": {"versions": [{"name": "v1api20200601", "served": true}]}});
    let secrets = &BTreeSet::new();
    let context =
        ConversionContext { namespace_policy: None, default_policy: Manage, secrets, key: None };
    let back = to_aso(get_group_kind(), &object, &aso, None, &context).unwrap().object;
    assert_eq!(back["metadata"]["annotations"][RECONCILE_POLICY], "detach-on-delete");
    assert_eq!(back["spec"], build_stored_object(&[])["spec"]);
    assert_eq!(to_aso(get_group_kind(), &back, &aso, None, &context).unwrap().object, back);
}

#[test]
fn an_id_that_aso_stores_as_a_reference_round_trips() {
    let kind = armature_catalog::find_kind("documentdb.azure.com", "DatabaseAccount").unwrap();
    let body = kind.find_version("v1api20210515").unwrap().spec;
    let plain =
        json!({"networkAclBypassResourceIds": ["/a"], "location": "123", "enableFreeTier": true});
    let schema = json!({"properties": {"networkAclBypassResourceReferences": {"type": "array"}}});
    let stored = json!({
        "networkAclBypassResourceReferences": [{"armId": "/a"}],
        "$propertyBag": {"Location": "123", "EnableFreeTier": "true"},
    });
    assert_eq!(pack(&schema, &plain), stored);
    let mut unknown_paths = Vec::new();
    assert_eq!(unpack(body, &stored, &FieldPath::default(), &mut unknown_paths), plain);
    assert!(unknown_paths.is_empty());
}

#[test]
fn a_reference_to_a_deleted_owner_is_dropped_and_not_rewritten() {
    let crd = json!({"spec": {"group": "g", "names": {"kind": "K"}}});
    let mut owners = OwnerVersions::default();
    owners.add_kind(&crd, vec!["v1".into()], "v1", &[json!({"metadata": {"uid": "there"}})]);
    let reference = |version, uid| json!({"apiVersion": version, "kind": "K", "uid": uid});
    let foreign = reference("apps/v1", "any");
    let before = [reference("g/v1storage", "there"), reference("g/v0", "gone"), foreign.clone()];
    let after = owners.rewrite_owner_references(&json!({"ownerReferences": before})).unwrap();
    assert_eq!(after, [reference("g/v1", "there"), foreign]);
    assert_eq!(owners.rewrite_owner_references(&json!({"ownerReferences": after})), None);
}
