# Names shared with Azure Service Operator's chart mean what they mean there.

image:
  # No image is published: build one with `make dist` and push it to your registry. It takes no tag.
  repository: localhost/armature
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

## Kinds

# Whether a Job installs and upgrades the CRDs before each install and upgrade. It never removes one.
installCRDs: true
# Globs over GROUP/KIND, as a list or with `;` between them. "*" is every kind.
crdPattern:
  - resources.azure.com/ResourceGroup
  - managedidentity.azure.com/*
  - authorization.azure.com/RoleAssignment
  - storage.azure.com/StorageAccount
  - storage.azure.com/StorageAccountsBlobService
  - storage.azure.com/StorageAccountsBlobServicesContainer
  - keyvault.azure.com/Vault
# KEY=VALUE labels for every CRD, as a list or with commas between them.
crdLabels: []

## The global credential. With no subscription there is none, and each namespace brings its own.

azureSubscriptionID: ""
azureTenantID: ""
azureClientID: ""
useWorkloadIdentityAuth: false
azureClientSecret: ""
# PEM. Put a PKCS#12 file in a Secret of your own.
azureClientCertificate: ""
azureClientCertificatePassword: ""
azureAdditionalTenants: []
# Set it to false to make the Secret yourself, and keep its contents out of Helm's hands.
createAzureOperatorSecret: true
azureOperatorSecretName: armature-credential

# The account of the two components that call Azure.
serviceAccount:
  create: true
  # With a name they share one account, such as azureserviceoperator-default; else each has its own.
  name: ""
  annotations: {}

## The cloud. The default is Azure's public one.

azureAuthorityHost: ""
azureResourceManagerEndpoint: ""
azureResourceManagerAudience: ""
# Where managed identities get their tokens. Left empty, the instance metadata service.
azurePodIdentityAuthorityHost: ""
workloadIdentityAudience: api://AzureADTokenExchange
# Whether a namespace's credential may name another cloud.
allowMultiEnvManagement: false
azureUserAgentSuffix: ""

## Tenancy

# The namespaces to work in, which must exist. Empty means all.
azureTargetNamespaces: []
# Whether rights are granted only in the target namespaces, when there are some.
namespacedRBAC: true
globalCredential:
  # A label selector, such as azure=shared: only these namespaces may use the global credential.
  namespaceSelector: ""
  # ARM ids of subscriptions or resource groups: the global credential is used only below these.
  allowedScopes: []
# Which workload or managed identities a namespace's credential may name: those `listed` in its
# Namespace's annotation armature.dev/allowed-identities, `any` or `none`.
podIdentities: listed
# Whether Kubernetes' own roles take in Armature's kinds. Whoever can write one spends a credential.
# `edit` leaves out the kinds that `armature catalog add` makes.
aggregateRoles:
  view: false
  edit: false

## Behaviour

# How often a settled resource is read again: a duration such as 15m, or never.
azureSyncPeriod: 1h
# manage, skip or detach-on-delete. Left empty, only what Armature created is deleted.
defaultReconcilePolicy: ""
# A level, or a list such as info,armature_arm=debug.
logLevel: info
useJSONLogging: false

bindings:
  # The kinds that an AnnotationBinding may set annotations and labels on. The syncer gets the right to patch each.
  targetKinds:
    - {kind: ServiceAccount, resource: serviceaccounts}
    - {kind: Service, resource: services}
    - {kind: Ingress, group: networking.k8s.io, resource: ingresses}
    - {kind: Deployment, group: apps, resource: deployments}
    - {kind: StatefulSet, group: apps, resource: statefulsets}
    - {kind: DaemonSet, group: apps, resource: daemonsets}
    - {kind: CronJob, group: batch, resource: cronjobs}
  # Keys that no binding may set, where * is any text. A list replaces the syncer's own.
  deniedKeys: []

rollouts:
  # Stamp config versions in every Namespace, and not only those labelled armature.dev/config-sync=enabled.
  configSyncEverywhere: false
  # Treat every workload as if it had Reloader's auto annotation.
  autoReloadAll: false
  debounce: 2s
  # How many workloads may roll at once (0 is no limit), and how long an unfinished one counts.
  maxConcurrent: 0
  timeout: 30m
  # When rollouts may start: "22:00-04:00" (UTC) or "Mon-Fri 22:00-04:00 Europe/Oslo". Empty is always.
  window: ""
  # How many revisions of a ConfigMap or Secret to keep.
  history: 10

metrics:
  enable: true
  port: 8080
  # prometheus.io/* annotations on the pods.
  scrapeAnnotations: true
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # The alerts of files/alerts.yaml, for the Prometheus Operator.
  prometheusRule:
    enabled: false
    labels: {}
  # files/dashboard.json in a ConfigMap, with the label that Grafana's sidecar looks for.
  grafanaDashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

## Pods. A component can set any of these too: its maps are merged over these, its extra* lists
## are added to these, and anything else replaces what is here.

replicaCount: 1
# How many objects a replica works on at once. Left empty, each component chooses.
maxConcurrentReconciles:
resources:
  requests: {cpu: 20m, memory: 32Mi}
  limits: {memory: 512Mi}
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  targetCPUUtilizationPercentage: 400
podDisruptionBudget:
  enabled: true
  # Left empty, one pod at a time may be evicted.
  minAvailable:
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Left empty, replicas prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
deploymentAnnotations: {}
revisionHistoryLimit: 10
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

## Components. Empty `replicas` means replicaCount.

referenceResolver:
  enabled: true
  replicas:
  resources: {}

armReconciler:
  enabled: true
  replicas:
  resources: {}

outputExporter:
  enabled: true
  replicas:
  resources: {}

annotationSyncer:
  enabled: true
  replicas:
  resources: {}
