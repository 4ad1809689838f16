//! Converts a [`KindFile`] to a [`Kind`] and its field trees, which are never freed.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::file::{FieldEntry, KindFile, NodeEntry, TypeEntry};
use crate::kind::{Kind, KindSource, Version};
use crate::leak::leak;
use crate::rules::Rules;
use crate::tree::{Field, Limits, Node, Scalar, Type};

/// Tree traversals are recursive. Azure's deepest types nest about a dozen objects.
const MAX_DEPTH: usize = 32;
/// Manifests written for ASO's betas name versions dated before this year as `v1beta<date>`.
const FIRST_YEAR_WITHOUT_BETAS: &str = "2023";

/// Why a [`KindFile`] cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum InvalidKind {
    /// The input does not deserialize as a [`KindFile`].
    #[error("its JSON is not a valid kind file: {0}")]
    Json(#[from] serde_json::Error),
    /// `versions` is empty.
    #[error("it has no version")]
    NoVersion,
    /// A version or a field refers to a name that is not a key of `types`.
    #[error("type {0:?} is used and not defined")]
    UnknownType(String),
    /// The named type is recursive or nested too deeply.
    #[error("type {0:?} is recursive, or is nested more than {MAX_DEPTH} objects deep")]
    TooDeep(String),
    /// [`NodeEntry::Limited`] wraps a node that is neither a scalar nor a list.
    #[error("only a scalar or a list can have limits")]
    MisplacedLimits,
}

impl Kind {
    /// Loads a [`KindFile`] in the same way as a built-in kind. Its memory is never freed, so load
    /// each kind once.
    pub fn from_json(json: impl std::io::BufRead) -> Result<&'static Self, InvalidKind> {
        Self::from_file(serde_json::from_reader(json)?, None)
    }

    /// `inherited_rules` is set for an added kind, and `None` for a built-in kind.
    pub(crate) fn from_file(
        file: KindFile,
        inherited_rules: Option<&'static Rules>,
    ) -> Result<&'static Self, InvalidKind> {
        let source =
            if inherited_rules.is_some() { KindSource::Added } else { KindSource::BuiltIn };
        let mut loader =
            Loader { entries: &file.types, types: HashMap::new(), strings: HashSet::new() };
        let group = loader.intern_string(&file.group);
        let kind = loader.intern_string(&file.kind);
        let owner = leak(file.owner);
        let mut versions = Vec::new();
        for entry in file.versions {
            let azure_name = leak(entry.azure_name);
            let config_maps = leak(entry.config_maps);
            for name in &entry.names {
                versions.push(Version {
                    group,
                    kind,
                    name: loader.intern_string(name),
                    aliases: Vec::new(),
                    api_version: loader.intern_string(&entry.api_version),
                    arm_type: loader.intern_string(&file.arm_type),
                    verbs: entry.verbs,
                    scope: file.scope,
                    owner,
                    azure_name,
                    secrets: loader.intern_strings(&entry.secrets),
                    config_maps,
                    spec: loader.load_type(&entry.spec, 0)?,
                    status: loader.load_type(&entry.status, 0)?,
                    untyped_body: None,
                    rules_override: inherited_rules,
                });
            }
        }
        if source == KindSource::BuiltIn {
            add_aliases(&mut versions);
        }
        let versions: &[Version] = versions.leak();
        let newest_stable = versions.iter().rfind(|version| !version.is_preview());
        Ok(leak(Self {
            group,
            kind,
            plural: loader.intern_string(&file.plural),
            categories: loader.intern_strings(&file.categories),
            versions,
            storage_version: newest_stable.or(versions.last()).ok_or(InvalidKind::NoVersion)?,
            source,
        }))
    }
}

fn add_aliases(versions: &mut [Version]) {
    let mut used_names: HashSet<_> =
        versions.iter().map(|version| version.name.to_owned()).collect();
    let mut add_alias = |version: &mut Version, prefix: &str| {
        let alias = format!("{prefix}{}", version.api_version.replace('-', ""));
        if used_names.insert(alias.clone()) {
            version.aliases.push(alias.leak());
        }
    };
    for version in
        versions.iter_mut().filter(|version| version.api_version < FIRST_YEAR_WITHOUT_BETAS)
    {
        add_alias(version, "v1beta");
    }
    // Kubernetes ranks `v<number>` above every other name, so kubectl prefers this alias.
    if let Some(newest_stable) = versions.iter_mut().rfind(|version| !version.is_preview()) {
        add_alias(newest_stable, "v");
    }
}

