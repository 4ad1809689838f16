# One object for each sort of record that the controllers keep.
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata: {name: group}
spec: {location: westeurope, tags: {team: ours}}
---
apiVersion: managedidentity.azure.com/v1api20181130
kind: UserAssignedIdentity
metadata: {name: identity}
spec:
  location: westeurope
  owner: {name: group}
  tags: {team: ours, costCentre: "1"}
  operatorSpec:
    ignoreChanges: [tags.costCentre]
    configMaps:
      principalId: {name: ids, key: principalId}
---
apiVersion: managedidentity.azure.com/v1api20230131
kind: UserAssignedIdentity
metadata: {name: restored}
spec: {location: westeurope, owner: {name: group}}
---
apiVersion: managedidentity.azure.com/v1api20230131
kind: UserAssignedIdentity
metadata: {name: adopted}
spec:
  location: westeurope
  owner: {armId: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shared}
  tags: {team: ours}
---
apiVersion: storage.azure.com/v1api20230101
kind: StorageAccount
metadata: {name: files}
spec:
  location: westeurope
  owner: {name: group}
  kind: StorageV2
  sku: {name: Standard_LRS}
  operatorSpec:
    secrets:
      key1: {name: keys, key: key1}
    secretExpressions:
      - {name: keys, key: login, value: 'self.spec.azureName + ":" + secret.key1'}
---
apiVersion: authorization.azure.com/v1api20220401
kind: RoleAssignment
metadata: {name: reader}
spec:
  owner: {group: storage.azure.com, kind: StorageAccount, name: files}
  principalIdFromConfig: {name: ids, key: principalId}
  roleDefinitionReference: {wellKnownName: Reader}
---
apiVersion: network.azure.com/v1api20240301
kind: VirtualNetwork
metadata: {name: network}
spec:
  location: westeurope
  owner: {name: group}
  addressSpace: {addressPrefixes: [10.0.0.0/16]}
---
apiVersion: network.azure.com/v1api20240301
kind: VirtualNetworksSubnet
metadata: {name: subnet}
spec: {owner: {name: network}, addressPrefix: 10.0.0.0/24}
---
apiVersion: sql.azure.com/v1api20211101
kind: Server
metadata: {name: db}
spec:
  location: westeurope
  owner: {name: group}
  administratorLogin: admin
  administratorLoginPassword: {name: login, key: password}
---
apiVersion: armature.dev/v1
kind: AzureResource
metadata: {name: widget}
spec:
  type: Contoso.Widgets/widgets
  apiVersion: "2026-01-01"
  owner: {group: resources.azure.com, kind: ResourceGroup, name: group}
  body:
    location: westeurope
    properties:
      pin: {$secret: {name: login, key: password}}
      subnet: {$reference: {group: network.azure.com, kind: VirtualNetworksSubnet, name: subnet}}
---
apiVersion: armature.dev/v1
kind: AnnotationBinding
metadata: {name: binding}
spec:
  target: {apiVersion: v1, kind: ServiceAccount, name: app}
  annotations:
    azure.workload.identity/client-id:
      fromResource: {group: managedidentity.azure.com, kind: UserAssignedIdentity, name: identity, fieldPath: status.clientId}
