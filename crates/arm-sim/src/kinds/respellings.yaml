# Values that a GET returns in another format. Embedded children are also returned sorted by name, not in request order.

Microsoft.ApiManagement/service:
  respellings:
    /location: displayLocation
Microsoft.ApiManagement/service/apis/diagnostics:
  respellings:
    /properties/sampling/percentage: float
Microsoft.ApiManagement/service/diagnostics:
  respellings:
    /properties/sampling/percentage: float
Microsoft.App/containerApps:
  respellings:
    /location: displayLocation
Microsoft.App/jobs:
  respellings:
    /location: displayLocation
Microsoft.App/managedEnvironments:
  respellings:
    /location: displayLocation
Microsoft.Authorization/roleDefinitions:
  respellings:
    /properties/type: capitalised
Microsoft.Cache/redis:
  respellings:
    /location: displayLocation
Microsoft.Cache/redis/linkedServers:
  respellings:
    /properties/linkedRedisCacheLocation: displayLocation
Microsoft.Cache/redisEnterprise:
  respellings:
    /location: displayLocation
Microsoft.ContainerInstance/containerGroups:
  respellings:
    /properties/containers/*/properties/resources/requests/*: float
Microsoft.ContainerService/managedClusters:
  respellings:
    /id: idCase
Microsoft.DBforMySQL/flexibleServers:
  respellings:
    /location: displayLocation
    /identity/userAssignedIdentities: idCase
Microsoft.DBforMySQL/flexibleServers/administrators:
  respellings:
    /properties/identityResourceId: idCase
Microsoft.DBforPostgreSQL/flexibleServers:
  respellings:
    /location: displayLocation
    /properties/maintenanceWindow/customWindow: capitalised
Microsoft.DBforPostgreSQL/flexibleServers/databases:
  respellings:
    /properties/charset: upperCase
Microsoft.DocumentDB/databaseAccounts:
  respellings:
    /location: displayLocation
    /properties/locations/*/locationName: displayLocation
Microsoft.Insights/actionGroups:
  respellings:
    /location: capitalised
Microsoft.Insights/autoscalesettings:
  respellings:
    /properties/profiles/*/rules/*/metricTrigger/threshold: float
Microsoft.Insights/components/pricingPlans:
  respellings:
    /properties/cap: float
Microsoft.Insights/metricAlerts:
  respellings:
    /properties/criteria/allOf/*/threshold: float
Microsoft.Insights/scheduledQueryRules:
  respellings:
    /properties/criteria/allOf/*/threshold: float
Microsoft.KeyVault/vaults:
  respellings:
    /properties/accessPolicies/*/applicationId: lowerCase
Microsoft.KubernetesConfiguration/fluxConfigurations:
  respellings:
    /properties/gitRepository/provider: lowerCase
Microsoft.Kusto/clusters:
  respellings:
    /location: displayLocation
Microsoft.Kusto/clusters/databases:
  respellings:
    /location: displayLocation
Microsoft.Kusto/clusters/databases/dataConnections:
  respellings:
    /location: displayLocation
Microsoft.ManagedIdentity/userAssignedIdentities:
  respellings:
    /id: idCase
Microsoft.Network/FrontDoorWebApplicationFirewallPolicies:
  respellings:
    /location: capitalised
Microsoft.Network/trafficmanagerprofiles/ExternalEndpoints:
  respellings:
    /properties/endpointLocation: displayLocation
Microsoft.Network/trafficmanagerprofiles/NestedEndpoints:
  respellings:
    /properties/endpointLocation: displayLocation
Microsoft.NotificationHubs/namespaces:
  respellings:
    /location: displayLocation
Microsoft.NotificationHubs/namespaces/notificationHubs:
  respellings:
    /location: displayLocation
Microsoft.RedHatOpenShift/openShiftClusters:
  respellings:
    /properties/clusterProfile/resourceGroupId: idCase
Microsoft.Search/searchServices:
  respellings:
    /location: displayLocation
    /properties/publicNetworkAccess: capitalised
Microsoft.ServiceBus/namespaces:
  respellings:
    /location: displayLocation
Microsoft.SignalRService/signalR:
  respellings:
    /properties/features/*/value: capitalised
Microsoft.Sql/servers:
  respellings:
    /identity/userAssignedIdentities: idCase
    /properties/primaryUserAssignedIdentityId: idCase
Microsoft.Sql/servers/databases/vulnerabilityAssessments:
  respellings:
    /properties/storageContainerPath: trailingSlash
Microsoft.Sql/servers/elasticPools:
  respellings:
    /properties/perDatabaseSettings/*: float
Microsoft.Sql/servers/vulnerabilityAssessments:
  respellings:
    /properties/storageContainerPath: trailingSlash
Microsoft.Storage/storageAccounts/managementPolicies:
  respellings:
    /properties/policy/rules/*/definition/actions/*/*/*: float
Microsoft.Web/serverfarms:
  respellings:
    /location: displayLocation
Microsoft.Web/sites:
  respellings:
    /location: displayLocation
    /identity/userAssignedIdentities: idCase
