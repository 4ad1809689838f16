//! The trait that a controller implements.

use armature_api::Object;
use armature_k8s_client::{ApiKind, ObjectKey};

use crate::context::ReconcileContext;
use crate::enqueue_options::EnqueueOptions;
use crate::error::Error;
use crate::requeue::Requeue;

/// Chooses which objects to reconcile, and reconciles them.
pub trait Controller: Send + Sync + 'static {
    /// The number of concurrent reconciles, unless `--max-concurrent-reconciles` is set.
    const CONCURRENCY: usize = 16;

    /// Whether to watch `kind`, one of Armature's kinds, for as long as its CRD is installed.
    fn should_watch_kind(&self, kind: &ApiKind) -> bool;

    /// Returns the built-in Kubernetes kinds to watch as well.
    fn list_builtin_watches(&self) -> Vec<BuiltinWatch> {
        Vec::new()
    }

    /// Called on every replica for every version of every watched object, and with `None` once the
    /// object is deleted. Update indexes and publish topics here. It must return quickly.
    ///
    /// An object for which it returns `None` is neither cached nor reconciled.
    fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions>;

    /// Reconciles the object in `context`. After an error or a panic, the runtime retries with backoff.
    fn reconcile(
        &self,
        context: &mut ReconcileContext,
    ) -> impl Future<Output = Result<Requeue, Error>> + Send;
}

/// A watch on a built-in Kubernetes kind.
pub struct BuiltinWatch {
    /// The kind to watch in every target namespace.
    pub kind: ApiKind,
    /// An object that stops matching this selector is reported to the controller as deleted.
    pub label_selector: Option<String>,
}
