//! An object's desired state: the resolver's output for it, and the ARM body built from that.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use armature_api::status::{Resolved, ResolvedOwner};
use armature_api::{
    ConditionType, Digest, FieldPath, Object, Problem, Reason, Redactor, RequiredStages,
};
use armature_catalog::{InputKind, Version};
use serde_json::Value;

use crate::diff::DiffRules;
use crate::manifest::{
    BodySchema, InputSource, build_arm_body, translate_spec_path, validate_manifest,
};

/// The desired body and its ignored paths, or the problem that prevents building the body.
pub struct DesiredState {
    /// `None` until [`set_body`](Self::set_body) is given one.
    pub body: Option<DesiredBody>,
    /// Set if the object or one of its inputs is invalid. Waiting for the resolver does not set it.
    pub problem: Option<Problem>,
    /// The ARM paths at which an update keeps the live value.
    pub ignored_paths: Vec<FieldPath>,
    unresolved_paths: Vec<FieldPath>,
}

impl DesiredState {
    /// Validates the spec, unless there is a `known_problem` already, and computes the ignored paths.
    ///
    /// The caller builds the body only if the result has no problem.
    pub fn from_object(version: &Version, object: &Object, known_problem: Option<Problem>) -> Self {
        let to_arm_path = |path: FieldPath| translate_spec_path(version, &path).ok();
        let unresolved_paths: Vec<_> = list_unresolved_references(version, object)
            .into_iter()
            .filter_map(to_arm_path)
            .collect();
        // `validate_manifest` reports a path that does not parse, and then nothing is sent.
        let ignored_paths = object
            .operator_spec()
            .ignored_paths()
            .filter_map(to_arm_path)
            .chain(unresolved_paths.iter().cloned())
            .collect();
        let problem =
            known_problem.or_else(|| Problem::combine(validate_manifest(version, object)));
        Self { body: None, problem, ignored_paths, unresolved_paths }
    }

    /// Stores the result of building the body. An error is dropped unless `sends_spec`, because an
    /// observer does not need a body.
    pub fn set_body(&mut self, body: Result<DesiredBody, Problem>, sends_spec: bool) {
        match body {
            Ok(body) => self.body = Some(body),
            Err(problem) => self.problem = sends_spec.then_some(problem),
        }
    }

    /// Combines the ignored paths with `schema`, which comes from [`BodySchema::from_resource`].
    pub fn to_diff_rules<'a>(
        &'a self,
        version: &'static Version,
        schema: &'a BodySchema,
    ) -> DiffRules<'a> {
        DiffRules {
            schema,
            ignored_paths: &self.ignored_paths,
            unresolved_paths: &self.unresolved_paths,
            embedded_lists: &version.rules().embedded_lists,
        }
    }
}

/// Returns the spec paths of optional references that resolved to no value, as after a restore.
///
/// Their live values are kept, because only an edit of the spec may unset a field.
fn list_unresolved_references(version: &Version, object: &Object) -> Vec<FieldPath> {
    let Some(values) = object.raw_block::<Resolved>().and_then(|resolved| resolved.get("values"))
    else {
        return Vec::new();
    };
    let inputs =
        version.list_inputs(&object.spec).into_iter().filter(|input| !input.is_list_element);
    inputs
        .map(|input| input.path)
        .filter(|path| values.get(path.to_string()).is_some_and(Value::is_null))
        .collect()
}

/// The parts of the resolver's block that are valid for the object's current generation.
#[derive(Default)]
pub struct ResolvedInputs {
    /// Changes whenever a resolved value or a referenced Secret does.
    pub revision: Option<Digest>,
    /// `None` if the object has no owner to resolve, or `OwnerResolved` is not true.
    pub owner: Option<ResolvedOwner>,
    /// The resolved values by spec path. Empty unless `ReferencesResolved` is true.
    pub values: BTreeMap<String, Value>,
    /// The resolver has not yet set every required condition for `metadata.generation`.
    pub is_awaiting_resolver: bool,
    /// Every required condition of the resolver is true for `metadata.generation`.
    pub is_complete: bool,
}

impl ResolvedInputs {
    /// Reads the resolver's block and conditions. A stage that is not in `required` counts as resolved.
    pub fn from_object(object: &Object, required: RequiredStages) -> Self {
        let get_status = |is_required: bool, condition_type| {
            if !is_required {
                return Some(true);
            }
            object.current_condition(condition_type).map(|condition| condition.is_true())
        };
        let owner_status = get_status(required.owner, ConditionType::OwnerResolved);
        let references_status = get_status(required.references, ConditionType::ReferencesResolved);
        let has_owner = required.owner && owner_status == Some(true);
        let has_values = required.references && references_status == Some(true);
        let block =
            object.block::<Resolved>().filter(|_| required.requires_resolver()).unwrap_or_default();
        Self {
            revision: block.revision,
            owner: block.owner.filter(|_| has_owner),
            values: if has_values { block.values } else { BTreeMap::new() },
            is_awaiting_resolver: owner_status.is_none() || references_status.is_none(),
            is_complete: owner_status == Some(true) && references_status == Some(true),
        }
    }
}

