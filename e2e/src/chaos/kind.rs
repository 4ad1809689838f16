//! The kinds of resource in a graph.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Group,
    Identity,
    Network,
    Subnet,
    Account,
    Assignment,
    Flux,
    /// Its CRD is transient: each round installs and removes it.
    RouteTable,
    /// The parent of a Flux configuration. It never has an object.
    Cluster,
}

impl Kind {
    pub fn api_version(self) -> &'static str {
        self.names().0
    }

    pub fn group(self) -> &'static str {
        armature_api::text::split_api_version(self.api_version()).0
    }

    /// The Kubernetes `kind`.
    pub fn name(self) -> &'static str {
        self.names().1
    }

    /// The segments of its ARM id between its parent's id and its name.
    pub fn collection_segments(self) -> &'static str {
        self.names().2
    }

    fn names(self) -> (&'static str, &'static str, &'static str) {
        const NETWORK: &str = "network.azure.com/v1api20240301";
        match self {
            Self::Group => ("resources.azure.com/v1api20200601", "ResourceGroup", ""),
            Self::Identity => (
                "managedidentity.azure.com/v1api20230131",
                "UserAssignedIdentity",
                "providers/Microsoft.ManagedIdentity/userAssignedIdentities",
            ),
            Self::Network => {
                (NETWORK, "VirtualNetwork", "providers/Microsoft.Network/virtualNetworks")
            }
            Self::Subnet => (NETWORK, "VirtualNetworksSubnet", "subnets"),
            Self::RouteTable => (NETWORK, "RouteTable", "providers/Microsoft.Network/routeTables"),
            Self::Account => (
                "storage.azure.com/v1api20230101",
                "StorageAccount",
                "providers/Microsoft.Storage/storageAccounts",
            ),
            Self::Assignment => (
                "authorization.azure.com/v1api20220401",
                "RoleAssignment",
                "providers/Microsoft.Authorization/roleAssignments",
            ),
            Self::Flux => (
                "kubernetesconfiguration.azure.com/v1api20241101",
                "FluxConfiguration",
                "providers/Microsoft.KubernetesConfiguration/fluxConfigurations",
            ),
            Self::Cluster => ("", "", ""),
        }
    }

    pub fn plural(self) -> String {
        format!("{}s", self.name().to_lowercase()).replace("tys", "ties")
    }

    /// The JSON pointer of the field of an ARM body that identifies the revision of the spec.
    pub fn revision_pointer(self) -> &'static str {
        match self {
            Self::Subnet => "/properties/addressPrefix",
            Self::Assignment => "/properties/description",
            Self::Flux => "/properties/kustomizations/apps/path",
            _ => "/tags/revision",
        }
    }
}