/// Loads the types of one file, and allocates each distinct type and string once.
struct Loader<'a> {
    entries: &'a BTreeMap<String, TypeEntry>,
    types: HashMap<&'a str, &'static Type>,
    strings: HashSet<&'static str>,
}

impl Loader<'_> {
    fn intern_string(&mut self, text: &str) -> &'static str {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let text: &str = text.to_owned().leak();
            self.strings.insert(text);
            text
        })
    }

    fn intern_strings(&mut self, strings: &[impl AsRef<str>]) -> &'static [&'static str] {
        Box::leak(strings.iter().map(|text| self.intern_string(text.as_ref())).collect())
    }

    fn load_type(&mut self, name: &str, depth: usize) -> Result<&'static Type, InvalidKind> {
        if let Some(loaded) = self.types.get(name) {
            return Ok(loaded);
        }
        let (name, entry) = self
            .entries
            .get_key_value(name)
            .ok_or_else(|| InvalidKind::UnknownType(name.to_owned()))?;
        if depth > MAX_DEPTH {
            return Err(InvalidKind::TooDeep(name.clone()));
        }
        let fields =
            entry.fields.iter().map(|(name, field)| self.load_field(name, field, depth + 1));
        let fields = fields.collect::<Result<_, _>>()?;
        let loaded =
            Type::leak(fields, entry.discriminator.as_ref().map(|name| self.intern_string(name)));
        self.types.insert(name, loaded);
        Ok(loaded)
    }

    fn load_field(
        &mut self,
        name: &str,
        entry: &FieldEntry,
        depth: usize,
    ) -> Result<Field, InvalidKind> {
        Ok(Field {
            name: self.intern_string(name),
            node: self.load_node(&entry.node, depth)?,
            arm_path: match &entry.arm_path {
                Some(path) => self.intern_strings(path),
                None => self.intern_strings(&[name]),
            },
            required: entry.required,
            alternative: entry.alternative.as_ref().map(|name| self.intern_string(name)),
            when_absent: entry.when_absent,
        })
    }

    fn load_node(&mut self, entry: &NodeEntry, depth: usize) -> Result<Node, InvalidKind> {
        Ok(match entry {
            NodeEntry::String => Node::Scalar(Scalar::String, Limits::NONE),
            NodeEntry::Integer => Node::Scalar(Scalar::Integer, Limits::NONE),
            NodeEntry::Number => Node::Scalar(Scalar::Number, Limits::NONE),
            NodeEntry::Boolean => Node::Scalar(Scalar::Boolean, Limits::NONE),
            NodeEntry::Any => Node::Any,
            NodeEntry::List(item) => Node::List(leak(self.load_node(item, depth)?), Limits::NONE),
            NodeEntry::Map(value) => Node::Map(leak(self.load_node(value, depth)?)),
            NodeEntry::Object(name) => Node::Object(self.load_type(name, depth)?),
            NodeEntry::Variant { tag, body } => {
                Node::Variant { tag: self.intern_string(tag), body: self.load_type(body, depth)? }
            }
            NodeEntry::Limited(inner, limits) => {
                let limits = leak(Limits::clone(limits));
                match self.load_node(inner, depth)? {
                    Node::Scalar(scalar, _) => Node::Scalar(scalar, limits),
                    Node::List(item, _) => Node::List(item, limits),
                    _ => return Err(InvalidKind::MisplacedLimits),
                }
            }
            NodeEntry::Reference => Node::Reference { well_known: false },
            NodeEntry::WellKnownReference => Node::Reference { well_known: true },
            NodeEntry::FromConfig => Node::FromConfig,
            NodeEntry::Secret => Node::Secret,
            NodeEntry::SecretMap => Node::SecretMap,
            NodeEntry::UserAssignedIdentities => Node::UserAssignedIdentities,
            NodeEntry::AzureName => Node::AzureName,
            NodeEntry::Owner => Node::Owner,
            NodeEntry::OperatorSpec => Node::OperatorSpec,
        })
    }
}
