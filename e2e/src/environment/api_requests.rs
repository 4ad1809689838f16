//! The requests that a test environment's controllers sent to the API server.

use super::TestEnvironment;
use crate::audit::AuditEvent;
use crate::component::Component;

impl TestEnvironment {
    /// Returns every request so far.
    pub fn list_audit_events(&self) -> Vec<AuditEvent> {
        self.audit_log.lock().wait_for_events().to_vec()
    }

    /// Returns and removes every request so far. The caller must check for forbidden ones, since
    /// teardown no longer can.
    pub(crate) fn take_audit_events(&self) -> Vec<AuditEvent> {
        self.audit_log.lock().take_events()
    }

    /// Returns every write so far, except to Leases.
    pub fn list_api_writes(&self) -> Vec<AuditEvent> {
        self.list_audit_events().into_iter().filter(AuditEvent::is_write).collect()
    }

    /// Returns the writes of the replicas of `component`, except to Leases.
    pub fn list_api_writes_by(&self, component: Component) -> Vec<AuditEvent> {
        let writes = self.list_api_writes().into_iter();
        writes.filter(|event| event.account == component.name()).collect()
    }

    /// Runs `action`, and returns the writes that the controllers sent in the meantime.
    pub fn record_api_writes(&self, action: impl FnOnce()) -> Vec<AuditEvent> {
        let earlier_count = self.list_api_writes().len();
        action();
        self.list_api_writes().split_off(earlier_count)
    }

    /// Kills the API server of a private control plane, runs `action`, and starts the server again.
    pub fn run_without_api_server(&self, action: impl FnOnce()) {
        self.control_plane().kill_api_server();
        self.audit_log.lock().discard_pending_writes();
        action();
        self.control_plane().start_api_server();
    }
}
