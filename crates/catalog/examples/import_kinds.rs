//! Regenerates `kinds/` from the description of ASO's kinds in a corpus:
//!
//! ```text
//! cargo run -p armature-catalog --example import_kinds -- CORPUS
//! ```

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use armature_catalog::file::{FieldEntry, KindFile, NodeEntry, TypeEntry, VersionEntry};
use armature_catalog::{AzureName, Limits, Owner, Scope, Verbs, WhenAbsent};
use serde::Deserialize;
use walkdir::WalkDir;

const KINDS_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kinds");

/// One version of one kind, as the corpus describes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceVersion {
    group: String,
    version: String,
    kind: String,
    plural: String,
    categories: Vec<String>,
    arm: SourceArm,
    owner: Option<SourceOwner>,
    azure_name: SourceName,
    secrets: Vec<String>,
    config_maps: BTreeMap<String, Option<Vec<String>>>,
    spec: String,
    status: String,
    types: HashMap<String, SourceType>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceArm {
    #[serde(rename = "type")]
    arm_type: String,
    api_version: String,
    scope: Scope,
    operations: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
struct SourceOwner {
    group: Option<String>,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct SourceName {
    value: Option<String>,
    default: Option<String>,
    #[serde(flatten)]
    limits: Limits,
}

#[derive(Deserialize)]
struct SourceType {
    discriminator: Option<String>,
    fields: BTreeMap<String, SourceNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceNode {
    #[serde(rename = "type")]
    json_type: String,
    role: Option<String>,
    items: Option<Box<SourceNode>>,
    values: Option<Box<SourceNode>>,
    #[serde(rename = "ref")]
    type_name: Option<String>,
    discriminator_value: Option<String>,
    #[serde(default)]
    well_known: bool,
    #[serde(default)]
    required: bool,
    #[serde(default)]
    arm: Vec<String>,
    #[serde(rename = "twin")]
    alternative: Option<String>,
    when_absent: Option<WhenAbsent>,
    #[serde(flatten)]
    limits: Limits,
}

fn main() -> Result<()> {
    let corpus = std::env::args_os().nth(1).context("usage: import_kinds CORPUS_DIRECTORY")?;
    let files = import_kinds(Path::new(&corpus))?;
    for stale_file in list_json_files(Path::new(KINDS_DIRECTORY))?
        .iter()
        .filter(|path| !files.contains_key(*path))
    {
        fs::remove_file(stale_file)?;
    }
    for (path, text) in &files {
        fs::create_dir_all(
            path.parent().context("the path of a kind file has no parent directory")?,
        )?;
        fs::write(path, text)?;
    }
    println!("wrote {} kinds", files.len());
    Ok(())
}

fn list_json_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(directory).into_iter().collect::<Result<Vec<_>, _>>()?;
    let paths = entries.into_iter().map(walkdir::DirEntry::into_path);
    Ok(paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect())
}

/// Returns the path and text of each kind's file.
fn import_kinds(corpus: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let mut kinds = BTreeMap::<_, Vec<SourceVersion>>::new();
    for path in list_json_files(&corpus.join("aso-kinds"))? {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(&path)?)?;
        // The database users and Entra's groups are not ARM resources.
        if !json["arm"].is_null() {
            let source =
                SourceVersion::deserialize(json).with_context(|| path.display().to_string())?;
            let file = Path::new(KINDS_DIRECTORY)
                .join(&source.group)
                .join(format!("{}.json", source.kind));
            kinds.entry(file).or_default().push(source);
        }
    }
    ensure!(!kinds.is_empty(), "{} describes no kind", corpus.display());
    let convert = |(path, sources): (PathBuf, _)| {
        let text = convert_kind(sources).with_context(|| path.display().to_string())?.to_text()?;
        Ok((path, text))
    };
    kinds.into_iter().map(convert).collect()
}

fn convert_kind(mut sources: Vec<SourceVersion>) -> Result<KindFile> {
    // Of two versions with the same api-version, `v1api<date>` is the older name.
    sources.sort_by_key(|source| {
        (source.arm.api_version.clone(), !source.version.starts_with("v1api"))
    });
    let newest = sources.last().context("the kind has no version")?;
    let mut types = BTreeMap::new();
    let mut versions: Vec<VersionEntry> = Vec::new();
    for source in &sources {
        ensure!(
            source.arm.arm_type == newest.arm.arm_type
                && source.arm.scope == newest.arm.scope
                && source.owner == newest.owner,
            "{} has another type, scope or owner than {}",
            source.version,
            newest.version
        );
        let mut entry = Converter { source, types: &mut types }.convert_version()?;
        match versions.last_mut() {
            Some(previous)
                if *previous == VersionEntry { names: previous.names.clone(), ..entry.clone() } =>
            {
                previous.names.append(&mut entry.names);
            }
            _ => versions.push(entry),
        }
    }
    Ok(KindFile {
        group: newest.group.clone(),
        kind: newest.kind.clone(),
        plural: newest.plural.clone(),
        categories: newest.categories.clone(),
        arm_type: newest.arm.arm_type.clone(),
        scope: newest.arm.scope,
        owner: match &newest.owner {
            None => Owner::None,
            Some(SourceOwner { group: Some(group), kind: Some(kind) }) => {
                Owner::Kind { group: group.clone(), kind: kind.clone() }
            }
            Some(_) => Owner::Any,
        },
        versions,
        types,
    })
}

/// Adds one version's types to those of the kind's earlier versions.
struct Converter<'a> {
    source: &'a SourceVersion,
    types: &'a mut BTreeMap<String, TypeEntry>,
}

