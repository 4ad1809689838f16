//! Exports to one destination at a time: reads it, renders and merges the entries, and writes it.

use armature_api::status::{Destination, ExportRecord};
use armature_api::{
    ConditionType, ConfigKind, Digest, Fingerprint, FingerprintKey, Object, ObjectKey, Problem,
    Redactor, RetryClass,
};
use armature_exports::destination::DestinationObject;
use armature_exports::merge::DestinationWriter;
use armature_exports::render::{Renderer, StringMap, list_omitted_fields};
use armature_exports::spec::{ParsedEntry, list_required_calls};
use armature_runtime::{Error, ReconcileContext, Requeue};
use jiff::Timestamp;

use crate::cleanup::find_deleted_owners;
use crate::destination_io::{build_destination_key, read_destination, write_destination};
use crate::error::ExportError;
use crate::fetch::{FetchError, Fetcher};
use crate::records::ExportRecords;
use crate::report::ExportReport;

/// A conflict means that another owner wrote the destination. A retry is cheap, because the
/// [`Fetcher`] reuses its ARM responses.
const MAX_WRITE_ATTEMPTS: usize = 8;

/// The state that all destinations of one object share during one reconcile.
pub struct DestinationExporter<'a> {
    pub context: &'a ReconcileContext,
    pub object: &'a Object,
    pub fingerprint_key: &'a FingerprintKey,
    pub epoch: &'a Digest,
    /// The sync period has elapsed since values were last fetched.
    pub is_fetch_due: bool,
    pub renderer: Renderer<'a>,
    pub fetcher: Fetcher<'a>,
    pub records: &'a mut ExportRecords,
    pub report: &'a mut ExportReport,
}

