# Resources that are created implicitly with another resource, or are embedded in its body.

Microsoft.Compute/virtualMachineScaleSets:
  embeddedChildren:
    extensions: {pointer: /properties/virtualMachineProfile/extensionProfile/extensions}
Microsoft.ContainerService/managedClusters:
  embeddedChildren:
    agentPools: {pointer: /properties/agentPoolProfiles, preserveUnlisted: true, flattened: true}
Microsoft.Network/loadBalancers:
  embeddedChildren:
    inboundNatRules: {pointer: /properties/inboundNatRules}
Microsoft.Network/networkSecurityGroups:
  embeddedChildren:
    securityRules: {pointer: /properties/securityRules}
Microsoft.Network/routeTables:
  embeddedChildren:
    routes: {pointer: /properties/routes}
Microsoft.Network/virtualNetworks:
  embeddedChildren:
    subnets: {pointer: /properties/subnets}
    virtualNetworkPeerings: {pointer: /properties/virtualNetworkPeerings, preserveUnlisted: true}

Microsoft.DBforMariaDB/servers/configurations: &serverConfiguration
  defaultBody: {properties: {source: system-default}}
Microsoft.DBforMySQL/flexibleServers/configurations: *serverConfiguration
Microsoft.DBforPostgreSQL/flexibleServers/configurations: *serverConfiguration

Microsoft.DBforPostgreSQL/flexibleServers:
  implicitResources:
    <id>/advancedThreatProtectionSettings/Default: &disabled {properties: {state: Disabled}}
Microsoft.EventHub/namespaces: &messaging
  implicitResources:
    <id>/authorizationRules/RootManageSharedAccessKey: &manageRights {properties: {rights: [Listen, Manage, Send]}}
Microsoft.Insights/components:
  implicitResources:
    <id>/pricingPlans/current: {properties: {planType: Basic}}
Microsoft.Network/privateEndpoints:
  implicitResources:
    <parentId>/providers/Microsoft.Network/networkInterfaces/<name>.nic.<uuid:nic>:
      location: <location>
      managedBy: <id>
      properties:
        privateEndpoint: {id: <id>}
        ipConfigurations: [{name: privateEndpointIpConfig, properties: {privateIPAllocationMethod: Dynamic}}]
Microsoft.NotificationHubs/namespaces: *messaging
Microsoft.NotificationHubs/namespaces/notificationHubs:
  implicitResources:
    <id>/authorizationRules/DefaultFullSharedAccessSignature: *manageRights
    <id>/authorizationRules/DefaultListenSharedAccessSignature: {properties: {rights: [Listen]}}
Microsoft.ServiceBus/namespaces: *messaging
Microsoft.Sql/servers:
  implicitResources:
    <id>/advancedThreatProtectionSettings/Default: *disabled
    <id>/auditingSettings/default: *disabled
    <id>/connectionPolicies/default: {properties: {connectionType: Default}}
    <id>/encryptionProtector/current: {properties: {serverKeyName: ServiceManaged, serverKeyType: ServiceManaged}}
    <id>/securityAlertPolicies/Default: *disabled
Microsoft.Sql/servers/databases:
  implicitResources:
    <id>/advancedThreatProtectionSettings/Default: *disabled
    <id>/auditingSettings/default: *disabled
    <id>/backupLongTermRetentionPolicies/default: {properties: {weeklyRetention: PT0S}}
    <id>/backupShortTermRetentionPolicies/default: {properties: {retentionDays: 7}}
    <id>/securityAlertPolicies/Default: *disabled
    <id>/transparentDataEncryption/current: {properties: {state: Enabled}}
Microsoft.Storage/storageAccounts:
  implicitResources:
    <id>/blobServices/default: &storageService {properties: {cors: {corsRules: []}}}
    <id>/fileServices/default: *storageService
    <id>/queueServices/default: *storageService
    <id>/tableServices/default: *storageService
