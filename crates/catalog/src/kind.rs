//! A kind and its versions.
//!
//! [`Verbs`], [`Scope`], [`Owner`] and [`AzureName`] are part of the stored
//! [file format](crate::file), so their serialized names cannot change.

use std::collections::BTreeMap;

use armature_api::names::ADDED_GROUP;
use serde::{Deserialize, Serialize};

use crate::rules::{self, Rules};
use crate::tree::{Limits, Type};
use crate::untyped_body::UntypedBody;

/// The ARM type of a resource group.
pub const RESOURCE_GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";

/// A Kubernetes kind whose objects represent Azure resources.
#[derive(Debug)]
pub struct Kind {
    /// The API group, such as `storage.azure.com`.
    pub group: &'static str,
    /// The kind's name, such as `StorageAccount`.
    pub kind: &'static str,
    /// The resource name in API paths, such as `storageaccounts`.
    pub plural: &'static str,
    /// The CRD's categories, which `kubectl get` accepts in place of a kind.
    pub categories: &'static [&'static str],
    /// Oldest first. Versions with the same ARM api-version are adjacent.
    pub versions: &'static [Version],
    pub(crate) storage_version: &'static Version,
    pub(crate) source: KindSource,
}

/// Where a kind's versions come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KindSource {
    BuiltIn,
    Added,
    /// An added kind whose definition is invalid.
    InvalidDefinition,
    /// Each object declares its own ARM type and api-version.
    AnyType,
}

/// One version of a kind: its ARM api-version and its schema.
#[derive(Clone, Debug)]
pub struct Version {
    /// Same as [`Kind::group`].
    pub group: &'static str,
    /// Same as [`Kind::kind`].
    pub kind: &'static str,
    /// ASO's name for the CRD version, such as `v1api20230131`.
    pub name: &'static str,
    /// The other names under which it is served.
    pub aliases: Vec<&'static str>,
    /// The ARM api-version, such as `2023-01-31`.
    pub api_version: &'static str,
    /// Such as `Microsoft.Network/virtualNetworks/subnets`.
    pub arm_type: &'static str,
    /// The HTTP methods that ARM supports for the type.
    pub verbs: Verbs,
    /// The scope in which the resource is created.
    pub scope: Scope,
    /// What `spec.owner` refers to.
    pub owner: &'static Owner,
    /// How the resource's name is determined.
    pub azure_name: &'static AzureName,
    /// The keys of `operatorSpec.secrets`.
    pub secrets: &'static [&'static str],
    /// The keys of `operatorSpec.configMaps`, each with its path in `status` if its value is there.
    pub config_maps: &'static BTreeMap<String, Option<Vec<String>>>,
    /// The field tree of `spec`.
    pub spec: &'static Type,
    /// The field tree of the part of `status` that is read from Azure. It has no conditions.
    pub status: &'static Type,
    /// Set if the manifest contains the raw ARM body, under [`Node::Body`](crate::Node::Body).
    pub untyped_body: Option<UntypedBody>,
    /// `None` for a built-in kind, whose rules are looked up by group and kind.
    pub(crate) rules_override: Option<&'static Rules>,
}

/// The HTTP methods that ARM supports for a type, in addition to PUT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verbs {
    /// GET returns the resource.
    pub get: bool,
    /// HEAD reports whether the resource exists.
    pub head: bool,
    /// DELETE removes the resource.
    pub delete: bool,
}

/// The ARM scope in which a resource is created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    /// In a resource group, or under a resource in one.
    ResourceGroup,
    /// In a subscription, outside any resource group.
    Subscription,
    /// Outside any subscription.
    Tenant,
    /// On any resource, resource group or subscription.
    Extension,
}

/// What `spec.owner` refers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Owner {
    /// The kind has no `spec.owner`.
    None,
    /// The manifest gives the owner's group and kind.
    Any,
    /// An object of this kind, unless the manifest gives another.
    #[serde(untagged)]
    Kind {
        /// The owner's API group.
        group: String,
        /// The owner's kind.
        kind: String,
    },
}

/// How a resource is named in Azure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum AzureName {
    /// `spec.azureName`, which defaults to `metadata.name`.
    #[serde(rename = "given")]
    UserDefined(Limits),
    /// ARM accepts only this name, and there is no `spec.azureName`.
    Fixed(String),
    /// `spec.azureName`, which defaults to a UUID.
    Uuid {
        /// Whether `operatorSpec.namingConvention` can request a random UUID.
        naming_convention: bool,
    },
}

impl Version {
    /// Whether the api-version has a suffix after its date, such as `-preview`.
    pub fn is_preview(&self) -> bool {
        self.api_version.len() > "2023-01-31".len()
    }

    /// The kind's rules, including the calls and exports for the object's `operatorSpec.actions`.
    pub fn rules(&self) -> &'static Rules {
        self.rules_override.unwrap_or_else(|| rules::get_builtin_rules(self.group, self.kind))
    }

    /// Whether it has `operatorSpec.actions` instead of named secrets.
    pub fn supports_actions(&self) -> bool {
        self.untyped_body.is_some() || self.group == ADDED_GROUP
    }

    /// [`Self::name`], then the aliases.
    pub fn served_names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// The ARM type that the resource's owner must have, if it is constrained.
    pub fn parent_type(&self) -> Option<&'static str> {
        let parent = self.arm_type.rsplit_once('/').map(|(parent, _)| parent);
        let resource_group = (self.scope == Scope::ResourceGroup).then_some(RESOURCE_GROUP_TYPE);
        parent.filter(|parent| parent.contains('/')).or(resource_group)
    }
}

impl Kind {
    /// Returns the version that is served under `name`, which may be an alias.
    pub fn find_version(&self, name: &str) -> Option<&'static Version> {
        self.versions.iter().find(|version| version.served_names().any(|served| served == name))
    }

    /// The newest stable version, or the newest preview if there is none. Its name is ASO's, not an
    /// alias, so later releases still serve it.
    pub fn storage_version(&self) -> &'static Version {
        self.storage_version
    }

    /// The rules of the storage version.
    pub fn rules(&self) -> &'static Rules {
        self.storage_version.rules()
    }
}
