//! The PUT that each manifest stands for, with no cluster and no Azure.

use std::collections::{BTreeMap, HashMap, HashSet};

use armature_api::status::Resolved;
use armature_api::{ArmId, ConfigKind, Object, ObjectKey, Problem};
use armature_catalog::{AzureName, Version};
use armature_plan::manifest::{
    InputSource, ResourceIdInputs, build_arm_body, compute_resource_id, validate_manifest,
};
use serde_json::Value;

use crate::kinds::{get_catalog_version, is_azure_object, register_added_kinds};
use crate::manifest::Manifest;
use crate::placeholder;
use crate::snapshot::{ClusterSnapshot, ConfigSnapshot};

/// The PUT that would create a resource.
pub struct RenderedRequest {
    /// The resource's id, which may contain placeholders.
    pub id: ArmId,
    /// The ARM api-version.
    pub api_version: &'static str,
    /// The body, with a placeholder for each secret and each value that is not in the manifests.
    pub body: Value,
}

/// A manifest's request, or all the problems of the first check that it failed.
pub type RenderResult = Result<RenderedRequest, Vec<Problem>>;

/// Renders each manifest of an Azure kind, in the order given. References resolve among `manifests`.
pub fn render_manifests<'a>(
    manifests: &'a [Manifest],
    subscription_id: Option<&str>,
) -> Vec<(&'a Manifest, RenderResult)> {
    let subscription_id = subscription_id.unwrap_or(placeholder::SUBSCRIPTION);
    register_added_kinds(manifests);
    let azure_manifests =
        Vec::from_iter(manifests.iter().filter(|manifest| is_azure_object(&manifest.object)));
    let keys = azure_manifests.iter().map(|manifest| ObjectKey::from_object(&manifest.object));
    let mut renderer = ManifestRenderer {
        manifests: &azure_manifests,
        last_indices: keys.zip(0..).collect(),
        ids: BTreeMap::new(),
        snapshot: ClusterSnapshot::from_manifests(manifests, &azure_manifests, subscription_id),
        subscription_id,
    };
    (0..azure_manifests.len()).for_each(|index| renderer.compute_ids_with_owners(index));
    let ids = std::mem::take(&mut renderer.ids).into_values();
    (azure_manifests.iter().zip(ids))
        .map(|(manifest, id)| (*manifest, renderer.render_request(manifest, id)))
        .collect()
}

struct ManifestRenderer<'a> {
    manifests: &'a [&'a Manifest],
    /// The index of each object's last manifest, which is the one that `kubectl apply` leaves.
    last_indices: HashMap<ObjectKey, usize>,
    /// By index in `manifests`.
    ids: BTreeMap<usize, Result<ArmId, Problem>>,
    snapshot: ClusterSnapshot,
    subscription_id: &'a str,
}

enum IdStep {
    Done(Result<ArmId, Problem>),
    /// The id of the manifest with this index has to be computed first.
    AwaitOwner(usize),
}

