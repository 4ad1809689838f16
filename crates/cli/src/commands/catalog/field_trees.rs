//! The field trees of an added kind.
//!
//! They keep ARM's names and nesting, except that the fields of `properties` move up one level, as
//! in ASO. Bicep does not say which strings are ids, so a field that may hold one gets an
//! alternative field that takes a reference. A wrong guess costs nothing, since the plain field
//! remains.

use std::collections::{BTreeMap, HashMap};

use armature_catalog::Limits;
use armature_catalog::bicep::{Property, TypeKind, TypeSet};
use armature_catalog::file::{FieldEntry, NodeEntry, TypeEntry};
use armature_catalog::property_metadata::{is_envelope_key, is_secret_like_key};

use super::naming::capitalize;

/// How many objects, lists and maps may lie inside each other. What is deeper is not typed.
const MAX_HEIGHT: usize = 24;

const OWN_SPEC_FIELDS: [&str; 4] = ["azureName", "managementPolicies", "operatorSpec", "owner"];
const OWN_STATUS_FIELDS: [&str; 3] = ["armature", "conditions", "observedGeneration"];

/// These ids are GUIDs, which other objects export to ConfigMaps.
const GUID_ENDINGS: [&str; 6] =
    ["clientid", "principalid", "objectid", "tenantid", "applicationid", "subscriptionid"];

type Fields = BTreeMap<String, FieldEntry>;

#[derive(Clone, Copy)]
pub enum TreeUse {
    Spec { has_owner: bool, has_name: bool },
    Status,
}

#[derive(Default)]
pub struct FieldTrees {
    pub types: BTreeMap<String, TypeEntry>,
    is_spec: bool,
    /// The node built for each set of types, and its height.
    built: HashMap<Vec<usize>, (Option<NodeEntry>, usize)>,
    /// The sets of types that are being built, each with the greatest height below it so far.
    in_progress: Vec<(Vec<usize>, usize)>,
}

impl FieldTrees {
    /// Adds the tree of a resource's body, and returns its name.
    pub fn add_root(&mut self, body: &TypeSet, tree_use: TreeUse) -> String {
        self.is_spec = matches!(tree_use, TreeUse::Spec { .. });
        self.built.clear();
        let reserved = if self.is_spec { &OWN_SPEC_FIELDS[..] } else { &OWN_STATUS_FIELDS };
        let mut outer = body.list_properties();
        outer.retain(|key, _| key != "apiversion" && !(self.is_spec && is_envelope_key(key)));
        let inner = outer
            .get("properties")
            .map(|property| property.types.list_properties())
            .unwrap_or_default();
        let wrapper = (!inner.is_empty()).then(|| outer.remove("properties")).flatten();

        let mut fields = Fields::new();
        let mut add = |mut new_fields: Fields, wrappers: &[&str], prefix: &str| {
            let is_taken = |name: &&String| {
                reserved.contains(&name.as_str()) || fields.contains_key(name.as_str())
            };
            let taken: Vec<_> = new_fields.keys().filter(is_taken).cloned().collect();
            let renamed = |name: String| {
                if taken.contains(&name) { format!("{prefix}{}", capitalize(&name)) } else { name }
            };
            while let Some((name, mut field)) = new_fields.pop_first() {
                let key = field.arm_path.unwrap_or_else(|| vec![name.clone()]);
                field.arm_path =
                    Some(wrappers.iter().map(|key| (*key).to_owned()).chain(key).collect());
                field.alternative = field.alternative.map(renamed);
                fields.insert(renamed(name), field);
            }
        };
        add(self.build_fields(outer), &[], "arm");
        if let Some(wrapper) = wrapper.filter(|wrapper| self.is_included(wrapper)) {
            let mut inner = self.build_fields(inner);
            inner.values_mut().for_each(|field| field.required &= wrapper.required);
            add(inner, &[wrapper.name], "properties");
        }
        if let TreeUse::Spec { has_owner, has_name } = tree_use {
            let own_fields = [
                ("owner", NodeEntry::Owner, has_owner),
                ("azureName", NodeEntry::AzureName, has_name),
                ("operatorSpec", NodeEntry::OperatorSpec, true),
            ];
            for (name, node, _) in own_fields.into_iter().filter(|(.., is_present)| *is_present) {
                let required = node == NodeEntry::Owner;
                fields.insert(
                    name.to_owned(),
                    FieldEntry { arm_path: Some(Vec::new()), ..build_field(node, required) },
                );
            }
        }
        self.add_type(fields)
    }

