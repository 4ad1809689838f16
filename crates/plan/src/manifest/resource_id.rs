//! Computes the name and the ARM id of an object's resource.

use std::collections::BTreeMap;

use armature_api::{ArmId, InvalidArmId, Object, Problem, Reason};
use armature_catalog::{AzureName, Owner, RESOURCE_GROUP_TYPE, Scope, Version};
use serde_json::Value;
use uuid::{Uuid, uuid};

use super::constraints::find_string_violation;
use crate::json::as_non_empty_str;

/// The same as ASO's, so that a manifest names the same role assignment under either operator.
const UUID_NAMESPACE: Uuid = uuid!("9a329043-7ad7-4b1c-812f-9c7a93d6392a");

/// What an ARM id depends on, besides the manifest.
#[derive(Clone, Copy, Debug)]
pub struct ResourceIdInputs<'a> {
    /// The resolved owner. `spec.owner.armId` takes precedence.
    pub owner: Option<&'a ArmId>,
    /// The credential's subscription, which is used only by a kind that has no owner.
    pub subscription_id: &'a str,
    /// The id in the object's claim. A generated or looked-up name is reused from it.
    pub claimed_id: Option<&'a ArmId>,
    /// `Resolved::values`, for a name that comes from a ConfigMap.
    pub resolved_values: &'a BTreeMap<String, Value>,
}

/// Computes the id of the resource for `object`. `generate_uuid` is called only for a new name
/// under `namingConvention: random`.
pub fn compute_resource_id<N: ToString>(
    version: &Version,
    object: &Object,
    inputs: ResourceIdInputs,
    generate_uuid: impl FnOnce() -> N,
) -> Result<ArmId, Problem> {
    let owner = get_owner_id(version, &object.spec, inputs.owner)?;
    let name = match (get_declared_name(version, object)?, inputs.claimed_id) {
        (Some(declared), _) => declared.to_owned(),
        (None, Some(claimed_id)) => claimed_id.name().to_owned(),
        (None, None) => match find_config_name_field(version, &object.spec) {
            Some(field) => get_config_name(version, &object.spec, field, inputs.resolved_values)?,
            None if object.operator_spec().has_random_naming() => generate_uuid().to_string(),
            None => compute_stable_uuid_name(version, object, owner.as_ref()),
        },
    };
    let get_subscription = || {
        ArmId::from_subscription(inputs.subscription_id).map_err(|error| {
            Problem::error(Reason::Failed, format!("The subscription id is wrong: {error}"))
        })
    };
    let (provider, collections) = version.arm_type.split_once('/').unwrap_or_default();
    let id = match (&owner, collections.rsplit_once('/')) {
        (Some(owner), Some((_, collection))) => owner.join_child(collection, &name),
        (Some(owner), None) => ArmId::from_scope(Some(owner), provider, collections, &name),
        (None, _) if version.scope == Scope::Tenant => {
            ArmId::from_scope(None, provider, collections, &name)
        }
        (None, _) if version.arm_type == RESOURCE_GROUP_TYPE => {
            get_subscription()?.join_child(collections, &name)
        }
        (None, _) => ArmId::from_scope(Some(&get_subscription()?), provider, collections, &name),
    };
    id.map_err(|error| Problem::invalid("spec.azureName", error))
}

/// Returns `None` for a kind that has no owner.
fn get_owner_id(
    version: &Version,
    spec: &Value,
    resolved_owner: Option<&ArmId>,
) -> Result<Option<ArmId>, Problem> {
    let (field, id) = match (as_non_empty_str(&spec["owner"]["armId"]), resolved_owner) {
        _ if *version.owner == Owner::None => return Ok(None),
        (Some(text), _) => {
            let field = "spec.owner.armId";
            (field, text.parse().map_err(|error: InvalidArmId| Problem::invalid(field, error))?)
        }
        _ if !spec["owner"].is_object() => {
            return Err(Problem::invalid("spec.owner", "this field is required; set it"));
        }
        (None, Some(resolved_owner)) => ("spec.owner", resolved_owner.clone()),
        (None, None) => {
            let message = "spec.owner has not been resolved yet";
            return Err(Problem::warning(Reason::WaitingForOwner, message));
        }
    };
    check_owner_type(version, field, &id)?;
    Ok(Some(id))
}