impl DestinationExporter<'_> {
    /// Writes `entries` to `destination`, and adds to the report any failure that affects only it.
    pub async fn export_entries(
        &mut self,
        destination: &Destination,
        entries: Result<&[ParsedEntry<'_>], &Problem>,
    ) -> Result<(), Error> {
        let mut secrets = Vec::new();
        let result = match entries {
            Ok(entries) => self.write_with_retries(destination, entries, &mut secrets).await,
            Err(problem) => Err(problem.clone().into()),
        };
        let Err(error) = result else { return Ok(()) };
        let redactor = Redactor::new(secrets.iter().map(String::as_str));
        match error {
            ExportError::Problem(problem) => {
                let message = redactor.redact(&problem.message);
                self.report.problems.push(Problem { message, ..problem });
            }
            ExportError::Kubernetes(error) => {
                self.report.record_api_error(destination, error, &redactor)?
            }
        }
        // Without a fingerprint the next reconcile fetches again, even after a restart.
        if let Some(record) = self.records.get_mut(destination) {
            record.fetched_fingerprint = None;
        }
        Ok(())
    }

    /// Adds every secret value that it handles to `secrets`, for the redaction of error messages.
    async fn write_with_retries(
        &mut self,
        destination: &Destination,
        entries: &[ParsedEntry<'_>],
        secrets: &mut Vec<String>,
    ) -> Result<(), ExportError> {
        // A new object's destination rarely exists, so skip the read. If it does, the create conflicts.
        let is_first_export = self.object.condition(ConditionType::OutputsExported).is_none()
            && !self.records.contains_key(destination);
        for attempt in 0..MAX_WRITE_ATTEMPTS {
            let current = if is_first_export && attempt == 0 {
                self.context.watch_object(&build_destination_key(destination)).await;
                None
            } else {
                read_destination(self.context, destination).await?
            };
            match self.try_write(destination, entries, current.as_ref(), secrets).await {
                Err(ExportError::Kubernetes(Error::Conflict)) => {}
                result => return result,
            }
        }
        Err(Error::Conflict.into())
    }

    async fn try_write(
        &mut self,
        destination: &Destination,
        entries: &[ParsedEntry<'_>],
        current: Option<&DestinationObject>,
        secrets: &mut Vec<String>,
    ) -> Result<(), ExportError> {
        let identity = (ObjectKey::from_object(self.object).to_path(), destination);
        let signer = RecordSigner { key: self.fingerprint_key, identity };
        let record = self.records.get(destination).cloned();
        let is_uid_verified = record.as_ref().zip(current).is_some_and(|(record, current)| {
            record.uid_fingerprint == signer.sign_uid(&current.uid)
        });
        let writer = DestinationWriter { object: self.object, destination, is_uid_verified };
        if let Some(current) = current {
            writer.check_writable(current)?;
        }
        let mut export = self.renderer.render_metadata(entries)?;

        let requires_fetch = !list_required_calls(entries).is_empty();
        let inputs =
            requires_fetch.then(|| (self.epoch, self.renderer.compute_inputs_digest(entries)));
        let sign_data =
            |data: &StringMap| inputs.as_ref().map(|inputs| signer.sign_data(inputs, data));
        let is_secret = requires_fetch && destination.kind == ConfigKind::Secret;
        let current_data = current.and_then(|current| writer.read_owned_data(current));
        secrets
            .extend(current_data.iter().flat_map(StringMap::values).filter(|_| is_secret).cloned());
        let recorded_fingerprint =
            record.as_ref().and_then(|record| record.fetched_fingerprint.as_ref());
        let verified_data = current_data
            .filter(|data| requires_fetch && sign_data(data).as_ref() == recorded_fingerprint);
        export.data = self.compute_data(entries, verified_data).await?;
        secrets.extend(export.data.values().filter(|_| is_secret).cloned());
        let omitted_fields = list_omitted_fields(entries, &export.data);
        let fetched_fingerprint = sign_data(&export.data);

        let deleted_owners = find_deleted_owners(self.context, &writer, current).await?;
        let has_secret_derived_keys = entries.iter().any(ParsedEntry::has_secret_derived_keys);
        let merged = writer.merge_export(current, export, &deleted_owners, has_secret_derived_keys);
        let uid =
            write_destination(self.context, destination, current, merged.desired.as_ref()).await?;
        self.report.problems.extend(merged.conflict);
        self.report.omitted_fields.extend(omitted_fields);
        self.records.remove(destination);
        if let Some(uid) = uid.filter(|_| merged.owns_keys) {
            let unchanged =
                record.filter(|record| record.fetched_fingerprint == fetched_fingerprint);
            let changed_at = unchanged.and_then(|record| record.changed_at);
            let record = ExportRecord {
                destination: destination.clone(),
                uid_fingerprint: signer.sign_uid(&uid),
                fetched_fingerprint,
                changed_at: requires_fetch.then(|| changed_at.unwrap_or_else(Timestamp::now)),
            };
            self.records.insert(destination.clone(), record);
        }
        Ok(())
    }

    /// Returns the keys and values of `entries`. `verified_data` is the destination's current data, if
    /// it matches the recorded fingerprint. It is reused unless a fetch is due and is not delayed.
    async fn compute_data(
        &mut self,
        entries: &[ParsedEntry<'_>],
        verified_data: Option<StringMap>,
    ) -> Result<StringMap, ExportError> {
        let verified_data = match verified_data {
            Some(data) if !self.is_fetch_due => return Ok(data),
            data => data,
        };
        let targets = self.renderer.list_call_targets(entries);
        let calls_azure = !targets.is_empty();
        match self.fetcher.fetch_responses(self.context, targets, verified_data.is_some()).await {
            Ok(responses) => {
                let data = self.renderer.render_data(entries, responses);
                // A later response may have the missing value, and no watch reports that.
                if calls_azure && data.is_err() {
                    self.report.set_requeue(Requeue::with_backoff(RetryClass::Slow));
                }
                Ok(data?)
            }
            Err(FetchError::Call(failure)) => {
                self.report.is_fetch_pending = true;
                self.report.set_requeue(failure.requeue);
                verified_data.filter(|_| failure.is_delay).ok_or(failure.problem.into())
            }
            Err(FetchError::Kubernetes(error)) => Err(error.into()),
        }
    }
}

/// Computes the fingerprints in an [`ExportRecord`]. They are stored in clusters, so the serialized
/// form of every input must stay the same, including the literal `"seal"`.
struct RecordSigner<'a> {
    key: &'a FingerprintKey,
    /// The exporting object's path, and the destination.
    identity: (String, &'a Destination),
}

impl RecordSigner<'_> {
    fn sign_uid(&self, uid: &str) -> Fingerprint {
        self.key.compute_fingerprint(&("seal", &self.identity, uid))
    }

    /// `inputs` is the epoch and the digest of the entries' inputs.
    fn sign_data(&self, inputs: &(&Digest, Digest), data: &StringMap) -> Fingerprint {
        self.key.compute_fingerprint(&(&self.identity, inputs, data))
    }
}
