//! Regenerates `property_metadata/types.jsonl` from the Bicep types of a corpus and the secrets of the
//! built-in kinds.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use armature_catalog::bicep::{Resource, TypeSet, TypesFile};
use armature_catalog::property_metadata::{
    ANY_KEY, Member, ProviderMetadata, READ_ONLY, SECRET, TypeMetadata, WRITE_ONLY, is_envelope_key,
};
use armature_catalog::{Node, Type, find_kind, list_builtin_kinds};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use walkdir::WalkDir;

const TABLE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/property_metadata/types.jsonl");

fn main() -> Result<()> {
    let corpus = std::env::args_os().nth(1).context("usage: import_metadata CORPUS_DIRECTORY")?;
    Ok(fs::write(TABLE_PATH, import_metadata(Path::new(&corpus))?)?)
}

fn import_metadata(corpus: &Path) -> Result<String> {
    let mut files = Vec::new();
    for entry in WalkDir::new(corpus.join("bicep-types")).sort_by_file_name() {
        let path = entry?.into_path();
        if path.ends_with("types.json.gz") {
            let mut json = Vec::new();
            GzDecoder::new(fs::File::open(&path)?).read_to_end(&mut json)?;
            files.push(serde_json::from_slice(&json).with_context(|| path.display().to_string())?);
        }
    }
    ensure!(!files.is_empty(), "{} has no Bicep types", corpus.display());
    files.push(build_builtin_secret_types()?);

    let mut providers = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for resource in files.iter().flat_map(TypesFile::list_resources) {
        let name = resource.arm_type.to_lowercase();
        let (provider, _) = name.split_once('/').context("an ARM type has no provider")?;
        providers.entry(provider.to_owned()).or_default().entry(name).or_default().push(resource);
    }
    let format_line = |(name, types)| {
        Ok(format!("{}\n", serde_json::to_string(&(name, build_provider_metadata(types)))?))
    };
    providers.into_iter().map(format_line).collect()
}

/// ASO marks some secrets that Bicep does not. Returns them as Bicep types with no api-version.
fn build_builtin_secret_types() -> Result<TypesFile> {
    let mut definitions = vec![json!({"$type": "StringType", "sensitive": true})];
    let kinds = list_builtin_kinds().filter_map(|(group, kind)| find_kind(group, kind));
    for version in kinds.flat_map(|kind| kind.versions) {
        let mut paths = Vec::new();
        collect_secret_paths(version.spec, &[], &mut paths);
        for path in paths {
            let mut type_ref = json!({"$ref": "#/0"});
            for key in path.into_iter().rev() {
                let property = json!({"type": type_ref});
                type_ref = json!({"$ref": format!("#/{}", definitions.len())});
                definitions.push(match key {
                    ANY_KEY => {
                        json!({"$type": "ObjectType", "additionalProperties": property["type"]})
                    }
                    _ => json!({"$type": "ObjectType", "properties": {key: property}}),
                });
            }
            definitions.push(json!({
                "$type": "ResourceType", "name": format!("{}@", version.arm_type), "body": type_ref,
                "readableScopes": 0, "writableScopes": 0,
            }));
        }
    }
    Ok(serde_json::from_value(Value::from(definitions))?)
}

