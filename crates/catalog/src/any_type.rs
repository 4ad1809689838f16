//! `AzureResource`: a kind whose objects declare their own ARM type and contain its raw body.
//!
//! Each combination of type, api-version and scope is a separate [`Version`], so the controllers
//! treat such an object like any other.

use std::sync::LazyLock;

use armature_api::{ArmId, Object, OperatorSpec, Problem, UpdateMethod, names};
use serde_json::{Value, json};

use crate::actions::{Actions, parse_actions};
use crate::bicep::scope;
use crate::builtin::{find_kind_by_arm_type, get_inherited_rules};
use crate::kind::{AzureName, Kind, KindSource, Owner, RESOURCE_GROUP_TYPE, Scope, Verbs, Version};
use crate::leak::leak;
use crate::property_metadata::{self, TypeMetadata};
use crate::tree::{Field, Limits, Node, Scalar, Type};
use crate::untyped_body::{MetadataCoverage, UntypedBody};
use crate::version_cache;

/// The kind's name, in Armature's own API group.
pub const KIND: &str = "AzureResource";

const MAX_TYPE_BYTES: usize = 256;
const MAX_API_VERSION_BYTES: usize = 40;

/// Its only version has the fields of `spec` and a placeholder ARM type. That version is the
/// template for derived versions, and the fallback for an object whose `spec.type` is invalid.
pub(crate) static AZURE_RESOURCE: LazyLock<Kind> = LazyLock::new(|| {
    let string_node = Node::Scalar(Scalar::String, Limits::NONE);
    let fields = [
        ("type", string_node),
        ("apiVersion", string_node),
        ("scope", string_node),
        ("owner", Node::Owner),
        ("azureName", Node::AzureName),
        ("body", Node::Body),
        ("operatorSpec", Node::OperatorSpec),
    ];
    let build_field = |(name, node)| Field {
        name,
        node,
        arm_path: &[],
        required: false,
        alternative: None,
        when_absent: None,
    };
    let template = leak(Version {
        group: names::GROUP,
        kind: KIND,
        name: "v1",
        aliases: Vec::new(),
        api_version: "",
        arm_type: "<provider>/<type>",
        verbs: Verbs { get: true, head: false, delete: true },
        scope: Scope::ResourceGroup,
        owner: &Owner::Any,
        azure_name: leak(AzureName::UserDefined(Limits::default())),
        secrets: &[],
        config_maps: leak(Default::default()),
        spec: Type::leak(fields.map(build_field).into(), None),
        status: Type::leak(Vec::new(), None),
        untyped_body: Some(UntypedBody::default()),
        rules_override: None,
    });
    Kind {
        group: names::GROUP,
        kind: KIND,
        plural: "azureresources",
        categories: &[],
        versions: std::slice::from_ref(template),
        storage_version: template,
        source: KindSource::AnyType,
    }
});

pub(crate) fn select_version(object: &Object) -> Result<&'static Version, Problem> {
    derive_version(&object.metadata.namespace, &object.spec, &parse_actions(object)?)
}

/// If the spec is invalid or has another type than `id`, uses only `id` and `spec.apiVersion`.
pub(crate) fn select_claimed_version(
    object: &Object,
    id: &ArmId,
) -> Result<&'static Version, Problem> {
    let arm_type = id.resource_type();
    if let Ok(version) = select_version(object)
        && version.arm_type.eq_ignore_ascii_case(&arm_type)
    {
        return Ok(version);
    }
    let minimal_spec = json!({"type": arm_type, "apiVersion": object.spec["apiVersion"]});
    derive_version(&object.metadata.namespace, &minimal_spec, &Actions::new())
}

fn derive_version(
    namespace: &str,
    spec: &Value,
    actions: &Actions,
) -> Result<&'static Version, Problem> {
    let (arm_type, api_version) = parse_type_and_api_version(spec)?;
    let builtin = find_kind_by_arm_type(arm_type).map(Kind::storage_version);
    let (type_metadata, body_metadata) = property_metadata::find_type(arm_type).unzip();
    let canonical_type =
        builtin.map(|version| version.arm_type).or(type_metadata.map(|metadata| &*metadata.name));
    let arm_type = canonical_type.unwrap_or(arm_type);
    let supported_scopes = type_metadata.map_or(0, |metadata| metadata.scopes);
    let (scope, owner) = infer_scope_and_owner(spec, arm_type, supported_scopes)?;
    let coverage =
        type_metadata.map_or_default(|metadata| get_coverage(&metadata.api_versions, api_version));
    let keeps_undeclared_by_patch = match OperatorSpec::from_spec(spec).keep_undeclared_by() {
        Some(method) => method == UpdateMethod::Patch,
        None => coverage == MetadataCoverage::Unknown,
    };
    let builtin_name = builtin.map(|version| version.azure_name);
    let fixed_name = find_fixed_name(spec, builtin_name, type_metadata);

    let cache_key =
        (arm_type, api_version, scope, owner, fixed_name, keeps_undeclared_by_patch, actions);
    version_cache::get_or_create_version(namespace, &cache_key, || {
        let template = AZURE_RESOURCE.storage_version;
        let metadata = body_metadata.unwrap_or_default();
        let rules = get_inherited_rules(arm_type).with_actions(actions, api_version);
        Version {
            api_version: api_version.to_owned().leak(),
            arm_type: arm_type.to_owned().leak(),
            verbs: builtin.unwrap_or(template).verbs,
            scope,
            owner,
            azure_name: match (fixed_name, builtin_name) {
                (Some(name), _) => leak(AzureName::Fixed(name.to_owned())),
                (None, Some(uuid @ AzureName::Uuid { .. })) => uuid,
                _ => template.azure_name,
            },
            untyped_body: Some(UntypedBody { metadata, coverage, keeps_undeclared_by_patch }),
            rules_override: Some(leak(rules)),
            ..template.clone()
        }
    })
}