/// Fails unless `owner`, which is given at `field`, has the ARM type of the kind's parent.
pub(super) fn check_owner_type(
    version: &Version,
    field: &str,
    owner: &ArmId,
) -> Result<(), Problem> {
    let actual_type = owner.resource_type();
    let child = if version.untyped_body.is_some() { version.arm_type } else { version.kind };
    match version.parent_type() {
        Some(expected_type) if !expected_type.eq_ignore_ascii_case(&actual_type) => {
            Err(Problem::invalid(
                field,
                format_args!(
                    "this is a {actual_type}; name the {expected_type} that holds the {child}"
                ),
            ))
        }
        _ => Ok(()),
    }
}

/// Returns the field that takes the name from a ConfigMap, if `spec` sets it.
fn find_config_name_field(version: &Version, spec: &Value) -> Option<&'static str> {
    version.spec.find_field("azureName")?.alternative.filter(|field| !spec[field].is_null())
}

/// Returns the validated name, or `None` if it has to be generated or read from a ConfigMap.
pub(crate) fn get_declared_name<'a>(
    version: &Version,
    object: &'a Object,
) -> Result<Option<&'a str>, Problem> {
    let spec = &object.spec;
    let (field, name) = match (version.azure_name, as_non_empty_str(&spec["azureName"])) {
        (AzureName::Fixed(name), _) => return Ok(Some(name)),
        (_, Some(name)) => ("spec.azureName", name),
        (AzureName::UserDefined(_), None) if find_config_name_field(version, spec).is_none() => {
            ("spec.azureName (unset, so metadata.name is used)", object.metadata.name.as_str())
        }
        _ => return Ok(None),
    };
    check_name(version, spec, field, name)?;
    Ok(Some(name))
}

fn check_name(version: &Version, spec: &Value, field: &str, name: &str) -> Result<(), Problem> {
    if let AzureName::UserDefined(limits) = version.azure_name
        && let Some(violation) = find_string_violation(limits, name)
    {
        return Err(Problem::invalid(field, violation));
    }
    // Building an arbitrary id checks that `name` is a valid id segment.
    ArmId::from_resource_group("any", name).map_err(|error| Problem::invalid(field, error))?;
    match version.rules().check_name(spec, name) {
        Some(problem) => Err(problem),
        None => Ok(()),
    }
}

/// Returns the validated name that the resolver has read from a ConfigMap for `field`.
fn get_config_name(
    version: &Version,
    spec: &Value,
    field: &str,
    resolved_values: &BTreeMap<String, Value>,
) -> Result<String, Problem> {
    let name = resolved_values.get(field).and_then(Value::as_str).ok_or_else(|| {
        let message = format!("spec.{field} has not been resolved yet");
        Problem::warning(Reason::ConfigMapNotFound, message)
    })?;
    check_name(version, spec, &format!("spec.{field}"), name)?;
    Ok(name.to_owned())
}

/// Derives a UUID from the object and its owner. The seed must stay the same as ASO's.
fn compute_stable_uuid_name(
    version: &Version,
    object: &Object,
    owner_id: Option<&ArmId>,
) -> String {
    let (name, namespace) = (&object.metadata.name, &object.metadata.namespace);
    if Uuid::try_parse(name).is_ok() {
        return name.clone();
    }
    let get_owner_field = |key| as_non_empty_str(&object.spec["owner"][key]);
    let owner_seed = match (get_owner_field("armId"), get_owner_field("name")) {
        // For its older version names, ASO omits the id from the seed.
        (Some(_), _) if version.name.starts_with("v1api") => format!("/:{namespace}/"),
        (Some(id), _) => id.to_owned(),
        (None, Some(owner_name)) => {
            let (group, kind) = match version.owner {
                Owner::Kind { group, kind } if get_owner_field("kind").is_none() => {
                    (group.as_str(), kind.as_str())
                }
                _ => (
                    get_owner_field("group").unwrap_or_default(),
                    get_owner_field("kind").unwrap_or_default(),
                ),
            };
            let owner_namespace = get_owner_field("namespace").unwrap_or(namespace);
            format!("{group}/{kind}:{owner_namespace}/{owner_name}")
        }
        // The owner is a selector, which ASO does not have.
        (None, None) => owner_id.map(ArmId::to_normalized_string).unwrap_or_default(),
    };
    let seed = format!("{owner_seed}:{}/{}:{namespace}/{name}", version.kind, version.group);
    Uuid::new_v5(&UUID_NAMESPACE, seed.as_bytes()).to_string()
}
