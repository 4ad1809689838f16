//! The dependencies that an object's spec declares.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use armature_api::status::Resolved;
use armature_api::{ConfigKind, FieldPath, Object, ObjectKey, Problem, Reason, RequiredStages};
use armature_catalog::{Input, InputKind, Owner, Version};

use crate::config_input::ConfigInput;
use crate::reference::{Reference, ReferenceRole, TargetSpec};
use crate::{MAX_INPUTS, ReferenceGrant, Topic};

/// The parsed owner, references, and ConfigMap and Secret inputs of one object.
#[derive(Debug)]
pub struct Dependencies<'a> {
    pub(crate) object: &'a Object,
    pub(crate) key: ObjectKey,
    pub(crate) required_stages: RequiredStages,
    pub(crate) owner: Option<Result<Reference, String>>,
    /// Each input with its path below `spec`. `Err` if the object's version is unknown, or if there
    /// are more than [`MAX_INPUTS`].
    pub(crate) inputs: Result<Vec<(String, Dependency<'a>)>, Problem>,
}

#[derive(Debug)]
pub(crate) enum Dependency<'a> {
    Reference(Reference),
    Config(ConfigInput<'a>),
    /// The input failed to parse, with this message.
    Malformed(String),
}

impl<'a> Dependencies<'a> {
    /// Parses the spec of `object`. Parse errors are reported by [`resolve`](Self::resolve).
    pub fn from_object(object: &'a Object) -> Self {
        let required_stages = armature_catalog::get_required_stages(object);
        let kind = armature_catalog::find_kind(object.group(), &object.kind);
        let owner =
            kind.filter(|_| required_stages.owner).map(|kind| match kind.select_version(object) {
                Ok(version) => parse_owner(object, version),
                Err(problem) => {
                    parse_owner(object, kind.storage_version()).map_err(|_| problem.message)
                }
            });
        let inputs = match kind.filter(|_| required_stages.references) {
            Some(kind) => {
                kind.select_version(object).and_then(|version| parse_inputs(object, version))
            }
            None => Ok(Vec::new()),
        };
        Self { object, key: ObjectKey::from_object(object), required_stages, owner, inputs }
    }

    /// Returns the names of the ConfigMaps or the Secrets to read, each with the keys that the spec uses.
    pub fn list_config_inputs(&self, kind: ConfigKind) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
        let mut keys_by_name = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, dependency) in self.inputs.iter().flatten() {
            if let Dependency::Config(input) = dependency
                && input.kind == kind
            {
                keys_by_name.entry(input.name).or_default().extend(input.key);
            }
        }
        keys_by_name
    }

    /// Returns each referenced object with the path of its reference below `spec`. For a selector,
    /// these are the targets recorded in status.
    pub fn list_targets(&self) -> Vec<(&str, ObjectKey)> {
        let resolved = self.object.block::<Resolved>().unwrap_or_default();
        let mut targets = Vec::new();
        for (path, Reference { collection, target_spec, role, .. }) in self.list_references() {
            let recorded =
                resolved.sources.get(path).into_iter().flat_map(|source| &source.targets);
            let names: Vec<&str> = match (target_spec, role) {
                (TargetSpec::Name(name), _) => vec![name],
                (_, ReferenceRole::Owner) => {
                    resolved.owner.iter().map(|owner| &*owner.name).collect()
                }
                _ => recorded.map(|target| &*target.name).collect(),
            };
            targets.extend(names.into_iter().map(|name| (path, collection.to_key(name))));
        }
        targets
    }

    /// Returns every topic that can change the resolution. ConfigMaps and Secrets are not topics.
    pub fn list_topics(&self) -> HashSet<Topic> {
        let mut topics = HashSet::from([Topic::Cycles(self.key.clone())]);
        for (_, Reference { collection, target_spec, .. }) in self.list_references() {
            topics.insert(Topic::Kind(collection.kind.clone()));
            topics.insert(match target_spec {
                TargetSpec::Name(name) => Topic::Object(collection.to_key(name)),
                TargetSpec::Selector(selection) => Topic::Selection(selection.clone()),
            });
            let (from, to) = (&self.key.collection().namespace, &collection.namespace);
            if from != to {
                topics.insert(Topic::Kind(ReferenceGrant::group_kind()));
                topics.insert(Topic::Grants { from: from.clone(), to: to.clone() });
            }
        }
        topics
    }

    /// Returns the owner and the other references, each with its path below `spec`.
    fn list_references(&self) -> impl Iterator<Item = (&str, &Reference)> {
        let inputs =
            self.inputs.iter().flatten().filter_map(|(path, dependency)| match dependency {
                Dependency::Reference(reference) => Some((path.as_str(), reference)),
                _ => None,
            });
        self.owner.iter().flatten().map(|reference| ("owner", reference)).chain(inputs)
    }
}

fn parse_owner(object: &Object, version: &Version) -> Result<Reference, String> {
    let fixed_kind = match version.owner {
        Owner::None => return Err(format!("a {} has no owner. Remove the field", object.kind)),
        Owner::Kind { group, kind } if object.spec["owner"]["kind"].is_null() => {
            Some((group.as_str(), kind.as_str()))
        }
        Owner::Kind { .. } | Owner::Any => None,
    };
    let path = FieldPath::default().with_key("owner");
    Reference::parse(object, &path, &object.spec["owner"], ReferenceRole::Owner, fixed_kind)
}

fn parse_inputs<'a>(
    object: &'a Object,
    version: &Version,
) -> Result<Vec<(String, Dependency<'a>)>, Problem> {
    let mut inputs = version.list_inputs(&object.spec);
    inputs.retain(Input::requires_resolver);
    if inputs.len() > MAX_INPUTS {
        let message = format!(
            "spec: it names {} other objects, and the limit is {MAX_INPUTS}. Give some by armId",
            inputs.len()
        );
        return Err(Problem::error(Reason::InputsTooLarge, message));
    }
    let parse_input = |input: &Input<'a>| match input.kind {
        InputKind::Reference => {
            let role = if input.is_list_element {
                ReferenceRole::ListElement
            } else {
                ReferenceRole::Single
            };
            Reference::parse(object, &input.path, input.value, role, None)
                .map(Dependency::Reference)
        }
        _ => ConfigInput::parse(input, &object.metadata.namespace).map(Dependency::Config),
    };
    let parsed =
        inputs.iter().map(|input| parse_input(input).unwrap_or_else(Dependency::Malformed));
    Ok(inputs.iter().map(|input| input.path.to_string()).zip(parsed).collect())
}
