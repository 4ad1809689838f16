//! The states of a resource, or of its owner, in which the catalog allows no write.

use armature_api::Problem;
use serde_json::Value;

use crate::error::FailedCall;
use crate::read::{ArmReader, ReadMethod};
use crate::resource::ArmResourceHandle;

/// Evaluates the `beforeWrite` gate on `live`, then the `ownerBeforeWrite` gate on a read of the
/// owner. Returns the problem of the first that is closed.
pub(crate) async fn check_write_gates(
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    live: Option<&Value>,
) -> Result<Option<Problem>, FailedCall> {
    let gates = &handle.version.rules().gates;
    if let Some(problem) = live.and_then(|live| gates.check_before_write(live)) {
        return Ok(Some(problem));
    }
    let Some((api_version, owner_id)) = gates.owner_api_version().zip(handle.id.parent()) else {
        return Ok(None);
    };
    let owner = reader.get_resource(&handle.client, &owner_id, ReadMethod::Get(api_version)).await;
    let owner = owner.map_err(|error| handle.classify_error(error))?;
    Ok(owner.and_then(|owner| gates.check_owner_before_write(&owner.body)))
}
