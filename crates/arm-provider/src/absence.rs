//! Confirms that a resource is missing, because ARM answers 404 for one that exists while it replicates.

use armature_api::ArmId;
use armature_api::Reason;
use armature_api::status::{Applied, Origin};
use armature_arm::{ArmError, Client, Target};
use armature_plan::write_state::get_origin;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::action::{Wait, WaitCause};
use crate::cluster_view::ClusterView;
use crate::error::FailedCall;
use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

/// How long every read must miss a managed resource before it is created again.
pub const ABSENCE_DELAY: SignedDuration = SignedDuration::from_secs(6);

/// How long a list may contradict the reads. ARM's lists can show a resource after its deletion.
const STALE_LIST_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

/// Returns the wait that has to pass before a managed resource that was seen counts as missing.
pub(crate) async fn confirm_absence(
    view: &impl ClusterView,
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    applied: &Applied,
    missing_since: Timestamp,
) -> Result<Option<Wait>, FailedCall> {
    if applied.observed_digest.is_none() || get_origin(applied) == Origin::Unmanaged {
        return Ok(None);
    }
    let id = &handle.id;
    if Timestamp::now().duration_since(missing_since).abs() < view.get_absence_delay() {
        let message = format!("Azure reports {id} as missing; further reads have to confirm that");
        return Ok(Some(Wait::new(WaitCause::Consistency, Reason::Reconciling, message)));
    }
    check_listed(reader, handle, missing_since, Reason::Reconciling).await
}

/// Returns a wait with `reason` if the parent's list has the resource, which reads as missing.
pub(crate) async fn check_listed(
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    missing_since: Timestamp,
    reason: Reason,
) -> Result<Option<Wait>, FailedCall> {
    let ArmResourceHandle { id, client, version } = handle;
    if Timestamp::now().duration_since(missing_since) > STALE_LIST_TIMEOUT {
        return Ok(None);
    }
    let items = list_collection(reader, client, id, version.api_version)
        .await
        .map_err(|error| handle.classify_error(error))?;
    let is_listed = items.iter().flatten().any(|item| parse_item_id(item).as_ref() == Some(id));
    Ok(is_listed.then(|| {
        let message = format!(
            "Azure reports {id} as missing and still lists it; waiting for the two to agree"
        );
        Wait::new(WaitCause::Provisioning, reason, message)
    }))
}

/// Lists the collection that holds `id`. Returns `None` if the type has no list, the credential may
/// not read it, or the parent is missing.
pub(crate) async fn list_collection(
    reader: &dyn ArmReader,
    client: &Client,
    id: &ArmId,
    api_version: &str,
) -> Result<Option<Vec<Value>>, ArmError> {
    let Some(parent) = id.parent() else { return Ok(None) };
    let mut segments = Vec::from_iter(id.segments().skip(parent.segments().count()));
    segments.pop();
    match reader
        .list_resources(client, Target::from_resource(&parent, &segments.join("/")), api_version)
        .await
    {
        Ok(items) => Ok(Some(items)),
        Err(error)
            if error.is_throttled()
                || error.status().is_some_and(|status| status >= 500 && status != 501) =>
        {
            Err(error)
        }
        Err(_) => Ok(None),
    }
}

pub(crate) fn parse_item_id(item: &Value) -> Option<ArmId> {
    item["id"].as_str()?.parse().ok()
}