fn parse_type_and_api_version(spec: &Value) -> Result<(&str, &str), Problem> {
    let arm_type = spec["type"].as_str().unwrap_or_default();
    let api_version = spec["apiVersion"].as_str().unwrap_or_default();
    if !is_arm_type(arm_type) {
        let message = "write a provider and a type, such as Microsoft.Dashboard/grafana";
        return Err(Problem::invalid("spec.type", message));
    }
    if !is_api_version(api_version) {
        let message = "write ARM's api-version in quotes, such as \"2024-10-01\"";
        return Err(Problem::invalid("spec.apiVersion", message));
    }
    Ok((arm_type, api_version))
}

/// Returns the only name that the type accepts. Returns `None` if `spec.azureName` is a different
/// name, because the object's api-version may accept other names.
fn find_fixed_name(
    spec: &Value,
    builtin_name: Option<&'static AzureName>,
    type_metadata: Option<&'static TypeMetadata>,
) -> Option<&'static str> {
    let fixed_name = match builtin_name {
        Some(AzureName::Fixed(name)) => name.as_str(),
        _ => type_metadata?.fixed_name.as_deref()?,
    };
    let declared_name = spec["azureName"].as_str().filter(|name| !name.is_empty());
    declared_name.is_none_or(|name| name.eq_ignore_ascii_case(fixed_name)).then_some(fixed_name)
}

/// `supported_scopes` is a set of [`scope`] bits, or 0 if the type is unknown.
fn infer_scope_and_owner(
    spec: &Value,
    arm_type: &str,
    supported_scopes: u8,
) -> Result<(Scope, &'static Owner), Problem> {
    let has_owner = !spec["owner"].is_null();
    let is_child = arm_type.matches('/').count() > 1;
    let is_resource_group = arm_type == RESOURCE_GROUP_TYPE;
    let reject = |field, message| Err(Problem::invalid(field, message));
    match spec["scope"].as_str() {
        _ if is_resource_group && has_owner => {
            reject("spec.owner", "a resource group has none; remove it")
        }
        Some(_) if has_owner || is_child || is_resource_group => {
            reject("spec.scope", "spec.owner or spec.type already determines the scope; remove it")
        }
        Some("Subscription") => Ok((Scope::Subscription, &Owner::None)),
        Some("Tenant") => Ok((Scope::Tenant, &Owner::None)),
        Some(_) => reject("spec.scope", "this is not a scope; use Subscription or Tenant"),
        None if is_resource_group => Ok((Scope::Subscription, &Owner::None)),
        None if is_child || supported_scopes == scope::RESOURCE_GROUP => {
            Ok((Scope::ResourceGroup, &Owner::Any))
        }
        None if has_owner => Ok((Scope::Extension, &Owner::Any)),
        None if supported_scopes == scope::TENANT => Ok((Scope::Tenant, &Owner::None)),
        None => Ok((Scope::Subscription, &Owner::None)),
    }
}

/// `known_versions` is sorted oldest first.
fn get_coverage(known_versions: &[Box<str>], api_version: &str) -> MetadataCoverage {
    const DATE_LENGTH: usize = "2023-01-31".len();
    let date = api_version.get(..DATE_LENGTH);
    let newest_date = known_versions.last().and_then(|version| version.get(..DATE_LENGTH));
    if known_versions.iter().any(|version| version.eq_ignore_ascii_case(api_version)) {
        MetadataCoverage::Exact
    } else if date.is_some() && date < newest_date {
        MetadataCoverage::LaterVersion
    } else {
        MetadataCoverage::Unknown
    }
}

/// Whether `text` is a provider namespace and one or more type names, each a valid id segment.
pub fn is_arm_type(text: &str) -> bool {
    let is_type_name = |name: &str| is_identifier(name) && !name.eq_ignore_ascii_case("providers");
    text.len() <= MAX_TYPE_BYTES
        && text.split_once('/').is_some_and(|(provider, type_names)| {
            is_identifier(provider)
                && provider.contains('.')
                && type_names.split('/').all(is_type_name)
        })
}

pub(crate) fn is_api_version(text: &str) -> bool {
    text.len() <= MAX_API_VERSION_BYTES && is_identifier(text)
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
}
