//! The index of ReferenceGrants, which authorize exports to other namespaces.

use std::collections::HashMap;

use armature_api::status::Destination;
use armature_api::{Collection, Object, Problem};
use armature_k8s_client::ObjectKey;
use armature_references::{Access, ReferenceGrant, build_not_granted_problem};
use armature_runtime::{Manager, ReconcileContext, Topic};
use parking_lot::Mutex;

/// Keyed by namespace, then by name.
#[derive(Default)]
pub struct GrantIndex(Mutex<HashMap<String, HashMap<String, ReferenceGrant>>>);

impl GrantIndex {
    /// Records `grant`, or with `None` its deletion, and enqueues the exporters to its namespace.
    pub fn set_grant(&self, manager: &Manager, key: &ObjectKey, grant: Option<&Object>) {
        {
            let mut by_namespace = self.0.lock();
            let grants = by_namespace.entry(key.namespace().to_owned()).or_default();
            match grant {
                Some(grant) => {
                    grants.insert(key.name().to_owned(), ReferenceGrant::from_object(grant))
                }
                None => grants.remove(key.name()),
            };
            if grants.is_empty() {
                by_namespace.remove(key.namespace());
            }
        }
        manager.publish(build_grants_topic(key.namespace()));
    }

    /// Checks that the object may write to `destination`, and subscribes it to the grants there.
    pub fn check_access(
        &self,
        context: &ReconcileContext,
        destination: &Destination,
    ) -> Result<(), Problem> {
        let Destination { kind, namespace, name } = destination;
        if namespace == context.key().namespace() {
            return Ok(());
        }
        context.subscribe(build_grants_topic(namespace));
        let from = Collection::from_object(context.object());
        let to = Collection::new("", kind.as_str(), namespace);
        let by_namespace = self.0.lock();
        let grants = by_namespace.get(namespace).into_iter().flat_map(HashMap::values);
        let access = Access::from_grants(&from, &to, grants);
        access.allows(name).ok_or_else(|| build_not_granted_problem(&from, &to, Some(name)))
    }
}

fn build_grants_topic(namespace: &str) -> Topic {
    Topic::new(("grants", namespace))
}
