{{/*
What each component may do, by where: `cluster`, `watched` (each namespace that it works in) and
`home` (the release's namespace). Takes the root and the component.

The end-to-end tests run each controller under these rules, and fail if one is refused anything.
*/}}
{{- define "armature.rules" -}}
{{- $root := index . 0 }}
{{- $name := (index . 1).name }}
{{- $azure := $root.Files.Lines "files/api-groups.txt" | compact | concat (list "azure.armature.dev") | toJson -}}
cluster:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  {{- if ne $name "reference-resolver" }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
    {{- with $root.Values.azureTargetNamespaces }}
    resourceNames: {{ toJson . }}
    {{- end }}
  {{- else if $root.Values.azureTargetNamespaces }}
  # To tell a deleted namespace from a missing right.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: {{ toJson $root.Values.azureTargetNamespaces }}
    verbs: [get]
  {{- end }}

home:
  # RBAC cannot limit `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [armature-{{ $name }}]
    verbs: [get, list, watch, update]
  {{- if ne $name "reference-resolver" }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [armature-{{ $name }}-key]
    verbs: [get, list, watch]
  {{- end }}

watched:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: {{ $azure }}
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [armature.dev]
    resources: [azureresources]
    verbs: [get, list, watch]
  {{- if ne $name "annotation-syncer" }}
  - apiGroups: [armature.dev]
    resources: [azureresources/status{{ if ne $name "reference-resolver" }}, azureresources{{ end }}]
    verbs: [patch]
  {{- end }}
  {{- if has $name (list "reference-resolver" "output-exporter") }}
  - apiGroups: [armature.dev]
    resources: [referencegrants]
    verbs: [get, list, watch]
  {{- end }}
  {{- if eq $name "reference-resolver" }}
  - apiGroups: {{ $azure }}
    resources: ["*/status"]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
  {{- else if eq $name "arm-reconciler" }}
  - apiGroups: {{ $azure }}
    resources: ["*"]
    verbs: [patch, delete]
  # It deletes the objects of a deleted resource's children.
  - apiGroups: [armature.dev]
    resources: [azureresources]
    verbs: [delete]
  # An empty one for each parent shows a deletion with --cascade=orphan.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, create, delete]
  # It holds a credential's Secret with a finalizer.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch]
  {{- else if eq $name "output-exporter" }}
  # It holds an object with a finalizer while that has exports in another namespace.
  - apiGroups: {{ $azure }}
    resources: ["*"]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, patch, delete]
  {{- else }}
  - apiGroups: [armature.dev]
    resources: [annotationbindings]
    verbs: [get, list, watch, patch]
  - apiGroups: [armature.dev]
    resources: [annotationbindings/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
  # These say which revisions of a ConfigMap or Secret an undo could still ask for.
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- range $root.Values.bindings.targetKinds }}
  - apiGroups: [{{ .group | default "" | quote }}]
    resources: [{{ .resource | quote }}]
    verbs: [get, list, watch, patch]
  {{- end }}
  {{- end }}
{{- end }}

{{/* A role and its binding to one account. With no `namespace`, they are the cluster's. */}}
{{- define "armature.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- /* The release's namespace is in the name, so that several installs can share a cluster. */}}
{{- $name := printf "armature:%s:%s%s" .root.Release.Namespace .component (.suffix | default "") }}
{{- $labels := include "armature.labels" (list .root .component) | fromYaml }}
{{- $metadata := merge (dict "name" $name "labels" $labels) (pick . "namespace" "annotations") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    namespace: {{ .root.Release.Namespace | quote }}
    name: {{ .account | quote }}
{{- end }}
