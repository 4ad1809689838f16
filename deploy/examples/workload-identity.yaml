# An app that reads a storage account as its own identity.
#
# Change the account's name, which is global in Azure, and the issuer, which is your cluster's:
#   az aks show --resource-group GROUP --name CLUSTER --query oidcIssuerProfile.issuerUrl
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: shop
spec:
  location: westeurope
---
apiVersion: managedidentity.azure.com/v1api20230131
kind: UserAssignedIdentity
metadata:
  name: shop-app
spec:
  owner: {name: shop}
  location: westeurope
  operatorSpec:
    configMaps:
      clientId: {name: shop-identity, key: AZURE_CLIENT_ID}
      tenantId: {name: shop-identity, key: AZURE_TENANT_ID}
      principalId: {name: shop-identity, key: PRINCIPAL_ID}
---
apiVersion: managedidentity.azure.com/v1api20230131
kind: FederatedIdentityCredential
metadata:
  name: shop-app
spec:
  owner: {name: shop-app}
  issuer: https://issuer.example.com/
  subject: system:serviceaccount:default:shop-app
  audiences: [api://AzureADTokenExchange]
---
apiVersion: storage.azure.com/v1api20230101
kind: StorageAccount
metadata:
  name: shopuploads
spec:
  owner: {name: shop}
  location: westeurope
  kind: StorageV2
  sku: {name: Standard_LRS}
  operatorSpec:
    configMaps:
      blobEndpoint: {name: shop-storage, key: BLOB_ENDPOINT}
    secrets:
      key1: {name: shop-storage, key: STORAGE_KEY}
---
apiVersion: authorization.azure.com/v1api20220401
kind: RoleAssignment
metadata:
  name: shop-app-reads-uploads
spec:
  owner: {group: storage.azure.com, kind: StorageAccount, name: shopuploads}
  principalIdFromConfig: {name: shop-identity, key: PRINCIPAL_ID}
  principalType: ServicePrincipal
  roleDefinitionReference: {wellKnownName: Storage Blob Data Reader}
---
# The ServiceAccount could as well come from someone else's chart, before or after the binding.
apiVersion: armature.dev/v1
kind: AnnotationBinding
metadata:
  name: shop-app
spec:
  target: {apiVersion: v1, kind: ServiceAccount, name: shop-app}
  annotations:
    azure.workload.identity/client-id:
      fromResource:
        group: managedidentity.azure.com
        kind: UserAssignedIdentity
        name: shop-app
        fieldPath: status.clientId
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-app
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-app
  annotations:
    # Roll the pods when a value that they read changes, as when the storage key is rotated.
    reloader.stakater.com/auto: "true"
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop, azure.workload.identity/use: "true"}
    spec:
      serviceAccountName: shop-app
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, 'echo "$AZURE_CLIENT_ID reads $BLOB_ENDPOINT"; exec sleep 2147483647']
          envFrom:
            - configMapRef: {name: shop-identity}
            - configMapRef: {name: shop-storage}
            - secretRef: {name: shop-storage}
