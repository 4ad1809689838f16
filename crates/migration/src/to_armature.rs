//! Converts an object of ASO's to one of Armature's.

use armature_api::names::annotation::RECONCILE_POLICY;
use armature_api::names::{ASO_FINALIZER, FINALIZER, recorded};
use armature_api::policy::ReconcilePolicy;
use armature_api::status::{
    Applied, Claim, LastApplied, Operation, Origin, PollStyle, Poller, Verb,
};
use armature_api::{ArmId, Block, FieldPath, Fingerprint, Object, compute_digest};
use armature_catalog::{InputKind, Kind, Version};
use armature_plan::claim::encode_signed_claim;
use armature_plan::credential_policy::{choose_credential, get_credential_secret_name};
use armature_plan::manifest::validate_manifest;
use serde_json::{Value, json};

use crate::conversion::{
    ConversionContext, Converted, ORIGINAL_VERSION, format_policy, get_original_version,
    unpack_spec,
};
use crate::json::{get_str, set_path, take_path};
use crate::metadata::{parse_object, replace_finalizer, rewrite_manager_versions};
use crate::property_bag::unpack;

const POLLER_ID: &str = "serviceoperator.azure.com/poller-resume-id";
const POLLER_TOKEN: &str = "serviceoperator.azure.com/poller-resume-token";

/// Converts the `stored` object. The error says why it cannot be migrated, and the remedy.
pub fn to_armature(
    kind: &Kind,
    stored: &Value,
    context: &ConversionContext,
) -> Result<Converted, String> {
    let before = parse_object(stored)?;
    let version = get_original_version(kind, &before)?;
    let mut converted = Converted {
        object: stored.clone(),
        version: version.name,
        on_deletion: "migrated",
        notes: Vec::new(),
    };
    let api_version = format!("{}/{}", kind.group, version.name);
    let is_served = |name: &str| kind.find_version(name).is_some();
    rewrite_manager_versions(&mut converted.object, is_served, &api_version);
    let is_claimed = before.has_finalizer(ASO_FINALIZER);
    let needs_claim = is_claimed && before.annotation(recorded::CLAIM).is_none();
    if !needs_claim && before.spec[ORIGINAL_VERSION].is_null() && !has_property_bag(&before.spec) {
        return Ok(converted);
    }

    set_path(&mut converted.object, &["spec"], unpack_spec(version, &before.spec)?);
    let mut status = unpack(version.status, &before.status, &FieldPath::default(), &mut Vec::new());
    let observed_digest =
        status.as_object().filter(|fields| !fields.is_empty()).map(compute_digest);
    if let Some(conditions) = before.status.get("conditions") {
        set_path(&mut status, &["conditions"], conditions.clone());
    }
    let policy = preserve_policy(&before, context, &mut converted)?;
    let id = parse_claimed_id(version, &before).filter(|_| is_claimed).transpose()?;
    let finalizer = id.as_ref().map(|_| FINALIZER);
    replace_finalizer(&mut converted.object, &before, ASO_FINALIZER, finalizer);
    for annotation in [POLLER_ID, POLLER_TOKEN] {
        take_path(&mut converted.object, &["metadata", "annotations", annotation]);
    }
    let after = parse_object(&converted.object)?;
    let problems = validate_manifest(version, &after);
    converted.notes.extend(problems.iter().map(|problem| format!("it will fail: {problem}")));
    converted.on_deletion = match (&id, policy) {
        (None, _) => "unclaimed",
        (_, ReconcilePolicy::Manage) if version.verbs.delete => "deleted",
        _ => "kept",
    };
    if let Some(id) = id {
        let claim = build_claim(version, &after, id, policy, context)?;
        sign_claim(&mut converted.object, &after, &claim, context);
        let write_verb = if observed_digest.is_some() { Verb::Update } else { Verb::Create };
        let has_secrets = has_secret_inputs(version, &after.spec);
        let operation = parse_resume_token(&before, write_verb, has_secrets);
        if operation.is_some() {
            converted.notes.push("Armature follows its running operation".into());
        }
        if has_secrets && policy != ReconcilePolicy::Skip {
            converted.notes.push("it declares secrets, which Armature will send once".into());
        }
        let applied =
            Applied { claim: Some(claim), observed_digest, operation, ..Applied::default() };
        set_path(&mut status, &["armature", Applied::NAME], json!(applied));
    }
    if !status.is_null() {
        set_path(&mut converted.object, &["status"], status);
    }
    Ok(converted)
}

