# Reads a storage account that another team manages, and exports its endpoint and a key.
# Nothing here is ever written to Azure or deleted there.
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: platform
spec:
  managementPolicies: [Observe]
  location: westeurope
---
apiVersion: storage.azure.com/v1api20230101
kind: StorageAccount
metadata:
  name: platformlogs
spec:
  managementPolicies: [Observe]
  owner: {name: platform}
  location: westeurope
  kind: StorageV2
  sku: {name: Standard_LRS}
  operatorSpec:
    configMaps:
      blobEndpoint: {name: platform-logs, key: BLOB_ENDPOINT}
    secrets:
      key1: {name: platform-logs, key: STORAGE_KEY}
