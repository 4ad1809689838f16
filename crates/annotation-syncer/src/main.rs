//! `annotation-syncer`: applies AnnotationBindings, and rolls workloads when their ConfigMaps and
//! Secrets change.
//!
//! A watch event on a binding goes to [`bindings`], and one on a workload to [`workloads`]. Each
//! reads what the object depends on, asks `armature-binding` or `armature-rollout` for a plan, and
//! sends at most one write. Nothing here calls Azure.

mod api_error;
mod bindings;
mod conflict_backoff;
mod settings;
mod workloads;

use std::process::ExitCode;

use armature_api::{Object, names};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_rollout::WorkloadKind;
use armature_runtime::{
    BuiltinWatch, Controller, EnqueueOptions, Error, Manager, ManagerConfig, ReconcileContext,
    Requeue, process, run_controller,
};

use crate::bindings::BindingReconciler;
use crate::settings::Args;
use crate::workloads::WorkloadReconciler;

fn main() -> ExitCode {
    let args: Args = process::parse_args();
    process::run(names::ANNOTATION_SYNCER, &args.process, async |process| {
        let config = ManagerConfig::new(names::ANNOTATION_SYNCER, args.manager);
        let manager = Manager::connect(config, &process).await?;
        let Some(key) = manager.load_fingerprint_key().await else { return Ok(()) };
        let workloads = WorkloadReconciler::new(manager.clone(), &args.rollouts, key)?;
        run_controller(
            &manager,
            Syncer { bindings: BindingReconciler::new(&args.bindings), workloads },
        )
        .await;
        Ok(())
    })
}

struct Syncer {
    bindings: BindingReconciler,
    workloads: WorkloadReconciler,
}

impl Controller for Syncer {
    fn should_watch_kind(&self, kind: &ApiKind) -> bool {
        kind.group == names::GROUP && kind.kind == "AnnotationBinding"
    }

    fn list_builtin_watches(&self) -> Vec<BuiltinWatch> {
        WorkloadKind::ALL
            .map(|kind| BuiltinWatch {
                kind: workloads::get_workload_api_kind(kind),
                label_selector: None,
            })
            .into()
    }

    fn handle_watch_event(
        &self,
        key: &ObjectKey,
        object: Option<&Object>,
    ) -> Option<EnqueueOptions> {
        match WorkloadKind::from_kind(&key.kind().kind) {
            Some(kind) => self.workloads.handle_watch_event(kind, key, object),
            None => self.bindings.handle_watch_event(key, object),
        }
    }

    async fn reconcile(&self, context: &mut ReconcileContext) -> Result<Requeue, Error> {
        match WorkloadKind::from_kind(&context.key().kind().kind) {
            Some(kind) => self.workloads.reconcile(kind, context).await,
            None => self.bindings.reconcile(context).await,
        }
    }
}