    fn add_type(&mut self, fields: Fields) -> String {
        let name = self.types.len().to_string();
        self.types.insert(name.clone(), TypeEntry { discriminator: None, fields });
        name
    }

    fn is_included(&self, property: &Property) -> bool {
        if self.is_spec { !property.read_only } else { !property.write_only }
    }

    fn build_fields(&mut self, properties: BTreeMap<String, Property>) -> Fields {
        let mut fields = Fields::new();
        for property in properties.values() {
            let Some(node) = self.build_property(property) else { continue };
            let name = property.name.to_owned();
            let alternative = build_alternative(&name, &node, &property.types);
            let alternative = alternative.filter(|(alternative, _)| {
                self.is_spec
                    && !properties.contains_key(&alternative.to_lowercase())
                    && !fields.contains_key(alternative)
            });
            let mut plain = build_field(node, self.is_spec && property.required);
            if let Some((alternative, node)) = alternative {
                let (arm, plain_name) = (Some(vec![name.clone()]), Some(name.clone()));
                fields.insert(
                    alternative.clone(),
                    FieldEntry {
                        arm_path: arm,
                        alternative: plain_name,
                        ..build_field(node, plain.required)
                    },
                );
                plain.alternative = Some(alternative);
            }
            fields.insert(name, plain);
        }
        fields
    }

    fn build_property(&mut self, property: &Property) -> Option<NodeEntry> {
        let is_non_text = || {
            property
                .types
                .definitions()
                .all(|entry| matches!(entry.kind, TypeKind::Integer | TypeKind::Boolean))
        };
        match property.name {
            _ if !self.is_included(property) => None,
            name if !self.is_spec && is_secret_like_key(name) && !is_non_text() => None,
            "userAssignedIdentities"
                if self.is_spec && get_common_kind(&property.types) == TypeKind::Object =>
            {
                Some(NodeEntry::UserAssignedIdentities)
            }
            _ => self.build_node(&property.types),
        }
    }

    /// Returns `None` for a value that this tree omits.
    fn build_node(&mut self, types: &TypeSet) -> Option<NodeEntry> {
        let scalar = match get_common_kind(types) {
            TypeKind::Object if types.is_sensitive() => {
                return self.is_spec.then_some(NodeEntry::SecretMap);
            }
            _ if types.is_sensitive() => return self.is_spec.then_some(NodeEntry::Secret),
            TypeKind::Object | TypeKind::Array => return self.build_container(types),
            TypeKind::String => NodeEntry::String,
            TypeKind::Integer => NodeEntry::Integer,
            TypeKind::Boolean => NodeEntry::Boolean,
            // Where the variants of an object disagree, a secret may lie below.
            _ if !self.is_spec
                && types.definitions().any(|entry| entry.kind == TypeKind::Object) =>
            {
                return None;
            }
            _ => return Some(NodeEntry::Any),
        };
        let limits =
            Some(extract_limits(types)).filter(|limits| self.is_spec && !limits.is_empty());
        Some(match limits {
            Some(limits) => NodeEntry::Limited(scalar.into(), limits.into()),
            None => scalar,
        })
    }

    fn build_container(&mut self, types: &TypeSet) -> Option<NodeEntry> {
        let identity = types.to_identity_key();
        let is_recursive = self.in_progress.iter().any(|(in_progress, _)| *in_progress == identity);
        let built = self.built.get(&identity).cloned();
        let height = built.as_ref().map_or(1, |(_, height)| *height);
        let (node, height) = match built {
            _ if is_recursive || self.in_progress.len() + height > MAX_HEIGHT => {
                (self.truncate_recursion(types), 1)
            }
            Some(built) => built,
            None => {
                self.in_progress.push((identity.clone(), 0));
                let node = self.build_contents(types);
                let height = self.in_progress.pop().map_or(0, |(_, below)| below) + 1;
                self.built.insert(identity, (node.clone(), height));
                (node, height)
            }
        };
        if let Some((_, below)) = self.in_progress.last_mut() {
            *below = height.max(*below);
        }
        node
    }

