//! Builds manifests that match resources in Azure.

use std::collections::{HashMap, HashSet};

use armature_api::text::format_truncated_list;
use armature_api::{ArmId, FieldPath, ManifestVersions, Metadata, Object, Problem, Segment, names};
use armature_catalog::{AzureName, InputKind, Owner, Version, any_type, untyped_body};
use armature_plan::manifest::{ImportedSpec, import_spec, validate_manifest};
use serde_json::{Value, json};

use armature_dry_run::{get_catalog_version, graph};

use super::discover::DiscoveredResource;

/// It leaves room for a suffix within the 63 characters of a label, where ASO's tools put the name.
const MAX_NAME_LENGTH: usize = 56;

pub struct Options {
    pub is_observe_only: bool,
    pub references_all_secrets: bool,
}

/// Returns the manifests, in the order of `resources`, and notes for the user.
pub fn build_manifests(
    resources: &[DiscoveredResource],
    options: &Options,
) -> (Vec<Object>, Vec<String>) {
    let positions: HashMap<_, _> = resources.iter().map(|resource| &resource.id).zip(0..).collect();
    let mut manifests = ManifestSet { positions, ..ManifestSet::default() };
    for resource in resources {
        manifests.add_resource(resource, options);
    }
    for index in 0..resources.len() {
        manifests.replace_ids_with_references(index);
    }
    (manifests.objects, manifests.notes)
}

#[derive(Default)]
struct ManifestSet<'a> {
    positions: HashMap<&'a ArmId, usize>,
    objects: Vec<Object>,
    /// For each object, the indices of those that it depends on.
    dependencies: Vec<Vec<usize>>,
    used_names: HashSet<String>,
    notes: Vec<String>,
}

/// An object that its kind does not accept, and why.
struct InvalidObject {
    object: Object,
    problem: Problem,
}

impl ManifestSet<'_> {
    fn add_resource(&mut self, resource: &DiscoveredResource, options: &Options) {
        let parent = resource.id.parent().and_then(|id| self.positions.get(&id).copied());
        let name = self.choose_object_name(resource, parent);
        let build = |version| self.build_object(resource, version, parent, &name, options);
        let (object, notes) = match build(resource.version) {
            Ok(built) => built,
            // Azure may return less than the kind requires, and an untyped body requires nothing.
            Err(invalid) if resource.version.is_some() => {
                let problem = invalid.problem;
                let (object, mut notes) = build(None)
                    .unwrap_or_else(|invalid| (invalid.object, vec![invalid.problem.message]));
                notes.push(format!(
                    "it is an {}, because its own kind refuses what Azure shows: {problem}",
                    any_type::KIND
                ));
                (object, notes)
            }
            Err(invalid) => (invalid.object, vec![invalid.problem.message]),
        };
        self.notes.extend(notes.iter().map(|note| format!("{} {name}: {note}", object.kind)));
        self.dependencies.push(Vec::from_iter(parent));
        self.objects.push(object);
    }

    /// Returns a valid and unique object name. Its Secret is named after it.
    fn choose_object_name(
        &mut self,
        resource: &DiscoveredResource,
        parent: Option<usize>,
    ) -> String {
        let parent = parent
            .filter(|_| resource.id.top_level() != resource.id)
            .and_then(|index| self.objects.get(index));
        let own_name = match resource.version {
            Some(Version { azure_name: AzureName::Fixed(_), arm_type, .. }) => {
                arm_type.rsplit('/').next().unwrap_or_default()
            }
            _ => resource.id.name(),
        };
        let full_name = format!("{}-{own_name}", parent.map_or("", |parent| &parent.metadata.name))
            .to_lowercase();
        let words = full_name
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut base = Vec::from_iter(words).join("-");
        base.truncate(MAX_NAME_LENGTH);
        let base =
            Some(base.trim_end_matches('-')).filter(|base| !base.is_empty()).unwrap_or("resource");
        // A suffix derived from the id stays the same when other resources are added or removed.
        let suffix = armature_api::compute_digest(&resource.id.to_normalized_string());
        let is_unused = self.used_names.insert(base.to_owned());
        if is_unused { base.to_owned() } else { format!("{base}-{}", &suffix.as_str()[..6]) }
    }

    fn build_object(
        &self,
        resource: &DiscoveredResource,
        version: Option<&'static Version>,
        parent: Option<usize>,
        name: &str,
        options: &Options,
    ) -> Result<(Object, Vec<String>), Box<InvalidObject>> {
        let (api_version, kind, mut spec) = match version {
            Some(version) => {
                (format!("{}/{}", version.group, version.name), version.kind, json!({}))
            }
            None => {
                let spec = json!({"type": resource.id.resource_type(), "apiVersion": resource.api_version});
                (format!("{}/v1", names::GROUP), any_type::KIND, spec)
            }
        };
        match (self.build_owner(resource, version, parent), version) {
            (Some(owner), _) => spec["owner"] = owner,
            (None, None) if resource.id.parent().is_none() => spec["scope"] = "Tenant".into(),
            (None, _) => {}
        }
        let has_implied_name = version.is_some_and(|version| match version.azure_name {
            AzureName::Fixed(_) => true,
            AzureName::UserDefined(_) => name == resource.id.name(),
            AzureName::Uuid { .. } => false,
        });
        if !has_implied_name {
            spec["azureName"] = resource.id.name().into();
        }
        if options.is_observe_only {
            spec["managementPolicies"] = json!(["Observe"]);
        }
        let metadata = Metadata { name: name.to_owned(), ..Metadata::default() };
        let mut object =
            Object { api_version, kind: kind.to_owned(), metadata, spec, status: Value::Null };
        object.metadata.manifest_versions = ManifestVersions::from_file_version(object.version());
        let version = match get_catalog_version(&object) {
            Ok(version) => version,
            Err(problem) => return Err(Box::new(InvalidObject { object, problem })),
        };
        let notes = merge_imported_spec(
            &mut object,
            import_spec(version, &resource.body, options.references_all_secrets),
        );
        match Problem::combine(validate_manifest(version, &object)) {
            Some(problem) => Err(Box::new(InvalidObject { object, problem })),
            None => Ok((object, notes)),
        }
    }

    fn build_owner(
        &self,
        resource: &DiscoveredResource,
        version: Option<&Version>,
        parent: Option<usize>,
    ) -> Option<Value> {
        let id = resource.id.parent()?;
        let parent = parent.and_then(|index| self.objects.get(index));
        match (version.map(|version| version.owner), parent) {
            (Some(Owner::None), _) => None,
            (None, _) if id.parent().is_none() && id.subscription_id().is_some() => None,
            (Some(Owner::Kind { kind, .. }), Some(parent)) if parent.kind == *kind => {
                Some(json!({"name": parent.metadata.name}))
            }
            (None | Some(Owner::Any), Some(parent)) => Some(build_reference(parent)),
            _ => Some(json!({"armId": id})),
        }
    }

    /// Turns each id of an imported resource into a reference, unless that would close a cycle.
    fn replace_ids_with_references(&mut self, index: usize) {
        let Ok(version) = get_catalog_version(&self.objects[index]) else { return };
        let spec = &self.objects[index].spec;
        let references = version
            .list_inputs(spec)
            .into_iter()
            .filter(|input| input.kind == InputKind::Reference);
        let mut ids =
            Vec::from_iter(references.filter_map(|input| {
                Some((input.path, input.value["armId"].as_str()?.parse().ok()?))
            }));
        if version.untyped_body.is_some() {
            collect_arm_ids(FieldPath::default().with_key("body"), &spec["body"], &mut ids);
        }
        for (path, id) in ids {
            let Some(&target) = self.positions.get(&id) else { continue };
            if graph::find_reachable(&self.dependencies, [target]).contains(&index) {
                continue;
            }
            self.dependencies[index].push(target);
            let reference = build_reference(&self.objects[target]);
            if let Some(target_value) = path.find_value_mut(&mut self.objects[index].spec) {
                *target_value = if target_value.is_string() {
                    json!({"$reference": reference})
                } else {
                    reference
                };
            }
        }
    }
}

