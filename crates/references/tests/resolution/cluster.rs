//! Manifest builders, and an in-memory cluster that runs the resolver's reconcile loop.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use armature_api::status::Resolved;
use armature_api::{Condition, ConditionType, Object, ObjectKey, Reason, StatusUpdate};
use armature_catalog::get_required_stages;
use armature_references::{ConfigInputs, Dependencies, TargetIndex, TargetLookup, Topic};
use jiff::Timestamp;
use serde_json::{Value, json};

pub const NETWORK_GROUP: &str = "network.azure.com";
pub const SUBNET_KIND: &str = "VirtualNetworksSubnet";

/// The work done while draining the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub reconcile_count: usize,
    pub write_count: usize,
}

#[derive(Default)]
pub struct TestCluster {
    pub objects: BTreeMap<ObjectKey, Object>,
    pub index: TargetIndex,
    pub config_inputs: ConfigInputs,
    pub queue: BTreeSet<ObjectKey>,
    pub deselected_targets: Vec<ObjectKey>,
    counts: Counts,
    topics: HashMap<ObjectKey, HashSet<Topic>>,
    subscribers: HashMap<Topic, BTreeSet<ObjectKey>>,
    uid_count: usize,
}

/// `name` may be `namespace/name`.
pub fn build_manifest(api_version: &str, kind: &str, name: &str, spec: Value) -> Object {
    let (namespace, name) = name.split_once('/').unwrap_or(("team", name));
    let metadata = json!({"namespace": namespace, "name": name});
    let object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    serde_json::from_value(object).unwrap()
}

pub fn build_network(name: &str) -> Object {
    build_manifest("network.azure.com/v1api20240301", "VirtualNetwork", name, json!({}))
}

/// A subnet has single references and a list of them, and serves as their target too.
pub fn build_subnet(name: &str, spec: Value) -> Object {
    build_manifest("network.azure.com/v1api20240301", SUBNET_KIND, name, spec)
}

pub fn build_grant(name: &str, from: &str, to: Value) -> Object {
    let spec = json!({"from": [{"group": "*", "kind": "*", "namespace": from}], "to": to});
    build_manifest("armature.dev/v1", "ReferenceGrant", name, spec)
}

pub fn build_name_reference(name: &str) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    json!({"group": NETWORK_GROUP, "kind": SUBNET_KIND, "namespace": namespace, "name": name})
}

pub fn build_selector_reference(tier: &str) -> Value {
    json!({"group": NETWORK_GROUP, "kind": SUBNET_KIND, "selector": {"matchLabels": {"tier": tier}}})
}

pub fn with_field(mut reference: Value, key: &str, value: Value) -> Value {
    reference[key] = value;
    reference
}

pub fn make_optional(reference: Value) -> Value {
    with_field(reference, "policy", json!({"resolution": "Optional"}))
}

pub fn build_single_spec(reference: Value) -> Value {
    json!({"routeTable": {"reference": reference}})
}

pub fn build_list_spec(references: impl IntoIterator<Item = Value>) -> Value {
    let elements = references.into_iter().map(|reference| json!({"reference": reference}));
    json!({"ipAllocations": Value::from_iter(elements)})
}

pub fn format_id(name: &str) -> String {
    format!("/subscriptions/s/resourceGroups/{name}")
}

impl TestCluster {
    /// Creates the object, or edits its spec and labels.
    pub fn apply_manifest(&mut self, mut object: Object) -> ObjectKey {
        let key = ObjectKey::from_object(&object);
        if self.index.get_api_version(key.kind()).is_none() {
            self.index.set_api_version(key.kind(), Some(&object.api_version));
            self.publish_topics(vec![Topic::Kind(key.kind().clone())]);
        }
        self.uid_count += 1;
        object.metadata.uid = format!("uid-{}", self.uid_count);
        if let Some(old) = self.objects.get(&key) {
            object.metadata.uid = old.metadata.uid.clone();
            object.status = old.status.clone();
            object.metadata.generation = old.metadata.generation;
        }
        object.metadata.generation += 1;
        self.objects.insert(key.clone(), object);
        self.queue.insert(key.clone());
        self.edit_object(&key, |_| {});
        key
    }

    /// A subnet that exists in Azure under `format_id(name)`.
    pub fn create_target(&mut self, name: &str, tier: &str) -> ObjectKey {
        let key = self.apply_manifest(build_subnet(name, json!({})));
        self.set_tier_label(&key, tier);
        self.provision_resource(&key, &format_id(key.name()));
        key
    }

    pub fn edit_object(&mut self, key: &ObjectKey, change: impl FnOnce(&mut Object)) {
        let object = self.objects.get_mut(key).unwrap();
        change(object);
        let topics = self.index.set_object(key, Some(object));
        self.publish_topics(topics);
    }

    pub fn set_tier_label(&mut self, key: &ObjectKey, tier: &str) {
        self.edit_object(key, |object| {
            object.metadata.labels = [("tier".into(), tier.into())].into()
        });
    }

    pub fn set_deletion_timestamp(&mut self, key: &ObjectKey) {
        self.edit_object(key, |object| {
            object.metadata.deletion_timestamp = Some(Timestamp::UNIX_EPOCH)
        });
    }

    pub fn delete_object(&mut self, key: &ObjectKey) {
        self.objects.remove(key);
        self.set_subscriptions(key, HashSet::new());
        let topics = self.index.set_object(key, None);
        self.publish_topics(topics);
        self.queue.remove(key);
    }