    fn build_contents(&mut self, types: &TypeSet) -> Option<NodeEntry> {
        if get_common_kind(types) == TypeKind::Array {
            return Some(NodeEntry::List(self.build_node(&types.get_item_types())?.into()));
        }
        let (properties, additional_types) =
            (types.list_properties(), types.get_additional_property_types());
        let has_no_properties = properties.is_empty();
        let fields = self.build_fields(properties);
        if !fields.is_empty() {
            Some(NodeEntry::Object(self.add_type(fields)))
        } else if has_no_properties || !additional_types.is_empty() {
            Some(NodeEntry::Map(self.build_node(&additional_types)?.into()))
        } else {
            None
        }
    }

    /// A tree cannot be recursive. A resource that recurs is represented by its id. Anything else
    /// is untyped in spec, and omitted from status, where it might expose a secret.
    fn truncate_recursion(&mut self, types: &TypeSet) -> Option<NodeEntry> {
        let mut properties = types.list_properties();
        properties.retain(|key, property| {
            key == "id" && get_common_kind(&property.types) == TypeKind::String
        });
        match self.build_fields(properties) {
            fields if fields.is_empty() => self.is_spec.then_some(NodeEntry::Any),
            fields => Some(NodeEntry::Object(self.add_type(fields))),
        }
    }
}

fn build_field(node: NodeEntry, required: bool) -> FieldEntry {
    FieldEntry { node, arm_path: None, required, alternative: None, when_absent: None }
}

/// Returns the kind that all the types have, or `Any`.
fn get_common_kind(types: &TypeSet) -> TypeKind {
    let mut kinds = types.definitions().map(|entry| match entry.kind {
        TypeKind::Literal => TypeKind::String,
        kind => kind,
    });
    kinds.next().filter(|first| kinds.all(|kind| kind == *first)).unwrap_or(TypeKind::Any)
}

/// Patterns are left to Azure: Bicep's have a syntax that Kubernetes cannot always read.
pub fn extract_limits(types: &TypeSet) -> Limits {
    match (types.list_literal_values(), &types.definitions().collect::<Vec<_>>()[..]) {
        (Some(values), _) => Limits {
            enum_values: values.into_iter().map(Into::into).collect(),
            ..Limits::default()
        },
        (None, [entry]) => Limits {
            minimum: entry.min_value.map(Into::into),
            maximum: entry.max_value.map(Into::into),
            min_length: entry.min_length,
            max_length: entry.max_length,
            ..Limits::default()
        },
        (None, _) => Limits::default(),
    }
}

/// Returns the name and node of another field that can supply the value of `name`.
fn build_alternative(name: &str, node: &NodeEntry, types: &TypeSet) -> Option<(String, NodeEntry)> {
    let is_text = |types: &TypeSet| {
        !types.is_sensitive()
            && !types.is_empty()
            && types.definitions().all(|entry| entry.kind == TypeKind::String)
    };
    let strip_suffix =
        |endings: [&str; 4]| endings.iter().find_map(|ending| name.strip_suffix(ending));
    let lowercase_name = name.to_lowercase();
    match node {
        NodeEntry::List(_) if is_text(&types.get_item_types()) => {
            let strip_suffix = strip_suffix(["ResourceIds", "ArmIds", "Ids", "IDs"])?;
            Some((
                format!("{strip_suffix}References"),
                NodeEntry::List(NodeEntry::Reference.into()),
            ))
        }
        NodeEntry::Any | NodeEntry::Map(_) if is_secret_like_key(name) && name.ends_with('s') => {
            Some((format!("{name}FromSecret"), NodeEntry::SecretMap))
        }
        NodeEntry::Any if is_secret_like_key(name) => {
            Some((format!("{name}FromSecret"), NodeEntry::Secret))
        }
        _ if !is_text(types) => None,
        _ if is_secret_like_key(name) => Some((format!("{name}FromSecret"), NodeEntry::Secret)),
        _ if name == "id" => Some(("reference".to_owned(), NodeEntry::Reference)),
        _ if name == "roleDefinitionId" => {
            Some(("roleDefinitionReference".to_owned(), NodeEntry::WellKnownReference))
        }
        _ if GUID_ENDINGS.iter().any(|ending| lowercase_name.ends_with(ending)) => {
            Some((format!("{name}FromConfig"), NodeEntry::FromConfig))
        }
        _ => {
            let strip_suffix = strip_suffix(["ResourceId", "ArmId", "Id", "ID"])?;
            Some((format!("{strip_suffix}Reference"), NodeEntry::Reference))
        }
    }
}
