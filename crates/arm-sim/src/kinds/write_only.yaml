# Fields that a GET omits or masks, mostly secrets. A PUT that omits one clears it, unless it is `preserved`.

Microsoft.ApiManagement/service:
  writeOnly:
    - /properties/certificates/*/certificatePassword
    - /properties/hostnameConfigurations/*/certificatePassword
Microsoft.ApiManagement/service/authorizationProviders:
  writeOnly:
    - /properties/oauth2/grantTypes/authorizationCode/clientSecret
    - /properties/oauth2/grantTypes/authorizationCode/ResourceUri
    - /properties/oauth2/grantTypes/clientCredentials/clientSecret
Microsoft.ApiManagement/service/authorizationProviders/authorizations:
  writeOnly: [/properties/parameters]
Microsoft.ApiManagement/service/backends:
  writeOnly: [/properties/proxy/password]
Microsoft.ApiManagement/service/certificates:
  writeOnly: [/properties/data, /properties/password]
Microsoft.ApiManagement/service/loggers:
  masked: [/properties/credentials/*]
Microsoft.ApiManagement/service/subscriptions:
  writeOnly: [/properties/primaryKey, /properties/secondaryKey]
Microsoft.ApiManagement/service/users:
  writeOnly: [/properties/password]
Microsoft.App/containerApps:
  writeOnly: [/properties/configuration/secrets/*/value]
