//! A model of a Deployment that reads one Secret, of Kubernetes' controllers and of the syncer's
//! I/O.

use std::collections::BTreeMap;

use armature_api::{ConfigKind, FingerprintKey, Metadata, Object};
use armature_rollout::undo::{UndoContext, UndoRejection, check_undo};
use armature_rollout::*;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub struct Model {
    pub deployment: Value,
    pub data: u8,
    /// What the Secret held when the pods were last replaced.
    pub pod_data: u8,
    pub rollout_count: usize,
    pub now: Timestamp,
    pub timing: Timing,
    pub source_metadata: Metadata,
    pub keeps_history: bool,
    label: Option<&'static str>,
    key: u8,
    revisions: BTreeMap<String, u8>,
    /// Oldest first. Each has the annotations that the Deployment last had while it was current.
    replica_sets: Vec<Value>,
    debounce_state: Option<DebounceState>,
}

fn get_secret_id() -> SourceId {
    SourceId::new(ConfigKind::Secret, "s").unwrap()
}

impl Model {
    /// Opted in by its Namespace, or else by Reloader's annotation.
    pub fn new(config_sync: bool) -> Self {
        let annotations = json!({"reloader.stakater.com/auto": (!config_sync).to_string()});
        let pod = json!({"volumes": [{"secret": {"secretName": "s"}}]});
        let deployment = json!({
            "metadata": {"uid": "d", "annotations": annotations, "ownerReferences": [{"uid": "d"}]},
            "spec": {"template": {"metadata": {"annotations": {}}, "spec": pod}},
        });
        Self {
            replica_sets: vec![deployment.clone()],
            deployment,
            data: 0,
            pod_data: 0,
            rollout_count: 0,
            now: Timestamp::UNIX_EPOCH,
            timing: Timing { debounce: SignedDuration::from_secs(2), window: None },
            source_metadata: Metadata::default(),
            keeps_history: true,
            label: config_sync.then_some("enabled"),
            key: 0,
            revisions: BTreeMap::new(),
            debounce_state: None,
        }
    }

    pub fn patch(&mut self, patch: &Value) {
        let before = self.deployment["spec"].clone();
        json_patch::merge(&mut self.deployment, patch);
        self.run_deployment_controller(&before);
    }

    pub fn patch_stamps(&mut self, stamps: Value) {
        self.patch(&json!({"spec": {"template": {"metadata": {"annotations": stamps}}}}));
    }

    /// `kubectl rollout undo`. A StatefulSet's leaves the annotations alone.
    pub fn undo(&mut self, reverts_annotations: bool) {
        let Some(previous) = self.replica_sets.iter().rev().nth(1).cloned() else { return };
        let before = std::mem::replace(&mut self.deployment["spec"], previous["spec"].clone());
        if reverts_annotations {
            self.deployment["metadata"]["annotations"] =
                previous["metadata"]["annotations"].clone();
        }
        self.run_deployment_controller(&before);
    }

    fn run_deployment_controller(&mut self, before: &Value) {
        if self.deployment["spec"] != *before {
            (self.pod_data, self.rollout_count) = (self.data, self.rollout_count + 1);
        }
        self.replica_sets.retain(|set| set["spec"] != self.deployment["spec"]);
        self.replica_sets.push(self.deployment.clone());
    }

    pub fn restart_syncer(&mut self) {
        self.debounce_state = None;
    }

    pub fn lose_key(&mut self) {
        self.key += 1;
        self.restart_syncer();
    }

    pub fn object(&self) -> Object {
        serde_json::from_value(self.deployment.clone()).unwrap()
    }

    fn read_sources(&mut self) -> Sources {
        let key = FingerprintKey::new(&[self.key; 64]);
        let version = |data: &u8| get_secret_id().compute_version("ns", data, &key);
        if self.keeps_history {
            self.revisions.insert(version(&self.data), self.data);
        }
        let mut source = Source::new(&self.source_metadata, version(&self.data), false);
        source.rekeyed_versions =
            self.revisions.iter().map(|(old, data)| (old.clone(), version(data))).collect();
        Sources::from([(get_secret_id(), source)])
    }

    /// Reconciles once, with at most one write. Returns false if there was nothing to do or to wait
    /// for.
    pub fn reconcile(&mut self) -> bool {
        let (object, sources) = (self.object(), self.read_sources());
        let workload = Workload::new(WorkloadKind::Deployment, &object);
        let triggers = Triggers::from_workload(&workload, self.label, Defaults::default());
        let mut rejections = BTreeMap::new();
        for request in list_undo_requests(&workload, &sources) {
            let past_templates = self.replica_sets.iter().map(|set| set.clone().into()).collect();
            let context = UndoContext { past_templates, ..UndoContext::default() };
            let old = check_undo(&workload, &request, &sources[&get_secret_id()], &context)
                .and_then(|()| {
                    self.revisions.get(&request.target_version).ok_or(UndoRejection::NoRevision)
                });
            match old {
                Ok(old) if request.is_recorded => {
                    self.data = *old;
                    return true;
                }
                Ok(_) => {}
                Err(rejection) => drop(rejections.insert(get_secret_id(), rejection)),
            }
        }
        let mut plan = plan_rollout(&workload, &triggers, &sources, &rejections);
        self.now += SignedDuration::from_millis(1);
        self.debounce_state = (plan.rollout.as_ref())
            .map(|_| DebounceState::update(self.debounce_state, self.data.into(), self.now));
        let gate = self
            .debounce_state
            .map(|debounce_state| self.timing.check_gate(&mut plan, debounce_state, self.now));
        let patch = match gate {
            Some(RolloutGate::Open | RolloutGate::ConcurrencyLimit) => {
                self.debounce_state.take().map(|_| plan.build_rollout_patch(self.now, true))
            }
            _ => plan.build_record_patch(),
        };
        patch.inspect(|patch| self.patch(patch)).is_some() || gate.is_some()
    }

    /// Reconciles each second until there is nothing to do. Returns the number of rollouts and of
    /// seconds.
    pub fn reconcile_until_idle(&mut self) -> (usize, i64) {
        let before = self.rollout_count;
        for seconds in 0..200 {
            if !self.reconcile() {
                return (self.rollout_count - before, seconds);
            }
            self.now += SignedDuration::from_secs(1);
        }
        panic!("it never settles: {:#}", self.deployment);
    }
}
