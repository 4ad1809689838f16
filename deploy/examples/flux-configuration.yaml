# Has an existing AKS cluster follow a private Git repository. Change the cluster's id and the URL.
# The credentials go with every write, so editing `kustomizations` cannot wipe them.
#
# Add kubernetesconfiguration.azure.com/* to crdPattern, and make the Secret first:
#   kubectl create secret generic git-credentials --from-literal=httpsKey="$(printf %s "$TOKEN" | base64)"
apiVersion: kubernetesconfiguration.azure.com/v1api20241101
kind: Extension
metadata:
  name: flux
spec:
  owner:
    armId: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/platform/providers/Microsoft.ContainerService/managedClusters/production
  extensionType: microsoft.flux
---
apiVersion: kubernetesconfiguration.azure.com/v1api20241101
kind: FluxConfiguration
metadata:
  name: apps
spec:
  owner:
    armId: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/platform/providers/Microsoft.ContainerService/managedClusters/production
  scope: cluster
  namespace: flux-system
  sourceKind: GitRepository
  gitRepository:
    url: https://git.example.com/platform/apps
    repositoryRef: {branch: main}
    httpsUser: ZGVwbG95 # "deploy": Azure takes the user and the key in base64
  configurationProtectedSettings: {name: git-credentials}
  kustomizations:
    apps: {path: ./production, prune: true}