/// A complete ARM body, secrets included.
pub struct DesiredBody {
    /// The JSON of a PUT that creates the resource.
    pub value: Value,
    /// Removes the body's secrets from messages.
    pub redactor: Redactor,
}

/// The data of one Secret, by key.
pub type SecretData = BTreeMap<String, Vec<u8>>;
/// The Secrets that were found, by name.
pub type Secrets = BTreeMap<String, SecretData>;

/// Returns the names of the Secrets from which `spec` takes values.
pub fn list_secret_names<'a>(version: &Version, spec: &'a Value) -> BTreeSet<&'a str> {
    let inputs = version.list_inputs(spec).into_iter();
    let secrets =
        inputs.filter(|input| matches!(input.kind, InputKind::Secret | InputKind::SecretMap));
    secrets.filter_map(|input| input.value["name"].as_str()).collect()
}

/// Builds the body of the resource `name` from `spec`, the resolver's `values` and `secrets`.
///
/// `secrets` is `None` for an observer, which sends nothing and so reads no Secret.
pub fn build_desired_body(
    version: &Version,
    spec: &Value,
    name: &str,
    values: &BTreeMap<String, Value>,
    secrets: Option<&Secrets>,
) -> Result<DesiredBody, Problem> {
    let inputs = BodyInputs { values, secrets, used_secret_values: RefCell::default() };
    let value = build_arm_body(version, spec, name, &inputs)?;
    let redactor = Redactor::new(inputs.used_secret_values.take().iter().map(String::as_str));
    Ok(DesiredBody { value, redactor })
}

/// The resolver's values and the Secrets, as the source of a body's inputs.
struct BodyInputs<'a> {
    values: &'a BTreeMap<String, Value>,
    secrets: Option<&'a Secrets>,
    /// Every secret value that was put in the body, for the redactor.
    used_secret_values: RefCell<Vec<String>>,
}

impl BodyInputs<'_> {
    /// Returns `Ok(None)` for an observer.
    fn get_secret_data(&self, name: &str) -> Result<Option<&SecretData>, Problem> {
        let Some(secrets) = self.secrets else { return Ok(None) };
        secrets.get(name).map(Some).ok_or_else(|| {
            let message = format!("there is no Secret {name:?} in this namespace; create it");
            Problem::warning(Reason::SecretNotFound, message)
        })
    }

    /// Decodes the value of `key` in the Secret `name`, and records it for the redactor.
    fn decode_secret_value(&self, name: &str, key: &str, bytes: &[u8]) -> Result<String, Problem> {
        let text = str::from_utf8(bytes).map_err(|_| {
            let message = format!(
                "key {key:?} of Secret {name:?} is not UTF-8 text, which ARM needs; store its base64 form"
            );
            Problem::error(Reason::InvalidSpec, message)
        })?;
        self.used_secret_values.borrow_mut().push(text.to_owned());
        Ok(text.to_owned())
    }
}

impl InputSource for BodyInputs<'_> {
    fn get_resolved_value(&self, path: &str) -> Option<&Value> {
        self.values.get(path)
    }

    fn read_secret_key(&self, name: &str, key: &str) -> Result<String, Problem> {
        let Some(data) = self.get_secret_data(name)? else { return Ok(String::new()) };
        let bytes = data.get(key).ok_or_else(|| {
            let message = format!("Secret {name:?} has no key {key:?}; add it");
            Problem::warning(Reason::SecretNotFound, message)
        })?;
        self.decode_secret_value(name, key, bytes)
    }

    fn read_secret_map(&self, name: &str) -> Result<BTreeMap<String, String>, Problem> {
        self.get_secret_data(name)?
            .into_iter()
            .flatten()
            .map(|(key, bytes)| Ok((key.clone(), self.decode_secret_value(name, key, bytes)?)))
            .collect()
    }
}

/// Whether the object's references wait for each other. It then publishes its id before its resource
/// exists, which may resolve the references of the others in the cycle.
pub fn is_in_dependency_cycle(object: &Object) -> bool {
    let references = object.current_condition(ConditionType::ReferencesResolved);
    references.is_some_and(|condition| condition.reason == Reason::DependencyCycle)
}