fn collect_secret_paths(
    body: &Type,
    parent_path: &[&'static str],
    paths: &mut Vec<Vec<&'static str>>,
) {
    // A secret with an alternative field may be written in plaintext.
    for field in body.fields.iter().filter(|field| field.alternative.is_none()) {
        let (mut node, mut path) = (&field.node, [parent_path, field.arm_path].concat());
        while let Node::List(inner, _) | Node::Map(inner) = node {
            path.extend(matches!(node, Node::Map(_)).then_some(ANY_KEY));
            node = inner;
        }
        match node {
            Node::Secret | Node::SecretMap => paths.push(path),
            Node::Object(body) | Node::Variant { body, .. } => {
                collect_secret_paths(body, &path, paths)
            }
            _ => {}
        }
    }
}

/// Merges the api-versions of each type: a property is secret if it is secret in any version, and
/// read-only if it is read-only in all.
fn build_provider_metadata(resources_by_type: BTreeMap<String, Vec<Resource>>) -> ProviderMetadata {
    let mut graph = ObjectGraph::default();
    graph.get_or_add_object(TypeSet::default());
    let mut types = BTreeMap::new();
    for (key, mut resources) in resources_by_type {
        resources.sort_by_key(|resource| std::cmp::Reverse(resource.api_version));
        let mut body = TypeSet::default();
        resources.iter().for_each(|resource| body.extend(&resource.body));
        let api_versions = resources.iter().rev().map(|resource| resource.api_version);
        let mut api_versions: Vec<Box<str>> =
            api_versions.filter(|version| !version.is_empty()).map(Box::from).collect();
        api_versions.dedup();
        let scopes =
            resources.iter().map(|resource| resource.readable_scopes | resource.writable_scopes);
        let metadata = TypeMetadata {
            name: resources.first().map_or(key.as_str(), |newest| newest.arm_type).into(),
            api_versions,
            scopes: scopes.fold(0, |all_scopes, scopes| all_scopes | scopes),
            fixed_name: body.find_fixed_name().map(Box::from),
            body_index: graph.add_object(body, true),
        };
        types.insert(key, metadata);
    }
    let (objects, new_indices) = deduplicate_objects(&prune_members(graph.expand_objects()));
    for metadata in types.values_mut() {
        metadata.body_index = new_indices[metadata.body_index as usize];
    }
    ProviderMetadata { types, objects }
}

/// The object types of one provider, which refer to each other by index.
#[derive(Default)]
struct ObjectGraph<'a> {
    /// Each object type, and whether it is a resource's body.
    objects: Vec<(TypeSet<'a>, bool)>,
    indices_by_identity: HashMap<Vec<usize>, u32>,
}

impl<'a> ObjectGraph<'a> {
    fn add_object(&mut self, types: TypeSet<'a>, is_body: bool) -> u32 {
        self.objects.push((types, is_body));
        self.objects.len() as u32 - 1
    }

    fn get_or_add_object(&mut self, types: TypeSet<'a>) -> u32 {
        let identity = types.to_identity_key();
        let index = self.indices_by_identity.get(&identity).copied();
        let index = index.unwrap_or_else(|| self.add_object(types, false));
        *self.indices_by_identity.entry(identity).or_insert(index)
    }

    fn build_member(&mut self, key: &str, mut types: TypeSet<'a>, flags: u8) -> Member {
        // A list has the metadata of its elements, at any depth of nesting.
        let mut previous_identity = Vec::new();
        while previous_identity != types.to_identity_key() {
            previous_identity = types.to_identity_key();
            types.extend(&types.get_item_types());
        }
        if types.is_sensitive() {
            Member { key: key.into(), flags: flags | SECRET, object_index: 0 }
        } else {
            Member { key: key.into(), flags, object_index: self.get_or_add_object(types) }
        }
    }

    /// Returns the members of every reachable object. The last member of each is [`ANY_KEY`].
    fn expand_objects(mut self) -> Vec<Vec<Member>> {
        let mut expanded = Vec::new();
        while let Some((types, is_body)) = self.objects.get(expanded.len()).cloned() {
            let mut members = Vec::new();
            for property in types.list_properties().into_values() {
                if !(is_body && is_envelope_key(property.name)) {
                    let flags = (u8::from(property.read_only) * READ_ONLY)
                        | (u8::from(property.write_only) * WRITE_ONLY);
                    members.push(self.build_member(property.name, property.types, flags));
                }
            }
            members.push(self.build_member(ANY_KEY, types.get_additional_property_types(), 0));
            expanded.push(members);
        }
        expanded
    }
}

/// Returns, for each object, whether a member at any depth below it has a flag in `flag_mask`.
fn compute_flag_reachability(objects: &[Vec<Member>], flag_mask: u8) -> Vec<bool> {
    let mut reaches_flag = vec![false; objects.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (index, members) in objects.iter().enumerate().rev() {
            let is_flagged = |member: &Member| {
                member.flags & flag_mask != 0 || reaches_flag[member.object_index as usize]
            };
            if !reaches_flag[index] && members.iter().any(is_flagged) {
                reaches_flag[index] = true;
                has_changed = true;
            }
        }
    }
    reaches_flag
}

/// Keeps the members that have a flag or a descendant with one. Below a read-only member, only
/// [`SECRET`] counts.
fn prune_members(mut objects: Vec<Vec<Member>>) -> Vec<Vec<Member>> {
    let reaches_secret = compute_flag_reachability(&objects, SECRET);
    let reaches_any_flag = compute_flag_reachability(&objects, u8::MAX);
    let has_metadata = |member: &Member| member.flags != 0 || member.object_index != 0;
    for members in &mut objects {
        for member in members.iter_mut() {
            let is_relevant =
                if member.flags & READ_ONLY == 0 { &reaches_any_flag } else { &reaches_secret };
            if !is_relevant[member.object_index as usize] {
                member.object_index = 0;
            }
        }
        // If `ANY_KEY` has metadata, a removed member would fall back to it.
        if !members.last().is_some_and(has_metadata) {
            members.retain(has_metadata);
        }
    }
    objects
}

/// Merges equivalent objects by partition refinement. Returns the distinct objects, and the new index
/// of each element of `objects`.
fn deduplicate_objects(objects: &[Vec<Member>]) -> (Vec<Vec<Member>>, Vec<u32>) {
    let mut indices = vec![0; objects.len()];
    loop {
        let mut distinct_objects = Vec::new();
        let mut indices_by_members = HashMap::new();
        let assign_index = |members: &Vec<Member>| {
            let remap_member = |member: &Member| Member {
                object_index: indices[member.object_index as usize],
                ..member.clone()
            };
            let members = Vec::from_iter(members.iter().map(remap_member));
            *indices_by_members.entry(members).or_insert_with_key(|members| {
                distinct_objects.push(members.clone());
                distinct_objects.len() as u32 - 1
            })
        };
        let refined_indices: Vec<_> = objects.iter().map(assign_index).collect();
        if refined_indices == indices {
            return (distinct_objects, indices);
        }
        indices = refined_indices;
    }
}

#[cfg(test)]
mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs the corpus"]
    fn metadata_table_matches_the_importer_output() {
        let corpus = std::env::var_os("ARMATURE_CORPUS").unwrap();
        assert!(
            import_metadata(Path::new(&corpus)).unwrap() == fs::read_to_string(TABLE_PATH).unwrap()
        );
    }
}
