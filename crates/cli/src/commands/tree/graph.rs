//! A cluster's objects as a graph, with the root cause for each that is not ready.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::names::{ARM_RECONCILER, REFERENCE_RESOLVER};
use armature_api::status::Resolved;
use armature_api::{
    Collection, ConfigKind, Object, ObjectKey, Problem, Reason, STAGES, compute_ready_condition,
};
use armature_binding::{Annotated, Field, Section, Target, ValueSource};
use armature_catalog::{InputKind, get_required_stages};
use armature_dry_run::get_catalog_version;
use armature_references::Dependencies;
use serde::{Deserialize, Serialize};

pub struct Graph {
    pub nodes: BTreeMap<ObjectKey, Node>,
}

pub struct Node {
    pub owner: Option<ObjectKey>,
    pub links: BTreeSet<Link>,
    /// Its own `Ready` problem.
    pub problem: Option<Problem>,
    /// The objects that it waits for.
    waits_for: Vec<ObjectKey>,
    /// The ConfigMaps and Secrets that it reads and has no value from.
    missing_inputs: Vec<ObjectKey>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub relation: Relation,
    pub to: ObjectKey,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Relation {
    Refers,
    Reads,
    Exports,
    Binds,
}

/// Where a chain of waiting objects ends.
#[derive(Clone)]
pub struct Cause<'a> {
    pub object_key: &'a ObjectKey,
    pub problem: &'a Problem,
}

impl Graph {
    /// `stopped_components` names the components that are known not to run.
    pub fn from_objects<'a>(
        objects: impl Iterator<Item = &'a Object>,
        stopped_components: &[&str],
    ) -> Self {
        let mut nodes: BTreeMap<_, _> = objects
            .map(|object| (ObjectKey::from_object(object), Node::from_object(object)))
            .collect();
        add_exporter_edges(&mut nodes);
        let is_ready = |key: &ObjectKey| nodes.get(key).is_some_and(|node| node.problem.is_none());
        let stalled = nodes.iter().filter_map(|(key, node)| {
            let problem = node.problem.as_ref()?;
            let is_awaited = |component: &str| match problem.reason {
                Reason::Reconciling => STAGES.iter().any(|stage| {
                    stage.component == component && stage.to_waiting_problem() == *problem
                }),
                Reason::Deleting => component == ARM_RECONCILER,
                // Its targets are ready, and the resolver has not reacted.
                Reason::WaitingForOwner | Reason::ReferenceNotFound => {
                    component == REFERENCE_RESOLVER
                        && !node.waits_for.is_empty()
                        && node.waits_for.iter().all(is_ready)
                }
                _ => false,
            };
            Some((key.clone(), *stopped_components.iter().find(|component| is_awaited(component))?))
        });
        for (key, component) in Vec::from_iter(stalled) {
            let message =
                format!("{component} is not running; start it, or enable it in the chart");
            nodes.entry(key).and_modify(|node| {
                node.problem = Some(Problem::warning(Reason::ComponentOff, message));
            });
        }
        Self { nodes }
    }

    /// The root cause for each object that is not ready.
    pub fn find_causes(&self) -> BTreeMap<&ObjectKey, Cause<'_>> {
        let get_unready_node = |key| {
            let (object_key, node) = self.nodes.get_key_value(key)?;
            Some((Cause { object_key, problem: node.problem.as_ref()? }, node))
        };
        let mut causes: BTreeMap<&ObjectKey, Cause> = BTreeMap::new();
        for (mut cause, mut node) in self.nodes.keys().filter_map(get_unready_node) {
            let mut chain = BTreeSet::from([cause.object_key]);
            while let Some((next, next_node)) = node.waits_for.iter().find_map(get_unready_node) {
                if let Some(known_cause) = causes.get(next.object_key) {
                    cause = known_cause.clone();
                    break;
                }
                // In a cycle, every member's own message names all of it.
                if !chain.insert(next.object_key) {
                    break;
                }
                (cause, node) = (next, next_node);
            }
            causes.extend(chain.into_iter().map(|key| (key, cause.clone())));
        }
        causes
    }
}

/// Makes each object that lacks a ConfigMap or Secret wait for the object that is to export it.
fn add_exporter_edges(nodes: &mut BTreeMap<ObjectKey, Node>) {
    let mut exporters = BTreeMap::new();
    for (key, node) in nodes.iter().filter(|(_, node)| node.problem.is_some()) {
        let exports = node.links.iter().filter(|link| link.relation == Relation::Exports);
        exporters.extend(exports.map(|link| (link.to.clone(), key.clone())));
    }
    for node in nodes.values_mut() {
        let reason = node.problem.as_ref().map(|problem| &problem.reason);
        if matches!(reason, Some(Reason::ConfigMapNotFound | Reason::SecretNotFound)) {
            node.waits_for.extend(
                node.missing_inputs.iter().filter_map(|input| exporters.get(input)).cloned(),
            );
        }
    }
}

fn build_config_key(kind: ConfigKind, namespace: &str, name: &str) -> ObjectKey {
    Collection::new("", kind.as_str(), namespace).to_key(name)
}

