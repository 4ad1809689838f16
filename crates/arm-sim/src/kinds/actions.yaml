# The response body of each POST action, keyed by the action name in lower case.

Microsoft.ApiManagement/service/gateways:
  actions:
    listkeys: {primary: "<key:1>", secondary: "<key:2>"}
Microsoft.ApiManagement/service/subscriptions:
  actions:
    listsecrets: &keyPair {primaryKey: "<key:1>", secondaryKey: "<key:2>"}
Microsoft.AppConfiguration/configurationStores:
  actions:
    listkeys:
      value:
        - {id: "<hex:1>", name: Primary, value: "<key:1>", readOnly: false, lastModified: &timestamp "2025-01-01T00:00:00Z",
           connectionString: "Endpoint=https://<name>.azconfig.io;Id=<hex:1>;Secret=<key:1>"}
        - {id: "<hex:2>", name: Secondary, value: "<key:2>", readOnly: false, lastModified: *timestamp,
           connectionString: "Endpoint=https://<name>.azconfig.io;Id=<hex:2>;Secret=<key:2>"}
        - {id: "<hex:3>", name: Primary Read Only, value: "<key:3>", readOnly: true, lastModified: *timestamp,
           connectionString: "Endpoint=https://<name>.azconfig.io;Id=<hex:3>;Secret=<key:3>"}
        - {id: "<hex:4>", name: Secondary Read Only, value: "<key:4>", readOnly: true, lastModified: *timestamp,
           connectionString: "Endpoint=https://<name>.azconfig.io;Id=<hex:4>;Secret=<key:4>"}
Microsoft.Cache/redis:
  actions: {listkeys: *keyPair}
Microsoft.Cache/redisEnterprise/databases:
  actions: {listkeys: *keyPair}
Microsoft.CognitiveServices/accounts: &numberedKeys
  actions:
    listkeys: {key1: "<key:1>", key2: "<key:2>"}
Microsoft.Communication/communicationServices:
  actions:
    listkeys:
      primaryKey: <key:1>
      secondaryKey: <key:2>
      primaryConnectionString: endpoint=https://<name>.communication.azure.com/;accesskey=<key:1>
      secondaryConnectionString: endpoint=https://<name>.communication.azure.com/;accesskey=<key:2>
Microsoft.ContainerRegistry/registries:
  actions:
    listcredentials: &registryCredentials
      username: <name>
      passwords: [{name: password, value: "<key:password>"}, {name: password2, value: "<key:password2>"}]
Microsoft.ContainerService/managedClusters:
  actions:
    listclusteradmincredential:
      kubeconfigs:
        - name: clusterAdmin
          value: &adminKubeconfig "base64:apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user: {token: <key:admin>}\n"
    listclusterusercredential:
      kubeconfigs:
        - name: clusterUser
          value: "base64:apiVersion: v1\nkind: Config\nusers:\n- name: user\n  user: {token: <key:user>}\n"
Microsoft.DataProtection/backupVaults/backupInstances:
  longRunningActions: [sync]
Microsoft.Devices/IotHubs:
  actions:
    listkeys:
      value:
        - {keyName: iothubowner, primaryKey: "<key:1>", secondaryKey: "<key:2>", rights: "RegistryWrite, ServiceConnect, DeviceConnect"}
        - {keyName: service, primaryKey: "<key:3>", secondaryKey: "<key:4>", rights: ServiceConnect}
        - {keyName: device, primaryKey: "<key:5>", secondaryKey: "<key:6>", rights: DeviceConnect}
        - {keyName: registryRead, primaryKey: "<key:7>", secondaryKey: "<key:8>", rights: RegistryRead}
        - {keyName: registryReadWrite, primaryKey: "<key:9>", secondaryKey: "<key:10>", rights: RegistryWrite}