impl ManifestRenderer<'_> {
    /// Uses a stack and not recursion, since a chain of owners can be as long as the input.
    fn compute_ids_with_owners(&mut self, start_index: usize) {
        let mut stack = vec![start_index];
        let mut visited = HashSet::from([start_index]);
        while let Some(&index) = stack.last().filter(|index| !self.ids.contains_key(index)) {
            let object = &self.manifests[index].object;
            let id = match self.try_compute_id(object) {
                IdStep::Done(id) => id,
                IdStep::AwaitOwner(owner_index) if visited.insert(owner_index) => {
                    stack.push(owner_index);
                    continue;
                }
                IdStep::AwaitOwner(_) => Err(Problem::invalid(
                    "spec.owner",
                    "the chain of owners leads back to this object; name another owner",
                )),
            };
            let key = ObjectKey::from_object(object);
            if self.last_indices.get(&key) == Some(&index) {
                self.snapshot.targets.assume_exists(key, id.as_ref().ok().cloned());
            }
            self.ids.insert(index, id);
            stack.pop();
        }
    }

    fn try_compute_id(&mut self, object: &Object) -> IdStep {
        let version = match get_catalog_version(object) {
            Ok(version) => version,
            Err(problem) => return IdStep::Done(Err(problem)),
        };
        // An id depends on these fields alone, so objects may refer to each other in any other.
        let name_from_config =
            version.spec.find_field("azureName").and_then(|field| field.alternative);
        let id_fields = ["owner"].into_iter().chain(name_from_config);
        let (resolved, problems) = self.resolve_inputs(&Object {
            api_version: object.api_version.clone(),
            kind: object.kind.clone(),
            metadata: object.metadata.clone(),
            spec: id_fields.map(|field| (field, object.spec[field].clone())).collect(),
            status: Value::Null,
        });
        let mut awaited_indices = resolved
            .waiting_for
            .iter()
            .filter_map(|path| self.last_indices.get(&ObjectKey::from_path(path)?));
        if let Some(owner_index) = awaited_indices.find(|index| !self.ids.contains_key(index)) {
            return IdStep::AwaitOwner(*owner_index);
        }
        IdStep::Done(match Problem::combine(problems) {
            Some(problem) => Err(problem),
            None => self.compute_id(version, object, &resolved),
        })
    }

    fn compute_id(
        &self,
        version: &Version,
        object: &Object,
        resolved: &Resolved,
    ) -> Result<ArmId, Problem> {
        let subscription_id = self.subscription_id;
        let owner_id = resolved.owner.as_ref().map(|owner| &owner.id);
        let typed_owner_id =
            owner_id.and_then(|id| placeholder::build_typed_owner_id(id, version, subscription_id));
        let owner = typed_owner_id.as_ref().or(owner_id);
        // Under a selector, a generated name is derived from the owner's id. If that is not known,
        // the name's placeholder is passed as the claimed name, which only an explicit one overrides.
        let is_name_unknown = matches!(version.azure_name, AzureName::Uuid { .. })
            && object.spec["owner"]["selector"].is_object()
            && owner.is_some_and(placeholder::has_placeholder);
        let claimed_id = is_name_unknown
            .then(|| ArmId::from_resource_group(subscription_id, placeholder::GENERATED_UUID).ok())
            .flatten();
        let inputs = ResourceIdInputs {
            owner,
            subscription_id,
            claimed_id: claimed_id.as_ref(),
            resolved_values: &resolved.values,
        };
        compute_resource_id(version, object, inputs, || placeholder::GENERATED_UUID.to_owned())
    }

    fn resolve_inputs(&mut self, object: &Object) -> (Resolved, Vec<Problem>) {
        let resolution = self.snapshot.resolve_references(object);
        let conditions = [resolution.owner, resolution.references].into_iter().flatten();
        let problems = conditions.filter_map(|condition| condition.to_problem()).collect();
        (resolution.block.unwrap_or_default(), problems)
    }

    fn render_request(&mut self, manifest: &Manifest, id: Result<ArmId, Problem>) -> RenderResult {
        let object = &manifest.object;
        let version = get_catalog_version(object).map_err(|problem| vec![problem])?;
        check_no_problems(
            manifest.validate_envelope().chain(validate_manifest(version, object)).collect(),
        )?;
        let id = id.map_err(|problem| vec![problem])?;
        let (resolved, problems) = self.resolve_inputs(object);
        check_no_problems(problems)?;
        let inputs = MaskedInputs {
            config: &self.snapshot.config,
            resolved: &resolved,
            namespace: &object.metadata.namespace,
        };
        let mut body = build_arm_body(version, &object.spec, id.name(), &inputs)
            .map_err(|problem| vec![problem])?;
        placeholder::replace_lookups(version, &object.spec, &id, &mut body);
        Ok(RenderedRequest { id, api_version: version.api_version, body })
    }
}

fn check_no_problems(problems: Vec<Problem>) -> Result<(), Vec<Problem>> {
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// The inputs of a body, with a placeholder for every value of a Secret.
struct MaskedInputs<'a> {
    config: &'a ConfigSnapshot,
    resolved: &'a Resolved,
    namespace: &'a str,
}

impl InputSource for MaskedInputs<'_> {
    fn get_resolved_value(&self, path: &str) -> Option<&Value> {
        self.resolved.values.get(path)
    }

    fn read_secret_key(&self, name: &str, key: &str) -> Result<String, Problem> {
        Ok(placeholder::format_config_value(ConfigKind::Secret, name, key))
    }

    fn read_secret_map(&self, name: &str) -> Result<BTreeMap<String, String>, Problem> {
        match self.config.get_secret(self.namespace, name).and_then(|secret| secret.data.as_ref()) {
            Some(data) => {
                data.keys().map(|key| Ok((key.clone(), self.read_secret_key(name, key)?))).collect()
            }
            None => Ok([(placeholder::EACH_KEY.to_owned(), format!("<Secret {name}>"))].into()),
        }
    }
}
