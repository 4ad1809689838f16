//! Bicep's `types.json`, the input for [property metadata](crate::property_metadata) and added kinds.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

const REQUIRED: u8 = 1;
const READ_ONLY: u8 = 2;
const WRITE_ONLY: u8 = 4;

/// The bits of a set of deployment scopes.
pub mod scope {
    /// The resource is outside any subscription.
    pub const TENANT: u8 = 1;
    /// The resource is in a subscription, outside any resource group.
    pub const SUBSCRIPTION: u8 = 4;
    /// The resource is in a resource group.
    pub const RESOURCE_GROUP: u8 = 8;
}

/// One `types.json`: a list of definitions that refer to each other by index.
#[derive(Deserialize)]
pub struct TypesFile(Vec<TypeDefinition>);

/// One element of a [`TypesFile`]. Which fields are set depends on its `kind`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeDefinition {
    /// Bicep's `$type` discriminator.
    #[serde(rename = "$type")]
    pub kind: TypeKind,
    /// Whether the value is a secret.
    pub sensitive: bool,
    /// The value of a string literal.
    pub value: String,
    /// The minimum length of a string or an array.
    pub min_length: Option<usize>,
    /// The maximum length of a string or an array.
    pub max_length: Option<usize>,
    /// The inclusive lower bound of an integer.
    pub min_value: Option<i64>,
    /// The inclusive upper bound of an integer.
    pub max_value: Option<i64>,
    name: String,
    body: Option<TypeRef>,
    readable_scopes: Option<u8>,
    writable_scopes: Option<u8>,
    #[serde(alias = "baseProperties")]
    properties: BTreeMap<String, PropertyEntry>,
    additional_properties: Option<TypeRef>,
    item_type: Option<TypeRef>,
    elements: Option<Elements>,
}

/// The `$type` of a [`TypeDefinition`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum TypeKind {
    /// An ARM type at one api-version.
    #[serde(rename = "ResourceType")]
    Resource,
    /// An object, with or without a discriminator.
    #[serde(rename = "ObjectType", alias = "DiscriminatedObjectType")]
    Object,
    /// A list with one element type.
    #[serde(rename = "ArrayType")]
    Array,
    /// One of several other types.
    #[serde(rename = "UnionType")]
    Union,
    /// Any string.
    #[serde(rename = "StringType")]
    String,
    /// One specific string.
    #[serde(rename = "StringLiteralType")]
    Literal,
    /// An integer, with optional bounds.
    #[serde(rename = "IntegerType")]
    Integer,
    /// `true` or `false`.
    #[serde(rename = "BooleanType")]
    Boolean,
    /// Any JSON value. Every other `$type` is read as this.
    #[default]
    #[serde(other)]
    Any,
}

#[derive(Deserialize)]
struct PropertyEntry {
    #[serde(rename = "type")]
    type_ref: TypeRef,
    #[serde(default)]
    flags: u8,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Elements {
    Alternatives(Vec<TypeRef>),
    Variants(BTreeMap<String, TypeRef>),
}

#[derive(Clone, Copy, Deserialize)]
struct TypeRef {
    #[serde(rename = "$ref", deserialize_with = "deserialize_index")]
    index: usize,
}

fn deserialize_index<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let text = String::deserialize(deserializer)?;
    let index = text.strip_prefix("#/").and_then(|digits| digits.parse().ok());
    index.ok_or_else(|| serde::de::Error::custom("a $ref must point into its own file"))
}

/// An ARM type at one api-version.
pub struct Resource<'a> {
    /// Such as `Microsoft.Dashboard/grafana`.
    pub arm_type: &'a str,
    /// Such as `2024-10-01`.
    pub api_version: &'a str,
    /// The [`scope`] bits at which the resource can be read.
    pub readable_scopes: u8,
    /// The [`scope`] bits at which the resource can be written.
    pub writable_scopes: u8,
    /// The types of the resource's body.
    pub body: TypeSet<'a>,
}

impl TypesFile {
    /// Returns the file's resource types, skipping incomplete definitions.
    pub fn list_resources(&self) -> impl Iterator<Item = Resource<'_>> {
        self.0.iter().filter(|definition| definition.kind == TypeKind::Resource).filter_map(
            |definition| {
                let (arm_type, api_version) = definition.name.split_once('@')?;
                let mut body = TypeSet::default();
                body.add_type(self, definition.body?);
                Some(Resource {
                    arm_type,
                    api_version,
                    readable_scopes: definition.readable_scopes?,
                    writable_scopes: definition.writable_scopes?,
                    body,
                })
            },
        )
    }
}

/// The types that a value may have, with unions and variants flattened.
#[derive(Clone, Default)]
pub struct TypeSet<'a> {
    types: Vec<(&'a TypesFile, &'a TypeDefinition)>,
}