/// Returns the ConfigMaps and Secrets of the inputs for which `resolved` has no result.
fn list_missing_inputs(object: &Object, resolved: &Resolved) -> Vec<ObjectKey> {
    let inputs =
        get_catalog_version(object).map_or_default(|version| version.list_inputs(&object.spec));
    let missing = inputs.iter().filter_map(|input| {
        let name = input.value["name"].as_str()?;
        let (kind, is_resolved) = match input.kind {
            InputKind::FromConfig => {
                (ConfigKind::ConfigMap, resolved.values.contains_key(&input.path.to_string()))
            }
            InputKind::Secret | InputKind::SecretMap => {
                (ConfigKind::Secret, resolved.secret_versions.contains_key(name))
            }
            _ => return None,
        };
        (!is_resolved).then(|| build_config_key(kind, &object.metadata.namespace, name))
    });
    missing.collect()
}

impl Node {
    fn from_object(object: &Object) -> Self {
        let resolved = object.block::<Resolved>().unwrap_or_default();
        let mut node = Self {
            owner: None,
            links: BTreeSet::new(),
            problem: compute_ready_condition(object, get_required_stages(object)).to_problem(),
            waits_for: resolved
                .waiting_for
                .iter()
                .filter_map(|path| ObjectKey::from_path(path))
                .collect(),
            missing_inputs: list_missing_inputs(object, &resolved),
        };
        let dependencies = Dependencies::from_object(object);
        for (field, target) in dependencies.list_targets() {
            match field {
                "owner" => node.owner = Some(target),
                _ => node.add_link(Relation::Refers, target),
            }
        }
        for kind in ConfigKind::ALL {
            for name in dependencies.list_config_inputs(kind).into_keys() {
                node.add_link(
                    Relation::Reads,
                    build_config_key(kind, &object.metadata.namespace, name),
                );
            }
        }
        for export in &armature_exports::spec::list_destinations(object) {
            node.add_link(
                Relation::Exports,
                build_config_key(export.kind, &export.namespace, &export.name),
            );
        }
        if let Some(target) =
            Target::from_binding(object).filter(|_| object.kind == "AnnotationBinding")
        {
            node.add_binding_links(object, &target);
        }
        node
    }

    fn add_binding_links(&mut self, binding: &Object, target: &Target) {
        let namespace = &binding.metadata.namespace;
        let target_collection =
            Collection::new(target.split_api_version().0, &target.kind, namespace);
        self.add_link(Relation::Binds, target_collection.to_key(&target.name));
        let applied_fields = binding.block::<Annotated>().unwrap_or_default().fields;
        for section in Section::ALL {
            for (key, source) in binding.spec[section.as_str()].as_object().into_iter().flatten() {
                match ValueSource::deserialize(source) {
                    Ok(ValueSource::FromConfig(source)) => {
                        let config_map =
                            build_config_key(ConfigKind::ConfigMap, namespace, &source.name);
                        if !applied_fields.contains(&Field { section, key: key.clone() }) {
                            self.missing_inputs.push(config_map.clone());
                        }
                        self.add_link(Relation::Reads, config_map);
                    }
                    Ok(ValueSource::FromResource(source)) => {
                        let object = Collection::new(&source.group, &source.kind, namespace)
                            .to_key(&source.name);
                        self.waits_for.push(object.clone());
                        self.add_link(Relation::Refers, object);
                    }
                    Ok(ValueSource::Value(_)) | Err(_) => {}
                }
            }
        }
    }

    fn add_link(&mut self, relation: Relation, to: ObjectKey) {
        self.links.insert(Link { relation, to });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn build_object(
        api_version: &str,
        kind: &str,
        name: &str,
        spec: Value,
        status: Value,
    ) -> Object {
        let metadata = json!({"namespace": "team", "name": name});
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status});
        serde_json::from_str(&object.to_string()).unwrap()
    }

    #[test]
    fn the_cause_is_the_exporter_of_the_missing_input_and_not_of_one_with_a_similar_name() {
        let owner = json!({"armId": "/subscriptions/s/resourceGroups/g"});
        let api_version = "managedidentity.azure.com/v1api20230131";
        let [first, second] = ["app", "app-ids"].map(|name| {
            let exports = json!({"configMaps": {"clientId": {"name": name, "key": "id"}}});
            let spec = json!({"owner": owner, "operatorSpec": exports});
            build_object(api_version, "UserAssignedIdentity", name, spec, Value::Null)
        });
        let spec = json!({
            "owner": owner,
            "issuerFromConfig": {"name": "app", "key": "id"},
            "subjectFromConfig": {"name": "app-ids", "key": "id"},
        });
        let condition = json!({
            "type": "ReferencesResolved", "status": "False", "severity": "Warning", "observedGeneration": 0,
            "reason": "ConfigMapNotFound", "message": "spec.subjectFromConfig: there is no ConfigMap app-ids",
        });
        let status = json!({"conditions": [condition], "armature": {"resolved": {"values": {"issuerFromConfig": "a"}}}});
        let reader =
            build_object(api_version, "FederatedIdentityCredential", "reader", spec, status);

        let graph = Graph::from_objects([&first, &second, &reader].into_iter(), &[]);
        assert_eq!(
            graph.find_causes()[&ObjectKey::from_object(&reader)].object_key.name(),
            "app-ids"
        );
    }
}