/// Returns the policy that ASO applied to `object`. If that was ASO's default and not `manage`, it
/// is set as an annotation, because Armature's default could delete what ASO would have kept.
fn preserve_policy(
    object: &Object,
    context: &ConversionContext,
    converted: &mut Converted,
) -> Result<ReconcilePolicy, String> {
    let annotation = object.annotation(RECONCILE_POLICY).filter(|policy| !policy.is_empty());
    if let Some(declared) = annotation.or(context.namespace_policy) {
        return declared.parse().map_err(|error| format!("{RECONCILE_POLICY}: {error}"));
    }
    if context.default_policy != ReconcilePolicy::Manage {
        let name = format_policy(context.default_policy);
        set_path(&mut converted.object, &["metadata", "annotations", RECONCILE_POLICY], name);
        converted.notes.push(format!("it gets ASO's default policy, {name}, as an annotation"));
    }
    Ok(context.default_policy)
}

fn build_claim(
    version: &Version,
    object: &Object,
    id: ArmId,
    policy: ReconcilePolicy,
    context: &ConversionContext,
) -> Result<Claim, String> {
    let has_secret = context.secrets.contains(get_credential_secret_name(object));
    // A Secret that the annotation names remains the credential even while it is missing.
    let credential = choose_credential(object, None, has_secret)
        .or_else(|_| choose_credential(object, None, true))
        .map_err(|problem| problem.message)?;
    let version_names = Vec::from_iter(version.served_names());
    Ok(Claim {
        id,
        // ASO treats every resource that it writes to as one that it created.
        origin: if policy == ReconcilePolicy::Skip { Origin::Unmanaged } else { Origin::Created },
        credential,
        version: version.name.to_owned(),
        superseded_applies: object
            .metadata
            .manifest_versions
            .list_superseded_applies(&version_names),
        uid: object.metadata.uid.clone(),
    })
}

/// Sets the claim annotation on `target`, if the installation has a signing key.
fn sign_claim(target: &mut Value, object: &Object, claim: &Claim, context: &ConversionContext) {
    if let Some(key) = context.key {
        let signed_claim = encode_signed_claim(object, claim, key);
        set_path(target, &["metadata", "annotations", recorded::CLAIM], signed_claim);
    }
}

fn has_secret_inputs(version: &Version, spec: &Value) -> bool {
    let inputs = version.list_inputs(spec);
    inputs.iter().any(|input| matches!(input.kind, InputKind::Secret | InputKind::SecretMap))
}

fn has_property_bag(spec: &Value) -> bool {
    spec.to_string().contains("\"$propertyBag\":")
}

fn parse_claimed_id(version: &Version, object: &Object) -> Option<Result<ArmId, String>> {
    let annotation_value = object.annotation(recorded::RESOURCE_ID).filter(|id| !id.is_empty())?;
    let id = annotation_value.parse::<ArmId>().ok();
    Some(id.filter(|id| id.resource_type().eq_ignore_ascii_case(version.arm_type)).ok_or_else(
        || {
            let (annotation, expected_type) = (recorded::RESOURCE_ID, version.arm_type);
            format!(
                "{annotation}: {annotation_value:?} is not the id of a {expected_type}; correct it"
            )
        },
    ))
}

/// Returns the operation that ASO was polling, which is a `write_verb` unless it is a deletion. If
/// it has no URL, the resource's `provisioningState` shows it.
fn parse_resume_token(object: &Object, write_verb: Verb, has_secrets: bool) -> Option<Operation> {
    let resume: Value = serde_json::from_str(object.annotation(POLLER_TOKEN)?).ok()?;
    let token = &resume["token"];
    let (style, url) = match (get_str(&token["asyncURL"]), get_str(&token["pollURL"])) {
        ("", url) if !url.is_empty() && token["type"] == "loc" => (PollStyle::Location, url),
        ("", _) => return None,
        (url, _) => (PollStyle::AsyncOperation, url),
    };
    let verb = match object.annotation(POLLER_ID)? {
        "GenericClient.DeleteByID" => Verb::Delete,
        _ => write_verb,
    };
    // Secrets that match no fingerprint keep Azure's message, which may quote them, out of status.
    let unknown = || LastApplied {
        secrets_fingerprint: Some(Fingerprint::from_stored("unknown")),
        ..LastApplied::default()
    };
    let pending_applied = (has_secrets && verb != Verb::Delete).then(unknown);
    Some(Operation {
        verb,
        poller: Poller { style, url: url.to_owned() },
        pending_applied,
        untracked_since: None,
    })
}