Microsoft.DocumentDB/databaseAccounts:
  actions:
    listkeys:
      primaryMasterKey: <key:1>
      secondaryMasterKey: <key:2>
      primaryReadonlyMasterKey: <key:3>
      secondaryReadonlyMasterKey: <key:4>
Microsoft.EventGrid/domains: *numberedKeys
Microsoft.EventGrid/topics: *numberedKeys
Microsoft.EventHub/namespaces/authorizationRules: &authorizationRule
  actions:
    listkeys:
      keyName: <name>
      primaryKey: <key:1>
      secondaryKey: <key:2>
      primaryConnectionString: Endpoint=sb://<root>.servicebus.windows.net/;SharedAccessKeyName=<name>;SharedAccessKey=<key:1>
      secondaryConnectionString: Endpoint=sb://<root>.servicebus.windows.net/;SharedAccessKeyName=<name>;SharedAccessKey=<key:2>
Microsoft.EventHub/namespaces/eventhubs/authorizationRules: &entityAuthorizationRule
  actions:
    listkeys:
      keyName: <name>
      primaryKey: <key:1>
      secondaryKey: <key:2>
      primaryConnectionString: Endpoint=sb://<root>.servicebus.windows.net/;SharedAccessKeyName=<name>;SharedAccessKey=<key:1>;EntityPath=<parent>
      secondaryConnectionString: Endpoint=sb://<root>.servicebus.windows.net/;SharedAccessKeyName=<name>;SharedAccessKey=<key:2>;EntityPath=<parent>
Microsoft.MachineLearningServices/workspaces:
  actions:
    listkeys:
      userStorageKey: <key:storage>
      userStorageArmId: </properties/storageAccount>
      appInsightsInstrumentationKey: <uuid:insights>
      containerRegistryCredentials: *registryCredentials
      notebookAccessKeys: {primaryAccessKey: "<key:1>", secondaryAccessKey: "<key:2>"}
Microsoft.NotificationHubs/namespaces/authorizationRules: *authorizationRule
Microsoft.NotificationHubs/namespaces/notificationHubs/authorizationRules: *authorizationRule
Microsoft.OperationalInsights/workspaces:
  actions:
    sharedkeys: {primarySharedKey: "<key:1>", secondarySharedKey: "<key:2>"}
Microsoft.RedHatOpenShift/hcpOpenShiftClusters:
  longRunningActions: [requestadmincredential]
  actions:
    requestadmincredential:
      kubeconfig: "apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user: {token: <key:admin>}\n"
      expirationTimestamp: "2999-01-01T00:00:00Z"
Microsoft.RedHatOpenShift/openShiftClusters:
  actions:
    listadmincredentials: {kubeconfig: *adminKubeconfig}
    listcredentials: {kubeadminUsername: kubeadmin, kubeadminPassword: "<key:password>"}
Microsoft.Search/searchServices:
  actions:
    listadminkeys: *keyPair
    listquerykeys: {value: [{name: null, key: "<key:query>"}], nextLink: null}
Microsoft.ServiceBus/namespaces/authorizationRules: *authorizationRule
Microsoft.ServiceBus/namespaces/queues/authorizationRules: *entityAuthorizationRule
Microsoft.ServiceBus/namespaces/topics/authorizationRules: *entityAuthorizationRule
Microsoft.SignalRService/signalR:
  actions:
    listkeys:
      primaryKey: <key:1>
      secondaryKey: <key:2>
      primaryConnectionString: Endpoint=https://<name>.service.signalr.net;AccessKey=<key:1>;Version=1.0;
      secondaryConnectionString: Endpoint=https://<name>.service.signalr.net;AccessKey=<key:2>;Version=1.0;
Microsoft.Storage/storageAccounts:
  notProvisionedErrorCode: StorageAccountIsNotProvisioned
  actions:
    listkeys:
      keys:
        - {keyName: key1, value: "<key:1>", permissions: FULL, creationTime: *timestamp}
        - {keyName: key2, value: "<key:2>", permissions: FULL, creationTime: *timestamp}
