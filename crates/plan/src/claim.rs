//! The claim that binds an object to a resource: its ARM id, its credential and how it is stored.
//!
//! The claim is stored twice. The copy in status survives `kubectl replace`, and the annotation
//! survives a backup and restore. Anyone who can edit the object can write an annotation, so that
//! copy is trusted only with an HMAC that covers the object's kind, namespace and name.

use armature_api::names::recorded;
use armature_api::status::{Applied, Claim, Origin, RetainedDescendants};
use armature_api::{ArmId, Fingerprint, FingerprintKey, Object, Problem, Reason};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The JSON of the claim annotation.
#[derive(Serialize, Deserialize)]
struct SignedClaim {
    #[serde(flatten)]
    claim: Claim,
    #[serde(rename = "seal")]
    mac: Fingerprint,
}

/// The result is stored, so the order and the serialized form of the inputs must never change.
fn compute_claim_mac(object: &Object, claim: &Claim, key: &FingerprintKey) -> Fingerprint {
    let Claim { id, origin, credential, version, uid, superseded_applies: _ } = claim;
    let object_identity =
        (object.group(), &object.kind, &object.metadata.namespace, &object.metadata.name);
    key.compute_fingerprint(&(object_identity, id, origin, credential, version, uid))
}

fn parse_signed_claim(object: &Object) -> Option<SignedClaim> {
    serde_json::from_str(object.annotation(recorded::CLAIM)?).ok()
}

/// Returns the claim in the annotation if its HMAC is valid for this object.
fn verify_claim(object: &Object, key: &FingerprintKey) -> Option<Claim> {
    let signed = parse_signed_claim(object)?;
    (signed.mac == compute_claim_mac(object, &signed.claim, key)).then_some(signed.claim)
}

/// Returns the claim in the annotation if it was signed with another key than `key`, such as a lost one.
///
/// The result is not trusted: use it only to restrict what the object may do.
pub fn read_unverifiable_claim(object: &Object, key: &FingerprintKey) -> Option<Claim> {
    let signed = parse_signed_claim(object)?;
    (!key.is_signer_of(&signed.mac)).then_some(signed.claim)
}

/// Loads the reconciler's block from status, or its claim from the annotation if status has none.
pub fn load_applied_status(object: &Object, key: &FingerprintKey) -> Applied {
    let mut applied = object.block::<Applied>().unwrap_or_default();
    match &applied.claim {
        Some(claim) if claim.uid == object.metadata.uid => {}
        // A restore that includes status may have copied it to a different object.
        Some(_) if verify_claim(object, key).is_none() => applied = Applied::default(),
        Some(_) => {}
        None => applied.claim = verify_claim(object, key),
    }
    // The annotation takes precedence: descendants add entries to it, and a user may remove some.
    if let Some(retained) = read_retained_descendants(object) {
        applied.retained_descendants = retained;
    }
    applied
}

/// Parses the annotation that lists the protected descendants whose objects were deleted.
pub fn read_retained_descendants(object: &Object) -> Option<RetainedDescendants> {
    serde_json::from_str(object.annotation(recorded::RETAINED_DESCENDANTS)?).ok()
}

/// Returns the value of the claim annotation: `claim` and its HMAC, as JSON.
pub fn encode_signed_claim(object: &Object, claim: &Claim, key: &FingerprintKey) -> String {
    let mac = compute_claim_mac(object, claim, key);
    json!(SignedClaim { claim: claim.clone(), mac }).to_string()
}

/// Chooses the id to reconcile, from `declared_id`, which the spec gives, and the `previous` claim.
///
/// The id comes with a problem if the claimed id is kept although the spec gives another or none.
/// An error in `declared_id` is not such a problem until the resolver has finished (`has_inputs`).
pub fn choose_resource_id(
    declared_id: Result<ArmId, Problem>,
    previous: Option<&Claim>,
    has_inputs: bool,
) -> Result<(ArmId, Option<Problem>), Problem> {
    match (declared_id, previous) {
        (Ok(id), Some(claim)) if id == claim.id => Ok((claim.id.clone(), None)),
        (Ok(id), Some(claim)) if claim.origin != Origin::Unmanaged => {
            Ok((claim.id.clone(), Some(describe_id_change(&claim.id, &id))))
        }
        (Ok(id), _) => Ok((id, None)),
        (Err(problem), Some(claim)) => Ok((claim.id.clone(), has_inputs.then_some(problem))),
        (Err(problem), None) => Err(problem),
    }
}

fn describe_id_change(claimed_id: &ArmId, declared_id: &ArmId) -> Problem {
    let field = if claimed_id.parent() == declared_id.parent() {
        "spec.azureName"
    } else if declared_id.is_resource_group() {
        "the credential's AZURE_SUBSCRIPTION_ID"
    } else {
        "spec.owner"
    };
    let message = format!(
        "{field}: the object has claimed {claimed_id}, and an edit cannot move it to {declared_id}; undo the change, or create a new object"
    );
    Problem::error(Reason::IdChanged, message)
}
