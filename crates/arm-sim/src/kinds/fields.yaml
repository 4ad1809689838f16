# Computed, default and immutable fields.

Microsoft.ApiManagement/service:
  computed:
    /properties/gatewayUrl: https://<name>.azure-api.net
Microsoft.App/containerApps:
  computed:
    /properties/eventStreamEndpoint: https://<location>.azurecontainerapps.dev/subscriptions/<subscription>/resourceGroups/<group>/containerApps/<name>/eventstream
    /properties/latestRevisionFqdn: <name>--<hex:revision>.<location>.azurecontainerapps.io
    /properties/latestRevisionName: <name>--<hex:revision>
    /properties/configuration/ingress/fqdn: <if:/properties/configuration/ingress><name>.<location>.azurecontainerapps.io
Microsoft.App/managedEnvironments:
  computed:
    /properties/defaultDomain: env-<hex:domain>.<location>.azurecontainerapps.io
    /properties/staticIp: &publicAddress 203.0.113.<byte:address>
Microsoft.AppConfiguration/configurationStores:
  computed:
    /properties/endpoint: https://<name>.azconfig.io
  defaults:
    /properties/softDeleteRetentionInDays: 7
Microsoft.Authorization/roleAssignments:
  computed:
    /properties/scope: <parentId>
Microsoft.Cache/redis:
  computed:
    /properties/hostName: <name>.redis.cache.windows.net
    /properties/port: 6379
    /properties/sslPort: 6380
  defaults:
    /properties/publicNetworkAccess: Enabled
Microsoft.Cache/redisEnterprise:
  computed:
    /properties/hostName: <name>.<location>.redis.azure.net
    /properties/resourceState: Running
Microsoft.CognitiveServices/accounts:
  computed:
    /properties/endpoint: https://<location>.api.cognitive.microsoft.com/
Microsoft.Communication/communicationServices:
  computed:
    /properties/hostName: <name>.communication.azure.com
Microsoft.Compute/virtualMachines:
  computed:
    /properties/vmId: <uuid:vm>
Microsoft.ContainerRegistry/registries:
  computed:
    /properties/loginServer: <name>.azurecr.io
Microsoft.ContainerService/managedClusters:
  computed:
    /properties/currentKubernetesVersion: </properties/kubernetesVersion>
    /properties/fqdn: </properties/dnsPrefix>-<hex:fqdn>.hcp.<location>.azmk8s.io
    /properties/oidcIssuerProfile/issuerURL: <if:/properties/oidcIssuerProfile/enabled>https://<location>.oic.prod-aks.azure.com/<tenant>/<uuid:issuer>/
    /properties/powerState/code: Running
  defaults:
    /properties/enableRBAC: true
    /properties/identityProfile/kubeletidentity:
      clientId: <uuid:kubeletClient>
      objectId: <uuid:kubelet>
      resourceId: /subscriptions/<subscription>/resourcegroups/MC_<group>_<name>_<location>/providers/Microsoft.ManagedIdentity/userAssignedIdentities/<name>-agentpool
    /properties/kubernetesVersion: "1.33"
    /properties/networkProfile/dnsServiceIP: 10.0.0.10
    /properties/networkProfile/loadBalancerSku: standard
    /properties/networkProfile/networkPlugin: azure
    /properties/networkProfile/outboundType: loadBalancer
    /properties/networkProfile/podCidr: 10.244.0.0/16
    /properties/networkProfile/serviceCidr: 10.0.0.0/16
    /properties/nodeResourceGroup: MC_<group>_<name>_<location>
  immutable:
    - /properties/dnsPrefix
    - /properties/networkProfile/podCidr
    - /properties/networkProfile/serviceCidr
    - /properties/nodeResourceGroup
Microsoft.ContainerService/managedClusters/agentPools:
  computed:
    /properties/powerState/code: Running
  defaults:
    /properties/maxPods: 250
    /properties/osDiskSizeGB: 128
    /properties/osDiskType: Managed
    /properties/type: VirtualMachineScaleSets
