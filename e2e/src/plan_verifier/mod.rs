//! Runs `armature plan` before each change, and compares the plan with the result.
//!
//! The simulator must receive the planned requests (method, id, api-version and body) and no other
//! write, and the objects must be blocked for the planned reasons and no others. [`comparison`] has
//! the exemptions for single objects. A whole change is skipped only if no plan can describe it, or
//! if a fault interferes with it, and each such skip is printed to standard error.

mod comparison;
mod fault_monitor;
mod object_state;
mod observer;
mod plan;
mod runner;

use std::sync::Arc;

use arm_sim::{Match, Sim};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::comparison::Comparison;
use self::fault_monitor::FaultMonitor;
use self::object_state::ObjectState;
pub(crate) use self::observer::ClusterObserver;
use self::observer::{ReconcileBarrier, is_azure_kind};
use self::plan::{Plan, SentWrite};
pub(crate) use self::runner::PlanRunner;
use crate::api_client::ApiClient;
use crate::component::Component;
use crate::replica::Replica;
use crate::wait::{WAIT_TIMEOUT, poll_until_ok};

/// Selects the one object whose deletion `armature plan --prune` is to plan.
const PRUNE_LABEL: &str = "e2e.armature.dev/pruned";
/// The kinds that affect a plan, other than Azure kinds.
const INPUT_KINDS: [&str; 4] = ["ConfigMap", "Secret", "Namespace", "ReferenceGrant"];

/// Why a test disables plan verification. There is no other valid cause: any other difference
/// between a plan and its result is a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipCause {
    /// The test injects a fault that the verifier cannot detect, such as a forged status or a deleted
    /// CRD. Faults in the simulator are detected, and need no opt-out.
    InjectedFault,
    /// The test must act or observe while a reconcile is in progress, and a verified change returns
    /// only after the objects have settled.
    Race,
}

pub(crate) struct PlanVerifier {
    client: ApiClient,
    sim: Arc<Sim>,
    observer: ClusterObserver,
    runner: PlanRunner,
    fault_monitor: FaultMonitor,
    /// Set during [`run_unverified`](Self::run_unverified).
    skip_cause: Mutex<Option<SkipCause>>,
}

impl PlanVerifier {
    pub fn new(
        client: ApiClient,
        sim: Arc<Sim>,
        observer: ClusterObserver,
        runner: PlanRunner,
    ) -> Self {
        let fault_monitor = FaultMonitor::new(sim.clone());
        Self { client, sim, observer, runner, fault_monitor, skip_cause: Mutex::default() }
    }

    pub fn run_unverified<T>(&self, cause: SkipCause, action: impl FnOnce() -> T) -> T {
        let outer_cause = self.skip_cause.lock().replace(cause);
        let result = action();
        *self.skip_cause.lock() = outer_cause;
        result
    }

    /// Verifies `send_change`, which applies `manifests` in `namespace`.
    #[track_caller]
    pub fn verify_apply<T, E>(
        &self,
        namespace: &str,
        manifests: &[Value],
        send_change: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(reconciler) = self.prepare_verification(manifests) else { return send_change() };
        self.verify_change(&reconciler, namespace, manifests, &[], send_change)
    }

    /// Verifies `send_change`, which sends the JSON merge patch `patch` to each of `paths`. It is
    /// planned as an apply of the patched objects.
    #[track_caller]
    pub fn verify_patch<T, E>(
        &self,
        namespace: &str,
        paths: &[String],
        patch: &Value,
        send_change: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut annotations = patch["metadata"]["annotations"].as_object().into_iter().flatten();
        if annotations.any(|(_, value)| value.is_null()) {
            report_skip("no apply removes an annotation that another field manager owns");
            return send_change();
        }
        let Some((reconciler, mut manifests)) = self.prepare_existing_objects(paths) else {
            return send_change();
        };
        manifests.iter_mut().for_each(|manifest| merge_keeping_nulls(manifest, patch));
        self.verify_change(&reconciler, namespace, &manifests, &[], send_change)
    }