fn build_reference(object: &Object) -> Value {
    json!({"group": object.group(), "kind": object.kind, "name": object.metadata.name})
}

fn collect_arm_ids(path: FieldPath, value: &Value, ids: &mut Vec<(FieldPath, ArmId)>) {
    match value {
        Value::String(text) if path.0.get(1) != Some(&Segment::Key("tags".into())) => {
            ids.extend(text.parse().ok().map(|id| (path, id)));
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| collect_arm_ids(path.with_index(index), item, ids)),
        Value::Object(members) => {
            members.iter().for_each(|(key, item)| collect_arm_ids(path.with_key(key), item, ids))
        }
        _ => {}
    }
}

/// Puts what was read in the spec, and names a Secret for each write-only value.
///
/// Those values are also ignored: taking the resource over must not reset its password.
fn merge_imported_spec(object: &mut Object, imported: ImportedSpec) -> Vec<String> {
    let (mut notes, mut ignored) = (Vec::new(), Vec::new());
    object.spec.as_object_mut().into_iter().for_each(|spec| spec.extend(imported.spec.clone()));
    for secret in imported.secrets {
        let mut field = secret.path.clone();
        field
            .0
            .pop_if(|last| matches!(last, Segment::Key(key) if untyped_body::is_marker_key(key)));
        let text = field.to_string();
        let words = text
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let (name, key) = (&object.metadata.name, Vec::from_iter(words).join("."));
        let (reference, location) = if secret.is_map {
            let name = format!("{name}-{}", key.to_lowercase().replace('.', "-"));
            (json!({"name": name}), format!("Secret {name}"))
        } else {
            (
                json!({"name": format!("{name}-secrets"), "key": key}),
                format!("key {key} of Secret {name}-secrets"),
            )
        };
        secret
            .path
            .find_value_mut(&mut object.spec)
            .into_iter()
            .for_each(|target_value| *target_value = reference.clone());
        notes.push(format!(
            "Azure does not show spec.{field}; to manage the resource, put its value in {location}"
        ));
        ignored.push(text);
    }
    ignored.extend(imported.unowned_lists.iter().map(ToString::to_string));
    if !imported.redacted_paths.is_empty() {
        let paths =
            Vec::from_iter(imported.redacted_paths.iter().map(|path| format!("spec.{path}")));
        notes.push(format!(
            "left out, because the values look like secrets: {}",
            format_truncated_list(&paths)
        ));
    }
    if !ignored.is_empty() {
        object.spec["operatorSpec"] = json!({"ignoreChanges": ignored});
    }
    notes
}