Microsoft.DataProtection/backupVaults/backupInstances:
  computed:
    /properties/currentProtectionState: ProtectionConfigured
    /properties/protectionStatus/status: ProtectionConfigured
Microsoft.DBforMariaDB/servers:
  computed:
    /properties/fullyQualifiedDomainName: <name>.mariadb.database.azure.com
    /properties/userVisibleState: Ready
Microsoft.DBforMySQL/flexibleServers:
  computed:
    /properties/fullyQualifiedDomainName: <name>.mysql.database.azure.com
    /properties/state: Ready
  defaults: &flexibleServer
    /properties/backup/backupRetentionDays: 7
    /properties/backup/geoRedundantBackup: Disabled
    /properties/highAvailability/mode: Disabled
Microsoft.DBforPostgreSQL/flexibleServers:
  computed:
    /properties/fullyQualifiedDomainName: <name>.postgres.database.azure.com
    /properties/state: Ready
  defaults: *flexibleServer
Microsoft.Devices/IotHubs:
  computed:
    /properties/hostName: <name>.azure-devices.net
    /properties/state: Active
Microsoft.DocumentDB/databaseAccounts:
  computed:
    /properties/documentEndpoint: https://<name>.documents.azure.com:443/
  defaults:
    /properties/consistencyPolicy/defaultConsistencyLevel: Session
    /properties/publicNetworkAccess: Enabled
Microsoft.DocumentDB/mongoClusters:
  computed:
    /properties/clusterStatus: Ready
    /properties/connectionString: mongodb+srv://<user>:<password>@<name>.mongocluster.cosmos.azure.com/?tls=true
Microsoft.EventGrid/domains: &eventGrid
  computed:
    /properties/endpoint: https://<name>.<location>-1.eventgrid.azure.net/api/events
Microsoft.EventGrid/topics: *eventGrid
Microsoft.EventHub/namespaces: &messaging
  computed:
    /properties/serviceBusEndpoint: https://<name>.servicebus.windows.net:443/
    /properties/status: Active
Microsoft.Insights/components:
  computed:
    /properties/AppId: <uuid:app>
    /properties/ConnectionString: InstrumentationKey=<uuid:key>;IngestionEndpoint=https://<location>-0.in.applicationinsights.azure.com/
    /properties/InstrumentationKey: <uuid:key>
Microsoft.KeyVault/vaults:
  computed:
    /properties/vaultUri: https://<name>.vault.azure.net/
  defaults:
    /properties/enableSoftDelete: true
    /properties/publicNetworkAccess: Enabled
Microsoft.KubernetesConfiguration/extensions:
  computed:
    /properties/aksAssignedIdentity/principalId: <uuid:principal>
    /properties/aksAssignedIdentity/tenantId: <tenant>
  defaults:
    /properties/releaseTrain: Stable
