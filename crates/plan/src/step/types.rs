//! The planner's input and output.

use std::fmt;

use armature_api::status::{LastApplied, Origin, Verb};
use armature_api::{ArmId, FingerprintKey, Problem};
use serde_json::Value;

use crate::diff::DiffRules;
use crate::permissions::EffectivePermissions;

/// Everything that the next step for one resource depends on.
pub struct PlanInput<'a> {
    /// The resource.
    pub id: &'a ArmId,
    /// The ARM api-version of the requests. It is part of the body's digest, so a change causes a write.
    pub api_version: &'a str,
    /// What the object may do, before any adoption that `live` causes.
    pub permissions: EffectivePermissions,
    /// The schema and the ignored paths for comparing `desired` with `live`.
    pub rules: DiffRules<'a>,
    /// The complete desired body, secrets included. `None` while any input is missing.
    pub desired: Option<&'a Value>,
    /// The stored record of the last write.
    pub last_applied: Option<&'a LastApplied>,
    /// The body that Azure has just returned. `None` if its absence has been confirmed.
    pub live: Option<&'a Value>,
    /// The previous read found the resource, or a write to it has just completed.
    pub is_expected_to_exist: bool,
    /// The key for the fingerprint of the secrets in `desired`.
    pub fingerprint_key: &'a FingerprintKey,
}

/// The next step, and the state to store with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The claim's origin, which must be stored before any write is sent.
    pub origin: Origin,
    /// The record to store, until a write replaces it.
    pub last_applied: Option<LastApplied>,
    /// The declared ARM paths at which Azure has drifted from the spec.
    pub differences: Vec<String>,
    /// What to do now.
    pub step: Step,
}

/// What to do for a resource after one read.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Azure matches the spec, apart from values that it overrode in the last write.
    UpToDate,
    /// The desired body cannot be built until the owner and the references are resolved.
    WaitForInputs,
    /// The resource has this non-terminal `provisioningState`.
    WaitForProvisioning(String),
    /// Azure differs from the spec, and the policy or a safety rule allows no write.
    Blocked(Problem),
    /// Create or update the resource.
    Write(Write),
}

/// A create or an update. The body contains secrets, so `Debug` omits it.
#[derive(Clone, PartialEq)]
pub struct Write {
    /// `Create` or `Update`. A retry of a failed create is a `Create`, although the resource exists.
    pub verb: Verb,
    /// How to send `body`.
    pub method: Method,
    /// The complete body for a PUT, or a JSON merge patch.
    pub body: Value,
    /// The record to store when the write has succeeded.
    pub record: LastApplied,
}

/// The HTTP method and precondition of a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Method {
    /// An unconditional PUT, which creates the resource if it does not exist.
    Put,
    /// A PUT with `If-Match` set to the ETag that was read, or to `*` if there was none.
    PutIfUnchanged,
    /// A PATCH, which leaves the fields that it omits unchanged.
    Patch,
}

impl fmt::Debug for Write {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} by {:?}", self.verb, self.method)
    }
}
