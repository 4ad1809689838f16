//! Removes the keys of exports that no longer exist from their destinations.

use armature_api::status::Destination;
use armature_api::{Object, ObjectKey, Redactor};
use armature_exports::destination::DestinationObject;
use armature_exports::merge::DestinationWriter;
use armature_exports::render::RenderedExport;
use armature_runtime::{Error, ReconcileContext};

use crate::destination_io::{read_destination, write_destination};
use crate::records::ExportRecords;
use crate::report::ExportReport;

/// Removes the keys of `object` from each of `destinations`, and then its entry from `records`.
/// A rejection by the API server is added to `report`.
///
/// No ReferenceGrant is required: the destination's own ownership record decides what is removed.
pub async fn remove_exported_keys(
    context: &ReconcileContext,
    object: &Object,
    destinations: Vec<Destination>,
    records: &mut ExportRecords,
    report: &mut ExportReport,
) -> Result<(), Error> {
    for destination in &destinations {
        match remove_keys_from_destination(context, object, destination).await {
            Ok(()) => drop(records.remove(destination)),
            Err(error) => report.record_api_error(destination, error, &Redactor::default())?,
        }
    }
    Ok(())
}

async fn remove_keys_from_destination(
    context: &ReconcileContext,
    object: &Object,
    destination: &Destination,
) -> Result<(), Error> {
    if !context.manager().is_namespace_in_scope(&destination.namespace) {
        return Ok(());
    }
    let current = read_destination(context, destination).await?;
    let current = current.as_ref();
    // `is_uid_verified` disables the adoption of ASO's keys, which would remove keys that the object
    // never wrote.
    let writer = DestinationWriter { object, destination, is_uid_verified: true };
    let deleted_owners = find_deleted_owners(context, &writer, current).await?;
    let merged = writer.merge_export(current, RenderedExport::default(), &deleted_owners, false);
    write_destination(context, destination, current, merged.desired.as_ref()).await?;
    Ok(())
}

/// Returns the other owners of keys in `current` that are terminating or no longer exist. It reads
/// from the API server, because a stale cache would cause the keys of a live object to be removed.
pub async fn find_deleted_owners(
    context: &ReconcileContext,
    writer: &DestinationWriter<'_>,
    current: Option<&DestinationObject>,
) -> Result<Vec<ObjectKey>, Error> {
    let mut deleted_owners = Vec::new();
    for owner in current.map_or_default(|current| writer.list_unconfirmed_owners(current)) {
        let exists =
            match context.manager().find_installed_kind(&owner.kind().group, &owner.kind().kind) {
                Some(kind) => {
                    let key = kind.key(owner.namespace(), owner.name());
                    let object: Option<Object> = context.client().get(&key).await?;
                    object.is_some_and(|object| !object.is_deleting())
                }
                None => false,
            };
        if !exists {
            deleted_owners.push(owner);
        }
    }
    Ok(deleted_owners)
}
