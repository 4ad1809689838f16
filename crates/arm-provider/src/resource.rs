//! One resource in Azure, with the version and the client through which it is called.

use armature_api::{ArmId, RetryClass};
use armature_arm::{ArmError, Client};
use armature_catalog::Version;

use crate::error::FailedCall;

/// All that a call to one resource needs.
#[derive(Clone)]
pub struct ArmResourceHandle {
    /// The resource.
    pub id: ArmId,
    /// The ARM type, api-version and rules.
    pub version: &'static Version,
    /// A client with the object's credential.
    pub client: Client,
}

impl ArmResourceHandle {
    /// Classifies the error of a call that was made for this resource.
    pub fn classify_error(&self, error: ArmError) -> FailedCall {
        FailedCall::new(self.version, error)
    }

    /// Classifies the error of a deletion. A resource that is in use is freed by the deletion of
    /// another, so any error is retried within minutes.
    pub fn classify_delete_error(&self, error: ArmError) -> FailedCall {
        let call = self.classify_error(error);
        FailedCall { retry_class: call.retry_class.min(RetryClass::Slow), ..call }
    }
}