Microsoft.KubernetesConfiguration/fluxConfigurations:
  computed:
    /properties/complianceState: Compliant
  defaults:
    /properties/configurationProtectedSettings: {}
    /properties/kustomizations/*/syncIntervalInSeconds: 600
    /properties/kustomizations/*/timeoutInSeconds: 600
    /properties/kustomizations/*/wait: true
    /properties/scope: cluster
    /properties/suspend: false
Microsoft.Kusto/clusters:
  computed:
    /properties/dataIngestionUri: https://ingest-<name>.<location>.kusto.windows.net
    /properties/state: Running
    /properties/uri: https://<name>.<location>.kusto.windows.net
Microsoft.MachineLearningServices/registries:
  computed:
    /properties/discoveryUrl: https://<location>.api.azureml.ms/registrymanagement/v1.0/registries/<name>/discovery
    /properties/mlFlowRegistryUri: azureml://<location>.api.azureml.ms/mlflow/v1.0<id>
Microsoft.ManagedIdentity/userAssignedIdentities:
  computed:
    /properties/clientId: <uuid:client>
    /properties/principalId: <uuid:principal>
    /properties/tenantId: <tenant>
Microsoft.Network/dnsZones:
  computed:
    /properties/nameServers: [ns1-01.azure-dns.com., ns2-01.azure-dns.net.]
Microsoft.Network/networkInterfaces:
  defaults:
    /properties/ipConfigurations/*/properties/primary: true
    /properties/ipConfigurations/*/properties/privateIPAddress: 10.0.0.<byte:address>
Microsoft.Network/privateEndpoints:
  computed:
    /properties/networkInterfaces: [{id: "<parentId>/providers/Microsoft.Network/networkInterfaces/<name>.nic.<uuid:nic>"}]
  defaults:
    /properties/manualPrivateLinkServiceConnections/*/properties/privateLinkServiceConnectionState/status: Approved
    /properties/privateLinkServiceConnections/*/properties/privateLinkServiceConnectionState/status: Approved
Microsoft.Network/privateLinkServices:
  computed:
    /properties/alias: <name>.<uuid:alias>.<location>.azure.privatelinkservice
Microsoft.Network/publicIPAddresses:
  computed:
    /properties/ipAddress: *publicAddress
  defaults:
    /properties/idleTimeoutInMinutes: 4
    /properties/publicIPAddressVersion: IPv4
Microsoft.Network/trafficmanagerprofiles:
  computed:
    /properties/dnsConfig/fqdn: </properties/dnsConfig/relativeName>.trafficmanager.net
Microsoft.Network/virtualNetworks:
  computed:
    /properties/resourceGuid: <uuid:resource>
  defaults:
    /properties/enableDdosProtection: false
Microsoft.Network/virtualNetworks/subnets:
  defaults:
    /properties/privateEndpointNetworkPolicies: Disabled
    /properties/privateLinkServiceNetworkPolicies: Enabled
Microsoft.NotificationHubs/namespaces:
  computed:
    /properties/serviceBusEndpoint: https://<name>.servicebus.windows.net:443/
Microsoft.OperationalInsights/workspaces:
  computed:
    /properties/customerId: <uuid:customer>
  defaults:
    /properties/retentionInDays: 30
Microsoft.Search/searchServices:
  computed:
    /properties/provisioningState: succeeded
    /properties/status: running
Microsoft.ServiceBus/namespaces: *messaging
Microsoft.SignalRService/signalR:
  computed:
    /properties/hostName: <name>.service.signalr.net
Microsoft.Sql/servers:
  computed:
    /properties/fullyQualifiedDomainName: <name>.database.windows.net
    /properties/state: Ready
  defaults:
    /properties/publicNetworkAccess: Enabled
Microsoft.Sql/servers/outboundFirewallRules:
  computed:
    /properties/provisioningState: Ready
Microsoft.Storage/storageAccounts:
  computed:
    /properties/primaryEndpoints/blob: https://<name>.blob.core.windows.net/
    /properties/primaryEndpoints/dfs: https://<name>.dfs.core.windows.net/
    /properties/primaryEndpoints/file: https://<name>.file.core.windows.net/
    /properties/primaryEndpoints/queue: https://<name>.queue.core.windows.net/
    /properties/primaryEndpoints/table: https://<name>.table.core.windows.net/
    /properties/primaryEndpoints/web: https://<name>.z5.web.core.windows.net/
    /properties/primaryLocation: <location>
    /properties/statusOfPrimary: available
  defaults:
    /properties/encryption/keySource: Microsoft.Storage
    /properties/networkAcls/bypass: AzureServices
    /properties/networkAcls/defaultAction: Allow
    /properties/supportsHttpsTrafficOnly: true
    /tags: {}
Microsoft.Subscription/aliases:
  defaults:
    /properties/subscriptionId: <uuid:subscription>
Microsoft.Web/sites:
  computed:
    /properties/defaultHostName: <name>.azurewebsites.net
    /properties/state: Running