/// One property, merged across the objects of a [`TypeSet`] that have it.
pub struct Property<'a> {
    /// The name as spelled in the first object that has it.
    pub name: &'a str,
    /// The types of the property's value.
    pub types: TypeSet<'a>,
    /// Whether every variant requires it.
    pub required: bool,
    /// Whether it is read-only in every object that has it.
    pub read_only: bool,
    /// Whether it is write-only in every object that has it.
    pub write_only: bool,
}

impl<'a> TypeSet<'a> {
    fn add_type(&mut self, file: &'a TypesFile, type_ref: TypeRef) {
        let mut pending = vec![type_ref];
        while let Some(type_ref) = pending.pop() {
            let Some(definition) =
                file.0.get(type_ref.index).filter(|definition| !self.contains(definition))
            else {
                continue;
            };
            self.types.push((file, definition));
            match &definition.elements {
                Some(Elements::Alternatives(type_refs)) => pending.extend(type_refs.iter().rev()),
                Some(Elements::Variants(type_refs)) => pending.extend(type_refs.values().rev()),
                None => {}
            }
        }
    }

    fn contains(&self, definition: &TypeDefinition) -> bool {
        self.types.iter().any(|(_, member)| std::ptr::eq(*member, definition))
    }

    /// Adds the types of `other` that are not in the set yet.
    pub fn extend(&mut self, other: &Self) {
        for &(file, definition) in &other.types {
            if !self.contains(definition) {
                self.types.push((file, definition));
            }
        }
    }

    /// Returns a key that is equal for two sets of the same definitions.
    pub fn to_identity_key(&self) -> Vec<usize> {
        let mut addresses = Vec::from_iter(
            self.types.iter().map(|(_, definition)| std::ptr::from_ref(*definition).addr()),
        );
        addresses.sort_unstable();
        addresses
    }

    /// The definitions in the set, except unions, whose members are included.
    pub fn definitions(&self) -> impl Iterator<Item = &'a TypeDefinition> {
        self.types
            .iter()
            .map(|(_, definition)| *definition)
            .filter(|definition| definition.kind != TypeKind::Union)
    }

    /// Whether the set has no type.
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    /// Whether any type in the set is a secret.
    pub fn is_sensitive(&self) -> bool {
        self.definitions().any(|definition| definition.sensitive)
    }

    /// Returns the sorted values if every type is a string literal.
    pub fn list_literal_values(&self) -> Option<Vec<&'a str>> {
        let get_literal = |definition: &'a TypeDefinition| {
            (definition.kind == TypeKind::Literal).then_some(&*definition.value)
        };
        let mut values: Vec<_> = self.definitions().map(get_literal).collect::<Option<_>>()?;
        values.sort_unstable();
        values.dedup();
        (!values.is_empty()).then_some(values)
    }

    /// Returns the element types of the set's arrays.
    pub fn get_item_types(&self) -> Self {
        self.resolve_refs(|definition| definition.item_type)
    }

    /// Returns the `additionalProperties` types of the set's objects.
    pub fn get_additional_property_types(&self) -> Self {
        self.resolve_refs(|definition| definition.additional_properties)
    }

    fn resolve_refs(&self, get_ref: impl Fn(&TypeDefinition) -> Option<TypeRef>) -> Self {
        let mut type_set = Self::default();
        for (file, definition) in &self.types {
            get_ref(definition).into_iter().for_each(|type_ref| type_set.add_type(file, type_ref));
        }
        type_set
    }

    /// Returns the properties, keyed by name in lower case, since ARM ignores case.
    pub fn list_properties(&self) -> BTreeMap<String, Property<'a>> {
        let mut properties = BTreeMap::<_, (Property, usize)>::new();
        for (file, definition) in &self.types {
            for (name, PropertyEntry { type_ref, flags }) in &definition.properties {
                let (property, required_count) =
                    properties.entry(name.to_lowercase()).or_insert_with(|| {
                        let types = Self::default();
                        (
                            Property {
                                name,
                                types,
                                required: false,
                                read_only: true,
                                write_only: true,
                            },
                            0,
                        )
                    });
                property.types.add_type(file, *type_ref);
                property.read_only &= flags & READ_ONLY != 0;
                property.write_only &= flags & WRITE_ONLY != 0;
                *required_count += usize::from(flags & REQUIRED != 0);
            }
        }
        let variant_count =
            self.definitions().filter(|definition| definition.elements.is_none()).count();
        let set_required = |(key, (property, required_count)): (_, (Property<'a>, _))| {
            (key, Property { required: required_count == variant_count, ..property })
        };
        properties.into_iter().map(set_required).collect()
    }

    /// For a resource's body, returns the only name that the resource can have.
    pub fn find_fixed_name(&self) -> Option<&'a str> {
        match self.list_properties().get("name")?.types.list_literal_values()?[..] {
            [name] => Some(name),
            _ => None,
        }
    }
}
