//! Reads the controllers' API requests from the API server's audit log.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use crate::wait::wait_until;

/// One completed request to the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEvent {
    /// The ServiceAccount's name without the prefix `armature-`. For a controller, this is the name
    /// of its component.
    pub account: String,
    /// The RBAC verb, such as `list` or `patch`.
    pub verb: String,
    /// The RBAC resource, such as `configmaps` or `resourcegroups/status`.
    pub resource: String,
    /// Empty for a cluster-scoped request.
    pub namespace: String,
    /// Empty for a request to a collection.
    pub name: String,
    /// The HTTP status of the response.
    pub status_code: u64,
    /// Whether RBAC denied the request.
    pub is_forbidden: bool,
    /// When the API server received the request.
    pub received_at: Timestamp,
    /// The body of a patch. Null unless the environment was built
    /// [`with_patch_audit`](crate::TestEnvironmentBuilder::with_patch_audit).
    pub patch: Value,
}

impl AuditEvent {
    /// Whether it is a write, whatever its status. Leases are excluded: they are renewed constantly.
    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str()) && self.resource != "leases"
    }
}

/// Tails the audit log for the requests of one namespace's ServiceAccounts.
pub(crate) struct AuditLogReader {
    log_path: PathBuf,
    offset: u64,
    username_prefix: String,
    /// The audit ids of the writes that were received and whose responses are not logged yet.
    pending_write_ids: HashSet<String>,
    events: Vec<AuditEvent>,
}

impl AuditLogReader {
    /// Starts at the current end of the log.
    pub fn new(log_path: PathBuf, namespace: &str) -> Self {
        Self {
            offset: log_path.metadata().map_or(0, |metadata| metadata.len()),
            log_path,
            username_prefix: format!("system:serviceaccount:{namespace}:armature-"),
            pending_write_ids: HashSet::new(),
            events: Vec::new(),
        }
    }

    /// Returns all events, after waiting for the writes in flight. The effect of a write can be
    /// visible before its response is logged.
    pub fn wait_for_events(&mut self) -> &[AuditEvent] {
        self.read_events();
        let awaited_ids = self.pending_write_ids.clone();
        wait_until("the responses to pending writes in the audit log", || {
            self.read_events();
            self.pending_write_ids.is_disjoint(&awaited_ids)
        });
        &self.events
    }

    /// Like [`wait_for_events`](Self::wait_for_events), but removes them, which bounds the memory of
    /// a long run.
    pub fn take_events(&mut self) -> Vec<AuditEvent> {
        self.wait_for_events();
        std::mem::take(&mut self.events)
    }

    /// Returns the events that are logged so far, without waiting.
    pub fn read_events(&mut self) -> &[AuditEvent] {
        let Ok(mut file) = File::open(&self.log_path) else { return &self.events };
        file.seek(SeekFrom::Start(self.offset)).expect("the audit log is seekable");
        let (mut reader, mut line) = (BufReader::new(file), String::new());
        while reader.read_line(&mut line).is_ok() && line.ends_with('\n') {
            self.offset += line.len() as u64;
            if line.contains(&self.username_prefix) {
                self.record_entry(&serde_json::from_str(&line).expect("a JSON audit entry"));
            }
            line.clear();
        }
        &self.events
    }

    /// Stops waiting for the writes in flight, whose responses a killed API server never logs.
    pub fn discard_pending_writes(&mut self) {
        self.read_events();
        self.pending_write_ids.clear();
    }

    fn record_entry(&mut self, entry: &Value) {
        let get_str = |pointer| entry.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let Some(account) = get_str("/user/username").strip_prefix(&self.username_prefix) else {
            return;
        };
        let resource =
            [get_str("/objectRef/resource"), get_str("/objectRef/subresource")].join("/");
        let event = AuditEvent {
            account: account.to_owned(),
            verb: get_str("/verb").to_owned(),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: get_str("/objectRef/namespace").to_owned(),
            name: get_str("/objectRef/name").to_owned(),
            status_code: entry["responseStatus"]["code"].as_u64().unwrap_or_default(),
            is_forbidden: entry["annotations"]["authorization.k8s.io/decision"] == "forbid",
            received_at: get_str("/requestReceivedTimestamp").parse().unwrap_or_default(),
            patch: entry["requestObject"].clone(),
        };
        if get_str("/stage") != "RequestReceived" {
            self.pending_write_ids.remove(get_str("/auditID"));
            self.events.push(event);
        } else if event.is_write() {
            self.pending_write_ids.insert(get_str("/auditID").to_owned());
        }
    }
}
