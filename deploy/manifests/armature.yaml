---
# Source: armature/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: armature-reference-resolver
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: reference-resolver
  unhealthyPodEvictionPolicy: AlwaysAllow
  maxUnavailable: 1
---
# Source: armature/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: armature-arm-reconciler
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: arm-reconciler
  unhealthyPodEvictionPolicy: AlwaysAllow
  maxUnavailable: 1
---
# Source: armature/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: armature-output-exporter
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: output-exporter
  unhealthyPodEvictionPolicy: AlwaysAllow
  maxUnavailable: 1
---
# Source: armature/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: armature-annotation-syncer
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: annotation-syncer
  unhealthyPodEvictionPolicy: AlwaysAllow
  maxUnavailable: 1

---
# Source: armature/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "armature-reference-resolver"
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
---
# Source: armature/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "armature-arm-reconciler"
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
---
# Source: armature/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "armature-output-exporter"
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
---
# Source: armature/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "armature-annotation-syncer"
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:reference-resolver
rules:
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources/status"],"verbs":["patch"]}
  - {"apiGroups":["armature.dev"],"resources":["referencegrants"],"verbs":["get","list","watch"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["get","list","watch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:arm-reconciler
rules:
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources/status","azureresources"],"verbs":["patch"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["patch","delete"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources"],"verbs":["delete"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","create","delete"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch","patch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:output-exporter
rules:
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources/status","azureresources"],"verbs":["patch"]}
  - {"apiGroups":["armature.dev"],"resources":["referencegrants"],"verbs":["get","list","watch"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["get","list","watch","create","patch","delete"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:annotation-syncer
rules:
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
  - {"apiGroups":["azure.armature.dev","alertsmanagement.azure.com","apimanagement.azure.com","app.azure.com","appconfiguration.azure.com","authorization.azure.com","batch.azure.com","cache.azure.com","cdn.azure.com","cognitiveservices.azure.com","communication.azure.com","compute.azure.com","containerinstance.azure.com","containerregistry.azure.com","containerservice.azure.com","databasewatcher.azure.com","datafactory.azure.com","dataprotection.azure.com","dbformariadb.azure.com","dbformysql.azure.com","dbforpostgresql.azure.com","devices.azure.com","documentdb.azure.com","eventgrid.azure.com","eventhub.azure.com","insights.azure.com","keyvault.azure.com","kubernetesconfiguration.azure.com","kusto.azure.com","machinelearningservices.azure.com","managedidentity.azure.com","monitor.azure.com","network.azure.com","network.frontdoor.azure.com","notificationhubs.azure.com","operationalinsights.azure.com","quota.azure.com","redhatopenshift.azure.com","resources.azure.com","search.azure.com","servicebus.azure.com","signalrservice.azure.com","sql.azure.com","storage.azure.com","subscription.azure.com","synapse.azure.com","web.azure.com"],"resources":["*"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["azureresources"],"verbs":["get","list","watch"]}
  - {"apiGroups":["armature.dev"],"resources":["annotationbindings"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["armature.dev"],"resources":["annotationbindings/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":["apps"],"resources":["deployments","statefulsets","daemonsets"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["batch"],"resources":["cronjobs"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["apps"],"resources":["replicasets","controllerrevisions"],"verbs":["list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["list"]}
  - {"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["apps"],"resources":["statefulsets"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["batch"],"resources":["cronjobs"],"verbs":["get","list","watch","patch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:reference-resolver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: armature:armature-system:reference-resolver
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-reference-resolver"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:arm-reconciler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: armature:armature-system:arm-reconciler
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-arm-reconciler"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:output-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: armature:armature-system:output-exporter
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-output-exporter"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:annotation-syncer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: armature:armature-system:annotation-syncer
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-annotation-syncer"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:reference-resolver:home
  namespace: armature-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["armature-reference-resolver"],"resources":["leases"],"verbs":["get","list","watch","update"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:arm-reconciler:home
  namespace: armature-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["armature-arm-reconciler"],"resources":["leases"],"verbs":["get","list","watch","update"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["armature-arm-reconciler-key"],"resources":["secrets"],"verbs":["get","list","watch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:output-exporter:home
  namespace: armature-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["armature-output-exporter"],"resources":["leases"],"verbs":["get","list","watch","update"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["armature-output-exporter-key"],"resources":["secrets"],"verbs":["get","list","watch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:annotation-syncer:home
  namespace: armature-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["armature-annotation-syncer"],"resources":["leases"],"verbs":["get","list","watch","update"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["armature-annotation-syncer-key"],"resources":["secrets"],"verbs":["get","list","watch"]}
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:reference-resolver:home
  namespace: armature-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: armature:armature-system:reference-resolver:home
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-reference-resolver"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:arm-reconciler:home
  namespace: armature-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: armature:armature-system:arm-reconciler:home
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-arm-reconciler"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:output-exporter:home
  namespace: armature-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: armature:armature-system:output-exporter:home
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-output-exporter"
---
# Source: armature/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:annotation-syncer:home
  namespace: armature-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: armature:armature-system:annotation-syncer:home
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-annotation-syncer"

---
# Source: armature/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: armature-reference-resolver
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: reference-resolver
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: reference-resolver
  template:
    metadata:
      labels:
        app.kubernetes.io/component: reference-resolver
        app.kubernetes.io/instance: armature
        app.kubernetes.io/name: armature
        app.kubernetes.io/version: 0.1.0
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: "armature-reference-resolver"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: armature
              app.kubernetes.io/component: reference-resolver
      containers:
        - name: reference-resolver
          image: "localhost/armature:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [reference-resolver]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARMATURE_HEALTH_ADDR
              value: :8081
            - name: ARMATURE_LOG
              value: info
            - name: ARMATURE_METRICS_ADDR
              value: :8080
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
---
# Source: armature/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: armature-arm-reconciler
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: arm-reconciler
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: arm-reconciler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: arm-reconciler
        app.kubernetes.io/instance: armature
        app.kubernetes.io/name: armature
        app.kubernetes.io/version: 0.1.0
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: "armature-arm-reconciler"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: armature
              app.kubernetes.io/component: arm-reconciler
      containers:
        - name: arm-reconciler
          image: "localhost/armature:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [arm-reconciler]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARMATURE_CREDENTIAL_DIR
              value: /var/run/secrets/armature
            - name: ARMATURE_HEALTH_ADDR
              value: :8081
            - name: ARMATURE_LOG
              value: info
            - name: ARMATURE_METRICS_ADDR
              value: :8080
            - name: ARMATURE_POD_IDENTITIES
              value: listed
            - name: AZURE_SYNC_PERIOD
              value: 1h
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: credential, mountPath: /var/run/secrets/armature, readOnly: true}
            - {name: azure-identity, mountPath: /var/run/secrets/tokens, readOnly: true}
      volumes:
        # Files follow a rotated Secret, where variables would need a restart.
        - name: credential
          secret:
            secretName: "armature-credential"
            optional: true
        # Always there, since any namespace's credential may use workload identity.
        - name: azure-identity
          projected:
            sources:
              - serviceAccountToken:
                  path: azure-identity
                  audience: "api://AzureADTokenExchange"
                  expirationSeconds: 3600
---
# Source: armature/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: armature-output-exporter
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: output-exporter
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: output-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/component: output-exporter
        app.kubernetes.io/instance: armature
        app.kubernetes.io/name: armature
        app.kubernetes.io/version: 0.1.0
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: "armature-output-exporter"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: armature
              app.kubernetes.io/component: output-exporter
      containers:
        - name: output-exporter
          image: "localhost/armature:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [output-exporter]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARMATURE_CREDENTIAL_DIR
              value: /var/run/secrets/armature
            - name: ARMATURE_HEALTH_ADDR
              value: :8081
            - name: ARMATURE_LOG
              value: info
            - name: ARMATURE_METRICS_ADDR
              value: :8080
            - name: ARMATURE_POD_IDENTITIES
              value: listed
            - name: AZURE_SYNC_PERIOD
              value: 1h
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: credential, mountPath: /var/run/secrets/armature, readOnly: true}
            - {name: azure-identity, mountPath: /var/run/secrets/tokens, readOnly: true}
      volumes:
        # Files follow a rotated Secret, where variables would need a restart.
        - name: credential
          secret:
            secretName: "armature-credential"
            optional: true
        # Always there, since any namespace's credential may use workload identity.
        - name: azure-identity
          projected:
            sources:
              - serviceAccountToken:
                  path: azure-identity
                  audience: "api://AzureADTokenExchange"
                  expirationSeconds: 3600
---
# Source: armature/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: armature-annotation-syncer
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: annotation-syncer
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
      app.kubernetes.io/component: annotation-syncer
  template:
    metadata:
      labels:
        app.kubernetes.io/component: annotation-syncer
        app.kubernetes.io/instance: armature
        app.kubernetes.io/name: armature
        app.kubernetes.io/version: 0.1.0
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: "armature-annotation-syncer"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: armature
              app.kubernetes.io/component: annotation-syncer
      containers:
        - name: annotation-syncer
          image: "localhost/armature:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [annotation-syncer]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARMATURE_BINDING_TARGET_KINDS
              value: ServiceAccount,Service,Ingress.networking.k8s.io,Deployment.apps,StatefulSet.apps,DaemonSet.apps,CronJob.batch
            - name: ARMATURE_CONFIG_HISTORY
              value: "10"
            - name: ARMATURE_HEALTH_ADDR
              value: :8081
            - name: ARMATURE_LOG
              value: info
            - name: ARMATURE_METRICS_ADDR
              value: :8080
            - name: ARMATURE_ROLLOUT_DEBOUNCE
              value: 2s
            - name: ARMATURE_ROLLOUT_TIMEOUT
              value: 30m
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
---
# Source: armature/templates/install-crds.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: armature-install-crds
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: install-crds
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-1"
---
# Source: armature/templates/install-crds.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-1"
  labels:
    app.kubernetes.io/component: install-crds
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:install-crds
rules:
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch","create","patch"]}
---
# Source: armature/templates/install-crds.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-1"
  labels:
    app.kubernetes.io/component: install-crds
    app.kubernetes.io/instance: armature
    app.kubernetes.io/name: armature
    app.kubernetes.io/version: 0.1.0
  name: armature:armature-system:install-crds
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: armature:armature-system:install-crds
subjects:
  - kind: ServiceAccount
    namespace: "armature-system"
    name: "armature-install-crds"
---
# Source: armature/templates/install-crds.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: armature-install-crds
  namespace: "armature-system"
  labels:
    app.kubernetes.io/name: armature
    app.kubernetes.io/component: install-crds
    app.kubernetes.io/instance: "armature"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 1
  # A Job cannot be edited, so without Helm it must be gone before the next `kubectl apply`.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels:
        app.kubernetes.io/component: install-crds
        app.kubernetes.io/instance: armature
        app.kubernetes.io/name: armature
        app.kubernetes.io/version: 0.1.0
    spec:
      restartPolicy: Never
      serviceAccountName: armature-install-crds
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: install-crds
          image: "localhost/armature:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [armature]
          args:
            - install-crds
            - --pattern=resources.azure.com/ResourceGroup;managedidentity.azure.com/*;authorization.azure.com/RoleAssignment;storage.azure.com/StorageAccount;storage.azure.com/StorageAccountsBlobService;storage.azure.com/StorageAccountsBlobServicesContainer;keyvault.azure.com/Vault
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true