    /// Verifies `send_change`, which deletes the object at `path`. It is planned with `--prune`.
    #[track_caller]
    pub fn verify_delete<T, E>(
        &self,
        namespace: &str,
        path: &str,
        send_change: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some((reconciler, objects)) = self.prepare_existing_objects(&[path.to_owned()]) else {
            return send_change();
        };
        if !objects.iter().all(is_azure_manifest) {
            report_skip("--prune plans only the deletion of Azure kinds");
            return send_change();
        }
        let uid = objects[0]["metadata"]["uid"].as_str().unwrap_or_default();
        // This fails if the garbage collector has already deleted the object.
        self.client.merge_patch(path, &json!({"metadata": {"labels": {PRUNE_LABEL: uid}}})).ok();
        let placeholder =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "none"}});
        let flags = ["--prune", "-l", &format!("{PRUNE_LABEL}={uid}")];
        self.verify_change(&reconciler, namespace, &[placeholder], &flags, send_change)
    }

    /// Like [`prepare_verification`](Self::prepare_verification) for the objects at `paths`, which it
    /// also returns as they are once settled. Those that are missing or being deleted are omitted.
    #[track_caller]
    fn prepare_existing_objects(&self, paths: &[String]) -> Option<(Replica, Vec<Value>)> {
        let get_objects = || paths.iter().filter_map(|path| self.client.get(path).ok());
        let reconciler = self.prepare_verification(&Vec::from_iter(get_objects()))?;
        let objects = Vec::from_iter(
            get_objects().filter(|object| object["metadata"]["deletionTimestamp"].is_null()),
        );
        if objects.is_empty() {
            report_skip("the object is already being deleted");
            return None;
        }
        Some((reconciler, objects))
    }

    /// Waits until the objects have settled, and returns the reconciler whose settings the plan is to
    /// use. Returns `None` if `manifests` cannot affect Azure, or the change cannot be verified.
    #[track_caller]
    fn prepare_verification(&self, manifests: &[Value]) -> Option<Replica> {
        let is_input = |manifest: &Value| INPUT_KINDS.iter().any(|kind| manifest["kind"] == *kind);
        let has_azure_kind = manifests.iter().any(is_azure_manifest);
        if self.skip_cause.lock().is_some() || !has_azure_kind && !manifests.iter().any(is_input) {
            return None;
        }
        let Some(reconciler) = self.observer.replicas.find_running(Component::Reconciler) else {
            report_skip("no reconciler is running");
            return None;
        };
        match self.wait_for_baseline() {
            Ok(objects) => (has_azure_kind || !objects.is_empty()).then_some(reconciler),
            Err(explanation) => {
                report_skip(explanation);
                None
            }
        }
    }

    /// Returns the settled objects, or explains why they may not settle.
    #[track_caller]
    fn wait_for_baseline(&self) -> Result<Vec<ObjectState>, &'static str> {
        if self.observer.replicas.list_running().iter().any(Replica::is_suspended) {
            return Err("a replica is suspended");
        }
        let mut barrier = ReconcileBarrier::default();
        let mut poll_objects = || {
            let objects = self.observer.list_objects_if_idle(&mut barrier)?;
            match objects.iter().find(|object| object.is_in_progress) {
                Some(object) => Err(format!("{} is in progress", object.key)),
                None => Ok(objects),
            }
        };
        if self.sim.has_had_faults() {
            // A fault may hold a request indefinitely, so this must not wait.
            let objects = poll_objects().ok();
            let objects = objects.filter(|objects| !objects.iter().any(ObjectState::is_retrying));
            return objects.ok_or("a fault may be delaying an earlier change");
        }
        match poll_until_ok(poll_objects) {
            Ok(objects) => Ok(objects),
            Err(detail) => panic!("timed out after {:?} before planning: {detail}", *WAIT_TIMEOUT),
        }
    }

    #[track_caller]
    fn verify_change<T, E>(
        &self,
        reconciler: &Replica,
        namespace: &str,
        manifests: &[Value],
        flags: &[&str],
        send_change: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let (sim_mark, fault_hit_count) = (self.sim.mark(), self.fault_monitor.count_hits());
        let output = self.runner.run_plan(&reconciler.env_overrides, namespace, manifests, flags);
        // Listed after the plan, to include late reactions to an earlier, unverified change.
        let objects_before = self.observer.list_objects();
        let result = send_change()?;
        // Parsed only now: a manifest that the API server rejects need not have a plan.
        let plan = Plan::from_output(&output);

        let mut barrier = ReconcileBarrier::default();
        let is_fault_hit = || self.fault_monitor.count_hits() > fault_hit_count;
        // `Err` is a difference that may still go away; `Ok(Some(..))` is a permanent one.
        let outcome = poll_until_ok(|| {
            if is_fault_hit() {
                return Ok(None);
            }
            let objects_after = self.observer.list_objects_if_idle(&mut barrier)?;
            let requests = self.sim.requests(Match::writes("*").since(sim_mark));
            let writes = Vec::from_iter(requests.into_iter().map(SentWrite::from));
            let comparison = Comparison::new(&plan, &objects_before, &objects_after, &writes);
            match (comparison.find_unplanned_write(), comparison.find_pending_difference()) {
                (None, Some(difference)) => Err(difference),
                (unplanned_write, _) => Ok(unplanned_write),
            }
        });
        match outcome {
            _ if is_fault_hit() => report_skip("a fault hit a request"),
            Ok(None) => {}
            Ok(Some(difference)) | Err(difference) => {
                panic!("the result differs from the plan: {difference}\nPlan: {}", output.stdout)
            }
        }
        Ok(result)
    }
}

fn report_skip(explanation: &str) {
    eprintln!("plan verification skipped: {explanation}");
}

fn is_azure_manifest(manifest: &Value) -> bool {
    let get_str = |key: &str| manifest[key].as_str().unwrap_or_default();
    is_azure_kind(get_str("apiVersion"), get_str("kind"))
}

/// Applies a JSON merge patch but keeps its nulls, which in a manifest also remove a field.
fn merge_keeping_nulls(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(members), Value::Object(patch_members)) => {
            for (key, member_patch) in patch_members {
                merge_keeping_nulls(members.entry(key).or_insert(Value::Null), member_patch);
            }
        }
        (target, _) => target.clone_from(patch),
    }
}
