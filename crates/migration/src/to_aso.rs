//! Converts an object of Armature's to one of ASO's.

use armature_api::status::{Applied, Origin};

use armature_api::names::annotation::RECONCILE_POLICY;
use armature_api::names::{ASO_FINALIZER, FINALIZER, recorded};
use armature_api::policy::{Action, ReconcilePolicy};
use armature_api::text::format_truncated_list;
use armature_api::{ConditionType, FieldPath, Object, OperatorSpec};
use armature_catalog::{AzureName, InputKind, Kind, Version};
use serde_json::{Value, json};

use crate::conversion::{
    ConversionContext, Converted, ORIGINAL_VERSION, format_policy, get_original_version,
    unpack_spec,
};
use crate::crd;
use crate::json::{get_items, set_path, take_path};
use crate::metadata::{parse_object, replace_finalizer, rewrite_manager_versions};
use crate::property_bag::{pack, unpack};

/// Converts the `live` object. `aso` is ASO's CRD, and `saved` the object as ASO stored it in that
/// CRD's storage version.
pub fn to_aso(
    kind: &Kind,
    live: &Value,
    aso: &Value,
    saved: Option<&Value>,
    context: &ConversionContext,
) -> Result<Converted, String> {
    let object = parse_object(live)?;
    let version = get_original_version(kind, &object)?;
    check_convertible(version, &object, aso)?;

    let (mut raw, mut notes) = (live.clone(), Vec::new());
    let applied = object.block::<Applied>().unwrap_or_default();
    let schema = &crd::get_storage_schema(aso)["properties"];
    let mut unpacked = unpack_spec(version, &object.spec)?;
    let is_unchanged = |spec: &&Value| {
        spec[ORIGINAL_VERSION] == version.name
            && unpack_spec(version, spec).as_ref() == Ok(&unpacked)
    };
    let spec = match saved.map(|saved| &saved["spec"]).filter(is_unchanged) {
        Some(spec) => spec.clone(),
        None => {
            if let Some(name) = find_missing_azure_name(version, &object, &applied) {
                set_path(&mut unpacked, &["azureName"], name);
            }
            set_path(&mut unpacked, &[ORIGINAL_VERSION], version.name);
            pack(&schema["spec"], &unpacked)
        }
    };
    set_path(&mut raw, &["spec"], spec);
    if object.status.is_object() {
        set_path(&mut raw, &["status"], pack_status(version, &schema["status"], &object.status));
    }

    let declared = object.annotation(RECONCILE_POLICY).or(context.namespace_policy);
    let mut policy =
        declared.and_then(|policy| policy.parse().ok()).unwrap_or(context.default_policy);
    if let Some(restrictive_policy) =
        choose_restrictive_policy(&applied).filter(|_| declared.is_none())
    {
        policy = restrictive_policy;
        set_path(&mut raw, &["metadata", "annotations", RECONCILE_POLICY], format_policy(policy));
        notes.push(format!("it gets the policy {}, to match Armature's", format_policy(policy)));
    }
    replace_finalizer(&mut raw, &object, FINALIZER, Some(ASO_FINALIZER));
    take_path(&mut raw, &["metadata", "annotations", recorded::CLAIM]);
    let is_served = |name: &str| crd::list_served_versions(aso).any(|served| served == name);
    rewrite_manager_versions(&mut raw, is_served, &format!("{}/{}", kind.group, version.name));
    let on_deletion = match (object.annotation(recorded::RESOURCE_ID), policy) {
        (None, _) => "unclaimed",
        (_, ReconcilePolicy::Manage) => "deleted",
        _ => "kept",
    };
    Ok(Converted { object: raw, version: version.name, on_deletion, notes })
}

fn check_convertible(version: &Version, object: &Object, aso: &Value) -> Result<(), String> {
    if !crd::list_served_versions(aso).any(|name| name == version.name) {
        return Err(format!("ASO lacks its version {}; apply it as another", version.name));
    }
    if object.is_deleting() && object.has_finalizer(FINALIZER) {
        return Err("it is being deleted; let Armature finish that".to_owned());
    }
    match list_unsupported_paths(version, object).as_slice() {
        [] => Ok(()),
        paths => Err(format!("ASO would ignore {}; remove that", format_truncated_list(paths))),
    }
}

/// Returns `status` in ASO's `schema`, with `Ready` as its only condition.
fn pack_status(version: &Version, schema: &Value, status: &Value) -> Value {
    let fields = unpack(version.status, status, &FieldPath::default(), &mut Vec::new());
    let mut packed = pack(schema, &fields);
    let ready = get_items(&status["conditions"]).iter().filter(|condition| {
        condition["type"] == ConditionType::Ready.as_str()
            && condition["lastTransitionTime"].is_string()
    });
    set_path(&mut packed, &["conditions"], json!(Vec::from_iter(ready)));
    packed
}

/// Returns the policy that prevents ASO from doing what Armature would not have done.
fn choose_restrictive_policy(applied: &Applied) -> Option<ReconcilePolicy> {
    let is_adopted = applied.claim.as_ref()?.origin == Origin::Adopted;
    match applied.policy? {
        policy if !policy.sends_spec() => Some(ReconcilePolicy::Skip),
        policy if is_adopted || !policy.allows(Action::Delete) => {
            Some(ReconcilePolicy::DetachOnDelete)
        }
        _ => None,
    }
}

/// Returns the `azureName` to add. ASO's webhook sets one, and its controller fails without it.
fn find_missing_azure_name<'a>(
    version: &Version,
    object: &'a Object,
    applied: &'a Applied,
) -> Option<&'a str> {
    let twin = version.spec.find_field("azureName")?.alternative;
    let is_named = twin.into_iter().chain(["azureName"]).any(|key| !object.spec[key].is_null());
    let default =
        matches!(version.azure_name, AzureName::UserDefined(_)).then_some(&*object.metadata.name);
    applied.id().map(|id| id.name()).or(default).filter(|_| !is_named)
}

/// Returns the paths of the fields in the spec that only Armature supports.
fn list_unsupported_paths(version: &Version, object: &Object) -> Vec<String> {
    const TARGET_KEYS: &[&str] = &["selector", "namespace", "policy"];
    let (spec, operator_spec) = (&object.spec, object.operator_spec());
    let mut paths = Vec::new();
    let mut add_present = |path: &str, value: &Value, keys: &[&str]| {
        let present = keys.iter().filter(|key| !value[**key].is_null());
        paths.extend(present.map(|key| format!("{path}.{key}")));
    };
    add_present("spec", spec, &["managementPolicies"]);
    add_present(OperatorSpec::PATH, &spec[OperatorSpec::FIELD], &["ignoreChanges", "ifExists"]);
    add_present("spec.owner", &spec["owner"], TARGET_KEYS);
    if matches!(version.owner, armature_catalog::Owner::Kind { .. }) {
        add_present("spec.owner", &spec["owner"], &["kind"]);
    }
    for input in version.list_inputs(spec).iter().filter(|input| input.kind == InputKind::Reference)
    {
        add_present(&format!("spec.{}", input.path), input.value, TARGET_KEYS);
    }
    for export in operator_spec.exports() {
        add_present(
            &format!("{}.{}[]", OperatorSpec::PATH, export.parent_field()),
            export.value,
            &["namespace"],
        );
    }
    paths
}
