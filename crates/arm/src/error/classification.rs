//! Maps ARM's error codes to retry classes.
//!
//! The classes are Azure Service Operator's, with more codes from its recordings of real traffic.

use armature_api::RetryClass;

/// Errors that only a change to the manifest resolves.
const INVALID_SPEC_CODES: &[&str] = &[
    "InvalidGatewaySize",
    "InvalidGatewaySkuProvidedForGatewayVpnType",
    "InvalidRequestContent",
    "InvalidResourceType",
    "InvalidTemplate",
    "InvalidValuesForRequestParameters",
    "K8sVersionNotSupported",
    "LocationRequired",
    "MissingRequiredParameter",
    "PasswordTooLong",
    "PrivateIPAddressInReservedRange",
    "PrivateIPAddressNotInSubnet",
    "PropertyChangeNotAllowed",
    "PublicIpForGatewayIsRequired",
];

/// Errors that a retry rarely resolves, regardless of their HTTP status.
const PERSISTENT_CODES: &[&str] = &[
    "BadRequest",
    "BadRequestFormat",
    "InvalidParameter",
    "InvalidParameterValue",
    "InvalidResourceGroupLocation",
    "MethodNotAllowed",
    "RegionIsOfferRestricted",
    "ReservedResourceName",
    "ScopeLocked",
    "SkuNotAvailable",
    "SubscriptionNotFound",
];

/// Errors that time or a change to another resource resolves, even if their HTTP status is 400.
const TRANSIENT_CODES: &[&str] = &[
    "AllocationFailed",
    "AuthorizationFailed",
    "Conflict",
    "FailedIdentityOperation",
    "InvalidResourceReference",
    "InvalidSubscriptionRegistrationState",
    "LinkedAuthorizationFailed",
    "MissingRegistrationForLocation",
    "MissingSubscriptionRegistration",
    "NoRegisteredProviderFound",
    "RequestDisallowedByPolicy",
    "ResourceQuotaExceeded",
    "StorageProvisioningStateNotSucceeded",
    "SubscriptionNotRegistered",
    "UserErrorInvalidRequestParameter",
    "VulnerabilityAssessmentADSIsDisabled",
];

/// Each resource provider has its own codes for a prerequisite that does not exist yet.
const TRANSIENT_CODE_SUFFIXES: &[&str] = &["InProgress", "NotFound", "NotProvisioned", "NotReady"];

pub(super) fn is_invalid_spec(code: &str) -> bool {
    contains_code(INVALID_SPEC_CODES, code)
}

/// Microsoft.Network returns these codes with HTTP 429 while another operation runs on the
/// resource. They are unrelated to quotas.
pub(super) fn is_resource_busy(code: &str) -> bool {
    code.starts_with("RetryableError")
}

pub(super) fn classify_error(code: &str, status: u16) -> RetryClass {
    if is_resource_busy(code) {
        RetryClass::Fast
    } else if is_invalid_spec(code)
        || contains_code(PERSISTENT_CODES, code)
        || (status == 400 && !is_transient(code))
    {
        RetryClass::VerySlow
    } else {
        RetryClass::Slow
    }
}

fn is_transient(code: &str) -> bool {
    contains_code(TRANSIENT_CODES, code)
        || TRANSIENT_CODE_SUFFIXES.iter().any(|suffix| code.ends_with(suffix))
}

fn contains_code(codes: &[&str], code: &str) -> bool {
    codes.iter().any(|candidate| candidate.eq_ignore_ascii_case(code))
}