    /// Writes the `applied` block as the reconciler would.
    pub fn set_claim(&mut self, key: &ObjectKey, id: &str, is_creating: bool) {
        let claim = json!({
            "id": id, "origin": "Created", "credential": "global", "uid": "",
            "version": self.objects[key].version(),
        });
        let create = json!({"verb": "Create", "poller": {"style": "Resource", "url": ""}});
        let applied = json!({"claim": claim, "operation": is_creating.then_some(create)});
        self.edit_object(key, |object| object.status["armature"]["applied"] = applied);
    }

    pub fn set_observed_condition(&mut self, key: &ObjectKey, status: &str) {
        let observed = json!({"type": ConditionType::Observed, "status": status, "reason": "Any"});
        self.write_status(
            key,
            &StatusUpdate::new().with_condition(serde_json::from_value(observed).unwrap()),
        );
    }

    pub fn provision_resource(&mut self, key: &ObjectKey, id: &str) {
        self.set_claim(key, id, false);
        self.set_observed_condition(key, "True");
    }

    pub fn reconcile_object(&mut self, key: &ObjectKey) {
        self.queue.remove(key);
        let object = self.objects[key].clone();
        let dependencies = Dependencies::from_object(&object);
        let topics = dependencies.list_topics();
        self.index.track_selections(key, &topics);
        self.set_subscriptions(key, topics);
        let resolution = dependencies.resolve(&self.index, &self.config_inputs);
        self.deselected_targets
            .extend(resolution.deselected_targets.iter().map(|(_, key)| key.clone()));
        if resolution.block.is_some() || object.raw_block::<Resolved>().is_some() {
            self.counts.reconcile_count += 1;
            self.counts.write_count +=
                usize::from(self.write_status(key, &resolution.to_status_update()));
        }
    }

    /// Reconciles queued objects until the queue is empty.
    pub fn drain_queue(&mut self) -> Counts {
        self.counts = Counts::default();
        while let Some(key) = self.queue.first().cloned() {
            assert!(self.counts.reconcile_count < 100_000, "resolution does not converge");
            self.reconcile_object(&key);
        }
        self.counts
    }

    /// Calls [`Self::drain_queue`], then asserts that an index rebuilt from all objects, as after a
    /// restart, changes no status. A change means that a topic was not published.
    #[track_caller]
    pub fn drain_queue_and_verify(&mut self) -> Counts {
        let counts = self.drain_queue();
        let mut rebuilt_index = TargetIndex::default();
        for (key, object) in &self.objects {
            rebuilt_index.set_object(key, Some(object));
        }
        for topic in self.subscribers.keys() {
            if let Topic::Kind(kind) = topic {
                rebuilt_index.set_api_version(kind, self.index.get_api_version(kind));
            }
        }
        for object in
            self.objects.values().filter(|object| get_required_stages(object).requires_resolver())
        {
            let update = Dependencies::from_object(object)
                .resolve(&rebuilt_index, &self.config_inputs)
                .to_status_update();
            let change = update.apply(object, get_required_stages(object), Timestamp::UNIX_EPOCH);
            assert_eq!(
                change,
                None,
                "{} has the stale status {}",
                ObjectKey::from_object(object),
                object.status
            );
        }
        counts
    }

    #[track_caller]
    pub fn get_resolved_block(&mut self, key: &ObjectKey) -> Resolved {
        self.drain_queue_and_verify();
        self.objects[key].block().unwrap()
    }

    /// The values that the reconciler may use, in the order of their paths.
    #[track_caller]
    pub fn get_values(&mut self, key: &ObjectKey) -> Value {
        let condition = self.get_references_condition(key);
        assert!(condition.is_true(), "{condition:?}");
        self.get_resolved_block(key).values.into_values().collect()
    }

    #[track_caller]
    pub fn get_references_condition(&mut self, key: &ObjectKey) -> Condition {
        self.drain_queue_and_verify();
        self.objects[key].current_condition(ConditionType::ReferencesResolved).unwrap()
    }

    #[track_caller]
    pub fn get_owner_condition(&mut self, key: &ObjectKey) -> Condition {
        self.drain_queue_and_verify();
        self.objects[key].current_condition(ConditionType::OwnerResolved).unwrap()
    }

    /// Asserts that `ReferencesResolved` is false with `reason`, and returns its message.
    #[track_caller]
    pub fn assert_blocked(&mut self, key: &ObjectKey, reason: Reason) -> String {
        let problem = self.get_references_condition(key).to_problem().unwrap();
        assert_eq!(problem.reason, reason, "{problem}");
        problem.message
    }

    fn write_status(&mut self, key: &ObjectKey, update: &StatusUpdate) -> bool {
        let object = &self.objects[key];
        let status = update.apply(object, get_required_stages(object), Timestamp::UNIX_EPOCH);
        status.map(|status| self.edit_object(key, |object| object.status = status)).is_some()
    }

    fn set_subscriptions(&mut self, key: &ObjectKey, topics: HashSet<Topic>) {
        for topic in self.topics.insert(key.clone(), topics.clone()).into_iter().flatten() {
            self.subscribers.get_mut(&topic).unwrap().remove(key);
        }
        for topic in topics {
            self.subscribers.entry(topic).or_default().insert(key.clone());
        }
    }

    fn publish_topics(&mut self, topics: Vec<Topic>) {
        self.queue.extend(
            topics.iter().filter_map(|topic| self.subscribers.get(topic)).flatten().cloned(),
        );
    }
}
