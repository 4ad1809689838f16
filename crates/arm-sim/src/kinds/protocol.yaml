# Each type's long-running operation styles, ETag support and unsupported methods. Measured on traffic recorded by the
# maintainers of Azure Service Operator (MIT licence). A type that was recorded with two styles has the slower one.
Microsoft.AlertsManagement/prometheusRuleGroups: {noProvisioningState: true}
Microsoft.ApiManagement/service/apis/diagnostics: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/apis/policies: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/apis: {deleteStyle: asyncOperation, etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/apiVersionSets: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/authorizationProviders/authorizations/accessPolicies: {noProvisioningState: true}
Microsoft.ApiManagement/service/authorizationProviders/authorizations: {noProvisioningState: true}
Microsoft.ApiManagement/service/authorizationProviders: {noProvisioningState: true}
Microsoft.ApiManagement/service/backends: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/diagnostics: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/gateways/apis: {unsupportedMethods: [GET]}
Microsoft.ApiManagement/service/groups: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/loggers: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/namedValues: {putStyle: asyncOperation, etag: true}
Microsoft.ApiManagement/service/policies: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/policyFragments: {putStyle: asyncOperation, etag: true}
Microsoft.ApiManagement/service/products/apis: {unsupportedMethods: [GET]}
Microsoft.ApiManagement/service/products/groups: {unsupportedMethods: [GET]}
Microsoft.ApiManagement/service/products/policies: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/products: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/subscriptions: {etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service/users: {deleteStyle: asyncOperation, etag: true, noProvisioningState: true}
Microsoft.ApiManagement/service: {putStyle: asyncOperation, etag: true}
Microsoft.App/containerApps/authConfigs: {noProvisioningState: true}
Microsoft.App/containerApps: {putStyle: asyncOperation, deleteStyle: location}
Microsoft.App/jobs: {putStyle: asyncOperation, deleteStyle: location}
Microsoft.App/managedEnvironments: {putStyle: asyncOperation, deleteStyle: location}
Microsoft.AppConfiguration/configurationStores/keyValues: {noProvisioningState: true}
Microsoft.AppConfiguration/configurationStores/replicas: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.AppConfiguration/configurationStores/snapshots: {putStyle: asyncOperation, unsupportedMethods: [DELETE]}
Microsoft.AppConfiguration/configurationStores: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Authorization/locks: {noProvisioningState: true, untracked: true}
Microsoft.Authorization/policyAssignments: {noProvisioningState: true, untracked: true}
Microsoft.Authorization/roleAssignments: {noProvisioningState: true, untracked: true}
Microsoft.Authorization/roleDefinitions: {noProvisioningState: true, untracked: true}
Microsoft.Batch/batchAccounts: {putStyle: location, deleteStyle: location, etag: true}
Microsoft.Cache/redis/firewallRules: {noProvisioningState: true}
Microsoft.Cache/redis/linkedServers: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cache/redis/patchSchedules: {noProvisioningState: true}
Microsoft.Cache/redis: {putStyle: asyncOperation, deleteStyle: location}
Microsoft.Cache/redisEnterprise/databases/accessPolicyAssignments: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cache/redisEnterprise/databases: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cache/redisEnterprise: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/afdEndpoints/routes: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/afdEndpoints: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/customDomains: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/endpoints: {putStyle: asyncOperation}
Microsoft.Cdn/profiles/originGroups/origins: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/originGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles/ruleSets/rules: {putStyle: asyncOperation}
Microsoft.Cdn/profiles/securityPolicies: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Cdn/profiles: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Communication/communicationServices: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Communication/emailServices/domains/senderUsernames: {noProvisioningState: true}
Microsoft.Communication/emailServices/domains: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Communication/emailServices: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Compute/availabilitySets: {noProvisioningState: true}
Microsoft.Compute/capacityReservationGroups/capacityReservations: {putStyle: asyncOperation}
Microsoft.Compute/capacityReservationGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/diskEncryptionSets: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/disks: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/images: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/snapshots: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/virtualMachines/extensions: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/virtualMachines: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/virtualMachineScaleSets/extensions: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Compute/virtualMachineScaleSets: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.ContainerInstance/containerGroups: {putStyle: asyncOperation}
Microsoft.ContainerRegistry/registries/replications: {putStyle: asyncOperation}
Microsoft.ContainerService/fleets/autoUpgradeProfiles: {etag: true}
Microsoft.ContainerService/fleets/members: {putStyle: asyncOperation, etag: true}
Microsoft.ContainerService/fleets/updateRuns: {etag: true}
Microsoft.ContainerService/fleets/updateStrategies: {etag: true}
Microsoft.ContainerService/fleets: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.ContainerService/managedClusters/agentPools: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.ContainerService/managedClusters/maintenanceConfigurations: {noProvisioningState: true}
Microsoft.ContainerService/managedClusters/trustedAccessRoleBindings: {putStyle: asyncOperation}
Microsoft.ContainerService/managedClusters: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.DatabaseWatcher/watchers/targets: {etag: true}
Microsoft.DatabaseWatcher/watchers: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.DataFactory/factories: {etag: true}
Microsoft.DataProtection/backupVaults/backupInstances: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.DataProtection/backupVaults/backupPolicies: {noProvisioningState: true}
Microsoft.DataProtection/backupVaults: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.DBforMariaDB/servers/configurations: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DBforMariaDB/servers/databases: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforMariaDB/servers: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforMySQL/flexibleServers/administrators: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforMySQL/flexibleServers/configurations: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DBforMySQL/flexibleServers/databases: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforMySQL/flexibleServers/firewallRules: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforMySQL/flexibleServers: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers/administrators: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers/advancedThreatProtectionSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DBforPostgreSQL/flexibleServers/backups: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers/configurations: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DBforPostgreSQL/flexibleServers/databases: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers/firewallRules: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers/virtualendpoints: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DBforPostgreSQL/flexibleServers: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.Devices/IotHubs: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/collections/throughputSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/collections: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/throughputSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/mongodbRoleDefinitions: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/mongodbUserDefinitions: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/storedProcedures: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/throughputSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/triggers: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/userDefinedFunctions: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/throughputSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.DocumentDB/databaseAccounts: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.DocumentDB/mongoClusters/firewallRules: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.DocumentDB/mongoClusters: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.EventGrid/domains/topics: {putStyle: asyncOperation}
Microsoft.EventGrid/domains: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.EventGrid/eventSubscriptions: {putStyle: asyncOperation, untracked: true}
Microsoft.EventGrid/topics: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.EventHub/namespaces/authorizationRules: {noProvisioningState: true}
Microsoft.EventHub/namespaces/eventhubs/authorizationRules: {noProvisioningState: true}
Microsoft.EventHub/namespaces/eventhubs/consumergroups: {noProvisioningState: true}
Microsoft.EventHub/namespaces/eventhubs: {noProvisioningState: true}
Microsoft.EventHub/namespaces: {putStyle: provisioningState, deleteStyle: asyncOperation}
Microsoft.Insights/actionGroups: {noProvisioningState: true}
Microsoft.Insights/activityLogAlerts: {noProvisioningState: true}
Microsoft.Insights/autoscalesettings: {noProvisioningState: true}
microsoft.insights/components/pricingPlans: {etag: true, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Insights/components: {etag: true}
Microsoft.Insights/dataCollectionEndpoints: {etag: true}
Microsoft.Insights/dataCollectionRuleAssociations: {etag: true, noProvisioningState: true, untracked: true}
Microsoft.Insights/dataCollectionRules: {etag: true}
Microsoft.Insights/diagnosticSettings: {noProvisioningState: true, untracked: true}
Microsoft.Insights/metricAlerts: {noProvisioningState: true}
Microsoft.Insights/scheduledQueryRules: {noProvisioningState: true}
Microsoft.Insights/webtests: {etag: true}
Microsoft.Insights/workbooks: {etag: true, noProvisioningState: true}
Microsoft.KeyVault/vaults: {putStyle: provisioningState}
Microsoft.KubernetesConfiguration/extensions: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.KubernetesConfiguration/fluxConfigurations: {putStyle: asyncOperation}
Microsoft.Kusto/clusters/databases/dataConnections: {putStyle: asyncOperation}
Microsoft.Kusto/clusters/databases/principalAssignments: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Kusto/clusters/databases: {putStyle: asyncOperation}
Microsoft.Kusto/clusters/principalAssignments: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Kusto/clusters: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.MachineLearningServices/registries: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.MachineLearningServices/workspaces/computes: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.MachineLearningServices/workspaces/connections: {noProvisioningState: true}
Microsoft.MachineLearningServices/workspaces: {putStyle: asyncOperation, etag: true}
Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials: {noProvisioningState: true}
Microsoft.ManagedIdentity/userAssignedIdentities: {noProvisioningState: true}
Microsoft.Monitor/accounts: {deleteStyle: asyncOperation, etag: true}
Microsoft.Network/applicationGateways: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/ApplicationGatewayWebApplicationFirewallPolicies: {putStyle: asyncOperation, etag: true}
Microsoft.Network/azureFirewalls: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/bastionHosts: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/ddosProtectionPlans: {putStyle: asyncOperation, etag: true}
Microsoft.Network/dnsForwardingRulesets/forwardingRules: {etag: true}
Microsoft.Network/dnsForwardingRulesets/virtualNetworkLinks: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/dnsForwardingRulesets: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/dnsResolvers/inboundEndpoints: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/dnsResolvers/outboundEndpoints: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/dnsResolvers: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/dnsZones/A: {etag: true}
Microsoft.Network/dnsZones/AAAA: {etag: true}
Microsoft.Network/dnsZones/CAA: {etag: true}
Microsoft.Network/dnsZones/CNAME: {etag: true}
Microsoft.Network/dnsZones/MX: {etag: true}
Microsoft.Network/dnsZones/NS: {etag: true}
Microsoft.Network/dnsZones/PTR: {etag: true}
Microsoft.Network/dnsZones/SRV: {etag: true}
Microsoft.Network/dnsZones/TXT: {etag: true}
Microsoft.Network/dnsZones: {deleteStyle: asyncOperation, etag: true, noProvisioningState: true}
Microsoft.Network/firewallPolicies/ruleCollectionGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/firewallPolicies: {putStyle: asyncOperation, etag: true}
Microsoft.Network/loadBalancers/inboundNatRules: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/loadBalancers: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/natGateways: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/networkInterfaces: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/networkSecurityGroups/securityRules: {putStyle: asyncOperation, etag: true}
Microsoft.Network/networkSecurityGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/networkWatchers/flowLogs: {putStyle: asyncOperation, etag: true}
Microsoft.Network/networkWatchers: {putStyle: asyncOperation, etag: true}
Microsoft.Network/privateDnsZones/A: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/AAAA: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/CNAME: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/MX: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/PTR: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/SRV: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/TXT: {etag: true, noProvisioningState: true}
Microsoft.Network/privateDnsZones/virtualNetworkLinks: {putStyle: asyncOperation, etag: true}
Microsoft.Network/privateDnsZones: {putStyle: asyncOperation, etag: true}
Microsoft.Network/privateEndpoints/privateDnsZoneGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/privateEndpoints: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/privateLinkServices: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/publicIPAddresses: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/publicIPPrefixes: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/routeTables/routes: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/routeTables: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/trafficmanagerprofiles/AzureEndpoints: {noProvisioningState: true}
Microsoft.Network/trafficmanagerprofiles/ExternalEndpoints: {noProvisioningState: true}
Microsoft.Network/trafficmanagerprofiles/NestedEndpoints: {noProvisioningState: true}
Microsoft.Network/trafficmanagerprofiles: {noProvisioningState: true}
Microsoft.Network/virtualNetworkGateways: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/virtualNetworks/subnets: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/virtualNetworks/virtualNetworkPeerings: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.Network/virtualNetworks: {putStyle: asyncOperation, deleteStyle: asyncOperation, etag: true}
Microsoft.NotificationHubs/namespaces/authorizationRules: {noProvisioningState: true}
Microsoft.NotificationHubs/namespaces/notificationHubs/authorizationRules: {noProvisioningState: true}
Microsoft.NotificationHubs/namespaces/notificationHubs: {noProvisioningState: true}
Microsoft.NotificationHubs/namespaces: {putStyle: asyncOperation}
Microsoft.OperationalInsights/workspaces: {putStyle: asyncOperation, etag: true}
Microsoft.Quota/quotas: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE], untracked: true}
Microsoft.RedHatOpenShift/openShiftClusters: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Resources/resourceGroups: {deleteStyle: location}
Microsoft.Search/searchServices: {putStyle: provisioningState, etag: true}
Microsoft.ServiceBus/namespaces/AuthorizationRules: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces/queues: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces/topics/authorizationRules: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces/topics/subscriptions/rules: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces/topics/subscriptions: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces/topics: {noProvisioningState: true}
Microsoft.ServiceBus/namespaces: {putStyle: provisioningState, deleteStyle: asyncOperation}
Microsoft.SignalRService/signalR/replicas: {putStyle: asyncOperation}
Microsoft.SignalRService/signalR: {putStyle: asyncOperation}
Microsoft.Sql/servers/advancedThreatProtectionSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/auditingSettings: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/connectionPolicies: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/advancedThreatProtectionSettings: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/auditingSettings: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/backupLongTermRetentionPolicies: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/backupShortTermRetentionPolicies: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/securityAlertPolicies: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/transparentDataEncryption: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/databases/vulnerabilityAssessments: {noProvisioningState: true}
Microsoft.Sql/servers/databases: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.Sql/servers/elasticPools: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.Sql/servers/encryptionProtector: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/failoverGroups: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.Sql/servers/firewallRules: {noProvisioningState: true}
Microsoft.Sql/servers/ipv6FirewallRules: {noProvisioningState: true}
Microsoft.Sql/servers/keys: {putStyle: asyncOperation, noProvisioningState: true}
Microsoft.Sql/servers/outboundFirewallRules: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Sql/servers/securityAlertPolicies: {putStyle: asyncOperation, noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Sql/servers/virtualNetworkRules: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.Sql/servers/vulnerabilityAssessments: {noProvisioningState: true}
Microsoft.Sql/servers: {putStyle: asyncOperation, deleteStyle: asyncOperation, noProvisioningState: true}
Microsoft.Storage/storageAccounts/blobServices/containers: {etag: true, noProvisioningState: true}
Microsoft.Storage/storageAccounts/blobServices: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Storage/storageAccounts/fileServices/shares: {etag: true, noProvisioningState: true}
Microsoft.Storage/storageAccounts/fileServices: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Storage/storageAccounts/managementPolicies: {noProvisioningState: true}
Microsoft.Storage/storageAccounts/queueServices/queues: {noProvisioningState: true}
Microsoft.Storage/storageAccounts/queueServices: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Storage/storageAccounts/tableServices/tables: {noProvisioningState: true}
Microsoft.Storage/storageAccounts/tableServices: {noProvisioningState: true, unsupportedMethods: [DELETE]}
Microsoft.Storage/storageAccounts: {putStyle: location}
Microsoft.Synapse/workspaces/bigDataPools: {putStyle: asyncOperation, deleteStyle: location}
Microsoft.Synapse/workspaces: {putStyle: asyncOperation, deleteStyle: asyncOperation}
Microsoft.Web/sites/sourcecontrols: {putStyle: provisioningState, etag: true}
Microsoft.Web/sites: {etag: true, noProvisioningState: true}
