# ARM response bodies for every kind that has exports. `resource` is the body of a GET, and the others
# are keyed by action. Each value equals the name of the export that must select it, unless `expect`
# gives another value.
apimanagement/ServiceGateway:
  listKeys: {primary: primaryKey, secondary: secondaryKey}
apimanagement/Subscription:
  listSecrets: &two {primaryKey: primaryKey, secondaryKey: secondaryKey}
app/ContainerApp:
  resource:
    properties: {eventStreamEndpoint: eventStreamEndpoint, latestRevisionFqdn: fqdn}
appconfiguration/ConfigurationStore:
  listKeys:
    value:
      - {name: Secondary Read Only, id: secondaryReadOnlyKeyID, value: secondaryReadOnlyKey, connectionString: secondaryReadOnlyConnectionString}
      - {name: Primary Read Only, id: primaryReadOnlyKeyID, value: primaryReadOnlyKey, connectionString: primaryReadOnlyConnectionString}
      - {name: Secondary, id: secondaryKeyID, value: secondaryKey, connectionString: secondaryConnectionString}
      - {name: Primary, id: primaryKeyID, value: primaryKey, connectionString: primaryConnectionString}
cache/Redis:
  resource: {properties: {hostName: hostName, port: 6379, sslPort: 6380}}
  listKeys: *two
  expect: {port: "6379", sslPort: "6380"}
cache/RedisEnterpriseDatabase:
  listKeys: *two
cognitiveservices/Account:
  listKeys: {key1: key1, key2: key2}
communication/CommunicationService:
  resource: {properties: {hostName: hostName}}
  listKeys: &four
    primaryKey: primaryKey
    secondaryKey: secondaryKey
    primaryConnectionString: primaryConnectionString
    secondaryConnectionString: secondaryConnectionString
containerservice/Fleet:
  listCredentials: &user {kubeconfigs: [{name: clusterUser, value: dXNlckNyZWRlbnRpYWxz}]}
containerservice/ManagedCluster:
  resource:
    identity: {principalId: principalId}
    properties: {oidcIssuerProfile: {issuerURL: oidcIssuerProfile}}
  listClusterAdminCredential: {kubeconfigs: [{name: clusterAdmin, value: YWRtaW5DcmVkZW50aWFscw==}]}
  listClusterUserCredential: *user
dataprotection/BackupVault:
  resource: {identity: {principalId: principalId}}
dbformariadb/Server:
  resource: &server
    properties: {fullyQualifiedDomainName: fullyQualifiedDomainName, administratorLogin: administratorLogin}
dbformysql/FlexibleServer:
  resource: *server
dbforpostgresql/FlexibleServer:
  resource: *server
devices/IotHub:
  listkeys:
    value:
      - {keyName: registryReadWrite, primaryKey: registryReadWritePrimaryKey, secondaryKey: registryReadWriteSecondaryKey}
      - {keyName: registryRead, primaryKey: registryReadPrimaryKey, secondaryKey: registryReadSecondaryKey}
      - {keyName: device, primaryKey: devicePrimaryKey, secondaryKey: deviceSecondaryKey}
      - {keyName: service, primaryKey: servicePrimaryKey, secondaryKey: serviceSecondaryKey}
      - {keyName: iothubowner, primaryKey: iotHubOwnerPrimaryKey, secondaryKey: iotHubOwnerSecondaryKey}
documentdb/DatabaseAccount:
  resource: {properties: {documentEndpoint: documentEndpoint}}
  listKeys:
    primaryMasterKey: primaryMasterKey
    secondaryMasterKey: secondaryMasterKey
    primaryReadonlyMasterKey: primaryReadonlyMasterKey
    secondaryReadonlyMasterKey: secondaryReadonlyMasterKey
eventgrid/Topic:
  resource: {properties: {endpoint: endpoint}}
  listKeys: {key1: key1, key2: key2}
eventhub/Namespace:
  authorizationRules/RootManageSharedAccessKey/listKeys: *four
eventhub/NamespacesAuthorizationRule:
  listKeys: *four
eventhub/NamespacesEventhubsAuthorizationRule:
  listKeys: *four
insights/Component:
  resource: {properties: {ConnectionString: connectionString, InstrumentationKey: instrumentationKey}}
kubernetesconfiguration/Extension:
  resource:
    identity: {principalId: another}
    properties: {aksAssignedIdentity: {principalId: principalId}}
kusto/Cluster:
  resource: {identity: {principalId: clusterPrincipalId, tenantId: clusterTenantId}}
machinelearningservices/Registry:
  resource: {properties: {discoveryUrl: discoveryUrl, mlFlowRegistryUri: mlFlowRegistryUri}}
machinelearningservices/Workspace:
  listKeys:
    userStorageKey: userStorageKey
    appInsightsInstrumentationKey: appInsightsInstrumentationKey
    notebookAccessKeys: {primaryAccessKey: primaryNotebookAccessKey, secondaryAccessKey: secondaryNotebookAccessKey}
    containerRegistryCredentials:
      username: containerRegistryUserName
      passwords:
        - {name: password2, value: containerRegistryPassword2}
        - {name: password, value: containerRegistryPassword}
managedidentity/UserAssignedIdentity:
  resource: {properties: {clientId: clientId, principalId: principalId, tenantId: tenantId}}
network/PrivateEndpoint:
  resource:
    properties:
      networkInterfaces:
        - id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/networkInterfaces/nic
  /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/networkInterfaces/nic:
    properties:
      ipConfigurations:
        - properties: {primary: false, privateIPAddress: another}
        - properties: {primary: true, privateIPAddress: primaryNicPrivateIpAddress}
network/PrivateLinkService:
  resource: {properties: {alias: alias}}
network/TrafficManagerProfile:
  resource: {properties: {dnsConfig: {fqdn: dnsConfigFqdn}}}
notificationhubs/Namespace:
  resource: {properties: {serviceBusEndpoint: serviceBusEndpoint}}
  AuthorizationRules/RootManageSharedAccessKey/listKeys: *four
notificationhubs/NotificationHub:
  AuthorizationRules/DefaultFullSharedAccessSignature/listKeys: *four
operationalinsights/Workspace:
  sharedKeys: {primarySharedKey: primarySharedKey, secondarySharedKey: secondarySharedKey}
redhatopenshift/HcpOpenShiftCluster:
  requestAdminCredential: {kubeconfig: adminCredentials}
redhatopenshift/OpenShiftCluster:
  listAdminCredentials: {kubeconfig: adminCredentials}
  listCredentials: {kubeadminUsername: username, kubeadminPassword: password}
search/SearchService:
  resource: {identity: {principalId: identityPrincipalId, tenantId: identityTenantId}}
  listAdminKeys: {primaryKey: adminPrimaryKey, secondaryKey: adminSecondaryKey}
  listQueryKeys: {value: [{name: mine, key: another}, {name: null, key: queryKey}]}
servicebus/Namespace:
  resource: {properties: {serviceBusEndpoint: endpoint}}
  AuthorizationRules/RootManageSharedAccessKey/listKeys: *four
servicebus/NamespacesAuthorizationRule:
  listKeys: *four
servicebus/TopicAuthorizationRule:
  ListKeys: *four
signalrservice/SignalR:
  listKeys: *four
sql/Server:
  resource: *server
storage/StorageAccount:
  resource:
    properties:
      primaryEndpoints: {blob: blobEndpoint, dfs: dfsEndpoint, file: fileEndpoint, queue: queueEndpoint, table: tableEndpoint, web: webEndpoint}
  listKeys: {keys: [{keyName: key2, value: key2}, {keyName: key1, value: key1}]}