impl<'a> Converter<'a> {
    fn convert_version(&mut self) -> Result<VersionEntry> {
        let source = self.source;
        let supports_verb = |verb| source.arm.operations.iter().any(|operation| operation == verb);
        Ok(VersionEntry {
            names: vec![source.version.clone()],
            api_version: source.arm.api_version.clone(),
            verbs: Verbs {
                get: supports_verb("GET"),
                head: supports_verb("HEAD"),
                delete: supports_verb("DELETE"),
            },
            azure_name: self.convert_azure_name()?,
            secrets: source.secrets.clone(),
            config_maps: source.config_maps.clone(),
            spec: self.convert_type(&source.spec)?,
            status: self.convert_type(&source.status)?,
        })
    }

    fn convert_azure_name(&self) -> Result<AzureName> {
        let name = &self.source.azure_name;
        Ok(match (&name.value, name.default.as_deref()) {
            (Some(value), _) => AzureName::Fixed(value.clone()),
            (None, Some("metadataName")) => AzureName::UserDefined(name.limits.clone()),
            (None, Some("generated")) => {
                let field = self.get_source_type(&self.source.spec)?.fields.get("operatorSpec");
                let operator_spec = field.and_then(|field| field.type_name.as_ref());
                let operator_spec =
                    self.get_source_type(operator_spec.context("there is no operatorSpec")?)?;
                AzureName::Uuid {
                    naming_convention: operator_spec.fields.contains_key("namingConvention"),
                }
            }
            (None, other) => bail!("unknown default name {other:?}"),
        })
    }

    fn get_source_type(&self, name: &str) -> Result<&'a SourceType> {
        self.source.types.get(name).with_context(|| format!("type {name} is not defined"))
    }

    /// Stores the type unless an earlier version has it, and returns its key. A type that has
    /// changed is named after the api-version that changed it.
    fn convert_type(&mut self, name: &str) -> Result<String> {
        let source = self.get_source_type(name)?;
        let mut fields = BTreeMap::new();
        for (name, field) in &source.fields {
            if field.role.as_deref() != Some("conditions") {
                fields.insert(name.clone(), self.convert_field(name, field)?);
            }
        }
        let entry = TypeEntry { discriminator: source.discriminator.clone(), fields };
        let is_same = |(key, stored): &(&String, &TypeEntry)| {
            key.split('@').next() == Some(name) && **stored == entry
        };
        if let Some((key, _)) = self.types.iter().find(is_same) {
            return Ok(key.clone());
        }
        let keys = [
            name.to_owned(),
            format!("{name}@{}", self.source.arm.api_version),
            format!("{name}@{}", self.source.version),
        ];
        let key = keys.into_iter().find(|key| !self.types.contains_key(key));
        let key = key.with_context(|| format!("type {name} is defined twice"))?;
        self.types.insert(key.clone(), entry);
        Ok(key)
    }

    fn convert_field(&mut self, name: &str, field: &SourceNode) -> Result<FieldEntry> {
        Ok(FieldEntry {
            node: self.convert_node(field).with_context(|| format!("field {name}"))?,
            arm_path: (field.arm != [name]).then(|| field.arm.clone()),
            required: field.required,
            alternative: field.alternative.clone(),
            when_absent: field.when_absent,
        })
    }

    fn convert_node(&mut self, node: &SourceNode) -> Result<NodeEntry> {
        let type_name = || node.type_name.as_deref().context("an object has no type");
        Ok(match node.role.as_deref() {
            None if node.limits.is_empty() => self.convert_plain_node(node)?,
            None => NodeEntry::Limited(
                self.convert_plain_node(node)?.into(),
                node.limits.clone().into(),
            ),
            Some("json") => NodeEntry::Any,
            Some("variant") => NodeEntry::Variant {
                tag: node.discriminator_value.clone().context("a variant has no value")?,
                body: self.convert_type(type_name()?)?,
            },
            Some("reference") if node.well_known => NodeEntry::WellKnownReference,
            Some("reference") => NodeEntry::Reference,
            Some("fromConfig") => NodeEntry::FromConfig,
            Some("secret") => NodeEntry::Secret,
            Some("secretMap") => NodeEntry::SecretMap,
            Some("userAssignedIdentities") => NodeEntry::UserAssignedIdentities,
            Some("azureName") => NodeEntry::AzureName,
            Some("owner") => NodeEntry::Owner,
            Some("operatorSpec") => NodeEntry::OperatorSpec,
            Some(other) => bail!("unknown role {other}"),
        })
    }

    fn convert_plain_node(&mut self, node: &SourceNode) -> Result<NodeEntry> {
        Ok(match (node.json_type.as_str(), &node.items, &node.values, &node.type_name) {
            ("string", ..) => NodeEntry::String,
            ("integer", ..) => NodeEntry::Integer,
            ("number", ..) => NodeEntry::Number,
            ("boolean", ..) => NodeEntry::Boolean,
            ("array", Some(item), ..) => NodeEntry::List(self.convert_node(item)?.into()),
            ("object", _, Some(value), _) => NodeEntry::Map(self.convert_node(value)?.into()),
            ("object", _, _, Some(name)) => NodeEntry::Object(self.convert_type(name)?),
            (other, ..) => bail!("unknown or incomplete type {other}"),
        })
    }
}

#[cfg(test)]
mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs the corpus"]
    fn kind_files_match_the_importer_output() {
        let corpus = PathBuf::from(std::env::var_os("ARMATURE_CORPUS").unwrap());
        let imported = import_kinds(&corpus).unwrap();
        let mut stored = list_json_files(Path::new(KINDS_DIRECTORY)).unwrap();
        stored.sort();
        assert_eq!(stored, imported.keys().cloned().collect::<Vec<_>>());
        for (path, text) in imported {
            assert!(fs::read_to_string(&path).unwrap() == text, "{} differs", path.display());
        }
    }
}
