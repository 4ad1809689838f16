//! The resources that Azure generates for another, which do not block the deletion of their group.

/// How a generated resource is matched to the resource that it was generated for, its source.
#[derive(Clone, Copy, Debug)]
pub enum SourceLink {
    /// It is the source's child with this name.
    ChildNamed(&'static str),
    /// Its name is this, with `{}` replaced by the source's name.
    Named(&'static str),
    /// Its `managedBy` is the source.
    ManagedBy,
    /// Its `managedBy` is the source, and its name is the source's followed by this and a suffix.
    ManagedByWithInfix(&'static str),
    /// Its `managedBy` is the source, whose body has its id or its name at this JSON pointer.
    ManagedByAt(&'static str),
}

/// One type of resource that Azure creates for another.
#[derive(Clone, Copy, Debug)]
pub struct GeneratedResource {
    /// The ARM type that it is created for.
    pub source_type: &'static str,
    /// Its own ARM type.
    pub resource_type: &'static str,
    /// What distinguishes it from a resource of that type that a user created.
    pub link: SourceLink,
}

const fn define_rule(
    source_type: &'static str,
    resource_type: &'static str,
    link: SourceLink,
) -> GeneratedResource {
    GeneratedResource { source_type, resource_type, link }
}

const COMPONENTS: &str = "Microsoft.Insights/components";
const DISKS: &str = "Microsoft.Compute/disks";
const MACHINES: &str = "Microsoft.Compute/virtualMachines";
const INTERFACES: &str = "Microsoft.Network/networkInterfaces";

/// Every rule. A resource that holds a user's data, such as a data disk, must not match one.
pub const GENERATED_RESOURCES: &[GeneratedResource] = &[
    define_rule(
        "Microsoft.Sql/servers",
        "Microsoft.Sql/servers/databases",
        SourceLink::ChildNamed("master"),
    ),
    // The OS disk, under the default name or under one that the machine's spec gives.
    define_rule(MACHINES, DISKS, SourceLink::ManagedByWithInfix("_OsDisk_")),
    define_rule(
        MACHINES,
        DISKS,
        SourceLink::ManagedByAt("/properties/storageProfile/osDisk/managedDisk/id"),
    ),
    define_rule(MACHINES, DISKS, SourceLink::ManagedByAt("/properties/storageProfile/osDisk/name")),
    // Azure Service Operator's recordings show `managedBy` on a private endpoint's interface.
    define_rule("Microsoft.Network/privateEndpoints", INTERFACES, SourceLink::ManagedBy),
    define_rule("Microsoft.Network/privateLinkServices", INTERFACES, SourceLink::ManagedBy),
    // hashicorp/terraform-provider-azurerm#10563 and #18357.
    define_rule(
        COMPONENTS,
        "Microsoft.AlertsManagement/smartDetectorAlertRules",
        SourceLink::Named("Failure Anomalies - {}"),
    ),
    define_rule(
        COMPONENTS,
        "Microsoft.Insights/actionGroups",
        SourceLink::Named("Application Insights Smart Detection"),
    ),
];

/// The types whose children hold data and appear in their resource group's list. The deletion of one
/// is guarded by that list, as a group's is.
pub const TYPES_WITH_LISTED_CHILDREN: &[&str] =
    &["Microsoft.Sql/servers", "Microsoft.Sql/managedInstances"];
