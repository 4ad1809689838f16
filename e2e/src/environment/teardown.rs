//! The checks and cleanup that run when a test environment is dropped.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::TestEnvironment;
use crate::api_client::parse_object;
use crate::audit::AuditEvent;
use crate::kind_registry::ListedObject;
use crate::namespace::Namespace;
use crate::replica::Replica;
use crate::secret_tracker::contains_secret;

/// The simulator's client secret, and the JWT header with which each of its tokens starts.
const SIMULATOR_SECRETS: [&str; 2] =
    ["simulated-client-secret", "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0"];

impl TestEnvironment {
    fn find_failures(&self) -> Vec<String> {
        let mut failures =
            Vec::from_iter(self.replicas.list_all().iter().filter_map(Replica::find_crash));
        failures.extend(self.find_forbidden_requests());
        failures.extend(self.find_secret_leaks());
        failures
    }

    fn find_forbidden_requests(&self) -> BTreeSet<String> {
        let describe_event =
            |AuditEvent { account, verb, resource, namespace, .. }: &AuditEvent| {
                format!(
                    "{account} may not {verb} {resource} in {namespace:?}: see charts/armature/templates/_rules.tpl"
                )
            };
        let mut audit_log = self.audit_log.lock();
        let events = audit_log.read_events().iter();
        events.filter(|event| event.is_forbidden).map(describe_event).collect()
    }

    fn find_secret_leaks(&self) -> Vec<String> {
        let mut secrets = self.secret_tracker.list_secrets();
        let mut sources = Vec::new();
        for replica in self.replicas.list_all() {
            sources.push((format!("the log of {}", replica.name), replica.read_log()));
            let metrics = replica.try_scrape_metrics().unwrap_or_default();
            sources.push((format!("the metrics of {}", replica.name), metrics));
        }
        // Listing every object is slow, so it is done only if the test tracks a secret of its own.
        if !secrets.is_empty() {
            for ListedObject { kind, name, body, .. } in
                self.all_namespaces().flat_map(Namespace::list_all_objects)
            {
                let public_part = if kind == "Secret" { get_public_metadata(&body) } else { body };
                sources.push((format!("{kind} {name}"), public_part.to_string()));
            }
        }
        secrets.extend(SIMULATOR_SECRETS.map(str::to_owned));
        let leaks = sources.iter().flat_map(|(source, text)| {
            let leaked_secrets = secrets.iter().filter(|secret| contains_secret(text, secret));
            leaked_secrets.map(move |secret| format!("the secret {secret:?} leaked into {source}"))
        });
        leaks.collect()
    }
}

/// Returns the part of `secret` that a metadata watch exposes, without what `kubectl apply` adds.
fn get_public_metadata(secret: &Value) -> Value {
    let mut object = parse_object(secret);
    object.strip_apply_metadata();
    json!(object.metadata)
}

impl Drop for TestEnvironment {
    fn drop(&mut self) {
        let failures = self.find_failures();
        let has_failed = std::thread::panicking() || !failures.is_empty();
        for replica in self.replicas.list_all() {
            replica.kill_if_alive();
            if has_failed {
                eprintln!("---- log tail of {} ----\n{}", replica.name, replica.read_log_tail());
            }
        }
        if has_failed {
            eprintln!("---- last requests to the simulator ----\n{}", self.sim.recent_requests(40));
        }
        if !self.has_private_control_plane {
            self.all_namespaces().for_each(Namespace::force_delete);
        }
        if std::thread::panicking() {
            failures.iter().for_each(|failure| eprintln!("additional failure: {failure}"));
        } else {
            assert!(failures.is_empty(), "{}", failures.join("\n"));
        }
    }
}