Microsoft.App/jobs:
  writeOnly: [/properties/configuration/secrets/*/value]
Microsoft.App/managedEnvironments:
  writeOnly:
    - /properties/appLogsConfiguration/logAnalyticsConfiguration/sharedKey
    - /properties/customDomainConfiguration/certificatePassword
    - /properties/customDomainConfiguration/certificateValue
    - /properties/daprAIConnectionString
    - /properties/daprAIInstrumentationKey
Microsoft.AppConfiguration/configurationStores:
  writeOnly: [/properties/createMode]
Microsoft.CognitiveServices/accounts:
  writeOnly:
    - /properties/apiProperties/eventHubConnectionString
    - /properties/apiProperties/qnaAzureSearchEndpointKey
    - /properties/apiProperties/storageAccountConnectionString
    - /properties/migrationToken
Microsoft.Compute/virtualMachines:
  writeOnly: [/properties/osProfile/adminPassword]
  preserved: [/properties/osProfile/adminPassword]
Microsoft.Compute/virtualMachines/extensions:
  writeOnly: [/properties/protectedSettings]
Microsoft.Compute/virtualMachineScaleSets:
  writeOnly: [/properties/virtualMachineProfile/osProfile/adminPassword]
  preserved: [/properties/virtualMachineProfile/osProfile/adminPassword]
Microsoft.Compute/virtualMachineScaleSets/extensions:
  writeOnly: [/properties/protectedSettings]
Microsoft.ContainerInstance/containerGroups:
  writeOnly:
    - /properties/containers/*/properties/environmentVariables/*/secureValue
    - /properties/diagnostics/logAnalytics/workspaceKey
    - /properties/imageRegistryCredentials/*/password
    - /properties/initContainers/*/properties/environmentVariables/*/secureValue
Microsoft.ContainerService/managedClusters:
  writeOnly:
    - /properties/aadProfile/serverAppSecret
    - /properties/servicePrincipalProfile/secret
    - /properties/windowsProfile/adminPassword
  preserved: [/properties/servicePrincipalProfile/secret, /properties/windowsProfile/adminPassword]
Microsoft.DBforMariaDB/servers:
  writeOnly: [/properties/administratorLoginPassword, /properties/createMode]
  preserved: [/properties/administratorLoginPassword]
Microsoft.DBforMySQL/flexibleServers:
  writeOnly: [/properties/administratorLoginPassword, /properties/importSourceProperties/sasToken]
  preserved: [/properties/administratorLoginPassword]
Microsoft.DBforPostgreSQL/flexibleServers:
  writeOnly: [/properties/administratorLoginPassword]
  preserved: [/properties/administratorLoginPassword]
Microsoft.Devices/IotHubs:
  masked: [/properties/routing/endpoints/*/*/connectionString, /properties/storageEndpoints/*/connectionString]
Microsoft.DocumentDB/cassandraClusters:
  writeOnly: [/properties/initialCassandraAdminPassword]
Microsoft.DocumentDB/cassandraClusters/dataCenters:
  writeOnly: [/properties/authenticationMethodLdapProperties/serviceUserPassword]
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases:
  writeOnly: [/location, /properties/options]
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/collections:
  writeOnly: [/location, /properties/options]
Microsoft.DocumentDB/databaseAccounts/mongodbUserDefinitions:
  masked: [/properties/password]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases:
  writeOnly: [/location, /properties/options]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers:
  writeOnly: [/location, /properties/options]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/storedProcedures:
  writeOnly: [/location]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/triggers:
  writeOnly: [/location]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/userDefinedFunctions:
  writeOnly: [/location]
Microsoft.DocumentDB/mongoClusters:
  writeOnly: [/properties/administrator/password]
  preserved: [/properties/administrator/password]
Microsoft.EventGrid/eventSubscriptions:
  writeOnly: [/properties/destination/properties/endpointUrl]
Microsoft.Insights/workbooks:
  writeOnly: [/properties/serializedData]
Microsoft.KeyVault/vaults:
  writeOnly: [/properties/createMode]
Microsoft.KubernetesConfiguration/extensions:
  writeOnly: [/identity]
  masked: [/properties/configurationProtectedSettings/*]
Microsoft.KubernetesConfiguration/fluxConfigurations:
  writeOnly:
    - /properties/azureBlob/accountKey
    - /properties/azureBlob/sasToken
    - /properties/azureBlob/servicePrincipal/clientCertificate
    - /properties/azureBlob/servicePrincipal/clientCertificatePassword
    - /properties/azureBlob/servicePrincipal/clientSecret
    - /properties/ociRepository/tlsConfig/caCertificate
    - /properties/ociRepository/tlsConfig/clientCertificate
    - /properties/ociRepository/tlsConfig/privateKey
  masked: [/properties/configurationProtectedSettings/*]
Microsoft.Kusto/clusters:
  writeOnly: [/properties/virtualClusterGraduationProperties]
Microsoft.MachineLearningServices/registries:
  writeOnly: [/sku]
Microsoft.MachineLearningServices/workspaces/computes:
  writeOnly:
    - /sku
    - /properties/properties/administratorAccount
    - /properties/properties/databricksAccessToken
    - /properties/properties/relayConnectionString
    - /properties/properties/serviceBusConnectionString
    - /properties/properties/sslConfiguration/cert
    - /properties/properties/sslConfiguration/key
    - /properties/properties/userAccountCredentials/adminUserPassword
    - /properties/properties/userAccountCredentials/adminUserSshPublicKey
Microsoft.MachineLearningServices/workspaces/connections:
  writeOnly: [/properties/credentials, /properties/value, /properties/valueFormat]
Microsoft.Network/applicationGateways:
  writeOnly: [/properties/sslCertificates/*/properties/data, /properties/sslCertificates/*/properties/password]
Microsoft.Network/virtualNetworkGateways:
  writeOnly:
    - /properties/vpnClientConfiguration/radiusServerSecret
    - /properties/vpnClientConfiguration/radiusServers/*/radiusServerSecret
Microsoft.NotificationHubs/namespaces:
  writeOnly: [/properties/pnsCredentials]
Microsoft.NotificationHubs/namespaces/authorizationRules:
  writeOnly: [/location]
Microsoft.NotificationHubs/namespaces/notificationHubs:
  writeOnly:
    - /sku
    - /properties/admCredential
    - /properties/apnsCredential
    - /properties/baiduCredential
    - /properties/browserCredential
    - /properties/gcmCredential
    - /properties/mpnsCredential
    - /properties/wnsCredential
    - /properties/xiaomiCredential
Microsoft.NotificationHubs/namespaces/notificationHubs/authorizationRules:
  writeOnly: [/location]
Microsoft.RedHatOpenShift/openShiftClusters:
  writeOnly: [/properties/clusterProfile/pullSecret, /properties/servicePrincipalProfile/clientSecret]
Microsoft.Sql/servers:
  writeOnly: [/properties/administratorLoginPassword]
  preserved: [/properties/administratorLoginPassword]
Microsoft.Sql/servers/auditingSettings:
  writeOnly: [/properties/storageAccountAccessKey]
Microsoft.Sql/servers/securityAlertPolicies:
  masked: [/properties/storageAccountAccessKey]
Microsoft.Sql/servers/vulnerabilityAssessments:
  writeOnly: [/properties/storageAccountAccessKey, /properties/storageContainerSasKey]
Microsoft.Sql/servers/databases/auditingSettings:
  writeOnly: [/properties/storageAccountAccessKey]
Microsoft.Sql/servers/databases/securityAlertPolicies:
  masked: [/properties/storageAccountAccessKey]
Microsoft.Sql/servers/databases/vulnerabilityAssessments:
  writeOnly: [/properties/storageAccountAccessKey, /properties/storageContainerSasKey]
Microsoft.Subscription/aliases:
  writeOnly: [/properties/billingScope, /properties/displayName, /properties/workload]
Microsoft.Synapse/workspaces:
  writeOnly: [/properties/sqlAdministratorLoginPassword]
  preserved: [/properties/sqlAdministratorLoginPassword]
Microsoft.Web/sites:
  writeOnly:
    - /properties/siteConfig/appSettings
    - /properties/siteConfig/azureStorageAccounts
    - /properties/siteConfig/connectionStrings
Microsoft.Web/sites/sourcecontrols:
  writeOnly: [/properties/gitHubActionConfiguration/containerConfiguration/password]
